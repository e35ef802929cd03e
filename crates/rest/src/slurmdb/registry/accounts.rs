//! `accounts/` and `account/{account_name}`.

use http::Method;
use serde_json::Value;
use sluice_model::Name;
use sluice_model::accounting::admin::{
    AccountView, Criterion, Edit, Entity, Listing, Put, Row, Scope, Setting, Subject,
};

use super::Query;
use super::associations::Brief;
use super::edits::{self, Done, Posted, required, some_removed};
use super::listings::{by_owner, found, listing, removal, rows};
use super::query::parameters;
use crate::Version::{V40, V41};
use crate::shape::{Book, Data, Described, Reading, Table, Taken, object, words};
use crate::{Call, NoParameters, Problem, Routes, Version};

pub(super) fn add_routes(routes: &mut Routes) {
    let (all, one) = ("accounts/", "account/{account_name}");
    routes.add((Method::GET, all), "get_accounts", "List accounts", |call, Search(it)| list(call, it)).paged();
    routes.add_with_body((Method::POST, all), "post_accounts", "Add accounts, or change them", post);
    routes.add((Method::GET, one), "get_account", "Show an account", |call, One(it)| list(call, it));
    routes.add((Method::DELETE, one), "delete_account", "Delete an account, with its associations", delete);
}

const ALWAYS_SHOWN: &str = "Has no effect: coordinators are always shown";

parameters!(Search, |t| {
    t.takes("description", "Only with these descriptions", |it, v| it.0.select_text(Criterion::Description, v));
    let mut switch = |old_name, name, about, apply: fn(&mut Search, bool)| {
        t.takes(old_name, about, apply).until(V40);
        t.takes(name, about, apply).since(V41);
    };
    switch("with_deleted", "DELETED", "Deleted ones too", |it, v| it.0.widen(Scope::DELETED, v));
    switch("with_assocs", "WithAssociations", "With their associations", |it, v| it.0.widen(Scope::ASSOCIATIONS, v));
    switch("with_coords", "WithCoordinators", ALWAYS_SHOWN, |_, _| {});
    t.takes("NoUsersAreCoords", "Only those whose users are not all coordinators", |it, v| {
        if v {
            it.0.select_text(Criterion::Flag, "NoUsersAreCoords".into());
        }
    })
    .since(V41);
    t.takes("UsersAreCoords", "Only those whose users are all coordinators", |it, v| {
        if v {
            it.0.select_text(Criterion::Flag, "UsersAreCoords".into());
        }
    })
    .since(V41);
});

parameters!(One, |t| {
    t.takes("account_name", "The account", |it, v: Name| it.0.select_one(Criterion::Account, v));
    t.takes("with_assocs", "With its associations", |it, v| it.0.widen(Scope::ASSOCIATIONS, v));
    t.declares::<bool>("with_coords", ALWAYS_SHOWN);
    t.takes("with_deleted", "Even if it was deleted", |it, v| it.0.widen(Scope::DELETED, v));
});

parameters!(Named, |t| {
    t.takes("account_name", "The account", |it, v: Name| it.0.select_one(Criterion::Account, v));
});

listing!(Accounts(AccountItem), GivenAccounts(GivenAccount), "openapi_accounts_resp", "accounts", "Accounts");
removal!(Removed, "openapi_accounts_removed_resp", "removed_accounts", "The accounts that were deleted");

/// A posted list of coordinators replaces the account's, so an answer must never show too few.
pub fn list(call: &mut Call, mut query: Query) -> Result<Accounts, Problem> {
    query.selection.scope |= Scope::COORDINATORS;
    let rows = rows(call, Listing::Accounts, query.selection)?;
    let items = by_owner(rows, |row| row.account.as_ref().map(|it| &it.account.name)).map(|rows| rows.map(item));
    found(call, "accounts", items).map(Accounts)
}

fn item(rows: Vec<Row>) -> AccountItem {
    let (associations, is_deleted) = (Brief::of_rows(&rows), rows.iter().all(|row| row.is_deleted));
    AccountItem { view: rows.into_iter().find_map(|row| row.account).unwrap_or_default(), associations, is_deleted }
}

fn post(call: &mut Call, _: NoParameters, body: GivenAccounts) -> Result<Done, Problem> {
    let accounts = body.items()?;
    if accounts.iter().any(|it| it.has_associations) {
        call.warn("the associations of an account are ignored here: post them to associations/");
    }
    edits::post(call, accounts)
}

fn delete(call: &mut Call, Named(query): Named) -> Result<Removed, Problem> {
    let name = |subject: &Subject| if let Subject::Account(it) = subject { Some(it.name.to_string()) } else { None };
    some_removed(edits::remove(call, Edit::Remove(Entity::Account, query.selection), name)?).map(Removed)
}

/// An item of a list that a route does not act on.
pub(super) struct Unread;

impl Described for Unread {
    fn schema(_: &mut Book) -> Value {
        Value::Object(serde_json::Map::new())
    }

    fn blank(_: Version) -> Data {
        Data::Absent
    }
}

impl Taken for Unread {
    fn take(_: &Value, _: &mut Reading) -> Result<Self, Problem> {
        Ok(Self)
    }
}

/// A user who coordinates an account, by the name of one of the two.
pub(super) struct Coordination {
    name: Name,
    is_direct: bool,
}

impl Coordination {
    /// `direct` is in order.
    pub fn list(all: &[Name], direct: &[Name]) -> Vec<Self> {
        all.iter().map(|name| Self { name: name.clone(), is_direct: direct.binary_search(name).is_ok() }).collect()
    }
}

#[derive(Default)]
struct GivenCoordinator {
    name: Name,
    is_inherited: bool,
}

object!(shows Coordination, takes GivenCoordinator, "coord", "A user who coordinates an account.", |t| {
    t.shows_part("name", "The user of an account, or the account of a user", |it| &it.name)
        .required()
        .and_takes(|it, v| it.name = v);
    t.shows("direct", "Whether the account itself names the user", |it| it.is_direct)
        .and_takes(|it, is_direct: bool| it.is_inherited = !is_direct);
});

words!(Flag: DELETED, WithAssociations since V41, WithCoordinators since V41, NoUsersAreCoords since V41, UsersAreCoords since V41);

pub(super) struct AccountItem {
    view: AccountView,
    associations: Vec<Brief>,
    is_deleted: bool,
}

#[derive(Default)]
pub(super) struct GivenAccount {
    name: Name,
    has_associations: bool,
    coordinators: Option<Vec<GivenCoordinator>>,
    flags: Vec<Flag>,
    settings: Vec<Setting>,
}

impl Posted for GivenAccount {
    fn add_to(mut self, entries: &mut Vec<Put>) -> Result<(), Problem> {
        let name = required(self.name, "name")?;
        for flag in self.flags {
            match flag {
                Flag::DELETED => return Ok(()),
                Flag::UsersAreCoords => self.settings.push(Setting::UsersAreCoordinators(true)),
                Flag::NoUsersAreCoords => self.settings.push(Setting::UsersAreCoordinators(false)),
                Flag::WithAssociations | Flag::WithCoordinators => {}
            }
        }
        entries.push(Put::Account(name.clone(), self.settings));
        let direct = |given: Vec<GivenCoordinator>| given.into_iter().filter(|it| !it.is_inherited).map(|it| it.name);
        entries.extend(self.coordinators.map(|given| Put::Coordinators(name, direct(given).collect())));
        Ok(())
    }
}

object!(shows AccountItem, takes GivenAccount, "account", "An account, which is one for all clusters.", fields);

fn fields(t: &mut Table<AccountItem, GivenAccount>) {
    t.shows_part("associations", "Its associations, if they were asked for", |it| &it.associations)
        .and_takes(|it, v: Vec<Unread>| it.has_associations = !v.is_empty());
    t.shows("coordinators", "Its coordinators. A posted list replaces the direct ones.", |it| {
        Coordination::list(&it.view.coordinators, &it.view.own_coordinators)
    })
    .and_takes(|it, v| it.coordinators = Some(v));
    t.shows_part("description", "Any text", |it| &it.view.account.description)
        .required()
        .and_takes(|it, v| it.settings.push(Setting::Description(v)));
    t.shows_part("name", "Its name", |it| &it.view.account.name).required().and_takes(|it, v| it.name = v);
    t.shows_part("organization", "The organization that it belongs to", |it| &it.view.account.organization)
        .required()
        .and_takes(|it, v| it.settings.push(Setting::Organization(v)));
    t.shows("flags", "Whether it is deleted, and whether its users coordinate it", |it| {
        let coordinators = it.view.account.users_are_coordinators.then_some(Flag::UsersAreCoords);
        it.is_deleted.then_some(Flag::DELETED).into_iter().chain(coordinators).collect::<Vec<_>>()
    })
    .and_takes(|it, v| it.flags = v);
}
