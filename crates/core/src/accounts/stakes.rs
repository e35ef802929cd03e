//! Keeps the tallies in step with the jobs, and brings a scope's usage up to date before its runs change.

use std::collections::BTreeSet;

use imbl::OrdMap;
use sluice_model::accounting::{PastUsage, Scope};
use sluice_model::{Job, RecordKey, Shared};
use sluice_scheduler::{Stake, Tallies, Wake};

use super::Chore;
use crate::Cluster;
use crate::cluster::site;

impl Cluster {
    /// Follows a change of a job's record.
    pub(crate) fn follow_stakes(&mut self, before: Option<&Job>, after: Option<&Job>) {
        self.follow_wait_to_accrue(before, after);
        if !self.settings().enforcement.has_registry || before.zip(after).is_some_and(|(it, is)| Stake::is_same(it, is))
        {
            return;
        }
        let [left, taken] =
            [before, after].map(|job| job.and_then(|job| Stake::of(job, &self.site())).unwrap_or_default());
        let with_runs = left.running_in().iter().chain(taken.running_in());
        let metered: BTreeSet<Scope> = with_runs.copied().filter(|scope| scope.is_metered()).collect();
        metered.iter().for_each(|scope| self.settle_usage(*scope));
        self.accounts.tallies.release(&left);
        self.accounts.tallies.claim(&taken);

        left.running_in().iter().for_each(|scope| self.queue.wake(Wake::Limit(*scope)));
        for &scope in left.accruing_in() {
            if self.first_waiting_to_accrue(scope).is_some() {
                self.plan_chore(Chore::Accrual(scope), Some(self.now));
            }
        }
        metered.iter().for_each(|scope| self.watch_budget(*scope));
        if !metered.is_empty() {
            self.rank_soon();
        }
    }

    /// A job can outlast its association or QOS, whose usage has gone with it.
    pub(super) fn settle_usage(&mut self, scope: Scope) {
        let is_known = matches!(scope, Scope::Association(id) if self.registry.association(id).is_some());
        if is_known || self.is_usage_stored(scope) {
            self.keep_usage(scope, self.site().usage_until_now(scope));
        }
    }

    pub(super) fn keep_usage(&mut self, scope: Scope, usage: PastUsage) {
        self.accounts.past.insert(scope, usage.into());
        if self.is_usage_stored(scope) {
            self.changed(RecordKey::Usage(scope));
        }
    }

    /// An account's usage is not: it is the sum of its users'.
    pub(crate) fn is_usage_stored(&self, scope: Scope) -> bool {
        match scope {
            Scope::Association(id) => self.registry.association(id).is_some_and(|it| it.user.is_some()),
            Scope::Qos(id) => self.registry.qos(id).is_some(),
            Scope::QosOfUser(..) | Scope::QosOfAccount(..) => false,
        }
    }

    /// From the records alone.
    fn tallies_anew(&self) -> Tallies {
        let mut tallies = Tallies::default();
        self.jobs.unfinished().filter_map(|job| Stake::of(job, &self.site())).for_each(|stake| tallies.claim(&stake));
        tallies
    }

    pub(crate) fn are_tallies_right(&self) -> bool {
        self.tallies_anew() == self.accounts.tallies && self.are_waits_to_accrue_right()
    }

    /// For when jobs have come to count in other scopes. It walks them all, but that is rare.
    pub(crate) fn recount(&mut self) {
        self.accounts.tallies = self.tallies_anew();
        let unmetered = self.accounts.tallies.scopes_with_runs().filter(|it| !self.accounts.past.contains_key(it));
        for scope in unmetered.filter(|scope| scope.is_metered()).collect::<Vec<_>>() {
            self.settle_usage(scope);
        }
        self.sum_usage_of_accounts();
        self.queue.reconfigure(&site!(self));
    }

    /// Also drops the usage of what is gone.
    pub(super) fn sum_usage_of_accounts(&mut self) {
        let (site, mut sums) = (self.site(), OrdMap::<Scope, Shared<PastUsage>>::new());
        let mut dropped = Vec::new();
        for (&scope, past) in &self.accounts.past {
            let association = if let Scope::Association(id) = scope { self.registry.association(id) } else { None };
            if !self.is_usage_stored(scope) {
                dropped.extend(association.is_none().then_some(RecordKey::Usage(scope)));
                continue;
            }
            sums.insert(scope, past.clone());
            let usage = site.usage_until_now(scope);
            for above in association.into_iter().flat_map(|own| self.registry.lineage(own)).skip(1) {
                let sum = sums.entry(Scope::Association(above.id)).or_default().make_mut();
                sum.at = self.now;
                usage.seconds.iter().for_each(|(meter, used)| *sum.seconds.entry(meter.clone()).or_default() += used);
            }
        }
        self.accounts.past = sums;
        self.journal.changed.extend(dropped);
    }
}
