//! One authenticated connection: its requests, in turn.

use std::sync::Arc;
use std::time::Duration;

use sluice_config::DebugFlag;
use sluice_core::{Caller, Role};
use sluice_model::message::{Reply, Request, Rpc, Succession};
use sluice_model::{Identity, ReceiptId, Refusal, Uid};
use sluice_protocol::{Asker, Error, Receiver, Sender};
use tokio::time::timeout;

use crate::changes::{Unanswered, begin};
use crate::context::Context;
use crate::directory::nameless;
use crate::engine::Input;
use crate::{node_link, query, succession, watch};

/// How long a client may be silent between requests, or leave a reply unread.
const IDLE_LIMIT: Duration = Duration::from_secs(60);

pub(crate) async fn serve(context: Arc<Context>, asker: Asker, receiver: Receiver, sender: Sender) {
    let peer = tracing::enabled!(tracing::Level::DEBUG).then(|| asker.to_string());
    if let (Err(error), Some(peer)) = (converse(&context, asker, receiver, sender).await, peer) {
        tracing::debug!("dropped a connection of {peer}: {error}");
    }
}

async fn converse(
    context: &Arc<Context>,
    mut asker: Asker,
    mut receiver: Receiver,
    mut sender: Sender,
) -> Result<(), Error> {
    let mut unanswered = Unanswered::default();
    loop {
        let arrived = if unanswered.has_room() { receiver.buffered::<Request>()? } else { None };
        if !arrived.as_ref().is_some_and(may_follow_a_change) {
            unanswered.answer(context, &mut sender).await?;
        }
        let Some(request) = (if arrived.is_some() { arrived } else { receive(&mut receiver).await? }) else { break };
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
            _ if crate::tickets::allows(&request) => asker.identity_for_dashboard(),
            _ => asker.identity(),
        };
        let caller = match authorise(context, identity, &request).await {
            Ok(caller) => caller,
            // Nobody reads an answer to it.
            Err(_) if matches!(request, Request::Received(_)) => continue,
            Err(refusal) => {
                unanswered.answer(context, &mut sender).await?;
                send(&mut sender, &Reply::Refused(refusal)).await?;
                continue;
            }
        };
        let (uid, call) = (caller.uid(), context.statistics.begin_call(&request, caller.uid()));
        match request {
            Request::Query(asked) => query::answer(context, &caller, asked, &mut sender).await?,
            Request::Change(key, change) => {
                unanswered.add(context, begin(context, ReceiptId(uid, key), None, caller, change), call).await?;
            }
            Request::KeptChange(key, fingerprint, change) => {
                let change = begin(context, ReceiptId(uid, key), Some(fingerprint), caller, change);
                unanswered.add(context, change, call).await?;
            }
            Request::Received(key) => _ = context.inputs.send(Input::Received(ReceiptId(uid, key))).await,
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

fn may_follow_a_change(request: &Request) -> bool {
    matches!(request, Request::Change(..) | Request::KeptChange(..) | Request::Received(_) | Request::Present(_))
}

/// `None`: the client has closed the connection.
async fn receive(receiver: &mut Receiver) -> Result<Option<Request>, Error> {
    timeout(IDLE_LIMIT, receiver.receive()).await.map_err(|_| Error::TimedOut)?
}

async fn authorise(
    context: &Context,
    identity: Result<Identity, Refusal>,
    request: &Request,
) -> Result<Caller, Refusal> {
    let caller = identify(context, identity?).await;
    crate::rate_limit::admit(context, &caller, request)?;
    let uid = caller.uid();
    caller.may_send(request).inspect_err(|_| tracing::warn!("refused a request that uid {uid} may not make"))?;
    audit(context, request, uid);
    Ok(caller)
}

fn audit(context: &Context, request: &Request, uid: Uid) {
    if context.snapshot().settings().debugging.flags.has(DebugFlag::AuditRpcs)
        && let Some(Rpc(_, kind)) = crate::rpc::of_request(request).map(Rpc::from)
    {
        tracing::info!("{}: msg_type={kind} uid={uid}", DebugFlag::AuditRpcs.label());
    }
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
