//! Nothing is given out twice, no run is started twice, and a job ends as its own script did.

use std::collections::{BTreeMap, BTreeSet};

use sluice_model::message::{JobFilter, Visibility};
use sluice_model::{JobId, JobState, Outcome};

use super::{Check, Promises, require};
use crate::{World, caller};

pub(super) fn check(world: &World, promises: &Promises) -> Check {
    check_cpus(world)?;
    check_amounts(world)?;
    check_throttles(world, promises)?;
    check_scripts(world)
}

/// A job that is resumed, or oversubscribes, may share.
fn check_cpus(world: &World) -> Check {
    let mut cpus = BTreeSet::new();
    for job in world.cluster().all_jobs().filter(|job| job.state() == JobState::Running) {
        let run = job.run().filter(|run| run.last_resumed.is_none() && run.allocation.sharers.is_none());
        for (_, share) in run.into_iter().flat_map(|run| run.held()) {
            let is_new = share.cpus.iter().all(|cpu| cpus.insert((&share.node, cpu)));
            require(is_new, || format!("job {} shares a CPU of {}", job.id, share.node))?;
        }
    }
    Ok(())
}

fn check_amounts(world: &World) -> Check {
    for node in world.cluster().list_nodes(&caller(0), None, Visibility::All).map_err(|cause| cause.to_string())? {
        let name = &node.spec.name;
        require(node.allocated_memory <= node.spec.memory, || format!("{name} is out of memory"))?;
        for unit in node.spec.gres.iter().filter(|unit| unit.index.is_some()) {
            require(unit.held_in(&node.gres_held) <= unit.count, || format!("{name} has given a {} twice", unit.name))?;
        }
    }
    require(world.cluster().list_licences().all(|licence| licence.used <= licence.total), || "too many licences".into())
}

fn check_throttles(world: &World, promises: &Promises) -> Check {
    let mut running: BTreeMap<JobId, u32> = BTreeMap::new();
    for job in world.cluster().all_jobs().filter(|job| job.run().is_some() && job.ending().is_none()) {
        job.array.iter().for_each(|part| *running.entry(part.array).or_default() += 1);
    }
    for (array, count) in running.into_iter().filter(|(id, count)| *count > 1 && !promises.rethrottled.contains(id)) {
        let (operator, filter) = (caller(0), JobFilter { jobs: vec![array.into()], ..JobFilter::default() });
        let view = world.cluster().list_jobs(&operator, &filter).into_iter().flatten().next();
        let throttle = view.and_then(|view| view.array?.throttle);
        require(throttle.is_none_or(|most| count <= most.get()), || format!("array {array} is over its throttle"))?;
    }
    Ok(())
}

fn check_scripts(world: &World) -> Check {
    let mut started = BTreeSet::new();
    for job in world.nodes.values().flat_map(|node| &node.started) {
        require(started.insert((job.id, job.restarts)), || format!("a run of job {} was started twice", job.id))?;
    }
    for job in world.cluster().all_jobs().filter(|job| job.has_script()) {
        let Some((run, ending)) = job.run().zip(job.ending()) else { continue };
        if matches!(ending.outcome, Outcome::Completed | Outcome::Failed | Outcome::OutOfMemory) {
            let truth = world.nodes.values().find_map(|node| node.finished.get(&run.id)).copied();
            require(truth.is_some() && truth == ending.exit, || {
                format!("job {} has ended with {:?}, and its script with {truth:?}", job.id, ending.exit)
            })?;
        }
    }
    Ok(())
}
