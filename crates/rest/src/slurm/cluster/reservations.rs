//! Reservations, as they are shown.

use std::time::Duration;

use http::Method;
use sluice_model::message::{Query, Reply};
use sluice_model::{Name, ReservationView};

use super::scope::{OneReservation, Since};
use super::{Retired, capped, reservation_flags};
use crate::shape::{Amount, Stream, Table, object};
use crate::slurm::freshness::Freshness;
use crate::{Call, Problem, Routes};

/// What Slurm shows for a reservation without `PURGE_COMP`.
const USUAL_PURGE_DELAY: Duration = Duration::from_mins(5);

pub(super) fn add_routes(routes: &mut Routes) {
    routes.add((Method::GET, "reservations/"), "get_reservations", "List the reservations", get_all).paged();
    routes.add((Method::GET, "reservation/{reservation_name}"), "get_reservation", "Show a reservation", get_one);
}

fn get_all(call: &mut Call, Since(scope): Since) -> Result<Reservations, Problem> {
    let freshness = scope.check_news(call, |last| last.reservations)?;
    let views = fetch(call)?;
    Ok(Reservations { reservations: call.list(views.into_iter().map(Ok))?, freshness })
}

fn get_one(call: &mut Call, OneReservation(scope): OneReservation) -> Result<Reservations, Problem> {
    let name = &scope.name;
    let freshness = scope.check_news(call, |last| last.reservations)?;
    let view = fetch(call)?.into_iter().find(|view| view.reservation.name == *name);
    let view = view.ok_or_else(|| super::absent("reservation", name))?;
    Ok(Reservations { reservations: call.list([Ok(view)].into_iter())?, freshness })
}

pub(super) fn fetch(call: &mut Call) -> Result<Vec<ReservationView>, Problem> {
    let pick = |reply| if let Reply::Reservation(view) = reply { Some(*view) } else { None };
    Ok(call.clients.controller.collect(Query::Reservations, pick)?)
}

#[derive(Default)]
pub struct Reservations {
    reservations: Stream<ReservationView>,
    freshness: Freshness,
}

impl Reservations {
    /// Those that a command has chosen.
    pub fn of(call: &mut Call, views: Vec<ReservationView>) -> Result<Self, Problem> {
        Ok(Self { reservations: call.list(views.into_iter().map(Ok))?, freshness: Freshness::ask(call)? })
    }
}

object!(shows Reservations, "openapi_reservation_resp", "Reservations.", |t: &mut Table<Reservations>| {
    t.shows_part("reservations", "The reservations, in order of creation", |it| &it.reservations).required();
    t.shows("last_update", "The time of this answer", |it| it.freshness.last_update()).required();
});

object!(shows ReservationView, "reservation_info", "A reservation.", fields);

fn fields(t: &mut Table<ReservationView>) {
    t.shows("accounts", "Who may use it, or with -, who may not", |it| {
        it.reservation.access.listed_accounts().join(",")
    });
    t.shows_blank::<String>("burst_buffer", "Always empty");
    t.shows("core_count", "How many cores it has", |it| capped(it.cores));
    t.shows("core_specializations", "Its cores on the nodes that it has in part", |it| {
        it.core_ids.iter().map(|(node, cores)| Cores(node.clone(), cores.without_strides())).collect::<Vec<_>>()
    });
    t.shows("end_time", "When it ends", |it| Amount::time(it.span.end));
    t.shows("features", "What its nodes must have", |it| it.reservation.features.as_ref().map(ToString::to_string));
    t.shows("flags", "Its flags", |it| reservation_flags::words_of(it.reservation.flags));
    t.shows("groups", "Whose members may use it", |it| it.reservation.access.listed_groups().join(","));
    t.shows_part("licenses", "Its licences", |it| &it.reservation.licences_as_typed);
    t.shows("max_start_delay", "Jobs that need no more seconds of warning than this may borrow it", |it| {
        it.reservation.max_start_delay.map(|delay| capped(delay.as_secs()))
    });
    t.shows_part("name", "Its name", |it| &it.reservation.name);
    t.shows("node_count", "How many nodes it has", |it| capped(it.nodes.len()));
    t.shows("node_list", "Its nodes", |it| it.nodes.to_string());
    t.shows_part("partition", "Where its nodes were chosen", |it| &it.reservation.partition);
    t.shows("purge_completed/time", "With PURGE_COMP, the seconds that it may be without jobs", |it| {
        Amount::Is(capped(it.reservation.purge_after.unwrap_or(USUAL_PURGE_DELAY).as_secs()))
    });
    t.shows("start_time", "When it begins", |it| Amount::time(it.span.start));
    t.shows_blank::<Retired<Amount<u32>>>("watts", "Always empty");
    t.shows("tres", "Its trackable resources", |it| it.tres().join(","));
    t.shows("users", "Who may use it, or with -, who may not", |it| it.reservation.access.listed_users().join(","));
}

struct Cores(Name, String);

object!(shows Cores, "reservation_core_spec", "A reservation's cores on one node.", |t: &mut Table<Cores>| {
    t.shows_part("node", "The node", |it| &it.0);
    t.shows_part("core", "The numbers of the cores", |it| &it.1);
});
