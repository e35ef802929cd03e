//! Nodes, partitions and licences as the commands show them.

use sluice_config::ResourceMode;
use sluice_model::message::{LicenceView, NodeView, PartitionView, Visibility};
use sluice_model::{Cause, Name, Partition, PreemptMode, Shared, Topology};
use sluice_scheduler::NodeIndex;

use crate::state::Presence;
use crate::{Caller, Cluster};

/// Such as `feature{gpu}`. Each walks the nodes.
const MAX_FUNCTIONS: usize = 256;

impl Cluster {
    /// A host list, node sets or `ALL`. A plain list keeps its order, which pairs it with a list of addresses.
    pub(crate) fn nodes_named(&self, expression: &str) -> Result<Vec<NodeIndex>, Cause> {
        let inventory = &self.nodes.inventory;
        let listed = expression.parse::<sluice_model::grammar::HostList>().ok();
        if let Some(nodes) =
            listed.and_then(|hosts| hosts.iter().map(|name| inventory.find(&name)).collect::<Option<Vec<_>>>())
        {
            let mut seen = inventory.no_nodes();
            return Ok(nodes.into_iter().filter(|node| !seen.put(*node)).collect());
        }
        if expression.matches('{').count() > MAX_FUNCTIONS {
            return Err(Cause::InvalidNodeName);
        }
        let names = self.config.expand_nodes(expression).map_err(|_| Cause::InvalidNodeName)?;
        Ok(inventory.known(names).ones().collect())
    }

    /// In host order. A node that is only in partitions which the caller is not shown is left out, unless it is named.
    pub fn list_nodes<'a>(
        &'a self,
        caller: &Caller,
        named: Option<&str>,
        visibility: Visibility,
    ) -> Result<impl Iterator<Item = NodeView> + use<'a>, Cause> {
        if !self.sees_nodes(caller) && !self.labels_reveal() {
            return Err(Cause::AccessDenied);
        }
        let mut nodes = self.nodes.inventory.no_nodes();
        match named {
            Some(expression) => nodes.extend(self.nodes_named(expression)?),
            None => {
                let (shown, hidden): (Vec<_>, Vec<_>) =
                    self.pools.iter().partition(|pool| self.shows_partition(caller, &pool.partition, visibility));
                nodes.insert_range(..);
                hidden.iter().for_each(|pool| nodes.difference_with(&pool.nodes));
                shown.iter().for_each(|pool| nodes.union_with(&pool.nodes));
            }
        }
        if !self.sees_nodes(caller) {
            let label = |node: &usize| self.ledger.usage(*node).label();
            nodes =
                nodes.ones().filter(|node| label(node).is_none() || self.is_revealed_by(caller, label(node))).collect();
        }
        Ok(nodes.into_ones().map(|node| self.node_view(node)))
    }

    pub(crate) fn node_view(&self, node: NodeIndex) -> NodeView {
        let (spec, state, usage) =
            (&self.nodes.inventory.specs()[node], self.nodes.state(node), self.ledger.usage(node));
        let partitions = self.pools.iter().filter(|pool| pool.nodes.contains(node));
        let is_at_work = state.presence == Presence::Connected && state.status.down.is_none();
        let epilogs = self.nodes.epilogs_owed_by(node).filter(|_| is_at_work).count() as u32;
        let (reservation, is_in_maintenance) = self.reservation_on(node);
        NodeView {
            reservation,
            is_in_maintenance,
            spec: self.located_spec(node),
            status: state.status.clone(),
            active_features: crate::extensions::features::active_features(&self.config.helpers, spec, &state.status),
            machine: state.machine.clone(),
            load: self.nodes.heartbeats[node].load,
            responding: state.presence != Presence::Lost,
            allocated_cpus: usage.cpus,
            allocated_memory: if self.settings().memory_is_consumed { usage.memory } else { Default::default() },
            jobs: usage.jobs + epilogs,
            completing_jobs: usage.completing_jobs + epilogs,
            owner: usage.owner(),
            mcs_label: usage.label().cloned(),
            is_planned: self.queue.is_planned(node),
            is_blocked: usage.is_blocked(),
            gres_held: usage.gres().into(),
            configured_tres: self.site().tres_of_node(node),
            allocated_tres: self.site().tres_in_use_on(node),
            last_busy: Some(state.last_busy),
            partitions: partitions.map(|pool| pool.partition.name.clone()).collect(),
        }
    }

    pub(crate) fn sees_nodes(&self, caller: &Caller) -> bool {
        caller.is_operator() || !self.settings().private_data.nodes
    }

    pub(crate) fn sees_partitions(&self, caller: &Caller) -> bool {
        caller.is_operator() || !self.settings().private_data.partitions
    }

    pub(crate) fn shows_partition(&self, caller: &Caller, partition: &Partition, visibility: Visibility) -> bool {
        visibility == Visibility::All
            || caller.is_operator()
            || (!partition.hidden && partition.admits_groups_of(&caller.user))
    }

    /// The default first.
    pub fn topologies(&self) -> &[Topology] {
        &self.nodes.topologies
    }

    /// A partition that has none of its own shows the cluster's.
    fn with_preempt_mode(&self, mut partition: Shared<Partition>) -> Shared<Partition> {
        let mode = self.settings().preemption.mode;
        if partition.preempt_mode.is_none() && mode != PreemptMode::default() {
            partition.make_mut().preempt_mode = Some(mode);
        }
        partition
    }

    pub fn list_partitions(&self, caller: &Caller, visibility: Visibility) -> Result<Vec<PartitionView>, Cause> {
        if !self.sees_partitions(caller) {
            return Err(Cause::AccessDenied);
        }
        let shown = self.pools.iter().filter(|pool| self.shows_partition(caller, &pool.partition, visibility));
        Ok(shown
            .map(|pool| PartitionView {
                partition: self.with_preempt_mode(pool.partition.clone()),
                cpus: pool.cpus,
                tres: self.site().tres_of_pool(pool),
            })
            .collect())
    }

    /// A hierarchical resource has an entry for each layer.
    pub fn list_licences(&self) -> impl Iterator<Item = LicenceView> + use<> {
        let site = self.site();
        let view = |name: &Name, total, layer| {
            let used = site.licences_used(name, layer).try_into().unwrap_or(u32::MAX);
            LicenceView {
                name: name.clone(),
                total,
                used,
                reserved: self.licences_reserved_now(name, layer),
                layer: None,
                remote: None,
            }
        };
        let mut views: Vec<_> =
            site.settings.licences.items.iter().map(|(name, total)| view(name, *total, None)).collect();
        views.extend(site.remote_licences().map(|(name, licence)| LicenceView {
            remote: Some((licence.clone(), site.deficit(&name, licence))),
            ..view(&name, site.licence_total(&name).unwrap_or(0), None)
        }));
        for resource in &self.config.resources {
            let mode = if resource.mode == ResourceMode::AnyLayer { 1 } else { 2 };
            views.extend((0..).zip(&resource.layers).map(|(at, layer)| LicenceView {
                layer: Some((layer.nodes.iter().collect(), mode)),
                ..view(&resource.name, layer.count, Some(at))
            }));
        }
        views.sort_by(|one, other| one.name.cmp(&other.name));
        views.into_iter()
    }
}
