A script loads the distribution's modules in C, and none from a user's folder. What it prints goes to the log.

% start: none
% slurm.conf: JobSubmitPlugins=lua
% slurm.conf: CliFilterPlugins=lua
% job_submit.lua: local lfs = require "lfs"
% job_submit.lua: function slurm_job_submit(job) slurm.log_user(lfs.attributes(job.work_dir, "mode")); print("noted") end
% job_submit.lua: function slurm_job_modify() end
% cli_filter.lua: function slurm_cli_setup_defaults() slurm.log_info("%s", (pcall(require, "planted"))) end
% cli_filter.lua: function slurm_cli_pre_submit() end
% cli_filter.lua: function slurm_cli_post_submit() end

  $ echo 'return 1' > planted.lua; sbatch --wrap true; await 'grep -q noted /srv/log/slurmctld.log'
  sbatch: lua: false
  sbatch: directory
  Submitted batch job 1
