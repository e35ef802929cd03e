//! Users, with their associations, wckeys and defaults.

use std::collections::{BTreeSet, HashSet};

use sluice_model::accounting::admin::{Action, Criterion, Denial, Holder, Setting, Subject};
use sluice_model::accounting::{Association, Member, Registry, RegistryChange, RegistryEntry, RegistryKey, Wckey};
use sluice_model::{Name, Shared};

use super::draft::{Draft, changes, check_name};
use super::filter::Filter;
use super::settings::{self, last};
use super::{accounts, associations, stored, stored_user, views};

/// Those that are named, and the default if it is not among them.
fn with_default(named: &[Name], default: Option<&Name>) -> Vec<Name> {
    let mut seen = HashSet::new();
    named.iter().chain(default).map(|name| stored(name)).filter(|name| seen.insert(name.clone())).collect()
}

pub fn add(draft: &mut Draft, filter: &Filter, settings: &[Setting]) -> Result<(), Denial> {
    let (clusters, users) = (filter.cluster_names(&draft.registry), filter.values(Criterion::User));
    let accounts = with_default(filter.values(Criterion::Account), last!(settings, DefaultAccount));
    let mut partitions: Vec<_> =
        filter.values(Criterion::Partition).iter().map(|it| Some(it).filter(|it| !it.is_empty())).collect();
    partitions.extend(partitions.is_empty().then_some(None));
    let wckeys = last!(settings, Wckeys).map_or(0, Vec::len);
    draft.make_room(&[clusters.len(), users.len(), accounts.len().saturating_mul(partitions.len()) + wckeys])?;
    let mut placed = BTreeSet::new();
    for cluster in &clusters {
        for account in &accounts {
            let Some(parent) = draft.registry.find(cluster, account, None, None).cloned() else {
                let missing = Association { cluster: cluster.clone(), account: account.clone(), ..Default::default() };
                draft.note_association(Action::Skipped, &missing);
                continue;
            };
            for (user, &partition) in users.iter().flat_map(|user| partitions.iter().map(move |it| (user, it))) {
                match draft.registry.find(cluster, account, Some(user), partition).cloned() {
                    Some(existing) => associations::already_there(draft, &existing),
                    None => {
                        create(draft, &parent, user, partition, settings)?;
                        placed.insert(user);
                    }
                }
            }
        }
    }
    // Adding what is there already changes no default and no admin level.
    let only_wckeys: Vec<_> = settings.iter().filter(|it| matches!(it, Setting::Wckeys(_))).cloned().collect();
    for user in users {
        let is_affected = accounts.is_empty() || placed.contains(user);
        if draft.registry.member(user.clone()).is_none() {
            if !is_affected {
                continue;
            }
            create_member(draft, user, settings)?;
        }
        let before = draft.before;
        for cluster in clusters.iter().filter(|it| before.cluster((*it).clone()).is_some()) {
            settle(draft, cluster, user, if is_affected { settings } else { &only_wckeys })?;
        }
    }
    Ok(())
}

pub fn create_member(draft: &mut Draft, name: &Name, settings: &[Setting]) -> Result<(), Denial> {
    check_name(name)?;
    let admin_level = last!(settings, AdminLevel).copied().unwrap_or_default();
    draft.put(RegistryEntry::Member(Member { name: name.clone(), admin_level }.into()));
    Ok(())
}

/// An association, and the user too if they are new. A user's first account on a cluster is their default there.
pub fn create(
    draft: &mut Draft,
    parent: &Association,
    user: &Name,
    partition: Option<&Name>,
    settings: &[Setting],
) -> Result<(), Denial> {
    partition.map(check_name).transpose()?;
    if draft.registry.member(user.clone()).is_none() {
        create_member(draft, user, settings)?;
    }
    let is_default = match views::default_account(&draft.registry, &parent.cluster, user) {
        Some(default) => default == parent.account,
        None => !draft.config.allows_no_default_account,
    };
    let (user, partition) = (Some(user.clone()), partition.cloned());
    let new = Association { user, partition, is_default, ..associations::beneath(parent) };
    associations::create(draft, new, settings).map(drop)
}

/// Applies a user's own settings once their associations are there, and tells what that changed.
pub fn settle(draft: &mut Draft, cluster: &Name, user: &Name, settings: &[Setting]) -> Result<(), Denial> {
    let earlier = own_settings(&draft.registry, cluster, user);
    let default_wckey = last!(settings, DefaultWckey);
    let named = last!(settings, Wckeys).map_or(&[][..], Vec::as_slice);
    for name in with_default(named, default_wckey) {
        let is_default = match default_wckey {
            Some(default) => stored(default) == name && views::default_wckey(&draft.registry, cluster, user).is_none(),
            None => views::default_wckey(&draft.registry, cluster, user).is_none(),
        };
        if draft.registry.wckeys_of(cluster, user).all(|it| it.name != name) {
            check_name(&name)?;
            draft.make_room(&[1])?;
            let (id, cluster, user) = (draft.registry.unused_id(RegistryKey::Wckey), cluster.clone(), user.clone());
            draft.put(RegistryEntry::Wckey(Wckey { id, cluster, user, name, is_default }.into()));
        }
    }
    for account in last!(settings, Coordinates).into_iter().flatten().map(|name| stored(name)) {
        if draft.registry.coordinated_by(user).all(|name| *name != account) {
            accounts::appoint(draft, &account, std::slice::from_ref(user))?;
        }
    }
    set_own(draft, cluster, user, settings);
    let changes = changes(Holder::User, &earlier, &own_settings(&draft.registry, cluster, user));
    if !changes.is_empty() && draft.before.member(user.clone()).is_some() {
        draft.note(Action::Modified, Subject::User(user.clone()), changes);
    }
    Ok(())
}

/// The defaults on one cluster, and the admin level.
pub fn own_settings(registry: &Registry, cluster: &Name, user: &Name) -> Vec<Setting> {
    let settings = [
        views::default_account(registry, cluster, user).map(Setting::DefaultAccount),
        views::default_wckey(registry, cluster, user).map(Setting::DefaultWckey),
        registry.member(user.clone()).and_then(|it| settings::of_admin_level(it.admin_level)),
    ];
    settings.into_iter().flatten().collect()
}

/// A default that the user does not have on this cluster is left as it is. The empty name clears one.
fn set_own(draft: &mut Draft, cluster: &Name, user: &Name, settings: &[Setting]) {
    let registry = draft.registry.clone();
    if let Some(account) = last!(settings, DefaultAccount).map(|name| stored(name))
        && (account.is_empty() || registry.associations_of(cluster, user).any(|it| it.account == account))
    {
        for mut it in
            registry.associations_of(cluster, user).filter(|it| it.is_default != (it.account == account)).cloned()
        {
            it.make_mut().is_default ^= true;
            draft.put_quietly(RegistryEntry::Association(it));
        }
    }
    if let Some(wckey) = last!(settings, DefaultWckey).map(|name| stored(name))
        && (wckey.is_empty() || registry.wckeys_of(cluster, user).any(|it| it.name == wckey))
    {
        for mut it in registry.wckeys_of(cluster, user).filter(|it| it.is_default != (it.name == wckey)).cloned() {
            it.make_mut().is_default ^= true;
            draft.put_quietly(RegistryEntry::Wckey(it));
        }
    }
    if let Some(&admin_level) = last!(settings, AdminLevel)
        && registry.member(user.clone()).is_some_and(|it| it.admin_level != admin_level)
    {
        draft.put_quietly(RegistryEntry::Member(Member { name: user.clone(), admin_level }.into()));
    }
}

fn is_about_associations(filter: &Filter) -> bool {
    use Criterion::{Account, Cluster, DefaultQos, Id, Parent, Partition, Qos};
    filter.has_any(&[Cluster, Account, Partition, Parent, Qos, DefaultQos, Id])
}

/// The users, and those of their associations that are selected. Where associations are named, a user needs one.
fn selected(registry: &Registry, filter: &Filter) -> (Vec<Name>, Vec<Shared<Association>>) {
    let mut users: Vec<_> = filter.members(registry).into_iter().map(|it| it.name.clone()).collect();
    let mut associations = filter.associations(registry);
    associations.retain(|it| it.user.as_ref().is_some_and(|user| users.binary_search(user).is_ok()));
    if is_about_associations(filter) {
        let placed: HashSet<_> = associations.iter().filter_map(|it| it.user.as_ref()).collect();
        users.retain(|user| placed.contains(user));
    }
    (users, associations)
}

pub fn modify(draft: &mut Draft, filter: &Filter, settings: &[Setting]) -> Result<(), Denial> {
    if last!(settings, Wckeys).or(last!(settings, Coordinates)).is_some() {
        return Err(Denial::invalid("wckeys and coordinators are added and deleted, not modified"));
    }
    let (users, associations) = selected(draft.before, filter);
    if settings::any_for(Holder::Association, settings) {
        associations::modify(draft, &associations, settings)?;
    }
    if !settings::any_for(Holder::User, settings) {
        return Ok(());
    }
    let clusters = filter.cluster_names(draft.before);
    check_new_defaults(draft, &clusters, &users, settings)?;
    for user in &users {
        let mut changed = Vec::new();
        draft.touched.insert(RegistryKey::Member(user.clone()));
        for cluster in &clusters {
            let earlier = own_settings(&draft.registry, cluster, user);
            set_own(draft, cluster, user, settings);
            changed.extend(changes(Holder::User, &earlier, &own_settings(&draft.registry, cluster, user)));
        }
        changed.dedup();
        if let Some(name) = last!(settings, NewName).map(|name| stored_user(draft.config, name)) {
            if users.len() > 1 {
                return Err(Denial::invalid("Can only change one at a time"));
            }
            rename(draft, user, &name)?;
            changed.extend(changes(Holder::User, &[], &[Setting::NewName(name)]));
        }
        draft.note(Action::Modified, Subject::User(user.clone()), changed);
    }
    Ok(())
}

/// Each user has to have a new default on each of the clusters that they are on.
fn check_new_defaults(draft: &Draft, clusters: &[Name], users: &[Name], settings: &[Setting]) -> Result<(), Denial> {
    let registry = &draft.registry;
    let lacking = |has_it: &dyn Fn(&Name, &Name) -> bool| {
        let mut found = Vec::new();
        for user in users {
            let is_on = |cluster: &&Name| registry.associations_of(cluster, user).next().is_some();
            let is_nowhere = !clusters.iter().any(|cluster| is_on(&cluster));
            let lacks = clusters.iter().filter(|cluster| (is_nowhere || is_on(cluster)) && !has_it(cluster, user));
            found.extend(lacks.map(|cluster| (user.clone(), cluster.clone())));
        }
        Some(found).filter(|found| !found.is_empty())
    };
    if let Some(name) = last!(settings, DefaultAccount).map(|name| stored(name))
        && !(name.is_empty() && draft.config.allows_no_default_account)
        && let Some(found) =
            lacking(&|cluster, user| registry.associations_of(cluster, user).any(|it| it.account == name))
    {
        return Err(Denial::NotInDefaultAccount(name, found));
    }
    if let Some(name) = last!(settings, DefaultWckey).map(|name| stored(name)).filter(|name| !name.is_empty())
        && let Some(found) = lacking(&|cluster, user| registry.wckeys_of(cluster, user).any(|it| it.name == name))
    {
        return Err(Denial::LacksDefaultWckey(name, found));
    }
    Ok(())
}

pub fn rename(draft: &mut Draft, old: &Name, new: &Name) -> Result<(), Denial> {
    let registry = draft.registry.clone();
    check_name(new)?;
    if registry.member(new.clone()).is_some() {
        return Err(Denial::invalid(format_args!("there is a user {new} already")));
    }
    let mut member = registry.member(old.clone()).cloned().ok_or_else(|| Denial::UnknownUser(old.clone()))?;
    member.make_mut().name = new.clone();
    draft.registry.apply(RegistryChange::Remove(RegistryKey::Member(old.clone())));
    draft.put_quietly(RegistryEntry::Member(member));
    for cluster in registry.clusters() {
        for mut association in registry.associations_of(&cluster.name, old).cloned() {
            association.make_mut().user = Some(new.clone());
            draft.put_quietly(RegistryEntry::Association(association));
        }
        for mut wckey in registry.wckeys_of(&cluster.name, old).cloned() {
            wckey.make_mut().user = new.clone();
            draft.put_quietly(RegistryEntry::Wckey(wckey));
        }
    }
    for mut account in registry.coordinated_by(old).filter_map(|name| registry.account(name.clone())).cloned() {
        account.make_mut().coordinators.remove(old);
        account.make_mut().coordinators.insert(new.clone());
        draft.put_quietly(RegistryEntry::Account(account));
    }
    Ok(())
}

pub fn remove(draft: &mut Draft, filter: &Filter) -> Result<(), Denial> {
    let (users, associations) = selected(draft.before, filter);
    if filter.has(Criterion::Wckey) {
        let wckeys = filter.wckeys(draft.before).into_iter().filter(|it| users.binary_search(&it.user).is_ok());
        wckeys.for_each(|it| draft.remove(RegistryKey::Wckey(it.id)));
        return Ok(());
    }
    associations::remove(draft, &associations);
    users.iter().for_each(|user| remove_if_unplaced(draft, user));
    Ok(())
}

pub fn remove_if_unplaced(draft: &mut Draft, user: &Name) {
    let before = draft.before;
    if before.clusters().any(|cluster| draft.registry.associations_of(&cluster.name, user).next().is_some()) {
        return;
    }
    before.coordinated_by(user).for_each(|account| accounts::dismiss(draft, account, user));
    let wckeys = before.clusters().flat_map(|cluster| before.wckeys_of(&cluster.name, user));
    wckeys.for_each(|it| draft.remove_quietly(RegistryKey::Wckey(it.id)));
    draft.remove(RegistryKey::Member(user.clone()));
}
