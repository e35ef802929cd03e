//! `/slurmdb/`: accounting's half of the API.

pub mod history;
pub mod registry;
pub mod tres;

use crate::Routes;

pub fn routes() -> Routes {
    let mut routes = Routes::default();
    history::add_routes(&mut routes);
    registry::add_routes(&mut routes);
    routes
}
