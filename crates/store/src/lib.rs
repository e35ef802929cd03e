//! Internal to Sluice: the controller's durable state, in SQLite or etcd, and which controller leads.
//!
//! A commit is durable when it returns, whole or not at all. Only the leader has a `Store`. State that is damaged,
//! another cluster's or a newer release's is refused and never replaced.

mod candidate;
mod decoding;
mod error;
mod etcd;
mod image;
mod outbox;
mod sqlite;
mod store;
mod tenure;
mod transfer;
mod version;

pub use self::candidate::{Candidate, Leadership};
pub use self::error::{Error, Fault};
pub use self::outbox::{Outbox, StoredEntry};
pub use self::store::{OnDamage, Store};
pub use self::tenure::{LEADER_SILENCE, Tenure};
pub use self::transfer::{Existing, Place, State};
pub use self::version::WriteVersion;

/// Nothing that these locks guard is left half changed by a panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
