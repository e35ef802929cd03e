With SLURM_JWT, a command asks as the token's user.

% slurm.conf: AuthAltTypes=auth/jwt
% slurm.conf: PrivateData=jobs
% start: nothing

  $ parameters() { sed -i '/^AuthAltParameters/d' $SLURM_CONF; echo "AuthAltParameters=$1" >> $SLURM_CONF; }
  $ restart() { daemon stop slurmctld; parameters "$1"; daemon start slurmctld; }
  $ token() { scontrol token "$@" | cut -d= -f2; }
  $ life() { local claims=$(cut -d. -f2 | basenc -d --base64url 2> /dev/null); [[ $claims =~ exp.:([0-9]+),.iat.:([0-9]+) ]] &&
  >   echo $((BASH_REMATCH[1] - BASH_REMATCH[2])); }
  $ who() { SLURM_JWT=$1 sbatch -H --wrap true 2>&1 > /dev/null | sed 's/.*authentication error: //' | grep . ||
  >   squeue -h -S -i -o %u | head -n 1; }

The key is in StateSaveLocation unless another is named, and must be the cluster's own and hidden.

  $ key=$(sed -n 's/^StateSaveLocation=//p' $SLURM_CONF)/jwt_hs256.key
  $ slurmctld
  slurmctld: fatal: *auth/jwt cannot use /srv/*/jwt_hs256.key: No such file or directory* (glob)
  [1]
  $ head -c 32 /dev/urandom > $key; chmod 604 $key; slurmctld
  slurmctld: fatal: *: other users can read or write it; run chmod 600 on it (glob)
  [1]
  $ chmod 600 $key; chown user1 $key; slurmctld
  slurmctld: fatal: *: it belongs to uid *; give it to SlurmUser (glob)
  [1]
  $ chown root $key; daemon start slurmctld n1

The token decides whose job it is, what may be seen and done, and whose requests are counted.

  $ one=$(token username=user1) two=$(token username=user2)
  $ SLURM_JWT=$one sbatch -H --parsable --wrap true; as-user user3 env SLURM_JWT=$two sbatch -H --parsable --wrap true
  1
  2
  $ SLURM_JWT=$two squeue -h -o '%i %u %g'; SLURM_JWT=$one sacct -nP -j 1,2 -o jobid,user
  2 user2 user2
  1|user1
  $ SLURM_JWT=$one scancel 2 2> /dev/null || SLURM_JWT=$one scontrol shutdown
  slurm_shutdown error: Invalid user id
  [1]
  $ sdiag | grep -o -e 'user[123]' -e REQUEST_AUTH_TOKEN | sort
  REQUEST_AUTH_TOKEN
  user1
  user2
  $ SLURM_JWT=nonsense sacct -n
  sacct: error: Problem talking to the database: Protocol authentication error: the token is not a JWT signed with HS256 or RS256
  [1]

A job's steps do not depend on a token that it inherited.

  $ as-user user1 env SLURM_JWT=$one srun -Q id -un
  user1
  $ as-user user1 salloc -Q env SLURM_JWT=stale srun id -un
  user1

Tokens that others made with the key.

  $ encode() { basenc -w0 --base64url | tr -d =; }
  $ sign() { local body=$(printf %s "$1" | encode).$(printf %s "$2" | encode); shift 2
  >   echo $body.$(printf %s $body | openssl dgst -binary "$@" | encode); }
  $ mac() { sign "$1" "$2" ${3:--sha256} -mac HMAC -macopt hexkey:$(basenc -w0 --base16 ${4:-$key}); }
  $ hs='{"alg":"HS256"}' later=$(($(date +%s) + 3600))
  $ good='{"sun":"user2","exp":'$later'}'
  $ who $(mac $hs $good)
  user2
  $ who $(mac $hs '{"username":"user3","aud":"any","exp":'$later'.5}')
  user3
  $ for claims in '"sun":"user2"' '"sun":"user2","exp":"never"' '"sun":"user2","exp":1' '"exp":'$later \
  >   '"sun":"stranger","exp":'$later '"sun":"0","exp":'$later '"sun":"user2","nbf":'$later',"exp":'$later
  > do who $(mac $hs "{$claims}"); done
  the token has no exp claim
  the token's exp claim is not a number
  the token has expired
  the token names no user in sun, username or the userclaimfield
  there is no user "stranger"
  there is no user "0"
  the token is not valid yet
  $ who ${one%.*}.${two##*.}; who $(printf %033000d 0)
  the token's signature is wrong
  the token is longer than 32768 bytes
  $ none=$(mac '{"alg":"none"}' $good); who ${none%.*}.; who $(mac '{"alg":"HS512"}' $good -sha512); who ''
  the token is not a JWT signed with HS256 or RS256
  the token is not a JWT signed with HS256 or RS256
  the token is not a JWT signed with HS256 or RS256

Lifespans, and who may have a token.

  $ token | life; token lifespan=infinite | life; scontrol token lifespan=0; scontrol token life=1
  1800
  2147483646
  scontrol: error: Invalid numeric value "0" for lifespan.
  Invalid option: `life=1`
  [1]
  $ restart max_token_lifespan=100
  $ as-user user1 scontrol token | life; token username=user1 lifespan=101 | life; as-user user1 scontrol token lifespan=101
  100
  101
  scontrol: error: slurm_fetch_token: error with request: Requested time limit is invalid (missing or exceeds some limit)
  [1]
  $ restart disable_token_creation
  $ who $(token username=user1); as-user user1 scontrol token
  user1
  scontrol: error: slurm_fetch_token: error with request: Access/permission denied
  [1]

RS256, by a JWKS file that also has keys for other ends. It turns HS256 off.

  $ openssl genrsa -out rsa.pem 2048 2> /dev/null
  $ n=$({ printf '\0'; openssl rsa -in rsa.pem -noout -modulus | cut -d= -f2 | basenc -d --base16; } | encode)
  $ rsa='"kty":"RSA","e":"AQAB","n":"'$n'"' jwks=/srv/etc/jwks.json
  $ printf '\xef\xbb\xbf{"keys":[{"kty":"EC","kid":"a"},\r\n{%s,"kid":"a"},{%s,"kid":"b","use":"enc"},{%s,"kid":"c","alg":"PS256"}]}' \
  >   $rsa $rsa $rsa > $jwks
  $ restart jwks=$jwks,userclaimfield=login
  $ rs() { sign '{"alg":"'${2:-RS256}'","kid":"'$1'"}' '{"login":"user3","username":"root","exp":'$later'}' ${3:--sha256} -sign rsa.pem; }
  $ who $(rs a); who $(rs b); who $(rs c); who $(rs a RS512 -sha512); who $(rs a RS256 -sha512); who $one
  user3
  no RS256 key in a jwks file has the token's kid
  no RS256 key in a jwks file has the token's kid
  the token is not a JWT signed with HS256 or RS256
  the token's signature is wrong
  there is no jwt_key for HS256 tokens
  $ scontrol token
  scontrol: error: with jwks, tokens are made only if AuthAltParameters also names a jwt_key
  scontrol: error: slurm_fetch_token: error with request: Requested operation not supported on this system
  [1]

With both, a public key does not serve as a secret.

  $ restart jwks=$jwks,jwt_key=$key,userclaimfield=login
  $ openssl rsa -in rsa.pem -pubout -out public.pem 2> /dev/null
  $ who $one; who $(rs a); who $(mac '{"alg":"HS256","kid":"a"}' $good -sha256 public.pem)
  user1
  user3
  the token's signature is wrong
  $ daemon stop slurmctld; chmod o+w $jwks; slurmctld
  slurmctld: fatal: */jwks.json: other users can write it; run chmod o-w on it (glob)
  [1]

Without auth/jwt no token is made or taken. None has reached a log.

  $ sed -i /^AuthAlt/d $SLURM_CONF; daemon start slurmctld
  $ who $one; scontrol token
  the daemon takes no tokens, as it has no AuthAltTypes=auth/jwt
  scontrol: error: slurm_fetch_token: error with request: Required plugin type not loaded or initialized
  [1]
  $ grep -r eyJ /srv/log
  [1]
