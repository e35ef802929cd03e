`sluice why` explains a job that waits, and the command that it prints starts the job.

% start: n1 n2
% slurm.conf: NodeName=n[1-2] NodeAddr=127.0.0.1 Port=[7001-7002] CPUs=4 RealMemory=4000

  $ sbatch -Q -J big --exclusive -t 2:10:00 --wrap 'sleep 300'; await-job 1 RUNNING
  $ sbatch -Q -J wide -N2 --exclusive -t 50 --wrap 'sleep 300'
  $ as-user user1 sbatch -Q -J long -t 5:00:00 --wrap 'sleep 300'
  $ await 'sluice why 3 | grep "expected to start"'
  $ sluice why 3 | grep .
  Job 3 (long) of user1 is PENDING: Priority.
  Jobs ahead of it wait for room, and it could delay them.
    First in line in main is job 2 of root.
    It is number 2 of 2 in main.
    It is expected to start in *, at <TIME>, on n1. (glob)
  Of 2 nodes in main:
    1 with their CPUs in use
    1 free, but booked for a job ahead before this one would end
    0 with room for it now; it needs 1
  With --time=2:00:00 it starts now:
    scontrol update JobId=3 TimeLimit=2:00:00
  $ sluice why --json 3 | jq -c '.jobs[0] | [.reason, .places, .nodes[0].rejected[].filter, .changes[0].commands]'
  ["Priority",[{"of":2,"partition":"main","position":2}],"cpus_in_use","booked",[["scontrol","update","JobId=3","TimeLimit=2:00:00"]]]
  $ as-user user1 $(sluice why --json 3 | jq -r '.jobs[0].changes[0].commands[0][]'); await-job 3 RUNNING

It says who cancelled a job, which signal ended it, and which node failed.

  $ scancel 2 3; await-job 3 CANCELLED; sluice why 3
  Job 3 (long) of user1 is CANCELLED.
  It was cancelled by root.
    It ran for * s on n2, and ended * s ago. (glob)
  $ sbatch -Q -W -J crash --wrap 'kill -SEGV $$'; sluice why 4
  Job 4 (crash) of root is FAILED.
  It was killed by signal 11 (Segmentation fault).
    It ran for * s on n2, and ended * s ago. (glob)
  $ sbatch -Q --no-requeue -w n2 --wrap 'sleep 300'; await-job 5 RUNNING
  $ scontrol update NodeName=n2 State=DOWN Reason='bad disk'; await-job 5 NODE_FAIL
  $ sluice why 5 | head -2
  Job 5 (wrap) of root is NODE_FAIL.
  Its node n2 failed; `sluice why n2` says how that is now.
  $ sluice why n2
  Node n2 is DOWN.
  An operator has set it down.
    The reason, given * s ago: bad disk (glob)
    `scontrol update NodeName=n2 State=RESUME` returns it to service.
  $ sluice why --json n2 | jq -r .state
  DOWN

What is not there is named, and a name cannot steer the terminal.

  $ sluice why 99
  sluice: error: 99: Invalid job id specified
  [1]
  $ sluice why n9
  sluice: error: n9: Invalid node name specified
  [1]
  $ sbatch -Q -H -J $'red\e[31m' --wrap true; sluice why 6 | head -1
  Job 6 (red\u{1b}[31m) of root is PENDING: JobHeldUser.
