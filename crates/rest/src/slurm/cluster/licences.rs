//! Licences and their use.

use http::Method;
use sluice_model::message::{LicenceView, Query, Reply};

use crate::shape::{Table, object};
use crate::slurm::freshness::Freshness;
use crate::{Call, NoParameters, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes.add((Method::GET, "licenses/"), "get_licenses", "List the licences", |call, NoParameters| list(call, None));
}

#[derive(Default)]
pub struct Licences {
    licences: Vec<LicenceView>,
    freshness: Freshness,
}

/// All of them, or the one of this name.
pub fn list(call: &mut Call, name: Option<&str>) -> Result<Licences, Problem> {
    let freshness = Freshness::ask(call)?;
    let pick = |reply| if let Reply::Licence(view) = reply { Some(view) } else { None };
    let mut licences: Vec<LicenceView> = call.clients.controller.collect(Query::Licences, pick)?;
    licences.retain(|licence| name.is_none_or(|name| *licence.name == *name));
    Ok(Licences { licences, freshness })
}

/// How many of the cluster's share are in use elsewhere.
pub fn deficit(licence: &LicenceView) -> u32 {
    licence.remote.as_ref().map_or(0, |(_, deficit)| *deficit)
}

pub fn free(licence: &LicenceView) -> u32 {
    licence.total.saturating_sub(licence.used).saturating_sub(deficit(licence))
}

object!(shows Licences, "openapi_licenses_resp", "The licences.", |t: &mut Table<Licences>| {
    t.shows_part("licenses", "The licences, by name", |it| &it.licences).required();
    t.shows("last_update", "The time of this answer", |it| it.freshness.last_update()).required();
});

object!(shows LicenceView, "license", "A licence, or one layer of a hierarchical resource.", fields);

fn fields(t: &mut Table<LicenceView>) {
    t.shows_part("LicenseName", "Its name", |it| &it.name);
    t.shows("Total", "How many the cluster has", |it| it.total);
    t.shows("Used", "How many jobs hold", |it| it.used);
    t.shows("Free", "How many are left", free);
    t.shows("Remote", "Whether accounting defines it", |it| it.remote.is_some());
    t.shows("Reserved", "How many the active reservations have", |it| it.reserved);
    t.shows("LastConsumed", "How many its server last said were in use", |it| {
        it.remote.as_ref().map(|(record, _)| record.last_consumed)
    });
    t.shows("LastDeficit", "How many of the cluster's are in use elsewhere", deficit);
    t.shows("LastUpdate", "When accounting's record last changed", |it| {
        it.remote.as_ref().map(|(record, _)| record.updated.seconds())
    });
}
