//! What a job was given and what it used, by the history.

use std::time::Duration;

use sluice_model::accounting::StepRecord;
use sluice_model::{Measure, Timestamp, TresKind};

use crate::slurmdb::history::FoundJob;

pub struct Footprint {
    pub cpus: u64,
    pub nodes: u64,
    pub megabytes: u64,
    pub gpus: u64,
    /// In whole seconds, as `sacct` counts it.
    pub wall_seconds: u64,
    pub wall_time: Duration,
    /// `None` if no step was measured.
    pub cpu_time: Option<Duration>,
    /// The sum of the tasks' peaks, in the step where that is highest.
    pub peak_bytes: u64,
    pub tasks: u64,
    /// The most that one node may have needed: steps that ran together are taken to have shared it.
    pub peak_bytes_per_node: u64,
    /// In GPUs. `None` if that was not measured.
    pub peak_gpu_load: Option<f64>,
}

/// The highest sum over steps that ran at the same time.
fn highest_together(steps: &[StepRecord], amount: impl Fn(&StepRecord) -> Option<u64>) -> Option<u64> {
    let mut changes = Vec::new();
    for (step, amount) in steps.iter().filter_map(|step| Some((step, i128::from(amount(step)?)))) {
        changes.push((step.started, amount));
        changes.extend(step.end.map(|end| (end.at.max(step.started + Duration::from_millis(1)), -amount)));
    }
    changes.sort_unstable();
    let levels = changes.into_iter().scan(0, |level, (_, change)| {
        *level += change;
        Some(*level)
    });
    levels.max().map(|level| level.try_into().unwrap_or(u64::MAX))
}

impl Footprint {
    pub fn of(FoundJob { job, steps, .. }: &FoundJob) -> Self {
        let given = job.run.as_ref().map_or(&job.requested, |run| &run.allocated);
        let end = job.end.map_or_else(Timestamp::now, |end| end.at);
        let (wall_seconds, wall_time) = job.run.as_ref().map_or_else(Default::default, |run| {
            let whole = u64::try_from(end.seconds() - run.started.seconds()).unwrap_or(0);
            let suspended = run.time_suspended(run.started, end);
            (whole.saturating_sub(suspended.as_secs()), end.since(run.started).saturating_sub(suspended))
        });
        let figure = |step: &StepRecord, measure| step.usage.as_ref()?.figures.get(&measure).cloned();
        let times = steps.iter().filter_map(|step| step.usage.as_ref()).flat_map(|it| [it.user_time, it.system_time]);
        let peaks = steps.iter().filter_map(|step| Some((figure(step, Measure::Memory)?.total, step.tasks)));
        let (peak_bytes, tasks) = peaks.max().unwrap_or((0, 1));
        let per_node = |step: &StepRecord| {
            let (memory, nodes) = (figure(step, Measure::Memory)?, step.allocated.amount(&TresKind::Node).max(1));
            Some(memory.most.value.saturating_mul(step.tasks.div_ceil(nodes)).min(memory.total))
        };
        let gpu_load = |step: &StepRecord| Some(figure(step, Measure::GpuUtilisation)?.total);
        Self {
            cpus: given.amount(&TresKind::Cpu).max(1),
            nodes: given.amount(&TresKind::Node).max(1),
            megabytes: given.amount(&TresKind::Memory),
            gpus: given.amount(&TresKind::Named("gres/gpu".into())),
            wall_seconds,
            wall_time,
            cpu_time: times.reduce(Duration::saturating_add),
            peak_bytes,
            tasks,
            peak_bytes_per_node: highest_together(steps, per_node).unwrap_or(0),
            peak_gpu_load: highest_together(steps, gpu_load).map(|per_cent| per_cent as f64 / 100.0),
        }
    }
}
