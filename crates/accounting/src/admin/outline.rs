//! `sacctmgr dump` and `load`: a cluster's tree to an outline and back.

use std::collections::{BTreeMap, BTreeSet};

use sluice_model::accounting::admin::{Cleaning, Denial, Entity, Holder, Outline, OutlineLine, ROOT, Setting};
use sluice_model::accounting::{AdminLevel, Association, Qos, Registry, RegistryEntry, RegistryKey};
use sluice_model::{AssociationId, Name, Shared};

use super::draft::Draft;
use super::filter::{root_of, sort_as_tree};
use super::{
    Authority, Caller, DbdConfig, accounts, associations, clusters, qos, settings, stored, stored_user, users,
};

pub fn dump(registry: &Registry, config: &DbdConfig, caller: &Caller, cluster: &Name) -> Result<Outline, Denial> {
    Authority::new(registry, config, caller).is_at_least(AdminLevel::Administrator)?;
    let name = stored(cluster);
    let root = root_of(registry, &name).ok_or_else(|| Denial::UnknownCluster(cluster.clone()))?;
    let line = |name: &Name, settings| OutlineLine { name: name.clone(), settings, ..OutlineLine::default() };
    let class = registry.cluster(name.clone()).and_then(|it| it.classification.clone()).map(Setting::Classification);
    let mut outline = Outline {
        qos: registry.all_qos().map(|it| line(&it.name, settings::of_qos(registry, it))).collect(),
        cluster: line(&name, class.into_iter().chain(settings::of_association(registry, root)).collect()),
        tree: Vec::new(),
    };
    let mut unvisited = vec![root.clone()];
    while let Some(parent) = unvisited.pop() {
        let mut children: Vec<_> = registry.children(parent.id).cloned().collect();
        sort_as_tree(registry, &mut children);
        for child in &children {
            let (entity, name, mut settings) = match &child.user {
                Some(user) => (Entity::User, user, of_user(registry, &name, user)),
                None => {
                    let own = registry.account(child.account.clone()).map(|it| settings::of_account(it));
                    (Entity::Account, &child.account, own.unwrap_or_default())
                }
            };
            settings.extend(settings::of_association(registry, child));
            let (parent, partition) = (parent.account.clone(), child.partition.clone());
            outline.tree.push((entity, OutlineLine { parent, partition, ..line(name, settings) }));
        }
        unvisited.extend(children.into_iter().rev().filter(|it| it.user.is_none()));
    }
    Ok(outline)
}

fn of_user(registry: &Registry, cluster: &Name, user: &Name) -> Vec<Setting> {
    let some = |names: Vec<Name>| Some(names).filter(|names| !names.is_empty());
    let mut settings = users::own_settings(registry, cluster, user);
    settings.extend(some(registry.coordinated_by(user).cloned().collect()).map(Setting::Coordinates));
    settings.extend(some(registry.wckeys_of(cluster, user).map(|it| it.name.clone()).collect()).map(Setting::Wckeys));
    settings
}

fn on_line<T>(line: &OutlineLine, outcome: Result<T, Denial>) -> Result<T, Denial> {
    outcome.map_err(|denial| Denial::OnLine(line.number, denial.to_string().into()))
}

struct Loader<'a, 'b> {
    draft: &'a mut Draft<'b>,
    cleaning: Cleaning,
    cluster: Name,
    /// The associations that the outline has.
    named: BTreeSet<AssociationId>,
    /// Each user's first line, and their own settings from all of their lines.
    users: BTreeMap<Name, (&'a OutlineLine, Vec<Setting>)>,
}

/// Adds what is new and changes what differs. What stays keeps its id, and so its usage.
pub(super) fn load(draft: &mut Draft, outline: &Outline, cleaning: Cleaning) -> Result<(), Denial> {
    draft.make_room(&[outline.qos.len() + outline.tree.len()])?;
    let cluster = stored(&outline.cluster.name);
    let mut loader = Loader { draft, cleaning, cluster, named: BTreeSet::new(), users: BTreeMap::new() };
    loader.qos(&outline.qos)?;
    on_line(&outline.cluster, loader.cluster(&outline.cluster))?;
    for (entity, line) in &outline.tree {
        on_line(line, if *entity == Entity::User { loader.user(line) } else { loader.account(line) })?;
    }
    for (user, (line, settings)) in std::mem::take(&mut loader.users) {
        on_line(line, users::settle(loader.draft, &loader.cluster, &user, &settings))?;
    }
    loader.clean(outline)
}

impl<'a> Loader<'a, '_> {
    fn check(&self, entity: Entity, line: &OutlineLine) -> Result<(), Denial> {
        line.settings.iter().try_for_each(|setting| settings::check_new(&self.draft.registry, entity, setting))
    }

    /// All of them are there before any gets its settings, as one may preempt a later one.
    fn qos(&mut self, lines: &[OutlineLine]) -> Result<(), Denial> {
        for line in lines {
            let name = stored(&line.name);
            if self.draft.registry.qos_named(&name).is_none() {
                let blank = on_line(line, qos::blank(&self.draft.registry, &name))?;
                self.draft.put(RegistryEntry::Qos(blank.into()));
            }
        }
        let found =
            lines.iter().filter_map(|line| Some((line, self.draft.registry.qos_named(&stored(&line.name))?.clone())));
        let found: Vec<_> = found.collect();
        for (line, earlier) in &found {
            let mut qos = (**earlier).clone();
            if self.cleaning.contains(Cleaning::QOS) {
                qos = Qos {
                    id: qos.id,
                    description: qos.name.as_str().into(),
                    name: qos.name,
                    usage_reset: qos.usage_reset,
                    ..Qos::default()
                };
            }
            on_line(line, self.check(Entity::Qos, line))?;
            on_line(line, settings::set_qos(&self.draft.registry, &mut qos, &line.settings))?;
            self.draft.put_if_changed(RegistryEntry::Qos(qos.into()));
        }
        found.iter().try_for_each(|(line, it)| on_line(line, qos::check_preemption(&self.draft.registry, it.id)))
    }

    fn cluster(&mut self, line: &OutlineLine) -> Result<(), Denial> {
        self.check(Entity::Cluster, line)?;
        let registry = self.draft.registry.clone();
        match registry.cluster(self.cluster.clone()).zip(root_of(&registry, &self.cluster)) {
            None => clusters::create(self.draft, &self.cluster, &line.settings)?,
            Some((cluster, root)) => {
                if settings::last!(line.settings, Classification) != cluster.classification.as_ref() {
                    clusters::classify(self.draft, cluster, &line.settings);
                }
                self.update(root, &line.settings)?;
            }
        }
        self.name(&ROOT.into(), None, None);
        self.name(&ROOT.into(), Some(&ROOT.into()), None);
        Ok(())
    }

    fn name(&mut self, account: &Name, user: Option<&Name>, partition: Option<&Name>) {
        self.named.extend(self.draft.registry.find(&self.cluster, account, user, partition).map(|it| it.id));
    }

    fn update(&mut self, earlier: &Shared<Association>, settings: &[Setting]) -> Result<(), Denial> {
        let mut start = (**earlier).clone();
        if self.cleaning.contains(Cleaning::ASSOCIATIONS) {
            let Association { id, cluster, account, user, partition, parent, is_default, usage_resets, .. } = start;
            let qos = if parent.is_none() { clusters::default_qos(self.draft) } else { Default::default() };
            start = Association {
                id,
                cluster,
                account,
                user,
                partition,
                parent,
                is_default,
                qos,
                usage_resets,
                ..Default::default()
            };
        }
        let later = associations::changed(&self.draft.registry, &start, settings)?;
        self.draft.put_if_changed(RegistryEntry::Association(later.into()));
        Ok(())
    }

    fn parent(&self, line: &OutlineLine) -> Result<Shared<Association>, Denial> {
        let parent = associations::parent_named(&self.draft.registry, &self.cluster, &line.parent).ok();
        let stays =
            |it: &Shared<Association>| self.named.contains(&it.id) || !self.cleaning.contains(Cleaning::ASSOCIATIONS);
        parent.filter(stays).ok_or_else(|| {
            let name = &line.parent;
            Denial::invalid(format_args!(
                "You need to add this parent ({name}) as a child before you can add children to it."
            ))
        })
    }

    fn account(&mut self, line: &OutlineLine) -> Result<(), Denial> {
        self.check(Entity::Account, line)?;
        let (name, parent) = (stored(&line.name), self.parent(line)?);
        if let Some(mut account) = self.draft.registry.account(name.clone()).cloned() {
            settings::set_account(account.make_mut(), &line.settings);
            self.draft.put_if_changed(RegistryEntry::Account(account));
        }
        match self.draft.registry.find(&self.cluster, &name, None, None).cloned() {
            None => accounts::create(self.draft, &parent, &name, &line.settings)?,
            Some(earlier) => {
                let parent = earlier.parent.map(|_| Setting::Parent(parent.account.clone()));
                self.update(&earlier, &[&line.settings[..], parent.as_slice()].concat())?;
            }
        }
        self.name(&name, None, None);
        Ok(())
    }

    fn user(&mut self, line: &'a OutlineLine) -> Result<(), Denial> {
        self.check(Entity::User, line)?;
        let (user, parent) = (stored_user(self.draft.config, &line.name), self.parent(line)?);
        let partition = line.partition.as_ref().map(|name| stored(name)).filter(|name| !name.is_empty());
        match self.draft.registry.find(&self.cluster, &parent.account, Some(&user), partition.as_ref()).cloned() {
            None => users::create(self.draft, &parent, &user, partition.as_ref(), &line.settings)?,
            Some(earlier) => self.update(&earlier, &line.settings)?,
        }
        self.name(&parent.account, Some(&user), partition.as_ref());
        let (_, own) = self.users.entry(user).or_insert((line, Vec::new()));
        // The first line that gives a value decides it.
        for setting in line.settings.iter().filter(|it| it.fits(Holder::User)) {
            if own.iter().all(|it| it.key(Holder::User) != setting.key(Holder::User)) {
                own.push(setting.clone());
            }
        }
        Ok(())
    }

    /// Accounts and users that another cluster has stay.
    fn clean(&mut self, outline: &Outline) -> Result<(), Denial> {
        let before = self.draft.before;
        if self.cleaning.contains(Cleaning::ASSOCIATIONS) {
            let unnamed = before.associations().filter(|it| it.cluster == self.cluster && !self.named.contains(&it.id));
            let unnamed: Vec<_> = unnamed.collect();
            unnamed.iter().rev().for_each(|it| self.draft.remove(RegistryKey::Association(it.id)));
            for user in unnamed.iter().filter(|it| it.is_default).filter_map(|it| it.user.as_ref()) {
                let left = &self.draft.registry;
                if left.associations_of(&self.cluster, user).all(|it| !it.is_default) {
                    let first = left.associations_of(&self.cluster, user).next();
                    let default = first.map(|it| Setting::DefaultAccount(it.account.clone()));
                    users::settle(self.draft, &self.cluster, user, default.as_slice())?;
                }
            }
        }
        if self.cleaning.contains(Cleaning::USERS) {
            before.members().for_each(|it| users::remove_if_unplaced(self.draft, &it.name));
        }
        for account in before.accounts().filter(|_| self.cleaning.contains(Cleaning::ACCOUNTS)) {
            let left = &self.draft.registry;
            if left.clusters().all(|it| left.find(&it.name, &account.name, None, None).is_none()) {
                self.draft.remove(RegistryKey::Account(account.name.clone()));
            }
        }
        if self.cleaning.contains(Cleaning::QOS) {
            let named: BTreeSet<_> = outline.qos.iter().map(|line| stored(&line.name)).collect();
            let used: BTreeSet<_> = self.draft.registry.associations().flat_map(|it| it.qos.added.clone()).collect();
            let unnamed = before.all_qos().filter(|it| !named.contains(&it.name) && !used.contains(&it.id));
            qos::remove_these(self.draft, &unnamed.map(|it| it.id).collect())?;
        }
        Ok(())
    }
}
