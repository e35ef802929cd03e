//! The trees: adding to them, moving and cutting branches, and the rules about defaults that every edit has to keep.

use std::collections::BTreeSet;

use sluice_model::accounting::admin::{Action, Denial, Setting};
use sluice_model::accounting::{Association, Registry, RegistryEntry, RegistryKey};
use sluice_model::{AssociationId, Name, Shared};

use super::draft::Draft;
use super::filter::{Filter, sort_as_tree};
use super::{settings, stored, views};

/// The association and all beneath it, in no particular order.
pub fn subtree(registry: &Registry, top: &Shared<Association>) -> Vec<Shared<Association>> {
    let mut found = vec![top.clone()];
    let mut next = 0;
    while let Some(id) = found.get(next).map(|it| it.id) {
        found.extend(registry.children(id).cloned());
        next += 1;
    }
    found
}

fn too_deep() -> Denial {
    Denial::invalid(format_args!("accounts may be nested at most {} deep", Registry::MAX_DEPTH - 1))
}

/// A child of `parent`, which still needs its account or user.
pub fn beneath(parent: &Association) -> Association {
    let (cluster, account) = (parent.cluster.clone(), parent.account.clone());
    Association { cluster, account, parent: Some(parent.id), ..Association::default() }
}

/// Gives it an id and the settings.
pub fn create(draft: &mut Draft, mut new: Association, settings: &[Setting]) -> Result<Shared<Association>, Denial> {
    if new.user.is_none() && draft.registry.lineage(&new).count() > Registry::MAX_DEPTH {
        return Err(too_deep());
    }
    new.id = AssociationId(draft.registry.unused_id(|id| RegistryKey::Association(AssociationId(id))));
    settings::set_association(&draft.registry, &mut new, settings)?;
    let new = Shared::from(new);
    draft.put(RegistryEntry::Association(new.clone()));
    Ok(new)
}

pub fn already_there(draft: &mut Draft, association: &Association) {
    draft.touched.insert(RegistryKey::Association(association.id));
    draft.note_association(Action::AlreadyThere, association);
}

pub fn parent_named(registry: &Registry, cluster: &Name, name: &Name) -> Result<Shared<Association>, Denial> {
    let name = stored(name);
    registry.find(cluster, &name, None, None).cloned().ok_or_else(|| Denial::UnknownParent(name, cluster.clone()))
}

/// The association with the settings, and under the parent that they name.
pub fn changed(registry: &Registry, earlier: &Association, settings: &[Setting]) -> Result<Association, Denial> {
    let mut later = earlier.clone();
    settings::set_association(registry, &mut later, settings)?;
    let Some(parent) = settings::last!(settings, Parent).filter(|_| earlier.user.is_none()) else { return Ok(later) };
    let parent = parent_named(registry, &earlier.cluster, parent)?;
    if earlier.parent == Some(parent.id) {
        return Ok(later);
    }
    if registry.lineage(&parent).any(|it| it.id == earlier.id) {
        let (account, parent) = (&earlier.account, &parent.account);
        return Err(Denial::invalid(format_args!(
            "account {account} can not go beneath {parent}, which is part of it"
        )));
    }
    let depth = |it: &Association| registry.lineage(it).count();
    let branch = subtree(registry, &earlier.clone().into());
    let deepest = branch.iter().filter(|it| it.user.is_none()).map(|it| depth(it)).max().unwrap_or(0);
    if depth(&parent) + 1 + deepest.saturating_sub(depth(earlier)) > Registry::MAX_DEPTH {
        return Err(too_deep());
    }
    later.parent = Some(parent.id);
    Ok(later)
}

pub fn modify(draft: &mut Draft, selected: &[Shared<Association>], settings: &[Setting]) -> Result<(), Denial> {
    let mut told: BTreeSet<_> = selected.iter().map(|it| it.id).collect();
    for association in selected {
        let later = changed(&draft.registry, association, settings)?;
        draft.put(RegistryEntry::Association(later.into()));
        let is_heir =
            |it: &&Shared<Association>| settings.iter().any(|setting| inherits(it, setting)) && told.insert(it.id);
        let mut heirs: Vec<_> = draft.registry.children(association.id).filter(is_heir).cloned().collect();
        sort_as_tree(&draft.registry, &mut heirs);
        heirs.iter().for_each(|heir| draft.note_association(Action::Reached, heir));
    }
    Ok(())
}

fn inherits(heir: &Association, setting: &Setting) -> bool {
    match setting {
        Setting::Count(limit, _) => !limit.is_for_the_group() && !heir.limits.counts.contains_key(limit),
        Setting::Tres(limit, _) => !limit.is_for_the_group(),
        Setting::Priority(_) => heir.priority.is_none(),
        Setting::Qos(_) => !heir.qos.replaces_inherited,
        Setting::DefaultQos(_) => heir.default_qos.is_none(),
        Setting::Parent(_) => true,
        _ => false,
    }
}

/// With all beneath them.
pub fn remove(draft: &mut Draft, selected: &[Shared<Association>]) {
    for top in selected {
        let branch = subtree(&draft.registry, top);
        draft.remove(RegistryKey::Association(top.id));
        branch.iter().for_each(|it| draft.remove_quietly(RegistryKey::Association(it.id)));
    }
}

/// The deepest go first, so that each is told.
pub fn remove_selected(draft: &mut Draft, filter: &Filter) -> Result<(), Denial> {
    let mut selected = filter.associations(draft.before);
    if selected.iter().any(|it| it.parent.is_none()) {
        return Err(Denial::RemovesRoot);
    }
    selected.reverse();
    remove(draft, &selected);
    Ok(())
}

/// No user is left with associations but without their default, and no association's default QOS is out of its reach.
pub fn check_defaults(draft: &Draft) -> Result<(), Denial> {
    let (before, after) = (draft.before, &draft.registry);
    let mut lost_defaults = Vec::new();
    let mut out_of_reach = Vec::new();
    let mut checked = BTreeSet::new();
    for key in &draft.touched {
        let RegistryKey::Association(id) = key else { continue };
        let bearing = |it: &Association| (it.parent, it.default_qos, it.qos.clone());
        match (before.association(*id), after.association(*id)) {
            (Some(removed), None) if removed.is_default && !draft.config.allows_no_default_account => {
                let is_stranded = removed.user.as_ref().is_some_and(|user| {
                    after.associations_of(&removed.cluster, user).next().is_some()
                        && views::default_account(after, &removed.cluster, user).is_none()
                });
                lost_defaults.extend(is_stranded.then(|| removed.clone()));
            }
            // Sites name a new account's default first, and allow it later.
            (None, Some(new)) if new.user.is_none() => {}
            (earlier, Some(later))
                if !checked.contains(id) && earlier.is_none_or(|it| bearing(it) != bearing(later)) =>
            {
                let lacks_default = |it: &Shared<Association>| {
                    default_qos(after, it).is_some_and(|qos| !after.allowed_qos(it).contains(&qos))
                };
                out_of_reach
                    .extend(subtree(after, later).into_iter().filter(|it| checked.insert(it.id)).filter(lacks_default));
            }
            _ => {}
        }
    }
    if !lost_defaults.is_empty() {
        sort_as_tree(before, &mut lost_defaults);
        return Err(Denial::RemovesDefaultAccount(lost_defaults));
    }
    if out_of_reach.is_empty() {
        Ok(())
    } else {
        Err(Denial::DefaultQosOutOfReach(with_default_qos(after, out_of_reach)))
    }
}

fn default_qos(registry: &Registry, association: &Association) -> Option<sluice_model::QosId> {
    registry.inherited(association, |it| it.default_qos)
}

pub fn with_default_qos(registry: &Registry, mut found: Vec<Shared<Association>>) -> Vec<(Name, Shared<Association>)> {
    sort_as_tree(registry, &mut found);
    found.into_iter().filter_map(|it| Some((views::qos_name(registry, default_qos(registry, &it)?)?, it))).collect()
}
