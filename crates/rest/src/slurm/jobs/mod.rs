//! The routes for jobs that the controller holds.

mod description;
mod info;
mod optional;
mod read;
mod resources;
mod signal;
mod steps;
mod submit;
mod update;
mod words;

use http::Method;
use sluice_model::grammar::JobRef;
use sluice_model::message::{Change, JobFilter, JobVerb, Reply};
use sluice_model::{Cause, Name, Refusal, Uid};
use sluice_protocol::ClientError;

pub use self::info::most_nodes;
pub use self::read::{list_jobs, list_states};
pub use self::steps::{distribution_name, list_steps};
pub(super) use self::words::ShowFlag;
use crate::people::find_user;
use crate::{Call, Problem, Routes, Version};

pub fn add_routes(routes: &mut Routes) {
    const ONE_JOB: &str = "job/{job_id}";
    routes.add_with_body((Method::POST, "job/submit"), "post_job_submit", "Submit a batch job.", submit::submit);
    routes
        .add_with_body(
            (Method::POST, "job/allocate"),
            "post_job_allocate",
            "Ask for nodes, with no script.",
            submit::allocate,
        )
        .since(Version::V41);
    routes.add((Method::GET, "jobs/"), "get_jobs", "List the jobs.", read::get_jobs).paged();
    routes.add_with_body(
        (Method::DELETE, "jobs/"),
        "delete_jobs",
        "Cancel or signal the jobs that match.",
        signal::signal_jobs,
    );
    routes
        .add((Method::GET, "jobs/state/"), "get_jobs_state", "List the jobs' states alone.", read::get_states)
        .paged();
    routes
        .add((Method::GET, ONE_JOB), "get_job", "Show a job, with all its tasks or components.", read::get_job)
        .paged();
    routes.add_with_body((Method::POST, ONE_JOB), "post_job", "Change, hold or release a job.", update::update);
    routes.add((Method::DELETE, ONE_JOB), "delete_job", "Cancel or signal a job or a step.", signal::signal_job);
}

fn job_reference(text: &str) -> Result<JobRef, Problem> {
    text.parse().map_err(Problem::invalid_query)
}

fn names(list: &str) -> Vec<Name> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Name::from).collect()
}

/// A number is taken as it is, so that a submission waits for no directory.
fn user(name: &str) -> Result<Option<Uid>, Problem> {
    let find = || name.parse().ok().map(Uid).or_else(|| find_user(name));
    let unknown = || Cause::InvalidUser.because("there is no such user").into();
    if name.is_empty() { Ok(None) } else { find().map(Some).ok_or_else(unknown) }
}

/// Returns the jobs that refused the verb.
fn control(call: &mut Call, filter: JobFilter, verb: JobVerb) -> Result<Vec<(JobRef, Refusal)>, Problem> {
    match call.clients.controller.change(Change::Control(filter, verb))? {
        Reply::Controlled(refused) => Ok(refused),
        _ => Err(ClientError::unexpected_reply().into()),
    }
}
