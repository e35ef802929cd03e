//! `sluice wait`.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::json;
use sluice_config::Settings;
use sluice_model::grammar::JobRef;
use sluice_model::message::{FeedRequest, JobFilter, Query, Reply};
use sluice_model::{Cause, Exit, JobState};
use sluice_rest::Clients;
use sluice_rest::insight::{code_and_signal, history_of};

use super::ends::{End, Ends, Seen};
use super::{feed, job_named, paint, write_json};
use crate::console::{self, Failure, Output};

/// As `timeout` has them.
const TIMED_OUT: u8 = 124;
const CANNOT_WAIT: u8 = 125;

#[derive(clap::Args)]
pub struct Arguments {
    /// An array's id stands for all of its tasks
    #[arg(value_name = "JOB", required = true, value_parser = job_named)]
    jobs: Vec<JobRef>,
    /// Return when the first of them has ended
    #[arg(long)]
    any: bool,
    /// Give up after so long, with status 124
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Print one JSON object for each job
    #[arg(long)]
    json: bool,
}

pub fn wait(arguments: &Arguments, out: &mut Output) -> Result<(), Failure> {
    match await_ends(arguments, out) {
        Ok(0) => Ok(()),
        Ok(status) => Err(Failure::silent(status)),
        Err(failure) if failure.status() == 1 => Err(failure.with_status(CANNOT_WAIT)),
        Err(failure) => Err(failure),
    }
}

/// Returns the highest of the jobs' statuses.
fn await_ends(arguments: &Arguments, out: &mut Output) -> Result<u8, Failure> {
    let deadline = arguments.timeout.map(|seconds| Instant::now() + Duration::from_secs(seconds.into()));
    let settings = console::settings()?;
    let mut clients = Clients::new(&settings);
    let mut items =
        feed(&mut clients.controller, FeedRequest { jobs: arguments.jobs.clone(), ..FeedRequest::default() })?;
    let (sender, arrived) = mpsc::sync_channel(64);
    std::thread::Builder::new()
        .spawn(move || items.try_for_each(|item| sender.send(item).ok()))
        .map_err(Failure::error)?;

    let (mut ends, mut status) = (Ends::new(&arguments.jobs), 0);
    while !ends.are_all_told() {
        let left = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let item = arrived.recv_timeout(left).map_err(|error| match error {
            RecvTimeoutError::Timeout => Failure::error("the time is up").with_status(TIMED_OUT),
            RecvTimeoutError::Disconnected => Failure::error("the controller has ended the watch"),
        })??;
        for (named, seen) in ends.note(&item) {
            let end = final_word(&mut clients, &settings, &named, seen)?;
            status = status.max(shell_status(end));
            report(&named, end, arguments, out)?;
            if arguments.any {
                return Ok(status);
            }
        }
    }
    Ok(status)
}

/// A job, or a task that failed, may have left the controller's list before it was seen.
fn final_word(clients: &mut Clients, settings: &Settings, named: &JobRef, seen: Option<Seen>) -> Result<End, Failure> {
    let is_one = |seen: &Seen| !seen.is_array || named.tasks.as_ref().is_some_and(|tasks| tasks.len() == 1);
    let mut told = seen.map(|seen| seen.end);
    if let Some(seen) = seen {
        if seen.end.0 != JobState::Completed || is_one(&seen) {
            return Ok(seen.end);
        }
        match failure_among(clients, named)? {
            None => return Ok(seen.end),
            failure => told = failure,
        }
    }
    let unknown = |detail: String| Failure::error(format_args!("{named}: {}{detail}", Cause::InvalidJobId));
    let recorded = history_of(clients, &settings.cluster_name, std::slice::from_ref(named), None).and_then(|found| {
        let mut ends = found.filter_map(|found| found.map(|found| found.job.end).transpose());
        ends.try_fold(None, |worst: Option<End>, end| {
            let end = end.map(|end| (end.state, end.exit))?;
            Ok(worst.filter(|(state, _)| *state != JobState::Completed).or(Some(end)))
        })
    });
    match (recorded, told) {
        (Ok(Some(end)), _) if told.is_none() || end.0 != JobState::Completed => Ok(end),
        (_, Some(end)) => Ok(end),
        (Ok(_), None) => Err(unknown(String::new())),
        (Err(error), None) => Err(unknown(format!(", and the history cannot say: {error}"))),
    }
}

/// An array remembers which of its tasks have failed, though not how each did.
fn failure_among(clients: &mut Clients, named: &JobRef) -> Result<Option<End>, Failure> {
    let filter = JobFilter { jobs: vec![named.clone()], ..JobFilter::default() };
    let mut replies = clients.controller.query(Query::Jobs(filter)).map_err(Failure::error)?;
    let Some(Reply::Job(view)) = replies.next().transpose().map_err(Failure::error)? else { return Ok(None) };
    let Some(array) = view.array.filter(|array| array.id == named.id) else { return Ok(None) };
    let failed = named.tasks.as_ref().map_or(array.failed.len(), |tasks| tasks.intersection(&array.failed).len());
    let exit = array.exits.map(|(_, highest)| highest).filter(|exit| *exit != Exit::SUCCESS);
    Ok((failed > 0).then_some((if exit.is_some() { JobState::Failed } else { JobState::Cancelled }, exit)))
}

/// Never 0 for a job that did not complete.
fn shell_status((state, exit): End) -> u8 {
    exit.map_or(0, Exit::shell_status).max(u8::from(state != JobState::Completed))
}

fn report(named: &JobRef, (state, exit): End, arguments: &Arguments, out: &mut Output) -> Result<(), Failure> {
    if arguments.json {
        let (exit_code, signal) = code_and_signal(exit);
        write_json(
            out,
            &json!({ "job": named.to_string(), "state": state.name(), "exit_code": exit_code, "signal": signal }),
        )?;
    } else {
        writeln!(out, "{named} {} {}", paint::state(state.name()), exit.unwrap_or(Exit::SUCCESS))?;
    }
    out.flush()
}
