//! `sackd`: the command line of the daemon for login hosts.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use sluice_daemon::Mode;
use sluice_model::Support::Moot;
use sluice_node::sackd::{self, Options};

use crate::getopt::Argument::Required;
use crate::getopt::{Opt, Table, Value};

pub const TABLE: Table<Options> = Table::new(
    "sackd",
    "",
    "Vouch for this host's users under auth/slurm, and keep a copy of the controller's configuration.",
    &[
        Opt::value(
            "--ca-cert-file",
            "FILE",
            "Fetch only from a controller that this authority has certified",
            |o, file| {
                o.fetching.authority = Some(absolute(file));
                Ok(())
            },
        ),
        Opt::value(
            "--conf-server",
            "HOST[:PORT],...",
            "Fetch the configuration from the first that answers",
            |o, list| {
                o.fetching.servers = Some(list.to_string());
                Ok(())
            },
        ),
        Opt::flag("-D", "Stay in the foreground, and log to stderr", |o| o.mode = Mode::Foreground),
        Opt::flag("--disable-reconfig", "Do not fetch again when the controller is reconfigured", |o: &mut Options| {
            o.ignores_reconfiguration = true;
        })
        .env("SACKD_DISABLE_RECONFIG"),
        Opt::value("-f", "FILE", "Read this slurm.conf", |o, file| {
            o.config_file = Some(absolute(file));
            Ok(())
        }),
        Opt::value("--jwks-file", "FILE", "Read this in place of slurm.jwks", |o, file| {
            o.fetching.key_files.set = Some(absolute(file));
            Ok(())
        }),
        Opt::value("--key-file", "FILE", "Read this in place of slurm.key", |o, file| {
            o.fetching.key_files.single = Some(absolute(file));
            Ok(())
        }),
        Opt::inert("--port", Required("PORT"), "Hear of new files there", Moot("sackd calls the controller")),
        Opt::flag("--systemd", "Stay in the foreground, as a service", |o| o.mode = Mode::Foreground),
        Opt::flag("-v", "Log more; may be repeated", |o| o.verbosity += 1),
    ],
);

/// It is read again after the daemon has changed its folder.
fn absolute(file: &Value) -> PathBuf {
    std::path::absolute(file.as_os_str()).unwrap_or_else(|_| file.as_os_str().into())
}

pub fn main(args: Vec<OsString>) -> ExitCode {
    crate::daemon::main("sackd", &TABLE, args, |options, _| Ok(Some(options)), sackd::run)
}
