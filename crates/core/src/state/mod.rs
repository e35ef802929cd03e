//! The records, and the indexes that follow from them.

mod audit;
mod ids;
mod jobs;
mod nodes;
mod receipts;
mod save;
mod specs;
mod timers;

pub(crate) use jobs::Jobs;
pub(crate) use nodes::{Heartbeat, Nodes, Presence, moved};
pub(crate) use receipts::{KEPT_RECEIPT_LIFE, Receipts};
pub(crate) use specs::Specs;
pub(crate) use timers::{Timer, Timers};
