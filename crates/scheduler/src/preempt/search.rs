//! Which of the jobs that could be preempted have to be: the most dispensable, and as few as will do.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sluice_model::{Allocation, NodeShare};

use super::victims::Victim;
use crate::bid::Bid;
use crate::ledger::Entry;
use crate::offer::Offer;
use crate::outlook::{Outlook, Rank};
use crate::{Holding, Ledger, NodeIndex, NodeSet, Site, Usage};

/// A job that spans the preemptor's nodes costs each of them a part of this.
const ONE_VICTIM: i64 = 1 << 30;

/// The victims that are on each node, by their places in the order of preference.
type Residents<'a> = BTreeMap<NodeIndex, Vec<(usize, &'a NodeShare)>>;

pub(super) struct Search<'a, 's> {
    bid: &'s Bid<'a>,
    site: &'s Site<'a>,
    outlook: Outlook<'a>,
    /// The most dispensable first.
    victims: Vec<Victim<'a>>,
    residents: Residents<'a>,
    /// With every victim gone.
    vacated: Ledger,
}

impl<'a, 's> Search<'a, 's> {
    pub fn new(
        bid: &'s Bid<'a>,
        site: &'s Site<'a>,
        outlook: Outlook<'a>,
        mut victims: Vec<Victim<'a>>,
        ledger: &Ledger,
    ) -> Self {
        let youngest_first = site.settings.preemption.youngest_first;
        victims.sort_by_cached_key(|victim| {
            let (run, allocation) = (victim.holding.run, &victim.holding.run.allocation);
            let size = (victim.worth, allocation.nodes.len(), allocation.cpus());
            (Some(size).filter(|_| !youngest_first), Reverse((run.started, run.id.serial)))
        });
        let (mut vacated, mut residents) = (ledger.clone(), Residents::new());
        for (place, victim) in victims.iter().enumerate() {
            victim.leave(&mut vacated, site);
            for (_, share) in victim.holding.run.held() {
                if let Some(node) = site.inventory.find(&share.node) {
                    residents.entry(node).or_default().push((place, share));
                }
            }
        }
        Self { bid, site, outlook, victims, residents, vacated }
    }

    /// `None` if preempting would not help.
    pub fn needed(&self, among: &NodeSet, ledger: &Ledger) -> Option<Vec<Victim<'a>>> {
        let place = |ledger: &Ledger, rank: Option<&dyn Fn(&Offer) -> Rank>| {
            self.site.place(&self.bid.shape, among, &Outlook { ledger: Some(ledger), rank, ..self.outlook.clone() })
        };
        place(&self.vacated, None)?;
        let allocation = place(&self.vacated, Some(&|offer| self.cost(offer)))?;
        let mut needed = self.fewest(&self.needs_of(&allocation));
        for (place, victim) in self.victims.iter().enumerate() {
            if self.site.blockades_clash(&allocation, &victim.holding.run.allocation) && !needed.contains(&place) {
                needed.push(place);
            }
        }
        let mut ledger = ledger.clone();
        needed.iter().for_each(|place| self.victims[*place].leave(&mut ledger, self.site));
        // What is counted across nodes, such as licences, can take more.
        let mut others: Vec<usize> = (0..self.victims.len()).filter(|place| !needed.contains(place)).collect();
        others.sort_by_key(|place| self.victims[*place].holding.run.allocation.licences.is_empty());
        for other in others {
            if place(&ledger, None).is_some() {
                break;
            }
            self.victims[other].leave(&mut ledger, self.site);
            needed.push(other);
        }
        Some(needed.into_iter().map(|place| self.victims[place]).collect())
    }

    fn needs_of(&self, allocation: &Allocation) -> Vec<Need> {
        let need = |share: &NodeShare| {
            let held = |want: &crate::gres::Want| {
                let holds = share.gres.iter().filter(|hold| hold.provides(&want.name, want.kind.as_ref()));
                holds.map(|hold| hold.count).sum::<u64>().min(want.per_job)
            };
            let gres = self.bid.shape.wants.each.iter().map(held).collect();
            Some(Need { node: self.site.inventory.find(&share.node)?, tasks: share.tasks, gres })
        };
        allocation.nodes.iter().filter_map(need).collect()
    }

    /// What it takes for the node to give the job all that it can use.
    fn cost(&self, offer: &Offer) -> Rank {
        let shape = &self.bid.shape;
        let tasks = offer.capacity.min(shape.tasks.map_or(shape.base_tasks, |it| it.div_ceil(shape.min_nodes)));
        let gres = shape.wants.each.iter().map(|want| offer.supply(want).min(want.per_job)).collect();
        let needed = self.fewest(&[Need { node: offer.node, tasks, gres }]);
        let Some(&dearest) = needed.iter().max() else { return (-1, 0, offer.weight().into()) };
        let nodes_wanted = shape.min_nodes.max(shape.tasks.unwrap_or(0).div_ceil(offer.capacity)) as usize;
        let part = |place: &usize| {
            ONE_VICTIM / self.victims[*place].holding.run.allocation.nodes.len().min(nodes_wanted) as i64
        };
        match self.site.settings.preemption.youngest_first {
            true => (dearest as i64, 0, 0),
            false => (self.victims[dearest].worth.into(), needed.iter().map(part).sum(), dearest as i64),
        }
    }

    /// Lets victims back in as long as the needs stay met. Letting the large ones in first leaves small victims, and
    /// letting the small ones in first can leave fewer.
    fn fewest(&self, needs: &[Need]) -> Vec<usize> {
        let on_nodes = needs.iter().filter_map(|need| self.residents.get(&need.node)).flatten();
        let mut order: Vec<usize> = on_nodes.map(|(place, _)| *place).collect();
        order.sort_unstable_by_key(|place| Reverse(*place));
        order.dedup();
        let small_victims = self.kept_out(&order, needs);
        if self.site.settings.preemption.youngest_first || small_victims.len() < 2 {
            return small_victims;
        }
        order.sort_by_key(|place| (Reverse(self.victims[*place].worth), *place));
        std::cmp::min_by_key(small_victims, self.kept_out(&order, needs), Vec::len)
    }

    fn kept_out(&self, order: &[usize], needs: &[Need]) -> Vec<usize> {
        let mut usages: Vec<Usage> = needs.iter().map(|need| self.vacated.usage(need.node).clone()).collect();
        let mut shares: BTreeMap<usize, Vec<(usize, &NodeShare)>> = BTreeMap::new();
        for (at, need) in needs.iter().enumerate() {
            for (place, share) in self.residents.get(&need.node).into_iter().flatten() {
                shares.entry(*place).or_default().push((at, share));
            }
        }
        let mut is_needed = |place: &usize| {
            let (victim, shares) = (&self.victims[*place], &shares[place]);
            let swap = |usages: &mut [Usage], out: Option<Holding>, into: Option<Holding>| {
                for (at, share) in shares {
                    let cpus = self.site.inventory.specs()[needs[*at].node].cpus;
                    out.into_iter().for_each(|it| usages[*at].enter(it, share, cpus, Entry::Release));
                    into.into_iter().for_each(|it| usages[*at].enter(it, share, cpus, Entry::Claim));
                }
            };
            swap(&mut usages, victim.after(), Some(victim.holding));
            let is_in_the_way = shares.iter().any(|(at, _)| !self.is_met(&needs[*at], &usages[*at]));
            if is_in_the_way {
                swap(&mut usages, Some(victim.holding), victim.after());
            }
            is_in_the_way
        };
        order.iter().copied().filter(|place| is_needed(place)).collect()
    }

    fn is_met(&self, need: &Need, usage: &Usage) -> bool {
        let shape = crate::Shape { depth: self.bid.shape.sharers.unwrap_or(0), ..self.bid.shape.clone() };
        Offer::new(need.node, &self.site.inventory.specs()[need.node], usage, &shape, &self.outlook).is_some_and(
            |offer| {
                let has = |(want, count)| offer.supply(want) >= count;
                offer.capacity >= need.tasks && shape.wants.each.iter().zip(need.gres.iter().copied()).all(has)
            },
        )
    }
}

/// What one node has to be able to give.
struct Need {
    node: NodeIndex,
    tasks: u32,
    /// For each of the job's wants.
    gres: Vec<u64>,
}
