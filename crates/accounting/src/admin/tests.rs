//! Edits and listings, on a registry in memory.

use sluice_config::DbdConfig;
use sluice_model::accounting::admin::Criterion::{self, Account, Cluster, Qos, User};
use sluice_model::accounting::admin::{
    Cleaning, Denial, Edit, Entity, Listing, Outline, Put, Scope, Selection, Setting,
};
use sluice_model::accounting::{AdminLevel, CountLimit, Registry, TresLimit};
use sluice_model::{EditOperator, Timestamp, TresKind, Uid};

use super::{apply, dump, list};
use crate::service::Caller;

struct Site {
    registry: Registry,
    config: DbdConfig,
}

type Where<'a> = &'a [(Criterion, &'a str)];

fn select(criteria: Where) -> Selection {
    criteria
        .iter()
        .fold(Selection::default(), |selection, (criterion, names)| selection.with(*criterion, names.split(',')))
}

fn add(entity: Entity, criteria: Where, settings: &[Setting]) -> Edit {
    Edit::Add(entity, select(criteria), settings.into())
}

fn modify(entity: Entity, criteria: Where, setting: Setting) -> Edit {
    Edit::Modify(entity, select(criteria), vec![setting])
}

fn remove(entity: Entity, criteria: Where) -> Edit {
    Edit::Remove(entity, select(criteria))
}

fn max_jobs(count: u64) -> Setting {
    Setting::Count(CountLimit::JobsPerUser, Some(count))
}

fn max_cpus(count: u64) -> Setting {
    Setting::Tres(TresLimit::PerJob, vec![(TresKind::Cpu, Some(count))])
}

fn parent(name: &str) -> Setting {
    Setting::Parent(name.into())
}

impl Site {
    /// `ada` coordinates `art`, which has `sketch` beneath it and `bob` in it. `cy` is in `bio`, and `op` an operator.
    fn new(more_config: &str) -> Self {
        let config =
            DbdConfig::parse(&format!("DbdHost=h\nStorageType=accounting_storage/mysql\n{more_config}")).unwrap();
        let mut site = Self { registry: super::first_entries(), config };
        for edit in [
            add(Entity::Qos, &[(Qos, "fast")], &[]),
            add(Entity::Cluster, &[(Cluster, "one")], &[]),
            add(Entity::Account, &[(Account, "art,bio")], &[max_jobs(10), max_cpus(8)]),
            add(Entity::Account, &[(Account, "sketch")], &[parent("art")]),
            add(Entity::User, &[(User, "ada,bob"), (Account, "art")], &[]),
            add(Entity::User, &[(User, "cy"), (Account, "bio")], &[]),
            add(Entity::User, &[(User, "op"), (Account, "bio")], &[Setting::AdminLevel(AdminLevel::Operator)]),
            add(Entity::Coordinator, &[(User, "ada"), (Account, "art")], &[]),
        ] {
            site.edit("root", &edit).unwrap();
        }
        site
    }

    fn caller(&self, name: &str) -> Caller {
        let granted = self.registry.member(name).map_or(AdminLevel::None, |it| it.admin_level);
        Caller {
            uid: Uid(1),
            name: Some(name.into()),
            level: if name == "root" { AdminLevel::Administrator } else { granted },
        }
    }

    /// Returns the seal.
    fn edit(&mut self, who: &str, edit: &Edit) -> Result<u64, Denial> {
        let edited = apply(&self.registry, &self.config, &self.caller(who), edit, Timestamp::default())?;
        let seal = edited.seal();
        self.registry = edited.registry;
        Ok(seal)
    }

    /// Each row as its lineage, or else its name.
    fn show(&self, who: &str, listing: Listing, scope: Scope) -> String {
        let selection = Selection { scope, ..Selection::default() };
        let rows = list(&self.registry, &self.config, &self.caller(who), listing, &selection, &|_| true).unwrap();
        let names = rows.into_iter().filter_map(|row| {
            let name = row.user.map(|it| it.name).or(row.account.map(|it| it.account.name.clone()));
            row.association.map(|it| it.lineage).or(name.map(|name| name.to_string()))
        });
        names.collect::<Vec<_>>().join(" ")
    }

    fn dump(&self) -> Outline {
        dump(&self.registry, &self.config, &self.caller("root"), &"one".into()).unwrap()
    }
}

#[test]
fn a_coordinator_manages_what_is_beneath_their_account() {
    let mut site = Site::new("");
    for edit in [
        add(Entity::User, &[(User, "new,cy"), (Account, "sketch")], &[max_jobs(10)]),
        add(Entity::Account, &[(Account, "ink")], &[parent("art")]),
        modify(Entity::Account, &[(Account, "ink")], parent("sketch")),
        modify(Entity::User, &[(User, "bob")], max_cpus(8)),
        add(Entity::Coordinator, &[(User, "bob"), (Account, "sketch")], &[]),
        remove(Entity::User, &[(User, "bob")]),
    ] {
        assert_eq!(site.edit("ada", &edit).map(drop), Ok(()), "{edit:?}");
    }
    assert!(site.show("ada", Listing::Associations, Scope::empty()).contains("/art/sketch/0-new/ /art/sketch/ink/"));
}

#[test]
fn a_coordinator_grants_no_more_than_they_hold() {
    let mut site = Site::new("");
    let fast = Setting::Qos(vec![(EditOperator::Add, "fast".into())]);
    let operator = Setting::AdminLevel(AdminLevel::Operator);
    for setting in [max_jobs(11), max_cpus(9), Setting::Priority(Some(1)), fast, operator] {
        for edit in [
            modify(Entity::User, &[(User, "ada")], setting.clone()),
            add(Entity::User, &[(User, "new"), (Account, "sketch")], std::slice::from_ref(&setting)),
            add(Entity::User, &[(User, "bob"), (Account, "sketch")], std::slice::from_ref(&setting)),
        ] {
            assert!(matches!(site.edit("ada", &edit), Err(Denial::AboveParent | Denial::NotPermitted)), "{edit:?}");
        }
    }
}

#[test]
fn a_coordinator_reaches_nothing_outside_their_account() {
    let mut site = Site::new("");
    for edit in [
        modify(Entity::Account, &[(Account, "art")], max_jobs(5)),
        modify(Entity::Account, &[(Account, "sketch")], parent("bio")),
        modify(Entity::Account, &[(Account, "bio")], parent("art")),
        modify(Entity::User, &[(User, "cy")], max_jobs(1)),
        modify(Entity::User, &[(User, "bob")], Setting::RawUsage(0)),
        modify(Entity::User, &[(User, "bob")], Setting::NewName("rob".into())),
        add(Entity::User, &[(User, "cy"), (Account, "art")], &[Setting::DefaultAccount("art".into())]),
        add(Entity::User, &[(User, "bob"), (Account, "sketch")], &[Setting::Coordinates(vec!["bio".into()])]),
        add(Entity::User, &[(User, "cy")], &[Setting::Wckeys(vec!["red".into()])]),
        add(Entity::Account, &[(Account, "top")], &[]),
        add(Entity::Coordinator, &[(User, "ada"), (Account, "bio")], &[]),
        remove(Entity::User, &[(User, "cy")]),
        remove(Entity::Qos, &[(Qos, "fast")]),
    ] {
        assert_eq!(site.edit("ada", &edit), Err(Denial::NotPermitted), "{edit:?}");
    }
}

#[test]
fn coordinators_can_be_disabled() {
    let edit = modify(Entity::User, &[(User, "bob")], max_jobs(1));
    assert_eq!(Site::new("DisableCoordDBD=yes").edit("ada", &edit), Err(Denial::NotPermitted));
}

#[test]
fn an_operator_can_not_become_an_administrator() {
    let mut site = Site::new("");
    let administrator = Setting::AdminLevel(AdminLevel::Administrator);
    for edit in [
        modify(Entity::User, &[(User, "op")], administrator.clone()),
        add(Entity::User, &[(User, "new"), (Account, "art")], &[administrator]),
        modify(Entity::User, &[(User, "root")], Setting::NewName("cat".into())),
        Edit::Load(site.dump(), Cleaning::empty()),
    ] {
        assert_eq!(site.edit("op", &edit), Err(Denial::NotPermitted), "{edit:?}");
    }
    assert!(site.edit("op", &modify(Entity::Account, &[(Account, "art")], max_jobs(99))).is_ok());
}

#[test]
fn anyone_chooses_their_own_default_and_no_more() {
    let mut site = Site::new("");
    site.edit("root", &add(Entity::User, &[(User, "bob,cy"), (Account, "sketch")], &[])).unwrap();
    let default = |user| modify(Entity::User, &[(User, user)], Setting::DefaultAccount("sketch".into()));
    assert!(site.edit("cy", &default("cy")).is_ok());
    assert_eq!(site.edit("cy", &default("bob")), Err(Denial::NotPermitted));
    assert_eq!(site.edit("cy", &modify(Entity::User, &[(User, "cy")], max_jobs(1))), Err(Denial::NotPermitted));
}

#[test]
fn private_data_holds_on_every_listing() {
    let site = Site::new("PrivateData=accounts,users");
    let everything = Scope::ASSOCIATIONS | Scope::DELETED;
    assert_eq!(site.show("bob", Listing::Associations, everything), "/art/0-bob/");
    assert_eq!(site.show("bob", Listing::Users, everything), "/art/0-bob/");
    assert_eq!(site.show("bob", Listing::Accounts, everything), "");
    assert_eq!(site.show("ada", Listing::Accounts, everything), "/art/ /art/0-ada/ /art/0-bob/ /art/sketch/");
    assert_eq!(site.show("ada", Listing::Users, Scope::empty()), "ada");
    assert_eq!(site.show("op", Listing::Users, Scope::empty()), "ada bob cy op root");
}

#[test]
fn a_denial_names_no_private_user() {
    let edit = |users| modify(Entity::User, &[(User, users)], Setting::DefaultAccount("none".into()));
    let mut site = Site::new("PrivateData=users");
    assert!(matches!(site.edit("ada", &edit("bob")), Err(Denial::NotInDefaultAccount(..))));
    assert_eq!(site.edit("ada", &edit("bob,cy")), Err(Denial::NotPermitted));
}

#[test]
fn only_an_operators_edit_may_be_large() {
    let mut site = Site::new("");
    let names = (0..300).map(|number| format!("x{number}")).collect::<Vec<_>>().join(",");
    let wckeys = (0..1001).map(|number| Setting::DefaultWckey(format!("key{number}").into())).collect();
    let long = Setting::DefaultAccount("x".repeat(300_000).into());
    for (who, edit, limit) in [
        ("ada", add(Entity::User, &[(User, &names), (Account, "art"), (Criterion::Partition, &names)], &[]), "50000"),
        ("cy", Edit::Put("one".into(), vec![Put::User("cy".into(), wckeys)]), "1000"),
        ("cy", modify(Entity::User, &[(User, "cy")], long), "262144"),
    ] {
        assert!(site.edit(who, &edit).unwrap_err().to_string().contains(limit), "{limit}");
    }
}

#[test]
fn what_is_deleted_keeps_its_names_and_its_id() {
    let mut site = Site::new("");
    let edit = add(Entity::User, &[(User, "new"), (Account, "sketch")], &[]);
    let last_id = |site: &Site| site.registry.associations().map(|it| it.id).max();
    site.edit("root", &edit).unwrap();
    let first = last_id(&site);
    site.edit("root", &remove(Entity::User, &[(User, "new")])).unwrap();
    assert!(!site.show("root", Listing::Associations, Scope::empty()).contains("new"));
    assert!(site.show("root", Listing::Associations, Scope::DELETED).contains("/art/sketch/0-new/"));
    site.edit("root", &edit).unwrap();
    assert!(last_id(&site) > first);
}

#[test]
fn the_tree_stays_a_tree_of_bounded_depth() {
    let mut site = Site::new("");
    assert!(site.edit("root", &modify(Entity::Account, &[(Account, "art")], parent("sketch"))).is_err());
    assert!(site.edit("root", &modify(Entity::Account, &[(Account, "root")], parent("bio"))).is_err());
    let mut above = "root".to_owned();
    for depth in 1..Registry::MAX_DEPTH {
        let name = format!("level{depth}");
        site.edit("root", &add(Entity::Account, &[(Account, &name)], &[parent(&above)])).unwrap();
        above = name;
    }
    assert!(site.edit("root", &add(Entity::Account, &[(Account, "deeper")], &[parent(&above)])).is_err());
    assert!(site.edit("root", &modify(Entity::Account, &[(Account, "level1")], parent("bio"))).is_err());
}

#[test]
fn a_seal_changes_only_with_what_the_edit_does() {
    let edit = remove(Entity::User, &[(Account, "art")]);
    let seal_after = |account| {
        let mut site = Site::new("");
        site.edit("root", &add(Entity::User, &[(User, "new"), (Account, account)], &[])).unwrap();
        site.edit("root", &edit)
    };
    assert_eq!(seal_after("bio"), Site::new("").edit("root", &edit));
    assert_ne!(seal_after("art"), seal_after("bio"));
}

#[test]
fn a_clean_load_restores_a_dump_and_keeps_the_ids() {
    let mut site = Site::new("");
    let (outline, associations) = (site.dump(), site.registry.associations().cloned().collect::<Vec<_>>());
    for edit in [
        add(Entity::Account, &[(Account, "ink")], &[parent("bio")]),
        add(Entity::User, &[(User, "bob,new"), (Account, "ink")], &[Setting::DefaultAccount("ink".into())]),
        modify(Entity::Account, &[(Account, "sketch")], parent("ink")),
        modify(Entity::User, &[(User, "cy")], max_jobs(1)),
        add(Entity::Qos, &[(Qos, "slow")], &[]),
    ] {
        site.edit("root", &edit).unwrap();
    }
    site.edit("root", &Edit::Load(outline.clone(), Cleaning::all())).unwrap();
    assert_eq!(site.dump(), outline);
    assert_eq!(site.registry.associations().cloned().collect::<Vec<_>>(), associations);
    assert_eq!(site.show("root", Listing::Accounts, Scope::empty()), "art bio root sketch");
}
