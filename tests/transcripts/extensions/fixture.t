What write version 1 stored for the extensions, which every later release has to read whole. A missing fixture is made anew.

% start: nothing
% slurm.conf: MinJobAge=0
% slurm.conf: SlurmdTimeout=0
% slurm.conf: BurstBufferType=burst_buffer/lua
% slurm.conf: JobCompType=jobcomp/filetxt
% slurm.conf: JobCompLoc=/srv/work/later/jobs
% slurm.conf: MCSPlugin=mcs/label
% slurm.conf: ScronParameters=enable
% burst_buffer.lua: function slurm_bb_job_process() end
% burst_buffer.lua: function slurm_bb_setup() end
% burst_buffer.lua: function slurm_bb_job_teardown() end

  $ fixture=/srv/fixtures/1/extensions.db.xz
  $ [ -f $fixture ] || {
  >   daemon start slurmctld; sbatch -Q -J ended --wrap true; scancel 1
  >   as-user user1 sbatch -Q --bb '#BB_LUA capacity=1G' --container=/bundle --mcs-label=red --profile=task --wrap true
  >   await 'squeue -h -j 2 -O BurstBufferState | xargs' staged-in
  >   printf '#SCRON -H\n@yearly true\n' | scrontab; strigger --set --up --flags=PERM -p /bin/true
  >   daemon kill slurmctld; sluice state backup made.db; xz < made.db > $fixture; rm /srv/state/*; echo made anew
  > }
  $ xz -d < $fixture > state.db; sluice state restore state.db; mkdir later; daemon start slurmctld
  $ squeue -h -j 2 -O BurstBuffer:20,BurstBufferState,Container,MCSLabel,Profile | xargs
  #BB_LUA capacity=1G staged-in /bundle red Task
  $ scrontab -l; scontrol show job 3 | grep -o 'CrontabSpec.*'; strigger --get -N | xargs
  #SCRON -H
  @yearly true
  CrontabSpec="0 0 1 1 *"
  1 node * up 0 root PERM /bin/true
  $ await 'test -s later/jobs'; grep -oE ' (Name|JobState)=\S+' later/jobs | xargs
  Name=ended JobState=CANCELLED
