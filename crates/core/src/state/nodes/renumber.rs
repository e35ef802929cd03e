//! Nodes come and go, and the indices of the others shift. Whatever is kept by index is carried over here.

use std::collections::{BTreeMap, BTreeSet};

use sluice_config::Config;
use sluice_model::{Name, Partition, RecordKey, Shared, Timestamp};
use sluice_scheduler::{Holding, Ledger, NodeIndex, Roster};

use super::{Nodes, Presence};
use crate::cluster::site;
use crate::{Cluster, Effect, Recovery};

impl Nodes {
    /// Also returns each earlier node's new index. Which nodes are in service is left to `change_node`.
    fn renumbered(&self, config: &Config, now: Timestamp) -> (Self, Vec<Option<NodeIndex>>) {
        let mut nodes = Self::new(config, &mut BTreeMap::new(), Recovery::Everything, now);
        let places: Vec<_> = self.states.iter().map(|state| nodes.inventory.find(&state.status.name)).collect();
        for (earlier, node) in (0..).zip(&places).filter_map(|(earlier, place)| Some((earlier, (*place)?))) {
            (nodes.states[node], nodes.heartbeats[node]) = (self.state(earlier).clone(), self.heartbeats[earlier]);
        }
        nodes.rebuild_inventory(config);
        nodes.tenancies = self.tenancies.iter().filter_map(|&(node, job)| Some((places[node]?, job))).collect();
        let owed = self.owed_epilogs.iter();
        nodes.owed_epilogs = owed.filter_map(|(&(node, run), it)| Some(((places[node]?, run), it.clone()))).collect();
        (nodes, places)
    }
}

impl Cluster {
    /// Goes over to these nodes and partitions. `config` is `files` with the dynamic nodes, and has every node that
    /// holds a job. The cost is that of the nodes, the runs and the queue's classes, however many jobs wait.
    pub(crate) fn reshape(&mut self, config: Shared<Config>, partitions: Vec<Shared<Partition>>) {
        let (nodes, places) = self.nodes.renumbered(&config, self.now);
        for node in self.nodes.indices().filter(|node| places[*node].is_none()) {
            self.forget_node(self.nodes.name(node), node);
        }
        self.timers.renumber(&places);
        let pool = |partition: &Shared<Partition>| nodes.inventory.pool(config.refit(partition).into());
        self.pools = partitions.iter().map(pool).collect::<Vec<_>>().into();
        self.ledger = Ledger::new(&nodes.inventory);
        for holding in self.jobs.holders(None).filter_map(|job| Holding::of(job)) {
            self.ledger.claim(&nodes.inventory, holding);
        }
        (self.config, self.nodes) = (config.clone(), nodes);
        let reservations: Vec<_> = self.calendar.iter().map(|reserved| reserved.reservation.clone()).collect();
        reservations.into_iter().for_each(|reservation| self.restore_reservation(reservation));
        self.queue.renumber(&site!(self));

        let known: BTreeSet<NodeIndex> = places.into_iter().flatten().collect();
        for (node, spec) in config.nodes.iter().enumerate() {
            let definition = self.files.node(&spec.name).is_none().then_some(spec);
            self.change_node(node, |state| {
                if state.status.definition.as_deref() != definition {
                    state.status.make_mut().definition = definition.cloned().map(Shared::from);
                }
            });
            if !known.contains(&node) && self.nodes.state(node).presence == Presence::Awaited {
                self.await_new_node(node);
            }
        }
        self.index_power_anew();
        self.journal.changed.extend(self.edited_partitions.iter().cloned().map(RecordKey::Partition));
        self.journal.history.wants_census = true;
    }

    fn forget_node(&mut self, name: Name, node: NodeIndex) {
        let owed = self.nodes.epilogs_owed_by(node).map(|run| RecordKey::OwedEpilog(name.clone(), run));
        self.journal.changed.extend(owed.collect::<Vec<_>>());
        self.changed(RecordKey::Node(name.clone()));
        self.emit(Effect::Disconnect(name));
    }
}
