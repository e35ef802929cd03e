Under `PrivateData`, no answer shows another user's job.

% with: rest
% start: n1
% slurm.conf: NodeName=n1 NodeAddr=127.0.0.1 Port=7001 CPUs=4 RealMemory=4000
% slurm.conf: PrivateData=jobs

  $ as-user user2 sbatch -Q -J secret --exclusive --wrap 'echo secret; sleep 300'; await-job 1 RUNNING
  $ as-user user2 sbatch -Q -J secret --wrap true; as-user user1 sbatch -Q -J mine --wrap true
  $ for verb in why logs wait watch; do as-user user1 sluice $verb 1; done
  sluice: error: 1: Invalid job id specified
  sluice: error: 1: Invalid job id specified
  sluice: error: 1: Invalid job id specified
  sluice: error: 1: the controller lists no such job
  [1]
  $ { as-user user1 sluice why 3; as-user user1 sluice why n1; } > said; grep -c -e user2 -e secret said; head -1 said
  0
  Job 3 (mine) of user1 is PENDING: Priority.

  $ url=http://127.0.0.1:6820 token=$(scontrol token username=user1 | cut -d= -f2)
  $ curl -s -o /dev/null -w '%{http_code}\n' -H "X-SLURM-USER-TOKEN: $token" $url/sluice/v1/why/job/1
  404
  $ curl -sN -H "X-SLURM-USER-TOKEN: $token" $url/sluice/v1/events > events & reader=$!
  $ await 'grep synced events'; kill $reader; sed -n 's/^data: //p' events | jq -r '.name // empty'
  mine

  $ ticket=$(as-user user1 sluice dashboard --url $url | cut -d= -f2)
  $ session=$(curl -s -X POST -H "X-Sluice-Ticket: $ticket" $url/dashboard/api/session | jq -r .session)
  $ for page in jobs 'jobs?search=s' jobs/1 jobs/3 plan overview nodes/n1; do
  >   curl -s -H "X-Sluice-Session: $session" $url/dashboard/api/$page
  > done > said; grep -c -e user2 -e secret said; grep -c mine said
  0
  1
