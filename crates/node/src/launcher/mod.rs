//! The one way in which a process is started for a user: a script, a task or a helper that touches their files.
//!
//! The new process passes its entrance, closes every descriptor that is not meant for it and becomes the user before it
//! opens anything that the user named. The supervisor never waits for it, so an `open` that hangs can be killed like the
//! job itself.

mod fork;
mod program;
mod rights;
mod streams;

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::path::PathBuf;

use minicbor::{Decode, Encode};
use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{Pid, Uid, fchown, pipe2, setpgid, setsid};
use sluice_model::{OpenMode, User, describe};

pub use self::program::{Program, complain};
pub use self::rights::{own_user, share_new_keyring, with_effective_rights, with_file_rights};
pub use self::streams::{Sink, Source, open_output};
use crate::containment::oom_score::Favour;
use crate::containment::{Entrance, UNCONTAINED};
use crate::system::control_terminal;

/// What begins the lines that a job's user gets from its supervisor.
pub const ERROR_PREFIX: &str = "slurmstepd: error: ";

const DEFAULT_UMASK: u32 = 0o022;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{UNCONTAINED}: {0}")]
    Contain(io::Error),
    #[error("sigprocmask: {0}")]
    SignalMask(Errno),
    #[error("setpgid: {0}")]
    ProcessGroup(Errno),
    #[error("cannot take control of the terminal: {0}")]
    Terminal(Errno),
    #[error("cannot close descriptors: {0}")]
    Close(io::Error),
    #[error("fchown of a pipe: {0}")]
    HandOverPipe(Errno),
    #[error("setgroups: {0}")]
    Groups(Errno),
    #[error("setresgid: {0}")]
    Gid(Errno),
    #[error("setresuid: {0}")]
    Uid(Errno),
    #[error("capset: {0}")]
    Capabilities(Errno),
    #[error("prctl(PR_SET_DUMPABLE): {0}")]
    Dumpable(Errno),
    #[error("Could not open {stream} file {}: {}", path.display(), describe(cause))]
    Open { stream: &'static str, path: PathBuf, cause: io::Error },
    #[error("dup2: {0}")]
    Redirect(Errno),
}

/// Why a process never got to its work.
#[derive(Debug, Encode, Decode)]
pub enum Failure {
    /// A file that the user named.
    #[n(0)]
    File(#[n(0)] String),
    #[n(1)]
    Node(#[n(0)] String),
}

/// Holds processes back until all of them have opened their files, so that none truncates what another has written.
/// It opens when the supervisor has dropped it as well.
pub struct Gate(PipeReader, PipeWriter);

impl Gate {
    pub fn new() -> io::Result<Self> {
        io::pipe().map(|(reader, writer)| Self(reader, writer))
    }
}

pub struct Launch<'a> {
    pub user: &'a User,
    pub umask: Option<u32>,
    pub stdin: Source,
    pub stdout: Sink,
    pub stderr: Sink,
    pub open_mode: OpenMode,
    pub gate: Option<&'a Gate>,
    /// The one descriptor of the caller's that the work may use.
    pub lent: Option<BorrowedFd<'a>>,
    pub entrance: Entrance,
    pub guest: Option<Guest<'a>>,
}

/// A site's plugins, which have their say in the new process while it still has the daemon's rights.
#[derive(Clone, Copy)]
pub struct Guest<'a> {
    pub visit: &'a dyn Fn(),
    /// Those that they have opened.
    pub descriptors: &'a [i32],
}

pub struct Launched {
    pub pid: i32,
    /// It reaches its end when the process has called `exec` or exited.
    report: PipeReader,
}

impl Launched {
    /// To be asked once the process has ended.
    pub fn failure(mut self) -> Option<Failure> {
        let mut report = Vec::new();
        self.report.read_to_end(&mut report).ok()?;
        minicbor::decode(&report).ok()
    }
}

impl AsFd for Launched {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.report.as_fd()
    }
}

impl<'a> Launch<'a> {
    /// With every stream on `/dev/null`, and outside every cgroup of the job's.
    pub fn new(user: &'a User) -> Self {
        let (stdin, stdout, stderr) = (Source::Null, Sink::Null, Sink::Null);
        let (open_mode, entrance) = (OpenMode::Append, Entrance::default());
        Self { user, umask: None, stdin, stdout, stderr, open_mode, gate: None, lent: None, entrance, guest: None }
    }

    /// Runs `work` in a new process, as the user. It returns that process's exit code, and must use no other
    /// descriptor of the caller's. The caller has one thread, and `/dev/null` as its standard streams.
    pub fn start(self, work: impl FnOnce() -> u8) -> io::Result<Launched> {
        let (report, reporter) = pipe2(OFlag::O_CLOEXEC | OFlag::O_NONBLOCK)?;
        let mut reporter = PipeWriter::from(reporter);
        let reporter_number = reporter.as_raw_fd();
        let favour = Favour::of_this_process();
        let pid = fork::run(move || match self.prepare(reporter_number, favour) {
            Ok(()) => work(),
            Err(error) => {
                let kind = if matches!(error, Error::Open { .. }) { Failure::File } else { Failure::Node };
                let report = minicbor::to_vec(kind(error.to_string())).unwrap_or_default();
                let _ = io::Write::write_all(&mut reporter, &report);
                1
            }
        })?;
        Ok(Launched { pid, report: report.into() })
    }

    fn prepare(self, reporter: i32, favour: Option<Favour>) -> Result<(), Error> {
        self.entrance.pass(favour).map_err(Error::Contain)?;
        match &self.stdin {
            Source::Terminal(terminal) => setsid().and_then(|_| control_terminal(terminal)).map_err(Error::Terminal)?,
            _ => setpgid(Pid::from_raw(0), Pid::from_raw(0)).map_err(Error::ProcessGroup)?,
        }
        SigSet::empty().thread_set_mask().map_err(Error::SignalMask)?;
        let uid = Uid::from_raw(self.user.uid.0);
        let pipes =
            || [self.stdin.descriptor(), self.stdout.descriptor(), self.stderr.descriptor()].into_iter().flatten();
        let gate = self.gate.map(|gate| [gate.0.as_raw_fd(), gate.1.as_raw_fd()]);
        let lasting = self.lent.map(|lent| lent.as_raw_fd()).into_iter().chain([reporter]);
        let lasting = lasting.chain(self.guest.into_iter().flat_map(|guest| guest.descriptors).copied());
        let kept = pipes().map(|pipe| pipe.as_raw_fd()).chain(gate.into_iter().flatten()).chain(lasting.clone());
        fork::close_all_but(kept.collect()).map_err(Error::Close)?;
        // Or the user could not open `/dev/stdout`.
        pipes().try_for_each(|pipe| fchown(pipe, Some(uid), None)).map_err(Error::HandOverPipe)?;

        self.guest.into_iter().for_each(|guest| (guest.visit)());
        rights::become_user(self.user)?;

        umask(Mode::from_bits_truncate(self.umask.unwrap_or(DEFAULT_UMASK)));
        streams::connect(self.stdin, self.stdout, self.stderr, self.open_mode)?;
        if let Some(Gate(reader, writer)) = self.gate {
            match self.guest {
                // What the plugins have just opened has to stay.
                Some(_) => fork::close(writer.as_raw_fd()),
                None => fork::close_all_but(lasting.chain([reader.as_raw_fd()]).collect()).map_err(Error::Close)?,
            }
            let _ = io::copy(&mut &*reader, &mut io::sink());
        }
        Ok(())
    }
}
