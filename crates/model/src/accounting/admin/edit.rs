//! A change to the registry. It is applied whole or not at all.

use minicbor::{Decode, Encode};

use super::{Holder, Selection, Setting};
use crate::Name;

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Edit {
    /// The selection has the names of what is added, and of where it goes.
    #[n(0)]
    Add(#[n(0)] Entity, #[n(1)] Selection, #[n(2)] Vec<Setting>),
    #[n(1)]
    Modify(#[n(0)] Entity, #[n(1)] Selection, #[n(2)] Vec<Setting>),
    #[n(2)]
    Remove(#[n(0)] Entity, #[n(1)] Selection),
    #[n(3)]
    Load(#[n(0)] Outline, #[n(1)] Cleaning),
    /// With the caller's cluster, as in a selection.
    #[n(4)]
    Put(#[n(0)] Name, #[n(1)] Vec<Put>),
    /// Their accounts and users stay.
    #[n(5)]
    RemoveAssociations(#[n(0)] Selection),
    #[n(6)]
    RemoveWckeys(#[n(0)] Selection),
}

/// An entry that is added if it is missing, and then given the settings. A value that a listing shows already changes
/// nothing, so what is inherited stays inherited.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Put {
    #[n(0)]
    Cluster(#[n(0)] Name),
    #[n(1)]
    Qos(#[n(0)] Name, #[n(1)] Vec<Setting>),
    #[n(2)]
    Account(#[n(0)] Name, #[n(1)] Vec<Setting>),
    /// All that the account is to have of its own.
    #[n(3)]
    Coordinators(#[n(0)] Name, #[n(1)] Vec<Name>),
    /// A default account that the user is not in is skipped.
    #[n(4)]
    User(#[n(0)] Name, #[n(1)] Vec<Setting>),
    /// A list of TRES is the whole of its limit.
    #[n(5)]
    Association(#[n(0)] Place, #[n(1)] Vec<Setting>),
    #[n(6)]
    Wckey {
        #[n(0)]
        cluster: Name,
        #[n(1)]
        user: Name,
        #[n(2)]
        name: Name,
    },
}

/// The names of an association. What does not apply is empty, as is the cluster if it is the caller's.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Place {
    #[n(0)]
    pub cluster: Name,
    #[n(1)]
    pub account: Name,
    #[n(2)]
    pub user: Name,
    #[n(3)]
    pub partition: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Entity {
    #[n(0)]
    Cluster,
    #[n(1)]
    Account,
    #[n(2)]
    User,
    #[n(3)]
    Coordinator,
    #[n(4)]
    Qos,
    #[n(5)]
    Licence,
}

impl Entity {
    pub fn takes(self, setting: &Setting) -> bool {
        let holders: &[Holder] = match self {
            Self::Cluster => &[Holder::Cluster, Holder::Association],
            Self::Account => &[Holder::Account, Holder::Association],
            Self::User => &[Holder::User, Holder::Association],
            Self::Coordinator => &[],
            Self::Qos => &[Holder::Qos],
            Self::Licence => &[Holder::Licence],
        };
        holders.iter().any(|holder| setting.fits(*holder))
            && (self == Self::Account || !matches!(setting, Setting::Parent(_)))
    }
}

/// The server holds nothing while a person decides: the edit is tried, and then sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Commitment {
    #[n(0)]
    Trial,
    /// Only if it still does what the trial with this seal did.
    #[n(1)]
    AsTried(#[n(0)] u64),
    #[n(2)]
    Immediate,
}

/// One cluster's tree and the QOS, as `sacctmgr dump` writes them. A parent comes before its children.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Outline {
    #[n(0)]
    pub qos: Vec<OutlineLine>,
    #[n(1)]
    pub cluster: OutlineLine,
    /// Each with whether it is an account or a user.
    #[n(2)]
    pub tree: Vec<(Entity, OutlineLine)>,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct OutlineLine {
    /// In its file, for errors.
    #[n(0)]
    pub number: u32,
    #[n(1)]
    pub name: Name,
    #[n(2)]
    pub parent: Name,
    #[n(3)]
    pub partition: Option<Name>,
    #[n(4)]
    pub settings: Vec<Setting>,
}

bitflags::bitflags! {
    /// What a load removes, if the outline lacks it. The bits are the format on the wire.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Cleaning: u32 {
        /// The cluster's associations, and their settings.
        const ASSOCIATIONS = 1 << 0;
        const ACCOUNTS = 1 << 1;
        const USERS = 1 << 2;
        const QOS = 1 << 3;
    }
}
stored_as_bits!(Cleaning);
