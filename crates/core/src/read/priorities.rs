//! `sprio`: the factors of jobs' priorities.

use sluice_config::Multifactor;
use sluice_model::message::{JobFilter, PriorityFactors, PriorityView};
use sluice_model::{Cause, Job, Phase, Refusal};
use sluice_scheduler::{Factors, Pool, age_factor, age_of, shown_priority};

use super::Wanted;
use crate::{Caller, Cluster};

/// Whether its priority is kept up to date.
fn is_rated(job: &Job, weights: &Multifactor) -> bool {
    match job.phase {
        Phase::Pending => job.hold.is_none() && (job.eligible.is_some() || weights.accrues_always),
        Phase::Running(_) => weights.recalculates_running,
        Phase::Completing(..) | Phase::Ended(..) => false,
    }
}

impl Cluster {
    /// Nothing under `priority/basic`, or for a job that does not exist.
    pub fn list_priorities<'a>(
        &'a self,
        caller: &'a Caller,
        filter: &'a JobFilter,
    ) -> Result<impl Iterator<Item = PriorityView> + Send + 'a, Refusal> {
        let picks = match self.pick_listed(self.selector(caller, filter)?) {
            Err(Cause::InvalidJobId) => None,
            picks => Some(picks?),
        };
        let partitions = Wanted::names(&filter.partitions);
        Ok(picks.into_iter().flatten().flat_map(move |pick| self.priorities_of(&pick.job, &partitions)))
    }

    fn priorities_of(&self, job: &Job, partitions: &Wanted) -> Vec<PriorityView> {
        let site = self.site();
        let Some(weights) = site.settings.multifactor.as_ref().filter(|it| is_rated(job, it)) else {
            return Vec::new();
        };
        let asked = job.partitions().iter().filter(|it| partitions.admits([it.as_bytes()]));
        let request = job.request();
        let view = |pool: &Pool| PriorityView {
            job: job.id,
            partition: pool.partition.name.clone(),
            user: job.owner().name.clone(),
            account: request.account.clone(),
            qos: job.qos().cloned(),
            priority: shown_priority(job, pool, &site),
            factors: request.priority.is_none().then(|| {
                let Factors { association, fair_share, qos, job_size, partition, tres } =
                    Factors::new(&job.spec, pool, weights, &site);
                let age = age_factor(age_of(job, &site), site.settings);
                let (site, nice) = (request.site_factor.unwrap_or(0), request.nice.unwrap_or(0));
                PriorityFactors { age, association, fair_share, job_size, partition, qos, tres, site, nice }
            }),
        };
        asked.filter_map(|name| site.pool(name)).map(view).collect()
    }
}
