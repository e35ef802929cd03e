//! `slurmdbd`: the accounting daemon's command line.

use std::ffi::OsString;
use std::process::ExitCode;

use sluice_accounting::daemon::{self, Options};
use sluice_accounting::database::VERSION;
use sluice_daemon::Mode;
use sluice_model::Support;

use crate::console::{Failure, Output};
use crate::getopt::{Argument, Opt, Table};

#[derive(Default)]
pub struct Arguments {
    daemon: Options,
    only_checks_version: bool,
}

pub const TABLE: Table<Arguments> = Table::new(
    "slurmdbd",
    "",
    "Keep the history, associations and limits of clusters in a database.",
    &[
        Opt::flag("-D", "Stay in the foreground, and log to stderr too", |o| o.daemon.mode = Mode::Foreground),
        Opt::value("-n", "VALUE", "Run with this nice value", |o, value| {
            let invalid = |_| Failure::error(format_args!("Invalid option for -n option (nice value): {value}"));
            o.daemon.niceness = Some(value.parse().map_err(invalid)?);
            Ok(())
        }),
        Opt::inert(
            "-R",
            Argument::Optional("CLUSTERS"),
            "Rebuild the order of the associations",
            Support::Moot("an association stores only its parent"),
        ),
        Opt::flag("-s", "Work in the folder of the log file", |o| o.daemon.change_folder = true),
        Opt::flag("-u", "Only say whether the database needs converting; exit with 1 if so", |o| {
            o.only_checks_version = true;
        }),
        Opt::flag("-v", "Log more; may be repeated", |o| o.daemon.verbosity += 1),
    ],
);

pub fn main(args: Vec<OsString>) -> ExitCode {
    crate::daemon::main("slurmdbd", &TABLE, args, settle, |options| daemon::run(&options))
}

fn settle(arguments: Arguments, out: &mut Output) -> Result<Option<Options>, Failure> {
    if arguments.only_checks_version { check_version(out).map(|()| None) } else { Ok(Some(arguments.daemon)) }
}

fn check_version(out: &mut Output) -> Result<(), Failure> {
    let found = daemon::database_version().map_err(Failure::fatal)?;
    if found == VERSION {
        return writeln!(out, "Slurm Database already at the highest version '{VERSION}'. No conversion needed.");
    }
    writeln!(out, "Slurm Database current version '{found}' needs to be at '{VERSION}'. Conversion needed.")?;
    Err(Failure::silent(1))
}
