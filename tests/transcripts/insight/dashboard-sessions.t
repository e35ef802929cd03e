A link signs in once. Only the session's own header counts, which no other site can make a browser send.

% with: rest
% start: none

  $ url=http://127.0.0.1:6820; api=$url/dashboard/api
  $ status() { curl -s -o /dev/null -w '%{http_code}\n' "$@"; }
  $ as-user user1 sbatch -Q -H --wrap true; as-user user2 sbatch -Q -H --wrap true
  $ link=$(as-user user1 sluice dashboard --url $url); echo $link
  http://127.0.0.1:6820/dashboard/#ticket=[0-9a-f]{32} (re)
  $ session=$(curl -s -X POST -H "X-Sluice-Ticket: ${link#*=}" $api/session | jq -r .session)
  $ status -X POST -H "X-Sluice-Ticket: ${link#*=}" $api/session
  401
  $ status -X POST -b "X-Sluice-Session=$session" "$api/jobs/1/cancel?X-Sluice-Session=$session"
  401
  $ curl -si -X OPTIONS -H 'Origin: http://localhost' -H 'Access-Control-Request-Headers: x-sluice-session' \
  >   $api/jobs/1/cancel | grep -ci access-control
  0
  [1]
  $ status -H "X-Sluice-Session: $session" $api/jobs/1/cancel
  404

The session acts as its user, only on the dashboard's routes, and until it is ended.

  $ for job in 2 1; do status -X POST -H "X-Sluice-Session: $session" $api/jobs/$job/cancel; done; squeue -h -o %i
  403
  200
  2
  $ status -H "X-Sluice-Session: $session" $url/slurm/v0.0.43/jobs
  401
  $ status -X DELETE -H "X-Sluice-Session: $session" $api/session; status -H "X-Sluice-Session: $session" $api/jobs
  200
  401
