//! Supervisors that have no step. They are started on demand, and let go soon after the last step.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nix::sys::prctl::set_child_subreaper;
use sluice_model::{Name, Text};
use sluice_protocol::LocalStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep_until};

use super::spool::Spool;
use crate::channel::{Command, TITLE_WIDTH};
use crate::containment::oom_score;
use crate::relay::Duplex;
use crate::system::{self, Reaped};

const IDLE_LIFE: Duration = Duration::from_secs(2);
/// Starts happen off the daemon's thread, so that a burst of them delays no heartbeat.
const STARTS_AT_ONCE: usize = 2;

pub struct Supervisor {
    pub name: Name,
    pub link: Duplex,
}

pub fn link(stream: UnixStream) -> io::Result<Duplex> {
    let (receiver, sender) = LocalStream::new(stream)?.split();
    Ok(Duplex::new(receiver, sender))
}

/// The pids of the supervisors that this daemon started and has not reaped. Each is here before it leads a session.
#[derive(Clone, Default)]
pub struct Started(Arc<Mutex<HashSet<i32>>>);

impl Started {
    pub fn contains(&self, pid: i32) -> bool {
        self.pids().contains(&pid)
    }

    fn pids(&self) -> MutexGuard<'_, HashSet<i32>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Pool {
    started: Started,
    /// With the time at which each is let go, the earliest first.
    idle: RefCell<Vec<(Instant, Supervisor)>>,
    has_idle: Notify,
    starts: Semaphore,
}

impl Pool {
    pub fn new() -> Self {
        Self {
            started: Started::default(),
            idle: RefCell::default(),
            has_idle: Notify::new(),
            starts: Semaphore::new(STARTS_AT_ONCE),
        }
    }

    pub async fn take(&self, spool: &Spool, config_file: &Text) -> io::Result<Supervisor> {
        let idle = || self.idle.borrow_mut().pop().map(|(_, supervisor)| supervisor);
        if let Some(supervisor) = idle() {
            return Ok(supervisor);
        }
        let _turn = self.starts.acquire().await;
        match idle() {
            Some(supervisor) => Ok(supervisor),
            None => start(spool, config_file, &self.started).await,
        }
    }

    pub fn put(&self, supervisor: Supervisor) {
        self.idle.borrow_mut().push((Instant::now() + IDLE_LIFE, supervisor));
        self.has_idle.notify_one();
    }

    pub fn started(&self) -> Started {
        self.started.clone()
    }

    pub fn clear(&self) {
        self.idle.borrow_mut().clear();
    }

    /// Lets idle supervisors go, and reaps those that have exited and what they leave behind. It returns only if it cannot start.
    pub async fn tend(&self) -> io::Error {
        let mut children =
            match set_child_subreaper(true).map_err(Into::into).and_then(|()| signal(SignalKind::child())) {
                Ok(children) => children,
                Err(error) => return error,
            };
        loop {
            let due = self.idle.borrow().first().map(|(due, _)| *due);
            tokio::select! {
                _ = children.recv() => while let Reaped::Child(pid, _) = system::reap() {
                    self.started.pids().remove(&pid);
                },
                () = self.has_idle.notified(), if due.is_none() => {}
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    let now = Instant::now();
                    self.idle.borrow_mut().retain(|(due, _)| *due > now);
                }
            }
        }
    }
}

async fn start(spool: &Spool, config_file: &Text, started: &Started) -> io::Result<Supervisor> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = process::Command::new("/proc/self/exe");
    command.arg0("slurmstepd").arg("-f").arg(config_file.as_os_str()).arg(format!("{:TITLE_WIDTH$}", "[idle]"));
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "TZ" || name == "LD_LIBRARY_PATH"));
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
    let child = tokio::task::spawn_blocking(move || command.spawn()).await??;
    started.pids().insert(child.id().cast_signed());
    oom_score::adjust_supervisor(child.id());
    let mut supervisor = Supervisor { name: Spool::new_supervisor_name(), link: link(ours)? };
    let folder = spool.supervisor_folder(&supervisor.name);
    supervisor.link.queue(&Command::Settle(folder.into())).map_err(io::Error::other)?;
    Ok(supervisor)
}
