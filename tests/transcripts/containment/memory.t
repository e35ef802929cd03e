A job that takes more memory than it was given is killed, and says so whatever its script's exit is.

% cgroups: v1 v2
% slurm.conf: NodeName=n[1-2] NodeAddr=127.0.0.1 Port=[7001-7002] CPUs=2 RealMemory=800
% slurm.conf: ProctrackType=proctrack/cgroup
% slurm.conf: TaskPlugin=task/cgroup
% cgroup.conf: ConstrainRAMSpace=yes
% cgroup.conf: ConstrainSwapSpace=yes

  $ printf '#!/bin/sh\nexec dd if=/dev/zero of=/dev/null bs=$1 count=1 status=none\n' > take; chmod +x take
  $ ending() { await-idle; scontrol show job $1 | grep -o -e 'JobState=[^ ]* Reason=[^ ]*' -e ' ExitCode=.*'; }
  $ srun --mem=50 ./take 20M
  $ as-user user1 srun --mem=50 ./take 100M
  slurmstepd: error: Detected 1 oom_kill event in StepId=2.0. Some of the step tasks have been OOM Killed.
  srun: error: n1: task 0: Out Of Memory
  [1]
  $ ending 2
  JobState=OUT_OF_MEMORY Reason=OutOfMemory
   ExitCode=0:125
  $ sluice why 2 | head -3
  Job 2 (take) of user1 is OUT_OF_MEMORY.
  It ran out of memory, and was killed.
    Its limit was 50 MiB a node* (glob)

  $ sbatch -Q -W --mem=50 --wrap '{ ./take 100M; ./take 100M; } 2> /dev/null; echo went on'
  [1]
  $ cat slurm-3.out; ending 3
  went on
  slurmstepd: error: Detected 2 oom_kill events in StepId=3.batch. Some of the step tasks have been OOM Killed.
  JobState=OUT_OF_MEMORY Reason=OutOfMemory
   ExitCode=0:125

A step has a limit of its own, and its fate is not its job's.

  $ sbatch -Q -W --mem=200 --wrap 'srun --mem=40 ./take 100M; srun ./take 100M && echo fits'
  $ cat slurm-4.out; ending 4
  slurmstepd: error: Detected 1 oom_kill event in StepId=4.0. Some of the step tasks have been OOM Killed.
  srun: error: n1: task 0: Out Of Memory
  fits
  JobState=COMPLETED Reason=None
   ExitCode=0:0

What one step holds counts against the job, so that another which is within its own limit does not fit.

  $ salloc -Q --mem=80 bash -c 'srun dd if=/dev/zero of=/dev/shm/held bs=1M count=50 status=none; srun ./take 50M'
  slurmstepd: error: Detected 1 oom_kill event in StepId=5.1. Some of the step tasks have been OOM Killed.
  srun: error: n1: task 0: Out Of Memory
  [1]
  $ rm /dev/shm/held; await-idle

Only the task that was hit is named, and the other goes on.

  $ srun -n2 -N1 --mem=60 bash -c 'if ((SLURM_PROCID)); then ./take 100M; true; else await "grep Out said" && echo alive; fi 2> /dev/null' 2> said
  alive
  [1]
  $ tail -n 1 said; await-idle
  srun: error: n1: task 1: Out Of Memory

With `--oom-kill-step`, the whole step ends on every node.

  $ srun -N2 --mem=60 --oom-kill-step bash -c '((SLURM_PROCID)) && ./take 100M; sleep 1000' 2>&1 | grep -o 'n2: task 1: Out.*'
  n2: task 1: Out Of Memory
  $ sbatch -Q -W --mem=60 --oom-kill-step --wrap 'echo $SLURM_OOM_KILL_STEP; ./take 100M; sleep 1000'
  [1]
  $ head -n 1 slurm-8.out; ending 8
  1
  JobState=OUT_OF_MEMORY Reason=OutOfMemory
   ExitCode=0:125

  $ cgroups-left 'job_*'
