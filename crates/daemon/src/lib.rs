//! Internal to Sluice: what every daemon needs: logs, pid files, signals, detaching, the site's programs and servers.
//!
//! A daemon calls [`Daemon::start`] while it has one thread, opens what needs root, calls [`Daemon::become_user`],
//! and calls [`Daemon::ready`] once it answers requests. It reports the error that ends it with [`fatal`].

mod detach;
mod host;
mod log;
mod pid_file;
pub mod script;
mod signals;
mod user;
pub mod web;

use std::io;
use std::path::PathBuf;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::stat::{self, umask};
use sd_notify::NotifyState;
use sluice_config::{Notice, Severity};
use sluice_model::Uid;
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::detach::Starter;
pub use self::host::{is_own_address, is_own_name};
pub use self::log::{LogOptions, adjust_log, complain_early, fatal, log_scheduling, set_scheduler_log};
use self::pid_file::PidFile;
pub use self::pid_file::RunningDaemon;
pub use self::signals::{Signal, Signals};
pub use self::user::create_folder_for;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another {program} is running{}: it holds {}", pid.map_or(String::new(), |pid| format!(" as pid {pid}")), file.display())]
    AlreadyRunning { program: &'static str, pid: Option<i32>, file: PathBuf },
    #[error("cannot go into the background: {0}")]
    Detach(io::Error),
    #[error("cannot run as uid {uid}: {cause}; start the daemon as that user or as root")]
    BecomeUser { uid: Uid, cause: io::Error },
    #[error("cannot set the nice value: {0}")]
    Niceness(io::Error),
    /// One line for each key that must not be ignored.
    #[error("{0}")]
    Unbuilt(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// `-D`: the log also goes to standard error.
    Foreground,
    #[default]
    Background,
}

pub struct Options {
    pub program: &'static str,
    pub mode: Mode,
    pub log: LogOptions,
    pub pid_file: PathBuf,
}

/// Dropping it removes the pid file.
pub struct Daemon {
    options: Options,
    pid_file: Option<PidFile>,
    starter: Option<Starter>,
}

impl Daemon {
    /// In the background it returns only in a new process. The one that was started exits with 0 at
    /// [`ready`](Self::ready), or with the new one's failure; until then errors also reach its standard error.
    pub fn start(options: Options) -> Result<Self, Error> {
        keep_others_from_writing();
        let starter = (options.mode == Mode::Background).then(detach::detach).transpose().map_err(Error::Detach)?;
        log::start(options.program, options.mode, &options.log);
        let pid_file = PidFile::claim(options.program, &options.pid_file)?;
        raise_file_limit();
        Ok(Self { options, pid_file, starter })
    }

    /// For a daemon that never leaves its parent, and of which many may run. `mode` says only where the log goes.
    pub fn without_pid_file(program: &'static str, mode: Mode, log: LogOptions) -> Self {
        log::start(program, mode, &log);
        if mode == Mode::Background {
            log::leave_terminal();
        }
        raise_file_limit();
        Self { options: Options { program, mode, log, pid_file: PathBuf::new() }, pid_file: None, starter: None }
    }

    /// Gives up root for good, and hands the log to the user so that it can be reopened. It does nothing if the
    /// process already runs as that user.
    pub fn become_user(&self, uid: Uid) -> Result<(), Error> {
        let files = self.options.log.file.iter().chain([&self.options.pid_file]);
        user::become_user(uid, files).map_err(|cause| Error::BecomeUser { uid, cause })
    }

    /// Tells systemd, or the command that started the daemon, that it now serves.
    pub fn ready(&mut self) {
        notify(&[NotifyState::MainPid(std::process::id()), NotifyState::Ready]);
        if let Some(starter) = self.starter.take() {
            log::leave_terminal();
            if let Err(error) = starter.release() {
                tracing::debug!("cannot tell the starting command that the daemon is ready: {error}");
            }
        }
    }

    /// Tells systemd that the daemon is shutting down.
    pub fn stopping(&self) {
        notify(&[NotifyState::Stopping]);
    }

    /// For `SIGUSR2`. Without new options, the file and the levels stay the same.
    pub fn reopen_log(&mut self, options: Option<LogOptions>) {
        adjust_log(|in_force| options.into_iter().for_each(|options| *in_force = options));
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Some(pid_file) = self.pid_file.take() {
            pid_file.remove(&self.options.pid_file);
        }
    }
}

/// Whatever umask the daemon was started with.
fn keep_others_from_writing() {
    let least = stat::Mode::S_IWGRP | stat::Mode::S_IWOTH;
    umask(umask(least) | least);
}

pub fn raise_file_limit() {
    let raised =
        getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
    if let Err(error) = raised {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

pub fn set_niceness(niceness: i32) -> Result<(), Error> {
    rustix::process::setpriority_process(None, niceness).map_err(|error| Error::Niceness(error.into()))
}

/// Logs what Sluice will not act on in the configuration, and fails on what this daemon must not go on without.
pub fn heed_notices(notices: &[Notice], daemon: sluice_config::Daemon) -> Result<(), Error> {
    let mut refusals = Vec::new();
    for notice in notices {
        match notice.severity {
            _ if notice.stops(daemon) => refusals.push(notice.to_string()),
            Severity::Note => tracing::debug!("{notice}"),
            Severity::Error => tracing::error!("{notice}"),
            Severity::Warning | Severity::Refusal(_) => tracing::warn!("{notice}"),
        }
    }
    if refusals.is_empty() { Ok(()) } else { Err(Error::Unbuilt(refusals.join("\n"))) }
}

fn notify(states: &[NotifyState]) {
    if let Err(error) = sd_notify::notify(states) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}

/// No holder leaves its data half changed, so a panic in one need not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
