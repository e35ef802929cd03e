A controller that takes over keeps its configuration if the new one would end a running job.

% start: nothing
% slurm.conf: SlurmctldHost=one(10.0.0.1)
% slurm.conf: SlurmctldHost=two(10.0.0.2)

  $ host add one 1; host add two 2; controller start one; controller start two; daemon start n4
  $ sbatch -Q -w n4 --wrap 'touch started; until [ -e end ]; do sleep 0.1; done'; await 'test -e started'
  $ sed -i '/^NodeName/ { s/1-4/1-3/; s/7004/7003/ }' /srv/etc/two.conf
  $ controller signal KILL one; await 'grep "it would remove a node on which a job runs" /srv/log/two.log'
  $ touch end; await-job 1 COMPLETED
