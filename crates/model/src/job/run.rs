//! One run of a job, and what it holds.

use std::time::Duration;

use minicbor::{Decode, Encode};

use super::{Exit, Prologs, RunTrail};
use crate::grammar::{HostList, MailTypes, Megabytes, TaskSet, TimeLimit, host_order};
use crate::{GresHold, MemoryRule, Name, Preemption, RunId, Shared, Timestamp};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Run {
    #[n(0)]
    pub id: RunId,
    #[n(1)]
    pub partition: Name,
    #[n(2)]
    pub allocation: Shared<Allocation>,
    #[n(3)]
    pub started: Timestamp,
    #[n(4)]
    pub time_limit: TimeLimit,
    #[n(5)]
    pub suspended_since: Option<Timestamp>,
    /// The time spent in suspensions that are over.
    #[n(6)]
    pub time_suspended: Duration,
    #[n(7)]
    pub last_resumed: Option<Timestamp>,
    /// Whether `--signal` was sent.
    #[n(8)]
    pub warned: bool,
    /// The time limit mails that were sent.
    #[n(9)]
    pub mailed: Option<MailTypes>,
    #[n(10)]
    pub steps_started: u32,
    #[n(11)]
    pub worst_step_exit: Option<Exit>,
    /// Positions in `allocation.nodes` of the nodes that the job has given back.
    #[n(12)]
    pub released: TaskSet,
    /// It was sent SIGSTOP, and no SIGCONT since. Unlike a suspended job, it keeps its CPUs and its time runs.
    #[cbor(n(13), default)]
    pub is_stopped: bool,
    /// `None` once they are over, and from the run's end on.
    #[n(14)]
    pub prologs: Option<Box<Prologs>>,
    /// The run has ended, and `EpilogSlurmctld` has not.
    #[cbor(n(15), default)]
    pub awaits_controller_epilog: bool,
    /// The one that it runs in: one that the job names, or a magnetic one.
    #[n(20)]
    pub reservation: Option<Name>,
    /// It is suspended because another job has its CPUs, and goes on by itself.
    #[cbor(n(21), default)]
    pub has_yielded: bool,
    #[n(22)]
    pub preemption: Option<Preemption>,
    /// It started ahead of its turn.
    #[cbor(n(23), default)]
    pub is_backfilled: bool,
    #[cbor(n(30), default)]
    pub trail: RunTrail,
    #[cbor(n(70), default)]
    pub bill: Shared<crate::accounting::Bill>,
}

impl Run {
    /// How far off Slurm puts the end of a run without a time limit.
    pub const UNLIMITED: Duration = Duration::from_hours(365 * 24);

    /// Without a time limit.
    pub fn new(id: RunId, partition: Name, allocation: Shared<Allocation>, started: Timestamp) -> Self {
        Self {
            id,
            partition,
            allocation,
            started,
            time_limit: TimeLimit::Unlimited,
            suspended_since: None,
            time_suspended: Duration::ZERO,
            last_resumed: None,
            warned: false,
            mailed: None,
            steps_started: 0,
            worst_step_exit: None,
            released: TaskSet::default(),
            is_stopped: false,
            prologs: None,
            awaits_controller_epilog: false,
            reservation: None,
            has_yielded: false,
            preemption: None,
            is_backfilled: false,
            trail: RunTrail::default(),
            bill: Shared::default(),
        }
    }

    /// Whether it waits for `PrologSlurmctld`, or for nodes to boot.
    pub fn is_configuring(&self) -> bool {
        self.prologs.as_ref().is_some_and(|prologs| prologs.await_controller() || prologs.awaits_boot)
    }

    pub fn awaits_boot(&self) -> bool {
        self.prologs.as_ref().is_some_and(|prologs| prologs.awaits_boot)
    }

    /// A script can run while some still do.
    pub fn has_booting_nodes(&self) -> bool {
        self.prologs.as_ref().is_some_and(|prologs| !prologs.booting.is_empty())
    }

    pub fn awaits_boot_of(&self, node: &str) -> bool {
        let boots = |prologs: &Prologs| self.allocation.position(node).is_some_and(|at| prologs.booting.contains(at));
        self.prologs.as_deref().is_some_and(boots)
    }

    /// The run counts as starting now.
    pub fn restart_clock(&mut self, now: Timestamp) {
        (self.started, self.time_suspended) = (now, Duration::ZERO);
        self.suspended_since = self.suspended_since.map(|_| now);
        self.trail.suspensions.clear();
    }

    /// Whether a prolog is running for it, on the controller or on a node.
    pub fn is_in_prolog(&self) -> bool {
        self.prologs.as_ref().is_some_and(|prologs| prologs.are_running())
    }

    /// Whether the node's `Prolog` has yet to succeed.
    pub fn awaits_prolog_on(&self, node: &str) -> bool {
        let is_due = |prologs: &Prologs| self.allocation.position(node).is_some_and(|at| prologs.due.contains(at));
        self.prologs.as_deref().is_some_and(is_due)
    }

    /// Gives up the other nodes of a run that has released none.
    pub fn keep_nodes(&mut self, positions: &TaskSet) {
        let nodes = &mut self.allocation.make_mut().nodes;
        *nodes = positions.iter().filter_map(|position| nodes.get(position as usize).cloned()).collect();
        if let Some(prologs) = &mut self.prologs {
            for set in [&mut prologs.due, &mut prologs.ordered, &mut prologs.booting] {
                *set = (0..).zip(positions.iter()).filter(|(_, old)| set.contains(*old)).map(|(new, _)| new).collect();
            }
        }
    }

    /// The time that counts against the limit.
    pub fn time_used(&self, now: Timestamp) -> Duration {
        self.suspended_since.unwrap_or(now).since(self.started).saturating_sub(self.time_suspended)
    }

    /// With the suspension that is not over.
    pub fn all_time_suspended(&self, now: Timestamp) -> Duration {
        self.time_suspended + now.since(self.suspended_since.unwrap_or(now))
    }

    /// When the time limit is reached, if the job is not suspended from now on.
    pub fn time_is_up(&self) -> Option<Timestamp> {
        Some(self.started + self.time_suspended + self.time_limit.duration()?)
    }

    /// The latest end that plans reckon with.
    pub fn planned_end(&self) -> Timestamp {
        self.expected_end().unwrap_or(self.started + Self::UNLIMITED)
    }

    /// By its time limit, or by the end of its grace time.
    pub fn expected_end(&self) -> Option<Timestamp> {
        self.time_is_up().into_iter().chain(self.preemption.map(|preemption| preemption.until)).min()
    }

    /// Ends a suspension, if there is one.
    pub fn wake(&mut self, now: Timestamp) {
        self.has_yielded = false;
        if let Some(since) = self.suspended_since.take() {
            self.time_suspended += now.since(since);
            self.last_resumed = Some(now);
            self.trail.add_suspension(since, now);
        }
    }

    /// The nodes that the job still holds, with their positions.
    pub fn held(&self) -> impl Iterator<Item = (u32, &NodeShare)> {
        (0..).zip(&self.allocation.nodes).filter(|(position, _)| !self.released.contains(*position))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Allocation {
    /// In host order, and never empty. A batch script runs on the first.
    #[n(0)]
    pub nodes: Vec<NodeShare>,
    #[n(1)]
    pub cpus_per_task: u32,
    /// The job's own request, or the default that stood in for it.
    #[n(2)]
    pub memory: Option<MemoryRule>,
    #[n(3)]
    pub licences: Vec<(Name, u32)>,
    /// No other user's job may share the nodes.
    #[n(4)]
    pub reserved_for_user: bool,
    /// The nodes are those of `--prefer`.
    #[cbor(n(5), default)]
    pub is_preferred: bool,
    /// Of the hierarchical resources among `licences`, the layers that they are drawn from.
    #[n(6)]
    pub layers: Vec<(Name, u32)>,
    /// The partition's `PriorityTier` at the start.
    #[n(7)]
    pub tier: u16,
    /// Under `preempt/qos`, the length of the longest chain of QOS that preempt down to its own.
    #[cbor(n(70), default)]
    pub exposure: u16,
    /// How many jobs may hold one of its CPUs, if it shares them.
    #[n(8)]
    pub sharers: Option<u16>,
    /// With `--exclusive=topo`, all the nodes of its leaf switches or blocks.
    #[cbor(n(20), default)]
    pub blockade: HostList,
    /// Only jobs with its MCS label may share the nodes.
    #[cbor(n(220), default)]
    pub reserved_for_label: bool,
    #[n(221)]
    pub mcs_label: Option<Name>,
    #[n(222)]
    pub buffer: Option<Megabytes>,
}

/// A job's part of one node.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeShare {
    #[n(0)]
    pub node: Name,
    /// Numbered socket by socket and core by core, whatever the kernel calls them.
    #[n(1)]
    pub cpus: TaskSet,
    /// Fewer than `cpus` where the job leaves some threads of its cores idle.
    #[n(2)]
    pub usable_cpus: u32,
    #[n(3)]
    pub memory: Megabytes,
    #[n(4)]
    pub tasks: u32,
    /// Sorted.
    #[n(5)]
    pub gres: Vec<GresHold>,
    /// With `--core-spec`, the CPUs that the job holds and pays for, which are not just those that it runs on.
    #[n(20)]
    pub charged: Option<TaskSet>,
    /// Under `CR_CPU`, the other threads of the job's cores. It does not pay for them, but no other job gets them.
    #[cbor(n(21), default)]
    pub siblings: TaskSet,
}

impl NodeShare {
    pub fn held_cpus(&self) -> &TaskSet {
        self.charged.as_ref().unwrap_or(&self.cpus)
    }

    /// Those that other jobs cannot have.
    pub fn taken_cpus(&self) -> impl Iterator<Item = u32> {
        self.held_cpus().iter().chain(self.siblings.iter())
    }
}

impl Allocation {
    pub fn position(&self, node: &str) -> Option<u32> {
        self.nodes.binary_search_by(|share| host_order(&share.node, node)).ok()?.try_into().ok()
    }

    pub fn share_of(&self, node: &str) -> Option<&NodeShare> {
        self.nodes.get(self.position(node)? as usize)
    }

    pub fn host_list(&self) -> HostList {
        self.nodes.iter().map(|share| &share.node).collect()
    }

    pub fn cpus(&self) -> u64 {
        self.nodes.iter().map(|share| share.held_cpus().len()).sum()
    }

    pub fn tasks(&self) -> u64 {
        self.nodes.iter().map(|share| u64::from(share.tasks)).sum()
    }

    pub fn total_memory(&self) -> Megabytes {
        Megabytes(self.nodes.iter().fold(0, |sum, share| share.memory.0.saturating_add(sum)))
    }
}
