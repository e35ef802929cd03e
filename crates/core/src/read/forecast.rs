//! `--test-only`: where and when a job would start, if the jobs that run and wait used all of their time.

use sluice_model::accounting::Waivers;
use sluice_model::message::Forecast;
use sluice_model::{Cause, Job, JobKind, JobRequest, JobSpec, Refusal};

use crate::life::company;
use crate::verbs::submit::apply_defaults;
use crate::verbs::vet::Fit;
use crate::{Caller, Cluster};

impl Cluster {
    pub fn forecast(&self, caller: &Caller, mut request: JobRequest) -> Result<Forecast, Refusal> {
        // `--test-only` gives the cause alone, but for a partition that does not exist.
        apply_defaults(self, caller, &mut request, Fit::Now).map_err(|refusal| match refusal.cause {
            Cause::NodeConfigUnavailable => refusal.cause.into(),
            _ => refusal,
        })?;
        request.dependencies.as_ref().map(|terms| self.accept_dependencies(terms)).transpose()?;
        self.check_new_jobs(caller.uid(), [&request], 1)?;
        request.charge.make_mut().waivers |= Waivers::EVERY_LIMIT;

        let spec = JobSpec { owner: caller.user.clone(), kind: JobKind::Unattended.into(), request };
        let job = Job { eligible: Some(self.now), ..Job::new(self.next_job_id(), spec.into(), self.now) };
        let company = |id| company(&self.jobs, &self.arrays, id);
        let (run, mut victims) =
            self.queue.forecast(&job, &self.site(), &company).ok_or(Cause::NodeConfigUnavailable)?;
        victims.retain(|id| self.jobs.get(*id).is_some_and(|victim| self.shows(caller, victim)));
        let (cpus, nodes) = (run.allocation.cpus(), run.allocation.host_list());
        Ok(Forecast { job: job.id, start: run.started, cpus, nodes, partition: run.partition, victims })
    }
}
