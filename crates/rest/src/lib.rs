//! Internal to Sluice: the versioned JSON views, the routes and `slurmrestd`.
//!
//! Each object of the API is one table of fields. The table shows it, reads it and describes it in the OpenAPI
//! document, in every version. A route is a function from such objects to another, and the commands' `--json` prints
//! the same objects.

mod call;
mod format;
pub mod insight;
pub mod openapi;
pub mod outcome;
mod own;
pub mod people;
mod problem;
mod route;
pub mod server;
pub mod shape;
pub mod slurm;
pub mod slurmdb;
mod version;
mod yaml;

pub use call::{Answer, Call, Clients, Origin, Page, Plugin};
pub use format::{Format, Style};
pub use openapi::Offer;
pub use problem::{Problem, Status};
pub use route::{NoParameters, Route, Routes};
pub use version::{Dialect, Version, Versions};
