slurmdbd checks tokens too. With a pinned key, a machine that has no other way to authenticate can use both daemons.

% databases: sqlite
% slurm.conf: AuthType=auth/munge
% start: none

  $ daemon stop slurmctld slurmdbd
  $ cd /srv/etc; for name in token server other; do (umask 077; head -c 32 /dev/urandom > $name.key); done
  $ echo AuthAltTypes=auth/jwt | tee -a slurm.conf >> slurmdbd.conf; slurmdbd
  slurmdbd: fatal: *auth/jwt needs jwt_key or jwks in AuthAltParameters (glob)
  [1]
  $ echo AuthAltParameters=jwt_key=$PWD/token.key,server_key=$PWD/server.key | tee -a slurm.conf >> slurmdbd.conf
  $ cd /srv/work; daemon start slurmdbd slurmctld
  $ root=$(scontrol token | cut -d= -f2) one=$(scontrol token username=user1 | cut -d= -f2)
  $ SLURM_JWT=$one sacctmgr -Qi add account physics 2> /dev/null; sacctmgr -nP list account format=account
  root
  $ as-user user1 env SLURM_JWT=$root sacctmgr -Qi add account physics > /dev/null
  $ sacctmgr -nP list transaction format=actor | sort -u; sacctmgr -nP list account format=account
  root
  physics
  root

A file that calls the hosts by other names finds none of their Unix sockets, so it stands for another machine.

  $ afar() {
  >   sed -e 's/^SlurmctldHost=head/SlurmctldHost=afar/' -e '/^AuthAltParameters/d' -e /^AccountingStorageHost/d $SLURM_CONF > afar.conf
  >   printf '%s\n' AccountingStorageHost=127.0.0.1 AuthInfo=socket=/srv/absent AuthAltParameters=server_pin=$pin >> afar.conf
  >   SLURM_CONF=$PWD/afar.conf "$@"
  > }
  $ pin=$(sluice pin /srv/etc/other.key):$(sluice pin /srv/etc/server.key)
  $ SLURM_JWT=$one afar sbatch -H --parsable --wrap true
  1
  $ SLURM_JWT=$one afar squeue -h -o %u; SLURM_JWT=$one afar sacct -nP -j 1 -o user
  user1
  user1
  $ afar squeue
  *Protocol authentication error: Munge encode failed: * (glob)
  [1]
  $ SLURM_JWT=${one%.*}.${root##*.} afar squeue
  *Protocol authentication error: the daemon refused the connection: the token's signature is wrong (glob)
  [1]
  $ pin=$(sluice pin /srv/etc/other.key); SLURM_JWT=$one afar squeue
  *Protocol authentication error: the server does not hold the key that server_pin names (glob)
  [1]
