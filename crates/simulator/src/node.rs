//! A node that keeps `slurmd`'s side of the protocol, and runs nothing.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use sluice_config::GresConf;
use sluice_model::derived::ScriptKind;
use sluice_model::grammar::{Signal, TaskSet};
use sluice_model::message::{Introduction, Joining, Order, Registration, Report, StepOutcome, Unkillable};
use sluice_model::{
    EndCause, Exit, GresUnit, Machine, NodeSpec, Nonce, RunId, Shared, StepId, StepNumber, Text, Timestamp,
};

use crate::SiteScripts;

/// What an emulated job, prolog or epilog does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Script {
    pub seconds: u32,
    pub exit_code: u8,
}

impl Script {
    pub fn text(self) -> Text {
        format!("{} {}", self.seconds, self.exit_code).into()
    }

    pub(crate) fn end_from(self, start: Timestamp) -> Timestamp {
        start + Duration::from_secs(self.seconds.into())
    }

    fn read(text: &Text) -> Option<Self> {
        let (seconds, exit_code) = str::from_utf8(text).ok()?.split_once(' ')?;
        Some(Self { seconds: seconds.parse().ok()?, exit_code: exit_code.parse().ok()? })
    }
}

pub(crate) struct Node {
    /// Of a dynamic node.
    pub joining: Option<Joining>,
    spec: NodeSpec,
    /// What it registers with.
    pub gres: Vec<GresUnit>,
    /// Those of `helpers.conf` that are active.
    pub features: Vec<sluice_model::Name>,
    incarnation: u8,
    daemon_started: Timestamp,
    pub steps: BTreeMap<StepId, Process>,
    /// The runs in which steps may start.
    pub open: BTreeMap<RunId, OpenRun>,
    /// The runs whose `EndRun` is not answered yet.
    clearing: BTreeSet<RunId>,
    pub scripts: SiteScripts,
    pub unkillable: Option<Unkillable>,
    /// How the next batch script ends, at once and whatever its text says.
    pub mishap: Option<StepOutcome>,
    pub health_checks: usize,
    /// Each run that it was told of, and whether steps of it could ever start.
    pub begun: BTreeMap<RunId, bool>,
    /// `None` while there is no connection.
    pub wire: Option<Wire>,
    /// The scripts that it started, and those that ran to their own end.
    pub started: Vec<Shared<sluice_model::Job>>,
    pub finished: BTreeMap<RunId, Exit>,
    pub signals: Vec<(RunId, Signal)>,
}

/// The messages on their way. A connection that breaks loses them.
#[derive(Default)]
pub(crate) struct Wire {
    pub orders: VecDeque<Order>,
    pub reports: VecDeque<Report>,
    pub far_end: FarEnd,
    /// Until its welcome has arrived, the node reports nothing.
    is_welcome: bool,
    /// The steps that its registration named.
    pub registered: Vec<StepId>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum FarEnd {
    /// The registration on the connection of this number is not committed yet.
    Registering(u64),
    #[default]
    Leader,
    /// Its orders still arrive, and it hears nothing.
    Deposed,
}

#[derive(Default)]
pub(crate) struct OpenRun {
    /// The numbers of the steps that may not start again.
    spent: TaskSet,
    has_had_prolog: bool,
    is_suspended: bool,
}

#[derive(Clone)]
pub(crate) enum Process {
    Running {
        until: Timestamp,
        exit: Exit,
    },
    Stopped {
        left: Duration,
        exit: Exit,
    },
    /// `SiteScripts` knows when it ends.
    SiteScript,
    Ended(StepOutcome),
}

impl Node {
    pub fn new(spec: NodeSpec, gres_conf: &GresConf, now: Timestamp) -> Self {
        let (steps, started, finished, signals) = Default::default();
        let (open, clearing, scripts, unkillable, health_checks, begun) = Default::default();
        Self {
            gres: gres_conf.merge(&spec, Vec::new()).devices.into_iter().map(|device| device.unit).collect(),
            spec,
            features: Vec::new(),
            incarnation: 0,
            joining: None,
            daemon_started: now,
            steps,
            open,
            mishap: None,
            clearing,
            scripts,
            unkillable,
            health_checks,
            begun,
            wire: None,
            started,
            finished,
            signals,
        }
    }

    pub fn holds_nothing(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn has_rebooted(&self) -> bool {
        self.incarnation > 0
    }

    pub fn is_connected(&self) -> bool {
        self.wire.as_ref().is_some_and(|wire| wire.far_end != FarEnd::Deposed)
    }

    pub fn takes_orders(&self) -> bool {
        self.wire.as_ref().is_some_and(|wire| wire.far_end == FarEnd::Leader)
    }

    /// The steps go on, and the new daemon finds them in the spool.
    pub fn restart_daemon(&mut self, now: Timestamp) {
        (self.daemon_started, self.wire) = (now, None);
        self.open.clear();
        self.clearing.clear();
    }

    pub fn reboot(&mut self, now: Timestamp) {
        self.restart_daemon(now);
        self.incarnation = self.incarnation.wrapping_add(1);
        self.steps.clear();
        self.scripts.kill_all();
        self.unkillable = None;
    }

    pub fn registration(&self) -> Registration {
        let NodeSpec { cpus, memory, tmp_disk, .. } = self.spec;
        Registration {
            node: self.spec.name.clone(),
            incarnation: Nonce([self.incarnation; 16]),
            machine: Machine {
                cpus,
                memory,
                tmp_disk,
                features: Some(Ok(self.features.clone())),
                gres: self.gres.clone(),
                daemon_started: self.daemon_started,
                ..Machine::default()
            },
            load: Default::default(),
            steps: self.steps.keys().copied().collect(),
            unkillable: self.unkillable,
            introduction: Introduction { joining: self.joining.clone(), ..Introduction::default() },
            address: Some(format!("10.0.0.{}", self.incarnation).into()),
            host_name: None,
        }
    }

    pub fn report(&mut self, report: Report) {
        if let Some(wire) = self.wire.as_mut().filter(|wire| wire.is_welcome) {
            wire.reports.push_back(report);
        }
    }

    pub fn next_order(&mut self) -> Option<Order> {
        self.wire.as_mut()?.orders.pop_front()
    }

    pub fn next_report(&mut self) -> Option<Report> {
        self.wire.as_mut().filter(|wire| wire.far_end == FarEnd::Leader)?.reports.pop_front()
    }

    pub fn next_exit(&self) -> Option<Timestamp> {
        let running = self.steps.values().filter_map(|process| match process {
            Process::Running { until, .. } => Some(*until),
            Process::Stopped { .. } | Process::SiteScript | Process::Ended(_) => None,
        });
        running.chain(self.scripts.next_exit()).min()
    }

    pub fn advance(&mut self, now: Timestamp) {
        for (id, process) in self.steps.clone() {
            if let Process::Running { until, exit } = process
                && until <= now
            {
                self.finish(id, StepOutcome::Exited(exit));
            }
        }
        for (run, kind, exit) in self.scripts.advance(now) {
            let number = if kind == ScriptKind::Prolog { StepNumber::Prolog } else { StepNumber::Epilog };
            self.end(StepId { run, number }, StepOutcome::Exited(exit));
            self.report_if_cleared(run);
        }
    }

    pub fn obey(&mut self, order: Order, now: Timestamp) {
        match order {
            Order::Launch(launch, program) => {
                let (Some(run), Some(script)) = (launch.job.run(), Script::read(&program.script)) else { return };
                let id = StepId { run: run.id, number: StepNumber::Batch };
                if !self.steps.contains_key(&id) {
                    self.started.push(launch.job.clone());
                    match self.mishap.take() {
                        Some(outcome) => self.finish(id, outcome),
                        None => self.start(id, script, now),
                    }
                }
            }
            Order::Welcome { .. } => self.welcome(),
            Order::BeginRun { run, steps_over, awaits_prolog, .. } => {
                *self.begun.entry(run).or_default() |= !awaits_prolog;
                let open = self.open.entry(run).or_default();
                open.spent = open.spent.union(&steps_over);
                open.has_had_prolog |= !awaits_prolog;
            }
            Order::RunScripts(launch) => {
                let kind =
                    if launch.step.number == StepNumber::Prolog { ScriptKind::Prolog } else { ScriptKind::Epilog };
                self.steps.entry(launch.step).or_insert_with(|| {
                    self.scripts.start(launch.step.run, kind, now);
                    Process::SiteScript
                });
            }
            Order::Pulse => {}
            Order::CheckHealth => self.health_checks += 1,
            Order::Suspend(run) => {
                self.open.entry(run).and_modify(|open| open.is_suspended = true);
                self.change_processes(run, |process| match process {
                    Process::Running { until, exit } => Process::Stopped { left: until.since(now), exit },
                    other => other,
                });
            }
            Order::Resume(run) => {
                self.open.entry(run).and_modify(|open| open.is_suspended = false);
                self.change_processes(run, |process| match process {
                    Process::Stopped { left, exit } => Process::Running { until: now + left, exit },
                    other => other,
                });
            }
            Order::Signal(run, signal, _) => self.signals.push((run, signal)),
            Order::EndStep(id, cause) => self.kill(id, cause),
            Order::EndRun(run, cause) => {
                self.open.remove(&run);
                let of_run: Vec<StepId> = self.steps.keys().filter(|id| id.run == run).copied().collect();
                of_run.into_iter().for_each(|id| self.kill(id, cause));
                self.clearing.insert(run);
                self.report_if_cleared(run);
            }
            Order::Forget(id) => {
                self.steps.remove(&id);
                if let Some((open, number)) = self.open.get_mut(&id.run).zip(id.number.numbered()) {
                    open.spent.insert(number);
                }
            }
            _ => {}
        }
    }

    fn welcome(&mut self) {
        self.open.clear();
        // It registers anew, as the controller ends only the steps that it was told of.
        self.wire.take_if(|wire| !wire.is_welcome && self.steps.keys().any(|id| !wire.registered.contains(id)));
        self.wire.iter_mut().for_each(|wire| wire.is_welcome = true);
        self.report(Report::Unkillable(self.unkillable));
        for (id, process) in self.steps.clone() {
            if let Process::Ended(outcome) = process {
                self.report(Report::StepEnded(id, outcome, None));
            }
        }
    }

    /// For `srun`. Returns whether the tasks have started.
    pub fn launch_tasks(&mut self, id: StepId, script: Script, now: Timestamp) -> bool {
        let is_spent = |open: &OpenRun| id.number.numbered().is_some_and(|number| open.spent.contains(number));
        let is_open = self.open.get(&id.run).is_some_and(|open| open.has_had_prolog && !is_spent(open));
        let starts = is_open && !self.steps.contains_key(&id);
        if starts {
            self.start(id, script, now);
        }
        starts
    }

    fn start(&mut self, id: StepId, script: Script, now: Timestamp) {
        self.steps.insert(id, Process::Running { until: script.end_from(now), exit: Exit::Code(script.exit_code) });
        if self.open.get(&id.run).is_some_and(|open| open.is_suspended) {
            self.obey(Order::Suspend(id.run), now);
        }
    }

    /// The step ends by itself.
    fn finish(&mut self, id: StepId, outcome: StepOutcome) {
        if let (StepNumber::Batch, StepOutcome::Exited(exit)) = (id.number, &outcome) {
            self.finished.insert(id.run, *exit);
        }
        self.end(id, outcome);
    }

    fn report_if_cleared(&mut self, run: RunId) {
        let is_busy = self.steps.iter().any(|(id, process)| id.run == run && !matches!(process, Process::Ended(_)));
        if !is_busy && self.clearing.remove(&run) {
            self.report(Report::Cleared(run));
        }
    }

    fn change_processes(&mut self, run: RunId, change: impl Fn(Process) -> Process) {
        self.steps
            .iter_mut()
            .filter(|(id, _)| id.run == run)
            .for_each(|(_, process)| *process = change(process.clone()));
    }

    fn kill(&mut self, id: StepId, cause: EndCause) {
        if !matches!(self.steps.get(&id), Some(Process::SiteScript | Process::Ended(_))) {
            let signal = if cause == EndCause::Killed { Signal::KILL } else { Signal::TERM };
            self.end(id, StepOutcome::Exited(Exit::Signal(signal)));
        }
    }

    fn end(&mut self, id: StepId, outcome: StepOutcome) {
        self.steps.insert(id, Process::Ended(outcome.clone()));
        self.report(Report::StepEnded(id, outcome, None));
    }
}
