//! Under blocks, a job spans no more of them than its size requires, and waits until that is possible.

use sluice_model::BlockLevel;

use super::gather::Spread;
use super::search::{Search, Terms};
use super::{Group, Leaf};
use crate::choose::choose;
use crate::offer::Offer;
use crate::outlook::Outlook;
use crate::usage::IDLE;
use crate::{NodeSet, Shape};

/// Of the sizes that a job allows, so many are tried besides the least.
const MAX_SIZES_TRIED: usize = 64;

/// The levels, and one top of all the blocks.
pub(super) fn groups(levels: &[BlockLevel], blocks: usize) -> (Vec<Vec<Group>>, Vec<Group>) {
    let all: Group = (0..blocks).collect();
    (levels.iter().map(|level| all.chunks(level.span).map(<[Leaf]>::to_vec).collect()).collect(), vec![all])
}

impl<'a> Search<'a, '_> {
    pub fn in_blocks(&self) -> Option<Vec<Offer<'a>>> {
        let segment = self.shape.request.segment;
        self.sizes()?.into_iter().find_map(|size| {
            let is_counted = self.shape.request.nodes.is_some() || segment.is_some();
            let exact = Shape { min_nodes: size, max_nodes: Some(size), ..self.shape.clone() };
            let shape = if is_counted { &exact } else { self.shape };
            self.lightest_first(shape, |nodes, _| match segment {
                Some(segment) => self.in_segments(shape, segment.get() as usize, nodes),
                None => self.in_one_piece(shape, size, nodes),
            })
        })
    }

    /// The nodes of the partition that are in no block.
    pub fn strays(&self) -> NodeSet {
        let mut strays = self.candidates.clone();
        strays.difference_with(&self.network.covered);
        strays
    }

    /// The counts of nodes to try, in order. Of a plain range, that is the least.
    fn sizes(&self) -> Option<Vec<u32>> {
        let (shape, request) = (self.shape, self.shape.request);
        let available = self.candidates.count_ones(..).try_into().unwrap_or(u32::MAX);
        let listed = request.nodes.as_ref().and_then(|nodes| nodes.sizes.as_ref());
        let is_allowed = |size: &u32| {
            listed.is_none_or(|listed| listed.contains(*size))
                && request.segment.is_none_or(|segment| size.is_multiple_of(segment.get()))
        };
        let mut sizes = (self.least_size()?..=shape.max_nodes.unwrap_or(u32::MAX).min(available)).filter(is_allowed);
        let least = sizes.next()?;
        let larger = match listed {
            _ if !shape.aims_at_top_of_range() => 0,
            Some(_) => MAX_SIZES_TRIED,
            None => MAX_SIZES_TRIED.min(shape.settings.topology.unrolled_sizes as usize),
        };
        Some(sizes.rev().take(larger).chain([least]).collect())
    }

    /// How many idle nodes the job's tasks and devices need.
    fn least_size(&self) -> Option<u32> {
        let (shape, idle) = (self.shape, Outlook::default());
        let offer = |node: usize| Offer::new(node, &self.inventory.specs()[node], &IDLE, shape, &idle);
        let sample = self.inventory.by_preference(self.candidates).find_map(offer)?;
        let for_devices = shape.wants.each.iter().map(|want| want.per_job.div_ceil(sample.supply(want).max(1)));
        let for_devices = for_devices.max().unwrap_or(0).try_into().unwrap_or(u32::MAX);
        let needed = shape.tasks.unwrap_or(0).div_ceil(sample.capacity.max(1)).max(for_devices);
        Some(needed.min(shape.max_nodes.unwrap_or(u32::MAX)).max(shape.min_nodes))
    }

    /// Within one block of the first size that holds the job, and in as few of the next smaller size as can hold it.
    fn in_one_piece(&self, shape: &Shape, size: u32, nodes: &NodeSet) -> Option<Vec<Offer<'a>>> {
        let network = self.network;
        let level = network.block_levels.partition_point(|level| level.size < size);
        let below = network.block_levels.get(level.saturating_sub(1))?;
        let spread = Spread::Within { parts: size.div_ceil(below.size) as usize, leaves_in_a_part: below.span };
        let terms = Terms { shape, musts: self.musts, least_nodes: shape.min_nodes, spread };
        self.tightest(network.levels.get(level).unwrap_or(&network.tops), nodes, &terms)
    }

    /// Each segment lies in one base block, and the fullest blocks are used first.
    fn in_segments(&self, shape: &Shape, segment: usize, nodes: &NodeSet) -> Option<Vec<Offer<'a>>> {
        let (network, named) = (self.network, &self.musts.nodes);
        let segments_named = |block: &Leaf| network.count_in(*block, named).div_ceil(segment);
        let mut blocks: Vec<Leaf> =
            (0..network.runs.len()).filter(|block| network.count_in(*block, nodes) >= segment).collect();
        blocks.sort_by_cached_key(|it| (segments_named(it) == 0, network.count_in(*it, nodes), network.turn(*it)));
        let owed: usize = blocks.iter().map(segments_named).sum();
        let with = |suits: &dyn Fn(&Offer) -> bool| {
            let mut missing = (shape.min_nodes as usize / segment).checked_sub(owed)?;
            let mut taken = Vec::new();
            for block in &blocks {
                let own = segments_named(block);
                if own + missing == 0 {
                    break;
                }
                let mut offers = self.offers_in(*block, nodes);
                offers.retain(|offer| named.contains(offer.node) || suits(offer));
                offers.sort_by_key(|offer| !named.contains(offer.node));
                let more = (offers.len() / segment).checked_sub(own)?.min(missing);
                missing -= more;
                taken.extend(offers.into_iter().take((own + more) * segment));
            }
            let has_named = taken.iter().filter(|offer| named.contains(offer.node)).count() == named.count_ones(..);
            choose(shape, self.musts, self.offer_of, || taken.iter().copied()).filter(|_| has_named)
        };
        with(&|_| true).or_else(|| with(&|offer| offer.has_even_share_of(shape)))
    }
}
