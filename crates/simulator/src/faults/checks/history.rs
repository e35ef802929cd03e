//! What the history must hold once every job has ended.

use std::collections::BTreeMap;

use sluice_model::accounting::JobRecord;
use sluice_model::{JobId, JobState};

use super::{Check, Promises, require};
use crate::{History, World};

pub(super) fn check(world: &World, promises: &Promises) -> Check {
    let history = &world.history;
    let families: BTreeMap<_, _> = history.jobs.values().map(|it| (it.family(), it.submit_line.as_ref())).collect();
    for (id, line) in families {
        let tasks = promises.tasks_of(line).ok_or_else(|| format!("nobody has submitted job {id}"))?;
        check_submission(history, id, tasks)?;
    }
    for job in world.cluster().all_jobs() {
        let record = history.jobs.get(&job.trail.key).ok_or_else(|| format!("job {} has no history", job.id))?;
        let (truth, recorded) = ((job.id, job.tasks(), job.state()), (record.id, record.tasks.clone(), record.state()));
        require(recorded == truth, || format!("the history has {recorded:?} for {truth:?}"))?;
        let has_script = job.has_script() && job.run().is_some();
        require(!has_script || history.steps_of(record).next().is_some(), || format!("job {} has no step", job.id))?;
    }
    history.steps.values().try_for_each(|step| {
        let is_whole = step.end.is_some() && history.jobs.contains_key(&step.job_key);
        require(is_whole, || format!("step {} of record {} has no end or no job", step.number, step.job_key))
    })
}

/// Each task and each component has one record for each of its runs, and all have ended.
fn check_submission(history: &History, id: JobId, tasks: u64) -> Check {
    let mut stories: BTreeMap<_, Vec<&JobRecord>> = BTreeMap::new();
    for record in history.family(id) {
        require(record.end.is_some(), || format!("a record of job {} has no end", record.id))?;
        let offset = record.component.map_or(0, |component| component.offset);
        let members = if record.array.is_some() { record.tasks.iter().collect() } else { vec![offset] };
        members.into_iter().for_each(|member| stories.entry(member).or_default().push(record));
    }
    let components = history.family(id).find_map(|record| record.component).map_or(1, |it| it.count);
    require(stories.len() as u64 == tasks * u64::from(components), || format!("the history lacks a part of {id}"))?;
    stories.values().try_for_each(|story| {
        let whole = story.iter().filter(|record| record.state() != JobState::Resizing);
        let mut restarts: Vec<u32> = whole.map(|record| record.restarts).collect();
        restarts.sort_unstable();
        require(restarts.iter().copied().eq(0..restarts.len() as u32), || {
            format!("the history does not have each run of {id} once, but {restarts:?}")
        })
    })
}

/// `JobCompLoc` has heard of each job's last end.
pub(super) fn check_completions(world: &World) -> Check {
    let told: BTreeMap<JobId, JobState> = world.extensions.completions.values().copied().collect();
    let mut jobs = world.cluster().all_jobs().filter(|_| world.cluster().settings().completion.is_some());
    jobs.try_for_each(|job| {
        require(told.get(&job.id) == Some(&job.state()), || {
            format!("JobCompLoc has not heard of the end of job {}", job.id)
        })
    })
}
