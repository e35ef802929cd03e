//! Standing by: watching the state, and trying for it when it is vacant and this controller's turn has come.

use std::fmt::Display;
use std::time::{Duration, Instant};

use sluice_config::{Settings, StateLocation};
use sluice_daemon::Signal;
use sluice_model::Timestamp;
use sluice_model::message::{Rank, Reply, Request, Succession};
use sluice_protocol::{Authenticator, Controllers, Endpoint, Error, GrantSigner, Listener};
use sluice_store::{Candidate, Fault, Leadership, Store};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::door::Door;
use super::note::Note;
use super::{Accession, Life, STRAGGLERS};
use crate::serve::Fatal;

const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// Each rank waits so much longer than the one before, so that the first that is up wins.
const RANK_DELAY: Duration = Duration::from_millis(200);
/// How long the command that starts the primary waits for it to lead.
const START_PATIENCE: Duration = Duration::from_secs(10);
const ASKING_INTERVAL: Duration = Duration::from_millis(500);

/// `None`: it was told to stop.
pub(super) fn stand_by(life: &mut Life) -> Result<Option<Store>, Fatal> {
    let config = life.config.clone();
    let settings = &config.settings;
    let own_name = settings.controllers.get(life.rank.0).map(|it| it.host.clone()).unwrap_or_default();
    let mut candidate = Candidate::new(settings, &own_name)?;
    if settings.controllers.len() == 1 && matches!(settings.state_location, StateLocation::Folder(_)) {
        return Ok(Some(take_over(&mut candidate)?));
    }
    let runtime = Builder::new_multi_thread().enable_all().build()?;
    let endpoint = Endpoint::ranked_controller(settings, life.rank);
    let listener = runtime.block_on(async { Listener::bind(&endpoint, life.authenticator.clone()) })?;
    let door = Door::new(settings.slurm_uid()?);
    runtime.spawn(door.clone().keep(listener));
    let mut standby = Standby {
        life,
        candidate,
        door: &door,
        runtime: &runtime,
        vacant_since: None,
        asking: None,
        last_said: String::new(),
    };
    let outcome = standby.run();
    runtime.shutdown_timeout(STRAGGLERS);
    outcome
}

fn take_over(candidate: &mut Candidate) -> Result<Store, sluice_store::Error> {
    candidate.take_over(GrantSigner::random_seed(), Timestamp::now())
}

struct Standby<'a, 'b> {
    life: &'a mut Life<'b>,
    candidate: Candidate,
    door: &'a Door,
    runtime: &'a Runtime,
    vacant_since: Option<Instant>,
    /// The last request that the leader give way.
    asking: Option<JoinHandle<()>>,
    last_said: String,
}

impl Standby<'_, '_> {
    fn run(&mut self) -> Result<Option<Store>, Fatal> {
        let since = Instant::now();
        loop {
            let next_look = tokio::time::Instant::now() + LOOK_INTERVAL;
            match self.look() {
                Ok(Some(store)) => return Ok(Some(store)),
                Ok(None) => {}
                Err(error) if matches!(error.fault, Fault::InUse) => self.vacant_since = None,
                Err(error) if is_lasting(&error.fault) && !self.life.is_ready => return Err(error.into()),
                Err(error) => {
                    self.vacant_since = None;
                    self.complain(error);
                }
            }
            if self.life.accession == Accession::Takeover || since.elapsed() > START_PATIENCE {
                self.life.be_ready();
            }
            let signals = &mut self.life.signals;
            let signal = self.runtime.block_on(async { tokio::time::timeout_at(next_look, signals.next()).await.ok() });
            if signal == Some(Signal::Terminate) || self.door.is_dismissed() {
                self.life.daemon.stopping();
                tracing::info!("slurmctld stopped");
                return Ok(None);
            }
            if signal.is_some() {
                self.life.daemon.reopen_log(None);
            }
            if signal == Some(Signal::Reconfigure) {
                self.life.reread(None);
            }
        }
    }

    fn look(&mut self) -> Result<Option<Store>, sluice_store::Error> {
        let leadership = self.candidate.watch(LOOK_INTERVAL)?;
        let is_eager = self.life.accession == Accession::Start || self.door.is_told_to_take_over();
        if let Leadership::Held { by } = leadership {
            self.vacant_since = None;
            self.remark(format_args!("standing by while {by} leads"));
            if is_eager && self.candidate.is_current() && self.asking.as_ref().is_none_or(JoinHandle::is_finished) {
                self.ask_for_the_lead();
            }
            return Ok(None);
        }
        let vacant_for = self.vacant_since.get_or_insert_with(Instant::now).elapsed();
        let delay = if self.life.accession == Accession::Start { Some(Duration::ZERO) } else { self.delay() };
        if self.door.is_dismissed() || delay.is_none_or(|delay| vacant_for < delay) {
            return Ok(None);
        }
        take_over(&mut self.candidate).map(Some)
    }

    /// How long a vacancy is left to others. `None`: for ever.
    fn delay(&mut self) -> Option<Duration> {
        let config = self.life.config.clone();
        let settings: &Settings = &config.settings;
        let turn = RANK_DELAY.saturating_mul(self.life.rank.0.try_into().unwrap_or(u32::MAX));
        match (&settings.state_location, Note::read(settings)) {
            // A new state would have the nodes kill every job, and would keep no other leader out.
            (StateLocation::Etcd(etcd), _) if self.candidate.has_found_no_keys() => {
                self.complain(format_args!("{etcd} holds no state; only a start of the primary makes one"));
                None
            }
            (StateLocation::Etcd(..), _) | (_, Some(_)) if self.door.is_told_to_take_over() => Some(Duration::ZERO),
            (StateLocation::Etcd(..), _) | (_, Some(Note::Serving)) => Some(turn),
            (_, Some(Note::Stopped)) => {
                let seconds = settings.failover.timeout.as_secs();
                self.remark(format_args!("the leader was stopped; taking over unless one is back within {seconds} s"));
                Some(settings.failover.timeout.saturating_add(turn))
            }
            // Its lock would keep nobody out.
            (StateLocation::Folder(folder), None) => {
                self.complain(format_args!(
                    "no controller has led from {}; is it shared with the primary?",
                    folder.display()
                ));
                None
            }
        }
    }

    fn ask_for_the_lead(&mut self) {
        let controllers = Controllers::new(&self.life.config.settings);
        let (authenticator, rank) = (self.life.authenticator.clone(), self.life.rank);
        self.asking = Some(self.runtime.spawn(async move {
            if let Ok(Err(error)) = timeout(START_PATIENCE, ask_to_give_way(&controllers, &authenticator, rank)).await {
                tracing::debug!("cannot ask the leader to give way: {error}");
            }
            sleep(ASKING_INTERVAL).await;
        }));
    }

    fn remark(&mut self, text: impl Display) {
        if self.is_news(&text) {
            tracing::info!("{text}");
        }
    }

    fn complain(&mut self, text: impl Display) {
        if self.is_news(&text) {
            tracing::error!("cannot take over for now: {text}");
        }
    }

    fn is_news(&mut self, text: &impl Display) -> bool {
        let earlier = std::mem::replace(&mut self.last_said, text.to_string());
        earlier != self.last_said
    }
}

/// Whether only an administrator can mend it, so that a start had better fail.
fn is_lasting(fault: &Fault) -> bool {
    matches!(
        fault,
        Fault::NotState
            | Fault::Lost
            | Fault::Inaccessible(_)
            | Fault::Newer(..)
            | Fault::OtherCluster(_)
            | Fault::Damaged(_)
            | Fault::Unusable(_)
    )
}

async fn ask_to_give_way(controllers: &Controllers, authenticator: &Authenticator, rank: Rank) -> Result<(), Error> {
    let (_, mut receiver, mut sender) = controllers.connect(authenticator).await?;
    sender.send(&Request::Succession(Succession::GiveWay(rank))).await?;
    receiver.receive::<Reply>().await.map(drop)
}
