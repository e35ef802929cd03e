//! `CompleteWait`: no job starts while another has just begun to complete, so that its nodes come free together.

use std::collections::BTreeSet;

use sluice_model::Shared;
use sluice_scheduler::{NodeSet, Wake};

use crate::Cluster;
use crate::state::Timer;

impl Cluster {
    /// The nodes that can be given a job now, if they are fewer than the ready ones. Jobs keep their turn for the rest.
    pub(crate) fn nodes_open_to_starts(&mut self) -> Option<Shared<NodeSet>> {
        let open = self.ready_beside_completing_jobs().map(Shared::from);
        if open != self.open_to_starts {
            self.open_to_starts.clone_from(&open);
            self.queue.wake(Wake::NodeInService);
            self.queue.room_changed();
        }
        open
    }

    fn ready_beside_completing_jobs(&mut self) -> Option<NodeSet> {
        let departures = self.settings().departures;
        let wait = departures.complete_wait?;
        let since = self.now.minus(wait);
        let first_end = self.jobs.completing_since(since).find_map(|job| Some(job.ending()?.at));
        self.timers.set(Timer::CompleteWait, first_end.map(|end| end + wait));
        first_end?;
        if !departures.waits_only_nearby {
            return Some(self.nodes.inventory.no_nodes());
        }
        let busy: BTreeSet<_> =
            self.jobs.completing_since(since).filter_map(|job| Some(&job.run()?.partition)).collect();
        let mut open = NodeSet::clone(&self.nodes.ready);
        for own in self.pools.iter().filter(|pool| busy.contains(&pool.partition.name)) {
            for near in self.pools.iter().filter(|pool| !pool.nodes.is_disjoint(&own.nodes)) {
                open.difference_with(&near.nodes);
            }
        }
        Some(open)
    }
}
