//! `/slurm/`: the controller's half of the API.

pub mod cluster;
pub mod freshness;
pub mod jobs;

use crate::Routes;
use crate::shape::{Table, object};

pub fn routes() -> Routes {
    let mut routes = Routes::default();
    jobs::add_routes(&mut routes);
    cluster::add_routes(&mut routes);
    routes
}

/// The answer that has only the envelope.
#[derive(Default)]
pub struct Done;

object!(shows Done, "openapi_resp", "The outcome of a request.", |_: &mut Table<Done>| {});
