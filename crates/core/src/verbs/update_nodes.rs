//! `scontrol update NodeName=...`: drain, down and resume, and a node's features and labels. All of it, or none.

use std::collections::BTreeSet;

use sluice_model::message::{NodeEdit, NodeStateEdit};
use sluice_model::{
    Cause, DownCause, Drain, InitialNodeState, NodeReason, NodeSpec, NodeStatus, PowerState, Refusal, Timestamp, Uid,
};
use sluice_scheduler::NodeIndex;

use super::vet::check_length;
use crate::cluster::site;
use crate::state::{Presence, moved};
use crate::{Caller, Cluster, Effect};

pub(crate) fn update(cluster: &mut Cluster, caller: &Caller, named: &str, edits: &[NodeEdit]) -> Result<(), Refusal> {
    let nodes = cluster.nodes_named(named)?;
    let inventory = cluster.nodes.inventory.clone();
    let mut statuses: Vec<NodeStatus> =
        nodes.iter().map(|node| NodeStatus::clone(&cluster.nodes.state(*node).status)).collect();
    // `NodeName=ALL State=RESUME` is for those that need it, but it has to be for some.
    let is_out = |status: &NodeStatus| {
        let is_switching = status.power.state == PowerState::GoingDown || status.reboot.is_some();
        status.down.is_some() || status.drain.is_some() || status.future || is_switching
    };
    crate::power::requests::check(cluster, &nodes, edits)?;
    if edits.contains(&NodeEdit::State(NodeStateEdit::Resume)) && !statuses.iter().any(is_out) {
        return Err(Cause::InvalidNodeState.into());
    }
    let can_be_called_off = |status: &NodeStatus| status.reboot.is_some_and(|reboot| reboot.issued.is_none());
    if edits.contains(&NodeEdit::State(NodeStateEdit::CancelReboot)) && !statuses.iter().any(can_be_called_off) {
        return Err(Cause::InvalidNodeState.into());
    }
    let is_cloud = |at: usize| inventory.specs()[nodes[at]].initial_state == InitialNodeState::Cloud;
    for edit in edits {
        edit_addresses(&mut statuses, edit, is_cloud)?;
        for (node, status) in nodes.iter().zip(&mut statuses) {
            edit_status(status, &inventory.specs()[*node], edit, caller.uid(), cluster.now)?;
        }
    }
    for (at, status) in statuses.iter_mut().enumerate() {
        // A cloud node that leaves `FUTURE` has no machine yet.
        if is_cloud(at) && !status.future && cluster.nodes.state(nodes[at]).status.future {
            status.power.state = PowerState::Off;
        }
    }
    for (node, status) in nodes.iter().zip(&statuses) {
        check(status, &inventory.specs()[*node])?;
        if edits.iter().any(|edit| matches!(edit, NodeEdit::Gres(_))) && !has_possible_gres(cluster, *node, status) {
            return Err(Cause::InvalidGres.into());
        }
    }
    if edits.iter().any(|edit| matches!(edit, NodeEdit::Topology(_))) {
        let mut all: Vec<&NodeStatus> =
            cluster.nodes.indices().map(|node| &*cluster.nodes.state(node).status).collect();
        nodes.iter().zip(&statuses).for_each(|(node, status)| all[*node] = status);
        moved(&cluster.config, all.into_iter())
            .map_err(|error| Cause::TopologyUnavailable.because(error.to_string()))?;
    }

    let mut is_redefined = false;
    for (node, status) in nodes.into_iter().zip(statuses) {
        is_redefined |= status.overrides != cluster.nodes.state(node).status.overrides;
        let loses_jobs = status.down.is_some()
            || status.future
            || status.power.request == Some(sluice_model::PowerRequest::DownForce);
        let loses_machine = status.claim != cluster.nodes.state(node).status.claim;
        cluster.change_node(node, |state| state.status = status.into());
        if loses_jobs {
            cluster.lose_jobs_on(node);
        }
        if loses_machine || edits.contains(&NodeEdit::State(NodeStateEdit::NotResponding)) {
            cluster.emit(Effect::Disconnect(cluster.nodes.name(node)));
            cluster.change_node(node, |state| state.presence = Presence::Lost);
        }
        // A node that is resumed while it is away goes down again after `SlurmdTimeout`.
        cluster.heard_from(node);
    }
    if is_redefined {
        cluster.nodes.rebuild_inventory(&cluster.config);
        cluster.queue.reconfigure(&site!(cluster));
    }
    Ok(())
}

/// `ResumeAfter`.
pub(crate) fn resume_on_time(cluster: &mut Cluster, node: NodeIndex) {
    cluster.change_node(node, |state| put_in_service(state.status.make_mut()));
    cluster.heard_from(node);
}

fn put_in_service(status: &mut NodeStatus) {
    (status.down, status.future, status.resume_at) = (None, false, None);
    if !status.invalid {
        (status.drain, status.reason) = (None, None);
    }
}

/// Those of a cloud node last as long as its machine does.
fn edit_addresses(statuses: &mut [NodeStatus], edit: &NodeEdit, is_cloud: impl Fn(usize) -> bool) -> Result<(), Cause> {
    let (NodeEdit::Addresses(hosts) | NodeEdit::HostNames(hosts)) = edit else { return Ok(()) };
    if hosts.len() != statuses.len() {
        return Err(Cause::InvalidNodeName);
    }
    for (at, (status, host)) in statuses.iter_mut().zip(hosts.iter()).enumerate() {
        let (address, host_name) = match is_cloud(at) {
            true => (&mut status.whereabouts.address, &mut status.whereabouts.host_name),
            false => (&mut status.overrides.address, &mut status.overrides.host_name),
        };
        let field = if matches!(edit, NodeEdit::Addresses(_)) { address } else { host_name };
        *field = Some(host.into());
    }
    Ok(())
}

fn edit_status(
    status: &mut NodeStatus,
    spec: &NodeSpec,
    edit: &NodeEdit,
    by: Uid,
    now: Timestamp,
) -> Result<(), Refusal> {
    match edit.clone() {
        NodeEdit::State(state) => {
            edit_state(status, state)?;
            crate::power::requests::note(status, state, by, now);
        }
        NodeEdit::Reason(text) => {
            status.reason = (!text.is_empty()).then_some(NodeReason { text, by, at: now });
            // With a reason of an operator's, the drain is theirs to end.
            if status.drain == Some(Drain::UntilKilled) {
                status.drain = Some(Drain::Drain);
            }
        }
        NodeEdit::ResumeAfter(delay) => status.resume_at = delay.map(|delay| now + delay),
        NodeEdit::AvailableFeatures(features) => {
            // The active features do not follow, unless the node had none.
            if !spec.features.is_empty() {
                status.overrides.active_features.get_or_insert_with(|| spec.features.clone());
            }
            status.overrides.available_features = Some(features);
        }
        NodeEdit::ActiveFeatures(features) => status.overrides.active_features = Some(features),
        NodeEdit::Gres(gres) => status.overrides.gres = Some(gres),
        NodeEdit::Weight(weight) => status.overrides.weight = Some(weight),
        NodeEdit::Topology(places) => status.overrides.topology = Some(places),
        NodeEdit::Comment(text) => status.comment = text,
        NodeEdit::Extra(text) => status.extra = text,
        NodeEdit::InstanceId(text) => status.instance_id = text,
        NodeEdit::InstanceType(text) => status.instance_type = text,
        NodeEdit::Addresses(_) | NodeEdit::HostNames(_) => {}
    }
    Ok(())
}

fn edit_state(status: &mut NodeStatus, state: NodeStateEdit) -> Result<(), Cause> {
    match state {
        NodeStateEdit::Resume | NodeStateEdit::Idle | NodeStateEdit::Undrain if status.invalid => {
            return Err(Cause::InvalidNodeState);
        }
        NodeStateEdit::Resume | NodeStateEdit::Idle => put_in_service(status),
        NodeStateEdit::Undrain => {
            status.drain = None;
            status.reason.take_if(|_| status.down.is_none());
        }
        NodeStateEdit::Down => (status.down, status.future) = (Some(DownCause::Operator), false),
        NodeStateEdit::Drain => status.drain = Some(Drain::Drain),
        NodeStateEdit::Fail => status.drain = Some(Drain::Fail),
        NodeStateEdit::Future => {
            put_in_service(status);
            status.future = true;
            crate::setup::claim::give_up(status);
        }
        NodeStateEdit::NotResponding => {}
        // `power::requests` has these.
        NodeStateEdit::PowerUp
        | NodeStateEdit::PowerDown
        | NodeStateEdit::PowerDownAsap
        | NodeStateEdit::PowerDownForce
        | NodeStateEdit::CancelReboot => {}
    }
    Ok(())
}

/// A node that has never registered is judged when it does.
fn has_possible_gres(cluster: &Cluster, node: NodeIndex, status: &NodeStatus) -> bool {
    let [wanted, reported] = [&status.overrides.gres, &status.gres].map(|gres| gres.as_deref().unwrap_or_default());
    wanted.iter().all(|unit| cluster.settings().gres.knows(&unit.name) && unit.index.is_none())
        && (status.incarnation.is_none() || cluster.config.nodes[node].allows_gres(wanted, reported))
}

fn check(status: &NodeStatus, spec: &NodeSpec) -> Result<(), Refusal> {
    let available = BTreeSet::from_iter(status.overrides.available_features.as_ref().unwrap_or(&spec.features).iter());
    if status.overrides.active_features.iter().flatten().any(|feature| !available.contains(feature)) {
        return Err(Cause::ActiveFeatureNotAvailable.into());
    }
    if status.resume_at.is_some() && status.down.is_none() && status.drain.is_none() {
        return Err(Cause::InvalidNodeState.because("ResumeAfter is for a node that is DOWN or DRAIN"));
    }
    check_length("A node's topology", status.overrides.topology.as_deref().unwrap_or_default().as_bytes())?;
    let labels = [&status.comment, &status.extra, &status.instance_id, &status.instance_type];
    let mut texts = labels.into_iter().flatten().chain(status.reason.as_ref().map(|reason| &reason.text));
    texts.try_for_each(|text| check_length("A node's reason or label", text))
}
