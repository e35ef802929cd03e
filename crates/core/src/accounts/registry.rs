//! The two inputs by which the registry changes, and the roles that it gives.

use sluice_model::accounting::{
    AdminLevel, Association, Limits, PastUsage, Registry, RegistryChange, RegistryEntry, RegistryKey, Scope, TresLimit,
};
use sluice_model::{Job, Outcome, RecordKey, Shared, Uid};

use crate::cluster::site;
use crate::{Caller, Cluster, Role};

/// What becomes of the jobs of an association that is gone.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Orphans {
    Cancelled,
    /// The database may have been replaced, or not be filled yet.
    Wait,
}

/// What a change calls for, beyond another look at the queue.
#[derive(Clone, Copy, Default)]
struct Upshot {
    /// Jobs count in other scopes than before.
    moves_stakes: bool,
    /// An id may have come to stand for something else, or for nothing.
    breaks_charges: bool,
    moves_alarms: bool,
}

fn limits_of(entry: Option<&RegistryEntry>) -> Option<&Limits> {
    match entry? {
        RegistryEntry::Association(it) => Some(&it.limits),
        RegistryEntry::Qos(it) => Some(&it.limits),
        _ => None,
    }
}

impl Cluster {
    /// The entries that concern this cluster. It is empty without `slurmdbd`.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// All of it, as `slurmdbd` sends it on each connection. Only what differs is written.
    pub fn set_registry(&mut self, registry: Registry) {
        self.take_in(self.registry.changes_to(&registry), Orphans::Wait);
    }

    /// It is safe to make a change twice.
    pub fn change_registry(&mut self, changes: Vec<RegistryChange>) {
        self.take_in(changes, Orphans::Cancelled);
    }

    /// Takes in the stored records, once the jobs are there.
    pub(crate) fn restore_accounts(&mut self, entries: Vec<RegistryEntry>, usage: Vec<(Scope, Shared<PastUsage>)>) {
        if !self.settings().enforcement.has_registry {
            self.journal.changed.extend(entries.iter().map(|entry| RecordKey::Registry(entry.key())));
            self.journal.changed.extend(usage.iter().map(|(scope, _)| RecordKey::Usage(*scope)));
            return;
        }
        self.registry = entries.into_iter().collect();
        self.accounts.past = usage.into_iter().collect();
        self.reckon_accounts_anew();
    }

    /// Before the settings change, so that the time until now is billed and decays by the old ones.
    pub(crate) fn settle_usage_of_runs(&mut self) {
        for scope in self.accounts.tallies.scopes_with_runs().filter(|it| it.is_metered()).collect::<Vec<_>>() {
            self.settle_usage(scope);
        }
    }

    pub(crate) fn reckon_accounts_anew(&mut self) {
        if !self.settings().enforcement.has_registry {
            return;
        }
        self.recount();
        self.begin_usage_resets();
        self.reset_alarms_of_runs();
        self.begin_period();
        self.follow_new_limits();
    }

    fn take_in(&mut self, changes: Vec<RegistryChange>, orphans: Orphans) {
        let mut later = self.registry.clone();
        for change in changes.into_iter().filter(|_| self.settings().enforcement.has_registry) {
            later.apply(match change {
                RegistryChange::Put(entry) if !entry.concerns(&self.settings().cluster_name) => {
                    RegistryChange::Remove(entry.key())
                }
                change => change,
            });
        }
        let key = |change| match change {
            RegistryChange::Put(entry) => RegistryEntry::key(&entry),
            RegistryChange::Remove(key) => key,
        };
        let keys: Vec<RegistryKey> = self.registry.changes_to(&later).into_iter().map(key).collect();
        if keys.is_empty() {
            return;
        }
        let is_afresh = [&self.registry, &later].iter().any(|registry| registry.entries().next().is_none());
        let mut upshot = Upshot { moves_stakes: is_afresh, breaks_charges: is_afresh, ..Upshot::default() };
        for key in &keys {
            self.weigh_change(key, &later, &mut upshot);
            self.changed(RecordKey::Registry(key.clone()));
        }
        let earlier = std::mem::replace(&mut self.registry, later);
        if upshot.moves_stakes {
            self.recount();
        }
        if upshot.breaks_charges {
            self.mend_charges(orphans);
        }
        if upshot.moves_alarms {
            self.reset_alarms_of_runs();
        }
        self.obey_usage_resets(&keys, &earlier);
        self.rank_after_edit();
        self.follow_new_limits();
    }

    fn weigh_change(&mut self, key: &RegistryKey, later: &Registry, upshot: &mut Upshot) {
        let minutes =
            |registry: &Registry| limits_of(registry.entry(key))?.tres.get(&TresLimit::MinutesPerJob).cloned();
        upshot.moves_alarms |= minutes(&self.registry) != minutes(later);
        match *key {
            RegistryKey::Association(id) => {
                let place = |it: &Shared<Association>| (it.parent, it.account.clone(), it.user.clone());
                let (before, after) = (self.registry.association(id).map(place), later.association(id).map(place));
                let scope = Scope::Association(id);
                let has_jobs = self.accounts.tallies.of(scope).submitted > 0;
                upshot.moves_stakes |= before != after && (has_jobs || self.accounts.past.contains_key(&scope));
                upshot.breaks_charges |= before != after && has_jobs;
            }
            RegistryKey::Qos(id) => {
                let [before, after] =
                    [&self.registry, later].map(|registry| registry.qos(id).map(|it| it.name.clone()));
                upshot.moves_stakes |= before != after;
                upshot.breaks_charges |= before != after && before.is_some();
                // Whether it decays may change.
                if self.accounts.past.contains_key(&Scope::Qos(id)) {
                    self.settle_usage(Scope::Qos(id));
                }
            }
            _ => {}
        }
    }

    fn follow_new_limits(&mut self) {
        self.queue.reconfigure(&site!(self));
        self.offer_places_to_accrue();
        for scope in self.accounts.tallies.scopes_with_runs().collect::<Vec<_>>() {
            self.watch_budget(scope);
        }
    }

    /// Finds by name what the ids in the jobs no longer stand for.
    fn mend_charges(&mut self, orphans: Orphans) {
        let broken = self.jobs.unfinished().filter(|job| job.ending().is_none() && !self.is_charge_sound(job));
        for id in broken.map(|job| job.id).collect::<Vec<_>>() {
            let Some(mut job) = self.jobs.copy(id).filter(|job| job.ending().is_none()) else { continue };
            let (site, mut request) = (self.site(), job.request().clone());
            let pools: Vec<_> = request.partitions.iter().filter_map(|name| site.pool(name)).collect();
            if request.account.is_none() {
                self.choose_account(job.owner(), &mut request);
            }
            let found = self.charge(job.owner(), &mut request, &pools);
            let is_orphan = found.is_err() && !self.has_its_association(&job);
            if is_orphan && orphans == Orphans::Cancelled && job.request().charge.association.is_some() {
                self.end(job, Outcome::Cancelled(Uid::ROOT), None);
                continue;
            }
            match found {
                Ok(()) => job.spec.make_mut().request = request,
                Err(_) if is_orphan && site.association_of(job.request()).is_some() => {
                    job.spec.make_mut().request.charge.make_mut().association = None;
                }
                Err(_) => continue,
            }
            self.save(job);
        }
    }

    fn has_its_association(&self, job: &Job) -> bool {
        let is_its = |it: &Association| {
            it.user.as_ref() == Some(&job.owner().name) && Some(&it.account) == job.request().account.as_ref()
        };
        self.site().association_of(job.request()).is_some_and(is_its)
    }

    fn is_charge_sound(&self, job: &Job) -> bool {
        let request = job.request();
        let is_named = |name: &str| request.qos.as_ref().is_some_and(|list| list.split(',').any(|it| it == name));
        let is_known = |id: &_| self.site().qos(*id).is_some_and(|qos| is_named(&qos.name));
        self.has_its_association(job) && request.charge.qos.iter().all(is_known)
    }

    /// With the role that the user's `AdminLevel` gives, if the connection gave none.
    pub fn promoted(&self, caller: Caller) -> Caller {
        let role = match (caller.role, self.registry.member(caller.user.name.clone()).map(|it| it.admin_level)) {
            (Role::User, Some(AdminLevel::Operator)) => Role::Operator,
            (Role::User, Some(AdminLevel::Administrator)) => Role::Administrator,
            (role, _) => role,
        };
        Caller { role, ..caller }
    }

    /// Whether the caller owns the job, is an operator, or coordinates its account.
    pub(crate) fn oversees(&self, caller: &Caller, job: &Job) -> bool {
        caller.may_control(job) || self.coordinates(caller, job)
    }

    pub(crate) fn coordinates(&self, caller: &Caller, job: &Job) -> bool {
        self.site().association_of(job.request()).is_some_and(|it| self.registry.coordinates(&caller.user.name, it))
    }
}
