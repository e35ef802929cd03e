Prometheus scrapes the metrics, and the example rules work on them.

% with: rest
% start: n1 n2
% slurm.conf: NodeName=n[1-2] NodeAddr=127.0.0.1 Port=[7001-7002] CPUs=4 RealMemory=4000
% prometheus.yml: global: {scrape_interval: 1s, evaluation_interval: 1s}
% prometheus.yml: rule_files: [alerts.yml]
% prometheus.yml: scrape_configs:
% prometheus.yml: - {job_name: sluice, authorization: {credentials_file: /srv/work/token}, static_configs: [{targets: ["127.0.0.1:6820"]}]}

  $ url=http://127.0.0.1:6820; scontrol token username=user1 | cut -d= -f2 > token
  $ status() { for route; do curl -s -o /dev/null -w "$route %{http_code}\n" $url/$route; done; }
  $ status livez readyz healthz metrics
  livez 200
  readyz 200
  healthz 200
  metrics 401
  $ sbatch -Q -c3 --wrap 'sleep 300'; sbatch -Q -H -a 1-5 --wrap true; await-job 1 RUNNING
  $ scontrol update NodeName=n2 State=DOWN Reason=test
  $ scrape() { curl -s -H "Authorization: Bearer $(cat token)" "$@" $url/metrics; }
  $ scrape | promtool check metrics; scrape -H 'Accept: application/openmetrics-text' | tail -1
  # EOF

  $ prometheus --config.file=/srv/etc/prometheus.yml --storage.tsdb.path=/tmp/data \
  >   --web.listen-address=127.0.0.1:9090 > /srv/log/prometheus.log 2>&1 &
  $ query() { promtool query instant http://127.0.0.1:9090 "$1" | sed 's/ @.*//'; }; export -f query
  $ await 'query ALERTS | grep SluiceNodesDown'
  $ query 'sum by (state) (sluice_jobs)' | sort; query 'sum by (partition) (sluice_partition_allocated_cpus)'
  {state="pending"} => 5
  {state="running"} => 1
  {partition="main"} => 3
  $ query 'sum(sluice_jobs_started_total)'; query 'count(sluice_commit_duration_seconds_bucket{le="+Inf"} > 0)'
  {} => 1
  {} => 1

Without a controller, the server lives but is not ready.

  $ daemon kill slurmctld; status livez readyz healthz
  livez 200
  readyz 503
  healthz 503
  $ await 'query ALERTS | grep SluiceUnreachable'
  $ daemon start slurmctld; status readyz healthz
  readyz 200
  healthz 200
