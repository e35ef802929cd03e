Dynamic nodes bring their labels, generic resources and places in a topology.

% slurm.conf: MaxNodeCount=5
% slurm.conf: GresTypes=slot
% slurm.conf: TopologyPlugin=topology/tree
% slurm.conf: TreeWidth=1
% slurm.conf: NodeName=n1 NodeAddr=127.0.0.1 Port=7001 CPUs=2 RealMemory=1000
% slurm.conf: NodeName=spare Port=7002 RealMemory=1000 Feature=blue State=FUTURE
% topology.conf: SwitchName=leaf Nodes=n1,d1,spare
% topology.conf: SwitchName=top Switches=leaf
% start: n1

  $ slurmd -Z -N d1 --conf 'CPUs=2 Port=7011 Gres=slot:3' --extra rack=4 --instance-id i-1 --instance-type small
  $ slurmd -Z -N d2 --conf 'CPUs=2 Port=7012 Topology=default:top:annex'
  $ await 'sinfo -h -t idle -o %N' 'd[1-2],n1'
  $ scontrol show node d1 | grep -oE '(NodeAddr|Extra|InstanceId|InstanceType)=[^ ]*' | xargs
  NodeAddr=127.0.0.1 Extra=rack=4 InstanceId=i-1 InstanceType=small
  $ scontrol reconfigure; srun -Q -N3 printenv SLURM_TOPOLOGY_ADDR | sort
  top.annex.d2
  top.leaf.d1
  top.leaf.n1
  $ srun -Q --gres=slot:3 sh -c 'scontrol listjobs | wc -l; echo $SLURMD_NODENAME'
  2
  d1
  $ slurmd -Z -N d3 --conf 'Topology=default:nowhere'
  slurmd: fatal: cannot be a dynamic node: Topology: the topology has no block or switch "nowhere"
  [1]

A deleted node stays away until its daemon is told to read its files again.

  $ await-idle; scontrol delete nodename=d2; await 'grep -q "has no node d2" /srv/log/slurmd-d2.log'
  $ kill -HUP $(< /srv/run/slurmd-d2.pid); await 'sinfo -h -t idle -o %N' 'd[1-2],n1'

With -F a machine takes the place of a FUTURE node, until that is made FUTURE again.

  $ slurmd -Fred 2>&1 | cut -d' ' -f8-11
  no FUTURE node has
  $ slurmd -Fblue --instance-id i-2; await 'sinfo -h -n spare -o %T' idle
  $ show() { scontrol --future show node spare | grep -oE '(NodeAddr|State|InstanceId)=[^ ]*' | xargs; }; show
  NodeAddr=127.0.0.1 State=IDLE+DYNAMIC_FUTURE InstanceId=i-2
  $ srun -Q -w spare printenv SLURMD_NODENAME; await-idle
  spare
  $ scontrol update nodename=spare state=future; show
  NodeAddr=spare State=FUTURE

A machine can be the node that scontrol has made room for.

  $ scontrol create nodename=e1 State=FUTURE CPUs=3 Reason='on order #7' Topology=default:leaf
  $ slurmd -Z -N e1 --conf Port=7013; await 'sinfo -h -n e1 -o "%T %c"' 'idle 3'
