//! `sacctmgr`: shows and changes accounts, users, associations and QOS, from its arguments or a line at a time.

mod add;
mod archive;
mod clauses;
mod commands;
mod daemon;
mod delete;
mod denial;
mod dump;
mod echo;
mod events;
mod fields;
mod flat_file;
mod instances;
mod jobs;
mod load;
mod modify;
mod options;
mod runaways;
mod session;
mod show;
mod values;

use std::ffi::OsString;
use std::process::ExitCode;

pub use options::TABLE;
use session::Session;

use crate::getopt::Value;
use crate::{console, interactive};

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sacctmgr", |out| {
        let (options, words) = TABLE.parse(args)?;
        let words: Vec<_> = words.into_iter().map(Value::from).collect();
        let mut session = Session::new(options, out);
        session.has_read_input = words.is_empty();
        if words.is_empty() { interactive::run(&mut session) } else { commands::run(&mut session, &words) }
    })
}

/// The commands and entities, for the manuals.
pub fn keyword_listings() -> Vec<crate::getopt::Listing> {
    use crate::words::listing;
    vec![
        listing("sacctmgr COMMAND", commands::COMMANDS),
        listing("sacctmgr show", show::ENTITIES),
        listing("sacctmgr archive dump", archive::DUMP_KEYS),
        listing("sacctmgr add", add::ENTITIES),
        listing("sacctmgr modify", modify::ENTITIES),
        listing("sacctmgr delete", delete::ENTITIES),
    ]
}
