//! When a `slurmdbd` serves: the primary always, and the backup only while the primary does not answer.
//!
//! Where the two cannot reach each other both serve, and the database's locks still let only one write at a time.

use std::sync::Arc;
use std::time::Duration;

use sluice_config::DbdConfig;
use sluice_daemon::{is_own_address, is_own_name};
use sluice_model::message::Rank;
use sluice_protocol::{Authenticator, Endpoint, Error, Listener, connect};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::Service;

const PROBE_INTERVAL: Duration = Duration::from_millis(500);
const PROBE_PATIENCE: Duration = Duration::from_secs(5);

/// `None`: this host is neither.
pub(crate) fn own_rank(config: &DbdConfig) -> Option<Rank> {
    let by_name = config.hosts.iter().position(|it| is_own_name(&it.host));
    by_name.or_else(|| config.hosts.iter().position(|it| is_own_address(it.reach_at()))).map(Rank)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Primary {
    Answers,
    IsSilent,
}

pub(crate) struct Duty {
    service: Arc<Service>,
    authenticator: Authenticator,
    endpoint: Endpoint,
    /// `None` while it stands by.
    listener: Option<Listener>,
    /// All that may write.
    work: JoinSet<()>,
    /// Only changes are sent, and to the primary nothing.
    news: mpsc::Receiver<Primary>,
}

impl Duty {
    pub fn start(service: Arc<Service>, authenticator: Authenticator) -> Result<Self, Error> {
        let config = service.config();
        let rank = own_rank(&config).unwrap_or(Rank::PRIMARY);
        let (endpoint, (tell, news)) = (Endpoint::ranked_slurmdbd(&config, rank), mpsc::channel(1));
        let mut this = Self { service, authenticator, endpoint, listener: None, work: JoinSet::new(), news };
        if rank == Rank::PRIMARY {
            this.take_up()?;
        } else {
            tokio::spawn(probe(Endpoint::ranked_slurmdbd(&config, Rank::PRIMARY), this.authenticator.clone(), tell));
        }
        Ok(this)
    }

    /// Returns only if it cannot listen. Cancel-safe.
    pub async fn perform(&mut self) -> Error {
        loop {
            let accepted = async {
                match &mut self.listener {
                    Some(listener) => listener.accept_asker().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                (asker, receiver, sender) = accepted => {
                    let service = self.service.clone();
                    self.work.spawn(async move { service.serve(asker, receiver, sender).await });
                }
                Some(_) = self.work.join_next() => {}
                Some(primary) = self.news.recv() => if primary == Primary::Answers {
                    tracing::info!("the primary answers, so this slurmdbd stands by");
                    self.stop_listening();
                    self.work.abort_all();
                } else {
                    tracing::warn!("the primary does not answer, so this slurmdbd takes over");
                    if let Err(error) = self.take_up() {
                        return error;
                    }
                },
            }
        }
    }

    pub fn stop_listening(&mut self) {
        self.listener = None;
    }

    fn take_up(&mut self) -> Result<(), Error> {
        self.listener = Some(Listener::bind(&self.endpoint, self.authenticator.clone())?);
        self.work.spawn(crate::daemon::watch_database(self.service.clone()));
        self.work.spawn(crate::archive::purge_regularly(self.service.clone()));
        Ok(())
    }
}

async fn probe(primary: Endpoint, authenticator: Authenticator, tell: mpsc::Sender<Primary>) {
    let mut earlier = None;
    loop {
        let now = match timeout(PROBE_PATIENCE, connect(&primary, &authenticator)).await {
            // A refusal is an answer too.
            Ok(outcome) if !outcome.as_ref().is_err_and(Error::is_transient) => Primary::Answers,
            _ => Primary::IsSilent,
        };
        if earlier.replace(now) != Some(now) && tell.send(now).await.is_err() {
            return;
        }
        sleep(PROBE_INTERVAL).await;
    }
}
