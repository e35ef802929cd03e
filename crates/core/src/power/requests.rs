//! `scontrol power`, and the `POWER_*` states of `scontrol update`. A request is only noted here: the review acts on it.

use sluice_model::message::{NodeEdit, NodeStateEdit};
use sluice_model::{Cause, Drain, NodeReason, NodeStatus, PowerRequest, PowerState, Refusal, Timestamp, Uid};
use sluice_scheduler::NodeIndex;

use crate::Cluster;

pub(super) const ASAP_REASON: &str = "POWER_DOWN_ASAP";

pub(crate) fn check(cluster: &Cluster, nodes: &[NodeIndex], edits: &[NodeEdit]) -> Result<(), Refusal> {
    for edit in edits {
        let NodeEdit::State(state) = edit else { continue };
        let Some(request) = state.power_request() else { continue };
        if !cluster.nodes.saves_power {
            return Err(Cause::Disabled.because("Power saving needs SuspendProgram, ResumeProgram and a SuspendTime"));
        }
        let members = nodes.iter().copied().filter(|node| !cluster.nodes.state(*node).status.future);
        if request == PowerRequest::Up && !cluster.nodes.power.allows(members) {
            return Err(Cause::MaxPoweredNodes.into());
        }
    }
    Ok(())
}

/// What a change of state means for the node's power and its reboot.
pub(crate) fn note(status: &mut NodeStatus, state: NodeStateEdit, by: Uid, at: Timestamp) {
    match state {
        NodeStateEdit::CancelReboot if status.reboot_issued().is_none() => status.withdraw_reboot(),
        NodeStateEdit::Resume | NodeStateEdit::Idle => {
            status.withdraw_reboot();
            status.power.request.take_if(|request| *request == PowerRequest::DownAsap);
            if status.power.state == PowerState::GoingDown {
                status.finish_powering_down();
            }
        }
        NodeStateEdit::Future => {
            (status.power, status.reboot) = Default::default();
            status.forget_machine();
        }
        // The drain is an operator's own now, and outlasts the reboot.
        NodeStateEdit::Drain | NodeStateEdit::Fail => {
            status.reboot.iter_mut().for_each(|reboot| reboot.has_drained = false);
            if status.power.request == Some(PowerRequest::DownAsap) {
                status.power.request = Some(PowerRequest::Down);
            }
        }
        _ => {}
    }
    if let Some(request) = state.power_request().filter(|_| !status.future) {
        note_request(status, request, by, at);
    }
}

fn note_request(status: &mut NodeStatus, request: PowerRequest, by: Uid, at: Timestamp) {
    if request == PowerRequest::DownForce {
        (status.down, status.drain, status.resume_at) = (None, None, None);
        status.reason.take_if(|reason| reason.at < at);
    }
    status.power.request = match (request, status.power.request) {
        (PowerRequest::Up, Some(PowerRequest::DownAsap)) => {
            status.drain = None;
            status.reason.take_if(|_| status.down.is_none());
            Some(request)
        }
        (PowerRequest::Up, _) => Some(request),
        _ if status.power.state == PowerState::GoingDown => None,
        // The drain that it made still has to end.
        (PowerRequest::Down, earlier @ Some(PowerRequest::DownAsap)) => earlier,
        (PowerRequest::DownAsap, _) => {
            status.drain = Some(Drain::Drain);
            status.reason.get_or_insert_with(|| NodeReason { text: ASAP_REASON.into(), by, at });
            Some(request)
        }
        (PowerRequest::Down | PowerRequest::DownForce, _) => Some(request),
    };
}
