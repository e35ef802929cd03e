//! The routes for what has happened: jobs, steps and instances, and `slurmdbd`'s own figures.
//!
//! `sacct` prints its text from the same `Entry` that the API shows.

pub mod daemon;
mod entry;
mod found;
pub mod instances;
mod job;
mod jobs;
mod query;
mod step;
mod usage;

use http::Method;

pub use self::entry::Entry;
pub use self::found::{FoundJob, find_jobs};
pub use self::jobs::{Jobs, Times, list_jobs};
pub use self::query::job_window;
pub(super) use self::query::moment;
pub use self::usage::{IN, OUT, TresNames, requested_frequency};
use crate::{Routes, Version};

pub fn add_routes(routes: &mut Routes) {
    routes.add((Method::GET, "jobs/"), "get_jobs", "List jobs, past and present", jobs::get_all).paged();
    routes.add((Method::GET, "job/{job_id}"), "get_job", "List every record of one job id", jobs::get_one);
    routes.add((Method::GET, "instances/"), "get_instances", "List cloud instances", instances::get).paged();
    routes.add((Method::GET, "instance/"), "get_instance", "Find a cloud instance", instances::get);
    routes.add((Method::GET, "diag/"), "get_diag", "Get the statistics of slurmdbd", |call, _: crate::NoParameters| {
        daemon::statistics(call)
    });
    routes
        .add((Method::GET, "ping/"), "get_ping", "Ask whether each slurmdbd answers", |call, _: crate::NoParameters| {
            Ok(daemon::ping(call))
        })
        .since(Version::V42);
}
