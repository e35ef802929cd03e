//! The times in which nodes were out of service or ran on a cloud instance, and what the cluster consisted of.

use sluice_model::accounting::{HistoryEntry, Instance, NodeEvent};
use sluice_model::grammar::HostList;
use sluice_model::{DownCause, Drain, NodeStatus, PowerState, Text, Tres, TresKind};
use sluice_scheduler::NodeIndex;

use crate::Cluster;

/// The state that `sacctmgr` shows for a node that is out of service, and the reason.
fn outage(status: &NodeStatus) -> Option<(&'static str, Option<Text>)> {
    let is_off = status.power.state == PowerState::Off;
    let state = match (status.drain, status.down) {
        _ if status.future => return None,
        _ if status.reboot_issued().is_some() => "BOOT^",
        (None, None) if is_off => return Some(("IDLE~", Some("Powered down".into()))),
        (Some(_), _) if is_off => "DRAIN~",
        (None, Some(_)) if is_off => "DOWN~",
        (Some(Drain::Fail), _) => "FAIL",
        (Some(_), Some(DownCause::NotResponding)) => "DRAIN*",
        (Some(_), _) => "DRAIN",
        (None, Some(DownCause::NotResponding)) => "DOWN*",
        (None, Some(_)) => "DOWN",
        (None, None) => return None,
    };
    Some((state, status.reason.as_ref().map(|reason| reason.text.clone())))
}

fn instance(status: &NodeStatus) -> Option<Instance> {
    let text = |text: &Option<Text>| text.clone().unwrap_or_default();
    let is_named = (status.instance_id.is_some() || status.instance_type.is_some()) && !status.future;
    is_named.then(|| Instance {
        id: text(&status.instance_id),
        kind: text(&status.instance_type),
        extra: text(&status.extra),
    })
}

impl Cluster {
    pub(crate) fn note_node(&mut self, node: NodeIndex, before: &NodeStatus, after: &NodeStatus) {
        self.journal.history.wants_census |= before.future != after.future;
        if outage(before) != outage(after) {
            let back = || HistoryEntry::NodeBack(after.name.clone(), self.now);
            let entry = self.node_event(node).map_or_else(back, HistoryEntry::Node);
            self.journal.history.events.push(entry);
        }
        if instance(before) != instance(after) {
            let gone = || HistoryEntry::InstanceGone(after.name.clone(), self.now);
            let entry = self.instance_event(after).map_or_else(gone, HistoryEntry::Node);
            self.journal.history.events.push(entry);
        }
    }

    fn instance_event(&self, status: &NodeStatus) -> Option<NodeEvent> {
        let instance = Some(instance(status)?);
        Some(NodeEvent { node: Some(status.name.clone()), started: self.now, instance, ..NodeEvent::default() })
    }

    fn node_event(&self, node: NodeIndex) -> Option<NodeEvent> {
        let status = &self.nodes.state(node).status;
        let (state, reason) = outage(status)?;
        Some(NodeEvent {
            node: Some(status.name.clone()),
            started: self.now,
            tres: self.site().tres_of_node(node),
            state: state.into(),
            reason: reason.unwrap_or_default(),
            reason_by: status.reason.as_ref().map(|reason| reason.by),
            ..NodeEvent::default()
        })
    }

    pub(super) fn census(&self) -> HistoryEntry {
        let members = || self.nodes.indices().filter(|node| !self.nodes.state(*node).status.future);
        let of_nodes: Vec<Tres> = members().map(|node| self.site().tres_of_node(node)).collect();
        let amounts = of_nodes.iter().flat_map(Tres::iter).map(|(kind, amount)| (kind.clone(), amount));
        let unmeasured = TresKind::BUILT_IN.map(|kind| (kind, 0));
        let whole = NodeEvent {
            started: self.now,
            tres: amounts.chain([(TresKind::Node, of_nodes.len() as u64)]).chain(unmeasured).collect(),
            reason: "Cluster Registered TRES".into(),
            cluster_nodes: members().map(|node| self.nodes.name(node)).collect::<HostList>().to_string().into(),
            ..NodeEvent::default()
        };
        let outages = members().filter_map(|node| self.node_event(node));
        let instances = members().filter_map(|node| self.instance_event(&self.nodes.state(node).status));
        HistoryEntry::Census(self.now, [whole].into_iter().chain(outages).chain(instances).collect())
    }
}
