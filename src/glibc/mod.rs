//! What makes a command start sooner with glibc: less to set up, and no library to load but `libc`.

#![allow(unsafe_code)]

mod allocator;
mod mathematics;

use std::ffi::{CStr, c_char, c_int};
use std::os::fd::IntoRawFd;
use std::panic::catch_unwind;
use std::process::{self, ExitCode};

use nix::fcntl::{OFlag, open};
use nix::libc;
use nix::sys::stat::Mode;

const PANIC_STATUS: u8 = 101;

/// Does what Rust's runtime does, but for its message on a stack overflow, for which that reads `/proc/self/maps`.
// SAFETY: under `no_main` nothing else has this name.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(count: c_int, arguments: *const *const c_char) -> c_int {
    // SAFETY: the C library passes so many strings.
    let arguments = (0..count as usize).map(|index| unsafe { CStr::from_ptr(*arguments.add(index)) });
    // SAFETY: this is the program's first code, and `command` allocates nothing.
    unsafe { allocator::choose_for(command(arguments).unwrap_or_default()) };
    open_standard_streams();
    // SAFETY: ignoring a signal runs none of this program's code.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    let code = catch_unwind(sluice_commands::main).unwrap_or(PANIC_STATUS.into());
    // An `ExitCode` does not tell its number. Unlike a return, `exit` flushes stdout.
    process::exit((0..=u8::MAX).find(|&status| code == ExitCode::from(status)).map_or(libc::EXIT_FAILURE, c_int::from))
}

/// The link's name, or else the first argument.
fn command<'a>(mut arguments: impl Iterator<Item = &'a CStr>) -> Option<&'a str> {
    match arguments.next()?.to_bytes().rsplit(|&byte| byte == b'/').next()? {
        b"sluice" => arguments.next()?.to_str().ok(),
        link => str::from_utf8(link).ok(),
    }
}

/// A file that took the number of a closed stream would get what is meant for that.
fn open_standard_streams() {
    for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: the call takes no pointer and changes nothing.
        let is_closed = unsafe { libc::fcntl(stream, libc::F_GETFD) } == -1;
        if is_closed && open("/dev/null", OFlag::O_RDWR, Mode::empty()).map(IntoRawFd::into_raw_fd) != Ok(stream) {
            process::abort();
        }
    }
}
