//! `sacctmgr`'s options. The interactive commands of the same names change them later.

use super::commands;
use crate::fields::Parting;
use crate::getopt::{Opt, Table};
use crate::structured::{self, Structured};

#[derive(Default)]
pub struct Options {
    pub with_associations: bool,
    pub is_immediate: bool,
    pub no_header: bool,
    pub parting: Parting,
    pub quiet: bool,
    pub is_read_only: bool,
    pub structured: Option<Structured>,
}

pub const TABLE: Table<Options> = Table::new(
    "sacctmgr",
    "[COMMAND...]",
    "Show and change accounts, users, associations and QOS. Without a command, read commands from the input.",
    &[
        Opt::flag("-s --associations", "Show associations with their account or user", |o: &mut Options| {
            o.with_associations = true;
        }),
        Opt::flag("-i --immediate", "Commit without asking", |o| o.is_immediate = true),
        Opt::optional("--json", "VERSION", "Print JSON, where the REST API has the entity", |o, version| {
            structured::json(&mut o.structured, version)
        }),
        Opt::flag("-n --noheader", "Print no heading", |o| o.no_header = true),
        Opt::flag("-p --parsable", "End each field with |", |o| o.parting = Parting::BarAfterEach),
        Opt::flag("-P --parsable2", "Put | between fields", |o| o.parting = Parting::BarBetween),
        Opt::flag("-Q --quiet", "Do not echo a dump", |o| o.quiet = true),
        Opt::flag("-r --readonly", "Refuse commands that change something", |o| o.is_read_only = true),
        Opt::flag("-v --verbose", "Undo --quiet", |o| o.quiet = false),
        Opt::optional("--yaml", "VERSION", "The same, in YAML", |o, version| {
            structured::yaml(&mut o.structured, version)
        }),
    ],
)
.epilogue(commands::help);
