//! One module for each measure. A measure fails unless its work was really done.

pub mod backfill;
pub mod nodes;
pub mod queue;
pub mod scaling;
pub mod soak;
pub mod throughput;
