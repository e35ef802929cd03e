The dashboard in Chromium.

% with: accounting rest
% start: n1 n2
% slurm.conf: NodeName=n[1-2] NodeAddr=127.0.0.1 Port=[7001-7002] CPUs=4 RealMemory=4000
% slurm.conf: JobAcctGatherType=jobacct_gather/linux

  $ sacctmgr -i add account lab > /dev/null; sacctmgr -i add user user1 account=lab > /dev/null
  $ await 'sshare -a | grep user1'
  $ as-user user1 sbatch -Q -J busy --exclusive -t 60 --wrap 'srun sleep 300'; await-job 1 RUNNING
  $ as-user user1 sbatch -Q -J '<script>document.title=1</script>' -N2 -t 60 --wrap true
  $ url=http://127.0.0.1:6820; browser start; browser open $url/dashboard; await 'browser text h1' 'Sign in'
  $ browser open "$(as-user user1 sluice dashboard --url $url)"; await 'browser text "#user"' user1
  $ browser eval location.hash
  #/

The map of nodes is usable by keyboard.

  $ await 'browser text "#map-caption" | grep arrow'; browser eval 'document.querySelector("#map").focus()' > /dev/null
  $ browser text '#map-caption'; browser press ArrowRight Enter; await 'browser text h1 | grep n2'
  n1 is allocated: 4 of 4 CPUs, 400 MiB of 3.9 GiB

A name stays text. `/` goes to the search, which the server does.

  $ browser click 'nav a[href="#/queue"]'; names() { browser text 'tbody td:nth-child(2)'; }; export -f names
  $ await names '<script>document.title=1</script>|busy'
  $ browser eval '[document.title, document.scripts.length]'
  ["Queue · Sluice",1]
  $ browser press / b u; await names busy

A job's page says why it waits, and holds, releases and cancels it.

  $ browser open "$url/dashboard/#/job/2"; await 'browser text ".change code"' 'scontrol update JobId=2 NumNodes=1'
  $ browser text h1
  2 · <script>document.title=1</script>
  $ press() { await "browser click '[data-action=$1]'"; }
  $ press hold; await-job 2 PENDING JobHeldUser
  $ press release; await-job 2 PENDING Resources
  $ browser open "$url/dashboard/#/plan"; await 'browser text tbody | grep "<script>"'
  $ browser open "$url/dashboard/#/job/2"; press cancel; browser press Escape; squeue -h -j 2 -o %T
  PENDING
  $ press cancel; browser press Tab Enter; await-job 2 CANCELLED

The pages are live: of a running job, of accounts, and of a queue that needs several.

  $ browser open "$url/dashboard/#/job/1"; await 'browser text "tbody td:nth-child(2)"' 'batch|sleep'
  $ await 'browser text h2 | grep "Busy CPUs"'
  $ browser click 'nav a[href="#/accounts"]'; await 'browser text tbody | grep "user1lab"'
  $ browser open "$url/dashboard/#/queue"; await 'names | grep busy'
  $ for job in {3..62}; do sbatch -Q -H -J more --wrap true; done
  $ await 'browser text "tbody tr:first-child td:first-child"' 62; browser click '#older'; await 'names | grep busy'

Both themes paint, nothing came from elsewhere, and no script failed.

  $ ground() { browser eval 'getComputedStyle(document.body).backgroundColor'; }
  $ light=$(ground); browser click '#theme'; [ "$(ground)" != "$light" ]
  $ browser eval '[...new Set(performance.getEntriesByType("resource").map(it => new URL(it.name).origin))]'
  ["http://127.0.0.1:6820"]
  $ browser errors
  $ browser click '#sign-out'; await 'browser text h1' 'Sign in'
