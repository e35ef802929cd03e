A job_submit.lua that errs, loops or dies refuses that one request. The controller goes on, and reads a new script by itself.

% with: rest
% slurm.conf: JobSubmitPlugins=lua
% slurm.conf: MessageTimeout=4
% job_submit.lua: calls = 0
% job_submit.lua: function slurm_job_submit(job, partitions, uid)
% job_submit.lua:   calls = calls + 1
% job_submit.lua:   if job.name == "loop" then os.execute("touch /srv/work/looping"); while true do end end
% job_submit.lua:   if job.name == "shell" then os.execute("echo $$ > /srv/work/shell; exec sleep 1000") end
% job_submit.lua:   if job.name == "exit" then os.exit(0) end
% job_submit.lua:   if job.name == "greedy" then job.comment = ("x"):rep(1 << 30) end
% job_submit.lua:   if job.name == "nonsense" then job.time_limit = "soon" end
% job_submit.lua:   if job.name == "favoured" then job.nice = slurm.NICE_OFFSET - 5; job.admin_comment = "ours" end
% job_submit.lua:   if job.name == "census" then
% job_submit.lua:     for id, other in pairs(slurm.jobs) do if other.name == "favoured" then slurm.log_user("%s is %s's", id, other.user_name) end end
% job_submit.lua:     slurm.log_user("main has %d nodes", partitions.main.total_nodes)
% job_submit.lua:     job.environment.ADDED = job.environment.GIVEN .. "!"
% job_submit.lua:   end
% job_submit.lua:   if job.name == "vetted" then job.priority = 0; job.cpus_per_task = 2; job.min_cpus = 2; job.site_factor = 7 end
% job_submit.lua:   if job.qos == "high" then slurm.log_user("%d%% full", 99.5); return slurm.ESLURM_INVALID_QOS end
% job_submit.lua:   if job.name == "rest" then slurm.log_user("hello") end
% job_submit.lua:   return slurm.SUCCESS
% job_submit.lua: end
% job_submit.lua: function slurm_job_modify(job, record, partitions, uid)
% job_submit.lua:   if job.comment == "" then return slurm.ESLURM_ACCESS_DENIED end
% job_submit.lua:   if job.admin_comment then job.admin_comment = job.admin_comment .. " (seen)" end
% job_submit.lua:   if job.time_limit ~= slurm.NO_VAL and job.time_limit > 60 then return slurm.ESLURM_INVALID_TIME_LIMIT end
% job_submit.lua: end

Others are served while one call loops.

  $ sbatch -J loop --wrap true 2> loop.err & await 'test -e looping'
  $ sbatch -H -t 50 --wrap true; jobs -r | wc -l; wait; cat loop.err
  Submitted batch job 1
  1
  sbatch: error: job_submit.lua was stopped after 2 seconds
  sbatch: error: Batch job submission failed: Unspecified error
  $ for name in shell exit greedy nonsense; do sbatch -J $name --wrap true 2>&1 | head -n 1; done
  sbatch: error: job_submit.lua was stopped after 2 seconds
  sbatch: error: job_submit.lua has ended the process that ran it
  sbatch: error: job_submit.lua: it needs more than 1024 MiB
  sbatch: error: job_submit.lua: time_limit cannot be soon
  $ await "! kill -0 $(cat shell)"

The script may give what a user may not ask for. It sees other jobs, and changes the environment.

  $ as-user user1 sbatch -J favoured -H --wrap true; scontrol show job 2 | grep -oE '(Nice|AdminComment)=\S+'
  Submitted batch job 2
  Nice=-5
  AdminComment=ours
  $ as-user user1 sbatch --nice=-5 --wrap true 2>&1 | grep -c Submitted
  0
  [1]
  $ GIVEN=value sbatch -W -J census --wrap 'echo $ADDED'; cat slurm-3.out
  sbatch: 2 is user1's
  sbatch: main has 4 nodes
  Submitted batch job 3
  value!

A rule on time limits also holds for an increment.

  $ scontrol update job=1 timelimit=+20 2>&1 | grep -c 'time limit'; scontrol update job=1 timelimit=+5; squeue -h -j 1 -o %l
  1
  55:00

Neither letter case nor an empty value gets round a rule. A script's hold is an administrator's, and it lends a user no rights.

  $ sbatch -q HIGH --wrap true 2>&1 | head -n 1; scontrol update job=1 comment= 2>&1 | grep -c denied
  sbatch: error: 99% full
  1
  $ as-user user1 sbatch -Q -J vetted --wrap true; squeue -h -j 4 -o '%r %C'
  JobHeldAdmin 2
  $ as-user user1 scontrol update job=4 admincomment=mine 2>&1 | grep -c denied
  1

REST clients are filtered too, and get the message.

  $ export $(scontrol token)
  $ curl -s -H "X-SLURM-USER-TOKEN: $SLURM_JWT" --json '{"job": {"name": "rest", "script": "#!/bin/sh\n", "environment": ["A=1"],
  >   "current_working_directory": "/srv/work"}}' 127.0.0.1:6820/slurm/v0.0.42/job/submit | jq -r .job_submit_user_msg
  hello

A script that no longer loads leaves the last good one in force.

  $ echo 'function (' > /srv/etc/job_submit.lua; sbatch -J rest --test-only --wrap true 2>&1 | head -n 1
  sbatch: hello
  $ grep -c 'the earlier job_submit.lua stays in force' /srv/log/slurmctld.log
  1
  $ printf '\357\273\277function slurm_job_submit() slurm.log_user("new") end\r\nfunction slurm_job_modify() end\r\n' > /srv/etc/job_submit.lua
  $ sbatch -Q --wrap true; sbatch --wrap true 2>&1 | head -n 1
  sbatch: new
