//! The controller's side of accounting: it ships the outbox, and takes up the registry.
//!
//! With no `slurmdbd` it hosts the same service itself, and talks to it in the same way.

mod link;

use std::sync::Arc;
use std::time::Duration;

use sluice_accounting::Service;
use sluice_config::{AccountingStorage, DbdConfig, Settings};
use sluice_model::accounting::{Registry, RegistryChange};
use sluice_model::{JobId, Uid};
use sluice_store::Outbox;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout, timeout_at};

pub(crate) use self::link::keep_linked;

/// For the core.
pub(crate) enum News {
    Registry(Registry),
    Changes(Vec<RegistryChange>),
    /// The highest id in the history.
    LastJob(JobId),
}

pub(crate) struct Accounting {
    storage: AccountingStorage,
    pub embedded: Option<Arc<Service>>,
    progress: watch::Sender<Progress>,
    /// Cuts short a pause before connecting or shipping.
    hurry: Notify,
    /// The link is to be made anew.
    relink: Notify,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    /// As of the last commit.
    outbox: Outbox,
    shipped: u64,
    /// It holds once the registry has been taken up.
    is_linked: bool,
    failures: u64,
}

impl Accounting {
    pub fn new(settings: &Settings, slurm_uid: Uid, outbox: Outbox) -> Self {
        let storage = settings.accounting.storage;
        let host = || Arc::new(Service::new(DbdConfig::embedded(settings), slurm_uid, None));
        Self {
            storage,
            embedded: (storage == AccountingStorage::Embedded).then(host),
            progress: watch::Sender::new(Progress { outbox, ..Progress::default() }),
            hurry: Notify::new(),
            relink: Notify::new(),
        }
    }

    pub fn reconfigure(&self, earlier: &Settings, settings: &Settings) {
        self.embedded.iter().for_each(|service| service.reconfigure(DbdConfig::embedded(settings)));
        let (was, is) = (&earlier.accounting, &settings.accounting);
        if (&was.hosts, was.port, &was.tres, earlier.max_job_id) != (&is.hosts, is.port, &is.tres, settings.max_job_id)
        {
            self.progress.send_modify(|progress| progress.is_linked = false);
            self.relink.notify_one();
        }
    }

    /// Call it under the store's lock, and before anyone hears of the commit.
    pub fn note_outbox(&self, outbox: Outbox) {
        self.progress.send_if_modified(|progress| std::mem::replace(&mut progress.outbox, outbox) != outbox);
    }

    pub fn backlog(&self) -> u64 {
        self.progress.borrow().outbox.length
    }

    /// Returns once accounting has all that is committed now and the core has the registry, or that has failed.
    pub async fn catch_up(&self, patience: Duration) {
        let wanted = self.progress.borrow().outbox.last_number;
        let is_done = |now: &Progress| now.is_linked && (now.outbox.length == 0 || now.shipped >= wanted);
        let (deadline, mut progress) = (Instant::now() + patience, self.progress.subscribe());
        // The first failure can be that of an attempt from before accounting came back.
        for _attempt in 0..2 {
            let before = *progress.borrow();
            if self.storage == AccountingStorage::Off || is_done(&before) {
                return;
            }
            self.hurry.notify_one();
            _ = timeout_at(deadline, progress.wait_for(|now| is_done(now) || now.failures > before.failures)).await;
        }
    }

    async fn pause(&self, duration: Duration) {
        _ = timeout(duration, self.hurry.notified()).await;
    }
}
