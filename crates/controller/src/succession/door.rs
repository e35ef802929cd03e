//! All that a standby answers: pings, and requests about who leads. Any other request ends the connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use sluice_core::{Caller, Role};
use sluice_model::message::{Post, Query, Reply, Request, Succession};
use sluice_model::{Identity, Refusal, Uid};
use sluice_protocol::{Asker, Error, Listener, Receiver, Sender};
use tokio::time::timeout;

use crate::connection::send;
use crate::directory::nameless;

const IDLE_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Door {
    slurm_uid: Uid,
    is_told_to_take_over: AtomicBool,
    is_dismissed: AtomicBool,
}

impl Door {
    pub fn new(slurm_uid: Uid) -> Arc<Self> {
        Arc::new(Self { slurm_uid, is_told_to_take_over: false.into(), is_dismissed: false.into() })
    }

    pub fn is_told_to_take_over(&self) -> bool {
        self.is_told_to_take_over.load(Ordering::Relaxed)
    }

    pub fn is_dismissed(&self) -> bool {
        self.is_dismissed.load(Ordering::Relaxed)
    }

    pub async fn keep(self: Arc<Self>, mut listener: Listener) {
        loop {
            let (asker, receiver, sender) = listener.accept_asker().await;
            tokio::spawn(self.clone().converse(asker, receiver, sender));
        }
    }

    async fn converse(
        self: Arc<Self>,
        mut asker: Asker,
        mut receiver: Receiver,
        mut sender: Sender,
    ) -> Result<(), Error> {
        while let Some(request) =
            timeout(IDLE_LIMIT, receiver.receive::<Request>()).await.map_err(|_| Error::TimedOut)??
        {
            let (reply, order) = match &request {
                Request::Present(token) => {
                    asker.present(token.clone()).await;
                    continue;
                }
                Request::Succession(Succession::Inquire) => {
                    send(&mut sender, &Reply::Post(Post::Standby)).await?;
                    continue;
                }
                Request::Query(Query::Ping) => (Reply::End, None),
                Request::Succession(Succession::GiveWay(_)) => (Reply::Done, None),
                Request::Succession(Succession::TakeOver) => (Reply::Done, Some(&self.is_told_to_take_over)),
                Request::Succession(Succession::Dismiss) => (Reply::Done, Some(&self.is_dismissed)),
                _ => break,
            };
            if let Err(refusal) = asker.identity().and_then(|identity| self.admit(identity, &request)) {
                send(&mut sender, &Reply::Refused(refusal)).await?;
                continue;
            }
            // Obeying closes the connection, so the reply goes first.
            send(&mut sender, &reply).await?;
            order.into_iter().for_each(|order| order.store(true, Ordering::Relaxed));
        }
        Ok(())
    }

    /// With no state, it knows nobody's `AdminLevel`.
    fn admit(&self, Identity { uid, gid }: Identity, request: &Request) -> Result<(), Refusal> {
        let role = if uid == Uid::ROOT || uid == self.slurm_uid { Role::Root } else { Role::User };
        Ok(Caller { user: nameless(uid, gid).into(), role }.may_send(request)?)
    }
}
