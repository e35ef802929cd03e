A list of hosts with one address is one controller, which runs on any of them.

% start: none
% slurm.conf: SlurmctldHost=other,head(127.0.0.1)

  $ scontrol ping; scontrol show daemons | grep -o slurmctld
  Slurmctld(primary) at other,head is UP
  slurmctld
  $ scontrol takeover
  slurm_takeover error: no backup controller defined
  [1]
