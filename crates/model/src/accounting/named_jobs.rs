//! Which of the references in `sacct -j` name a record.

use std::collections::BTreeMap;

use super::{Components, JobRecord, JobSearch};
use crate::JobId;
use crate::grammar::JobRef;

pub struct NamedJobs {
    by_id: BTreeMap<JobId, Vec<JobRef>>,
    components: Components,
}

impl NamedJobs {
    pub fn new(search: &JobSearch) -> Self {
        let mut by_id: BTreeMap<_, Vec<_>> = BTreeMap::new();
        search.jobs.iter().for_each(|named| by_id.entry(named.id).or_default().push(named.clone()));
        Self { by_id, components: search.components }
    }

    /// In order.
    pub fn ids(&self) -> impl Iterator<Item = JobId> {
        self.by_id.keys().copied()
    }

    pub fn naming<'a>(&'a self, job: &JobRecord) -> impl Iterator<Item = &'a JobRef> {
        let (own, family) = (job.id, job.family());
        let siblings = job.component.filter(|_| self.components == Components::AllOfAny);
        let others = siblings.into_iter().flat_map(|component| component.ids()).filter(move |id| *id != family);
        let ids = [family].into_iter().chain([own].into_iter().filter(move |id| *id != family && siblings.is_none()));
        let candidates = ids.chain(others).filter_map(|id| self.by_id.get(&id)).flatten();
        candidates.filter(move |named| match (&named.tasks, named.component, job.component) {
            (Some(tasks), ..) => job.array == Some(named.id) && !job.tasks.intersection(tasks).is_empty(),
            (None, Some(_), None) => false,
            (None, _, Some(_)) if self.components == Components::AllOfAny => true,
            (None, Some(offset), Some(component)) => (named.id, offset) == (component.leader, component.offset),
            (None, None, Some(_)) => named.id == own || self.components == Components::AllOfLeader,
            (None, None, None) => true,
        })
    }
}
