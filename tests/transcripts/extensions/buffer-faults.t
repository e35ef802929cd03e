A stage of burst_buffer.lua that hangs holds only its own job, and one that a crash has cut short is done again.

% start: n1
% slurm.conf: BurstBufferType=burst_buffer/lua
% burst_buffer.conf: OtherTimeout=2
% burst_buffer.lua: function slurm_bb_job_process() end
% burst_buffer.lua: function slurm_bb_job_teardown() end
% burst_buffer.lua: function slurm_bb_setup(id, uid, gid, pool, size, script, job) while job.name == "loop" do end end
% burst_buffer.lua: function slurm_bb_data_out(id) os.execute("echo $$ >> /srv/work/copies; /srv/bin/await 'test -e /srv/work/go'") end
% burst_buffer.lua: function slurm_bb_get_status(uid, gid, word) return slurm.SUCCESS, uid .. " asks for " .. word .. "\n" end

  $ sbatch -Q -J loop --bb '#BB_LUA' --wrap true 2>&1 | head -n 1
  sbatch: error: User root can not allocate burst buffers
  $ for name in loop fine; do as-user user1 sbatch -Q -J $name --bb capacity=1 --wrap true; done
  $ await 'test -s copies'; squeue -h -j 2 -o %T
  STAGE_OUT
  $ await 'squeue -h -j 1 -o %r' 'burst_buffer/lua: slurm_bb_setup: timed out'; scancel 1
  $ daemon kill slurmctld; await "! kill -0 $(cat copies)"; daemon start slurmctld; touch go; await-job 2 COMPLETED; wc -l < copies
  2
  $ as-user user2 scontrol show bbstat 'a; b'
  5002 asks for a; b
