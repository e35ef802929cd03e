The event stream goes on after the last event that a client saw.

% with: rest
% start: n1

  $ url=http://127.0.0.1:6820/sluice/v1/events; export $(scontrol token)
  $ listen() { rm -f events; curl -sN -H "X-SLURM-USER-TOKEN: $SLURM_JWT" "$@" > events & reader=$!; await 'grep synced events'; }
  $ heard() { kill $reader; sed -n 's/^data: //p' events | jq -c 'select(.event != "synced") | [.event, .job, .name, .state]'; }
  $ curl -s -o /dev/null -w '%{http_code}\n' $url
  401
  $ sbatch -Q -H -J $'a\nevent: b' --wrap true
  $ listen $url; last=$(sed -n 's/^id: //p' events | tail -1); heard
  ["job","1","a\nevent: b","PENDING"]

  $ scontrol update JobId=1 JobName=a; scontrol release 1; sluice wait 1
  1 COMPLETED 0:0
  $ listen -H "Last-Event-ID: $last" $url; await 'grep COMPLETED events'; heard
  ["job","1","a","RUNNING"]
  ["job","1","a","COMPLETING"]
  ["job","1","a","COMPLETED"]

It passes on changes as they come, for the jobs that it was asked about.

  $ sbatch -Q -H --wrap true; sbatch -Q -H --wrap true
  $ listen "$url?job=3&new=true"; scancel 2; scancel 3; await 'grep CANCELLED events'; heard
  ["job","3","wrap","CANCELLED"]

A new controller cannot go on from there. It says so, and gives the present states.

  $ daemon kill slurmctld; daemon start slurmctld
  $ listen -H "Last-Event-ID: $last" "$url?job=1,3"; heard
  ["reset",null,null,null]
  ["job","1","a","COMPLETED"]
  ["job","3","wrap","CANCELLED"]
  $ curl -s -H "X-SLURM-USER-TOKEN: $SLURM_JWT" "$url?after=soon"; echo
  after cannot be "soon"
