//! One spell as leader. While the store cannot say that no other leads, nothing is answered and nothing is ordered.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sluice_config::{Settings, StateLocation};
use sluice_model::message::{Post, Rank, Reply, Succession};
use sluice_protocol::{Error, Sender};
use sluice_store::Tenure;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::connection::send;
use crate::context::Context;

const LOOK_INTERVAL: Duration = Duration::from_millis(20);
/// Longer than an election of etcd's own, after which the term goes on.
const LONGEST_DOUBT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The daemon is to exit.
    Stop,
    /// It hands over in good order, and stands by.
    GiveWay,
    /// Another leads, or may.
    Deposed,
}

pub(crate) struct Term {
    pub rank: Rank,
    tenure: Tenure,
    /// A folder's lock lasts as long as the process.
    can_be_lost: bool,
    asked_to_end: watch::Sender<Option<Ending>>,
    is_closed: AtomicBool,
}

impl Term {
    pub fn new(settings: &Settings, rank: Rank, tenure: Tenure) -> Self {
        let can_be_lost = matches!(settings.state_location, StateLocation::Etcd(..));
        Self { rank, tenure, can_be_lost, asked_to_end: watch::Sender::new(None), is_closed: false.into() }
    }

    pub fn is_sure(&self) -> bool {
        self.tenure.is_held()
    }

    /// Never returns if the term ends in doubt.
    pub async fn be_sure(&self) {
        while !self.is_sure() {
            sleep(LOOK_INTERVAL).await;
        }
    }

    /// The same for a thread, which learns whether the term goes on.
    pub fn outlasts_doubt(&self) -> bool {
        while !self.is_closed.load(Ordering::Relaxed) {
            if self.is_sure() {
                return true;
            }
            std::thread::sleep(LOOK_INTERVAL);
        }
        false
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub async fn ending(&self) -> Ending {
        let mut asked = self.asked_to_end.subscribe();
        tokio::select! {
            Ok(ending) = asked.wait_for(Option::is_some) => ending.unwrap_or(Ending::Stop),
            () = self.loss() => Ending::Deposed,
        }
    }

    pub async fn loss(&self) {
        if !self.can_be_lost {
            return std::future::pending().await;
        }
        let mut last_sure = Instant::now();
        while !self.tenure.is_lost() && last_sure.elapsed() < LONGEST_DOUBT {
            sleep(LOOK_INTERVAL).await;
            if self.is_sure() {
                last_sure = Instant::now();
            }
        }
    }
}

/// The leader's side of `Request::Succession`.
pub(crate) async fn answer(context: &Context, request: Succession, sender: &mut Sender) -> Result<(), Error> {
    let term = &context.term;
    let reply = match request {
        Succession::Inquire if term.is_sure() => Reply::Post(Post::Leader(context.epoch)),
        Succession::Inquire => Reply::Post(Post::Standby),
        Succession::GiveWay(rank) => {
            tracing::info!("the controller of rank {} asks for the lead", rank.0);
            term.asked_to_end.send_replace(Some(if rank > term.rank { Ending::Stop } else { Ending::GiveWay }));
            Reply::Done
        }
        Succession::TakeOver | Succession::Dismiss => Reply::Done,
    };
    send(sender, &reply).await
}
