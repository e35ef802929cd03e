//! The keys that follow `NodeName=`, `PartitionName=` and the like on a line.

use super::Grammar::{Flag, Limit, Number, OneOf, Options, SomeOf, Text, Time};
use super::choices::*;
use super::{Grammar, LONG, MEGABYTES, MINUTES_OVER, POWER_DELAY, SHORT, SHORT_MAX, acts, key_table, moot, unbuilt};

const COUNT: Grammar = Limit { max: u32::MAX as u64, word: "UNLIMITED" };
const RANK: Grammar = Number { min: 0, max: SHORT_MAX };

key_table!(NodeKey {
    BcastAddr: unbuilt(Text);
    Boards: acts(SHORT).or("1");
    CoreSpecCount: acts(SHORT).or("0");
    CoresPerSocket: acts(SHORT).or("1");
    CpuBind: unbuilt(OneOf(CPU_BIND));
    CPUs: acts(SHORT).alias("Procs");
    CpuSpecList: acts(Text);
    Features: acts(Text).alias("Feature");
    Gres: acts(Text);
    MemSpecLimit: acts(MEGABYTES).or("0");
    NodeAddr: acts(Text);
    NodeHostname: acts(Text);
    Port: acts(Text);
    RealMemory: acts(Number { min: 0, max: i64::MAX as u64 }).or("1");
    Reason: acts(Text);
    RestrictedCoresPerGPU: acts(SHORT).or("0");
    Sockets: acts(SHORT);
    SocketsPerBoard: acts(SHORT);
    State: acts(OneOf(NODE_STATE)).or("UNKNOWN");
    ThreadsPerCore: acts(SHORT).or("1");
    TmpDisk: acts(LONG).or("0");
    Topology: acts(Text);
    TRESWeights: moot(Text, REMOVED);
    Weight: acts(LONG).or("1");
});

// A line's keys apply in this order, so that of two that set the same field, the later one here wins.
key_table!(PartitionKey {
    AllocNodes: acts(Text).or("ALL");
    AllowAccounts: acts(Text).or("ALL");
    AllowGroups: acts(Text).or("ALL");
    AllowQos: acts(Text).or("ALL");
    Alternate: acts(Text);
    CpuBind: unbuilt(OneOf(CPU_BIND));
    Default: acts(Flag).or("no");
    DefaultTime: acts(Time);
    DefCpuPerGPU: acts(COUNT);
    DefMemPerCPU: acts(MEGABYTES);
    DefMemPerGPU: acts(MEGABYTES);
    DefMemPerNode: acts(MEGABYTES);
    DenyAccounts: acts(Text);
    DenyQos: acts(Text);
    DisableRootJobs: acts(Flag);
    ExclusiveTopo: acts(Flag).or("no");
    ExclusiveUser: acts(Flag).or("no");
    GraceTime: acts(LONG).or("0");
    Hidden: acts(Flag).or("no");
    JobDefaults: acts(Text);
    LLN: acts(Flag).or("no");
    MaxCPUsPerNode: acts(COUNT).or("UNLIMITED");
    MaxCPUsPerSocket: acts(COUNT).or("UNLIMITED");
    MaxMemPerCPU: acts(MEGABYTES);
    MaxMemPerNode: acts(MEGABYTES);
    MaxNodes: acts(COUNT).or("UNLIMITED");
    MaxTime: acts(Time).or("UNLIMITED");
    MinNodes: acts(LONG).or("0");
    Nodes: acts(Text);
    OverSubscribe: acts(Options(OVER_SUBSCRIBE)).or("NO").alias("Shared");
    OverTimeLimit: acts(MINUTES_OVER);
    PowerDownOnIdle: acts(Flag).or("no");
    PreemptMode: acts(SomeOf(PREEMPT_MODE));
    Priority: acts(RANK);
    PriorityJobFactor: acts(RANK).or("1");
    PriorityTier: acts(RANK).or("1");
    QOS: acts(Text);
    ReqResv: acts(Flag).or("no");
    ResumeTimeout: acts(POWER_DELAY);
    RootOnly: acts(Flag).or("no");
    SelectTypeParameters: acts(OneOf(PARTITION_SELECT));
    State: acts(OneOf(PARTITION_STATE)).or("UP");
    SuspendTime: acts(POWER_DELAY);
    SuspendTimeout: acts(POWER_DELAY);
    Topology: acts(Text);
    TRESBillingWeights: acts(Text);
});

key_table!(NodeSetKey {
    Feature: acts(Text);
    Nodes: acts(Text);
});

key_table!(DownNodesKey {
    Reason: acts(Text).or("Set in slurm.conf");
    State: acts(OneOf(DOWN_NODE_STATE)).or("DOWN");
});

key_table!(FrontendKey {
    AllowGroups: moot(Text, REMOVED);
    AllowUsers: moot(Text, REMOVED);
    DenyGroups: moot(Text, REMOVED);
    DenyUsers: moot(Text, REMOVED);
    FrontendAddr: moot(Text, REMOVED);
    Port: moot(Text, REMOVED);
    Reason: moot(Text, REMOVED);
    State: moot(Text, REMOVED);
});
