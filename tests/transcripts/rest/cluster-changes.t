Nodes and reservations are changed as scontrol changes them, and the parameters of the lists act.

% with: rest
% slurm.conf: Licenses=cad:5
% slurm.conf: NodeName=n[1-4] NodeAddr=127.0.0.1 Port=[7001-7004] Sockets=2 CoresPerSocket=2 RealMemory=4000 Features=fast
% slurm.conf: NodeName=later NodeAddr=127.0.0.1 Port=7009 State=FUTURE
% slurm.conf: PartitionName=main Nodes=n[1-3] Default=YES
% slurm.conf: PartitionName=secret Nodes=n4 Hidden=YES
% start: n1 n2 n3 n4

  $ token=$(as-user user1 scontrol token | cut -d= -f2)
  $ api() {
  >   : > body
  >   curl -s -o body -w '%{http_code}\n' -X "$1" -H "X-SLURM-USER-TOKEN: $token" \
  >     ${3:+-H 'Content-Type: application/json' -d "$3"} "http://127.0.0.1:6820/slurm/v0.0.43/$2"
  >   [ -z "$4" ] || jq -c "$4" body
  > }
  $ why='.errors[] | [.error_number, .description]'

Hidden partitions, future nodes, and lists that have not changed.

  $ for path in nodes 'nodes?flags=FUTURE' partitions 'partitions?flags=ALL' partition/secret; do
  >   api GET "$path" '' '[(.nodes // .partitions)[].name]'
  > done | grep -v 200
  ["n1","n2","n3","n4"]
  ["later","n1","n2","n3"]
  ["main"]
  ["main","secret"]
  ["secret"]
  $ api GET node/later '' "$why"
  200
  [0,"there is no node later"]
  $ for list in nodes partitions reservations; do api GET "$list?update_time=4000000000"; api GET "$list?update_time=1"; done | xargs
  304 200 304 200 304 200

Several nodes at once. An empty list changes nothing, and an empty string clears.

  $ token=$(scontrol token | cut -d= -f2)
  $ api POST nodes '{"name": ["n[1,3]"], "state": "DOWN", "reason": "rack", "resume_after": 600, "features": [], "hostname": "h[1-2]"}'
  200
  $ api POST node/n2 '{"name": ["n4"], "features": "", "features_act": "", "extra": "x"}' '.warnings[].description'
  200
  "name: the path says which node is meant, so this is ignored"
  $ api GET nodes '' '.nodes[] | [.name, .hostname, .state[0], .features, .extra, .resume_after.number > 0]'
  200
  ["n1","h1","DOWN",["fast"],"",true]
  ["n2","n2","IDLE",[],"x",false]
  ["n3","h2","DOWN",["fast"],"",true]
  ["n4","n4","IDLE",["fast"],"",false]
  $ api POST nodes '{"name": "n1,n3", "state": ["RESUME"]}'
  200

Refusals.

  $ { api POST nodes '{"comment": "whose?"}' "$why"; api POST node/n9 '{"comment": "x"}' "$why"
  >   api POST node/n1 '{"state": ["IDLE", "DRAIN"]}' '.errors[].error_number'; api POST node/n1 '{"state": ["POWER_UP"]}' "$why"
  >   api DELETE node/n1 '' "$why"; } | grep -vx 500
  [2018,"Invalid node name specified: the field name has to list the nodes"]
  [2018,"Invalid node name specified"]
  2028
  [2037,"Requested operation is presently disabled: Power saving needs SuspendProgram, ResumeProgram and a SuspendTime"]
  [2028,"Invalid node state specified: failed to delete nodes n1"]

Reservations are made in order, up to the first that is refused.

  $ api POST reservations '{"reservations": [
  >   {"users": "user1", "start_time": 3944678400, "duration": 60, "tres": [{"type": "node", "count": 2}], "licenses": ["cad:2"], "flags": ["DAILY", "MAGNETIC"]},
  >   {"name": "timeless", "users": ["user2"], "node_count": 1},
  >   {"name": "never", "users": ["user2"], "node_count": 1, "start_time": 3944678400, "duration": 5}]}' "($why), [.reservations[] | .name, .duration.number]"
  500
  [2054,"reservation \"timeless\": Invalid time specified"]
  ["user1_1",60]
  $ api POST reservation '{"name": "user1_1", "users": ["+user2"], "duration": 30, "flags": ["DURATION_PLUS", "NO_DAILY"], "node_list": []}' '.reservations[].users'
  200
  ["+user2"]
  $ api GET reservations '' '.reservations[] | [.name, .users, .node_count, .licenses, .flags, .end_time.number - .start_time.number]'
  200
  ["user1_1","user1,user2",2,"cad:2",["MAGNETIC"],5400]
  $ api DELETE reservation/never '' '.errors[].error_number'
  500
  2053
