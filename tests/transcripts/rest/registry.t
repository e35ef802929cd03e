The registry over REST: each limit has its field, a request counts whole or not at all, and an answer can be posted back.

% with: accounting rest
% start: n1

  $ token=$(scontrol token | cut -d= -f2) version=v0.0.43
  $ api() {
  >   rm -f body; curl -s -o body -w '%{http_code}\n' -X "$1" -H "X-SLURM-USER-TOKEN: $token" \
  >     ${3:+-H 'Content-Type: application/json' -d "$3"} "http://127.0.0.1:6820/slurmdb/$version/$2"
  >   [ -z "$4" ] || jq -cS "$4" body
  > }
  $ show() { sacctmgr -n -P show "$@"; }
  $ limits='walk(if type != "object" then . elif has("set") then .number elif has("type") then .count else . end)'

Each limit of a QOS and of an association is where Slurm has it.

  $ sacctmgr -i add qos q GrpJobs=1 GrpJobsAccrue=2 GrpSubmitJobs=3 GrpWall=4 MaxJobsPU=5 MaxJobsPA=6 MaxJobsAccruePU=7 \
  >   MaxJobsAccruePA=8 MaxSubmitJobsPerUser=9 MaxSubmitJobsPerAccount=10 MaxWall=11 MinPrioThres=12 GrpTRES=cpu=1,mem=5G \
  >   GrpTRESMins=cpu=2 GrpTRESRunMins=cpu=3 MaxTRES=cpu=4 MaxTRESPerNode=cpu=5 MaxTRESPU=cpu=6 MaxTRESPA=cpu=7 \
  >   MaxTRESMins=cpu=8 MaxTRESRunMinsPerUser=cpu=9 MaxTRESRunMinsPerAccount=cpu=10 MinTRES=cpu=11 Preempt=normal \
  >   PreemptMode=within,cancel GraceTime=13 PreemptExemptTime=14 > /dev/null
  $ api GET qos/q '' ".qos[] | $limits | .limits, .preempt"
  200
  {"factor":0,"grace_time":13,"max":{"accruing":{"per":{"account":8,"user":7}},"active_jobs":{"accruing":2,"count":1},"jobs":{"active_jobs":{"per":{"account":6,"user":5}},"count":3,"per":{"account":10,"user":9}},"tres":{"minutes":{"per":{"account":[10],"job":[8],"qos":[3],"user":[9]},"total":[2]},"per":{"account":[7],"job":[4],"node":[5],"user":[6]},"total":[1,5120]},"wall_clock":{"per":{"job":11,"qos":4}}},"min":{"priority_threshold":12,"tres":{"per":{"job":[11]}}}}
  {"exempt_time":840,"list":["normal"],"mode":["CANCEL"]}
  $ sacctmgr -i add account a GrpJobs=1 GrpJobsAccrue=2 GrpSubmitJobs=3 GrpWall=4 MaxJobs=5 MaxJobsAccrue=7 MaxSubmitJobs=9 \
  >   MaxWall=11 MinPrioThres=12 GrpTRES=cpu=1 GrpTRESMins=cpu=2 GrpTRESRunMins=cpu=3 MaxTRES=cpu=4 MaxTRESPerNode=cpu=5 \
  >   MaxTRESMins=cpu=8 MaxTRESRunMins=cpu=9 Fairshare=parent QOS+=q > /dev/null
  $ api GET 'associations?account=a' '' ".associations[] | $limits | .max, .min, .qos, .shares_raw"
  200
  {"jobs":{"accruing":7,"active":5,"per":{"accruing":2,"count":1,"submitted":3,"wall_clock":11},"total":9},"per":{"account":{"wall_clock":4}},"tres":{"group":{"active":[3],"minutes":[2]},"minutes":{"per":{"job":[8]},"total":[9]},"per":{"job":[4],"node":[5]},"total":[1]}}
  {"priority_threshold":12}
  ["normal","q"]
  2147483647

Accounts and users with their associations, in the words of sacctmgr. Adding nothing is 304.

  $ add='{"association_condition": {"accounts": ["b", "c"], "association": {"parent": "a", "maxjobs": 3}}, "account": {"description": "Lab"}}'
  $ api POST accounts_association "$add" .added_accounts; api POST accounts_association "$add"
  200
  " Adding Account(s)\n  b\n  c\n Settings\n  Description     = Lab\n  Organization    = Parent/Account Name\n Associations =\n  C = test       A = b                   \n  C = test       A = c                   \n"
  304
  $ api POST accounts_association '{"association_condition": {"accounts": ["z"], "association": {"parent": "no"}}}' \
  >   '.added_accounts, .errors[].error_number'
  500
  "No parent account 'no' on cluster 'test'"
  2046
  $ api POST users_association '{"association_condition": {"users": ["user1", "user2"], "accounts": ["b", "c"], "wckeys": ["w"]},
  >   "user": {"defaultaccount": "c"}}' .added_users
  200
  " Adding User(s)\n  user1\n  user2\n Settings\n  Default Account = c\n Associations =\n  C = test       A = b                    U = user1    \n  C = test       A = b                    U = user2    \n  C = test       A = c                    U = user1    \n  C = test       A = c                    U = user2    \n Wckey(s)\n  C = test       W = w          U = user1    \n  C = test       W = w          U = user2    \n"

The same in steps. A default account counts once the user is in it.

  $ api POST accounts '{"accounts": [{"name": "d", "description": "x", "organization": "y", "coordinators": [{"name": "user2"}]}]}'
  200
  $ api POST users '{"users": [{"name": "old", "administrator_level": ["Operator"], "default": {"account": "d"}}]}' '.warnings[].description'
  200
  "user old has no association with the default account given, so it is not set"
  $ api POST associations '{"associations": [{"account": "b", "user": "old"},
  >   {"account": "d", "cluster": "test", "user": "old", "partition": "main", "is_default": true, "qos": ["-q"]},
  >   {"account": "d", "cluster": "test", "user": "", "parent_account": "b"}]}'
  200
  $ api POST users '{"users": [{"name": "user3", "old_name": "old"}]}'
  200
  $ show user user3 withassoc format=user,admin,defaultaccount,account,partition,qos
  user3|Operator|d|b||normal,q
  user3|Operator|d|d|main|normal
  $ api POST accounts '{"accounts": [{"name": "a", "coordinators": [{"name": "user1"}]}]}'
  200
  $ api GET account/d '' '.accounts[].coordinators'; api GET 'user/user1?with_coords=true&with_wckeys=true' '' '.users[] | .coordinators, .wckeys'
  200
  [{"direct":false,"name":"user1"},{"direct":true,"name":"user2"}]
  200
  [{"direct":true,"name":"a"},{"direct":false,"name":"b"},{"direct":false,"name":"c"},{"direct":false,"name":"d"}]
  [{"accounting":[],"cluster":"test","flags":[],"id":1,"name":"w","user":"user1"}]
  $ api POST clusters '{"clusters": [{"name": "other"}]}'; api POST wckeys '{"wckeys": [{"name": "k", "user": "user1", "cluster": "test"}]}'
  200
  200
  $ api GET cluster/test '' '.clusters[] | {name, nodes, associations, cpus: .tres[0]}'
  200
  {"associations":{"root":{"account":"root","cluster":"test","id":1,"partition":"","user":""}},"cpus":{"count":16,"id":1,"name":"","type":"cpu"},"name":"test","nodes":"n[1-4]"}

What a GET gave changes nothing, in any version.

  $ state() { sacctmgr -Q dump test file=dump > /dev/null 2>&1; cat dump; show transactions; }; state > before
  $ for version in v0.0.4{0,1,2,3}; do
  >   for path in accounts 'users?with_assocs=true&with_coords=true&with_wckeys=true' associations qos clusters wckeys tres config; do
  >     api GET $path; api POST ${path%%\?*} "$(cat body)" '.errors[], (.warnings[] | select(.description | test("unknown")))'
  >   done
  > done | uniq -c
       64 200
  $ state | diff before -

A request counts whole or not at all.

  $ api POST config '{"qos": [{"name": "new"}], "accounts": [{"name": "e"}], "associations": [{"account": "b", "qos": ["no"]}]}' '.errors[].error_number'
  500
  2066
  $ api POST qos '{"qos": [{"name": "x", "preempt": {"list": ["y"]}}, {"name": "y", "preempt": {"list": ["x"]}}]}' '.errors[].description'
  500
  "QOS Preemption loop detected"
  $ api POST tres '{"TRES": [{"type": "gres", "name": "x"}]}' '.errors[].error_number'
  500
  2036
  $ state | diff before -

An association's list of TRES is the whole limit, and a QOS's only changes the kinds that it names. What is not named stays.

  $ api POST associations '{"associations": [{"account": "a", "user": "", "max": {"tres": {"total": [{"type": "node", "count": 2}],
  >   "per": {"job": []}}, "jobs": {"active": {"set": false}, "total": {"infinite": true}}}}]}'
  200
  $ show assoc account=a format=grptres,maxtres,maxtrespernode,maxjobs,maxsubmit
  node=2||cpu=5|5|
  $ api POST qos '{"qos": [{"id": 2, "flags": ["NO_DECAY"], "preempt": {"list": []},
  >   "limits": {"max": {"tres": {"total": [{"type": "node", "count": 2}, {"type": "cpu", "count": -1}], "per": {"user": []}}}}}]}'
  200
  $ show qos q format=flags,grptres,maxtrespu,preempt,preemptmode
  NoDecay|mem=5G,node=2|cpu=6||within,cancel

Filters.

  $ places='[.associations[] | "\(.account):\(.user)"]'
  $ api GET 'associations?account=b&user=' '' "$places"; api GET 'associations?partition=main' '' "$places"
  200
  ["b:"]
  200
  ["d:user3"]
  $ api GET 'associations?account=b&Include%20sub%20acct%20information&Filter%20to%20only%20defaults=true' '' "$places"
  200
  ["d:user3"]
  $ api GET 'association?id=4&Exclude%20parent%20id/name=true' '' '.associations[] | [.account, .parent_account, .qos]'
  200
  ["b","",[]]
  $ api GET 'association?account=b' '' '.errors[].error_number'; api GET user/nobody '' '.users, .warnings[].description'
  500
  9211
  200
  []
  "the search for users found nothing"
  $ api GET 'users?admin_level=Operator' '' '[.users[].name]'; api GET 'accounts?description=lab' '' '[.accounts[].name]'
  200
  ["user3"]
  200
  ["b","c"]
  $ api GET 'qos?preempt_mode=CANCEL' '' '[.qos[].name]'; api GET 'wckeys?user=user1&only_defaults=true' '' '[.wckeys[].name]'
  200
  ["q"]
  200
  ["w"]

Usage, and a job that is in the way.

  $ sbatch -Q -o /dev/null --wrap 'sleep 600'; await-job 1 RUNNING
  $ used='[.associations[].accounting[] | select(.TRES.type == "cpu") | .allocated.seconds > 0]'
  $ await "curl -s -H 'X-SLURM-USER-TOKEN: $token' 'http://127.0.0.1:6820/slurmdb/v0.0.41/associations?cluster=test&account=root&with_usage' | jq -c '$used'" '[true,true]'
  $ api DELETE 'association?cluster=test&user=root' '' '.errors[].error_number'; scancel 1
  500
  7001

Deleting.

  $ api DELETE associations '' '.errors[].description'; api DELETE account/root '' '.errors[].description'
  422
  "No conditions given to remove, not executing."
  422
  "You are not allowed to remove the root account."
  $ api DELETE 'association?user=user1' '' '.errors[].error_number'; api DELETE 'association?user=user1&account=c' '' '.errors[].error_number'
  500
  9211
  500
  7009
  $ api DELETE 'association?user=user1&account=b' '' .removed_associations; api DELETE 'association?user=user1&account=b'
  200
  ["C = test       A = b          U = user1    "]
  304
  $ api DELETE wckey/k '' .deleted_wckeys; api DELETE 'cluster/other?cluster=test'; api DELETE cluster/other '' .deleted_clusters
  200
  ["C = test       W = k                    U = user1    "]
  304
  200
  ["other"]
  $ api DELETE user/user3; api DELETE account/d '' .removed_accounts; api GET 'accounts?DELETED=true' '' '[.accounts[] | select(.flags != []) | .name, .flags]'
  200
  200
  ["d"]
  200
  ["d",["DELETED"]]

The configuration brings back what was deleted, and what was inherited still is.

  $ api GET config; cp body saved; tree() { show assoc woplimits withrawqos format=account,user,parentname,share,maxjobs,grptres,qos; }; tree > before
  200
  $ sacctmgr -i delete account a > /dev/null; api POST config "$(cat saved)" .errors; tree | diff before -
  200
  []
