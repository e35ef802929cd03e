//! What has taken effect. A new variant of one of these types does not compile until it is listed, and fails the test
//! until the simulation makes use of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use sluice_model::message::{Change, JobEdit, JobVerb, NodeEdit, NodeStateEdit, Report, StepOutcome, SubmissionKind};
use sluice_model::{BufferStage, Hold, Job, Outcome, Run, StepRole};

use super::{site, workload};

#[derive(Clone, Debug, Default)]
pub struct Coverage(BTreeMap<&'static str, u64>);

pub(super) trait Kind {
    fn kind(&self) -> &'static str;
}

macro_rules! kinds {
    (faults: $($fault:ident)*; $($type:ident: $($variant:ident)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Fault { $($fault,)* }

        kinds! { Fault: $($fault)*; $($type: $($variant)*;)* }
    };
    ($($type:ident: $($variant:ident)*;)*) => {
        const KINDS: &[&str] = &[$($(concat!(stringify!($type), "::", stringify!($variant)),)*)*];

        $(impl Kind for $type {
            fn kind(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => concat!(stringify!($type), "::", stringify!($variant)),)*
                }
            }
        })*
    };
}

kinds! {
    faults: CrashBeforeCommit CrashAfterCommit CrashAmidEffects CrashAmidReplies FailedCommitLost FailedCommitKept
        DeposedLeader OrderOfDeposedLeader InputDuringCommit
        LostRequest LostReply DoubledRequest ClientGaveUp KeptKeyRepeated KeptKeyReused
        LostOrder LostReport DoubledOrder DoubledReport StaleReport HalfOpenConnection
        CutBothWays CutOrders CutReports DaemonRestart Reboot LostDevice SrunKilled DoubledLaunch
        ClockSetBack ClockSetForward LongSilence;
    Change: Submit Control Top FinishAllocation CreateStep UpdateNodes RebootNodes UpdateSpared CreatePartition
        UpdatePartition DeletePartition Shutdown TakeJobId CreateReservation UpdateReservation DeleteReservation Tune
        TuneNodes CreateNodes DeleteNodes ClaimNode SetTrigger ClearTriggers SetCrontab;
    SubmissionKind: Batch Attended Unattended;
    JobVerb: Cancel Signal Hold UserHold Release Requeue Suspend Resume Update Notify CancelWith RuledUpdate;
    JobEdit: Name Comment AdminComment Extra Account Qos Wckey Reservations Partitions TimeLimit TimeMin EndTime Begin
        Deadline Dependencies ArrayThrottle Nice SiteFactor Priority Requeue OutlivesNodes MailTypes MailUser WorkDir
        Stdin Stdout Stderr Nodes NodeList Tasks Cpus CpusPerTask TasksPerNode MinCpusPerNode SocketsPerNode
        CoresPerSocket ThreadsPerCore Memory TmpDisk RequiredNodes ExcludedNodes Constraint Prefer Licences Sharing
        Contiguous Reboot WaitAllNodes ResetAccrueTime Switches SwitchWait SetAside Gres McsLabel;
    NodeEdit: State Reason ResumeAfter AvailableFeatures ActiveFeatures Weight Comment Extra InstanceId InstanceType
        Addresses HostNames Topology Gres;
    NodeStateEdit: Down Drain Fail Future Idle Resume Undrain NotResponding PowerUp PowerDown PowerDownAsap
        PowerDownForce CancelReboot;
    StepRole: Tasks Joining Interactive FirstPart LaterPart;
    Report: Heartbeat StepEnded Cleared Unkillable HealthCheckDue;
    StepOutcome: Exited NoLoginEnvironment NodeFault;
    Outcome: Completed Failed Cancelled TimeLimit NodeFailure Deadline DependencyNeverSatisfied Abandoned Requeued
        Preempted OutOfMemory;
    BufferStage: Unwanted Queued StagingIn StagedIn PreRun Running StagingOut Teardown Complete;
    Hold: User Admin Requeued SpecialExit NoLoginEnvironment RequeuedAsSpecialExit LaunchFailed ReservationDeleted;
}

pub(super) const RECONFIGURED: &str = "a reconfiguration";
pub(super) const PURGED: &str = "a job that has left the list";
pub(super) const LIMITED: &str = "a job that waits for a limit";
pub(super) const TASKS_STARTED: &str = "tasks on a node";

type Sight = (&'static str, fn(&Run) -> bool);

const SIGHTS: [Sight; 14] = [
    ("a run whose label has its nodes", |run| run.allocation.reserved_for_label),
    ("a backfilled run", |run| run.is_backfilled),
    ("a run that yields its CPUs", |run| run.has_yielded),
    ("a run that was resumed", |run| run.last_resumed.is_some()),
    ("a stopped run", |run| run.is_stopped),
    ("a run in its grace time", |run| run.preemption.is_some_and(|it| it.until > it.at)),
    ("a run that was warned", |run| run.warned),
    ("a run in a reservation", |run| run.reservation.is_some()),
    ("a run with devices", |run| run.allocation.nodes.iter().any(|share| !share.gres.is_empty())),
    ("a run with licences", |run| !run.allocation.licences.is_empty()),
    ("a run that awaits a boot", Run::awaits_boot),
    ("a run in its prolog", Run::is_in_prolog),
    ("a run that has shrunk", |run| run.trail.resized.is_some() && run.trail.failed_node.is_none()),
    ("a run that has outlived a node", |run| run.trail.resized.is_some() && run.trail.failed_node.is_some()),
];

impl Coverage {
    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, count)| *self.0.entry(name).or_default() += count);
    }

    /// What has never taken effect.
    pub fn gaps(&self) -> Vec<&'static str> {
        everything().into_iter().filter(|name| !self.0.contains_key(name)).collect()
    }

    pub(super) fn count(&mut self, name: &'static str) {
        *self.0.entry(name).or_default() += 1;
    }

    pub(super) fn note(&mut self, it: &impl Kind) {
        self.count(it.kind());
    }

    /// For one that was made, as its sender has heard.
    pub(super) fn note_change(&mut self, change: &Change) {
        self.note(change);
        match change {
            Change::Submit(submission) => self.note(&submission.kind),
            Change::CreateStep(_, step) => self.note(&step.role),
            Change::Control(_, verb) => {
                self.note(verb);
                if let JobVerb::Update(edits) = verb {
                    edits.iter().for_each(|edit| self.note(edit));
                }
            }
            Change::UpdateNodes(_, edits) => {
                for edit in edits {
                    self.note(edit);
                    if let NodeEdit::State(state) = edit {
                        self.note(state);
                    }
                }
            }
            _ => {}
        }
    }

    /// For a record that is being committed.
    pub(super) fn note_job(&mut self, job: &Job) {
        job.buffer_stage().iter().for_each(|stage| self.note(stage));
        job.hold.iter().for_each(|hold| self.note(hold));
        job.ending().iter().for_each(|ending| self.note(&ending.outcome));
        for (name, _) in SIGHTS.iter().filter(|(_, shows)| job.run().is_some_and(shows)) {
            self.count(name);
        }
    }
}

fn everything() -> BTreeSet<&'static str> {
    let named = KINDS.iter().copied().chain([RECONFIGURED, PURGED, LIMITED, TASKS_STARTED]);
    named.chain(SIGHTS.map(|(name, _)| name)).chain(workload::option_names()).chain(site::all_settings()).collect()
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let count = |name| self.0.get(name).unwrap_or(&0);
        everything().into_iter().try_for_each(|name| writeln!(f, "{:9} {}", count(name), name.replace('\n', " ")))
    }
}
