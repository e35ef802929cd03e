//! Who may run how much (the registry), and who ran what (the history).
//!
//! ```text
//! sacctmgr --edits--> slurmdbd --registry entries--> controller
//! sacct   --queries--> slurmdbd <--history entries-- controller's outbox
//! ```

pub mod admin;
mod archive;
mod association;
mod breach;
mod charge;
mod consumption;
mod history;
mod history_request;
mod limits;
mod named_jobs;
mod qos;
mod registry;
mod report;

pub use archive::{Age, ArchiveRequest, RecordKind, Retention};
pub use association::{Account, AdminLevel, Association, Member, QosChoice, Shares, Wckey};
pub use breach::{Breach, Limit};
pub use charge::{Bill, Charge, Waivers};
pub use consumption::{Accrual, Meter, PastUsage, Scope};
pub use history::{
    HistoryEntry, Instance, JobRecord, NodeEvent, RecordedEnd, RecordedRun, ReservationRecord, SchedulingFlags,
    StepRecord,
};
pub use history_request::{Amendment, Attachment, Components, HistoryItem, HistoryRequest, JobSearch, Period, Window};
pub use limits::{CountLimit, Limits, TresLimit};
pub use named_jobs::NamedJobs;
pub use qos::{Qos, QosFlags};
pub use registry::{ClusterRecord, Registry, RegistryChange, RegistryEntry, RegistryKey, RemoteLicence};
pub use report::{JobsOfSize, Payer, ReportItem, ReportRequest, Totals};
