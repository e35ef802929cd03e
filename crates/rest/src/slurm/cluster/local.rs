//! What runs on one machine, as `scontrol listjobs`, `liststeps` and `listpids` print it. No route serves these.

use sluice_model::{JobId, StepId};

use crate::shape::{Amount, Table, object};

#[derive(Default)]
pub struct LocalJobs(pub Vec<LocalJob>);

pub struct LocalJob(pub JobId);

#[derive(Default)]
pub struct LocalSteps(pub Vec<LocalStep>);

pub struct LocalStep(pub StepId);

#[derive(Default)]
pub struct Processes(pub Vec<Process>);

pub struct Process {
    pub step: StepId,
    pub pid: i32,
    /// The local id and the rank, if the process is a task and not one that a task started.
    pub task: Option<(u32, u32)>,
}

object!(shows LocalJobs, "", "", |t: &mut Table<LocalJobs>| {
    t.shows_part("jobs", "The jobs on this machine", |it| &it.0);
});

object!(shows LocalJob, "", "", |t: &mut Table<LocalJob>| {
    t.shows("job_id", "The job", |LocalJob(job)| job.0);
});

object!(shows LocalSteps, "", "", |t: &mut Table<LocalSteps>| {
    t.shows_part("steps", "The steps on this machine", |it| &it.0);
});

object!(shows LocalStep, "", "", |t: &mut Table<LocalStep>| {
    t.shows("job_id", "The job", |LocalStep(step)| step.run.job.0);
    t.shows("step_id", "The step's number or name", |LocalStep(step)| step.number.to_string());
});

object!(shows Processes, "", "", |t: &mut Table<Processes>| {
    t.shows_part("pids", "The processes of jobs on this machine", |it| &it.0);
});

object!(shows Process, "", "", |t: &mut Table<Process>| {
    t.shows("global_task_id", "Its rank in the step", |it| Amount::from(it.task.map(|(_, rank)| rank)));
    t.shows("local_task_id", "Its place among the step's tasks here", |it| Amount::from(it.task.map(|(local, _)| local)));
    t.shows("job_id", "The job", |it| it.step.run.job.0);
    t.shows("pid", "The process", |it| it.pid);
    t.shows("step_id", "The step's number or name", |it| it.step.number.to_string());
});
