//! `job_info`: a job as the controller holds it.

use std::ops::Deref;
use std::rc::Rc;

use sluice_config::Settings;
use sluice_model::derived::{Stream, TaskListLength};
use sluice_model::grammar::{PatternValues, TimeLimit};
use sluice_model::message::{DetailedJob, JobView, NodeGeometry};
use sluice_model::{
    ArrayTasks, CoreBinding, Hold, JobRequest, LaunchRequest, MemoryRule, Name, Phase, Reason, ResourceRequest, Run,
    SetAside, Sharing, StepNumber, Text, Timestamp, TresKind,
};

use super::optional::Nullable;
use super::resources::{Resources, SelectType, select_types};
use super::words::{ExclusiveWord, JobFlag, MailWord, Profile, SharedWord, ShowFlag};
use crate::Version::{V41, V42, V43};
use crate::outcome::{ExitView, StateWord};
use crate::shape::{Amount, Table, Vocabulary, object};

/// What Slurm shows as `thread_spec` of a job that sets nothing aside.
const NO_THREAD_SPEC: u32 = 32_766;

/// What the jobs of one list have in common.
pub struct Site {
    cluster: Name,
    now: Timestamp,
    pub select_types: Vec<SelectType>,
}

impl Site {
    pub fn new(settings: &Settings) -> Self {
        Self { cluster: settings.cluster_name.clone(), now: Timestamp::now(), select_types: select_types(settings) }
    }
}

pub struct JobInfo {
    view: JobView,
    pub geometries: Vec<NodeGeometry>,
    pub site: Rc<Site>,
}

impl Deref for JobInfo {
    type Target = JobView;

    fn deref(&self) -> &JobView {
        &self.view
    }
}

impl JobInfo {
    pub fn new(DetailedJob { view, geometries }: DetailedJob, site: Rc<Site>) -> Self {
        Self { view, geometries, site }
    }

    fn request(&self) -> &JobRequest {
        self.job.request()
    }

    fn asked(&self) -> &ResourceRequest {
        &self.request().resources
    }

    fn launch(&self) -> &LaunchRequest {
        &self.request().launch
    }

    fn last_switch(&self) -> Option<(&Run, Timestamp)> {
        self.job.run().and_then(|run| Some((run, run.suspended_since.or(run.last_resumed)?)))
    }

    fn sharing(&self) -> Option<Sharing> {
        if self.over_subscribe() == "NO" { Some(Sharing::Exclusive) } else { self.asked().sharing }
    }

    fn path(&self, stream: Stream) -> Option<Text> {
        let values = PatternValues {
            step: Some(StepNumber::Batch),
            host: self.batch_host(),
            node_index: Some(0),
            task: Some(0),
            ..self.job.pattern_values()
        };
        self.job.stream_path(stream, &values)
    }

    fn flags(&self) -> Vec<JobFlag> {
        let (job, request, asked, gres) = (&self.job, self.request(), self.asked(), &self.asked().gres);
        let flags = [
            (request.kill_on_invalid_dependency == Some(true), JobFlag::KILL_INVALID_DEPENDENCY),
            (request.kill_on_invalid_dependency == Some(false), JobFlag::NO_KILL_INVALID_DEPENDENCY),
            (gres.core_binding == Some(CoreBinding::Enforced), JobFlag::GRES_BINDING_ENFORCED),
            (asked.spread, JobFlag::SPREAD_JOB),
            (asked.use_min_nodes, JobFlag::PREFER_MINIMUM_NODE_COUNT),
            (job.component.is_some(), JobFlag::HETEROGENEOUS_JOB),
            (asked.tasks.is_some(), JobFlag::EXACT_TASK_COUNT_REQUESTED),
            (asked.cpus_per_task.is_some(), JobFlag::EXACT_CPU_COUNT_REQUESTED),
            (job.run().is_some() && request.charge.association.is_some(), JobFlag::ACCRUE_COUNT_CLEARED),
            (gres.core_binding == Some(CoreBinding::Disabled), JobFlag::GRES_BINDING_DISABLED),
            (matches!(job.phase, Phase::Running(_)), JobFlag::JOB_WAS_RUNNING),
            (asked.memory.is_some(), JobFlag::EXACT_MEMORY_REQUESTED),
            (request.has_default_account, JobFlag::USING_DEFAULT_ACCOUNT),
            (request.has_default_partition, JobFlag::USING_DEFAULT_PARTITION),
            (request.charge.is_default_qos || request.qos.is_none(), JobFlag::USING_DEFAULT_QOS),
            (request.wckey.as_ref().is_none_or(|key| key.starts_with('*')), JobFlag::USING_DEFAULT_WCKEY),
            (job.is_pending() && (job.hold.is_some() || job.awaited.is_some()), JobFlag::DEPENDENT),
            (request.has_default_partition, JobFlag::PARTITION_ASSIGNED),
            (job.run().is_some_and(|run| run.is_backfilled), JobFlag::BACKFILL_ATTEMPTED),
            (request.step_manager, JobFlag::STEPMGR_ENABLED),
            (gres.one_task_per_sharing == Some(true), JobFlag::GRES_ONE_TASK_PER_SHARING),
            (gres.one_task_per_sharing == Some(false), JobFlag::GRES_MULTIPLE_TASKS_PER_SHARING),
        ];
        flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect()
    }
}

/// The one word for a reason that `squeue` spells out.
fn reason_word(reason: &Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::Held(Hold::Requeued | Hold::RequeuedAsSpecialExit | Hold::NoLoginEnvironment | Hold::LaunchFailed) => {
            "JobHeldUser"
        }
        Reason::RequiredNodesUnavailable(_) | Reason::ReservedForMaintenance | Reason::ReservedForOthers => {
            "ReqNodeNotAvail"
        }
        Reason::NodesUnavailable => "Resources",
        Reason::RaisedSignal(_) => "RaisedSignal",
        Reason::QosNotAllowed(..) => "QOSNotAllowed",
        Reason::NotInGroup(..) => "PartitionConfig",
        Reason::ReservationDeleted(_) => "ReservationDeleted",
        _ => return None,
    })
}

/// Where a held job names no count of nodes, Slurm shows its estimate as a range unless the tasks have a shape.
pub fn most_nodes(view: &JobView) -> Option<u32> {
    let resources = &view.job.request().resources;
    let per_part = resources.tasks_per_node.or(resources.tasks_per_socket).or(resources.tasks_per_core);
    let is_shapeless =
        view.job.hold.is_some() && per_part.is_none() && resources.cpus_per_task.is_none_or(|cpus| cpus == 1);
    let most = resources.nodes.as_ref().map_or(is_shapeless.then_some(view.demand.nodes), |nodes| nodes.max);
    most.filter(|_| view.job.is_pending())
}

pub fn small(count: u32) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}

pub fn minutes(limit: TimeLimit) -> Amount<u32> {
    match limit {
        TimeLimit::Minutes(minutes) => Amount::Is(minutes.get()),
        TimeLimit::Unlimited => Amount::Infinite,
    }
}

fn total(count: u64) -> Amount<u32> {
    Amount::Is(count.try_into().unwrap_or(u32::MAX))
}

fn or_zero(count: Option<u32>) -> Amount<u32> {
    Amount::Is(count.unwrap_or(0))
}

fn spelt(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

object!(shows JobInfo, "job_info", "A job, or the waiting tasks of an array.", |t: &mut Table<JobInfo>| {
    identity(t);
    state(t);
    times(t);
    sizes(t);
    needs(t);
    launch(t);
    extensions(t);
    lacking(t);
});

fn identity(t: &mut Table<JobInfo>) {
    t.shows("job_id", "The job's own id", |it| it.job.id.0);
    t.shows("name", "Its name", |it| it.request().name.clone());
    t.shows("cluster", "The cluster that holds it", |it| it.site.cluster.clone());
    t.shows("user_id", "Its owner's id", |it| it.job.owner().uid.0);
    t.shows("user_name", "Its owner", |it| it.job.owner().name.clone());
    t.shows("group_id", "Its group's id", |it| it.job.owner().gid.0);
    t.shows("group_name", "Its group", |it| it.job.owner().group_name.clone());
    t.shows("account", "The account that is charged", |it| it.request().account.clone());
    t.shows("association_id", "The association that is charged", |it| it.request().charge.association.map(|id| id.0));
    t.shows("qos", "Its quality of service", |it| it.job.qos().cloned());
    t.shows("wckey", "Its workload key", |it| it.request().wckey.clone());
    t.shows("allocating_node", "The host that it was submitted from", |it| it.request().origin.host.clone());
    t.shows("comment", "The owner's note", |it| it.request().comment.clone());
    t.shows("admin_comment", "An administrator's note", |it| it.request().admin_comment.clone());
    t.shows("extra", "More text that is kept with it", |it| it.request().extra.clone());
    t.shows("array_job_id", "Its array, or 0", |it| or_zero(it.job.array.as_ref().map(|part| part.array.0)));
    t.shows("array_task_id", "Its index, if it is one task", |it| Amount::from(it.job.array_task()));
    t.shows("array_max_tasks", "The most tasks that run at once, or 0", |it| {
        or_zero(it.array.as_ref().and_then(|array| array.throttle).map(u32::from))
    });
    t.shows("array_task_string", "The indices, if it stands for tasks that wait", |it| {
        let tasks = it.job.array.as_ref().map(|part| &part.tasks).filter(|tasks| matches!(tasks, ArrayTasks::Many(_)));
        tasks.map(|tasks| it.task_list(tasks, TaskListLength::Unlimited))
    });
    t.shows("het_job_id", "The first component's id, or 0", |it| or_zero(it.job.component.map(|part| part.leader.0)));
    t.shows("het_job_id_set", "The ids of all components", |it| it.job.component.map(|part| part.id_set()));
    t.shows("het_job_offset", "Its place among the components", |it| or_zero(it.job.component.map(|part| part.offset)));
}

fn state(t: &mut Table<JobInfo>) {
    t.shows("job_state", "The state, and then its flags", |it| StateWord::of_job(&it.job));
    t.shows("state_reason", "Why it waits, or why it ended", |it| {
        reason_word(&it.reason).map_or_else(|| it.reason.to_string(), Into::into)
    });
    t.shows("state_description", "The reason at length", |it| reason_word(&it.reason).map(|_| it.reason.to_string()));
    t.shows("flags", "Options and facts that have no field", JobInfo::flags);
    t.shows("hold", "Whether it is held", |it| it.job.hold.is_some());
    t.shows("priority", "Higher starts earlier; 0 is held", |it| Amount::Is(it.priority));
    t.shows("priority_by_partition", "For a job that waits in several", |it| {
        it.priorities.iter().map(|(name, priority)| PartitionPriority(name.clone(), *priority)).collect::<Vec<_>>()
    })
    .since(V42);
    t.shows("nice", "What is taken off the priority", |it| it.request().nice);
    t.shows("dependency", "What it still waits for", |it| it.dependency_text());
    t.shows("requeue", "Whether it may be run again", |it| it.may_requeue);
    t.shows("restart_cnt", "How often it was requeued", |it| it.job.restarts);
    t.shows("exit_code", "How the script ended", |it| ExitView(Some(it.exit_code())));
    t.shows("derived_exit_code", "The highest exit of its steps", |it| ExitView(Some(it.derived_exit_code())));
    t.shows("failed_node", "The node whose loss ended it", |it| {
        it.job.run().and_then(|run| run.trail.failed_node.clone())
    });
}

struct PartitionPriority(Name, u32);

object!(shows PartitionPriority, "part_prio", "A job's priority in one partition.", |t: &mut Table<PartitionPriority>| {
    t.shows_part("partition", "The partition", |it| &it.0);
    t.shows("priority", "The priority there", |it| it.1);
});

fn times(t: &mut Table<JobInfo>) {
    t.shows("submit_time", "When it was submitted", |it| Amount::time(it.job.submitted));
    t.shows("eligible_time", "From when it could be scheduled", |it| Amount::time(it.eligible_time()));
    t.shows("accrue_time", "From when its age counts", |it| Amount::time(it.accrue_time()));
    t.shows("start_time", "Its start, actual or expected", |it| Amount::time(it.start_time(it.site.now)));
    t.shows("end_time", "Its end, actual or expected", |it| {
        Amount::time(it.end_time(it.site.now).or(it.job.run().map(Run::planned_end)))
    });
    t.shows("deadline", "When it has to be over", |it| Amount::time(it.request().deadline));
    t.shows("time_limit", "In minutes", |it| minutes(it.time_limit));
    t.shows("time_minimum", "The shortest limit that will do, in minutes", |it| {
        it.request().time_min.map_or(Amount::Is(0), minutes)
    });
    t.shows("last_sched_evaluation", "When it started, or else joined the queue", |it| {
        Amount::time(
            it.job.run().map(|run| run.started).or(it.job.eligible).unwrap_or(it.job.submitted).min(it.site.now),
        )
    });
    t.shows("preemptable_time", "From when it can be preempted", |it| Amount::time(it.preemptable_from));
    t.shows("preempt_time", "When it was preempted", |it| {
        Amount::time(it.job.run().and_then(|run| run.preemption).map(|preemption| preemption.at))
    });
    t.shows("suspend_time", "When it was last suspended or resumed", |it| {
        Amount::time(it.last_switch().map(|(_, at)| at))
    });
    t.shows("pre_sus_time", "How many seconds it had run by then", |it| {
        Amount::Is(it.last_switch().map_or(0, |(run, at)| run.time_used(at).as_secs()))
    });
    t.shows("resize_time", "When it last shrank", |it| Amount::time(it.job.run().and_then(|run| run.trail.resized)));
}

fn sizes(t: &mut Table<JobInfo>) {
    t.shows("partition", "Where it runs, or may run", |it| it.job.partitions().join(","));
    t.shows("resv_name", "Its reservations", |it| it.job.reservations().join(","));
    t.shows("nodes", "Its nodes, as a host list", |it| it.node_list().to_string());
    t.shows("scheduled_nodes", "The nodes that it is booked on", |it| spelt(it.expected_nodes.as_ref()));
    t.shows("batch_host", "Where the script runs", |it| spelt(it.batch_host()));
    t.shows("node_count", "The number of nodes", |it| total(it.node_count()));
    t.shows("max_nodes", "The most nodes that a waiting job takes, or 0", |it| or_zero(most_nodes(it)));
    t.shows("job_size_str", "The numbers of nodes that will do", |it| {
        const MOST_LISTED: usize = 1 << 16;
        let sizes = it.asked().nodes.iter().flat_map(|nodes| &nodes.sizes).flat_map(|sizes| sizes.iter());
        sizes.take(MOST_LISTED).map(|size| size.to_string()).collect::<Vec<_>>()
    });
    t.shows("cpus", "The number of CPUs", |it| total(it.cpu_count()));
    t.shows("max_cpus", "Always 0", |_| or_zero(None));
    t.shows("tasks", "The number of tasks", |it| total(it.task_count()));
    t.shows("cpus_per_task", "CPUs for each task", |it| {
        Amount::Is(small(it.job.run().map_or(it.demand.cpus_per_task, |run| run.allocation.cpus_per_task)))
    });
    t.shows("tres_req_str", "What it asked for", |it| it.requested_tres.to_string());
    t.shows("tres_alloc_str", "What it was given", |it| spelt(it.allocated_tres()));
    t.shows("billable_tres", "What it is billed for", |it| {
        let bill = it.job.run().map(|run| &run.bill);
        Amount::from(
            bill.map(|bill| bill.tres.amount(&TresKind::Billing) as f64 + bill.billing_fraction.unwrap_or(0.0)),
        )
    });
    t.shows("job_resources", "Its cores and memory on each node", |it| Nullable(Resources::of(it)));
    t.shows("gres_detail", "Its generic resources on each node", |it| {
        let has_any = it.shares().any(|share| !share.gres.is_empty());
        it.shares().filter(|_| has_any).map(|share| it.gres_detail(share)).collect::<Vec<_>>()
    });
    t.shows("licenses_allocated", "The licences that it holds", |it| it.allocated_licences()).since(V43);
}

fn needs(t: &mut Table<JobInfo>) {
    t.shows("required_nodes", "Nodes that it has to get", |it| spelt(it.asked().required_nodes.as_ref()));
    t.shows("excluded_nodes", "Nodes that it keeps off", |it| spelt(it.asked().excluded_nodes.as_ref()));
    t.shows("features", "What its nodes have to have", |it| spelt(it.features()));
    t.shows("prefer", "What its nodes should have", |it| spelt(it.asked().prefer.as_ref()));
    t.shows("licenses", "The licences that it asked for", |it| spelt(it.asked().licences.as_ref()));
    t.shows("network", "The text of --network", |it| it.request().network.clone());
    t.shows("contiguous", "Whether its nodes have to be neighbours", |it| it.asked().contiguous);
    t.shows("memory_per_cpu", "In megabytes", |it| match it.memory_rule() {
        Some(MemoryRule::PerCpu(size)) => Amount::Is(size.0),
        _ => Amount::Unset,
    });
    t.shows("memory_per_node", "In megabytes; 0 is all of it", |it| match it.memory_rule() {
        Some(MemoryRule::PerCpu(_)) => Amount::Unset,
        Some(MemoryRule::PerNode(size)) => Amount::Is(size.0),
        None => Amount::Is(0),
    });
    t.shows("minimum_cpus_per_node", "The fewest CPUs on a node", |it| Amount::Is(small(it.demand.min_cpus_per_node)));
    t.shows("minimum_tmp_disk_per_node", "In megabytes", |it| total(it.asked().tmp_disk.unwrap_or_default().0));
    t.shows("sockets_per_node", "The fewest sockets on a node", |it| {
        Amount::from(it.asked().sockets_per_node.map(small))
    });
    t.shows("cores_per_socket", "The fewest cores in a socket", |it| {
        Amount::from(it.asked().cores_per_socket.map(small))
    });
    t.shows("threads_per_core", "The threads that it uses of a core", |it| {
        Amount::from(it.asked().threads_per_core.map(small))
    });
    t.shows("tasks_per_node", "Tasks on each node, or 0", |it| Amount::Is(it.asked().tasks_per_node.map_or(0, small)));
    t.shows("tasks_per_socket", "The most tasks on a socket", |it| {
        Amount::or_infinite(it.asked().tasks_per_socket.map(small))
    });
    t.shows("tasks_per_core", "The most tasks on a core", |it| {
        Amount::or_infinite(it.asked().tasks_per_core.map(small))
    });
    t.shows("tasks_per_tres", "Tasks for each GPU, or 0", |it| {
        Amount::Is(it.asked().gres.tasks_per_gpu.map_or(0, small))
    });
    t.shows("core_spec", "Cores of each node that it leaves to the system", |it| match it.asked().set_aside {
        Some(SetAside::Cores(cores)) => cores,
        _ => 0,
    });
    t.shows("thread_spec", "Threads of each node that it leaves to the system", |it| match it.asked().set_aside {
        Some(SetAside::Threads(threads)) => threads,
        Some(SetAside::Cores(_)) => 0,
        None => NO_THREAD_SPEC,
    });
    t.shows("shared", "Whom it shares its nodes with", |it| {
        Vec::from_iter(it.sharing().map(|sharing| match sharing {
            Sharing::Exclusive => SharedWord::Nothing,
            Sharing::ExclusiveUser => SharedWord::User,
            Sharing::ExclusiveMcs => SharedWord::Mcs,
            Sharing::ExclusiveTopo => SharedWord::Topo,
            Sharing::Oversubscribe => SharedWord::Oversubscribe,
        }))
    });
    t.shows("exclusive", "The same as shared, in older words", |it| {
        Vec::from_iter(it.sharing().map(|sharing| match sharing {
            Sharing::Exclusive => ExclusiveWord::Yes,
            Sharing::ExclusiveUser => ExclusiveWord::User,
            Sharing::ExclusiveMcs => ExclusiveWord::Mcs,
            Sharing::ExclusiveTopo => ExclusiveWord::Topo,
            Sharing::Oversubscribe => ExclusiveWord::No,
        }))
    })
    .until(V41);
    t.shows("oversubscribe", "Whether other jobs may be on its nodes", |it| it.sharing() != Some(Sharing::Exclusive))
        .until(V41);
    let leaves = |it: &JobInfo| it.asked().switches.map(|limit| limit.leaves);
    t.shows("minimum_switches", "The most leaf switches, or 0", leaves).until(V41);
    t.shows("required_switches", "The most leaf switches, or 0", leaves).since(V42);
    t.shows("maximum_switch_wait_time", "How many seconds it waits for so few", |it| {
        it.asked().switches.map(|limit| u32::try_from(limit.patience.as_secs()).unwrap_or(u32::MAX))
    });
    t.shows("segment_size", "Nodes in each segment, or 0", |it| it.asked().segment.map(u32::from)).since(V43);
    t.shows("tres_per_job", "Generic resources in all", |it| it.asked().gres.tres_per_job());
    t.shows("tres_per_node", "Generic resources on each node", |it| it.asked().gres.tres_per_node());
    t.shows("tres_per_socket", "Generic resources on each socket", |it| it.asked().gres.tres_per_socket());
    t.shows("tres_per_task", "CPUs and generic resources for each task", |it| it.tres_per_task());
    t.shows("cpus_per_tres", "CPUs for each GPU", |it| it.cpus_per_tres());
    t.shows("memory_per_tres", "Megabytes for each GPU", |it| it.memory_per_tres());
    t.shows("tres_bind", "How tasks are bound to devices", |it| it.asked().gres.tres_bind());
    t.shows("tres_freq", "The GPUs' clocks", |it| it.asked().gres.tres_freq());
}

fn launch(t: &mut Table<JobInfo>) {
    t.shows("batch_flag", "Whether it has a script", |it| it.job.is_batch());
    t.shows("command", "The script's path, or the program", |it| it.launch().command.clone());
    t.shows("current_working_directory", "Where it starts", |it| it.launch().work_dir.clone());
    t.shows("standard_input", "The file of input", |it| it.path(Stream::Input)).until(V42);
    t.shows("standard_output", "The file for output", |it| it.path(Stream::Output)).until(V42);
    t.shows("standard_error", "The file for errors", |it| it.path(Stream::Error)).until(V42);
    t.shows("standard_input", "The file of input, as it was given", |it| {
        it.launch().stdin.clone().or_else(|| it.path(Stream::Input))
    })
    .since(V43);
    t.shows("standard_output", "The file for output, as it was given", |it| it.launch().stdout.clone()).since(V43);
    t.shows("standard_error", "The file for errors, as it was given", |it| it.launch().stderr.clone()).since(V43);
    t.shows("stdin_expanded", "With its symbols replaced", |it| it.path(Stream::Input)).since(V43);
    t.shows("stdout_expanded", "With its symbols replaced", |it| {
        it.launch().stdout.as_ref().and_then(|_| it.path(Stream::Output))
    })
    .since(V43);
    t.shows("stderr_expanded", "With its symbols replaced", |it| {
        it.launch().stderr.as_ref().and_then(|_| it.path(Stream::Error))
    })
    .since(V43);
    t.shows("mail_type", "The events that mail is sent on", |it| {
        let types = it.request().mail_types.unwrap_or_default();
        MailWord::WORDS.iter().map(|(word, ..)| *word).filter(|word| types.contains(word.meaning())).collect::<Vec<_>>()
    });
    t.shows("mail_user", "Who gets the mail", |it| {
        it.request().mail_user.clone().unwrap_or_else(|| it.job.owner().name.as_str().into())
    });
}

fn extensions(t: &mut Table<JobInfo>) {
    t.shows("burst_buffer", "Its directives for a burst buffer", |it| {
        it.request().extras().burst_buffer.as_ref().map(|it| it.directives.clone())
    });
    t.shows("burst_buffer_state", "The stage of that", |it| it.job.buffer_stage().map(|stage| stage.to_string()));
    t.shows("container", "Its OCI bundle", |it| it.request().extras().container.clone());
    t.shows("container_id", "Its container's name", |it| it.request().extras().container_id.clone());
    t.shows("cron", "When it recurs", |it| it.request().extras().cron.as_ref().map(|entry| entry.schedule.clone()));
    t.shows("mcs_label", "Its security label", |it| it.request().resources.mcs_label.clone());
    t.shows("system_comment", "Why its burst buffer has failed", |it| it.system_comment().cloned());
    t.shows("profile", "The time series that are recorded", |it| match it.request().extras().profile {
        None => vec![Profile::NOT_SET],
        Some(sluice_model::grammar::Profile::None) => vec![Profile::NONE],
        Some(_) => vec![Profile::TASK],
    });
}

/// What no job here can have.
fn lacking(t: &mut Table<JobInfo>) {
    const EMPTY: &str = "Always empty";
    let texts = "batch_features cluster_features federation_origin federation_siblings_active \
        federation_siblings_viable selinux_context";
    for name in texts.split(' ') {
        t.shows_blank::<String>(name, EMPTY);
    }
    for name in ["cpu_frequency_minimum", "cpu_frequency_maximum", "cpu_frequency_governor"] {
        t.shows_blank::<Amount<u32>>(name, "Never set");
    }
    t.shows("delay_boot", "Always 0", |_| or_zero(None));
    t.shows("tasks_per_board", "Always 0", |_| Amount::Is(0_u16));
    t.shows_blank::<u32>("sockets_per_board", "Always 0");
    t.shows("reboot", "Whether its nodes reboot first", |it| it.request().reboot);
    t.shows_blank::<Vec<String>>("power/flags", EMPTY);
    t.shows_blank::<Vec<ShowFlag>>("show_flags", EMPTY).until(V41);
}
