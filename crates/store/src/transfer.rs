//! What `sluice state` does: reading a whole state from one place and writing it to another.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use sluice_config::{EtcdLocation, StateLocation};
use sluice_model::{BlobId, Epoch, Record};

use crate::error::At;
use crate::image::{Identity, Image};
use crate::{Error, Fault, Leadership, OnDamage, StoredEntry, WriteVersion, etcd, sqlite};

pub enum Place {
    /// The `sluice.db` of a folder, or a backup, which is the same thing.
    File(PathBuf),
    Etcd(EtcdLocation),
}

/// What to do if there is a state already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Keep,
    Replace,
}

/// A whole state, as it was after one commit.
pub struct State {
    pub version: WriteVersion,
    pub epoch: Epoch,
    pub(crate) identity: Identity,
    pub(crate) image: Image,
}

impl State {
    pub(crate) fn new(version: WriteVersion, epoch: Epoch, image: Image) -> Result<Self, Fault> {
        Ok(Self { version, epoch, identity: image.identity.clone().ok_or(Fault::Missing)?, image })
    }

    pub fn cluster(&self) -> &str {
        &self.identity.cluster
    }

    pub fn records(&self) -> impl Iterator<Item = Result<Record, Fault>> {
        self.image.records.values().filter_map(|record| OnDamage::Refuse.decode(record).transpose())
    }

    pub fn blobs(&self) -> impl Iterator<Item = (BlobId, &[u8])> {
        self.image.blobs.iter().map(|(id, content)| (*id, &**content))
    }

    pub fn outbox(&self) -> impl Iterator<Item = StoredEntry> {
        self.image.outbox.iter().map(|(number, bytes)| StoredEntry { number: *number, bytes: bytes.clone() })
    }

    /// Whatever their epochs.
    pub fn has_same_content(&self, other: &Self) -> bool {
        self.image == other.image
    }
}

impl Place {
    pub fn of(location: &StateLocation) -> Self {
        match location {
            StateLocation::Folder(folder) => Self::File(sqlite::state_file(folder)),
            StateLocation::Etcd(etcd) => Self::Etcd(etcd.clone()),
        }
    }

    /// A controller may be running.
    pub fn read(&self) -> Result<State, Error> {
        match self {
            Self::File(path) => sqlite::read(path),
            Self::Etcd(location) => etcd::read(location),
        }
        .at(self)
    }

    /// Whole or not at all, and never under a live leader or over another cluster's state.
    pub fn write(&self, state: &State, existing: Existing) -> Result<(), Error> {
        match self {
            Self::File(path) => sqlite::write(path, state, existing),
            Self::Etcd(location) => etcd::write(location, state, existing),
        }
        .at(self)
    }

    pub fn leadership(&self) -> Result<Leadership, Error> {
        match self {
            Self::File(path) => sqlite::watch_file(path, Duration::ZERO),
            Self::Etcd(location) => etcd::Standby::new(location, None).and_then(|mut standby| standby.decide()),
        }
        .at(self)
    }

    /// To this release's. Returns the one before. A file must not be in use.
    pub fn raise_version(&self) -> Result<WriteVersion, Error> {
        match self {
            Self::File(path) => sqlite::raise_version(path),
            Self::Etcd(location) => etcd::raise_version(location),
        }
        .at(self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => write!(out, "{}", path.display()),
            Self::Etcd(location) => write!(out, "{location}"),
        }
    }
}
