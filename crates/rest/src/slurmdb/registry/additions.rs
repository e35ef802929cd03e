//! `accounts_association/` and `users_association/`, which are `sacctmgr add account` and `sacctmgr add user`.

use http::Method;
use sluice_model::accounting::admin::{Criterion, Edit, Effect, Entity, Selection, Setting, announce};
use sluice_model::accounting::{CountLimit, TresLimit};
use sluice_model::{Name, Text};

use super::edits::{self, unchanged};
use super::limits::{clearable, count, given_qos, given_shares, tres};
use super::users::{Level, if_named};
use crate::shape::{Csv, Table, object, words};
use crate::{Call, NoParameters, Problem, Routes, Status};

pub fn add_routes(routes: &mut Routes) {
    let target = (Method::POST, "accounts_association/");
    routes.add_with_body(target, "post_accounts_association", "Add accounts with their associations", add_accounts);
    let target = (Method::POST, "users_association/");
    routes.add_with_body(target, "post_users_association", "Add users with their associations", add_users);
}

/// The words of `sacctmgr`, for a refusal too.
fn add(call: &mut Call, entity: Entity, it: Addition, announce: fn(&[Effect], &[Setting]) -> String) -> String {
    match edits::perform(call, Edit::Add(entity, it.selection, it.settings.clone())) {
        Ok(effects) => {
            let words = announce(&effects, &it.settings);
            if announce::adds_nothing(&effects) {
                call.fail(unchanged("nothing was added"));
            }
            words
        }
        Err(problem) => {
            let words = problem.to_string();
            call.fail(problem);
            words
        }
    }
}

fn empty_list(field: &str) -> Problem {
    Problem::new(Status::INTERNAL_SERVER_ERROR, 2162, "Empty list", format_args!("association_condition needs {field}"))
}

fn add_accounts(call: &mut Call, _: NoParameters, NewAccounts(it): NewAccounts) -> Result<AddedAccounts, Problem> {
    if !it.selection.has(Criterion::Account) {
        return Err(empty_list("accounts"));
    }
    Ok(AddedAccounts(add(call, Entity::Account, it, announce::accounts)))
}

fn add_users(call: &mut Call, _: UnusedParameters, NewUsers(mut it): NewUsers) -> Result<AddedUsers, Problem> {
    let names_a_place =
        |it: &Setting| matches!(it, Setting::DefaultAccount(_) | Setting::Wckeys(_) | Setting::DefaultWckey(_));
    if !it.selection.has(Criterion::User) {
        return Err(empty_list("users"));
    }
    if !it.selection.has(Criterion::Account) && !it.settings.iter().any(names_a_place) {
        return Err(empty_list("accounts or wckeys"));
    }
    if it.settings.extract_if(.., |setting| matches!(setting, Setting::Parent(_))).count() > 0 {
        call.warn("the parent is ignored: a user's association is beneath its account");
    }
    Ok(AddedUsers(add(call, Entity::User, it, announce::users)))
}

#[derive(Default)]
struct UnusedParameters;

words!(ViewFlag: ALL, DETAIL, MIXED, LOCAL, SIBLING, FEDERATION, FUTURE);

object!(takes UnusedParameters, "", "", |t| {
    t.declares::<String>("update_time", "Has no effect");
    t.declares::<ViewFlag>("flags", "Has no effect");
});

#[derive(Default)]
struct AddedAccounts(String);

object!(shows AddedAccounts, "openapi_accounts_add_cond_resp_str", "What was added.", |t| {
    t.shows_part("added_accounts", "What was added, in the words of sacctmgr", |it| &it.0).required();
});

#[derive(Default)]
struct AddedUsers(String);

object!(shows AddedUsers, "openapi_users_add_cond_resp_str", "What was added.", |t| {
    t.shows_part("added_users", "What was added, in the words of sacctmgr", |it| &it.0).required();
});

/// What one part of a body says, or all of them together.
#[derive(Default)]
struct Addition {
    selection: Selection,
    settings: Vec<Setting>,
}

impl Addition {
    fn name(&mut self, criterion: Criterion, Csv(names): Csv<Name>) {
        self.selection.criteria.extend((!names.is_empty()).then_some((criterion, names)));
    }

    fn join(&mut self, part: Self) {
        self.selection.criteria.extend(part.selection.criteria);
        self.settings.extend(part.settings);
    }

    fn text(&mut self, text: Text, setting: fn(Text) -> Setting) {
        self.settings.extend((!text.is_empty()).then(|| setting(text)));
    }
}

/// Declares an object that fills in an `Addition`.
macro_rules! part {
    ($part:ident, $name:literal, $about:literal, $fields:expr) => {
        #[derive(Default)]
        struct $part(Addition);

        object!(takes $part, $name, $about, $fields);
    };
}

part!(NewAccounts, "openapi_accounts_add_cond_resp", "Accounts to add.", |t| {
    t.takes("association_condition", "Which accounts, and where", |it, AccountPlaces(part)| it.0.join(part));
    t.takes("account", "What each new account gets", |it, AccountValues(part)| it.0.join(part));
});

part!(AccountPlaces, "accounts_add_cond", "The associations of new accounts.", |t| {
    t.takes("accounts", "Their names", |it, v| it.0.name(Criterion::Account, v)).required();
    t.takes("association", "What each association gets", |it, v: AssociationValues| it.0.settings.extend(v.settings));
    t.takes("clusters", "Their clusters: by default, all", |it, v| it.0.name(Criterion::Cluster, v));
});

part!(AccountValues, "account_short", "The values of a new account.", |t| {
    t.takes("description", "Any text: by default, its name", |it, v| it.0.text(v, Setting::Description));
    t.takes("organization", "By default its parent, or beneath root its name", |it, v| {
        it.0.text(v, Setting::Organization);
    });
});

part!(NewUsers, "openapi_users_add_cond_resp", "Users to add.", |t| {
    t.takes("association_condition", "Which users, and where", |it, UserPlaces(part)| it.0.join(part)).required();
    t.takes("user", "What each new user gets", |it, UserValues(part)| it.0.join(part)).required();
});

part!(UserPlaces, "users_add_cond", "The associations of new users.", |t| {
    t.takes("accounts", "Their accounts", |it, v| it.0.name(Criterion::Account, v));
    t.takes("association", "What each association gets", |it, v: AssociationValues| it.0.settings.extend(v.settings));
    t.takes("clusters", "Their clusters: by default, all", |it, v| it.0.name(Criterion::Cluster, v));
    t.takes("partitions", "One association for each of these", |it, v| it.0.name(Criterion::Partition, v));
    t.takes("users", "Their names", |it, v| it.0.name(Criterion::User, v)).required();
    t.takes("wckeys", "Their wckeys", |it, Csv(names): Csv<Name>| {
        it.0.settings.extend((!names.is_empty()).then_some(Setting::Wckeys(names)));
    });
});

part!(UserValues, "user_short", "The values of a new user.", |t| {
    t.takes("adminlevel", "What they may administer", |it, v: Vec<Level>| it.0.settings.extend(Level::setting(&v)));
    t.takes("defaultaccount", "By default, their first account", |it, v| {
        it.0.settings.extend(if_named(v, Setting::DefaultAccount));
    });
    t.takes("defaultwckey", "By default, their first wckey", |it, v| {
        it.0.settings.extend(if_named(v, Setting::DefaultWckey));
    });
});

#[derive(Default)]
struct AssociationValues {
    settings: Vec<Setting>,
}

object!(takes AssociationValues, "assoc_rec_set", "The values of a new association.", association_fields);

fn association_fields(t: &mut Table<(), AssociationValues>) {
    t.takes("comment", "Any text", |it, v| it.settings.push(Setting::Comment(v)));
    t.takes("defaultqos", "The QOS of a job that names none", |it, v| {
        it.settings.extend(if_named(v, |name| Setting::DefaultQos(Some(name))));
    });
    count!(t takes "grpjobs", GroupJobs, "Running jobs, with those beneath it");
    count!(t takes "grpjobsaccrue", GroupAccruing, "Jobs that age, with those beneath it");
    count!(t takes "grpsubmitjobs", GroupSubmitted, "All jobs, with those beneath it");
    tres!(t takes "grptres", Group, "In use at once, with those beneath it");
    tres!(t takes "grptresmins", GroupMinutes, "Minutes used, with those beneath it");
    tres!(t takes "grptresrunmins", GroupRunMinutes, "Minutes that running jobs have left");
    count!(t takes "grpwall", GroupWall, "Minutes of running, with those beneath it");
    count!(t takes "maxjobs", JobsPerUser, "One user's running jobs");
    count!(t takes "maxjobsaccrue", AccruingPerUser, "One user's jobs that age");
    count!(t takes "maxsubmitjobs", SubmittedPerUser, "All of one user's jobs");
    tres!(t takes "maxtresminsperjob", MinutesPerJob, "The minutes of one job");
    tres!(t takes "maxtresrunmins", RunMinutesPerUser, "Minutes that one user's jobs have left");
    tres!(t takes "maxtresperjob", PerJob, "For one job");
    tres!(t takes "maxtrespernode", PerNode, "For one job on one node");
    count!(t takes "maxwalldurationperjob", WallPerJob, "The minutes of one job");
    count!(t takes "minpriothresh", PriorityToReserve, "The priority that reserves resources");
    t.takes("parent", "The account above a new account: by default, root", |it, v| {
        it.settings.extend(if_named(v, Setting::Parent));
    });
    t.takes("priority", "Its part in a job's priority", |it, v| it.settings.extend(clearable(v, Setting::Priority)));
    t.takes("qoslevel", "The QOS that it may use. A + or a - adds to or takes from the parent's.", |it, v| {
        it.settings.extend(given_qos(v));
    });
    t.takes("fairshare", "Its shares, where 2147483647 is the parent's", |it, v| it.settings.push(given_shares(v)));
}
