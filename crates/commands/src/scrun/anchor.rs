//! The process that a container has within its allocation.

use std::io::{IsTerminal, Read, Write, stdin};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;

use super::bundle::{options_for, read_config};
use super::own_command;
use sluice_config::Config;

use super::failed;
use super::record::{Record, Status};
use super::staging::Staging;
use crate::console::Failure;
use crate::getopt::Applied;
use crate::job_options;

pub const OPERATION: &str = "anchor";
const SOCKET: &str = "start";

/// A socket's path is short, and a container's id is long.
fn in_folder<T>(record: &Record, work: impl FnOnce(String) -> std::io::Result<T>) -> Result<T, Failure> {
    let folder = std::fs::File::open(&record.folder).map_err(failed)?;
    work(format!("/proc/self/fd/{}/{SOCKET}", std::os::fd::AsRawFd::as_raw_fd(&folder))).map_err(failed)
}

/// Returns when the container counts as running.
pub fn start(record: &Record) -> Applied {
    in_folder(record, |socket| UnixStream::connect(socket)?.read_exact(&mut [0]))
}

pub fn run(mut record: Record) -> Applied {
    let _alive = record.hold()?;
    let variable = |name| std::env::var(name).unwrap_or_default();
    record.state["job"] = variable("SLURM_JOB_ID").into();
    record.state["pid"] = variable("SCRUN_PID").parse::<u32>().unwrap_or(0).into();
    let listener = in_folder(&record, UnixListener::bind)?;
    let config = Config::load(&crate::console::settings()?.path).map_err(Failure::error)?;
    let mut staging = Staging::begin(&record, &config.settings)?;
    record.set_status(Status::Created)?;

    let (mut starter, _) = listener.accept().map_err(failed)?;
    let ran = srun(&staging, &config).and_then(|mut srun| {
        let mut process = srun.spawn().map_err(failed)?;
        record.set_status(Status::Running)?;
        _ = starter.write_all(&[0]);
        process.wait().map_err(failed)
    });
    drop(starter);
    staging.end(&record)?;
    match ran?.code() {
        Some(0) => Ok(()),
        code => Err(Failure::silent(code.unwrap_or(1) as u8)),
    }
}

fn srun(staging: &Staging, config: &Config) -> Result<Command, Failure> {
    let bundle = read_config(&staging.original_bundle)?;
    let mut srun = config
        .oci
        .as_ref()
        .and_then(|oci| oci.srun.as_ref())
        .map_or_else(|| own_command("srun"), |it| Ok(Command::new(it)))?;
    let exported: Vec<_> = staging.variables.iter().map(|(name, _)| name.as_str()).collect();
    srun.args(["--quiet", "--export", &exported.join(","), "--container"]).arg(&staging.places.bundle);
    srun.args(options_for(job_options::Command::Srun, &bundle));
    srun.args((bundle["process"]["terminal"] == true && stdin().is_terminal()).then_some("--pty"));
    srun.args(config.oci.iter().flat_map(|oci| &oci.srun_arguments)).envs(staging.variables.iter().cloned());
    srun.arg("--").args(bundle["process"]["args"].as_array().into_iter().flatten().filter_map(|word| word.as_str()));
    Ok(srun)
}
