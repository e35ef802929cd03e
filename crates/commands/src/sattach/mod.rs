//! `sattach`: joins the input and output of a running step, or shows where its tasks are.

mod options;
mod session;
mod visit;

use std::ffi::OsString;
use std::process::ExitCode;

use sluice_model::grammar::{HostList, JobRef};
use sluice_model::message::{Grant, JobFilter, NodeAddress, Query, Reply, Visibility};
use sluice_model::{Cause, Exit, JobId, StepLayout, StepNumber};
use sluice_protocol::{Client, ClientError};

use self::options::Options;
pub use self::options::TABLE;
use crate::console::{self, Failure, Output};
use crate::job_options::with_status_from;

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sattach", |out| match run(args, out) {
        Ok(Exit::SUCCESS) => Ok(()),
        Ok(exit) => Err(Failure::silent(exit.shell_status())),
        Err(failure) => Err(with_status_from("SLURM_EXIT_ERROR", failure)),
    })
}

fn run(args: Vec<OsString>, out: &mut Output) -> Result<Exit, Failure> {
    let (options, job, step) = Options::parse(args)?;
    let settings = console::settings()?;
    let (grant, addresses) = look_up(&mut Client::new(&settings), job, step)
        .map_err(|error| Failure::error(format_args!("Could not get job step info: {error}")))?;
    if options.shows_layout {
        return show_layout(&grant.layout, out).map(|()| Exit::SUCCESS);
    }
    options.check_filters(grant.layout.tasks())?;
    session::run(&settings, &grant, &addresses, &options)
}

fn look_up(client: &mut Client, job: JobRef, step: StepNumber) -> Result<(Grant, Vec<NodeAddress>), ClientError> {
    let id = if job.tasks.is_some() || job.component.is_some() { own_id(client, job)? } else { job.id };
    match client.query(Query::Grant(id, step))?.next().transpose()? {
        Some(Reply::Granted { grant, addresses }) => {
            Ok((minicbor::decode(&grant.grant).map_err(|_| ClientError::unexpected_reply())?, addresses))
        }
        _ => Err(ClientError::unexpected_reply()),
    }
}

/// Of an array's task, or of a component.
fn own_id(client: &mut Client, job: JobRef) -> Result<JobId, ClientError> {
    let filter = JobFilter { jobs: vec![job], visibility: Visibility::All, ..JobFilter::default() };
    match client.query(Query::Jobs(filter))?.next().transpose()? {
        Some(Reply::Job(view)) => Ok(view.job.id),
        _ => Err(ClientError::Refused(Cause::InvalidJobId.into())),
    }
}

fn show_layout(layout: &StepLayout, out: &mut Output) -> Result<(), Failure> {
    let hosts: HostList = layout.nodes.iter().map(|share| &share.node).collect();
    writeln!(out, "Job step layout:\n\t{} tasks, {} nodes ({hosts})\n", layout.tasks(), layout.nodes.len())?;
    for (position, share) in layout.nodes.iter().enumerate() {
        write!(out, "\tNode {position} ({}), {} task(s): ", share.node, share.tasks.len())?;
        share.tasks.iter().try_for_each(|rank| write!(out, "{rank} "))?;
        writeln!(out)?;
    }
    Ok(())
}
