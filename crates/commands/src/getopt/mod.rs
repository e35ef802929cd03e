//! The option parser of every Slurm command and daemon: `getopt_long`'s syntax and messages, driven by a table.
//!
//! Each table also answers `--help` (and `-h`, unless a row takes it), `--usage` and `-V`.
//!
//! ```text
//! pub const TABLE: Table<Options> = Table::new("squeue", "", "Show the jobs in the queue.", &[
//!     Opt::flag("-h --noheader", "Print no header", |o| o.header = false),
//!     Opt::value("-p --partition --partitions", "LIST", "Only these partitions", |o: &mut Options, v| {
//!         o.partitions = v.parse().map_err(Failure::error)?;
//!         Ok(())
//!     })
//!     .env("SQUEUE_PARTITION"),
//!     Opt::inert("-M --clusters", Argument::Required("LIST"), "Ask other clusters", Support::Refused),
//! ]);
//! ```
//!
//! A closure in a row that goes on with `.env(..)` needs its first parameter's type written out.

mod help;

use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display};
use std::ops::Deref;

use lexopt::{Arg, Parser};
use sluice_model::{Support, Text};

use crate::console::{self, Failure, Output};

/// Tools parse this line to learn what they may ask for.
pub const VERSION: &str = "slurm 25.05.3";

/// An option's argument. It derefs to a string in which bytes that are not UTF-8 are replaced.
#[derive(Clone, Debug)]
pub struct Value {
    raw: OsString,
    readable: String,
}

impl Value {
    /// The bytes as they were given.
    pub fn text(&self) -> Text {
        self.raw.as_os_str().into()
    }

    pub fn as_os_str(&self) -> &OsStr {
        &self.raw
    }

    /// Whether, as the value of a variable, it turns a flag on.
    pub fn is_on(&self) -> bool {
        self.is_empty() || self.eq_ignore_ascii_case("yes") || self.parse::<i64>().is_ok_and(|number| number != 0)
    }
}

impl From<OsString> for Value {
    fn from(raw: OsString) -> Self {
        Self { readable: raw.to_string_lossy().into_owned(), raw }
    }
}

impl Deref for Value {
    type Target = str;

    fn deref(&self) -> &str {
        &self.readable
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.readable)
    }
}

/// Whether an option takes an argument, and the argument's placeholder in the help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    None,
    Required(&'static str),
    /// Only in the same word: `-K1`, `--kill-on-bad-exit=1`.
    Optional(&'static str),
}

/// What the help and the compatibility page say about an option.
#[derive(Clone, Copy, Debug)]
pub struct About {
    /// Separated by spaces: `-p --partition --partitions`.
    pub names: &'static str,
    pub argument: Argument,
    /// Separated by spaces. Where several are set, the last one wins.
    pub variables: &'static str,
    pub support: Support,
    pub help: &'static str,
}

impl About {
    pub fn long_names(&self) -> impl Iterator<Item = &'static str> {
        self.names.split_ascii_whitespace().filter_map(|name| name.strip_prefix("--"))
    }

    fn has_short(&self, letter: char) -> bool {
        self.names
            .split_ascii_whitespace()
            .any(|name| name.strip_prefix('-').and_then(|it| it.strip_prefix(letter)) == Some(""))
    }

    /// The first long name, or else the short one, with its dashes.
    pub fn name(&self) -> &'static str {
        self.names.split(' ').find(|name| name.starts_with("--")).unwrap_or(self.names)
    }

    pub fn placeholder(&self) -> String {
        match (self.argument, self.name().starts_with("--")) {
            (Argument::None, _) => String::new(),
            (Argument::Required(what), true) => format!("={what}"),
            (Argument::Required(what), false) => format!(" {what}"),
            (Argument::Optional(what), true) => format!("[={what}]"),
            (Argument::Optional(what), false) => format!("[{what}]"),
        }
    }
}

pub type Applied = Result<(), Failure>;

enum Action<T> {
    Nothing,
    Flag(fn(&mut T)),
    Counter(fn(&mut T) -> &mut u32),
    Value(fn(&mut T, &Value) -> Applied),
    Optional(fn(&mut T, Option<&Value>) -> Applied),
}

/// One row of a table: an option, and what it does to a `T`.
pub struct Opt<T> {
    pub about: About,
    action: Action<T>,
}

// Derived, these would ask for `T: Copy`.
impl<T> Copy for Action<T> {}
impl<T> Clone for Action<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Opt<T> {}
impl<T> Clone for Opt<T> {
    fn clone(&self) -> Self {
        *self
    }
}

type Words = &'static str;

impl<T> Opt<T> {
    const fn new(names: Words, argument: Argument, help: Words, action: Action<T>) -> Self {
        Self { about: About { names, argument, variables: "", support: Support::Acts, help }, action }
    }

    pub const fn flag(names: Words, help: Words, apply: fn(&mut T)) -> Self {
        Self::new(names, Argument::None, help, Action::Flag(apply))
    }

    /// A flag that counts its repeats. Its variable holds the count.
    pub const fn counter(names: Words, help: Words, count: fn(&mut T) -> &mut u32) -> Self {
        Self::new(names, Argument::None, help, Action::Counter(count))
    }

    pub const fn value(names: Words, what: Words, help: Words, apply: fn(&mut T, &Value) -> Applied) -> Self {
        Self::new(names, Argument::Required(what), help, Action::Value(apply))
    }

    pub const fn optional(
        names: Words,
        what: Words,
        help: Words,
        apply: fn(&mut T, Option<&Value>) -> Applied,
    ) -> Self {
        Self::new(names, Argument::Optional(what), help, Action::Optional(apply))
    }

    /// An option that does not act: a moot one passes, an unbuilt one warns and a refused one fails.
    pub const fn inert(names: Words, argument: Argument, help: Words, support: Support) -> Self {
        Self::new(names, argument, help, Action::Nothing).support(support)
    }

    /// The input variables that stand for this option. A flag is set by nothing, `yes` or a number other than 0.
    pub const fn env(mut self, variables: Words) -> Self {
        self.about.variables = variables;
        self
    }

    /// For a row with an action of its own, which then does the warning or refusing: some values may be harmless.
    pub const fn support(mut self, support: Support) -> Self {
        self.about.support = support;
        self
    }

    pub fn apply(&self, target: &mut T, value: Option<&Value>) -> Applied {
        match (self.action, value) {
            (Action::Nothing, _) => return report_support(self.about.name(), self.about.support),
            (Action::Flag(apply), _) => apply(target),
            (Action::Counter(count), value) => {
                let count = count(target);
                *count = value.and_then(|value| value.parse().ok()).unwrap_or(count.saturating_add(1));
            }
            (Action::Value(apply), Some(value)) => apply(target, value)?,
            (Action::Value(apply), None) => apply(target, &OsString::new().into())?,
            (Action::Optional(apply), value) => apply(target, value)?,
        }
        Ok(())
    }

    /// Applies the value of one of this option's variables.
    pub fn apply_variable(&self, target: &mut T, value: &Value) -> Applied {
        match self.about.argument {
            Argument::None if !value.is_on() => Ok(()),
            Argument::Optional(_) if value.is_empty() => self.apply(target, None),
            _ => self.apply(target, Some(value)),
        }
    }
}

/// Warns of something unbuilt, and fails on something refused.
pub fn report_support(what: impl Display, support: Support) -> Applied {
    match support {
        Support::Acts | Support::Moot(_) => {}
        Support::Unbuilt => console::warning(format_args!("{what} is not built yet and has no effect")),
        Support::Refused => return Err(Failure::error(format_args!("{what} is not built yet"))),
    }
    Ok(())
}

/// A command's options. `'a` is `'static` for a table that is a constant.
pub struct Table<'a, T> {
    name: Words,
    operands: Words,
    summary: Words,
    options: &'a [Opt<T>],
    epilogue: Option<fn() -> String>,
    stops_at_operand: bool,
    syntax_status: u8,
}

/// A table without its actions, for the manuals, the completion and the compatibility page.
#[derive(Default)]
pub struct Listing {
    pub command: Words,
    pub operands: Words,
    pub summary: Words,
    pub options: Vec<About>,
    /// `--help` and the like.
    pub built_in: Vec<About>,
}

/// What an option on the command line turned out to be.
enum Found<'a, T> {
    Row(&'a Opt<T>),
    Help,
    Usage,
    Version,
}

const fn built_in(names: Words, help: Words) -> About {
    About { names, argument: Argument::None, variables: "", support: Support::Acts, help }
}

impl<'a, T> Table<'a, T> {
    /// `operands` is their synopsis, such as `[JOB_ID...]`. Options and operands may come in any order.
    pub const fn new(name: Words, operands: Words, summary: Words, options: &'a [Opt<T>]) -> Self {
        Self { name, operands, summary, options, epilogue: None, stops_at_operand: false, syntax_status: 1 }
    }

    /// The first operand ends the options.
    pub const fn stop_at_operand(mut self) -> Self {
        self.stops_at_operand = true;
        self
    }

    /// The exit status for an unknown option or a missing argument, if not 1.
    pub const fn syntax_status(mut self, status: u8) -> Self {
        self.syntax_status = status;
        self
    }

    /// Text for the end of `--help`.
    pub const fn epilogue(mut self, text: fn() -> String) -> Self {
        self.epilogue = Some(text);
        self
    }

    pub fn listing(&self) -> Listing {
        let mut options: Vec<About> = self.rows().map(|(about, _)| about).collect();
        let built_in = options.split_off(self.options.len());
        Listing { command: self.name, operands: self.operands, summary: self.summary, options, built_in }
    }

    /// Applies the environment and then the arguments to the default, and returns it with the operands.
    pub fn parse(&self, args: Vec<OsString>) -> Result<(T, Vec<OsString>), Failure>
    where
        T: Default,
    {
        let mut target = T::default();
        self.apply_environment(&mut target)?;
        let operands = self.apply_arguments(&mut target, args)?;
        Ok((target, operands))
    }

    pub fn apply_environment(&self, target: &mut T) -> Applied {
        for option in self.options {
            for value in option.about.variables.split_ascii_whitespace().filter_map(std::env::var_os) {
                option.apply_variable(target, &value.into())?;
            }
        }
        Ok(())
    }

    /// Returns the operands. `--help`, `--usage` and `-V` print their text and end the command with status 0.
    pub fn apply_arguments(&self, target: &mut T, args: Vec<OsString>) -> Result<Vec<OsString>, Failure> {
        self.scan(args, |option, value| option.apply(target, value.as_ref()))
    }

    /// Hands each option to `visit` instead of applying it, and returns the operands.
    pub fn scan(
        &self,
        args: Vec<OsString>,
        mut visit: impl FnMut(&'a Opt<T>, Option<Value>) -> Applied,
    ) -> Result<Vec<OsString>, Failure> {
        let mut parser = Parser::from_args(args);
        parser.set_short_equals(false);
        let mut operands = Vec::new();
        while let Some(arg) = parser.next().map_err(|error| self.syntax_error(error))? {
            let (found, value) = match arg {
                Arg::Short(letter) => self.short_option(letter, &mut parser)?,
                Arg::Long(name) => self.long_option(name.to_owned(), &mut parser)?,
                Arg::Value(operand) => {
                    operands.push(operand);
                    if self.stops_at_operand {
                        operands.extend(parser.try_raw_args().into_iter().flatten());
                    }
                    continue;
                }
            };
            match found {
                Found::Row(option) => visit(option, value.map(Value::from))?,
                Found::Help => return Err(answer(&self.help())),
                Found::Usage => return Err(answer(&self.usage())),
                Found::Version => return Err(answer(&format!("{VERSION}\n"))),
            }
        }
        Ok(operands)
    }

    fn rows(&self) -> impl Iterator<Item = (About, Found<'a, T>)> {
        let takes_h = self.options.iter().any(|option| option.about.has_short('h'));
        self.options.iter().map(|option| (option.about, Found::Row(option))).chain([
            (built_in(if takes_h { "--help" } else { "-h --help" }, "Print this help"), Found::Help),
            (built_in("--usage", "Print a short list of the options"), Found::Usage),
            (built_in("-V --version", "Print the release of Slurm that this stands in for"), Found::Version),
        ])
    }

    fn short_option(&self, letter: char, parser: &mut Parser) -> Result<(Found<'a, T>, Option<OsString>), Failure> {
        let Some((about, found)) = self.rows().find(|(about, _)| about.has_short(letter)) else {
            return Err(self.syntax_error(format_args!("invalid option -- '{letter}'")));
        };
        let missing = |_| self.syntax_error(format_args!("option requires an argument -- '{letter}'"));
        let value = match about.argument {
            Argument::None => None,
            Argument::Required(_) => Some(parser.value().map_err(missing)?),
            Argument::Optional(_) => parser.optional_value(),
        };
        Ok((found, value))
    }

    fn long_option(&self, typed: String, parser: &mut Parser) -> Result<(Found<'a, T>, Option<OsString>), Failure> {
        let attached = parser.optional_value();
        let word = || match &attached {
            Some(value) => format!("--{typed}={}", value.display()),
            None => format!("--{typed}"),
        };
        let mut matches: Vec<_> = self
            .rows()
            .filter_map(|(about, found)| {
                let name =
                    about.long_names().filter(|name| name.starts_with(&typed)).min_by_key(|name| **name != typed)?;
                Some((name, about.argument, found))
            })
            .collect();
        if matches.iter().any(|(name, ..)| *name == typed) {
            matches.retain(|(name, ..)| *name == typed);
        } else if matches.len() > 1 {
            let names: String = matches.iter().map(|(name, ..)| format!(" '--{name}'")).collect();
            return Err(self.syntax_error(format_args!("option '{}' is ambiguous; possibilities:{names}", word())));
        }
        let Some((name, argument, found)) = matches.into_iter().next() else {
            return Err(self.syntax_error(format_args!("unrecognized option '{}'", word())));
        };
        let misused = |how| self.syntax_error(format_args!("option '--{name}' {how}"));
        match (argument, attached) {
            (Argument::None, Some(_)) => Err(misused("doesn't allow an argument")),
            (Argument::Required(_), None) => {
                Ok((found, Some(parser.value().map_err(|_| misused("requires an argument"))?)))
            }
            (_, attached) => Ok((found, attached)),
        }
    }

    fn syntax_error(&self, message: impl Display) -> Failure {
        let name = self.name;
        Failure::plain(format_args!("{name}: {message}\nTry \"{name} --help\" for more information"))
            .with_status(self.syntax_status)
    }
}

/// Prints the answer to `--help` or the like, and ends the command.
pub fn answer(text: &str) -> Failure {
    let mut out = Output::new();
    out.bytes(text.as_bytes()).and_then(|()| out.flush()).err().unwrap_or(Failure::silent(0))
}

#[cfg(test)]
mod tests;
