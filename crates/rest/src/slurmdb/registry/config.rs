//! `config`: the whole registry, out of one database and into another.

use http::Method;
use sluice_model::accounting::admin::{Scope, Selection};

use super::Query;
use super::accounts::{self, Accounts, GivenAccount};
use super::associations::{self, Associations, GivenAssociation};
use super::clusters::{self, Clusters, GivenCluster};
use super::edits::{self, Done, gather};
use super::kinds::{self, KindList};
use super::qos::{self, GivenQos, QosList};
use super::users::{self, GivenUser, Users};
use super::wckeys::{self, GivenWckey, Wckeys};
use crate::shape::{Table, object};
use crate::slurmdb::history::instances::FoundInstance;
use crate::slurmdb::tres::GivenTres;
use crate::{Call, NoParameters, Problem, Routes};

pub fn add_routes(routes: &mut Routes) {
    routes.add((Method::GET, "config"), "get_config", "Show the whole registry", get);
    routes.add_with_body((Method::POST, "config"), "post_config", "Add or change any part of the registry", post);
}

/// Associations come with only their own values, so that what is inherited here is inherited where they are posted.
fn get(call: &mut Call, _: NoParameters) -> Result<Config, Problem> {
    let with = |scope| Query::from(Selection { scope, ..Selection::default() });
    Ok(Config {
        clusters: clusters::list(call, Query::default())?,
        tres: kinds::list(call, Query::default())?,
        accounts: accounts::list(call, Query::default())?,
        users: users::list(call, with(Scope::ASSOCIATIONS | Scope::COORDINATORS))?,
        qos: qos::list(call, Query::default())?,
        wckeys: wckeys::list(call, Query::default())?,
        associations: associations::list(call, with(Scope::OWN_VALUES | Scope::RAW_QOS))?,
    })
}

fn post(call: &mut Call, _: NoParameters, mut given: GivenConfig) -> Result<Done, Problem> {
    kinds::require_known(call, &given.tres)?;
    qos::name_by_id(call, &mut given.qos)?;
    let mut entries = Vec::new();
    gather(given.qos, &mut entries)?;
    gather(given.clusters, &mut entries)?;
    gather(given.accounts, &mut entries)?;
    gather(given.users, &mut entries)?;
    gather(given.associations, &mut entries)?;
    gather(given.wckeys, &mut entries)?;
    edits::put(call, entries)
}

#[derive(Default)]
struct Config {
    clusters: Clusters,
    tres: KindList,
    accounts: Accounts,
    users: Users,
    qos: QosList,
    wckeys: Wckeys,
    associations: Associations,
}

#[derive(Default)]
struct GivenConfig {
    clusters: Vec<GivenCluster>,
    tres: Vec<GivenTres>,
    accounts: Vec<GivenAccount>,
    users: Vec<GivenUser>,
    qos: Vec<GivenQos>,
    wckeys: Vec<GivenWckey>,
    associations: Vec<GivenAssociation>,
}

object!(shows Config, takes GivenConfig, "openapi_slurmdbd_config_resp", "The whole registry.", fields);

fn fields(t: &mut Table<Config, GivenConfig>) {
    t.shows_part("clusters", "Clusters", |it| &it.clusters.0).and_takes(|it, v| it.clusters = v);
    t.shows_part("tres", "Kinds of trackable resource", |it| &it.tres.0).and_takes(|it, v| it.tres = v);
    t.shows_part("accounts", "Accounts", |it| &it.accounts.0).and_takes(|it, v| it.accounts = v);
    t.shows_part("users", "Users", |it| &it.users.0).and_takes(|it, v| it.users = v);
    t.shows_part("qos", "Qualities of service", |it| &it.qos.0).and_takes(|it, v| it.qos = v);
    t.shows_part("wckeys", "Wckeys", |it| &it.wckeys.0).and_takes(|it, v| it.wckeys = v);
    t.shows_part("associations", "Associations, with only their own values", |it| &it.associations.0)
        .and_takes(|it, v| it.associations = v);
    t.shows_blank::<Vec<FoundInstance>>("instances", "Always empty");
}
