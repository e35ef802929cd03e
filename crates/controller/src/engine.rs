//! The thread that owns the state. It applies the waiting inputs, schedules, and hands the result to the committer
//! whenever that is free.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use sluice_config::Config;
use sluice_core::{Attendance, Attended, BufferOutcome, Caller, Cluster, ControllerScript, Recovery};
use sluice_model::message::{Change, Order, Registration, Reply, Report};
use sluice_model::{
    BufferPool, Cause, Exit, Fingerprint, JobId, Name, ReceiptId, Shared, Text, Timestamp, TriggerEvents,
};
use sluice_store::OnDamage;
use tokio::sync::{mpsc, oneshot};

use crate::accounting::News;
use crate::committer::{Batch, Committer};
use crate::context::{Context, lock};
use crate::node_link::{Delivery, Link, LinkId};

/// How many inputs may wait. Past that, connections are not read until there is room.
pub(crate) const WAITING_INPUTS: usize = 4096;
/// The longest sleep, so that a clock which is set forward is noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// A longer gap between two turns means that the machine slept or the clock jumped.
const LONGEST_GAP: Duration = Duration::from_secs(5);
const PROBE_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) enum Input {
    Change {
        receipt: ReceiptId,
        /// Of a `Request::KeptChange`.
        fingerprint: Option<Fingerprint>,
        caller: Caller,
        change: Box<Change>,
        answer: oneshot::Sender<Reply>,
    },
    Received(ReceiptId),
    Reconfigure(Shared<Config>, oneshot::Sender<Reply>),
    Register(Box<Registration>, Link),
    Report(Name, LinkId, Report),
    LinkClosed(Name, LinkId),
    /// Any of the three before.
    FromNodes(Vec<Input>),
    Attend(Attended, Attendance),
    ScriptEnded(ControllerScript, Exit),
    BufferStaged(JobId, u64, Result<BufferOutcome, Text>),
    BufferPools(Vec<BufferPool>),
    /// Up to this serial.
    CompletionsDelivered(u64),
    Happened(TriggerEvents),
    /// For a refusal that takes one in Slurm.
    SkipJobId,
    /// Answered once it is committed.
    Accounting(News, oneshot::Sender<Reply>),
    Stop,
}

pub(crate) struct Engine {
    context: Arc<Context>,
    config: Shared<Config>,
    on_damage: OnDamage,
    inputs: mpsc::Receiver<Input>,
    committer: Committer,
    cluster: Cluster,
    last_turn: Timestamp,
    /// What waits for the next commit, beside the cluster's own output.
    answers: Vec<(oneshot::Sender<Reply>, Reply)>,
    new_links: Vec<Link>,
    /// Dynamic nodes, which join together once for each commit.
    newcomers: Vec<(Box<Registration>, Link)>,
    /// Each node's latest connection. Word from an earlier one is dropped.
    links: HashMap<Name, LinkId>,
    attendants: HashMap<Attended, usize>,
    is_stopping: bool,
}

impl Engine {
    pub fn new(
        context: Arc<Context>,
        config: Shared<Config>,
        on_damage: OnDamage,
        inputs: mpsc::Receiver<Input>,
        committer: Committer,
    ) -> Self {
        Self {
            cluster: Cluster::clone(&context.snapshot()),
            context,
            config,
            on_damage,
            inputs,
            committer,
            last_turn: Timestamp::now(),
            answers: Vec::new(),
            new_links: Vec::new(),
            newcomers: Vec::new(),
            links: HashMap::new(),
            attendants: HashMap::new(),
            is_stopping: false,
        }
    }

    /// Returns when told to stop, with everything committed, or when the store can no longer be read.
    pub async fn run(mut self) -> Result<(), sluice_store::Error> {
        let mut arrived = Vec::new();
        let mut has_news = true;
        while !self.is_stopping || has_news || self.committer.is_busy() {
            if has_news && !self.committer.is_busy() {
                self.hand_over();
                has_news = false;
            }
            let due = self.cluster.next_due().filter(|_| !self.committer.is_busy());
            let sleep = due.map_or(LONGEST_SLEEP, |due| due.since(Timestamp::now()).min(LONGEST_SLEEP));
            // While a commit is slow, the next batch stops growing at one queue's worth.
            let has_room = !self.is_stopping && self.answers.len() < WAITING_INPUTS;
            tokio::select! {
                biased;
                outcome = self.committer.outcome() => {
                    if let Err(error) = outcome {
                        self.ride_out(error).await?;
                        has_news = !self.is_stopping;
                    }
                    continue;
                }
                _ = self.inputs.recv_many(&mut arrived, WAITING_INPUTS), if has_room => {}
                () = tokio::time::sleep(sleep) => {}
            }
            // A discarded receipt is no news: it goes with the next commit. A stream of them must not stop the clock.
            let is_tidying = !arrived.is_empty() && arrived.iter().all(|input| matches!(input, Input::Received(_)));
            let is_tidying = is_tidying && Timestamp::now() < self.last_turn + sleep;
            if !is_tidying {
                self.set_clock();
            }
            self.cluster.set_history_backlog(self.context.accounting.backlog());
            arrived.drain(..).for_each(|input| self.apply(input));
            has_news |= !is_tidying;
        }
        Ok(())
    }

    fn set_clock(&mut self) {
        let now = Timestamp::now();
        if now.since(self.last_turn) > LONGEST_GAP {
            self.cluster.resume_at(now);
        }
        self.last_turn = now;
        self.cluster.advance(now);
    }

    fn apply(&mut self, input: Input) {
        match input {
            Input::Change { receipt, fingerprint, caller, change, answer } => {
                self.answers.push((answer, self.cluster.change_and_keep(receipt, fingerprint, &caller, *change)));
            }
            Input::Received(receipt) => self.cluster.discard_receipt(receipt),
            Input::Reconfigure(files, answer) => {
                let reply = self.cluster.reconfigure(files).map_or_else(Reply::Refused, |()| Reply::Done);
                self.config = self.cluster.files();
                self.answers.push((answer, reply));
            }
            Input::Register(registration, link) if registration.introduction.joining.is_some() => {
                self.newcomers.push((registration, link));
            }
            Input::Register(registration, link) => self.register(*registration, link),
            Input::Report(node, link, report) if self.links.get(&node) == Some(&link) => {
                let _call = self.context.statistics.begin_report(&report, self.context.slurmd_uid);
                self.cluster.report(&node, report);
            }
            Input::LinkClosed(node, link) if self.links.get(&node) == Some(&link) => {
                self.links.remove(&node);
                self.cluster.disconnected(&node);
            }
            Input::Report(..) | Input::LinkClosed(..) => {}
            Input::FromNodes(inputs) => inputs.into_iter().for_each(|input| self.apply(input)),
            Input::Attend(attended, attendance) => self.count_attendant(attended, attendance),
            Input::ScriptEnded(script, exit) => self.cluster.controller_script_ended(script, exit),
            Input::BufferStaged(job, call, result) => self.cluster.buffer_script_ended(job, call, result),
            Input::BufferPools(pools) => self.cluster.set_buffer_pools(pools),
            Input::CompletionsDelivered(last) => self.cluster.completions_delivered(last),
            Input::SkipJobId => _ = self.cluster.take_job_id(),
            Input::Happened(events) => self.cluster.pull_triggers(events),
            Input::Accounting(news, answer) => {
                match news {
                    News::Registry(registry) => self.cluster.set_registry(registry),
                    News::Changes(changes) => self.cluster.change_registry(changes),
                    News::LastJob(id) => self.cluster.continue_after(id),
                }
                self.answers.push((answer, Reply::Done));
            }
            Input::Stop => self.is_stopping = true,
        }
    }

    fn register(&mut self, registration: Registration, link: Link) {
        let node = registration.node.clone();
        match self.cluster.register(registration) {
            Ok(()) => {
                self.links.insert(node, link.id);
                self.new_links.push(link);
            }
            Err(why) => link.deliver(Delivery::Order(Order::Unwelcome(why.into()))),
        }
    }

    fn admit_newcomers(&mut self) {
        let mut newcomers = std::mem::take(&mut self.newcomers);
        newcomers.retain(|(_, link)| !link.is_closed());
        let verdicts = self.cluster.admit(&newcomers.iter().map(|(it, _)| &**it).collect::<Vec<_>>());
        for ((registration, link), verdict) in newcomers.into_iter().zip(verdicts) {
            match verdict {
                Ok(()) => self.register(*registration, link),
                Err(why) => link.deliver(Delivery::Order(Order::Unwelcome(why.into()))),
            }
        }
    }

    /// A client that reconnects can be there twice for a moment.
    fn count_attendant(&mut self, attended: Attended, attendance: Attendance) {
        let count = self.attendants.entry(attended).or_default();
        *count = if attendance == Attendance::Present { *count + 1 } else { count.saturating_sub(1) };
        if *count == 0 {
            self.attendants.remove(&attended);
        } else if attendance != Attendance::Present {
            return;
        }
        self.cluster.attend(attended, attendance);
    }

    fn hand_over(&mut self) {
        self.cluster.set_rank(self.context.term.rank);
        self.admit_newcomers();
        let work = self.context.statistics.settle(&mut self.cluster, &self.context.vitals);
        self.committer.start(Batch {
            has_finished_round: work.finished_round.is_some(),
            output: self.cluster.take_output(),
            snapshot: Arc::new(self.cluster.clone()),
            answers: std::mem::take(&mut self.answers),
            new_links: std::mem::take(&mut self.new_links),
        });
    }

    /// After a failed commit, the state in memory is ahead of the store's, so it is dropped. Those who waited for it
    /// lose their connection and ask again by key. Until the disk takes writes again, changes are refused, nodes are
    /// kept waiting, and reads see what the store holds.
    async fn ride_out(&mut self, error: sluice_store::Error) -> Result<(), sluice_store::Error> {
        tracing::error!("cannot save the state, so changes are refused for now: {error}");
        let refusal = Cause::CannotSave.because(format!("StateSaveLocation: {}", error.fault));
        self.context.vitals.note_failed_commit();
        self.answers.clear();
        self.new_links.clear();
        self.newcomers.clear();
        self.links.clear();
        self.reload()?;
        let mut probes = tokio::time::interval(PROBE_INTERVAL);
        probes.reset();
        while !self.is_stopping {
            tokio::select! {
                Some(input) = self.inputs.recv() => match input {
                    // The failed commit may yet count, or another leader may take the change. The client asks again.
                    Input::Change { .. } if !self.context.term.is_sure() => {}
                    Input::Change { receipt, fingerprint, answer, .. } => {
                        let earlier = self.cluster.receipt(receipt, fingerprint);
                        _ = answer.send(earlier.unwrap_or(Reply::Refused(refusal.clone())));
                    }
                    Input::Reconfigure(_, answer) => _ = answer.send(Reply::Refused(refusal.clone())),
                    Input::Attend(..) | Input::Stop => self.apply(input),
                    Input::Received(_) => {}
                    Input::Register(..) | Input::Report(..) | Input::LinkClosed(..) | Input::FromNodes(_) => {}
                    // The link breaks, and the next one repeats it.
                    Input::Accounting(..) => {}
                    // The reloaded state has it run again.
                    Input::ScriptEnded(..) | Input::BufferStaged(..) => {}
                    // The next one says it again.
                    Input::BufferPools(_) | Input::CompletionsDelivered(_) => {}
                    Input::Happened(_) | Input::SkipJobId => {}
                },
                _ = probes.tick() => if lock(&self.context.store).probe().is_ok() {
                    tracing::info!("the state can be saved again");
                    // The probe may have carried the failed commit through, with its history.
                    let store = lock(&self.context.store);
                    self.context.accounting.note_outbox(store.outbox());
                    drop(store);
                    return self.reload();
                },
            }
        }
        Ok(())
    }

    fn reload(&mut self) -> Result<(), sluice_store::Error> {
        let records = lock(&self.context.store).load(self.on_damage)?;
        self.last_turn = Timestamp::now();
        self.cluster = Cluster::recover(self.config.clone(), records, Recovery::Everything, self.last_turn);
        self.attendants.keys().for_each(|attended| self.cluster.attend(*attended, Attendance::Present));
        self.context.publish(Arc::new(self.cluster.clone()), None);
        self.context.freshness.note(crate::freshness::Touched::ALL);
        self.context.topics.announce_all();
        Ok(())
    }
}
