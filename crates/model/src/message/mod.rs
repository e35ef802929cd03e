//! What commands, the controller and the nodes say to each other.

pub mod accounting;
pub mod binding;
pub mod broadcast;
mod client;
mod config_file;
mod control;
mod explanation;
mod feed;
pub mod launch;
mod node;
mod overview;
mod priority;
mod relay;
mod setup;
mod sibling;
mod standing;
mod statistics;
mod succession;
mod token;
mod view;
pub mod x11;

pub use client::{
    Change, Event, Grant, NewCrontab, NodeAddress, Query, Reply, Request, ShutdownScope, SignedGrant, Submission,
    SubmissionKind, Watch,
};
pub use config_file::{ConfigFile, Edition};
pub use control::{
    Adjustment, CancelOptions, JobEdit, JobFilter, JobVerb, NodeEdit, NodeStateEdit, RequeueScope, Ruling, SignalTarget,
};
pub use explanation::{Filter, JobExplanation, NodeExplanation, Place, Remedy, Screening, Search};
pub use feed::{Cursor, FeedItem, FeedRequest, Transition};
pub use node::{BatchLaunch, BatchProgram, Order, Registration, Report, ScriptLaunch, StepOutcome, Unkillable};
pub use overview::{
    Bar, BarKind, Capacity, Condition, Histogram, JobStage, Latencies, LiveUsage, NodeLoad, Overview, PageRequest,
    PartitionLoad, Sample, Timeline,
};
pub use priority::{PriorityFactors, PriorityView};
pub use relay::{Channel, FromRelay, ToRelay};
pub use setup::{ClaimRequest, Introduction, Joining, Tuning};
pub use sibling::{Particulars, Sibling};
pub use standing::{AssociationView, Consumption, FairShare, QosView, Standing, StandingFilter, StandingKind};
pub use statistics::{
    BackfillStatistics, Calls, JobCounts, PassStatistics, RoundSize, Rpc, SchedulerWork, Series, Statistics,
};
pub use succession::{Post, Rank, Succession};
pub use token::{Token, TokenRequest};
pub use view::{
    Demand, DetailedJob, Forecast, JobGres, JobView, LastUpdate, LicenceView, NodeGeometry, NodeView, PartitionView,
    StepView, Visibility,
};
