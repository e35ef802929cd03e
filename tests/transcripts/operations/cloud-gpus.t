Jobs that are given a cloud node before its first registration get devices of their own once it has booted.

% slurm.conf: NodeName=c1 NodeAddr=127.0.0.1 Port=7001 CPUs=2 RealMemory=1000 State=CLOUD Gres=gpu:2
% slurm.conf: GresTypes=gpu
% slurm.conf: ResumeProgram=/bin/true
% slurm.conf: SuspendProgram=/bin/true
% slurm.conf: SuspendTime=600
% slurm.conf: ResumeTimeout=600
% gres.conf: Name=gpu File=/dev/null,/dev/zero
% start: none

  $ sbatch -Q --mem=100 --gres=gpu:1 --wrap 'echo batch $CUDA_VISIBLE_DEVICES'
  $ sbatch -Q --mem=100 --gres=gpu:1 --wrap 'srun sh -c "echo step \$CUDA_VISIBLE_DEVICES"'
  $ await-job 1 CONFIGURING; await-job 2 CONFIGURING
  $ slurmd -b -N c1
  $ await-idle
  $ cat slurm-1.out slurm-2.out
  batch 0
  step 1
  $ daemon stop c1
