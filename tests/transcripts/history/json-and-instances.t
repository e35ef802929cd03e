`sacct --json` and `--yaml` print what the filters find, with the figures that the text has.

% databases: sqlite mariadb postgresql
% slurm.conf: JobAcctGatherType=jobacct_gather/linux
% slurm.conf: AccountingStoreFlags=job_script,job_comment
% slurm.conf: Licenses=seat:2
% slurm.conf: AccountingStorageTRES=license/seat

  $ sbatch -Q -J first -w n1 -L seat --comment=hi -o 'out-%j' --wrap 'srun dd if=/dev/zero of=/dev/null bs=8M count=8; srun true'
  $ sbatch -Q -J held -H -a 1-5%2 --wrap true; as-user user1 sbatch -Q -J long -w n2 --wrap 'sleep 100'
  $ await-job 3 RUNNING; scancel 3; await 'squeue -h -o %j' held
  $ sacct --json | jq -c '.jobs[] | [.job_id, .state.current, .comment.job, .kill_request_user, [.steps[].step.id]]'
  [1,["COMPLETED"],"hi","",["1.batch","1.0","1.1"]]
  [3,["CANCELLED"],"","root",["3.batch"]]
  $ sacct --json -j 1.0 | jq -c '[.jobs[].steps[].step.id]'; sacct --json -X -u user1 | jq -c '.jobs[] | [.name, .steps]'
  ["1.0"]
  ["long",[]]
  $ for id in 2 2_3; do sacct --json -j $id | jq -c '.jobs[] | [.hold, .array.task, .array.task_id.number, .array.limits.max.running.tasks]'; done
  [true,"1-5",0,2]
  [true,"",3,2]
  $ sacct --json -B -j 3 | jq -r '.jobs[].script' | grep sleep
  sleep 100
  $ sacct --yaml=v0.0.40 -X --name=first | grep -c 'name: first'
  1

A resource has the number that `sacctmgr` shows, and a step the usage that the text shows.

  $ id=$(sacctmgr -nP show tres name=seat format=id)
  $ sacct --json -j 1 | jq -c ".jobs[] | .stdout_expanded, (.tres.allocated[] | select(.id == $id) | del(.id))"
  "/srv/work/out-1"
  {"type":"license","name":"seat","count":1}
  $ most() { sacct --json -j 1.0 | jq ".jobs[].steps[].tres.$1.max[] | select(.type == \"$2\").count"; }
  $ [ "$(most requested mem)" = "$(sacct -nP --noconvert -j 1.0 -o maxrss)" ]
  $ [ "$(most consumed fs)" -ge $((64 << 20)) ]

An instance lasts while its node has the same id and type. It is no outage.

  $ scontrol update nodename=n1 InstanceId=i-1 InstanceType=big Extra=early
  $ scontrol update nodename=n2 InstanceId=i-2; scontrol update nodename=n1 state=drain reason=fan
  $ scontrol update nodename=n1 Extra=late; scontrol update nodename=n2 InstanceId=
  $ daemon stop slurmctld; daemon start slurmctld
  $ sacctmgr -P show instance
  Cluster|NodeName|TimeStart|TimeEnd|InstanceId|InstanceType|Extra
  test|n1|<TIME>|Unknown|i-1|big|late
  test|n2|<TIME>|<TIME>|i-2||
  $ for only in nodes=n2 instancetype=big extra=early instanceid=i-1,i-2 'start=2001-01-01 end=2001-01-02'; do
  >   echo $(sacctmgr -nP show instance $only format=node,end)
  > done
  n2|<TIME>
  n1|Unknown
  
  n1|Unknown n2|<TIME>
  
  $ sacctmgr --json show instance nodes=n1 | jq -r '.instances[].instance_id'
  i-1
  $ sacctmgr --json ping | jq -c '[.pings[].responding]'; sacctmgr --json show stats | jq -c '.statistics | keys'
  [true]
  ["RPCs","rollups","time_start","users"]
  $ sacctmgr -nP show events event=node format=nodename,end,reason
  n1|Unknown|fan
