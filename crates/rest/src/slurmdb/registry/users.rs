//! `users/` and `user/{name}`.

use std::collections::HashMap;

use http::Method;
use sluice_model::Name;
use sluice_model::accounting::AdminLevel;
use sluice_model::accounting::admin::{
    Criterion, Edit, Entity, Listing, Put, Row, Scope, Selection, Setting, Subject, UserView,
};

use super::Query;
use super::accounts::{Coordination, Unread};
use super::associations::Brief;
use super::edits::{self, Done, Posted, required, some_removed};
use super::listings::{all_rows, by_owner, found, listing, rows};
use super::query::parameters;
use super::usage::Usage;
use super::wckeys::{GivenWckey, WckeyItem};
use crate::shape::{Table, object, words};
use crate::{Call, NoParameters, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    let (all, one) = ("users/", "user/{name}");
    routes.add((Method::GET, all), "get_users", "List users", |call, Search(it)| list(call, it)).paged();
    routes.add_with_body((Method::POST, all), "post_users", "Add users, or change them", post);
    routes.add((Method::GET, one), "get_user", "Show a user", |call, One(it)| list(call, it));
    routes.add((Method::DELETE, one), "delete_user", "Delete a user, with their associations", delete);
}

words!(pub(super) Level: NotSet = "Not Set", None, Operator, Administrator);

impl Level {
    fn level(self) -> Option<AdminLevel> {
        match self {
            Self::NotSet => None,
            Self::None => Some(AdminLevel::None),
            Self::Operator => Some(AdminLevel::Operator),
            Self::Administrator => Some(AdminLevel::Administrator),
        }
    }

    pub(super) fn setting(given: &[Self]) -> Option<Setting> {
        given.iter().find_map(|word| word.level()).map(Setting::AdminLevel)
    }
}

fn switches<P: AsMut<Query> + 'static>(t: &mut Table<(), P>) {
    t.takes("with_assocs", "With their associations", |it, v| it.as_mut().widen(Scope::ASSOCIATIONS, v));
    t.takes("with_coords", "With the accounts that they coordinate", |it, v| it.as_mut().widen(Scope::COORDINATORS, v));
    t.takes("with_deleted", "Deleted ones too", |it, v| it.as_mut().widen(Scope::DELETED, v));
    t.takes("with_wckeys", "With their wckeys", |it, v| it.as_mut().with_wckeys = v);
}

parameters!(Search, |t| {
    t.takes("admin_level", "Only of this level", |it, v: Level| {
        v.level().into_iter().for_each(|level| it.0.select_one(Criterion::AdminLevel, level.to_string()));
    });
    t.takes("default_account", "Only with these default accounts", |it, v| it.0.select(Criterion::DefaultAccount, v));
    t.takes("default_wckey", "Only with these default wckeys", |it, v| it.0.select(Criterion::DefaultWckey, v));
    switches(t);
    t.takes("without_defaults", "Leave the defaults empty, unless associations are asked for", |it, v| {
        it.0.without_defaults = v;
    });
});

parameters!(One, |t| {
    t.takes("name", "The user", |it, v: Name| it.0.select_one(Criterion::User, v));
    switches(t);
});

parameters!(Named, |t| {
    t.takes("name", "The user", |it, v: Name| it.0.select_one(Criterion::User, v));
});

listing!(Users(UserItem), GivenUsers(GivenUser), "openapi_users_resp", "users", "Users");

fn wckeys_by_user(call: &mut Call, users: &Selection) -> Result<HashMap<Name, Vec<WckeyItem>>, Problem> {
    let mut wckeys = HashMap::<_, Vec<_>>::new();
    for row in all_rows(call, Listing::Wckeys, users.clone())? {
        let item = WckeyItem::new(row, &Usage::default());
        wckeys.entry(item.wckey.user.clone()).or_default().push(item);
    }
    Ok(wckeys)
}

pub fn list(call: &mut Call, query: Query) -> Result<Users, Problem> {
    let mut wckeys = if query.with_wckeys { wckeys_by_user(call, &query.selection)? } else { HashMap::new() };
    let hides_defaults = query.without_defaults && !query.selection.scope.contains(Scope::ASSOCIATIONS);
    let mut item = move |rows: Vec<Row>| {
        let (associations, is_deleted) = (Brief::of_rows(&rows), rows.iter().all(|row| row.is_deleted));
        let mut view = rows.into_iter().find_map(|row| row.user).unwrap_or_default();
        if hides_defaults {
            (view.default_account, view.default_wckey) = (None, None);
        }
        UserItem { wckeys: wckeys.remove(&view.name).unwrap_or_default(), view, associations, is_deleted }
    };
    let rows = rows(call, Listing::Users, query.selection)?;
    let items = by_owner(rows, |row| row.user.as_ref().map(|it| &it.name)).map(move |rows| rows.map(&mut item));
    found(call, "users", items).map(Users)
}

fn post(call: &mut Call, _: NoParameters, body: GivenUsers) -> Result<Done, Problem> {
    let users = body.items()?;
    if users.iter().any(|it| it.has_associations) {
        call.warn("the associations of a user are ignored here: post them to associations/");
    }
    if users.iter().any(|it| it.has_coordinations) {
        call.warn("the accounts that a user coordinates are ignored here: post their coordinators to accounts/");
    }
    edits::post(call, users)
}

fn delete(call: &mut Call, Named(query): Named) -> Result<Done, Problem> {
    let name = |subject: &Subject| if let Subject::User(name) = subject { Some(name.to_string()) } else { None };
    some_removed(edits::remove(call, Edit::Remove(Entity::User, query.selection), name)?).map(|_| Done)
}

words!(Flag: NONE, DELETED);

pub(super) struct UserItem {
    view: UserView,
    associations: Vec<Brief>,
    wckeys: Vec<WckeyItem>,
    is_deleted: bool,
}

#[derive(Default)]
pub(super) struct GivenUser {
    name: Name,
    old_name: Name,
    has_associations: bool,
    has_coordinations: bool,
    wckeys: Vec<GivenWckey>,
    flags: Vec<Flag>,
    settings: Vec<Setting>,
}

impl Posted for GivenUser {
    fn add_to(mut self, entries: &mut Vec<Put>) -> Result<(), Problem> {
        let name = required(self.name, "name")?;
        if self.flags.contains(&Flag::DELETED) {
            return Ok(());
        }
        self.wckeys.iter_mut().filter(|it| it.user.is_empty()).for_each(|it| it.user = name.clone());
        if self.old_name.is_empty() {
            entries.push(Put::User(name, self.settings));
        } else {
            self.settings.push(Setting::NewName(name));
            entries.push(Put::User(self.old_name, self.settings));
        }
        edits::gather(self.wckeys, entries)
    }
}

/// An empty name, as an answer has where there is no default, sets nothing.
pub(super) fn if_named(name: Name, setting: fn(Name) -> Setting) -> Option<Setting> {
    Some(name).filter(|name| !name.is_empty()).map(setting)
}

object!(shows UserItem, takes GivenUser, "user", "A user, who is one for all clusters.", fields);

fn fields(t: &mut Table<UserItem, GivenUser>) {
    t.shows("administrator_level", "What they may administer", |it| {
        vec![match it.view.admin_level {
            AdminLevel::None => Level::None,
            AdminLevel::Operator => Level::Operator,
            AdminLevel::Administrator => Level::Administrator,
        }]
    })
    .and_takes(|it, v: Vec<Level>| it.settings.extend(Level::setting(&v)));
    t.shows_part("associations", "Their associations, if they were asked for", |it| &it.associations)
        .and_takes(|it, v: Vec<Unread>| it.has_associations = !v.is_empty());
    t.shows("coordinators", "The accounts that they coordinate, if those were asked for", |it| {
        Coordination::list(&it.view.coordinates, &it.view.appointed_to)
    })
    .and_takes(|it, v: Vec<Unread>| it.has_coordinations = !v.is_empty());
    t.shows_part("default/account", "The account of a job that names none", |it| &it.view.default_account)
        .and_takes(|it, v| it.settings.extend(if_named(v, Setting::DefaultAccount)));
    t.shows_part("default/wckey", "The wckey of a job that names none", |it| &it.view.default_wckey)
        .and_takes(|it, v| it.settings.extend(if_named(v, Setting::DefaultWckey)));
    t.shows("flags", "Whether they are deleted", |it| vec![if it.is_deleted { Flag::DELETED } else { Flag::NONE }])
        .and_takes(|it, v| it.flags = v);
    t.shows_part("name", "Their login name", |it| &it.view.name).required().and_takes(|it, v| it.name = v);
    t.shows_blank::<Name>("old_name", "In a request, the user who is to be renamed").and_takes(|it, v| it.old_name = v);
    t.shows_part("wckeys", "Their wckeys, if they were asked for. Posted ones are added.", |it| &it.wckeys)
        .and_takes(|it, v| it.wckeys = v);
}
