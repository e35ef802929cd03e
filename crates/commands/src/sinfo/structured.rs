//! `--json` and `--yaml`. As in Slurm, the format still decides which nodes share a row.

use std::collections::HashMap;

use sluice_model::message::{NodeView, PartitionView};
use sluice_model::{Cause, Name};
use sluice_rest::slurm::cluster::node_groups::{NodeGroup, NodeGroups};
use sluice_rest::{Call, Problem};

use super::node_columns::{cpus_by_use, nodes_by_use};
use super::rows::Row;
use crate::columns::Layout;

pub fn groups(
    call: &Call,
    rows: Vec<Row>,
    partitions: Vec<PartitionView>,
    layout: &Layout<Row>,
) -> Result<NodeGroups, Problem> {
    let partitions: HashMap<_, _> = partitions.into_iter().map(|view| (view.partition.name.clone(), view)).collect();
    let has_column = |letter| layout.columns().any(|column| column.letter() == Some(letter));
    let (has_host_names, has_addresses) = (has_column(b'n'), has_column(b'o'));
    let group = move |row: Row| {
        let each = |name: fn(&NodeView) -> &Name| row.nodes().map(name).cloned().collect();
        Ok(NodeGroup {
            partition: partitions.get(&row.partition.name).ok_or(Cause::InvalidPartition)?.clone(),
            nodes: row.nodes().cloned().collect(),
            nodes_by_use: nodes_by_use(&row),
            cpus_by_use: cpus_by_use(&row),
            host_names: if has_host_names { each(|node| &node.spec.host_name) } else { Vec::new() },
            addresses: if has_addresses { each(|node| &node.spec.address) } else { Vec::new() },
        })
    };
    call.list(rows.into_iter().map(group)).map(NodeGroups)
}
