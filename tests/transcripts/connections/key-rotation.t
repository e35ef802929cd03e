With slurm.jwks, one key replaces another while the daemons run. sackd vouches for the users of a login host.

% slurm.conf: AuthType=auth/slurm
% slurm.conf: SlurmctldParameters=enable_configless
% start: nothing

  $ key() { printf '{"alg": "HS256", "kty": "oct", "kid": "%s", "k": "%s"%s}' $1 $(echo "$1?>>> a secret that is long enough" | basenc --base64url | tr -d =) "${2:+, $2}"; }
  $ jwks() { local file=$1 IFS=,; shift; (umask 077; printf '\357\273\277{"keys": [%s]}\r\n' "$*" > $file); }
  $ jwks /srv/etc/slurm.jwks "$(key old)"; daemon start slurmctld n1

A file that calls the controller's host by another name stands for another machine.

  $ mkdir login; sed 's/^SlurmctldHost=head/SlurmctldHost=afar/' $SLURM_CONF > login/slurm.conf
  $ login() { SLURM_CONF=$PWD/login/slurm.conf "$@"; }
  $ jwks login/slurm.jwks "$(key old)"; login sackd
  $ login as-user user1 srun -Q -w n1 id -un
  user1

The new key is added everywhere, and becomes the default on one host at a time.

  $ jwks login/slurm.jwks "$(key old)" "$(key new '"use": "default"')"
  $ login squeue -h
  *the daemon refused the connection: the proof does not match* (glob)
  [1]
  $ jwks /srv/etc/slurm.jwks "$(key old)" "$(key new)"
  $ kill -HUP $(cat /srv/run/slurmctld.pid /run/slurm/sackd.pid)
  $ await 'SLURM_CONF=login/slurm.conf squeue'

Once the old one has expired, it gets nobody in.

  $ jwks /srv/etc/slurm.jwks "$(key old '"exp": 1000')" "$(key new)"; jwks old.jwks "$(key old)"
  $ kill -HUP $(cat /srv/run/slurmctld.pid)
  $ await '! SLURM_SACK_JWKS=old.jwks SLURM_CONF=login/slurm.conf squeue'
  $ await 'grep "read the configuration again" /srv/log/slurmd-n1.log | wc -l' 2
  $ login as-user user2 srun -Q -w n1 id -un
  user2

A file with a fault changes nothing in a daemon that runs, and starts none.

  $ jwks /srv/etc/slurm.jwks "$(key new)" "$(key new)"; kill -HUP $(cat /srv/run/slurmctld.pid)
  $ await 'grep "slurm.jwks: key 2 needs a .kid. of its own" /srv/log/slurmctld.log'
  $ login as-user user2 squeue -h -t pending
  $ slurmd -N n2
  *auth/slurm cannot use /srv/etc/slurm.jwks: key 2 needs a "kid" of its own (glob)
  [1]

A host that fetches its configuration has keys of its own. sackd follows the controller's changes, unless told not to.

  $ jwks /srv/etc/slurm.jwks "$(key new)"
  $ RUNTIME_DIRECTORY=$PWD/fixed login sackd --conf-server head --disable-reconfig
  $ RUNTIME_DIRECTORY=$PWD/fresh sackd --conf-server head --jwks-file login/slurm.jwks
  $ slurmd --conf-server head -N n2; await 'sinfo -h -n n2 -o %T' idle
  $ echo '# News.' >> $SLURM_CONF; daemon stop slurmctld; daemon start slurmctld
  $ await 'grep News fresh/conf/slurm.conf'; grep -c News fixed/conf/slurm.conf; echo $(ls fresh/conf)
  0
  cgroup.conf slurm.conf
