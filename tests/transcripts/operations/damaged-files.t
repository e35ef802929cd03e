A daemon that finds one of its files damaged says which and what to do, and leaves it as it is.

% databases: sqlite
% start: n1

  $ sbatch -Q --wrap 'echo once >> runs; exec sleep 600'; await 'cat runs' once
  $ refused() { local before=$(cat "${@:2}" | cksum); daemon start $1 2>&1 | sed 's/.*fatal: //'; [ "$before" = "$(cat "${@:2}" | cksum)" ]; }

A step's journal. Were it taken for one that never started, the job would run twice.

  $ daemon kill n1; journal=$(echo /srv/spool/n1/sluice-n1/steps/1.batch-*); cp $journal whole
  $ : > $journal; refused n1 $journal
  SlurmdSpoolDir /srv/spool/n1: cannot read /srv/spool/n1/sluice-n1/steps/1.batch-*: it is damaged; reboot the node, or end its jobs' processes and move /srv/spool/n1/sluice-n1 away (glob)
  $ cat whole > $journal; daemon start n1; scancel 1; await-idle; cat runs
  once

The accounting database, with a write-ahead log from a crash. The log must not hold all of its pages, or nothing is lost.

  $ db=/srv/run/accounting.db; daemon stop slurmdbd; sql 'PRAGMA wal_checkpoint(TRUNCATE)' > /dev/null
  $ daemon start slurmdbd; sacctmgr -i add account kept > /dev/null
  $ daemon kill slurmdbd; cp $db whole
  $ : > $db; refused slurmdbd $db $db-wal
  /srv/run/accounting.db is cut short; restore it from a backup, or move /srv/run/accounting.db* away to start with no history or accounts
  $ yes | head -c $(stat -c %s whole) > $db; refused slurmdbd $db $db-wal
  /srv/run/accounting.db is damaged; * (glob)
  $ head -c 8192 whole > $db; refused slurmdbd $db $db-wal
  /srv/run/accounting.db is *; restore it from a backup, * (glob)
  $ rm $db; refused slurmdbd $db-wal
  /srv/run/accounting.db is missing, though its write-ahead log is there; * (glob)
  $ cp whole $db; daemon start slurmdbd; sacctmgr -nP show account kept format=account
  kept

The controller's state, after a crash.

  $ db=/srv/state/sluice.db; daemon stop slurmctld; daemon start slurmctld; sbatch -Q -H -J kept --wrap true
  $ daemon kill slurmctld; cp $db whole; cp $db-wal whole-wal
  $ : > $db; refused slurmctld $db*
  /srv/state/sluice.db: it is damaged, or not Sluice's state; restore a backup, or move it and its -wal and -mark files away to start with no jobs
  $ rm $db; refused slurmctld $db*
  /srv/state/sluice.db: it is missing, though its -wal or -mark file is there; * (glob)
  $ cp whole $db; truncate -s 5000 $db-wal; refused slurmctld $db*
  /srv/state/sluice.db: it lacks its last commits (*), so its -wal file is damaged or gone, or it is an old copy; put the files back, or go on without those commits with slurmctld -i (glob)
  $ cp whole-wal $db-wal; daemon start slurmctld; squeue -h -o %j
  kept

A job whose script has changed fails, and the next one runs. A restored state has its scripts in their table.

  $ printf '#!/bin/sh\necho original\n' | sbatch -Q -H; daemon stop slurmctld; sluice state backup copy; sluice state restore --replace copy
  $ LC_ALL=C sed -i 's/echo original/echo tampered/g' $db; daemon start slurmctld
  $ scontrol release 3; await-job 3 FAILED; scontrol release 2; await-job 2 COMPLETED; ls slurm-*
  slurm-1.out
  slurm-2.out
  $ grep -o 'JobId=3 is not launched.*' /srv/log/slurmctld.log
  JobId=3 is not launched: its script or environment cannot be read from the state
