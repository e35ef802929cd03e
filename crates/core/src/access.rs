//! Who may ask for what.

use sluice_model::message::{Change, JobVerb, Query, Request, Succession, Watch};
use sluice_model::{Cause, Job, Shared, Uid, User};

/// The user at the other end of a connection.
#[derive(Clone, Debug)]
pub struct Caller {
    pub user: Shared<User>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    /// `SlurmdUser`, where that is not root or `SlurmUser`.
    Node,
    /// By `AdminLevel`. They manage all jobs and reservations, and see everything.
    Operator,
    /// By `AdminLevel`. They also manage nodes, partitions and the daemons.
    Administrator,
    /// Root or `SlurmUser`.
    Root,
}

enum Audience {
    /// What they then see is subject to `PrivateData`.
    Anyone,
    /// Checked for each job, with `Cluster::oversees`, `Caller::may_control` or more strictly.
    Owners,
    Operators,
    Administrators,
    Nodes,
    Root,
    Nobody,
}

fn audience(caller: &Caller, request: &Request) -> Audience {
    match request {
        Request::Query(query) => match query {
            Query::Ping
            | Query::Jobs(_)
            | Query::DetailedJobs(_)
            | Query::AbridgedJobs(_)
            | Query::LastUpdate
            | Query::Steps(_)
            | Query::Nodes(..)
            | Query::Partitions(_)
            | Query::Licences
            | Query::Topologies
            | Query::Standings(_)
            | Query::Reservations
            | Query::Config
            | Query::Priorities(_)
            | Query::Statistics
            | Query::Accounted
            | Query::Caller
            | Query::Forecast(_) => Audience::Anyone,
            // Users get only the files that all may read.
            Query::ConfigFiles | Query::Edition => Audience::Anyone,
            Query::WhyJob(_) | Query::WhyNode(_) => Audience::Anyone,
            Query::Overview | Query::Page(_) | Query::Timeline(_) | Query::Health => Audience::Anyone,
            // A ticket is made on the terms of a token, and is its own proof.
            Query::Ticket | Query::Redeem(_) => Audience::Anyone,
            Query::BatchScript(_) | Query::Grant(..) | Query::LiveUsage(_) => Audience::Owners,
            // Only root and `SlurmUser` get another's.
            Query::Token(_) => Audience::Anyone,
            Query::ResetStatistics => Audience::Operators,
            Query::Reconfigure => Audience::Administrators,
            Query::Crontab(owner) if *owner != caller.uid() => Audience::Operators,
            // The script is told who asks for its status.
            Query::Crontab(_) | Query::Triggers | Query::Buffers | Query::BufferStatus(_) => Audience::Anyone,
        },
        Request::Change(_, change) | Request::KeptChange(_, _, change) => match change {
            Change::Submit(job) if job.is_for_another_than(&caller.user) => Audience::Administrators,
            Change::Submit(_) | Change::TakeJobId => Audience::Anyone,
            Change::SetCrontab(table) if table.owner != caller.uid() => Audience::Root,
            Change::SetCrontab(_) => Audience::Anyone,
            // Setting one takes `allow_user_triggers`.
            Change::SetTrigger(_) | Change::ClearTriggers(_) => Audience::Owners,
            Change::Control(_, verb) => match verb {
                JobVerb::RuledUpdate(..) => Audience::Nobody,
                JobVerb::Cancel
                | JobVerb::CancelWith(_)
                | JobVerb::Signal(..)
                | JobVerb::Hold
                | JobVerb::UserHold
                | JobVerb::Release
                | JobVerb::Requeue(..)
                | JobVerb::Suspend
                | JobVerb::Resume
                | JobVerb::Update(_)
                | JobVerb::Notify(_) => Audience::Owners,
            },
            Change::Top(_) | Change::FinishAllocation(..) | Change::CreateStep(..) => Audience::Owners,
            // Those whom it admits, if it has `USER_DELETE`.
            Change::DeleteReservation(_) => Audience::Owners,
            Change::CreateNodes(_) | Change::DeleteNodes(_) => Audience::Administrators,
            Change::Tune(_) | Change::TuneNodes(..) => Audience::Administrators,
            Change::ClaimNode(_) => Audience::Nodes,
            Change::UpdateNodes(..)
            | Change::RebootNodes(..)
            | Change::UpdateSpared(..)
            | Change::CreatePartition(..)
            | Change::UpdatePartition(..)
            | Change::DeletePartition(_)
            | Change::Shutdown(_) => Audience::Administrators,
            Change::CreateReservation(_) | Change::UpdateReservation(_) => Audience::Operators,
        },
        // A receipt is found by the caller's own id.
        Request::Received(_) => Audience::Anyone,
        Request::Watch(watch) => match watch {
            Watch::End(_) | Watch::Start(_) | Watch::Prologs(_) | Watch::Boots(_) | Watch::Feed(_) => Audience::Anyone,
            Watch::Attend(..) | Watch::Room(..) => Audience::Owners,
        },
        // The accounting service has its own rules.
        Request::Accounting => Audience::Anyone,
        // The token is its own proof.
        Request::Present(_) => Audience::Anyone,
        Request::Register(_) | Request::Relay => Audience::Nodes,
        Request::Succession(Succession::Inquire) => Audience::Anyone,
        Request::Succession(Succession::TakeOver | Succession::GiveWay(_) | Succession::Dismiss) => {
            Audience::Administrators
        }
    }
}

impl Caller {
    /// Every request passes here first.
    pub fn may_send(&self, request: &Request) -> Result<(), Cause> {
        let is_allowed = match audience(self, request) {
            Audience::Anyone | Audience::Owners => true,
            Audience::Operators => self.is_operator(),
            Audience::Administrators => self.is_administrator(),
            Audience::Root => self.role == Role::Root,
            Audience::Nobody => false,
            Audience::Nodes => matches!(self.role, Role::Node | Role::Root),
        };
        match request {
            _ if is_allowed => Ok(()),
            Request::Change(_, Change::Submit(job)) | Request::KeptChange(_, _, Change::Submit(job)) => {
                Err(job.refusal_of(&self.user))
            }
            Request::Change(_, Change::Tune(_) | Change::TuneNodes(..)) => Err(Cause::PermissionDenied),
            Request::Change(_, Change::RebootNodes(..) | Change::UpdateSpared(..)) => Err(Cause::PermissionDenied),
            _ => Err(Cause::InvalidUser),
        }
    }

    pub fn uid(&self) -> Uid {
        self.user.uid
    }

    pub fn is_operator(&self) -> bool {
        self.role == Role::Operator || self.is_administrator()
    }

    pub fn is_administrator(&self) -> bool {
        matches!(self.role, Role::Administrator | Role::Root)
    }

    /// Takes out of a new job what only an operator may ask for.
    pub fn keep_to_rights(&self, request: &mut sluice_model::JobRequest) -> Result<(), Cause> {
        if !self.is_operator() {
            if request.nice.is_some_and(|nice| nice < 0) {
                return Err(Cause::InvalidNice);
            }
            request.site_factor = None;
            request.priority.take_if(|priority| *priority > 0);
        }
        if request.admin_comment.is_some() && !self.is_administrator() { Err(Cause::AccessDenied) } else { Ok(()) }
    }

    pub fn may_control(&self, job: &Job) -> bool {
        self.is_operator() || self.uid() == job.owner().uid
    }
}
