//! The whole state, and the ways in.

use std::time::Duration;

use imbl::{OrdMap, OrdSet};
use sluice_config::{Config, Settings};
use sluice_model::message::{Change, Rank, Reply};
use sluice_model::{
    Array, BlobId, Counters, Fingerprint, JobId, Keeping, Name, ReceiptId, RecordKey, Refusal, RunId, Shared, Step,
    StepId, Timestamp,
};
use sluice_scheduler::{Calendar, Decision, Ledger, Pool, Queue, SLICE, Site};

use crate::extensions::{buffers, cron, triggers};
use crate::life::dependency::Dependants;
use crate::life::{EpilogVariables, company};
use crate::output::Journal;
use crate::reservations::{self, Bookings};
use crate::state::{Jobs, KEPT_RECEIPT_LIFE, Nodes, Receipts, Specs, Timer, Timers};
use crate::{Caller, Effect, setup, verbs};

/// Starts made in one `settle`, so that a huge array on a huge cluster does not keep other inputs waiting.
const STARTS_PER_SETTLE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    InOrder,
    Backfill,
}

#[derive(Clone, Debug)]
pub struct Cluster {
    /// `files`, with the dynamic nodes.
    pub(crate) config: Shared<Config>,
    pub(crate) files: Shared<Config>,
    pub(crate) now: Timestamp,

    // The durable records.
    pub(crate) counters: Counters,
    pub(crate) jobs: Jobs,
    pub(crate) specs: Specs,
    pub(crate) arrays: OrdMap<JobId, Array>,
    pub(crate) steps: OrdMap<StepId, Shared<Step>>,
    pub(crate) nodes: Nodes,
    pub(crate) pools: Shared<Vec<Pool>>,
    pub(crate) edited_partitions: OrdSet<Name>,
    pub(crate) calendar: Calendar,
    pub(crate) receipts: Receipts,
    pub(crate) registry: sluice_model::accounting::Registry,
    pub(crate) triggers: triggers::Triggers,
    pub(crate) crontabs: OrdMap<sluice_model::Uid, Shared<sluice_model::Crontab>>,
    pub(crate) completions: OrdMap<u64, Shared<sluice_model::Completion>>,

    // What follows from them.
    pub(crate) ledger: Ledger,
    /// The past usage in it is durable too.
    pub(crate) accounts: sluice_scheduler::Accounts,
    pub(crate) upkeep: crate::accounts::Upkeep,
    pub(crate) queue: Queue,
    pub(crate) open_to_starts: Option<Shared<sluice_scheduler::NodeSet>>,
    pub(crate) dependants: Dependants,
    pub(crate) bookings: Bookings,
    pub(crate) buffers: buffers::Buffers,
    pub(crate) switchboard: crate::power::Switchboard,
    pub(crate) timers: Timers,
    pub(crate) blob_users: OrdMap<BlobId, u64>,
    pub(crate) epilog_variables: OrdMap<RunId, EpilogVariables>,

    pub(crate) journal: Journal,
    pub(crate) history_backlog: u64,
    has_starts_left: bool,
    /// Since the jobs that have yielded theirs were last looked at.
    pub(crate) has_freed_cpus: bool,
    /// Of the controller that runs it.
    rank: Rank,
}

/// Borrows only the fields that a decision reads, so that the queue can change meanwhile.
macro_rules! site {
    ($cluster:expr) => {
        sluice_scheduler::Site {
            now: $cluster.now,
            roster: &$cluster.jobs,
            settings: &$cluster.config.settings,
            inventory: &$cluster.nodes.inventory,
            pools: &$cluster.pools,
            ledger: &$cluster.ledger,
            registry: &$cluster.registry,
            accounts: &$cluster.accounts,
            calendar: &$cluster.calendar,
            in_service: &$cluster.nodes.in_service,
            ready: &$cluster.nodes.ready,
            power: &$cluster.nodes.power,
        }
    };
}
pub(crate) use site;

impl Cluster {
    pub(crate) fn without_jobs(config: Shared<Config>, nodes: Nodes, pools: Vec<Pool>, now: Timestamp) -> Self {
        Self {
            files: config.clone(),
            config,
            now,
            counters: Counters::default(),
            jobs: Jobs::default(),
            specs: Specs::default(),
            arrays: OrdMap::new(),
            steps: OrdMap::new(),
            ledger: Ledger::new(&nodes.inventory),
            nodes,
            pools: pools.into(),
            edited_partitions: OrdSet::new(),
            calendar: Calendar::default(),
            receipts: Receipts::default(),
            registry: Default::default(),
            triggers: Default::default(),
            crontabs: OrdMap::new(),
            completions: OrdMap::new(),
            buffers: Default::default(),
            accounts: Default::default(),
            upkeep: Default::default(),
            queue: Queue::default(),
            open_to_starts: None,
            dependants: Dependants::default(),
            bookings: Bookings::default(),
            switchboard: Default::default(),
            timers: Timers::default(),
            blob_users: OrdMap::new(),
            epilog_variables: OrdMap::new(),
            journal: Journal::default(),
            history_backlog: 0,
            has_starts_left: false,
            has_freed_cpus: true,
            rank: Rank::PRIMARY,
        }
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// What to recover with: the configuration without the dynamic nodes.
    pub fn files(&self) -> Shared<Config> {
        self.files.clone()
    }

    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    pub(crate) fn site(&self) -> Site<'_> {
        site!(self)
    }

    /// Sets the time, and does what has fallen due.
    pub fn advance(&mut self, now: Timestamp) {
        if std::mem::replace(&mut self.now, now) > now {
            self.review_reservations_in(Duration::ZERO);
        }
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::Job(id) => self.ring_alarm(id),
                Timer::DependencyDelay(id) => self.review_dependencies(id),
                Timer::StepLimit(id) => self.end_step_at_its_limit(id),
                Timer::Unattended(attended) => self.abandon(attended),
                Timer::NodeSilent(node) => self.check_silence(node),
                Timer::NodeResume(node) => verbs::update_nodes::resume_on_time(self, node),
                Timer::NodesOverdue => self.stop_awaiting_nodes(),
                // The `settle` that follows does the rest.
                Timer::CompleteWait => {}
                Timer::Power(node) => _ = self.nodes.to_review.insert(node),
                Timer::PowerLines => self.look_at_power_lines(),
                Timer::TimeSlice => self.rotate(),
                Timer::Reservations => self.review_reservations(),
                Timer::Trigger(id) => self.look_at_trigger(id),
                Timer::Accounts(chore) => self.do_chore(chore),
            }
        }
        self.receipts.discard_ended(now);
    }

    pub fn set_rank(&mut self, rank: Rank) {
        self.rank = rank;
    }

    fn starts_jobs(&self) -> bool {
        self.rank == Rank::PRIMARY || self.settings().failover.backups_start_jobs
    }

    /// When `advance` and `settle` next have something to do.
    pub fn next_due(&self) -> Option<Timestamp> {
        let starts = (self.has_starts_left || self.has_power_work()).then_some(self.now);
        let queue = self.queue.next_due(&self.site()).filter(|_| self.starts_jobs());
        [starts, self.timers.next_due(), self.receipts.next_end(), queue].into_iter().flatten().min()
    }

    /// Frees the jobs whose dependencies are met, and starts those whose turn it is.
    pub fn settle(&mut self) {
        self.settle_in_stages(&mut |_| {});
    }

    /// Calls `enter` before each stage, for a caller that has a clock and wants to time them.
    pub fn settle_in_stages(&mut self, enter: &mut dyn FnMut(Stage)) {
        self.review_power();
        self.refresh_inventory();
        let open = self.nodes_open_to_starts();
        let mut effort = SLICE;
        self.has_starts_left = self.starts_jobs()
            && (0..STARTS_PER_SETTLE).all(|_| {
                self.wake_dependants();
                let company = |id| company(&self.jobs, &self.arrays, id);
                enter(Stage::InOrder);
                let site = site!(self);
                let site = Site { ready: open.as_deref().unwrap_or(site.ready), ..site };
                let decision = self.queue.decide_in_order(&site, &company).or_else(|| {
                    enter(Stage::Backfill);
                    self.queue.backfill(&site, &company, &mut effort)
                });
                match decision {
                    Some(Decision::Start(runs)) => self.start(runs),
                    Some(Decision::Preempt(victims)) => victims.into_iter().for_each(|victim| self.preempt(victim)),
                    None => return self.resume_yielded(),
                }
                true
            });
        self.wake_dependants();
        self.stage_in_queued();
        self.call_power_programs();
    }

    /// Makes a change, unless it was made before. The caller has passed `Caller::may_send`.
    pub fn change(&mut self, receipt: ReceiptId, caller: &Caller, change: Change) -> Reply {
        self.change_and_keep(receipt, None, caller, change)
    }

    /// With a fingerprint, the receipt is that of a `Request::KeptChange`.
    pub fn change_and_keep(
        &mut self,
        receipt: ReceiptId,
        fingerprint: Option<Fingerprint>,
        caller: &Caller,
        change: Change,
    ) -> Reply {
        if let Some(reply) = self.receipt(receipt, fingerprint) {
            return reply;
        }
        match self.dispatch(caller, change) {
            Ok(reply) => {
                let keeping = fingerprint.map(|change| Keeping { change, until: self.now + KEPT_RECEIPT_LIFE });
                self.keep_receipt(receipt, reply.clone(), keeping);
                self.changed(RecordKey::Receipt(receipt));
                reply
            }
            Err(refusal) => Reply::Refused(refusal),
        }
    }

    fn dispatch(&mut self, caller: &Caller, change: Change) -> Result<Reply, Refusal> {
        let done = |()| Reply::Done;
        match change {
            Change::Submit(job) if job.components.iter().chain([&job.request]).any(|it| it.extras().cron.is_some()) => {
                Err(sluice_model::Cause::InvalidArgument.because("Only scrontab makes jobs that recur"))
            }
            Change::Submit(submission) => verbs::submit::submit(self, caller, *submission).map(Reply::Submitted),
            Change::SetCrontab(table) => cron::set(self, caller, *table),
            Change::SetTrigger(request) => triggers::set(self, caller, *request).map(done),
            Change::ClearTriggers(filter) => triggers::clear(self, caller, filter).map(done),
            Change::TakeJobId => Ok(Reply::Submitted(self.take_job_id())),
            Change::Control(filter, verb) => verbs::control(self, caller, &filter, &verb).map(Reply::Controlled),
            Change::Top(jobs) => verbs::top::top(self, caller, &jobs).map(done),
            Change::FinishAllocation(job, exit) => verbs::finish::finish(self, caller, job, exit).map(done),
            Change::CreateStep(job, step) => {
                verbs::create_step::create(self, caller, job, *step).map(Reply::StepCreated)
            }
            Change::UpdateNodes(nodes, edits) => verbs::update_nodes::update(self, caller, &nodes, &edits).map(done),
            Change::CreateNodes(line) => setup::dynamic::create(self, &line).map(done),
            Change::DeleteNodes(nodes) => setup::dynamic::delete(self, &nodes).map(done),
            Change::ClaimNode(request) => setup::claim::claim(self, *request).map(Reply::NodeClaimed),
            Change::Tune(tuning) => setup::tune::tune(self, &tuning).map(done),
            Change::TuneNodes(nodes, tuning) => setup::tune::tune_nodes(self, &nodes, &tuning).map(done),
            Change::RebootNodes(nodes, asked) => crate::power::reboot::request(self, caller, &nodes, &asked).map(done),
            Change::UpdateSpared(list, how, value) => crate::power::spared::update(self, list, how, &value).map(done),
            Change::CreatePartition(name, edits) => verbs::partitions::create(self, name, &edits).map(done),
            Change::UpdatePartition(name, edits) => verbs::partitions::update(self, &name, &edits).map(done),
            Change::DeletePartition(name) => verbs::partitions::delete(self, &name).map(done),
            Change::CreateReservation(request) => {
                reservations::verbs::create(self, &request).map(Reply::ReservationCreated)
            }
            Change::UpdateReservation(request) => reservations::verbs::update(self, &request).map(done),
            Change::DeleteReservation(name) => reservations::verbs::delete(self, caller, &name).map(done),
            Change::Shutdown(scope) => {
                self.emit(Effect::Shutdown(scope));
                Ok(Reply::Done)
            }
        }
    }
}
