//! `sacct`: jobs and their steps, from the history.

mod fields;
mod options;
mod row;

use std::collections::HashSet;
use std::ffi::OsString;
use std::process::ExitCode;

use sluice_model::accounting::{Attachment, JobSearch, NamedJobs, StepRecord};
use sluice_model::grammar::{HostList, TaskSet, TimeFormat, local_zone};
use sluice_model::{Text, Timestamp};

use self::fields::FIELDS;
use self::options::Options;
#[cfg(test)]
pub use self::options::TABLE;
use self::row::{Row, Style};
use crate::console::{self, Failure, Output};
use crate::fields::Sheet;
use crate::history::{FoundJob, find_jobs};

const RULE_WIDTH: usize = 80;

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sacct", |out| {
        let now = Timestamp::now();
        let mut options = Options::parse(args, now)?;
        let sheet = Sheet::parse(&options.format()?, &FIELDS, options.parting)?.delimited_by(&options.delimiter);
        let settings = console::settings()?;
        if options.search.period.clusters.is_empty() && !options.all_clusters {
            options.search.period.clusters.push(settings.cluster_name.clone());
        }
        if options.verbosity > 0 {
            console::info(describe_window(&options.search));
        }
        let (search, named) = (&options.search, NamedJobs::new(&options.search));
        let mut client = sluice_protocol::AccountingClient::new(&settings);
        let jobs = find_jobs(&mut client, search)?;
        let title = match search.attachment {
            Some(Attachment::Script) => Some(("Batch Script for ", "")),
            Some(Attachment::Environment) => Some(("Environment used for ", " (must be batch to display)")),
            Some(Attachment::Steps | Attachment::StepsAndScript) | None => None,
        };
        if title.is_none() && !options.no_header {
            sheet.write_heading(out)?;
        }
        let nodes: Option<HashSet<_>> = search.nodes.as_ref().map(|nodes| nodes.iter().collect());
        let mut row = Row::new(Style::new(&options, now));
        for found in jobs {
            row.found = found?;
            narrow_to_named_tasks(&mut row.found, &named);
            if let Some(nodes) = &nodes {
                row.found.steps.retain(|step| ran_on_any(step, nodes));
            }
            match title {
                Some((before, after)) => {
                    writeln!(out, "{before}{}{after}\n{}", row.job_id(), "-".repeat(RULE_WIDTH))?;
                    write_text(&row.found, search.attachment, out)?;
                }
                None if options.expands_arrays && row.found.job.is_range => {
                    row.found.job.is_range = false;
                    for task in row.found.job.tasks.clone().iter() {
                        row.found.job.tasks = TaskSet::single(task);
                        sheet.write_row(&row, out)?;
                    }
                }
                None => write_job(&mut row, search, &named, &sheet, out)?,
            }
        }
        Ok(())
    })
}

fn ran_on_any(step: &StepRecord, nodes: &HashSet<String>) -> bool {
    step.nodes.to_string().parse::<HostList>().is_ok_and(|own| own.iter().any(|node| nodes.contains(&node)))
}

/// Of tasks that share a record, `-j 7_3` shows only that one.
fn narrow_to_named_tasks(FoundJob { job, .. }: &mut FoundJob, named: &NamedJobs) {
    if job.is_range {
        let tasks = named.naming(job).try_fold(TaskSet::default(), |all, it| Some(all.union(it.tasks.as_ref()?)));
        if let Some(tasks) = tasks.filter(|tasks| !tasks.is_empty()) {
            job.tasks = job.tasks.intersection(&tasks);
            job.is_range = job.tasks.len() > 1;
        }
    }
}

/// Where only some of a job's steps are named, they show without it.
fn write_job(
    row: &mut Row,
    search: &JobSearch,
    named: &NamedJobs,
    sheet: &Sheet<Row>,
    out: &mut Output,
) -> Result<(), Failure> {
    let only: Option<Vec<_>> = named.naming(&row.found.job).map(|it| it.step).collect();
    let only = only.filter(|steps| !steps.is_empty() && search.attachment.is_some());
    if only.is_none() {
        sheet.write_row(row, out)?;
    }
    for at in 0..row.found.steps.len() {
        row.step = Some(at);
        let number = row.found.steps[at].number;
        if only.as_ref().is_none_or(|steps| steps.iter().any(|step| step.names(number))) && !row.is_cut_off() {
            sheet.write_row(row, out)?;
        }
    }
    row.step = None;
    Ok(())
}

fn write_text(found: &FoundJob, attachment: Option<Attachment>, out: &mut Output) -> Result<(), Failure> {
    let text = match attachment {
        _ if found.text.is_empty() => Text::from("NONE\n"),
        Some(Attachment::Environment) => {
            let variables = found.text.split(|byte| *byte == 0).filter(|variable| !variable.is_empty());
            variables.flat_map(|variable| [variable, b"\n"]).collect::<Vec<_>>().concat().into()
        }
        _ => found.text.as_slice().into(),
    };
    out.bytes(&text)
}

fn describe_window(search: &JobSearch) -> String {
    let states: Vec<_> = search.states.iter().map(|state| state.name()).collect();
    let states = if states.is_empty() { "Eligible".into() } else { states.join(",") };
    let spell = |time: Timestamp| match time.seconds() {
        0 => "Epoch 0".into(),
        _ => TimeFormat::new("%a %b %d %T %Y", time).format_in(time, local_zone()),
    };
    let window = search.period.window;
    format!("Jobs {states} in the time window from {} to {}", spell(window.from), spell(window.until))
}
