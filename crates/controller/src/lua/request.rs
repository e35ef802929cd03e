//! A request as a script's `job_desc`: each field with how it is read, how it is set, and the edit that says the same.

use std::time::Duration;

use super::values::{
    choice, count, from_choice, from_memory, from_offset, from_set_aside, joined, limit, lower, memory, minutes,
    moment, name, names, nonempty, offset, parse, per_cpu, per_gpu, per_node, seconds, set_aside, text, variables,
};
use sluice_lua::{NO_VAL, NO_VAL16, NO_VAL64, Value};
use sluice_model::grammar::{GresList, MailTypes, Megabytes, NodeCount};
use sluice_model::message::{Adjustment, JobEdit};
use sluice_model::{BufferRequest, GresEdit, JobRequest, MemoryRule, Name, ResourceRequest, Sharing};

use super::flags;

/// `None`: the value is not one that the field takes.
type Set = fn(&mut JobRequest, &Value) -> Option<()>;
type Edit = fn(&JobRequest) -> Option<JobEdit>;

pub(crate) struct Field {
    pub name: &'static str,
    pub get: fn(&JobRequest) -> Value,
    pub set: Set,
    /// `None` for a field that is not set, or that no update can change.
    pub edit: Edit,
}

const fn field(name: &'static str, get: fn(&JobRequest) -> Value, set: Set, edit: Edit) -> Field {
    Field { name, get, set, edit }
}

macro_rules! set {
    ($place:expr, $value:expr) => {{
        $place = $value;
        Some(())
    }};
}

/// A count among the resources, which has the given number in place of none.
macro_rules! count {
    ($name:literal, $field:ident, $unset:ident, $edit:expr) => {
        field(
            $name,
            |it| it.resources.$field.unwrap_or($unset).into(),
            |it, value| set!(resources(it).$field, count(value, $unset)?),
            |it| it.resources.$field.and_then($edit),
        )
    };
}

/// One of the resources that has a grammar.
macro_rules! parsed {
    ($name:literal, $field:ident, $edit:ident) => {
        field(
            $name,
            |it| Value::shown(it.resources.$field.as_ref()),
            |it, value| set!(resources(it).$field, parse(value)?),
            |it| Some(JobEdit::$edit(it.resources.$field.clone())),
        )
    };
}

macro_rules! text {
    ($name:literal, $($field:ident).+, $read:ident, $edit:ident) => {
        field(
            $name,
            |it| it.$($field).+.clone().into(),
            |it, value| set!(it.$($field).+, $read(value)?),
            |it| Some(JobEdit::$edit(it.$($field).+.clone())),
        )
    };
}

macro_rules! gres {
    ($name:literal, $get:ident, $field:ident, $edit:ident) => {
        field(
            $name,
            |it| it.resources.gres.$get().into(),
            |it, value| edit_gres(it, GresEdit::$edit(parse(value)?.unwrap_or_default())),
            |it| Some(JobEdit::Gres(GresEdit::$edit(it.resources.gres.$field.clone()?))),
        )
    };
}

const MAIL_BITS: [(u32, MailTypes); 11] = [
    (1, MailTypes::BEGIN),
    (2, MailTypes::END),
    (4, MailTypes::FAIL),
    (8, MailTypes::REQUEUE),
    (16, MailTypes::TIME_LIMIT),
    (32, MailTypes::TIME_LIMIT_90),
    (64, MailTypes::TIME_LIMIT_80),
    (128, MailTypes::TIME_LIMIT_50),
    (256, MailTypes::STAGE_OUT),
    (512, MailTypes::ARRAY_TASKS),
    (1024, MailTypes::INVALID_DEPEND),
];
/// By their numbers in Slurm.
const SHARING: [(u32, Sharing); 5] = [
    (0, Sharing::Exclusive),
    (1, Sharing::Oversubscribe),
    (2, Sharing::ExclusiveUser),
    (3, Sharing::ExclusiveMcs),
    (4, Sharing::ExclusiveTopo),
];
/// Where two fields say the same, the later one wins.
#[rustfmt::skip]
pub(crate) static FIELDS: &[Field] = &[
    field("account", |it| lower(&it.account), |it, v| set!(it.account, name(v)?), |it| Some(JobEdit::Account(it.account.clone()))),
    text!("admin_comment", admin_comment, text, AdminComment),
    text!("comment", comment, text, Comment),
    text!("extra", extra, text, Extra),
    text!("mail_user", mail_user, text, MailUser),
    field("qos", |it| lower(&it.qos), |it, v| set!(it.qos, name(v)?), |it| Some(JobEdit::Qos(it.qos.clone()))),
    text!("std_err", launch.stderr, text, Stderr),
    text!("std_in", launch.stdin, text, Stdin),
    text!("std_out", launch.stdout, text, Stdout),
    text!("wckey", wckey, name, Wckey),
    field("name", |it| nonempty(&it.name), |it, v| set!(it.name, text(v)?.unwrap_or_default()), |it| Some(JobEdit::Name(it.name.clone()))),
    field("work_dir", |it| nonempty(&it.launch.work_dir), |it, v| set!(it.launch.work_dir, text(v)??),
        |it| Some(JobEdit::WorkDir(it.launch.work_dir.clone()))),
    field("network", |it| it.network.clone().into(), |it, v| set!(it.network, text(v)?), |_| None),
    field("partition", |it| joined(&it.partitions), |it, v| set!(it.partitions, names(v)?.into()),
        |it| Some(JobEdit::Partitions(it.partitions.to_vec())).filter(|_| !it.partitions.is_empty())),
    field("reservation", |it| joined(&it.reservations), |it, v| set!(it.reservations, names(v)?.into()),
        |it| Some(JobEdit::Reservations(it.reservations.to_vec()))),
    field("array_inx", |it| Value::shown(it.array.as_ref()), |it, v| set!(it.array, parse(v)?.map(Box::new)), |_| None),
    field("dependency", |it| Value::shown(it.dependencies.as_ref()), |it, v| set!(it.dependencies, parse(v)?.map(Box::new)),
        |it| Some(JobEdit::Dependencies(*it.dependencies.clone()?))),
    field("container", |it| it.extras().container.clone().into(), |it, v| set!(it.extras_mut().container, text(v)?), |_| None),
    field("burst_buffer", |it| it.extras().burst_buffer.as_ref().map(|it| it.directives.clone()).into(),
        |it, v| set!(it.extras_mut().burst_buffer, text(v)?.map(|directives| BufferRequest { directives, ..Default::default() })), |_| None),
    field("spank_job_env", |it| Value::table(it.extras().control_variables.iter().map(|(name, it)| (name.clone(), it.clone().into()))),
        |it, v| set!(it.extras_mut().control_variables, variables(v)), |_| None),

    field("time_limit", |it| minutes(it.time_limit), |it, v| set!(it.time_limit, limit(v)?),
        |it| Some(JobEdit::TimeLimit(Adjustment::Set(it.time_limit?)))),
    field("time_min", |it| minutes(it.time_min), |it, v| set!(it.time_min, limit(v)?), |it| it.time_min.map(JobEdit::TimeMin)),
    field("begin_time", |it| seconds(it.begin), |it, v| set!(it.begin, moment(v)?), |it| it.begin.map(JobEdit::Begin)),
    field("deadline", |it| seconds(it.deadline), |it, v| set!(it.deadline, moment(v)?), |it| it.deadline.map(JobEdit::Deadline)),
    field("priority", |it| if it.hold { 0 } else { it.priority.unwrap_or(NO_VAL) }.into(),
        |it, v| set!((it.hold, it.priority), count(v, NO_VAL).map(|given| (false, given))?),
        |it| if it.hold { Some(0) } else { it.priority }.map(JobEdit::Priority)),
    field("nice", |it| offset(it.nice), |it, v| set!(it.nice, from_offset(v)?), |it| it.nice.map(JobEdit::Nice)),
    field("site_factor", |it| it.site_factor.map_or(NO_VAL.into(), i64::from).into(),
        |it, v| set!(it.site_factor, if count(v, NO_VAL) == Some(None) { None } else { Some(v.whole()?) }), |it| it.site_factor.map(JobEdit::SiteFactor)),
    field("requeue", |it| choice(it.requeue), |it, v| set!(it.requeue, from_choice(v)?), |it| it.requeue.map(JobEdit::Requeue)),
    field("reboot", |it| choice(it.reboot.then_some(true)), |it, v| set!(it.reboot, from_choice(v)? == Some(true)), |it| it.reboot.then_some(JobEdit::Reboot(true))),
    field("wait_all_nodes", |it| choice(it.wait_all_nodes), |it, v| set!(it.wait_all_nodes, from_choice(v)?), |it| it.wait_all_nodes.map(JobEdit::WaitAllNodes)),
    field("mail_type", |it| MAIL_BITS.iter().filter(|(_, mail)| it.mail_types.unwrap_or_default().contains(*mail)).map(|(bit, _)| bit).sum::<u32>().into(),
        |it, v| set!(it.mail_types, v.whole::<u32>().map(|bits| Some(MAIL_BITS.iter().filter(|(bit, _)| bits & bit != 0).map(|(_, mail)| *mail).collect()))?),
        |it| it.mail_types.map(JobEdit::MailTypes)),
    field("bitflags", |it| flags::of(it).into(), |it, v| flags::set(it, v.whole()?), |_| None),
    field("acctg_freq", |it| it.launch.sampling_interval.map(|seconds| format!("task={seconds}")).into(),
        |it, v| set!(it.launch.sampling_interval, name(v)?.map(|it| it.trim_start_matches("task=").parse()).transpose().ok()?), |_| None),

    field("min_nodes", |it| it.resources.nodes.as_ref().map_or(NO_VAL, |it| it.min).into(), set_fewest_nodes, edit_nodes),
    field("max_nodes", |it| it.resources.nodes.as_ref().and_then(|it| it.max).unwrap_or(NO_VAL).into(), set_most_nodes, edit_nodes),
    count!("num_tasks", tasks, NO_VAL, |it| Some(JobEdit::Tasks(it))),
    field("tres_per_task", |it| it.resources.gres.tres_per_task(it.resources.cpus_per_task).into(), set_per_task,
        |it| Some(JobEdit::Gres(GresEdit::PerTask(it.resources.gres.per_task.clone()?)))),
    count!("cpus_per_task", cpus_per_task, NO_VAL16, |it| Some(JobEdit::CpusPerTask(it))),
    count!("ntasks_per_node", tasks_per_node, NO_VAL16, |it| Some(JobEdit::TasksPerNode(it))),
    count!("ntasks_per_socket", tasks_per_socket, NO_VAL16, |_| None),
    count!("ntasks_per_core", tasks_per_core, NO_VAL16, |_| None),
    count!("sockets_per_node", sockets_per_node, NO_VAL16, |it| Some(JobEdit::SocketsPerNode(it))),
    count!("cores_per_socket", cores_per_socket, NO_VAL16, |it| Some(JobEdit::CoresPerSocket(it))),
    count!("threads_per_core", threads_per_core, NO_VAL16, |it| Some(JobEdit::ThreadsPerCore(it))),
    field("pn_min_cpus", |it| it.resources.min_cpus_per_node.or(it.resources.cpus_per_task).unwrap_or(NO_VAL16).into(),
        |it, v| set!(resources(it).min_cpus_per_node, count(v, NO_VAL16)?), |it| it.resources.min_cpus_per_node.map(JobEdit::MinCpusPerNode)),
    field("min_cpus", |it| fewest_cpus(&it.resources).into(), set_fewest_cpus, |it| it.resources.tasks.map(JobEdit::Tasks)),
    field("pn_min_memory", |it| memory(it.resources.memory), |it, v| set!(resources(it).memory, from_memory(v)?), edit_memory),
    field("min_mem_per_node", |it| per_node(it.resources.memory).into(), |it, v| set_memory(it, v, MemoryRule::PerNode), edit_memory),
    field("min_mem_per_cpu", |it| per_cpu(it.resources.memory).into(), |it, v| set_memory(it, v, MemoryRule::PerCpu), edit_memory),
    field("pn_min_tmp_disk", |it| it.resources.tmp_disk.map_or(NO_VAL.into(), |size| size.0).into(),
        |it, v| set!(resources(it).tmp_disk, count(v, NO_VAL)?.map(|size| Megabytes(size.into()))), |it| it.resources.tmp_disk.map(JobEdit::TmpDisk)),
    field("contiguous", |it| u32::from(it.resources.contiguous).into(), |it, v| set!(resources(it).contiguous, from_choice(v)? == Some(true)),
        |it| Some(JobEdit::Contiguous(it.resources.contiguous))),
    field("core_spec", |it| set_aside(it.resources.set_aside).into(), |it, v| set!(resources(it).set_aside, count(v, NO_VAL16)?.map(from_set_aside)),
        |it| Some(JobEdit::SetAside(it.resources.set_aside))),
    field("shared", sharing, set_sharing, |it| it.resources.sharing.map(JobEdit::Sharing)),
    field("oversubscribe", sharing, set_sharing, |it| it.resources.sharing.map(JobEdit::Sharing)),
    field("req_switch", |it| it.resources.switches.map_or(NO_VAL, |it| it.leaves).into(),
        |it, v| set!(resources(it).switches.get_or_insert_default().leaves, count(v, NO_VAL)?.unwrap_or(0)),
        |it| Some(JobEdit::Switches(it.resources.switches?.leaves, None))),
    field("wait4switch", |it| it.resources.switches.map_or(NO_VAL.into(), |it| it.patience.as_secs().min(NO_VAL.into())).into(),
        |it, v| set!(resources(it).switches.get_or_insert_default().patience, Duration::from_secs(v.whole()?)),
        |it| Some(JobEdit::SwitchWait(it.resources.switches?.patience))),
    field("segment_size", |it| it.resources.segment.map_or(NO_VAL16, Into::into).into(),
        |it, v| set!(resources(it).segment, count(v, NO_VAL16)?.and_then(std::num::NonZeroU32::new)), |_| None),
    parsed!("features", constraint, Constraint),
    parsed!("prefer", prefer, Prefer),
    parsed!("licenses", licences, Licences),
    parsed!("req_nodes", required_nodes, RequiredNodes),
    parsed!("exc_nodes", excluded_nodes, ExcludedNodes),
    field("mcs_label", |it| it.resources.mcs_label.clone().into(), |it, v| set!(resources(it).mcs_label, name(v)?),
        |it| Some(JobEdit::McsLabel(it.resources.mcs_label.clone()))),

    gres!("gres", tres_per_node, per_node, PerNode),
    gres!("tres_per_node", tres_per_node, per_node, PerNode),
    gres!("tres_per_job", tres_per_job, per_job, PerJob),
    gres!("tres_per_socket", tres_per_socket, per_socket, PerSocket),
    field("cpus_per_tres", |it| it.resources.gres.cpus_per_tres().into(), |it, v| edit_gres(it, GresEdit::CpusPerGpu(per_gpu(v)?)),
        |it| Some(JobEdit::Gres(GresEdit::CpusPerGpu(it.resources.gres.cpus_per_gpu)))),
    field("mem_per_tres", |it| it.resources.gres.memory_per_tres().into(), |it, v| edit_gres(it, GresEdit::MemoryPerGpu(per_gpu(v)?)),
        |it| Some(JobEdit::Gres(GresEdit::MemoryPerGpu(it.resources.gres.memory_per_gpu)))),
    field("tres_bind", |it| it.resources.gres.tres_bind().into(), |it, v| edit_gres(it, GresEdit::Binding(parse(v)?)), |_| None),
    field("tres_freq", |it| it.resources.gres.tres_freq().into(),
        |it, v| edit_gres(it, GresEdit::parse_clocks(&text(v)?.unwrap_or_default().to_string()).ok()?), |_| None),
    field("ntasks_per_gpu", tasks_per_gpu, |it, v| set!(resources(it).gres.tasks_per_gpu, count(v, NO_VAL16)?), |_| None),
    field("ntasks_per_tres", tasks_per_gpu, |it, v| set!(resources(it).gres.tasks_per_gpu, count(v, NO_VAL16)?), |_| None),
];

pub(crate) fn fields(request: &JobRequest) -> impl Iterator<Item = (&'static str, Value)> {
    FIELDS.iter().map(|field| (field.name, (field.get)(request)))
}

/// Gives the fields that the script has changed. The error names the one whose value is of no use.
pub(crate) fn take_changes(
    request: &mut JobRequest,
    before: &Value,
    after: &Value,
) -> Result<Vec<&'static Field>, String> {
    let changed: Vec<_> = FIELDS.iter().filter(|it| before.field(it.name) != after.field(it.name)).collect();
    for Field { name, set, .. } in &changed {
        let value = after.field(name);
        set(request, value)
            .ok_or_else(|| format!("{name} cannot be {:.80}", value.text().unwrap_or_else(|| "that".into())))?;
    }
    Ok(changed)
}

/// The request that says what these edits say.
pub(crate) fn of_edits<'a>(edits: impl IntoIterator<Item = &'a JobEdit>) -> JobRequest {
    let mut request = JobRequest::default();
    for edit in edits {
        match edit {
            JobEdit::TimeLimit(Adjustment::Set(limit)) => request.time_limit = Some(*limit),
            JobEdit::Priority(priority) => (request.hold, request.priority) = (*priority == 0, Some(*priority)),
            JobEdit::Dependencies(terms) => request.dependencies = Some(terms.clone().into()),
            JobEdit::NodeList(nodes) => resources(&mut request).required_nodes = Some(nodes.clone()),
            edit => _ = request.edit_labels(edit) || request.edit_plans(edit),
        }
    }
    request
}

fn resources(request: &mut JobRequest) -> &mut ResourceRequest {
    request.resources.make_mut()
}

fn edit_gres(request: &mut JobRequest, edit: GresEdit) -> Option<()> {
    edit.apply(resources(request));
    Some(())
}

fn set_fewest_nodes(request: &mut JobRequest, value: &Value) -> Option<()> {
    let most = request.resources.nodes.as_ref().and_then(|nodes| nodes.max);
    let range = |min| NodeCount { min, max: most.map(|most| most.max(min)), sizes: None };
    set!(resources(request).nodes, count(value, NO_VAL)?.map(range))
}

fn set_most_nodes(request: &mut JobRequest, value: &Value) -> Option<()> {
    let (fewest, max) =
        (request.resources.nodes.as_ref().map(|nodes| nodes.min), count(value, NO_VAL)?.filter(|it| *it > 0));
    let min = fewest.or(max.map(|_| 1)).map(|min| min.min(max.unwrap_or(min)));
    set!(resources(request).nodes, min.map(|min| NodeCount { min, max, sizes: None }))
}

fn edit_nodes(request: &JobRequest) -> Option<JobEdit> {
    request.resources.nodes.clone().map(JobEdit::Nodes)
}

fn fewest_cpus(resources: &ResourceRequest) -> u32 {
    let on_nodes =
        resources.nodes.as_ref().map_or(1, |nodes| nodes.min).saturating_mul(resources.tasks_per_node.unwrap_or(1));
    resources.tasks.unwrap_or(on_nodes).saturating_mul(resources.cpus_per_task.unwrap_or(1))
}

/// It never changes a count of tasks that was given.
fn set_fewest_cpus(request: &mut JobRequest, value: &Value) -> Option<()> {
    let Some(cpus) = count(value, NO_VAL)?.filter(|cpus| *cpus > fewest_cpus(&request.resources)) else {
        return Some(());
    };
    let resources = resources(request);
    match resources.tasks {
        None => set!(resources.tasks, Some(cpus.div_ceil(resources.cpus_per_task.unwrap_or(1).max(1)))),
        Some(_) => set!(
            resources.min_cpus_per_node,
            Some(cpus.div_ceil(resources.nodes.as_ref().map_or(1, |it| it.min.max(1))))
        ),
    }
}

fn set_per_task(request: &mut JobRequest, value: &Value) -> Option<()> {
    let items = names(value)?;
    let (cpus, others): (Vec<_>, Vec<_>) = items.iter().map(Name::as_str).partition(|item| item.starts_with("cpu="));
    let gres: GresList =
        if others.is_empty() { GresList::default() } else { others.join(",").replace('=', ":").parse().ok()? };
    GresEdit::PerTask(gres).apply(resources(request));
    set!(resources(request).cpus_per_task, cpus.last().map(|item| item["cpu=".len()..].parse()).transpose().ok()?)
}

/// To clear one kind leaves the other, which the script may have set in its place.
fn set_memory(request: &mut JobRequest, value: &Value, rule: fn(Megabytes) -> MemoryRule) -> Option<()> {
    if value.is_nil() || value.number() == Some(NO_VAL64) {
        let is_this_kind =
            |it: &mut MemoryRule| std::mem::discriminant(it) == std::mem::discriminant(&rule(Megabytes(0)));
        resources(request).memory.take_if(is_this_kind);
        return Some(());
    }
    set!(resources(request).memory, Some(rule(Megabytes(value.whole()?))))
}

fn edit_memory(request: &JobRequest) -> Option<JobEdit> {
    request.resources.memory.map(JobEdit::Memory)
}

fn sharing(request: &JobRequest) -> Value {
    SHARING.iter().find(|(_, it)| Some(*it) == request.resources.sharing).map_or(NO_VAL16, |(number, _)| *number).into()
}

fn set_sharing(request: &mut JobRequest, value: &Value) -> Option<()> {
    let named = |number| SHARING.iter().find(|(it, _)| *it == number).map(|(_, sharing)| *sharing).ok_or(());
    set!(resources(request).sharing, count(value, NO_VAL16)?.map(named).transpose().ok()?)
}

fn tasks_per_gpu(request: &JobRequest) -> Value {
    request.resources.gres.tasks_per_gpu.unwrap_or(NO_VAL16).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_field_is_set_to_is_read_back_and_its_edit_says_the_same() {
        let samples: [Value; 9] = [
            "1".into(),
            1_u32.into(),
            (sluice_lua::NICE_OFFSET + 1).into(),
            "gres/gpu:1".into(),
            "cpu=2".into(),
            "task=2".into(),
            "afterok:1".into(),
            "a".into(),
            "gpu:low".into(),
        ];
        for field in FIELDS.iter().filter(|field| !["spank_job_env", "tres_bind"].contains(&field.name)) {
            let read_back = samples.iter().find_map(|sample| {
                let mut request = JobRequest::default();
                (field.set)(&mut request, sample)?;
                ((field.get)(&request) == *sample).then_some((request, sample))
            });
            let (request, sample) = read_back.unwrap_or_else(|| panic!("{}", field.name));
            if let Some(edit) = (field.edit)(&request) {
                assert_eq!((field.get)(&of_edits([&edit])), *sample, "{}", field.name);
            }
        }
    }
}
