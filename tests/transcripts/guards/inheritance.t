A job gets neither the capabilities nor the keys of the daemon, whose own files ignore a loose umask.

% start: none

  $ cat > with-keyring.py <<'END'
  > import contextlib, ctypes, os, sys
  > with contextlib.suppress(OSError): ctypes.CDLL('libkeyutils.so.1').keyctl_join_session_keyring(b'of-the-daemon')
  > os.execvp(sys.argv[1], sys.argv[1:])
  > END
  $ (umask 0; python3 with-keyring.py setpriv --inh-caps +kill --ambient-caps +kill --securebits +no_setuid_fixup slurmd -N n1)
  $ as-user user1 srun -Q -w n1 grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/self/status | cut -f2 | uniq
  0000000000000000
  $ as-user user1 srun -Q -w n1 grep -s of-the-daemon /proc/keys 2> /dev/null || echo none
  none
  $ find /srv/spool/n1 /srv/run/slurmd-n1.pid -ignore_readdir_race -perm /022

A daemon that a prolog leaves is in no session that a job could share.

  $ printf '#!/bin/bash\nread -a stat < /proc/self/stat; echo ${stat[5]} > /srv/work/session\n' > /srv/etc/prolog
  $ chmod 755 /srv/etc/prolog; echo Prolog=/srv/etc/prolog >> $SLURM_CONF; scontrol reconfigure
  $ as-user user1 srun -Q -w n1 sh -c 'test $(cat session) != $(cut -d " " -f 6 /proc/self/stat)'
