//! The command line of `sstat`.

use std::ffi::OsString;

use sluice_model::grammar::JobRef;

use super::fields::{DEFAULT_FORMAT, FIELDS, PID_FORMAT};
use crate::columns::comma_list;
use crate::console::Failure;
use crate::fields::{self, Parting};
use crate::getopt::{Applied, Opt, Table, answer};
use crate::usage::Units;

#[derive(Default)]
pub struct Options {
    pub jobs: Vec<JobRef>,
    pub all_steps: bool,
    /// A row for each node of a step.
    pub by_node: bool,
    pub no_header: bool,
    pub parting: Parting,
    pub units: Units,
    pub verbosity: u32,
    format: String,
    lists_fields: bool,
}

pub const TABLE: Table<Options> = Table::new(
    "sstat",
    "[JOB[.STEP],...]",
    "Show what running steps have used so far.",
    &[
        Opt::flag("-a --allsteps", "Show every step of a job, and not only its lowest", |o| o.all_steps = true),
        Opt::value("-o --format --fields", "FIELD[%WIDTH],...", "Show these fields", |o, v| {
            o.format += &format!("{v},");
            Ok(())
        }),
        Opt::flag("-e --helpformat", "List the fields", |o| o.lists_fields = true),
        Opt::value("-j --jobs", "JOB[.STEP],...", "The jobs or steps to show", |o, v| o.add_jobs(v)),
        Opt::flag("--noconvert", "Show bytes as they are, and not as K, M or G", |o| o.units = Units::Unconverted),
        Opt::flag("-n --noheader", "Print no heading", |o| o.no_header = true),
        Opt::flag("-p --parsable", "Put | after each field", |o| o.parting = Parting::BarAfterEach),
        Opt::flag("-P --parsable2", "Put | between the fields", |o| o.parting = Parting::BarBetween),
        Opt::flag("-i --pidformat", "List each node's processes", |o| {
            o.by_node = true;
            o.format += PID_FORMAT;
        }),
        Opt::counter("-v --verbose", "Say which nodes are asked", |o| &mut o.verbosity),
    ],
);

impl Options {
    pub fn parse(args: Vec<OsString>) -> Result<Self, Failure> {
        let (mut options, operands): (Self, _) = TABLE.parse(args)?;
        if options.lists_fields {
            return Err(answer(&fields::names(&FIELDS)));
        }
        operands.iter().try_for_each(|operand| options.add_jobs(&operand.to_string_lossy()))?;
        if options.jobs.is_empty() {
            return Err(Failure::error("You didn't give me any jobs to stat."));
        }
        Ok(options)
    }

    fn add_jobs(&mut self, list: &str) -> Applied {
        let invalid = |_| Failure::fatal(format_args!("Bad job/step specified: {list}"));
        self.jobs.extend(JobRef::parse_list(list).map_err(invalid)?);
        Ok(())
    }

    pub fn format(&self) -> &str {
        if comma_list(&self.format).next().is_some() { &self.format } else { DEFAULT_FORMAT }
    }
}
