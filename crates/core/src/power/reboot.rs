//! `scontrol reboot`: the request waits until the node is idle, and is over when the node has booted.

use sluice_model::message::Order;
use sluice_model::{
    AfterReboot, Cause, DownCause, Drain, JobRequest, NodeReason, NodeStatus, PowerState, Reboot, RebootRequest,
    Refusal, Sharing, Timestamp, Uid,
};
use sluice_scheduler::NodeIndex;

use crate::state::Presence;
use crate::verbs::vet::check_length;
use crate::{Caller, Cluster};

const ISSUED: &str = "reboot issued";

/// Nodes that are off, or have a reboot coming, are passed by.
pub(crate) fn request(
    cluster: &mut Cluster,
    caller: &Caller,
    named: &str,
    asked: &RebootRequest,
) -> Result<(), Refusal> {
    if cluster.settings().power.reboot_program.is_none() {
        return Err(Cause::NotSupported.because("RebootProgram isn't defined"));
    }
    asked.reason.iter().try_for_each(|text| check_length("A node's reason", text))?;
    let default = if asked.is_asap { "Reboot ASAP" } else { "reboot requested" };
    let reason =
        NodeReason { text: asked.reason.clone().unwrap_or_else(|| default.into()), by: caller.uid(), at: cluster.now };
    for node in cluster.nodes_named(named)? {
        let status = &cluster.nodes.state(node).status;
        let is_off = matches!(status.power.state, PowerState::GoingDown | PowerState::Off);
        if status.future || is_off || status.awaits_idleness() {
            continue;
        }
        cluster.change_node(node, |state| {
            let status = state.status.make_mut();
            let has_drained = asked.is_asap && status.drain.is_none();
            if has_drained {
                status.drain = Some(Drain::Drain);
            }
            if asked.reason.is_some() || status.reason.is_none() {
                status.reason = Some(reason.clone());
            }
            status.reboot = Some(Reboot { next: asked.next, has_drained, issued: None });
        });
    }
    Ok(())
}

/// `--reboot`. The job gets whole nodes, as no other would survive on them.
pub(crate) fn before_job(cluster: &Cluster, caller: &Caller, request: &mut JobRequest) -> Result<(), Refusal> {
    if !caller.is_administrator() {
        return Err(Cause::AccessDenied.because("rebooting of nodes is only allowed for admins"));
    }
    if !cluster.can_reboot() {
        return Err(Cause::Disabled.because("--reboot needs RebootProgram or power saving"));
    }
    request.reboot = true;
    if request.resources.sharing != Some(Sharing::ExclusiveTopo) {
        request.resources.make_mut().sharing = Some(Sharing::Exclusive);
    }
    Ok(())
}

/// `kernel : reboot issued`
fn add_to_reason(status: &mut NodeStatus, words: &str, at: Timestamp) {
    status.reason = Some(match status.reason.take() {
        Some(reason) => {
            let text = [reason.text.as_bytes(), b" : ".as_slice(), words.as_bytes()].concat();
            NodeReason { text: text.as_slice().into(), at, ..reason }
        }
        None => NodeReason { text: words.into(), by: Uid::ROOT, at },
    });
}

impl Cluster {
    pub(super) fn issue_reboot_if_due(&mut self, node: NodeIndex) {
        let (state, now) = (self.nodes.state(node), self.now);
        let can_be_told = state.presence == Presence::Connected || self.settings().power.reboot_from_controller;
        if state.status.reboot.is_some() && state.status.is_up() && can_be_told && self.is_idle(node) {
            self.change_node(node, |state| {
                let status = state.status.make_mut();
                status.reboot.iter_mut().for_each(|reboot| reboot.issued = Some(now));
                add_to_reason(status, ISSUED, now);
            });
            self.order_reboot(node);
        }
    }

    pub(super) fn order_reboot(&mut self, node: NodeIndex) {
        match self.settings().power.reboot_from_controller {
            true => self.switchboard.reboots.push(node),
            false => self.order(&self.nodes.name(node), Order::Reboot(self.now)),
        }
    }

    pub(super) fn complete_reboot(&mut self, node: NodeIndex) {
        let now = self.now;
        let Some(reboot) = self.nodes.state(node).status.reboot.filter(|reboot| reboot.issued.is_some()) else {
            return;
        };
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            if reboot.next == Some(AfterReboot::Down) {
                status.down = Some(DownCause::Operator);
                add_to_reason(status, "reboot complete", now);
            } else {
                (status.down, status.resume_at) = (None, None);
                status.drain.take_if(|_| reboot.next == Some(AfterReboot::Resume));
            }
            status.withdraw_reboot();
        });
    }

    pub(super) fn fail_reboot(&mut self, node: NodeIndex) {
        let now = self.now;
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            status.down = Some(DownCause::BootFailed);
            add_to_reason(status, "reboot timed out", now);
            status.withdraw_reboot();
        });
    }
}
