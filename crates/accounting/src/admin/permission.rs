//! Who may change and see what.
//!
//! | Who | May change |
//! |---|---|
//! | Administrator | Everything |
//! | Operator | Accounts, users, associations and wckeys, but no one's admin level. A new user may be an operator. |
//! | Coordinator | What is beneath their accounts, up to what the parent has, and the coordinators there |
//! | Anyone | Their own defaults |

use sluice_model::accounting::admin::{Criterion, Denial, Edit, Entity, Put, Setting};
use sluice_model::accounting::{Account, AdminLevel, Association, Member, Registry, RegistryKey, Wckey};
use sluice_model::{Name, Shared};

use super::draft::Draft;
use super::settings::last;
use super::{Caller, DbdConfig, stored_user};

/// An edit is worked out before it is judged, and all others wait meanwhile. So only an operator's may be large.
const MAX_EDIT_BYTES: usize = 256 << 10;
const MAX_COORDINATORS_EFFECTS: usize = 50_000;
const MAX_USERS_EFFECTS: usize = 1000;

/// A caller's standing in one registry.
pub struct Authority<'a> {
    registry: &'a Registry,
    config: &'a DbdConfig,
    name: Name,
    level: AdminLevel,
}

/// An entry before and after an edit.
type Versions<'a, T> = (Option<&'a Shared<T>>, Option<&'a Shared<T>>);

fn require(is_met: bool) -> Result<(), Denial> {
    if is_met { Ok(()) } else { Err(Denial::NotPermitted) }
}

impl<'a> Authority<'a> {
    pub fn new(registry: &'a Registry, config: &'a DbdConfig, caller: &Caller) -> Self {
        // No user has the empty name.
        Self { registry, config, name: caller.name.clone().unwrap_or_default(), level: caller.level }
    }

    pub fn is_at_least(&self, level: AdminLevel) -> Result<(), Denial> {
        require(self.level >= level)
    }

    fn is_operator(&self) -> bool {
        self.level >= AdminLevel::Operator
    }

    fn coordinates(&self, association: &Association) -> bool {
        !self.config.ignores_coordinators && self.registry.coordinates(&self.name, association)
    }

    /// An account is one for all clusters, so it has to be theirs on each that has it.
    fn coordinates_account(&self, name: &Name) -> bool {
        let places: Vec<_> =
            self.registry.clusters().filter_map(|it| self.registry.find(&it.name, name, None, None)).collect();
        !places.is_empty() && places.iter().all(|it| self.coordinates(it))
    }

    /// Whether the user is, in this version of the registry, in an account that the caller coordinates.
    fn coordinates_user(&self, version: &Registry, user: &Name) -> bool {
        version
            .clusters()
            .any(|cluster| version.associations_of(&cluster.name, user).any(|it| self.coordinates_parent(it)))
    }

    fn coordinates_parent(&self, association: &Association) -> bool {
        association.parent.and_then(|id| self.registry.association(id)).is_some_and(|it| self.coordinates(it))
    }

    fn is_a_coordinator(&self) -> bool {
        !self.config.ignores_coordinators
            && (self.registry.coordinated_by(&self.name).next().is_some()
                || self.coordinates_user(self.registry, &self.name))
    }

    /// Refuses early what could never be permitted, so that its errors tell the caller nothing.
    pub(super) fn may_try(&self, edit: &Edit) -> Result<(), Denial> {
        let is_a_default = |it: &Setting| matches!(it, Setting::DefaultAccount(_) | Setting::DefaultWckey(_));
        match edit {
            Edit::Load(..) => self.is_at_least(AdminLevel::Administrator),
            Edit::Put(_, entries) => self.may_try_to_put(entries),
            Edit::Add(entity, ..) | Edit::Modify(entity, ..) | Edit::Remove(entity, _)
                if matches!(entity, Entity::Cluster | Entity::Qos | Entity::Licence) =>
            {
                self.is_at_least(AdminLevel::Administrator)
            }
            Edit::Add(_, _, settings) | Edit::Modify(_, _, settings)
                if settings.iter().any(|it| matches!(it, Setting::RawUsage(_))) =>
            {
                self.is_at_least(AdminLevel::Operator)
            }
            Edit::Modify(Entity::User, selection, settings)
                if matches!(selection.values(Criterion::User), [user] if stored_user(self.config, user) == self.name)
                    && settings.iter().all(is_a_default) =>
            {
                Ok(())
            }
            _ => require(self.is_operator() || self.is_a_coordinator()),
        }
    }

    /// How many entries the edit may add.
    pub(super) fn room_for(&self, edit: &Edit) -> Result<usize, Denial> {
        if self.is_operator() {
            Ok(super::draft::MAX_EFFECTS)
        } else if minicbor::to_vec(edit).is_ok_and(|bytes| bytes.len() <= MAX_EDIT_BYTES) {
            Ok(if self.is_a_coordinator() { MAX_COORDINATORS_EFFECTS } else { MAX_USERS_EFFECTS })
        } else {
            Err(Denial::invalid(format_args!("only an operator's request may have over {MAX_EDIT_BYTES} bytes")))
        }
    }

    /// A denial must name no user whom the caller may not see.
    pub(super) fn discreet(&self, denial: Denial) -> Denial {
        let is_hidden = |(user, _): &(Name, Name)| !self.sees_user(user) && !self.coordinates_user(self.registry, user);
        match &denial {
            Denial::NotInDefaultAccount(_, found) | Denial::LacksDefaultWckey(_, found)
                if found.iter().any(is_hidden) =>
            {
                Denial::NotPermitted
            }
            _ => denial,
        }
    }

    fn may_try_to_put(&self, entries: &[Put]) -> Result<(), Denial> {
        let administers = self.is_operator() || self.is_a_coordinator();
        let is_own = |user: &Name| stored_user(self.config, user) == self.name;
        entries.iter().try_for_each(|entry| match entry {
            Put::Cluster(_) | Put::Qos(..) => self.is_at_least(AdminLevel::Administrator),
            Put::User(user, settings) if is_own(user) && last!(settings, NewName).is_none() => Ok(()),
            Put::Wckey { user, .. } if is_own(user) => Ok(()),
            _ => require(administers),
        })
    }

    pub(super) fn may_commit(&self, draft: &Draft) -> Result<(), Denial> {
        if self.level == AdminLevel::Administrator {
            return Ok(());
        }
        let (before, after) = (self.registry, &draft.registry);
        draft.touched.iter().try_for_each(|key| match key {
            RegistryKey::Member(name) => {
                require(self.may_change_member(after, (before.member(name.clone()), after.member(name.clone()))))
            }
            RegistryKey::Account(_) | RegistryKey::Association(_) | RegistryKey::Wckey(_) if self.is_operator() => {
                Ok(())
            }
            RegistryKey::Account(name) => {
                require(self.may_change_account(after, (before.account(name.clone()), after.account(name.clone()))))
            }
            RegistryKey::Association(id) => {
                self.may_change_association((before.association(*id), after.association(*id)))
            }
            RegistryKey::Wckey(id) => require(self.may_change_wckey(after, (before.wckey(*id), after.wckey(*id)))),
            RegistryKey::Cluster(_)
            | RegistryKey::Qos(_)
            | RegistryKey::Licence(_)
            | RegistryKey::Tres(_)
            | RegistryKey::Deleted(_) => Err(Denial::NotPermitted),
        })
    }

    fn may_change_member(&self, after: &Registry, versions: Versions<Member>) -> bool {
        let is_theirs = |version, it: &Member| {
            it.admin_level <= self.level && (self.is_operator() || self.coordinates_user(version, &it.name))
        };
        match versions {
            (Some(earlier), Some(later)) => {
                earlier == later
                    && (self.is_operator() || later.name == self.name || self.coordinates_user(after, &later.name))
            }
            (None, Some(new)) => is_theirs(after, new),
            (Some(removed), None) => is_theirs(self.registry, removed),
            (None, None) => true,
        }
    }

    fn may_change_account(&self, after: &Registry, versions: Versions<Account>) -> bool {
        match versions {
            // It has to come with an association, which is judged on its own.
            (None, new) => {
                new.is_none_or(|it| after.clusters().any(|on| after.find(&on.name, &it.name, None, None).is_some()))
            }
            (Some(_), None) => false,
            (Some(earlier), Some(later)) => {
                let with_same_coordinators =
                    Account { coordinators: earlier.coordinators.clone(), ..(**later).clone() };
                **earlier == with_same_coordinators && self.coordinates_account(&earlier.name)
            }
        }
    }

    fn may_change_wckey(&self, after: &Registry, versions: Versions<Wckey>) -> bool {
        match versions {
            (Some(earlier), Some(later)) if earlier.user != later.user => false,
            (Some(_), Some(later)) if later.user == self.name => true,
            (Some(it), _) => self.coordinates_user(self.registry, &it.user),
            (None, new) => new.is_none_or(|it| self.coordinates_user(after, &it.user)),
        }
    }

    fn may_change_association(&self, (earlier, later): Versions<Association>) -> Result<(), Denial> {
        if let (Some(earlier), Some(later)) = (earlier, later) {
            let is_only_the_default = Association { is_default: !later.is_default, ..(**later).clone() } == **earlier;
            if is_only_the_default && later.user.as_ref() == Some(&self.name) {
                return Ok(());
            }
            require(earlier.user == later.user)?;
        }
        require(earlier.iter().chain(&later).all(|it| self.coordinates_parent(it)))?;
        let parent = later.and_then(|it| self.registry.association(it.parent?));
        later.zip(parent).map_or(Ok(()), |(later, parent)| self.is_within(parent, earlier, later))
    }

    /// What an administrator granted may stay, but whatever is new has to be something that the parent has.
    fn is_within(
        &self,
        parent: &Association,
        earlier: Option<&Shared<Association>>,
        later: &Association,
    ) -> Result<(), Denial> {
        let registry = self.registry;
        let blank = Association::default();
        // Under another parent it would reach others, so all of it is new.
        let earlier = earlier.filter(|it| it.parent == later.parent).map_or(&blank, |it| &**it);
        let exceeds = |new: u64, old: Option<u64>, most: Option<u64>| {
            old.is_none_or(|old| new > old) && most.is_some_and(|most| new > most)
        };
        let mut counts = later.limits.counts.iter().filter(|(limit, _)| !limit.is_for_the_group());
        let has_higher_count = counts.any(|(limit, count)| {
            exceeds(*count, earlier.limits.counts.get(limit).copied(), registry.inherited_count(parent, *limit))
        });
        let mut tres = later.limits.tres.iter().filter(|(limit, _)| !limit.is_for_the_group());
        let has_higher_tres = tres.any(|(limit, amounts)| {
            let (old, most) = (earlier.limits.tres.get(limit), registry.inherited_tres(parent, *limit));
            amounts.iter().any(|(kind, amount)| exceeds(amount, old.and_then(|it| it.get(kind)), most.get(kind)))
        });
        let held_priority = registry.inherited(parent, |it| it.priority).unwrap_or(0);
        let has_higher_priority = later.priority > earlier.priority.max(Some(held_priority));
        if has_higher_count || has_higher_tres || has_higher_priority {
            return Err(Denial::AboveParent);
        }
        require((&later.qos.added - &earlier.qos.added).is_subset(&registry.allowed_qos(parent)))
    }

    pub fn sees_user(&self, name: &Name) -> bool {
        !self.config.private.users || self.is_operator() || *name == self.name
    }

    pub fn sees_association(&self, association: &Association) -> bool {
        !self.config.private.users
            || self.is_operator()
            || association.user.as_ref() == Some(&self.name)
            || self.coordinates(association)
    }

    pub fn sees_account(&self, name: &Name) -> bool {
        let mut places = self.registry.clusters().filter_map(|it| self.registry.find(&it.name, name, None, None));
        !self.config.private.accounts || self.is_operator() || places.any(|it| self.coordinates(it))
    }

    /// The log names every account and user.
    pub fn may_see_transactions(&self) -> Result<(), Denial> {
        require(self.is_operator() || !(self.config.private.accounts || self.config.private.users))
    }
}
