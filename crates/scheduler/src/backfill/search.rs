//! The earliest start that the plan has room for.
//!
//! The plan's openings say when and where to try. Where they mislead, because the job waits for something that they
//! do not count, a sweep over the nodes takes over.

use std::ops::RangeInclusive;
use std::time::Duration;

use sluice_model::{Run, Timestamp};

use super::Plan;
use super::openings::{Chance, Need, Query};
use super::sweep::Sweep;
use crate::bid::Bid;
use crate::ledger::Entry;
use crate::offer::Offer;
use crate::outlook::Outlook;
use crate::party::Party;
use crate::{NodeSet, Shape, Site};

const EXACT_JOINT_ATTEMPTS: u32 = 16;
/// After so many reservations have been in a job's way, the sweep takes over.
const MAX_DETOURS: u32 = 64;
/// How many nodes a job gets to choose from, beyond twice those that it needs. A booking prefers those that come
/// free last, which the openings' order finds, but a start those that are booked soonest.
const SPARE_FOR_BOOKING: usize = 6;
const SPARE_FOR_START: usize = 128;
/// What it costs to consider a node for a booking and to enter it in the plan, in looks at a node.
const WORK_OF_A_CANDIDATE: u64 = 4;

/// The party's runs, if it can start now and delay no booking.
pub(super) fn start<'a>(party: &Party<'a>, site: &Site<'a>, plan: &mut Plan, work: &mut u64) -> Option<Vec<Run>> {
    if let Some([bid]) = party.alone()
        && let mut nodes = nodes_for(bid, site)
        && let Some(need) = Need::of(bid, &nodes, site, work)
    {
        bid.outlook(site, site.now, bid.least_limit())?.access.narrow(&mut nodes);
        // With `--time-min`, the nodes on which it could run longest can be anywhere.
        let spare = (site.takes_any_nodes(&bid.shape) && bid.least_limit() == bid.limit).then_some(SPARE_FOR_START);
        let query = Query { nodes: &nodes, times: site.now..=site.now, spare };
        let chance = plan.openings.first_chance(&need, &query, site.now, work)?;
        let among = &with_own_nodes(&chance, bid, &nodes) & site.ready;
        *work += site.ledger.with_room().intersection_count(&among) as u64;
        let runs = party.start_now(site, &among, Some(&mut *plan));
        if runs.is_some() || !chance.is_shortlist {
            return runs;
        }
    }
    *work += site.ledger.with_room().intersection_count(site.ready) as u64;
    party.start_now(site, site.ready, Some(plan))
}

/// Books the party at the earliest of these times that it can have, and returns its runs.
pub(super) fn book<'a>(
    party: &Party<'a>,
    site: &Site<'a>,
    plan: &mut Plan,
    times: RangeInclusive<Timestamp>,
    work: &mut u64,
) -> Option<Vec<Run>> {
    let user = party.members[0][0].shape.user;
    let (mut start, mut runs, mut failures) = (*times.start(), Vec::<Run>::new(), 0);
    while let Some(bids) = party.members.get(runs.len()) {
        let found = bids.iter().filter_map(|bid| earliest(bid, site, plan, start..=*times.end(), work));
        let found = found.min_by_key(|run| run.started);
        if found.as_ref().is_none_or(|run| run.started > start) {
            // The components before this one have to start later too.
            let withdrawn = runs.drain(..).map(|run| plan.book(site, &run, user, Entry::Release)).count();
            start = found.as_ref()?.started;
            if withdrawn > 0 {
                // Components that are in each other's way would otherwise leapfrog to the end of time.
                failures += 1;
                if failures > EXACT_JOINT_ATTEMPTS {
                    start = start + start.since(*times.start());
                }
                continue;
            }
        }
        plan.book(site, found.as_ref()?, user, Entry::Claim);
        runs.extend(found);
    }
    Some(runs)
}

fn earliest<'a>(
    bid: &Bid<'a>,
    site: &Site<'a>,
    plan: &mut Plan,
    times: RangeInclusive<Timestamp>,
    work: &mut u64,
) -> Option<Run> {
    let (nodes, (mut from, last)) = (nodes_for(bid, site), times.into_inner());
    if let Some(need) = Need::of(bid, &nodes, site, work) {
        let spare = site.takes_any_nodes(&bid.shape).then_some(SPARE_FOR_BOOKING);
        // The nodes that reservations leave, and when the first of those reservations ends.
        let mut detour: Option<(NodeSet, Timestamp)> = None;
        for _ in 0..MAX_DETOURS {
            let (open, until) = match &detour {
                Some((open, end)) => (open, end.minus(Duration::from_millis(1)).min(last)),
                None => (&nodes, last),
            };
            let query = Query { nodes: open, times: from..=until, spare };
            let Some(chance) = plan.openings.first_chance(&need, &query, site.now, work) else {
                from = detour.take()?.1;
                continue;
            };
            from = chance.time;
            let outlook = Outlook { plan: Some(&*plan), ..bid.outlook(site, from, bid.least_limit())? };
            let among = with_own_nodes(&chance, bid, &nodes);
            *work += among.count_ones(..) as u64 * WORK_OF_A_CANDIDATE;
            if let Some(run) = place(bid, site, &among, &outlook) {
                return Some(run);
            }
            let mut left = open.clone();
            outlook.access.narrow(&mut left);
            let Some(end) = outlook.access.reopens(None).filter(|_| left != *open) else { break };
            detour = Some((left, detour.map_or(end, |(_, earlier)| earlier.min(end))));
        }
    }
    Sweep::search(bid, site, plan, &nodes, from..=last, work)
}

fn nodes_for<'a>(bid: &Bid<'a>, site: &Site<'a>) -> NodeSet {
    let mut nodes = bid.reach(site);
    nodes.intersect_with(site.in_service);
    nodes
}

/// A shortlist can lack the nodes that the job was booked on before.
fn with_own_nodes(chance: &Chance, bid: &Bid, reach: &NodeSet) -> NodeSet {
    let mut nodes = chance.nodes.clone();
    if let Some(own) = bid.booking.as_ref().filter(|own| chance.is_shortlist && own.is_for(chance.time)) {
        nodes.extend(own.nodes.iter().copied().filter(|node| reach.contains(*node)));
    }
    nodes
}

/// The job as it would be at this time.
pub(super) fn shape_at<'a>(bid: &Bid<'a>, site: &Site, time: Timestamp) -> Shape<'a> {
    Shape { waited: bid.shape.waited + time.since(site.now), ..bid.shape.clone() }
}

/// The job takes the nodes that come free last, which leaves the longest gaps to others.
pub(super) fn place<'a>(bid: &Bid<'a>, site: &Site<'a>, among: &NodeSet, outlook: &Outlook) -> Option<Run> {
    let (time, plan) = (outlook.window.start, outlook.plan?);
    let own = bid.booking.as_ref().filter(|booking| booking.is_for(time));
    let rank = |offer: &Offer| {
        let is_not_own = own.is_none_or(|own| !own.has(offer.node));
        (is_not_own.into(), plan.last_change(offer.node, time).map_or(i64::MAX, |it| -it.seconds()), 0)
    };
    let outlook = Outlook { rank: Some(&rank), ..outlook.clone() };
    Some(bid.run(site.place(&shape_at(bid, site, time), among, &outlook)?, time, bid.least_limit()))
}
