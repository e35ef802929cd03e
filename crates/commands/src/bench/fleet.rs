//! Emulated nodes. They keep `slurmd`'s side of the protocol, share connections as behind a relay, and run nothing.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use sluice_model::grammar::{Megabytes, Signal};
use sluice_model::message::{Channel, FromRelay, Order, Registration, Report, Request, StepOutcome, ToRelay};
use sluice_model::{
    Exit, GPU, GresUnit, Job, Load, Machine, Measure, Name, Nonce, Reading, StepId, StepNumber, Text, Timestamp, Usage,
};
use sluice_protocol::{Error, Sender};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, sleep_until};

use super::controller::Controller;
use super::jobs;
use super::wire::Dialler;

pub const CPUS: u32 = 64;
pub const MEMORY: Megabytes = Megabytes(256_000);
const MOST_GPUS: u64 = 1024;
const IDLE_LOAD: Load = Load { cpu: 0, free_memory: MEMORY, power: None };
/// What `slurmd` measures of any step.
const MEASURED: [Measure; 6] =
    [Measure::CpuTime, Measure::Memory, Measure::VirtualMemory, Measure::Pages, Measure::Read, Measure::Written];
/// Those of `slurmd`, between its attempts to connect.
const FIRST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobLength {
    /// A script exits as soon as it is launched.
    Instant,
    /// It runs until the controller ends it.
    Endless,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub nodes: u64,
    pub connections: u64,
    pub job_length: JobLength,
}

impl Layout {
    pub fn new(nodes: u64, job_length: JobLength) -> Self {
        const NODES_PER_CONNECTION: u64 = 1000;
        Self { nodes, connections: nodes.div_ceil(NODES_PER_CONNECTION), job_length }
    }
}

/// How often something has happened, and when it last did.
#[derive(Default)]
pub struct Counter(Cell<(u64, Option<Instant>)>);

impl Counter {
    fn add(&self) {
        self.0.set((self.count() + 1, Some(Instant::now())));
    }

    pub fn count(&self) -> u64 {
        self.0.get().0
    }

    pub fn last_after(&self, start: Instant) -> Duration {
        self.0.get().1.map_or(Duration::ZERO, |last| last.saturating_duration_since(start))
    }
}

/// What the nodes have heard.
pub struct Tally {
    pub welcomes: Counter,
    pub answered_heartbeats: Counter,
    /// Once for each node of a job.
    pub begun: Counter,
    /// Each job counts once in the first, and any further time in the second.
    pub launched: Counter,
    pub launched_again: Counter,
    /// Gets a permit for each script whose end is committed.
    pub room: Semaphore,
    pub complaint: RefCell<Option<Text>>,
    /// One bit for each job's number.
    seen: RefCell<Vec<u8>>,
}

impl Tally {
    fn note_launch(&self, job: &Job) {
        let Some(number) = jobs::number_of(job) else { return };
        let (mut seen, byte, bit) = (self.seen.borrow_mut(), (number / 8) as usize, 1 << (number % 8));
        if seen.len() <= byte {
            seen.resize(byte + 1, 0);
        }
        let counter = if seen[byte] & bit == 0 { &self.launched } else { &self.launched_again };
        counter.add();
        seen[byte] |= bit;
    }
}

/// The nodes go when it is dropped.
pub struct Fleet {
    pub tally: Rc<Tally>,
    _relays: JoinSet<()>,
}

impl Fleet {
    pub fn start(dialler: &Dialler, layout: Layout, controller: &Controller) -> Self {
        let (welcomes, answered_heartbeats, begun, launched, launched_again, complaint, seen) = Default::default();
        let room = Semaphore::new(0);
        let tally =
            Rc::new(Tally { welcomes, answered_heartbeats, begun, launched, launched_again, room, complaint, seen });
        let (connections, mut relays) = (layout.connections.min(layout.nodes), JoinSet::new());
        // Neighbours do not register or beat in turn, which would be cheaper for the controller than what happens.
        let mut numbers: Vec<u64> = (1..=layout.nodes).collect();
        fastrand::shuffle(&mut numbers);
        for first in 0..connections {
            let numbers = numbers.iter().skip(first as usize).step_by(connections as usize);
            let nodes: Vec<_> = numbers.map(|it| Node { name: format!("n{it}").into(), scripts: Vec::new() }).collect();
            // The heartbeats of all nodes are spread evenly, so that none arrive together by design.
            let beat_interval = controller.settings.heartbeat_period().div_f64(nodes.len() as f64);
            let first_beat = beat_interval.mul_f64(first as f64 / connections as f64);
            let (tally, machine, job_length) = (tally.clone(), machine(&controller.gres), layout.job_length);
            let relay = Relay { nodes, tally, machine, job_length, beat_interval, first_beat };
            relays.spawn_local(relay.run(dialler.clone()));
        }
        Self { tally, _relays: relays }
    }
}

/// With no moment it never returns.
async fn reach(moment: Option<Instant>) -> Instant {
    let Some(moment) = moment else { return std::future::pending().await };
    sleep_until(moment.into()).await;
    moment
}

/// It has all that slurm.conf promises, with the GPUs as devices.
fn machine(promised: &[GresUnit]) -> Machine {
    let (gpus, others): (Vec<_>, Vec<_>) = promised.iter().cloned().partition(|unit| unit.name.as_str() == GPU);
    let one_by_one = gpus.iter().flat_map(|unit| (0..unit.count.min(MOST_GPUS)).map(move |_| unit));
    let devices = one_by_one.zip(0..).map(|(unit, index)| GresUnit { index: Some(index), count: 1, ..unit.clone() });
    Machine {
        cpus: CPUS,
        sockets: 1,
        cores_per_socket: CPUS,
        threads_per_core: 1,
        memory: MEMORY,
        architecture: std::env::consts::ARCH.into(),
        operating_system: "Linux (emulated)".into(),
        booted: Timestamp::now(),
        daemon_started: Timestamp::now(),
        gres: devices.chain(others).collect(),
        ..Machine::default()
    }
}

struct Node {
    name: Name,
    /// Those that it has not been told to forget, each with its exit if it has ended.
    scripts: Vec<(StepId, Option<Exit>)>,
}

impl Node {
    fn end_of(&self, step: StepId, exit: Exit) -> Report {
        let mut usage = Usage { tasks: 1, ..Usage::default() };
        for measure in MEASURED {
            usage.note(measure, Reading { value: step.run.job.0.into(), task: Some(0), node: self.name.clone() });
        }
        Report::StepEnded(step, StepOutcome::Exited(exit), Some(usage.into()))
    }
}

/// A node's channel is its place in the list.
struct Relay {
    nodes: Vec<Node>,
    tally: Rc<Tally>,
    machine: Machine,
    job_length: JobLength,
    beat_interval: Duration,
    first_beat: Duration,
}

impl Relay {
    async fn run(mut self, dialler: Dialler) {
        let mut pause = FIRST_PAUSE;
        loop {
            _ = self.converse(&dialler).await;
            sleep(pause.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    async fn converse(&mut self, dialler: &Dialler) -> Result<(), Error> {
        let (mut receiver, mut sender) = dialler.connect().await?;
        self.register(&mut sender)?;
        // As with `slurmd`, heartbeats begin once the controller has answered.
        let mut next_beat = None;
        let mut beating = (0..self.nodes.len() as u64).map(Channel).cycle();
        loop {
            tokio::select! {
                flushed = sender.flush(), if sender.queued_bytes() > 0 => flushed?,
                first = receiver.receive::<ToRelay>() => {
                    next_beat.get_or_insert_with(|| Instant::now() + self.first_beat);
                    let mut next = Some(first?.ok_or(Error::Closed)?);
                    while let Some(message) = next {
                        match message {
                            ToRelay::Order(channel, order) => self.obey(channel, order, &mut sender)?,
                            ToRelay::Close(_) => return Err(Error::Closed),
                            ToRelay::Pulse => {}
                        }
                        next = receiver.buffered()?;
                    }
                }
                due = reach(next_beat) => if let Some(channel) = beating.next() {
                    sender.queue(&FromRelay::Report(channel, Report::Heartbeat(IDLE_LOAD)))?;
                    next_beat = Some(due + self.beat_interval);
                },
            }
        }
    }

    fn register(&self, sender: &mut Sender) -> Result<(), Error> {
        sender.queue(&Request::Relay)?;
        for (channel, node) in (0..).map(Channel).zip(&self.nodes) {
            let registration = Registration {
                node: node.name.clone(),
                incarnation: Nonce::default(),
                machine: self.machine.clone(),
                load: IDLE_LOAD,
                steps: node.scripts.iter().map(|(step, _)| *step).collect(),
                unkillable: None,
                introduction: Default::default(),
                address: None,
                host_name: Some(node.name.clone()),
            };
            sender.queue(&FromRelay::Open(channel, registration.into()))?;
            for (step, exit) in node.scripts.iter().filter_map(|(step, exit)| Some((*step, (*exit)?))) {
                sender.queue(&FromRelay::Report(channel, node.end_of(step, exit)))?;
            }
        }
        Ok(())
    }

    fn obey(&mut self, channel: Channel, order: Order, sender: &mut Sender) -> Result<(), Error> {
        let (Some(node), tally) = (self.nodes.get_mut(channel.0 as usize), &self.tally) else { return Ok(()) };
        let mut report = |report| sender.queue(&FromRelay::Report(channel, report));
        match order {
            Order::Welcome { .. } => tally.welcomes.add(),
            Order::Unwelcome(why) => _ = tally.complaint.replace(Some(why)),
            Order::Alive => tally.answered_heartbeats.add(),
            Order::BeginRun { .. } => tally.begun.add(),
            Order::Launch(launch, _) => {
                let Some(run) = launch.job.run() else { return Ok(()) };
                let step = StepId { run: run.id, number: StepNumber::Batch };
                if node.scripts.iter().all(|(held, _)| *held != step) {
                    tally.note_launch(&launch.job);
                    let exit = (self.job_length == JobLength::Instant).then_some(Exit::SUCCESS);
                    node.scripts.push((step, exit));
                    exit.map_or(Ok(()), |exit| report(node.end_of(step, exit)))?;
                }
            }
            Order::RunScripts(launch) => {
                report(Report::StepEnded(launch.step, StepOutcome::Exited(Exit::SUCCESS), None))?;
            }
            Order::EndRun(run, _) => {
                if let Some(script) = node.scripts.iter_mut().find(|(step, exit)| step.run == run && exit.is_none()) {
                    let (step, exit) = (script.0, *script.1.insert(Exit::Signal(Signal::TERM)));
                    report(node.end_of(step, exit))?;
                }
                report(Report::Cleared(run))?;
            }
            Order::Forget(step) => {
                tally.room.add_permits(node.scripts.extract_if(.., |(held, _)| *held == step).count());
            }
            _ => {}
        }
        Ok(())
    }
}
