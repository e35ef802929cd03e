//! What every connection and thread of the controller shares.

use std::sync::{Arc, Mutex};

use sluice_core::Cluster;
pub(crate) use sluice_daemon::lock;
use sluice_model::{Epoch, Timestamp, Uid};
use sluice_protocol::{Authenticator, GrantSigner};
use sluice_store::Store;
use tokio::sync::{Notify, RwLock, Semaphore, mpsc};

use crate::accounting::Accounting;
use crate::blobs::BlobCache;
use crate::directory::Directory;
use crate::engine::Input;
use crate::statistics::Recorder;
use crate::watch::Topics;

pub(crate) struct Context {
    pub inputs: mpsc::Sender<Input>,
    /// A slower way to `inputs`.
    pub heartbeats: mpsc::Sender<Input>,
    /// The state as of the last commit.
    pub snapshot: Mutex<Arc<Cluster>>,
    pub store: Mutex<Store>,
    pub blobs: Mutex<BlobCache>,
    pub topics: Topics,
    /// One for each thread that may be at a long read. They must not crowd the engine out.
    pub long_reads: Semaphore,
    pub trials: crate::trials::Trials,
    pub measurements: Arc<Semaphore>,
    pub feed: crate::feed::Feed,
    pub vitals: crate::vitals::Vitals,
    pub tickets: crate::tickets::Tickets,
    pub freshness: crate::freshness::Freshness,
    pub buckets: crate::rate_limit::Buckets,
    pub statistics: Recorder,
    pub accounting: Accounting,
    pub submit_script: crate::submit_filter::SubmitScript,
    pub buffer_script: crate::lua::SiteScript,
    pub has_completions: Notify,
    pub directory: Directory,
    pub authenticator: Authenticator,
    pub signer: GrantSigner,
    pub epoch: Epoch,
    pub term: crate::succession::Term,
    pub slurm_uid: Uid,
    pub slurmd_uid: Uid,
    pub started: Timestamp,
    /// `scontrol shutdown`.
    pub shutdown: Notify,
    /// Read by whoever has something committed still to send, so that a shutdown can wait for them.
    pub sending: RwLock<()>,
}

impl Context {
    pub fn snapshot(&self) -> Arc<Cluster> {
        lock(&self.snapshot).clone()
    }
}
