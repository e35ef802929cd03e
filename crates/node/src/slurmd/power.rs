//! The node's part in reboots, and what a cloud node says of itself.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use sluice_model::{InitialNodeState, Name, Timestamp, describe};

use super::node::Node;
use super::setup::Setup;

/// Runs `RebootProgram`, unless it has for this order. The program is not ended with the daemon.
pub fn reboot(node: &Node, issued: Timestamp) {
    if node.state.borrow_mut().last_reboot.replace(issued) == Some(issued) {
        return;
    }
    let setup = node.setup();
    let Some(line) = &setup.settings.power.reboot_program else {
        return tracing::error!("cannot reboot: this node's slurm.conf has no RebootProgram");
    };
    tracing::info!("rebooting with {line}");
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).env("SLURMD_NODENAME", setup.spec.name.as_str()).process_group(0);
    match command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Ok(mut child) => drop(tokio::task::spawn_blocking(move || {
            if let Some(status) = child.wait().ok().filter(|status| !status.success()) {
                tracing::error!("RebootProgram failed: {status}");
            }
        })),
        Err(error) => tracing::error!("cannot run RebootProgram: {}", describe(&error)),
    }
}

/// For a cloud node, of which slurm.conf may not know it.
pub async fn own_address(setup: &Setup) -> Option<Name> {
    let settings = (setup.spec.initial_state == InitialNodeState::Cloud).then(|| setup.settings.clone())?;
    let address = tokio::task::spawn_blocking(move || super::dynamic::own_address(&settings)).await.ok()??;
    Some(address.to_string().into())
}
