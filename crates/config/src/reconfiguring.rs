//! What may change while the controller runs, and how.

use sluice_model::message::Tuning;

use crate::given::Given;
use crate::keys::ClusterKey::{self, *};
use crate::keys::KeyName;
use crate::report::Report;
use crate::{Config, LogLevel, Place};

/// They say who the controller is, where it listens and keeps its state, and whom it believes.
const FIXED: &[ClusterKey] = &[
    AccountingStoragePass,
    AuthInfo,
    AuthType,
    CommunicationParameters,
    SlurmUser,
    SlurmctldPidFile,
    SlurmctldPort,
    SlurmdUser,
    StateSaveLocation,
    TLSParameters,
    TLSType,
];

/// How much of what `scontrol` did to the partitions outlasts a reconfiguration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeptOfPartitions {
    Nothing,
    State,
    Everything,
}

impl KeptOfPartitions {
    pub(crate) fn new(keys: &Given<ClusterKey>) -> Self {
        match [keys.has(ReconfigFlags, "KeepPartInfo"), keys.has(ReconfigFlags, "KeepPartState")] {
            [true, _] => Self::Everything,
            [false, true] => Self::State,
            [false, false] => Self::Nothing,
        }
    }
}

impl Config {
    /// The keys in which it differs from `earlier`, and which the controller takes up only when it starts.
    pub fn changes_that_need_a_restart(&self, earlier: &Self) -> Vec<&'static str> {
        let (is, was) = (&self.settings, &earlier.settings);
        let by_meaning = [
            (AccountingStorageType, is.accounting.storage != was.accounting.storage),
            (AuthAltParameters, is.tokens.server_key != was.tokens.server_key),
            (ClusterName, is.cluster_name != was.cluster_name),
            (SlurmctldHost, is.controllers != was.controllers),
        ];
        let by_text = FIXED.iter().map(|&key| (key, self.keys.text(key) != earlier.keys.text(key)));
        by_meaning.into_iter().chain(by_text).filter(|(_, differs)| *differs).map(|(key, _)| key.key().name).collect()
    }

    /// For the controller. `scontrol show config` then shows the new value.
    pub fn tune(&mut self, tuning: &Tuning) {
        let settings = &mut self.settings;
        let (key, value) = match *tuning {
            Tuning::LogLevel(number) => {
                settings.slurmctld_debug = LogLevel::numbered(number);
                (SlurmctldDebug, (settings.slurmctld_debug as u8).to_string())
            }
            Tuning::DebugFlags { ref added, ref removed } => {
                settings.debugging.flags.change(added, removed);
                (DebugFlags, settings.debugging.flags.0.join(","))
            }
            Tuning::SchedulerLog { is_on } => {
                settings.debugging.logs_scheduling = is_on;
                (SlurmSchedLogLevel, u8::from(is_on).to_string())
            }
            Tuning::Dampening(factor) => {
                settings.fair_share.dampening = factor.max(1);
                (FairShareDampeningFactor, settings.fair_share.dampening.to_string())
            }
        };
        self.keys.set(key, &value, &Place::whole(&settings.path), &mut Report::default());
    }
}

impl LogLevel {
    /// A number past the last is the last.
    pub fn numbered(number: u8) -> Self {
        Self::ALL.get(usize::from(number)).copied().unwrap_or(Self::Debug5)
    }
}
