//! Which changes of state a watching client is told of.

use std::collections::{BTreeMap, BTreeSet};

use sluice_model::grammar::JobRef;
use sluice_model::message::{FeedRequest, Transition};
use sluice_model::{Job, JobId, Refusal, Shared, Uid};

use super::distinct;
use crate::{Caller, Cluster};

/// A `FeedRequest`'s lists, indexed.
pub struct Interest {
    jobs: BTreeMap<JobId, Vec<JobRef>>,
    users: BTreeSet<Uid>,
}

impl Cluster {
    pub fn interest(&self, request: &FeedRequest) -> Result<Interest, Refusal> {
        self.check_references(&request.jobs)?;
        let mut jobs = BTreeMap::<_, Vec<_>>::new();
        distinct(&request.jobs).into_iter().for_each(|named| jobs.entry(named.id).or_default().push(named));
        Ok(Interest { jobs, users: request.users.iter().copied().collect() })
    }

    pub fn tells(&self, caller: &Caller, interest: &Interest, change: &Transition) -> bool {
        let mut named = [change.id, change.job.id].into_iter().filter_map(|id| interest.jobs.get(&id)).flatten();
        let coordinates =
            |id| self.registry.association(id).is_some_and(|it| self.registry.coordinates(&caller.user.name, it));
        (interest.users.is_empty() || interest.users.contains(&change.uid))
            && (interest.jobs.is_empty() || named.any(|named| !change.parts_named_by(named).is_empty()))
            && (!self.settings().private_data.jobs
                || caller.is_operator()
                || caller.uid() == change.uid
                || change.association.is_some_and(coordinates))
    }

    /// Of the listed jobs that may be of interest, each with the time since which it has been so.
    pub fn present_states<'a>(&'a self, interest: &'a Interest) -> impl Iterator<Item = Transition> + Send + 'a {
        let jobs: Box<dyn Iterator<Item = Shared<Job>> + Send> = match interest.jobs.is_empty() {
            true => Box::new(self.all_of(&interest.users).cloned()),
            false => {
                Box::new(interest.jobs.values().flatten().flat_map(|named| self.pick_named(named)).map(|pick| pick.job))
            }
        };
        jobs.map(|job| {
            let since = job.ending().map(|ending| ending.at).or(job.run().map(|run| run.started));
            Transition::of(&job, since.unwrap_or(job.submitted))
        })
    }
}
