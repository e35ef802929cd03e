//! Inputs name files, hosts and programs. So the process has no network, and its working folder is its root.

use std::fs::{self, File};
use std::ptr::null;

use nix::libc;
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{chroot, dup2_stdin, dup2_stdout, getgid, getuid};

/// Call it while there is one thread.
pub fn enter() {
    let folder = std::env::current_dir().unwrap();
    assert!(folder.join("findings").is_dir() && folder.join("etc/slurm.conf").exists(), "start it with fuzz/run");
    let (uid, gid) = (getuid(), getgid());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWNS).expect("user namespaces");
    fs::write("/proc/self/setgroups", "deny").unwrap();
    fs::write("/proc/self/uid_map", format!("0 {uid} 1")).unwrap();
    fs::write("/proc/self/gid_map", format!("0 {gid} 1")).unwrap();

    File::create("dev/null").unwrap();
    // SAFETY: both paths end in a null byte, and a bind mount reads no other pointer.
    assert_eq!(unsafe { libc::mount(c"/dev/null".as_ptr(), c"dev/null".as_ptr(), null(), libc::MS_BIND, null()) }, 0);
    chroot(".").unwrap();
    dup2_stdin(null_device()).unwrap();
    dup2_stdout(null_device()).unwrap();
    for (name, _) in std::env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"SLUICE_FUZZ")) {
        // SAFETY: there is one thread.
        unsafe { std::env::remove_var(name) };
    }
    // SAFETY: there is one thread.
    unsafe { std::env::set_var("SLURM_CONF", "/etc/slurm.conf") };
}

pub fn null_device() -> File {
    File::options().read(true).write(true).open("/dev/null").unwrap()
}

/// Without standard error, which libFuzzer needs for itself.
pub fn quietly(body: impl FnOnce()) {
    struct Restore(std::os::fd::OwnedFd);
    impl Drop for Restore {
        fn drop(&mut self) {
            nix::unistd::dup2_stderr(&self.0).unwrap();
        }
    }
    let _restore = Restore(nix::unistd::dup(std::io::stderr()).unwrap());
    nix::unistd::dup2_stderr(null_device()).unwrap();
    body();
}
