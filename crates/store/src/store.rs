//! The leader's hold on the state, whichever kind it is.

use std::path::Path;

use sluice_model::accounting::HistoryEntry;
use sluice_model::{BlobId, Epoch, Record, Text, Timestamp, Write};

use crate::error::At;
use crate::{Error, Fault, Outbox, StoredEntry, Tenure, WriteVersion, sqlite};

/// What to do about a record that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDamage {
    Refuse,
    Skip,
}

impl OnDamage {
    pub(crate) fn decode(self, record: &[u8]) -> Result<Option<Record>, Fault> {
        match minicbor::decode(record) {
            Err(damage) if self == Self::Refuse => Err(Fault::Damaged(damage)),
            decoded => Ok(decoded.ok()),
        }
    }

    /// Whether to go on with what is or is not sound.
    pub(crate) fn passes(self, is_sound: bool, flaw: &'static str) -> Result<bool, Fault> {
        match self {
            Self::Refuse if !is_sound => Err(Fault::Damaged(minicbor::decode::Error::message(flaw))),
            Self::Skip if !is_sound => {
                tracing::error!("skipped a damaged part of the state: {flaw}");
                Ok(false)
            }
            _ => Ok(true),
        }
    }
}

/// Each method is that of `Store`.
pub(crate) trait Backend: Send {
    fn load(&self, on_damage: OnDamage) -> Result<Vec<Record>, Fault>;
    fn blob(&self, id: BlobId) -> Result<Option<Text>, Fault>;
    fn commit(&mut self, writes: &[Write], history: &[HistoryEntry]) -> Result<(), Fault>;
    fn probe(&mut self) -> Result<(), Fault>;
    fn clear(&mut self) -> Result<(), Fault>;
    fn outbox(&self) -> Outbox;
    fn oldest_entries(&self, most_bytes: usize) -> Result<Vec<StoredEntry>, Fault>;
    fn shipped(&mut self, through: u64) -> Result<(), Fault>;
    fn resign(self: Box<Self>);
}

pub struct Store {
    pub(crate) backend: Box<dyn Backend>,
    pub(crate) place: String,
    pub(crate) epoch: Epoch,
    pub(crate) secret: [u8; 32],
    pub(crate) version: WriteVersion,
    pub(crate) tenure: Tenure,
}

/// Counting from the clock keeps the epoch rising even when the state is restored from a backup, or lost.
pub(crate) fn next_epoch(last: Epoch, now: Timestamp) -> Epoch {
    Epoch(last.0.saturating_add(1).max(now.since(Timestamp::default()).as_millis().try_into().unwrap_or(0)))
}

impl Store {
    /// Takes the state in a folder over. `new_secret` is kept if there is none yet.
    pub fn open(folder: &Path, cluster: &str, new_secret: [u8; 32], now: Timestamp) -> Result<Self, Error> {
        sqlite::take_over(folder, cluster, "", new_secret, now).at(sqlite::state_file(folder).display())
    }

    /// Higher at each take-over.
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// The one that was given when the state was created.
    pub fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    /// As it was at the take-over.
    pub fn write_version(&self) -> WriteVersion {
        self.version
    }

    pub fn tenure(&self) -> Tenure {
        self.tenure.clone()
    }

    /// Lets a standby take over at once. Merely dropping a store on etcd leaves it to wait for `LEADER_SILENCE`.
    pub fn resign(self) {
        self.backend.resign();
    }

    /// It needs no answer from etcd. A folder is not written to, not even with the epoch, until this has succeeded.
    pub fn load(&self, on_damage: OnDamage) -> Result<Vec<Record>, Error> {
        self.backend.load(on_damage).at(&self.place)
    }

    /// One that was deleted may still be found for a while.
    pub fn blob(&self, id: BlobId) -> Result<Option<Text>, Error> {
        self.backend.blob(id).at(&self.place)
    }

    pub fn commit(&mut self, writes: &[Write]) -> Result<(), Error> {
        self.commit_with_history(writes, &[])
    }

    /// A commit that failed may yet turn out to have happened. So `probe` until that succeeds, and then `load`.
    pub fn commit_with_history(&mut self, writes: &[Write], history: &[HistoryEntry]) -> Result<(), Error> {
        self.backend.commit(writes, history).at(&self.place)
    }

    /// Whether commits are taken again. It settles one of unknown outcome, and leaves nothing else behind.
    pub fn probe(&mut self) -> Result<(), Error> {
        self.backend.probe().at(&self.place)
    }

    /// `slurmctld -c`. Job ids go on where they were, and the outbox stays.
    pub fn clear(&mut self) -> Result<(), Error> {
        self.backend.clear().at(&self.place)
    }

    pub fn outbox(&self) -> Outbox {
        self.backend.outbox()
    }

    /// The oldest entries, up to the one that reaches `most_bytes`.
    pub fn oldest_entries(&self, most_bytes: usize) -> Result<Vec<StoredEntry>, Error> {
        self.backend.oldest_entries(most_bytes).at(&self.place)
    }

    /// Forgets the entries up to this number, which accounting has committed. The next leader may see them again.
    pub fn shipped(&mut self, through: u64) -> Result<(), Error> {
        self.backend.shipped(through).at(&self.place)
    }
}
