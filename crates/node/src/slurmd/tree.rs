//! Relays a wide step's launch and traffic for the nodes that follow this one in its layout.
//!
//! A relay passes on only a grant that it has checked against its own client, only to nodes of that grant, and only
//! at the addresses in its own slurm.conf. It keeps nothing: `srun` connects by itself to a node that it has lost.

use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use sluice_model::grammar::TaskSet;
use sluice_model::message::SignedGrant;
use sluice_model::message::launch::{FromTasks, NodeRequest, Tagged, TaskLaunch, ToTasks};
use sluice_model::{Shared, StepLayout};
use sluice_protocol::{Authenticator, Error, Receiver, Sender, connect};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::JoinSet;

use super::escort::{Client, Mail};
use super::setup::Setup;
use crate::relay::{Duplex, MAX_PIECE, branches};

/// The messages that may wait to be written to one connection.
const QUEUE: usize = 32;
/// A branch that takes no message for so long is given up, so that it does not hold back the others.
const BRANCH_PATIENCE: Duration = Duration::from_secs(10);

pub struct Tree {
    pub setup: Rc<Setup>,
    pub authenticator: Authenticator,
    pub grant: SignedGrant,
    pub layout: Shared<StepLayout>,
    pub tasks: Shared<TaskLaunch>,
    pub width: u32,
}

type Up = mpsc::Sender<Tagged<FromTasks>>;
/// The way to these positions, until it is given up.
type Route = (Range<u32>, Option<mpsc::Sender<Tagged<ToTasks>>>);
type Down = mpsc::Receiver<Tagged<ToTasks>>;

impl Tree {
    /// The first of the positions is this node's, whose step has this mailbox.
    pub async fn serve(self, positions: Range<u32>, own: UnboundedSender<Mail>, receiver: Receiver, sender: Sender) {
        let (tree, (up, upward)) = (Rc::new(self), mpsc::channel(QUEUE));
        let (position, below) = (positions.start, positions.start + 1..positions.end);
        let (mut routes, mut tasks) = (Vec::new(), JoinSet::new());
        for branch in std::iter::once(position..below.start).chain(branches(below, tree.width)) {
            let (down, downward) = mpsc::channel(QUEUE);
            routes.push((branch.clone(), Some(down)));
            let (tree, own, up) = (Rc::clone(&tree), own.clone(), up.clone());
            tasks.spawn_local(async move {
                let opened =
                    if branch.start == position { Some(attach(position, &own)) } else { tree.open(&branch).await };
                carry(opened, branch, downward, up).await;
            });
        }
        drop(up);
        tokio::select! {
            _ = write(upward, sender) => {}
            () = distribute(receiver, routes) => {}
        }
    }

    async fn open(&self, branch: &Range<u32>) -> Option<(Receiver, Sender)> {
        let endpoint = self.setup.peer(&self.layout.nodes.get(branch.start as usize)?.node)?;
        let connected = connect(&endpoint, &self.authenticator).await;
        let (_, receiver, mut sender) = connected.inspect_err(|error| tracing::debug!("cannot relay: {error}")).ok()?;
        let (grant, relayed) = (Tagged(branch.start, self.grant.clone()), branch.end - branch.start - 1);
        sender
            .send(&NodeRequest::Launch { grant, tasks: self.tasks.clone(), relayed, width: self.width })
            .await
            .ok()?;
        Some((receiver, sender))
    }
}

/// This node's own tasks are a branch like any other.
fn attach(position: u32, step: &UnboundedSender<Mail>) -> (Receiver, Sender) {
    let halves = |stream| {
        let (reader, writer) = tokio::io::split(stream);
        (Receiver::new(reader), Sender::new(writer))
    };
    let (near, far) = tokio::io::duplex(MAX_PIECE);
    let (receiver, sender) = halves(far);
    let _ = step.send(Mail::Attach(Client { link: Duplex::new(receiver, sender), position, received: 0 }));
    halves(near)
}

/// Each node of the branch gets a last word: its own refusal, or else `Unrelayed`.
async fn carry(opened: Option<(Receiver, Sender)>, branch: Range<u32>, downward: Down, up: Up) {
    let mut unsettled = TaskSet::from(branch.start..=branch.end - 1);
    if let Some((mut receiver, sender)) = opened {
        let read = async {
            while let Ok(Some(Tagged(position, message))) = receiver.receive().await
                && let Ok(slot) = up.reserve().await
                && branch.contains(&position)
            {
                if matches!(message, FromTasks::Refused(_) | FromTasks::Unrelayed) {
                    unsettled.remove(position);
                }
                slot.send(Tagged(position, message));
            }
        };
        tokio::select! {
            () = read => {}
            // After a failed write, what the branch has sent is still read.
            Ok(()) = write(downward, sender) => {}
        }
    }
    for position in unsettled.iter() {
        let _ = up.send(Tagged(position, FromTasks::Unrelayed)).await;
    }
}

async fn distribute(mut client: Receiver, mut routes: Vec<Route>) {
    while let Ok(Some(message @ Tagged(position, _))) = client.receive().await {
        if matches!(&message.1, ToTasks::Input(_, _, piece) if piece.len() > MAX_PIECE) {
            return;
        }
        let found = routes.partition_point(|(branch, _)| branch.end <= position);
        let Some((_, route)) = routes.get_mut(found).filter(|(branch, _)| branch.contains(&position)) else { return };
        if let Some(down) = route
            && down.send_timeout(message, BRANCH_PATIENCE).await.is_err()
        {
            *route = None;
        }
    }
}

async fn write<T: minicbor::Encode<()>>(mut messages: mpsc::Receiver<T>, mut sender: Sender) -> Result<(), Error> {
    while let Some(message) = messages.recv().await {
        sender.queue(&message)?;
        if messages.is_empty() || sender.queued_bytes() > MAX_PIECE {
            sender.flush().await?;
        }
    }
    Ok(())
}
