A job's fields act as the options of sbatch and the keys of scontrol do, and grant no more.

% with: rest
% slurm.conf: GresTypes=scratch
% slurm.conf: NodeName=n[1-4] NodeAddr=127.0.0.1 Port=[7001-7004] Sockets=2 CoresPerSocket=2 RealMemory=1000 Gres=scratch:4
% slurm.conf: Licenses=matlab:2

  $ api() {
  >   curl -s -o body -w '%{http_code} ' -X "$1" -H "X-SLURM-USER-TOKEN: $token" \
  >     ${3:+-H 'Content-Type: application/json' -d "$3"} "http://127.0.0.1:6820/slurm/v0.0.$2"
  >   jq -cS "${4:-[.errors[].error_number]}" body
  > }
  $ job() { jq -cn '{job: ({script: "#!/bin/sh\nsleep 600", current_working_directory: "/srv/work", environment: ["PATH=/usr/bin:/bin"]} + {'"$1"'})}'; }
  $ submit() { api POST 43/job/submit "$(job "$1")" '.job_id // [.errors[].error_number]'; }
  $ root=$(scontrol token | cut -d= -f2) one=$(as-user user1 scontrol token | cut -d= -f2); token=$one

The script gets its arguments, limits and variables, and the warning signal is the job's.

  $ submit 'name: "all", argv: ["x", "a b"], tasks: 2, tres_per_task: "cpu=2,gres/scratch=1", licenses: "matlab:2", user_id: "user1",
  >   rlimits: {nofile: 77}, memory_per_cpu: 50, flags: ["SPREAD_JOB"], nodes: "1", environment: {PATH: $ENV.PATH, SLURM_UMASK: "027"},
  >   script: "#!/bin/sh\n#SBATCH -J unread\necho $1 $SLURM_JOB_NAME $SLURM_NTASKS $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_CPU $(ulimit -n) $(umask); srun -J inner sleep 600"'
  200 1
  $ await 'cat slurm-1.out' 'a b all 2 2 50 77 0027'
  $ api GET 43/job/1 '' '.jobs[] | [.tres_per_task, .licenses_allocated, .gres_detail, .command, (.flags | contains(["SPREAD_JOB"]))]'
  200 ["cpu=2,gres/scratch=1","matlab:2",["scratch(CNT:2)"],"x",true]
  $ api GET 40/job/1 '' '.jobs[].job_resources.allocated_nodes[] | [.sockets, .memory_allocated]'
  200 [{"0":{"cores":{"0":"allocated","1":"allocated"}},"1":{"cores":{"0":"allocated","1":"allocated"}}},200]
  $ await 'squeue -h -s -o %j | grep -q inner'
  $ squeue --json -s 1.0 | jq -c '.steps[] | [.id, .name, .number_cpus, .user]'
  ["1.0","inner",4,"user1"]
  $ scontrol --json show step 1 | jq -c '[.steps[].id]'
  ["1.batch","1.0"]

Only root names another user or group. Nothing that is refused leaves a job.

  $ submit 'user_id: "user2"'; submit 'group_id: "0"'; submit 'nice: -5'
  500 [2010]
  500 [2113]
  500 [2123]
  $ submit 'script: "echo no interpreter"'; submit 'current_working_directory: "work"'; submit 'array: "x"'; submit 'selinux_context: "c"'
  422 [9000]
  500 [2063]
  500 [2081]
  422 [9000]
  $ submit 'memory_per_cpu: 10, memory_per_node: 10'; submit 'minimum_nodes: 3, maximum_nodes: 2'; submit 'tasks: "many"'
  500 [2044]
  500 [2006]
  500 [9202]
  $ submit 'mail_type: ["NEVER"]'; api POST 43/job/submit '{"job": 5}'; api GET '43/jobs?flags=NO'
  500 [9207]
  500 [9209]
  422 [9000]
  $ token=$root; submit 'user_id: "user2", hold: true, minimum_cpus: 3, array: "1-3"'; token=$one
  200 2
  $ squeue -h -S i -o '%i %u %C'
  1 user1 4
  2_[1-3] user2 3

An allocation has no script, and stays until it is cancelled.

  $ api POST 42/job/allocate '{"job": {"name": "bare", "current_working_directory": "/", "required_nodes": ["n4"]}}' .job_id
  200 3
  $ await-job 3 RUNNING
  $ api GET 43/job/3 '' '.jobs[] | .batch_flag, [.job_resources.nodes.allocation[].sockets[].cores[].status[]]'
  200 false
  ["ALLOCATED","UNALLOCATED","UNALLOCATED","UNALLOCATED"]
  $ api GET '43/jobs/state/?job_id=2,3' '' '[.jobs[].job_id]'
  200 ["2_1","2_2","2_3","3"]
  $ squeue --json -u user2 | jq -c '[.jobs[].job_id]'; scontrol --json show job 99 | jq -c .jobs
  [2]
  []

A change is made whole or not at all.

  $ api POST 43/job/3 '{"comment": "lost", "partition": "elsewhere"}'; api POST 43/job/99 '{}'; api GET 43/job/x
  500 [2073]
  404 [2017]
  422 [9000]
  $ squeue -h -j 3 -o %k
  (null)

With `last_update` as the next `update_time`, no change is missed, even in the same second or across a restart.

  $ api GET 43/jobs '' '.jobs | length'; since=$(jq .last_update.number body)
  200 3
  $ scontrol update job 3 comment=new; api GET "43/jobs?update_time=$since" '' '.jobs[2].comment'
  200 "new"
  $ export token; export -f api
  $ await "api GET 43/jobs?update_time=\$(date +%s) '' '.jobs | length'" '200 0'; since=$(jq .last_update.number body)
  $ daemon stop slurmctld; daemon start slurmctld; api GET "43/jobs?update_time=$since" '' '.jobs | length'
  200 3

A filter cancels what matches all of it. One that is empty or unreadable cancels nothing.

  $ api DELETE 43/jobs '{"job_name": ""}'; api DELETE 43/jobs '{"job_state": ["LAUNCH_FAILED"]}'; api DELETE '43/job/3?signal=bad'
  500 [2173]
  422 [9000]
  422 [9000]
  $ api DELETE 43/jobs '{"jobs": ["2", "3", "99"], "flags": ["VERBOSE"]}' '[.status[] | [.step_id, .error.code]]'
  200 [["2_[1-3]",2002],["99",2017],["3",0]]
  $ api DELETE 40/job/2 '' '[.errors, .warnings[].description]'
  200 [[],"2_[1-3]: Access/permission denied"]
  $ token=$root; api DELETE 43/jobs '{"job_state": ["PENDING"], "user_name": "user2"}' .status
  200 []
  $ await 'squeue -h -o %i' 1
