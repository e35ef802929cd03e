//! `scancel`'s options, and the filter and verb that they come to.

use std::collections::BTreeMap;
use std::ffi::OsString;

use sluice_model::grammar::{HostList, JobRef, Signal};
use sluice_model::message::{JobFilter, JobVerb, SignalTarget, Visibility};
use sluice_model::{JobState, Support, Uid};

use crate::console::{self, Failure};
use crate::getopt::{Applied, Argument, Opt, Table, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verbosity {
    Quiet,
    #[default]
    Usual,
    Verbose,
}

#[derive(Default)]
pub struct Options {
    pub filter: JobFilter,
    manner: sluice_model::message::CancelOptions,
    /// The filters that were given, under the names by which `--verbose` lists them.
    pub given: BTreeMap<&'static str, String>,
    pub signal: Option<Signal>,
    batch: bool,
    full: bool,
    pub interactive: bool,
    one_request: bool,
    pub verbosity: Verbosity,
    pub cluster: Option<Value>,
}

const OPTIONS: &[Opt<Options>] = &[
    Opt::value("-A --account", "ACCOUNT", "Only jobs of this account", |o: &mut Options, v| {
        o.filter.accounts = vec![(**v).into()];
        o.note("account", v)
    })
    .env("SCANCEL_ACCOUNT"),
    Opt::flag("-b --batch", "Signal the batch shell alone", |o: &mut Options| o.batch = true).env("SCANCEL_BATCH"),
    Opt::value("-M --clusters --cluster", "NAME", "The cluster, which has to be this one", |o: &mut Options, v| {
        o.cluster = Some(v.clone());
        Ok(())
    })
    .env("SLURM_CLUSTERS"),
    Opt::flag("--ctld", "Pass over ids that name no active job", |o: &mut Options| o.one_request = true)
        .env(ONE_REQUEST_VARIABLE),
    Opt::flag("-c --cron", "Allow jobs from scrontab", |o: &mut Options| o.manner.is_for_cron = true)
        .env("SCANCEL_CRON"),
    Opt::flag("-f --full", "Signal the batch shell, its children and the steps", |o: &mut Options| o.full = true)
        .env("SCANCEL_FULL"),
    Opt::flag("-H --hurry", "Skip the burst buffer's stage-out", |o: &mut Options| o.manner.is_hurried = true)
        .env("SCANCEL_HURRY"),
    Opt::flag("-i --interactive", "Ask before each job or step", |o: &mut Options| o.interactive = true)
        .env("SCANCEL_INTERACTIVE"),
    Opt::value("-n --name --jobname", "NAME", "Only jobs of this name", |o: &mut Options, v| {
        o.filter.names = vec![v.text()];
        o.note("job_name", v)
    })
    .env("SCANCEL_NAME"),
    Opt::flag("--me", "Only your own jobs", |o| {
        let uid = Uid(nix::unistd::getuid().as_raw());
        o.filter.users = vec![uid];
        o.given.insert("user_name", console::user_name(uid).map_or_else(|| uid.to_string(), |name| name.to_string()));
    }),
    Opt::value("-w --nodelist", "HOSTS", "Only jobs on these nodes; with a slash, a file of them", |o, v| {
        o.filter.nodes = Some(read_hosts(v)?);
        o.note("nodelist", v)
    }),
    Opt::value("-p --partition", "NAME", "Only jobs in this partition", |o: &mut Options, v| {
        o.filter.partitions = v.split(',').map(Into::into).collect();
        o.note("partition", v)
    })
    .env("SCANCEL_PARTITION"),
    Opt::value("-q --qos", "QOS", "Only jobs of this QOS", |o: &mut Options, v| {
        o.filter.qos = vec![(**v).into()];
        o.note("qos", v)
    })
    .env("SCANCEL_QOS"),
    Opt::flag("-Q --quiet", "Say nothing of jobs that have already ended", |o| o.verbosity = Verbosity::Quiet),
    Opt::value("-R --reservation", "NAME", "Only jobs in this reservation", |o, v| {
        o.filter.reservations = vec![(**v).into()];
        o.note("reservation", v)
    }),
    Opt::inert("--sibling", Argument::Required("CLUSTER"), "Remove a federated job's sibling", Support::Refused),
    Opt::value("-s --signal", "SIGNAL", "Send this signal instead of ending the job", |o, v| {
        o.signal = Some(v.parse().map_err(|_| Failure::plain(format_args!("Unknown job signal: {v}")))?);
        Ok(())
    }),
    Opt::value("-t --state", "STATE", "Only jobs that are PENDING, RUNNING or SUSPENDED", |o: &mut Options, v| {
        let state = JobState::named(v).ok_or_else(|| {
            Failure::plain(format_args!("Invalid job state specified: {v}"))
                .then(Failure::plain("Valid job states are PENDING, RUNNING, and SUSPENDED"))
        })?;
        o.filter.states = vec![state];
        o.note("state", state.name())
    })
    .env("SCANCEL_STATE"),
    Opt::value("-u --user", "USER", "Only jobs of this user", |o: &mut Options, v| {
        let uid = console::find_user(v).ok_or_else(|| Failure::error(format_args!("Invalid user name: {v}")))?;
        o.filter.users = vec![uid];
        o.note("user_name", v)
    })
    .env("SCANCEL_USER"),
    Opt::flag("-v --verbose", "Say what is done to each job", |o: &mut Options| o.verbosity = Verbosity::Verbose)
        .env("SCANCEL_VERBOSE"),
    Opt::value("--wckey", "KEY", "Only jobs with this workload key", |o: &mut Options, v| {
        o.filter.wckeys = vec![(**v).into()];
        o.note("wckey", v)
    })
    .env("SCANCEL_WCKEY"),
];

pub const TABLE: Table<Options> =
    Table::new("scancel", "[JOB[_TASKS][.STEP]...]", "End jobs and steps, or send them a signal.", OPTIONS);

/// Any value turns this one on.
const ONE_REQUEST_VARIABLE: &str = "SCANCEL_CTLD";

/// Only a numbered step of one job can be singled out. The batch script is reached with `--batch`.
fn is_target(job: &JobRef) -> bool {
    let is_one_job = job.tasks.as_ref().is_none_or(|tasks| tasks.len() == 1);
    job.step.is_none_or(|step| is_one_job && step.numbered().is_some())
}

fn read_hosts(value: &Value) -> Result<HostList, Failure> {
    let text = if value.contains('/') {
        let unreadable =
            |error| Failure::error(format_args!("cannot read {value}: {}", sluice_model::describe(&error)));
        std::fs::read_to_string(value.as_os_str()).map_err(unreadable)?
    } else {
        value.to_string()
    };
    let lines = text.trim_start_matches('\u{feff}').lines();
    let hosts: Vec<_> = lines.filter_map(|line| line.split('#').next()).collect();
    hosts.join(" ").parse().map_err(|error| Failure::error(format_args!("Invalid node list {value}: {error}")))
}

impl Options {
    /// What comes back names at least one job or filter: an empty filter would match every job.
    pub fn parse(args: Vec<OsString>) -> Result<Self, Failure> {
        let mut options = Self::default();
        options.apply_environment()?;
        for operand in TABLE.apply_arguments(&mut options, args)?.into_iter().map(Value::from) {
            let jobs = JobRef::parse_list(&operand).ok().filter(|jobs| !jobs.is_empty() && jobs.iter().all(is_target));
            options.filter.jobs.extend(jobs.ok_or_else(|| Failure::error(format_args!("Invalid job id {operand}")))?);
        }
        if options.filter.jobs.is_empty() && options.given.is_empty() {
            return Err(Failure::error("No job identification provided"));
        }
        options.filter.visibility = Visibility::All;
        Ok(options)
    }

    /// Unlike those of other commands, the variables of flags are `true` or `false`.
    fn apply_environment(&mut self) -> Applied {
        for option in OPTIONS {
            let variable = option.about.variables;
            let Some(value) = std::env::var_os(variable).map(Value::from) else { continue };
            match (option.about.argument, value.to_ascii_lowercase().as_str()) {
                (Argument::None, "true" | "t") => option.apply(self, None)?,
                (Argument::None, _) if variable == ONE_REQUEST_VARIABLE => option.apply(self, None)?,
                (Argument::None, "false" | "f") => {}
                (Argument::None, _) => console::error(format_args!("Unrecognized {variable} value: {value}")),
                _ => option.apply(self, Some(&value))?,
            }
        }
        Ok(())
    }

    fn note(&mut self, filter: &'static str, value: &str) -> Applied {
        self.given.insert(filter, value.into());
        Ok(())
    }

    pub fn target(&self) -> SignalTarget {
        match (self.full, self.batch) {
            (true, _) => SignalTarget::Full,
            (false, true) => SignalTarget::BatchShell,
            (false, false) => SignalTarget::Steps,
        }
    }

    /// `KILL` ends the job in the orderly way, unless it is meant for the batch shell alone.
    pub fn verb(&self) -> JobVerb {
        match (self.signal.unwrap_or(Signal::KILL), self.target()) {
            (Signal::KILL, SignalTarget::Steps | SignalTarget::Full) if self.manner == Default::default() => {
                JobVerb::Cancel
            }
            (Signal::KILL, SignalTarget::Steps | SignalTarget::Full) => JobVerb::CancelWith(self.manner),
            (signal, target) => JobVerb::Signal(signal, target),
        }
    }

    /// Whether nothing but ids was given, so that they need no looking up.
    pub fn names_only_ids(&self) -> bool {
        self.given.is_empty() && self.signal.is_none() && !self.batch && !self.interactive
    }

    /// Whether it is a failure that this names no active job. Slurm minds only where it has to look the job up.
    pub fn insists_on(&self, job: &JobRef) -> bool {
        job.step.is_some() || self.interactive || !(self.names_only_ids() || self.one_request)
    }
}
