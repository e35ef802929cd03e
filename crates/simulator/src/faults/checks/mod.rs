//! What must hold whatever goes wrong.
//!
//! - After each step: the cluster's own audit, `runs` and `scripts`.
//! - At each commit: `store` and `promises`.
//! - Whenever all messages have arrived: `agreement`.
//! - At the end: `history`.

pub(super) mod agreement;
mod history;
mod promises;
mod runs;
pub(super) mod scripts;
pub(super) mod store;

use sluice_core::Cluster;
use sluice_model::message::{JobFilter, StandingFilter};
use sluice_model::{Reason, Timestamp};

use super::Simulation;
use super::coverage::LIMITED;
use crate::caller;
pub(super) use promises::Promises;
pub(super) use scripts::Tenancies;

/// The error says what was broken.
pub(super) type Check = Result<(), String>;

pub(super) fn require(holds: bool, fault: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(fault()) }
}

impl Simulation {
    pub(super) fn check_invariants(&mut self) -> Check {
        self.world.cluster().audit()?;
        runs::check(&self.world, &self.promises)?;
        self.tenancies.check_invariants(&self.world)
    }

    /// `committed` is the cluster as it was when the last batch was closed.
    pub(super) fn check_store(&self, committed: &Cluster, closed: Timestamp) -> Check {
        store::check(&self.world.disk, committed, closed)?;
        self.promises.check(&self.world.history, committed)
    }

    /// Once every job has ended.
    pub(super) fn check_end(&mut self) -> Check {
        self.check_invariants()?;
        scripts::check_kept(&self.world)?;
        history::check_completions(&self.world)?;
        history::check(&self.world, &self.promises)?;
        self.promises.options_that_ran(&self.world.history).for_each(|option| self.coverage.count(option));
        let holder = self.world.nodes.iter().find(|(_, node)| !node.holds_nothing());
        holder.map_or(Ok(()), |(name, _)| Err(format!("{name} still holds a step")))
    }

    /// No query may panic, whatever the state.
    pub(super) fn read(&mut self) -> Check {
        let (cluster, operator, all) = (self.world.cluster(), caller(0), JobFilter::default());
        for view in cluster.list_jobs(&operator, &all).into_iter().flatten() {
            if matches!(view.reason, Reason::Limit(_)) {
                self.coverage.count(LIMITED);
            }
            if view.job.is_pending() && self.draw.one_in(10) {
                _ = cluster.forecast(&operator, view.job.request().clone());
            }
        }
        cluster.list_steps(&operator, &all).into_iter().flatten().for_each(drop);
        cluster.list_priorities(&operator, &all).into_iter().flatten().for_each(drop);
        cluster.list_standings(&operator, &StandingFilter::default()).for_each(drop);
        cluster.list_reservations(&operator).for_each(drop);
        Ok(())
    }
}
