//! Turns at the trials of `sluice why`, which can take seconds. They hold up no listing, and no user crowds out another.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sluice_model::Uid;
use tokio::sync::Semaphore;
use tokio::task::block_in_place;
use tokio::time::timeout;

use crate::context::lock;

const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Trials {
    threads: Semaphore,
    /// A user waits here first, so that only one of their questions is in the common line.
    users: Mutex<BTreeMap<Uid, Arc<Semaphore>>>,
}

impl Trials {
    pub fn new(threads: usize) -> Self {
        Self { threads: Semaphore::new(threads), users: Mutex::default() }
    }

    /// The work is left undone if its turn does not come soon.
    pub async fn in_turn(&self, user: Uid, work: impl FnOnce()) {
        let own = lock(&self.users).entry(user).or_insert_with(|| Semaphore::new(1).into()).clone();
        if let Ok(_turn) = timeout(PATIENCE, async { (own.acquire().await, self.threads.acquire().await) }).await {
            block_in_place(work);
        }
    }
}
