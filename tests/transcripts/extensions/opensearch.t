OpenSearch, the fork of Elasticsearch, indexes what jobcomp/elasticsearch sends, also from before it was up.

% start: n1
% slurm.conf: JobCompType=jobcomp/elasticsearch
% slurm.conf: JobCompLoc=http://127.0.0.1:9200/slurm/_doc

  $ sbatch -Q -W -J early --wrap true; lone-opensearch; sbatch -Q -J late --wrap 'exit 2'
  $ AWAIT_S=90 await 'curl -s 127.0.0.1:9200/slurm/_count | jq .count' 2
  $ curl -s '127.0.0.1:9200/slurm/_search?sort=jobid' | jq -c '.hits.hits[]._source | [.job_name, .state, .total_cpus]'
  ["early","COMPLETED",1]
  ["late","FAILED",1]
  $ curl -s 127.0.0.1:9200/slurm/_mapping | jq -r '.slurm.mappings.properties["@end"].type'
  date
