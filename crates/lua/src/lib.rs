//! Internal to Sluice: the site's Lua scripts.
//!
//! A script gets plain tables, and what it has changed is read back after the call. Commands run theirs as a [`Script`].
//! The controller runs each in a [`Worker`], a process that can be killed whatever the script is doing.

mod codes;
mod library;
mod script;
mod value;
mod worker;

pub use script::{Call, Error, Host, Returned, Script, Source};
pub use value::{INFINITE, NICE_OFFSET, NO_VAL, NO_VAL16, NO_VAL64, PER_CPU, Value};
pub use worker::{WORKER_COMMAND, Worker, serve};
