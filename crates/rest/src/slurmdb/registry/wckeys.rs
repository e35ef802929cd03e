//! `wckeys/` and `wckey/{id}`.

use http::Method;
use sluice_model::accounting::Wckey;
use sluice_model::accounting::admin::{Criterion, Edit, Listing, Put, Row, Scope, Selection, Subject};
use sluice_model::{Name, Shared};

use super::Query;
use super::edits::{self, Done, Posted, required};
use super::listings::{all_rows, found, listing, removal, rows};
use super::query::{parameters, unused_format, usage_period};
use super::usage::{Spent, Usage};
use crate::shape::{Table, object, words};
use crate::{Call, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    let (all, one) = ("wckeys/", "wckey/{id}");
    routes.add((Method::GET, all), "get_wckeys", "List wckeys", |call, Search(it)| list(call, it)).paged();
    routes.add_with_body((Method::POST, all), "post_wckeys", "Add wckeys", post);
    routes.add((Method::GET, one), "get_wckey", "Show a wckey", |call, named: Named| {
        let selection = named.selection(call)?;
        list(call, selection.into())
    });
    routes.add((Method::DELETE, one), "delete_wckey", "Delete a wckey", delete);
}

parameters!(Search, |t| {
    t.takes("cluster", "Only on these clusters", |it, v| it.0.select(Criterion::Cluster, v));
    unused_format(t);
    t.takes("id", "Only these ids", |it, v| it.0.select(Criterion::Id, v));
    t.takes("name", "Only these names", |it, v| it.0.select(Criterion::Wckey, v));
    t.takes("only_defaults", "Only users' defaults", |it, v| it.0.widen(Scope::ONLY_DEFAULTS, v));
    usage_period(t);
    t.takes("user", "Only of these users", |it, v| it.0.select(Criterion::User, v));
    t.takes("with_usage", "With what each has used", |it, v| it.0.with_usage = v);
    t.takes("with_deleted", "Deleted ones too", |it, v| it.0.widen(Scope::DELETED, v));
});

#[derive(Default)]
struct Named(Name);

object!(takes Named, "", "", |t| {
    t.takes("id", "The name of the wckeys, or if none has it, the id of one", |it, v| it.0 = v);
});

impl Named {
    fn selection(self, call: &mut Call) -> Result<Selection, Problem> {
        let by_name = Selection::default().with(Criterion::Wckey, [self.0.clone()]);
        let is_a_name = !all_rows(call, Listing::Wckeys, by_name.clone())?.is_empty();
        Ok(if is_a_name { by_name } else { Selection::default().with(Criterion::Id, [self.0]) })
    }
}

listing!(Wckeys(WckeyItem), GivenWckeys(GivenWckey), "openapi_wckey_resp", "wckeys", "Wckeys");
removal!(Removed, "openapi_wckey_removed_resp", "deleted_wckeys", "The wckeys that were deleted");

pub fn list(call: &mut Call, query: Query) -> Result<Wckeys, Problem> {
    let usage = Usage::fetch(call, &query)?;
    let items = rows(call, Listing::Wckeys, query.selection)?.map(move |row| Ok(WckeyItem::new(row?, &usage)));
    found(call, "wckeys", items).map(Wckeys)
}

fn post(call: &mut Call, Search(query): Search, body: GivenWckeys) -> Result<Done, Problem> {
    query.warn_if_selective(call);
    edits::post(call, body.items()?)
}

fn delete(call: &mut Call, named: Named) -> Result<Removed, Problem> {
    let edit = Edit::RemoveWckeys(named.selection(call)?);
    let lines = edits::remove(call, edit, |subject| match subject {
        Subject::Wckey(it) => Some(format!("C = {:10} W = {:20} U = {:9}", it.cluster, it.name, it.user)),
        _ => None,
    })?;
    if lines.is_empty() {
        call.warn("the search for wckeys found nothing");
    }
    Ok(Removed(lines))
}

words!(Flag: DELETED);

pub(super) struct WckeyItem {
    pub wckey: Shared<Wckey>,
    is_deleted: bool,
    spent: Vec<Spent>,
}

impl WckeyItem {
    pub fn new(row: Row, usage: &Usage) -> Self {
        let wckey = row.wckey.unwrap_or_default();
        Self { spent: usage.of_wckey(&wckey), wckey, is_deleted: row.is_deleted }
    }
}

#[derive(Default)]
pub(super) struct GivenWckey {
    cluster: Name,
    pub user: Name,
    name: Name,
    flags: Vec<Flag>,
}

impl Posted for GivenWckey {
    fn add_to(self, entries: &mut Vec<Put>) -> Result<(), Problem> {
        let wckey = Put::Wckey { cluster: self.cluster, user: required(self.user, "user")?, name: self.name };
        entries.extend((!self.flags.contains(&Flag::DELETED)).then_some(wckey));
        Ok(())
    }
}

object!(shows WckeyItem, takes GivenWckey, "wckey", "A label that a user may put on jobs.", fields);

fn fields(t: &mut Table<WckeyItem, GivenWckey>) {
    t.shows_part("accounting", "What it has used, if that was asked for", |it| &it.spent);
    t.shows_part("cluster", "Its cluster", |it| &it.wckey.cluster).required().and_takes(|it, v| it.cluster = v);
    t.shows("id", "Its id", |it| it.wckey.id);
    t.shows_part("name", "Its name", |it| &it.wckey.name).required().and_takes(|it, v| it.name = v);
    t.shows_part("user", "Its user", |it| &it.wckey.user).required().and_takes(|it, v| it.user = v);
    t.shows("flags", "Whether it is deleted", |it| Vec::from_iter(it.is_deleted.then_some(Flag::DELETED)))
        .and_takes(|it, v| it.flags = v);
}
