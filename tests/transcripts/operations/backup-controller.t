A second SlurmctldHost stands by and takes over, with the saved jobs, when told to. The primary takes control back when it returns.

% slurm.conf: SlurmctldHost=head(127.0.0.1)
% slurm.conf: SlurmctldHost=spare(127.0.0.2)
% slurm.conf: CommunicationParameters=NoCtldInAddrAny
% slurm.conf: SlurmctldTimeout=10
% start: n1 n2

The backup runs under its own host name and address, with its own pid and log files.

  $ export AWAIT_S=60
  $ scontrol ping
  Slurmctld(primary) at head is UP
  Slurmctld(backup) at spare is DOWN
  *****************************************
  ** RESTORE SLURMCTLD DAEMON TO SERVICE **
  *****************************************
  $ echo '127.0.0.2 spare' >> /etc/hosts
  $ sed 's/slurmctld\.\(pid\|log\)/spare.\1/' $SLURM_CONF > /srv/etc/spare.conf
  $ unshare --uts sh -c 'hostname spare; slurmctld -f /srv/etc/spare.conf'
  $ await 'scontrol ping | grep -c "is UP"' 2; scontrol ping
  Slurmctld(primary) at head is UP
  Slurmctld(backup) at spare is UP
  $ sbatch -w n1 --wrap 'touch started; until [ -e end ]; do sleep 0.2; done; exit 4'
  Submitted batch job 1
  $ sbatch -H -w n2 --wrap true; await 'test -e started'
  Submitted batch job 2

Only an administrator can order the takeover. It stops the primary.

  $ as-user user1 scontrol takeover
  slurm_takeover error: * (glob)
  [1]
  $ scontrol takeover
  $ await 'scontrol ping | grep "head is DOWN"'; await-job 1 RUNNING
  $ scontrol ping
  Slurmctld(primary) at head is DOWN
  Slurmctld(backup) at spare is UP
  *****************************************
  ** RESTORE SLURMCTLD DAEMON TO SERVICE **
  *****************************************

The backup knows the jobs, accepts new ones and sees them end.

  $ squeue -S i -o '%i %T %R'
  JOBID STATE NODELIST(REASON)
  1 RUNNING n1
  2 PENDING (JobHeldUser)
  $ sbatch -H -w n2 --wrap true
  Submitted batch job 3
  $ touch end; await-job 1 FAILED

The primary returns and carries on from the backup's state.

  $ daemon start slurmctld; await 'scontrol ping | grep -c "is UP"' 2
  $ scontrol show job 1 | grep -o 'ExitCode=[0-9:]*'
  ExitCode=4:0
  $ scontrol release 2,3; await-job 2,3 COMPLETED
