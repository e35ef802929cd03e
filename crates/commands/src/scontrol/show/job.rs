//! `show job`. Records are printed as they arrive, so a long queue takes no memory.

use std::time::Duration;

use sluice_model::derived::{Stream, TaskListLength};
use sluice_model::grammar::{HostList, Megabytes, Padded, PatternValues};
use sluice_model::message::{JobFilter, JobView, Query, Reply};
use sluice_model::{Cause, CoreBinding, MemoryRule, SetAside};
use sluice_rest::slurm::jobs::{list_jobs, most_nodes};

use super::record::{NULL, Record};
use super::{Style, visibility};
use crate::console::Failure;
use crate::getopt::Value;
use crate::scontrol::session::{Session, is_refusal, one_job};

const UNKNOWN: &str = "Unknown";

pub fn show(session: &mut Session, id: Option<&Value>) -> Result<(), Failure> {
    let malformed = || session.unless_quiet(Failure::plain("scontrol_print_job error: Invalid job id specified"));
    let named = id.map(|id| one_job(id).ok_or_else(malformed)).transpose()?;
    let filter =
        JobFilter { visibility: visibility(session, id), ..JobFilter::naming(named.iter().cloned().collect()) };
    if let Some(structured) = session.options.structured {
        return session.print(structured, |call| list_jobs(call, Some(filter), None));
    }
    let (style, length) = (Style::new(&session.options), TaskListLength::from_env());
    let shown = session.stream(Query::Jobs(filter), |reply, out| match reply {
        Reply::Job(view) => record(&view, &style, length).print(out),
        _ => Ok(()),
    })?;
    match (shown, named) {
        (Ok(0), None) => session.remark("No jobs in the system"),
        (Ok(0), Some(job)) => session.not_found("Job", job),
        (Ok(_), _) => Ok(()),
        // Slurm tells a task that an array lacks from an id that it does not know.
        (Err(error), Some(job))
            if job.tasks.is_some()
                && is_refusal(&error, Cause::InvalidJobId)
                && session.stream(Query::Jobs(JobFilter::naming(vec![job.id.into()])), |_, _| Ok(()))?.is_ok() =>
        {
            session.not_found("Job", job)
        }
        (Err(error), _) => Err(session.failed("slurm_load_jobs error", &error)),
    }
}

pub(super) fn record(view: &JobView, style: &Style, length: TaskListLength) -> Record {
    let mut record = Record::new(style.layout);
    identity(&mut record, view, length);
    state(&mut record, view, style);
    times(&mut record, view, style);
    place(&mut record, view);
    sizes(&mut record, view);
    if style.details && view.job.run().is_some() {
        shares(&mut record, view);
    }
    needs(&mut record, view);
    launch(&mut record, view);
    extras(&mut record, view);
    record.line();
    record
}

fn identity(record: &mut Record, view: &JobView, length: TaskListLength) {
    let (job, owner) = (&view.job, view.job.owner());
    record.pair("JobId", job.id);
    if let Some(part) = &job.array {
        record.pair("ArrayJobId", part.array).pair("ArrayTaskId", view.task_list(&part.tasks, length));
        record.pair_if_set("ArrayTaskThrottle", view.array.as_ref().and_then(|array| array.throttle));
    }
    if let Some(component) = job.component {
        record.pair("HetJobId", component.leader).pair("HetJobOffset", component.offset);
    }
    record.text("JobName", &job.request().name);
    record.line_if_set("HetJobIdSet", job.component.map(|component| component.id_set()));
    record.line().pair("UserId", format_args!("{}({})", owner.name, owner.uid));
    record.pair("GroupId", format_args!("{}({})", owner.group_name, owner.gid));
    record.pair_or("MCS_label", job.request().resources.mcs_label.as_ref(), "N/A");
}

fn state(record: &mut Record, view: &JobView, style: &Style) {
    let (job, request) = (&view.job, view.job.request());
    record.line().pair("Priority", view.priority).pair("Nice", request.nice.unwrap_or(0));
    record.pair_or("Account", request.account.as_ref(), NULL).pair_or("QOS", view.job.qos(), NULL);
    // A blank would end the value for those who parse it.
    record.line().pair("JobState", job.state().name()).pair("Reason", view.reason.to_string().replace(' ', "_"));
    record.pair_or("Dependency", view.dependency_text(), NULL);
    record.line().pair("Requeue", u8::from(view.may_requeue)).pair("Restarts", job.restarts);
    record
        .pair("BatchFlag", u8::from(job.is_batch()))
        .pair("Reboot", u8::from(job.request().reboot))
        .pair("ExitCode", view.exit_code());
    record.line_if_set("DerivedExitCode", style.details.then(|| view.derived_exit_code()));
}

fn times(record: &mut Record, view: &JobView, style: &Style) {
    let (job, request, run, now) = (&view.job, view.job.request(), view.job.run(), style.now);
    record.line().pair("RunTime", Padded(view.run_time(now))).pair("TimeLimit", view.time_limit.padded());
    record.pair_or("TimeMin", request.time_min.map(|limit| limit.padded()), "N/A");
    let eligible = style.time(view.eligible_time(), UNKNOWN);
    record.line().pair("SubmitTime", style.times.format(job.submitted)).pair("EligibleTime", &eligible);
    record.line().pair("AccrueTime", style.time(view.accrue_time(), UNKNOWN));
    record.line().pair("StartTime", style.time(view.start_time(now), UNKNOWN));
    record
        .pair("EndTime", style.time(view.end_time(now), UNKNOWN))
        .pair("Deadline", style.time(request.deadline, "N/A"));
    if let Some(entry) = &request.extras().cron {
        record.line().pair("CronJob", "Yes").pair("CrontabSpec", format_args!("\"{}\"", entry.schedule));
    }
    if let Some(from) = view.preemptable_from {
        record.line().pair("PreemptEligibleTime", style.times.format(from));
        record.pair("PreemptTime", style.time(run.and_then(|run| run.preemption).map(|it| it.at), "None"));
    }
    let last_switch = run.and_then(|run| run.suspended_since.or(run.last_resumed));
    let before = run.zip(last_switch).map_or(Duration::ZERO, |(run, time)| run.time_used(time));
    record.line().pair("SuspendTime", style.time(last_switch, "None")).pair("SecsPreSuspend", before.as_secs());
    let evaluated = run.map(|run| run.started).or(job.eligible).unwrap_or(job.submitted);
    record.pair("LastSchedEval", style.times.format(evaluated.min(now)));
    record.pair("Scheduler", if run.is_some_and(|run| run.is_backfilled) { "Backfill" } else { "Main" });
}

fn first_node(view: &JobView) -> Option<&str> {
    Some(&view.job.run()?.allocation.nodes.first()?.node)
}

fn place(record: &mut Record, view: &JobView) {
    let (origin, resources) = (&view.job.request().origin, &view.job.request().resources);
    record.line().list_or("Partition", view.job.partitions(), NULL);
    record.pair("AllocNode:Sid", format_args!("{}:{}", origin.host, origin.session));
    record.line().pair_or("ReqNodeList", resources.required_nodes.as_ref(), NULL);
    record.pair_or("ExcNodeList", resources.excluded_nodes.as_ref(), NULL);
    record.line().pair("NodeList", view.node_list());
    if let Some(nodes) = &view.expected_nodes {
        record.pair("SchedNodeList", nodes);
    }
    record.line_if_set("BatchHost", first_node(view));
}

fn or_any(count: Option<u32>) -> String {
    count.map_or("*".into(), |count| count.to_string())
}

fn sizes(record: &mut Record, view: &JobView) {
    let resources = &view.job.request().resources;
    let most_nodes = most_nodes(view).map(|most| format!("-{most}")).unwrap_or_default();
    record.line().pair("NumNodes", format_args!("{}{most_nodes}", view.node_count()));
    record.pair("NumCPUs", view.cpu_count()).pair("NumTasks", view.task_count());
    record.pair("CPUs/Task", view.job.run().map_or(view.demand.cpus_per_task, |run| run.allocation.cpus_per_task));
    let (cores, threads) = (or_any(resources.cores_per_socket), or_any(resources.threads_per_core));
    record.pair("ReqB:S:C:T", format_args!("0:0:{cores}:{threads}"));
    record.line().pair("ReqTRES", &view.requested_tres);
    record.line().pair_or("AllocTRES", view.allocated_tres(), NULL);
    record.line().pair("Socks/Node", or_any(resources.sockets_per_node));
    let (per_socket, per_core) = (or_any(resources.tasks_per_socket), or_any(resources.tasks_per_core));
    record
        .pair("NtasksPerN:B:S:C", format_args!("{}:0:{per_socket}:{per_core}", resources.tasks_per_node.unwrap_or(0)));
    match resources.set_aside {
        Some(SetAside::Cores(cores)) => record.pair("CoreSpec", cores),
        Some(SetAside::Threads(threads)) => record.pair("ThreadSpec", threads),
        None => record.pair("CoreSpec", "*"),
    };
}

/// Neighbouring nodes on which the job has the same share a line.
fn shares(record: &mut Record, view: &JobView) {
    record.line().pair_or("JOB_GRES", view.gres_text(), NULL);
    let shares: Vec<_> =
        view.shares().map(|share| (&share.node, (&share.cpus, share.memory, view.gres_detail(share)))).collect();
    for alike in shares.chunk_by(|left, right| left.1 == right.1) {
        let Some((_, (cpus, memory, gres))) = alike.first() else { continue };
        record.line().pair("  Nodes", alike.iter().map(|(node, _)| *node).collect::<HostList>());
        record.pair("CPU_IDs", cpus).pair("Mem", memory.0).pair("GRES", gres);
    }
}

fn needs(record: &mut Record, view: &JobView) {
    let (request, resources) = (view.job.request(), &view.job.request().resources);
    let (key, memory) = match view.memory_rule().unwrap_or(MemoryRule::PerNode(Megabytes(0))) {
        _ if let Some(size) = view.memory_per_gpu() => ("MinMemoryTRES", size),
        MemoryRule::PerNode(size) => ("MinMemoryNode", size),
        MemoryRule::PerCpu(size) => ("MinMemoryCPU", size),
    };
    record.line().pair("MinCPUsNode", view.demand.min_cpus_per_node).pair(key, memory);
    record.pair("MinTmpDiskNode", resources.tmp_disk.unwrap_or_default());
    record.line().pair_or("Features", view.features(), NULL).pair("DelayBoot", "00:00:00");
    record.line_if_set("Prefer", resources.prefer.as_ref());
    record.line_if_set("Reservation", Some(view.job.reservations().join(",")).filter(|names| !names.is_empty()));
    record.line().pair("OverSubscribe", view.over_subscribe()).pair("Contiguous", u8::from(resources.contiguous));
    record.pair_or("Licenses", resources.licences.as_ref(), NULL);
    record.pair_or("LicensesAlloc", view.allocated_licences(), NULL);
    record.text("Network", request.network.as_deref().unwrap_or(NULL.as_bytes()));
}

fn launch(record: &mut Record, view: &JobView) {
    let (job, request) = (&view.job, view.job.request());
    record.line().text("Command", request.launch.command.as_deref().unwrap_or(NULL.as_bytes()));
    record.line().text("WorkDir", &request.launch.work_dir);
    for (key, note) in [
        ("AdminComment", &request.admin_comment),
        ("SystemComment", &view.system_comment().cloned()),
        ("Comment", &request.comment),
        ("Extra", &request.extra),
    ] {
        if let Some(note) = note {
            record.line().text(key, note).blank();
        }
    }
    let values = PatternValues { host: first_node(view), ..job.pattern_values() };
    for (key, stream) in [("StdErr", Stream::Error), ("StdIn", Stream::Input), ("StdOut", Stream::Output)] {
        if let Some(path) = job.stream_path(stream, &values) {
            record.line().text(key, &path);
        }
    }
    let extras = request.extras();
    if let Some(buffer) = &extras.burst_buffer {
        record.line().text("BurstBuffer", &buffer.directives);
    }
    record.line_if_set("BurstBufferState", job.buffer_stage());
    if let Some(bundle) = &extras.container {
        record
            .line()
            .text("Container", bundle)
            .text("ContainerID", extras.container_id.as_deref().unwrap_or(NULL.as_bytes()));
    }
}

fn extras(record: &mut Record, view: &JobView) {
    let request = view.job.request();
    record.line_if_set("SegmentSize", request.resources.segment);
    let switches = request.resources.switches.map(|limit| format!("{}@{}", limit.leaves, Padded(limit.patience)));
    record.line_if_set("Switches", switches);
    // The misspelling is Slurm's.
    let kill = |kills| if kills { "KillOInInvalidDependent=Yes" } else { "KillOInInvalidDependent=No" };
    let gres = &request.resources.gres;
    let flags = [
        gres.core_binding.map(|binding| match binding {
            CoreBinding::Disabled => "GresEnforceBind=No",
            CoreBinding::Enforced => "GresEnforceBind=Yes",
        }),
        gres.one_task_per_sharing.map(|is| if is { "GresOneTaskPerSharing=Yes" } else { "GresOneTaskPerSharing=No" }),
        request.kill_on_invalid_dependency.map(kill),
        request.resources.spread.then_some("SpreadJob=Yes"),
        request.step_manager.then_some("StepMgrEnabled=Yes"),
    ];
    if let Some((key, rest)) = flags.into_iter().flatten().collect::<Vec<_>>().join(",").split_once('=') {
        record.line().pair(key, rest);
    }
    record.line_if_set("CpusPerTres", view.cpus_per_tres()).line_if_set("MemPerTres", view.memory_per_tres());
    for (key, value) in gres.lines("TresPerJob", request.resources.cpus_per_task) {
        record.line_if_set(key, value);
    }
    if let Some(types) = request.mail_types.filter(|types| !types.is_empty()) {
        let user = request.mail_user.as_deref().unwrap_or(view.job.owner().name.as_bytes());
        record.line().text("MailUser", user).pair("MailType", types);
    }
    record.line_if_set("NtasksPerTRES", gres.tasks_per_gpu);
}
