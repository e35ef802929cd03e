//! The node's one connection to the controller. It is made again for as long as it takes, and each time starts with
//! all that the node holds.

use std::collections::BTreeSet;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use sluice_config::Settings;
use sluice_model::message::{Order, Registration, Report, Request};
use sluice_model::{Epoch, Load, StepId, Text, Timestamp};
use sluice_protocol::{Authenticator, Controllers, Lead};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, timeout};

use super::node::Node;
use crate::hardware;
use crate::relay::Duplex;

const FIRST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
enum Break {
    #[error(transparent)]
    Connection(#[from] sluice_protocol::Error),
    #[error("the controller does not answer")]
    Silence,
    #[error("another controller has taken over")]
    Replaced,
    #[error("the controller refused this node: {0}")]
    Unwelcome(Text),
    #[error("the controller's epoch is {0}, but one of epoch {1} has replaced it")]
    Deposed(Epoch, Epoch),
    #[error("the controller gave an order before its welcome")]
    OutOfTurn,
    #[error("the node's devices or features have changed, so it registers anew")]
    Changed,
    #[error("a step has started since the registration, so the node registers anew")]
    OtherSteps,
}

/// Returns when the controller orders the daemon to shut down.
pub async fn serve(node: &Rc<Node>, authenticator: &Authenticator) {
    let (mut pause, mut last_complaint) = (FIRST_PAUSE, String::new());
    loop {
        let controllers = Controllers::new(&node.setup().settings);
        let ended = match register(node, &controllers, authenticator).await {
            Ok((link, lead)) => {
                tracing::info!("registered with the controller");
                let since = Instant::now();
                let ended = attend(node, link, || controllers.replacement_of(lead, authenticator)).await;
                if since.elapsed() > LONGEST_PAUSE {
                    pause = FIRST_PAUSE;
                }
                last_complaint.clear();
                ended
            }
            Err(error) => Err(error),
        };
        node.state.borrow_mut().reports = None;
        let Err(error) = ended else { return };
        if error.to_string() != last_complaint {
            last_complaint = error.to_string();
            tracing::error!("no connection to the controller, trying again: {error}");
        }
        sleep(pause.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

fn load(node: &Node) -> Load {
    Load { power: node.power.borrow().latest(), ..hardware::load() }
}

async fn register(
    node: &Node,
    controllers: &Controllers,
    authenticator: &Authenticator,
) -> Result<(Duplex, Option<Lead>), Break> {
    let setup = node.setup();
    let (lead, receiver, sender) = controllers.connect(authenticator).await?;
    let features = super::features::active(node).await;
    let mut link = Duplex::new(receiver, sender);
    let address = super::power::own_address(&setup).await;
    let held: BTreeSet<StepId> = node.state.borrow().steps.keys().copied().collect();
    let registration = Registration {
        node: setup.spec.name.clone(),
        incarnation: node.spool.incarnation,
        machine: sluice_model::Machine { features, ..setup.machine.clone() },
        load: load(node),
        steps: held.iter().copied().collect(),
        unkillable: node.unkillables.first(),
        introduction: node.introduction(),
        address,
        host_name: Some(hardware::short_host_name()),
    };
    link.queue(&Request::Register(Box::new(registration)))?;
    let patience = Settings::LONGEST_HEARTBEAT_PERIOD.saturating_add(setup.settings.message_timeout);
    let first = tokio::select! {
        first = timeout(patience, link.receive::<Order>()) => first.map_err(|_| Break::Silence)??,
        () = controllers.replacement_of(lead, authenticator) => return Err(Break::Replaced),
    };
    match first {
        Order::Welcome { epoch, grant_key } => {
            node.welcome(epoch, grant_key).map_err(|newest| Break::Deposed(epoch, newest))?
        }
        Order::Unwelcome(reason) => return Err(Break::Unwelcome(reason)),
        _ => return Err(Break::OutOfTurn),
    }
    // Its run may be over, and the controller ends only the steps that it was told of.
    if node.state.borrow().steps.keys().any(|step| !held.contains(step)) {
        return Err(Break::OtherSteps);
    }
    node.state.borrow_mut().last_order = Some(Timestamp::now());
    Ok((link, lead))
}

fn heartbeat_period(node: &Node) -> Duration {
    node.setup().settings.heartbeat_period()
}

async fn attend<R: Future<Output = ()>>(
    node: &Rc<Node>,
    mut link: Duplex,
    replacement: impl Fn() -> R,
) -> Result<(), Break> {
    let (settings, period) = (&node.setup().settings, heartbeat_period(node));
    // The answer to the first lets the node remove the cgroups and containers of jobs that ended without it.
    let first = if node.enclosures.keeper().is_idle() { period } else { Duration::ZERO };
    let mut heartbeats = interval_at(Instant::now() + first, period);
    heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut unanswered_since = None;
    let mut replaced = pin!(replacement());
    loop {
        if heartbeats.period() != heartbeat_period(node) {
            heartbeats = interval_at(Instant::now(), heartbeat_period(node));
            heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        }
        tokio::select! {
            biased;
            now = heartbeats.tick() => {
                if now - *unanswered_since.get_or_insert(now) > settings.message_timeout {
                    return Err(Break::Silence);
                }
                link.queue(&Report::Heartbeat(load(node)))?;
            }
            () = node.has_changed.notified() => return Err(Break::Changed),
            () = node.has_reports.notified() => {
                let mut state = node.state.borrow_mut();
                state.reports.iter_mut().flat_map(|reports| reports.drain(..)).try_for_each(|report| link.queue(&report))?;
            }
            order = link.receive() => {
                unanswered_since = None;
                replaced.set(replacement());
                node.state.borrow_mut().last_order = Some(Timestamp::now());
                match order? {
                    Order::Shutdown => return Ok(()),
                    order @ Order::Reboot(_) if node.setup().settings.power.shutdown_on_reboot => {
                        node.obey(order);
                        return Ok(());
                    }
                    Order::Unwelcome(reason) => return Err(Break::Unwelcome(reason)),
                    // What is ordered after it goes by the new files.
                    order @ Order::Reconfigure => {
                        let reloaded = node.reload_over.notified();
                        node.obey(order);
                        reloaded.await;
                    }
                    order => node.obey(order),
                }
            }
            () = &mut replaced => return Err(Break::Replaced),
        }
    }
}
