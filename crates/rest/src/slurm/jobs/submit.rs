//! Submitting, as `sbatch` and `salloc --no-shell` do: one change, and no query or look-up.

use std::sync::LazyLock;

use sluice_config::Settings;
use sluice_model::grammar::{MAX_HOSTS, NodeCount, NodeDistribution};
use sluice_model::message::{Adjustment, Change, JobEdit, Reply, Submission, SubmissionKind};
use sluice_model::{Cause, GresEdit, JobId, JobRequest, Name, ResourceRequest, Text, runnable_script};
use sluice_protocol::ClientError;

use super::description::{Description, Several};
use super::optional::Omissible;
use crate::shape::{Table, object};
use crate::{Call, NoParameters, Problem, Status, Version};

/// As in Slurm, `AllocNodes` judges the host of `slurmrestd`, whatever a client claims.
static THIS_HOST: LazyLock<Name> =
    LazyLock::new(|| nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned().into());

#[derive(Default)]
pub struct Batch {
    script: Option<Text>,
    jobs: Components,
}

#[derive(Default)]
pub struct Components {
    single: Option<Description>,
    several: Vec<Description>,
}

const SEVERAL: &str = "The components of a heterogeneous job, in place of job";

object!(takes Batch, "job_submit_req", "A batch job.", |t: &mut Table<(), Batch>| {
    t.takes("script", "The script, unless the job has it", |it, script: Text| it.script = Some(script).filter(|it| !it.is_empty()));
    t.takes("jobs", SEVERAL, |it, Several(jobs)| it.jobs.several = jobs);
    t.takes("job", "The job", |it, job| it.jobs.single = Some(job));
});

object!(takes Components, "job_alloc_req", "An allocation.", |t: &mut Table<(), Components>| {
    t.takes("hetjob", SEVERAL, |it, Several(jobs)| it.several = jobs);
    t.takes("job", "The job", |it, job| it.single = Some(job));
});

impl Components {
    /// The first, and the others.
    fn split(self) -> Result<(Description, Vec<Description>), Problem> {
        match (self.single, self.several) {
            (Some(job), others) if others.is_empty() => Ok((job, others)),
            (None, mut others) if !others.is_empty() => Ok((others.remove(0), others)),
            (Some(_), _) => Err(Problem::invalid_query("give one job or a list of components, but not both")),
            (None, _) => Err(Problem::invalid_query("the request has no \"job\"")),
        }
    }
}

#[derive(Default)]
pub struct Submitted(Option<Receipt>);

object!(shows Submitted, "openapi_job_submit_response", "The job that was submitted.", |t: &mut Table<Submitted>| {
    t.shows("result", "The same once more", |it| Omissible(it.0.clone())).until(Version::V41);
    t.shows("job_id", "The job's id", |it| Omissible(it.0.as_ref().map(|it| it.job.0)));
    t.shows("step_id", "Always batch", |it| Omissible(it.0.as_ref().map(|_| "batch")));
    t.shows("job_submit_user_msg", REMARKS, |it| Omissible(it.0.as_ref().map(|it| it.remarks.clone())));
});

const REMARKS: &str = "What the site's scripts have said";

#[derive(Clone)]
struct Receipt {
    job: JobId,
    remarks: String,
}

object!(shows Receipt, "job_submit_response_msg", "The job that was submitted.", |t: &mut Table<Receipt>| {
    t.shows("job_id", "The job's id", |it| it.job.0);
    t.shows("step_id", "Always batch", |_| "batch");
    t.shows_blank::<i32>("error_code", "Always 0");
    t.shows("error", "Always No error", |_| "No error");
    t.shows("job_submit_user_msg", REMARKS, |it| it.remarks.clone());
});

#[derive(Default)]
pub struct Allocated(Option<Receipt>);

object!(shows Allocated, "openapi_job_alloc_resp", "The allocation, which may still wait.", |t: &mut Table<Allocated>| {
    t.shows("job_id", "The job's id", |it| Omissible(it.0.as_ref().map(|it| it.job.0)));
    t.shows("job_submit_user_msg", REMARKS, |it| Omissible(it.0.as_ref().map(|it| it.remarks.clone())));
});

pub(super) fn submit(call: &mut Call, _: NoParameters, Batch { script, jobs }: Batch) -> Result<Submitted, Problem> {
    let (mut first, others) = jobs.split()?;
    let script = script.or(first.script.take()).ok_or_else(|| Problem::invalid_query("the job has no \"script\""))?;
    let script = runnable_script(&script).map_err(|fault| Problem::invalid_query(fault.replace('\n', " ")))?.into();
    let environment = environment(&mut first, call.settings)?;
    send(call, SubmissionKind::Batch { script, environment }, first, others).map(Some).map(Submitted)
}

pub(super) fn allocate(call: &mut Call, _: NoParameters, jobs: Components) -> Result<Allocated, Problem> {
    let (first, others) = jobs.split()?;
    send(call, SubmissionKind::Unattended, first, others).map(Some).map(Allocated)
}

/// Also heeds the variables in it that stand for options.
fn environment(job: &mut Description, settings: &Settings) -> Result<Text, Problem> {
    let Some(mut environment) = job.environment.take() else {
        let words = "I/O error writing script/environment to file";
        return Err(Problem::new(Status::INTERNAL_SERVER_ERROR, 2019, words, "the job has no \"environment\""));
    };
    let launch = &mut job.request.launch;
    launch.login_environment = environment.get("SLURM_GET_USER_ENV").is_some_and(|value| value.as_bytes() != b"0");
    if let Some(mask) = environment.get("SLURM_UMASK").and_then(|mask| u32::from_str_radix(&mask.to_string(), 8).ok()) {
        launch.inherited.make_mut().umask = Some(mask & 0o777);
    }
    environment.forget_parent_job();
    environment.set("SLURM_OOM_KILL_STEP", u8::from(launch.oom_kill_step.unwrap_or(settings.launching.oom_kill_step)));
    environment.extend(job.variables()?.iter().map(|(name, value)| (name.clone(), value.clone())));
    Ok(environment.to_block())
}

fn send(
    call: &mut Call,
    kind: SubmissionKind,
    first: Description,
    others: Vec<Description>,
) -> Result<Receipt, Problem> {
    let (as_user, as_group, immediate) = (first.user, first.group, first.immediate);
    if others.iter().any(|job| job.user.or(as_user) != as_user || job.group.or(as_group) != as_group) {
        return Err(Problem::invalid_query("all components have the first one's user and group"));
    }
    // A few bytes name a million hosts, and each list is sorted here.
    if others.iter().chain([&first]).map(Description::required_hosts).sum::<usize>() > MAX_HOSTS {
        return Err(Cause::InvalidNodeName.because(format!("a job can name {MAX_HOSTS} hosts at most")).into());
    }
    let request = request_of(call, first, &Text::default())?;
    let components =
        others.into_iter().map(|job| request_of(call, job, &request.launch.work_dir)).collect::<Result<_, _>>()?;
    let submission = Submission { request, kind, immediate, as_user, as_group, components };
    let answer = call.clients.controller.change(Change::Submit(submission.into()));
    let remarks: Vec<_> = call.clients.controller.remarks().iter().map(Text::to_string).collect();
    match answer.inspect_err(|_| remarks.iter().for_each(|remark| call.warn(remark)))? {
        Reply::Submitted(job) => Ok(Receipt { job, remarks: remarks.join("\n") }),
        _ => Err(ClientError::unexpected_reply().into()),
    }
}

/// A new job is an empty request with the description's edits made to it.
fn request_of(call: &mut Call, mut job: Description, usual_directory: &Text) -> Result<JobRequest, Problem> {
    if job.has_id {
        return Err(Cause::InvalidJobId.because("the controller chooses a job's id").into());
    }
    let is_here =
        |name: &Name| name.eq_ignore_ascii_case("all") || name.eq_ignore_ascii_case(&call.settings.cluster_name);
    if !job.clusters.is_empty() && !job.clusters.iter().any(is_here) {
        return Err(Problem::invalid_query("using another cluster is not built yet"));
    }
    let edits = job.take_edits()?;
    check_rivals(&edits)?;
    let mut request =
        JobRequest { hold: job.hold == Some(true), warning: job.warning(), ..std::mem::take(&mut job.request) };
    request.launch.work_dir = usual_directory.clone();
    for edit in edits {
        match edit {
            JobEdit::TimeLimit(Adjustment::Set(limit)) => request.time_limit = Some(limit),
            JobEdit::Dependencies(terms) => {
                request.dependencies = Some(Box::new(terms)).filter(|it| !it.terms.is_empty())
            }
            JobEdit::Priority(priority) => request.priority = Some(priority),
            edit if request.edit_labels(&edit) || request.edit_plans(&edit) => {}
            _ => call.warn("end_time is only for a job that runs, and is ignored"),
        }
    }
    if !request.launch.work_dir.starts_with(b"/") {
        let words = "Job cannot be submitted without the current working directory specified.";
        let cure = "\"current_working_directory\" has to be an absolute path";
        return Err(Problem::new(Status::INTERNAL_SERVER_ERROR, 2063, words, cure));
    }
    request.origin.host = THIS_HOST.clone();
    request.origin.directory = request.launch.work_dir.clone();
    settle(request.resources.make_mut(), &job)?;
    Ok(request)
}

/// Of two such edits the later would win, where `sbatch` refuses the pair.
fn check_rivals(edits: &[JobEdit]) -> Result<(), Problem> {
    let cpus = |edit: &&JobEdit| matches!(edit, JobEdit::CpusPerTask(_) | JobEdit::Gres(GresEdit::CpusPerGpu(Some(_))));
    let memory = |edit: &&JobEdit| matches!(edit, JobEdit::Memory(_) | JobEdit::Gres(GresEdit::MemoryPerGpu(Some(_))));
    let first_cpus = edits.iter().find(cpus);
    if edits.iter().filter(cpus).any(|edit| Some(edit) != first_cpus) {
        return Err(Cause::InvalidCpuCount.because("cpus_per_task, cpus_per_tres and tres_per_task disagree").into());
    }
    if edits.iter().filter(memory).count() > 1 {
        return Err(Cause::StepMemory
            .because("give one of memory_per_node, memory_per_cpu and memory_per_tres")
            .into());
    }
    Ok(())
}

/// What concerns several fields.
fn settle(resources: &mut ResourceRequest, job: &Description) -> Result<(), Problem> {
    if let Some(size) = job.plane_size {
        resources.distribution.get_or_insert_default().nodes = Some(NodeDistribution::Plane(size));
    }
    if resources.gres.binding.is_none() {
        let implied = resources.gres.per_task.as_ref().and_then(|list| list.implied_binding());
        GresEdit::Binding(implied.and_then(|text| text.parse().ok())).apply(resources);
    }
    resources.imply_counts();
    let distinct = resources.required_nodes.as_ref().map(|hosts| hosts.distinct());
    let listed = distinct.as_ref().map(|hosts| hosts.len() as u32);
    if resources.distribution.is_some_and(|order| order.nodes == Some(NodeDistribution::Arbitrary)) {
        let hosts = resources.required_nodes.as_ref().map_or(0, |hosts| hosts.len() as u32);
        if hosts == 0 || resources.tasks.is_some_and(|tasks| tasks != hosts) {
            return Err(Cause::BadTaskCount.because("required_nodes has to name the node of each task").into());
        }
        (resources.tasks, resources.nodes) = (Some(hosts), listed.map(NodeCount::exactly));
        return Ok(());
    }
    resources.required_nodes = distinct;
    let fewest_nodes = resources.nodes.as_ref().map(|count| count.min).or(listed).unwrap_or(1).max(1);
    resources.fit_nodes_to_tasks(fewest_nodes);
    if let Some(cpus) = job.cpus {
        reach_cpus(resources, cpus, fewest_nodes);
    }
    Ok(())
}

/// A request counts no CPUs in all, so the part that the job leaves open grows until there are so many.
fn reach_cpus(resources: &mut ResourceRequest, cpus: u32, fewest_nodes: u32) {
    let per_task = resources.cpus_per_task.unwrap_or(1);
    let tasks = resources.tasks.or(resources.tasks_per_node.map(|each| each.saturating_mul(fewest_nodes)));
    if resources.overcommit || tasks.unwrap_or(fewest_nodes).saturating_mul(per_task) >= cpus {
        return;
    }
    match tasks {
        None if resources.nodes.is_none() => resources.tasks = Some(cpus.div_ceil(per_task)),
        Some(tasks) if resources.nodes.is_none() => resources.cpus_per_task = Some(cpus.div_ceil(tasks)),
        _ => resources.min_cpus_per_node = resources.min_cpus_per_node.max(Some(cpus.div_ceil(fewest_nodes))),
    }
}
