//! What a site can switch on around the life of its jobs and nodes.

pub(crate) mod buffers;
pub(crate) mod completions;
pub(crate) mod cron;
pub(crate) mod features;
mod labels;
pub(crate) mod triggers;
