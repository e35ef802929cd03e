//! The record of a job.
//!
//! ```text
//! Pending -> Running -> Completing -> Ended
//!    ^                      |          |
//!    +------ requeue -------+----------+
//! ```

mod array;
mod commons;
mod edit;
mod extras;
mod prologs;
mod request;
mod run;
mod script;
mod state;
mod trail;
mod variables;

use minicbor::{Decode, Encode};

pub use array::{Array, ArrayPart, ArrayTasks};
pub use commons::Commons;
pub use extras::Extras;
pub use prologs::Prologs;
pub use request::{Inherited, JobRequest, LaunchRequest, OpenMode, Origin, ProcessLimit, ResourceRequest, Sharing};
pub use run::{Allocation, NodeShare, Run};
pub use script::runnable_script;
pub use state::{Ending, Exit, Hold, JobState, Outcome};
pub use trail::{JobTrail, RunTrail};
pub use variables::{Environment, component_variable, describes_job};

use crate::grammar::{Dependency, Join, TaskSet};
use crate::{BlobId, Buffer, BufferStage, Gid, JobId, Name, Shared, Timestamp, Uid};

/// In the store, `Spec` is the id of a record of its own.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Job<Spec = Shared<JobSpec>> {
    #[n(0)]
    pub id: JobId,
    #[n(1)]
    pub spec: Spec,
    #[n(2)]
    pub phase: Phase,
    #[n(3)]
    pub array: Option<ArrayPart>,
    /// A running job can be held too; that takes effect if it is requeued.
    #[n(4)]
    pub hold: Option<Hold>,
    /// The dependencies that are not met yet.
    #[n(5)]
    pub awaited: Option<Box<Awaited>>,
    #[n(6)]
    pub submitted: Timestamp,
    /// When nothing but the scheduler last stood between the job and its start.
    #[n(7)]
    pub eligible: Option<Timestamp>,
    #[n(8)]
    pub restarts: u32,
    /// The job's place among those of equal priority: lower is earlier.
    #[n(9)]
    pub arrival: u64,
    #[n(10)]
    pub component: Option<Component>,
    /// How the script ended in the run before, if it did so by itself.
    #[n(11)]
    pub last_exit: Option<Exit>,
    #[cbor(n(30), default)]
    pub trail: JobTrail,
    /// `None` where no limit keeps it from ageing as soon as it is eligible.
    #[n(70)]
    pub accrual: Option<crate::accounting::Accrual>,
    #[n(220)]
    pub buffer: Option<Shared<Buffer>>,
}

/// A job's place in a heterogeneous job, whose components have consecutive ids and start together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(map)]
pub struct Component {
    /// The first component. It runs the script, and its id names the whole.
    #[n(0)]
    pub leader: JobId,
    #[n(1)]
    pub offset: u32,
    #[n(2)]
    pub count: u32,
}

impl Component {
    /// As `HetJobIdSet` shows them.
    pub fn id_set(self) -> String {
        format!("{}-{}", self.leader, self.ids().last().unwrap_or(self.leader))
    }

    /// Those of all components, in order.
    pub fn ids(self) -> impl Iterator<Item = JobId> {
        (0..self.count).map(move |offset| JobId(self.leader.0.saturating_add(offset)))
    }
}

/// An accepted request, with the cluster's defaults in place of what had to be decided at submission.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct JobSpec {
    #[n(0)]
    pub owner: Shared<User>,
    #[n(1)]
    pub kind: Shared<JobKind>,
    #[n(2)]
    pub request: JobRequest,
}

/// A user as the controller's host knows them. A user without a name goes by the number.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct User {
    #[n(0)]
    pub uid: Uid,
    #[n(1)]
    pub gid: Gid,
    #[n(2)]
    pub name: Name,
    #[n(3)]
    pub group_name: Name,
    /// Every group that the user is in.
    #[n(4)]
    pub groups: Vec<(Gid, Name)>,
}

impl User {
    pub fn is_in_group(&self, group: &Name) -> bool {
        self.group_name == *group || self.groups.iter().any(|(_, name)| name == group)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub enum JobKind {
    #[n(0)]
    Batch {
        #[n(0)]
        script: BlobId,
        #[n(1)]
        environment: BlobId,
    },
    /// An allocation that ends if the `srun` or `salloc` that made it goes away.
    #[n(1)]
    Attended,
    /// An allocation that stays until it is cancelled: `salloc --no-shell`.
    #[n(2)]
    Unattended,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Phase {
    #[n(0)]
    Pending,
    #[n(1)]
    Running(#[n(0)] Box<Run>),
    /// The outcome is decided, but some nodes have not yet said that the job's processes are gone.
    #[n(2)]
    Completing(#[n(0)] Box<Run>, #[n(1)] Ending),
    /// There is no run if the job never started.
    #[n(3)]
    Ended(#[n(0)] Option<Box<Run>>, #[n(1)] Ending),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Awaited {
    #[n(0)]
    pub join: Join,
    #[n(1)]
    pub unfulfilled: Vec<Dependency>,
    /// Those that can never be met.
    #[n(2)]
    pub failed: Vec<Dependency>,
}

impl Awaited {
    pub fn is_hopeless(&self) -> bool {
        match self.join {
            Join::All => !self.failed.is_empty(),
            Join::Any => self.unfulfilled.is_empty(),
        }
    }
}

impl<Spec> Job<Spec> {
    pub fn with_spec<Other>(self, spec: Other) -> Job<Other> {
        self.map_spec(|_| spec)
    }

    pub fn map_spec<Other>(self, convert: impl FnOnce(Spec) -> Other) -> Job<Other> {
        let Self {
            id,
            spec,
            phase,
            array,
            hold,
            awaited,
            submitted,
            eligible,
            restarts,
            arrival,
            component,
            last_exit,
            trail,
            accrual,
            buffer,
        } = self;
        Job {
            id,
            spec: convert(spec),
            phase,
            array,
            hold,
            awaited,
            submitted,
            eligible,
            restarts,
            arrival,
            component,
            last_exit,
            trail,
            accrual,
            buffer,
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(..))
    }
}

impl Job {
    /// A plain job that has just been submitted, and is not eligible yet.
    pub fn new(id: JobId, spec: Shared<JobSpec>, submitted: Timestamp) -> Self {
        let (array, hold, awaited, eligible, component, last_exit) = Default::default();
        let phase = Phase::Pending;
        Self {
            id,
            spec,
            phase,
            array,
            hold,
            awaited,
            submitted,
            eligible,
            restarts: 0,
            accrual: None,
            buffer: None,
            arrival: 0,
            component,
            last_exit,
            trail: JobTrail::default(),
        }
    }

    pub fn request(&self) -> &JobRequest {
        &self.spec.request
    }

    pub fn owner(&self) -> &User {
        &self.spec.owner
    }

    pub fn is_batch(&self) -> bool {
        matches!(*self.spec.kind, JobKind::Batch { .. })
    }

    /// Whether it is a plain job, or the first component of a heterogeneous one.
    pub fn leads(&self) -> bool {
        self.component.is_none_or(|component| component.offset == 0)
    }

    /// Whether a script runs on its first node.
    pub fn has_script(&self) -> bool {
        self.is_batch() && self.leads()
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.phase, Phase::Pending)
    }

    /// The indices of the array tasks that this record stands for.
    pub fn tasks(&self) -> TaskSet {
        self.array.as_ref().map(|part| part.tasks.to_set()).unwrap_or_default()
    }

    /// The current run, or the last one of a job that has ended.
    pub fn run(&self) -> Option<&Run> {
        match &self.phase {
            Phase::Pending => None,
            Phase::Running(run) | Phase::Completing(run, _) => Some(run),
            Phase::Ended(run, _) => run.as_deref(),
        }
    }

    pub fn run_mut(&mut self) -> Option<&mut Run> {
        match &mut self.phase {
            Phase::Pending => None,
            Phase::Running(run) | Phase::Completing(run, _) => Some(run),
            Phase::Ended(run, _) => run.as_deref_mut(),
        }
    }

    pub fn ending(&self) -> Option<&Ending> {
        match &self.phase {
            Phase::Pending | Phase::Running(_) => None,
            Phase::Completing(_, ending) | Phase::Ended(_, ending) => Some(ending),
        }
    }

    pub fn state(&self) -> JobState {
        match &self.phase {
            Phase::Pending if matches!(self.hold, Some(Hold::SpecialExit | Hold::RequeuedAsSpecialExit)) => {
                JobState::SpecialExit
            }
            Phase::Pending if self.hold == Some(Hold::ReservationDeleted) => JobState::ReservationDeleted,
            Phase::Pending => JobState::Pending,
            Phase::Running(run) if run.suspended_since.is_some() => JobState::Suspended,
            Phase::Running(run) if run.is_stopped => JobState::Stopped,
            Phase::Running(run) if run.is_configuring() => JobState::Configuring,
            Phase::Running(_) => JobState::Running,
            Phase::Completing(..) if self.buffer_stage() == Some(BufferStage::StagingOut) => JobState::StageOut,
            Phase::Completing(..) => JobState::Completing,
            Phase::Ended(_, ending) => ending.outcome.state(),
        }
    }

    pub fn buffer_stage(&self) -> Option<BufferStage> {
        self.buffer.as_ref().map(|buffer| buffer.stage)
    }

    /// The one partition that the job ran in, or else all that it may run in.
    pub fn partitions(&self) -> &[Name] {
        self.run().map_or(&self.request().partitions, |run| std::slice::from_ref(&run.partition))
    }

    /// Those that the job names, or else the magnetic one that drew it in.
    pub fn reservations(&self) -> &[Name] {
        match (&self.request().reservations[..], self.run()) {
            ([], Some(run)) => run.reservation.as_slice(),
            (named, _) => named,
        }
    }

    /// When it began to gain priority by age.
    pub fn accrues_since(&self) -> Option<Timestamp> {
        match self.accrual {
            None => self.eligible,
            Some(crate::accounting::Accrual::Since(since, _)) => Some(since),
            Some(crate::accounting::Accrual::Waits(_)) => None,
        }
    }

    /// The one QOS that the job ran under, or else all that it may run under.
    pub fn qos(&self) -> Option<&Name> {
        self.run().and_then(|run| run.bill.qos.as_ref()).map(|(_, name)| name).or(self.request().qos.as_ref())
    }

    /// The index, if this record is a single task of an array.
    pub fn array_task(&self) -> Option<u32> {
        match self.array.as_ref()?.tasks {
            ArrayTasks::One(index) => Some(index),
            ArrayTasks::Many(_) => None,
        }
    }

    /// As its submitter knows it: by its array or its first component.
    pub fn reference(&self) -> crate::grammar::JobRef {
        let family = self.array.as_ref().map(|part| part.array).or(self.component.map(|component| component.leader));
        crate::grammar::JobRef {
            tasks: self.array.as_ref().map(|part| part.tasks.to_set()),
            component: self.component.map(|component| component.offset),
            ..family.unwrap_or(self.id).into()
        }
    }

    /// How many jobs this record stands for.
    pub fn count(&self) -> u64 {
        match &self.array {
            Some(ArrayPart { tasks: ArrayTasks::Many(tasks), .. }) => tasks.len(),
            _ => 1,
        }
    }
}
