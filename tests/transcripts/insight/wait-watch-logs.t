`sluice wait` ends as its jobs do.

% start: n1

  $ sbatch -Q --wrap true; sbatch -Q --wrap 'exit 3'; sluice wait 1; sluice wait --json 2
  1 COMPLETED 0:0
  {"exit_code":3,"job":"2","signal":null,"state":"FAILED"}
  [3]
  $ sbatch -Q -H --wrap 'echo out; echo err >&2' -e errors; sluice wait --timeout 0 3
  sluice: error: the time is up
  [124]
  $ sluice wait --any 3 1
  1 COMPLETED 0:0
  $ sluice wait 99
  sluice: error: 99: Invalid job id specified
  [125]
  $ sbatch -Q -a 1-3 --wrap 'exit $((SLURM_ARRAY_TASK_ID == 2 ? 7 : 0))'; sluice wait 4
  4 FAILED 7:0
  [7]

`watch` tells each change, and all three outlast the controller.

  $ sluice watch 3 > watched 2> /dev/null & watcher=$!
  $ sluice wait 3 > waited 2> /dev/null & waiter=$!
  $ sluice logs -f 3 > followed 2> /dev/null & follower=$!
  $ await 'grep PENDING watched'; daemon kill slurmctld; daemon start slurmctld
  $ await 'grep -c PENDING watched' 2; scontrol release 3; wait $watcher $waiter $follower
  $ cut -d' ' -f2- watched | uniq; cat waited followed
  3 PENDING root wrap
  3 RUNNING root wrap
  3 COMPLETING root wrap
  3 COMPLETED 0:0 root wrap
  3 COMPLETED 0:0
  out
  $ sluice logs -e 3; sluice logs --json 3
  err
  {"job":"3","path":"/srv/work/slurm-3.out","text":"out\n"}

`logs -f` shows a line while the job runs.

  $ mkfifo gate; job=$(sbatch --parsable --wrap 'echo first; cat gate')
  $ sluice logs -f $job > followed & follower=$!
  $ await 'cat followed' first; echo last > gate; wait $follower; cat followed
  first
  last

Root reads the file as the job's owner, so a link there shows nothing that the owner could not read.

  $ (umask 077; echo secret > /srv/run/root-only)
  $ as-user user1 sbatch -Q -W -o linked --wrap 'ln -sf /srv/run/root-only linked'; sluice logs $((job + 1))
  sluice: error: 8: cannot read /srv/work/linked: Permission denied; it was written on n1
  [1]
