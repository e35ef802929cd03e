//! The trackable resources of requests, runs, nodes and partitions, and what `TRESBillingWeights` makes them cost.

use sluice_config::{BillingRule, Settings};
use sluice_model::accounting::Bill;
use sluice_model::grammar::Join;
use sluice_model::message::Demand;
use sluice_model::{Allocation, GresHold, GresUnit, Name, Partition, Run, Step, StepNumber, Tres, TresKind};

use crate::{NodeIndex, Pool, Shape, Site};

/// The price of one unit of each kind. Without any, a CPU costs 1 and all else nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Weights(Vec<(TresKind, f64)>);

/// The name, type and count of a generic resource.
type GresAmount<'a> = (&'a Name, Option<&'a Name>, u64);

impl Weights {
    pub fn of(partition: &Partition) -> Self {
        let weight = |item: &str| {
            let (name, weight) = item.split_once('=')?;
            let (kind, weight) = (TresKind::named(name.trim())?, weight.trim());
            let unit = weight.chars().last().and_then(|unit| "KMGTP".find(unit.to_ascii_uppercase()));
            let number: f64 = weight.get(..weight.len() - usize::from(unit.is_some()))?.parse().ok()?;
            // A unit prices so many of the kind, and sizes are counted in megabytes.
            let is_size = kind == TresKind::Memory || kind.class_and_name().0 == "bb";
            let power = unit.map_or(0, |unit| unit as i32 + if is_size { -1 } else { 1 });
            Some((kind, number / 1024_f64.powi(power)))
        };
        Self(partition.billing_weights.iter().flat_map(|text| text.split(',')).filter_map(weight).collect())
    }

    pub fn price(&self, tres: &Tres, rule: BillingRule) -> f64 {
        if self.0.is_empty() {
            return tres.amount(&TresKind::Cpu) as f64;
        }
        let (mut dearest, mut rest) = (0.0_f64, 0.0);
        for (kind, weight) in &self.0 {
            let price = weight * tres.amount(kind) as f64;
            match (rule, kind.class_and_name().0) {
                (BillingRule::Dearest | BillingRule::DearestButGres, "cpu" | "mem" | "node")
                | (BillingRule::Dearest, "gres") => dearest = dearest.max(price),
                _ => rest += price,
            }
        }
        (dearest + rest).max(0.0)
    }

    /// Enters the billing, rounded down, and returns what that took off.
    pub fn bill(&self, tres: &mut Tres, rule: BillingRule) -> f64 {
        let price = self.price(tres, rule);
        tres.set(TresKind::Billing, Some(price as u64).filter(|billing| *billing > 0));
        price.fract()
    }
}

/// Of the generic resources and licences, only those that `AccountingStorageTRES` lists.
fn tracked<'a>(
    settings: &Settings,
    [cpus, memory, nodes]: [u64; 3],
    gres: impl Iterator<Item = GresAmount<'a>> + Clone,
    licences: impl Fn(&str) -> u64,
) -> Tres {
    let named = settings.tres.tracked.iter().map(|kind| {
        let alike = gres.clone().filter(|(name, its_kind, _)| kind.covers_gres(name, its_kind.map(Name::as_str)));
        match kind.class_and_name() {
            ("license", name) => (kind.clone(), licences(name)),
            _ => (kind.clone(), alike.fold(0, |sum, (.., count)| count.saturating_add(sum))),
        }
    });
    Tres::of_present(
        [(TresKind::Cpu, cpus), (TresKind::Memory, memory), (TresKind::Node, nodes)].into_iter().chain(named),
    )
}

fn add_buffer(tres: &mut Tres, settings: &Settings, size: Option<sluice_model::grammar::Megabytes>) {
    let kinds = settings.tres.tracked.iter().filter(|kind| size.is_some() && kind.class_and_name() == ("bb", "lua"));
    kinds.for_each(|kind| tres.set(kind.clone(), size.map(|size| size.0).filter(|size| *size > 0)));
}

fn of_unit(unit: &GresUnit) -> GresAmount<'_> {
    (&unit.name, unit.kind.as_ref(), unit.count)
}

fn of_hold(hold: &GresHold) -> GresAmount<'_> {
    (&hold.name, hold.kind.as_ref(), hold.count)
}

fn count_in(licences: &[(Name, u32)], name: &str) -> u64 {
    licences.iter().find(|(its, _)| its.as_str() == name).map_or(0, |(_, count)| (*count).into())
}

impl Shape<'_> {
    /// Of licences that are alternatives, none counts until one is chosen.
    pub fn requested_tres(&self, demand: &Demand) -> Tres {
        let licences = self.request.licences.as_ref().filter(|licences| licences.join == Join::All);
        let basics = [demand.cpus.into(), demand.total_memory.0, demand.min_nodes.into()];
        let licences = |name: &str| licences.map_or(0, |licences| count_in(&licences.items, name));
        let mut tres = tracked(self.settings, basics, self.gres_totals(demand), licences);
        add_buffer(&mut tres, self.settings, self.request.buffer);
        self.pool.weights.bill(&mut tres, self.settings.tres.billing);
        tres
    }
}

impl Site<'_> {
    /// It names no QOS.
    pub fn bill_for(&self, allocation: &Allocation, partition: &str) -> Bill {
        let basics = [allocation.cpus(), allocation.total_memory().0, allocation.nodes.len() as u64];
        let gres = allocation.nodes.iter().flat_map(|share| &share.gres).map(of_hold);
        let mut tres = tracked(self.settings, basics, gres, |name| count_in(&allocation.licences, name));
        add_buffer(&mut tres, self.settings, allocation.buffer);
        let unweighted = Weights::default();
        let weights = self.pool(partition).map_or(&unweighted, |pool| &pool.weights);
        let fraction = weights.bill(&mut tres, self.settings.tres.billing);
        Bill { tres, billing_fraction: Some(fraction).filter(|fraction| *fraction > 0.0), ..Bill::default() }
    }

    /// A step with no memory of its own may use all of the job's on its nodes. The extern step stands for the job.
    pub fn tres_of_step(&self, step: &Step, run: &Run) -> Tres {
        if step.id.number == StepNumber::Extern {
            return run.bill.tres.clone();
        }
        let shares = &step.layout.nodes;
        let memory = shares.iter().map(|share| match share.memory.0 {
            0 => run.allocation.share_of(&share.node).map_or(0, |of_job| of_job.memory.0),
            own => own,
        });
        let cpus = shares.iter().map(|share| share.cpus.len()).sum();
        let basics = [cpus, memory.fold(0, u64::saturating_add), shares.len() as u64];
        tracked(self.settings, basics, shares.iter().flat_map(|share| &share.gres).map(of_hold), |_| 0)
    }

    /// Its billing is that in the dearest of its partitions.
    pub fn tres_of_node(&self, node: NodeIndex) -> Tres {
        let spec = &self.inventory.specs()[node];
        let basics = [spec.effective_cpus().into(), spec.memory.0, 0];
        let mut tres = tracked(self.settings, basics, spec.gres.iter().map(of_unit), |_| 0);
        let pools = self.pools.iter().filter(|pool| pool.nodes.contains(node));
        let billing = pools.map(|pool| pool.weights.price(&tres, self.settings.tres.billing) as u64).max();
        tres.set(TresKind::Billing, Some(billing.unwrap_or(basics[0])).filter(|billing| *billing > 0));
        tres
    }

    pub fn tres_in_use_on(&self, node: NodeIndex) -> Tres {
        let usage = self.ledger.usage(node);
        let memory = if self.settings.memory_is_consumed { usage.memory.0 } else { 0 };
        tracked(self.settings, [usage.cpus.into(), memory, 0], usage.gres().iter().map(of_hold), |_| 0)
    }

    pub fn tres_of_pool(&self, pool: &Pool) -> Tres {
        let has_named = !self.settings.tres.tracked.is_empty();
        let nodes: Vec<NodeIndex> = if has_named { pool.nodes.ones().collect() } else { Vec::new() };
        let gres = nodes.iter().flat_map(|node| &self.inventory.specs()[*node].gres).map(of_unit);
        let basics = [pool.cpus, pool.memory.0, pool.partition.nodes.len() as u64];
        let mut tres = tracked(self.settings, basics, gres, |name| self.licence_total(name).unwrap_or(0).into());
        pool.weights.bill(&mut tres, self.settings.tres.billing);
        tres
    }

    /// Its billing is the sum of its nodes'.
    pub fn tres_of_cluster(&self) -> Tres {
        let nodes = 0..self.inventory.specs().len();
        let licences = |name: &str| self.licence_total(name).unwrap_or(0).into();
        let parts = nodes.clone().map(|node| self.tres_of_node(node));
        let parts: Vec<Tres> =
            parts.chain([tracked(self.settings, [0, 0, nodes.len() as u64], [].into_iter(), licences)]).collect();
        parts.iter().flat_map(Tres::iter).map(|(kind, amount)| (kind.clone(), amount)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_add_up_or_the_dearest_counts() {
        let billing_weights = Some("CPU=1.0,Mem=0.25G,GRES/gpu=3,license/a=1.5,gres/disk=2K".into());
        let weights = Weights::of(&Partition { billing_weights, ..Partition::new("main".into()) });
        let amounts = [("cpu", 1), ("mem", 8192), ("gres/gpu", 1), ("license/a", 1), ("gres/disk", 512)];
        let tres: Tres = amounts.into_iter().map(|(name, amount)| (TresKind::named(name).unwrap(), amount)).collect();
        let rules = [BillingRule::Sum, BillingRule::Dearest, BillingRule::DearestButGres];
        assert_eq!(rules.map(|rule| weights.price(&tres, rule)), [8.5, 4.5, 7.5]);
        assert_eq!(Weights::default().price(&tres, BillingRule::Sum), 1.0);
    }
}
