//! Following the leader, and claiming its place once it has fallen silent.
//!
//! The claim holds only if no heartbeat has landed since the silence began. The leader counts its tenure from when it
//! sent the last one, which was earlier still, so it has stopped by then.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use sluice_config::EtcdLocation;
use sluice_model::Epoch;

use super::api::{Op, Txn};
use super::client::{Client, PATIENCE};
use super::fence::Fence;
use super::layout::{Base, Keys, Reign, Status, number};
use super::replica::Replica;
use crate::image::Image;
use crate::tenure::Moment;
use crate::{Fault, LEADER_SILENCE, Leadership, Tenure};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// No more than this of the time between two answers counts as silence: while etcd was away, the leader could not speak.
const LONGEST_COUNTED_GAP: Duration = Duration::from_millis(400);
/// For one call, however short the watch: enough to get past two members that are cut off.
const SHORTEST_PATIENCE: Duration = Duration::from_millis(1200);

pub struct Standby {
    pub(super) client: Client,
    pub(super) keys: Keys,
    pub(super) place: String,
    /// `None`: any cluster's state will do.
    cluster: Option<String>,
    view: Option<View>,
}

pub(super) struct View {
    pub status: Status,
    pub replica: Replica,
    answered: Instant,
    /// For how long the status has not changed.
    silence: Duration,
}

/// The epoch, and the state that comes with it.
pub(super) struct Claim {
    pub fence: Fence,
    pub status: Status,
    pub image: Image,
}

impl View {
    fn new(status: Status) -> Self {
        Self { replica: Replica::new(status.base), status, answered: Instant::now(), silence: Duration::ZERO }
    }

    fn update(mut self, status: Status) -> Self {
        // Otherwise etcd may have been restored from a snapshot, and its log would not continue this replica.
        if status.epoch() != self.status.epoch() || status.head < self.status.head {
            return Self::new(status);
        }
        let now = Instant::now();
        let gap = (now - self.answered).min(LONGEST_COUNTED_GAP);
        self.silence = if status == self.status { self.silence + gap } else { Duration::ZERO };
        Self { status, answered: now, ..self }
    }

    fn is_current(&self) -> bool {
        self.replica.has_reached(self.status.head)
    }

    fn leader(&self) -> &str {
        self.status.reign.as_ref().map_or("", |reign| &reign.leader)
    }

    fn is_vacant(&self) -> bool {
        self.is_current() && (self.leader().is_empty() || self.silence >= LEADER_SILENCE)
    }

    fn leadership(&self) -> Leadership {
        match self.leader() {
            _ if self.is_vacant() => Leadership::Vacant,
            "" => Leadership::Held { by: "nobody yet".into() },
            leader => Leadership::Held { by: leader.into() },
        }
    }
}

impl Standby {
    pub fn new(location: &EtcdLocation, cluster: Option<&str>) -> Result<Self, Fault> {
        Ok(Self {
            client: Client::new(location)?,
            keys: Keys::new(&location.name),
            place: location.to_string(),
            cluster: cluster.map(String::from),
            view: None,
        })
    }

    /// Reads the status, and a page of what the replica lacks.
    fn poll(&mut self, patience: Duration) -> Result<&View, Fault> {
        let status = Status::read(&self.client, &self.keys, patience)?;
        let view = match self.view.take() {
            Some(view) => view.update(status),
            None => View::new(status),
        };
        let view = self.view.insert(view);
        if !view.is_current() {
            view.replica.read_page(&self.client, &self.keys, &view.status, patience)?;
        }
        if let Some((identity, cluster)) = view.replica.image.identity.as_ref().zip(self.cluster.as_ref()) {
            identity.check(cluster)?;
        }
        Ok(view)
    }

    pub fn watch(&mut self, patience: Duration) -> Result<Leadership, Fault> {
        let start = Instant::now();
        let left = || patience.saturating_sub(start.elapsed());
        loop {
            let view = self.poll(left().clamp(SHORTEST_PATIENCE, PATIENCE))?;
            if view.is_current() && !view.is_vacant() {
                std::thread::sleep(POLL_INTERVAL.min(left()));
            }
            if view.is_vacant() || left().is_zero() {
                return Ok(view.leadership());
            }
        }
    }

    pub fn is_current(&self) -> bool {
        self.view.as_ref().is_some_and(View::is_current)
    }

    pub fn has_found_no_keys(&self) -> bool {
        self.view.as_ref().is_some_and(|view| view.status.reign.is_none())
    }

    /// Watches until the place is vacant, or the leader shows that it lives.
    pub fn decide(&mut self) -> Result<Leadership, Fault> {
        let first = self.poll(PATIENCE)?.status.clone();
        loop {
            let view = self.poll(PATIENCE)?;
            if view.is_vacant() || (view.status != first && !view.leader().is_empty()) {
                return Ok(view.leadership());
            }
            if view.is_current() {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
    }

    pub(super) fn catch_up(&mut self) -> Result<&View, Fault> {
        while !self.poll(PATIENCE)?.is_current() {}
        self.view.as_ref().ok_or(Fault::Missing)
    }

    /// The view in which the place is vacant.
    pub(super) fn vacancy(&mut self) -> Result<&View, Fault> {
        if !self.view.as_ref().is_some_and(View::is_vacant) {
            self.decide()?;
        }
        self.view.as_ref().filter(|view| view.is_vacant()).ok_or(Fault::InUse)
    }

    pub(super) fn claim(&mut self, own_name: &str, next_epoch: impl FnOnce(Epoch) -> Epoch) -> Result<Claim, Fault> {
        let view = self.vacancy()?;
        let (status, image) = (view.status.clone(), view.replica.image.clone());
        let keys = self.keys.clone();
        let leader = if own_name.is_empty() { "?" } else { own_name }.into();
        let reign = Reign { epoch: next_epoch(status.epoch()), nonce: RandomState::new().hash_one(own_name), leader };
        let mut success = vec![Op::put(keys.epoch(), reign.value())];
        if status.reign.is_none() {
            success.push(Op::put(keys.version(), status.version.to_string().into()));
            success.push(Op::put(keys.head(), number(0)));
            success.extend([keys.base(), keys.draft()].map(|key| Op::put(key, Base::default().value())));
        }
        let txn = Txn { compare: status.still_holds(&keys), success, failure: vec![Op::get(keys.epoch())] };
        let sent = Moment::now();
        let outcome = self.client.txn(txn, PATIENCE)?;
        self.view = None;
        if !outcome.succeeded && !outcome.shows(&keys.epoch(), &reign.value()) {
            return Err(Fault::InUse);
        }
        Ok(Claim {
            fence: Fence { client: self.client.clone(), keys, reign, tenure: Tenure::since(sent) },
            status,
            image,
        })
    }
}
