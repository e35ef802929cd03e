sinfo, sshare and scontrol print the cluster as JSON or YAML. Their filters still act.

% with: accounting
% slurm.conf: Licenses=cad:5,sim:2
% slurm.conf: NodeName=n[1-2] NodeAddr=127.0.0.1 Port=[7001-7002] Sockets=2 CoresPerSocket=2 RealMemory=4000 Features=fast
% slurm.conf: NodeName=n[3-4] NodeAddr=127.0.0.1 Port=[7003-7004] Sockets=2 CoresPerSocket=2 RealMemory=2000
% slurm.conf: NodeName=later NodeAddr=127.0.0.1 Port=7009 State=FUTURE
% slurm.conf: PartitionName=main Nodes=n[1-4] Default=YES
% slurm.conf: PartitionName=empty Nodes="" DefMemPerNode=50 DefCpuPerGPU=2 OverSubscribe=FORCE:3 OverTimeLimit=UNLIMITED
% start: n1 n2 n3 n4

  $ sbatch -Q -w n1 --mem=300 -L cad:2 --wrap 'exec sleep 600'; await-job 1 RUNNING
  $ scontrol update nodename=n4 state=drain reason=fan

The format decides which nodes share a row.

  $ sinfo --json | jq -c '.sinfo[] | [.partition.name, .node.state, .nodes.nodes, .memory.minimum, .memory.maximum, .cpus.idle, .reason.user]'
  ["main",["IDLE","DRAIN"],["n4"],2000,2000,0,"root"]
  ["main",["MIXED"],["n1"],4000,4000,3,""]
  ["main",["IDLE"],["n2","n3"],2000,4000,8,""]
  ["empty",["UNKNOWN"],[],0,0,0,""]
  $ sinfo --json -s -p main | jq -c '.sinfo[].nodes'
  {"allocated":1,"idle":2,"other":1,"total":4,"hostnames":[],"addresses":[],"nodes":["n1","n2","n3","n4"]}
  $ sinfo --json -l -M test -n n2 -p main | jq -c '.sinfo[].features'
  {"total":"fast","active":"fast"}
  $ sinfo --json=v0.0.40 -n n2 -o '%n %o' | jq -c '.sinfo[] | [.nodes.hostnames, .nodes.addresses, has("resource_spec")]'
  [["n2"],["127.0.0.1"],false]
  $ sinfo --yaml -R | grep -o 'description: .*'
  description: fan

A name that is not found leaves the list short.

  $ scontrol --json show node n4,n9,later,n1 | jq -c '.nodes[] | [.name, .state, .reason, .alloc_memory]'
  ["n4",["IDLE","DRAIN"],"fan",0]
  ["n1",["MIXED"],"",300]
  $ scontrol --json -F show node later | jq -c '.nodes[] | [.state, .free_mem.set, .version]'
  [["FUTURE"],false,""]
  $ scontrol --json show partition none | jq -c '[.partitions, .warnings[].description]'
  [[],"No partitions to dump"]
  $ scontrol --json show partition empty | jq -c '.partitions[] | [.defaults.memory_per_cpu, .defaults.job, .maximums.shares, .maximums.over_time_limit.infinite]'
  [50,"DefCpuPerGPU=2",32771,true]
  $ scontrol --json show licenses cad | jq -c '.licenses[] | [.LicenseName, .Used, .Free]'
  ["cad",2,3]
  $ scontrol create reservation=part start=2095-01-01 duration=10 users=-user1 nodes=n3 corecnt=1 flags=purge_comp=10,daily
  Reservation created: part
  $ scontrol --json show reservation | jq -c '.reservations[] | [.users, .flags, .core_specializations, .purge_completed.time.number]'
  ["-user1",["DAILY","SPEC_NODES","PURGE_COMP"],[{"node":"n3","core":"0"}],600]
  $ sinfo -T --json | jq -r '.reservations[].name'
  part

What runs on this machine.

  $ await 'scontrol listpids 1 n1' > /dev/null
  $ scontrol --json listjobs n1 | jq -c .jobs; scontrol --json listjobs n2 | jq -c .jobs
  [{"job_id":1}]
  []
  $ scontrol --json liststeps n1 | jq -c .steps
  [{"job_id":1,"step_id":"batch"}]
  $ await 'scontrol --json listpids 1 n1 | jq -c ".pids[] | [.job_id, .step_id, .global_task_id.set]"' '[1,"batch",true]'

Shares.

  $ sacctmgr -i add account lab fairshare=3 GrpTRESMins=cpu=100 > /dev/null; sacctmgr -i add user user1 account=lab > /dev/null
  $ await 'sshare -a -n -P -o user | grep -c user1' 1
  $ sshare --json -A lab | jq -c '.shares.shares[] | [.name, .parent, .shares.number, .tres.group_minutes[0:2][].value.infinite]'
  ["lab","root",3,false,true]
  $ sshare --json=v0.0.40 -a -U -A lab | jq -c '.shares.shares[] | [.name, .parent, .type, (.fairshare.level | type)]'
  ["user1","lab",["USER"],"number"]

Other entities have only their text. A controller that is down is an answer.

  $ scontrol --json show hostnames n1
  scontrol: warning: show hostnames has no JSON or YAML, so this is its text
  n1
  $ daemon stop slurmctld
  $ scontrol --json ping | jq -c '.pings[] | del(.latency)'
  {"hostname":"head","pinged":"DOWN","responding":false,"mode":"primary","primary":true}
