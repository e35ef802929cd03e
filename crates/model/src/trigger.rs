//! `strigger`: a program that is run when something happens.

use minicbor::{Decode, Encode};

use crate::grammar::HostList;
use crate::{JobId, Name, Shared, Text, Timestamp, Uid, User};

bitflags::bitflags! {
    /// In lower case, the names are those that `strigger` prints. The bits are the stored format.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct TriggerEvents: u32 {
        const UP = 1 << 0;
        const DOWN = 1 << 1;
        const FAIL = 1 << 2;
        const TIME = 1 << 3;
        const FINI = 1 << 4;
        const RECONFIG = 1 << 5;
        const IDLE = 1 << 6;
        const DRAINING = 1 << 7;
        const DRAINED = 1 << 8;
        const RESUME = 1 << 9;
        const PRIMARY_SLURMCTLD_FAILURE = 1 << 10;
        const PRIMARY_SLURMCTLD_RESUMED_OPERATION = 1 << 11;
        const PRIMARY_SLURMCTLD_RESUMED_CONTROL = 1 << 12;
        const PRIMARY_SLURMCTLD_ACCT_BUFFER_FULL = 1 << 13;
        const BACKUP_SLURMCTLD_ASSUMED_CONTROL = 1 << 14;
        const PRIMARY_SLURMDBD_FAILURE = 1 << 15;
        const PRIMARY_SLURMDBD_RESUMED_OPERATION = 1 << 16;
        const BURST_BUFFER = 1 << 17;
    }
}

stored_as_bits!(TriggerEvents);

impl TriggerEvents {
    pub const OF_JOBS: Self = Self::TIME.union(Self::FINI);
    pub const OF_NODES: Self = Self::UP
        .union(Self::DOWN)
        .union(Self::FAIL)
        .union(Self::IDLE)
        .union(Self::DRAINING)
        .union(Self::DRAINED)
        .union(Self::RESUME);
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct TriggerRequest {
    #[n(0)]
    pub events: TriggerEvents,
    /// With a job, the nodes are the job's. With neither, they are all.
    #[n(1)]
    pub job: Option<JobId>,
    #[n(2)]
    pub nodes: Option<HostList>,
    /// In seconds after the event.
    #[n(3)]
    pub offset: i16,
    /// An absolute path, and arguments after blanks.
    #[n(4)]
    pub program: Text,
    #[n(5)]
    pub is_permanent: bool,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Trigger {
    #[n(0)]
    pub id: u32,
    /// The program runs as this user.
    #[n(1)]
    pub owner: Shared<User>,
    #[n(2)]
    pub request: TriggerRequest,
    /// When the program is to run, and the nodes that it will be told of.
    #[n(3)]
    pub pulled: Option<(Timestamp, Vec<Name>)>,
    #[n(4)]
    pub last_fired: Option<Timestamp>,
}

/// A trigger has to match each that is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct TriggerFilter {
    #[n(0)]
    pub id: Option<u32>,
    #[n(1)]
    pub job: Option<JobId>,
    #[n(2)]
    pub owner: Option<Uid>,
}

impl TriggerFilter {
    pub fn passes(&self, trigger: &Trigger) -> bool {
        self.id.is_none_or(|id| id == trigger.id)
            && self.job.is_none_or(|job| Some(job) == trigger.request.job)
            && self.owner.is_none_or(|owner| owner == trigger.owner.uid)
    }
}
