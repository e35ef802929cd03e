//! Entries that are added or changed, whichever it takes, as the REST API posts them.
//!
//! All names are made to exist first, so one entry may refer to a later one. Only an account has to follow its parent.

use std::collections::BTreeSet;

use sluice_model::accounting::admin::{
    Action, Denial, Entity, Place, Put, QosPreemption, ROOT, Scope, Setting, Subject,
};
use sluice_model::accounting::{Account, Association, Registry, RegistryEntry, RegistryKey};
use sluice_model::{Name, PreemptMode};

use super::draft::{Draft, check_name};
use super::settings::{self, last};
use super::{Authority, accounts, associations, clusters, qos, stored, stored_user, users, views};

struct Putter<'a, 'b> {
    draft: &'a mut Draft<'b>,
    authority: &'a Authority<'b>,
    home: Name,
}

pub(super) fn put<'a>(
    draft: &mut Draft<'a>,
    authority: &Authority<'a>,
    home: &Name,
    entries: &[Put],
) -> Result<(), Denial> {
    draft.make_room(&[entries.len()])?;
    let mut putter = Putter { draft, authority, home: stored(home) };
    entries.iter().try_for_each(|entry| putter.introduce(entry))?;
    let mut in_order: Vec<_> = entries.iter().collect();
    in_order.sort_by_key(|entry| match entry {
        Put::Cluster(_) | Put::Qos(..) | Put::Account(..) => 0,
        Put::Association(place, _) if place.user.is_empty() => 1,
        Put::Association(..) => 2,
        Put::Wckey { .. } => 3,
        Put::User(..) | Put::Coordinators(..) => 4,
    });
    in_order.into_iter().try_for_each(|entry| putter.fill_in(entry))?;
    draft.touched.iter().try_for_each(|key| match key {
        RegistryKey::Qos(id) => qos::check_preemption(&draft.registry, *id),
        _ => Ok(()),
    })
}

impl Putter<'_, '_> {
    fn check(&self, entity: Entity, given: &[Setting]) -> Result<(), Denial> {
        given.iter().try_for_each(|setting| settings::check_new(&self.draft.registry, entity, setting))
    }

    /// An entry that the caller may not see is judged even if it stays the same, or a guess would reveal its values.
    fn judge(&mut self, key: RegistryKey) {
        let is_seen = match &key {
            RegistryKey::Account(name) => self.authority.sees_account(name),
            RegistryKey::Member(name) => self.authority.sees_user(name),
            RegistryKey::Association(id) => {
                self.draft.before.association(*id).is_none_or(|it| self.authority.sees_association(it))
            }
            _ => true,
        };
        self.draft.touched.extend((!is_seen).then_some(key));
    }

    /// The caller's, if the name is empty.
    fn cluster(&self, name: &Name) -> Result<Name, Denial> {
        let name = if name.is_empty() { self.home.clone() } else { stored(name) };
        self.draft.registry.cluster(name.clone()).map(|_| name.clone()).ok_or(Denial::UnknownCluster(name))
    }

    fn introduce(&mut self, entry: &Put) -> Result<(), Denial> {
        match entry {
            Put::Cluster(name) if self.draft.registry.cluster(stored(name)).is_none() => {
                clusters::create(self.draft, &stored(name), &[])?;
            }
            Put::Qos(name, _) if self.draft.registry.qos_named(&stored(name)).is_none() => {
                let blank = qos::blank(&self.draft.registry, &stored(name))?;
                self.draft.put(RegistryEntry::Qos(blank.into()));
            }
            Put::Account(name, given) => self.account(stored(name), given)?,
            Put::User(name, given) => {
                let name = stored_user(self.draft.config, name);
                match last!(given, NewName).map(|new| stored_user(self.draft.config, new)) {
                    Some(new) if new != name => {
                        self.draft.touched.insert(RegistryKey::Member(name.clone()));
                        users::rename(self.draft, &name, &new)?;
                        self.draft.note(Action::Modified, Subject::User(name), Vec::new());
                    }
                    _ if self.draft.registry.member(name.clone()).is_some() => self.judge(RegistryKey::Member(name)),
                    _ => users::create_member(self.draft, &name, given)?,
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn fill_in(&mut self, entry: &Put) -> Result<(), Denial> {
        let config = self.draft.config;
        match entry {
            Put::Cluster(_) | Put::Account(..) => Ok(()),
            Put::Qos(name, given) => self.qos(&stored(name), given),
            Put::Coordinators(account, users) => self.coordinators(&stored(account), users),
            Put::User(name, given) => self.user(&stored_user(config, last!(given, NewName).unwrap_or(name)), given),
            Put::Association(place, given) => self.association(place, given),
            Put::Wckey { cluster, user, name } => {
                let (cluster, user) = (self.cluster(cluster)?, stored_user(config, user));
                self.draft.registry.member(user.clone()).ok_or_else(|| Denial::UnknownUser(user.clone()))?;
                self.judge(RegistryKey::Member(user.clone()));
                users::settle(self.draft, &cluster, &user, &[Setting::Wckeys(vec![name.clone()])])
            }
        }
    }

    fn account(&mut self, name: Name, given: &[Setting]) -> Result<(), Denial> {
        check_name(&name)?;
        self.check(Entity::Account, given)?;
        let mut account = self.draft.registry.account(name.clone()).cloned().unwrap_or_else(|| {
            let (description, organization) = (name.as_str().into(), name.as_str().into());
            Account { name: name.clone(), description, organization, ..Account::default() }.into()
        });
        settings::set_account(account.make_mut(), given);
        self.draft.put_if_changed(RegistryEntry::Account(account));
        self.judge(RegistryKey::Account(name));
        Ok(())
    }

    /// Those whom the caller cannot see stay, as no listing could have named them.
    fn coordinators(&mut self, name: &Name, users: &[Name]) -> Result<(), Denial> {
        let account = self.draft.registry.account(name.clone()).cloned();
        let account = account.ok_or_else(|| Denial::UnknownAccount(name.clone()))?;
        let wanted: BTreeSet<_> = users.iter().map(|user| stored_user(self.draft.config, user)).collect();
        let seen: BTreeSet<_> =
            account.coordinators.iter().filter(|it| self.authority.sees_user(it)).cloned().collect();
        seen.difference(&wanted).for_each(|user| accounts::dismiss(self.draft, name, user));
        let new: Vec<_> = wanted.difference(&seen).cloned().collect();
        if new.is_empty() { Ok(()) } else { accounts::appoint(self.draft, name, &new) }
    }

    fn qos(&mut self, name: &Name, given: &[Setting]) -> Result<(), Denial> {
        self.check(Entity::Qos, given)?;
        let Some(earlier) = self.draft.registry.qos_named(name).cloned() else { return Ok(()) };
        let mut later = (*earlier).clone();
        settings::set_qos(&self.draft.registry, &mut later, given)?;
        if let Some(QosPreemption { mode, .. }) = last!(given, Preemption) {
            // The API has no words for these two.
            let is_by_priority = earlier.preempt_mode.is_some_and(|it| it.is_by_priority);
            let mode = PreemptMode { is_by_priority, ..mode.unwrap_or_default() };
            later.preempt_mode = Some(mode).filter(|it| *it != PreemptMode::default());
            later.preempts_within = earlier.preempts_within;
        }
        if earlier.usage_factor.is_none() && later.usage_factor == Some(1.0) {
            later.usage_factor = None;
        }
        self.draft.put_if_changed(RegistryEntry::Qos(later.into()));
        Ok(())
    }

    fn user(&mut self, user: &Name, given: &[Setting]) -> Result<(), Denial> {
        let mut clusters: Vec<_> = self.draft.registry.clusters().map(|it| it.name.clone()).collect();
        clusters.sort_by_key(|name| *name != self.home);
        let before = self.draft.before;
        let is_shown = |name: &Name, default: fn(&Registry, &Name, &Name) -> Option<Name>| {
            clusters.iter().find_map(|cluster| default(before, cluster, user)) == Some(stored(name))
        };
        for setting in given {
            let places = match setting {
                Setting::AdminLevel(_) => vec![self.home.clone()],
                Setting::DefaultWckey(name) if !is_shown(name, views::default_wckey) => {
                    let (registry, name) = (&self.draft.registry, stored(name));
                    let has_it = |cluster: &&Name| registry.wckeys_of(cluster, user).any(|it| it.name == name);
                    let places: Vec<_> = clusters.iter().filter(has_it).cloned().collect();
                    if places.is_empty() { vec![self.cluster(&self.home)?] } else { places }
                }
                Setting::DefaultAccount(name) if !is_shown(name, views::default_account) => {
                    let (registry, name) = (&self.draft.registry, stored(name));
                    let has_it = |cluster: &&Name| registry.associations_of(cluster, user).any(|it| it.account == name);
                    let places: Vec<_> = clusters.iter().filter(has_it).cloned().collect();
                    if places.is_empty() {
                        self.draft.note(Action::Skipped, Subject::User(user.clone()), Vec::new());
                    }
                    places
                }
                _ => continue,
            };
            for cluster in &places {
                users::settle(self.draft, cluster, user, std::slice::from_ref(setting))?;
            }
        }
        Ok(())
    }

    fn association(&mut self, place: &Place, given: &[Setting]) -> Result<(), Denial> {
        let some = |name: Name| Some(name).filter(|name| !name.is_empty());
        let (cluster, account) = (self.cluster(&place.cluster)?, stored(&place.account));
        let (user, partition) = (some(stored_user(self.draft.config, &place.user)), some(stored(&place.partition)));
        self.check(if user.is_some() { Entity::User } else { Entity::Account }, given)?;
        if user.is_none() && partition.is_some() {
            return Err(Denial::invalid("only a user's association can be for a partition"));
        }
        let registry = &self.draft.registry;
        match (registry.find(&cluster, &account, user.as_ref(), partition.as_ref()).cloned(), &user) {
            (Some(earlier), _) => {
                let news: Vec<_> = given.iter().filter_map(|it| what_is_new(registry, &earlier, it)).collect();
                let later = associations::changed(registry, &earlier, &news)?;
                self.draft.put_if_changed(RegistryEntry::Association(later.into()));
                self.judge(RegistryKey::Association(earlier.id));
            }
            (None, Some(user)) => {
                let parent = registry.find(&cluster, &account, None, None).cloned();
                let parent = parent.ok_or(Denial::UnknownAccount(account))?;
                users::create(self.draft, &parent, user, partition.as_ref(), given)?;
            }
            (None, None) => {
                let parent = last!(given, Parent).cloned().unwrap_or(ROOT.into());
                let parent = associations::parent_named(registry, &cluster, &parent)?;
                accounts::create(self.draft, &parent, &account, given)?;
            }
        }
        match user.zip(last!(given, DefaultAccount)) {
            Some((user, name)) => users::settle(self.draft, &cluster, &user, &[Setting::DefaultAccount(name.clone())]),
            None => Ok(()),
        }
    }
}

/// The part of a setting that a listing of the association does not show already.
fn what_is_new(registry: &Registry, own: &Association, setting: &Setting) -> Option<Setting> {
    let shown = || views::association(registry, own, Scope::empty());
    let is_shown = match setting {
        Setting::Count(limit, Some(count)) => shown().association.limits.counts.get(limit) == Some(count),
        Setting::Priority(priority @ Some(_)) => shown().association.priority == *priority,
        Setting::DefaultQos(Some(name)) => shown().default_qos == Some(stored(name)),
        Setting::Qos(_) => associations::changed(registry, own, std::slice::from_ref(setting))
            .is_ok_and(|later| registry.allowed_qos(&later) == registry.allowed_qos(own)),
        Setting::Tres(limit, amounts) if !amounts.is_empty() => {
            let held = shown().association.limits.tres.get(limit).cloned().unwrap_or_default();
            let unnamed = held.iter().filter(|(kind, _)| amounts.iter().all(|(named, _)| named != *kind));
            let differing = amounts.iter().filter(|(kind, amount)| held.get(kind) != *amount).cloned();
            let changes: Vec<_> = unnamed.map(|(kind, _)| (kind.clone(), None)).chain(differing).collect();
            return (!changes.is_empty()).then_some(Setting::Tres(*limit, changes));
        }
        _ => false,
    };
    (!is_shown).then(|| setting.clone())
}
