//! What the daemons' command lines have in common.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::console::{self, Failure, Output};
use crate::getopt::Table;

/// `settle` gives the daemon's options, or none if it has done what was asked. `serve` reports its own failures.
pub fn main<A: Default, O>(
    name: &'static str,
    table: &Table<A>,
    args: Vec<OsString>,
    settle: impl FnOnce(A, &mut Output) -> Result<Option<O>, Failure>,
    serve: impl FnOnce(O) -> ExitCode,
) -> ExitCode {
    let mut options = None;
    let status = console::run(name, |out| {
        let (arguments, operands) = table.parse(args)?;
        if let Some(operand) = operands.first() {
            return Err(Failure::error(format_args!("unexpected argument: {}", operand.display())));
        }
        options = settle(arguments, out)?;
        Ok(())
    });
    options.map_or(status, serve)
}
