//! `sluice up -- COMMAND`: a cluster that lasts as long as one command, whose exit status is passed on.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::libc::SI_KERNEL;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::cluster::Cluster;
use super::{Accounting, cannot, is_of_another_cluster};
use crate::console::Failure;

/// How long the command may outlive a `SIGTERM` or `SIGHUP`. An interactive shell ignores the first.
const TERMINATE_PATIENCE: Duration = Duration::from_secs(10);
const CHECK_INTERVAL_MS: u16 = 500;
/// The exit statuses of a shell.
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;
const SIGNALLED: i32 = 128;

pub fn run(nodes: u32, accounting: Accounting, program: &OsStr, args: &[OsString]) -> Result<(), Failure> {
    let own = env::current_exe().map_err(cannot("find", Path::new("this program")))?;
    let mut keeper = Command::new(&own);
    keeper.args(["keep", &nodes.to_string(), accounting.word()]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut keeper = keeper.spawn().map_err(cannot("run", &own))?;
    // A keeper that names no folder has said why.
    let ended =
        folder_of(&mut keeper).ok_or(Failure::silent(1)).and_then(|folder| run_in(&Cluster { folder }, program, args));
    // `wait` closes the keeper's input first.
    keeper.wait().map_err(cannot("wait for", &own))?;
    ended
}

fn folder_of(keeper: &mut Child) -> Option<PathBuf> {
    let mut line = Vec::new();
    BufReader::new(keeper.stdout.take()?).read_until(b'\n', &mut line).ok()?;
    line.pop_if(|last| *last == b'\n')?;
    Some(OsString::from_vec(line).into())
}

fn run_in(cluster: &Cluster, program: &OsStr, args: &[OsString]) -> Result<(), Failure> {
    let inherited = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let path = env::join_paths([cluster.bin()].into_iter().chain(env::split_paths(&inherited)))
        .map_err(|_| Failure::error("PATH cannot hold a folder with a colon in its name; set TMPDIR to another"))?;
    let mut command = Command::new(program);
    for (name, _) in env::vars_os().filter(|(name, _)| is_of_another_cluster(name)) {
        command.env_remove(name);
    }
    command.envs(cluster.rest_url().map(|url| ("SLUICE_REST_URL", url)));
    let child = command.args(args).env("PATH", path).env("SLURM_CONF", cluster.conf()).spawn().map_err(|error| {
        let status = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE };
        cannot("run", program.as_ref())(error).with_status(status)
    })?;
    let status = attend(child).map_err(cannot("wait for", program.as_ref()))?;
    match status.code().or(status.signal().map(|signal| SIGNALLED + signal)) {
        Some(0) => Ok(()),
        code => Err(Failure::silent(code.and_then(|code| code.try_into().ok()).unwrap_or(1))),
    }
}

/// Waits for the command, and passes on the signals that it has not had from the terminal itself.
///
/// They are blocked only now, because the command would inherit the mask.
fn attend(mut child: Child) -> io::Result<ExitStatus> {
    use Signal::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let watched = SigSet::from_iter([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM]);
    watched.thread_block()?;
    let signals = SignalFd::with_flags(&watched, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
    let mut told_to_end: Option<Instant> = None;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if told_to_end.is_some_and(|since| since.elapsed() > TERMINATE_PATIENCE) {
            child.kill()?;
        }
        poll(&mut [PollFd::new(signals.as_fd(), PollFlags::POLLIN)], CHECK_INTERVAL_MS)?;
        while let Some(received) = signals.read_signal()? {
            let signal = Signal::try_from(received.ssi_signo.cast_signed())?;
            let is_from_keyboard = matches!(signal, SIGINT | SIGQUIT) && received.ssi_code == SI_KERNEL;
            if signal != SIGCHLD && !is_from_keyboard {
                let _ = kill(Pid::from_raw(child.id().cast_signed()), signal);
            }
            if matches!(signal, SIGTERM | SIGHUP) {
                told_to_end.get_or_insert_with(Instant::now);
            }
        }
    }
}
