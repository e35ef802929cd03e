//! The system calls that `nix` lacks or, for real-time signals, gets wrong.

#![allow(unsafe_code)]

use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr;

use nix::errno::Errno;
use nix::libc;
use sluice_model::grammar::Signal;
use sluice_model::message::launch::WindowSize;

use crate::processes::{self, ProcessId};

pub enum Reaped {
    Child(i32, ExitStatus),
    AllAlive,
    NoChildren,
}

pub fn reap() -> Reaped {
    let mut status = 0;
    // SAFETY: `status` is a valid place for the call to write to.
    match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) } {
        0 => Reaped::AllAlive,
        -1 => Reaped::NoChildren,
        pid => Reaped::Child(pid, ExitStatus::from_raw(status)),
    }
}

/// The pid of a child that has ended, which stays a zombie.
pub fn peek_at_dead_child() -> Result<i32, Reaped> {
    // SAFETY: all zeros is a valid `siginfo_t`, and the call needs them to tell that no child has ended.
    let mut details: libc::siginfo_t = unsafe { std::mem::zeroed() };
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    // SAFETY: `details` is a valid place for the call to write to, and has a pid or zero afterwards.
    match unsafe { (libc::waitid(libc::P_ALL, 0, &mut details, flags), details.si_pid()) } {
        (-1, _) => Err(Reaped::NoChildren),
        (_, 0) => Err(Reaped::AllAlive),
        (_, pid) => Ok(pid),
    }
}

/// For a child that has ended.
pub fn reap_with_usage(pid: i32) -> (Reaped, libc::rusage) {
    // SAFETY: all zeros is a valid `rusage`.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both are valid places for the call to write to.
    match unsafe { libc::wait4(pid, &mut status, libc::WNOHANG | libc::__WALL, &mut usage) } {
        ..=0 => (Reaped::AllAlive, usage),
        pid => (Reaped::Child(pid, ExitStatus::from_raw(status)), usage),
    }
}

/// Only for a child that is not reaped yet, or the negated group of one: nothing else keeps a pid from being reused.
pub fn signal_child(pid: i32, signal: Signal) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::kill(pid, signal.0) };
}

pub fn close_on_exec(descriptor: i32) {
    // SAFETY: the call takes no pointer, and fails for a number that is not open.
    unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
}

/// Signals nobody if the process is gone, even if another has its pid by now.
pub fn signal_process(process: ProcessId, signal: Signal) {
    // SAFETY: the call takes no pointer.
    let opened = Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, process.pid, 0) });
    // SAFETY: the descriptor is new, and nothing else owns it.
    let handle = opened.map(|fd| unsafe { OwnedFd::from_raw_fd(fd as RawFd) });
    if processes::stat(process.pid).is_none_or(|now| now.starttime != process.started) {
        return;
    }
    match handle {
        Ok(handle) => {
            let no_details = ptr::null::<libc::siginfo_t>();
            // SAFETY: the call accepts a null pointer in place of the details.
            unsafe { libc::syscall(libc::SYS_pidfd_send_signal, handle.as_raw_fd(), signal.0, no_details, 0) };
        }
        // Before Linux 5.3, the check just made is the best there is.
        Err(_) => signal_child(process.pid, signal),
    }
}

/// An ignored signal stays ignored across `exec`, so whatever the daemon was started with would reach every job.
pub fn reset_signal_dispositions() {
    // The C library's own call refuses the two signals that its `posix_spawn` leaves ignored.
    let (default_action, no_old_action) = ([0_usize; 8], ptr::null_mut::<libc::c_void>());
    let set_size = libc::SIGRTMAX().cast_unsigned().div_ceil(8) as usize;
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: the array is larger than the kernel's `sigaction`, and all zeros is the default action, which runs
        // none of this program's code.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, default_action.as_ptr(), no_old_action, set_size) };
    }
}

/// The ambient ones go with them.
pub fn drop_capabilities() -> nix::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const OWN_THREAD: u32 = 0;
    let (mut header, sets) = ([VERSION_3, OWN_THREAD], [0_u32; 6]);
    // SAFETY: the arrays have the layout of this version's header, and of its two triples of masks.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) }).map(drop)
}

/// An empty one takes the place of the inherited one.
pub fn start_session_keyring() -> nix::Result<()> {
    let no_name = ptr::null::<libc::c_char>();
    // SAFETY: the call accepts a null pointer in place of the name.
    Errno::result(unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, no_name) }).map(drop)
}

/// Into the session's, as a login does.
pub fn link_user_keyring() -> nix::Result<()> {
    let (user, session) = (libc::KEY_SPEC_USER_KEYRING, libc::KEY_SPEC_SESSION_KEYRING);
    // SAFETY: the call takes no pointer.
    Errno::result(unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_LINK, user, session) }).map(drop)
}

pub fn niceness() -> i32 {
    // SAFETY: the call takes no pointer, and cannot fail for the calling process.
    unsafe { libc::getpriority(libc::PRIO_PROCESS, 0) }
}

pub fn window_size(terminal: impl AsFd) -> nix::Result<WindowSize> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: `size` is a valid place for the call to write to.
    Errno::result(unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &mut size) })?;
    Ok(WindowSize { rows: size.ws_row, columns: size.ws_col })
}

pub fn set_window_size(terminal: impl AsFd, size: WindowSize) -> nix::Result<()> {
    let size = libc::winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: `size` is valid for the call to read.
    Errno::result(unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCSWINSZ, &size) }).map(drop)
}

/// Makes it the controlling terminal of the session that this process leads.
pub fn control_terminal(terminal: impl AsFd) -> nix::Result<()> {
    // SAFETY: the call takes no pointer.
    Errno::result(unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCSCTTY, 0) }).map(drop)
}
