//! Accounts, users, associations, QOS, clusters, wckeys and TRES.
//!
//! A `GET` is one of `sacctmgr`'s listings. A `POST` or a `DELETE` is one edit, which `slurmdbd` judges and applies
//! whole or not at all.

pub mod accounts;
mod additions;
pub mod associations;
pub mod clusters;
mod config;
mod edits;
pub mod kinds;
mod limits;
mod listings;
pub mod qos;
mod query;
mod usage;
pub mod users;
pub mod wckeys;

pub(super) use listings::found;
pub use query::Query;

use crate::Routes;

pub fn add_routes(routes: &mut Routes) {
    accounts::add_routes(routes);
    additions::add_routes(routes);
    associations::add_routes(routes);
    clusters::add_routes(routes);
    config::add_routes(routes);
    kinds::add_routes(routes);
    qos::add_routes(routes);
    users::add_routes(routes);
    wckeys::add_routes(routes);
}
