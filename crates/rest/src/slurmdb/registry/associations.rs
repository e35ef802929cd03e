//! `associations/` and `association/`.

use http::Method;
use sluice_model::accounting::admin::announce::place;
use sluice_model::accounting::admin::{
    AssociationView, Commitment, Criterion, Edit, Effect, Listing, Place, Put, Row, SHARES_OF_PARENT, Scope, Setting,
    Subject,
};
use sluice_model::accounting::{Association, CountLimit, Limits, Shares, TresLimit};
use sluice_model::{EditOperator, Name, Shared};

use super::Query;
use super::edits::{self, Posted, required, some_removed};
use super::kinds::Kinds;
use super::limits::{clearable, count, given_qos, given_shares, tres};
use super::listings::{all_rows, ambiguous, found, listing, removal, rows};
use super::query::{parameters, unused_format, usage_period};
use super::usage::{Spent, Usage};
use crate::Version::{V40, V41, V42};
use crate::shape::{Amount, Table, object, words};
use crate::{Call, NoParameters, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    let (all, one) = ("associations/", "association/");
    routes.add((Method::GET, all), "get_associations", "List associations", |call, Search(it)| list(call, it)).paged();
    routes.add_with_body(
        (Method::POST, all),
        "post_associations",
        "Add associations, or change them",
        |call, _: NoParameters, body: GivenAssociations| edits::post(call, body.items()?),
    );
    routes.add((Method::DELETE, all), "delete_associations", "Delete associations", |call, Search(it)| {
        removed(&edits::perform(call, Edit::RemoveAssociations(it.selection))?)
    });
    routes.add((Method::GET, one), "get_association", "Show the one association that matches", get_one);
    routes.add((Method::DELETE, one), "delete_association", "Delete the one association that matches", delete_one);
}

parameters!(Search, search);

fn search(t: &mut Table<(), Search>) {
    t.takes("account", "Only in these accounts", |it, v| it.0.select(Criterion::Account, v));
    t.takes("cluster", "Only on these clusters", |it, v| it.0.select(Criterion::Cluster, v));
    t.takes("default_qos", "Only with these default QOS", |it, v| it.0.select(Criterion::DefaultQos, v));
    let mut switch = |old_name, name, about, apply: fn(&mut Search, bool)| {
        t.takes(old_name, about, apply).until(V41);
        t.takes(name, about, apply).since(V42);
    };
    switch("with_deleted", "Include deleted associations", "Deleted ones too", |it, v| it.0.widen(Scope::DELETED, v));
    switch("with_usage", "Include usage", "With what each has used", |it, v| it.0.with_usage = v);
    switch("only_defaults", "Filter to only defaults", "Only users' defaults", |it, v| {
        it.0.widen(Scope::ONLY_DEFAULTS, v);
    });
    switch("with_raw_qos", "Include the raw QOS or delta_qos", "QOS as they were added and taken away", |it, v| {
        it.0.widen(Scope::RAW_QOS, v);
    });
    switch("with_sub_accts", "Include sub acct information", "The accounts beneath those named too", |it, v| {
        it.0.widen(Scope::SUBACCOUNTS, v);
    });
    switch("without_parent_info", "Exclude parent id/name", "Without the parent, and what it passes on", |it, v| {
        it.0.widen(Scope::NO_PARENT, v);
    });
    switch("without_parent_limits", "Exclude limits from parents", "Without what is inherited", |it, v| {
        it.0.widen(Scope::OWN_VALUES, v);
    });
    unused_format(t);
    t.takes("id", "Only these ids", |it, v| it.0.select(Criterion::Id, v));
    t.takes("parent_account", "Only accounts right beneath these", |it, v| it.0.select(Criterion::Parent, v));
    t.takes("partition", "Only for these partitions", |it, v| it.0.select(Criterion::Partition, v));
    t.takes("qos", "Only those that may use these QOS", |it, v| it.0.select(Criterion::Qos, v));
    usage_period(t);
    t.takes("user", "Only of these users; if empty, the accounts' own", |it, v| it.0.select(Criterion::User, v));
}

listing!(
    Associations(AssociationItem),
    GivenAssociations(GivenAssociation),
    "openapi_assocs_resp",
    "associations",
    "Associations"
);
removal!(Removed, "openapi_assocs_removed_resp", "removed_associations", "The associations that were deleted");

pub fn list(call: &mut Call, query: Query) -> Result<Associations, Problem> {
    let (kinds, usage) = (Kinds::fetch(call)?, Usage::fetch(call, &query)?);
    let items = rows(call, Listing::Associations, query.selection)?.map(move |row| {
        let Row { association, is_deleted, .. } = row?;
        let view = association.unwrap_or_default();
        Ok(AssociationItem { spent: usage.of_association(&view.association), view, is_deleted, kinds: kinds.clone() })
    });
    found(call, "associations", items).map(Associations)
}

fn get_one(call: &mut Call, Search(query): Search) -> Result<Associations, Problem> {
    let is_ambiguous = all_rows(call, Listing::Associations, query.selection.clone())?.len() > 1;
    if is_ambiguous { Err(ambiguous("association")) } else { list(call, query) }
}

fn delete_one(call: &mut Call, Search(query): Search) -> Result<Removed, Problem> {
    let edit = Edit::RemoveAssociations(query.selection);
    let (effects, seal) = edits::send(call, edit.clone(), Commitment::Trial)?;
    if effects.len() > 1 {
        return Err(ambiguous("association"));
    }
    removed(&edits::send(call, edit, Commitment::AsTried(seal))?.0)
}

fn removed(effects: &[Effect]) -> Result<Removed, Problem> {
    let line = |effect: &Effect| match &effect.subject {
        Subject::Association(AssociationView { association: it, .. }) => {
            Some(place(it, 10, if it.user.is_some() { 10 } else { 0 }))
        }
        _ => None,
    };
    some_removed(effects.iter().rev().filter_map(line).collect()).map(Removed)
}

pub(crate) struct Brief(pub Shared<Association>);

impl Brief {
    pub fn of_rows(rows: &[Row]) -> Vec<Self> {
        rows.iter().filter_map(|row| Some(Self(row.association.as_ref()?.association.clone()))).collect()
    }
}

object!(shows Brief, "assoc_short", "The names of an association.", brief_fields);

fn brief_fields(t: &mut Table<Brief>) {
    t.shows_part("account", "Its account", |it| &it.0.account);
    t.shows_part("cluster", "Its cluster", |it| &it.0.cluster);
    t.shows_part("partition", "Its partition, if it is for only one", |it| &it.0.partition);
    t.shows_part("user", "Its user, unless it is the account's own", |it| &it.0.user).required();
    t.shows("id", "Its id", |it| it.0.id.0);
}

words!(Flag: DELETED, NoUpdate since V41, Exact since V41, NoUsersAreCoords since V41, UsersAreCoords since V41);

pub(super) struct AssociationItem {
    view: AssociationView,
    is_deleted: bool,
    spent: Vec<Spent>,
    kinds: Kinds,
}

impl AssociationItem {
    fn own(&self) -> &Association {
        &self.view.association
    }

    fn limits(&self) -> &Limits {
        &self.own().limits
    }

    fn flags(&self) -> Vec<Flag> {
        let coordinators = self.view.users_are_coordinators.then_some(Flag::UsersAreCoords);
        self.is_deleted.then_some(Flag::DELETED).into_iter().chain(coordinators).collect()
    }

    fn qos(&self) -> Vec<String> {
        let signed = |(operator, _, name): &(EditOperator, _, Name)| match operator {
            EditOperator::Set => name.to_string(),
            EditOperator::Add => format!("+{name}"),
            EditOperator::Remove => format!("-{name}"),
        };
        self.view.qos.iter().map(signed).collect()
    }
}

#[derive(Default)]
pub(super) struct GivenAssociation {
    place: Place,
    parent: Name,
    is_default: bool,
    flags: Vec<Flag>,
    settings: Vec<Setting>,
}

impl Posted for GivenAssociation {
    fn add_to(self, entries: &mut Vec<Put>) -> Result<(), Problem> {
        let Self { place, parent, is_default, flags, mut settings } = self;
        let account = required(place.account.clone(), "account")?;
        if flags.contains(&Flag::DELETED) {
            return Ok(());
        }
        if place.user.is_empty() {
            settings.extend((!parent.is_empty()).then_some(Setting::Parent(parent)));
            let of_account = |flag: &Flag| match flag {
                Flag::UsersAreCoords => Some(Setting::UsersAreCoordinators(true)),
                Flag::NoUsersAreCoords => Some(Setting::UsersAreCoordinators(false)),
                _ => None,
            };
            entries.extend(flags.iter().find_map(of_account).map(|setting| Put::Account(account, vec![setting])));
        } else if is_default {
            settings.push(Setting::DefaultAccount(account));
        }
        entries.push(Put::Association(place, settings));
        Ok(())
    }
}

object!(shows AssociationItem, takes GivenAssociation, "assoc", "An account on a cluster, or a user in one.", fields);

fn fields(t: &mut Table<AssociationItem, GivenAssociation>) {
    t.shows_part("accounting", "What it has used, if that was asked for", |it| &it.spent);
    t.shows_part("account", "Its account", |it| &it.own().account).and_takes(|it, v| it.place.account = v);
    t.shows_part("cluster", "Its cluster: by default, this one", |it| &it.own().cluster)
        .and_takes(|it, v| it.place.cluster = v);
    t.shows_part("comment", "Any text", |it| &it.own().comment)
        .and_takes(|it, v| it.settings.push(Setting::Comment(v)));
    t.shows_part("default/qos", "The QOS of a job that names none", |it| &it.view.default_qos)
        .and_takes(|it, v: Name| it.settings.push(Setting::DefaultQos(Some(v).filter(|name| !name.is_empty()))));
    t.shows("flags", "Whether it is deleted, and whether the account's users coordinate it", AssociationItem::flags)
        .and_takes(|it, v| it.flags = v);
    count!(t, "max/jobs/per/count", GroupJobs, "GrpJobs: running jobs, with those beneath it");
    count!(t, "max/jobs/per/accruing", GroupAccruing, "GrpJobsAccrue: jobs that age, with those beneath it");
    count!(t, "max/jobs/per/submitted", GroupSubmitted, "GrpSubmitJobs: all jobs, with those beneath it");
    count!(t, "max/jobs/per/wall_clock", WallPerJob, "MaxWall: the minutes of one job");
    count!(t, "max/jobs/active", JobsPerUser, "MaxJobs: one user's running jobs");
    count!(t, "max/jobs/accruing", AccruingPerUser, "MaxJobsAccrue: one user's jobs that age");
    count!(t, "max/jobs/total", SubmittedPerUser, "MaxSubmitJobs: all of one user's jobs");
    tres!(t, "max/tres/total", Group, "GrpTRES: in use at once, with those beneath it");
    tres!(t, "max/tres/group/minutes", GroupMinutes, "GrpTRESMins: minutes used, with those beneath it");
    tres!(t, "max/tres/group/active", GroupRunMinutes, "GrpTRESRunMins: minutes that running jobs have left");
    tres!(t, "max/tres/minutes/total", RunMinutesPerUser, "MaxTRESRunMins: minutes that one user's jobs have left");
    tres!(t, "max/tres/minutes/per/job", MinutesPerJob, "MaxTRESMins: the minutes of one job");
    tres!(t, "max/tres/per/job", PerJob, "MaxTRES: for one job");
    tres!(t, "max/tres/per/node", PerNode, "MaxTRESPerNode: for one job on one node");
    count!(t, "max/per/account/wall_clock", GroupWall, "GrpWall: minutes of running, with those beneath it");
    t.shows("id", "Its names and its id", |it| Brief(it.view.association.clone())).until(V40);
    t.shows("id", "Its id", |it| it.own().id.0).since(V41);
    t.shows("is_default", "Whether the account is its user's default", |it| it.own().is_default)
        .and_takes(|it, v| it.is_default = v);
    t.shows_part("lineage", "Its path from the root", |it| &it.view.lineage);
    count!(t, "min/priority_threshold", PriorityToReserve, "MinPrioThreshold: the priority that reserves resources");
    t.shows_part("parent_account", "The account above an account's own association", |it| &it.view.parent)
        .and_takes(|it, v| it.parent = v);
    t.shows_part("partition", "Its partition, if it is for only one", |it| &it.own().partition)
        .and_takes(|it, v| it.place.partition = v);
    t.shows("priority", "Its part in a job's priority", |it| Amount::or_infinite(it.own().priority))
        .and_takes(|it, v| it.settings.extend(clearable(v, Setting::Priority)));
    t.shows("qos", "The QOS that it may use. A + or a - adds to or takes from the parent's.", AssociationItem::qos)
        .and_takes(|it, v| it.settings.extend(given_qos(v)));
    t.shows("shares_raw", "Fairshare, where 2147483647 is the parent's", |it| match it.own().shares {
        Shares::Own(shares) => shares,
        Shares::Parent => SHARES_OF_PARENT,
    })
    .and_takes(|it, v| it.settings.push(given_shares(v)));
    t.shows_part("user", "Its user, unless it is the account's own", |it| &it.own().user)
        .required()
        .and_takes(|it, v| it.place.user = v);
}
