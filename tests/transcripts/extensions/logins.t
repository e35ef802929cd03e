pam_slurm_adopt lets in only those with a job on the node, and their sessions become part of it. UsePAM applies to tasks.

% cgroups: v1
% start: none
% slurm.conf: ProctrackType=proctrack/cgroup
% slurm.conf: TaskPlugin=task/cgroup
% slurm.conf: PrologFlags=Contain
% slurm.conf: UsePAM=1
% cgroup.conf: ConstrainRAMSpace=yes
% pam.d/sshd: auth required pam_permit.so
% pam.d/sshd: account required /srv/lib/security/pam_slurm_adopt.so sluice=/srv/bin/sluice conf=/srv/etc/slurm.conf nodename=n1
% pam.d/sshd: session required pam_permit.so
% pam.d/slurm: auth required pam_permit.so
% pam.d/slurm: session required pam_limits.so conf=/srv/etc/limits.conf
% pam.d/slurm: session required pam_succeed_if.so user != user3
% limits.conf: user1 - msgqueue 12345
% sshd.conf: ListenAddress 127.0.0.1
% sshd.conf: HostKey /srv/run/key
% sshd.conf: AuthorizedKeysFile /srv/run/key.pub
% sshd.conf: PidFile /srv/run/sshd.pid
% sshd.conf: StrictModes no
% sshd.conf: UsePAM yes

  $ mount --bind /srv/etc/pam.d /etc/pam.d; daemon start n1; mkdir -p /run/sshd; ssh-keygen -q -N '' -t ed25519 -f /srv/run/key
  $ /usr/sbin/sshd -f /srv/etc/sshd.conf -E /srv/log/sshd.log; await ': < /dev/tcp/127.0.0.1/22'
  $ login() { ssh -n -F none -i /srv/run/key -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o BatchMode=yes "$1@localhost" "${@:2}"; }
  $ login user1 echo in 2>&1 | grep -oE '^in|Access denied.*node'
  Access denied by pam_slurm_adopt: you have no active jobs on this node
  $ login root echo in 2> /dev/null
  in

  $ as-user user1 sbatch -Q --mem=300 --wrap 'touch began; sleep 1000'; await 'test -e began'
  $ login user1 'cat $(dirname $(/srv/bin/cgroup-of memory))/memory.limit_in_bytes; basename $(/srv/bin/cgroup-of memory)' 2> /dev/null
  314572800
  step_extern
  $ login user2 echo in 2>&1 | grep -c '^Access denied'
  1

It works after a restart of slurmd, and the job's end takes the session with it.

  $ daemon kill n1; daemon start n1; export -f login; await 'login user1 true'
  $ login user1 'echo $$ > /srv/work/session; exec sleep 1000' 2> /dev/null &
  $ await 'test -s session'; scancel 1; await-idle; wait; kill -0 $(cat session) 2> /dev/null || echo gone
  gone
  $ login user1 echo in 2>&1 | grep -c '^Access denied'
  1

A step has a session of the service slurm, and does not run without one.

  $ as-user user1 srun -Q --propagate=NONE bash -c 'ulimit -q'
  12345
  $ as-user user2 srun -Q --propagate=NONE bash -c 'ulimit -q' | grep -c 12345
  0
  [1]
  $ as-user user3 srun -Q echo ran 2>&1 | grep -oE 'ran|UsePAM: pam_open_session'
  UsePAM: pam_open_session
