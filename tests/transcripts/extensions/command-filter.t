What cli_filter.lua sets wins over a rival option, and ~/.slurm/defaults gives way to what is typed.

% start: none
% slurm.conf: CliFilterPlugins=user_defaults,lua
% cli_filter.lua: function slurm_cli_setup_defaults() end
% cli_filter.lua: function slurm_cli_post_submit() end
% cli_filter.lua: function slurm_cli_pre_submit(options)
% cli_filter.lua:   options.mem = "300"
% cli_filter.lua:   slurm.log_info("%s %s", table.concat(options.argv, "+"), slurm.json_cli_options(options):match('"mem":"%d+"'))
% cli_filter.lua: end

  $ mkdir /srv/home/.slurm; printf '\357\273\277sbatch:*:time = 7\r\n\r\nsrun:*:job-name=other\r\ncomment=usual\r\n' > /srv/home/.slurm/defaults
  $ echo '#!/bin/sh' > job; as-user user1 sbatch --mem-per-cpu=50 --comment=typed job one; squeue -h -o '%j %l %m %k'
  sbatch: lua: job+one "mem":"300"
  Submitted batch job 1
  job 7:00 300M typed
