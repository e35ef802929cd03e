//! Dealing tasks and devices out over nodes.

use sluice_model::NodeShare;
use sluice_model::grammar::NodeDistribution;

use crate::gres::Want;
use crate::offer::Offer;
use crate::{Inventory, NodeSet, Shape};

/// The job's share of each of the chosen nodes, which are in host order.
pub(crate) fn shares(
    shape: &Shape,
    chosen: &[Offer],
    named: &NodeSet,
    inventory: &Inventory,
) -> Option<Vec<NodeShare>> {
    let tasks = tasks_on_each(shape, chosen, named, inventory)?;
    let by_want: Vec<Vec<u64>> =
        shape.wants.each.iter().map(|want| gres_on_each(shape, want, chosen, &tasks)).collect();
    let gets_the_same = |one: usize, other: usize, share: &NodeShare| {
        tasks[one] == tasks[other]
            && by_want.iter().all(|counts| counts[one] == counts[other])
            && inventory.are_in_one_rack(chosen[one].node, chosen[other].node)
            && chosen[other].would_give(share, &chosen[one])
    };
    let mut shares: Vec<NodeShare> = Vec::with_capacity(chosen.len());
    for (at, offer) in chosen.iter().enumerate() {
        let share = match shares.last().filter(|last| gets_the_same(at - 1, at, last)) {
            Some(last) => NodeShare { node: inventory.specs()[offer.node].name.clone(), ..last.clone() },
            None => offer.share(tasks[at], &by_want.iter().map(|counts| counts[at]).collect::<Vec<_>>())?,
        };
        shares.push(share);
    }
    Some(shares)
}

/// Each node's smallest share is used up first, since it has to be taken anyway. Then the nodes fill, those that
/// the job names and the lighter ones first, unless the job has taken more nodes than it had to.
fn tasks_on_each(shape: &Shape, chosen: &[Offer], named: &NodeSet, inventory: &Inventory) -> Option<Vec<u32>> {
    let capacities: Vec<u32> = chosen.iter().map(|offer| offer.capacity).collect();
    let by_nodes = shape.request.distribution.and_then(|distribution| distribution.nodes);
    if let (Some(NodeDistribution::Arbitrary), Some(listed)) = (by_nodes, &shape.request.required_nodes) {
        let mut counts = vec![0; chosen.len()];
        for node in listed.iter().filter_map(|name| inventory.find(&name)) {
            counts[chosen.binary_search_by_key(&node, |offer| offer.node).ok()?] += 1;
        }
        let fits = counts.iter().zip(&capacities).all(|(count, capacity)| (1..=*capacity).contains(count));
        return fits.then_some(counts);
    }
    let group = shape.task_group;
    let mut counts = vec![shape.base_tasks; chosen.len()];
    let rest = shape.tasks.map_or(0, |tasks| tasks.saturating_sub(chosen.len() as u32 * group));
    let is_even = shape.request.spread || shape.wanted_nodes() > shape.min_nodes;
    let least_shares: Vec<u32> = chosen.iter().map(|offer| offer.tasks_in_least_share() / group * group).collect();
    let mut rest = deal(&mut counts, if is_even { &capacities } else { &least_shares }, rest, group);
    let mut order: Vec<usize> = (0..chosen.len()).collect();
    order.sort_by_key(|at| (!named.contains(chosen[*at].node), chosen[*at].weight()));
    for at in order {
        let more = capacities[at].saturating_sub(counts[at]).min(rest);
        (counts[at], rest) = (counts[at] + more, rest - more);
    }
    Some(counts)
}

/// What is asked for the job as a whole goes to where its tasks are, and the rest of it to the first nodes.
fn gres_on_each(shape: &Shape, want: &Want, chosen: &[Offer], tasks: &[u32]) -> Vec<u64> {
    let mut counts: Vec<u64> = tasks.iter().map(|tasks| want.least(*tasks)).collect();
    let mut rest = counts.iter().fold(want.per_job, |rest, count| rest.saturating_sub(*count));
    let all_tasks = tasks.iter().map(|tasks| u64::from(*tasks)).sum::<u64>();
    // A job that counts neither nodes nor tasks leaves as much of its last node free as it can.
    let is_shaped = shape.request.nodes.is_some() || shape.tasks.is_some();
    let even_shares = [want.per_job / all_tasks.max(1), want.per_job.div_ceil(all_tasks.max(1))];
    for per_task in even_shares.into_iter().filter(|_| is_shaped).chain([u64::MAX]) {
        for (at, offer) in chosen.iter().enumerate() {
            if rest > 0 {
                let limit = offer.supply(want).min(per_task.saturating_mul(tasks[at].into()));
                let more = limit.saturating_sub(counts[at]).min(rest);
                (counts[at], rest) = (counts[at] + more, rest - more);
            }
        }
    }
    counts
}

/// Adds up to `tasks` to `counts`, `chunk` at a time round the nodes, and none past its limit.
/// Returns the tasks that found no room.
pub(crate) fn deal(counts: &mut [u32], limits: &[u32], mut tasks: u32, chunk: u32) -> u32 {
    let mut open: Vec<usize> = (0..counts.len()).collect();
    while tasks > 0 && !open.is_empty() {
        open.retain(|&node| {
            // The first turn only completes a chunk that an earlier deal began.
            let turn = chunk - counts[node] % chunk;
            let given = turn.min(limits[node].saturating_sub(counts[node])).min(tasks);
            counts[node] += given;
            tasks -= given;
            counts[node] < limits[node]
        });
    }
    tasks
}

/// Like `deal`, but each node is filled before the next gets any more.
pub(crate) fn fill(counts: &mut [u32], limits: &[u32], tasks: u32) -> u32 {
    deal(counts, limits, tasks, u32::MAX)
}
