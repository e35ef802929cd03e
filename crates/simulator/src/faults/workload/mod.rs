//! What the simulated users and the operator ask for. Most of it suits the state of the cluster, and some does not.

mod control;
mod extensions;
mod operator;
mod submission;

use sluice_core::Caller;
use sluice_model::message::{Change, JobFilter};
use sluice_model::{
    CpuUse, Exit, Job, JobId, Phase, ResourceRequest, Shared, StepId, StepNumber, StepRequest, StepRole,
};

use super::{Draw, Promises};
use crate::{World, caller};
pub(super) use control::HURRY;
pub(super) use extensions::without_crontab;
pub(super) use submission::{favourites, option_names};

pub(super) fn invent(draw: &mut Draw, world: &World, promises: &mut Promises) -> (Caller, Change) {
    draw.other_job = job_that(draw, world, |job| !job.has_ended()).map_or(JobId(1), |job| job.id);
    let operator = caller(0);
    let reservations: Vec<_> = world.cluster().list_reservations(&operator).collect();
    draw.reservation = draw.choose(&reservations).map_or("r0".into(), |view| view.reservation.name.clone());
    let asked = match draw.number(0..=41) {
        0..10 => None,
        40 | 41 => Some(extensions::invent(draw, promises)),
        10..26 => control::invent(draw, world, promises),
        26..31 => step(draw, world),
        31 => finish(draw, world),
        32 | 33 if world.machines_obey => Some((operator, operator::of_power(draw, world))),
        _ => Some((operator, operator::invent(draw, world))),
    };
    asked.unwrap_or_else(|| (caller(draw.number(0..=2)), Change::Submit(submission::invent(draw, promises).into())))
}

/// Or, now and then, any job.
fn job_that(draw: &mut Draw, world: &World, suits: fn(&Job) -> bool) -> Option<Shared<Job>> {
    let is_careless = draw.one_in(8);
    let jobs: Vec<_> = world.cluster().all_jobs().filter(|job| is_careless || suits(job)).collect();
    draw.choose(&jobs).cloned()
}

fn is_running(job: &Job) -> bool {
    matches!(job.phase, Phase::Running(_))
}

fn owner(job: &Job) -> Caller {
    caller(job.owner().uid.0)
}

/// One that `srun` has made.
fn any_step(draw: &mut Draw, world: &World) -> Option<StepId> {
    let (operator, all) = (caller(0), JobFilter::default());
    let ids = world.cluster().list_steps(&operator, &all).into_iter().flatten().map(|view| view.step.id);
    draw.choose(&ids.filter(|id| id.number.numbered().is_some()).collect::<Vec<_>>())
}

fn step(draw: &mut Draw, world: &World) -> Option<(Caller, Change)> {
    let (job, role) = match draw.sometimes(2, |draw| further_part(draw, world)).flatten() {
        Some(part) => part,
        None => {
            let roles = [StepRole::Tasks, StepRole::Tasks, StepRole::Tasks, StepRole::FirstPart, StepRole::Interactive];
            let component = job_that(draw, world, |job| is_running(job) && job.component.is_some());
            (component.filter(|_| draw.one_in(2)).or_else(|| job_that(draw, world, is_running))?, draw.pick(&roles))
        }
    };
    let mut resources = ResourceRequest::default();
    draw.sometimes(3, |draw| submission::add_resource(&mut resources, draw));
    let request = StepRequest {
        resources,
        role,
        cpu_use: draw.pick(&[CpuUse::Whole, CpuUse::Exact]),
        overlap: !draw.one_in(3),
        relative: draw.sometimes(10, |draw| draw.number(0..=1)),
        time_limit: draw.sometimes(4, |draw| draw.parsed("1")),
        outlives_nodes: draw.one_in(3),
        ..StepRequest::default()
    };
    Some((owner(&job), Change::CreateStep(job.id, request.into())))
}

/// Of a heterogeneous step.
fn further_part(draw: &mut Draw, world: &World) -> Option<(Shared<Job>, StepRole)> {
    let find = |id| world.cluster().all_jobs().find(|job| job.id == id).cloned();
    let step = any_step(draw, world)?;
    let job = find(step.run.job)?;
    match step.number {
        StepNumber::Part(number, offset) => Some((job, StepRole::LaterPart(number, offset + 1))),
        number => Some((find(job.component?.ids().last()?)?, StepRole::Joining(number.numbered()?))),
    }
}

fn finish(draw: &mut Draw, world: &World) -> Option<(Caller, Change)> {
    let job = job_that(draw, world, |job| !job.is_batch() && !job.has_ended())?;
    Some((owner(&job), Change::FinishAllocation(job.id, Exit::Code(draw.pick(&[0, 1])))))
}
