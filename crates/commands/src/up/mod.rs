//! `sluice up` and `sluice down`: a cluster for one user, on this machine, with no root and no configuration.

mod cluster;
mod conf;
mod keeper;
mod lasting;
mod temporary;

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use sluice_model::describe;

pub use self::conf::{nameable, own_user};
pub use self::keeper::keep;
pub use self::lasting::{down, up};
pub use self::temporary::run;
use crate::console::Failure;

/// Each is a daemon of its own.
pub const MAX_NODES: u32 = 1024;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Accounting {
    /// Only jobs and steps, for sacct
    #[default]
    History,
    /// Also accounts, QOS and limits, with slurmdbd on SQLite
    All,
}

impl Accounting {
    fn word(self) -> &'static str {
        match self {
            Self::History => "history",
            Self::All => "all",
        }
    }
}

/// `None` for a cluster that `sluice up` has not made.
pub fn rest_url_of(settings: &sluice_config::Settings) -> Option<String> {
    cluster::Cluster { folder: settings.path.parent()?.into() }.rest_url()
}

/// For `map_err`: "cannot ACTION PATH: CAUSE".
pub fn cannot(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::error(format_args!("cannot {action} {}: {}", path.display(), describe(&error)))
}

/// Whether this variable is for another cluster's REST API, or describes its job, within which this one was started.
fn is_of_another_cluster(name: &OsStr) -> bool {
    let starts_with = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
    name == "SLURM_JWT"
        || starts_with("SLURMRESTD_")
        || std::env::var_os("SLURM_JOB_ID").is_some() && starts_with("SLURM")
}

/// Polls until `done`, and says whether that came within `patience`.
fn wait_until(patience: Duration, mut done: impl FnMut() -> bool) -> bool {
    const LONGEST_PAUSE: Duration = Duration::from_millis(50);
    let start = Instant::now();
    while !done() {
        if start.elapsed() > patience {
            return false;
        }
        std::thread::sleep((start.elapsed() / 4).clamp(LONGEST_PAUSE / 50, LONGEST_PAUSE));
    }
    true
}
