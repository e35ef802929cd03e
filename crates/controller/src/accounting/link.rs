//! The connection to the accounting service. Whatever breaks it, the next one starts from what both sides have stored.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use sluice_config::AccountingStorage;
use sluice_model::TriggerEvents;
use sluice_model::accounting::{Registry, RegistryChange};
use sluice_model::message::accounting::{Hello, Push, Reply, Request, Shipment};
use sluice_model::{Name, Nonce, Text, TresKind};
use sluice_protocol::{Authenticator, Endpoint, Error, Receiver, Sender};
use tokio::sync::{Mutex, mpsc, oneshot};

use super::News;
use crate::context::{Context, lock};
use crate::engine::Input;

/// How long entries gather before they are shipped, unless somebody waits for them. Few large commits cost the job
/// rate far less than many small ones.
const GATHERING: Duration = Duration::from_millis(500);
const BATCH_BYTES: usize = 1 << 20;
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
const PIPE_BYTES: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
enum Broken {
    #[error(transparent)]
    Connection(#[from] Error),
    #[error("{0}")]
    Refused(Text),
    #[error(transparent)]
    Store(#[from] sluice_store::Error),
    #[error("the controller cannot save its state")]
    Engine,
}

/// Never returns, unless accounting is off.
pub(crate) async fn keep_linked(context: Arc<Context>, authenticator: Authenticator) {
    let accounting = &context.accounting;
    if accounting.storage == AccountingStorage::Off {
        return;
    }
    let mut complaint = None;
    loop {
        let Err(cause) = tokio::select! {
            broken = link(&context, &authenticator, &mut complaint) => broken,
            () = accounting.relink.notified() => continue,
        };
        accounting.progress.send_modify(|it| (it.is_linked, it.failures) = (false, it.failures + 1));
        let cause = cause.to_string();
        if complaint.is_none() {
            _ = context.inputs.send(Input::Happened(TriggerEvents::PRIMARY_SLURMDBD_FAILURE)).await;
        }
        if complaint.as_ref() != Some(&cause) {
            tracing::error!("accounting is out of reach, so its records wait here: {cause}");
        }
        complaint = Some(cause);
        accounting.pause(RECONNECT_PAUSE).await;
    }
}

async fn link(
    context: &Arc<Context>,
    authenticator: &Authenticator,
    complaint: &mut Option<String>,
) -> Result<Infallible, Broken> {
    let (mut receiver, mut sender) = connect(context, authenticator).await?;
    let hello = hello(context).await;
    // It would take the place of the new leader's link.
    context.term.be_sure().await;
    sender.send(&Request::Link(hello.into())).await?;
    let (applied, last_job) = match receiver.receive::<Reply>().await?.ok_or(Error::Closed)? {
        Reply::Linked { applied, last_job } => (applied, last_job),
        Reply::Refused(refusal) => {
            return Err(Broken::Refused(refusal.detail.unwrap_or_else(|| refusal.cause.to_string().into())));
        }
        _ => return Err(Error::Malformed("Unexpected message received".into()).into()),
    };
    if complaint.take().is_some() {
        tracing::info!("accounting is within reach again");
    }
    if let Some(id) = last_job {
        tell_core(context, News::LastJob(id)).await?;
    }
    // Reading goes on during a write, or each side could wait for the other to read.
    let (sender, (confirm, confirmed)) = (Mutex::new(sender), mpsc::unbounded_channel());
    let (committed, serials) = mpsc::unbounded_channel();
    tokio::select! {
        broken = listen(context, receiver, confirm, committed) => broken,
        broken = acknowledge(&sender, serials) => broken,
        broken = ship(context, applied, &sender, confirmed) => broken,
    }
}

async fn connect(context: &Context, authenticator: &Authenticator) -> Result<(Receiver, Sender), Error> {
    if let Some(service) = context.accounting.embedded.clone() {
        let ((own_in, its_out), (its_in, own_out)) = (tokio::io::duplex(PIPE_BYTES), tokio::io::duplex(PIPE_BYTES));
        let asker = sluice_protocol::Asker::this_process(authenticator);
        tokio::spawn(async move { service.serve(asker, Receiver::new(its_in), Sender::new(its_out)).await });
        return Ok((Receiver::new(own_in), Sender::new(own_out)));
    }
    let mut first_error = None;
    let endpoints = Endpoint::slurmdbds(&context.snapshot().config().settings);
    for endpoint in endpoints {
        match sluice_protocol::connect(&endpoint, authenticator).await {
            Ok((_, receiver, sender)) => return Ok((receiver, sender)),
            Err(error) => first_error.get_or_insert(error),
        };
    }
    Err(first_error.unwrap_or(Error::Closed))
}

async fn hello(context: &Context) -> Hello {
    let snapshot = context.snapshot();
    let settings = &snapshot.config().settings;
    let mut host: Name =
        settings.controllers.get(context.term.rank.0).map(|it| it.reach_at().clone()).unwrap_or_default();
    if context.accounting.embedded.is_none() {
        let found = tokio::net::lookup_host((host.to_string(), 0)).await.into_iter().flatten();
        host = found.min_by_key(std::net::SocketAddr::is_ipv6).map_or(host, |address| address.ip().to_string().into());
    }
    let last_number = context.accounting.progress.borrow().outbox.last_number;
    Hello {
        cluster: settings.cluster_name.clone(),
        controller: (host, settings.slurmctld_port),
        state: Nonce(context.signer.public_key().first_chunk().copied().unwrap_or_default()),
        last_number,
        tres: TresKind::BUILT_IN.into_iter().chain(settings.tres.tracked.iter().cloned()).collect(),
        max_job_id: settings.max_job_id,
    }
}

/// Returns once the news is committed.
async fn tell_core(context: &Context, news: News) -> Result<(), Broken> {
    let (answer, answered) = oneshot::channel();
    context.inputs.send(Input::Accounting(news, answer)).await.map_err(|_| Broken::Engine)?;
    answered.await.map(drop).map_err(|_| Broken::Engine)
}

async fn listen(
    context: &Context,
    mut receiver: Receiver,
    confirm: mpsc::UnboundedSender<u64>,
    committed: mpsc::UnboundedSender<u64>,
) -> Result<Infallible, Broken> {
    let (mut changes, mut is_first) = (Vec::new(), true);
    loop {
        match receiver.receive::<Push>().await?.ok_or(Error::Closed)? {
            Push::Applied(number) => _ = confirm.send(number),
            Push::LastJob(id) => tell_core(context, News::LastJob(id)).await?,
            Push::Changes(more) => changes.extend(more),
            Push::Commit(serial) => {
                let changes = std::mem::take(&mut changes);
                // The embedded service only records.
                if context.accounting.embedded.is_none() {
                    tell_core(context, if is_first { News::Registry(whole(changes)) } else { News::Changes(changes) })
                        .await?;
                }
                if std::mem::take(&mut is_first) && context.accounting.progress.borrow().failures > 0 {
                    _ = context.inputs.send(Input::Happened(TriggerEvents::PRIMARY_SLURMDBD_RESUMED_OPERATION)).await;
                }
                context.accounting.progress.send_modify(|it| it.is_linked = true);
                _ = committed.send(serial);
            }
        }
    }
}

async fn acknowledge(sender: &Mutex<Sender>, mut serials: mpsc::UnboundedReceiver<u64>) -> Result<Infallible, Broken> {
    loop {
        let serial = serials.recv().await.ok_or(Error::Closed)?;
        sender.lock().await.send(&Shipment::Committed(serial)).await?;
    }
}

fn whole(changes: Vec<RegistryChange>) -> Registry {
    let mut registry = Registry::default();
    changes.into_iter().for_each(|change| registry.apply(change));
    registry
}

/// One batch is in flight at a time.
async fn ship(
    context: &Arc<Context>,
    mut applied: u64,
    sender: &Mutex<Sender>,
    mut confirmed: mpsc::UnboundedReceiver<u64>,
) -> Result<Infallible, Broken> {
    let accounting = &context.accounting;
    let mut progress = accounting.progress.subscribe();
    // What waited for this link goes at once, as does what is left of a long outbox.
    let mut due_through = progress.borrow().outbox.last_number;
    loop {
        on_store(context, move |store| store.shipped(applied)).await?;
        accounting.progress.send_modify(|it| it.shipped = applied);
        let was_empty = progress.borrow().outbox.length == 0;
        if was_empty || applied >= due_through {
            _ = progress.wait_for(|it| it.outbox.length > 0).await;
            accounting.pause(GATHERING).await;
        }
        due_through = progress.borrow().outbox.last_number;
        let stored = on_store(context, |store| store.oldest_entries(BATCH_BYTES)).await?;
        let through = stored.last().map_or(applied, |entry| entry.number);
        let entries = stored.iter().map(|entry| (entry.number, entry.encoded().into())).collect();
        let shipment = Shipment::History { entries, through };
        sender.lock().await.send(&shipment).await?;
        applied = confirmed.recv().await.ok_or(Error::Closed)?;
    }
}

async fn on_store<T: Send + 'static>(
    context: &Arc<Context>,
    work: impl FnOnce(&mut sluice_store::Store) -> Result<T, sluice_store::Error> + Send + 'static,
) -> Result<T, Broken> {
    let context = context.clone();
    let task = tokio::task::spawn_blocking(move || {
        let mut store = lock(&context.store);
        let outcome = work(&mut store);
        context.accounting.note_outbox(store.outbox());
        outcome
    });
    Ok(task.await.map_err(|_| Broken::Engine)??)
}
