Starts and ends go to Kafka, each to its topic. The broker is the mock of librdkafka, which speaks the protocol.

% start: n1
% slurm.conf: JobCompType=jobcomp/kafka
% slurm.conf: JobCompLoc=/srv/etc/kafka.conf
% slurm.conf: JobCompParams=enable_job_start,topic=ends
% kafka.conf: bootstrap.servers=127.0.0.1:9092

  $ sbatch -Q -W -J early --wrap true
  $ kcat -C -b 127.0.0.1:1 -X test.mock.num.brokers=1 -t ends -u > ends 2> broker &
  $ await 'grep -q "replaced with" broker'; broker=$(grep -oP 'replaced with \K\S+' broker)
  $ kcat -L -b $broker -t test-job-start > /dev/null; echo "bootstrap.servers = $broker" > /srv/etc/kafka.conf
  $ sbatch -Q -W -J late --wrap 'exit 2'; await 'wc -l < ends' 2; jq -c '[.jobid, .job_name, .state, .exit_code]' ends | sort
  [1,"early","COMPLETED","0:0"]
  [2,"late","FAILED","2:0"]
  $ kcat -C -q -e -b $broker -t test-job-start | jq -c '[.jobid, .state, .nodes]' | sort
  [1,"RUNNING","n1"]
  [2,"RUNNING","n1"]
