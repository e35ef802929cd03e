//! What `slurmdbd` does, apart from being a daemon: it answers commands, and keeps each controller's link.

mod access;
mod answer;
mod bulk;
mod connection;
mod enrol;
mod link;
mod registry;
mod statistics;

use std::sync::Mutex;

use sluice_config::DbdConfig;
use sluice_daemon::lock;
use sluice_model::{Refusal, Shared, Timestamp, Uid};
use tokio::sync::{mpsc, oneshot};

pub use self::access::Caller;
pub use self::answer::{Answer, Failure};
pub use self::registry::Edit;
use crate::database::Database;

pub struct Service {
    database: Database,
    config: Mutex<Shared<DbdConfig>>,
    slurm_uid: Uid,
    started: Timestamp,
    registry: registry::Mirror,
    links: link::Links,
    statistics: Mutex<statistics::Tally>,
    /// `None` within a controller.
    daemon: Option<mpsc::Sender<Command>>,
}

/// What a request asks of the daemon around the service.
pub enum Command {
    Reconfigure(oneshot::Sender<Result<(), Refusal>>),
    Shutdown,
}

impl Service {
    /// It connects to the database on first use.
    pub fn new(config: DbdConfig, slurm_uid: Uid, daemon: Option<mpsc::Sender<Command>>) -> Self {
        let started = Timestamp::now();
        Self {
            database: Database::new(config.storage.clone()),
            config: Mutex::new(config.into()),
            slurm_uid,
            started,
            registry: Default::default(),
            links: Default::default(),
            statistics: Mutex::new(statistics::Tally::since(started)),
            daemon,
        }
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    /// Within a controller it only records, and jobs can name any account or QOS.
    pub fn has_associations(&self) -> bool {
        self.daemon.is_some()
    }

    pub fn config(&self) -> Shared<DbdConfig> {
        lock(&self.config).clone()
    }

    /// The database and `SlurmUser` stay as they are.
    pub fn reconfigure(&self, config: DbdConfig) {
        *lock(&self.config) = config.into();
    }
}
