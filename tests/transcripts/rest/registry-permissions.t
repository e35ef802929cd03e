Through REST, ordinary users, coordinators and operators see and may change what sacctmgr lets them.

% with: accounting rest
% start: none
% slurmdbd.conf: PrivateData=accounts,users

  $ token=$(scontrol token | cut -d= -f2) version=v0.0.43
  $ api() {
  >   rm -f body; curl -s -o body -w '%{http_code}\n' -X "$1" -H "X-SLURM-USER-TOKEN: $token" \
  >     ${3:+-H 'Content-Type: application/json' -d "$3"} "http://127.0.0.1:6820/slurmdb/$version/$2"
  >   jq -cS "${4:-.errors[].error_number}" body
  > }
  $ show() { sacctmgr -n -P show "$@"; }
  $ as() { (user=$1; shift; token=$(as-user $user scontrol token | cut -d= -f2); "$@"); }
  $ sacctmgr -i > /dev/null <<END
  > add account lab MaxJobs=5
  > add account club,secret
  > add user user1,user2 account=lab,club wckeys=w
  > add user user3 account=secret MaxJobs=7
  > add coordinator account=lab names=user1,user3
  > END

`user1` coordinates `lab`, and `user2` nothing. Each sees the same in the table, in `--json` and over REST.

  $ same() {
  >   api GET $1 > /dev/null
  >   diff <(jq 'del(.meta)' body) <(as-user $user sacctmgr --json show $1 | jq 'del(.meta)')
  >   jq -r ".$1[] | $3" body | tee seen | xargs echo "$1:"; as-user $user sacctmgr -n -P show $1 format=$2 | diff seen -
  > }
  $ for user in user1 user2; do
  >   as $user same accounts account .name; as $user same users user .name; as $user same wckeys user .user
  >   as $user same associations account,user '"\(.account)|\(.user)"'; as $user same qos name .name
  > done
  accounts: lab
  users: user1
  wckeys: user1
  associations: club|user1 lab| lab|user1 lab|user2
  qos: normal
  accounts:
  users: user2
  wckeys: user2
  associations: club|user2 lab|user2
  qos: normal
  $ sacctmgr --json=v0.0.40 show assoc user=user3 | jq -cS '.associations[].id'
  {"account":"secret","cluster":"test","id":10,"partition":"","user":"user3"}
  $ sacctmgr --json show user user2 withassoc | jq -c '[.users[].associations[].account]'
  ["club","lab"]
  $ sacctmgr --json show tres type=mem | jq -cS .TRES; sacctmgr --yaml show cluster | grep -c 'name: test'
  [{"count":0,"id":2,"name":"","type":"mem"}]
  1

Anyone may choose their default, and nothing else.

  $ why='.errors[].description'
  $ as user2 api POST users '{"users": [{"name": "user2", "default": {"account": "club"}}]}'
  200
  $ as user2 api POST users '{"users": [{"name": "user2", "administrator_level": ["Operator"]}]}' "$why"
  500
  "Access/permission denied"
  $ as user2 api POST users '{"users": [{"name": "user1", "default": {"account": "club"}}]}'
  500
  2002
  $ as user2 api POST associations '{"associations": [{"account": "lab", "user": "user2", "shares_raw": 9}]}'
  500
  2002
  $ as user2 api POST users_association '{"association_condition": {"users": ["user2"], "accounts": ["secret"]}}'
  500
  2002
  $ as user2 api POST wckeys '{"wckeys": [{"name": "k", "user": "user2"}]}'; as user2 api DELETE wckey/w
  500
  2002
  500
  2002
  $ show user format=user,defaultaccount,admin
  root|root|Administrator
  user1|lab|None
  user2|club|None
  user3|secret|None

A coordinator changes what is beneath their account, up to its limits.

  $ as user1 api POST accounts_association '{"association_condition": {"accounts": ["sub"], "association": {"parent": "lab"}}}'
  200
  $ as user1 api POST associations '{"associations": [{"account": "sub", "user": "user2", "max": {"jobs": {"active": 2}}}]}'
  200
  $ as user1 api POST associations '{"associations": [{"account": "sub", "user": "user2", "max": {"jobs": {"active": 6}}}]}' "$why"
  500
  "Coordinators can not increase job limits beyond the parent ones"
  $ as user1 api POST associations '{"associations": [{"account": "lab", "user": "", "max": {"jobs": {"active": 4}}}]}'
  500
  2002
  $ as user1 api POST associations '{"associations": [{"account": "secret", "user": "user1"}]}'
  500
  2002
  $ as user1 api POST accounts '{"accounts": [{"name": "nowhere"}]}'; as user1 api POST qos '{"qos": [{"name": "mine"}]}'
  500
  2002
  500
  2002
  $ as user1 api DELETE 'association?user=user2&account=sub'; as user1 api DELETE 'association?user=user3&account=secret'
  200
  500
  2002

A right guess at what is private is refused like a wrong one.

  $ as user1 api POST associations '{"associations": [{"account": "secret", "user": "user3", "max": {"jobs": {"active": 7}}}]}'
  500
  2002

What they were shown can be posted back, and the coordinator whom they cannot see stays.

  $ for path in accounts associations users; do as user1 api GET $path; as user1 api POST $path "$(cat body)" '.errors[]'; done | uniq -c
        6 200
  $ show account lab withcoord format=coordinators
  user1,user3

An operator changes accounts, but no QOS and no admin level.

  $ sacctmgr -i modify user user2 set adminlevel=operator > /dev/null
  $ as user2 api POST accounts '{"accounts": [{"name": "lab", "coordinators": []}]}'; show account lab withcoord format=account,coordinators
  200
  lab|
  $ as user2 api POST qos '{"qos": [{"name": "normal", "priority": 9}]}'
  500
  2002
  $ as user2 api POST users '{"users": [{"name": "user2", "administrator_level": ["Administrator"]}]}'
  500
  2002
