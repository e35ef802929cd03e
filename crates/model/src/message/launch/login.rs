//! `pam_slurm_adopt` and its node.

use crate::{JobId, Shared, Text};
use minicbor::{Decode, Encode};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Login {
    #[n(0)]
    pub user: Shared<crate::User>,
    /// The process whose descendants the session will be.
    #[n(1)]
    pub pid: i32,
    /// Among several jobs.
    #[n(2)]
    pub takes_newest: bool,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Adoption {
    /// With the file of the job's mount namespace.
    #[n(0)]
    Adopted(#[n(0)] JobId, #[n(1)] Option<Text>),
    #[n(1)]
    NoJob,
    #[n(2)]
    SeveralJobs,
    #[n(3)]
    Failed(#[n(0)] Text),
}
