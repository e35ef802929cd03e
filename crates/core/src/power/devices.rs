//! A node that has never registered has only slurm.conf's counts, so its first jobs hold no particular device.
//! They get theirs when it has booted and says which it has.

use sluice_model::{GPU, GresHold, GresUnit, Machine, is_gpu_share};
use sluice_scheduler::NodeIndex;

use crate::Cluster;

impl Cluster {
    /// Comes in a registration, before the node is told of its runs. A job whose devices are not there loses the node.
    pub(crate) fn hand_out_devices(&mut self, node: NodeIndex, machine: &Machine) {
        let (configured, status) = (&self.config.nodes[node], &self.nodes.state(node).status);
        if !status.is_up() || self.ledger.usage(node).gres().is_empty() {
            return;
        }
        let promised = status.overrides.gres.as_ref().unwrap_or(&configured.gres);
        let units = configured.accept_gres(promised, &machine.gres).unwrap_or_default();
        let mut taken = self.ledger.usage(node).gres().to_vec();
        taken.retain(|hold| is_among(&units, hold));
        let name = self.nodes.name(node);
        for id in self.jobs_on_awaiting(node).0 {
            let Some(mut job) = self.jobs.copy(id) else { continue };
            let Some(run) = job.run_mut() else { continue };
            let Some(position) = run.allocation.position(&name) else { continue };
            let held = &run.allocation.nodes[position as usize].gres;
            if held.iter().all(|hold| is_among(&units, hold)) {
                continue;
            }
            match placed(held, &units, &taken) {
                Some(holds) => {
                    taken.extend(holds.iter().filter(|hold| !held.contains(hold)).cloned());
                    run.allocation.make_mut().nodes[position as usize].gres = holds;
                    self.save(job);
                }
                None => self.lose_node_of(id, &name),
            }
        }
    }
}

fn is_among(units: &[GresUnit], hold: &GresHold) -> bool {
    units.iter().any(|unit| hold.is_of(unit))
}

/// The same amounts, each of units that the node has. `None` if too few are free.
fn placed(held: &[GresHold], units: &[GresUnit], taken: &[GresHold]) -> Option<Vec<GresHold>> {
    let (mut holds, mut loose): (Vec<GresHold>, Vec<GresHold>) =
        held.iter().cloned().partition(|hold| is_among(units, hold));
    // One without a kind can make do with what the others leave.
    loose.sort_by_key(|hold| hold.kind.is_none());
    let mut taken = taken.to_vec();
    for hold in loose {
        let mut sources: Vec<&GresUnit> =
            units.iter().filter(|unit| unit.provides(&hold.name, hold.kind.as_ref())).collect();
        // Shares are of one GPU if they can be.
        sources.sort_by_key(|unit| free_of(unit, &taken) < hold.count);
        let mut missing = hold.count;
        for unit in sources {
            let count = free_of(unit, &taken).min(missing);
            if count > 0 {
                missing -= count;
                taken.push(GresHold::of(unit, count));
                match holds.iter().position(|earlier| earlier.is_of(unit)) {
                    Some(at) => holds[at].count += count,
                    None => holds.push(GresHold::of(unit, count)),
                }
            }
        }
        if missing > 0 {
            return None;
        }
    }
    holds.sort();
    Some(holds)
}

/// A GPU is used whole or in shares, not both.
fn free_of(unit: &GresUnit, taken: &[GresHold]) -> u64 {
    let is_of_gpu = |name: &str| name == GPU || is_gpu_share(name);
    let is_rival =
        |hold: &GresHold| hold.index == unit.index && hold.name != unit.name && is_of_gpu(hold.name.as_str());
    if unit.is_inexhaustible {
        unit.count
    } else if unit.index.is_some() && is_of_gpu(unit.name.as_str()) && taken.iter().any(is_rival) {
        0
    } else {
        unit.count.saturating_sub(unit.held_in(taken))
    }
}
