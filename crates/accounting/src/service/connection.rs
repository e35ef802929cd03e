//! One authenticated connection: its requests, in turn.

use std::time::{Duration, Instant};

use sluice_model::accounting::{Attachment, HistoryRequest};
use sluice_model::grammar::TimeFormat;
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::{Cause, Name, Uid};
use sluice_protocol::{Asker, Error, Receiver, Sender};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::statistics::Tally;
use super::{Answer, Caller, Command, Failure, Service, access, link, lock};
use crate::admin::requests as admin;

/// How long a client may be silent between requests.
const IDLE_LIMIT: Duration = Duration::from_secs(60);

impl Service {
    /// Returns when the connection ends.
    pub async fn serve(&self, mut asker: Asker, receiver: Receiver, sender: Sender) {
        if let Err(error) = self.converse(&mut asker, receiver, sender).await {
            tracing::debug!("dropped a connection of {asker}: {error}");
        }
    }

    async fn converse(&self, asker: &mut Asker, mut receiver: Receiver, mut sender: Sender) -> Result<(), Error> {
        let (mut last_uid, mut name) = (None, None);
        while let Some(request) =
            timeout(IDLE_LIMIT, receiver.receive::<Request>()).await.map_err(|_| Error::TimedOut)??
        {
            let identity = match request {
                Request::Present(token) => {
                    asker.present(token).await;
                    continue;
                }
                Request::Link(_) => asker.identity_without_token(),
                Request::History(HistoryRequest::Jobs(ref search))
                    if matches!(search.attachment, None | Some(Attachment::Steps)) =>
                {
                    asker.identity_for_dashboard()
                }
                _ => asker.identity(),
            };
            let uid = match identity {
                Ok(identity) => identity.uid,
                Err(refusal) => {
                    sender.queue(&Reply::Refused(refusal))?;
                    Answer(&mut sender).flush().await?;
                    continue;
                }
            };
            if last_uid.replace(uid) != Some(uid) {
                name = self.look_up(uid).await;
            }
            let (kind, started) = (access::name_of(&request), Instant::now());
            if self.config().audits_requests {
                tracing::info!("AUDIT_RPCS: msg_type={kind} uid={uid}");
            }
            let outcome = match (self.admit(uid, name.clone(), &request).await, request) {
                (Err(failure), _) => Err(failure),
                (Ok(caller), Request::Link(hello)) => {
                    match link::serve(self, &caller, *hello, &mut receiver, &mut sender).await {
                        Ok(()) => break,
                        failed => failed,
                    }
                }
                (Ok(caller), request) => self.answer(&caller, request, &mut Answer(&mut sender)).await,
            };
            lock(&self.statistics).count(kind, uid, started.elapsed());
            sender.queue(&match outcome {
                Ok(()) => Reply::End,
                Err(failure) => Reply::Refused(failure.into_refusal()?),
            })?;
            Answer(&mut sender).flush().await?;
        }
        Ok(())
    }

    async fn admit(&self, uid: Uid, name: Option<Name>, request: &Request) -> Result<Caller, Failure> {
        // What concerns only the daemon is answered while the database is down too.
        if !request.is_about_the_daemon() {
            self.refresh().await?;
        }
        let caller = self.identify(uid, name, &self.registry());
        caller.may_send(request).inspect_err(|_| tracing::warn!("refused a request that uid {uid} may not make"))?;
        if !caller.is_operator() {
            super::bulk::check(request)?;
        }
        Ok(caller)
    }

    async fn answer(&self, caller: &Caller, request: Request, answer: &mut Answer<'_>) -> Result<(), Failure> {
        match request {
            Request::Ping | Request::Link(_) | Request::Present(_) => Ok(()),
            Request::Edit(edit, commitment) => admin::edit(self, caller, *edit, commitment, answer).await,
            Request::List(listing, selection) => admin::list(self, caller, listing, selection, answer).await,
            Request::Dump(cluster) => admin::dump(self, caller, cluster, answer).await,
            Request::Transactions(selection, from, until) => {
                admin::transactions(self, caller, selection, (from, until), answer).await
            }
            Request::History(request) => crate::history::answer(self, caller, request, answer).await,
            Request::Report(request) => crate::reports::answer(self, caller, request, answer).await,
            Request::Archive(request) => crate::archive::answer(self, caller, request).await,
            Request::Config => self.show_config(answer).await,
            Request::Statistics => {
                let statistics = lock(&self.statistics).report();
                answer.send(Reply::Statistics(statistics)).await
            }
            Request::ClearStatistics => {
                *lock(&self.statistics) = Tally::since(sluice_model::Timestamp::now());
                Ok(())
            }
            Request::Reconfigure => {
                let (done, outcome) = oneshot::channel();
                self.command(Command::Reconfigure(done)).await?;
                Ok(outcome.await.map_err(|_| Error::Closed)??)
            }
            Request::Shutdown => {
                tracing::info!("uid {} asked for a shutdown", caller.uid);
                self.command(Command::Shutdown).await
            }
        }
    }

    async fn command(&self, command: Command) -> Result<(), Failure> {
        Ok(self.daemon.as_ref().ok_or(Cause::NotSupported)?.send(command).await.map_err(|_| Error::Closed)?)
    }

    async fn show_config(&self, answer: &mut Answer<'_>) -> Result<(), Failure> {
        for (key, value) in self.config().effective(TimeFormat::standard().format(self.started)) {
            answer.send(Reply::Setting(key, value)).await?;
        }
        Ok(())
    }
}
