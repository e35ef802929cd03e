//! Jobs, partitions and reservations as a script reads them.

use sluice_core::Cluster;
use sluice_lua::{INFINITE, NICE_OFFSET, NO_VAL, Value};
use sluice_model::grammar::HostList;
use sluice_model::message::{JobView, PartitionView};
use sluice_model::{JobRequest, JobState, OverSubscribe, PartitionState, Roll, Timestamp, Tres, User};

use super::request;
use super::values::{joined, memory, minutes, per_cpu, per_node, seconds};

/// `slurm.jobs` is a copy, which takes about a second for so many.
const MOST_JOBS: usize = 50_000;
const FORCED: u32 = 0x8000;

/// What a request and a record both have, and no script can change.
pub(crate) fn origin(request: &JobRequest, owner: &User) -> [(&'static str, Value); 9] {
    let words = request.launch.command.iter().chain(request.launch.arguments.iter());
    let words: Vec<Value> = words.cloned().map(Value::from).collect();
    [
        ("user_id", owner.uid.0.into()),
        ("user_name", owner.name.clone().into()),
        ("group_id", owner.gid.0.into()),
        ("alloc_node", request.origin.host.clone().into()),
        ("submit_line", request.origin.command_line.clone().into()),
        ("argc", (words.len() as u64).into()),
        ("argv", Value::List(words)),
        ("cron_job", request.extras().cron.is_some().into()),
        ("spank_job_env_size", (request.extras().control_variables.iter().count() as u64).into()),
    ]
}

pub(crate) fn job(view: &JobView) -> Value {
    let (job, asked, now) = (&view.job, view.job.request(), Timestamp::now());
    let allocated = job.run().map(|run| &run.bill.tres);
    let tres = |tres: Option<&Tres>| Value::shown(tres);
    let own: [(&str, Value); 39] = [
        ("job_id", job.id.0.into()),
        ("job_state", state_number(job.state()).into()),
        ("array_job_id", job.array.as_ref().map_or(0, |part| part.array.0).into()),
        ("array_task_id", job.array_task().unwrap_or(NO_VAL).into()),
        ("array_task_cnt", view.array.as_ref().map(|array| array.count).into()),
        ("het_job_id", job.component.map_or(0, |it| it.leader.0).into()),
        ("het_job_offset", job.component.map_or(0, |it| it.offset).into()),
        ("partition", joined(job.partitions())),
        ("qos", job.qos().cloned().into()),
        ("resv_name", joined(job.reservations())),
        ("dependency", view.dependency_text().into()),
        ("priority", view.priority.into()),
        ("direct_set_prio", u32::from(asked.priority.is_some() || job.hold.is_some()).into()),
        ("nice", (NICE_OFFSET + i64::from(asked.nice.unwrap_or(0))).into()),
        ("time_limit", minutes(Some(view.time_limit))),
        ("submit_time", job.submitted.seconds().into()),
        ("start_time", seconds(view.start_time(now))),
        ("end_time", seconds(view.end_time(now))),
        ("exit_code", i64::from(view.exit_code().wait_status()).into()),
        ("derived_ec", i64::from(view.derived_exit_code().wait_status()).into()),
        ("restart_cnt", job.restarts.into()),
        ("batch_host", view.batch_host().into()),
        ("nodes", Value::shown(Some(view.node_list()))),
        ("total_nodes", view.allocated_nodes().into()),
        ("total_cpus", view.allocated_cpus().into()),
        ("min_nodes", view.demand.min_nodes.into()),
        ("max_nodes", asked.resources.nodes.as_ref().and_then(|it| it.max).unwrap_or(0).into()),
        ("max_cpus", NO_VAL.into()),
        ("reboot", u32::from(asked.reboot).into()),
        ("time_min", asked.time_min.map_or(0_u32.into(), |limit| minutes(Some(limit)))),
        ("pn_min_memory", memory(view.memory_rule())),
        ("min_cpus", view.demand.cpus.into()),
        ("min_mem_per_node", per_node(view.memory_rule()).into()),
        ("min_mem_per_cpu", per_cpu(view.memory_rule()).into()),
        ("tres_fmt_req_str", tres(Some(&view.requested_tres))),
        ("tres_fmt_alloc_str", tres(allocated)),
        ("gres_req", tres(Some(&view.requested_tres))),
        ("gres_used", view.gres_text().into()),
        ("system_comment", view.system_comment().cloned().into()),
    ];
    Value::table(request::fields(asked).chain(origin(asked, job.owner())).chain(own))
}

/// Only Slurm's base state, without its flags. The base states are in the order of `JobState`.
fn state_number(state: JobState) -> u32 {
    match state {
        JobState::Configuring | JobState::Stopped | JobState::Completing | JobState::StageOut => {
            JobState::Running as u32
        }
        state if state > JobState::OutOfMemory => JobState::Pending as u32,
        state => state as u32,
    }
}

pub(crate) fn jobs(cluster: &Cluster) -> Result<Value, String> {
    let jobs: Vec<_> = cluster.job_views().take(MOST_JOBS + 1).collect();
    if jobs.len() > MOST_JOBS {
        return Err(format!("slurm.jobs cannot be read while there are more than {MOST_JOBS} jobs"));
    }
    Ok(Value::table(jobs.iter().map(|view| (view.job.id.to_string(), job(view)))))
}

pub(crate) fn partition(PartitionView { partition: it, cpus, .. }: &PartitionView) -> Value {
    let sharers = match it.over_subscribe {
        OverSubscribe::Exclusive => 0,
        OverSubscribe::No => 1,
        OverSubscribe::Yes(jobs) => jobs.into(),
        OverSubscribe::Force(jobs) => FORCED | u32::from(jobs),
    };
    let state: u32 = match it.state {
        PartitionState::Inactive => 0,
        PartitionState::Down => 1,
        PartitionState::Drain => 2,
        PartitionState::Up => 3,
    };
    let flags = [
        it.is_default,
        it.hidden,
        it.disable_root_jobs,
        it.root_only,
        it.requires_reservation,
        it.lln,
        it.exclusive_user,
    ];
    Value::table([
        ("name", it.name.clone().into()),
        ("nodes", Value::shown(Some(it.nodes.iter().collect::<HostList>()))),
        ("total_nodes", (it.nodes.len() as u64).into()),
        ("total_cpus", (*cpus).into()),
        ("state_up", state.into()),
        ("flag_default", u32::from(it.is_default).into()),
        ("flags", (0..).zip(flags).map(|(bit, is_set)| u32::from(is_set) << bit).sum::<u32>().into()),
        ("default_time", minutes(it.default_time)),
        ("max_time", minutes(Some(it.max_time))),
        ("min_nodes", it.min_nodes.into()),
        ("min_nodes_orig", it.min_nodes.into()),
        ("max_nodes", it.max_nodes.unwrap_or(INFINITE).into()),
        ("max_nodes_orig", it.max_nodes.unwrap_or(INFINITE).into()),
        ("max_cpus_per_node", it.max_cpus_per_node.unwrap_or(INFINITE).into()),
        ("def_mem_per_cpu", per_cpu(it.default_memory).into()),
        ("def_mem_per_node", it.default_memory.map_or(Some(0), |_| per_node(it.default_memory)).into()),
        ("max_mem_per_cpu", per_cpu(it.max_memory).into()),
        ("max_mem_per_node", it.max_memory.map_or(Some(0), |_| per_node(it.max_memory)).into()),
        ("max_share", sharers.into()),
        ("max_oversubscribe", sharers.into()),
        ("priority_job_factor", it.priority_job_factor.into()),
        ("priority_tier", it.priority_tier.into()),
        ("qos", it.qos.clone().into()),
        ("alternate", it.alternate.clone().into()),
        ("allow_accounts", joined(&it.accounts.allow)),
        ("deny_accounts", joined(&it.accounts.deny)),
        ("allow_qos", joined(&it.qos_access.allow)),
        ("deny_qos", joined(&it.qos_access.deny)),
        ("allow_groups", joined(&it.allow_groups)),
        ("allow_alloc_nodes", joined(&it.alloc_nodes)),
        ("billing_weights_str", it.billing_weights.clone().into()),
    ])
}

fn roll<T>(roll: &Roll<T>, name: impl Fn(&T) -> &str) -> Value {
    let members = roll.members.iter().map(|it| format!("{}{}", if roll.denies { "-" } else { "" }, name(it)));
    Value::shown(Some(members.collect::<Vec<_>>().join(",")))
}

pub(crate) fn reservations(cluster: &Cluster) -> Value {
    Value::table(cluster.reservation_views().map(|view| {
        let it = &view.reservation;
        let fields = [
            ("name", it.name.clone().into()),
            ("start_time", view.span.start.seconds().into()),
            ("end_time", view.span.end.seconds().into()),
            ("duration", (view.span.end.since(view.span.start).as_secs() / 60).into()),
            ("node_list", Value::shown(Some(&view.nodes))),
            ("node_cnt", (view.nodes.len() as u64).into()),
            ("partition", it.partition.clone().into()),
            ("features", Value::shown(it.features.as_ref())),
            ("licenses", it.licences_as_typed.clone().into()),
            ("comment", it.comment.clone().into()),
            ("users", roll(&it.access.users, |(name, _)| name)),
            ("groups", roll(&it.access.groups, |(name, _)| name)),
            ("accounts", roll(&it.access.accounts, |name| name)),
        ];
        (it.name.as_str().to_owned(), Value::table(fields))
    }))
}
