//! The keys of `update JobId=...`, and the edit that each one makes.

use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use sluice_model::grammar::{GresList, TimeLimit, local_zone, parse_duration, parse_moment};
use sluice_model::message::{Adjustment, JobEdit};
use sluice_model::{Cause, EditOperator, GresEdit, JobRequest, MemoryRule, SetAside, Sharing, SwitchLimit, Timestamp};

use super::{names, optional, optional_name, optional_text, plain_value, unsupported, value};
use crate::console::Failure;
use crate::getopt::Value;
use crate::job_options::gres_help;
use crate::scontrol::jobs::refusal_for;
use crate::scontrol::words::{self, Assignment, Keyword, abbreviates};

/// What `Nice` means without a value.
const DEFAULT_NICE: i32 = 100;

#[derive(Clone, Copy)]
pub enum Key {
    Value(fn(&Value) -> Result<JobEdit, Invalid>),
    /// For a key that also stands alone, or takes `+=` and `-=`.
    Whole(fn(&Assignment) -> Result<JobEdit, Failure>),
}

pub enum Invalid {
    /// `Invalid KEY value: VALUE`.
    Value,
    /// What Slurm's controller, which does the parsing there, refuses it with.
    Like(Cause),
    Worded(Failure),
}

type Words = &'static str;

const fn key(name: Words, shortest: usize, help: Words, edit: fn(&Value) -> Result<JobEdit, Invalid>) -> Keyword<Key> {
    Keyword::acts(name, shortest, help, Key::Value(edit))
}

pub const JOB_KEYS: &[Keyword<Key>] = &[
    key("Account", 1, "The account; empty for none", |v| Ok(JobEdit::Account(optional_name(v)))),
    key("AdminComment", 2, "An operator's note", |v| Ok(JobEdit::AdminComment(optional_text(v)))),
    key("ArrayTaskThrottle", 2, "The most tasks that run at once; 0 for any number", |v| {
        Ok(JobEdit::ArrayThrottle(NonZeroU32::new(parsed(v)?)))
    }),
    Keyword::refused("BurstBuffer", 1, "The burst buffer request"),
    Keyword::refused("Clusters", 8, "The clusters of a federation that may run the job"),
    Keyword::refused("ClusterFeatures", 8, "The features that such a cluster needs"),
    key("Comment", 3, "The owner's note", |v| Ok(JobEdit::Comment(optional_text(v)))),
    key("Contiguous", 3, "Whether the nodes have to be neighbours", |v| yes_or_no(v).map(JobEdit::Contiguous)),
    key("CoreSpec", 4, "Cores on each node that are kept for the system", |v| set_aside(v, SetAside::Cores)),
    key("CPUsPerTask", 9, "CPUs for each task", |v| parsed(v).map(JobEdit::CpusPerTask)),
    key("CpusPerTres", 9, "CPUs for each GPU: gres/gpu:COUNT", |v| {
        GresEdit::parse_per_gpu(v).map(GresEdit::CpusPerGpu).map(JobEdit::Gres).map_err(Invalid::Like)
    }),
    key("Dependency", 1, "What the job waits for; empty for nothing", |v| {
        v.parse().map(JobEdit::Dependencies).or(Err(Invalid::Like(Cause::Dependency)))
    }),
    key("Deadline", 3, "When the job has to be over", |v| moment(v).map(JobEdit::Deadline)),
    Keyword::refused("DelayBoot", 3, "How long to wait before rebooting nodes for a feature"),
    key("EligibleTime", 2, "The same as StartTime", |v| moment(v).map(JobEdit::Begin)),
    key("EndTime", 2, "When a running job's time is up", |v| moment(v).map(JobEdit::EndTime)),
    key("ExcNodeList", 3, "Nodes to keep off", |v| clearable(v, Cause::InvalidNodeName).map(JobEdit::ExcludedNodes)),
    key("Extra", 3, "Any text", |v| Ok(JobEdit::Extra(optional_text(v)))),
    key("Features", 1, "What the nodes have to have", |v| clearable(v, Cause::InvalidFeature).map(JobEdit::Constraint)),
    key("Gres", 2, "Generic resources on each node; help lists them", |v| gres(v, GresEdit::PerNode)),
    key("JobName", 4, "The job's name", |v| Ok(JobEdit::Name(v.text()))),
    key("Licenses", 1, "The licences", |v| clearable(v, Cause::InvalidLicences).map(JobEdit::Licences)),
    key("MailType", 5, "The events to send mail on", |v| {
        v.parse()
            .map(JobEdit::MailTypes)
            .map_err(|_| Invalid::Worded(Failure::plain(format_args!("Invalid MailType: {v}"))))
    }),
    key("MailUser", 5, "Who gets the mail; empty for the owner", |v| Ok(JobEdit::MailUser(optional_text(v)))),
    key("MCSLabel", 3, "The security label", |v| Ok(JobEdit::McsLabel(optional_name(v)))),
    key("MemPerTres", 5, "Memory for each GPU: gres/gpu:SIZE", |v| {
        GresEdit::parse_per_gpu(v).map(GresEdit::MemoryPerGpu).map(JobEdit::Gres).map_err(Invalid::Like)
    }),
    key("MinCPUsNode", 4, "CPUs on each node", |v| parsed(v).map(JobEdit::MinCpusPerNode)),
    key("MinMemoryCPU", 10, "Memory for each CPU", |v| parsed(v).map(MemoryRule::PerCpu).map(JobEdit::Memory)),
    key("MinMemoryNode", 10, "Memory on each node", |v| parsed(v).map(MemoryRule::PerNode).map(JobEdit::Memory)),
    key("MinTmpDiskNode", 5, "Temporary disk on each node", |v| parsed(v).map(JobEdit::TmpDisk)),
    key("Name", 2, "The same as JobName", |v| Ok(JobEdit::Name(v.text()))),
    Keyword::acts("Nice", 2, "How far to lower the priority; 100 without a value", Key::Whole(nice)),
    key("NodeList", 8, "The nodes that a running job keeps", |v| {
        v.parse().map(JobEdit::NodeList).or(Err(Invalid::Like(Cause::InvalidNodeName)))
    }),
    key("NumCPUs", 6, "CPUs in all", cpus),
    key("NumNodes", 8, "The number of nodes; a running job can only shrink", nodes),
    key("NumTasks", 8, "The number of tasks", |v| parsed(v).map(JobEdit::Tasks)),
    key("OverSubscribe", 2, "YES to share CPUs with other jobs, NO for whole nodes", sharing),
    key("Partition", 2, "The partitions to run in", |v| match names(v) {
        partitions if partitions.is_empty() => Err(Invalid::Like(Cause::InvalidPartition)),
        partitions => Ok(JobEdit::Partitions(partitions)),
    }),
    key("Priority", 2, "A fixed priority; 0 holds the job", |v| parsed(v).map(JobEdit::Priority)),
    key("Prefer", 3, "What the nodes should have", |v| clearable(v, Cause::InvalidPreference).map(JobEdit::Prefer)),
    key("QOS", 2, "The QOS; empty for none", |v| Ok(JobEdit::Qos(optional_name(v)))),
    key("Reboot", 3, "Whether the nodes reboot first", |v| yes_or_no(v).map(JobEdit::Reboot)),
    key("ReqCores", 4, "Cores on each socket", |v| parsed(v).map(JobEdit::CoresPerSocket)),
    key("ReqNodeList", 8, "Nodes to run on", |v| clearable(v, Cause::InvalidNodeName).map(JobEdit::RequiredNodes)),
    key("ReqNodes", 8, "The same as NumNodes", nodes),
    key("ReqProcs", 8, "The same as NumTasks", |v| parsed(v).map(JobEdit::Tasks)),
    key("ReqSockets", 4, "Sockets on each node", |v| parsed(v).map(JobEdit::SocketsPerNode)),
    key("ReqThreads", 4, "Threads on each core", |v| parsed(v).map(JobEdit::ThreadsPerCore)),
    key("Requeue", 4, "1 if the job may be requeued, else 0", |v| parsed(v).map(|n: u16| JobEdit::Requeue(n > 0))),
    key("ReservationName", 3, "The reservations; empty for none", |v| Ok(JobEdit::Reservations(names(v)))),
    Keyword::acts("ResetAccrueTime", 5, "Count the job's age from now", Key::Whole(|_| Ok(JobEdit::ResetAccrueTime))),
    key("Shared", 2, "The same as OverSubscribe", sharing),
    key("SiteFactor", 5, "What an operator adds to the priority", |v| Ok(JobEdit::SiteFactor(parsed(v)?))),
    key("StartTime", 2, "The earliest start", |v| moment(v).map(JobEdit::Begin)),
    key("StdErr", 4, "The file for errors; empty for the default", |v| Ok(JobEdit::Stderr(optional_text(v)))),
    key("StdIn", 4, "The file of input; empty for the default", |v| Ok(JobEdit::Stdin(optional_text(v)))),
    key("StdOut", 4, "The file for output; empty for the default", |v| Ok(JobEdit::Stdout(optional_text(v)))),
    key("Switches", 5, "N[@TIME]: the most leaf switches that the nodes may span; 0 for any number", switches),
    key("TasksPerNode", 2, "Tasks on each node", |v| parsed(v).map(JobEdit::TasksPerNode)),
    key("ThreadSpec", 4, "Threads on each node that are kept for the system", |v| set_aside(v, SetAside::Threads)),
    Keyword::acts("TimeLimit", 5, "The time limit; += and -= move it", Key::Whole(time_limit)),
    key("TimeMin", 5, "The lowest time limit that will do", |v| {
        v.parse().map(JobEdit::TimeMin).map_err(|_| Invalid::Worded(Failure::error("Invalid TimeMin value")))
    }),
    key("TresBind", 5, "How tasks are bound to devices", |v| {
        clearable(v, Cause::InvalidTres).map(GresEdit::Binding).map(JobEdit::Gres)
    }),
    key("TresFreq", 5, "The GPUs' clocks: gpu:SPEED", |v| {
        GresEdit::parse_clocks(v).map(JobEdit::Gres).map_err(Invalid::Like)
    }),
    key("TresPerJob", 8, "Generic resources for the whole job", |v| gres(v, GresEdit::PerJob)),
    key("TresPerNode", 8, "The same as Gres", |v| gres(v, GresEdit::PerNode)),
    key("TresPerSocket", 8, "Generic resources on each socket", |v| gres(v, GresEdit::PerSocket)),
    key("TresPerTask", 8, "Generic resources for each task", |v| gres(v, GresEdit::PerTask)),
    key("WCKey", 1, "The workload key", |v| Ok(JobEdit::Wckey(optional_name(v)))),
    key("wait-for-switch", 5, "How many seconds to wait for that few switches", |v| {
        parsed(v).map(|seconds: u32| JobEdit::SwitchWait(Duration::from_secs(seconds.into())))
    }),
    key("WorkDir", 2, "The working directory", |v| optional_text(v).map(JobEdit::WorkDir).ok_or(Invalid::Value)),
];

/// `jobs` is how the jobs were named, for messages.
pub fn edit(given: &Assignment, jobs: &str) -> Result<JobEdit, Failure> {
    let Some(row) = words::find(JOB_KEYS, &given.key) else { return value(given).and(Err(unsupported(given))) };
    match row.action()? {
        Key::Whole(edit) => edit(given),
        Key::Value(edit) => {
            let value = plain_value(given)?;
            edit(value).map_err(|invalid| match invalid {
                Invalid::Value => Failure::error(format_args!("Invalid {} value: {value}", row.name)),
                Invalid::Like(cause) => refusal_for(jobs, &cause.into()),
                Invalid::Worded(failure) => failure,
            })
        }
    }
}

fn parsed<T: FromStr>(value: &str) -> Result<T, Invalid> {
    value.trim().parse().or(Err(Invalid::Value))
}

fn clearable<T: FromStr>(value: &Value, cause: Cause) -> Result<Option<T>, Invalid> {
    optional(value).or(Err(Invalid::Like(cause)))
}

fn gres(value: &Value, edit: fn(GresList) -> GresEdit) -> Result<JobEdit, Invalid> {
    if value.eq_ignore_ascii_case("help") || value.eq_ignore_ascii_case("list") {
        return Err(Invalid::Worded(gres_help()));
    }
    value.parse().map(edit).map(JobEdit::Gres).or(Err(Invalid::Like(Cause::InvalidTres)))
}

fn moment(value: &Value) -> Result<Timestamp, Invalid> {
    parse_moment(value, Timestamp::now(), local_zone()).map_err(|error| Invalid::Worded(Failure::plain(error)))
}

fn yes_or_no(value: &Value) -> Result<bool, Invalid> {
    match value {
        _ if abbreviates(value, "YES", 1) => Ok(true),
        _ if abbreviates(value, "NO", 1) => Ok(false),
        _ => parsed(value).map(|number: u16| number > 0),
    }
}

fn sharing(value: &Value) -> Result<JobEdit, Invalid> {
    Ok(JobEdit::Sharing(if yes_or_no(value)? { Sharing::Oversubscribe } else { Sharing::Exclusive }))
}

/// `*` and `-1` take the amount back.
fn set_aside(value: &Value, kind: fn(u32) -> SetAside) -> Result<JobEdit, Invalid> {
    Ok(JobEdit::SetAside(if matches!(&**value, "*" | "-1") { None } else { Some(kind(parsed(value)?)) }))
}

fn switches(value: &Value) -> Result<JobEdit, Invalid> {
    let Some((leaves, wait)) = value.split_once('@') else { return Ok(JobEdit::Switches(parsed(value)?, None)) };
    let wait = parse_duration(wait).or(Err(Invalid::Value))?.unwrap_or(SwitchLimit::default().patience);
    Ok(JobEdit::Switches(parsed(leaves)?, Some(wait)))
}

fn nodes(value: &Value) -> Result<JobEdit, Invalid> {
    let invalid = |_| Invalid::Worded(Failure::error(format_args!("\"{value}\" is not a valid node count")));
    value.parse().map(JobEdit::Nodes).map_err(invalid)
}

/// Of a range, a job gets the least.
fn cpus(value: &Value) -> Result<JobEdit, Invalid> {
    let (least, most) = value.split_once('-').unwrap_or((value, value));
    let (least, most): (u32, u32) = (parsed(least)?, parsed(most)?);
    (1..=most).contains(&least).then_some(JobEdit::Cpus(least)).ok_or(Invalid::Value)
}

fn nice(given: &Assignment) -> Result<JobEdit, Failure> {
    if given.value.is_none() {
        return Ok(JobEdit::Nice(DEFAULT_NICE));
    }
    let value = plain_value(given)?;
    let nice = value.parse().ok().filter(|nice: &i32| nice.unsigned_abs() <= JobRequest::MAX_NICE);
    nice.map(JobEdit::Nice).ok_or_else(|| Failure::error(format_args!("Invalid Nice value: {value}")))
}

/// The sign may stand before the `=` or after it.
pub fn time_limit(given: &Assignment) -> Result<JobEdit, Failure> {
    let text = value(given)?.trim();
    let (operator, text) = match (given.operator, text.split_at_checked(1)) {
        (EditOperator::Set, Some(("+", rest))) => (EditOperator::Add, rest),
        (EditOperator::Set, Some(("-", rest))) => (EditOperator::Remove, rest),
        (operator, _) => (operator, text),
    };
    let minutes = || parse_duration(text).ok()??.as_secs().div_ceil(60).try_into().ok();
    let adjustment = match operator {
        EditOperator::Set => text.parse::<TimeLimit>().ok().map(Adjustment::Set),
        EditOperator::Add => minutes().map(Adjustment::AddMinutes),
        EditOperator::Remove => minutes().map(Adjustment::SubtractMinutes),
    };
    adjustment.map(JobEdit::TimeLimit).ok_or_else(|| Failure::error("Invalid TimeLimit value"))
}
