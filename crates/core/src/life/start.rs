//! A job's start.

use imbl::OrdMap;
use sluice_model::grammar::TaskSet;
use sluice_model::message::{BatchLaunch, Order};
use sluice_model::{Array, ArrayTasks, Job, JobId, Phase, Reason, Run, RunId, Shared};
use sluice_scheduler::Company;

use crate::state::Jobs;
use crate::{Cluster, Effect, Note};

/// An array's throttle can hold its tasks back, and a heterogeneous job waits until all of its components may start.
pub(crate) fn company<'a>(jobs: &'a Jobs, arrays: &OrdMap<JobId, Array>, id: JobId) -> Company<'a> {
    let Some(job) = jobs.get(id) else { return Company::Alone(1) };
    let array = job.array.as_ref().and_then(|part| arrays.get(&part.array));
    if let Some((array, throttle)) = array.and_then(|array| Some((array.id, u64::from(array.throttle?.get())))) {
        return match throttle.saturating_sub(jobs.tally(array).running) {
            0 => Company::HeldBack(array, Reason::JobArrayTaskLimit),
            places => Company::Alone(job.count().min(places)),
        };
    }
    let components: Vec<&Shared<Job>> = jobs.components(job.component).collect();
    if components.is_empty() {
        Company::Alone(job.count())
    } else if components.iter().all(|component| component.is_pending() && component.eligible.is_some()) {
        Company::Together(components)
    } else {
        Company::HeldBack(id, Reason::None)
    }
}

impl Cluster {
    /// One job, or the components of one. The script is launched last, as it is told of them all.
    pub(crate) fn start(&mut self, runs: Vec<Run>) {
        let started: Vec<JobId> = runs.into_iter().filter_map(|run| self.begin_run(run)).collect();
        self.await_boots_of_components(&started);
        for id in started {
            self.note_beginning(id);
            if let Some(job) = self.jobs.get(id).cloned() {
                self.launch(job.clone());
                self.begin_prologs(&job);
            }
            self.take_place(id);
        }
    }

    /// A task of an array gets its own id here.
    fn begin_run(&mut self, run: Run) -> Option<JobId> {
        let mut job = self.jobs.copy(run.id.job)?;
        if let Some(ArrayTasks::Many(tasks)) = job.array.as_ref().map(|part| &part.tasks) {
            let first = TaskSet::single(tasks.first()?);
            job = self.split_off(job, first);
        }
        let id = RunId { job: job.id, serial: self.take_serial() };
        let mut prologs = self.prologs_of_new_run(&job, &run.allocation);
        self.await_boots(&job, &run.allocation, &mut prologs);
        let awaits_prolog = prologs.as_ref().is_some_and(|prologs| !prologs.due.is_empty());
        let run = Run { id, prologs, ..run };
        for share in &run.allocation.nodes {
            let order = Order::BeginRun {
                run: id,
                steps_over: TaskSet::default(),
                awaits_prolog,
                share: share.clone(),
                owner: Some(job.owner().uid),
            };
            self.order(&share.node, order);
        }
        let counts = &mut self.journal.counts;
        counts.started += 1;
        counts.backfilled += u64::from(run.is_backfilled);
        counts.backfilled_components += u64::from(run.is_backfilled && job.component.is_some());
        self.emit(Effect::Log(Note::Started(job.id, run.allocation.clone())));
        self.save(Job { phase: Phase::Running(run.into()), ..job });
        self.claim_power(id.job);
        let job = self.jobs.get(id.job)?.clone();
        self.note_run_begun(&job);
        self.note_completion(&job);
        Some(id.job)
    }

    /// Has the first node start the script, if the job has one and its prologs allow.
    pub(crate) fn launch(&mut self, job: Shared<Job>) {
        let run = job.run().filter(|run| run.prologs.as_ref().is_none_or(|prologs| !prologs.script_waits));
        let Some(first) = run.and_then(|run| run.allocation.nodes.first()).filter(|_| job.has_script()) else {
            return;
        };
        let array = job.array.as_ref().and_then(|part| self.arrays.get(&part.array)).cloned();
        let components =
            self.components_of(&job).filter(|other| matches!(other.phase, Phase::Running(_))).cloned().collect();
        self.emit(Effect::Launch(first.node.clone(), BatchLaunch { job: job.clone(), array, components }));
    }

    pub(crate) fn order_nodes(&mut self, run: &Run, order: &Order) {
        for (_, share) in run.held() {
            self.order(&share.node, order.clone());
        }
    }
}
