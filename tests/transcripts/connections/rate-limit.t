With rl_enable each user has a bucket of requests. Whoever has emptied theirs waits, and delays nobody else.

% slurm.conf: SlurmctldParameters=rl_enable,rl_bucket_size=2,rl_refill_rate=2,rl_refill_period=3600,rl_log_freq=3600
% slurm.conf: AuthAltTypes=auth/jwt
% slurm.conf: AuthAltParameters=jwt_key=/srv/etc/jwt.key
% start: none

  $ submit() { "$@" sbatch --parsable -H --wrap true; }
  $ (submit; submit; submit; submit as-user user1; submit as-user user1) | xargs
  1 2 3 4 5

A token's user counts, not the process's.

  $ submit env $(scontrol token username=user1) > late & late=$!
  $ await 'grep "RPC rate limit exceeded by uid 5001 with REQUEST_SUBMIT_BATCH_JOB" /srv/log/slurmctld.log'
  $ submit as-user user2
  6

A new controller has full buckets. The command that waited succeeds, once.

  $ daemon stop slurmctld; daemon start slurmctld; wait $late; cat late; squeue -h -u user1 -o %i | sort | xargs
  7
  4 5 7
  $ grep -c 'rate limit' /srv/log/slurmctld.log
  1
