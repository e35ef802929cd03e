What `sacctmgr modify job` sets on a running job outlasts the job's later records.

% databases: sqlite mariadb postgresql

  $ sbatch -Q --wrap 'sleep 100'; await-job 1 RUNNING
  $ sacctmgr -i modify job jobid=1 set comment=first extra=kept > /dev/null
  $ sacctmgr -i modify job jobid=1 set comment=second derivedexitcode=768 > /dev/null
  $ scancel 1; await-idle
  $ sacct -X -nP -o state,comment,extra,derivedexitcode
  CANCELLED by 0|second|kept|3:0
