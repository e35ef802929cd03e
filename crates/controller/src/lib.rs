//! Internal to Sluice: `slurmctld`, the connections, commits and clock around the core.
//!
//! ```text
//! connection --input--> engine --batch--> committer --> snapshot, then replies, orders and mail
//!      \------------------ query, watch ------------------^
//! ```
//!
//! The engine's thread owns the state. The committer's thread makes a batch durable while the engine builds the next,
//! and only then lets anyone see or act on it. Connections are tasks, and answer queries from the last snapshot.

mod accounting;
mod admission;
mod blobs;
mod buffers;
mod changes;
mod committer;
mod completion;
mod configless;
mod connection;
mod context;
mod directory;
mod engine;
mod feed;
mod freshness;
mod heartbeats;
mod lua;
mod mail;
mod measure;
mod node_link;
mod power;
mod query;
mod rate_limit;
mod reconfigure;
mod reservations;
mod rpc;
mod scripts;
mod serve;
mod statistics;
mod submit_filter;
mod succession;
mod tickets;
mod trials;
mod triggers;
mod vitals;
mod watch;

pub use serve::{Options, SavedState, run};
