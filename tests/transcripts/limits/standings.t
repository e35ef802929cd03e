sshare and scontrol show assoc_mgr show each limit with its use. Only an operator resets usage.

% with: accounting
% slurm.conf: AccountingStorageEnforce=limits
% slurm.conf: PriorityType=priority/multifactor
% slurm.conf: PartitionName=main Nodes=ALL Default=YES TRESBillingWeights=CPU=2.5,Mem=0.25G

  $ sacctmgr -i add qos fast priority=5 maxtresperuser=cpu=4 maxwall=30 > /dev/null
  $ sacctmgr -i add account big fairshare=6 grptresmins=cpu=1000,mem=500000 > /dev/null; sacctmgr -i add account sub parent=big > /dev/null
  $ sacctmgr -i add user user1 account=big fairshare=3 maxjobs=5 > /dev/null; sacctmgr -i add user user2 account=sub fairshare=parent > /dev/null
  $ as-user user1 sbatch -Q -q fast -n2 --mem=1000 --wrap 'echo $SLURM_JOB_ACCOUNT $SLURM_JOB_QOS; exec sleep 600'
  $ await 'cat slurm-1.out' 'big fast'
  $ scontrol show job 1 | grep AllocTRES
     AllocTRES=cpu=2,mem=1000M,node=1,billing=5
  $ sshare -a -P -A big,sub -o account,user,rawshares,normshares,grptresmins
  Account|User|RawShares|NormShares|GrpTRESMins
  big||6|0.857143|cpu=1000,mem=500000
   big|user1|3|0.750000|
   sub||1|0.250000|
    sub|user2|parent|0.250000|
  $ sshare -n -P -U -u user1 -o tresrunmins
  cpu=*,mem=*,energy=0,node=*,billing=*,fs/disk=0,vmem=0,pages=0 (glob)
  $ scontrol show assoc_mgr users=user1 accounts=big qos=fast | grep -E '^[A-Z]|Lineage|MaxJobs|MaxTRESPU'
  Current Association Manager state
  User Records
  UserName=user1(*) DefAccount=big DefWckey=(null) AdminLevel=None (glob)
  Association Records
  ClusterName=* Account=big UserName= Partition= Priority=0 ID=3 (glob)
      ParentAccount=root(1) Lineage=/big/ DefAssoc=No
      MaxJobs= MaxJobsAccrue= MaxSubmitJobs= MaxWallPJ=
  ClusterName=* Account=big UserName=user1(*) Partition= Priority=0 ID=5 (glob)
      ParentAccount= Lineage=/big/0-user1/ DefAssoc=Yes
      MaxJobs=5(1) MaxJobsAccrue= MaxSubmitJobs= MaxWallPJ=
  QOS Records
  QOS=fast(2)
          MaxJobsPA=N(1) MaxJobsAccruePA=N(0) MaxSubmitJobsPA=N(1)
          MaxJobsPU=N(1) MaxJobsAccruePU=N(0) MaxSubmitJobsPU=N(1)
          MaxTRESPU=cpu=4(2),mem=N(1000),energy=N(0),node=N(1),billing=N(5),fs/disk=N(0),vmem=N(0),pages=N(0)

A coordinator can not undo the account's usage.

  $ await 'squeue -h -o %M | grep -qv "^0:0[01]"'; scancel 1; await-idle
  $ sshare -n -P -U -u user1 -o rawusage
  [1-9][0-9]* (re)
  $ sacctmgr -i add coordinator account=big names=user1 > /dev/null
  $ as-user user1 sacctmgr -i modify user user1 where account=big set rawusage=0 > /dev/null 2>&1
  [1]
  $ sacctmgr -i modify user user1 set rawusage=0
  sacctmgr: error: An account must be specified
  [1]
  $ sacctmgr -i modify user user1 where account=big set rawusage=0
  No cluster specified, resetting on local cluster * (glob)
  $ sshare -n -P -A big -o rawusage
  0
  $ sacctmgr -i modify qos fast set rawusage=0 > /dev/null; scontrol show assoc_mgr flags=qos qos=fast | grep UsageRaw
      UsageRaw=0.000000
