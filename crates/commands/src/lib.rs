//! Internal to Sluice: one module for each command.
//!
//! One binary answers to every name, through a link (`sbatch ...`) or by its first argument (`sluice sbatch ...`).

mod allocation;
mod bench;
mod check;
mod columns;
#[cfg(test)]
mod compatibility;
pub mod console;
mod daemon;
mod faults;
mod fields;
pub mod getopt;
mod history;
mod import;
mod insight;
mod interactive;
mod job_options;
mod link;
mod manuals;
mod sacct;
mod sacctmgr;
mod sackd;
mod salloc;
mod sattach;
mod sbatch;
mod sbcast;
mod scancel;
mod scontrol;
mod scrontab;
mod scrun;
mod sdiag;
mod seff;
mod simulate;
mod sinfo;
mod sluice;
mod slurmctld;
mod slurmd;
mod slurmdbd;
mod slurmrestd;
mod slurmstepd;
mod sprio;
mod squeue;
mod sreport;
mod srun;
mod sshare;
mod sstat;
pub mod state;
mod strigger;
mod structured;
pub mod tasks;
mod up;
mod usage;
mod words;
mod x11;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

/// Takes the arguments without the program's name.
type Main = fn(Vec<OsString>) -> ExitCode;

/// Slurm's commands and daemons, in alphabetical order. `sluice link` makes a link for each.
const COMMANDS: &[(&str, Main)] = &[
    ("sacct", sacct::main),
    ("sacctmgr", sacctmgr::main),
    ("sackd", sackd::main),
    ("salloc", salloc::main),
    ("sattach", sattach::main),
    ("sbatch", sbatch::main),
    ("sbcast", sbcast::main),
    ("scancel", scancel::main),
    ("scontrol", scontrol::main),
    ("scrontab", scrontab::main),
    ("scrun", scrun::main),
    ("sdiag", sdiag::main),
    ("seff", seff::main),
    ("sinfo", sinfo::main),
    ("slurmctld", slurmctld::main),
    ("slurmd", slurmd::main),
    ("slurmdbd", slurmdbd::main),
    ("slurmrestd", slurmrestd::main),
    ("slurmstepd", slurmstepd::main),
    ("sprio", sprio::main),
    ("squeue", squeue::main),
    ("sreport", sreport::main),
    ("srun", srun::main),
    ("sshare", sshare::main),
    ("sstat", sstat::main),
    ("strigger", strigger::main),
];

pub fn find(name: &OsStr) -> Option<Main> {
    COMMANDS.iter().find(|(known, _)| name == *known).map(|(_, main)| *main)
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let mut args = std::env::args_os();
    let program = args.next().unwrap_or_default();
    let mut args: Vec<_> = args.collect();
    if let Some(main) = Path::new(&program).file_name().and_then(find) {
        return main(args);
    }
    match args.first().and_then(|name| find(name)) {
        Some(main) => main(args.split_off(1)),
        None if args.first().is_some_and(|word| word == sluice_lua::WORKER_COMMAND) => sluice_lua::serve(),
        None => sluice::main(args),
    }
}
