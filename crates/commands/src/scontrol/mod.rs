//! `scontrol`: shows and changes jobs, steps, nodes and partitions, from its arguments or a line at a time.

mod backups;
mod cluster;
mod commands;
mod jobs;
mod local;
mod options;
mod power;
mod session;
mod setup;
mod show;
mod token;
mod update;
mod write;

use std::ffi::OsString;
use std::process::ExitCode;

pub use options::TABLE;
use session::Session;

use crate::console::{self, Failure, Output};
use crate::getopt::Value;
use crate::{interactive, words};

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("scontrol", |out| {
        // In `setdebugflags -steps`, the flag is no option.
        let mut args = args;
        if let Some(command) = args.iter().position(|arg| arg.to_str().is_some_and(setup::takes_signed_words)) {
            args.insert(command + 1, "--".into());
        }
        let (options, words) = TABLE.parse(args)?;
        let words: Vec<_> = words.into_iter().map(Value::from).collect();
        let mut session = Session::new(options, out);
        if words.is_empty() { interactive::run(&mut session) } else { commands::run(&mut session, &words) }
    })
}

impl interactive::Shell for Session<'_> {
    const NAME: &'static str = "scontrol";

    fn out(&mut self) -> &mut Output {
        self.out
    }

    fn has_quit(&self) -> bool {
        self.has_quit
    }

    fn run(&mut self, words: &[Value]) -> Result<(), Failure> {
        commands::run(self, words)
    }
}

/// The commands, entities and keys, for the manuals.
pub fn keyword_listings() -> Vec<crate::getopt::Listing> {
    vec![
        words::listing("scontrol COMMAND", commands::COMMANDS),
        words::listing("scontrol show", show::ENTITIES),
        words::listing("scontrol update", update::ENTITIES),
        words::listing("scontrol update JobId=", update::JOB_KEYS),
        words::listing("scontrol update NodeName=", update::NODE_KEYS),
        words::listing("scontrol update NodeName= State=", update::NODE_STATES),
        words::listing("scontrol create reservation", update::RESERVATION_KEYS),
        words::listing("scontrol create reservation Flags=", update::RESERVATION_FLAGS),
    ]
}
