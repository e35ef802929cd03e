//! The fields of `Format=`. As in Slurm, any of them goes with any entity, and is blank where it means nothing.

use std::sync::LazyLock;

use sluice_model::accounting::admin::{AssociationView, Problem, QosPreemption, Row, Transaction, alphabetical};
use sluice_model::accounting::{
    Association, CountLimit as C, JobRecord, Limits, NodeEvent, Qos, RemoteLicence, ReservationRecord, Shares,
    TresLimit as T,
};
use sluice_model::grammar::{HostList, TimeFormat};
use sluice_model::prose::or_blank;
use sluice_model::{EditOperator, Name, Timestamp, Tres, TresKind};

use super::clauses::Look;
use super::echo::seconds;
use super::values::{Key, look_up};
use crate::columns::comma_list;
use crate::console::{self, Failure};
use crate::fields::{Field, Parting, Sheet, field};

static TIME_FORMAT: LazyLock<TimeFormat> = LazyLock::new(TimeFormat::from_env);

#[derive(Default)]
pub struct Line {
    pub row: Row,
    /// In a tree.
    pub depth: usize,
    pub transaction: Option<Transaction>,
    /// Of what follows, which is from the history.
    pub cluster: Option<Name>,
    /// Beside a cluster, the one that says what it has now.
    pub event: Option<NodeEvent>,
    /// With the seconds in which no job used it.
    pub reservation: Option<(ReservationRecord, f64)>,
    pub job: Option<JobRecord>,
}

fn factor(value: Option<f64>) -> String {
    or_blank(value.map(|value| format!("{value:.6}")))
}

fn all_tres(tres: &Tres) -> String {
    alphabetical(tres.iter().map(|(kind, amount)| (kind, Some(amount))))
}

pub fn time(at: Option<Timestamp>) -> String {
    at.map_or("Unknown".into(), |at| TIME_FORMAT.format(at))
}

impl Line {
    fn view(&self) -> Option<&AssociationView> {
        self.row.association.as_ref()
    }

    fn association(&self) -> Option<&Association> {
        self.view().map(|view| &*view.association)
    }

    fn qos(&self) -> Option<&Qos> {
        self.row.qos.as_ref().map(|view| &*view.qos)
    }

    fn licence(&self) -> Option<&RemoteLicence> {
        self.row.licence.as_ref().map(|view| &*view.licence)
    }

    fn reservation(&self) -> Option<&ReservationRecord> {
        self.reservation.as_ref().map(|(reservation, _)| reservation)
    }

    /// The type and the name.
    fn tres_kind(&self) -> Option<(&str, &str)> {
        self.row.tres.as_ref().map(|(_, kind)| kind.name().split_once('/').unwrap_or((kind.name(), "")))
    }

    fn limits(&self) -> Option<&Limits> {
        self.association().map(|it| &it.limits).or(self.qos().map(|it| &it.limits))
    }

    fn count(&self, limit: C) -> String {
        or_blank(self.limits().and_then(|it| it.counts.get(&limit)))
    }

    fn wall(&self, limit: C) -> String {
        or_blank(self.limits().and_then(|it| it.counts.get(&limit)).map(|minutes| seconds(minutes.saturating_mul(60))))
    }

    fn tres(&self, limit: T) -> String {
        or_blank(self.limits().and_then(|it| it.tres.get(&limit)).map(all_tres))
    }

    fn one(&self, limit: T, kind: TresKind) -> String {
        or_blank(self.limits().and_then(|it| it.tres.get(&limit)?.get(&kind)))
    }

    fn for_a_cluster(&self, value: &str) -> String {
        or_blank(self.row.cluster.as_ref().map(|_| value))
    }

    fn cluster(&self) -> Option<&Name> {
        let of_problem =
            if let Some(Problem::AccountWithoutUsers(name, _)) = &self.row.problem { Some(name) } else { None };
        (self.cluster.as_ref().or(of_problem))
            .or(self.row.cluster.as_ref().map(|it| &it.name))
            .or(self.association().map(|it| &it.cluster))
            .or(self.row.wckey.as_ref().map(|it| &it.cluster))
            .or(self.row.licence.as_ref().and_then(|it| it.cluster.as_ref()))
            .or(self.transaction.as_ref().map(|it| &it.cluster))
    }

    fn account(&self) -> String {
        let name = match &self.row.problem {
            Some(Problem::AccountWithoutAssociations(name) | Problem::AccountWithoutUsers(_, name)) => Some(name),
            _ => (self.row.account.as_ref().map(|it| &it.account.name))
                .or(self.association().map(|it| &it.account))
                .or(self.transaction.as_ref().map(|it| &it.account)),
        };
        " ".repeat(self.depth) + &or_blank(name)
    }

    fn user(&self) -> String {
        if let Some(uid) = self.event.as_ref().and_then(|it| it.reason_by) {
            return format!("{}({uid})", console::user_name(uid).unwrap_or("nobody".into()));
        }
        or_blank(match &self.row.problem {
            Some(Problem::UserWithoutAssociations(name) | Problem::UserWithoutUid(name)) => Some(name),
            _ => (self.row.user.as_ref().map(|it| &it.name))
                .or(self.association().and_then(|it| it.user.as_ref()))
                .or(self.row.wckey.as_ref().map(|it| &it.user))
                .or(self.transaction.as_ref().map(|it| &it.user)),
        })
    }

    fn name(&self) -> String {
        let name = (self.qos().map(|it| &it.name))
            .or(self.licence().map(|it| &it.name))
            .or(self.reservation().map(|it| &it.name))
            .or(self.row.wckey.as_ref().map(|it| &it.name))
            .or(self.row.account.as_ref().map(|it| &it.account.name))
            .or(self.row.user.as_ref().map(|it| &it.name));
        or_blank(name.map(Name::as_str).or(self.tres_kind().map(|(_, name)| name)))
            + &or_blank(self.job.as_ref().map(|it| &it.name))
    }

    fn id(&self) -> Option<u32> {
        (self.row.cluster.as_ref().map(|_| 0))
            .or(self.association().map(|it| it.id.0))
            .or(self.qos().map(|it| it.id.0))
            .or(self.row.wckey.as_ref().map(|it| it.id))
            .or(self.licence().map(|it| it.id))
            .or(self.row.tres.as_ref().map(|(id, _)| *id))
            .or(self.reservation().map(|it| it.id))
            .or(self.job.as_ref().map(|it| it.id.0))
    }

    fn flags(&self) -> String {
        let of_account = self.row.account.as_ref().map(|it| it.account.users_are_coordinators);
        let of_tree =
            of_account.or(self.view().filter(|_| self.row.cluster.is_none()).map(|it| it.users_are_coordinators));
        let words = [
            or_blank(self.row.is_deleted.then_some("Deleted")),
            or_blank(of_tree.filter(|they_are| *they_are).map(|_| "UsersAreCoords")),
            or_blank(self.qos().map(|it| it.flags)),
            or_blank(self.licence().filter(|it| it.is_absolute).map(|_| "Absolute")),
            or_blank(
                self.reservation().map(|it| it.flags.iter_names().map(|(name, _)| name).collect::<Vec<_>>().join(",")),
            ),
        ];
        let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
        if words.is_empty() && of_tree.is_some() { "None".into() } else { words.join(",") }
    }

    fn qos_list(&self, word: fn(&(EditOperator, sluice_model::QosId, Name)) -> String) -> String {
        let sign = |operator| {
            or_blank(
                [(EditOperator::Add, '+'), (EditOperator::Remove, '-')]
                    .iter()
                    .find(|it| it.0 == operator)
                    .map(|it| it.1),
            )
        };
        let mut words: Vec<_> =
            self.view().iter().flat_map(|view| &view.qos).map(|it| sign(it.0) + &word(it)).collect();
        words.sort();
        words.join(",")
    }

    /// The start and the end.
    fn period(&self) -> Option<(Option<Timestamp>, Option<Timestamp>)> {
        (self.event.as_ref().map(|it| (Some(it.started), it.ended)))
            .or(self.reservation().map(|it| (Some(it.started), Some(it.ended))))
            .or(self.job.as_ref().map(|it| (it.run.as_ref().map(|run| run.started), it.end.map(|end| end.at))))
    }

    fn nodes(&self) -> String {
        match &self.event {
            Some(event) if self.row.cluster.is_some() => event.cluster_nodes.to_string(),
            Some(event) => or_blank(event.node.as_ref()),
            None => or_blank(self.reservation().map(|it| &it.nodes)),
        }
    }

    fn state(&self) -> String {
        let of_job = self.job.as_ref().map(|it| it.state().name());
        or_blank(self.event.as_ref().map(|it| &it.state)) + &or_blank(of_job)
    }
}

/// Slurm's number for a node's state. A drained node counts as idle.
fn state_number(state: &str) -> u32 {
    const NUMBERS: [(&str, u32); 3] = [("DOWN", 1), ("DRAIN", 0x202), ("FAIL", 0x2002)];
    const NOT_RESPONDING: u32 = 0x800;
    let number = NUMBERS.iter().find(|(name, _)| state.starts_with(name)).map_or(0, |(_, number)| *number);
    if state.ends_with('*') { number | NOT_RESPONDING } else { number }
}

fn problem(problem: &Problem) -> &'static str {
    match problem {
        Problem::AccountWithoutAssociations(_) => "Account has no Associations",
        Problem::AccountWithoutUsers(..) => "Account has no users",
        Problem::UserWithoutAssociations(_) => "User has no Associations",
        Problem::UserWithoutUid(_) => "User does not have a uid",
    }
}

const fn column(
    names: &'static str,
    shortest: usize,
    heading: &'static str,
    width: i32,
    cell: fn(&Line) -> String,
) -> Key<Field<Line>> {
    (names, shortest, field(heading, width, cell))
}

const ACCOUNT: &str = "Account Acct";
const ACCOUNT_WIDTH_IN_A_TREE: i32 = -20;

#[rustfmt::skip]
static FIELDS: &[Key<Field<Line>>] = &[
    column(ACCOUNT, 3, "Account", 10, Line::account),
    column("Action", 4, "Action", 20, |l| or_blank(l.transaction.as_ref().map(|it| &it.action))),
    column("Actor", 4, "Actor", 10, |l| or_blank(l.transaction.as_ref().map(|it| &it.actor))),
    column("AdminLevel", 2, "Admin", 9, |l| or_blank(l.row.user.as_ref().map(|it| it.admin_level))),
    column("Allowed", 2, "Allowed", 8, |l| {
        or_blank(l.row.licence.as_ref().map(|it| it.cluster.as_ref().and_then(|name| it.licence.allowed.get(name)).unwrap_or(&0)))
    }),
    column("Allocated", 7, "Allocated", 9, |l| or_blank(l.licence().map(|it| it.allowed.values().copied().map(u64::from).sum::<u64>()))),
    column("Associations", 2, "Assocs", 10, |l| {
        l.reservation().iter().flat_map(|it| &it.associations).map(ToString::to_string).collect::<Vec<_>>().join(",")
    }),
    column("Clusters", 2, "Cluster", 10, |l| or_blank(l.cluster())),
    column("Classification", 3, "Class", 9, |l| or_blank(l.row.cluster.as_ref().and_then(|it| it.classification.as_ref()))),
    column("ClusterNodes", 8, "Cluster Nodes", 20, |l| or_blank(l.event.as_ref().map(|it| &it.cluster_nodes))),
    column("Comment", 3, "Comment", 20, |l| {
        or_blank(l.association().and_then(|it| it.comment.as_ref()).or(l.reservation().and_then(|it| it.comment.as_ref())))
    }),
    column("ControlHost", 8, "ControlHost", 15, |l| or_blank(l.row.cluster.as_ref().and_then(|it| Some(&it.controller.as_ref()?.0)))),
    column("ControlPort", 8, "ControlPort", 12, |l| {
        or_blank(l.row.cluster.as_ref().map(|it| it.controller.as_ref().map_or(0, |(_, port)| *port)))
    }),
    column("Coordinators", 3, "Coord Accounts", 20, |l| {
        let of_user = l.row.user.as_ref().map(|it| &it.coordinates);
        or_blank(l.row.account.as_ref().map(|it| &it.coordinators).or(of_user).map(|names| names.join(",")))
    }),
    column("Count", 3, "Count", 6, |l| or_blank(l.licence().map(|it| it.count))),
    column("DefaultAccount", 8, "Def Acct", 10, |l| or_blank(l.row.user.as_ref().and_then(|it| it.default_account.as_ref()))),
    column("DefaultQOS", 8, "Def QOS", 9, |l| or_blank(l.view().and_then(|it| it.default_qos.as_ref()))),
    column("DefaultWCKey", 8, "Def WCKey", 10, |l| or_blank(l.row.user.as_ref().and_then(|it| it.default_wckey.as_ref()))),
    column("Description", 3, "Descr", 20, |l| {
        let of_account = l.row.account.as_ref().map(|it| &it.account.description);
        or_blank(of_account.or(l.qos().map(|it| &it.description)).or(l.licence().map(|it| &it.description)))
    }),
    column("Duration", 2, "Duration", 13, |l| {
        or_blank(l.period().and_then(|(start, end)| Some(seconds(end.unwrap_or_else(Timestamp::now).since(start?).as_secs()))))
    }),
    column("Event", 2, "Event", 7, |l| or_blank(l.event.as_ref().map(|it| if it.node.is_some() { "Node" } else { "Cluster" }))),
    column("EventRaw", 6, "EventRaw", 8, |l| or_blank(l.event.as_ref().map(|it| if it.node.is_some() { 2 } else { 1 }))),
    column("Features", 3, "Features", 20, |_| String::new()),
    column("Federation", 3, "Federation", 10, |_| String::new()),
    column("FedState", 4, "FedState", 12, |l| l.for_a_cluster("NA")),
    column("FedStateRaw", 9, "FedStateRaw", 11, |l| l.for_a_cluster("0")),
    column("Flags", 2, "Flags", 20, Line::flags),
    column("GraceTime", 3, "GraceTime", 10, |l| or_blank(l.qos().map(|it| seconds(it.grace_seconds)))),
    column("GrpCPUs", 6, "GrpCPUs", 8, |l| l.one(T::Group, TresKind::Cpu)),
    column("GrpCPUMins", 7, "GrpCPUMins", 11, |l| l.one(T::GroupMinutes, TresKind::Cpu)),
    column("GrpCPURunMins", 7, "GrpCPURunMins", 13, |l| l.one(T::GroupRunMinutes, TresKind::Cpu)),
    column("GrpJobs", 4, "GrpJobs", 7, |l| l.count(C::GroupJobs)),
    column("GrpJobsAccrue", 8, "GrpJobsAccrue", 13, |l| l.count(C::GroupAccruing)),
    column("GrpMemory", 4, "GrpMem", 7, |l| l.one(T::Group, TresKind::Memory)),
    column("GrpNodes", 4, "GrpNodes", 8, |l| l.one(T::Group, TresKind::Node)),
    column("GrpSubmitJobs", 4, "GrpSubmit", 9, |l| l.count(C::GroupSubmitted)),
    column("GrpTRES", 7, "GrpTRES", 13, |l| l.tres(T::Group)),
    column("GrpTRESMins", 8, "GrpTRESMins", 13, |l| l.tres(T::GroupMinutes)),
    column("GrpTRESRunMins", 8, "GrpTRESRunMins", 13, |l| l.tres(T::GroupRunMinutes)),
    column("GrpWall", 4, "GrpWall", 11, |l| l.wall(C::GroupWall)),
    column("ID", 2, "ID", 6, |l| or_blank(l.id())),
    column("Info", 2, "Info", 20, |l| or_blank(l.transaction.as_ref().map(|it| &it.info))),
    column("Lineage", 1, "Lineage", -20, |l| or_blank(l.view().map(|it| &it.lineage))),
    column("LastConsumed", 2, "LastConsumed", 12, |l| or_blank(l.licence().map(|it| it.last_consumed))),
    column("LimitFactor", 3, "LimitFactor", 11, |l| factor(l.qos().and_then(|it| it.limit_factor))),
    column("MaxCPUMinsPerJob", 7, "MaxCPUMins", 11, |l| l.one(T::MinutesPerJob, TresKind::Cpu)),
    column("MaxCPURunMinsPerUser MaxCPURunMinsPU", 7, "MaxCPURunMinsPU", 15, |l| l.one(T::RunMinutesPerUser, TresKind::Cpu)),
    column("MaxCPUsPerJob", 7, "MaxCPUs", 8, |l| l.one(T::PerJob, TresKind::Cpu)),
    column("MaxCPUsPerUser MaxCPUsPU", 9, "MaxCPUsPU", 9, |l| l.one(T::PerUser, TresKind::Cpu)),
    column("MaxJobs", 4, "MaxJobs", 7, |l| l.count(C::JobsPerUser)),
    column("MaxJobsAccrue", 8, "MaxJobsAccrue", 13, |l| l.count(C::AccruingPerUser)),
    column("MaxJobsAccruePerAccount MaxJobsAccruePA", 15, "MaxJobsAccruePA", 15, |l| l.count(C::AccruingPerAccount)),
    column("MaxJobsAccruePerUser MaxJobsAccruePU", 15, "MaxJobsAccruePU", 15, |l| l.count(C::AccruingPerUser)),
    column("MaxJobsPerAccount MaxJobsPA", 9, "MaxJobsPA", 9, |l| l.count(C::JobsPerAccount)),
    column("MaxJobsPerUser MaxJobsPU", 8, "MaxJobsPU", 9, |l| l.count(C::JobsPerUser)),
    column("MaxNodesPerJob", 4, "MaxNodes", 8, |l| l.one(T::PerJob, TresKind::Node)),
    column("MaxNodesPerUser MaxNodesPU", 10, "MaxNodesPU", 10, |l| l.one(T::PerUser, TresKind::Node)),
    column("MaxSubmitJobs", 4, "MaxSubmit", 9, |l| l.count(C::SubmittedPerUser)),
    column("MaxSubmitJobsPerAccount MaxSubmitJobsPA MaxSubmitPA", 11, "MaxSubmitPA", 11, |l| l.count(C::SubmittedPerAccount)),
    column("MaxSubmitJobsPerUser MaxSubmitJobsPU MaxSubmitPU", 10, "MaxSubmitPU", 11, |l| l.count(C::SubmittedPerUser)),
    column("MaxTRESPerJob MaxTRESPJ", 7, "MaxTRES", 13, |l| l.tres(T::PerJob)),
    column("MaxTRESMinsPerJob MaxTRESMinsPJ", 8, "MaxTRESMins", 13, |l| l.tres(T::MinutesPerJob)),
    column("MaxTRESPerAccount MaxTRESPA", 9, "MaxTRESPA", 13, |l| l.tres(T::PerAccount)),
    column("MaxTRESPerNode MaxTRESPN", 9, "MaxTRESPerNode", 14, |l| l.tres(T::PerNode)),
    column("MaxTRESPerUser MaxTRESPU", 9, "MaxTRESPU", 13, |l| l.tres(T::PerUser)),
    column("MaxTRESRunMinsPerUser MaxTRESRunMinsPU", 8, "MaxTRESRunMinsPU", 16, |l| l.tres(T::RunMinutesPerUser)),
    column("MaxTRESRunMinsPerAccount MaxTRESRunMinsPA", 16, "MaxTRESRunMinsPA", 16, |l| l.tres(T::RunMinutesPerAccount)),
    column("MaxWallDurationPerJob", 4, "MaxWall", 11, |l| l.wall(C::WallPerJob)),
    column("MinCPUsPerJob", 7, "MinCPUs", 8, |l| l.one(T::LeastPerJob, TresKind::Cpu)),
    column("MinPrioThreshold", 4, "MinPrioThres", 12, |l| l.count(C::PriorityToReserve)),
    column("MinTRESPerJob", 7, "MinTRES", 13, |l| l.tres(T::LeastPerJob)),
    column("Name", 2, "Name", 10, Line::name),
    column("NodeCount", 5, "NodeCount", 9, |l| l.for_a_cluster(&l.nodes().parse().map_or(0, |it: HostList| it.len()).to_string())),
    column("NodeNames", 5, "NodeName", -15, Line::nodes),
    column("Organization", 1, "Org", 20, |l| or_blank(l.row.account.as_ref().map(|it| &it.account.organization))),
    column("ParentID", 7, "ParentID", 8, |l| or_blank(l.association().map(|it| it.parent.unwrap_or_default()))),
    column("ParentName", 7, "ParentName", 10, |l| or_blank(l.view().and_then(|it| it.parent.as_ref()))),
    column("Partition", 4, "Partition", 10, |l| {
        or_blank(l.association().and_then(|it| it.partition.as_ref())) + &or_blank(l.job.as_ref().map(|it| it.partitions.join(",")))
    }),
    column("Preempt", 7, "Preempt", 10, |l| or_blank(l.row.qos.as_ref().map(|it| it.preempts.join(",")))),
    column("PreemptExemptTime", 8, "PreemptExemptTime", 19, |l| or_blank(l.qos().and_then(|it| it.exempt_seconds).map(seconds))),
    column("PreemptMode", 8, "PreemptMode", 11, |l| {
        or_blank(l.qos().map(|it| QosPreemption { mode: it.preempt_mode, is_within: it.preempts_within })).to_lowercase()
    }),
    column("Priority", 3, "Priority", 10, |l| or_blank(l.qos().map(|it| it.priority).or(l.association().and_then(|it| it.priority)))),
    column("Problem", 1, "Problem", 40, |l| or_blank(l.row.problem.as_ref().map(problem))),
    column("QOSLevel", 3, "QOS", 20, |l| l.qos_list(|(.., name)| name.to_string())),
    column("QOSRawLevel", 4, "QOS_RAW", 10, |l| l.qos_list(|(_, id, _)| id.to_string())),
    column("Reason", 1, "Reason", 30, |l| or_blank(l.event.as_ref().map(|it| &it.reason))),
    column("RPC", 2, "RPC", 5, |l| or_blank(l.row.cluster.as_ref().map(|it| it.protocol()))),
    column("Shares", 1, "Share", 9, shares),
    column("FairShare", 2, "Share", 9, shares),
    column("Server", 3, "Server", 10, |l| or_blank(l.licence().map(|it| &it.server))),
    column("ServerType", 7, "ServerType", 10, |l| or_blank(l.licence().and_then(|it| it.server_type.as_ref()))),
    column("State", 2, "State", 6, Line::state),
    column("StateRaw", 6, "StateRaw", 8, |l| or_blank(l.event.as_ref().map(|it| state_number(&it.state.to_string())))),
    column("TimeStamp", 2, "Time", 19, |l| or_blank(l.transaction.as_ref().map(|it| time(Some(it.at))))),
    column("TimeStart Start", 4, "TimeStart", 19, |l| or_blank(l.period().map(|(start, _)| time(start)))),
    column("TimeEnd End", 2, "TimeEnd", 19, |l| or_blank(l.period().map(|(_, end)| time(end)))),
    column("TimeEligible", 6, "TimeEligible", 19, |l| or_blank(l.job.as_ref().map(|it| time(it.eligible)))),
    column("TimeSubmit", 6, "TimeSubmit", 19, |l| or_blank(l.job.as_ref().map(|it| time(Some(it.submitted))))),
    column("TRES", 2, "TRES", 20, |l| or_blank(l.event.as_ref().map(|it| &it.tres).or(l.reservation().map(|it| &it.tres)).map(all_tres))),
    column("Type", 2, "Type", 8, |l| or_blank(l.tres_kind().map(|(class, _)| class).or(l.licence().map(|_| "License")))),
    column("Users", 1, "User", 10, Line::user),
    column("UnusedWall", 2, "UnusedWall", 10, |l| factor(l.reservation.as_ref().map(|(_, unused)| *unused))),
    column("UsageFactor", 6, "UsageFactor", 11, |l| factor(l.qos().map(|it| it.usage_factor.unwrap_or(1.0)))),
    column("UsageThreshold", 6, "UsageThres", 10, |l| factor(l.qos().and_then(|it| it.usage_threshold))),
    column("WCKeys", 2, "WCKey", 10, |l| or_blank(l.row.wckey.as_ref().map(|it| &it.name))),
    column("Where", 2, "Where", 20, |l| or_blank(l.transaction.as_ref().map(|it| &it.subject))),
];

fn shares(line: &Line) -> String {
    or_blank(line.association().map(|it| match it.shares {
        Shares::Own(count) => count.to_string(),
        Shares::Parent => "parent".into(),
    }))
}

pub fn sheet(format: &str, look: Look, parting: Parting) -> Result<Sheet<Line>, Failure> {
    let find = |item: &str| {
        let (name, width) = item.split_once('%').unwrap_or((item, ""));
        let unknown = || Failure::plain(format_args!("Unknown field '{item}'"));
        let (names, _, field) = look_up(FIELDS.iter(), name).ok_or_else(unknown)?;
        let is_indented = *names == ACCOUNT && look.contains(Look::TREE) && width.is_empty();
        if is_indented { Ok((field, ACCOUNT_WIDTH_IN_A_TREE)) } else { field.sized(width) }
    };
    Ok(Sheet::new(comma_list(format).map(find).collect::<Result<_, _>>()?, parting))
}
