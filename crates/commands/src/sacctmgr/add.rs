//! `sacctmgr add`.

use sluice_model::accounting::admin::announce::{self, adds_nothing, value};
use sluice_model::accounting::admin::{Action, Criterion, Edit, Effect, Entity, Holder, Setting, Subject};

use super::clauses::{Clauses, Criteria, criteria};
use super::commands::{Run, dispatch, row};
use super::denial::explain;
use super::echo::{self, lines, nothing, section};
use super::session::Session;
use crate::console::{self, Failure, Output};
use crate::getopt::Value;
use crate::words::Keyword;

pub const ENTITIES: &[Keyword<Run>] = &[
    row("accounts", 1, "NAMES [Cluster=] [Parent=]", accounts),
    row("acct", 4, "The same as accounts", accounts),
    row("clusters", 2, "NAMES", |session, words| {
        perform(
            session,
            Entity::Cluster,
            &named(Entity::Cluster, words, &[Criterion::Cluster], "cluster")?,
            tell_clusters,
        )
    }),
    row("coordinators", 2, "Account=ACCOUNTS Names=USERS", coordinators),
    Keyword::refused("federation", 1, "NAME"),
    row("qos", 1, "NAMES", |session, words| {
        perform(session, Entity::Qos, &named(Entity::Qos, words, &[Criterion::Qos], "qos")?, tell_qos)
    }),
    row("resource", 1, "NAMES Count= [Server=] [Cluster= Allowed=]", licences),
    row("users", 1, "NAMES Account= [Cluster=] [Partition=]", users),
];

const NO_ENTITY: &str = "No valid entity in add command\n\
    Input line must include \"Account\", \"Cluster\", \"Coordinator\", \"Federation\", \"QOS\", \"Resource\", or \"User\"";

pub fn run(session: &mut Session, line: &[Value]) -> Result<(), Failure> {
    session.require_writing()?;
    dispatch(session, ENTITIES, line, NO_ENTITY)
}

type Tell = fn(&mut Output, &Clauses, &[Effect]) -> Result<(), Failure>;

fn perform(session: &mut Session, entity: Entity, clauses: &Clauses, tell: Tell) -> Result<(), Failure> {
    let edit = Edit::Add(entity, clauses.selection.clone(), clauses.settings.clone());
    session
        .perform(&edit, |out, outcome| tell(out, clauses, &outcome.map_err(|denial| explain(&denial, &edit, clauses))?))
}

fn named(entity: Entity, words: &[Value], criteria: Criteria, noun: &str) -> Result<Clauses, Failure> {
    let clauses = Clauses::of_add(entity, words, criteria)?;
    let has_name =
        criteria.first().is_some_and(|own| clauses.selection.values(*own).iter().any(|name| !name.is_empty()));
    if has_name { Ok(clauses) } else { Err(Failure::plain(format_args!(" Need name of {noun} to add."))) }
}

fn tell_clusters(out: &mut Output, clauses: &Clauses, effects: &[Effect]) -> Result<(), Failure> {
    for name in lines(effects, Action::AlreadyThere, echo::cluster) {
        writeln!(out, " This cluster {name} already exists.  Not adding.")?;
    }
    if adds_nothing(effects) {
        return Err(Failure::silent(1));
    }
    let added = lines(effects, Action::Added, |it| echo::cluster(it).map(|name| format!("Name           = {name}")));
    section(out, "Adding Cluster(s)", &added)?;
    write!(out, "{}", echo::cluster_settings(&clauses.settings))
}

fn accounts(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    let clauses = named(Entity::Account, words, &[Criterion::Account, Criterion::Cluster], "account")?;
    perform(session, Entity::Account, &clauses, |out, clauses, effects| {
        if adds_nothing(effects) {
            return write!(out, "{}", announce::associations(effects, " ")).and(Err(Failure::silent(1)));
        }
        write!(out, "{}", announce::accounts(effects, &clauses.settings))?;
        if clauses.settings.is_empty() {
            return Ok(());
        }
        write!(out, " Settings\n{}", echo::settings(Holder::Association, &clauses.settings))
    })
}

fn users(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    let criteria = &[Criterion::User, Criterion::Account, Criterion::Cluster, Criterion::Partition];
    let clauses = named(Entity::User, words, criteria, "user")?;
    let names_a_place =
        |it: &Setting| matches!(it, Setting::DefaultAccount(_) | Setting::Wckeys(_) | Setting::DefaultWckey(_));
    if !clauses.selection.has(Criterion::Account) && !clauses.settings.iter().any(names_a_place) {
        return Err(Failure::plain(" Need name of account or wckey to add."));
    }
    for user in clauses.selection.values(Criterion::User) {
        let is_known = || [user.to_string(), user.to_lowercase()].iter().any(|name| console::find_user(name).is_some());
        let question = format!("There is no uid for user '{user}'\nAre you sure you want to continue?");
        if !session.options.is_immediate && !is_known() && !session.ask(&question)? {
            return Err(Failure::silent(1));
        }
    }
    perform(session, Entity::User, &clauses, tell_users)
}

fn tell_users(out: &mut Output, clauses: &Clauses, effects: &[Effect]) -> Result<(), Failure> {
    if adds_nothing(effects) {
        let is_skipped = effects.iter().any(|it| it.action == Action::Skipped);
        write!(out, "{}", announce::associations(effects, ""))?;
        write!(out, "{}", if is_skipped { "" } else { "Request didn't affect anything\n" })?;
        return nothing(
            out,
            "Nothing added.\n\
             Make sure the accounts requested here have been added to the system/cluster. (sacctmgr add account...)",
        );
    }
    write!(out, "{}", announce::users(effects, &clauses.settings))?;
    match echo::settings(Holder::Association, &clauses.settings).as_str() {
        "" => Ok(()),
        settings => write!(out, " Non Default Settings\n{settings}"),
    }
}

fn coordinators(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    let clauses = Clauses::of_add(Entity::Coordinator, words, criteria::COORDINATORS)?;
    for (criterion, list) in [(Criterion::User, "a user"), (Criterion::Account, "an account")] {
        if !clauses.selection.has(criterion) {
            return Err(Failure::plain(format_args!(" You need to specify {list} list here.")));
        }
    }
    perform(session, Entity::Coordinator, &clauses, |out, clauses, _| {
        section(out, "Adding Coordinator User(s)", clauses.selection.values(Criterion::User))?;
        section(out, "To Account(s) and all sub-accounts", clauses.selection.values(Criterion::Account))
    })
}

fn tell_qos(out: &mut Output, clauses: &Clauses, effects: &[Effect]) -> Result<(), Failure> {
    let added = lines(effects, Action::Added, echo::qos);
    let Some(last) = added.last() else { return nothing(out, " Nothing new added.") };
    section(out, "Adding QOS(s)", &added)?;
    let description = value(&clauses.settings, "Description").unwrap_or(last.clone());
    write!(out, " Settings\n  Description    = {description}\n{}", echo::settings(Holder::Qos, &clauses.settings))
}

fn licences(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    let criteria = &[Criterion::Name, Criterion::Cluster, Criterion::Server, Criterion::Type];
    let clauses = named(Entity::Licence, words, criteria, "resource")?;
    if let Some(other) =
        clauses.selection.values(Criterion::Type).iter().find(|it| !crate::words::abbreviates(it, "License", 1))
    {
        return Err(Failure::plain(format_args!(" Unknown resource type: '{other}'\n Valid resources is License.")));
    }
    perform(session, Entity::Licence, &clauses, |out, clauses, effects| {
        let mut last = None;
        for effect in effects {
            let (licence, cluster) = match &effect.subject {
                Subject::Licence(licence) => (licence, None),
                Subject::LicenceShare(licence, cluster) => (licence, Some(cluster)),
                _ => continue,
            };
            write!(out, "{}", if last.is_none() { " Adding Resource(s)\n" } else { "" })?;
            if last.replace(licence).is_none_or(|earlier| earlier.id != licence.id) {
                writeln!(out, "  {}@{}", licence.name, licence.server)?;
            }
            if let Some((cluster, share)) = cluster.and_then(|cluster| licence.allowed.get_key_value(cluster)) {
                writeln!(out, "   Cluster - {cluster}\t{share}")?;
            }
        }
        let Some(it) = last else { return nothing(out, " Nothing new added.") };
        let settings = [
            ("Name", Some(it.name.to_string())),
            ("Server", Some(it.server.to_string())),
            ("Description", Some(it.description.to_string())),
            ("ServerType", it.server_type.as_ref().map(ToString::to_string)),
            ("Count", Some(it.count.to_string())),
            ("LastConsumed", value(&clauses.settings, "LastConsumed")),
            ("Flags", value(&clauses.settings, "Flags")),
            ("Type", Some("License".into())),
        ];
        let settings: Vec<_> =
            settings.into_iter().filter_map(|(key, value)| Some(format!("{key:15}= {}", value?))).collect();
        section(out, "Settings", &settings)
    })
}
