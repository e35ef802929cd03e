Three controllers on a shared folder. The programs note each change of post.

% start: nothing
% slurm.conf: SlurmctldHost=one(10.0.0.1)
% slurm.conf: SlurmctldHost=two(10.0.0.2)
% slurm.conf: SlurmctldHost=three(10.0.0.3)
% slurm.conf: SlurmctldAddr=10.0.0.100
% slurm.conf: SlurmctldTimeout=3600
% slurm.conf: SlurmctldPrimaryOnProg=/srv/etc/on
% slurm.conf: SlurmctldPrimaryOffProg=/srv/etc/off
% slurm.conf: SchedulerParameters=no_backup_scheduling
% on: #!/bin/sh
% on: ip address add 10.0.0.100/24 dev uplink; echo on $(hostname) >> /srv/work/posts
% off: #!/bin/sh
% off: ip address del 10.0.0.100/24 dev uplink; echo off $(hostname) >> /srv/work/posts

  $ host add one 1; host add two 2; host add three 3
  $ posts() { await 'wc -l < posts' $1; paste -s -d, posts; : > posts; }

A backup does not start a cluster from a folder that the primary has never used.

  $ controller start two three
  slurmctld: error: cannot take over for now: no controller has led from /srv/state; is it shared with the primary?
  slurmctld: error: cannot take over for now: no controller has led from /srv/state; is it shared with the primary?
  $ controller start one; daemon start n1; posts 3
  off two,off three,on one
  $ scontrol ping
  Slurmctld(primary) at one is UP
  Slurmctld(backup1) at two is UP
  Slurmctld(backup2) at three is UP

A command that can reach only SlurmctldAddr finds the leader.

  $ sed '/^SlurmctldHost/s/10.0.0./10.0.0.20/' $SLURM_CONF > /srv/etc/afar.conf
  $ SLURM_CONF=/srv/etc/afar.conf sbatch --wrap 'until [ -e end ]; do sleep 0.1; done'; await-job 1 RUNNING
  Submitted batch job 1

A primary that is stopped keeps its place for SlurmctldTimeout.

  $ scontrol shutdown slurmctld; await 'grep "the leader was stopped" /srv/log/two.log'; await '! test -e /srv/run/one.pid'
  $ controller start one; posts 2
  off one,on one

After a crash the first backup takes over at once, with slurm.conf as it is by then. This one starts no job.

  $ echo PartitionName=added Nodes=n1 >> /srv/etc/two.conf
  $ controller signal KILL one; host run one ip address del 10.0.0.100/24 dev uplink
  $ sbatch --wrap true; sinfo -h -o %R; posts 1
  Submitted batch job 2
  main
  added
  on two
  $ touch end; await-job 1 COMPLETED; squeue -h -o '%i %T'
  2 PENDING

Any backup can be told to take over. It keeps its configuration if the file is bad.

  $ for index in 0 3 x; do scontrol takeover $index; done
  takeover: invalid backup controller index (0)
  takeover: invalid backup controller index (3)
  takeover: invalid backup controller index (0)
  [1]
  $ echo Nonsense >> /srv/etc/three.conf; scontrol takeover 2; posts 2
  off two,on three
  $ sinfo -h -o %R; grep -c 'the configuration stays as it was' /srv/log/three.log
  main
  1

The primary takes control back, and a shutdown stops the backups too.

  $ controller start one; await-job 2 COMPLETED; posts 2
  off three,on one
  $ as-user user1 scontrol shutdown
  slurm_shutdown error: Invalid user id
  [1]
  $ scontrol shutdown; await 'ls /srv/run | grep -c -E "^(one|two|three|slurmd-n1).pid"' 0; posts 1
  off one
