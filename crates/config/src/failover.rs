//! The keys about backup controllers.

use std::path::PathBuf;
use std::time::Duration;

use sluice_model::Name;

use crate::given::Given;
use crate::keys::ClusterKey::{
    self, CommunicationParameters, SchedulerParameters, SlurmctldAddr, SlurmctldPrimaryOffProg, SlurmctldPrimaryOnProg,
    SlurmctldTimeout,
};

#[derive(Clone, Debug)]
pub struct FailoverSettings {
    /// How long a backup on a folder leaves the place of a leader that was stopped.
    pub timeout: Duration,
    /// The site moves it to whichever controller leads.
    pub leader_address: Option<Name>,
    pub on_program: Option<PathBuf>,
    pub off_program: Option<PathBuf>,
    pub backups_start_jobs: bool,
    pub listens_on_own_address: bool,
}

impl FailoverSettings {
    pub(crate) fn new(keys: &Given<ClusterKey>) -> Self {
        let given = |key| Some(keys.text(key)).filter(|text| !text.is_empty());
        Self {
            timeout: Duration::from_secs(keys.number(SlurmctldTimeout)),
            leader_address: given(SlurmctldAddr).map(Into::into),
            on_program: given(SlurmctldPrimaryOnProg).map(Into::into),
            off_program: given(SlurmctldPrimaryOffProg).map(Into::into),
            backups_start_jobs: !keys.has(SchedulerParameters, "no_backup_scheduling"),
            listens_on_own_address: keys.has(CommunicationParameters, "NoCtldInAddrAny"),
        }
    }
}
