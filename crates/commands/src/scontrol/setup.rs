//! The commands that change what the daemons go by: `reconfigure`, and those whose work it undoes.

use sluice_config::{DebugFlags, LogLevel};
use sluice_model::Name;
use sluice_model::message::{Change, Query, Tuning};
use sluice_protocol::ClientError;

use super::session::Session;
use super::words::Assignment;
use crate::console::Failure;
use crate::getopt::{Value, report_support};

pub fn reconfigure(session: &mut Session, _: &[Value]) -> Result<(), Failure> {
    let done = session.collect::<()>(Query::Reconfigure, |_| None)?;
    done.map(drop).map_err(|error| failed(session, "slurm_reconfigure error", &error))
}

/// For the two commands of Slurm's that put no space after the colon.
fn failed(session: &Session, prefix: &str, error: &ClientError) -> Failure {
    let detail = if let ClientError::Refused(refusal) = error { refusal.detail.as_ref() } else { None };
    let detail = detail.map(ToString::to_string).unwrap_or_default();
    let lines = detail.lines().map(Failure::error).fold(Failure::silent(1), Failure::then);
    session.unless_quiet(lines.then(Failure::plain(format_args!("{prefix}:{error}"))))
}

/// Takes a last `nodes=` off the arguments.
fn split_nodes(args: &[Value]) -> (&[Value], Option<Name>) {
    match args.split_last().map(|(last, others)| (Assignment::parse(last), others)) {
        Some((Assignment { key, value: Some(nodes), .. }, others))
            if matches!(&*key.to_lowercase(), "node" | "nodes") =>
        {
            (others, Some(nodes.to_string().into()))
        }
        _ => (args, None),
    }
}

fn change(nodes: Option<Name>, tuning: Tuning) -> Change {
    match nodes {
        Some(nodes) => Change::TuneNodes(nodes, tuning),
        None => Change::Tune(tuning),
    }
}

pub fn set_level(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let ([word], nodes) = split_nodes(args) else {
        return Err(Failure::plain("Usage: setdebug LEVEL [nodes=<NODES>]"));
    };
    let level = LogLevel::named(word).ok_or_else(|| Failure::plain(format_args!("invalid debug level: {word}")))?;
    let done = session.change(change(nodes, Tuning::LogLevel(level as u8)))?;
    done.map(drop).map_err(|error| failed(session, "slurm_set_debug_level error", &error))
}

/// `update SlurmctldDebug=LEVEL`.
pub fn update_level(session: &mut Session, level: &Value, others: &[Assignment]) -> Result<(), Failure> {
    match others.first() {
        Some(other) => Err(Failure::plain(format_args!("Update of this parameter is not supported: {}", other.word))),
        None => set_level(session, std::slice::from_ref(level)),
    }
}

pub fn takes_signed_words(command: &str) -> bool {
    super::words::abbreviates(command, "setdebugflags", "setdebugf".len())
}

pub fn set_flags(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let usage = || Failure::plain("Usage: setdebugflags {+|-}NAME [{+|-}NAME] [nodes=<NODES>]");
    let (words, nodes) = split_nodes(args);
    let (mut added, mut removed) = (Vec::new(), Vec::new());
    for word in words {
        let invalid = || Failure::plain(format_args!("invalid debug flag: {word}"));
        for name in word.strip_prefix(['+', '-']).ok_or_else(|| invalid().then(usage()))?.split(',') {
            let unknown = || Failure::error(format_args!("Invalid DebugFlag: {name}")).then(invalid());
            let support = DebugFlags::support(name).ok_or_else(unknown)?;
            added.retain(|earlier: &Name| !earlier.eq_ignore_ascii_case(name));
            if word.starts_with('+') {
                report_support(format_args!("DebugFlags={name}"), support)?;
                added.push(name.into());
            } else {
                removed.push(name.into());
            }
        }
    }
    if words.is_empty() {
        return Err(usage());
    }
    session.demand(change(nodes, Tuning::DebugFlags { added, removed }), "slurm_set_debug_flags error")
}

pub fn set_scheduler_log(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let word = args.first().map_or("", |word| &**word);
    let is_on = match &*word.to_ascii_lowercase() {
        "1" | "enable" => true,
        "0" | "disable" => false,
        _ => return Err(Failure::plain(format_args!("invalid schedlog level: {word}"))),
    };
    session.demand(Change::Tune(Tuning::SchedulerLog { is_on }), "slurm_set_schedlog_level error")
}

pub fn set_dampening(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let word = args.first().map_or("", |word| &**word);
    let factor = word.parse::<u16>().ok().filter(|factor| *factor > 0);
    let factor = factor.ok_or_else(|| Failure::plain(format_args!("invalid dampening factor: {word}")))?;
    session.demand(Change::Tune(Tuning::Dampening(factor)), "slurm_set_fs_dampeningfactor error")
}
