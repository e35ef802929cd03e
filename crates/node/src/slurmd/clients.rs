//! Connections from commands. A step starts only on the controller's grant, and only its owner or root attaches to it.

use std::rc::Rc;
use std::time::Duration;

use minicbor::Encode;
use sluice_model::message::launch::{
    FromTasks, Measurement, NodeReport, NodeRequest, RunningStep, Tagged, TaskLaunch, ToGuest,
};
use sluice_model::message::{Grant, SignedGrant};
use sluice_model::{Identity, RunId, Shared, StepId, StepNumber, Uid, Usage};
use sluice_protocol::{Authenticator, Listener, Receiver, Sender, check_grant};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio::task::spawn_local;
use tokio::time::{Instant, timeout, timeout_at};

use super::allowance::{TOO_MANY_ITEMS, Weighed};
use super::enclosures::Applicant;
use super::escort::{Client, Mail};
use super::guests;
use super::node::{Held, Node, OpenRun, Stage};
use super::tree::Tree;
use crate::broadcast::{self, Leave};
use crate::channel::Work;
use crate::containment::{Fence, UNCONTAINED};
use crate::journal;
use crate::relay::Duplex;

/// How long a connection may stay silent, or leave its answer unread.
const CLIENT_PATIENCE: Duration = Duration::from_secs(30);
/// How long a launch waits for the `BeginRun` that it may have overtaken.
const BEGIN_PATIENCE: Duration = Duration::from_secs(20);

const DENIED: &str = "Access/permission denied";
const ELSEWHERE: &str = "the step has no tasks on this node";
const OVER: &str = "the step has ended";

pub async fn serve(node: &Rc<Node>, mut listener: Listener, authenticator: &Authenticator) -> ! {
    loop {
        let (peer, receiver, sender) = listener.accept().await;
        spawn_local(Caller { node: Rc::clone(node), peer, receiver, sender }.answer(authenticator.clone()));
    }
}

struct Caller {
    node: Rc<Node>,
    peer: Identity,
    receiver: Receiver,
    sender: Sender,
}

impl Caller {
    async fn answer(mut self, authenticator: Authenticator) {
        let Ok(Ok(Some(Weighed(request)))) = timeout(CLIENT_PATIENCE, self.receiver.receive()).await else { return };
        let Some((request, weight)) = request else { return self.attach(Err(TOO_MANY_ITEMS), 0, 0).await };
        let (node, uid) = (Rc::clone(&self.node), self.peer.uid);
        let hold = |bytes| node.allowances.hold(uid, bytes);
        match request {
            NodeRequest::Launch { grant: Tagged(position, signed), tasks, relayed, width } => {
                let _held = match hold(weight) {
                    Ok(held) => held,
                    Err(reason) => return self.attach(Err(reason), position, 0).await,
                };
                let launched = launch(&self.node, self.peer, position, &signed, &tasks).await;
                let found = launched.and_then(|grant| Ok((self.mailbox(grant.step)?, grant.layout)));
                let step = found.as_ref().ok().map(|(mailbox, _)| mailbox.clone());
                match found {
                    Ok((mailbox, layout)) if relayed > 0 => {
                        let end = position.saturating_add(relayed).saturating_add(1).min(layout.nodes.len() as u32);
                        let tree =
                            Tree { setup: self.node.setup(), authenticator, grant: signed, layout, tasks, width };
                        tree.serve(position..end, mailbox, self.receiver, self.sender).await;
                    }
                    found => self.attach(found.map(|(mailbox, _)| mailbox), position, 0).await,
                }
                // The step keeps the launch for as long as it runs.
                if let Some(step) = step {
                    step.closed().await;
                }
            }
            NodeRequest::Resume { step: Tagged(position, step), received } => {
                let mailbox = self.mailbox(step);
                self.attach(mailbox, position, received).await;
            }
            NodeRequest::Join(step) => match self.mailbox(step).and_then(|it| Ok((it, hold(guests::MAX_BACKLOG)?))) {
                Ok((mailbox, _held)) => guests::serve(mailbox, self.receiver, self.sender).await,
                Err(reason) => self.reply(&ToGuest::Refused(reason.into())).await,
            },
            NodeRequest::Adopt(login) if uid == sluice_model::Uid::ROOT => {
                self.reply(&super::logins::adopt(&node, &login).await).await
            }
            NodeRequest::Adopt(_) => {}
            NodeRequest::Broadcast(signed) => {
                let leave = match (signed, hold(weight)) {
                    (_, Err(reason)) => Err(reason),
                    (Some(signed), Ok(_held)) => leave_for_job(&self.node, self.peer, &signed).await,
                    (None, _) if authenticator.is_daemon_user(uid) => Ok(Leave::Administrator(self.peer)),
                    (None, _) => Err(DENIED),
                };
                let (link, site) = (Duplex::new(self.receiver, self.sender), self.node.site());
                let is_open = |run| self.node.state.borrow().open.contains_key(&run);
                broadcast::serve(link, leave, &site.node, &site.config_file, is_open, hold).await;
            }
            NodeRequest::Measure(step) => {
                let may_see = |owner| acts_for(self.peer, owner) || authenticator.is_daemon_user(uid);
                let measured = timeout(CLIENT_PATIENCE, measure(&self.node, step, may_see)).await;
                self.reply(&measured.ok().flatten()).await;
            }
            NodeRequest::Inspect => {
                let report = describe(&self.node, |owner| owner == uid || authenticator.is_daemon_user(uid));
                self.reply(&report).await;
            }
        }
    }

    /// The only way for a command to a step.
    fn mailbox(&self, step: StepId) -> Result<UnboundedSender<Mail>, &'static str> {
        match self.node.state.borrow().steps.get(&step) {
            Some(held)
                if !acts_for(self.peer, held.owner)
                    || step.number == StepNumber::Batch
                    || step.number.is_site_script() =>
            {
                Err(DENIED)
            }
            Some(Held { stage: Stage::Live(mailbox), .. }) => Ok(mailbox.clone()),
            _ => Err(OVER),
        }
    }

    async fn attach(self, mailbox: Result<UnboundedSender<Mail>, &'static str>, position: u32, received: u64) {
        match mailbox {
            Ok(mailbox) => {
                let link = Duplex::new(self.receiver, self.sender);
                let _ = mailbox.send(Mail::Attach(Client { link, position, received }));
            }
            Err(reason) => {
                tracing::debug!("refused tasks to uid {}: {reason}", self.peer.uid);
                self.reply(&Tagged(position, FromTasks::Refused(reason.into()))).await;
            }
        }
    }

    async fn reply(mut self, message: &impl Encode<()>) {
        let _ = timeout(CLIENT_PATIENCE, self.sender.send(message)).await;
    }
}

fn acts_for(peer: Identity, owner: Uid) -> bool {
    peer.uid == owner || peer.uid == Uid::ROOT
}

/// The grant, if it is the controller's and the caller's. It returns once the grant's run is open on this node, or
/// the node holds its step.
async fn honour(node: &Node, peer: Identity, signed: &SignedGrant) -> Result<Grant, &'static str> {
    let deadline = Instant::now() + BEGIN_PATIENCE;
    let wait = async |reason| timeout_at(deadline, node.run_begun.notified()).await.map_err(|_| reason);
    while node.state.borrow().grant_key.is_empty() {
        wait("the node has no connection to the controller").await?;
    }
    let grant = check_grant(&node.state.borrow().grant_key, signed).map_err(|_| "Invalid job credential")?;
    if !acts_for(peer, grant.user.uid) {
        return Err(DENIED);
    }
    if grant.layout.position(&node.site().node).is_none() {
        return Err(ELSEWHERE);
    }
    while !node.state.borrow().steps.contains_key(&grant.step)
        && !node.state.borrow().open.contains_key(&grant.step.run)
    {
        wait("the job is not running on this node").await?;
    }
    Ok(grant)
}

/// Files are written within the job's limits and its container.
async fn leave_for_job(node: &Node, peer: Identity, signed: &SignedGrant) -> Result<Leave, &'static str> {
    let grant = honour(node, peer, signed).await?;
    let run = grant.step.run;
    let fence = match node.share_to_fence(grant.step) {
        None => Ok(Fence::default().into()),
        Some(_) if !node.state.borrow().open.contains_key(&run) => return Err("the job has ended"),
        Some(job) => node.admit(Applicant { run, user: &grant.user, job: &job, step: None }).await,
    };
    let fence = fence.inspect_err(|error| tracing::error!("sbcast for job {}: {error}", run.job));
    fence.map(|fence| Leave::Job(grant, fence)).or(Err(UNCONTAINED))
}

/// Waits for as long as it takes. `false`: the controller has changed meanwhile, and will say anew how the run stands.
async fn await_prolog(node: &Node, run: RunId) -> Result<bool, &'static str> {
    let (launch, verdict) = oneshot::channel();
    match node.state.borrow_mut().open.get_mut(&run).and_then(|open| open.held_back.as_mut()) {
        Some(launches) => launches.push(launch),
        None => return Ok(true),
    }
    verdict.await.map_or(Ok(false), |verdict| verdict.map(|()| true))
}

/// Starts the step, unless the node holds it already.
async fn launch(
    node: &Rc<Node>,
    peer: Identity,
    position: u32,
    signed: &SignedGrant,
    tasks: &Shared<TaskLaunch>,
) -> Result<Grant, &'static str> {
    let grant = loop {
        let grant = honour(node, peer, signed).await?;
        if await_prolog(node, grant.step.run).await? {
            break grant;
        }
    };
    if matches!(grant.step.number, StepNumber::Batch | StepNumber::Extern) {
        return Err("this grant starts no tasks");
    }
    if grant.layout.position(&node.site().node) != Some(position) {
        return Err(ELSEWHERE);
    }
    if !node.state.borrow().steps.contains_key(&grant.step) {
        let is_spent = |open: &OpenRun| grant.step.number.numbered().is_some_and(|number| open.spent.contains(number));
        if node.state.borrow().open.get(&grant.step.run).is_none_or(is_spent) {
            return Err(OVER);
        }
        node.launch(grant.step, grant.user.uid, Work::Tasks(grant.clone(), position, tasks.clone()));
    }
    Ok(grant)
}

async fn measure(node: &Node, step: StepId, may_see: impl Fn(Uid) -> bool) -> Option<Measurement> {
    // The extern step has no process.
    if step.number == StepNumber::Extern && node.state.borrow().open.contains_key(&step.run) {
        return Some(Measurement { usage: Usage { tasks: 1, ..Usage::default() }, pids: Vec::new() });
    }
    let (asker, answer) = oneshot::channel();
    match node.state.borrow().steps.get(&step)? {
        Held { owner, stage: Stage::Live(mailbox), .. } if may_see(*owner) && !step.number.is_site_script() => {
            mailbox.send(Mail::Measure(asker)).ok()?;
        }
        _ => return None,
    }
    answer.await.ok()
}

fn describe(node: &Node, may_see: impl Fn(Uid) -> bool) -> NodeReport {
    let (state, setup) = (node.state.borrow(), node.setup());
    let visible = state.steps.iter().filter(|(id, held)| {
        !id.number.is_site_script() && matches!(held.stage, Stage::Live(_)) && may_see(held.owner)
    });
    let steps = visible.filter_map(|(&id, held)| {
        let contents = journal::read(held.journal.as_ref()?).ok()?;
        Some(RunningStep { id, owner: held.owner, supervisor: contents.supervisor?.pid, tasks: contents.tasks })
    });
    NodeReport {
        node: setup.spec.name.clone(),
        machine: setup.machine.clone(),
        pid: std::process::id(),
        log_level: (setup.log.level as u8).saturating_add(setup.log.verbosity.try_into().unwrap_or(u8::MAX)),
        log_file: setup.log.file.clone().map(Into::into),
        last_order: state.last_order,
        steps: steps.collect(),
    }
}
