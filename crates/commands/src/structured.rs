//! `--json` and `--yaml`: a command's answer as the REST API gives it.

use nix::unistd::{getegid, geteuid};
use sluice_config::Settings;
use sluice_model::{Gid, Uid};
use sluice_rest::shape::Shown;
use sluice_rest::{Call, Clients, Format, Origin, Problem, Version};

use crate::console::{self, Failure, Output};
use crate::getopt::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structured {
    format: Format,
    version: Version,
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
    let unknown = |name| Failure::error(format_args!("there is no layout {name}"));
    let version = version.map_or(Ok(Version::DEFAULT), |name| Version::named(name).ok_or_else(|| unknown(name)))?;
    *wanted = Some(Structured { format, version });
    Ok(())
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
        let mut call = Call::new(self.version, settings, &mut clients, origin);
        let outcome = ask(&mut call);
        let answer = call.answer(outcome);
        out.with_writer(|writer| self.format.write(&answer.data, writer))?;
        if answer.status.is_success() { Ok(()) } else { Err(Failure::silent(1)) }
    }
}
