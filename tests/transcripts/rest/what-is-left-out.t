What a submission leaves out gets Slurm's defaults, and what does not exist gets Slurm's answers.

% with: accounting rest
% slurm.conf: PartitionName=main Nodes=ALL Default=YES
% slurm.conf: PartitionName=other Nodes=ALL

  $ api() {
  >   curl -s -o body -w '%{http_code} ' -X "$1" -H "X-SLURM-USER-TOKEN: $token" \
  >     ${3:+-H 'Content-Type: application/json' -d "$3"} "http://127.0.0.1:6820/${2/\//\/v0.0.43\/}"
  >   jq -cS "${4:-[.errors[].error_number]}" body
  > }
  $ job() { jq -cn '{job: ({script: "#!/bin/sh\nsleep 600", current_working_directory: "/srv/work", environment: ["PATH=/usr/bin:/bin"]} + {'"$1"'})}'; }
  $ submit() { api POST slurm/job/submit "$(job "$1")" '.job_id // [.errors[].error_number]'; }
  $ token=$(as-user user1 scontrol token | cut -d= -f2)

An empty list earns a warning. An unknown node or reservation is an error, but the status is 200.

  $ for path in slurm/jobs slurmdb/jobs slurmdb/instances 'slurmdb/clusters?update_time=5'; do api GET $path '' '.warnings | length'; done
  200 1
  200 1
  200 1
  200 1
  $ api GET slurm/node/n9; api GET slurm/reservation/none
  200 [0]
  200 [0]

A minimum of nodes alone gives no more than the tasks need. The history has a word for a job without a name.

  $ submit 'minimum_nodes: 1, tasks: 2'; submit 'minimum_nodes: 1, tasks: 6'; await-job 1,2 RUNNING
  200 1
  200 2
  $ squeue -h -S i -o %D
  1
  2
  $ await 'sacct -n -P -X -j 1 -o jobname' allocation

The flags tell which defaults a job has. A size or a time may be written as for sbatch.

  $ submit 'memory_per_node: "1G", begin_time: "2095-01-01T00:00:00"'
  200 3
  $ squeue -h -j 3 -O minmemory,starttime | xargs
  1G 2095-01-01T00:00:00
  $ api GET slurm/job/3 '' '.jobs[].flags'
  200 ["EXACT_MEMORY_REQUESTED","USING_DEFAULT_ACCOUNT","USING_DEFAULT_PARTITION","USING_DEFAULT_QOS","USING_DEFAULT_WCKEY","PARTITION_ASSIGNED"]
  $ api POST slurm/job/3 '{"partition": "other", "account": "root"}'; api GET slurm/job/3 '' '.jobs[].flags'
  200 []
  200 ["EXACT_MEMORY_REQUESTED","USING_DEFAULT_QOS","USING_DEFAULT_WCKEY"]

What the user may not set is refused, and not passed over.

  $ submit 'admin_comment: "mine"'; api POST slurm/job/3 '{"user_id": "user2", "name": "theirs"}'
  500 [2002]
  500 [2010]
  $ api POST slurm/job/3 '{"user_id": "user1", "name": "own"}'; squeue -h -j 3 -o %j
  200 []
  own

The statistics count the records that accounting has not taken.

  $ daemon stop slurmdbd; scancel 3
  $ api GET slurm/diag '' '.statistics.dbd_agent_queue_size > 0'; sdiag | grep -c '^DBD Agent queue size: [1-9]'
  200 true
  1
  $ daemon start slurmdbd; await "sdiag | grep '^DBD'" 'DBD Agent queue size: 0'
