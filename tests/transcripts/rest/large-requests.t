A small body cannot stand for more than slurmrestd can hold.

% with: rest
% start: none

  $ submit() {
  >   jq -n "{jobs: [range($1) | $2]}" | curl -s -H "X-SLURM-USER-TOKEN: $(scontrol token | cut -d= -f2)" -d @- \
  >     http://127.0.0.1:6820/slurm/v0.0.43/job/submit | grep -o 'A job can have [^"]*'
  > }
  $ submit 129 '{}'
  A job can have 128 components at most
  $ submit 5 '{excluded_nodes: "n[1-1000000]"}'
  A job can have 4194304 hosts, dependencies and node counts at most
