Each job has a /tmp and a /dev/shm of its own, which its steps on a node and `sbcast` share.

% slurm.conf: JobContainerType=job_container/tmpfs
% slurm.conf: PrologFlags=Contain
% job_container.conf: AutoBasePath=true BasePath=/srv/spool/jobs-%n
% job_container.conf: NodeName=n2 CloneNSScript=/srv/etc/clone CloneNSEpilog=/srv/etc/leave
% job_container.conf: NodeName=n3 BasePath=none
% job_container.conf: NodeName=n4 InitScript=/bin/false
% clone: #!/bin/sh
% clone: nsenter --mount="$SLURM_NS" touch "/dev/shm/for-$SLURM_JOB_USER"
% leave: #!/bin/sh
% leave: nsenter --mount="$SLURM_NS" ls /tmp > "/srv/work/left-by-$SLURM_JOB_ID"

  $ touch /tmp/of-the-node; echo sent > file
  $ as-user user1 salloc -Q --no-shell -w n1
  $ inside() { as-user user1 srun --jobid=1 "$@"; }
  $ inside sh -c 'stat -c "%U %a" /tmp; touch /tmp/mine /dev/shm/shared'
  user1 700
  $ as-user user1 sbcast --jobid=1 file /tmp/copy
  $ inside find /tmp /dev/shm -type f | sort
  /dev/shm/shared
  /tmp/copy
  /tmp/mine
  $ as-user user1 srun -w n1 find /tmp /dev/shm -type f
  $ find /tmp /dev/shm -type f
  /tmp/of-the-node

It outlives the daemon, and is removed without following links.

  $ daemon kill n1; daemon start n1
  $ mkdir precious; touch precious/file
  $ inside sh -c 'cat /tmp/copy; mkdir -p /tmp/a/b; ln -s /srv/work/precious /tmp/a/b/link; chmod 0 /tmp/a'
  sent
  $ scancel 1; await-idle
  $ ls /srv/spool/jobs-n1 precious; grep -c jobs-n1 /proc/self/mounts
  /srv/spool/jobs-n1:
  
  precious:
  file
  0
  [1]

  $ as-user user2 srun -w n2 sh -c 'ls /dev/shm; touch /tmp/result'; await-idle; cat left-by-3
  for-user2
  result
  $ srun -w n3 ls /tmp
  of-the-node
  $ sbatch -Q -w n4 --wrap 'touch ran'; await 'sinfo -h -n n4 -o %T' drained; sinfo -h -n n4 -o %E; ls ran
  cannot contain the job: InitScript /bin/false ended with exit status: 1
  ls: cannot access 'ran': No such file or directory
  [2]
  $ await 'ls /srv/spool/jobs-n4' ''
