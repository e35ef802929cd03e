//! How long to wait for jobs that are on their way out.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Departures {
    /// For how long a completing job keeps others from starting.
    pub complete_wait: Option<Duration>,
    /// `reduce_completing_frag`: only in the partitions that share a node with its own.
    pub waits_only_nearby: bool,
    /// For how long an allocation outlasts the contact with its `srun` or `salloc`.
    pub inactive_limit: Option<Duration>,
}
