//! Answers to queries. They are worked out on a snapshot, away from the thread that changes the state.

mod abridged;
mod feed;
mod for_scripts;
mod forecast;
mod gres;
mod jobs;
mod nodes;
mod overview;
mod page;
mod priorities;
mod select;
mod timeline;
mod totals;
mod wanted;
mod watch;

pub use feed::Interest;
pub(crate) use select::{Pick, distinct};
pub(crate) use wanted::Wanted;

pub(crate) use jobs::{own_reason, stand_in};
