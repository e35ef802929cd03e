//! A change's way to the engine, and its reply's way back.

use sluice_core::Caller;
use sluice_model::message::{Change, Reply};
use sluice_model::{Cause, Fingerprint, JobId, ReceiptId, Refusal, StepNumber, Text};
use sluice_protocol::{Error, Sender};
use tokio::sync::{RwLockReadGuard, oneshot};

use crate::admission::admit;
use crate::connection::flush;
use crate::context::Context;
use crate::engine::Input;
use crate::lua::ScriptHost;
use crate::statistics::Call;

/// How many changes of one connection may wait for their commit.
const MOST_UNANSWERED: usize = 256;

/// A change that the engine has been given.
pub(crate) struct Begun {
    caller: Caller,
    reply: oneshot::Receiver<Reply>,
    remarks: Vec<Text>,
}

pub(crate) async fn begin(
    context: &Context,
    receipt: ReceiptId,
    fingerprint: Option<Fingerprint>,
    caller: Caller,
    mut change: Change,
) -> Result<Begun, Error> {
    let ((answer, reply), mut host) = (oneshot::channel(), ScriptHost::new(context.snapshot()));
    // The scripts must not refuse the repetition of a change that was made.
    let admitted = match host.cluster.receipt(receipt, fingerprint) {
        Some(earlier) => Err(earlier),
        None => admit(context, caller.clone(), &mut change, &mut host).await.map_err(Reply::Refused),
    };
    match admitted {
        Ok(caller) => {
            let input = Input::Change { receipt, fingerprint, caller, change: change.into(), answer };
            context.inputs.send(input).await.map_err(|_| Error::Closed)?;
        }
        Err(reply) => _ = answer.send(reply),
    }
    Ok(Begun { caller, reply, remarks: host.remarks })
}

impl Begun {
    /// An error means that nobody knows whether the change was made. The connection then closes, and the client asks
    /// again.
    pub async fn reply(self, context: &Context) -> Result<Reply, Error> {
        Ok(match self.reply.await.map_err(|_| Error::Closed)? {
            Reply::StepCreated(step) => {
                grant(context, &self.caller, step.run.job, step.number).await.unwrap_or_else(Reply::Refused)
            }
            reply => reply,
        })
    }
}

/// The changes that came together on one connection. They share a commit, and their replies one write.
#[derive(Default)]
pub(crate) struct Unanswered<'a> {
    changes: Vec<(Begun, Option<Call<'a>>)>,
    sending: Option<RwLockReadGuard<'a, ()>>,
}

impl<'a> Unanswered<'a> {
    pub async fn add(
        &mut self,
        context: &'a Context,
        change: impl Future<Output = Result<Begun, Error>>,
        call: Option<Call<'a>>,
    ) -> Result<(), Error> {
        if self.sending.is_none() {
            self.sending = Some(context.sending.read().await);
        }
        self.changes.push((change.await?, call));
        Ok(())
    }

    pub fn has_room(&self) -> bool {
        self.changes.len() < MOST_UNANSWERED
    }

    /// Call it before anything else is sent, as replies go in the order of their requests.
    pub async fn answer(&mut self, context: &Context, sender: &mut Sender) -> Result<(), Error> {
        let Some(_sending) = self.sending.take() else { return Ok(()) };
        for (change, _call) in self.changes.drain(..) {
            change.remarks.iter().try_for_each(|remark| sender.queue(&Reply::Remark(remark.clone())))?;
            sender.queue(&change.reply(context).await?)?;
        }
        flush(sender).await
    }
}

pub(crate) async fn grant(context: &Context, caller: &Caller, job: JobId, step: StepNumber) -> Result<Reply, Refusal> {
    let (mut grant, addresses) = context.snapshot().grant(caller, job, step)?;
    // The owner's own process counts for the group, as it may have been changed with `newgrp`.
    let gid = if caller.uid() == grant.user.uid { caller.user.gid } else { grant.user.gid };
    grant.user = context.directory.user(grant.user.uid, Some(gid)).await.unwrap_or(grant.user);
    let grant = context.signer.sign(&grant).map_err(|error| Cause::InvalidArgument.because(error.to_string()))?;
    Ok(Reply::Granted { grant, addresses })
}
