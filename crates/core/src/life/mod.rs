//! What happens to jobs, steps and nodes once they have been asked for.

mod alarm;
pub(crate) mod array;
pub(crate) mod attendance;
mod complete_wait;
mod components;
pub(crate) mod dependency;
mod end;
mod epilog;
mod health;
mod liveness;
mod mail;
mod outlive;
mod preempt;
mod prolog;
mod reconcile;
mod report;
mod start;
mod step;
mod turns;

pub(crate) use alarm::last_start;
pub(crate) use epilog::EpilogVariables;
pub(crate) use start::company;
