//! `srun` within an allocation: sets CPUs and memory aside for a step.

use sluice_model::grammar::{TaskSet, TimeLimit};
use sluice_model::{Cause, JobId, Phase, Refusal, Step, StepId, StepLayout, StepNumber, StepRequest, StepRole};
use sluice_scheduler::lay_out_step;

use super::submit::MAX_COMPONENTS;
use super::vet::{check_length, check_origin, check_resources};
use crate::{Attendance, Attended, Caller, Cluster};

pub(crate) fn create(
    cluster: &mut Cluster,
    caller: &Caller,
    id: JobId,
    request: StepRequest,
) -> Result<StepId, Refusal> {
    check_length("The step's name", &request.name)?;
    check_origin(&request.origin, cluster.settings())?;
    check_resources(&request.resources)?;
    let layout = cluster.plan_step(caller, id, &request)?;
    [&request.streams.stdin, &request.streams.stdout, &request.streams.stderr]
        .into_iter()
        .flatten()
        .try_for_each(|file| check_length("A file's name", file))?;
    let id = take_number(cluster, id, request.role)?;
    cluster.order_prologs_for_step(id.run.job, &layout);
    let run = cluster.jobs.get(id.run.job).and_then(|job| job.run());
    cluster.save_step(Step {
        id,
        name: request.name,
        layout: layout.into(),
        overlap: request.overlap || request.role == StepRole::Interactive,
        started: cluster.now,
        time_limit: request.time_limit.unwrap_or(TimeLimit::Unlimited),
        origin: request.origin,
        finished: TaskSet::default(),
        worst_exit: None,
        ending: None,
        streams: request.streams,
        usage: None,
        job_suspended_before: run.map(|run| run.time_suspended).unwrap_or_default(),
        cancelled_by: None,
        outlives_nodes: request.outlives_nodes,
        gres: Some(request.resources.gres).filter(|gres| !gres.is_empty()).map(Into::into),
    });
    cluster.attend(Attended::step(id), Attendance::Expected);
    Ok(id)
}

/// The first component counts the steps of a whole heterogeneous job, so that one can have its number in each.
fn take_number(cluster: &mut Cluster, id: JobId, role: StepRole) -> Result<StepId, Cause> {
    let job = cluster.jobs.get(id).ok_or(Cause::InvalidJobId)?;
    let leader = job.component.map_or(id, |component| component.leader);
    let run_of = |id| cluster.jobs.get(id).and_then(|job| job.run()).ok_or(Cause::AlreadyDone);
    let (run, next) = (run_of(id)?.id, run_of(leader)?.steps_started);
    let number = match role {
        StepRole::Tasks | StepRole::FirstPart if next >= cluster.settings().max_step_count => {
            return Err(Cause::StepLimit);
        }
        StepRole::LaterPart(_, offset) if offset as usize >= MAX_COMPONENTS => return Err(Cause::StepLimit),
        StepRole::Tasks => StepNumber::Numbered(next),
        StepRole::Joining(number) if job.component.is_some() && number < next => StepNumber::Numbered(number),
        StepRole::FirstPart => StepNumber::Part(next, 0),
        StepRole::LaterPart(number, offset)
            if cluster.steps.contains_key(&StepId { run, number: StepNumber::Part(number, 0) }) =>
        {
            StepNumber::Part(number, offset)
        }
        StepRole::Joining(_) | StepRole::LaterPart(..) => return Err(Cause::InvalidJobId),
        StepRole::Interactive => StepNumber::Interactive,
    };
    if cluster.steps.contains_key(&StepId { run, number }) {
        return Err(Cause::DuplicateStep);
    }
    for counting in [leader, id] {
        if let (Some(mut job), Some(number)) = (cluster.jobs.copy(counting), number.numbered())
            && let Phase::Running(run) = &mut job.phase
            && run.steps_started <= number
        {
            run.steps_started = number + 1;
            cluster.save(job);
        }
    }
    Ok(StepId { run, number })
}

impl Cluster {
    /// Where the step would run if it were created now.
    pub fn plan_step(&self, caller: &Caller, id: JobId, request: &StepRequest) -> Result<StepLayout, Cause> {
        let job = self.jobs.get(id).ok_or(Cause::InvalidJobId)?;
        // A step runs as the job's owner, so not even an operator starts one in another's job.
        if caller.uid() != job.owner().uid {
            return Err(Cause::AccessDenied);
        }
        let run = match &job.phase {
            Phase::Pending => return Err(Cause::JobPending),
            Phase::Running(run) if run.suspended_since.is_some() => return Err(Cause::Disabled),
            Phase::Running(run) if run.is_configuring() => return Err(Cause::NodesBusy),
            Phase::Running(run) => run,
            Phase::Completing(..) | Phase::Ended(..) => return Err(Cause::AlreadyDone),
        };
        self.check_hosts_of_step(&request.resources, run)?;
        let layout = lay_out_step(request, run, self.steps_of(run.id).map(|step| &**step), &self.site())?;
        let is_booting = layout.nodes.iter().any(|share| run.awaits_boot_of(&share.node));
        if is_booting { Err(Cause::NodesBusy) } else { Ok(layout) }
    }
}
