//! A cluster that takes `sbatch`-like words. After every step it checks its indexes against its records.

use std::time::Duration;

use sluice_config::Config;
use sluice_core::{Caller, Recovery};
use sluice_model::grammar::JobRef;
use sluice_model::message::{
    Change, JobEdit, JobFilter, JobVerb, JobView, NodeEdit, NodeStateEdit, NodeView, Reply, Submission, SubmissionKind,
};
use sluice_model::{BufferRequest, Cause, JobId, JobRequest, MemoryRule, ResourceRequest, Sharing};
use sluice_simulator::{Extensions, Script, World, caller};

pub struct Scenario {
    pub world: World,
    pub caller: Caller,
}

pub fn minutes(count: u64) -> Duration {
    Duration::from_mins(count)
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn resource(resources: &mut ResourceRequest, key: &str, value: &str) {
    match key {
        "nodes" => resources.nodes = Some(value.parse().unwrap()),
        "tasks" => resources.tasks = Some(value.parse().unwrap()),
        "cpus-per-task" => resources.cpus_per_task = Some(value.parse().unwrap()),
        "tasks-per-node" => resources.tasks_per_node = Some(value.parse().unwrap()),
        "tasks-per-core" => resources.tasks_per_core = Some(value.parse().unwrap()),
        "threads-per-core" => resources.threads_per_core = Some(value.parse().unwrap()),
        "mem" => resources.memory = Some(MemoryRule::PerNode(value.parse().unwrap())),
        "mem-per-cpu" => resources.memory = Some(MemoryRule::PerCpu(value.parse().unwrap())),
        "on" => resources.required_nodes = Some(value.parse().unwrap()),
        "exclude" => resources.excluded_nodes = Some(value.parse().unwrap()),
        "constraint" => resources.constraint = Some(value.parse().unwrap()),
        "prefer" => resources.prefer = Some(value.parse().unwrap()),
        "licences" => resources.licences = Some(value.parse().unwrap()),
        "distribution" => resources.distribution = Some(value.parse().unwrap()),
        "exclusive" if value == "user" => resources.sharing = Some(Sharing::ExclusiveUser),
        "exclusive" if value == "topo" => resources.sharing = Some(Sharing::ExclusiveTopo),
        "exclusive" if value == "mcs" => resources.sharing = Some(Sharing::ExclusiveMcs),
        "label" => resources.mcs_label = Some(value.into()),
        "switches" => resources.switches.get_or_insert_default().leaves = value.parse().unwrap(),
        "switch-wait" => resources.switches.get_or_insert_default().patience = seconds(value.parse().unwrap()),
        "segment" => resources.segment = Some(value.parse().unwrap()),
        "core-spec" => resources.set_aside = Some(sluice_model::SetAside::Cores(value.parse().unwrap())),
        "exclusive" => resources.sharing = Some(Sharing::Exclusive),
        "gres" => resources.gres.per_node = Some(value.parse().unwrap()),
        "gpus" => resources.gres.per_job = Some(format!("gpu:{value}").parse().unwrap()),
        "per-task" => resources.gres.per_task = Some(value.parse().unwrap()),
        "tasks-per-gpu" => resources.gres.tasks_per_gpu = Some(value.parse().unwrap()),
        "cpus-per-gpu" => resources.gres.cpus_per_gpu = Some(value.parse().unwrap()),
        "mem-per-gpu" => resources.gres.memory_per_gpu = Some(value.parse().unwrap()),
        "enforce-binding" => resources.gres.core_binding = Some(sluice_model::CoreBinding::Enforced),
        "contiguous" => resources.contiguous = true,
        "overcommit" => resources.overcommit = true,
        "spread" => resources.spread = true,
        "use-min-nodes" => resources.use_min_nodes = true,
        _ => panic!("unknown word {key}"),
    }
}

fn pairs(words: &str) -> impl Iterator<Item = (&str, &str)> {
    words.split_whitespace().map(|word| word.split_once('=').unwrap_or((word, "")))
}

pub fn resources(words: &str) -> ResourceRequest {
    let mut resources = ResourceRequest::default();
    pairs(words).for_each(|(key, value)| resource(&mut resources, key, value));
    resources
}

impl Scenario {
    /// Nodes of 4 cores and 4000 MB.
    pub fn with_nodes(count: u32) -> Self {
        Self::with_nodes_and(count, "")
    }

    pub fn with_nodes_and(count: u32, settings: &str) -> Self {
        Self::new(&format!("{settings}\nNodeName=n[1-{count}] Sockets=2 CoresPerSocket=2 RealMemory=4000"))
    }

    /// With a default partition `main` of all nodes.
    pub fn new(lines: &str) -> Self {
        Self::with_files(lines, &[])
    }

    /// With files such as `gres.conf` beside slurm.conf.
    pub fn with_files(lines: &str, files: &[(&str, &str)]) -> Self {
        let text = format!(
            "SelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\n{lines}\nPartitionName=main Nodes=ALL Default=YES"
        );
        Self { world: World::new(Config::parse_with(&text, files).unwrap()), caller: caller(0) }
    }

    pub fn acting_as(&mut self, uid: u32) -> &mut Self {
        self.caller = caller(uid);
        self
    }

    /// `runs=SECONDS` and `exit=CODE` say what the script does; by default it runs for a day.
    /// Components are separated by ` : `.
    pub fn submission(&self, words: &str) -> Submission {
        if let Some((first, others)) = words.split_once(" : ") {
            let components = others.split(" : ").map(|words| self.submission(words).request).collect();
            return Submission { components, ..self.submission(first) };
        }
        let (mut request, mut script) = (JobRequest::default(), Script { seconds: 86_400, exit_code: 0 });
        let mut kind = None;
        let from_now = |value: &str| Some(self.world.now() + seconds(value.parse().unwrap()));
        for (key, value) in pairs(words) {
            match key {
                "runs" => script.seconds = value.parse().unwrap(),
                "exit" => script.exit_code = value.parse().unwrap(),
                "attended" => kind = Some(SubmissionKind::Attended),
                "name" => request.name = value.into(),
                "partition" => request.partitions = value.split(',').map(Into::into).collect(),
                "reservation" => request.reservations = value.split(',').map(Into::into).collect(),
                "account" => request.account = Some(value.into()),
                "qos" => request.qos = Some(value.into()),
                "wckey" => request.wckey = Some(value.into()),
                "time" => request.time_limit = Some(value.parse().unwrap()),
                "time-min" => request.time_min = Some(value.parse().unwrap()),
                "begin" => request.begin = from_now(value),
                "deadline" => request.deadline = from_now(value),
                "signal" => request.warning = Some(value.parse().unwrap()),
                "after" => request.dependencies = Some(Box::new(value.parse().unwrap())),
                "kill-on-invalid-dep" => request.kill_on_invalid_dependency = Some(true),
                "array" => request.array = Some(Box::new(value.parse().unwrap())),
                "bb" => {
                    let (pool, size) = (Some(Extensions::POOL.0.into()), value.parse().unwrap());
                    request.extras_mut().burst_buffer = Some(BufferRequest { pool, size, ..BufferRequest::default() });
                }
                "hold" => request.hold = true,
                "nice" => request.nice = Some(value.parse().unwrap()),
                "reboot" => request.reboot = true,
                "wait-all-nodes" => request.wait_all_nodes = Some(true),
                "no-requeue" => request.requeue = Some(false),
                "no-kill" => request.outlives_nodes = true,
                "mail" => request.mail_types = Some(value.parse().unwrap()),
                "mail-user" => request.mail_user = Some(value.into()),
                _ => resource(request.resources.make_mut(), key, value),
            }
        }
        let kind = kind.unwrap_or(SubmissionKind::Batch { script: script.text(), environment: "".into() });
        Submission { request, kind, immediate: false, as_user: None, as_group: None, components: Vec::new() }
    }

    pub fn change(&mut self, change: Change) -> Result<Reply, Cause> {
        let reply = self.world.change(&self.caller, change);
        self.world.cluster().audit().unwrap();
        match reply {
            Reply::Refused(refusal) => Err(refusal.cause),
            Reply::Controlled(refused) if !refused.is_empty() => Err(refused[0].1.cause),
            reply => Ok(reply),
        }
    }

    pub fn try_submit(&mut self, words: &str) -> Result<JobId, Cause> {
        match self.change(Change::Submit(self.submission(words).into()))? {
            Reply::Submitted(id) => Ok(id),
            reply => panic!("{reply:?}"),
        }
    }

    pub fn submit(&mut self, words: &str) -> JobId {
        self.try_submit(words).unwrap()
    }

    pub fn control(&mut self, job: impl ToString, verb: JobVerb) -> Result<(), Cause> {
        self.change(Change::Control(named(job), verb)).map(drop)
    }

    pub fn update(&mut self, job: impl ToString, edits: &[JobEdit]) -> Result<(), Cause> {
        self.control(job, JobVerb::Update(edits.to_vec()))
    }

    pub fn set_nodes(&mut self, nodes: &str, state: NodeStateEdit) -> Result<(), Cause> {
        self.change(Change::UpdateNodes(nodes.into(), vec![NodeEdit::State(state), NodeEdit::Reason("test".into())]))
            .map(drop)
    }

    pub fn pass(&mut self, duration: Duration) {
        self.world.pass(duration);
        self.world.cluster().audit().unwrap();
    }

    pub fn restart(&mut self) {
        self.world.crash_controller(Recovery::Jobs);
        self.world.connect_all();
        self.world.cluster().audit().unwrap();
    }

    pub fn jobs(&self, job: impl ToString) -> Vec<JobView> {
        self.world.cluster().list_jobs(&self.caller, &named(job)).map(Iterator::collect).unwrap_or_default()
    }

    pub fn job(&self, job: impl ToString) -> JobView {
        self.jobs(job).remove(0)
    }

    /// The state of a job or, if it waits, the reason.
    pub fn state(&self, job: impl ToString) -> String {
        state(&self.job(job))
    }

    /// Each record's tasks and state, in order of index.
    pub fn tasks(&self, array: JobId) -> Vec<String> {
        let mut views = self.jobs(array);
        views.sort_by_key(|view| view.job.tasks().first());
        views.iter().map(|view| format!("{} {}", view.job.tasks(), state(view))).collect()
    }

    /// `NODE:CPUS:TASKS` for each node.
    pub fn shares(&self, job: JobId) -> String {
        let shares: Vec<String> = self
            .job(job)
            .shares()
            .map(|share| format!("{}:{}:{}", share.node, share.cpus.len(), share.tasks))
            .collect();
        shares.join(" ")
    }

    pub fn node(&self, name: &str) -> NodeView {
        self.world.cluster().list_nodes(&self.caller, Some(name), Default::default()).unwrap().next().unwrap()
    }
}

fn state(view: &JobView) -> String {
    if view.job.is_pending() { view.reason.to_string() } else { view.job.state().name().into() }
}

fn named(job: impl ToString) -> JobFilter {
    JobFilter { jobs: JobRef::parse_list(&job.to_string()).unwrap(), ..JobFilter::default() }
}
