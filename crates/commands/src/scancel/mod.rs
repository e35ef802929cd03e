//! `scancel`: ends jobs and steps, or signals them. However many there are, it takes one change.

mod options;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, BufRead};
use std::process::ExitCode;

use sluice_model::grammar::JobRef;
use sluice_model::message::{Change, JobFilter, JobView, Query, Reply, SignalTarget, Visibility};
use sluice_model::{Cause, Phase, Refusal};
use sluice_protocol::{Client, ClientError};

pub use options::TABLE;
use options::{Options, Verbosity};

use crate::console::{self, Failure, Output};

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("scancel", |out| {
        let mut options = Options::parse(args)?;
        let settings = console::settings()?;
        options.cluster.iter().try_for_each(|cluster| console::require_this_cluster(&settings, cluster))?;
        let mut client = Client::new(&settings);
        drop_unknown_nodes(&mut client, &mut options.filter).map_err(Failure::error)?;
        let refused = if options.interactive {
            act_on_confirmed(&mut client, &options, out)?
        } else {
            act_on_all(&mut client, &options).map_err(Failure::error)?
        };
        report(&options, &refused)
    })
}

type Refused = Vec<(JobRef, Refusal)>;

/// The controller refuses a name that is no node's, where `scancel` only finds no job there.
fn drop_unknown_nodes(client: &mut Client, filter: &mut JobFilter) -> Result<(), ClientError> {
    let Some(named) = &filter.nodes else { return Ok(()) };
    let named: HashSet<_> = named.iter().collect();
    let mut known = Vec::new();
    for reply in client.query(Query::Nodes(None, Visibility::All))? {
        match reply? {
            Reply::Node(node) if named.contains(node.spec.name.as_str()) => known.push(node.spec.name.clone()),
            _ => {}
        }
    }
    filter.nodes = Some(known.iter().collect());
    Ok(())
}

fn matches_nothing(filter: &JobFilter) -> bool {
    filter.nodes.as_ref().is_some_and(|nodes| nodes.is_empty())
}

fn act(client: &mut Client, options: &Options, filter: JobFilter) -> Result<Refused, ClientError> {
    if matches_nothing(&filter) {
        return Ok(Vec::new());
    }
    match client.change(Change::Control(filter, options.verb()))? {
        Reply::Controlled(refused) => Ok(refused),
        _ => Err(ClientError::unexpected_reply()),
    }
}

fn act_on_all(client: &mut Client, options: &Options) -> Result<Refused, ClientError> {
    if options.verbosity == Verbosity::Verbose && options.names_only_ids() {
        options.filter.jobs.iter().for_each(|job| announce(options, job));
    } else if options.verbosity == Verbosity::Verbose {
        find_targets(client, options)?.iter().for_each(|(job, _)| announce(options, job));
    }
    act(client, options, options.filter.clone())
}

fn act_on_confirmed(client: &mut Client, options: &Options, out: &mut Output) -> Result<Refused, Failure> {
    let mut refused = Vec::new();
    for job in &options.filter.jobs {
        let by_id = JobFilter { jobs: vec![job.clone()], visibility: Visibility::All, ..JobFilter::default() };
        if active_jobs(client, by_id).map_err(Failure::error)?.is_empty() {
            refused.push((job.clone(), Cause::InvalidJobId.into()));
        }
    }
    let mut jobs = Vec::new();
    for (job, view) in find_targets(client, options).map_err(Failure::error)? {
        if confirm(&job, &view, out)? {
            if options.verbosity == Verbosity::Verbose {
                announce(options, &job);
            }
            jobs.push(job);
        }
    }
    if !jobs.is_empty() {
        refused.extend(act(client, options, JobFilter { jobs, ..options.filter.clone() }).map_err(Failure::error)?);
    }
    Ok(refused)
}

fn active_jobs(client: &mut Client, filter: JobFilter) -> Result<Vec<JobView>, ClientError> {
    if matches_nothing(&filter) {
        return Ok(Vec::new());
    }
    let replies = match client.query(Query::Jobs(filter)) {
        Err(ClientError::Refused(Refusal { cause: Cause::InvalidJobId, .. })) => return Ok(Vec::new()),
        replies => replies?,
    };
    let active = replies.filter_map(|reply| match reply {
        Ok(Reply::Job(view)) => matches!(view.job.phase, Phase::Pending | Phase::Running(_)).then_some(Ok(*view)),
        Ok(_) => Some(Err(ClientError::unexpected_reply())),
        Err(error) => Some(Err(error)),
    });
    active.collect()
}

/// Each job record that the options match, and the step of it that was named.
fn find_targets(client: &mut Client, options: &Options) -> Result<Vec<(JobRef, JobView)>, ClientError> {
    let others = JobFilter { jobs: Vec::new(), ..options.filter.clone() };
    let mut filters: Vec<_> =
        options.filter.jobs.iter().map(|job| JobFilter { jobs: vec![job.clone()], ..others.clone() }).collect();
    if filters.is_empty() {
        filters.push(others);
    }
    let mut targets = Vec::new();
    for filter in filters {
        let step = filter.jobs.first().and_then(|job| job.step);
        targets.extend(active_jobs(client, filter)?.into_iter().map(|view| {
            let part = view.job.array.as_ref();
            let id = part.map_or(view.job.id, |part| part.array);
            (JobRef { id, tasks: part.map(|part| part.tasks.to_set()), component: None, step }, view)
        }));
    }
    if targets.is_empty() && options.verbosity == Verbosity::Verbose && !options.given.is_empty() {
        let given: String = options.given.iter().map(|(filter, value)| format!("{filter}={value} ")).collect();
        console::error(format_args!("No active jobs match ALL job filters, including: {given}"));
    }
    Ok(targets)
}

/// Asks until the answer is yes or no. The end of the input is a no.
fn confirm(job: &JobRef, view: &JobView, out: &mut Output) -> Result<bool, Failure> {
    let kind = if job.step.is_some() { "step" } else { "job" };
    let (name, partitions) = (&view.job.request().name, view.job.partitions().join(","));
    loop {
        write!(out, "Cancel {kind}_id={job} name={name} partition={partitions} [y/n]? ")?;
        out.flush()?;
        let Some(answer) = io::stdin().lock().split(b'\n').next() else { return Ok(false) };
        match answer.map_err(|error| Failure::error(sluice_model::describe(&error)))?.trim_ascii().first() {
            Some(b'y' | b'Y') => return Ok(true),
            Some(b'n' | b'N') => return Ok(false),
            _ => {}
        }
    }
}

fn announce(options: &Options, job: &JobRef) {
    let what = match (job.step, options.target()) {
        (Some(_), _) => "step",
        (None, SignalTarget::BatchShell) => "batch job",
        (None, SignalTarget::Full) => "full job",
        (None, _) => "job",
    };
    match options.signal {
        Some(signal) => console::info(format_args!("Signal {} to {what} {job}", signal.0)),
        None => console::info(format_args!("Terminating {what} {job}")),
    }
}

/// The status is the highest that any refusal earns: the low byte of its number, or 1 for a job that is gone.
fn report(options: &Options, refused: &Refused) -> Result<(), Failure> {
    let mut lines = Failure::silent(0);
    let mut status = 0;
    let low_byte = |cause: Cause| cause.number().to_le_bytes()[0].max(1);
    for (job, refusal) in refused {
        let is_gone = matches!(refusal.cause, Cause::InvalidJobId | Cause::AlreadyDone);
        let (cause, earned, is_told) = if !is_gone {
            (refusal.cause, low_byte(refusal.cause), true)
        } else if options.insists_on(job) {
            (
                Cause::InvalidJobId,
                if job.step.is_some() { low_byte(Cause::InvalidJobId) } else { 1 },
                options.verbosity != Verbosity::Quiet,
            )
        } else {
            (refusal.cause, 0, options.verbosity == Verbosity::Verbose)
        };
        status = status.max(earned);
        if is_told {
            let kind = if job.step.is_some() { "job step" } else { "job" };
            lines = refusal.detail.iter().map(Failure::error).fold(lines, Failure::then);
            lines = lines.then(Failure::error(format_args!("Kill job error on {kind} id {job}: {cause}")));
        }
    }
    if lines == Failure::silent(status) && status == 0 { Ok(()) } else { Err(lines.with_status(status)) }
}
