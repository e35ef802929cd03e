//! One node's connection: reports go in to the engine, and committed orders go out.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sluice_model::message::{BatchLaunch, BatchProgram, Order, Registration, Report};
use sluice_model::{JobKind, Name};
use sluice_protocol::{Error, PULSE_INTERVAL, Receiver, Sender};
use tokio::sync::mpsc;

use crate::context::{Context, lock};
use crate::engine::Input;
use crate::statistics::Backlog;
use crate::{blobs, rpc};

/// Orders are written once so many bytes have gathered, or none is waiting.
const FLUSH_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LinkId(u64);

/// Dropping it closes the connection, once what was delivered has been sent.
pub(crate) struct Link {
    pub id: LinkId,
    /// What a node's jobs call for bounds it, and a node that does not read is dropped after `SlurmdTimeout`.
    deliveries: mpsc::UnboundedSender<Delivery>,
    backlog: Arc<Backlog>,
}

pub(crate) enum Delivery {
    Order(Order),
    Launch(BatchLaunch),
}

impl Link {
    pub fn is_closed(&self) -> bool {
        self.deliveries.is_closed()
    }

    pub fn deliver(&self, delivery: Delivery) {
        lock(&self.backlog).push_back(rpc::of_delivery(&delivery));
        _ = self.deliveries.send(delivery);
    }
}

pub(crate) async fn serve(context: &Arc<Context>, registration: Box<Registration>, receiver: Receiver, sender: Sender) {
    static LINKS: AtomicU64 = AtomicU64::new(0);
    let (node, id) = (registration.node.clone(), LinkId(LINKS.fetch_add(1, Ordering::Relaxed)));
    let (deliveries, orders) = mpsc::unbounded_channel();
    let backlog = context.statistics.new_backlog(&node);
    let link = Link { id, deliveries, backlog: backlog.clone() };
    let _sending = context.sending.read().await;
    if context.inputs.send(Input::Register(registration, link)).await.is_err() {
        return;
    }
    let outcome = tokio::select! {
        outcome = take_reports(context, &node, id, receiver) => outcome,
        outcome = send_orders(context, orders, &backlog, sender) => outcome,
    };
    if let Err(error) = outcome {
        tracing::info!("lost the connection to node {node}: {error}");
    }
    _ = context.inputs.send(Input::LinkClosed(node, id)).await;
}

async fn take_reports(context: &Context, node: &Name, id: LinkId, mut receiver: Receiver) -> Result<(), Error> {
    while let Some(first) = receiver.receive::<Report>().await? {
        let mut reports = vec![first];
        while let Some(next) = receiver.buffered()? {
            reports.push(next);
        }
        _ = context.inputs.send(Input::Reports(node.clone(), id, reports)).await;
    }
    Ok(())
}

async fn send_orders(
    context: &Arc<Context>,
    mut deliveries: mpsc::UnboundedReceiver<Delivery>,
    backlog: &Backlog,
    mut sender: Sender,
) -> Result<(), Error> {
    let mut is_welcome = false;
    let has_backups = context.snapshot().settings().controllers.len() > 1;
    loop {
        let delivery = tokio::select! {
            biased;
            delivery = deliveries.recv() => {
                let Some(delivery) = delivery else { break };
                lock(backlog).pop_front();
                is_welcome = true;
                delivery
            }
            () = tokio::time::sleep(PULSE_INTERVAL), if has_backups && is_welcome => Delivery::Order(Order::Pulse),
        };
        context.term.be_sure().await;
        match delivery {
            Delivery::Order(order) => sender.queue(&order)?,
            Delivery::Launch(launch) => match program(context, &launch).await {
                Some(program) => sender.queue(&Order::Launch(launch, program))?,
                // If the job still runs, its launch is tried again when the node is back.
                None => return Err(Error::Closed),
            },
        }
        if deliveries.is_empty() || sender.queued_bytes() > FLUSH_BYTES {
            sender.flush().await?;
        }
    }
    sender.close().await
}

async fn program(context: &Arc<Context>, launch: &BatchLaunch) -> Option<BatchProgram> {
    let JobKind::Batch { script, environment } = launch.job.spec.kind else { return None };
    let owner = &launch.job.spec.owner;
    Some(BatchProgram {
        script: blobs::fetch(context, script).await?,
        environment: blobs::fetch(context, environment).await?,
        user: context.directory.user(owner.uid, Some(owner.gid)).await.unwrap_or_else(|| owner.clone()),
    })
}
