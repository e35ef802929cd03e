//! `strigger`: sets, lists and clears the programs that run when something happens.

use std::collections::HashSet;
use std::ffi::OsString;
use std::process::ExitCode;

use bstr::ByteSlice;
use sluice_model::grammar::HostList;
use sluice_model::message::{Change, Query, Reply};
use sluice_model::{JobId, Support, Text, Trigger, TriggerEvents as Events, TriggerFilter, TriggerRequest, Uid};
use sluice_protocol::{Client, ClientError};

use crate::console::{self, Failure, Output};
use crate::getopt::{Applied, Argument, Opt, Table, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Set,
    Get,
    Clear,
}

#[derive(Default)]
pub struct Options {
    modes: Vec<Mode>,
    request: TriggerRequest,
    id: Option<u32>,
    owner: Option<Uid>,
    cluster: Option<Value>,
    is_of_nodes: bool,
    no_header: bool,
    quiet: bool,
    verbose: bool,
}

macro_rules! event {
    ($names:literal, $event:ident, $help:literal) => {
        Opt::flag($names, $help, |o| o.request.events |= Events::$event)
    };
}

const fn refused(names: &'static str, help: &'static str) -> Opt<Options> {
    Opt::inert(names, Argument::None, help, Support::Refused)
}

fn parsed<T: std::str::FromStr>(value: &Value, option: &str) -> Result<T, Failure> {
    value.parse().map_err(|_| Failure::error(format_args!("Invalid {option} value: {value}")))
}

#[rustfmt::skip]
pub const TABLE: Table<Options> = Table::new("strigger", "", "Run a program when something happens.", &[
    Opt::flag("--set", "Add a trigger", |o| o.modes.push(Mode::Set)),
    Opt::flag("--get", "List the triggers that match the other options", |o| o.modes.push(Mode::Get)),
    Opt::flag("--clear", "Remove triggers by --id, --jobid or --user", |o| o.modes.push(Mode::Clear)),
    event!("-d --down", DOWN, "A node goes down"),
    event!("-u --up", UP, "A node comes back from being down"),
    event!("--draining", DRAINING, "A node that has jobs is drained"),
    event!("-D --drained", DRAINED, "A drained node has no job left"),
    event!("-F --fail", FAIL, "A node is set to fail"),
    event!("-R --resume", RESUME, "A node returns to service"),
    event!("-I --idle", IDLE, "A node has been idle for the offset"),
    event!("-f --fini", FINI, "The job ends"),
    event!("-t --time", TIME, "The job reaches its time limit"),
    event!("-r --reconfig", RECONFIG, "The controller reads its configuration"),
    event!("--burst_buffer", BURST_BUFFER, "A stage of a burst buffer fails"),
    event!("-a --primary_slurmctld_failure", PRIMARY_SLURMCTLD_FAILURE, "A backup has found the primary gone"),
    event!("-A --primary_slurmctld_resumed_operation", PRIMARY_SLURMCTLD_RESUMED_OPERATION, "The primary begins to lead"),
    event!("-b --primary_slurmctld_resumed_control", PRIMARY_SLURMCTLD_RESUMED_CONTROL, "The same"),
    event!("-C --backup_slurmctld_assumed_control", BACKUP_SLURMCTLD_ASSUMED_CONTROL, "A backup begins to lead"),
    event!("-e --primary_slurmctld_acct_buffer_full", PRIMARY_SLURMCTLD_ACCT_BUFFER_FULL, "MaxDBDMsgs records wait"),
    event!("-g --primary_slurmdbd_failure", PRIMARY_SLURMDBD_FAILURE, "Accounting goes out of reach"),
    event!("-G --primary_slurmdbd_resumed_operation", PRIMARY_SLURMDBD_RESUMED_OPERATION, "Accounting is back"),
    refused("-B --backup_slurmctld_failure", "A backup fails"),
    refused("-c --backup_slurmctld_resumed_operation", "A backup is back"),
    refused("-h --primary_database_failure", "The database fails"),
    refused("-H --primary_database_resumed_operation", "The database is back"),
    Opt::value("-j --jobid", "JOB", "The job, or its nodes", |o, v| parsed(v, "--jobid").map(|id| o.request.job = Some(JobId(id)))),
    Opt::optional("-n --node", "HOSTS", "These nodes, or all", |o, v| {
        o.is_of_nodes = true;
        v.map(|v| parsed(v, "--node")).transpose().map(|nodes| o.request.nodes = nodes)
    }),
    Opt::value("-o --offset", "SECONDS", "So long after the event; with --time it can be negative", |o, v| {
        let offset = parsed::<i64>(v, "--offset")?.try_into().ok().filter(|it: &i16| it.unsigned_abs() <= 32_000);
        offset.map(|it| o.request.offset = it).ok_or_else(|| Failure::error("The --offset parameter must be between +/-32000"))
    }),
    Opt::value("-p --program", "PATH", "The program, and any arguments", |o, v| {
        o.request.program = v.text();
        Ok(())
    }),
    Opt::value("--flags", "PERM", "Keep the trigger when it has fired", |o, v| {
        o.request.is_permanent = true;
        if v.eq_ignore_ascii_case("perm") { Ok(()) } else { Err(Failure::error(format_args!("Invalid flags {v}"))) }
    }),
    Opt::value("-i --id", "ID", "Only this trigger", |o, v| parsed(v, "--id").map(|id| o.id = Some(id))),
    Opt::value("--user", "USER", "Only this user's triggers", |o, v| {
        console::find_user(v).map(|uid| o.owner = Some(uid)).ok_or_else(|| Failure::error(format_args!("Invalid --user {v}")))
    }),
    Opt::value("-M --clusters --cluster", "NAME", "The cluster to ask; only this one so far", |o, v| {
        o.cluster = Some(v.clone());
        Ok(())
    }),
    Opt::flag("-N --noheader", "Print no header", |o| o.no_header = true),
    Opt::flag("-Q --quiet", "Say nothing of a trigger that is gone already", |o| o.quiet = true),
    Opt::flag("-v --verbose", "Say how many triggers there are", |o| o.verbose = true),
]);

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("strigger", |out| {
        let (mut options, operands) = TABLE.parse(args)?;
        if let Some(stray) = operands.first() {
            return Err(Failure::error(format_args!("Unrecognized option: {}", stray.display())));
        }
        options.modes.dedup();
        let [mode] = options.modes[..] else {
            return Err(Failure::error("You must use exactly one of the following options: --set, --get or --clear"));
        };
        let filter = TriggerFilter { id: options.id, job: options.request.job, owner: options.owner };
        check(mode, &options.request, filter).map_err(Failure::error)?;
        let settings = console::settings()?;
        options.cluster.iter().try_for_each(|name| console::require_this_cluster(&settings, name))?;
        let mut client = Client::new(&settings);
        let failed = |call: &str, error| Failure::plain(format_args!("slurm_{call}: {error}"));
        match mode {
            Mode::Get => {
                let all =
                    client.collect(Query::Triggers, |it| if let Reply::Trigger(it) = it { Some(it) } else { None });
                let all: Vec<_> = all.map_err(|error| failed("get_triggers", error))?;
                list(all.iter().map(|it| &**it).filter(|it| filter.passes(it)), &options, out)
            }
            Mode::Set => client
                .change(Change::SetTrigger(options.request.into()))
                .map(drop)
                .map_err(|it| failed("set_trigger", it)),
            Mode::Clear => match client.change(Change::ClearTriggers(filter)) {
                Err(ClientError::Refused(refusal))
                    if options.quiet && refusal.cause == sluice_model::Cause::NoSuchTrigger =>
                {
                    Ok(())
                }
                cleared => cleared.map(drop).map_err(|error| failed("clear_trigger", error)),
            },
        }
    })
}

fn check(mode: Mode, request: &TriggerRequest, filter: TriggerFilter) -> Result<(), &'static str> {
    let program = Text::from(request.program.fields_with(char::is_whitespace).next().unwrap_or_default());
    match mode {
        Mode::Clear if filter == TriggerFilter::default() => {
            Err("You must specify a --id, --jobid, or --user to clear")
        }
        Mode::Get | Mode::Clear => Ok(()),
        _ if request.events.is_empty() => Err("You must specify a trigger"),
        _ if request.program.is_empty() => Err("You must specify a --program value"),
        _ if request.events.intersects(Events::OF_JOBS) && request.job.is_none() => {
            Err("You must specify a --jobid value")
        }
        _ if !request.program.starts_with(b"/") => Err("The --program value must start with \"/\""),
        _ if !program.as_path().is_file() => Err("Invalid --program value, file not found"),
        _ if request.job.is_some() && request.nodes.is_some() => Err("You cannot specify both --jobid and --node"),
        Mode::Set => Ok(()),
    }
}

fn names(events: Events) -> String {
    events.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect::<Vec<_>>().join(",")
}

/// Its kind, and which.
fn subject(request: &TriggerRequest) -> (&'static str, String) {
    let daemon = ["slurmctld", "slurmdbd"].into_iter().find(|it| names(request.events).contains(it));
    match (request.job, &request.nodes) {
        (Some(job), _) => ("job", job.to_string()),
        (_, Some(nodes)) => ("node", nodes.to_string()),
        _ if request.events == Events::BURST_BUFFER => ("other", "(null)".into()),
        _ => (daemon.unwrap_or("node"), "*".into()),
    }
}

fn list<'a>(triggers: impl Iterator<Item = &'a Trigger>, options: &Options, out: &mut Output) -> Applied {
    let wanted = &options.request;
    let asked: HashSet<String> = wanted.nodes.iter().flat_map(HostList::iter).collect();
    let is_wanted = |it: &&Trigger| {
        let meets = |nodes: &HostList| nodes.iter().any(|node| asked.contains(&node));
        let is_of_nodes = subject(&it.request).0 == "node";
        let wants_nodes = options.is_of_nodes || (wanted.job.is_none() && wanted.events.intersects(Events::OF_NODES));
        it.request.events.contains(wanted.events)
            && (is_of_nodes || !wants_nodes)
            && (asked.is_empty() || it.request.nodes.as_ref().is_none_or(meets))
    };
    let triggers: Vec<_> = triggers.filter(is_wanted).collect();
    if options.verbose {
        console::info(format_args!("Read {} trigger records", triggers.len()));
    }
    if !options.no_header && !triggers.is_empty() {
        writeln!(out, "TRIG_ID RES_TYPE   RES_ID TYPE                                OFFSET USER     FLAGS PROGRAM")?;
    }
    for Trigger { id, owner, request, .. } in triggers {
        let (events, (kind, subject)) = (names(request.events), subject(request));
        let (offset, user, flags) = (request.offset, &owner.name, if request.is_permanent { "PERM" } else { "" });
        writeln!(
            out,
            "{id:>7} {kind:<9} {subject:>7} {events:<35} {offset:>6} {user:<8} {flags:<5} {}",
            request.program
        )?;
    }
    Ok(())
}
