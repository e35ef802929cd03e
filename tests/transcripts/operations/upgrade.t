The program's file is replaced, as a package manager does it, and the daemons restart in any order under a running step.

% databases: sqlite
% start: nothing

  $ install -D /srv/bin/sluice /tmp/usr/sluice; /tmp/usr/sluice link /tmp/usr; PATH=/tmp/usr:$PATH
  $ replace() { cp /srv/bin/sluice /tmp/usr/new && mv /tmp/usr/new /tmp/usr/sluice; }
  $ restart() { for name; do daemon stop $name; daemon start $name; srun -Q -w n[1-2] true; done; }
  $ daemon stop slurmdbd; daemon start slurmdbd slurmctld n1 n2
  $ cat > task.sh <<'END'
  > for round in 1 2 3; do echo $round $SLURMD_NODENAME; await "test -e over.$round"; done
  > END
  $ sbatch -Q -w n[1-2] --wrap 'srun bash task.sh; srun echo later; exit 3'; sbatch -Q -d afterany:1 --wrap true
  $ await 'wc -l < slurm-1.out' 2

A slurmd whose file is gone still starts steps, from the program that it runs.

  $ replace; readlink /proc/$(< /srv/run/slurmd-n1.pid)/exe; srun -Q -w n1 -n2 --mpi=pmi2 echo runs
  /tmp/usr/sluice (deleted)
  runs
  runs
  $ restart slurmdbd slurmctld n1 n2; touch over.1; await 'wc -l < slurm-1.out' 4
  $ readlink /proc/$(< /srv/run/slurmd-n1.pid)/exe
  /tmp/usr/sluice
  $ replace; restart n2 slurmctld n1 slurmdbd; touch over.2; await 'wc -l < slurm-1.out' 6

The step ends while every daemon is down.

  $ replace; daemon stop n1 n2 slurmctld slurmdbd; touch over.3; daemon start slurmdbd; slurmd -N n2; slurmd -N n1
  $ daemon start slurmctld; await-job 2 COMPLETED; sort slurm-1.out | xargs
  1 n1 1 n2 2 n1 2 n2 3 n1 3 n2 later later
  $ await 'sacct -n -P -j 1 -o jobid,state,exitcode | xargs' '1|FAILED|3:0 1.batch|FAILED|3:0 1.0|COMPLETED|0:0 1.1|COMPLETED|0:0'
