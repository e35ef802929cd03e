//! `scrun`: an OCI runtime whose containers are jobs.
//!
//! `create` leaves a `salloc` behind, which is the container's process to its caller. That runs the [`anchor`], which
//! stages the bundle, waits for `start`, and runs the container with `srun`.

mod anchor;
mod bundle;
mod create;
mod record;
mod staging;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;

use sluice_model::Support;
use sluice_model::grammar::Signal;
use sluice_model::message::{Change, JobFilter, JobVerb, SignalTarget};
use sluice_protocol::Client;

use self::record::{Record, Status};
use crate::console::{self, Failure, Output};
use crate::getopt::{Applied, Argument, Opt, Table};

const AS_THE_SITE_SAYS: Support = Support::Moot("oci.conf says how the node runs the container");
const ON_STDERR: Support = Support::Moot("what scrun has to say goes to standard error");

#[derive(Default)]
pub struct Options {
    root: Option<PathBuf>,
    config_file: Option<PathBuf>,
    bundle: Option<PathBuf>,
    console_socket: Option<PathBuf>,
    pid_file: Option<PathBuf>,
}

macro_rules! path {
    ($names:literal, $field:ident, $help:literal) => {
        Opt::value($names, "PATH", $help, |o, v| {
            o.$field = Some(std::path::absolute(v.as_os_str()).map_err(failed)?);
            Ok(())
        })
    };
}

pub const TABLE: Table<Options> = Table::new(
    "scrun",
    "create|start|state|kill|delete ID [SIGNAL]",
    "Run an OCI container as a job, in place of runc or crun.",
    &[
        path!("-f", config_file, "The slurm.conf to use"),
        path!("--root", root, "The folder of the containers' state"),
        path!("-b --bundle", bundle, "For create: the bundle, if not this folder"),
        path!("--console-socket", console_socket, "For create: send the container's terminal here"),
        path!("--pid-file", pid_file, "For create: write the pid of the container's process here"),
        Opt::inert("--force", Argument::None, "For delete", Support::Moot("a delete always ends the job")),
        Opt::inert("-a --all", Argument::None, "For kill", Support::Moot("a signal always reaches every process")),
        Opt::inert("--cgroup-manager", Argument::Required("NAME"), "Who makes cgroups", AS_THE_SITE_SAYS),
        Opt::inert("--systemd-cgroup", Argument::None, "Let systemd make cgroups", AS_THE_SITE_SAYS),
        Opt::inert("--rootless", Argument::Optional("BOOL"), "Run without root", AS_THE_SITE_SAYS),
        Opt::inert("--no-pivot", Argument::None, "Use no pivot_root", AS_THE_SITE_SAYS),
        Opt::inert("--no-new-keyring", Argument::None, "Make no keyring", AS_THE_SITE_SAYS),
        Opt::inert("--preserve-fds", Argument::Required("N"), "Pass descriptors on", AS_THE_SITE_SAYS),
        Opt::inert("--log", Argument::Required("FILE"), "Log to this file", ON_STDERR),
        Opt::inert("--log-format", Argument::Required("FORMAT"), "Log as text or JSON", ON_STDERR),
        Opt::inert("-v --debug", Argument::None, "Log more", ON_STDERR),
    ],
);

fn failed(error: std::io::Error) -> Failure {
    Failure::error(sluice_model::describe(&error))
}

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("scrun", |out| {
        let (options, operands) = TABLE.parse(args)?;
        let words: Vec<_> = operands.iter().map(|word| word.to_string_lossy()).collect();
        let [operation, id, rest @ ..] = &words[..] else { return Err(Failure::plain(TABLE.usage().trim_end())) };
        let folder = Record::folder(options.root.clone(), id)?;
        match (&**operation, rest) {
            ("create", []) => create::create(&options, id, folder),
            (create::DETACH, []) => create::detach(&Record::read(folder)?),
            (anchor::OPERATION, []) => anchor::run(Record::read(folder)?),
            (operation, rest) => {
                operate(operation, rest.first().map(|it| &**it), &Record::read(folder)?, &options, out)
            }
        }
    })
}

fn operate(operation: &str, signal: Option<&str>, record: &Record, options: &Options, out: &mut Output) -> Applied {
    let order = |verb| {
        let settings = sluice_protocol::configless::settings(options.config_file.as_deref()).map_err(Failure::error)?;
        let filter = record.job().map(|job| JobFilter { jobs: vec![job.into()], ..JobFilter::default() });
        filter.map_or(Ok(()), |it| {
            Client::new(&settings).change(Change::Control(it, verb)).map(drop).map_err(Failure::error)
        })
    };
    match (operation, record.status()) {
        ("state", _) => writeln!(out, "{:#}", record.oci_state()),
        ("start", Status::Created) => anchor::start(record),
        ("kill", Status::Created) => order(JobVerb::Cancel),
        ("kill", Status::Running) => {
            let signal = signal.map_or(Ok(Signal::TERM), str::parse).map_err(Failure::error)?;
            order(JobVerb::Signal(signal, SignalTarget::Steps))
        }
        ("start" | "kill", status) => Err(Failure::error(format_args!("the container is {}", status.name()))),
        ("delete", Status::Stopped) => record.remove(),
        ("delete", _) => order(JobVerb::Cancel).and_then(|()| record.remove()),
        _ => Err(Failure::error(format_args!("there is no operation {operation}"))),
    }
}

/// This program, as one of Slurm's commands.
fn own_command(command: &str) -> Result<std::process::Command, Failure> {
    let mut own = std::process::Command::new(std::env::current_exe().map_err(failed)?);
    own.arg0("sluice").arg(command);
    Ok(own)
}
