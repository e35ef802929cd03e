//! A job's end as the line of `jobcomp/filetxt`, and as the variables of `jobcomp/script`.

use std::fmt::Display;

use super::span;
use sluice_model::NO_VAL;
use sluice_model::derived::Stream;
use sluice_model::grammar::{TimeFormat, TimeLimit};
use sluice_model::message::JobView;
use sluice_model::prose::or_blank;
use sluice_model::{Environment, Timestamp};

/// What a user has chosen cannot pass for further lines or fields.
fn inert(text: impl Display) -> String {
    let text = text.to_string();
    let (first, rest) =
        text.split_at(text.find(|it: char| it.is_control() || it.is_whitespace()).unwrap_or(text.len()));
    first.to_owned() + &rest.replace(|it: char| it.is_control() || it == '=', "_")
}

pub(super) fn line(view: &JobView, cluster: &str) -> String {
    let (job, request, owner, run) = (&view.job, view.job.request(), view.job.owner(), view.job.run());
    let (time, (start, end)) = (|time| TimeFormat::standard().format(time), span(view));
    let mut fields = vec![
        ("JobId", job.id.to_string()),
        ("UserId", format!("{}({})", owner.name, owner.uid)),
        ("GroupId", format!("{}({})", owner.group_name, owner.gid)),
        ("Name", inert(&request.name)),
        ("JobState", job.state().name().into()),
        ("Partition", job.partitions().join(",")),
        (
            "TimeLimit",
            if let TimeLimit::Minutes(minutes) = view.time_limit { minutes.to_string() } else { "UNLIMITED".into() },
        ),
        ("StartTime", time(start)),
        ("EndTime", time(end)),
        ("NodeList", run.map_or("(null)".into(), |_| view.node_list().to_string())),
        ("NodeCnt", view.allocated_nodes().to_string()),
        ("ProcCnt", view.allocated_cpus().to_string()),
        ("WorkDir", inert(&request.launch.work_dir)),
        ("ReservationName", inert(job.reservations().join(","))),
        ("Tres", view.requested_tres.to_string()),
        ("Account", inert(or_blank(request.account.as_ref()))),
        ("QOS", inert(or_blank(job.qos()))),
        ("WcKey", inert(or_blank(request.wckey.as_ref()))),
        ("Cluster", cluster.into()),
        ("SubmitTime", time(job.submitted)),
        ("EligibleTime", view.eligible_time().map_or("unknown".into(), time)),
    ];
    if let Some(part) = &job.array {
        fields.extend([("ArrayJobId", part.array.to_string()), ("ArrayTaskId", job.tasks().to_string())]);
    }
    if let Some(component) = job.component {
        fields.extend([("HetJobId", component.leader.to_string()), ("HetJobOffset", component.offset.to_string())]);
    }
    fields.extend([
        ("DerivedExitCode", view.derived_exit_code().to_string()),
        ("ExitCode", view.exit_code().to_string()),
    ]);
    fields.iter().map(|(name, value)| format!("{name}={value} ")).chain(["\n".into()]).collect()
}

pub(super) fn variables(view: &JobView, cluster: &str) -> Environment {
    let (job, request, owner, run) = (&view.job, view.job.request(), view.job.owner(), view.job.run());
    let (start, end) = span(view);
    let mut variables = Environment::from_iter([
        ("JOBID", job.id.to_string()),
        ("JOBSTATE", job.state().name().into()),
        ("ARRAYJOBID", job.array.as_ref().map_or(0, |part| part.array.0).to_string()),
        ("ARRAYTASKID", job.array_task().unwrap_or(NO_VAL).to_string()),
        ("UID", owner.uid.to_string()),
        ("USERNAME", owner.name.to_string()),
        ("GID", owner.gid.to_string()),
        ("GROUPNAME", owner.group_name.to_string()),
        ("ACCOUNT", or_blank(request.account.as_ref())),
        ("QOS", or_blank(job.qos())),
        ("CLUSTER", cluster.into()),
        ("PARTITION", job.partitions().join(",")),
        ("RESERVATION", job.reservations().join(",")),
        ("CONSTRAINTS", or_blank(view.features())),
        ("DEPENDENCY", or_blank(view.dependency_text())),
        ("BATCH", if job.is_batch() { "yes" } else { "no" }.into()),
        ("LIMIT", view.time_limit.padded().to_string()),
        ("SUBMIT", job.submitted.seconds().to_string()),
        ("ELIGIBLE", view.eligible_time().map_or(0, Timestamp::seconds).to_string()),
        ("START", start.seconds().to_string()),
        ("END", end.seconds().to_string()),
        ("NODES", view.node_list().to_string()),
        ("NODECNT", view.allocated_nodes().to_string()),
        ("PROCS", view.allocated_cpus().to_string()),
        ("EXITCODE", view.exit_code().to_string()),
        ("DERIVED_EC", view.derived_exit_code().to_string()),
        ("DB_FLAGS", run.map_or("None", |run| if run.is_backfilled { "SchedBackfill" } else { "SchedMain" }).into()),
        ("STATEREASONPREV", job.trail.last_block.as_ref().map_or("None".into(), |reason| reason.to_string())),
        ("PATH", sluice_daemon::script::SEARCH_PATH.into()),
    ]);
    variables.set_some("TZ", std::env::var("TZ").ok());
    variables.set_some("HETJOBID", job.component.map(|component| component.leader));
    variables.set_some("HETJOBOFFSET", job.component.map(|component| component.offset));
    variables.extend([("JOBNAME", request.name.clone()), ("WORK_DIR", request.launch.work_dir.clone())]);
    let streams = [("STDIN", Stream::Input), ("STDOUT", Stream::Output), ("STDERR", Stream::Error)];
    variables
        .extend(streams.into_iter().filter_map(|(name, it)| Some((name, job.stream_path(it, &job.pattern_values())?))));
    variables.passable()
}
