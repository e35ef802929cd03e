PMI-1 and PMI-2 as the tasks speak them, with no MPI library.

% slurm.conf: MpiDefault=pmi2

  $ cat > pmi.sh <<'END'
  > first() { echo "$1" >&$PMI_FD; read -r -u $PMI_FD reply; }
  > second() { printf '%-6d%s' ${#1} "$1" >&$PMI_FD; read -r -N6 -u $PMI_FD length; read -r -N $length -u $PMI_FD reply; }
  > show() { [ $PMI_RANK != 0 ] || echo "$reply"; }
  > END
  $ cat > first.sh <<'END'
  > . ./pmi.sh
  > for command in 'init pmi_version=1 pmi_subversion=1' get_maxes get_my_kvsname get_universe_size \
  >   "put kvsname=1.0 key=node$PMI_RANK value=$SLURMD_NODENAME" barrier_in 'get kvsname=1.0 key=node2' \
  >   'get kvsname=1.0 key=node3' 'get kvsname=1.0 key=PMI_process_mapping' sing finalize; do
  >   first "cmd=$command"; show
  > done
  > END
  $ as-user user1 srun -Q -w n1,n2 -n3 bash first.sh
  cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1
  cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024
  cmd=my_kvsname rc=0 kvsname=1.0
  cmd=universe_size rc=0 size=3
  cmd=put_result rc=0
  cmd=barrier_out rc=0
  cmd=get_result rc=0 value=n2
  cmd=get_result rc=-1 msg=not_found
  cmd=get_result rc=0 value=(vector,(0,1,2),(1,1,1))
  cmd=error rc=-1 msg=unknown_command
  cmd=finalize_ack rc=0
  $ cat > second.sh <<'END'
  > . ./pmi.sh
  > first 'cmd=init pmi_version=2 pmi_subversion=0'
  > for command in "fullinit;pmirank=$PMI_RANK" job-getid "kvs-put;key=k$PMI_RANK;value=a;;b$PMI_RANK" kvs-fence \
  >   'kvs-get;srcid=-1;key=k2' 'info-getnodeattr;key=localRanks;wait=FALSE' 'info-getjobattr;key=universeSize' \
  >   "ring;ring-count=1;ring-left=$PMI_RANK;ring-right=$PMI_RANK" 'spawn;ncmds=1' finalize; do
  >   second "cmd=$command;"; show
  > done
  > END
  $ as-user user1 srun -Q -w n1,n2 -n3 -m cyclic bash second.sh
  cmd=fullinit-response;rc=0;pmi-version=2;pmi-subversion=0;rank=0;size=3;appnum=0;debugged=FALSE;pmiverbose=FALSE;
  cmd=job-getid-response;rc=0;jobid=2.0;
  cmd=kvs-put-response;rc=0;
  cmd=kvs-fence-response;rc=0;
  cmd=kvs-get-response;rc=0;found=TRUE;value=a;;b2;
  cmd=info-getnodeattr-response;rc=0;found=TRUE;value=0,2;
  cmd=info-getjobattr-response;rc=0;found=TRUE;value=3;
  cmd=ring-response;rc=0;ring-count=0;ring-left=2;ring-right=1;
  cmd=spawn-response;rc=-1;errmsg=spawning is not supported;
  cmd=finalize-response;rc=0;

A fence of several megabytes arrives whole on every node.

  $ cat > large.sh <<'END'
  > . ./pmi.sh
  > for key in {1..1000}; do printf -v value %01000d $key; first "cmd=put key=$PMI_RANK.$key value=$value"; done
  > first cmd=barrier_in
  > for rank in 0 1 2 3; do first "cmd=get key=$rank.777"; echo ${#reply} ${reply: -4}; done
  > END
  $ srun -Q -N4 bash large.sh | uniq -c
       16 1026 0777

A step goes on through a restart of slurmd in the middle of a barrier.

  $ cat > restart.sh <<'END'
  > . ./pmi.sh
  > touch started.$PMI_RANK
  > [ $PMI_RANK = 0 ] || await 'test -e go'
  > first cmd=barrier_in; echo $reply
  > END
  $ srun -Q -w n1,n2 bash restart.sh > restart.out & await 'test -e started.0 -a -e started.1'
  $ daemon stop n1; touch go; daemon start n1; wait; cat restart.out
  cmd=barrier_out rc=0
  cmd=barrier_out rc=0

An abort counts even if its task exits at once, and a command with no end is refused.

  $ srun -Q -w n1,n2 bash -c '[ $PMI_RANK = 0 ] && exec sleep 600; echo cmd=abort exitcode=3 >&$PMI_FD' 2>&1 | grep mpi/
  srun: error: mpi/pmi2: n2: task 1 aborted with status 3
  $ srun -Q -w n1 bash -c 'cat /dev/zero >&$PMI_FD; sleep 600' 2>&1 | grep mpi/
  srun: error: mpi/pmi2: n1: task 0 aborted with status 1: it sent a command of more than 131072 bytes

The tasks are killed before their helper, so none dies of a broken pipe.

  $ cat > chatter.sh <<'END'
  > . ./pmi.sh
  > first cmd=barrier_in; [ $PMI_RANK != 0 ] || echo cmd=abort >&$PMI_FD
  > while :; do first cmd=get_maxes; done
  > END
  $ srun -Q -w n1 -O -n8 bash chatter.sh 2> /dev/null
  [137]

The helper runs as the user, is spared the step's signals, and ends with the step.

  $ cat > signal.sh <<'END'
  > . ./pmi.sh
  > trap 'first cmd=barrier_in; echo $reply; exit' USR1
  > touch trapping; while :; do sleep 600 & wait; done
  > END
  $ await-idle; as-user user1 srun -Q -w n1 bash signal.sh > signal.out & await 'test -e trapping'
  $ ps -C slurmstepd-mpi -o user=
  user1
  $ scancel -s USR1 "$(squeue -h -s -o %i)"; wait; cat signal.out; ps -C slurmstepd-mpi -o user=
  cmd=barrier_out rc=0
  [1]

--mpi=none overrides the default.

  $ srun -Q --mpi=none sh -c 'echo ${PMI_FD-none}'
  none
