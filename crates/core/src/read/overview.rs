//! The cluster at a glance.

use sluice_model::derived::{BaseState, NodeFlags, NodeState};
use sluice_model::message::{Capacity, Condition, NodeLoad, Overview, PartitionLoad, Sample, Visibility};
use sluice_scheduler::Pool;

use crate::{Caller, Cluster};

fn condition(NodeState { base, flags }: NodeState) -> Option<Condition> {
    Some(match base {
        BaseState::Future => return None,
        BaseState::Down => Condition::Down,
        _ if flags.intersects(NodeFlags::DRAIN | NodeFlags::FAIL | NodeFlags::INVALID_REG) => Condition::Drain,
        _ if flags.contains(NodeFlags::NOT_RESPONDING) && !flags.contains(NodeFlags::POWERING_UP) => Condition::Down,
        BaseState::Allocated => Condition::Allocated,
        BaseState::Mixed => Condition::Mixed,
        _ if flags.intersects(NodeFlags::POWERED_DOWN | NodeFlags::POWERING_DOWN) => Condition::Off,
        BaseState::Idle | BaseState::Unknown => Condition::Idle,
    })
}

impl Cluster {
    /// It walks neither jobs nor nodes.
    pub fn sample(&self) -> Sample {
        Sample {
            at: self.now,
            allocated: self.ledger.allocated(),
            configured: self.nodes.inventory.capacity(),
            pending_jobs: self.pending_jobs(),
            running_jobs: self.running_jobs(),
        }
    }

    /// Without the past and the latencies, which the core does not have.
    pub fn overview(&self, caller: &Caller) -> Overview {
        let views = self.list_nodes(caller, None, Visibility::Usual).into_iter().flatten();
        let nodes = views.filter_map(|view| {
            let node = self.nodes.inventory.find(&view.spec.name)?;
            let (allocated, configured) = (self.ledger.usage(node).allocated(), self.nodes.inventory.capacity_of(node));
            Some(NodeLoad { name: view.spec.name.clone(), condition: condition(view.state())?, allocated, configured })
        });
        let pools = self.pools.iter().filter(|it| {
            self.sees_partitions(caller) && self.shows_partition(caller, &it.partition, Visibility::Usual)
        });
        Overview {
            present: self.sample_for(caller, self.sample()),
            partitions: pools.map(|pool| self.load_of(caller, pool)).collect(),
            nodes: nodes.collect(),
            ..Overview::default()
        }
    }

    /// `sdiag` tells anyone the counts of jobs. What nodes have is subject to `PrivateData`.
    pub fn sample_for(&self, caller: &Caller, sample: Sample) -> Sample {
        let nothing = Capacity::default();
        if self.sees_nodes(caller) { sample } else { Sample { allocated: nothing, configured: nothing, ..sample } }
    }

    fn load_of(&self, caller: &Caller, pool: &Pool) -> PartitionLoad {
        let sum = |of_node: &dyn Fn(usize) -> Capacity| {
            let nodes = pool.nodes.ones().filter(|_| self.sees_nodes(caller));
            nodes.fold(Capacity::default(), |sum, node| sum.with(of_node(node), u64::saturating_add))
        };
        let jobs = self.jobs.tally_in(&pool.partition.name);
        PartitionLoad {
            name: pool.partition.name.clone(),
            state: pool.partition.state,
            nodes: pool.nodes.count_ones(..) as u64,
            allocated: sum(&|node| self.ledger.usage(node).allocated()),
            configured: sum(&|node| self.nodes.inventory.capacity_of(node)),
            pending_jobs: jobs.pending,
            running_jobs: jobs.running,
        }
    }
}
