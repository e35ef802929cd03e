//! A listing in which a waiting job that is like an earlier one is given by how it differs.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};

use sluice_model::grammar::TimeLimit;
use sluice_model::message::{JobFilter, Particulars, Reply, Sibling};
use sluice_model::{Hold, Job, JobSpec, Name, Refusal};

use crate::{Caller, Cluster};

/// Past this, the elders so far are forgotten.
const MOST_ELDERS: usize = 1 << 16;

/// Jobs that agree in this are likely to be siblings. Equal owners and resources mostly share an address.
#[derive(PartialEq, Eq, Hash)]
struct Family {
    owner: usize,
    resources: usize,
    charge: usize,
    partition: Name,
    time_limit: Option<TimeLimit>,
    hold: Option<Discriminant<Hold>>,
}

impl Family {
    /// Only of a job whose view follows from its spec and hold, but for what a `Sibling` has.
    fn of(job: &Job) -> Option<Self> {
        let is_plain = job.is_pending() && job.array.is_none() && job.component.is_none() && job.awaited.is_none();
        let request = Some(job.request()).filter(|_| is_plain)?;
        let [partition] = &request.partitions[..] else { return None };
        Some(Self {
            owner: job.spec.owner.address(),
            resources: request.resources.address(),
            charge: request.charge.address(),
            partition: partition.clone(),
            time_limit: request.time_limit,
            hold: job.hold.as_ref().map(discriminant),
        })
    }
}

impl Cluster {
    /// As `list_jobs`, in `Reply::Job` and `Reply::Sibling`.
    pub fn list_jobs_abridged<'a>(
        &'a self,
        caller: &'a Caller,
        filter: &'a JobFilter,
    ) -> Result<impl Iterator<Item = Reply> + Send + 'a, Refusal> {
        let (mut elders, mut views) = (HashMap::<_, (u32, JobSpec), foldhash::fast::RandomState>::default(), 0);
        Ok(self.pick_listed(self.selector(caller, filter)?)?.map(move |pick| {
            let job = pick.narrowed();
            if let Some(family) = Family::of(&job) {
                if let Some(sibling) =
                    elders.get_mut(&family).and_then(|(place, elder)| self.sibling(&job, *place, elder))
                {
                    return Reply::Sibling(sibling.into());
                }
                if elders.len() >= MOST_ELDERS {
                    elders.clear();
                }
                elders.insert(family, (views, JobSpec::clone(&job.spec)));
            }
            views += 1;
            Reply::Job(self.job_view(job).into())
        }))
    }

    fn sibling(&self, job: &Job, place: u32, elder: &mut JobSpec) -> Option<Sibling> {
        let particulars = Particulars::follow(elder, &job.spec)?;
        let (expected_start, expected_nodes) = self.expectation(job);
        Some(Sibling {
            family: place,
            job: job.clone().with_spec(particulars),
            reason: self.reason(job),
            priority: self.priority_of(job),
            expected_start,
            expected_nodes,
        })
    }
}
