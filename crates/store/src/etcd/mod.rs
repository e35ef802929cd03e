//! The state in etcd: a checkpoint, and a log of the batches since.
//!
//! Every write compares the epoch key, so a deposed leader changes nothing. Every request is safe to deliver twice and
//! late, so one that gets no answer is simply sent again, to any member. Leader and standbys each keep an `Image`.

mod api;
mod client;
mod fence;
mod layout;
mod leader;
mod replica;
mod standby;
mod stream;
mod transfer;
mod upkeep;

pub use self::leader::take_over;
pub use self::standby::Standby;
pub use self::transfer::{raise_version, read, write};
