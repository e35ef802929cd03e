//! Between `slurmdbd`, or a controller that stands in for it, and those who ask it: commands and controllers.

use std::time::Duration;

use minicbor::{Decode, Encode};

use crate::accounting::admin::{Commitment, Denial, Edit, Effect, Listing, Outline, Row, Selection, Transaction};
use crate::accounting::{ArchiveRequest, HistoryItem, HistoryRequest, RegistryChange, ReportItem, ReportRequest};
use crate::{JobId, Name, Nonce, Refusal, Timestamp, TresKind, Uid};

/// Each is answered by any number of replies, then `Reply::End` or `Reply::Refused`. None is sent twice.
///
/// The numbers from 10 are the history's, from 20 the registry's, and from 40 the reports'. So are those of replies.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Request {
    #[n(0)]
    Ping,
    /// Answered by `Reply::Setting`s.
    #[n(1)]
    Config,
    #[n(2)]
    Statistics,
    #[n(3)]
    ClearStatistics,
    #[n(4)]
    Reconfigure,
    #[n(5)]
    Shutdown,
    /// After `Reply::Linked` the connection is a controller's, and carries `Shipment`s and `Push`es.
    #[n(6)]
    Link(#[n(0)] Box<Hello>),
    /// As the controller's request of this name, and so not answered.
    #[n(7)]
    Present(#[n(0)] Option<super::Token>),
    /// Answered by `Reply::Effect`s and `Reply::Sealed`. This and the next two may be answered by `Reply::Denied`.
    #[n(20)]
    Edit(#[n(0)] Box<Edit>, #[n(1)] Commitment),
    #[n(21)]
    List(#[n(0)] Listing, #[n(1)] Selection),
    /// Of this cluster.
    #[n(22)]
    Dump(#[n(0)] Name),
    /// From one time to another.
    #[n(23)]
    Transactions(#[n(0)] Selection, #[n(1)] Timestamp, #[n(2)] Timestamp),
    #[n(10)]
    History(#[n(0)] HistoryRequest),
    #[n(40)]
    Report(#[n(0)] ReportRequest),
    #[n(41)]
    Archive(#[n(0)] ArchiveRequest),
}

impl Request {
    /// Such a request needs neither the database nor the controller.
    pub fn is_about_the_daemon(&self) -> bool {
        use Request::{ClearStatistics, Config, Ping, Reconfigure, Shutdown, Statistics};
        matches!(self, Ping | Config | Statistics | ClearStatistics | Reconfigure | Shutdown)
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Reply {
    #[n(0)]
    End,
    #[n(1)]
    Refused(#[n(0)] Refusal),
    /// One line of `sacctmgr show config`: a key of `slurmdbd.conf` and its value.
    #[n(2)]
    Setting(#[n(0)] String, #[n(1)] String),
    #[n(3)]
    Statistics(#[n(0)] Statistics),
    #[n(4)]
    Linked {
        /// The entries of the outbox up to this number are in the database.
        #[n(0)]
        applied: u64,
        /// The highest in the cluster's history.
        #[n(1)]
        last_job: Option<JobId>,
    },
    #[n(20)]
    Effect(#[n(0)] Box<Effect>),
    /// For `Commitment::AsTried`.
    #[n(21)]
    Sealed(#[n(0)] u64),
    #[n(22)]
    Denied(#[n(0)] Box<Denial>),
    #[n(23)]
    Row(#[n(0)] Box<Row>),
    #[n(24)]
    Outline(#[n(0)] Box<Outline>),
    #[n(25)]
    Transaction(#[n(0)] Box<Transaction>),
    #[n(10)]
    History(#[n(0)] HistoryItem),
    #[n(40)]
    Report(#[n(0)] ReportItem),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Statistics {
    #[n(0)]
    pub since: Timestamp,
    #[n(1)]
    pub by_kind: Vec<(Name, Load)>,
    #[n(2)]
    pub by_user: Vec<(Uid, Load)>,
}

/// So many requests, which together took so long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Load {
    #[n(0)]
    pub count: u64,
    #[n(1)]
    pub time: Duration,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Hello {
    #[n(0)]
    pub cluster: Name,
    /// The controller's address and port.
    #[n(1)]
    pub controller: (Name, u16),
    /// Names the controller's saved state, and so tells two controllers of one name apart.
    #[n(2)]
    pub state: Nonce,
    /// No entry of its outbox has ever had a higher number.
    #[n(3)]
    pub last_number: u64,
    /// `AccountingStorageTRES`.
    #[n(4)]
    pub tres: Vec<TresKind>,
    #[n(5)]
    pub max_job_id: JobId,
}

/// From a linked controller.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Shipment {
    /// The next of its outbox, with their numbers, which rise. Answered by `Push::Applied`.
    #[n(0)]
    History {
        /// Each `HistoryEntry` as the outbox has it, encoded.
        #[n(0)]
        entries: Vec<(u64, crate::Text)>,
        #[n(1)]
        through: u64,
    },
    /// The answer to `Push::Commit`, once that is durable.
    #[n(1)]
    Committed(#[n(0)] u64),
}

/// To a linked controller.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Push {
    #[n(0)]
    Applied(#[n(0)] u64),
    /// They count together, at the next `Commit`. Those before a link's first one are the whole registry.
    #[n(1)]
    Changes(#[n(0)] Vec<RegistryChange>),
    #[n(2)]
    Commit(#[n(0)] u64),
    /// As in `Reply::Linked`, after another process has written to the database.
    #[n(3)]
    LastJob(#[n(0)] JobId),
}
