A task that was cancelled while it waited has no record, and counts all the same.

% start: n1

  $ sbatch -Q -H -a 1-3 --wrap true; scancel 1_2; scontrol release 1; await-idle; sluice wait 1
  1 CANCELLED 0:0
  [1]
  $ sluice wait 1_1 1_3 '1_[1,3]' | sort
  1_1 COMPLETED 0:0
  1_3 COMPLETED 0:0
  1_[1,3] COMPLETED 0:0

The last task has the array's id, but its log ends with the task.

  $ mkfifo gate-1 gate-2; job=$(sbatch --parsable -a 1-2 --wrap 'echo open; cat gate-$SLURM_ARRAY_TASK_ID')
  $ sluice logs -f ${job}_2 > followed & follower=$!
  $ await 'cat followed' open; echo shut > gate-2; wait $follower; cat followed
  open
  shut
