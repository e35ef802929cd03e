//! The rows of `sacctmgr show`, with only what the caller may see.

use std::collections::{BTreeSet, HashMap};

use sluice_model::accounting::admin::{
    AccountView, Criterion, Denial, LicenceView, Listing, Problem, Row, Scope, Selection, UserView,
};
use sluice_model::accounting::{AdminLevel, Association, Registry, RegistryChange, RegistryKey};
use sluice_model::{Name, Shared};

use super::filter::{Filter, root_of};
use super::{Authority, Caller, DbdConfig, views};

struct Lister<'a> {
    /// With what was deleted, if that was asked for.
    registry: &'a Registry,
    live: &'a Registry,
    authority: Authority<'a>,
    filter: Filter,
}

/// `has_uid` says whether the system knows a user's name.
pub fn list(
    live: &Registry,
    config: &DbdConfig,
    caller: &Caller,
    listing: Listing,
    selection: &Selection,
    has_uid: &dyn Fn(&str) -> bool,
) -> Result<Vec<Row>, Denial> {
    let mut registry = live.clone();
    if selection.scope.contains(Scope::DELETED) {
        live.deleted().for_each(|entry| registry.apply(RegistryChange::Put(entry.clone())));
    }
    let (authority, filter) = (Authority::new(live, config, caller), Filter::new(selection, config));
    let lister = Lister { registry: &registry, live, authority, filter };
    Ok(match listing {
        Listing::Clusters => lister.clusters(),
        Listing::Accounts => lister.accounts(),
        Listing::Users => lister.users(),
        Listing::Associations => lister.associations().iter().map(|it| lister.joined(Row::default(), it)).collect(),
        Listing::Qos => lister.qos(),
        Listing::Wckeys => lister.wckeys(),
        Listing::Tres => lister.tres(),
        Listing::Licences => lister.licences(),
        Listing::Problems => {
            lister.authority.is_at_least(AdminLevel::Operator)?;
            lister.problems(has_uid).into_iter().map(|it| Row { problem: Some(it), ..Row::default() }).collect()
        }
    })
}

impl Lister<'_> {
    fn row_of(&self, key: RegistryKey) -> Row {
        Row { is_deleted: self.live.entry(&key).is_none(), ..Row::default() }
    }

    fn joined(&self, row: Row, it: &Association) -> Row {
        let association = Some(views::association(self.registry, it, self.filter.scope));
        Row { association, is_deleted: row.is_deleted || self.live.association(it.id).is_none(), ..row }
    }

    fn associations(&self) -> Vec<Shared<Association>> {
        let mut found = self.filter.associations(self.registry);
        found.retain(|it| self.authority.sees_association(it));
        found
    }

    /// A row for each association of each owner, if they are wanted, and one for an owner with none.
    fn with_associations(&self, owners: Vec<(&Name, Row)>, owner: fn(&Association) -> Option<&Name>) -> Vec<Row> {
        let associations =
            if self.filter.scope.contains(Scope::ASSOCIATIONS) { self.associations() } else { Vec::new() };
        let mut owned = HashMap::<_, Vec<_>>::new();
        associations.iter().for_each(|it| owned.entry(owner(it)).or_default().push(it));
        let rows = |(name, row): (&Name, Row)| match owned.get(&Some(name)) {
            Some(associations) => associations.iter().map(|it| self.joined(row.clone(), it)).collect(),
            None => vec![row],
        };
        owners.into_iter().flat_map(rows).collect()
    }

    fn coordinators(&self) -> impl Iterator<Item = (Name, BTreeSet<Name>)> {
        self.filter.scope.contains(Scope::COORDINATORS).then(|| views::coordinators(self.live)).into_iter().flatten()
    }

    fn clusters(&self) -> Vec<Row> {
        let rows = self.filter.clusters(self.registry).into_iter().map(|it| {
            let row = Row { cluster: Some(it.clone()), ..self.row_of(RegistryKey::Cluster(it.name.clone())) };
            match root_of(self.live, &it.name).or(root_of(self.registry, &it.name)) {
                Some(root) => self.joined(row, root),
                None => row,
            }
        });
        rows.collect()
    }

    fn accounts(&self) -> Vec<Row> {
        let mut coordinators: HashMap<_, _> = self.coordinators().collect();
        let accounts =
            self.filter.accounts(self.registry).into_iter().filter(|it| self.authority.sees_account(&it.name));
        let rows = accounts.map(|it| {
            let users = coordinators.remove(&it.name).into_iter().flatten();
            let coordinators: Vec<_> = users.filter(|user| self.authority.sees_user(user)).collect();
            let own: Vec<_> = coordinators.iter().filter(|user| it.coordinators.contains(*user)).cloned().collect();
            let (coordinators, own_coordinators) = (coordinators.into(), own.into());
            let account =
                Some(AccountView { account: views::without_coordinators(it), coordinators, own_coordinators });
            (&it.name, Row { account, ..self.row_of(RegistryKey::Account(it.name.clone())) })
        });
        self.with_associations(rows.collect(), |it| Some(&it.account))
    }

    fn users(&self) -> Vec<Row> {
        let mut coordinated = HashMap::<Name, Vec<Name>>::new();
        for (account, users) in self.coordinators().filter(|(account, _)| self.authority.sees_account(account)) {
            users.into_iter().for_each(|user| coordinated.entry(user).or_default().push(account.clone()));
        }
        let mut clusters = self.filter.cluster_names(self.live);
        clusters.sort_by_key(|name| *name != self.filter.home);
        let members = self.filter.members(self.registry).into_iter().filter(|it| self.authority.sees_user(&it.name));
        let rows = members.map(|it| {
            let coordinates = coordinated.remove(&it.name).unwrap_or_default();
            let appointed_to =
                self.live.coordinated_by(&it.name).filter(|name| coordinates.binary_search(name).is_ok());
            let appointed_to = appointed_to.cloned().collect::<Vec<_>>().into();
            let user = Some(UserView {
                name: it.name.clone(),
                admin_level: it.admin_level,
                default_account: clusters
                    .iter()
                    .find_map(|cluster| views::default_account(self.live, cluster, &it.name)),
                default_wckey: clusters.iter().find_map(|cluster| views::default_wckey(self.live, cluster, &it.name)),
                coordinates: coordinates.into(),
                appointed_to,
            });
            (&it.name, Row { user, ..self.row_of(RegistryKey::Member(it.name.clone())) })
        });
        self.with_associations(rows.collect(), |it| it.user.as_ref())
    }

    fn qos(&self) -> Vec<Row> {
        let found = self.filter.qos(self.registry).into_iter();
        found
            .map(|it| Row { qos: Some(views::qos(self.registry, it)), ..self.row_of(RegistryKey::Qos(it.id)) })
            .collect()
    }

    fn wckeys(&self) -> Vec<Row> {
        let found = self.filter.wckeys(self.registry).into_iter().filter(|it| self.authority.sees_user(&it.user));
        found.map(|it| Row { wckey: Some(it.clone()), ..self.row_of(RegistryKey::Wckey(it.id)) }).collect()
    }

    fn tres(&self) -> Vec<Row> {
        let found = self.registry.tres().filter(|(id, kind)| {
            let (class, name) = kind.name().split_once('/').unwrap_or((kind.name(), ""));
            self.filter.admits_any(Criterion::Id, || [id])
                && self.filter.admits_any(Criterion::Name, || [name])
                && self.filter.admits_any(Criterion::Type, || [class, kind.name()])
        });
        found.map(|(id, kind)| Row { tres: Some((id, kind.clone())), ..Row::default() }).collect()
    }

    fn licences(&self) -> Vec<Row> {
        let is_by_cluster = self.filter.scope.contains(Scope::CLUSTERS) || self.filter.has(Criterion::Cluster);
        let mut rows = Vec::new();
        for licence in self.filter.licences(self.registry) {
            let sharers = licence.allowed.keys().filter(|cluster| self.filter.admits(Criterion::Cluster, cluster));
            let clusters = if is_by_cluster { sharers.cloned().map(Some).collect() } else { vec![None] };
            rows.extend(clusters.into_iter().map(|cluster| Row {
                licence: Some(LicenceView { licence: licence.clone(), cluster }),
                ..self.row_of(RegistryKey::Licence(licence.id))
            }));
        }
        rows
    }

    fn problems(&self, has_uid: &dyn Fn(&str) -> bool) -> Vec<Problem> {
        let (registry, clusters) = (self.live, self.filter.cluster_names(self.live));
        let (accounts, members) = (self.filter.accounts(registry), self.filter.members(registry));
        let place = |cluster: &Name, account: &Name| registry.find(cluster, account, None, None);
        let unplaced = accounts.iter().filter(|it| clusters.iter().all(|cluster| place(cluster, &it.name).is_none()));
        let mut problems: Vec<_> = unplaced.map(|it| Problem::AccountWithoutAssociations(it.name.clone())).collect();
        for cluster in &clusters {
            let places = accounts.iter().filter_map(|it| place(cluster, &it.name));
            let empty = places.filter(|it| registry.children(it.id).next().is_none());
            problems.extend(empty.map(|it| Problem::AccountWithoutUsers(cluster.clone(), it.account.clone())));
        }
        for name in members.iter().map(|it| &it.name) {
            if !has_uid(name) {
                problems.push(Problem::UserWithoutUid(name.clone()));
            } else if clusters.iter().all(|cluster| registry.associations_of(cluster, name).next().is_none()) {
                problems.push(Problem::UserWithoutAssociations(name.clone()));
            }
        }
        problems
    }
}
