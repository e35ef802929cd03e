`sluice efficiency` suggests a smaller request for a job that used little of what it had.

% start: n1
% slurm.conf: JobAcctGatherType=jobacct_gather/linux

  $ as-user user1 sbatch -Q -W -c4 --mem=3G -t 10:00:00 --wrap 'sleep 2'
  $ await 'sacct -n -X -j 1 -o state | grep COMPLETED'
  $ as-user user1 sluice efficiency
  JOB  STATE      CPUS * MEMORY * GPUS  TIME * SUGGESTED (glob)
  1    COMPLETED * of 4 * of 3* GiB  -  *0% of 10 h  --mem=100M --time=00:05:00 # 1 CPU in all (glob)
  $ sluice efficiency
  No such job has both run and ended.
  $ sluice efficiency --by user --json | jq -c '.users[] | [.name, .jobs, .time.requested, .suggestion.cpus]'
  ["user1",1,36000,1]
  $ sluice efficiency --by account | cut -d' ' -f1
  ACCOUNT
  (none)
