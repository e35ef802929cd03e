//! `sprio`: the factors that make up the priorities of waiting jobs.

mod columns;
mod options;

use std::ffi::OsString;
use std::process::ExitCode;
use std::rc::Rc;

use sluice_config::Settings;
use sluice_model::message::{PriorityView, Query, Reply};
use sluice_protocol::Client;

use self::columns::{CATALOG, Row};
use self::options::Options;
pub use self::options::TABLE;
use crate::columns::{Layout, Order, Style};
use crate::console::{self, Failure};

const NO_FACTORS: &str =
    "You are not running a supported priority plugin\n(priority/basic).\nOnly 'priority/multifactor' is supported.";

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sprio", |out| {
        let options = Options::parse(args)?;
        let settings = console::settings()?;
        options.report.clusters.iter().try_for_each(|name| console::require_this_cluster(&settings, name))?;
        let weights = Rc::new(settings.multifactor.clone().ok_or_else(|| Failure::plain(NO_FACTORS))?);
        let format = options.format(&weights);
        options.report.describe(&format, options.sort());
        let layout = Layout::parse(&format, &CATALOG)?;
        layout.unknown.iter().for_each(|it| console::error(format_args!("Invalid job format specification: {it}")));
        let order = Order::parse(options.sort(), &CATALOG);
        if let Some(letter) = order.unknown.first() {
            return Err(Failure::error(format_args!("Invalid sort specification: {letter}")));
        }
        let rows = match options.shows_weights {
            true => vec![Row::Weights(weights)],
            false => fetch(&options, &settings)?.into_iter().map(|view| Row::Job(view, weights.clone())).collect(),
        };
        options.report.print_table(&layout, &order.sort(rows), &Style::default(), out)
    })
}

fn fetch(options: &Options, settings: &Settings) -> Result<Vec<PriorityView>, Failure> {
    let Some(filter) = options.filter() else { return Ok(Vec::new()) };
    let pick = |reply| if let Reply::Priority(view) = reply { Some(*view) } else { None };
    let views = Client::new(settings).collect(Query::Priorities(filter), pick);
    views.map_err(|error| Failure::plain(format_args!("Couldn't get priority factors from controller: {error}")))
}
