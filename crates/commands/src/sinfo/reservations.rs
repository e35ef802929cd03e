//! `sinfo --reservation`. Its layout is fixed.

use sluice_model::ReservationView;
use sluice_model::grammar::Padded;
use sluice_model::message::{Query, Reply};
use sluice_protocol::Client;
use sluice_rest::slurm::cluster::reservations::Reservations;

use super::options::Options;
use crate::console::{self, Failure, Output};

const HEADINGS: [&str; 6] = ["RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST"];

pub fn list(options: &Options, out: &mut Output) -> Result<(), Failure> {
    let settings = console::settings()?;
    let mut client = Client::new(&settings);
    options.report.repeat(&settings, out, |style, out| {
        let pick = |reply| if let Reply::Reservation(view) = reply { Some(*view) } else { None };
        let views: Vec<ReservationView> = client
            .collect(Query::Reservations, pick)
            .map_err(|error| Failure::plain(format_args!("slurm_load_reservations: {error}")))?;
        if let Some(structured) = options.structured {
            return structured.print(&settings, out, |call| Reservations::of(call, views));
        }
        if views.is_empty() {
            return writeln!(out, "No reservations in the system");
        }
        let width = views.iter().map(|view| view.reservation.name.chars().count()).fold(HEADINGS[0].len(), usize::max);
        let rows = views.iter().map(|view| {
            let [start, end] = [view.span.start, view.span.end].map(|time| style.time.format(time));
            let nodes = if view.nodes.is_empty() { "(null)".into() } else { view.nodes.to_string() };
            [
                view.reservation.name.to_string(),
                view.state().into(),
                start,
                end,
                Padded(view.span.length()).to_string(),
                nodes,
            ]
        });
        let heading = (!options.report.omits_heading).then(|| HEADINGS.map(String::from));
        heading.into_iter().chain(rows).try_for_each(|[name, state, start, end, length, nodes]| {
            writeln!(out, "{name:width$}  {state:>8}  {start:>19}  {end:>19}  {length:>11}  {nodes}")
        })
    })
}
