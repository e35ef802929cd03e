//! Internal to Sluice: the cluster as a state machine.
//!
//! Nothing here does I/O or reads a clock. The caller sets the time with [`Cluster::advance`], feeds in changes and
//! nodes' reports, lets [`Cluster::settle`] start what can start, and takes the [`Output`]. It commits the output's
//! writes, and only then acts on its effects and hands out the replies. A clone of the cluster is a snapshot.
//!
//! - `verbs`: what users and operators ask for, one file each.
//! - `life`: what then happens to jobs and nodes by itself.
//! - `power`: power saving and reboots.
//! - `reservations`: their verbs, their life and their indexes.
//! - `accounts`: the registry of associations and QOS, and what it means for jobs.
//! - `setup`: reconfiguration, and dynamic nodes.
//! - `extensions`: burst buffers, triggers, `scrontab`, MCS labels, switched features and job completion.
//! - `state`: the records, and the indexes that follow from them.
//! - `history`: what accounting is told.
//! - `read`: answers to queries.
//! - `why`: what a job or a node waits for, in words.

mod access;
mod accounts;
mod bulk;
mod cluster;
mod extensions;
mod history;
mod life;
mod output;
mod power;
mod read;
mod recover;
mod reservations;
mod setup;
mod state;
mod trace;
mod verbs;
mod why;

pub use access::{Caller, Role};
pub use cluster::{Cluster, Stage};
pub use extensions::buffers::BufferOutcome;
pub use extensions::triggers::TriggerCall;
pub use life::attendance::{Attendance, Attended};
pub use output::{ControllerScript, Effect, Mail, MailEvent, Note, Output};
pub use power::{PowerCall, PowerProgram};
pub use read::Interest;
pub use recover::{Recovery, stranded_runs};
pub use verbs::submit::MAX_COMPONENTS;
