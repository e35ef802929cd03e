//! The cluster of a seed, and its reconfigurations. Of the nodes that come and go, the names sort first, so that every
//! index shifts.

use sluice_config::Config;

use super::coverage::RECONFIGURED;
use super::{Check, Coverage, Draw, Simulation};
use crate::World;

const CLUSTER: &str = "
DefMemPerCPU=100
SlurmdTimeout=120
RequeueExit=8
RequeueExitHold=9
Licenses=solver:2,seat:3
GresTypes=gpu,shard
MaxNodeCount=9
AllowSpecResourcesUsage=yes
HealthCheckProgram=/health
HealthCheckInterval=60
ResvProlog=/begin
ResvEpilog=/end
NodeName=f1 CPUs=2 Sockets=1 CoresPerSocket=2 RealMemory=1000 State=FUTURE
NodeName=n[1-2] Sockets=1 CoresPerSocket=4 RealMemory=1000 TmpDisk=100
NodeName=n[3-4] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=2000 Features=big Gres=gpu:2,shard:4
PartitionName=main Nodes=ALL Default=YES
PartitionName=side Nodes=n[2-4] PriorityTier=2
";
const EXTRA_NODE: &str = "NodeName=m1 CPUs=4 RealMemory=1000";
const DYNAMIC_NODE: &str = "NodeName=d1 CPUs=4 RealMemory=1000";

const GRES: &str = "NodeName=n[3-4] Name=gpu File=/dev/gpu[0-1]\nNodeName=n[3-4] Name=shard Count=4";
const RESOURCES: &str = "- resource: power\n  mode: MODE_2\n  layers:\n    - {nodes: [n1, n2, n3, n4], count: 4}";
const HELPERS: &str = "MutuallyExclusive=hot,cold\nNodeName=n[2-4] Feature=hot,cold Helper=/helper";
const TREE: &str = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=top Switches=a,b";
const BLOCKS: &str = "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockSizes=2";

const SLURMDBD: &str = "AccountingStorageType=accounting_storage/slurmdbd";
const POWER_SAVING: &str = "SuspendProgram=/suspend\nResumeProgram=/resume\nRebootProgram=/reboot\nSuspendTime=40\n\
    SuspendTimeout=10\nResumeTimeout=200\nResumeRate=3";

/// A cluster has one line of each group.
const GROUPS: &[&[&str]] = &[
    &[
        "SelectTypeParameters=CR_Core_Memory",
        "SelectTypeParameters=CR_Core_Memory",
        "SelectTypeParameters=CR_CPU_Memory",
        "SelectTypeParameters=CR_Socket_Memory",
        "SelectTypeParameters=CR_Core",
        "SelectType=select/linear\nSelectTypeParameters=CR_Memory",
    ],
    &[
        "",
        "PartitionName=DEFAULT OverSubscribe=YES:2",
        "PreemptMode=GANG\nPartitionName=DEFAULT OverSubscribe=FORCE:2",
        "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\nPreemptParameters=reclaim_licenses",
        "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\nPartitionName=DEFAULT GraceTime=30",
        "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nPartitionName=DEFAULT GraceTime=30",
        "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG",
        "PreemptType=preempt/qos\nPreemptMode=REQUEUE\nPreemptExemptTime=0:20",
    ],
    &["", "AccountingStorageEnforce=limits,qos", "AccountingStorageEnforce=limits,safe"],
    &["", "TopologyPlugin=topology/tree", "TopologyPlugin=topology/block"],
    &["", POWER_SAVING],
    &["", "SlurmctldParameters=reboot_from_controller,idle_on_node_suspend", "SlurmctldParameters=max_powered_nodes=5"],
    &["ReturnToService=2", "ReturnToService=2", "ReturnToService=2", "ReturnToService=1", "ReturnToService=0"],
    &["MinJobAge=0", "MinJobAge=60"],
    &["", "DependencyParameters=kill_invalid_depend"],
    &["", "ReconfigFlags=KeepPartInfo,KeepPowerSaveSettings", "InactiveLimit=40", "JobRequeue=0", "ResvOverRun=1"],
    &["", "BurstBufferType=burst_buffer/lua"],
    &["", "JobCompType=jobcomp/lua\nScronParameters=enable"],
    &["", "", "MCSPlugin=mcs/label\nMCSParameters=select"],
    &["", "", "NodeFeaturesPlugins=node_features/helpers"],
];

/// Every other cluster has one line of each of these too.
const SCRIPTS: &[&[&str]] = &[
    &["", "Prolog=/prolog", "Prolog=/prolog"],
    &["", "Epilog=/epilog", "Epilog=/epilog"],
    &["", "PrologSlurmctld=/prolog"],
    &["", "EpilogSlurmctld=/epilog"],
    &["", "PrologFlags=Alloc", "PrologFlags=Contain", "PrologFlags=DeferBatch", "PrologFlags=ForceRequeueOnFail"],
];

/// These change with each reconfiguration.
const POLICIES: &[&[&str]] = &[
    &[
        "",
        "PriorityType=priority/basic",
        "PriorityWeightAge=1000\nPriorityWeightJobSize=1000\nPriorityMaxAge=10",
        "PriorityWeightFairshare=1000\nPriorityWeightQOS=500\nPriorityCalcPeriod=1",
        "PriorityWeightAge=1000\nPriorityFlags=ACCRUE_ALWAYS",
    ],
    &[
        "",
        "",
        "SchedulerType=sched/builtin",
        "SchedulerParameters=bf_job_part_count_reserve=1,bf_licenses",
        "SchedulerParameters=nohold_on_prolog_fail,requeue_on_resume_failure",
    ],
    &["", "", "CompleteWait=10", "OverTimeLimit=1", "EnforcePartLimits=ALL"],
];

pub(super) fn all_settings() -> impl Iterator<Item = &'static str> {
    [GROUPS, SCRIPTS, POLICIES].into_iter().flatten().copied().flatten().copied().filter(|lines| !lines.is_empty())
}

fn one_of_each(groups: &[&[&'static str]], draw: &mut Draw, coverage: &mut Coverage) -> String {
    let chosen = groups.iter().map(|group| draw.pick(group)).filter(|lines| !lines.is_empty());
    chosen.inspect(|lines| coverage.count(lines)).map(|lines| format!("{lines}\n")).collect()
}

pub(super) struct Site {
    /// What no reconfiguration changes.
    lasting: String,
    /// At the start, with every node.
    pub text: String,
}

impl Site {
    pub fn invent(draw: &mut Draw, coverage: &mut Coverage) -> Self {
        let mut lasting = one_of_each(GROUPS, draw, coverage);
        if draw.one_in(2) {
            lasting += &one_of_each(SCRIPTS, draw, coverage);
        }
        if lasting.contains("AccountingStorageEnforce") || lasting.contains("preempt/qos") {
            lasting += SLURMDBD;
        }
        lasting += CLUSTER;
        if lasting.contains(POWER_SAVING) && draw.one_in(3) {
            lasting = lasting.replace("Features=big", "Features=big State=CLOUD");
        }
        Self { text: format!("{lasting}{}{EXTRA_NODE}", one_of_each(POLICIES, draw, coverage)), lasting }
    }

    pub fn config(&self) -> Config {
        parse(&self.text)
    }

    pub fn world(&self) -> World {
        let mut world = World::new(self.config());
        world.machines_obey = self.text.contains(POWER_SAVING);
        world.add_dynamic_node(DYNAMIC_NODE);
        world
    }
}

fn parse(text: &str) -> Config {
    let mut files = vec![("gres.conf", GRES), ("resources.yaml", RESOURCES)];
    let topologies = [("topology/tree", TREE), ("topology/block", BLOCKS)].into_iter();
    files.extend(topologies.filter(|(plugin, _)| text.contains(plugin)).map(|(_, file)| ("topology.conf", file)));
    // Only machines that obey can be rebooted.
    let helpers = format!("{HELPERS} {}", if text.contains(POWER_SAVING) { "" } else { "Flags=rebootless" });
    files.push(("helpers.conf", &helpers));
    Config::parse_with(text, &files).unwrap_or_else(|faults| panic!("{faults}"))
}

/// A node that is removed is let off the epilogs that it owes, and the checks know nothing of that.
pub(super) fn may_remove_nodes(world: &World) -> bool {
    !world.cluster().settings().scripts.epilog.are_set()
}

impl Simulation {
    /// It is refused if a job runs on what would go.
    pub(super) fn reconfigure(&mut self) -> Check {
        let extra = if may_remove_nodes(&self.world) && self.draw.one_in(2) { "" } else { EXTRA_NODE };
        let changing = one_of_each(POLICIES, &mut self.draw, &mut self.coverage) + extra;
        let outcome = self.world.reconfigure(parse(&format!("{}{changing}", self.site.lasting)));
        self.log(format_args!("reconfigure {changing:?}: {outcome:?}"));
        outcome.iter().for_each(|()| self.coverage.count(RECONFIGURED));
        Ok(())
    }
}
