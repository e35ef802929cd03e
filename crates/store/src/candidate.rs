//! A controller that does not lead yet.

use std::path::PathBuf;
use std::time::Duration;

use sluice_config::{Settings, StateLocation};
use sluice_model::Timestamp;

use crate::error::At;
use crate::{Error, Store, etcd, sqlite};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leadership {
    Held { by: String },
    Vacant,
}

pub struct Candidate {
    cluster: String,
    own_name: String,
    place: String,
    kind: Kind,
}

enum Kind {
    Folder(PathBuf),
    Etcd(Box<etcd::Standby>),
}

impl Candidate {
    /// It reads the TLS files and starts a thread, but does not reach for the state yet.
    pub fn new(settings: &Settings, own_name: &str) -> Result<Self, Error> {
        Self::at(&settings.state_location, &settings.cluster_name, own_name)
    }

    pub fn at(location: &StateLocation, cluster: &str, own_name: &str) -> Result<Self, Error> {
        let (place, kind) = match location {
            StateLocation::Folder(folder) => {
                (sqlite::state_file(folder).display().to_string(), Kind::Folder(folder.clone()))
            }
            StateLocation::Etcd(etcd) => {
                (etcd.to_string(), Kind::Etcd(Box::new(etcd::Standby::new(etcd, Some(cluster)).at(etcd)?)))
            }
        };
        Ok(Self { cluster: cluster.into(), own_name: own_name.into(), place, kind })
    }

    /// Returns as soon as nobody leads, or else after `patience`. On etcd it follows the log meanwhile, and
    /// `Fault::Unavailable` is a reason to call again.
    pub fn watch(&mut self, patience: Duration) -> Result<Leadership, Error> {
        match &mut self.kind {
            Kind::Folder(folder) => sqlite::watch(folder, patience),
            Kind::Etcd(standby) => standby.watch(patience),
        }
        .at(&self.place)
    }

    /// Whether the last `watch` left nothing to read before a take-over.
    pub fn is_current(&self) -> bool {
        match &self.kind {
            Kind::Folder(_) => true,
            Kind::Etcd(standby) => standby.is_current(),
        }
    }

    /// Whether the last `watch` found that nobody has led from this place in etcd, or that its keys are lost.
    pub fn has_found_no_keys(&self) -> bool {
        match &self.kind {
            Kind::Folder(_) => false,
            Kind::Etcd(standby) => standby.has_found_no_keys(),
        }
    }

    /// Fails with `Fault::InUse` if another leads, or won. `new_secret` is kept if there is no state yet.
    pub fn take_over(&mut self, new_secret: [u8; 32], now: Timestamp) -> Result<Store, Error> {
        match &mut self.kind {
            Kind::Folder(folder) => sqlite::take_over(folder, &self.cluster, &self.own_name, new_secret, now),
            Kind::Etcd(standby) => etcd::take_over(standby, &self.cluster, &self.own_name, new_secret, now),
        }
        .at(&self.place)
    }
}
