//! The command line of `sluice` itself.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand, value_parser};

use crate::console::{self, Failure};
use crate::{bench, check, faults, import, insight, link, manuals, simulate, state, up};

/// A cluster workload manager that replaces Slurm 25.05
#[derive(Parser)]
#[command(name = "sluice", version, after_help = slurm_commands())]
struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Start a private cluster on this machine, to stay or for one command
    Up {
        /// How many nodes, each with all of this machine's CPUs and memory [default: as last time, or 1]
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(up::MAX_NODES)))]
        nodes: Option<u32>,
        /// What is accounted for [default: as last time, or history]
        #[arg(long, value_name = "WHAT", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
        accounting: Option<up::Accounting>,
        /// Run this in a cluster of its own, which is removed when it ends
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Stop the private cluster; its queue is kept, and running jobs go on
    Down,
    /// Hold the cluster of `sluice up -- COMMAND` until standard input closes
    #[command(hide = true)]
    Keep { nodes: u32, accounting: up::Accounting },
    /// Say why a job waits or has ended, or why a node is as it is
    Why(insight::why::Arguments),
    /// Wait until jobs have ended, and exit with the highest of their statuses
    Wait(insight::wait::Arguments),
    /// Print jobs' changes of state as they happen
    Watch(insight::watch::Arguments),
    /// Show a job's output
    Logs(insight::logs::Arguments),
    /// Compare what jobs asked for with what they used, and suggest a request
    Efficiency(insight::efficiency::Arguments),
    /// Print a link that signs you in to the dashboard, once and within five minutes
    Dashboard(insight::dashboard::Arguments),
    /// Read a site's configuration, and report its faults and what Sluice will not act on
    Check {
        /// [default: the slurm.conf that the commands would use]
        file: Option<PathBuf>,
    },
    /// Copy Slurm's accounting database into Sluice's; it can be run again
    Import(import::Arguments),
    /// Replay a trace of jobs through the scheduler, to try a policy out
    Simulate(simulate::Arguments),
    /// Measure a controller on this machine, with emulated nodes and clients
    Bench(bench::Arguments),
    /// Run seeds of the fault simulation
    #[command(hide = true)]
    Faults(faults::Arguments),
    /// Show, back up, restore or move the controller's state
    State(state::Arguments),
    /// Print the server_pin by which clients that have only a token know the daemons
    Pin {
        /// The file that server_key names in AuthAltParameters
        file: PathBuf,
    },
    /// Answer pam_slurm_adopt.so about a login
    #[command(hide = true)]
    Adopt { service: String, user: String, pid: i32, options: Vec<String> },
    /// Make the links sbatch, srun, slurmctld and so on in a folder, and put spank.h and pam_slurm_adopt.so beside it
    Link {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Write the manual pages into man1 and man8 of a folder
    Manuals {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print the script by which bash completes every command
    Completion,
}

fn slurm_commands() -> String {
    let names: Vec<_> = crate::COMMANDS.iter().map(|(name, _)| *name).collect();
    format!("Slurm's commands run through their links, or as in `sluice sbatch job.sh`:\n  {}", names.join(" "))
}

pub fn main(args: Vec<OsString>) -> ExitCode {
    let Arguments { action } = Arguments::parse_from(["sluice".into()].into_iter().chain(args));
    console::run("sluice", |out| match action {
        Action::Up { nodes, accounting, command } => match command.split_first() {
            Some((program, args)) => up::run(nodes.unwrap_or(1), accounting.unwrap_or_default(), program, args),
            None => up::up(nodes, accounting, out),
        },
        Action::Down => up::down(out),
        Action::Keep { nodes, accounting } => up::keep(nodes, accounting, out),
        Action::Why(arguments) => insight::why::why(&arguments, out),
        Action::Wait(arguments) => insight::wait::wait(&arguments, out),
        Action::Watch(arguments) => insight::watch::watch(arguments, out),
        Action::Logs(arguments) => insight::logs::logs(&arguments, out),
        Action::Efficiency(arguments) => insight::efficiency::efficiency(arguments, out),
        Action::Dashboard(arguments) => insight::dashboard::dashboard(arguments, out),
        Action::Check { file } => check::check(file, out),
        Action::Import(arguments) => import::import(arguments, out),
        Action::Simulate(arguments) => simulate::simulate(&arguments, out),
        Action::Bench(arguments) => bench::bench(&arguments, out),
        Action::Faults(arguments) => faults::faults(&arguments, out),
        Action::State(arguments) => state::state(arguments, out),
        Action::Pin { file } => writeln!(out, "{}", sluice_protocol::server_pin(&file).map_err(Failure::error)?),
        Action::Link { folder } => link::link(&folder).map(|()| link::add_companions(&folder)).map_err(Failure::error),
        Action::Adopt { service, user, pid, options } => {
            out.bytes(sluice_node::adoption::judge(&service, &user, pid, &options).as_bytes())
        }
        Action::Manuals { folder } => manuals::pages::write(Arguments::command(), &folder),
        Action::Completion => out.bytes(&manuals::completion::script(Arguments::command())),
    })
}
