//! One authenticated connection: its requests, in turn.

use std::sync::Arc;
use std::time::Duration;

use sluice_config::DebugFlag;
use sluice_core::{Caller, Role};
use sluice_model::message::{Change, Reply, Request, Rpc, Succession};
use sluice_model::{Cause, Fingerprint, Identity, JobId, Nonce, ReceiptId, Refusal, StepNumber, Uid};
use sluice_protocol::{Asker, Error, Receiver, Sender};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::context::Context;
use crate::directory::nameless;
use crate::engine::Input;
use crate::{node_link, query, reservations, succession, watch};

/// How long a client may be silent between requests, or leave a reply unread.
const IDLE_LIMIT: Duration = Duration::from_secs(60);

pub(crate) async fn serve(context: Arc<Context>, asker: Asker, receiver: Receiver, sender: Sender) {
    let peer = asker.to_string();
    if let Err(error) = converse(&context, asker, receiver, sender).await {
        tracing::debug!("dropped a connection of {peer}: {error}");
    }
}

async fn converse(
    context: &Arc<Context>,
    mut asker: Asker,
    mut receiver: Receiver,
    mut sender: Sender,
) -> Result<(), Error> {
    while let Some(request) =
        timeout(IDLE_LIMIT, receiver.receive::<Request>()).await.map_err(|_| Error::TimedOut)??
    {
        if matches!(request, Request::Succession(Succession::Inquire)) {
            succession::answer(context, Succession::Inquire, &mut sender).await?;
            continue;
        }
        // What is read after this was the truth at some moment since the request was made.
        context.term.be_sure().await;
        let identity = match request {
            Request::Present(token) => {
                asker.present(token).await;
                continue;
            }
            Request::Accounting => {
                if let Some(service) = &context.accounting.embedded {
                    service.serve(asker, receiver, sender).await;
                }
                break;
            }
            Request::Register(_) | Request::Relay => asker.identity_without_token(),
            _ => asker.identity(),
        };
        let identity = match identity {
            Ok(identity) => identity,
            // Nobody reads an answer to it.
            Err(_) if matches!(request, Request::Received(_)) => continue,
            Err(refusal) => {
                send(&mut sender, &Reply::Refused(refusal)).await?;
                continue;
            }
        };
        let caller = identify(context, identity).await;
        if let Err(cause) = crate::rate_limit::admit(context, &caller, &request) {
            send(&mut sender, &Reply::Refused(cause.into())).await?;
            continue;
        }
        if let Err(cause) = caller.may_send(&request) {
            tracing::warn!("refused a request that uid {} may not make", identity.uid);
            send(&mut sender, &Reply::Refused(cause.into())).await?;
            continue;
        }
        audit(context, &request, identity.uid);
        let _call = context.statistics.begin_call(&request, identity.uid);
        match request {
            Request::Query(asked) => query::answer(context, &caller, asked, &mut sender).await?,
            Request::Change(key, change) => answer_change(context, key, None, caller, change, &mut sender).await?,
            Request::KeptChange(key, fingerprint, change) => {
                answer_change(context, key, Some(fingerprint), caller, change, &mut sender).await?;
            }
            Request::Received(key) => _ = context.inputs.send(Input::Received(ReceiptId(identity.uid, key))).await,
            Request::Watch(watched) => watch::serve(context, &caller, watched, &mut receiver, &mut sender).await?,
            Request::Succession(asked) => succession::answer(context, asked, &mut sender).await?,
            // They need no caller.
            Request::Present(_) | Request::Accounting => {}
            Request::Relay => {
                node_link::serve_relay(context, receiver, sender).await;
                break;
            }
            Request::Register(registration) => {
                node_link::serve(context, registration, receiver, sender).await;
                break;
            }
        }
    }
    Ok(())
}

fn audit(context: &Context, request: &Request, uid: Uid) {
    if context.snapshot().settings().debugging.flags.has(DebugFlag::AuditRpcs)
        && let Some(Rpc(_, kind)) = crate::rpc::of_request(request).map(Rpc::from)
    {
        tracing::info!("{}: msg_type={kind} uid={uid}", DebugFlag::AuditRpcs.label());
    }
}

async fn answer_change(
    context: &Context,
    key: Nonce,
    fingerprint: Option<Fingerprint>,
    caller: Caller,
    change: Change,
    sender: &mut Sender,
) -> Result<(), Error> {
    let _sending = context.sending.read().await;
    send(sender, &make_change(context, ReceiptId(caller.uid(), key), fingerprint, caller, change).await?).await
}

pub(crate) async fn send(sender: &mut Sender, reply: &Reply) -> Result<(), Error> {
    sender.queue(reply)?;
    flush(sender).await
}

pub(crate) async fn flush(sender: &mut Sender) -> Result<(), Error> {
    timeout(IDLE_LIMIT, sender.flush()).await.map_err(|_| Error::TimedOut)?
}

async fn identify(context: &Context, Identity { uid, gid }: Identity) -> Caller {
    let role = match uid {
        _ if uid == Uid::ROOT || uid == context.slurm_uid => Role::Root,
        _ if uid == context.slurmd_uid => Role::Node,
        _ => Role::User,
    };
    let user = context.directory.user(uid, Some(gid)).await.unwrap_or_else(|| nameless(uid, gid).into());
    context.snapshot().promoted(Caller { user, role })
}

/// An error means that nobody knows whether the change was made. The connection then closes, and the client asks again.
pub(crate) async fn make_change(
    context: &Context,
    receipt: ReceiptId,
    fingerprint: Option<Fingerprint>,
    caller: Caller,
    mut change: Change,
) -> Result<Reply, Error> {
    if let Change::CreateReservation(request) | Change::UpdateReservation(request) = &mut change {
        reservations::look_up(request).await;
    }
    let caller = match admit(context, caller, &change).await {
        Ok(caller) => caller,
        Err(refusal) => return Ok(Reply::Refused(refusal)),
    };
    let (answer, answered) = oneshot::channel();
    let input = Input::Change { receipt, fingerprint, caller: caller.clone(), change: change.into(), answer };
    context.inputs.send(input).await.map_err(|_| Error::Closed)?;
    match answered.await.map_err(|_| Error::Closed)? {
        Reply::StepCreated(step) => {
            Ok(grant(context, &caller, step.run.job, step.number).await.unwrap_or_else(Reply::Refused))
        }
        reply => Ok(reply),
    }
}

/// What a submission needs of the outside world before it reaches the core: the user that `--uid` and `--gid` name.
async fn admit(context: &Context, caller: Caller, change: &Change) -> Result<Caller, Refusal> {
    let Change::Submit(job) = change else { return Ok(caller) };
    if !job.is_for_another_than(&caller.user) {
        return Ok(caller);
    }
    // SlurmUser administers the cluster, but that does not make it everyone.
    if caller.uid() != Uid::ROOT {
        return Err(job.refusal_of(&caller.user).into());
    }
    let user = context.directory.user(job.as_user.unwrap_or(Uid::ROOT), job.as_group).await;
    Ok(Caller { user: user.ok_or(Cause::InvalidUser)?, ..caller })
}

pub(crate) async fn grant(context: &Context, caller: &Caller, job: JobId, step: StepNumber) -> Result<Reply, Refusal> {
    let (mut grant, addresses) = context.snapshot().grant(caller, job, step)?;
    // The owner's own process counts for the group, as it may have been changed with `newgrp`.
    let gid = if caller.uid() == grant.user.uid { caller.user.gid } else { grant.user.gid };
    grant.user = context.directory.user(grant.user.uid, Some(gid)).await.unwrap_or(grant.user);
    let grant = context.signer.sign(&grant).map_err(|error| Cause::InvalidArgument.because(error.to_string()))?;
    Ok(Reply::Granted { grant, addresses })
}
