//! Pid files. A daemon runs exactly as long as it holds the file's lock, so a stale file misleads nobody.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::Pid;

use crate::Error;
use crate::user::open_own;

/// Commands probe the lock by holding it for a moment, and a daemon that was killed takes a moment to go.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const LOCK_INTERVAL: Duration = Duration::from_millis(2);

pub(crate) struct PidFile(File);

impl PidFile {
    /// `None` if the file cannot be written. Sites whose service manager starts the daemon as `SlurmUser` often
    /// leave the path in a folder of root's, so that is not fatal.
    pub fn claim(program: &'static str, path: &Path) -> Result<Option<Self>, Error> {
        let deadline = Instant::now() + LOCK_PATIENCE;
        let mut has_replaced = false;
        loop {
            match Self::try_claim(path) {
                Ok(claimed) => return Ok(Some(claimed)),
                Err(TryLockError::Error(error)) => {
                    tracing::error!("Unable to open pidfile `{}': {error}", path.display());
                    return Ok(None);
                }
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(LOCK_INTERVAL),
                Err(TryLockError::WouldBlock) => {
                    let pid = RunningDaemon::find(path).and_then(|daemon| daemon.pid());
                    // Anyone who can read the file can lock it. If it names no live process, a new one takes its place.
                    let is_alive = |pid| kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH);
                    if pid.is_some_and(is_alive) || has_replaced || fs::remove_file(path).is_err() {
                        return Err(Error::AlreadyRunning { program, pid, file: path.into() });
                    }
                    has_replaced = true;
                }
            }
        }
    }

    fn try_claim(path: &Path) -> Result<Self, TryLockError> {
        let open = open_own(File::options().write(true).create(true).truncate(false).mode(0o644), path);
        let mut file = open.map_err(TryLockError::Error)?;
        let opened = file.metadata().map_err(TryLockError::Error)?;
        if !opened.is_file() {
            return Err(TryLockError::Error(io::Error::other("it is not a regular file")));
        }
        file.try_lock()?;
        // The last holder may have removed the file between the opening and the locking.
        if !fs::metadata(path).is_ok_and(|named| (named.dev(), named.ino()) == (opened.dev(), opened.ino())) {
            return Err(TryLockError::WouldBlock);
        }
        let line = format!("{}\n", std::process::id());
        file.set_len(0).and_then(|()| file.write_all(line.as_bytes())).map_err(TryLockError::Error)?;
        Ok(Self(file))
    }

    /// A daemon that gave up root may be able only to empty it.
    pub fn remove(self, path: &Path) {
        let _ = fs::remove_file(path).or_else(|_| self.0.set_len(0));
        // Closing is not enough while a child that has yet to `exec` has the descriptor too.
        let _ = self.0.unlock();
    }
}

/// A daemon, seen from another process through its pid file.
pub struct RunningDaemon(File);

impl RunningDaemon {
    pub fn find(pid_file: &Path) -> Option<Self> {
        File::open(pid_file).ok().map(Self).filter(Self::is_running)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.0.try_lock_shared().map(|()| self.0.unlock()), Err(TryLockError::WouldBlock))
    }

    pub fn pid(&self) -> Option<i32> {
        let mut text = [0; 16];
        let length = self.0.read_at(&mut text, 0).ok()?;
        str::from_utf8(&text[..length]).ok()?.trim().parse().ok().filter(|&pid| pid > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_file_is_taken_over_and_a_held_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("daemon.pid");
        fs::write(&path, "123456789\n").unwrap();
        assert!(RunningDaemon::find(&path).is_none());

        let claimed = PidFile::claim("daemon", &path).unwrap().unwrap();
        let seen = RunningDaemon::find(&path).unwrap();
        assert_eq!(seen.pid(), Some(std::process::id() as i32));
        assert!(matches!(PidFile::claim("daemon", &path), Err(Error::AlreadyRunning { pid: Some(_), .. })));

        claimed.remove(&path);
        assert!(!seen.is_running());
        assert!(!path.exists());
    }

    #[test]
    fn a_reader_who_locks_a_stale_file_keeps_no_daemon_out() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("daemon.pid");
        fs::write(&path, "").unwrap();
        let reader = File::open(&path).unwrap();
        reader.lock().unwrap();
        assert!(PidFile::claim("daemon", &path).unwrap().is_some());
    }
}
