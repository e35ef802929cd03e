A backup slurmdbd serves only while the primary does not answer.

% databases: sqlite
% start: n1
% slurm.conf: AccountingStorageHost=10.0.0.254
% slurm.conf: AccountingStorageBackupHost=spare
% slurmdbd.conf: DbdHost=head
% slurmdbd.conf: DbdAddr=10.0.0.254
% slurmdbd.conf: DbdBackupHost=spare

  $ host add spare 2; mkdir spare; cp -p /srv/etc/{slurm.conf,slurm.key,slurmdbd.conf} spare
  $ sed -i 's/slurmdbd\.\(pid\|log\)/spare.\1/' spare/slurmdbd.conf
  $ SLURM_CONF=$PWD/spare/slurm.conf host run spare slurmdbd; await 'grep "stands by" /srv/log/spare.log'
  $ sacctmgr ping 2> /dev/null
  slurmdbd(primary) at 10.0.0.254 is UP
  slurmdbd(backup) at spare is DOWN
  $ sbatch -Q -W -J before --wrap true; daemon kill slurmdbd
  $ sacctmgr -i add account during > /dev/null; sbatch -Q -W -J during --wrap true
  $ sacct -X -n -P -o jobname,state
  before|COMPLETED
  during|COMPLETED
  $ daemon start slurmdbd; await 'sacctmgr ping | grep "spare is DOWN"'
  $ sbatch -Q -W -J after --wrap true; sacct -X -n -P -o jobname,state; sacctmgr -n -P show account format=account
  before|COMPLETED
  during|COMPLETED
  after|COMPLETED
  during
  root
