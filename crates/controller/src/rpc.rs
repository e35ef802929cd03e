//! For each message, the one that Slurm has for the same purpose. Monitoring tools know `sdiag`'s rows by these names.

use sluice_model::message::{
    Change, JobVerb, Order, Query, Report, Request, Rpc, StandingKind, Submission, SubmissionKind, Tuning, Watch,
};
use sluice_model::{SparedList, StepNumber};

use crate::node_link::Delivery;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind(u16, &'static str);

impl From<Kind> for Rpc {
    fn from(Kind(number, name): Kind) -> Self {
        Self(number, name.into())
    }
}

const PING: Kind = Kind(1008, "REQUEST_PING");
const RECONFIGURE: Kind = Kind(1003, "REQUEST_RECONFIGURE");
pub(crate) const REGISTRATION: Kind = Kind(1002, "MESSAGE_NODE_REGISTRATION_STATUS");
const SHUTDOWN: Kind = Kind(1005, "REQUEST_SHUTDOWN");
const JOB_NOTIFY: Kind = Kind(4022, "REQUEST_JOB_NOTIFY");
const SUSPEND: Kind = Kind(5014, "REQUEST_SUSPEND");
const REBOOT: Kind = Kind(1015, "REQUEST_REBOOT_NODES");
const WILL_RUN: Kind = Kind(4012, "REQUEST_JOB_WILL_RUN");
const ONE_JOB: Kind = Kind(2021, "REQUEST_JOB_INFO_SINGLE");

/// `None` for what has no counterpart in Slurm.
pub(crate) fn of_request(request: &Request) -> Option<Kind> {
    match request {
        Request::Query(Query::Accounted | Query::Caller | Query::LastUpdate | Query::Edition)
        | Request::Accounting
        | Request::Relay
        | Request::Succession(_)
        | Request::Present(_) => None,
        Request::Query(query) => Some(of_query(query)),
        Request::Change(_, change) | Request::KeptChange(_, _, change) => Some(of_change(change)),
        Request::Watch(Watch::End(_)) => Some(ONE_JOB),
        Request::Watch(Watch::Start(_) | Watch::Prologs(_) | Watch::Boots(_)) => Some(Kind(4019, "REQUEST_JOB_READY")),
        Request::Watch(Watch::Attend(..) | Watch::Room(..) | Watch::Feed(_)) | Request::Received(_) => None,
        Request::Register(_) => Some(REGISTRATION),
    }
}

fn of_query(query: &Query) -> Kind {
    match query {
        Query::Ping | Query::Accounted | Query::Caller | Query::LastUpdate | Query::Edition | Query::Health => PING,
        Query::WhyJob(_) => WILL_RUN,
        Query::ConfigFiles => Kind(2015, "REQUEST_CONFIG"),
        Query::Token(_) | Query::Ticket | Query::Redeem(_) => Kind(5039, "REQUEST_AUTH_TOKEN"),
        Query::Jobs(filter) | Query::DetailedJobs(filter) | Query::AbridgedJobs(filter) if filter.jobs.len() == 1 => {
            ONE_JOB
        }
        Query::Jobs(_) | Query::DetailedJobs(_) | Query::AbridgedJobs(_) | Query::Page(_) | Query::Timeline(_) => {
            Kind(2003, "REQUEST_JOB_INFO")
        }
        Query::Steps(_) | Query::LiveUsage(_) => Kind(2005, "REQUEST_JOB_STEP_INFO"),
        Query::Nodes(..) | Query::WhyNode(_) | Query::Overview => Kind(2007, "REQUEST_NODE_INFO"),
        Query::Partitions(_) => Kind(2009, "REQUEST_PARTITION_INFO"),
        Query::Triggers => Kind(2018, "REQUEST_TRIGGER_GET"),
        Query::Crontab(_) => Kind(2200, "REQUEST_CRONTAB"),
        Query::Buffers => Kind(2037, "REQUEST_BURST_BUFFER_INFO"),
        Query::BufferStatus(_) => Kind(2055, "REQUEST_BURST_BUFFER_STATUS"),
        Query::Licences => Kind(1021, "REQUEST_LICENSE_INFO"),
        Query::Reconfigure => RECONFIGURE,
        Query::Config => Kind(2001, "REQUEST_BUILD_INFO"),
        Query::BatchScript(_) => Kind(2051, "REQUEST_BATCH_SCRIPT"),
        Query::Forecast(_) => WILL_RUN,
        Query::Grant(..) => Kind(4014, "REQUEST_JOB_ALLOCATION_INFO"),
        Query::Topologies => Kind(2028, "REQUEST_TOPO_INFO"),
        Query::Reservations => Kind(2024, "REQUEST_RESERVATION_INFO"),
        Query::Standings(filter) if filter.kinds == [StandingKind::Associations] => Kind(2022, "REQUEST_SHARE_INFO"),
        Query::Standings(_) => Kind(2043, "REQUEST_ASSOC_MGR_INFO"),
        Query::Priorities(_) => Kind(2026, "REQUEST_PRIORITY_FACTORS"),
        Query::Statistics | Query::ResetStatistics => Kind(2035, "REQUEST_STATS_INFO"),
    }
}

fn of_change(change: &Change) -> Kind {
    match change {
        Change::Submit(submission) => of_submission(submission),
        Change::TakeJobId => WILL_RUN,
        Change::Control(_, JobVerb::Cancel | JobVerb::CancelWith(_) | JobVerb::Signal(..)) => {
            Kind(5032, "REQUEST_KILL_JOB")
        }
        Change::Control(
            _,
            JobVerb::Hold | JobVerb::UserHold | JobVerb::Release | JobVerb::Update(_) | JobVerb::RuledUpdate(..),
        ) => Kind(3001, "REQUEST_UPDATE_JOB"),
        Change::Control(_, JobVerb::Requeue(..)) => Kind(5023, "REQUEST_JOB_REQUEUE"),
        Change::Control(_, JobVerb::Suspend | JobVerb::Resume) => SUSPEND,
        Change::Control(_, JobVerb::Notify(_)) => JOB_NOTIFY,
        Change::SetTrigger(_) => Kind(2017, "REQUEST_TRIGGER_SET"),
        Change::ClearTriggers(_) => Kind(2019, "REQUEST_TRIGGER_CLEAR"),
        Change::SetCrontab(_) => Kind(2202, "REQUEST_UPDATE_CRONTAB"),
        Change::Top(_) => Kind(5038, "REQUEST_TOP_JOB"),
        Change::FinishAllocation(..) => Kind(5017, "REQUEST_COMPLETE_JOB_ALLOCATION"),
        Change::CreateStep(..) => Kind(5001, "REQUEST_JOB_STEP_CREATE"),
        Change::UpdateNodes(..) => Kind(3002, "REQUEST_UPDATE_NODE"),
        Change::CreateNodes(_) => Kind(3011, "REQUEST_CREATE_NODE"),
        Change::DeleteNodes(_) => Kind(3012, "REQUEST_DELETE_NODE"),
        Change::ClaimNode(_) => REGISTRATION,
        Change::Tune(tuning) | Change::TuneNodes(_, tuning) => of_tuning(tuning),
        Change::RebootNodes(..) => REBOOT,
        Change::UpdateSpared(list, ..) => match list {
            SparedList::Nodes => Kind(1025, "REQUEST_SET_SUSPEND_EXC_NODES"),
            SparedList::Partitions => Kind(1026, "REQUEST_SET_SUSPEND_EXC_PARTS"),
            SparedList::States => Kind(1027, "REQUEST_SET_SUSPEND_EXC_STATES"),
        },
        Change::CreatePartition(..) => Kind(3003, "REQUEST_CREATE_PARTITION"),
        Change::DeletePartition(_) => Kind(3004, "REQUEST_DELETE_PARTITION"),
        Change::UpdatePartition(..) => Kind(3005, "REQUEST_UPDATE_PARTITION"),
        Change::CreateReservation(_) => Kind(3006, "REQUEST_CREATE_RESERVATION"),
        Change::DeleteReservation(_) => Kind(3008, "REQUEST_DELETE_RESERVATION"),
        Change::UpdateReservation(_) => Kind(3009, "REQUEST_UPDATE_RESERVATION"),
        Change::Shutdown(_) => SHUTDOWN,
    }
}

fn of_tuning(tuning: &Tuning) -> Kind {
    match tuning {
        Tuning::LogLevel(_) => Kind(1010, "REQUEST_SET_DEBUG_LEVEL"),
        Tuning::SchedulerLog { .. } => Kind(1013, "REQUEST_SET_SCHEDLOG_LEVEL"),
        Tuning::DebugFlags { .. } => Kind(1014, "REQUEST_SET_DEBUG_FLAGS"),
        Tuning::Dampening(_) => Kind(1023, "REQUEST_SET_FS_DAMPENING_FACTOR"),
    }
}

fn of_submission(submission: &Submission) -> Kind {
    match (&submission.kind, submission.components.as_slice()) {
        (SubmissionKind::Batch { .. }, []) => Kind(4003, "REQUEST_SUBMIT_BATCH_JOB"),
        (SubmissionKind::Batch { .. }, _) => Kind(4028, "REQUEST_SUBMIT_BATCH_HET_JOB"),
        (_, []) => Kind(4001, "REQUEST_RESOURCE_ALLOCATION"),
        _ => Kind(4025, "REQUEST_HET_JOB_ALLOCATION"),
    }
}

pub(crate) fn of_report(report: &Report) -> Option<Kind> {
    match report {
        Report::StepEnded(step, ..) if step.number == StepNumber::Batch => {
            Some(Kind(5018, "REQUEST_COMPLETE_BATCH_SCRIPT"))
        }
        Report::StepEnded(step, ..) if !step.number.is_site_script() => Some(Kind(5016, "REQUEST_STEP_COMPLETE")),
        Report::Cleared(_) => Some(Kind(6012, "MESSAGE_EPILOG_COMPLETE")),
        _ => None,
    }
}

pub(crate) fn of_delivery(delivery: &Delivery) -> Kind {
    match delivery {
        Delivery::Launch(_) => Kind(4005, "REQUEST_BATCH_JOB_LAUNCH"),
        Delivery::Order(Order::BeginRun { .. } | Order::RunScripts(_)) => Kind(6017, "REQUEST_LAUNCH_PROLOG"),
        Delivery::Order(Order::Signal(..) | Order::EndStep(..)) => Kind(6004, "REQUEST_SIGNAL_TASKS"),
        Delivery::Order(Order::EndRun(..) | Order::Forget(_)) => Kind(6011, "REQUEST_TERMINATE_JOB"),
        Delivery::Order(Order::Suspend(_) | Order::Resume(_)) => SUSPEND,
        Delivery::Order(Order::Reconfigure) => RECONFIGURE,
        Delivery::Order(Order::Tune(tuning)) => of_tuning(tuning),
        Delivery::Order(Order::Notify(..)) => JOB_NOTIFY,
        Delivery::Order(Order::Reboot(_) | Order::SwitchFeatures(_)) => REBOOT,
        Delivery::Order(Order::Shutdown) => SHUTDOWN,
        Delivery::Order(_) => PING,
    }
}
