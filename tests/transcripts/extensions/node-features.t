The programs of helpers.conf say which features a node has, and switch them for a job.

% start: n1
% slurm.conf: NodeFeaturesPlugins=node_features/helpers
% slurm.conf: RebootProgram=/srv/etc/reboot
% helpers.conf: NodeName=n1 Feature=hot,cold,broken Helper=/srv/etc/helper Flags=rebootless
% helpers.conf: NodeName=n1 Feature=wide,narrow Helper=/srv/etc/firmware
% helpers.conf: MutuallyExclusive=hot,cold
% helper: #!/bin/sh
% helper: case $1 in '') cat /srv/work/mode 2> /dev/null || echo cold ;; broken) echo no such mode; exit 1 ;; *) echo $1 > /srv/work/mode ;; esac
% firmware: #!/bin/sh
% firmware: if [ "$1" ]; then echo $1 > /srv/work/next; else cat /srv/work/booted 2> /dev/null || echo narrow; fi
% reboot: #!/bin/sh
% reboot: cp /srv/work/next /srv/work/booted

  $ sinfo -h -n n1 -o '%f %b'
  hot,cold,broken,wide,narrow cold,narrow
  $ srun -Q -C hot cat mode; sinfo -h -n n1 -o %b
  hot
  hot,narrow
  $ sbatch -C 'hot&cold' --wrap true 2>&1 | head -n 1
  sbatch: error: A node has only one of hot,cold

A feature that needs a reboot keeps the job waiting for it.

  $ sbatch -Q -C wide --wrap 'cat booted'; await 'test -e booted'; squeue -h -o %T
  CONFIGURING
  $ daemon stop n1; slurmd -b -N n1; await-idle; cat slurm-2.out
  wide

A helper that fails drains the node, and the job waits again.

  $ sbatch -Q -C broken --wrap true; await 'sinfo -h -n n1 -o %T' drained; sinfo -h -n n1 -o %E; await-job 3 PENDING
  helpers.conf: *no such mode* (glob)
