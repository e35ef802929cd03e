//! The users and groups of this machine.

use nix::unistd::{Group, User};
use sluice_model::{Gid, Name, Uid};

/// A name, or a number whether or not a user has it.
pub fn find_user(name: &str) -> Option<Uid> {
    User::from_name(name).ok().flatten().map(|user| user.uid.as_raw()).or_else(|| name.parse().ok()).map(Uid)
}

/// A name, or a number whether or not a group has it.
pub fn find_group(name: &str) -> Option<Gid> {
    Group::from_name(name).ok().flatten().map(|group| group.gid.as_raw()).or_else(|| name.parse().ok()).map(Gid)
}

pub fn user_name(uid: Uid) -> Option<Name> {
    User::from_uid(uid.0.into()).ok().flatten().map(|user| user.name.into())
}

pub fn group_name(gid: Gid) -> Option<Name> {
    Group::from_gid(gid.0.into()).ok().flatten().map(|group| group.name.into())
}
