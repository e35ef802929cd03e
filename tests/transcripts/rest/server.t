slurmrestd's own behaviour: where it listens, whom it lets in, and what it refuses.

% with: rest
% start: none

  $ auth="X-SLURM-USER-TOKEN: $(scontrol token | cut -d= -f2)" v=slurm/v0.0.43
  $ url=http://127.0.0.1:6820/$v json='Content-Type: application/json'
  $ code() { curl -s -o body -w '%{http_code}\n' "$@"; }
  $ said() { code "$@" | tr '\n' ' '; cat body; echo; }
  $ job() { jq -cn "{job: ({script: \"#!/bin/sh\n\", hold: true, current_working_directory: \"/\", environment: [\"A=b\"]} | ${1:-.})}"; }

It lists its plugins and describes itself without a configuration.

  $ for option in a d s; do SLURM_CONF=/dev/null slurmrestd -$option list; done
  Possible REST authentication plugins:
  rest_auth/local
  rest_auth/jwt
  Possible data_parser plugins:
  data_parser/v0.0.43
  data_parser/v0.0.42
  data_parser/v0.0.41
  data_parser/v0.0.40
  Possible OpenAPI plugins:
  openapi/slurmctld
  openapi/slurmdbd
  $ SLURMRESTD_RESPONSE_STATUS_CODES=200,404 slurmrestd -f /dev/null --generate-openapi-spec -s slurmctld -d v0.0.42+fast |
  >   jq -c '([.paths | keys[] | .[:15]] | unique), ([.paths[][].responses | keys] | unique), .info["x-slurm"].data_parsers'
  ["/slurm/v0.0.42/"]
  [["200","404"]]
  [{"flags":["FAST"],"plugin":"v0.0.42"}]
  $ slurmrestd -d v0.0.12; slurmrestd -a password; SLURMRESTD_SECURITY=none slurmrestd
  slurmrestd: fatal: unable to find plugin: data_parser/v0.0.12
  slurmrestd: fatal: unknown REST authentication plugin: password
  slurmrestd: fatal: unknown word in SLURMRESTD_SECURITY: none
  [1]

It keeps no privilege.

  $ slurmrestd 127.0.0.1:6821; slurmrestd -u user1 -g root 127.0.0.1:6821
  *fatal: slurmrestd should not be run as SlurmUser (glob)
  *fatal: slurmrestd should not be run with the group of SlurmUser (glob)
  [1]

Bad requests get a quick answer that names the cause. Without a good token the body is not even asked for.

  $ said -H "$auth" -H "$json" -d "$(printf '[%.0s' {1..99})" $url/job/submit
  400 Unable to parse query: it is nested over the limit of 64 deep
  $ said -H "$auth" -H 'Content-Length: 99000000' -d x $url/job/submit
  413 The body is over the limit of 64 MiB.
  $ code -H 'Content-Length: 1000' -d x $url/job/submit; code -H "${auth}x" -H 'Content-Length: 1000' -d x $url/job/submit
  401
  511
  $ code -H "$auth" -H "X-Long: $(printf %070000d 0)" $url/ping; code -H "$auth" -H 'Accept: text/html' $url/ping
  431
  415
  $ code -H "$auth" -H "$json" -d "$(job '.tasks = "many"')" $url/job/submit; jq -r '.errors[].source' body
  500
  job/tasks
  $ code -H "$auth" "$url/jobs?limit=few"; jq -r '.errors[].source' body
  422
  limit

A request that is sent again with its key is carried out once.

  $ for _ in 1 2; do curl -s -H "$auth" -H 'Idempotency-Key: first' -d "$(job)" $url/job/submit | jq .job_id; done
  1
  1
  $ code -H "$auth" -H 'Idempotency-Key: first' -d "$(job '.name = "other"')" $url/job/submit
  422

A long list streams, and can be had in pages.

  $ code -H "$auth" -d "$(job)" "$url/job/submit?[2-100]" | tail -n 1
  200
  $ curl -s -D head -H "$auth" $url/jobs | jq '.jobs | length'; grep -ci chunked head
  100
  1
  $ curl -s -H "$auth" "$url/jobs/?offset=97&limit=2" | jq -c '[.jobs[].job_id]'
  [98,99]

Text that a YAML reader would take for something else is quoted, and flags change the layout.

  $ for name in yes 1 1:30 0o7 '~' 2001-01-01; do
  >   scontrol update jobid=1 comment="$name"
  >   curl -s -H "$auth" -H 'Accept: application/yaml' $url/job/1 | grep '^  comment:'
  > done
    comment: "yes"
    comment: "1"
    comment: "1:30"
    comment: "0o7"
    comment: "~"
    comment: "2001-01-01"
  $ curl -s -H "$auth" $url+complex/job/1 | jq -c '.meta.plugin.data_parser, (.jobs[] | [.priority, .nodes])'
  "data_parser/v0.0.43+complex"
  [0,null]
  $ SLURM_JSON=compact squeue --json=latest -j 1 | wc -l
  1

On a Unix socket or a pipe, its own user needs no token. Others do.

  $ openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost 2>/dev/null \
  >   -addext subjectAltName=DNS:localhost -keyout /srv/etc/restd_cert_key.pem -out /srv/etc/restd_cert.pem
  $ (umask 0; SLURMRESTD_LISTEN=:6821 exec slurmrestd -u user1 -d v0.0.43 unix:socket 2>/dev/null) & server=$!
  $ await 'curl --unix-socket socket http://x/'
  $ as-user user1 curl -s --unix-socket socket http://x/$v/ping | jq -r .meta.client.user
  user1
  $ as-user user2 curl -s --unix-socket socket http://x/$v/ping; echo
  Authentication failure
  $ as-user user1 curl -s http://127.0.0.1:6821/$v/ping; echo
  Authentication failure
  $ code -H "$auth" --unix-socket socket http://x/slurm/v0.0.42/ping
  404
  $ echo -e "GET http://x/$v/ping HTTP/1.1\r\n" | slurmrestd -u user2 | sed '1,/^\r$/d' | jq -r .meta.client.user
  user2

With a certificate it takes HTTPS on the same port.

  $ code -H "$auth" --cacert /srv/etc/restd_cert.pem https://localhost:6821/$v/ping
  200
  $ code -H "$auth" --request-target https://localhost/$v/ping http://localhost:6821
  400
  $ kill -INT $server; wait $server

It outlasts the controller, and says at once that it is down.

  $ daemon stop slurmctld
  $ curl -s -H "$auth" $url/ping | jq -r '.pings[].pinged'
  DOWN
  $ daemon start slurmctld
  $ curl -s -H "$auth" $url/ping | jq -r '.pings[].pinged, .meta.client.user'
  UP
  root

A private cluster prints a line that works, and lets nobody in without a token. It heeds no old SLURM_JWT.

  $ unset SLURM_CONF
  $ line=$(as-user user1 env SLURM_JWT=old sluice up --accounting | grep curl)
  $ as-user user1 bash -c "$line -s" | jq -r '.meta.client.user, (.nodes | length)'
  user1
  1
  $ code "${line##* }"; code -H "$auth" "${line##* }"
  401
  511
  $ as-user user1 env SLURM_JWT=old sluice down > /dev/null
