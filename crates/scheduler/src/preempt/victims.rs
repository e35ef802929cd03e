//! The jobs that one job could preempt.

use sluice_model::{Job, Phase, PreemptAction};

use crate::bid::Bid;
use crate::ledger::Grip;
use crate::{Holding, Ledger, NodeSet, Site, shown_priority};

#[derive(Clone, Copy)]
pub(super) struct Victim<'a> {
    pub job: &'a Job,
    pub holding: Holding<'a>,
    pub action: PreemptAction,
    pub worth: u32,
}

impl Victim<'_> {
    /// How it holds its allocation once it has made room.
    pub fn after(&self) -> Option<Holding<'_>> {
        (self.action == PreemptAction::Suspend).then_some(Holding { grip: Grip::Yielded, ..self.holding })
    }

    pub fn leave(&self, ledger: &mut Ledger, site: &Site) {
        ledger.update(site.inventory, Some(self.holding), self.after());
    }
}

/// The jobs that the site lets this one preempt, and that have something which it could use.
pub(super) fn lower_jobs<'a>(bid: &Bid<'a>, site: &Site<'a>, among: &NodeSet) -> Vec<Victim<'a>> {
    let (policy, own_pool) = (&site.settings.preemption, bid.shape.pool);
    let action_on = |victim: &Job| site.may_preempt(bid.job, own_pool, bid.terms.qos, victim);
    let own_priority = std::cell::LazyCell::new(|| shown_priority(bid.job, own_pool, site));
    let wants_licences = policy.reclaims_licences && bid.shape.request.licences.is_some();
    let own = bid.venue.filter(|venue| venue.confines).map(|venue| &venue.reserved.reservation);
    let lender = own.filter(|own| own.max_start_delay.is_some()).map(|own| &own.name);
    let mut found = Vec::new();
    for pool in site.pools.iter().filter(|pool| wants_licences || !pool.nodes.is_disjoint(among)) {
        if !site.could_preempt_in(own_pool, bid.terms.qos, pool) && lender.is_none() {
            continue;
        }
        for job in site.roster.holders(Some(&pool.partition.name)) {
            let Some(holding) = Holding::of(job) else { continue };
            let is_outsider = lender.is_some() && holding.run.reservation.as_ref() != lender;
            let borrows = is_outsider && job.request().notice_to_give_way().is_some();
            let Some(action) = action_on(job).or(borrows.then_some(PreemptAction::Cancel)) else { continue };
            let mut nodes = holding.run.held().filter_map(|(_, share)| site.inventory.find(&share.node));
            let is_useful = nodes.any(|node| among.contains(node))
                || !holding.run.allocation.blockade.is_empty()
                || (wants_licences && !holding.run.allocation.licences.is_empty());
            // The components of a heterogeneous job go together, and do not take turns.
            let mut components = job.component.into_iter().flat_map(|it| it.ids()).filter_map(|id| site.roster.job(id));
            let ends = |it: &Job| match &it.phase {
                Phase::Running(_) => action_on(it).is_some_and(|it| it != PreemptAction::Suspend),
                _ => true,
            };
            let to_beat = site.preempt_mode(holding.run).is_by_priority.then(|| *own_priority);
            let exempt_from = to_beat.into_iter().chain(policy.min_exempt_priority).min();
            let is_exempt = || exempt_from.is_some_and(|from| shown_priority(job, pool, site) >= from);
            if is_useful && components.all(|it| ends(it)) && !is_exempt() {
                found.push(Victim { job, holding, action, worth: site.worth(holding.run) });
            }
        }
    }
    found
}
