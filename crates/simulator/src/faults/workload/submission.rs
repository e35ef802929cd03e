//! Jobs, made of the options of `sbatch` and `salloc` that the controller acts on.

use std::num::NonZeroU32;

use sluice_model::grammar::Dependencies;
use sluice_model::message::{Submission, SubmissionKind};
use sluice_model::{
    BufferRequest, CoreBinding, JobRequest, MemoryRule, ResourceRequest, SetAside, Sharing, SwitchLimit,
};

use crate::faults::{Draw, Promises};
use crate::{Extensions, Script};

type Row<T> = (&'static str, fn(&mut T, &mut Draw));

/// A job has each of these with a chance of one in so many.
const USUAL: &[(u32, Row<JobRequest>)] = &[
    (3, ("--nodes", |it, draw| it.resources.make_mut().nodes = Some(draw.parsed("1 2 2 3 1-3 2-4")))),
    (3, ("--ntasks", |it, draw| it.resources.make_mut().tasks = Some(draw.number(3..=8)))),
    (2, ("--time", |it, draw| it.time_limit = Some(draw.parsed("1 1 2 5")))),
    (3, ("--partition", |it, draw| it.partitions = draw.names("side side side main,side new").into())),
    (4, ("--qos", |it, draw| it.qos = Some(draw.word("fast fast normal,fast").into()))),
    (4, ("--dependency", |it, draw| it.dependencies = Some(dependencies(draw).into()))),
    (4, ("--no-kill", |it, _| it.outlives_nodes = true)),
    (8, ("--reservation", |it, draw| it.reservations = vec![draw.reservation.clone()].into())),
    (8, ("--licenses", |it, draw| it.resources.make_mut().licences = Some(draw.parsed(LICENCES)))),
    (10, ("--bb", |it, draw| it.extras_mut().burst_buffer = Some(buffer(draw)))),
    (12, ("--mcs-label", |it, draw| it.resources.make_mut().mcs_label = Some(draw.word("red blue").into()))),
];

const OPTIONS: &[Row<JobRequest>] = &[
    ("--time-min", |it, draw| it.time_min = Some(draw.parsed("1"))),
    ("--begin", |it, draw| it.begin = Some(draw.in_seconds(0..=90))),
    ("--deadline", |it, draw| it.deadline = Some(draw.in_seconds(30..=300))),
    ("--signal", |it, draw| it.warning = Some(draw.parsed("USR1@50 B:USR2@40 R:USR1@30"))),
    ("--kill-on-invalid-dep", |it, draw| it.kill_on_invalid_dependency = Some(draw.one_in(2))),
    ("--hold", |it, _| it.hold = true),
    ("--nice", |it, draw| it.nice = Some(draw.pick(&[5, 100]))),
    ("--priority", |it, draw| (it.priority, it.site_factor) = (Some(draw.number(0..=9)), Some(3))),
    ("--requeue", |it, draw| it.requeue = Some(draw.one_in(3))),
    ("--reboot", |it, _| it.reboot = true),
    ("--wait-all-nodes", |it, draw| it.wait_all_nodes = Some(draw.one_in(2))),
    ("--account", |it, _| it.account = Some("bio".into())),
    ("--wckey", |it, _| it.wckey = Some("key".into())),
    ("--mail-type", |it, draw| it.mail_types = Some(draw.parsed("ALL END,ARRAY_TASKS TIME_LIMIT_50,TIME_LIMIT"))),
];

const RESOURCES: &[Row<ResourceRequest>] = &[
    ("--cpus-per-task", |it, draw| it.cpus_per_task = Some(draw.number(1..=3))),
    ("--ntasks-per-node", |it, draw| it.tasks_per_node = Some(draw.number(1..=4))),
    ("--ntasks-per-socket", |it, draw| it.tasks_per_socket = Some(draw.number(1..=2))),
    ("--ntasks-per-core", |it, _| it.tasks_per_core = Some(1)),
    ("--mincpus", |it, draw| it.min_cpus_per_node = Some(draw.number(2..=5))),
    ("--sockets-per-node", |it, _| it.sockets_per_node = Some(2)),
    ("--cores-per-socket", |it, _| it.cores_per_socket = Some(2)),
    ("--threads-per-core", |it, draw| it.threads_per_core = Some(draw.number(1..=2))),
    ("--mem", |it, draw| it.memory = Some(MemoryRule::PerNode(draw.parsed("0 300 700 1500")))),
    ("--mem-per-cpu", |it, draw| it.memory = Some(MemoryRule::PerCpu(draw.parsed("50 400")))),
    ("--tmp", |it, draw| it.tmp_disk = Some(draw.parsed("50"))),
    ("--nodelist", |it, draw| it.required_nodes = Some(draw.parsed("n1 n3 n[2-3] d1 m1"))),
    ("--exclude", |it, draw| it.excluded_nodes = Some(draw.parsed("n1 n[3-4] d1"))),
    ("--constraint", |it, draw| it.constraint = Some(draw.parsed("big big*1"))),
    ("--constraint=switched", |it, draw| it.constraint = Some(draw.parsed("hot cold hot|cold cold&big"))),
    ("--prefer", |it, draw| it.prefer = Some(draw.parsed("big"))),
    ("--exclusive", |it, _| it.sharing = Some(Sharing::Exclusive)),
    ("--exclusive=user", |it, _| it.sharing = Some(Sharing::ExclusiveUser)),
    ("--exclusive=topo", |it, _| it.sharing = Some(Sharing::ExclusiveTopo)),
    ("--oversubscribe", |it, _| it.sharing = Some(Sharing::Oversubscribe)),
    ("--distribution", |it, draw| it.distribution = Some(draw.parsed("cyclic block:block plane=2"))),
    ("--contiguous", |it, _| it.contiguous = true),
    ("--overcommit", |it, _| it.overcommit = true),
    ("--spread-job", |it, _| it.spread = true),
    ("--use-min-nodes", |it, _| it.use_min_nodes = true),
    ("--switches", |it, draw| it.switches = Some(SwitchLimit { leaves: 1, patience: draw.seconds(0..=100) })),
    ("--segment", |it, draw| it.segment = NonZeroU32::new(draw.number(1..=2))),
    ("--core-spec", |it, draw| it.set_aside = Some(draw.pick(&[SetAside::Cores(1), SetAside::Threads(1)]))),
    ("--gres=gpu", |it, draw| it.gres.per_node = Some(draw.parsed("gpu:1 gpu:2"))),
    ("--gres=shard", |it, draw| it.gres.per_node = Some(draw.parsed("shard:1 shard:2"))),
    ("--gpus", |it, draw| it.gres.per_job = Some(draw.parsed("gpu:1 gpu:3"))),
    ("--gpus-per-task", |it, draw| (it.tasks, it.gres.per_task) = (Some(2), Some(draw.parsed("gpu:1")))),
    ("--gpus-per-socket", |it, draw| (it.sockets_per_node, it.gres.per_socket) = (Some(1), Some(draw.parsed("gpu:1")))),
    ("--cpus-per-gpu", |it, draw| with_gpu(it, draw).gres.cpus_per_gpu = Some(2)),
    ("--mem-per-gpu", |it, draw| with_gpu(it, draw).gres.memory_per_gpu = Some(draw.parsed("300"))),
    ("--ntasks-per-gpu", |it, draw| with_gpu(it, draw).gres.tasks_per_gpu = Some(2)),
    ("--gres-flags", |it, draw| with_gpu(it, draw).gres.core_binding = Some(CoreBinding::Enforced)),
];

pub(super) const LICENCES: &str = "solver solver seat:2 solver,seat solver|seat power:2";
const ARRAY: &str = "--array";
const COMPONENTS: &str = "--het-group";
const IMMEDIATE: &str = "--immediate";

pub(in crate::faults) fn option_names() -> impl Iterator<Item = &'static str> {
    let of_jobs = USUAL.iter().map(|(_, row)| row).chain(OPTIONS).map(|(name, _)| *name);
    of_jobs.chain(RESOURCES.iter().map(|(name, _)| *name)).chain([ARRAY, COMPONENTS, IMMEDIATE])
}

pub(in crate::faults) fn favourites(draw: &mut Draw) -> Vec<&'static str> {
    let usual = USUAL.iter().map(|(_, (name, _))| *name);
    usual.chain([ARRAY, COMPONENTS]).filter(|_| draw.one_in(4)).collect()
}

fn buffer(draw: &mut Draw) -> BufferRequest {
    let (pool, total) = Extensions::POOL;
    BufferRequest { pool: Some(pool.into()), size: total / u64::from(draw.number(1..=5)), ..BufferRequest::default() }
}

fn with_gpu<'a>(resources: &'a mut ResourceRequest, draw: &mut Draw) -> &'a mut ResourceRequest {
    resources.gres.per_node = Some(draw.parsed("gpu:1"));
    resources
}

pub(super) fn dependencies(draw: &mut Draw) -> Dependencies {
    let forms = "after:# after:#+1 afterany:# afterok:# afternotok:# aftercorr:# afterany:#_1 singleton \
        afterok:#,singleton afterok:#?afternotok:#";
    let forms = forms.replace('#', &draw.other_job.to_string());
    draw.parsed(&forms)
}

/// Returns the option's name.
pub(super) fn add_resource(resources: &mut ResourceRequest, draw: &mut Draw) -> &'static str {
    let (name, set) = draw.pick(RESOURCES);
    set(resources, draw);
    name
}

fn request(draw: &mut Draw, options: &mut Vec<&'static str>) -> JobRequest {
    let mut request = JobRequest { name: draw.word("ant bee cat").into(), ..JobRequest::default() };
    let mut rows: Vec<_> =
        USUAL.iter().filter(|(one_in, (name, _))| draw.wants(name, *one_in)).map(|(_, row)| *row).collect();
    rows.extend((0..draw.number(0..=2)).map(|_| draw.pick(OPTIONS)));
    for (name, set) in rows {
        set(&mut request, draw);
        options.push(name);
    }
    options.extend((0..draw.number(0..=2)).map(|_| add_resource(request.resources.make_mut(), draw)));
    request
}

pub(super) fn invent(draw: &mut Draw, promises: &mut Promises) -> Submission {
    let mut options = Vec::new();
    let mut requests = vec![request(draw, &mut options)];
    let script = Script { seconds: draw.number(0..=100), exit_code: draw.pick(&[0, 0, 0, 1, 2]) };
    let kind = match draw.number(0..=9) {
        0 => SubmissionKind::Unattended,
        1 | 2 => SubmissionKind::Attended,
        _ => SubmissionKind::Batch { script: script.text(), environment: "A=1\0".into() },
    };
    let is_batch = matches!(kind, SubmissionKind::Batch { .. });
    if is_batch && draw.wants(ARRAY, 5) {
        requests[0].array = Some(Box::new(draw.parsed("0 0-2 0-4%1 0-5%2 1-7:3")));
        options.push(ARRAY);
    } else if draw.wants(COMPONENTS, 6) {
        for _ in 0..draw.number(1..=2) {
            requests.push(draw.sometimes(2, |draw| request(draw, &mut options)).unwrap_or_default());
        }
        options.push(COMPONENTS);
    }
    let immediate = !is_batch && draw.one_in(4);
    options.extend(immediate.then_some(IMMEDIATE));
    let line = promises.note_submission(requests[0].array.as_ref().map_or(1, |array| array.tasks.len()), options);
    requests.iter_mut().for_each(|request| request.origin.command_line = Some(line.clone()));
    Submission { request: requests.remove(0), components: requests, kind, immediate, as_user: None, as_group: None }
}
