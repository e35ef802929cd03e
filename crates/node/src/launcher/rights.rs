//! Takes on a user's rights: for good in a new process, or to files for a moment.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::errno::Errno;
use nix::sys::prctl::set_dumpable;
use nix::unistd::{
    Gid, Uid, getegid, geteuid, getgroups, setegid, seteuid, setfsgid, setfsuid, setgroups, setresgid, setresuid,
};
use sluice_model::{Name, User};

use super::Error;
use crate::system;

/// For a process that is to keep the daemon's rights.
pub fn own_user() -> User {
    let group = |id: Gid| sluice_model::Gid(id.as_raw());
    let groups = getgroups().unwrap_or_default().into_iter().map(|id| (group(id), Name::default()));
    let (uid, gid) = (sluice_model::Uid(geteuid().as_raw()), group(getegid()));
    User { uid, gid, name: Name::default(), group_name: Name::default(), groups: groups.collect() }
}

fn ids(user: &User) -> (Uid, Gid, Vec<Gid>) {
    let groups = user.groups.iter().map(|(group, _)| Gid::from_raw(group.0));
    (Uid::from_raw(user.uid.0), Gid::from_raw(user.gid.0), groups.collect())
}

static HAS_OWN_KEYRING: AtomicBool = AtomicBool::new(false);

/// For a supervisor that serves one step: its tasks get the keys that PAM and plugins put there.
pub fn share_new_keyring() {
    HAS_OWN_KEYRING.store(system::start_session_keyring().is_ok(), Ordering::Relaxed);
}

pub(super) fn become_user(user: &User) -> Result<(), Error> {
    let (uid, gid, groups) = ids(user);
    let is_own = uid == geteuid();
    // Or the jobs of all users would share the daemon's keys. It is made first so as not to fill the user's quota.
    let has_keyring = !is_own && (HAS_OWN_KEYRING.load(Ordering::Relaxed) || system::start_session_keyring().is_ok());
    // A daemon without root serves only its own user, who has to keep the daemon's groups.
    let unless_own = |result| if result == Err(Errno::EPERM) && is_own { Ok(()) } else { result };
    unless_own(setgroups(&groups)).map_err(Error::Groups)?;
    unless_own(setresgid(gid, gid, gid)).map_err(Error::Gid)?;
    setresuid(uid, uid, uid).map_err(Error::Uid)?;
    // To those calls, -1 means "unchanged".
    if geteuid() != uid {
        return Err(Error::Uid(Errno::EINVAL));
    }
    if gid.as_raw() == u32::MAX {
        return Err(Error::Gid(Errno::EINVAL));
    }
    // The change of user leaves the inheritable ones, and all those of a daemon that is not root.
    if !is_own && !uid.is_root() {
        system::drop_capabilities().map_err(Error::Capabilities)?;
    }
    if has_keyring {
        let _ = system::link_user_keyring();
    }
    // Until `exec`, this process's memory is a copy of the supervisor's, which may have served other users.
    set_dumpable(false).map_err(Error::Dumpable)
}

/// Like `with_file_rights`, but for all that the kernel judges by the effective ids.
pub fn with_effective_rights<T>(user: &User, work: impl FnOnce() -> T) -> io::Result<T> {
    let (uid, gid, groups) = ids(user);
    if uid == geteuid() {
        return Ok(work());
    }
    let (own_uid, own_gid, own_groups) = (geteuid(), getegid(), getgroups()?);
    let done = setgroups(&groups).and_then(|()| setegid(gid)).and_then(|()| seteuid(uid)).map(|()| work());
    seteuid(own_uid).and_then(|()| setegid(own_gid)).and_then(|()| setgroups(&own_groups))?;
    Ok(done?)
}

/// The user gains no hold on the process by it. The caller has one thread.
pub fn with_file_rights<T>(user: &User, work: impl FnOnce() -> T) -> io::Result<T> {
    let (uid, gid, groups) = ids(user);
    if uid == geteuid() {
        return Ok(work());
    }
    let own_groups = getgroups()?;
    setgroups(&groups)?;
    let (own_gid, own_uid) = (setfsgid(gid), setfsuid(uid));
    // These calls report no failure, but only the id that was in force.
    let done = ((setfsgid(gid), setfsuid(uid)) == (gid, uid)).then(work);
    setfsuid(own_uid);
    setfsgid(own_gid);
    setgroups(&own_groups)?;
    Ok(done.ok_or(Errno::EPERM)?)
}
