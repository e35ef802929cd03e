//! The faults stop, and every job has to end: by itself, or cancelled for a reason that its owner can see.

use std::collections::BTreeSet;
use std::time::Duration;

use sluice_core::Recovery;
use sluice_model::grammar::Dependency;
use sluice_model::message::{Change, JobFilter, JobVerb, JobView, NodeEdit, NodeStateEdit, Visibility};
use sluice_model::{Cause, EditOperator, Job, JobId, NodeStatus, PartitionEdit, Phase, Reason, Shared};

use super::checks::{agreement, require};
use super::{Check, Simulation, registry, workload};
use crate::caller;

/// Nodes that boot are connected after at most this long, which is within `ResumeTimeout`.
const SLICE: Duration = Duration::from_secs(100);
/// So many slices without a run outlast every begin time and delay, even after the clock was set back.
const IDLE_SLICES: usize = 4;
const MOST_SLICES: usize = 400;

/// The id that the job's submitter was given.
fn family(job: &Job) -> JobId {
    let leader = job.component.map_or(job.id, |component| component.leader);
    job.array.as_ref().map_or(leader, |part| part.array)
}

fn is_hopeless(view: &JobView) -> bool {
    use Reason::*;
    matches!(
        view.reason,
        DependencyNeverSatisfied
            | BadConstraints
            | PartitionTimeLimit
            | PartitionNodeLimit
            | PartitionConfig
            | MaxPoweredUpNodes
            | InvalidAccount
            | InvalidQos
    )
}

/// Jobs can wait for each other in a ring that goes through a singleton or a heterogeneous job.
fn waits_for_one_of(job: &Job, others: &[JobView]) -> bool {
    let is_awaited = |term: &Dependency, other: &Job| match term {
        Dependency::On { job: subject, .. } => [other.id, family(other)].contains(subject),
        Dependency::Singleton => other.id != job.id && other.request().name == job.request().name,
    };
    let mut terms = job.awaited.iter().flat_map(|awaited| &awaited.unfulfilled);
    terms.any(|term| others.iter().any(|other| is_awaited(term, &other.job)))
}

/// A job keeps the buffer that it has got, whatever it waits for then.
fn waits_for_buffer_of_one_of(view: &JobView, others: &[JobView]) -> bool {
    view.reason == Reason::BufferResources
        && others.iter().any(|it| it.job.buffer.as_ref().is_some_and(|it| it.exists()))
}

impl Simulation {
    /// Everything gets through, and then the controller and the nodes have to agree.
    pub(super) fn calm(&mut self) -> Check {
        self.log(format_args!("calm"));
        self.network.cuts.clear();
        self.answer_everyone()?;
        self.world.connect_all();
        agreement::check(&self.world)?;
        self.check_store(self.world.cluster(), self.world.now())
    }

    pub(super) fn heal(&mut self) -> Check {
        for node in self.world.nodes.values_mut() {
            (node.scripts.prolog, node.scripts.epilog, node.mishap) = Default::default();
        }
        (self.world.controller_scripts.prolog, self.world.controller_scripts.epilog) = Default::default();
        (self.world.extensions.stage, self.world.extensions.refuses_completions) = Default::default();
        // Or a node that keeps booting without its device would have its jobs requeued without end.
        for (name, devices) in self.network.devices.clone() {
            self.node(&name).gres = devices;
        }
        self.calm()?;
        let (owner, removal) = workload::without_crontab();
        self.world.change(&owner, removal);
        self.end_sruns();
        self.run_dry()?;
        self.check_nothing_was_overlooked()?;
        self.restore_site()?;
        let mut has_been_stuck = false;
        loop {
            self.restore_nodes();
            self.control(JobFilter::default(), JobVerb::Release);
            self.tear_down_failed_buffers();
            self.run_dry()?;
            if self.unfinished().is_empty() {
                break;
            }
            // A node can have failed to boot, for a call that was lost, so there is a second try.
            match self.cancel_what_cannot_run() {
                Err(fault) if has_been_stuck => return Err(fault),
                outcome => has_been_stuck = outcome.is_err(),
            }
        }
        self.calm()?;
        self.check_end()
    }

    fn order(&mut self, change: Change) {
        let reply = self.world.change(&caller(0), change.clone());
        self.log(format_args!("the operator asks for {change:?}: {reply:?}"));
    }

    fn control(&mut self, filter: JobFilter, verb: JobVerb) {
        self.order(Change::Control(filter, verb));
    }

    fn control_job(&mut self, job: JobId, verb: JobVerb) {
        self.control(JobFilter { jobs: vec![job.into()], ..JobFilter::default() }, verb);
    }

    fn tear_down_failed_buffers(&mut self) {
        let is_left = |job: &&Shared<Job>| job.has_ended() && job.buffer.as_ref().is_some_and(|it| it.is_stuck());
        let jobs: Vec<_> = self.world.cluster().all_jobs().filter(is_left).map(|job| job.id).collect();
        jobs.into_iter().for_each(|job| self.control_job(job, workload::HURRY));
    }

    fn unfinished(&self) -> Vec<Shared<Job>> {
        self.world.cluster().all_jobs().filter(|job| !job.has_ended()).cloned().collect()
    }

    fn node_statuses(&self) -> Vec<Shared<NodeStatus>> {
        let views = self.world.cluster().list_nodes(&caller(0), None, Visibility::All).into_iter().flatten();
        views.map(|view| view.status).collect()
    }

    /// Lets time pass until nothing runs any more.
    fn run_dry(&mut self) -> Check {
        let mut idle = 0;
        for _ in 0..MOST_SLICES {
            let jobs = self.unfinished();
            let is_busy = |job: &Shared<Job>| !job.is_pending() || job.request().begin > Some(self.world.now());
            // A prolog or an epilog can outlast its job, and by minutes if the clock was set back.
            let runs_script = self.world.nodes.values().any(|node| node.scripts.next_exit().is_some())
                || self.world.extensions.next_exit().is_some();
            idle = if runs_script || jobs.iter().any(is_busy) { 0 } else { idle + 1 };
            if (jobs.is_empty() && !runs_script) || idle > IDLE_SLICES {
                return Ok(());
            }
            for job in &jobs {
                match &job.phase {
                    Phase::Running(_) if !job.is_batch() => self.control_job(job.id, JobVerb::Cancel),
                    Phase::Running(run) if run.suspended_since.is_some() && !run.has_yielded => {
                        self.control_job(family(job), JobVerb::Resume);
                    }
                    _ => {}
                }
            }
            self.world.pass(SLICE);
            self.world.connect_all();
            agreement::check(&self.world)?;
            self.check_invariants()?;
        }
        let left = self.unfinished().into_iter().find(|job| !job.is_pending());
        Err(format!("jobs go on for ever: {:?}", left.map(|job| (job.id, job.phase.clone()))))
    }

    /// A new controller, which works everything out afresh, must find no job that the old one could have started.
    fn check_nothing_was_overlooked(&mut self) -> Check {
        let (nodes, waiting) = (self.node_statuses(), self.views());
        // Usage decays, and is looked at only once in each `PriorityCalcPeriod`.
        if waiting.iter().any(|view| ["Minutes", "Wall"].iter().any(|it| view.reason.to_string().contains(it))) {
            return Ok(());
        }
        let count =
            |jobs: &[Shared<Job>]| jobs.iter().filter(|job| job.is_pending()).map(|job| job.count()).sum::<u64>();
        let before = count(&self.unfinished());
        self.world.crash_controller(Recovery::Everything);
        // All together, as where a job is placed depends on which are there.
        self.node_names().iter().for_each(|name| self.world.register(name));
        self.world.quiesce();
        let after = self.unfinished();
        // A node that returns to service with its registration is a good reason.
        let is_down = |statuses: &[Shared<NodeStatus>]| {
            statuses.iter().map(|it| (it.down, it.drain, it.invalid)).collect::<Vec<_>>()
        };
        require(count(&after) == before || is_down(&nodes) != is_down(&self.node_statuses()), || {
            let started = after.iter().filter(|job| !job.is_pending()).map(|job| family(job)).collect::<BTreeSet<_>>();
            let reasons = waiting.iter().filter(|view| started.contains(&family(&view.job)));
            let reasons: Vec<_> = reasons.map(|view| format!("{} ({})", view.job.id, view.reason)).collect();
            format!("it took a restart for these jobs to move: {}", reasons.join(", "))
        })
    }

    fn restore_site(&mut self) -> Check {
        self.order(Change::DeleteNodes("c1".into()));
        let operator = caller(0);
        let reservations = self.world.cluster().list_reservations(&operator).map(|view| view.reservation.name.clone());
        for name in reservations.collect::<Vec<_>>() {
            let members = self.unfinished().into_iter().filter(|job| job.reservations().contains(&name));
            members.for_each(|job| self.control_job(family(&job), JobVerb::Cancel));
            self.order(Change::DeleteReservation(name));
        }
        self.world.reconfigure(self.site.config()).map_err(|refusal| refusal.to_string())?;
        for name in ["main", "side", "new"] {
            let up = PartitionEdit { key: "State".into(), operator: EditOperator::Set, value: "UP".into() };
            self.order(Change::UpdatePartition(name.into(), vec![up]));
        }
        self.registry = registry::without_limits();
        self.world.set_registry(self.registry.clone());
        Ok(())
    }

    fn restore_nodes(&mut self) {
        for name in std::mem::take(&mut self.network.devices).into_keys() {
            self.world.reboot(&name);
        }
        for status in self.node_statuses().iter().filter(|status| status.is_up()) {
            self.world.switched_off.remove(&status.name);
        }
        for name in self.node_names() {
            self.node(&name).unkillable = None;
        }
        self.world.connect_all();
        for name in self.node_names() {
            self.order(Change::UpdateNodes(name, vec![NodeEdit::State(NodeStateEdit::Idle)]));
        }
    }

    fn views(&self) -> Vec<JobView> {
        let (operator, all) = (caller(0), JobFilter::default());
        let views = self.world.cluster().list_jobs(&operator, &all).into_iter().flatten();
        views.filter(|view| !view.job.has_ended()).collect()
    }

    fn cancel_what_cannot_run(&mut self) -> Check {
        let left = self.views();
        let families = |is_meant: &dyn Fn(&JobView) -> bool| -> BTreeSet<JobId> {
            left.iter().filter(|view| is_meant(view)).map(|view| family(&view.job)).collect()
        };
        // No layer of a hierarchical resource may lie over the nodes that would do.
        let is_unserved = |view: &JobView| {
            let forecast = || self.world.cluster().forecast(&caller(0), view.job.request().clone());
            view.reason == Reason::Licences && forecast().is_err_and(|it| it.cause == Cause::NodeConfigUnavailable)
        };
        let mut doomed = families(&|view| is_hopeless(view) || is_unserved(view));
        if doomed.is_empty() {
            let dependants =
                families(&|view| waits_for_one_of(&view.job, &left) || waits_for_buffer_of_one_of(view, &left));
            if let Some(stuck) = left.iter().find(|view| !dependants.contains(&family(&view.job))) {
                self.log(format_args!("left: {left:?}, on {:?}", self.node_statuses()));
                return Err(format!("job {} is stuck: {}", stuck.job.id, stuck.reason));
            }
            doomed.extend(dependants.first());
        }
        doomed.into_iter().for_each(|job| self.control_job(job, JobVerb::Cancel));
        let is_unmoved = |view: &JobView| self.world.cluster().all_jobs().any(|job| *job == view.job);
        require(!left.iter().all(is_unmoved), || "a job cannot be cancelled".into())
    }
}
