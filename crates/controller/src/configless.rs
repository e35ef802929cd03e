//! Hands the configuration to hosts that have none.

use sluice_config::Shipment;
use sluice_core::{Caller, Cluster, Role};
use sluice_model::message::Reply;
use sluice_model::{Cause, Refusal};

fn shipment(cluster: &Cluster) -> Result<&Shipment, Refusal> {
    cluster.config().shipment.as_ref().ok_or_else(|| Cause::ConfiglessDisabled.into())
}

pub(crate) fn edition(cluster: &Cluster) -> Result<Reply, Refusal> {
    Ok(Reply::Edition(shipment(cluster)?.edition))
}

/// Users get only what they could read on this host.
pub(crate) fn files(cluster: &Cluster, caller: &Caller) -> Result<Vec<Reply>, Refusal> {
    let is_daemon = matches!(caller.role, Role::Root | Role::Node);
    let files = shipment(cluster)?.files.iter().filter(|file| is_daemon || file.is_public());
    Ok(std::iter::once(edition(cluster)?).chain(files.cloned().map(Reply::ConfigFile)).collect())
}
