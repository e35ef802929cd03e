Rights go by name, so nobody gets them by a name that only looks the same.

% databases: sqlite
% start: none
% slurm.conf: AuthAltTypes=auth/jwt
% slurm.conf: AuthAltParameters=jwt_key=/srv/etc/jwt.key
% slurm.conf: MailProg=/srv/etc/mail.sh
% mail.sh: #!/bin/sh
% mail.sh: echo "$3" > /srv/work/mail

One administrator is called 7001, and another user has that as a uid and no name. The zero keeps setpriv
from taking it for the name.

  $ printf '%s\n' '7001:*:5004:5004::/srv/home:/bin/bash' 'User1:*:5005:5005::/srv/home:/bin/bash' >> /etc/passwd
  $ sacctmgr -i add user 7001,user1 account=root adminlevel=administrator > /dev/null
  $ as-uid() { setpriv --clear-groups --reuid $1 --regid $1 -- "${@:2}"; }
  $ for uid in 5004 07001; do as-uid $uid scontrol setdebug info 2> /dev/null; echo $?; done
  0
  1
  $ for uid in 5004 07001; do as-uid $uid scontrol token 2> /dev/null | grep -c SLURM_JWT; done
  1
  0
  [1]

Accounting keeps names in lower case.

  $ for uid in 5001 5005; do as-uid $uid sacctmgr -i add qos of$uid > /dev/null 2>&1; done; sacctmgr -nP show qos format=name
  normal
  of5001

A mail address never names a pipe or a file.

  $ scancel $(sbatch --parsable -H --mail-type=END --mail-user='<|true>,x/../file' --wrap true); await 'test -s mail'; cat mail
  <_true>,x_.._file
