//! The connections of nodes: reports go in to the engine, and committed orders go out.
//!
//! A `slurmd` has a connection to itself. A relay has one for many nodes, with a channel for each.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sluice_model::message::{
    BatchLaunch, BatchProgram, Channel, FromRelay, Order, Registration, Report, StepOutcome, ToRelay,
};
use sluice_model::{Exit, JobKind, Name, RunId, StepId, StepNumber};
use sluice_protocol::frame::Owned;
use sluice_protocol::{Error, PULSE_INTERVAL, Receiver, Sender};
use tokio::sync::mpsc;

use crate::blobs::Unfetched;
use crate::context::{Context, lock};
use crate::engine::Input;
use crate::statistics::Backlog;
use crate::{blobs, rpc};

/// Orders are written once so many bytes have gathered, or none is waiting.
const FLUSH_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LinkId(u64);

/// The way to one node. Dropping it closes the connection or channel, once what was delivered has been sent.
pub(crate) struct Link {
    pub id: LinkId,
    node: Name,
    channel: Option<Channel>,
    /// What a node's jobs call for bounds it, and a node that does not read is dropped after `SlurmdTimeout`.
    parcels: mpsc::UnboundedSender<Parcel>,
    backlog: Arc<Backlog>,
}

pub(crate) enum Delivery {
    Order(Order),
    Launch(BatchLaunch),
}

enum Parcel {
    Delivery(Option<Channel>, Delivery, Name, LinkId),
    Close(Channel),
}

impl Link {
    fn new(
        node: Name,
        channel: Option<Channel>,
        parcels: mpsc::UnboundedSender<Parcel>,
        backlog: Arc<Backlog>,
    ) -> Self {
        static LINKS: AtomicU64 = AtomicU64::new(0);
        Self { id: LinkId(LINKS.fetch_add(1, Ordering::Relaxed)), node, channel, parcels, backlog }
    }

    pub fn is_closed(&self) -> bool {
        self.parcels.is_closed()
    }

    pub fn deliver(&self, delivery: Delivery) {
        lock(&self.backlog).push_back((rpc::of_delivery(&delivery), self.node.clone()));
        _ = self.parcels.send(Parcel::Delivery(self.channel, delivery, self.node.clone(), self.id));
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Some(channel) = self.channel {
            _ = self.parcels.send(Parcel::Close(channel));
        }
    }
}

pub(crate) async fn serve(context: &Arc<Context>, registration: Box<Registration>, receiver: Receiver, sender: Sender) {
    let (parcels, waiting) = mpsc::unbounded_channel();
    let (node, backlog) = (registration.node.clone(), context.statistics.new_backlog());
    let link = Link::new(node.clone(), None, parcels, backlog.clone());
    let id = link.id;
    let _sending = context.sending.read().await;
    if context.inputs.send(Input::Register(registration, link)).await.is_err() {
        return;
    }
    let outcome = tokio::select! {
        outcome = take_in(context, receiver, |report: Report| Some(Input::Report(node.clone(), id, report))) => outcome,
        outcome = send_orders(context, waiting, &backlog, sender, |it| it.queue(&Order::Pulse)) => outcome,
    };
    if let Err(error) = outcome {
        tracing::info!("lost the connection to node {node}: {error}");
    }
    _ = context.inputs.send(Input::LinkClosed(node, id)).await;
}

pub(crate) async fn serve_relay(context: &Arc<Context>, receiver: Receiver, sender: Sender) {
    let (parcels, waiting) = mpsc::unbounded_channel();
    let backlog = context.statistics.new_backlog();
    // From the first channel on, only the links keep the connection open.
    let (weak_parcels, mut first_parcels) = (parcels.downgrade(), Some(parcels));
    let mut open = HashMap::<Channel, (Name, LinkId)>::new();
    let input_for = |message: FromRelay| match message {
        FromRelay::Open(channel, registration) => {
            let parcels = first_parcels.take().or_else(|| weak_parcels.upgrade())?;
            let link = Link::new(registration.node.clone(), Some(channel), parcels, backlog.clone());
            open.insert(channel, (link.node.clone(), link.id));
            context.statistics.count_registration(context.slurmd_uid);
            Some(Input::Register(registration, link))
        }
        FromRelay::Report(channel, report) => {
            open.get(&channel).map(|(node, id)| Input::Report(node.clone(), *id, report))
        }
        FromRelay::Close(channel) => open.remove(&channel).map(|(node, id)| Input::LinkClosed(node, id)),
    };
    let _sending = context.sending.read().await;
    let outcome = tokio::select! {
        outcome = take_in(context, receiver, input_for) => outcome,
        outcome = send_orders(context, waiting, &backlog, sender, |it| it.queue(&ToRelay::Pulse)) => outcome,
    };
    if let Err(error) = outcome {
        tracing::info!("lost the connection to a relay of {} nodes: {error}", open.len());
    }
    let closed = open.into_values().map(|(node, id)| Input::LinkClosed(node, id));
    _ = context.inputs.send(Input::FromNodes(closed.collect())).await;
}

/// What one read has brought goes to the engine together.
async fn take_in<T: Owned>(
    context: &Context,
    mut receiver: Receiver,
    mut input_for: impl FnMut(T) -> Option<Input>,
) -> Result<(), Error> {
    while let Some(first) = receiver.receive().await? {
        let mut inputs = Vec::from_iter(input_for(first));
        while let Some(next) = receiver.buffered()? {
            inputs.extend(input_for(next));
        }
        let is_heartbeat = |input: &Input| matches!(input, Input::Report(.., Report::Heartbeat(_)));
        let way = if inputs.iter().all(is_heartbeat) { &context.heartbeats } else { &context.inputs };
        _ = way.send(Input::FromNodes(inputs)).await;
    }
    Ok(())
}

async fn send_orders(
    context: &Arc<Context>,
    mut parcels: mpsc::UnboundedReceiver<Parcel>,
    backlog: &Backlog,
    mut sender: Sender,
    pulse: impl Fn(&mut Sender) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut is_welcome = false;
    let has_backups = context.snapshot().settings().controllers.len() > 1;
    loop {
        let parcel = tokio::select! {
            biased;
            parcel = parcels.recv() => {
                let Some(parcel) = parcel else { break };
                is_welcome = true;
                Some(parcel)
            }
            () = tokio::time::sleep(PULSE_INTERVAL), if has_backups && is_welcome => None,
        };
        context.term.be_sure().await;
        match parcel {
            None => pulse(&mut sender)?,
            Some(Parcel::Close(channel)) => sender.queue(&ToRelay::Close(channel))?,
            Some(Parcel::Delivery(channel, delivery, node, link)) => {
                lock(backlog).pop_front();
                let run =
                    if let Delivery::Launch(launch) = &delivery { launch.job.run().map(|run| run.id) } else { None };
                match (channel, order_for(context, delivery).await) {
                    (None, Ok(order)) => sender.queue(&order)?,
                    (Some(channel), Ok(order)) => sender.queue(&ToRelay::Order(channel, order))?,
                    // The launch is tried again when the node is back.
                    (_, Err(Unfetched::ForNow)) => return Err(Error::Closed),
                    (_, Err(Unfetched::Lost)) => {
                        if let Some(report) = run.map(failed_launch) {
                            _ = context.inputs.send(Input::Report(node, link, report)).await;
                        }
                    }
                }
            }
        }
        if parcels.is_empty() || sender.queued_bytes() > FLUSH_BYTES {
            sender.flush().await?;
        }
    }
    sender.close().await
}

/// A job whose script is damaged fails, and the node goes on with its others.
fn failed_launch(run: RunId) -> Report {
    tracing::error!("JobId={} is not launched: its script or environment cannot be read from the state", run.job);
    Report::StepEnded(StepId { run, number: StepNumber::Batch }, StepOutcome::Exited(Exit::Code(1)), None)
}

async fn order_for(context: &Arc<Context>, delivery: Delivery) -> Result<Order, Unfetched> {
    let launch = match delivery {
        Delivery::Order(order) => return Ok(order),
        Delivery::Launch(launch) => launch,
    };
    let program = program(context, &launch).await?;
    Ok(Order::Launch(launch, program))
}

async fn program(context: &Arc<Context>, launch: &BatchLaunch) -> Result<BatchProgram, Unfetched> {
    let JobKind::Batch { script, environment } = *launch.job.spec.kind else { return Err(Unfetched::Lost) };
    let owner = &launch.job.spec.owner;
    Ok(BatchProgram {
        script: blobs::fetch(context, script).await?,
        environment: blobs::fetch(context, environment).await?,
        user: context.directory.user(owner.uid, Some(owner.gid)).await.unwrap_or_else(|| owner.clone()),
    })
}
