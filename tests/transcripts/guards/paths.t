Root is not led astray by what a user has put on its way.

% slurm.conf: JobContainerType=job_container/tmpfs
% slurm.conf: PrologFlags=Contain
% slurm.conf: TmpFS=/tmp/inner
% job_container.conf: AutoBasePath=true BasePath=/srv/spool/jobs-%n
% start: n1

In a container, the user decides where a `TmpFS` within `/tmp` leads.

  $ mkdir closed; as-user user1 salloc -Q --no-shell -w n1
  $ inside() { as-user user1 srun --jobid=1 "$@"; }
  $ inside ln -s /srv/work/closed /tmp/inner
  $ inside --mpi=pmix true 2>&1 | grep -o 'cannot make a folder.*'
  cannot make a folder in /tmp/inner (PMIxCliTmpDirBase or TmpFS): permission denied

A user's lock on `BasePath` keeps no daemon out, but one that belongs to a user is refused.

  $ daemon stop n1; as-user user1 flock /srv/spool/jobs-n1 sh -c 'touch locked; await "test -e end"' &
  $ await 'test -e locked'; daemon start n1; touch end; wait
  $ install -d -o user1 /srv/spool/jobs-n2; slurmd -N n2
  *it belongs to uid 5001; give it to root or SlurmUser (glob)
  [1]
  $ grep -o 'warning: root relies.*' /srv/log/slurmd-n2.log
  warning: root relies on /srv/spool/jobs-n2, but others can change /srv/spool/jobs-n2

A link in the place of a log or a pid file is not followed, unless it is root's.

  $ echo precious > closed/file
  $ for file in /srv/log/slurmd-n3.log /srv/run/slurmd-n3.pid; do ln -s $PWD/closed/file $file; chown -h user1 $file; done
  $ slurmd -N n3 2>&1 | grep -c 'it is a link that uid 5001 has made'; cat closed/file
  2
  precious

Root keeps no private cluster beneath a user's folder.

  $ install -d -o user1 theirs; HOME=$PWD/theirs XDG_STATE_HOME= sluice up; ls -A theirs
  sluice: error: found no folder of this user's for the cluster; set XDG_STATE_HOME or HOME to one
