`sluice state` backs a running controller up, and moves its state to an etcd that asks for certificates, and back.

% start: n1

  $ sbatch --parsable -H -J first --wrap 'echo hello'
  1
  $ sluice state backup one.db; stat -c %a one.db; sluice state backup one.db
  600
  sluice: error: one.db: it holds a state already; give --replace to overwrite that
  [1]
  $ sluice state show | grep -E '^(Cluster|Leader|Write|Jobs)'; sluice state raise
  Cluster:       test
  Leader:        head
  Write version: 1 (this release: 1)
  Jobs:          1
  The write version is 1 already.
  $ sluice state restore --replace one.db
  sluice: error: /srv/state/sluice.db: another slurmctld is using it
  [1]
  $ sluice state restore /srv/etc/slurm.conf
  sluice: error: /srv/etc/slurm.conf: it is damaged, or not Sluice's state; * (glob)
  [1]

  $ certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=$1 -keyout $1.key -out $1.pem "${@:2}" 2>/dev/null; }
  $ certify ca; certify other
  $ for name in server client; do certify $name -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1; done
  $ url=https://127.0.0.1:2379
  $ ETCDCTL_ENDPOINTS=$url ETCDCTL_CACERT=ca.pem ETCDCTL_CERT=client.pem ETCDCTL_KEY=client.key lone-etcd --listen-client-urls $url \
  >   --advertise-client-urls $url --cert-file server.pem --key-file server.key --client-cert-auth --trusted-ca-file ca.pem
  $ etcd="etcd://127.0.0.1:2,127.0.0.1:2379/test?ca=$PWD/ca.pem&cert=$PWD/client.pem&key=$PWD/client.key&local=/srv/state"
  $ sluice state show "etcd://127.0.0.1/test?ca=$PWD/other.pem" > stranger 2>&1 &
  $ sluice state show "etcd://127.0.0.1/test?ca=/missing"
  sluice: error: etcd://127.0.0.1:2379/test: cannot read /missing: No such file or directory* (glob)
  [1]
  $ sluice state copy /srv/state "$etcd"
  sluice: error: /srv/state/sluice.db: head is using it, so a copy would miss what comes next; stop the controllers first
  [1]
  $ daemon stop slurmctld; sluice state copy /srv/state "$etcd"
  $ place() { sed -i /^StateSaveLocation=/d $SLURM_CONF; echo "StateSaveLocation=$1" >> $SLURM_CONF; }
  $ place "$etcd"; daemon start slurmctld
  $ sbatch --parsable -H -J second --wrap true; scontrol release 1; await-job 1 COMPLETED; cat slurm-1.out
  2
  hello
  $ sluice state backup --replace one.db; sluice state restore --replace one.db
  sluice: error: etcd://127.0.0.1:2,127.0.0.1:2379/test: another slurmctld is using it
  [1]
  $ daemon kill slurmctld; daemon start slurmctld; await 'squeue -h -o %j' second; sacct -nPX -j 1,2 -o jobname,state
  first|COMPLETED
  second|PENDING

  $ daemon stop slurmctld; place /srv/state; sluice state restore one.db
  sluice: error: /srv/state/sluice.db: it holds a state already; give --replace to overwrite that
  [1]
  $ sluice state restore --replace one.db; daemon start slurmctld; squeue -h -o %j
  second

A server that another authority has certified is not believed.

  $ wait $!; cat stranger
  sluice: error: etcd://127.0.0.1:2379/test: etcd is not answering: 127.0.0.1:2379: invalid peer certificate: UnknownIssuer
