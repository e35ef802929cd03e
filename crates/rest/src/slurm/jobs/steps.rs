//! The steps that run. No route lists them, but `squeue` and `scontrol` do.

use sluice_model::grammar::{CpuDistribution, HostList, JobRef, NodeDistribution};
use sluice_model::message::StepView;
use sluice_model::{GresRequest, Name, StepLayout, StepNumber, Timestamp, TresKind};

use super::info::minutes;
use crate::outcome::StateWord;
use crate::shape::{Amount, Table, object};
use crate::{Call, Problem};

/// What Slurm shows as the index of a job that is in no array.
const NO_TASK: u32 = 4_294_967_294;

#[derive(Default)]
pub struct Steps(Vec<StepInfo>, Option<Timestamp>);

object!(shows Steps, "openapi_step_info_msg", "The steps that were asked for.", |t: &mut Table<Steps>| {
    t.shows_part("steps", "In order of their jobs", |it| &it.0);
    t.shows("last_update", "When they were listed", |it| Amount::time(it.1));
});

pub fn list_steps(call: &mut Call, views: Vec<StepView>) -> Result<Steps, Problem> {
    if views.is_empty() {
        call.warn("Zero steps to dump");
    }
    let (cluster, now) = (&call.settings.cluster_name, Timestamp::now());
    Ok(Steps(views.into_iter().map(|view| StepInfo { view, cluster: cluster.clone(), now }).collect(), Some(now)))
}

struct StepInfo {
    view: StepView,
    cluster: Name,
    now: Timestamp,
}

impl StepInfo {
    /// The script and the extern step hold nothing against the job's other steps.
    fn if_from_srun(&self) -> Option<&StepView> {
        Some(&self.view).filter(|view| !matches!(view.step.id.number, StepNumber::Batch | StepNumber::Extern))
    }

    fn gres(&self, part: fn(&GresRequest) -> Option<String>) -> Option<String> {
        part(self.view.step.gres.as_deref()?)
    }
}

object!(shows StepInfo, "step_info", "A step that runs.", fields);

fn fields(t: &mut Table<StepInfo>) {
    t.shows("id", "As 7.0", |it| JobRef { step: Some(it.view.step.id.number), ..it.view.job.id.into() }.to_string());
    t.shows("name", "Its name", |it| it.view.step.name.clone());
    t.shows("user", "Its job's owner", |it| it.view.job.owner().name.clone());
    t.shows("array/job_id", "Its job's array, or 0", |it| it.view.job.array.as_ref().map(|part| part.array.0));
    t.shows("array/task_id", "Its job's index", |it| it.view.job.array_task().unwrap_or(NO_TASK));
    t.shows_part("cluster", "The cluster that runs it", |it| &it.cluster);
    t.shows("partition", "Its job's partition", |it| it.view.job.partitions().join(","));
    t.shows("state", "The state, and then its flags", |it| {
        [StateWord::RUNNING]
            .into_iter()
            .chain(it.view.step.ending.as_ref().map(|_| StateWord::COMPLETING))
            .collect::<Vec<_>>()
    });
    t.shows("nodes", "Its nodes, as a host list", |it| {
        it.view.step.layout.nodes.iter().map(|share| &share.node).collect::<HostList>().to_string()
    });
    t.shows("number_cpus", "Its CPUs", |it| it.if_from_srun().map(|view| view.allocated.amount(&TresKind::Cpu)));
    t.shows("number_tasks", "Its tasks", |it| it.view.step.layout.tasks());
    t.shows("task/distribution", "How tasks are dealt to nodes", |it| {
        it.if_from_srun().map_or_else(|| "Unknown".into(), |view| distribution_name(&view.step.layout))
    });
    t.shows("time/running", "How many seconds it has run", |it| {
        let StepView { step, job, .. } = &it.view;
        let suspended = job.run().map(|run| run.all_time_suspended(it.now)).unwrap_or_default();
        Amount::Is(
            it.now.since(step.started).saturating_sub(suspended.saturating_sub(step.job_suspended_before)).as_secs(),
        )
    });
    t.shows("time/start", "When it started", |it| Amount::time(it.view.step.started));
    t.shows("time/limit", "In minutes", |it| minutes(it.view.step.time_limit));
    t.shows("srun/host", "Where its srun runs", |it| it.view.step.origin.host.clone());
    t.shows("srun/pid", "The process of its srun", |it| it.view.step.origin.pid);
    t.shows("submit_line", "The command line of its srun", |it| it.view.step.origin.command_line.clone());
    t.shows("tres/per/cpu", "CPUs for each GPU", |it| it.gres(GresRequest::cpus_per_tres));
    t.shows("tres/per/memory", "Megabytes for each GPU", |it| it.gres(GresRequest::memory_per_tres));
    t.shows("tres/per/step", "Generic resources in all", |it| it.gres(GresRequest::tres_per_job));
    t.shows("tres/per/node", "Generic resources on each node", |it| it.gres(GresRequest::tres_per_node));
    t.shows("tres/per/socket", "Generic resources on each socket", |it| it.gres(GresRequest::tres_per_socket));
    t.shows("tres/per/task", "Generic resources for each task", |it| it.gres(|gres| gres.tres_per_task(None)));
    t.shows("tres/allocation", "What it was given", |it| it.if_from_srun().map(|view| view.allocated.alphabetical()));
    t.shows("tres/binding", "How tasks are bound to devices", |it| it.gres(GresRequest::tres_bind));
    t.shows("tres/frequency", "The GPUs' clocks", |it| it.gres(GresRequest::tres_freq));
    for name in ["container", "container_id", "network", "reserved_ports"] {
        t.shows_blank::<String>(name, "Always empty");
    }
    for name in ["cpu/frequency/min", "cpu/frequency/max", "cpu/frequency/governor"] {
        t.shows(name, "Always 0", |_| Amount::Is(0_u32));
    }
}

/// `Cyclic`; with the lower levels, `CBlock` or `CBlockFCyclic`.
pub fn distribution_name(layout: &StepLayout) -> String {
    let distribution = layout.distribution;
    let (name, initial) = match distribution.nodes {
        // With a task to a node the two are the same, and Slurm calls it cyclic.
        None if layout.tasks() <= layout.nodes.len() as u64 => ("Cyclic", "C"),
        Some(NodeDistribution::Block) | None => ("Block", "B"),
        Some(NodeDistribution::Cyclic) => ("Cyclic", "C"),
        Some(NodeDistribution::Plane(_)) => ("Plane", "P"),
        Some(NodeDistribution::Arbitrary) => ("Arbitrary", "A"),
    };
    let level = |level| match level {
        CpuDistribution::Block => "Block",
        CpuDistribution::Cyclic => "Cyclic",
        CpuDistribution::FullCyclic => "FCyclic",
    };
    let lower: String = [distribution.sockets, distribution.cores].into_iter().flatten().map(level).collect();
    if lower.is_empty() { name.into() } else { format!("{initial}{lower}") }
}
