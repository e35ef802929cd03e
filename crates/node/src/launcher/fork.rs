//! `fork`, and the closing of descriptors that only its child may do.

#![allow(unsafe_code)]

use std::fs;
use std::io;
use std::os::fd::RawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::errno::Errno;
use nix::libc;
use nix::unistd::{ForkResult, fork};

const FIRST_AFTER_STANDARD_STREAMS: u32 = 3;

/// Runs `work` in a child, which never returns from here, and gives its pid.
pub(super) fn run(work: impl FnOnce() -> u8) -> io::Result<i32> {
    // SAFETY: only the supervisor gets here, which starts no thread, so no lock is held that the child could need.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => Ok(child.as_raw()),
        ForkResult::Child => {
            let code = catch_unwind(AssertUnwindSafe(work)).unwrap_or(1);
            // SAFETY: the call takes no pointer. It skips the destructors, whose resources are the parent's.
            unsafe { libc::_exit(code.into()) }
        }
    }
}

/// Only for the child of `run`. The standard streams stay open too.
pub(super) fn close_all_but(mut kept: Vec<RawFd>) -> io::Result<()> {
    kept.sort_unstable();
    let mut first = FIRST_AFTER_STANDARD_STREAMS;
    for next_kept in kept.iter().map(|fd| fd.cast_unsigned()).chain([u32::MAX]) {
        // SAFETY: the owners of these descriptors are up the stack, to which the child never returns.
        let close_gap = || unsafe { libc::syscall(libc::SYS_close_range, first, next_kept - 1, 0) };
        if first < next_kept && Errno::result(close_gap()).is_err() {
            return close_one_by_one(&kept);
        }
        first = first.max(next_kept.saturating_add(1));
    }
    Ok(())
}

/// Linux has `close_range` only since 5.9.
fn close_one_by_one(kept: &[RawFd]) -> io::Result<()> {
    let names: Vec<_> = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name()).collect();
    for fd in names.iter().filter_map(|name| name.to_str()?.parse::<RawFd>().ok()) {
        if fd.cast_unsigned() >= FIRST_AFTER_STANDARD_STREAMS && !kept.contains(&fd) {
            close(fd);
        }
    }
    Ok(())
}

/// Only for the child of `run`.
pub(super) fn close(fd: RawFd) {
    // SAFETY: as in `close_all_but`.
    unsafe { libc::close(fd) };
}
