//! Jobs that hold the same CPUs, and do not run at once.
//!
//! A job yields its CPUs to one of a higher tier for as long as that runs. Under gang scheduling, jobs of one
//! partition that share CPUs yield them to each other in turn.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sluice_model::message::Order;
use sluice_model::{Job, JobId, Phase, PreemptAction, Run, Shared};

use crate::Cluster;
use crate::state::Timer;

/// The highest tier first, and then whoever has waited longest.
fn in_line<'a>(jobs: impl Iterator<Item = &'a Shared<Job>>) -> Vec<Shared<Job>> {
    let mut jobs: Vec<_> = jobs.cloned().collect();
    jobs.sort_by_key(|job| {
        job.run().map(|run| (Reverse(run.allocation.tier), run.allocation.exposure, run.suspended_since, run.id.serial))
    });
    jobs
}

impl Cluster {
    /// The job has just started, and may have been given CPUs that others run on.
    pub(crate) fn take_place(&mut self, id: JobId) {
        let policy = &self.settings().preemption;
        let is_gang = policy.mode.is_gang;
        let Some(job) = self.jobs.get(id).filter(|_| is_gang || policy.is_on()).cloned() else { return };
        let Some(run) = job.run() else { return };
        let (lower, peers): (Vec<_>, Vec<_>) = self.rivals(run).into_iter().partition(|it| self.gives_way(it, &job));
        lower.iter().for_each(|rival| self.yield_cpus(rival.id));
        if is_gang && !peers.is_empty() && job.component.is_none() {
            self.yield_cpus(id);
        }
    }

    /// Resumes the jobs whose CPUs are free again, and returns whether there were any.
    pub(crate) fn resume_yielded(&mut self) -> bool {
        let mut has_resumed = false;
        if std::mem::take(&mut self.has_freed_cpus) {
            let can_resume = |cluster: &Self, job: &Job| job.run().is_some_and(|run| cluster.has_cpus_free(run));
            // Several can wait for the same CPUs.
            for job in in_line(self.jobs.yielded().filter(|job| can_resume(self, job))) {
                if can_resume(self, &job) {
                    self.take_cpus_back(job.id);
                    has_resumed = true;
                }
            }
        }
        self.time_next_slice();
        has_resumed
    }

    /// A time slice is over: those that have waited longest take the place of their partition's running jobs.
    pub(crate) fn rotate(&mut self) {
        let mut resumed = BTreeSet::new();
        for job in in_line(self.jobs.yielded()) {
            let Some(run) = job.run() else { continue };
            let takes_turns = |rival: &Shared<Job>| {
                matches!(&rival.phase, Phase::Running(other) if other.partition == run.partition)
                    && rival.run().is_some_and(|other| other.allocation.exposure >= run.allocation.exposure)
                    && rival.component.is_none()
                    && !resumed.contains(&rival.id)
            };
            let rivals = self.rivals(run);
            if rivals.iter().all(takes_turns) {
                rivals.iter().for_each(|rival| self.yield_cpus(rival.id));
                self.take_cpus_back(job.id);
                resumed.insert(job.id);
            }
        }
    }

    fn time_next_slice(&mut self) {
        let policy = &self.settings().preemption;
        if policy.mode.is_gang && self.jobs.yielded().next().is_some() && self.timers.due(Timer::TimeSlice).is_none() {
            self.timers.set(Timer::TimeSlice, Some(self.now + policy.time_slice));
        }
    }

    fn gives_way(&self, rival: &Job, to: &Job) -> bool {
        let site = self.site();
        let action = to
            .run()
            .and_then(|run| site.may_preempt(to, site.pool(&run.partition)?, site.terms_of_run(to, run)?.qos, rival));
        action == Some(PreemptAction::Suspend)
    }

    fn has_cpus_free(&self, run: &Run) -> bool {
        run.held().all(|(_, share)| {
            let usage = self.nodes.inventory.find(&share.node).map(|node| self.ledger.usage(node));
            usage.is_none_or(|usage| share.cpus.iter().all(|cpu| usage.is_free(cpu)))
        })
    }

    /// The other jobs that run on any of its CPUs.
    fn rivals(&self, run: &Run) -> Vec<Shared<Job>> {
        let mut rivals = BTreeSet::new();
        for (_, share) in run.held() {
            let tenants = self.nodes.inventory.find(&share.node).map(|node| self.nodes.jobs_on(node));
            let overlaps = |other: &Run| {
                let theirs = other.allocation.position(&share.node).map(|at| &other.allocation.nodes[at as usize]);
                other.suspended_since.is_none()
                    && theirs.is_some_and(|it| !it.cpus.intersection(&share.cpus).is_empty())
            };
            let others = tenants.into_iter().flatten().filter(|id| *id != run.id.job);
            rivals.extend(others.filter(|id| self.jobs.get(*id).and_then(|job| job.run()).is_some_and(overlaps)));
        }
        rivals.into_iter().filter_map(|id| self.jobs.get(id).cloned()).collect()
    }

    fn yield_cpus(&mut self, id: JobId) {
        let Some(mut job) = self.jobs.copy(id) else { return };
        let Phase::Running(run) = &mut job.phase else { return };
        (run.suspended_since, run.has_yielded) = (Some(self.now), true);
        self.order_nodes(run, &Order::Suspend(run.id));
        self.save(job);
    }

    fn take_cpus_back(&mut self, id: JobId) {
        let Some(mut job) = self.jobs.copy(id) else { return };
        let Phase::Running(run) = &mut job.phase else { return };
        run.wake(self.now);
        self.order_nodes(run, &Order::Resume(run.id));
        self.save(job);
    }
}
