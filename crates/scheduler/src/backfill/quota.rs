//! The `bf_max_job_*` limits on how many jobs one round considers, and on how many it books.

use std::collections::{BTreeMap, BTreeSet};

use sluice_config::Backfill;
use sluice_model::{Job, Name, Uid};

use crate::queue::Lane;

#[derive(Debug, Default)]
pub(super) struct Quota {
    /// The lanes in which a job waits for room. The limits are on overtaking, so they count only there.
    blocked: BTreeSet<Lane>,
    tested: BTreeMap<Scope, u32>,
    booked: BTreeMap<Name, u32>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    All,
    Partition(Name),
    User(Uid),
    UserInPartition(Uid, Name),
    Association(Uid, Option<Name>),
}

fn limits(job: &Job, lane: &Lane, policy: &Backfill) -> impl Iterator<Item = (Scope, u32)> {
    let (user, partition) = (job.owner().uid, || lane.partition.clone());
    let limits = [
        policy.max_tested.map(|most| (Scope::All, most)),
        policy.max_per_partition.map(|most| (Scope::Partition(partition()), most)),
        policy.max_per_user.map(|most| (Scope::User(user), most)),
        policy.max_per_user_in_partition.map(|most| (Scope::UserInPartition(user, partition()), most)),
        policy.max_per_association.map(|most| (Scope::Association(user, job.request().account.clone()), most)),
    ];
    limits.into_iter().flatten()
}

impl Quota {
    pub fn may_test(&self, job: &Job, lane: &Lane, policy: &Backfill) -> bool {
        !self.blocked.contains(lane)
            || limits(job, lane, policy)
                .all(|(scope, most)| self.tested.get(&scope).is_none_or(|tested| *tested < most))
    }

    /// Whether `bf_max_job_test` is reached.
    pub fn is_spent(&self, policy: &Backfill) -> bool {
        policy.max_tested.zip(self.tested.get(&Scope::All)).is_some_and(|(most, tested)| *tested >= most)
    }

    /// The job was tested, and has to wait for room.
    pub fn note_waiting(&mut self, job: &Job, lane: &Lane, policy: &Backfill) {
        if !self.blocked.contains(lane) {
            self.blocked.insert(lane.clone());
        }
        limits(job, lane, policy).for_each(|(scope, _)| *self.tested.entry(scope).or_default() += 1);
    }

    pub fn may_book(&self, lane: &Lane, policy: &Backfill) -> bool {
        policy.max_booked_per_partition.is_none_or(|most| self.booked.get(&lane.partition).is_none_or(|it| *it < most))
    }

    pub fn has_booked_in(&self, lane: &Lane) -> bool {
        self.booked.contains_key(&lane.partition)
    }

    pub fn note_booking(&mut self, lane: &Lane) {
        *self.booked.entry(lane.partition.clone()).or_default() += 1;
    }
}
