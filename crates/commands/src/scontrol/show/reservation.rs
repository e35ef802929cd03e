//! `show reservation`.

use sluice_model::ReservationView;
use sluice_model::grammar::Padded;
use sluice_model::message::{Query, Reply};
use sluice_rest::slurm::cluster::reservations::Reservations;

use super::Style;
use super::record::{NULL, Record};
use crate::console::Failure;
use crate::getopt::Value;
use crate::scontrol::session::Session;

pub fn show(session: &mut Session, name: Option<&Value>) -> Result<(), Failure> {
    let pick = |reply| if let Reply::Reservation(view) = reply { Some(*view) } else { None };
    let found = session.collect(Query::Reservations, pick)?;
    let mut views = found.map_err(|error| session.failed("slurm_load_reservations error", &error))?;
    views.retain(|view| name.is_none_or(|name| *view.reservation.name == **name));
    if let Some(structured) = session.options.structured {
        return session.print(structured, |call| Reservations::of(call, views));
    }
    let style = Style::new(&session.options);
    match name {
        Some(name) if views.is_empty() => session.not_found("Reservation", name),
        None if views.is_empty() => session.remark("No reservations in the system"),
        _ => views.iter().try_for_each(|view| record(view, &style).print(session.out)),
    }
}

fn record(view: &ReservationView, style: &Style) -> Record {
    let (reservation, access) = (&view.reservation, &view.reservation.access);
    let mut record = Record::new(style.layout);
    record.pair("ReservationName", &reservation.name).pair("StartTime", style.times.format(view.span.start));
    record.pair("EndTime", style.times.format(view.span.end)).pair("Duration", Padded(view.span.length()));
    record.line().pair_or("Nodes", (!view.nodes.is_empty()).then_some(&view.nodes), NULL);
    record.pair("NodeCnt", view.nodes.len()).pair("CoreCnt", view.cores);
    record.pair_or("Features", reservation.features.as_ref(), NULL);
    record.pair_or("PartitionName", reservation.partition.as_ref(), NULL).pair("Flags", view.flags());
    for (node, cores) in &view.core_ids {
        record.line().blank().blank().pair("NodeName", node).pair("CoreIDs", cores.without_strides());
    }
    record.line().list_or("TRES", &view.tres(), NULL);
    record.line().list_or("Users", &access.listed_users(), NULL);
    record.list_or("Groups", &access.listed_groups(), NULL);
    record.list_or("Accounts", &access.listed_accounts(), NULL);
    record.pair_or("Licenses", reservation.licences_as_typed.as_ref(), NULL);
    record.pair("State", view.state()).pair("BurstBuffer", NULL);
    record.line().pair_or("MaxStartDelay", reservation.max_start_delay.map(Padded), NULL);
    if let Some(comment) = &reservation.comment {
        record.line().text("Comment", comment);
    }
    record
}
