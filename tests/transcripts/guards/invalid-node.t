A job that waited for a node to boot does not run there if the node has less than it promised.

% slurm.conf: NodeName=c1 NodeAddr=127.0.0.1 Port=7001 CPUs=2 RealMemory=1000 State=CLOUD Gres=gpu:3
% slurm.conf: GresTypes=gpu
% slurm.conf: ResumeProgram=/bin/true
% slurm.conf: SuspendProgram=/bin/true
% slurm.conf: SuspendTime=600
% slurm.conf: ResumeTimeout=600
% gres.conf: Name=gpu File=/dev/null,/dev/zero
% start: none

  $ sbatch -Q --mem=100 --wrap 'touch ran'; await-job 1 CONFIGURING
  $ slurmd -b -N c1; await-job 1 PENDING; sinfo -h -o %T; test ! -e ran
  inval
