//! Whom the server runs as. It needs no privilege, and refuses to keep one.

use std::ffi::CString;

use nix::unistd::{User, getegid, geteuid, getgroups, initgroups, setgroups, setresgid, setresuid};
use sluice_config::Settings;
use sluice_model::{Gid, Identity, Uid};

use super::Fatal;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UserCheck {
    #[default]
    Enforced,
    Disabled,
    /// It starts as root, and becomes the user at the other end of its standard input.
    BecomeClient,
}

#[derive(Clone, Copy, Default)]
pub struct Privileges {
    pub user: Option<Uid>,
    pub group: Option<Gid>,
    pub check: UserCheck,
}

impl Privileges {
    pub(super) fn give_up(self, settings: &Settings, client: Option<Identity>) -> Result<(), Fatal> {
        nix::sys::prctl::set_no_new_privs()?;
        if self.check == UserCheck::BecomeClient {
            let client = client.ok_or("become_user needs a client's Unix socket as the standard input")?;
            let user = User::from_uid(client.uid.0.into())?.ok_or("the client is no user of this machine")?;
            initgroups(&CString::new(user.name)?, client.gid.0.into())
                .map_err(|error| format!("become_user needs root: {error}"))?;
            return switch(Some(client.uid), Some(client.gid));
        }
        let group = match (self.group, self.user) {
            (None, Some(uid)) => Some(primary_group(uid).ok_or_else(|| format!("uid {uid} has no group; give -g"))?),
            (group, _) => group,
        };
        if let Some(group) = group
            && getgroups()?.iter().any(|other| other.as_raw() != group.0)
        {
            setgroups(&[]).map_err(|error| format!("cannot drop the supplementary groups: {error}"))?;
        }
        switch(self.user, group)?;
        if self.check == UserCheck::Enforced { refuse_privilege(settings) } else { Ok(()) }
    }
}

fn primary_group(uid: Uid) -> Option<Gid> {
    User::from_uid(uid.0.into()).ok().flatten().map(|user| Gid(user.gid.as_raw()))
}

fn switch(user: Option<Uid>, group: Option<Gid>) -> Result<(), Fatal> {
    if let Some(gid) = group.map(|gid| gid.0.into()) {
        setresgid(gid, gid, gid).map_err(|error| format!("cannot change to gid {gid}: {error}"))?;
    }
    if let Some(uid) = user.map(|uid| uid.0.into()) {
        setresuid(uid, uid, uid).map_err(|error| format!("cannot change to uid {uid}: {error}"))?;
    }
    Ok(())
}

fn refuse_privilege(settings: &Settings) -> Result<(), Fatal> {
    let mut groups = getgroups()?;
    groups.push(getegid());
    for (name, uid) in [("SlurmUser", settings.slurm_uid()?), ("the root user", Uid::ROOT)] {
        if geteuid().as_raw() == uid.0 {
            return Err(format!("slurmrestd should not be run as {name}").into());
        }
        if primary_group(uid).is_some_and(|gid| groups.contains(&gid.0.into())) {
            return Err(format!("slurmrestd should not be run with the group of {name}").into());
        }
    }
    Ok(())
}
