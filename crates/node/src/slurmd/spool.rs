//! The node's folder in `SlurmdSpoolDir`. One `slurmd` holds it at a time, and no user can write to it.
//!
//! ```text
//! sluice-NODE/incarnation             the boot that this folder is of, and a random mark
//! sluice-NODE/cgroups                 where the node's cgroup is
//! sluice-NODE/serial                  locked by the prolog or epilog whose turn it is
//! sluice-NODE/steps/JOB.STEP-RANDOM   a step's journal
//! sluice-NODE/unkillable/PID-START    a process that has outlived its step
//! sluice-NODE/job-RANDOM/             a supervisor's socket, and the script that it runs
//! ```

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use nix::sys::stat::{Mode, umask};
use nix::unistd::geteuid;
use sluice_model::{Name, Nonce, StepId, Uid};
use sluice_protocol::random_nonce;

use crate::channel::{SOCKET, VERSION};
use crate::exposure::STICKY;
use crate::journal::{self, Heading};

const STEPS: &str = "steps";
const INCARNATION: &str = "incarnation";
const SUPERVISOR_PREFIX: &str = "job-";

/// Whether the controller is to think that the machine has been restarted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boot {
    #[default]
    AsItIs,
    Pretended,
}

pub struct Spool {
    path: PathBuf,
    /// Locked.
    folder: File,
    pub incarnation: Nonce,
}

impl Spool {
    /// `is_trusted` says who may own `SlurmdSpoolDir`.
    pub fn open(spool_dir: &Path, node: &str, boot: Boot, is_trusted: impl Fn(Uid) -> bool) -> io::Result<Self> {
        let spool_dir = path::absolute(spool_dir)?;
        secure(&spool_dir, is_trusted)?;
        let path = spool_dir.join(format!("sluice-{node}"));
        make_own(&path, 0o711)?;
        let folder = File::open(&path)?;
        folder.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other(format!("another slurmd is running as {node}")),
            TryLockError::Error(error) => error,
        })?;
        Ok(Self { incarnation: incarnation(&path, boot)?, path, folder })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn new_supervisor_name() -> Name {
        format!("{SUPERVISOR_PREFIX}{:016x}", fastrand::u64(..)).into()
    }

    pub fn supervisor_folder(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// By way of a descriptor, because a socket's path can have only 107 bytes.
    pub fn supervisor_socket(&self, name: &str) -> PathBuf {
        format!("/proc/self/fd/{}/{name}/{SOCKET}", self.folder.as_raw_fd()).into()
    }

    pub fn new_journal(&self, step: StepId) -> PathBuf {
        self.path.join(format!("{STEPS}/{step}-{:016x}", fastrand::u64(..)))
    }

    /// The journals that earlier daemons left. What belongs to none of them is removed.
    pub fn recover(&self) -> io::Result<Vec<(PathBuf, Heading)>> {
        let mut found = Vec::new();
        for entry in fs::read_dir(self.path.join(STEPS))? {
            let path = entry?.path();
            match journal::read(&path).map_err(|cause| self.unreadable(&path, &cause))?.heading {
                Some(heading) if heading.version > VERSION => {
                    return Err(io::Error::other(format!("{} is of a newer release of Sluice", path.display())));
                }
                Some(heading) => found.push((path, heading)),
                None => fs::remove_file(&path)?,
            }
        }
        let in_use: HashSet<_> = found.iter().map(|(_, heading)| heading.supervisor.as_str()).collect();
        for entry in fs::read_dir(&self.path)?.flatten() {
            if entry
                .file_name()
                .to_str()
                .is_some_and(|name| name.starts_with(SUPERVISOR_PREFIX) && !in_use.contains(name))
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Ok(found)
    }

    /// Without only that journal, the node would say that the step has never run.
    fn unreadable(&self, journal: &Path, cause: &io::Error) -> io::Error {
        let (journal, cause, folder) = (journal.display(), sluice_model::describe(cause), self.path.display());
        io::Error::other(format!(
            "cannot read {journal}: {cause}; reboot the node, or end its jobs' processes and move {folder} away"
        ))
    }
}

/// Makes sure that users can pass through the folder, and cannot replace what is in it.
pub(super) fn secure(folder: &Path, is_trusted: impl Fn(Uid) -> bool) -> io::Result<()> {
    let own_umask = umask(Mode::S_IWGRP | Mode::S_IWOTH);
    let created = fs::create_dir_all(folder);
    umask(own_umask);
    let found = created.and_then(|()| fs::metadata(folder))?;
    if found.uid() != geteuid().as_raw() && !is_trusted(Uid(found.uid())) {
        return Err(io::Error::other(format!("it belongs to uid {}; give it to root or SlurmUser", found.uid())));
    }
    let mode = found.mode() & 0o7777;
    let wanted = if mode & STICKY == 0 { mode & !0o022 } else { mode } | if geteuid().is_root() { 0o011 } else { 0 };
    if wanted == mode { Ok(()) } else { fs::set_permissions(folder, Permissions::from_mode(wanted)) }
}

fn make_own(folder: &Path, mode: u32) -> io::Result<()> {
    match DirBuilder::new().mode(mode).create(folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let found = fs::symlink_metadata(folder)?;
    if !found.is_dir() || found.uid() != geteuid().as_raw() {
        return Err(io::Error::other(format!("{} is not a folder of this user's; remove it", folder.display())));
    }
    fs::set_permissions(folder, Permissions::from_mode(mode))
}

/// Journals are not synced, so those of an earlier boot prove nothing, and go.
fn incarnation(folder: &Path, boot: Boot) -> io::Result<Nonce> {
    let (file, steps) = (folder.join(INCARNATION), folder.join(STEPS));
    let boot_id = fs::read("/proc/sys/kernel/random/boot_id")?;
    let stored = fs::read(&file).unwrap_or_default();
    let mark = stored.strip_prefix(boot_id.as_slice()).and_then(|mark| mark.try_into().ok()).filter(|_| steps.is_dir());
    if let (Some(mark), Boot::AsItIs) = (mark, boot) {
        return make_own(&steps, 0o700).map(|()| Nonce(mark));
    }
    // A supervisor that lives shows that the file is damaged, and not of an earlier boot.
    if steps.exists()
        && mark.is_none()
        && !fs::read_dir(&steps)?.flatten().any(|it| journal::has_supervisor(&it.path()))
    {
        fs::remove_dir_all(&steps)?;
    }
    let (mark, draft) = (random_nonce(), file.with_extension("new"));
    fs::write(&draft, [boot_id.as_slice(), &mark.0].concat())?;
    fs::rename(draft, file)?;
    make_own(&steps, 0o700).map(|()| mark)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(folder: &Path) -> io::Result<Spool> {
        Spool::open(folder, "n1", Boot::AsItIs, |_| false)
    }

    #[test]
    fn the_incarnation_changes_only_when_steps_may_have_been_forgotten() {
        let folder = tempfile::tempdir().unwrap();
        let first = open(folder.path()).unwrap().incarnation;
        assert_eq!(open(folder.path()).unwrap().incarnation, first);
        fs::remove_dir(folder.path().join("sluice-n1/steps")).unwrap();
        let second = open(folder.path()).unwrap().incarnation;
        assert_ne!(second, first);

        let journal = folder.path().join("sluice-n1/steps/1.batch-0");
        fs::write(&journal, "").unwrap();
        fs::write(folder.path().join("sluice-n1/incarnation"), "another boot").unwrap();
        assert_ne!(open(folder.path()).unwrap().incarnation, second);
        assert!(!journal.exists());
    }

    #[test]
    fn a_second_daemon_and_a_planted_link_are_refused() {
        let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let _held = open(folder.path()).unwrap();
        assert!(open(folder.path()).is_err());
        std::os::unix::fs::symlink(folder.path(), elsewhere.path().join("sluice-n1")).unwrap();
        assert!(open(elsewhere.path()).is_err());
    }
}
