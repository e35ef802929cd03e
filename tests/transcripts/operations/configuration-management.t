What a tool such as Puppet does: it spells defaults out, leaves empty companion files, starts the daemons with its own
flags and users, and reads back what it has set, with stdout and stderr as one stream.

% databases: sqlite
% start: nothing
% slurm.conf: SlurmUser=user3
% slurm.conf: PluginDir=/usr/lib64/slurm
% slurm.conf: CompleteWait=0
% slurm.conf: InactiveLimit=0
% slurm.conf: SuspendTime=-1
% slurm.conf: NodeName=n[1-2] NodeAddr=127.0.0.1 Port=[7001-7002] CPUs=4 RealMemory=4000 State=UNKNOWN
% slurmdbd.conf: PluginDir=/usr/lib64/slurm
% topology.conf: # managed
% gres.conf: # managed
% job_container.conf: # managed
% plugstack.conf: # managed
% oci.conf: # managed

  $ daemon stop slurmdbd; sed -i 's/^SlurmUser=.*/SlurmUser=user3/' /srv/etc/slurmdbd.conf
  $ chown -R user3 /srv/{state,log,run} /srv/etc/{slurmdbd.conf,slurm.key}; as-user user3 slurmdbd
  $ as-user user3 slurmctld -f /srv/etc/slurm.conf
  $ slurmd -f /srv/etc/slurm.conf -M -N n1; await 'sinfo -h -n n1 -o %T' idle; srun -Q -w n1 echo runs
  runs
  $ for program in sinfo slurmctld slurmd slurmdbd; do SLURM_CONF=/none $program -V; done | uniq -c; sinfo -a -h -N -o %N
        4 slurm 25.05.3
  n1
  n2

Log rotation signals each daemon by its name, which no other process has.

  $ sbatch -Q -w n1 --wrap 'touch started; await "test -e over"'; await 'test -e started'
  $ ps -e -o comm= | grep -x -e slurmctld -e slurmd -e slurmdbd | sort | xargs
  slurmctld slurmd slurmdbd
  $ for log in /srv/log/slurm{ctld,d-n1,dbd}.log; do mv $log $log.1; done
  $ kill -USR2 $(pgrep -x 'slurm(ctld|d|dbd)'); await 'ls /srv/log/slurm{ctld,d-n1,dbd}.log'
  $ touch over; await-job 2 COMPLETED; sdiag >/dev/null && sacctmgr show stats >/dev/null

Values read back as they were written, and -1 clears them.

  $ change() { sacctmgr -i "$@" >/dev/null; }
  $ list() { sacctmgr list $1 format=$2 --noheader --parsable2 "${@:3}"; }
  $ list cluster cluster,flags,features,fedstate,federation
  test|||NA|
  $ fields=name,description,gracetime,grptres,maxwall,minpriothreshold,preemptexempttime,preemptmode,usagefactor
  $ change create qos high "description='very high'" gracetime=300 grptres=cpu=4,mem=2G maxwall=02:00:00 \
  >   minpriothreshold=9 preemptexempttime=00:05:00 preemptmode=requeue usagefactor=2.500000; list qos $fields high
  high|very high|00:05:00|cpu=4,mem=2G|02:00:00|9|00:05:00|requeue|2.500000
  $ change modify qos where name=high set grptres=cpu=-1 maxwall=-1 minpriothreshold=-1 preemptexempttime=-1 \
  >   preemptmode=cluster usagefactor=1.000000; list qos $fields high
  high|very high|00:05:00|mem=2G||||cluster|1.000000
  $ change create account lab cluster=test parent=root "organization='big org'" fairshare=5 qos=high grpwall=07:00:00
  $ change create user user1 account=lab cluster=test; change create user user1 account=lab cluster=test partition=main
  $ list account account,cluster,fairshare,grpwall,organization,parentname,qos withassoc where user=
  lab|test|5|07:00:00|big org|root|high
  root|test|1||root||normal
  $ change modify user where name=user1 account=lab cluster=test partition= set maxjobs=3
  $ change modify user where user=user1 set adminlevel=Operator; change add coordinator account=lab user=user1
  $ list user user,account,partition,adminlevel,coordinator,defaultaccount,maxjobs withassoc withcoord | grep user1
  user1|lab||Operator|lab|lab|3
  user1|lab|main|Operator|lab|lab|
  $ change remove coordinator account=lab user=user1; change delete user where name=user1 account=lab cluster=test partition=main
  $ list user user,partition,coordinator withassoc withcoord | grep user1
  user1||
  $ change create resource cad server=flex type=License count=100 servertype=flexlm
  $ change create resource cad server=flex cluster=test percentallowed=50
  $ change modify resource where name=cad server=flex cluster=test set percentallowed=30
  $ list resource name,cluster,server,type,count,allowed,servertype withclusters
  cad|test|flex|License|100|30|flexlm

Reservations go by the site's time zone.

  $ TZ=EST5 scontrol create reservation reservation=r starttime=2091-01-01T08:00:00 duration=02:00:00 users=root nodes=n1 flags=MAINT
  Reservation created: r
  $ scontrol update reservation=r users=root,user1 flags=OVERLAP flags-=MAINT
  Reservation updated.
  $ scontrol show reservation=r --oneliner | grep -oE '(StartTime|Duration|Flags|Users)=[^ ]*' | xargs
  StartTime=2091-01-01T13:00:00 Duration=02:00:00 Flags=OVERLAP,SPEC_NODES Users=root,user1
  $ scontrol delete reservation=r; scontrol show reservation --oneliner
  No reservations in the system
