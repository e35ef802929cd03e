//! Between a command and the controller. Identity is never a field here: it comes from the connection, or a token.

use minicbor::{Decode, Encode};

use super::{
    Forecast, JobFilter, JobVerb, JobView, LicenceView, NodeEdit, NodeView, PartitionView, Registration, StepView,
    Visibility,
};
use crate::grammar::JobRef;
use crate::{
    Exit, Fingerprint, Gid, JobId, JobRequest, JobState, Name, Nonce, PartitionEdit, Refusal, ReservationRequest,
    ReservationView, Shared, StepId, StepLayout, StepNumber, StepRequest, Text, Topology, Uid, User,
};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Request {
    /// Answered by any number of replies, then `Reply::End`.
    #[n(0)]
    Query(#[n(0)] Query),
    /// Answered by one reply. The same key gets the same reply, and the change is made once.
    #[n(1)]
    Change(#[n(0)] Nonce, #[n(1)] Change),
    /// The reply to this key arrived and no other copy was sent, so its receipt can go. Not answered.
    #[n(2)]
    Received(#[n(0)] Nonce),
    /// Answered by `Reply::Event`s, then `Reply::End`. The connection serves nothing else meanwhile.
    #[n(3)]
    Watch(#[n(0)] Watch),
    /// From here on the connection is a node's, and carries `Report`s and `Order`s.
    #[n(4)]
    Register(#[n(0)] Box<Registration>),
    /// From here on the connection carries the messages of `accounting`, to a controller that keeps its own history.
    #[n(5)]
    Accounting,
    /// The requests after it are the token's user's, or with no token the connection's again. Not answered: if the token
    /// is bad, each of those is refused.
    #[n(6)]
    Present(#[n(0)] Option<super::Token>),
    /// A change under a key that the user chose, with a hash of the change. Its receipt is kept for long, whatever
    /// the client has received, and another change under the same key is refused.
    #[n(7)]
    KeptChange(#[n(0)] Nonce, #[n(1)] Fingerprint, #[n(2)] Change),
    #[n(112)]
    Succession(#[n(0)] super::Succession),
    /// From here on the connection carries many nodes, in `FromRelay` and `ToRelay`.
    #[n(200)]
    Relay,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Query {
    #[n(0)]
    Ping,
    /// In order of id. If the filter names exactly one job and there is no such job, it is refused.
    #[n(1)]
    Jobs(#[n(0)] JobFilter),
    /// The steps of the matching jobs.
    #[n(2)]
    Steps(#[n(0)] JobFilter),
    /// In host order: those named by a host list or node set, or else all. Future nodes are included.
    #[n(3)]
    Nodes(#[n(0)] Option<Name>, #[n(1)] Visibility),
    #[n(4)]
    Partitions(#[n(0)] Visibility),
    #[n(5)]
    Licences,
    #[n(6)]
    Config,
    #[n(7)]
    BatchScript(#[n(0)] JobRef),
    /// `--test-only`.
    #[n(8)]
    Forecast(#[n(0)] Box<JobRequest>),
    /// `Reply::Granted` for a step that exists, to its owner or root. The grant for `StepNumber::Extern` is that of the
    /// job as a whole: it has all of the job's nodes and no tasks, and starts nothing.
    #[n(9)]
    Grant(#[n(0)] JobId, #[n(1)] StepNumber),
    /// The default first.
    #[n(10)]
    Topologies,
    /// Ends once accounting has all that is committed now, or has turned out to be out of reach.
    #[n(90)]
    Accounted,
    #[n(70)]
    Standings(#[n(0)] super::StandingFilter),
    /// In order of creation.
    #[n(20)]
    Reservations,
    /// In order of id, once for each of a job's partitions.
    #[n(60)]
    Priorities(#[n(0)] JobFilter),
    #[n(61)]
    Statistics,
    /// Not a change, as the statistics are not stored.
    #[n(62)]
    ResetStatistics,
    #[n(100)]
    LastUpdate,
    /// As `Jobs`, but answered by `Reply::DetailedJob`.
    #[n(101)]
    DetailedJobs(#[n(0)] JobFilter),
    /// As `Jobs`, but a job may come as a `Reply::Sibling`.
    #[n(190)]
    AbridgedJobs(#[n(0)] JobFilter),
    /// Answered by `Reply::Edition`, then by a `Reply::ConfigFile` for each file.
    #[n(160)]
    ConfigFiles,
    /// Answered by `Reply::Edition`.
    #[n(161)]
    Edition,
    /// Answered by `Reply::Token`. Not a change, as tokens are not stored.
    #[n(110)]
    Token(#[n(0)] super::TokenRequest),
    /// Answered by `Reply::Caller`.
    #[n(111)]
    Caller,
    /// Ends once the files' new content is in force. Not a change, as that is not stored.
    #[n(120)]
    Reconfigure,
    /// A `Reply::JobExplanation` for each state and reason among the jobs that it names.
    #[n(210)]
    WhyJob(#[n(0)] JobRef),
    #[n(211)]
    WhyNode(#[n(0)] Name),
    #[n(212)]
    Overview,
    /// Answered by `Reply::Job`.
    #[n(213)]
    Page(#[n(0)] super::PageRequest),
    /// For so long from now.
    #[n(214)]
    Timeline(#[n(0)] std::time::Duration),
    /// The controller asks the job's nodes.
    #[n(215)]
    LiveUsage(#[n(0)] JobId),
    /// Refused while changes cannot be made.
    #[n(216)]
    Health,
    /// Answered by `Reply::Ticket`, which can be redeemed once and soon.
    #[n(217)]
    Ticket,
    /// Answered by `Reply::Token`, of the user who got the ticket.
    #[n(218)]
    Redeem(#[n(0)] Nonce),
    #[n(220)]
    Triggers,
    /// Answered by `Reply::Script`, if the user has one.
    #[n(221)]
    Crontab(#[n(0)] Uid),
    #[n(222)]
    Buffers,
    /// Answered by `Reply::Script`, with what `slurm_bb_get_status` makes of the arguments.
    #[n(223)]
    BufferStatus(#[n(0)] Vec<Text>),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[expect(clippy::large_enum_variant, reason = "a change is moved a few times and never kept")]
pub enum Change {
    /// Answered by `Reply::Submitted`.
    #[n(0)]
    Submit(#[n(0)] Box<Submission>),
    /// Answered by `Reply::Controlled`.
    #[n(1)]
    Control(#[n(0)] JobFilter, #[n(1)] JobVerb),
    /// `scontrol top`, the first job first.
    #[n(2)]
    Top(#[n(0)] Vec<JobRef>),
    /// The command that an allocation was made for has ended.
    #[n(3)]
    FinishAllocation(#[n(0)] JobId, #[n(1)] Exit),
    /// Answered by `Reply::Granted`, or refused with `NodesBusy` while other steps hold what it needs.
    #[n(4)]
    CreateStep(#[n(0)] JobId, #[n(1)] Box<StepRequest>),
    /// The nodes are a host list, node sets or `ALL`.
    #[n(5)]
    UpdateNodes(#[n(0)] Name, #[n(1)] Vec<NodeEdit>),
    #[n(140)]
    RebootNodes(#[n(0)] Name, #[n(1)] crate::RebootRequest),
    #[n(141)]
    UpdateSpared(#[n(0)] crate::SparedList, #[n(1)] crate::EditOperator, #[n(2)] Name),
    #[n(6)]
    CreatePartition(#[n(0)] Name, #[n(1)] Vec<PartitionEdit>),
    #[n(7)]
    UpdatePartition(#[n(0)] Name, #[n(1)] Vec<PartitionEdit>),
    #[n(8)]
    DeletePartition(#[n(0)] Name),
    #[n(9)]
    Shutdown(#[n(0)] ShutdownScope),
    /// Answered by `Reply::Submitted`, with an id that no job will get. The controller does it for a forecast.
    #[n(10)]
    TakeJobId,
    /// Answered by `Reply::ReservationCreated`.
    #[n(20)]
    CreateReservation(#[n(0)] Box<ReservationRequest>),
    #[n(21)]
    UpdateReservation(#[n(0)] Box<ReservationRequest>),
    #[n(22)]
    DeleteReservation(#[n(0)] Name),
    #[n(120)]
    Tune(#[n(0)] super::Tuning),
    #[n(121)]
    TuneNodes(#[n(0)] Name, #[n(1)] super::Tuning),
    /// By a `NodeName` line.
    #[n(122)]
    CreateNodes(#[n(0)] Name),
    #[n(123)]
    DeleteNodes(#[n(0)] Name),
    /// Answered by `Reply::NodeClaimed`.
    #[n(124)]
    ClaimNode(#[n(0)] Box<super::ClaimRequest>),
    #[n(220)]
    SetTrigger(#[n(0)] Box<crate::TriggerRequest>),
    #[n(221)]
    ClearTriggers(#[n(0)] crate::TriggerFilter),
    /// Answered by `Reply::Done`, or by `Reply::EntryRefused`.
    #[n(222)]
    SetCrontab(#[n(0)] Box<NewCrontab>),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NewCrontab {
    #[n(0)]
    pub owner: Uid,
    /// `None` removes the table.
    #[n(1)]
    pub text: Option<Text>,
    /// One for each entry.
    #[n(2)]
    pub jobs: Vec<Submission>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Submission {
    #[n(0)]
    pub request: JobRequest,
    #[n(1)]
    pub kind: SubmissionKind,
    /// Refuse the job unless it starts at once.
    #[n(2)]
    pub immediate: bool,
    /// `--uid`, which only root may give.
    #[n(3)]
    pub as_user: Option<Uid>,
    /// `--gid`, which only root may give.
    #[n(4)]
    pub as_group: Option<Gid>,
    /// The components after the first, which make it a heterogeneous job. `Watch::Attend` and `FinishAllocation` of
    /// the first one's id cover them all, and so does a `JobRef` without a component.
    #[n(5)]
    pub components: Vec<JobRequest>,
}

impl Submission {
    /// Anyone may name their own user and group.
    pub fn is_for_another_than(&self, user: &User) -> bool {
        self.names_another_user(user) || self.as_group.is_some_and(|gid| gid != user.gid)
    }

    /// For a user who may not submit it, as it is for another.
    pub fn refusal_of(&self, user: &User) -> crate::Cause {
        if self.names_another_user(user) { crate::Cause::InvalidUser } else { crate::Cause::InvalidGroup }
    }

    fn names_another_user(&self, user: &User) -> bool {
        self.as_user.is_some_and(|uid| uid != user.uid)
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum SubmissionKind {
    /// The environment is `NAME=value` entries, each ended by a zero byte.
    #[n(0)]
    Batch {
        #[n(0)]
        script: Text,
        #[n(1)]
        environment: Text,
    },
    /// The client has to keep up a `Watch::Attend`.
    #[n(1)]
    Attended,
    #[n(2)]
    Unattended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum ShutdownScope {
    #[n(0)]
    Controller,
    #[n(1)]
    Cluster,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Reply {
    #[n(0)]
    End,
    #[n(1)]
    Refused(#[n(0)] Refusal),
    #[n(2)]
    Done,
    #[n(3)]
    Submitted(#[n(0)] JobId),
    /// The jobs that were refused; the verb was applied to the others.
    #[n(4)]
    Controlled(#[n(0)] Vec<(JobRef, Refusal)>),
    /// The core's answer to `CreateStep`, which the controller turns into `Granted`.
    #[n(5)]
    StepCreated(#[n(0)] StepId),
    #[n(6)]
    Granted {
        #[n(0)]
        grant: SignedGrant,
        #[n(1)]
        addresses: Vec<NodeAddress>,
    },
    #[n(7)]
    Job(#[n(0)] Box<JobView>),
    #[n(8)]
    Step(#[n(0)] Box<StepView>),
    #[n(9)]
    Node(#[n(0)] Box<NodeView>),
    #[n(10)]
    Partition(#[n(0)] PartitionView),
    #[n(11)]
    Licence(#[n(0)] LicenceView),
    /// One line of `scontrol show config`: a key and its value.
    #[n(12)]
    Setting(#[n(0)] String, #[n(1)] String),
    #[n(13)]
    Script(#[n(0)] Text),
    #[n(14)]
    Forecast(#[n(0)] Forecast),
    #[n(15)]
    Event(#[n(0)] Event),
    #[n(16)]
    Topology(#[n(0)] Box<Topology>),
    #[n(112)]
    Post(#[n(0)] super::Post),
    #[n(70)]
    Standing(#[n(0)] super::Standing),
    #[n(30)]
    Reservation(#[n(0)] Box<ReservationView>),
    #[n(31)]
    ReservationCreated(#[n(0)] Name),
    #[n(120)]
    NodeClaimed(#[n(0)] Name),
    #[n(100)]
    LastUpdate(#[n(0)] super::LastUpdate),
    #[n(101)]
    DetailedJob(#[n(0)] Box<super::DetailedJob>),
    #[n(190)]
    Sibling(#[n(0)] Box<super::Sibling>),
    #[n(60)]
    Priority(#[n(0)] Box<super::PriorityView>),
    #[n(61)]
    Statistics(#[n(0)] Box<super::Statistics>),
    #[n(160)]
    ConfigFile(#[n(0)] super::ConfigFile),
    #[n(161)]
    Edition(#[n(0)] super::Edition),
    #[n(110)]
    Token(#[n(0)] super::Token),
    #[n(111)]
    Caller(#[n(0)] Shared<User>),
    #[n(210)]
    JobExplanation(#[n(0)] Box<super::JobExplanation>),
    #[n(211)]
    NodeExplanation(#[n(0)] Box<super::NodeExplanation>),
    #[n(212)]
    Overview(#[n(0)] Box<super::Overview>),
    #[n(214)]
    Timeline(#[n(0)] super::Timeline),
    #[n(215)]
    LiveUsage(#[n(0)] super::LiveUsage),
    #[n(217)]
    Ticket(#[n(0)] Nonce),
    /// A line from the site's scripts for the user. Any number can come before a request's first reply.
    #[n(220)]
    Remark(#[n(0)] Text),
    #[n(221)]
    Trigger(#[n(0)] Shared<crate::Trigger>),
    /// With the entry's place among `NewCrontab::jobs`. The old table stays.
    #[n(222)]
    EntryRefused(#[n(0)] u32, #[n(1)] Refusal),
    #[n(223)]
    Buffers(#[n(0)] Box<crate::BuffersView>),
}

/// Each watch starts from the present state, so that one can be made again after a broken connection.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Watch {
    /// One `Ended`, when the job, or every task of the array, has ended.
    #[n(0)]
    End(#[n(0)] JobId),
    /// One `Started` or `Ended`.
    #[n(1)]
    Start(#[n(0)] JobId),
    /// Keeps an attended allocation, or a step, alive. Soon after the last such watch closes, that is ended.
    ///
    /// An allocation gets `Queued` while it waits, `Started`, any `Notice`, and `Ended` as soon as its
    /// outcome is decided. A step gets any `Notice` and `NodeFailed`, and `Ended` when its record is gone.
    #[n(2)]
    Attend(#[n(0)] JobId, #[n(1)] Option<StepNumber>),
    /// Ends, with no event, once this step would no longer be refused with `NodesBusy`.
    #[n(3)]
    Room(#[n(0)] JobId, #[n(1)] Box<StepRequest>),
    /// Ends once the job has no prolog left that `salloc` waits for: with no event, or with `Ended` if one failed.
    #[n(4)]
    Prologs(#[n(0)] JobId),
    /// Like `Prologs`, but until all of the job's nodes are up.
    #[n(140)]
    Boots(#[n(0)] JobId),
    /// `Event::Feed` without end.
    #[n(210)]
    Feed(#[n(0)] super::FeedRequest),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Event {
    #[n(0)]
    Queued(#[n(0)] Box<JobView>),
    #[n(1)]
    Started(#[n(0)] Box<JobView>),
    /// For an array, the highest exit.
    #[n(2)]
    Ended(#[n(0)] JobState, #[n(1)] Option<Exit>),
    /// `scontrol notify`.
    #[n(3)]
    Notice(#[n(0)] Text),
    /// The step's tasks on this node will never be heard of.
    #[n(5)]
    NodeFailed(#[n(0)] Name),
    #[n(210)]
    Feed(#[n(0)] super::FeedItem),
}

/// The controller's leave for one user to start one step.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Grant {
    #[n(0)]
    pub step: StepId,
    #[n(1)]
    pub user: Shared<User>,
    #[n(2)]
    pub layout: Shared<StepLayout>,
}

/// An encoded `Grant` and the controller's Ed25519 signature of those bytes.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct SignedGrant {
    #[cbor(n(0), with = "minicbor::bytes")]
    pub grant: Vec<u8>,
    #[cbor(n(1), with = "minicbor::bytes")]
    pub signature: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeAddress {
    #[n(0)]
    pub node: Name,
    #[n(1)]
    pub address: Name,
    #[n(2)]
    pub port: u16,
}
