//! What the node holds, and what each of the controller's orders does to it.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::{fs, io};

use sluice_config::{DebugFlag, DebugFlags};
use sluice_model::grammar::{Signal, TaskSet};
use sluice_model::message::launch::PROLOG_FAILED;
use sluice_model::message::{BatchLaunch, BatchProgram, Order, Report, SignalTarget, StepOutcome};
use sluice_model::{
    EndCause, Epoch, Exit, Measure, NodeShare, RunId, Shared, StepId, StepNumber, Timestamp, Uid, Usage,
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::{Notify, oneshot};
use tokio::task::spawn_local;

use super::allowance::Allowances;
use super::enclosures::Enclosures;
use super::escort::{Escort, KILLED, Mail};
use super::pool::Pool;
use super::scripts;
use super::setup::Setup;
use super::spool::Spool;
use super::unkillable::Unkillables;
use crate::channel::{Aftermath, Command, Site, Work};
use crate::containment::Keeper;
use crate::journal::{self, Fate};
use crate::usage::PowerMeter;

pub struct Node {
    pub spool: Spool,
    pub pool: Pool,
    pub enclosures: Enclosures,
    pub allowances: Allowances,
    pub setup: RefCell<Rc<Setup>>,
    pub state: RefCell<State>,
    pub has_reports: Notify,
    /// Told to all who wait, whenever a run is opened.
    pub run_begun: Notify,
    pub health_check_allowed: Notify,
    pub unkillables: Unkillables,
    pub power: RefCell<PowerMeter>,
    /// It has to register anew.
    pub has_changed: Notify,
    pub samples: super::profiles::Samples,
    pub reload_wanted: Notify,
    /// Told to all who wait, however it went.
    pub reload_over: Notify,
    pub debug_flags: RefCell<DebugFlags>,
}

#[derive(Default)]
pub struct State {
    pub steps: BTreeMap<StepId, Held>,
    /// The runs in which steps may start.
    pub open: HashMap<RunId, OpenRun>,
    pub grant_key: Vec<u8>,
    pub last_order: Option<Timestamp>,
    /// The dynamic node was deleted.
    pub is_dismissed: bool,
    pub last_reboot: Option<Timestamp>,
    pub last_switch: Option<sluice_model::FeatureSwitch>,
    /// For the next registration.
    pub failed_switch: Option<sluice_model::Text>,
    /// `None` while there is no controller to send them to: its `Welcome` brings them all back.
    pub reports: Option<Vec<Report>>,
    /// The runs whose `EndRun` is not answered yet.
    clearing: HashSet<RunId>,
    epoch: Epoch,
}

#[derive(Default)]
pub struct OpenRun {
    pub share: NodeShare,
    pub owner: Option<Uid>,
    /// The numbers of the steps that may not start again.
    pub spent: TaskSet,
    /// While the prolog has not succeeded, the launches that wait for it.
    pub held_back: Option<Vec<oneshot::Sender<Verdict>>>,
    is_suspended: bool,
}

/// The error is for `srun`.
pub type Verdict = Result<(), &'static str>;

impl OpenRun {
    fn release_launches(&mut self, verdict: Verdict) {
        self.held_back.take().into_iter().flatten().for_each(|launch| _ = launch.send(verdict));
    }
}

pub struct Held {
    pub owner: Uid,
    pub journal: Option<PathBuf>,
    pub stage: Stage,
}

pub enum Stage {
    Live(UnboundedSender<Mail>),
    Ended(StepOutcome, Option<Shared<Usage>>),
}

impl State {
    fn close(&mut self, run: RunId) {
        let Some(mut open) = self.open.remove(&run) else { return };
        let prolog = self.steps.get(&StepId { run, number: StepNumber::Prolog });
        open.release_launches(Err(match prolog.map(|held| &held.stage) {
            Some(Stage::Ended(outcome, _)) if *outcome != StepOutcome::Exited(Exit::SUCCESS) => PROLOG_FAILED,
            _ => "the job has ended",
        }));
    }

    pub fn is_live(&self, run: RunId) -> bool {
        self.live(run).next().is_some()
    }

    fn live(&self, run: RunId) -> impl Iterator<Item = (StepNumber, &UnboundedSender<Mail>)> {
        let steps = self.steps.range(StepId { run, number: StepNumber::Numbered(0) }..);
        steps.take_while(move |(id, _)| id.run == run).filter_map(|(id, held)| match &held.stage {
            Stage::Live(mailbox) => Some((id.number, mailbox)),
            Stage::Ended(..) => None,
        })
    }
}

impl Node {
    /// Takes over the steps that earlier daemons left in the spool.
    pub fn start(spool: Spool, setup: Setup, keeper: Keeper) -> io::Result<Rc<Self>> {
        let node = Rc::new(Self {
            unkillables: Unkillables::recover(spool.path().join("unkillable")),
            power: PowerMeter::start(&setup.settings.usage).into(),
            debug_flags: setup.settings.debugging.flags.clone().into(),
            spool,
            pool: Pool::new(),
            enclosures: Enclosures::new(keeper),
            allowances: Allowances::default(),
            setup: Rc::new(setup).into(),
            state: RefCell::default(),
            has_reports: Notify::new(),
            run_begun: Notify::new(),
            health_check_allowed: Notify::new(),
            has_changed: Notify::new(),
            samples: Default::default(),
            reload_wanted: Notify::new(),
            reload_over: Notify::new(),
        });
        for (path, heading) in node.spool.recover()? {
            if !matches!(journal::examine(&path)?, Fate::NeverStarted) {
                let escort = node.hold(heading.step, heading.owner);
                node.enclosures.attribute(heading.step.run);
                node.note_journal(heading.step, path.clone());
                spawn_local(async move { escort.adopt(&path, &heading.supervisor).await });
            }
        }
        Ok(node)
    }

    pub fn setup(&self) -> Rc<Setup> {
        Rc::clone(&self.setup.borrow())
    }

    pub fn site(&self) -> Shared<Site> {
        self.setup.borrow().site.clone()
    }

    /// The caller has made sure that the node does not hold the step.
    pub fn launch(self: &Rc<Self>, step: StepId, owner: Uid, work: Work) {
        self.launch_within(step, owner, work, self.share_to_fence(step));
    }

    /// With the job's share of the node, the step is fenced in.
    pub fn launch_within(self: &Rc<Self>, step: StepId, owner: Uid, work: Work, share: Option<NodeShare>) {
        self.trace(DebugFlag::Steps, format_args!("launching step {step} for uid {owner}"));
        spawn_local(self.hold(step, owner).launch(work.into(), share));
        // The run may have been suspended while the step waited for the prolog.
        if self.state.borrow().open.get(&step.run).is_some_and(|open| open.is_suspended) {
            self.command(step.run, |number| (number == step.number).then_some(Command::Suspend));
        }
    }

    fn hold(self: &Rc<Self>, step: StepId, owner: Uid) -> Escort {
        let (sender, mailbox) = unbounded_channel();
        self.state.borrow_mut().steps.insert(step, Held { owner, journal: None, stage: Stage::Live(sender) });
        Escort::new(Rc::clone(self), step, owner, mailbox)
    }

    pub fn note_journal(&self, step: StepId, path: PathBuf) {
        self.state.borrow_mut().steps.entry(step).and_modify(|held| held.journal = Some(path));
    }

    pub fn ended(self: &Rc<Self>, step: StepId, outcome: StepOutcome, Aftermath { usage, unkillable, .. }: Aftermath) {
        self.note_unkillable(step, &unkillable);
        usage.iter().for_each(|usage| log_usage(step, usage));
        match &outcome {
            StepOutcome::NodeFault(cause) => tracing::error!("cannot launch step {step}: {cause}"),
            _ => self.trace(DebugFlag::Steps, format_args!("step {step} has ended: {outcome:?}")),
        }
        self.state
            .borrow_mut()
            .steps
            .entry(step)
            .and_modify(|held| held.stage = Stage::Ended(outcome.clone(), usage.clone()));
        self.report(Report::StepEnded(step, outcome, usage));
        self.report_if_cleared(step.run);
    }

    pub fn report(&self, report: Report) {
        if let Some(reports) = &mut self.state.borrow_mut().reports {
            reports.push(report);
            self.has_reports.notify_one();
        }
    }

    fn report_if_cleared(self: &Rc<Self>, run: RunId) {
        if self.state.borrow().is_live(run) || !self.state.borrow_mut().clearing.remove(&run) {
            return;
        }
        if self.enclosures.has(run) {
            let node = Rc::clone(self);
            spawn_local(async move {
                node.enclosures.remove(run).await;
                node.report(Report::Cleared(run));
            });
        } else {
            self.report(Report::Cleared(run));
        }
    }

    /// Fails with the newest epoch if this one is older.
    pub fn welcome(&self, epoch: Epoch, grant_key: Vec<u8>) -> Result<(), Epoch> {
        let mut state = self.state.borrow_mut();
        if epoch < state.epoch {
            return Err(state.epoch);
        }
        let ended = state.steps.iter().filter_map(|(&step, held)| match &held.stage {
            Stage::Ended(outcome, usage) => Some(Report::StepEnded(step, outcome.clone(), usage.clone())),
            Stage::Live(_) => None,
        });
        // It may have changed since the registration.
        state.reports = Some([Report::Unkillable(self.unkillables.first())].into_iter().chain(ended).collect());
        (state.epoch, state.grant_key) = (epoch, grant_key);
        state.open.clear();
        self.has_reports.notify_one();
        Ok(())
    }

    pub fn obey(self: &Rc<Self>, order: Order) {
        match order {
            Order::BeginRun { run, steps_over, awaits_prolog, share, owner } => {
                let runs = &mut self.state.borrow_mut().open;
                let open = runs.entry(run).or_insert(OpenRun {
                    share,
                    owner,
                    held_back: Some(Vec::new()),
                    ..OpenRun::default()
                });
                open.spent = open.spent.union(&steps_over);
                if !awaits_prolog {
                    open.release_launches(Ok(()));
                }
                self.run_begun.notify_waiters();
            }
            Order::Launch(launch, program) => self.launch_script(launch, program),
            Order::RunScripts(launch) => scripts::launch(self, &launch),
            Order::Pulse => {}
            Order::Reboot(issued) => super::power::reboot(self, issued),
            Order::SwitchFeatures(switch) => super::features::switch(self, switch),
            Order::CheckHealth => self.health_check_allowed.notify_one(),
            Order::Signal(run, signal, target) => self.command(run, |step| signal_for(step, signal, target)),
            Order::Suspend(run) => self.pause(run, true),
            Order::Resume(run) => self.pause(run, false),
            Order::Notify(run, text) => {
                self.command(run, |step| (step == StepNumber::Batch).then(|| Command::Notify(text.clone())))
            }
            Order::EndStep(step, cause) => self.end_step(step, cause),
            Order::EndRun(run, cause) => {
                self.state.borrow_mut().close(run);
                self.state.borrow_mut().clearing.insert(run);
                self.command(run, |_| Some(Command::End(cause)));
                self.report_kept_shell(run);
                self.report_if_cleared(run);
            }
            Order::Reconfigure => self.reload_wanted.notify_one(),
            Order::Tune(tuning) => self.tune(&tuning),
            Order::Dismissed => self.state.borrow_mut().is_dismissed = true,
            Order::Forget(step) => self.forget(step),
            // It follows every order that the registration called for.
            Order::Alive => self.sweep_enclosures(),
            // These are about the connection, which has dealt with them.
            Order::Welcome { .. } | Order::Unwelcome(_) | Order::Shutdown => {}
        }
    }

    fn launch_script(self: &Rc<Self>, launch: BatchLaunch, program: BatchProgram) {
        let step = launch.job.run().map(|run| StepId { run: run.id, number: StepNumber::Batch });
        if let Some(step) = step.filter(|step| !self.state.borrow().steps.contains_key(step)) {
            self.launch(step, program.user.uid, Work::Script(launch, program));
        }
    }

    fn pause(&self, run: RunId, is_suspended: bool) {
        self.state.borrow_mut().open.entry(run).and_modify(|open| open.is_suspended = is_suspended);
        self.command(run, |_| Some(if is_suspended { Command::Suspend } else { Command::Resume }));
    }

    /// A prolog or an epilog takes no command.
    fn command(&self, run: RunId, command_for: impl Fn(StepNumber) -> Option<Command>) {
        let state = self.state.borrow();
        for (step, mailbox) in state.live(run).filter(|(step, _)| !step.is_site_script()) {
            if let Some(command) = command_for(step) {
                let _ = mailbox.send(Mail::Command(command));
            }
        }
    }

    fn end_step(&self, step: StepId, cause: EndCause) {
        let never_started = || Held { owner: Uid::ROOT, journal: None, stage: Stage::Ended(KILLED, None) };
        let (outcome, usage) = match &self.state.borrow_mut().steps.entry(step).or_insert_with(never_started).stage {
            Stage::Live(mailbox) => return drop(mailbox.send(Mail::Command(Command::End(cause)))),
            Stage::Ended(outcome, usage) => (outcome.clone(), usage.clone()),
        };
        self.report(Report::StepEnded(step, outcome, usage));
    }

    /// The controller's answer lets it be forgotten.
    fn report_kept_shell(&self, run: RunId) {
        let step = StepId { run, number: StepNumber::Interactive };
        if self.state.borrow().steps.get(&step).is_some_and(|held| matches!(held.stage, Stage::Ended(..))) {
            self.end_step(step, EndCause::Finished);
        }
    }

    fn forget(&self, step: StepId) {
        let mut state = self.state.borrow_mut();
        if let Some(Held { stage: Stage::Live(_), .. }) = state.steps.get(&step) {
            return;
        }
        match (state.open.get_mut(&step.run).map(|open| &mut open.spent), step.number) {
            (Some(spent), StepNumber::Numbered(number) | StepNumber::Part(number, _)) => drop(spent.insert(number)),
            // Only its journal tells a later daemon that its grant is spent, so it is kept while the run is open.
            (Some(_), StepNumber::Interactive) => return,
            _ => {}
        }
        if let Some(Err(error)) = state.steps.remove(&step).and_then(|held| held.journal).map(fs::remove_file)
            && error.kind() != io::ErrorKind::NotFound
        {
            tracing::error!("cannot remove the journal of step {step}: {error}");
        }
    }
}

fn log_usage(step: StepId, usage: &Usage) {
    let seconds = (usage.user_time + usage.system_time).as_secs_f64();
    let memory = usage.figures.get(&Measure::Memory).map_or(0, |figure| figure.most.value >> 20);
    tracing::debug!("step {step} has used {seconds:.2} s of CPU and at most {memory} MiB in one task");
}

fn signal_for(step: StepNumber, signal: Signal, target: SignalTarget) -> Option<Command> {
    match target {
        SignalTarget::Steps => (step != StepNumber::Batch).then_some(Command::SignalAll(signal)),
        SignalTarget::BatchShell => (step == StepNumber::Batch).then_some(Command::SignalLeaders(signal)),
        SignalTarget::Full => Some(Command::SignalAll(signal)),
        SignalTarget::Step(wanted) => (step == wanted).then_some(Command::SignalAll(signal)),
    }
}
