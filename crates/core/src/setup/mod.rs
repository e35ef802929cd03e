//! Changes to what the cluster consists of and goes by, under running jobs.
//!
//! - `reconfigure` takes up the files anew, and `tune` changes one setting until then.
//! - `dynamic` adds and deletes the nodes that the files lack.
//! - `claim` lets a machine be one of their `FUTURE` nodes.

pub(crate) mod claim;
pub(crate) mod dynamic;
mod reconfigure;
pub(crate) mod tune;

use sluice_config::Config;
use sluice_model::{NodeOverrides, NodeSpec, NodeStatus, Shared};

/// The files' configuration, with the dynamic nodes among these.
pub(crate) fn with_dynamic_nodes<'a>(
    files: &Shared<Config>,
    statuses: impl Iterator<Item = &'a NodeStatus>,
) -> Shared<Config> {
    let dynamic: Vec<NodeSpec> = statuses.filter_map(|status| status.definition.as_deref()).cloned().collect();
    if dynamic.is_empty() { files.clone() } else { files.with_nodes(dynamic).0.into() }
}

/// What stays of `scontrol update` when the files are read. They have no word on a dynamic node.
pub(crate) fn lasting_overrides(files: &Config, status: &NodeStatus) -> NodeOverrides {
    let overrides = status.overrides.clone();
    match files.node(&status.name) {
        None => overrides,
        Some(_) => NodeOverrides::default(),
    }
}
