//! `slurmctld`: the controller's command line.

use std::ffi::OsString;
use std::process::ExitCode;

use sluice_controller::{Options, SavedState};
use sluice_daemon::Mode;

use crate::console::Failure;
use crate::getopt::{Opt, Table};

pub const TABLE: Table<Options> = Table::new(
    "slurmctld",
    "",
    "Keep the cluster's queue, and decide which job runs where.",
    &[
        Opt::flag("-c", "Start with no jobs and no node states; running jobs are killed", |o| {
            o.saved_state = SavedState::Nothing;
        }),
        Opt::flag("-D", "Stay in the foreground, and log to stderr too", |o| o.mode = Mode::Foreground),
        Opt::value("-f", "FILE", "Read this slurm.conf", |o, file| {
            o.config_file = Some(file.as_os_str().into());
            Ok(())
        }),
        Opt::flag("-i", "Skip saved records that are damaged", |o| o.skips_damage = true),
        Opt::value("-L", "FILE", "Log to this file", |o, file| {
            o.log_file = Some(file.as_os_str().into());
            Ok(())
        }),
        Opt::value("-n", "VALUE", "Run with this nice value", |o, value| {
            let invalid = |_| Failure::error(format_args!("Invalid option for -n option (nice value): {value}"));
            o.niceness = Some(value.parse().map_err(invalid)?);
            Ok(())
        }),
        Opt::flag("-r", "Take up the saved jobs and node states (the default)", |o| o.saved_state = SavedState::Jobs),
        Opt::flag("-R", "Also keep what scontrol changed of partitions and nodes", |o| {
            o.saved_state = SavedState::Everything;
        }),
        Opt::flag("-s", "Work in the folder of the log file", |o| o.change_folder = true),
        Opt::flag("--systemd", "Stay in the foreground, as a service", |o| o.mode = Mode::Foreground),
        Opt::flag("-v", "Log more; may be repeated", |o| o.verbosity += 1),
    ],
);

pub fn main(args: Vec<OsString>) -> ExitCode {
    crate::daemon::main("slurmctld", &TABLE, args, |options, _| Ok(Some(options)), sluice_controller::run)
}
