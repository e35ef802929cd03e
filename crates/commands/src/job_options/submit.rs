//! Hands a request to the controller, and words what comes back as each command does.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::Duration;

use sluice_config::Settings;
use sluice_model::grammar::{HostList, TimeFormat};
use sluice_model::message::{Change, Forecast, Query, Reply, Submission};
use sluice_model::{Cause, JobId, JobRequest, Refusal, Support};
use sluice_protocol::{Client, ClientError};

use super::values::names;
use super::{Command, JobOptions};
use crate::console::{self, Failure};
use crate::getopt::{Applied, report_support};

/// With a full queue. Each pause is a second longer than the last, which makes two minutes in all.
const QUEUE_FULL_RETRIES: u64 = 15;

/// Gives a command's own failure the status that a variable such as `SLURM_EXIT_ERROR` asks for.
pub fn with_status_from(variable: &str, failure: Failure) -> Failure {
    match std::env::var(variable).ok().and_then(|status| status.trim().parse().ok()) {
        Some(status @ 1..) if failure.status() == 1 => failure.with_status(status),
        _ => failure,
    }
}

fn is_busy(error: &ClientError) -> bool {
    matches!(error, ClientError::Refused(Refusal { cause: Cause::NodesBusy | Cause::CannotStartImmediately, .. }))
}

impl JobOptions {
    pub fn refused(&self, refusal: Refusal) -> Failure {
        self.not_accepted(&ClientError::Refused(refusal))
    }

    pub fn not_accepted(&self, error: &ClientError) -> Failure {
        let last = match (self.command, &self.step.job) {
            _ if self.test_only => Failure::plain(format_args!("allocation failure: {error}")),
            (Command::Sbatch, _) => Failure::error(format_args!("Batch job submission failed: {error}")),
            (Command::Salloc, _) if self.immediate.is_some() && is_busy(error) => {
                Failure::error(format_args!("Unable to allocate resources: {error}"))
            }
            (Command::Salloc, _) => Failure::error(format_args!("Job submit/allocate failed: {error}")),
            (Command::Srun, None) => Failure::error(format_args!("Unable to allocate resources: {error}")),
            (Command::Srun, Some(job)) => return self.step_not_created(job.id, error),
        };
        self.failure(error, last)
    }

    pub fn step_not_created(&self, job: JobId, error: &ClientError) -> Failure {
        self.failure(error, Failure::error(format_args!("Unable to create step for job {job}: {error}")))
    }

    /// A refusal's detail comes first, and then the command's own line.
    fn failure(&self, error: &ClientError, last: Failure) -> Failure {
        let ClientError::Refused(Refusal { detail, .. }) = error else { return last };
        let failure = detail.as_ref().map_or(Failure::silent(1), Failure::error).then(last);
        if self.immediate.is_some() && is_busy(error) {
            with_status_from("SLURM_EXIT_IMMEDIATE", failure)
        } else {
            failure
        }
    }

    /// `--clusters` has to allow the cluster that this command belongs to.
    pub fn check_clusters(&self, settings: &Settings) -> Applied {
        let is_here =
            |name: &str| name.eq_ignore_ascii_case("all") || name.eq_ignore_ascii_case(&settings.cluster_name);
        match &self.clusters {
            Some(list) if !names(list).iter().any(|name| is_here(name)) => {
                report_support(format_args!("using another cluster (--clusters={list})"), Support::Refused)
            }
            _ => Ok(()),
        }
    }

    pub fn submit(&self, client: &mut Client, submission: &Submission) -> Result<JobId, Failure> {
        let mut retries = 0;
        loop {
            let answer = client.change(Change::Submit(Box::new(submission.clone())));
            if answer.is_err() || !self.quiet {
                console::pass_on_remarks(client, answer.is_ok());
            }
            match answer {
                Ok(Reply::Submitted(job)) => {
                    // `srun` says so once it has its step.
                    let offsets = (0..=submission.components.len() as u32).filter(|_| self.command != Command::Srun);
                    offsets.for_each(|offset| self.hooks.submitted(offset, JobId(job.0 + offset), None));
                    return Ok(job);
                }
                Err(ClientError::Refused(Refusal { cause: Cause::QueueFull, .. }))
                    if retries < QUEUE_FULL_RETRIES && self.immediate.is_none() =>
                {
                    if retries == 0 {
                        console::error("Slurm temporarily unable to accept job, sleeping and retrying");
                    }
                    retries += 1;
                    sleep(Duration::from_secs(retries));
                }
                other => return Err(self.not_accepted(&other.err().unwrap_or_else(ClientError::unexpected_reply))),
            }
        }
    }

    /// `--test-only`. `requests` has one for each component.
    pub fn forecast(&self, client: &mut Client, requests: Vec<JobRequest>) -> Applied {
        let mut ask = |request| {
            let pick = |reply| if let Reply::Forecast(forecast) = reply { Some(forecast) } else { None };
            let answer = client.fetch(Query::Forecast(Box::new(request)), pick);
            console::pass_on_remarks(client, answer.is_ok());
            answer.map_err(|error| self.not_accepted(&error))
        };
        let forecasts = requests.into_iter().map(&mut ask).collect::<Result<Vec<_>, _>>()?;
        let time = |start| TimeFormat::from_env().format(start);
        if let (Command::Sbatch, [first, _, ..]) = (self.command, &forecasts[..]) {
            let start = time(forecasts.iter().map(|forecast| forecast.start).fold(first.start, Ord::max));
            let cpus: u64 = forecasts.iter().map(|forecast| forecast.cpus).sum();
            let nodes: BTreeSet<_> = forecasts.iter().flat_map(|forecast| forecast.nodes.iter()).collect();
            let nodes = nodes.into_iter().collect::<HostList>().sorted();
            self.inform(format_args!("Job {} to start at {start} using {cpus} processors on {nodes}", first.job));
            return Ok(());
        }
        for Forecast { job, start, cpus, nodes, partition, victims } in forecasts {
            let start = time(start);
            self.inform(format_args!(
                "Job {job} to start at {start} using {cpus} processors on nodes {nodes} in partition {partition}"
            ));
            if !victims.is_empty() {
                let victims: Vec<String> = victims.iter().map(ToString::to_string).collect();
                self.inform(format_args!("  Preempts: {}", victims.join(",")));
            }
        }
        Ok(())
    }
}
