Three hosts, each with a controller and a member of etcd. Nodes and commands are on head.

% with: rest
% databases: sqlite
% start: nothing
% slurm.conf: SlurmctldHost=one(10.0.0.1)
% slurm.conf: SlurmctldHost=two(10.0.0.2)
% slurm.conf: SlurmctldHost=three(10.0.0.3)
% slurm.conf: StateSaveLocation=etcd://10.0.0.1:2379,10.0.0.2:2379,10.0.0.3:2379/test
% slurm.conf: AccountingStorageHost=10.0.0.254
% slurm.conf: SlurmctldPrimaryOnProg=/srv/etc/on
% slurm.conf: SlurmctldPrimaryOffProg=/srv/etc/off
% slurm.conf: MessageTimeout=60
% slurm.conf: MinJobAge=0
% on: #!/bin/sh
% on: hostname > /srv/work/leader; touch /srv/work/leads-$(hostname)
% off: #!/bin/sh
% off: rm -f /srv/work/leads-$(hostname)

MessageTimeout is longer than any wait here, so nothing below comes right by timing out.

  $ host add one 1; host add two 2; host add three 3; controller etcd one two three
  $ controller start one two three; daemon start n1 n2 n3
  $ only() { sed "/^SlurmctldHost=$1/!{/^SlurmctldHost/d}; s/^MessageTimeout=.*/MessageTimeout=1/" $SLURM_CONF > /srv/etc/only.conf; }
  $ ask() { only $1; SLURM_CONF=/srv/etc/only.conf host run $1 squeue -h -j $2 -o %i; }
  $ progress() { await "[ \$(wc -l < acknowledged) -ge $(($(wc -l < acknowledged) + 3)) ]"; }
  $ replaced() { await "[ \$(cat leader) != $1 ]"; progress; await "test -e ran-$(tail -n 1 acknowledged)"; }
  $ token=$(scontrol token | cut -d= -f2)
  $ rest() { curl -s -H "X-SLURM-USER-TOKEN: $token" http://127.0.0.1:6820/slurm/v0.0.43/$1 | jq -c "$2"; }

A standby answers pings and nothing else.

  $ rest ping '[.pings[] | .responding]'; rest job/1 '.jobs'
  [true,true,true]
  []
  $ ask one 999; ask two 999
  slurm_load_jobs error: Invalid job id specified
  slurm_load_jobs error: Unable to contact slurm controller* (glob)
  [1]

These wait through all that follows, as does a steady stream of jobs that note each time they run.

  $ printf '#!/bin/sh\ntouch began-$1; until [ -e end ]; do sleep 0.2; done; echo $1 ended; exit $2\n' > last; chmod +x last
  $ (sbatch -Q -W -w n1 -o batch.out last batch 3; echo sbatch $?) > sbatch.txt 2>&1 &
  $ (srun -Q -w n1 ./last step 0; echo srun $?) > srun.txt 2>&1 &
  $ (salloc -Q -w n1 srun ./last allocated 0; echo salloc $?) > salloc.txt 2>&1 &
  $ await 'ls began-* | wc -l' 3
  $ (srun -Q -w n1 --exclusive echo waited; echo queued $?) > queued.txt 2>&1 &
  $ await 'squeue -h -t PD | wc -l' 1; : > acknowledged
  $ until [ -e enough ]; do
  >   sbatch --parsable -J stream -w n2 -o /dev/null --wrap 'echo >> ran-$SLURM_JOB_ID' >> acknowledged 2>> refused; sleep 0.2
  > done &
  $ stream=$!; progress

The leader is killed. The primary takes control back when it is started again.

  $ controller signal KILL one; replaced one
  $ controller start one; await 'cat leader' one; progress

It is cut off, with its member of etcd. On its side of the cut it knows of no later job, and does not say so.

  $ host cut one; replaced one
  $ ask one $(tail -n 1 acknowledged) 2>&1 | grep -c 'Invalid job id'
  0
  [1]
  $ await '! test -e leads-one'; host mend one

The next is paused. A question about a later job waits for it, and gets no answer when it wakes up.

  $ paused=$(cat leader); controller signal STOP $paused; replaced $paused
  $ ask $paused $(tail -n 1 acknowledged) > stale 2>&1 & asking=$!
  $ controller signal CONT $paused; wait $asking; grep -c 'Invalid job id' stale; await "! test -e leads-$paused"
  0
  $ rest jobs '[.jobs[] | select(.name != "stream") | .job_state[0]] | sort'
  ["PENDING","RUNNING","RUNNING","RUNNING"]

Without a quorum nobody leads. With it, the submission that waited goes through.

  $ host cut one two three; await '! ls leads-*'
  $ host mend one two three; progress; await 'ls leads-* | wc -l' 1

The waiting commands end as if nothing had happened.

  $ touch enough end; wait; cat batch.out sbatch.txt srun.txt salloc.txt queued.txt
  batch ended
  sbatch 3
  step ended
  srun 0
  allocated ended
  salloc 0
  waited
  queued 0

No submission was refused. Each has an id of its own, ran once and is in the history once, and there are no others.

  $ await-idle; cat refused; sort -n -c -u acknowledged
  $ grep -c '' ran-* | sed 's/^ran-//' | sort -n | diff - <(sed 's/$/:1/' acknowledged)
  $ sacct -X -n -P -D --name stream -o jobid,state | sort -n | diff - <(sed 's/$/|COMPLETED/' acknowledged)
