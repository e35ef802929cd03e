//! The lines of a listing, with what is inherited worked out and ids turned into names.

use minicbor::{Decode, Encode};

use crate::accounting::{Account, AdminLevel, Association, ClusterRecord, Qos, RemoteLicence, Wckey};
use crate::{EditOperator, Name, QosId, Shared, TresKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Listing {
    #[n(0)]
    Clusters,
    #[n(1)]
    Accounts,
    #[n(2)]
    Users,
    #[n(3)]
    Associations,
    #[n(4)]
    Qos,
    #[n(5)]
    Wckeys,
    #[n(6)]
    Tres,
    #[n(7)]
    Licences,
    #[n(8)]
    Problems,
}

impl ClusterRecord {
    /// The number of Slurm 25.05's protocol, once a controller has registered.
    pub fn protocol(&self) -> u16 {
        if self.controller.is_some() { 43 << 8 } else { 0 }
    }
}

/// One entry, which a cluster, an account or a user joins with one of its associations.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Row {
    #[n(0)]
    pub cluster: Option<Shared<ClusterRecord>>,
    #[n(1)]
    pub account: Option<AccountView>,
    #[n(2)]
    pub user: Option<UserView>,
    #[n(3)]
    pub association: Option<AssociationView>,
    #[n(4)]
    pub qos: Option<QosView>,
    #[n(5)]
    pub wckey: Option<Shared<Wckey>>,
    #[n(6)]
    pub tres: Option<(u32, TresKind)>,
    #[n(7)]
    pub licence: Option<LicenceView>,
    #[n(8)]
    pub problem: Option<Problem>,
    #[n(9)]
    pub is_deleted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct AccountView {
    /// Without its coordinators.
    #[n(0)]
    pub account: Shared<Account>,
    /// Those of the accounts above it too.
    #[n(1)]
    pub coordinators: Shared<Vec<Name>>,
    /// Those of them whom this account names.
    #[n(2)]
    pub own_coordinators: Shared<Vec<Name>>,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct UserView {
    #[n(0)]
    pub name: Name,
    #[n(1)]
    pub admin_level: AdminLevel,
    #[n(2)]
    pub default_account: Option<Name>,
    #[n(3)]
    pub default_wckey: Option<Name>,
    #[n(4)]
    pub coordinates: Shared<Vec<Name>>,
    /// Those of them that name this user.
    #[n(5)]
    pub appointed_to: Shared<Vec<Name>>,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct AssociationView {
    #[n(0)]
    pub association: Shared<Association>,
    /// Only of an account's own association.
    #[n(1)]
    pub parent: Option<Name>,
    #[n(2)]
    pub lineage: String,
    #[n(3)]
    pub qos: Vec<(EditOperator, QosId, Name)>,
    #[n(4)]
    pub default_qos: Option<Name>,
    #[n(5)]
    pub users_are_coordinators: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct QosView {
    #[n(0)]
    pub qos: Shared<Qos>,
    #[n(1)]
    pub preempts: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct LicenceView {
    #[n(0)]
    pub licence: Shared<RemoteLicence>,
    /// The one whose share the line is about.
    #[n(1)]
    pub cluster: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Problem {
    #[n(0)]
    AccountWithoutAssociations(#[n(0)] Name),
    /// With the cluster first.
    #[n(1)]
    AccountWithoutUsers(#[n(0)] Name, #[n(1)] Name),
    #[n(2)]
    UserWithoutAssociations(#[n(0)] Name),
    #[n(3)]
    UserWithoutUid(#[n(0)] Name),
}
