sluice bench starts a controller of its own for each measure, checks that the work was done, and leaves nothing behind.

% start: nothing

  $ mkdir disk; bench() { sluice bench --state disk "$@"; }
  $ bench throughput --jobs 300 --nodes 2
  Separate: jobs +300 (re)
  Separate: completed +\d+ /s (re)
  Separate: completed and in the history +\d+ /s (re)
  Separate: CPU time per job +[\d.]+ .?s (re)
  Arrays: jobs +300 (re)
  Arrays: completed +\d+ /s (re)
  Arrays: completed and in the history +\d+ /s (re)
  Arrays: CPU time per job +[\d.]+ .?s (re)

The rest run side by side, as each mostly waits.

  $ bench queue --jobs 100 --nodes 3 --clients 10 --seconds 1 --json >queue &
  > bench nodes --nodes 40 --connections 3 --seconds 1 --set GresTypes=gpu --set "NodeName=DEFAULT Gres=gpu:2" --json >nodes &
  > bench backfill --jobs 50 --nodes 5 --json >backfill &
  > bench scaling --jobs 50 --nodes 10 --json >scaling &
  > wait
  $ grep -E '"(pending_jobs|restart_seconds|sbatch_p99_seconds)"' queue
    "pending_jobs": 100,
    "restart_seconds": *, (glob)
    "sbatch_p99_seconds": *, (glob)
  $ grep -E '"(connections|nodes|wide_job_nodes)"' nodes
    "connections": 3,
    "nodes": 40,
    "wide_job_nodes": 4,
  $ grep bookings backfill
    "bookings": \d+, (re)
  $ grep -c _ratio scaling
  6

Ctrl-C ends the controller and removes its folder.

  $ sluice bench --state disk nodes --nodes 5 &
  $ await 'test -s disk/*/slurmctld.pid'; controller=$(cat disk/*/slurmctld.pid)
  $ kill -INT $!; wait $!; echo $?; ls disk; test -e /proc/$controller || echo gone
  130
  gone

  $ bench soak --seconds 2 --nodes 2 | grep -cE 'levels off +(yes|no)$'
  5

Work that is not done gives no figure.

  $ bench throughput --jobs 50 --nodes 1 --set MaxJobCount=10
  sluice: error: a submission failed: * (glob)
  [1]
  $ bench nodes --nodes 2 --wide 3
  sluice: error: --wide must not exceed --nodes
  [1]
  $ sluice bench --state nowhere throughput
  sluice: error: cannot create a folder in nowhere: No such file or directory
  [1]
  $ ls disk
