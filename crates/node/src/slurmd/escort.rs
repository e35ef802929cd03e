//! Accompanies one step to its end: hands it to a supervisor, and relays between that, the controller and `srun`.
//!
//! The relay keeps nothing that the two ends could not send again.

use std::fs;
use std::future::pending;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use procfs::process::Stat;
use sluice_model::grammar::Signal;
use sluice_model::message::StepOutcome;
use sluice_model::message::launch::{FromTasks, Measurement, Tagged, ToTasks};
use sluice_model::{EndCause, Exit, NodeShare, Shared, StepId, StepNumber, Uid};
use sluice_protocol::Error;
use tokio::net::UnixStream;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::enclosures::Applicant;
use super::guests::{Guest, Guests};
use super::node::Node;
use super::pool::{self, Started};
use crate::channel::{Aftermath, Assignment, Command, GuestId, VERSION, Word, Work};
use crate::containment::{Fence, UNCONTAINED};
use crate::journal::{self, Fate, Heading};
use crate::processes::{self, ProcessId};
use crate::relay::{Duplex, MAX_PIECE};
use crate::scripts::SiteScripts;
use crate::system;

/// An idle supervisor may have been killed, so one that fails before it has started the step is replaced.
const MAX_ATTEMPTS: usize = 3;
/// Far above what the windows of an honest client let pile up, in either direction.
const MAX_BACKLOG: usize = 8 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const FAREWELL_PATIENCE: Duration = Duration::from_secs(5);

pub const KILLED: StepOutcome = StepOutcome::Exited(Exit::Signal(Signal::KILL));

type FromClient = Result<Tagged<ToTasks>, Error>;

pub enum Mail {
    Command(Command),
    Attach(Client),
    Join(GuestId, Guest),
    Measure(oneshot::Sender<Measurement>),
}

pub struct Client {
    pub link: Duplex,
    /// This node's, in the step's layout.
    pub position: u32,
    /// The events that it had when it connected.
    pub received: u64,
}

impl Client {
    /// Not if it has stopped reading.
    fn takes(&mut self, message: FromTasks) -> bool {
        self.link.queue(&Tagged(self.position, message)).is_ok() && self.link.queued_bytes() <= MAX_BACKLOG
    }

    pub async fn refuse(mut self, reason: &str) {
        if self.link.queue(&Tagged(self.position, FromTasks::Refused(reason.into()))).is_ok() {
            let _ = timeout(FAREWELL_PATIENCE, self.link.flush()).await;
        }
    }
}

pub struct Escort {
    node: Rc<Node>,
    step: StepId,
    owner: Uid,
    mailbox: UnboundedReceiver<Mail>,
    client: Option<Client>,
    guests: Guests,
    /// The first says why the step ends, and a later one may hasten it.
    endings: Vec<EndCause>,
    last_complaint: Option<String>,
    /// They share one measurement.
    askers: Vec<oneshot::Sender<Measurement>>,
    aftermath: Aftermath,
}

impl Escort {
    pub fn new(node: Rc<Node>, step: StepId, owner: Uid, mailbox: UnboundedReceiver<Mail>) -> Self {
        Self {
            node,
            step,
            owner,
            mailbox,
            client: None,
            guests: Guests::default(),
            endings: Vec::new(),
            last_complaint: None,
            askers: Vec::new(),
            aftermath: Aftermath::default(),
        }
    }

    /// With the job's share of the node, the step is fenced in.
    pub async fn launch(mut self, work: Shared<Work>, share: Option<NodeShare>) {
        let fence = match self.fence(&work, share).await {
            Ok(fence) => fence,
            Err(error) => return self.finish(StepOutcome::NodeFault(format!("{UNCONTAINED}: {error}").into())).await,
        };
        for _ in 0..MAX_ATTEMPTS {
            match self.attempt(&work, &fence).await {
                Ok(Some(outcome)) => return self.finish(outcome).await,
                Ok(None) => self.node.pool.clear(),
                Err(cause) => return self.finish(StepOutcome::NodeFault(cause.into())).await,
            }
        }
        let cause = self.last_complaint.take().unwrap_or_else(|| "slurmstepd exits at its start".into());
        self.finish(StepOutcome::NodeFault(cause.into())).await;
    }

    async fn fence(&self, work: &Work, share: Option<NodeShare>) -> std::io::Result<Shared<Fence>> {
        let (job, user, step) = match (&share, work) {
            (Some(job), Work::Script(_, program)) => (job, &program.user, None),
            (Some(job), Work::Tasks(grant, position, _)) => {
                (job, &grant.user, grant.layout.nodes.get(*position as usize))
            }
            (Some(job), Work::SiteScripts(SiteScripts { host: Some(owner), .. })) => (job, owner, None),
            _ => return Ok(Fence::default().into()),
        };
        self.node.admit(Applicant { run: self.step.run, user, job, step }).await
    }

    /// Takes over from an earlier `slurmd`.
    pub async fn adopt(mut self, journal: &Path, supervisor: &str) {
        let outcome = self.recover(journal, supervisor).await;
        self.finish(outcome.unwrap_or_else(|| StepOutcome::NodeFault("slurmstepd exited at its start".into()))).await;
    }

    /// `None` if the supervisor went away before it had started the step.
    async fn attempt(&mut self, work: &Shared<Work>, fence: &Shared<Fence>) -> Result<Option<StepOutcome>, String> {
        let (node, site) = (Rc::clone(&self.node), self.node.site());
        let taken = node.pool.take(&node.spool, &site.config_file).await;
        let mut supervisor = taken.map_err(|error| format!("cannot start slurmstepd: {error}"))?;
        let path = node.spool.new_journal(self.step);
        node.note_journal(self.step, path.clone());
        let heading =
            Heading { version: VERSION, step: self.step, owner: self.owner, supervisor: supervisor.name.clone() };
        journal::create(&path, heading).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        let assignment = Assignment {
            step: self.step,
            journal: path.as_path().into(),
            site,
            work: work.clone(),
            fence: fence.clone(),
        };
        // A launch that only just fitted its own message is no fault of the node's.
        if let Err(error) = supervisor.link.queue(&Command::Assign(Box::new(assignment))) {
            tracing::error!("cannot launch step {}: {error}", self.step);
            return Ok(Some(StepOutcome::Exited(Exit::Code(1))));
        }
        if let Ok(outcome) = self.relay(&mut supervisor.link).await {
            // After a fault, the supervisor's folder may be what is broken.
            if !matches!(outcome, StepOutcome::NodeFault(_)) && self.aftermath.leaves_supervisor_free() {
                node.pool.put(supervisor);
            }
            return Ok(Some(outcome));
        }
        drop(supervisor.link);
        Ok(self.recover(&path, &supervisor.name).await)
    }

    /// Follows a step whose supervisor is not connected, by what the journal says.
    async fn recover(&mut self, journal: &Path, supervisor: &str) -> Option<StepOutcome> {
        let mut pauses = pauses();
        loop {
            match journal::examine(journal) {
                Ok(Fate::Running) => {}
                Ok(Fate::Ended(outcome, aftermath)) => {
                    self.aftermath = aftermath;
                    break Some(outcome);
                }
                Ok(Fate::NeverStarted) => break None,
                Ok(Fate::Orphaned(process)) => {
                    tracing::error!("the supervisor of step {} was killed; ending what is left of the step", self.step);
                    self.node.enclosures.kill(self.step).await;
                    let patience = self.node.site().kill_patience;
                    self.aftermath.unkillable =
                        kill_remains(process, self.owner, self.node.pool.started(), patience).await;
                    let _ = fs::remove_dir_all(self.node.spool.supervisor_folder(supervisor));
                    break Some(KILLED);
                }
                Err(error) => {
                    tracing::error!("cannot read {}: {error}", journal.display());
                    match error.kind() {
                        std::io::ErrorKind::NotFound => break Some(KILLED),
                        std::io::ErrorKind::InvalidData => {
                            break Some(StepOutcome::NodeFault(format!("{} was damaged", journal.display()).into()));
                        }
                        _ => {}
                    }
                }
            }
            if let Ok(stream) = UnixStream::connect(self.node.spool.supervisor_socket(supervisor)).await
                && let Ok(mut link) = stream.into_std().and_then(pool::link)
                && let Ok(outcome) = self.relay(&mut link).await
            {
                break Some(outcome);
            }
            sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
        }
    }

    async fn relay(&mut self, supervisor: &mut Duplex) -> Result<StepOutcome, Error> {
        self.guests = Guests::default();
        self.client.iter().try_for_each(|client| supervisor.queue(&Command::Attach(client.received)))?;
        self.endings.iter().try_for_each(|&cause| supervisor.queue(&Command::End(cause)))?;
        self.askers.iter().take(1).try_for_each(|_| supervisor.queue(&Command::Measure))?;
        loop {
            // What came in one read goes out in one write.
            if let Some(message) = self.client.as_mut().and_then(|client| client.link.buffered().transpose()) {
                self.pass_on(message, supervisor)?;
                continue;
            }
            tokio::select! {
                biased;
                Some(mail) = self.mailbox.recv() => {
                    self.open(mail).iter().try_for_each(|command| supervisor.queue(command))?;
                }
                word = supervisor.receive() => match word? {
                    Word::Ended(outcome, aftermath) => {
                        self.aftermath = aftermath;
                        return Ok(outcome);
                    }
                    Word::Measured(measurement) => self.askers.drain(..).for_each(|asker| _ = asker.send(measurement.clone())),
                    Word::Samples(lines) => self.node.samples.add(&lines),
                    Word::Printed(_) => {}
                    Word::Complaint(complaint) => {
                        tracing::error!("step {}: {}", self.step, complaint.escape_debug());
                        self.last_complaint = Some(complaint);
                    }
                    Word::ToGuest(guest, message) => self.guests.pass_on(guest, message),
                    Word::ToClient(message) => {
                        if self.client.as_mut().is_some_and(|client| !client.takes(message)) {
                            self.drop_client(supervisor)?;
                        }
                    }
                },
                message = from_client(&mut self.client) => self.pass_on(message, supervisor)?,
            }
        }
    }

    /// A client that is gone or talks nonsense is dropped.
    fn pass_on(&mut self, message: FromClient, supervisor: &mut Duplex) -> Result<(), Error> {
        let own_position = self.client.as_ref().map(|client| client.position);
        match message {
            Ok(Tagged(_, ToTasks::Input(_, _, piece))) if piece.len() > MAX_PIECE => self.drop_client(supervisor),
            Ok(Tagged(position, message))
                if Some(position) == own_position && supervisor.queued_bytes() < MAX_BACKLOG =>
            {
                supervisor.queue(&Command::FromClient(message))
            }
            _ => self.drop_client(supervisor),
        }
    }

    fn drop_client(&mut self, supervisor: &mut Duplex) -> Result<(), Error> {
        self.client = None;
        supervisor.queue(&Command::Detach)
    }

    fn open(&mut self, mail: Mail) -> Option<Command> {
        match mail {
            Mail::Attach(client) => Some(Command::Attach(self.client.insert(client).received)),
            Mail::Join(id, guest) => self.guests.admit(id, guest).then_some(Command::Join(id)),
            Mail::Measure(asker) => {
                self.askers.push(asker);
                (self.askers.len() == 1).then_some(Command::Measure)
            }
            Mail::Command(command) => {
                match command {
                    Command::End(cause) => self.endings.extend(Some(cause).filter(|it| !self.endings.contains(it))),
                    Command::Leave(guest) => self.guests.dismiss(guest),
                    _ => {}
                }
                Some(command)
            }
        }
    }

    async fn finish(mut self, outcome: StepOutcome) {
        // With `RunInJob`, an epilog has had the job's enclosure built again.
        if self.step.number == StepNumber::Epilog {
            self.node.enclosures.remove(self.step.run).await;
        }
        self.node.ended(self.step, outcome.clone(), std::mem::take(&mut self.aftermath));
        while let Ok(mail) = self.mailbox.try_recv() {
            self.open(mail);
        }
        self.askers.clear();
        // A client that has had the last event takes this as the sign that the controller has been told.
        if let Some(client) = self.client {
            match outcome {
                StepOutcome::NodeFault(cause) => client.refuse(&cause.to_string()).await,
                _ => client.refuse("the step has ended").await,
            }
        }
    }
}

async fn from_client(client: &mut Option<Client>) -> FromClient {
    match client {
        Some(client) => client.link.receive().await,
        None => pending().await,
    }
}

pub fn pauses() -> impl Iterator<Item = Duration> {
    std::iter::successors(Some(FIRST_PAUSE), |&pause| Some((pause * 2).min(LONGEST_PAUSE)))
}

/// Kills the owner's processes that are in a dead supervisor's session or that this daemon has inherited, with their
/// descendants. The kernel reuses no pid while a session goes by it, so if another process has the supervisor's pid,
/// that session is gone. Gives those that outlast its patience.
async fn kill_remains(supervisor: ProcessId, owner: Uid, supervisors: Started, patience: Duration) -> Vec<ProcessId> {
    let sweep = move || {
        let is_reused = processes::stat(supervisor.pid).is_some_and(|other| other.starttime != supervisor.started);
        // The first process of a container inherits every orphan there, and not only those of jobs.
        let daemon = processes::stat(std::process::id().cast_signed()).filter(|daemon| daemon.pid > 1);
        let is_inherited = |process: &Stat| {
            daemon.as_ref().is_some_and(|daemon| process.ppid == daemon.pid && process.session != daemon.session)
                && !supervisors.contains(process.pid)
        };
        let is_remnant = |process: &Stat| {
            let is_in_session = process.session == supervisor.pid && !is_reused;
            (is_in_session || is_inherited(process))
                && process.starttime >= supervisor.started
                && processes::real_user(process.pid) == Some(owner)
        };
        let remains = processes::trees(is_remnant);
        remains.iter().for_each(|process| system::signal_process(process.into(), Signal::KILL));
        remains.iter().filter(|process| processes::is_alive(process)).map(ProcessId::from).collect::<Vec<_>>()
    };
    let (started, mut pauses) = (Instant::now(), pauses());
    loop {
        let remains = tokio::task::spawn_blocking(sweep.clone()).await.unwrap_or_default();
        if remains.is_empty() || started.elapsed() > patience {
            return remains;
        }
        sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
    }
}
