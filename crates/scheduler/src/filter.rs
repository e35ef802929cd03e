//! The named filters that leave the nodes which could serve a job if they were idle.

use sluice_model::grammar::Constraint;
use sluice_model::message::Filter;
use sluice_model::{MemoryRule, NodeSpec};

use crate::{Inventory, NodeSet, Shape};

pub(crate) const CHAIN: [Filter; 8] = [
    Filter::Excluded,
    Filter::NotListed,
    Filter::Features,
    Filter::Cpus,
    Filter::Memory,
    Filter::TmpDisk,
    Filter::SocketsCoresThreads,
    Filter::Gres,
];

pub(crate) fn apply(
    filter: Filter,
    nodes: &mut NodeSet,
    shape: &Shape,
    constraint: Option<&Constraint>,
    inventory: &Inventory,
) {
    let request = shape.request;
    let at_least = |has: u32, wanted: Option<u32>| wanted.is_none_or(|wanted| has >= wanted);
    match filter {
        Filter::Excluded => {
            if let Some(excluded) = &request.excluded_nodes {
                nodes.difference_with(&inventory.known(excluded.iter()));
            }
        }
        Filter::NotListed => {
            if let Some(listed) = request.required_nodes.as_ref().filter(|_| shape.picks_among_listed) {
                nodes.intersect_with(&inventory.known(listed.iter()));
            }
        }
        Filter::Features => {
            if let Some(features) = constraint.and_then(Constraint::every_node) {
                nodes.intersect_with(&match request.switches_features {
                    true => inventory.with_possible_features(features),
                    false => inventory.with_features(features),
                });
            }
        }
        Filter::Cpus => inventory.keep_hardware(nodes, |spec| {
            spec.cpus.saturating_sub(shape.cpus_set_aside(spec)) >= shape.cpus_for_full_node()
                && has_cpus_for_all_memory(spec, shape)
        }),
        Filter::Memory => inventory.keep_hardware(nodes, |spec| has_least_memory(spec, shape)),
        Filter::TmpDisk => {
            inventory.keep_hardware(nodes, |spec| request.tmp_disk.is_none_or(|wanted| spec.tmp_disk >= wanted));
        }
        Filter::SocketsCoresThreads => inventory.keep_hardware(nodes, |spec| {
            at_least(spec.sockets, request.sockets_per_node)
                && at_least(spec.cores_per_socket, request.cores_per_socket)
                && at_least(spec.threads_per_core, request.threads_per_core)
        }),
        Filter::Gres if shape.wants.each.is_empty() => {}
        Filter::Gres => inventory.keep_hardware(nodes, |spec| has_gres(spec, shape)),
        // The others depend on what the nodes are doing.
        _ => {}
    }
}

fn has_cpus_for_all_memory(spec: &NodeSpec, shape: &Shape) -> bool {
    spec.cpus >= shape.cpus_for_all_memory(spec)
}

fn has_gres(spec: &NodeSpec, shape: &Shape) -> bool {
    shape.wants.each.iter().all(|want| {
        let units = spec.gres.iter().filter(|unit| unit.provides(&want.name, want.kind.as_ref()));
        units.fold(0, |sum, unit| unit.count.saturating_add(sum)) >= want.least(shape.base_tasks)
    })
}

fn has_least_memory(spec: &NodeSpec, shape: &Shape) -> bool {
    // A site that does not count memory need not say how much its nodes have, so its default is not held against them.
    let rule = if shape.settings.memory_is_consumed { shape.memory } else { shape.request.memory.and(shape.memory) };
    match rule {
        Some(MemoryRule::PerNode(memory) | MemoryRule::PerCpu(memory)) => {
            spec.memory.0.saturating_sub(spec.specialised_memory.0) >= memory.0
        }
        None => true,
    }
}

/// Those of these nodes that are in the partition and pass.
pub(crate) fn filter_nodes(
    among: &NodeSet,
    shape: &Shape,
    constraint: Option<&Constraint>,
    inventory: &Inventory,
) -> NodeSet {
    let mut nodes = NodeSet::clone(&shape.pool.nodes);
    nodes.intersect_with(among);
    CHAIN.into_iter().for_each(|filter| apply(filter, &mut nodes, shape, constraint, inventory));
    nodes
}

/// The filter that turns away the partition's last node, if it comes to that.
pub(crate) fn fatal_filter(shape: &Shape, inventory: &Inventory) -> Option<Filter> {
    let mut nodes = Some(NodeSet::clone(&shape.pool.nodes)).filter(|nodes| !nodes.is_clear())?;
    CHAIN.into_iter().find(|filter| {
        apply(*filter, &mut nodes, shape, shape.request.constraint.as_ref(), inventory);
        nodes.is_clear()
    })
}
