//! What the core hands back: writes to commit, and effects to carry out after the commit.

use std::collections::BTreeSet;
use std::fmt;
use std::mem::take;
use std::path::PathBuf;

use sluice_config::{Config, DebugFlag};
use sluice_model::accounting::HistoryEntry;
use sluice_model::derived::ScriptKind;
use sluice_model::grammar::HostList;
use sluice_model::message::{BatchLaunch, Event, JobCounts, JobView, Order, SchedulerWork, ShutdownScope, Transition};
use sluice_model::{
    Allocation, Environment, JobId, JobState, Name, Record, RecordKey, RunId, Shared, Text, Uid, Write,
};

use crate::{Attended, Cluster};

#[derive(Debug, Default)]
pub struct Output {
    pub writes: Vec<Write>,
    /// For the outbox, in the same commit as the writes.
    pub history: Vec<HistoryEntry>,
    /// In the order in which they have to happen.
    pub effects: Vec<Effect>,
    /// For those who watch, once the writes are committed.
    pub transitions: Vec<Transition>,
    /// Also in what is not stored, such as a node's load or whether it responds.
    pub has_changed_nodes: bool,
}

#[derive(Clone, Debug)]
pub enum Effect {
    /// An order for a node that is not connected is dropped: the node is brought up to date when it registers.
    Order(Name, Order),
    /// An `Order::Launch`, less the script and environment, which only the store holds.
    Launch(Name, BatchLaunch),
    /// The node's registration is accepted. Orders from here on go to its new connection.
    Welcome(Name),
    Disconnect(Name),
    Tell(Attended, Event),
    Mail(Box<Mail>),
    /// Its end goes to `Cluster::controller_script_ended`. A new controller asks again for those that had not ended.
    RunScript(ControllerScript, Environment),
    KillScript(ControllerScript),
    /// `ResvProlog` or `ResvEpilog`, with the reservation's name.
    ReservationScript(PathBuf, Name),
    Power(Box<crate::PowerCall>),
    RunTrigger(Box<crate::TriggerCall>),
    /// `burst_buffer.lua` is to do the stage that the job's buffer is in, and drop any earlier one. Its end goes to
    /// `Cluster::buffer_script_ended`.
    StageBuffer(Box<JobView>),
    /// `Cluster::completions_after` has more.
    DeliverCompletions,
    Log(Note),
    /// With the configuration before. The new one is the snapshot's.
    SettingsChanged(Shared<Config>),
    Shutdown(ShutdownScope),
}

/// A run's `PrologSlurmctld` or `EpilogSlurmctld`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ControllerScript {
    pub run: RunId,
    pub kind: ScriptKind,
}

#[derive(Clone, Debug)]
pub struct Mail {
    pub event: MailEvent,
    pub job: JobView,
    /// The mail is about the job's whole array.
    pub is_summary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MailEvent {
    Began,
    Ended,
    Failed,
    Requeued,
    InvalidDependency,
    StagedOut,
    /// So many per cent of the time limit are used.
    TimeUsed(u32),
}

/// A line for the log, which is only put into words if the log wants it.
#[derive(Clone, Debug)]
pub enum Note {
    Submitted(JobId, Uid),
    Started(JobId, Shared<Allocation>),
    Ended(JobId, JobState),
    NodeOutOfService(Name, Text),
    NodeInService(Name),
    NodesCreated(HostList),
    NodesDeleted(HostList),
    Reconfigured,
    /// A key that was accepted and will not act.
    Unheeded(String),
    Traced(DebugFlag, String),
    ReservationBegan(Name),
    ReservationEnded(Name),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Submitted(job, user) => write!(f, "JobId={job} submitted by uid {user}"),
            Self::Started(job, allocation) => write!(f, "JobId={job} started on {}", allocation.host_list()),
            Self::Ended(job, state) => write!(f, "JobId={job} {}", state.name()),
            Self::NodeOutOfService(node, reason) => write!(f, "node {node} is out of service: {reason}"),
            Self::NodesCreated(nodes) => write!(f, "created dynamic nodes {nodes}"),
            Self::NodesDeleted(nodes) => write!(f, "deleted dynamic nodes {nodes}"),
            Self::Reconfigured => f.write_str("read the configuration again"),
            Self::Unheeded(notice) => write!(f, "warning: {notice}"),
            Self::Traced(flag, line) => write!(f, "{}: {line}", flag.label()),
            Self::ReservationBegan(name) => write!(f, "reservation {name} has begun"),
            Self::ReservationEnded(name) => write!(f, "reservation {name} has ended"),
            Self::NodeInService(node) => write!(f, "node {node} is back in service"),
        }
    }
}

/// The output so far. It holds keys, so that a record which changes twice in a batch is written once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Journal {
    pub changed: BTreeSet<RecordKey>,
    pub blobs: Vec<Write>,
    pub history: crate::history::Notes,
    pub effects: Vec<Effect>,
    pub transitions: Vec<Transition>,
    pub counts: JobCounts,
    pub has_changed_nodes: bool,
}

impl Cluster {
    pub fn take_output(&mut self) -> Output {
        let history = self.take_history();
        let (mut changed, mut writes) = (take(&mut self.journal.changed), take(&mut self.journal.blobs));
        if !changed.is_empty() {
            changed.extend(self.receipts.take_discarded().map(RecordKey::Receipt));
        }
        writes.extend(changed.into_iter().map(|key| match self.record(&key) {
            Some(record) => Write::Put(key, record),
            None => Write::Delete(key),
        }));
        Output {
            writes,
            history,
            effects: take(&mut self.journal.effects),
            transitions: take(&mut self.journal.transitions),
            has_changed_nodes: take(&mut self.journal.has_changed_nodes),
        }
    }

    /// In place of `take_output`, for a caller that stores nothing.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        self.receipts.take_discarded().for_each(drop);
        take(&mut self.journal).effects
    }

    /// What has happened to jobs, and what the scheduler has done, since the last call.
    pub fn take_activity(&mut self) -> (JobCounts, SchedulerWork) {
        (take(&mut self.journal.counts), self.queue.take_work())
    }

    pub(crate) fn record(&self, key: &RecordKey) -> Option<Record> {
        Some(match key {
            RecordKey::Counters => Record::Counters(self.counters),
            RecordKey::Job(id) => {
                let job = self.jobs.copy(*id)?;
                let spec = self.specs.id_of(&job)?;
                Record::Job(job.with_spec(spec).into())
            }
            RecordKey::Spec(id) => Record::Spec(*id, self.spec(*id)?.clone()),
            RecordKey::Array(id) => Record::Array(self.arrays.get(id)?.clone()),
            RecordKey::Step(id) => Record::Step(self.steps.get(id)?.clone()),
            RecordKey::OwedEpilog(node, run) => {
                Record::OwedEpilog(self.nodes.owed_epilogs.get(&(self.nodes.inventory.find(node)?, *run))?.clone())
            }
            RecordKey::Node(name) => Record::Node(self.nodes.state(self.nodes.inventory.find(name)?).status.clone()),
            RecordKey::Partition(name) => {
                let partition = self.site().pool(name).map(|pool| pool.partition.clone());
                self.edited_partitions.contains(name).then(|| Record::Partition(name.clone(), partition))?
            }
            RecordKey::Spared(list) => Record::Spared(*list, self.switchboard.spared.edited.get(list)?.clone()),
            RecordKey::Reservation(name) => Record::Reservation(self.calendar.get(name)?.reservation.clone()),
            RecordKey::Registry(key) => Record::Registry(self.registry.entry(key)?.clone()),
            RecordKey::Usage(scope) => {
                Record::Usage(*scope, self.accounts.past.get(scope).filter(|_| self.is_usage_stored(*scope))?.clone())
            }
            RecordKey::Trigger(id) => Record::Trigger(self.triggers.all.get(id)?.clone()),
            RecordKey::Crontab(owner) => Record::Crontab(self.crontabs.get(owner)?.clone()),
            RecordKey::Completion(serial) => Record::Completion(self.completions.get(serial)?.clone()),
            RecordKey::Receipt(id) => self.receipts.record(*id)?,
        })
    }

    pub(crate) fn changed(&mut self, key: RecordKey) {
        self.journal.changed.insert(key);
    }

    pub(crate) fn emit(&mut self, effect: Effect) {
        self.journal.effects.push(effect);
    }

    pub(crate) fn order(&mut self, node: &Name, order: Order) {
        self.emit(Effect::Order(node.clone(), order));
    }
}
