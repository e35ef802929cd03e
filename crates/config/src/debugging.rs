//! What the logs say beyond their levels: `DebugFlags`, and the scheduler's own log.

use std::path::PathBuf;

use sluice_model::{Name, Support};

use crate::given::Given;
use crate::keys::{Choice, ClusterKey, KeyName};

/// Those that add lines to a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugFlag {
    Accrue,
    Agent,
    AuditRpcs,
    Backfill,
    Dependency,
    Gang,
    Gres,
    Hetjob,
    Licence,
    Power,
    Reservation,
    SelectType,
    Steps,
    TraceJobs,
}

impl DebugFlag {
    /// Its name, and what its lines start with.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Accrue => ("Accrue", "ACCRUE"),
            Self::Agent => ("Agent", "AGENT"),
            Self::AuditRpcs => ("AuditRPCs", "AUDIT_RPCS"),
            Self::Backfill => ("Backfill", "BACKFILL"),
            Self::Dependency => ("Dependency", "DEPENDENCY"),
            Self::Gang => ("Gang", "GANG"),
            Self::Gres => ("Gres", "GRES"),
            Self::Hetjob => ("Hetjob", "HETJOB"),
            Self::Licence => ("License", "LICENSE"),
            Self::Power => ("Power", "POWER"),
            Self::Reservation => ("Reservation", "RESERVATION"),
            Self::SelectType => ("SelectType", "SELECT_TYPE"),
            Self::Steps => ("Steps", "STEPS"),
            Self::TraceJobs => ("TraceJobs", "TRACE_JOBS"),
        }
    }

    pub fn label(self) -> &'static str {
        self.words().1
    }
}

/// By name, in the order in which they are shown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DebugFlags(pub(crate) Vec<&'static str>);

impl DebugFlags {
    fn those(is_set: impl Fn(&Choice) -> bool) -> Self {
        Self(ClusterKey::DebugFlags.key().choices().iter().filter(|flag| is_set(flag)).map(Choice::name).collect())
    }

    /// `None` if there is no such flag.
    pub fn support(word: &str) -> Option<Support> {
        ClusterKey::DebugFlags.key().choices().iter().find(|flag| flag.is_called(word)).map(|flag| flag.support)
    }

    pub fn has(&self, flag: DebugFlag) -> bool {
        self.0.contains(&flag.words().0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn change(&mut self, added: &[Name], removed: &[Name]) {
        let is_in = |words: &[Name], flag: &Choice| words.iter().any(|word| flag.is_called(word));
        *self = Self::those(|flag| is_in(added, flag) || (self.0.contains(&flag.name()) && !is_in(removed, flag)));
    }
}

#[derive(Clone, Debug)]
pub struct Debugging {
    pub flags: DebugFlags,
    pub scheduler_log: Option<PathBuf>,
    pub logs_scheduling: bool,
}

impl Debugging {
    pub(crate) fn new(keys: &Given<ClusterKey>) -> Self {
        Self {
            flags: DebugFlags::those(|flag| keys.has(ClusterKey::DebugFlags, flag.name())),
            scheduler_log: keys.get(ClusterKey::SlurmSchedLogFile),
            logs_scheduling: keys.number::<u16>(ClusterKey::SlurmSchedLogLevel) > 0,
        }
    }
}
