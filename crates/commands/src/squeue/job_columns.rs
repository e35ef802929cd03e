//! Every field of a job. Those of a feature that is not built say what Slurm says when the feature is not in use.

use std::fmt::Display;
use std::time::Duration;

use sluice_model::derived::{Stream, TaskListLength, TimeLeft};
use sluice_model::grammar::{Megabytes, TimeLimit};
use sluice_model::{Component, JobState, MemoryRule, SetAside};

use super::jobs::JobRow;
use crate::columns::{Catalog, Cell, Column, Key, column, field};

/// Slurm cuts a job's id here unless `SLURM_BITSTR_LEN` is set.
const USUAL_ID_BYTES: usize = 31;

pub const CATALOG: Catalog<JobRow> = Catalog {
    columns: COLUMNS,
    all: "%a|%b|%c|%d|%e|%f|%g|%h|%i|%j|%k|%l|%m|%n|%o|%p|%q|%r|%t|%u|%v|%w|%x|%y|%z|\
          %A|%B|%C|%D|%E|%F|%G|%H|%I|%J|%K|%L|%M|%N|%O|%P|%Q|%R|%S|%T|%U|%V|%W|%X|%Y|%Z",
};

#[rustfmt::skip]
const COLUMNS: &[Column<JobRow>] = &[
    column(b'a', "Account", "ACCOUNT", |j| j.request().account.as_ref().into()),
    field("AccrueTime", "ACCRUE_TIME", |j| Cell::Time(j.accrue_time())),
    field("admin_comment", "ADMIN_COMMENT", |j| j.request().admin_comment.as_ref().into()),
    field("AllocNodes", "ALLOC_NODES", |j| (&j.request().origin.host).into()),
    field("AllocSID", "ALLOC_SID", |j| j.request().origin.session.into()),
    column(b'F', "ArrayJobId", "ARRAY_JOB_ID", |j| j.array_id().0.into()),
    column(b'K', "ArrayTaskId", "ARRAY_TASK_ID", task_list).sorted_by(|j| Key::of(task_rank(j))),
    field("AssocId", "ASSOC_ID", |_| Cell::Number(0)),
    field("BatchFlag", "BATCH_FLAG", |j| j.job.is_batch().into()),
    column(b'B', "BatchHost", "EXEC_HOST", |j| Cell::or(j.batch_host(), "n/a")),
    field("BoardsPerNode", "BOARDS_PER_NODE", |_| Cell::Number(0)),
    field("BurstBuffer", "BURST_BUFFER", |j| j.request().extras().burst_buffer.as_ref().map(|it| &it.directives).into()),
    field("BurstBufferState", "BURST_BUFFER_STATE", |j| j.job.buffer_stage().map_or(Cell::NULL, Cell::shown)),
    field("Cluster", "CLUSTER", |j| (&j.context.cluster).into()),
    field("ClusterFeature", "CLUSTER_FEATURES", |_| Cell::NULL),
    column(b'o', "Command", "COMMAND", |j| j.request().launch.command.as_ref().into()),
    column(b'k', "Comment", "COMMENT", |j| j.request().comment.as_ref().into()),
    field("Container", "CONTAINER", |j| j.request().extras().container.as_ref().into()),
    field("ContainerId", "CONTAINERID", |_| Cell::NULL),
    column(b'O', "Contiguous", "CONTIGUOUS", |j| j.resources().contiguous.into()),
    column(b'I', "Cores", "CORES_PER_SOCKET", |j| Cell::or(j.resources().cores_per_socket, "*")),
    column(b'X', "CoreSpec", "CORE_SPEC", |j| match j.resources().set_aside {
        Some(SetAside::Cores(cores)) => Cell::Number(cores.into()),
        Some(SetAside::Threads(threads)) => format!("{threads} Threads").into(),
        None => Cell::NOT_APPLICABLE,
    }),
    field("CPUsPerTask cpus-per-task", "CPUS_PER_TASK", |j| j.demand.cpus_per_task.into()),
    field("cpus-per-tres", "CPUS_PER_TRES", |j| Cell::or(j.cpus_per_tres(), "N/A")),
    field("CronJob", "CRON_JOB", |_| "No".into()),
    field("Deadline", "DEADLINE", |j| Cell::Time(j.request().deadline)),
    field("DelayBoot", "DELAY_BOOT", |_| Cell::Span(Duration::ZERO)),
    column(b'E', "Dependency", "DEPENDENCY", |j| j.dependency_text().into()),
    field("DerivedEC", "DERIVED_EC", |j| Cell::shown(j.derived_exit_code())),
    field("EligibleTime", "ELIGIBLE_TIME", |j| Cell::Time(j.eligible_time())),
    column(b'e', "EndTime", "END_TIME", end_time).sorted_by(end_rank),
    column(b'x', "ExcNodes", "EXC_NODES", |j| Cell::Hosts(text(&j.resources().excluded_nodes).unwrap_or_default())),
    field("exit_code", "EXIT_CODE", |j| Cell::shown(j.exit_code())),
    column(b'f', "Feature", "FEATURES", |j| text(&j.features()).into()),
    column(b'G', "GroupId", "GROUP", |j| j.job.owner().gid.0.into()),
    column(b'g', "GroupName", "GROUP", |j| (&j.job.owner().group_name).into()),
    field("HetJobId", "HET_JOB_ID", |j| of_component(j, |component| component.leader.0.into())),
    field("HetJobIdSet", "HET_JOB_ID_SET", |j| of_component(j, |component| component.id_set().into())),
    field("HetJobOffset", "HET_JOB_OFFSET", |j| of_component(j, |component| component.offset.into())),
    column(b'i', "JobArrayId", "JOBID", id).sorted_by(|j| Key::Numbers(j.array_id().0.into(), task_rank(j).into(), 0)),
    column(b'A', "JobId", "JOBID", |j| j.job.id.0.into()),
    field("LastSchedEval", "LAST_SCHED_EVAL", |j| j.job.run().map_or(j.job.submitted, |run| run.started).into()),
    column(b'W', "Licenses", "LICENSES", |j| text(&j.resources().licences).into()),
    field("LicensesAlloc", "LICENSES_ALLOC", |j| j.allocated_licences().into()),
    field("MaxCPUs", "MAX_CPUS", |j| j.cpu_count().into()),
    field("MaxNodes", "MAX_NODES", max_nodes),
    field("mem-per-tres", "MEM_PER_TRES", |j| Cell::or(j.memory_per_tres(), "N/A")),
    field("MCSLabel", "MCSLABEL", |j| j.request().resources.mcs_label.as_ref().into()),
    column(b'c', "MinCPUs", "MIN_CPUS", |j| j.demand.min_cpus_per_node.into()),
    column(b'm', "MinMemory", "MIN_MEMORY", min_memory),
    field("MinTime", "TIME_MIN", |j| j.request().time_min.map_or(Cell::Span(Duration::ZERO), Cell::Limit)),
    column(b'd', "MinTmpDisk", "MIN_TMP_DISK", |j| Cell::Memory(j.resources().tmp_disk.unwrap_or_default())),
    column(b'j', "Name", "NAME", |j| (&j.request().name).into()),
    field("Network", "NETWORK", |j| j.request().network.as_ref().into()),
    column(b'y', "Nice", "NICE", |j| j.request().nice.unwrap_or(0).into()),
    column(b'N', "NodeList", "NODELIST", node_list).of_hosts().sorted_by(first_node),
    field("NTPerCore", "NTASKS_PER_CORE", |j| Cell::or(j.resources().tasks_per_core, "N/A")),
    field("NTPerNode", "NTASKS_PER_NODE", |j| j.resources().tasks_per_node.unwrap_or(0).into()),
    field("NTPerSocket", "NTASKS_PER_SOCKET", |j| Cell::or(j.resources().tasks_per_socket, "N/A")),
    field("NTPerBoard", "NTASKS_PER_BOARD", |_| Cell::Number(0)),
    column(b'C', "NumCPUs", "CPUS", |j| j.cpu_count().into()),
    column(b'D', "NumNodes", "NODES", |j| j.node_count().into()),
    field("NumTasks", "TASKS", |j| j.task_count().into()),
    field("Origin", "ORIGIN", |_| "NA".into()),
    field("OriginRaw", "ORIGIN_RAW", |_| "NA".into()),
    column(b'h', "OverSubscribe", "OVER_SUBSCRIBE", |j| j.over_subscribe().into()),
    column(b'P', "Partition", "PARTITION", |j| Cell::list(j.partitions(), "(null)")),
    field("PendingTime", "PENDING_TIME", pending_seconds),
    field("PreemptTime", "PREEMPT_TIME", |j| j.job.run().and_then(|run| run.preemption).map_or(Cell::NOT_APPLICABLE, |it| it.at.into())),
    field("Prefer", "PREFER", |j| text(&j.resources().prefer).into()),
    column(b'p', "Priority", "PRIORITY", priority_fraction).sorted_by(priority_rank),
    column(b'Q', "PriorityLong", "PRIORITY", |j: &JobRow| j.priority.into()).sorted_by(priority_rank),
    field("Profile", "PROFILE", |j| j.request().extras().profile.map_or("NotSet".into(), Cell::shown)),
    column(b'q', "QOS", "QOS", |j| j.job.qos().into()),
    column(b'r', "Reason", "REASON", |j| reasons(j).into()),
    column(b'R', "ReasonList", "NODELIST(REASON)", reason_or_nodes).of_hosts(),
    field("Reboot", "REBOOT", |j| Cell::Number(j.request().reboot.into())),
    column(b'n', "ReqNodes", "REQ_NODES", |j| Cell::Hosts(text(&j.resources().required_nodes).unwrap_or_default())),
    field("ReqSwitch", "REQ_SWITCH", |j| Cell::Number(j.resources().switches.map_or(0, |it| it.leaves.into()))),
    field("Requeue", "REQUEUE", |j| j.may_requeue.into()),
    column(b'v', "Reservation", "RESERVATION", |j| Cell::list(j.job.reservations(), "(null)")),
    field("ResizeTime", "RESIZE_TIME", |_| Cell::NOT_APPLICABLE),
    field("RestartCnt", "RESTART_COUNT", |j| j.job.restarts.into()),
    column(b'Y', "SchedNodes", "SCHEDNODES", |j: &JobRow| Cell::Hosts(j.expected_nodes.as_ref().map_or("(null)".into(), |nodes| nodes.to_string()))).of_hosts(),
    column(b'z', "SCT", "S:C:T", sockets_cores_threads),
    field("SegmentSize", "SEGMENT_SIZE", |j| Cell::Number(j.resources().segment.map_or(0, |it| it.get().into()))),
    field("SiblingsActive", "ACTIVE_SIBLINGS", |_| "NA".into()),
    field("SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", |_| "NA".into()),
    field("SiblingsViable", "VIABLE_SIBLINGS", |_| "NA".into()),
    // The misspelling is Slurm's.
    field("SiblingsViableRaw", "VIALBLE_SIBLINGS_RAW", |_| "NA".into()),
    column(b'H', "Sockets", "SOCKETS_PER_NODE", |j| Cell::or(j.resources().sockets_per_node, "*")),
    field("SPerBoard", "SOCKETS_PER_BOARD", |_| Cell::Number(0)),
    column(b'S', "StartTime", "START_TIME", |j: &JobRow| Cell::Time(j.start_time(j.context.now))).sorted_by(start_rank),
    column(b'T', "State", "STATE", |j| j.job.state().name().into()),
    column(b't', "StateCompact", "ST", |j| j.job.state().code().into()),
    field("StdErr", "STDERR", |j| j.context.stream(&j.job, j.task(), Stream::Error).into()),
    field("StdIn", "STDIN", |j| j.context.stream(&j.job, j.task(), Stream::Input).into()),
    field("StdOut", "STDOUT", |j| j.context.stream(&j.job, j.task(), Stream::Output).into()),
    column(b'V', "SubmitTime", "SUBMIT_TIME", |j| j.job.submitted.into()),
    field("system_comment", "SYSTEM_COMMENT", |j| j.system_comment().into()),
    column(b'J', "Threads", "THREADS_PER_CORE", |j| Cell::or(j.resources().threads_per_core, "*")),
    column(b'L', "TimeLeft", "TIME_LEFT", time_left),
    column(b'l', "TimeLimit", "TIME_LIMIT", |j| Cell::Limit(j.time_limit)),
    column(b'M', "TimeUsed", "TIME", |j| Cell::Span(j.run_time(j.context.now))),
    field("tres-alloc tres", "TRES_ALLOC", |j| Cell::shown(j.allocated_tres().unwrap_or(&j.requested_tres))),
    field("tres-bind", "TRES_BIND", |j| Cell::or(j.resources().gres.tres_bind(), "N/A")),
    field("tres-freq", "TRES_FREQ", |j| Cell::or(j.resources().gres.tres_freq(), "N/A")),
    field("tres-per-job", "TRES_PER_JOB", |j| Cell::or(j.resources().gres.tres_per_job(), "N/A")),
    column(b'b', "tres-per-node gres", "TRES_PER_NODE", |j| Cell::or(j.resources().gres.tres_per_node(), "N/A")),
    field("tres-per-socket", "TRES_PER_SOCKET", |j| Cell::or(j.resources().gres.tres_per_socket(), "N/A")),
    field("tres-per-task", "TRES_PER_TASK", |j| Cell::or(j.tres_per_task(), "N/A")),
    column(b'U', "UserId", "UID", |j| j.job.owner().uid.0.into()),
    column(b'u', "UserName", "USER", |j| (&j.job.owner().name).into()),
    field("Wait4Switch", "WAIT4SWITCH", |j| Cell::Span(j.resources().switches.map_or(Duration::ZERO, |it| it.patience))),
    column(b'w', "WCKey", "WCKEY", |j| j.request().wckey.as_ref().into()),
    column(b'Z', "WorkDir", "WORK_DIR", |j| (&j.request().launch.work_dir).into()),
];

fn text(value: &Option<impl Display>) -> Option<String> {
    value.as_ref().map(ToString::to_string)
}

fn id(row: &JobRow) -> Cell<'_> {
    let length = row.context.task_list_length;
    let mut id = row.display_id_of(row.part.as_ref(), length).to_string();
    if length == TaskListLength::Usual {
        id.truncate(USUAL_ID_BYTES);
    }
    id.into()
}

fn task_list(row: &JobRow) -> Cell<'_> {
    Cell::or(row.part.as_ref().map(|part| row.task_list(&part.tasks, row.context.task_list_length)), "N/A")
}

/// A line of many tasks follows those of one.
fn task_rank(row: &JobRow) -> u32 {
    row.task().unwrap_or(u32::MAX)
}

fn start_rank(row: &JobRow) -> Key<'_> {
    row.start_time(row.context.now).map_or(Key::Last(row.job.id.0), Key::of)
}

fn never_ends(row: &JobRow) -> bool {
    row.start_time(row.context.now).is_some() && row.end_time(row.context.now).is_none()
}

fn end_time(row: &JobRow) -> Cell<'_> {
    if never_ends(row) { "NONE".into() } else { Cell::Time(row.end_time(row.context.now)) }
}

fn end_rank(row: &JobRow) -> Key<'_> {
    if never_ends(row) { Key::of(u64::MAX) } else { end_time(row).into() }
}

fn time_left(row: &JobRow) -> Cell<'_> {
    match row.time_left(row.context.now) {
        TimeLeft::Left(time) => Cell::Span(time),
        TimeLeft::Unlimited => Cell::Limit(TimeLimit::Unlimited),
        overdue @ TimeLeft::Overdue => Cell::shown(overdue),
    }
}

fn pending_seconds(row: &JobRow) -> Cell<'_> {
    let now = row.context.now;
    let until = row.start_time(now).filter(|_| !row.job.is_pending()).unwrap_or(now);
    Cell::Number(until.seconds().saturating_sub(row.job.submitted.seconds()).max(0))
}

fn max_nodes(row: &JobRow) -> Cell<'_> {
    let asked = row.resources().nodes.as_ref().and_then(|count| count.max).filter(|_| row.job.run().is_none());
    asked.map_or_else(|| row.node_count(), u64::from).into()
}

fn min_memory(row: &JobRow) -> Cell<'_> {
    let by_rule = row.memory_rule().map(|(MemoryRule::PerNode(size) | MemoryRule::PerCpu(size))| size);
    Cell::Memory(row.memory_per_gpu().or(by_rule).unwrap_or(Megabytes(0)))
}

fn node_list(row: &JobRow) -> Cell<'_> {
    Cell::Hosts(row.node_list().to_string())
}

/// Jobs without nodes follow the others.
fn first_node(row: &JobRow) -> Key<'_> {
    row.shares().next().map_or(Key::of(row.job.id.0), |share| Key::host(&share.node))
}

fn priority_fraction(row: &JobRow) -> Cell<'_> {
    format!("{:.14}", f64::from(row.priority) / f64::from(u32::MAX)).into()
}

fn priority_rank(row: &JobRow) -> Key<'_> {
    Key::Numbers(row.place.as_ref().map_or(0, |(_, tier)| (*tier).into()), row.priority.into(), 0)
}

fn reasons(row: &JobRow) -> String {
    row.other_reasons.iter().fold(row.reason.to_string(), |text, reason| format!("{text},{reason}"))
}

fn reason_or_nodes(row: &JobRow) -> Cell<'_> {
    use JobState::{Deadline, Failed, OutOfMemory, Timeout};
    if row.job.is_pending() || matches!(row.job.state(), Failed | Timeout | OutOfMemory | Deadline) {
        format!("({})", reasons(row)).into()
    } else {
        node_list(row)
    }
}

fn sockets_cores_threads(row: &JobRow) -> Cell<'_> {
    let wanted = row.resources();
    let counts = [wanted.sockets_per_node, wanted.cores_per_socket, wanted.threads_per_core];
    counts.map(|count| text(&count).unwrap_or_else(|| "*".into())).join(":").into()
}

fn of_component(row: &JobRow, cell: fn(Component) -> Cell<'static>) -> Cell<'_> {
    row.job.component.map_or(Cell::NOT_APPLICABLE, cell)
}
