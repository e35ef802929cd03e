Each filter of the history acts, and a user gets what `sacct` would show them.

% with: accounting rest
% slurm.conf: AccountingStoreFlags=job_script
% slurmdbd.conf: PrivateData=jobs

  $ token=$(scontrol token | cut -d= -f2) version=43
  $ get() { curl -gs -o body -w '%{http_code} ' -H "X-SLURM-USER-TOKEN: $token" "http://127.0.0.1:6820/slurmdb/v0.0.$version/$1"; jq -c "$2" body; }
  $ list() { for query; do echo "$query: $(get "jobs?$query" '[.jobs[].job_id]')"; done; }
  $ scontrol create reservation reservationname=kept users=root nodes=n3 start=now duration=60 > /dev/null
  $ as-user user1 sbatch -Q -w n1 -t 5 --wrap 'exit 3'; sbatch -Q --reservation=kept -n2 -t 10 --wrap 'sleep 100'
  $ sbatch -Q -H --wrap true; await-job 1 FAILED; await-job 2 RUNNING; await 'sacct -nX -s failed | wc -l' 0

As for `sacct`, the window is today, or this moment for a state, or all time for an id.

  $ list '' state=failed 'state=failed&start_time=now-1hour&end_time=now' state=running step=3 start_time=1000000000
  : 200 [1,2]
  state=failed: 200 []
  state=failed&start_time=now-1hour&end_time=now: 200 [1]
  state=running: 200 [2]
  step=3: 200 [3]
  start_time=1000000000: 200 [1,2]
  $ list exit_code=3 exit_code=768 groups=user1 reservation=kept reservation_id=99 qos=normal partition=none cluster=other
  exit_code=3: 200 [1]
  exit_code=768: 200 [1]
  groups=user1: 200 [1]
  reservation=kept: 200 [2]
  reservation_id=99: 200 []
  qos=normal: 200 [1,2]
  partition=none: 200 []
  cluster=other: 200 []
  $ list usage_time_as_submit_time=true 'usage_time_as_submit_time=true&scheduler_unset=true' scheduled_on_submit=true
  usage_time_as_submit_time=true: 200 [1,2,3]
  usage_time_as_submit_time=true&scheduler_unset=true: 200 [3]
  scheduled_on_submit=true: 200 []
  $ version=40 list cpus_min=2 timelimit_max=5 submit_time=now-1hour
  cpus_min=2: 200 [2]
  timelimit_max=5: 200 [1]
  submit_time=now-1hour: 200 [1,2,3]

A list cuts the times to its window, unless it is told not to.

  $ for path in 'jobs?step=2' 'jobs?step=2&disable_truncate_usage_time=true' job/2; do get $path '.jobs[].time.end > 0'; done
  200 true
  200 false
  200 false
  $ get 'jobs?step=1&show_batch_script=true' '.jobs[] | [(.script | contains("exit 3")), .steps[].step.id]'
  200 [true,"1.batch"]

A bad value is named.

  $ for path in job/abc job/0 'jobs?users=nobody1' 'jobs?state=odd' 'jobs?start_time=junk'; do get $path '.errors[].source'; done
  422 "job_id"
  422 "job_id"
  422 "users"
  422 "state"
  422 "start_time"

Instances, and the daemon.

  $ scontrol update nodename=n1 InstanceId=i-1 InstanceType=big; scontrol update nodename=n2 InstanceId=i-2
  $ get instances '[.instances[].node_name]'; get 'instance?instance_id=i-1' '.instances[] | del(.time.time_start)'
  200 ["n1","n2"]
  200 {"cluster":"test","extra":"","instance_id":"i-1","instance_type":"big","node_name":"n1","time":{"time_end":0}}
  $ get diag '.statistics | [.RPCs[] | select(.rpc == "DBD_GET_EVENTS").count], [.users[].user | select(. == "root")]'
  200 [2]
  ["root"]

Another user.

  $ token=$(scontrol token username=user1 | cut -d= -f2)
  $ list '' step=2; get diag '.errors[].error'
  : 200 [1]
  step=2: 200 []
  500 "Access/permission denied"
  $ daemon stop slurmdbd; get ping '[.pings[].responding]'; list ''
  200 [false]
  : 502 []
