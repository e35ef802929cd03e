//! Finds the `slurm.conf` that a command or daemon should read, without opening it.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

use bstr::ByteSlice;
use nix::unistd::{User, getuid};

const SYSTEM_FILE: &str = "/etc/slurm/slurm.conf";
/// Where a host's `slurmd` or `sackd` shows commands the files that it has fetched.
pub const CACHE_FOLDER: &str = "/run/slurm/conf";
/// Among fetched files, a link to the folder of those that are never sent.
pub const HOST_FOLDER_LINK: &str = ".host";

/// More than any real chain of wrappers and shells within a job.
const MAX_ANCESTORS: usize = 128;
/// A user namespace shows it as the owner of whatever is outside, such as `/`.
const NOBODY: u32 = 65_534;

/// The first of: `explicit` (from `-f`), `SLURM_CONF`, the file of the job that this process runs in, that of this
/// user's running `sluice up`, and the system's. The path is absolute.
pub fn locate(explicit: Option<&Path>) -> PathBuf {
    chosen_file(explicit).unwrap_or_else(|| SYSTEM_FILE.into())
}

/// The same, but `None` where that comes to the system's file and there is none.
pub fn local_file(explicit: Option<&Path>) -> Option<PathBuf> {
    let is_missing = || Path::new(SYSTEM_FILE).try_exists().is_ok_and(|exists| !exists);
    chosen_file(explicit).or_else(|| (!is_missing()).then(|| SYSTEM_FILE.into()))
}

pub fn cached_file() -> Option<PathBuf> {
    Some(Path::new(CACHE_FOLDER).join(crate::Shipment::MAIN_FILE)).filter(|file| file.exists())
}

fn chosen_file(explicit: Option<&Path>) -> Option<PathBuf> {
    let from_environment = || env::var_os("SLURM_CONF").filter(|path| !path.is_empty()).map(PathBuf::from);
    let file = explicit
        .map(Path::to_owned)
        .or_else(from_environment)
        .or_else(file_of_enclosing_job)
        .or_else(file_of_private_cluster)?;
    Some(path::absolute(&file).unwrap_or(file))
}

/// Where `sluice up` keeps this user's cluster. `None` if the folder is someone else's, as it is for a root shell
/// that kept a user's `HOME`.
pub fn private_cluster_folder() -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let home = || absolute("HOME").or_else(|| Some(User::from_uid(getuid()).ok()??.dir));
    let folder = absolute("XDG_STATE_HOME").or_else(|| Some(home()?.join(".local/state")))?.join("sluice");
    // The owner of a folder above it could put their own files in its place, for root to run.
    let is_a_users = |place: &Path| fs::symlink_metadata(place).is_ok_and(|found| ![0, NOBODY].contains(&found.uid()));
    if getuid().is_root() && folder.ancestors().any(is_a_users) {
        return None;
    }
    match fs::metadata(&folder) {
        Ok(found) => (found.uid() == getuid().as_raw()).then_some(folder),
        Err(error) => (error.kind() == ErrorKind::NotFound).then_some(folder),
    }
}

/// Whether a controller holds the lock on the pid file in this folder.
pub fn private_cluster_is_running(folder: &Path) -> bool {
    File::open(folder.join("slurmctld.pid"))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn file_of_private_cluster() -> Option<PathBuf> {
    let folder = private_cluster_folder()?;
    private_cluster_is_running(&folder).then(|| folder.join("slurm.conf"))
}

/// A tool can strip a job's environment but not its ancestry, and the step supervisor's arguments name the file.
fn file_of_enclosing_job() -> Option<PathBuf> {
    std::iter::successors(Some(std::os::unix::process::parent_id()), |&pid| parent_of(pid))
        .take_while(|&pid| pid > 1)
        .take(MAX_ANCESTORS)
        .find_map(file_of_supervisor)
}

fn parent_of(pid: u32) -> Option<u32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The process's name comes first, in parentheses, and may hold any character.
    let (_, after_name) = stat.rsplit_once_str(")")?;
    after_name.to_str().ok()?.split_ascii_whitespace().nth(1)?.parse().ok()
}

fn file_of_supervisor(pid: u32) -> Option<PathBuf> {
    let arguments = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let file = arguments.strip_prefix(b"slurmstepd\0-f\0")?.split(|&byte| byte == 0).next()?;
    // The owner of /proc/PID is no proof: any process can make that root by turning off core dumps.
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let uids = status.lines().find_map(|line| line.strip_prefix(b"Uid:"))?;
    let real_uid: u32 = uids.to_str().ok()?.split_ascii_whitespace().next()?.parse().ok()?;
    (real_uid == 0 || real_uid == getuid().as_raw()).then(|| OsStr::from_bytes(file).into())
}
