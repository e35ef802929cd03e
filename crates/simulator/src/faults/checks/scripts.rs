//! Prologs and epilogs: how they go, and what must hold of them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use sluice_model::derived::ScriptKind::{Epilog, Prolog};
use sluice_model::{Name, Phase, RunId};

use super::{Check, require};
use crate::{Script, SiteScripts, World};

pub(in crate::faults) fn vary(scripts: &mut SiteScripts, chance: &mut Rng) {
    let mut invent =
        || Script { seconds: chance.u32(..40).saturating_sub(20), exit_code: (chance.u8(..25) == 0).into() };
    (scripts.prolog, scripts.epilog) = (invent(), invent());
}

/// The runs that have been seen on each node.
#[derive(Default)]
pub(in crate::faults) struct Tenancies(BTreeMap<Name, BTreeSet<RunId>>);

impl Tenancies {
    /// Nothing starts before its prologs have succeeded, and no node is given back or given out before its epilog.
    pub fn check_invariants(&mut self, world: &World) -> Check {
        let settings = &world.cluster().settings().scripts;
        for (name, node) in &world.nodes {
            let scripts = node.started.iter().filter_map(|job| Some(job.run()?.id));
            for run in scripts.clone().filter(|_| settings.controller_prolog.are_set()) {
                let has_run = world.controller_scripts.has_succeeded(run, Prolog);
                require(has_run, || format!("job {} began without PrologSlurmctld", run.job))?;
            }
            let opened = node.begun.iter().filter(|(_, is_open)| **is_open).map(|(run, _)| *run);
            for run in scripts.chain(opened).filter(|_| settings.prolog.are_set()) {
                let has_run = node.scripts.has_succeeded(run, Prolog);
                require(has_run, || format!("job {} began on {name} without its Prolog", run.job))?;
            }
        }
        if !settings.epilog.are_set() {
            return Ok(());
        }
        let live = world.cluster().all_jobs().filter(|job| !job.has_ended()).filter_map(|job| job.run());
        let held: BTreeSet<_> = live.flat_map(|run| run.held().map(|(_, share)| (&share.node, run.id))).collect();
        for &(name, run) in &held {
            let node = &world.nodes[name];
            if self.0.entry(name.clone()).or_default().insert(run) {
                let is_cleaned =
                    |left: RunId| node.scripts.finished.iter().any(|done| (done.0, done.1) == (left, Epilog));
                let mut gone = node.begun.keys().filter(|earlier| !held.contains(&(name, **earlier)));
                require(gone.all(|left| is_cleaned(*left)), || format!("job {} got {name} before an Epilog", run.job))?;
            }
        }
        Ok(())
    }
}

/// Once everything has healed: no epilog was skipped, and no node ran a script twice.
pub(super) fn check_kept(world: &World) -> Check {
    let settings = &world.cluster().settings().scripts;
    for (name, node) in &world.nodes {
        let finished: BTreeSet<_> = node.scripts.finished.iter().map(|(run, kind, _)| (*run, *kind)).collect();
        // A reboot can take with it the word that an epilog has ended.
        let twice = node.scripts.finished.len() - finished.len();
        require(twice == 0 || node.has_rebooted(), || format!("{name} ran a script twice"))?;
        for run in node.begun.keys().filter(|_| settings.epilog.are_set()) {
            require(finished.contains(&(*run, Epilog)), || format!("{name} skipped the Epilog of job {}", run.job))?;
        }
    }
    for job in world.cluster().all_jobs().filter(|_| settings.controller_epilog.are_set()) {
        if let Phase::Ended(Some(run), _) = &job.phase {
            let has_run = world.controller_scripts.finished.iter().any(|done| (done.0, done.1) == (run.id, Epilog));
            require(has_run, || format!("job {} had no EpilogSlurmctld", job.id))?;
        }
    }
    Ok(())
}
