//! A node that keeps `slurmd`'s side of the protocol, and runs nothing.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use sluice_config::GresConf;
use sluice_model::derived::ScriptKind;
use sluice_model::grammar::Signal;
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
    incarnation: u8,
    daemon_started: Timestamp,
    steps: BTreeMap<StepId, Process>,
    suspended: BTreeSet<RunId>,
    /// The runs whose `EndRun` is not answered yet.
    clearing: BTreeSet<RunId>,
    pub scripts: SiteScripts,
    pub unkillable: Option<Unkillable>,
    pub health_checks: usize,
    /// Each run that it was told of, and whether steps of it could ever start.
    pub begun: BTreeMap<RunId, bool>,
    /// `None` while there is no connection.
    pub wire: Option<Wire>,
    /// The scripts that it started, and those that ran to their own end.
    pub started: Vec<Shared<sluice_model::Job>>,
    pub finished: Vec<(RunId, Exit)>,
    pub signals: Vec<(RunId, Signal)>,
}

/// The messages on their way. A connection that breaks loses them.
#[derive(Default)]
pub(crate) struct Wire {
    pub orders: VecDeque<Order>,
    pub reports: VecDeque<Report>,
}

#[derive(Clone, Copy)]
enum Process {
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
    Ended(Exit),
}

impl Node {
    pub fn new(spec: NodeSpec, gres_conf: &GresConf, now: Timestamp) -> Self {
        let (steps, started, finished, signals) = Default::default();
        let (suspended, clearing, scripts, unkillable, health_checks, begun) = Default::default();
        Self {
            gres: gres_conf.merge(&spec, Vec::new()).devices.into_iter().map(|device| device.unit).collect(),
            spec,
            incarnation: 0,
            joining: None,
            daemon_started: now,
            steps,
            suspended,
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

    pub fn reboot(&mut self, now: Timestamp) {
        (self.incarnation, self.daemon_started, self.wire) = (self.incarnation.wrapping_add(1), now, None);
        self.steps.clear();
        self.scripts.kill_all();
        self.unkillable = None;
    }

    pub fn connect(&mut self) -> Registration {
        let ended = self.steps.iter().filter_map(|(id, process)| match process {
            Process::Ended(exit) => Some(Report::StepEnded(*id, StepOutcome::Exited(*exit), None)),
            Process::Running { .. } | Process::Stopped { .. } | Process::SiteScript => None,
        });
        self.wire = Some(Wire { orders: VecDeque::new(), reports: ended.collect() });
        let NodeSpec { cpus, memory, tmp_disk, .. } = self.spec;
        Registration {
            node: self.spec.name.clone(),
            incarnation: Nonce([self.incarnation; 16]),
            machine: Machine {
                cpus,
                memory,
                tmp_disk,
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
        if let Some(wire) = &mut self.wire {
            wire.reports.push_back(report);
        }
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
                self.finished.push((id.run, exit));
                self.end(id, exit);
            }
        }
        for (run, kind, exit) in self.scripts.advance(now) {
            let number = if kind == ScriptKind::Prolog { StepNumber::Prolog } else { StepNumber::Epilog };
            self.end(StepId { run, number }, exit);
            self.report_if_cleared(run);
        }
    }

    pub fn obey(&mut self, order: Order, now: Timestamp) {
        match order {
            Order::Launch(launch, program) => {
                let (Some(run), Some(script)) = (launch.job.run(), Script::read(&program.script)) else { return };
                self.steps.entry(StepId { run: run.id, number: StepNumber::Batch }).or_insert_with(|| {
                    self.started.push(launch.job.clone());
                    Process::Running { until: script.end_from(now), exit: Exit::Code(script.exit_code) }
                });
                if self.suspended.contains(&run.id) {
                    self.obey(Order::Suspend(run.id), now);
                }
            }
            Order::BeginRun { run, awaits_prolog, .. } => *self.begun.entry(run).or_default() |= !awaits_prolog,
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
                self.suspended.insert(run);
                self.change_processes(run, |process| match process {
                    Process::Running { until, exit } => Process::Stopped { left: until.since(now), exit },
                    other => other,
                });
            }
            Order::Resume(run) => {
                self.suspended.remove(&run);
                self.change_processes(run, |process| match process {
                    Process::Stopped { left, exit } => Process::Running { until: now + left, exit },
                    other => other,
                });
            }
            Order::Signal(run, signal, _) => self.signals.push((run, signal)),
            Order::EndStep(id, cause) => self.kill(id, cause),
            Order::EndRun(run, cause) => {
                let of_run: Vec<StepId> = self.steps.keys().filter(|id| id.run == run).copied().collect();
                of_run.into_iter().for_each(|id| self.kill(id, cause));
                self.clearing.insert(run);
                self.report_if_cleared(run);
            }
            Order::Forget(id) => _ = self.steps.remove(&id),
            _ => {}
        }
    }

    fn report_if_cleared(&mut self, run: RunId) {
        let is_busy = self.steps.iter().any(|(id, process)| id.run == run && !matches!(process, Process::Ended(_)));
        if !is_busy && self.clearing.remove(&run) {
            self.report(Report::Cleared(run));
        }
    }

    fn change_processes(&mut self, run: RunId, change: impl Fn(Process) -> Process) {
        self.steps.iter_mut().filter(|(id, _)| id.run == run).for_each(|(_, process)| *process = change(*process));
    }

    fn kill(&mut self, id: StepId, cause: EndCause) {
        if !matches!(self.steps.get(&id), Some(Process::SiteScript | Process::Ended(_))) {
            self.end(id, Exit::Signal(if cause == EndCause::Killed { Signal::KILL } else { Signal::TERM }));
        }
    }

    fn end(&mut self, id: StepId, exit: Exit) {
        self.steps.insert(id, Process::Ended(exit));
        self.report(Report::StepEnded(id, StepOutcome::Exited(exit), None));
    }
}
