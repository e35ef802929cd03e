//! `sluice why`.

use serde_json::json;
use sluice_model::Timestamp;
use sluice_model::grammar::TimeFormat;
use sluice_model::prose::{counted, span};
use sluice_rest::Clients;
use sluice_rest::insight::{JobWhy, why_job, why_node};

use super::paint::{self, BOLD, FAINT, GOOD, painted, plain};
use super::{job_named, write_json};
use crate::console::{self, Failure, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// A job, such as 7 or 7_3, or a node's name
    #[arg(value_name = "JOB|NODE")]
    subject: String,
    /// Take it for a node's name even if it looks like a job's id
    #[arg(long)]
    node: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn why(Arguments { subject, node, json }: &Arguments, out: &mut Output) -> Result<(), Failure> {
    let settings = console::settings()?;
    let mut clients = Clients::new(&settings);
    let failure = |why: &dyn std::fmt::Display| Failure::error(format_args!("{}: {why}", plain(subject)));
    if *node || subject.parse::<sluice_model::grammar::JobRef>().is_err() {
        let why = why_node(&mut clients, subject).map_err(|problem| failure(&problem))?;
        if *json {
            return write_json(out, &json!(why));
        }
        writeln!(out, "Node {} is {}.", painted(BOLD, &why.node), paint::state(&why.state))?;
        return write_sentences(&why.summary, &why.details, out);
    }
    let named = job_named(subject).map_err(|why| failure(&why))?;
    let jobs = why_job(&mut clients, &settings.cluster_name, &named).map_err(|problem| failure(&problem))?;
    if *json {
        return write_json(out, &json!({ "jobs": jobs }));
    }
    jobs.iter()
        .enumerate()
        .try_for_each(|(at, why)| out.bytes(if at > 0 { b"\n" } else { b"" }).and_then(|()| write_job(why, out)))
}

fn write_sentences(summary: &str, details: &[String], out: &mut Output) -> Result<(), Failure> {
    writeln!(out, "{}", painted(BOLD, summary))?;
    details.iter().try_for_each(|line| writeln!(out, "  {}", plain(line)))
}

fn write_job(why: &JobWhy, out: &mut Output) -> Result<(), Failure> {
    write!(
        out,
        "Job {} ({}) of {} is {}",
        painted(BOLD, &why.job),
        plain(&why.name),
        plain(&why.user),
        paint::state(why.state)
    )?;
    why.reason.iter().try_for_each(|reason| write!(out, ": {}", plain(reason)))?;
    match why.count {
        1 => writeln!(out, ".")?,
        count => writeln!(out, ". There are {count} like it.")?,
    }
    write_sentences(&why.summary, &why.details, out)?;
    for place in &why.places {
        writeln!(out, "  It is number {} of {} in {}.", place.position, place.of, plain(&place.partition))?;
    }
    if let Some(start) = why.expected_start.map(Timestamp::from_seconds) {
        let (time, wait) = (TimeFormat::from_env().format(start), span(start.since(Timestamp::now())));
        let nodes = why.expected_nodes.as_ref().map(|nodes| format!(", on {nodes}")).unwrap_or_default();
        writeln!(out, "  It is expected to start in {wait}, at {time}{nodes}.")?;
    }
    write_nodes(why, out)?;
    write_changes(why, out)
}

fn write_nodes(why: &JobWhy, out: &mut Output) -> Result<(), Failure> {
    for nodes in &why.nodes {
        let component = nodes.component.map(|offset| format!(", for component {offset}")).unwrap_or_default();
        writeln!(out, "\nOf {} in {}{component}:", counted(nodes.total, "node"), plain(&nodes.partition))?;
        let width = nodes.total.to_string().len() + 2;
        nodes.rejected.iter().try_for_each(|it| writeln!(out, "{:width$} {}", it.count, it.description))?;
        writeln!(out, "{:width$} with room for it now; it needs {}", nodes.passed, nodes.needed)?;
    }
    Ok(())
}

fn write_changes(why: &JobWhy, out: &mut Output) -> Result<(), Failure> {
    out.bytes(if why.search.is_some() { b"\n" } else { b"" })?;
    for change in &why.changes {
        let (first, rest) = change.description.split_at_checked(1).unwrap_or_default();
        writeln!(out, "{}", painted(GOOD, format_args!("{}{rest} it starts now:", first.to_uppercase())))?;
        for command in &change.commands {
            writeln!(out, "  {}", plain(command.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")))?;
        }
    }
    match why.search {
        Some("cut_short") => writeln!(out, "{}", painted(FAINT, "There was no time to try every change.")),
        Some("needless") => writeln!(out, "{}", painted(GOOD, "It is about to start as it is.")),
        Some(_) if why.changes.is_empty() => {
            writeln!(out, "{}", painted(FAINT, "No change that its owner could make was found to start it now."))
        }
        _ => Ok(()),
    }
}

fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-+=:/.,@".contains(letter));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
