//! The nodes and partitions as configured, indexed so that a decision costs little however many nodes there are.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use fixedbitset::FixedBitSet;
use foldhash::fast::RandomState;
use sluice_config::{AllocationUnit, HierarchicalResource, ResourceMode, Settings};
use sluice_model::grammar::{FeatureExpr, HostList, Megabytes};
use sluice_model::message::Capacity;
use sluice_model::{Name, NodeSpec, Partition, Shared, Topology, TopologyKind};

use crate::network::Network;

/// A node's position in host order. It holds for one run of the controller, and is never stored.
pub type NodeIndex = usize;
pub type NodeSet = FixedBitSet;

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    specs: Vec<Shared<NodeSpec>>,
    by_name: HashMap<Name, NodeIndex, RandomState>,
    /// Runs of neighbours that are alike, lowest weight first.
    racks: Vec<Range<NodeIndex>>,
    /// For each node, the first of its rack.
    rack_starts: Vec<NodeIndex>,
    by_active_feature: BTreeMap<Name, Vec<NodeIndex>>,
    /// Only of the features that nodes can switch.
    by_possible_feature: BTreeMap<Name, Vec<NodeIndex>>,
    hierarchies: Vec<Hierarchy>,
    /// The default first.
    networks: Vec<Network>,
}

/// A hierarchical resource, with its nodes indexed.
#[derive(Clone, Debug)]
pub(crate) struct Hierarchy {
    pub name: Name,
    pub mode: ResourceMode,
    pub layers: Vec<Layer>,
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub nodes: NodeSet,
    pub count: u32,
}

/// A partition, with what follows from its nodes.
#[derive(Clone, Debug)]
pub struct Pool {
    pub partition: Shared<Partition>,
    pub nodes: Shared<NodeSet>,
    pub cpus: u64,
    pub memory: Megabytes,
    pub largest_node_cpus: u32,
    pub largest_node_memory: Megabytes,
    /// By name and type.
    pub(crate) gres: BTreeMap<(Name, Option<Name>), u64>,
    pub(crate) weights: crate::billing::Weights,
}

impl Pool {
    pub(crate) fn allocation_unit(&self, settings: &Settings) -> AllocationUnit {
        match self.partition.select_parameters.as_deref() {
            Some(unit) if settings.allocation_unit != AllocationUnit::Node => {
                if unit.starts_with("CR_SOCKET") {
                    AllocationUnit::Socket
                } else {
                    AllocationUnit::Core
                }
            }
            _ => settings.allocation_unit,
        }
    }
}

impl Inventory {
    /// Takes each node, in host order, with its active features.
    pub fn new(
        nodes: impl IntoIterator<Item = (Shared<NodeSpec>, Vec<Name>)>,
        resources: &[HierarchicalResource],
        topologies: &[Topology],
    ) -> Self {
        let mut inventory = Self::default();
        for (index, (spec, active_features)) in nodes.into_iter().enumerate() {
            match inventory.racks.last_mut() {
                Some(rack) if are_alike(&inventory.specs[rack.start], &spec) => rack.end += 1,
                _ => inventory.racks.push(index..index + 1),
            }
            inventory.rack_starts.extend(inventory.racks.last().map(|rack| rack.start));
            for feature in active_features {
                inventory.by_active_feature.entry(feature).or_default().push(index);
            }
            for feature in &spec.features {
                inventory.by_active_feature.entry(feature.clone()).or_default();
            }
            inventory.by_name.insert(spec.name.clone(), index);
            inventory.specs.push(spec);
        }
        inventory.racks.sort_by_key(|rack| inventory.specs[rack.start].weight);
        let hierarchy = |resource: &HierarchicalResource| {
            let layers = resource.layers.iter().map(|it| Layer { nodes: inventory.known(&it.nodes), count: it.count });
            Hierarchy { name: resource.name.clone(), mode: resource.mode, layers: layers.collect() }
        };
        inventory.hierarchies = resources.iter().map(hierarchy).collect();
        inventory.networks = topologies.iter().map(|topology| Network::new(topology, &inventory)).collect();
        inventory
    }

    pub fn with_switchable_features(mut self, can_switch: impl Fn(&Name) -> bool) -> Self {
        for (index, spec) in self.specs.iter().enumerate() {
            for feature in spec.features.iter().filter(|feature| can_switch(feature)) {
                self.by_possible_feature.entry(feature.clone()).or_default().push(index);
            }
        }
        self
    }

    pub(crate) fn hierarchy(&self, name: &str) -> Option<&Hierarchy> {
        self.hierarchies.iter().find(|hierarchy| &*hierarchy.name == name)
    }

    /// The narrowest layer that has all of the nodes by which it was named.
    pub fn layer_of(&self, reserved: &sluice_model::ReservedLicence) -> Option<u32> {
        let nodes = self.named(reserved.layer.as_ref().filter(|nodes| !nodes.is_empty())?).ok()?;
        let over = (0..).zip(&self.hierarchy(&reserved.name)?.layers).filter(|(_, it)| nodes.is_subset(&it.nodes));
        over.min_by_key(|(_, layer)| layer.nodes.count_ones(..)).map(|(at, _)| at)
    }

    /// `None` if the partition's is flat.
    pub(crate) fn network(&self, partition: &Partition) -> Option<&Network> {
        let is_its_own = |network: &&Network| partition.topology.as_ref().is_none_or(|name| *name == network.name);
        self.networks.iter().find(is_its_own).filter(|network| network.kind != TopologyKind::Flat)
    }

    /// Whether `--segment` could be honoured for so many nodes. Only blocks heed it.
    pub fn allows_segments(&self, partition: &Partition, nodes: u32, segment: u32) -> bool {
        let block = self.network(partition).and_then(Network::base_block_size);
        block.is_none_or(|block| segment <= block && nodes.is_multiple_of(segment))
    }

    pub(crate) fn racks(&self) -> &[Range<NodeIndex>] {
        &self.racks
    }

    pub(crate) fn are_in_one_rack(&self, one: NodeIndex, other: NodeIndex) -> bool {
        self.rack_starts[one] == self.rack_starts[other]
    }

    pub fn specs(&self) -> &[Shared<NodeSpec>] {
        &self.specs
    }

    pub(crate) fn cpus(&self) -> u64 {
        self.racks.iter().map(|rack| u64::from(self.specs[rack.start].cpus) * rack.len() as u64).sum()
    }

    pub fn capacity_of(&self, node: NodeIndex) -> Capacity {
        let spec = &self.specs[node];
        let gpus = spec.gres.iter().filter(|unit| &*unit.name == sluice_model::GPU);
        let gpus = gpus.fold(0, |sum, unit| unit.count.saturating_add(sum));
        Capacity { cpus: spec.effective_cpus().into(), memory: spec.memory.0, gpus }
    }

    pub fn capacity(&self) -> Capacity {
        self.racks.iter().fold(Capacity::default(), |all, rack| {
            all.with(self.capacity_of(rack.start), |sum, each| {
                sum.saturating_add(each.saturating_mul(rack.len() as u64))
            })
        })
    }

    pub fn find(&self, name: &str) -> Option<NodeIndex> {
        self.by_name.get(name).copied()
    }

    pub fn knows_feature(&self, feature: &str) -> bool {
        self.by_active_feature.contains_key(feature)
    }

    pub fn no_nodes(&self) -> NodeSet {
        NodeSet::with_capacity(self.specs.len())
    }

    pub fn all_nodes(&self) -> NodeSet {
        let mut nodes = self.no_nodes();
        nodes.insert_range(..);
        nodes
    }

    /// The error is the first name that is no node's.
    pub fn named(&self, hosts: &HostList) -> Result<NodeSet, String> {
        let mut nodes = self.no_nodes();
        for name in hosts.iter() {
            nodes.insert(self.find(&name).ok_or(name)?);
        }
        Ok(nodes)
    }

    /// Passes over names that are no node's.
    pub fn known(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> NodeSet {
        let mut nodes = self.no_nodes();
        nodes.extend(names.into_iter().filter_map(|name| self.find(name.as_ref())));
        nodes
    }

    pub fn host_list(&self, nodes: &NodeSet) -> HostList {
        nodes.ones().map(|index| &self.specs[index].name).collect()
    }

    pub fn pool(&self, partition: Shared<Partition>) -> Pool {
        let nodes = self.known(partition.nodes.iter());
        let specs = || nodes.ones().map(|index| &self.specs[index]);
        let mut gres = BTreeMap::new();
        for unit in specs().flat_map(|spec| &spec.gres) {
            let total: &mut u64 = gres.entry((unit.name.clone(), unit.kind.clone())).or_default();
            *total = total.saturating_add(unit.count);
        }
        Pool {
            weights: crate::billing::Weights::of(&partition),
            partition,
            gres,
            cpus: specs().map(|spec| u64::from(spec.cpus)).sum(),
            memory: Megabytes(specs().fold(0, |sum, spec| spec.memory.0.saturating_add(sum))),
            largest_node_cpus: specs().map(|spec| spec.cpus).max().unwrap_or(1),
            largest_node_memory: specs().map(|spec| spec.memory).max().unwrap_or_default(),
            nodes: nodes.into(),
        }
    }

    pub(crate) fn with_features(&self, expression: &FeatureExpr) -> NodeSet {
        self.matching(expression, &|name| self.by_active_feature.get(name))
    }

    pub(crate) fn with_possible_features(&self, expression: &FeatureExpr) -> NodeSet {
        self.matching(expression, &|name| {
            self.by_possible_feature.get(name).or_else(|| self.by_active_feature.get(name))
        })
    }

    fn matching<'a>(&self, expression: &FeatureExpr, having: &dyn Fn(&Name) -> Option<&'a Vec<NodeIndex>>) -> NodeSet {
        match expression {
            FeatureExpr::Feature(name) => {
                let mut nodes = self.no_nodes();
                nodes.extend(having(name).into_iter().flatten().copied());
                nodes
            }
            FeatureExpr::All(parts) => parts.iter().fold(self.all_nodes(), |mut nodes, part| {
                nodes.intersect_with(&self.matching(part, having));
                nodes
            }),
            FeatureExpr::Any(parts) => parts.iter().fold(self.no_nodes(), |mut nodes, part| {
                nodes.union_with(&self.matching(part, having));
                nodes
            }),
        }
    }

    /// Takes out of `nodes` those whose hardware fails the test, which is asked once for each rack.
    pub(crate) fn keep_hardware(&self, nodes: &mut NodeSet, suits: impl Fn(&NodeSpec) -> bool) {
        for rack in self.racks.iter().filter(|rack| !suits(&self.specs[rack.start])) {
            nodes.remove_range(rack.clone());
        }
    }

    /// Lowest weight first, and in host order within a weight.
    pub(crate) fn by_preference<'a>(&'a self, nodes: &'a NodeSet) -> impl Iterator<Item = NodeIndex> + 'a {
        self.racks.iter().flat_map(|rack| members_within(nodes, rack.clone()))
    }
}

fn are_alike(one: &NodeSpec, other: &NodeSpec) -> bool {
    let hardware = |spec: &NodeSpec| {
        (spec.cpus, spec.sockets, spec.cores_per_socket, spec.threads_per_core, spec.memory, spec.tmp_disk, spec.weight)
    };
    hardware(one) == hardware(other)
        && (&one.specialised_cpus, one.specialised_memory) == (&other.specialised_cpus, other.specialised_memory)
        && (&one.gres, one.restricted_cores_per_gpu) == (&other.gres, other.restricted_cores_per_gpu)
}

/// Skips empty words of the set at once, which `FixedBitSet` offers only for the whole set.
pub(crate) fn members_within(nodes: &NodeSet, range: Range<NodeIndex>) -> impl Iterator<Item = NodeIndex> {
    const WORD: usize = usize::BITS as usize;
    let (words, mut next) = (nodes.as_slice(), range.start);
    let words = &words[..range.end.div_ceil(WORD).min(words.len())];
    std::iter::from_fn(move || {
        let (at, rest) = (next / WORD, words.get(next / WORD)? >> (next % WORD));
        let member = if rest != 0 {
            next + rest.trailing_zeros() as usize
        } else {
            let at = at + 1 + first_nonzero(&words[at + 1..])?;
            at * WORD + words[at].trailing_zeros() as usize
        };
        next = member + 1;
        (member < range.end).then_some(member)
    })
}

/// Many words at a time, in a way that the compiler turns into vector instructions.
fn first_nonzero(words: &[usize]) -> Option<usize> {
    const BATCH: usize = 32;
    let (batches, _) = words.as_chunks::<BATCH>();
    let empty = batches.iter().take_while(|batch| batch.iter().fold(0, |all, word| all | word) == 0).count() * BATCH;
    Some(empty + words[empty..].iter().position(|word| *word != 0)?)
}

/// It counts no further than it has to.
pub(crate) fn has_at_least(nodes: &NodeSet, count: u32) -> bool {
    members_within(nodes, 0..nodes.len()).take(count as usize).count() == count as usize
}
