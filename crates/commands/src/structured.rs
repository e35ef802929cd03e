//! `--json` and `--yaml`: a command's answer as the REST API gives it.

use std::fmt::Display;

use nix::unistd::{getegid, geteuid};
use sluice_config::Settings;
use sluice_model::{Gid, Uid};
use sluice_rest::shape::Shown;
use sluice_rest::{Call, Clients, Dialect, Format, Origin, Problem, Style, Version};

use crate::console::{self, Failure, Output};
use crate::getopt::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structured {
    format: Format,
    style: Style,
    dialect: Dialect,
}

/// Sets `wanted` for `--json[=VERSION]`.
pub fn json(wanted: &mut Option<Structured>, version: Option<&Value>) -> Result<(), Failure> {
    choose(wanted, Format::Json, version)
}

/// Sets `wanted` for `--yaml[=VERSION]`.
pub fn yaml(wanted: &mut Option<Structured>, version: Option<&Value>) -> Result<(), Failure> {
    choose(wanted, Format::Yaml, version)
}

fn choose(wanted: &mut Option<Structured>, format: Format, version: Option<&Value>) -> Result<(), Failure> {
    let dialect = match version {
        None => Version::DEFAULT.into(),
        Some(name) if name.eq_ignore_ascii_case("list") => return Err(list_versions()),
        Some(name) => Dialect::named(name).map_err(Failure::error)?,
    };
    let style = style_from(if format == Format::Json { "SLURM_JSON" } else { "SLURM_YAML" })?;
    *wanted = Some(Structured { format, style, dialect });
    Ok(())
}

pub fn style_from(variable: &str) -> Result<Style, Failure> {
    match std::env::var(variable).unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "pretty" => Ok(Style::Pretty),
        "compact" => Ok(Style::Compact),
        other => Err(Failure::fatal(format_args!("{variable} must be compact or pretty, not {other}"))),
    }
}

/// Answers `list`, and gives what ends the command.
pub fn list_plugins(kind: &str, mut names: impl Iterator<Item = impl Display>) -> Failure {
    console::plain(format_args!("Possible {kind} plugins:"));
    let mut out = Output::new();
    names.try_for_each(|name| writeln!(out, "{name}")).and_then(|()| out.flush()).err().unwrap_or(Failure::silent(0))
}

pub fn list_versions() -> Failure {
    list_plugins("data_parser", Version::ALL.iter().rev().copied().map(Dialect::from))
}

impl Structured {
    /// Prints what `ask` answers. If that fails, the document says why, and so does the exit status.
    pub fn print<R: Shown + Default>(
        self,
        settings: &Settings,
        out: &mut Output,
        ask: impl FnOnce(&mut Call) -> Result<R, Problem>,
    ) -> Result<(), Failure> {
        let origin = Origin {
            user: console::user_name(Uid(geteuid().as_raw())).unwrap_or_default(),
            group: console::group_name(Gid(getegid().as_raw())).unwrap_or_default(),
            command: std::env::args_os().map(Into::into).collect(),
            ..Origin::default()
        };
        let mut clients = Clients::new(settings);
        let mut call = Call::new(self.dialect, settings, &mut clients, origin);
        let outcome = ask(&mut call);
        let answer = call.answer(outcome);
        out.with_writer(|writer| self.format.write(self.style, &answer.data, writer))?;
        if answer.status.is_success() { Ok(()) } else { Err(Failure::silent(1)) }
    }
}
