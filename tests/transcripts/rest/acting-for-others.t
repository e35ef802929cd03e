A token of root acts for the user that a header names. One slurmrestd serves each request as its own user.

% with: rest
% slurm.conf: PrivateData=jobs
% start: none

  $ url=http://127.0.0.1:6820
  $ root=$(scontrol token | cut -d= -f2) one=$(scontrol token username=user1 | cut -d= -f2)
  $ ask() { curl -s -H "X-SLURM-USER-TOKEN: $1" -H "X-SLURM-USER-NAME: $2" "${@:4}" $url/$3; }
  $ submit() {
  >   ask $1 $2 slurm/v0.0.43/job/submit -H 'Content-Type: application/json' -H "Idempotency-Key: $3" -d '{"job": {"hold": true,
  >     "name": "'${4:-job}'", "script": "#!/bin/sh\ntrue", "environment": ["A=b"], "current_working_directory": "/tmp"}}' |
  >   jq -r '.errors[0].description // .job_id'
  > }
  $ submit $root user2 a; submit $one user1 b
  1
  2
  $ for who in "$root user2" "$one user1" "$root root" "$root user3"; do
  >   ask $who slurm/v0.0.43/jobs | jq -c '[.meta.client.user, .jobs[].user_name]'
  > done
  ["user2","user2"]
  ["user1","user1"]
  ["root","user2","user1"]
  ["user3"]
  $ submit $one user2 c; submit $one root c; submit $root stranger c
  *only a token of root or SlurmUser may act for another user (glob)
  *only a token of root or SlurmUser may act for another user (glob)
  *there is no user "stranger" (glob)

An idempotency key is its user's, whichever token brings it. It outlasts the controller, and covers one request only.

  $ daemon kill slurmctld; daemon start slurmctld
  $ submit $root user1 b; submit $one user1 a; submit $one user1 b other
  2
  3
  The idempotency key was already used for another request
