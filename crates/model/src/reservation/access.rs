//! Whose jobs may run in a reservation.

use minicbor::{Decode, Encode};

use crate::{Gid, Name, Uid, User};

/// A job has to pass each list. The names are as they were typed, and only the numbers count.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Access {
    #[n(0)]
    pub users: Roll<(Name, Uid)>,
    /// Never one that denies.
    #[n(1)]
    pub groups: Roll<(Name, Gid)>,
    #[n(2)]
    pub accounts: Roll<Name>,
}

/// An empty one lets everyone pass.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Roll<T> {
    #[n(0)]
    pub members: Vec<T>,
    /// It lists those who are kept out.
    #[n(1)]
    pub denies: bool,
}

impl<T> Default for Roll<T> {
    fn default() -> Self {
        Self { members: Vec::new(), denies: false }
    }
}

impl<T> Roll<T> {
    fn passes(&self, is_meant: impl Fn(&T) -> bool) -> bool {
        self.members.is_empty() || self.members.iter().any(is_meant) != self.denies
    }

    fn listed(&self, name: fn(&T) -> &Name) -> Vec<String> {
        self.members.iter().map(|member| format!("{}{}", if self.denies { "-" } else { "" }, name(member))).collect()
    }
}

impl Access {
    /// Those who are kept out have a `-` in front, as do such accounts.
    pub fn listed_users(&self) -> Vec<String> {
        self.users.listed(|user| &user.0)
    }

    pub fn listed_groups(&self) -> Vec<String> {
        self.groups.listed(|group| &group.0)
    }

    pub fn listed_accounts(&self) -> Vec<String> {
        self.accounts.listed(|account| account)
    }

    pub fn admits_user(&self, user: &User) -> bool {
        let is_in = |group: Gid| user.gid == group || user.groups.iter().any(|(own, _)| *own == group);
        self.users.passes(|(_, uid)| *uid == user.uid) && self.groups.passes(|(_, group)| is_in(*group))
    }

    /// By its own name, or that of an account above it.
    pub fn admits_account(&self, lineage: &[Name]) -> bool {
        self.accounts.passes(|listed| lineage.iter().any(|account| listed.eq_ignore_ascii_case(account)))
    }
}
