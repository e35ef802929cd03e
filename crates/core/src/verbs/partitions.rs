//! `scontrol create`, `update` and `delete` of a partition.

use sluice_config::EditError;
use sluice_model::{Cause, Name, Partition, PartitionEdit, RecordKey, Refusal};

use crate::Cluster;
use crate::cluster::site;

pub(crate) fn create(cluster: &mut Cluster, name: Name, edits: &[PartitionEdit]) -> Result<(), Refusal> {
    let is_usable = !name.is_empty()
        && !name.eq_ignore_ascii_case("default")
        && !name.contains(|letter: char| letter == ',' || letter.is_whitespace() || letter.is_control());
    if !is_usable || cluster.site().pool(&name).is_some() {
        return Err(Cause::InvalidPartition.into());
    }
    edit_and_keep(cluster, Partition { min_nodes: 1, ..cluster.config.new_partition(name) }, edits)
}

pub(crate) fn update(cluster: &mut Cluster, name: &str, edits: &[PartitionEdit]) -> Result<(), Refusal> {
    let partition = Partition::clone(&cluster.site().pool(name).ok_or(Cause::InvalidPartition)?.partition);
    edit_and_keep(cluster, partition, edits)
}

pub(crate) fn delete(cluster: &mut Cluster, name: &Name) -> Result<(), Refusal> {
    cluster.site().pool(name).ok_or(Cause::InvalidPartition)?;
    if cluster.jobs.unfinished().any(|job| job.partitions().contains(name)) {
        return Err(Cause::PartitionInUse.into());
    }
    cluster.pools.make_mut().retain(|pool| pool.partition.name != *name);
    note_edit(cluster, name.clone());
    Ok(())
}

fn edit_and_keep(cluster: &mut Cluster, mut partition: Partition, edits: &[PartitionEdit]) -> Result<(), Refusal> {
    let qos_before = partition.qos.clone();
    for edit in edits {
        cluster.config.edit_partition(&mut partition, edit).map_err(|error| match error {
            EditError::Nodes(_) => Cause::InvalidNodeName.into(),
            EditError::UnknownTopology(_) => Cause::TopologyUnavailable.into(),
            error => Cause::InvalidArgument.because(error.to_string()),
        })?;
    }
    let has_other_qos = partition.qos != qos_before;
    if has_other_qos {
        cluster.check_partition_qos(&partition)?;
    }
    let name = partition.name.clone();
    let pools = cluster.pools.make_mut();
    let former_default = pools.iter_mut().find(|pool| pool.partition.is_default && pool.partition.name != name);
    let former_default = former_default.filter(|_| partition.is_default).map(|pool| {
        pool.partition.make_mut().is_default = false;
        pool.partition.name.clone()
    });
    let edited = cluster.nodes.inventory.pool(partition.into());
    match pools.iter_mut().find(|pool| pool.partition.name == name) {
        Some(pool) => *pool = edited,
        None => pools.push(edited),
    }
    if has_other_qos {
        cluster.recount();
    }
    former_default.into_iter().chain([name]).for_each(|name| note_edit(cluster, name));
    Ok(())
}

fn note_edit(cluster: &mut Cluster, name: Name) {
    cluster.queue.reconfigure(&site!(cluster));
    // Its OverTimeLimit may have changed.
    cluster.reset_alarms_of_runs();
    cluster.review_reservations_in(std::time::Duration::ZERO);
    cluster.review_all_power();
    cluster.edited_partitions.insert(name.clone());
    cluster.changed(RecordKey::Partition(name));
}
