//! `scancel --signal`: sends a signal and leaves the job as it is.

use sluice_model::grammar::Signal;
use sluice_model::message::{Order, SignalTarget};
use sluice_model::{Cause, Job, Phase, Refusal, Run, StepId};

use crate::Cluster;

pub(super) fn signal(cluster: &mut Cluster, job: &Job, signal: Signal, target: SignalTarget) -> Result<(), Refusal> {
    let run = match &job.phase {
        Phase::Pending => return Err(Cause::JobPending.into()),
        Phase::Running(run) => run,
        Phase::Completing(..) | Phase::Ended(..) => return Err(Cause::AlreadyDone.into()),
    };
    // A signal is not kept for a node that is away or a script that has not begun, so the caller has to know.
    let has_begun = run.prologs.as_ref().is_none_or(|prologs| !prologs.await_controller() && !prologs.script_waits);
    if !has_begun
        || run.suspended_since.is_some()
        || run.held().any(|(_, share)| !cluster.nodes.is_connected(&share.node))
    {
        return Err(Cause::JobChanging.into());
    }
    cluster.order_nodes(run, &Order::Signal(run.id, signal, target));
    if [Signal::STOP, Signal::CONT].contains(&signal) && !matches!(target, SignalTarget::Step(_)) {
        let run = Run { is_stopped: signal == Signal::STOP, ..Run::clone(run) };
        cluster.save(Job { phase: Phase::Running(run.into()), ..job.clone() });
    }
    Ok(())
}

pub(super) fn signal_step(cluster: &mut Cluster, job: &Job, step: StepId, sent: Signal) -> Result<(), Refusal> {
    if !cluster.has_step(job, Some(step.number)) && !job.has_ended() {
        return Err(Cause::InvalidJobId.into());
    }
    signal(cluster, job, sent, SignalTarget::Step(step.number))
}
