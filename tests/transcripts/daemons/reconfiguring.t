A reconfiguration reaches the nodes and the controller's helpers, and drops no connection.

% with: rest
% slurm.conf: SlurmSchedLogFile=/srv/log/sched.log
% prolog: #!/bin/sh
% prolog: echo "prolog ${SLURMD_NODENAME:-head}" >> /srv/work/ran
% start: n1 n2

  $ srun -Q -w n2 sh -c 'touch started; until [ -e end ]; do sleep 0.1; done; echo survived' > long & await 'test -e started'
  $ cp $SLURM_CONF good.conf; old=$(scontrol token); head -c 32 /dev/urandom > /srv/etc/jwt.key
  $ printf '%s\n' Prolog=/srv/etc/prolog PrologSlurmctld=/srv/etc/prolog 'NodeName=a1 NodeAddr=127.0.0.1 Port=7009' >> $SLURM_CONF
  $ curl -s -H "X-SLURM-USER-TOKEN: ${old#*=}" http://127.0.0.1:6820/slurm/v0.0.43/reconfigure | jq -c .errors
  []
  $ srun -Q -w n1 true; sort ran
  prolog head
  prolog n1
  $ env $old squeue > /dev/null 2>&1
  [1]
  $ env $(scontrol token) squeue -h -t running -o %N
  n2

What cannot be taken up is refused with its cause.

  $ try() { sed "$1" good.conf > $SLURM_CONF; SLURM_CONF=$PWD/good.conf scontrol reconfigure; }
  $ try '1i MaxJobCount=many'
  scontrol: error: /srv/etc/slurm.conf:1: MaxJobCount=many: * (glob)
  slurm_reconfigure error:Invalid argument
  [1]
  $ try '$a SlurmctldPort=7777'
  scontrol: error: a change of SlurmctldPort needs a restart
  slurm_reconfigure error:Requested operation not supported on this system
  [1]
  $ try 's/=n.1-4./=n1/; s/Port=.7001-7004./Port=7001/'
  scontrol: error: jobs run on n2, which would be removed
  slurm_reconfigure error:Requested nodes are busy
  [1]

SIGHUP does the same, and opens the log anew. A node whose generic resources change registers again.

  $ sed 's/^NodeName=.*/& Gres=slot:2/; $a GresTypes=slot' good.conf > $SLURM_CONF
  $ mv /srv/log/slurmctld.log first.log; kill -HUP $(< /srv/run/slurmctld.pid)
  $ await 'sinfo -h -o %N' 'n[1-4]'; srun -Q -w n1 --gres=slot:2 echo has slots
  has slots
  $ grep -c 'read the configuration again' /srv/log/slurmctld.log
  1
  $ touch end; wait $!; cat long
  survived

Debug flags, the levels and the scheduler's log change what is logged.

  $ scontrol setdebugflags +tracejobs +steps +AuditRPCs; scontrol schedloglevel enable
  $ scontrol setdebugflags +steps nodes=n1; scontrol setdebug debug nodes=n2; srun -Q -N2 true; await-idle
  $ grep -oE '(TRACE_JOBS|STEPS|AUDIT_RPCS):' /srv/log/slurmctld.log | sort -u
  AUDIT_RPCS:
  STEPS:
  TRACE_JOBS:
  $ grep -ho '[a-zA-Z]*: *launching step 4.0' /srv/log/slurmd-n[12].log; grep -o 'sched: JobId=4 started.*' /srv/log/sched.log
  STEPS: launching step 4.0
  debug:  launching step 4.0
  sched: JobId=4 started on n[1-2]
  $ scontrol setdebugflags +Triggers; scontrol setdebug info nodes=n3
  scontrol: warning: DebugFlags=Triggers is not built yet and has no effect
  scontrol: error: not connected: n3
  slurm_set_debug_level error:Required node not available (down, drained or reserved)
  [1]
  $ scontrol fsdampeningfactor 3; scontrol update SlurmctldDebug=2
  $ scontrol show config | grep -E '^(FairShareDamp|SlurmctldDebug|SlurmSchedLogLevel)'
  FairShareDampeningFactor = 3
  SlurmctldDebug          = error
  SlurmSchedLogLevel      = 1
