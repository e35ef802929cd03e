What write version 1 stored, which every later release has to read whole. docs/state.md says how a fixture is made.

% databases: sqlite
% start: nothing
% slurm.conf: MinJobAge=0
% slurm.conf: SlurmdTimeout=0

  $ lone-etcd; fixture=/srv/fixtures/1
  $ [ -d $fixture ] || { make-fixture $fixture > /srv/log/make-fixture.log 2>&1; echo "made anew, with status $?"; }

The two kinds hold the same records, and none is damaged.

  $ xz -d < $fixture/state.db.xz > state.db
  $ xz -d < $fixture/etcd.txt.xz > keys; while read -r key value; do
  >   if [[ $value ]]; then base64 -d <<< $value | etcdctl put $key; else etcdctl put $key ''; fi
  > done < keys | uniq
  OK
  $ sluice state copy etcd://127.0.0.1/test copied
  $ sluice state show state.db | tee shown | grep -v -e ^Epoch -e ^Other -e ^Write
  Location:      state.db
  Cluster:       test
  Leader:        none
  Arrays:        1
  Jobs:          4
  Nodes:         2
  Registry:      18
  Reservations:  1
  Steps:         1
  Blobs:         5
  Outbox:        1
  $ diff <(tail -n +2 shown) <(sluice state show copied | tail -n +2)

The daemons take them up, and the outbox brings the history up to date.

  $ daemon stop slurmdbd; rm -f /srv/run/accounting.db*; xz -d < $fixture/accounting.db.xz > /srv/run/accounting.db
  $ daemon start slurmdbd
  $ past() { sacct -nP -j 1,2,3,4 -o jobid,jobname,account,qos,state,exitcode; }
  $ past
  1|ended|lab|high|FAILED|3:0
  1.batch|batch|lab||FAILED|3:0
  1.0|true|lab||COMPLETED|0:0
  2|held|root|normal|PENDING|0:0
  3|running|root|normal|RUNNING|0:0
  3.batch|batch|root||RUNNING|0:0
  3.0|sleep|root||RUNNING|0:0
  $ sacctmgr -nP show qos high format=name,priority,maxwall; sacctmgr -nP show assoc account=lab format=account,user,qos
  high|10|01:00:00
  lab||normal
  lab|root|high,normal
  $ sluice state restore state.db; daemon start slurmctld
  $ squeue -h -t all -S i -o '%i %j %a %q %T %r %N %E'; squeue -h -s -o '%i %j %N'
  1 ended lab high FAILED NonZeroExitCode n1 (null)
  2 held root normal PENDING JobHeldUser  (null)
  3 running root normal RUNNING None n1 (null)
  4_[1-5%2] array root normal PENDING JobHeldUser  afterok:3(unfulfilled)
  3.0 sleep n1
  3.batch batch n1
  $ scontrol write batch_script 2 - | wc -c
  9000011
  $ sinfo -h -n n2 -o %E; scontrol -o show reservation | grep -oE '(ReservationName|Nodes|Users)=[^ ]*' | paste -sd' '
  fan
  ReservationName=course Nodes=n3 Users=root
  $ past | tail -n 1
  4_[1-5%2]|array|root|normal|PENDING|0:0
  $ ! grep -i damaged /srv/log/slurmctld.log
