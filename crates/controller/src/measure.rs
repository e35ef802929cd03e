//! `sstat` on behalf of the dashboard, whose server has no way to the nodes.

use std::sync::Arc;
use std::time::Duration;

use sluice_core::Caller;
use sluice_model::message::launch::{Measurement, NodeRequest};
use sluice_model::message::{LiveUsage, NodeAddress};
use sluice_model::{JobId, Refusal, StepId};
use sluice_protocol::{Connection, Endpoint, Error};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

use crate::context::Context;

/// For all clients together, as each takes a thread.
pub(crate) const MOST_AT_ONCE: usize = 64;
const MOST_FOR_ONE_JOB: usize = 32;
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) async fn live_usage(context: &Arc<Context>, caller: &Caller, job: JobId) -> Result<LiveUsage, Refusal> {
    let steps = context.snapshot().steps_to_measure(caller, job)?;
    let mut places = steps.into_iter().flat_map(|(step, nodes)| nodes.into_iter().map(move |node| (step, node)));
    let (deadline, mut asked) = (Instant::now() + PATIENCE, Vec::new());
    let mut usage = LiveUsage::default();
    for (step, node) in places.by_ref().take(MOST_FOR_ONE_JOB) {
        let (Ok(turn), context) = (context.measurements.clone().try_acquire_owned(), context.clone()) else {
            usage.is_partial = true;
            break;
        };
        asked.push((step.number, spawn_blocking(move || (ask(&context, step, &node), drop(turn)).0)));
    }
    usage.is_partial |= places.next().is_some();
    for (number, answer) in asked {
        match (timeout_at(deadline, answer).await, usage.steps.last_mut()) {
            (Ok(Ok(Ok(Some(measured)))), Some((last, sum))) if *last == number => sum.add(&measured.usage),
            (Ok(Ok(Ok(Some(measured)))), _) => usage.steps.push((number, measured.usage)),
            (Ok(Ok(Ok(None))), _) => {}
            _ => usage.is_partial = true,
        }
    }
    Ok(usage)
}

fn ask(context: &Context, step: StepId, node: &NodeAddress) -> Result<Option<Measurement>, Error> {
    let endpoint = Endpoint::node(context.snapshot().settings(), &node.node, &node.address, node.port);
    let mut connection = Connection::open(&endpoint.within(PATIENCE), &context.authenticator)?;
    connection.send(&NodeRequest::Measure(step))?;
    connection.receive()
}
