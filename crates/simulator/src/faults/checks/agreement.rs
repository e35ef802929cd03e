//! Reconnecting means reconciling: once all messages have arrived, a node does just what the controller thinks it does.

use std::collections::BTreeMap;

use sluice_model::message::Visibility;
use sluice_model::{Job, Name, Phase, Run, RunId, StepId, StepNumber};

use super::{Check, require};
use crate::node::{Node, Process};
use crate::{World, caller};

pub(in crate::faults) fn check(world: &World) -> Check {
    let views = world.cluster().list_nodes(&caller(0), None, Visibility::All).into_iter().flatten();
    for view in views.filter(|view| view.status.is_up()) {
        let name = &view.spec.name;
        let Some(node) = world.nodes.get(name).filter(|node| node.takes_orders()) else { continue };
        let running = world.cluster().all_jobs().filter_map(|job| match &job.phase {
            Phase::Running(run) if run.allocation.position(name).is_some() => Some((run.id, (&**job, &**run))),
            _ => None,
        });
        check_node(name, node, &running.collect())?;
    }
    Ok(())
}

fn check_node(name: &Name, node: &Node, running: &BTreeMap<RunId, (&Job, &Run)>) -> Check {
    for (id, process) in &node.steps {
        let is_suspended = running.get(&id.run).map(|(_, run)| run.suspended_since.is_some());
        let fault = match (process, is_suspended) {
            (Process::Running { .. } | Process::Stopped { .. }, None) => "goes on without its job",
            (Process::Running { .. }, Some(true)) => "runs though its job is suspended",
            (Process::Stopped { .. }, Some(false)) => "is stopped though its job runs",
            (Process::Ended(_), _) => "has ended, and is not forgotten",
            _ => continue,
        };
        return Err(format!("on {name}, step {id} {fault}"));
    }
    for (&id, (job, run)) in running {
        require(node.open.contains_key(&id), || format!("{name} does not know of job {}", job.id))?;
        let is_launched = job.has_script() && run.prologs.as_ref().is_none_or(|prologs| !prologs.script_waits);
        let is_held = node.steps.contains_key(&StepId { run: id, number: StepNumber::Batch });
        let is_missing = is_launched && run.allocation.position(name) == Some(0) && !is_held;
        require(!is_missing, || format!("job {} is running, and {name} does not have its script", job.id))?;
    }
    let stray = node.open.keys().find(|run| !running.contains_key(run));
    stray.map_or(Ok(()), |run| Err(format!("{name} still takes steps of job {}", run.job)))
}
