//! `squeue`: the jobs in the queue, or their steps.

mod fetch;
mod job_columns;
mod jobs;
mod options;
mod step_columns;
mod steps;

use std::ffi::OsString;
use std::process::ExitCode;

use sluice_model::derived::{Stream, TaskListLength};
use sluice_model::grammar::PatternValues;
use sluice_model::{Job, Name, StepNumber, Text, Timestamp};

use crate::columns::{Catalog, Layout, Order};
use crate::console::{self, Failure, Output};
pub use options::TABLE;
use options::{Help, Options, Subject};

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("squeue", |out| {
        let options = Options::parse(args)?;
        match (options.help, options.subject) {
            (Some(help), Subject::Jobs) => print_help(help, &job_columns::CATALOG, out),
            (Some(help), Subject::Steps) => print_help(help, &step_columns::CATALOG, out),
            (None, Subject::Jobs) => jobs::list(options, out),
            (None, Subject::Steps) => steps::list(options, out),
        }
    })
}

fn print_help<R>(help: Help, catalog: &Catalog<R>, out: &mut Output) -> Result<(), Failure> {
    match help {
        Help::Letters => write!(out, "{}", catalog.letters()),
        Help::Names => write!(out, "{}", catalog.names()),
        Help::States => writeln!(out, "{}", options::state_names("\n")),
    }
}

/// The layout and order that the options ask for. `noun` is what Slurm's messages call an `R`.
fn arrangement<R>(options: &Options, catalog: &Catalog<R>, noun: &str) -> Result<(Layout<R>, Order<R>), Failure> {
    let (format, sort) = (options.format(), options.sort());
    options.report.describe(&format, sort);
    let layout = Layout::parse(&format, catalog)?;
    for field in &layout.unknown {
        console::error(format_args!("Invalid {noun} format specification: {field}"));
    }
    let order = Order::parse(sort, catalog);
    match order.unknown.first() {
        Some(letter) => Err(Failure::error(format_args!("Invalid sort specification: {letter}"))),
        None => Ok((layout, order)),
    }
}

/// What the rows of one listing have in common.
struct Context {
    now: Timestamp,
    cluster: Name,
    task_list_length: TaskListLength,
    expands_patterns: bool,
}

impl Context {
    fn new(options: &Options, cluster: &Name) -> Self {
        Self {
            now: Timestamp::now(),
            cluster: cluster.clone(),
            task_list_length: TaskListLength::from_env(),
            expands_patterns: options.expands_patterns,
        }
    }

    /// A symbol that differs from task to task gets the value of the script's own.
    fn stream(&self, job: &Job, task: Option<u32>, stream: Stream) -> Option<Text> {
        let pattern = job.stream_pattern(stream)?;
        if !self.expands_patterns {
            return Some(pattern);
        }
        let values = PatternValues {
            array_task: task,
            step: Some(StepNumber::Batch),
            host: job.run().and_then(|run| run.allocation.nodes.first()).map(|share| share.node.as_str()),
            node_index: Some(0),
            task: Some(0),
            ..job.pattern_values()
        };
        job.stream_path(stream, &values)
    }
}

#[cfg(test)]
mod tests;
