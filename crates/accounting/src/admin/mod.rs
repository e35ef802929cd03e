//! Administration of the registry. Edits, permissions and listings are pure functions of a `Registry`.
//!
//! An edit works on a `Draft`, which notes every entry that it touches. `permission` then judges those entries, before
//! and after, so no kind of edit can get around it.

mod accounts;
mod associations;
mod clusters;
mod draft;
mod enrolment;
mod filter;
mod in_use;
mod licences;
mod listing;
mod outline;
mod permission;
mod put;
mod qos;
pub(crate) mod requests;
mod settings;
#[cfg(test)]
mod tests;
pub(crate) mod transactions;
mod users;
mod views;

use std::hash::{DefaultHasher, Hash, Hasher};

use draft::Draft;
pub use enrolment::{enrol, first_entries};
use listing::list;
use outline::dump;
use permission::Authority;
use sluice_config::DbdConfig;
use sluice_model::accounting::admin::{Denial, Edit, Effect, Entity, Subject};
use sluice_model::accounting::{Registry, RegistryKey};
use sluice_model::{Name, Timestamp};

use crate::service::Caller;

/// A user's name as it is stored.
fn stored_user(config: &DbdConfig, name: &str) -> Name {
    if config.preserves_user_case { name.trim().into() } else { stored(name) }
}

/// Any other name as it is stored.
fn stored(name: &str) -> Name {
    name.trim().to_lowercase().into()
}

pub struct Edited {
    pub registry: Registry,
    pub effects: Vec<Effect>,
}

impl Edited {
    /// The same for two edits with the same effects, whatever ids they gave out.
    pub fn seal(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for effect in &self.effects {
            (effect.action, names(&effect.subject), &effect.changes).hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// The cluster, the account and the user that something is about, and any other name of it.
fn names(subject: &Subject) -> [Option<&Name>; 4] {
    match subject {
        Subject::Cluster(name) => [Some(name), None, None, None],
        Subject::Account(account) => [None, Some(&account.name), None, None],
        Subject::User(name) => [None, None, Some(name), None],
        Subject::Association(view) => {
            let it = &view.association;
            [Some(&it.cluster), Some(&it.account), it.user.as_ref(), it.partition.as_ref()]
        }
        Subject::Qos(name) | Subject::Tres(name) => [None, None, None, Some(name)],
        Subject::Wckey(it) => [Some(&it.cluster), None, Some(&it.user), Some(&it.name)],
        Subject::Licence(it) => [None, None, None, Some(&it.name)],
        Subject::LicenceShare(it, cluster) => [Some(cluster), None, None, Some(&it.name)],
        Subject::Coordinator { user, account } => [None, Some(account), Some(user), None],
    }
}

pub fn apply(
    registry: &Registry,
    config: &DbdConfig,
    caller: &Caller,
    edit: &Edit,
    now: Timestamp,
) -> Result<Edited, Denial> {
    let authority = Authority::new(registry, config, caller);
    authority.may_try(edit)?;
    let mut draft = Draft::new(registry, config, now);
    draft.most_effects = authority.room_for(edit)?;
    let filter = |selection| filter::Filter::new(selection, config);
    match edit {
        Edit::Add(entity, selection, settings) => {
            let add = match entity {
                Entity::Cluster => clusters::add,
                Entity::Account => accounts::add,
                Entity::User => users::add,
                Entity::Coordinator => accounts::add_coordinators,
                Entity::Qos => qos::add,
                Entity::Licence => licences::add,
            };
            settings.iter().try_for_each(|setting| settings::check_new(registry, *entity, setting))?;
            add(&mut draft, &filter(selection), settings)?;
        }
        Edit::Modify(entity, selection, settings) => {
            let modify = match entity {
                Entity::Cluster => clusters::modify,
                Entity::Account => accounts::modify,
                Entity::User => users::modify,
                Entity::Coordinator => return Err(Denial::invalid("a coordinator has nothing to modify")),
                Entity::Qos => qos::modify,
                Entity::Licence => licences::modify,
            };
            settings.iter().try_for_each(|setting| settings::check(registry, *entity, setting))?;
            modify(&mut draft, &filter(selection), settings).map_err(|denial| authority.discreet(denial))?;
        }
        Edit::Remove(_, selection) | Edit::RemoveAssociations(selection) | Edit::RemoveWckeys(selection)
            if selection.criteria.is_empty() =>
        {
            return Err(Denial::invalid("No conditions given to remove, not executing."));
        }
        Edit::Remove(entity, selection) => {
            let remove = match entity {
                Entity::Cluster => clusters::remove,
                Entity::Account => accounts::remove,
                Entity::User => users::remove,
                Entity::Coordinator => accounts::remove_coordinators,
                Entity::Qos => qos::remove,
                Entity::Licence => licences::remove,
            };
            remove(&mut draft, &filter(selection))?;
        }
        Edit::Load(outline, cleaning) => outline::load(&mut draft, outline, *cleaning)?,
        Edit::Put(home, entries) => put::put(&mut draft, &authority, home, entries)?,
        Edit::RemoveAssociations(selection) => associations::remove_selected(&mut draft, &filter(selection))?,
        Edit::RemoveWckeys(selection) => {
            filter(selection).wckeys(registry).iter().for_each(|it| draft.remove(RegistryKey::Wckey(it.id)));
        }
    }
    authority.may_commit(&draft)?;
    associations::check_defaults(&draft)?;
    Ok(draft.finish())
}
