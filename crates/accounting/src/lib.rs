//! Internal to Sluice: history, associations and reports in SQL, and `slurmdbd`.
//!
//! The [`Service`] answers commands and controllers. `slurmdbd` hosts it, and so does a controller that has none.

pub mod admin;
mod archive;
pub mod daemon;
pub mod database;
mod duty;
pub mod history;
pub mod import;
mod reports;
pub mod service;

pub use service::Service;
