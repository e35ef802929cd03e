//! `job_container/tmpfs`: a mount namespace for each job, with private folders in place of `/tmp` and the like.
//!
//! ```text
//! BASE/.lock       held by the daemon
//! BASE/JOB/.ns     the namespace, which a bind mount keeps alive
//! BASE/JOB/.run    the run that it is for, written once all is ready
//! BASE/JOB/_tmp    the job's /tmp
//! ```
//!
//! A process of its own builds and dismantles it, since only one with a single thread can change its namespace.

mod builder;
mod scrub;
mod visit;

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use minicbor::{Decode, Encode};
use nix::libc::{O_NOFOLLOW, O_NONBLOCK};
use sluice_config::ContainerSettings;
use sluice_model::{JobId, Name, RunId, Shared, Text, Uid, User};
use sluice_protocol::frame::{self, Inbox};

pub use self::builder::serve_container;
pub use self::visit::Visit;
use super::{Premises, at};
use crate::exposure::{is_open_to_others, is_trusted_owner};

/// The only argument of a `slurmstepd` that is to call `serve_container`.
pub const CONTAINER_OPTION: &str = "--container";

const LOCK: &str = ".lock";
const NAMESPACE: &str = ".ns";
const INIT_SCRIPT_TIME: Duration = Duration::from_secs(10);

/// With its time limit.
type Script = (Text, Duration);

#[derive(Clone, Encode, Decode)]
struct Plan {
    #[n(0)]
    base: Text,
    #[n(1)]
    private_folders: Vec<Text>,
    #[n(2)]
    follows_mounts: bool,
    #[n(3)]
    init_script: Option<Script>,
    #[n(4)]
    clone_script: Option<Script>,
    #[n(5)]
    clone_epilog: Option<Script>,
    #[n(6)]
    node: Name,
    #[n(7)]
    config_file: Text,
}

/// It is answered by the cause of a failure, or none.
#[derive(Encode, Decode)]
enum Errand {
    /// Finds out whether this machine lets containers be built.
    #[n(0)]
    Try,
    #[n(1)]
    Build(#[n(0)] RunId, #[n(1)] Shared<User>),
    #[n(2)]
    Dismantle(#[n(0)] JobId),
}

/// Those of one node.
#[derive(Clone)]
pub struct Containers {
    plan: Plan,
    _locked_base: Arc<File>,
}

impl Containers {
    pub fn establish(settings: ContainerSettings, premises: &Premises) -> io::Result<Self> {
        let Premises { spec, spool, config_file, slurm_user, .. } = *premises;
        if settings.creates_base && !settings.base.exists() {
            let made = fs::create_dir_all(&settings.base);
            made.and_then(|()| fs::set_permissions(&settings.base, Permissions::from_mode(0o755)))
                .map_err(at(&settings.base))?;
        }
        let base = fs::canonicalize(&settings.base).map_err(at(&settings.base))?;
        let needed = [("BasePath", base.clone()), ("SlurmdSpoolDir", fs::canonicalize(spool)?)];
        for folder in &settings.private_folders {
            let real = fs::canonicalize(folder).map_err(at(folder))?;
            if let Some((key, _)) = needed.iter().find(|(_, path)| path.starts_with(&real)) {
                return Err(io::Error::other(format!("{key} is within {}, which is one of Dirs", folder.display())));
            }
        }
        let timed = |(script, time): (PathBuf, Duration)| (script.into(), time);
        let plan = Plan {
            private_folders: settings.private_folders.into_iter().map(Text::from).collect(),
            follows_mounts: settings.follows_mounts,
            init_script: settings.init_script.map(|script| (script.into(), INIT_SCRIPT_TIME)),
            clone_script: settings.clone_script.map(timed),
            clone_epilog: settings.clone_epilog.map(timed),
            node: spec.name.clone(),
            config_file: config_file.clone(),
            base: base.as_path().into(),
        };
        let containers = Self { plan, _locked_base: lock_base(&base, slurm_user).map_err(at(&base))?.into() };
        containers.send(&Errand::Try).map(|()| containers)
    }

    pub fn jobs(&self) -> impl Iterator<Item = JobId> {
        let entries = fs::read_dir(self.plan.base.as_path()).into_iter().flatten().flatten();
        let jobs = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(JobId));
        jobs.filter(|&job| self.namespace(job).exists())
    }

    pub fn namespace(&self, job: JobId) -> PathBuf {
        self.plan.folder(job).join(NAMESPACE)
    }

    /// Keeps the one that this run has already.
    pub fn build(&self, run: RunId, user: &Shared<User>) -> io::Result<()> {
        self.send(&Errand::Build(run, user.clone()))
    }

    pub fn dismantle(&self, job: JobId) -> io::Result<()> {
        self.send(&Errand::Dismantle(job))
    }

    fn send(&self, errand: &Errand) -> io::Result<()> {
        let (mut ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new("/proc/self/exe");
        command.arg0("slurmstepd").arg(CONTAINER_OPTION).current_dir("/").process_group(0);
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        drop(command);
        frame::write(&mut ours, &(&self.plan, errand)).map_err(io::Error::other)?;
        match Inbox::default().receive::<Option<String>>(&mut ours).map_err(io::Error::other)? {
            Some(None) => Ok(()),
            Some(Some(cause)) => Err(io::Error::other(cause)),
            None => Err(io::Error::other("the process that builds containers was killed")),
        }
    }
}

impl Plan {
    fn folder(&self, job: JobId) -> PathBuf {
        self.base.as_path().join(job.to_string())
    }
}

/// The lock is not on the folder itself, where any user could take it and keep the next daemon out.
fn lock_base(base: &Path, slurm_user: Option<Uid>) -> io::Result<File> {
    let found = base.metadata()?;
    if !found.is_dir() {
        return Err(ErrorKind::NotADirectory.into());
    } else if !is_trusted_owner(&found, slurm_user) {
        return Err(io::Error::other(format!("it belongs to uid {}; give it to root or SlurmUser", found.uid())));
    } else if is_open_to_others(&found) {
        return Err(io::Error::other("users could replace a job's folder in it; take their right to write"));
    }
    let lock = File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(O_NOFOLLOW | O_NONBLOCK)
        .open(base.join(LOCK))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another slurmd uses it; put %n into BasePath")),
        _ => Ok(lock),
    }
}
