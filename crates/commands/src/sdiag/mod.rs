//! `sdiag`: what the controller and its scheduler have been doing.

mod report;

use std::ffi::OsString;
use std::process::ExitCode;

use sluice_model::message::{Query, Reply};
use sluice_model::{Cause, Name};
use sluice_protocol::{Client, ClientError};
use sluice_rest::slurm::cluster::diag;

use self::report::Ranking;
use crate::console::{self, Failure, Output};
use crate::getopt::{Opt, Table};
use crate::structured::{self, Structured};

const FAILURE_STATUS: u8 = 255;

#[derive(Default)]
pub struct Options {
    structured: Option<Structured>,
    resets: bool,
    ranking: Ranking,
    cluster: Option<Name>,
}

pub const TABLE: Table<Options> = Table::new(
    "sdiag",
    "",
    "Show the statistics of the controller and its scheduler.",
    &[
        Opt::flag("-a --all", "Show the statistics, which is the default", |o| o.resets = false),
        Opt::value(
            "-M --cluster --clusters",
            "NAME",
            "The cluster to ask, which has to be this one",
            |o: &mut Options, v| {
                o.cluster = Some(Name::from(&**v));
                Ok(())
            },
        )
        .env("SLURM_CLUSTERS"),
        Opt::optional("--json", "PARSER", "Print JSON", |o, v| structured::json(&mut o.structured, v)),
        Opt::flag("-r --reset", "Set the counters to 0, as an operator", |o| o.resets = true),
        Opt::flag("-i --sort-by-id", "List the calls by the number of their type or user", |o| o.ranking = Ranking::Id),
        Opt::flag("-t --sort-by-time", "List the calls by their total time", |o| o.ranking = Ranking::TotalTime),
        Opt::flag("-T --sort-by-time2", "List the calls by their mean time", |o| o.ranking = Ranking::MeanTime),
        Opt::optional("--yaml", "PARSER", "Print YAML", |o, v| structured::yaml(&mut o.structured, v)),
    ],
);

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sdiag", |out| {
        // As in Slurm, operands are passed over.
        let (options, _) = TABLE.parse(args)?;
        let settings = console::settings()?;
        options.cluster.iter().try_for_each(|name| console::require_this_cluster(&settings, name))?;
        let client = Client::new(&settings);
        match options.structured {
            _ if options.resets => reset(client, out),
            Some(structured) => structured.print(&settings, out, diag::ask),
            None => show(client, options.ranking, out),
        }
    })
}

fn failure(call: &str, error: ClientError) -> Failure {
    let cause = match error {
        ClientError::Refused(refusal) if refusal.cause == Cause::InvalidUser => Cause::AccessDenied.to_string(),
        error => error.to_string(),
    };
    Failure::plain(format_args!("{call}: {cause}")).with_status(FAILURE_STATUS)
}

fn reset(mut client: Client, out: &mut Output) -> Result<(), Failure> {
    let done: Result<(), _> = client.collect(Query::ResetStatistics, |_| None::<()>);
    done.map_err(|error| failure("slurm_reset_statistics", error))?;
    writeln!(out, "Reset scheduling statistics")
}

fn show(mut client: Client, ranking: Ranking, out: &mut Output) -> Result<(), Failure> {
    let pick = |reply| if let Reply::Statistics(statistics) = reply { Some(*statistics) } else { None };
    let all: Vec<_> =
        client.collect(Query::Statistics, pick).map_err(|error| failure("slurm_get_statistics", error))?;
    all.iter().try_for_each(|statistics| report::write(statistics, ranking, out))
}
