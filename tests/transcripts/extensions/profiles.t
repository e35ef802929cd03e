Tasks' samples go to a real InfluxDB, also those that were taken while it was down.

% start: n1
% slurm.conf: JobAcctGatherType=jobacct_gather/linux
% slurm.conf: AcctGatherProfileType=acct_gather_profile/influxdb
% acct_gather.conf: ProfileInfluxDBHost=127.0.0.1:8086
% acct_gather.conf: ProfileInfluxDBDatabase=jobs
% acct_gather.conf: ProfileInfluxDBRTPolicy=autogen

  $ srun -Q true; srun -Q --profile=task true
  $ INFLUXDB_META_DIR=/tmp/meta INFLUXDB_DATA_DIR=/tmp/data INFLUXDB_DATA_WAL_DIR=/tmp/wal INFLUXDB_HTTP_BIND_ADDRESS=127.0.0.1:8086 \
  >   INFLUXDB_REPORTING_DISABLED=true influxd run -config /dev/null > /srv/log/influxd.log 2>&1 &
  $ ask() { curl -sf -H 'Accept: application/csv' 127.0.0.1:8086/query -d db=jobs --data-urlencode "q=$1"; }; export -f ask
  $ await 'ask "CREATE DATABASE jobs"'
  $ srun -Q -n2 --profile=all --acctg-freq=task=1 sleep 1000 2> /dev/null &
  $ await 'ask "SHOW SERIES FROM RSS WHERE job = '"'3'"'" | wc -l' 3; await 'ask "SELECT * FROM RSS WHERE value > 0" | grep -q n1'; scancel 3
  $ ask 'SHOW SERIES FROM CPUTime' | grep -o 'CPUTime[^"]*'
  CPUTime,host=n1,job=2,step=0,task=0
  CPUTime,host=n1,job=3,step=0,task=0
  CPUTime,host=n1,job=3,step=0,task=1
