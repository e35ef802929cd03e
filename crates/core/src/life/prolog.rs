//! The scripts before a run: `PrologSlurmctld`, and then each node's `Prolog`.
//!
//! A node is told that it may start steps only once the success of its prolog is committed. Until then the run's record
//! says what is outstanding, so whatever a restart loses is ordered again.

use std::time::Duration;

use sluice_model::derived::{ScriptHost, ScriptKind};
use sluice_model::grammar::TaskSet;
use sluice_model::message::{Event, Order, ScriptLaunch};
use sluice_model::{
    Allocation, Environment, Exit, Hold, Job, JobId, Name, Outcome, Phase, Prologs, Run, RunId, Shared, StepId,
    StepLayout, StepNumber, Uid,
};

use crate::{Attended, Cluster, ControllerScript, Effect};

/// A job whose `PrologSlurmctld` has failed waits a second, and twice as long after each further restart, up to this.
const LONGEST_RETRY_DELAY: Duration = Duration::from_mins(2);

fn prologs_mut(job: &mut Job) -> Option<&mut Prologs> {
    let Phase::Running(run) = &mut job.phase else { return None };
    run.prologs.as_deref_mut()
}

impl Cluster {
    pub(crate) fn prologs_of_new_run(&self, job: &Job, allocation: &Allocation) -> Option<Box<Prologs>> {
        let (on_controller, on_nodes) =
            (self.settings().scripts.controller_prolog.are_set(), self.config.has_node_prolog());
        let awaits_buffer = job.buffer.is_some();
        (on_controller || on_nodes || awaits_buffer).then(|| {
            let due = (0..allocation.nodes.len() as u32).filter(|_| on_nodes).collect();
            Prologs { on_controller, awaits_buffer, due, script_waits: job.has_script(), ..Prologs::default() }.into()
        })
    }

    /// For a run that is new, or that a new controller has found.
    pub(crate) fn begin_prologs(&mut self, job: &Job) {
        match job.run().and_then(|run| run.prologs.as_ref()) {
            Some(prologs) if prologs.on_controller => self.run_on_controller(job, ScriptKind::Prolog),
            Some(_) => self.proceed(job.id),
            None => {}
        }
    }

    pub(super) fn run_on_controller(&mut self, job: &Job, kind: ScriptKind) {
        let Some(run) = job.run().map(|run| run.id) else { return };
        let variables = self.script_variables(job, kind, ScriptHost::Controller);
        self.emit(Effect::RunScript(ControllerScript { run, kind }, variables));
    }

    pub(super) fn script_variables(&self, job: &Job, kind: ScriptKind, host: ScriptHost) -> Environment {
        self.job_view(job.clone().into()).script_variables(kind, host, &self.settings().cluster_name)
    }

    /// `PrologSlurmctld` or `EpilogSlurmctld` has ended.
    pub fn controller_script_ended(&mut self, script: ControllerScript, exit: Exit) {
        let is_current = |job: &Job| job.run().is_some_and(|run| run.id == script.run);
        let Some(mut job) = self.jobs.copy(script.run.job).filter(is_current) else { return };
        if script.kind == ScriptKind::Epilog {
            return self.controller_epilog_ended(job);
        }
        let Some(prologs) = prologs_mut(&mut job).filter(|prologs| prologs.on_controller) else { return };
        prologs.on_controller = false;
        if exit == Exit::SUCCESS {
            self.save_progress(job);
            self.proceed(script.run.job);
        } else if job.is_batch() && self.may_requeue(&job) {
            let delay = Duration::from_secs(2_u64.saturating_pow(job.restarts)).min(LONGEST_RETRY_DELAY);
            job.spec.make_mut().request.begin = Some(self.now + delay);
            self.end(job, Outcome::Requeued, None);
        } else {
            self.emit(Effect::Tell(Attended::job(job.id), Event::Notice("PrologSlurmctld failed, job killed".into())));
            self.end(job, Outcome::Cancelled(Uid::ROOT), None);
        }
    }

    /// Does whatever no longer has to wait.
    pub(crate) fn proceed(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(id).cloned() else { return };
        match job.run().and_then(|run| run.prologs.as_ref()) {
            Some(prologs) if self.settings().scripts.flags.at_allocation => self.order_prologs(id, &prologs.due),
            Some(prologs) if prologs.script_waits => self.order_prologs(id, &TaskSet::single(0)),
            _ => {}
        }
        self.launch_when_ready(job.component.map_or(id, |component| component.leader));
    }

    /// For the nodes that the step is the job's first on.
    pub(crate) fn order_prologs_for_step(&mut self, id: JobId, layout: &StepLayout) {
        let Some(run) = self.jobs.get(id).and_then(|job| job.run()).filter(|run| run.prologs.is_some()) else { return };
        let positions = layout.nodes.iter().filter_map(|share| run.allocation.position(&share.node)).collect();
        self.order_prologs(id, &positions);
    }

    fn order_prologs(&mut self, id: JobId, positions: &TaskSet) {
        let Some(mut job) = self.jobs.copy(id) else { return };
        let Some(prologs) = prologs_mut(&mut job).filter(|prologs| !prologs.await_controller()) else { return };
        let new = positions.intersection(&prologs.due).difference(&prologs.ordered).difference(&prologs.booting);
        if !new.is_empty() {
            prologs.ordered = prologs.ordered.union(&new);
            self.send_prologs(&job, &new);
            self.save(job);
        }
    }

    /// For a node that has registered.
    pub(super) fn repeat_prolog(&mut self, job: &Job, run: &Run, node: &Name) {
        if let Some((prologs, position)) = run.prologs.as_ref().zip(run.allocation.position(node))
            && prologs.ordered.contains(position)
        {
            self.send_prologs(job, &TaskSet::single(position));
        }
    }

    fn send_prologs(&mut self, job: &Job, positions: &TaskSet) {
        let Some(run) = job.run() else { return };
        let step = StepId { run: run.id, number: StepNumber::Prolog };
        let variables = Shared::from(self.script_variables(job, ScriptKind::Prolog, ScriptHost::Node));
        for share in positions.iter().filter_map(|position| run.allocation.nodes.get(position as usize)) {
            let launch = ScriptLaunch {
                step,
                owner: job.spec.owner.clone(),
                share: share.clone(),
                variables: variables.clone(),
            };
            self.order(&share.node, Order::RunScripts(launch.into()));
        }
    }

    /// The node's `Prolog` has ended. A node on which it failed is drained already.
    pub(super) fn prolog_ended(&mut self, id: RunId, node: &Name, exit: Exit) {
        let Some(mut job) = self.jobs.copy(id.job) else { return };
        let position = job.run().filter(|run| run.id == id).and_then(|run| run.allocation.position(node));
        let Some((prologs, position)) = prologs_mut(&mut job).zip(position) else { return };
        if !prologs.ordered.remove(position) {
            return;
        }
        if exit != Exit::SUCCESS {
            self.emit(Effect::Tell(
                Attended::job(id.job),
                Event::Notice(format!("Prolog failure on node {node}").into()),
            ));
            return self.fail_launch(job);
        }
        prologs.due.remove(position);
        let share = job.run().and_then(|run| run.allocation.share_of(node)).cloned().unwrap_or_default();
        self.order(
            node,
            Order::BeginRun {
                run: id,
                steps_over: TaskSet::default(),
                awaits_prolog: false,
                share,
                owner: Some(job.owner().uid),
            },
        );
        self.save_progress(job);
        self.proceed(id.job);
    }

    fn fail_launch(&mut self, job: Job) {
        let (settings, scripts) = (self.settings(), &self.settings().scripts);
        if !job.is_batch() || !(scripts.flags.force_requeue || self.may_requeue(&job)) {
            return self.end(job, Outcome::Cancelled(Uid::ROOT), None);
        }
        let hold = match scripts.holds_on_prolog_failure {
            true => Some(Hold::LaunchFailed),
            false => (job.restarts >= settings.max_batch_requeue).then_some(Hold::Admin),
        };
        self.end(Job { hold: job.hold.or(hold), ..job }, Outcome::Requeued, None);
    }

    fn launch_when_ready(&mut self, leader: JobId) {
        let Some(mut job) = self.jobs.copy(leader) else { return };
        let defers = self.settings().scripts.flags.defer_batch;
        let holds_back = |job: &Job| {
            let prologs = job.run().and_then(|run| run.prologs.as_ref());
            prologs.is_some_and(|prologs| {
                prologs.await_controller()
                    || prologs.awaits_boot
                    || (defers && !prologs.ordered.is_empty())
                    || (job.leads() && prologs.due.contains(0))
            })
        };
        if holds_back(&job) || self.components_of(&job).any(|component| holds_back(component)) {
            return;
        }
        let Some(prologs) = prologs_mut(&mut job).filter(|prologs| prologs.script_waits) else { return };
        prologs.script_waits = false;
        self.save_progress(job);
        self.jobs.get(leader).cloned().into_iter().for_each(|job| self.launch(job));
    }

    pub(crate) fn save_progress(&mut self, mut job: Job) {
        if let Phase::Running(run) = &mut job.phase {
            run.prologs.take_if(|prologs| prologs.are_over());
        }
        self.save(job);
    }

    /// For a run that ends. A node's prolog is left to finish, and the node is clear only then.
    pub(super) fn abandon_prologs(&mut self, run: &mut Run) {
        if run.prologs.take().is_some_and(|prologs| prologs.on_controller) {
            self.emit(Effect::KillScript(ControllerScript { run: run.id, kind: ScriptKind::Prolog }));
        }
    }
}
