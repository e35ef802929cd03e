//! From a shape to an allocation.

use std::borrow::Cow;
use std::cell::Cell;
use std::cmp::Reverse;

use sluice_config::AllocationUnit;
use sluice_model::grammar::{Constraint, NodeCount};
use sluice_model::message::Filter;
use sluice_model::{Allocation, ResourceRequest, TopologyKind, Uid};

use crate::choose::{Musts, choose, choose_neighbours};
use crate::filter::{fatal_filter, filter_nodes};
use crate::inventory::has_at_least;
use crate::network::Search;
use crate::offer::Offer;
use crate::outlook::Outlook;
use crate::preference::{best_fit, neighbours};
use crate::spread::shares;
use crate::{NodeIndex, NodeSet, Pool, Shape, Site, Wakefulness};

/// Why a job could not run even with the cluster to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Misfit {
    /// The filter that turned away the last node, if it came to that.
    pub filter: Option<Filter>,
}

impl<'a> Site<'a> {
    /// The job's allocation among these nodes, if the outlook leaves room for it. A job that shares its CPUs goes
    /// where it has the fewest to share them with.
    pub(crate) fn place(&self, shape: &Shape, among: &NodeSet, outlook: &Outlook) -> Option<Allocation> {
        let mut among = Cow::Borrowed(among);
        if !outlook.access.is_unhindered() {
            outlook.access.narrow(among.to_mut());
        }
        if shape.takes_leaves {
            self.keep_vacant(shape, among.to_mut(), outlook);
        }
        let licences = match &shape.request.licences {
            Some(wanted) => self.free_licences(Some(wanted), outlook, among.to_mut())?,
            None => Vec::new(),
        };
        let on_idle_cpus = || match outlook.ledger {
            Some(ledger) if shape.unit == AllocationUnit::Node => {
                self.arrange(shape, &(&*among & ledger.unused()), outlook)
            }
            Some(ledger) => self.arrange(shape, &(&*among & ledger.with_room()), outlook),
            None => self.arrange(shape, &among, outlook),
        };
        let allocation = on_idle_cpus().or_else(|| {
            let most = shape.sharers.filter(|_| outlook.ledger.is_some())?;
            let at_depth = |depth| self.arrange(&Shape { depth, ..shape.clone() }, &among, outlook);
            let deepest = at_depth(most)?;
            let depths = std::iter::successors(Some(2), |depth: &u16| depth.checked_add(depth / 4 + 1));
            depths.take_while(|depth| *depth < most).find_map(at_depth).or(Some(deepest))
        })?;
        let layers = match licences.is_empty() {
            true => Vec::new(),
            false => self.layers_for(&licences, outlook, &self.nodes_of(&allocation)),
        };
        Some(Allocation { licences, layers, ..allocation })
    }

    /// The allocation that the job would get if these nodes were idle, and nothing was reserved.
    pub fn place_on_idle(&self, shape: &Shape, among: &NodeSet) -> Result<Allocation, Misfit> {
        self.place(shape, among, &Outlook::default())
            .ok_or_else(|| Misfit { filter: fatal_filter(shape, self.inventory) })
    }

    /// So many of these nodes as a job would get under the partition's topology. `None` if it has none.
    pub fn close_together(&self, pool: &Pool, among: &NodeSet, count: u32) -> Option<NodeSet> {
        self.inventory.network(&pool.partition)?;
        let request = ResourceRequest { nodes: Some(NodeCount::exactly(count)), ..ResourceRequest::default() };
        let shape = Shape::new(&request, Uid::ROOT, pool, self.settings);
        Some(self.nodes_of(&self.place(&shape, among, &Outlook::default())?))
    }

    pub(crate) fn nodes_of(&self, allocation: &Allocation) -> NodeSet {
        self.inventory.known(allocation.nodes.iter().map(|share| &share.node))
    }

    /// The nodes that could serve the job, with its constraint or with what it prefers.
    pub(crate) fn candidates(&self, shape: &Shape) -> NodeSet {
        let with = |constraint| filter_nodes(&shape.pool.nodes, shape, constraint, self.inventory);
        let mut nodes = with(shape.request.constraint.as_ref());
        if let Some(prefer) = &shape.request.prefer {
            nodes.union_with(&with(Some(prefer)));
        }
        nodes
    }

    pub(crate) fn offer<'o>(&self, node: NodeIndex, shape: &'o Shape, outlook: &'o Outlook) -> Option<Offer<'o>>
    where
        'a: 'o,
    {
        Offer::new(node, &self.inventory.specs()[node], outlook.usage(node), shape, outlook)
    }

    /// Like `offer`, but where there is no plan, the idle nodes of a rack cost no more than one.
    fn offers<'o>(&self, shape: &'o Shape, outlook: &'o Outlook) -> impl Fn(NodeIndex) -> Option<Offer<'o>>
    where
        'a: 'o,
    {
        let sample: Cell<Option<Offer<'o>>> = Cell::new(None);
        move |node| {
            if outlook.plan.is_some() || !Offer::is_typical(node, outlook) {
                return self.offer(node, shape, outlook);
            }
            if let Some(sample) = sample.get().filter(|it| self.inventory.are_in_one_rack(it.node, node)) {
                return Some(sample.moved_to(node, &self.inventory.specs()[node]));
            }
            sample.set(self.offer(node, shape, outlook));
            sample.get()
        }
    }

    /// Whether the job would do about as well with a few nodes to choose from as with all.
    pub(crate) fn takes_any_nodes(&self, shape: &Shape) -> bool {
        let is_simple = |it: &Constraint| it.alternatives().is_empty() && it.counts().is_empty();
        let minds_neighbours = shape.request.contiguous || self.inventory.network(&shape.pool.partition).is_some();
        (!minds_neighbours || shape.max_nodes == Some(1))
            && shape.wanted_nodes() == shape.min_nodes
            && shape.request.prefer.is_none()
            && !shape.request.switches_features
            && shape.request.constraint.as_ref().is_none_or(is_simple)
            && !shape.is_least_loaded_first()
            && self.power.are_all_up(&shape.pool.nodes)
    }

    /// `--prefer` stands in for the constraint, as long as it can be met.
    fn arrange(&self, shape: &Shape, among: &NodeSet, outlook: &Outlook) -> Option<Allocation> {
        if !has_at_least(among, shape.min_nodes) {
            return None;
        }
        let request = shape.request;
        let with = |constraint| {
            let candidates = filter_nodes(among, shape, constraint, self.inventory);
            let musts = self.musts(shape, constraint)?;
            match constraint.map_or(&[][..], Constraint::alternatives) {
                [] => {
                    let switched = constraint.and_then(Constraint::every_node).filter(|_| request.switches_features);
                    let ready = switched.map(|features| &candidates & &self.inventory.with_features(features));
                    let without_reboot = ready.and_then(|ready| self.allocate(shape, &ready, &musts, outlook));
                    without_reboot.or_else(|| self.allocate(shape, &candidates, &musts, outlook))
                }
                alternatives => alternatives.iter().find_map(|features| {
                    self.allocate(shape, &(&candidates & &self.inventory.with_features(features)), &musts, outlook)
                }),
            }
        };
        let preferred = request.prefer.as_ref().and_then(|prefer| with(Some(prefer)));
        preferred
            .map(|allocation| Allocation { is_preferred: true, ..allocation })
            .or_else(|| with(request.constraint.as_ref()))
    }

    fn musts(&self, shape: &Shape, constraint: Option<&Constraint>) -> Option<Musts> {
        let nodes = match shape.request.required_nodes.as_ref().filter(|_| !shape.picks_among_listed) {
            Some(listed) => self.inventory.named(listed).ok()?,
            // Only a topology counts in ranges of the set, and so needs all of its length.
            None if self.inventory.network(&shape.pool.partition).is_none() => NodeSet::new(),
            None => self.inventory.no_nodes(),
        };
        let counts = constraint.map_or(&[][..], Constraint::counts);
        let counts = counts.iter().map(|(features, count)| (self.inventory.with_features(features), *count)).collect();
        Some(Musts { nodes, counts })
    }

    /// Nodes that are up come first, and then those that are booting anyway.
    fn allocate(&self, shape: &Shape, candidates: &NodeSet, musts: &Musts, outlook: &Outlook) -> Option<Allocation> {
        let among = |nodes: &NodeSet| self.allocate_among(shape, nodes, musts, outlook);
        if outlook.is_of_hardware() || self.power.are_all_up(candidates) {
            return among(candidates);
        }
        let at_least = |state| among(&self.power.at_least(state, candidates));
        let is_whole = |allocation: &Allocation| allocation.nodes.len() >= shape.wanted_nodes() as usize;
        let has_power = |allocation: &Allocation| outlook.ledger.is_none() || self.has_power_for(allocation);
        at_least(Wakefulness::Up).filter(is_whole).or_else(|| match at_least(Wakefulness::Waking) {
            Some(awake) if is_whole(&awake) => Some(awake),
            awake => among(candidates).filter(has_power).or(awake),
        })
    }

    fn allocate_among(
        &self,
        shape: &Shape,
        candidates: &NodeSet,
        musts: &Musts,
        outlook: &Outlook,
    ) -> Option<Allocation> {
        if !has_at_least(candidates, shape.min_nodes) || !musts.nodes.is_subset(candidates) {
            return None;
        }
        let offer_of = self.offers(shape, outlook);
        let search = || Search::new(self.inventory, shape, outlook, musts, candidates, &offer_of);
        let mut chosen = match self.inventory.network(&shape.pool.partition).map(|network| network.kind) {
            Some(TopologyKind::Tree) if shape.follows_tree() => search()?.under_switches(),
            Some(TopologyKind::Block) => search().and_then(|search| {
                search.in_blocks().or_else(|| self.choose_by_name(shape, &search.strays(), musts, outlook))
            }),
            _ => self.choose_by_name(shape, candidates, musts, outlook),
        }?;
        chosen.sort_by_key(|offer| offer.node);
        Some(Allocation {
            nodes: shares(shape, &chosen, &musts.nodes, self.inventory)?,
            cpus_per_task: shape.cpus_per_task,
            memory: shape.memory,
            reserved_for_user: shape.tenancy.is_for_user_alone,
            reserved_for_label: shape.tenancy.is_for_label_alone,
            buffer: shape.request.buffer,
            mcs_label: shape.tenancy.label.clone(),
            tier: shape.pool.partition.priority_tier,
            exposure: shape.exposure,
            sharers: shape.sharers,
            blockade: self.blockade(shape, &chosen),
            ..Allocation::default()
        })
    }

    /// With no topology, nodes whose names follow one another count as neighbours.
    fn choose_by_name<'o>(
        &self,
        shape: &'o Shape,
        candidates: &NodeSet,
        musts: &Musts,
        outlook: &'o Outlook,
    ) -> Option<Vec<Offer<'o>>>
    where
        'a: 'o,
    {
        if !musts.nodes.is_subset(candidates) {
            return None;
        }
        let offer_of = &self.offers(shape, outlook);
        let by_weight = || self.inventory.by_preference(candidates).filter_map(offer_of);
        let minds_power = !outlook.is_of_hardware() && !self.power.are_all_up(candidates);
        if shape.request.contiguous {
            choose_neighbours(shape, musts, candidates.ones().filter_map(offer_of))
        } else if outlook.rank.is_some() || shape.is_least_loaded_first() {
            let mut offers: Vec<Offer> = by_weight().collect();
            if shape.is_least_loaded_first() {
                offers.sort_by_key(|offer| (offer.weight(), Reverse(offer.free_cpus())));
            }
            if let Some(rank) = outlook.rank {
                offers.sort_by_cached_key(rank);
            }
            if minds_power {
                offers.sort_by_key(|offer| self.power.of(offer.node));
            }
            choose(shape, musts, offer_of, || offers.iter().copied())
        } else if minds_power {
            let tiers = self.power.tiers(candidates);
            let in_order = || tiers.iter().flat_map(|tier| self.inventory.by_preference(tier));
            choose(shape, musts, offer_of, || in_order().filter_map(offer_of))
        } else {
            let favourites = match musts.nodes.is_clear() {
                true => best_fit(shape, by_weight()),
                false => neighbours(shape, &musts.nodes, candidates, self.inventory),
            };
            let mut sorted = favourites.clone();
            sorted.sort_unstable();
            let others = || self.inventory.by_preference(candidates).filter(|node| sorted.binary_search(node).is_err());
            let in_order = || favourites.iter().copied().chain(others());
            choose(shape, musts, offer_of, || in_order().filter_map(offer_of))
        }
    }
}
