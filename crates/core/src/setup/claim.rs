//! `slurmd -F`, and what else a node says of itself when it registers.

use sluice_model::message::{ClaimRequest, Introduction, Joining, Order};
use sluice_model::{Cause, Machine, Name, NodeStatus, Refusal};
use sluice_scheduler::NodeIndex;

use crate::Cluster;
use crate::verbs::vet::check_length;

/// The node that the machine has already, or else the first `FUTURE` one with its processors.
pub(crate) fn claim(cluster: &mut Cluster, request: ClaimRequest) -> Result<Name, Refusal> {
    let ClaimRequest { claim, cpus, sockets, cores_per_socket, threads_per_core, feature } = request;
    let nodes = &cluster.nodes;
    let is_its = |node: &NodeIndex| nodes.state(*node).status.claim.as_ref().is_some_and(|it| it.by == claim.by);
    let fits = |node: &NodeIndex| {
        let spec = &nodes.inventory.specs()[*node];
        let is_alike = [spec.cpus, spec.sockets, spec.cores_per_socket, spec.threads_per_core]
            == [cpus, sockets, cores_per_socket, threads_per_core];
        nodes.state(*node).status.future
            && (is_alike || cluster.settings().config_overrides)
            && feature.iter().all(|feature| spec.features.contains(feature))
    };
    let node = nodes.indices().find(is_its).or_else(|| nodes.indices().find(fits)).ok_or_else(|| {
        let feature = feature.as_ref().map(|name| format!(" Feature={name}")).unwrap_or_default();
        Cause::NodeConfigUnavailable.because(format!(
            "no FUTURE node has CPUs={cpus} Sockets={sockets} CoresPerSocket={cores_per_socket} \
             ThreadsPerCore={threads_per_core}{feature}"
        ))
    })?;
    cluster.change_node(node, |state| {
        let status = state.status.make_mut();
        (status.claim, status.future) = (Some(claim), false);
    });
    cluster.heard_from(node);
    Ok(cluster.nodes.name(node))
}

/// For a node that is made `FUTURE` again. The next machine in its place has not rebooted.
pub(crate) fn give_up(status: &mut NodeStatus) {
    if status.claim.take().is_some() {
        (status.incarnation, status.instance_id, status.instance_type) = (None, None, None);
    }
}

impl Cluster {
    /// The error tells the node why it is not welcome.
    pub(crate) fn introduce(&mut self, node: NodeIndex, introduction: Introduction) -> Result<(), String> {
        let Introduction { joining, extra, instance_id, instance_type } = introduction;
        let status = &self.nodes.state(node).status;
        if let Some(Joining::Claimed(claim)) = &joining
            && status.claim.as_ref().is_none_or(|it| it.by != claim.by)
        {
            return Err(format!("{} is no longer this machine's; restart slurmd -F for another node", status.name));
        }
        for label in [&extra, &instance_id, &instance_type].into_iter().flatten() {
            check_length("A node's label", label).map_err(|refusal| refusal.detail.unwrap_or_default().to_string())?;
        }
        // It is the machine that `scontrol create` made room for.
        let is_awaited = joining.is_some() && status.definition.is_some() && status.incarnation.is_none();
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            status.future &= !is_awaited;
            status.extra = extra.or(status.extra.take());
            status.instance_id = instance_id.or(status.instance_id.take());
            status.instance_type = instance_type.or(status.instance_type.take());
        });
        Ok(())
    }

    /// For a daemon that may have been away when the others were told.
    pub(crate) fn repeat_reconfiguration(&mut self, name: &Name, machine: &Machine) {
        if self.counters.reconfigured.is_some_and(|time| machine.daemon_started < time) {
            self.order(name, Order::Reconfigure);
        }
    }
}
