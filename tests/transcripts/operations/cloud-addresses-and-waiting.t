A cloud node's address and instance are learnt when it registers, and forgotten when it is off. Commands wait for their nodes.

% slurm.conf: NodeName=c[1-2] Port=[7001-7002] CPUs=2 RealMemory=1000 State=CLOUD
% slurm.conf: ResumeProgram=/bin/true
% slurm.conf: SuspendProgram=/bin/true
% slurm.conf: RebootProgram="echo one two > /srv/work/rebooted"
% slurm.conf: SuspendTime=3600
% slurm.conf: SuspendTimeout=0
% slurm.conf: SlurmdParameters=shutdown_on_reboot
% slurm.conf: SlurmctldParameters=periodic_check_interval=INFINITE
% start: none

  $ grep -c 'error: .*Invalid periodic_check_interval=INFINITE' /srv/log/slurmctld.log; sed -i /periodic/d /srv/etc/slurm.conf
  1
  $ salloc -Q --wait-all-nodes=0 -w c1 squeue -h -o %T
  CONFIGURING

The script starts on its first node, and its step when the other is up too.

  $ sbatch -Q -N2 --wrap 'touch began; scontrol -Q wait_job $SLURM_JOB_ID; srun -l printenv SLURMD_NODENAME | sort'
  $ srun -Q -w c2 printenv SLURMD_NODENAME > waited & await-job 3 CONFIGURING
  $ slurmd -b -N c1 --instance-id=i-17 --instance-type=large; await 'test -e began'; sinfo -h -N -o '%N %t'
  c1 mix
  c2 alloc#
  $ slurmd -b -N c2; wait; await-idle; cat slurm-2.out waited
  0: c1
  1: c2
  c2
  $ sacct -n -P -j 2 -o JobID,State
  2|COMPLETED
  2.batch|COMPLETED
  2.0|COMPLETED
  $ where() { scontrol show node c1 | grep -oE '(NodeAddr|NodeHostName|InstanceId)=[^ ]*' | xargs; }; where
  NodeAddr=127.* NodeHostName=head InstanceId=i-17 (glob)
  $ daemon kill slurmctld; daemon start slurmctld; where
  NodeAddr=127.* NodeHostName=head InstanceId=i-17 (glob)
  $ scontrol power down c1 Reason=costly; await 'sinfo -h -t powered_down -o "%N %E"' 'c1 costly'; where
  NodeAddr=c1 NodeHostName=c1
  $ scontrol --json show node c1 | jq -c '.nodes[].state'
  ["IDLE","CLOUD","POWERED_DOWN"]

RebootProgram is a command line.

  $ scontrol reboot nextstate=down c2; await 'cat rebooted' 'one two'; await 'grep "shutting down" /srv/log/*c2*'
  $ scontrol --json show node c2 | jq -c '.nodes[] | .state, .next_state_after_reboot'
  ["DOWN","CLOUD","REBOOT_ISSUED"]
  ["DOWN"]

An edited list lasts until the files are read again, unless they say otherwise. The states last.

  $ spare() { scontrol update SuspendExcStates+=drain; scontrol reconfigure; scontrol show config | grep ExcStates; }; spare
  SuspendExcStates        = (null)
  $ echo ReconfigFlags=KeepPowerSaveSettings >> /srv/etc/slurm.conf; spare; sinfo -h -N -o %t
  SuspendExcStates        = drain
  idle~
  boot^
