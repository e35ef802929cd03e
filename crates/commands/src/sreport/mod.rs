//! `sreport`: who used how much of a cluster, from its arguments or a line at a time.

mod charges;
mod commands;
mod conditions;
mod jobs;
mod options;
mod page;
mod reservations;
mod units;
mod utilization;

use std::ffi::OsString;
use std::process::ExitCode;

use conditions::Conditions;
use options::Options;
pub use options::TABLE;
use sluice_model::accounting::{Period, ReportItem, ReportRequest};
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::{Name, TresKind};
use sluice_protocol::AccountingClient;

use crate::console::{self, Failure, Output};
use crate::getopt::Value;
use crate::interactive::{self, Shell};

struct Session<'a> {
    options: Options,
    out: &'a mut Output,
    has_quit: bool,
}

/// The answer to one request.
#[derive(Default)]
struct Found {
    /// Those that `--tres` names. `None` without it.
    kinds: Option<Vec<TresKind>>,
    clusters: Vec<(Name, Vec<ReportItem>)>,
}

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sreport", |out| {
        let (options, words) = TABLE.parse(args)?;
        let words: Vec<_> = words.into_iter().map(Value::from).collect();
        let mut session = Session { options, out, has_quit: false };
        if words.is_empty() { interactive::run(&mut session) } else { session.run(&words) }
    })
}

impl Shell for Session<'_> {
    const NAME: &'static str = "sreport";

    fn out(&mut self) -> &mut Output {
        self.out
    }

    fn has_quit(&self) -> bool {
        self.has_quit
    }

    fn run(&mut self, words: &[Value]) -> Result<(), Failure> {
        commands::run(self, words)
    }
}

impl Session<'_> {
    fn ask(&self, conditions: &Conditions, request: impl FnOnce(Period) -> ReportRequest) -> Result<Found, Failure> {
        let settings = console::settings()?;
        let mut clusters = [&self.options.clusters[..], &conditions.clusters[..]].concat();
        if self.options.all_clusters || conditions.all_clusters || clusters.iter().any(|name| **name == *"all") {
            clusters.clear();
        } else if clusters.is_empty() {
            clusters.push(settings.cluster_name.to_lowercase().into());
        }
        let request = Request::Report(request(Period { clusters, window: conditions.window }));
        let pick = |reply| if let Reply::Report(item) = reply { Some(item) } else { None };
        let items: Vec<_> =
            AccountingClient::new(&settings).collect(&request, pick).map_err(crate::history::failure)?;
        let mut found = Found::default();
        for item in items {
            match (item, found.clusters.last_mut()) {
                (ReportItem::Kinds(known), _) => found.kinds = self.options.kinds_among(known)?,
                (ReportItem::Cluster(name), _) => found.clusters.push((name, Vec::new())),
                (item, Some((_, items))) => items.push(item),
                (_, None) => {}
            }
        }
        Ok(found)
    }
}

impl Found {
    fn kinds_or_cpu(&self) -> &[TresKind] {
        self.kinds.as_deref().unwrap_or(&[TresKind::Cpu])
    }
}

/// The commands and reports, for the manuals.
pub fn keyword_listings() -> Vec<crate::getopt::Listing> {
    use crate::words::listing;
    vec![
        listing("sreport COMMAND", commands::COMMANDS),
        listing("sreport cluster", commands::CLUSTER),
        listing("sreport job", commands::JOB),
        listing("sreport reservation", commands::RESERVATION),
        listing("sreport user", commands::USER),
    ]
}
