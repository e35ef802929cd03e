//! `scontrol setdebug`, `setdebugflags`, `schedloglevel` and `fsdampeningfactor`.

use sluice_model::message::{Order, Tuning};
use sluice_model::{Cause, Refusal};

use crate::state::Presence;
use crate::{Cluster, Effect};

pub(crate) fn tune(cluster: &mut Cluster, tuning: &Tuning) -> Result<(), Refusal> {
    if *tuning == (Tuning::SchedulerLog { is_on: true }) && cluster.settings().debugging.scheduler_log.is_none() {
        return Err(Cause::Disabled.into());
    }
    cluster.emit(Effect::SettingsChanged(cluster.config.clone()));
    cluster.files.make_mut().tune(tuning);
    cluster.config.make_mut().tune(tuning);
    if matches!(tuning, Tuning::Dampening(_)) && cluster.settings().enforcement.has_registry {
        cluster.rank();
    }
    Ok(())
}

/// All of them, or none.
pub(crate) fn tune_nodes(cluster: &mut Cluster, named: &str, tuning: &Tuning) -> Result<(), Refusal> {
    let nodes = cluster.nodes_named(named)?;
    let mut away = cluster.nodes.inventory.no_nodes();
    away.extend(nodes.iter().copied().filter(|node| cluster.nodes.state(*node).presence != Presence::Connected));
    if !away.is_clear() {
        return Err(
            Cause::NodesUnavailable.because(format!("not connected: {}", cluster.nodes.inventory.host_list(&away)))
        );
    }
    for node in nodes {
        cluster.order(&cluster.nodes.name(node), Order::Tune(tuning.clone()));
    }
    Ok(())
}
