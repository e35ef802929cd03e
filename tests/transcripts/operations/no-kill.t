With --no-kill a job goes on without a node that fails. A step on that node is killed, unless it has --no-kill too.

  $ cat > task.sh <<'END'
  > touch started.$1.$SLURMD_NODENAME; await 'test -e over'; echo $1 $SLURMD_NODENAME
  > END
  $ cat > job.sh <<'END'
  > #!/bin/bash
  > srun --overlap bash task.sh plain 2>plain.err &
  > srun --overlap --no-kill bash task.sh hardy 2>hardy.err | sort &
  > wait %1; echo plain ended; wait
  > srun -N2 -n2 printenv SLURMD_NODENAME | sort
  > END
  $ sbatch -Q -k -w n[1-3] job.sh; await 'ls started.* | wc -l' 6
  $ scontrol update nodename=n2 state=down reason=broken
  $ await 'cat slurm-1.out' 'plain ended'; squeue -h -o '%T %D %N'
  RUNNING 2 n[1,3]
  $ touch over; await-job 1 COMPLETED; cat slurm-1.out
  plain ended
  hardy n1
  hardy n3
  n1
  n3
  $ sacct -X -D -n -P -o state,nodelist
  RESIZING|n[1-3]
  COMPLETED|n[1,3]

An allocation can lose any of its nodes but the last, and `off` undoes the variable.

  $ export SALLOC_NO_KILL=1
  $ salloc -Q -w n[1,3] bash -c 'scontrol update nodename=n1 state=down reason=broken; squeue -h -o %N' 2>/dev/null
  n3
  $ salloc -Q --no-kill=off --no-shell -w n[3-4]; scontrol update nodename=n4 state=down reason=broken; await-job 3 NODE_FAIL

A node may have less memory than its line says, down to node_reg_mem_percent.

  $ memory=$(slurmd -C | grep -o 'RealMemory=[0-9]*' | cut -d= -f2); daemon stop slurmctld n1 n2 n3 n4
  $ sed -i '/^SlurmdParameters/d; /^NodeName/d' $SLURM_CONF; cat >> $SLURM_CONF <<END
  > SlurmctldParameters=node_reg_mem_percent=62.5
  > NodeName=m1 NodeAddr=127.0.0.1 Port=7001 RealMemory=$((memory * 3 / 2))
  > NodeName=m2 NodeAddr=127.0.0.1 Port=7002 RealMemory=$((memory * 2))
  > NodeName=m3 NodeAddr=127.0.0.1 Port=7003 CPUs=4096
  > END
  $ daemon start slurmctld m1 m2 m3; sinfo -h -N -o '%N %T %E'
  m1 idle none
  m2 inval Low RealMemory (reported:* < 62.50% of configured:*) (glob)
  m3 inval Low socket*core*thread count, Low CPUs
