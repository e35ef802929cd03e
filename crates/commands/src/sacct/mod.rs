//! `sacct`: jobs and their steps, from the history.

mod completion;
mod fields;
mod options;
mod row;

use std::ffi::OsString;
use std::process::ExitCode;
use std::rc::Rc;

use sluice_model::accounting::{Attachment, JobSearch};
use sluice_model::grammar::{TaskSet, TimeFormat, local_zone};
use sluice_model::{Text, Timestamp};
use sluice_rest::slurmdb::history::{Entry, Times, list_jobs};

use self::fields::FIELDS;
use self::options::Options;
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
        if options.reads_completions {
            return completion::list(&options, &console::settings()?, out);
        }
        let sheet = Sheet::parse(&options.format()?, &FIELDS, options.parting)?.delimited_by(&options.delimiter);
        let settings = console::settings()?;
        if options.search.period.clusters.is_empty() && !options.all_clusters {
            options.search.period.clusters.push(settings.cluster_name.clone());
        }
        if options.verbosity > 0 {
            console::info(describe_window(&options.search));
        }
        let search = &options.search;
        if let Some(structured) = options.structured {
            let times = if options.truncates { Times::CutToWindow } else { Times::Whole };
            return structured.print(&settings, out, |call| list_jobs(call, search, times));
        }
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
        let entry = |found| Entry::new(found, now, options.truncates.then_some(search.period.window));
        let mut row = Row { entry: entry(FoundJob::default()), style: Style::new(&options) };
        for found in jobs {
            row.entry = entry(found?);
            match title {
                Some((before, after)) => {
                    writeln!(out, "{before}{}{after}\n{}", row.job_id(), "-".repeat(RULE_WIDTH))?;
                    write_text(&row.found, search.attachment, out)?;
                }
                None if options.expands_arrays && row.found.job.is_range => {
                    for task in row.found.job.tasks.clone().iter() {
                        let job = &mut Rc::make_mut(&mut row.entry.found).job;
                        (job.is_range, job.tasks) = (false, TaskSet::single(task));
                        sheet.write_row(&row, out)?;
                    }
                }
                None => write_job(&mut row, &sheet, out)?,
            }
        }
        Ok(())
    })
}

/// Where only some of a job's steps are named, they show without it.
fn write_job(row: &mut Row, sheet: &Sheet<Row>, out: &mut Output) -> Result<(), Failure> {
    if !row.found.is_named_by_step {
        sheet.write_row(row, out)?;
    }
    for step in row.steps() {
        row.entry = step;
        sheet.write_row(row, out)?;
    }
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
