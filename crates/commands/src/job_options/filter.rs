//! `cli_filter.lua`, which sees the options as texts by their long names.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use sluice_config::{LogLevel, Settings};
use sluice_lua::{Call, Host, NO_VAL, Script, Source as Code, Value};
use sluice_model::grammar::{Megabytes, TimeFormat, TimeLimit};
use sluice_model::{Environment, JobId, StepNumber, Text};

use super::hooks::{Setting, say_for_script};
use super::{JobOptions, Parser, Source};
use crate::console::{self, Failure};
use crate::getopt::{Applied, Argument};

const SET: &str = "set";
const UNSET: &str = "unset";
/// What Slurm gives for these options when they are not set.
const BLANKS: [(&str, &str); 11] = [
    ("nice", "-2"),
    ("ntasks-per-node", "-2"),
    ("immediate", "0"),
    ("nodes", "1-0"),
    ("ntasks", "1"),
    ("cpus-per-task", "0"),
    ("begin", "Unknown"),
    ("mail-type", "NONE"),
    ("exclusive", UNSET),
    ("verbose", "0"),
    ("quiet", "0"),
];

const RIVALS: [&[&str]; 4] = [
    &["mem", "mem-per-cpu", "mem-per-gpu"],
    &["cpus-per-task", "cpus-per-gpu"],
    &["exclusive", "oversubscribe"],
    &["core-spec", "thread-spec"],
];

pub(super) struct Filter {
    script: Script,
    session: RefCell<Session>,
}

#[derive(Default)]
struct Session {
    /// What the script is shown of options that are not set.
    blank: Value,
    cache: BTreeMap<i64, Value>,
}

impl Host for Session {
    fn say(&mut self, level: Option<LogLevel>, text: Text) {
        say_for_script(level, &text);
    }

    fn answer(&mut self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>, String> {
        let key = || arguments.first().and_then(Value::whole).ok_or("the key has to be a number");
        let variables =
            || Environment::of_this_process().iter().map(|(name, it)| (name.to_string(), it.to_string())).collect();
        Ok(vec![match name {
            "json_cli_options" => {
                let given = arguments.iter().flat_map(Value::fields).map(|(name, it)| (name.to_string(), it));
                let given = given.filter(|(name, it)| self.blank.field(name) != *it);
                serde_json::Value::to_string(
                    &given.filter_map(|(name, it)| Some((name, it.text()?.to_string()))).collect(),
                )
                .into()
            }
            "json_env" => serde_json::Value::to_string(&variables()).into(),
            "cli_cache_get" => self.cache.get(&key()?).cloned().into(),
            "cli_cache_set" => self.cache.insert(key()?, arguments.get(1).cloned().into()).into(),
            _ => return Err(format!("there is no slurm.{name}")),
        }])
    }
}

fn refused(cause: Option<sluice_lua::Error>) -> Failure {
    let first = cause.map_or(Failure::silent(1), |cause| Failure::error(format_args!("lua: {cause}")));
    first.then(Failure::error("cli_filter plugin terminated with error"))
}

impl Filter {
    pub fn load(settings: &Settings) -> Result<Self, Failure> {
        let required = "slurm_cli_setup_defaults slurm_cli_pre_submit slurm_cli_post_submit";
        let code = Code::read(&settings.beside("cli_filter.lua"), &settings.cluster_name);
        let code = code.map(|code| code.with(required, "json_cli_options json_env cli_cache_get cli_cache_set", ""));
        let mut session = Session::default();
        let script = code.and_then(|code| Script::load(&code, &mut session)).map_err(|it| refused(Some(it)))?;
        Ok(Self { script, session: session.into() })
    }

    pub fn defaults(&self, parser: &Parser) -> Result<Vec<Setting>, Failure> {
        let changes = self.show("slurm_cli_setup_defaults", parser, &parser.no_options(), &[], false.into())?;
        Ok(changes.into_iter().filter_map(|(_, setting)| setting).collect())
    }

    /// What the script sets wins over the user.
    pub fn review(&self, parser: &Parser, options: &mut JobOptions, command: &[OsString], offset: u32) -> Applied {
        let changes = self.show("slurm_cli_pre_submit", parser, options, command, offset.into())?;
        if !changes.is_empty() {
            *options = parser.replay(options, |given| !changes.iter().any(|it| displaces(it, given.name)))?;
        }
        changes
            .iter()
            .filter_map(|(_, it)| it.as_ref())
            .try_for_each(|it| parser.apply_setting(options, Source::CommandLine, it))
    }

    pub fn submitted(&self, offset: u32, job: JobId, step: Option<StepNumber>) {
        let arguments = [offset, job.0, step.and_then(StepNumber::numbered).unwrap_or(NO_VAL)].map(Value::from);
        if let Err(error) =
            self.script.call(Call::new("slurm_cli_post_submit", arguments), &mut *self.session.borrow_mut())
        {
            console::error(format_args!("lua: {error}"));
        }
    }

    /// Gives each option that the script has changed, with its new setting if it has one.
    fn show(
        &self,
        function: &str,
        parser: &Parser,
        options: &JobOptions,
        command: &[OsString],
        second: Value,
    ) -> Result<Vec<(String, Option<Setting>)>, Failure> {
        let given = || {
            options.given.iter().map(|(name, value)| (*name, shown(options, name, value.as_ref().map(|it| it.text()))))
        };
        let flags = parser.rows.iter().filter(|row| row.about.argument == Argument::None);
        let blanks = flags
            .map(|row| (super::components::bare_name(row), UNSET))
            .chain(BLANKS)
            .map(|(name, it)| (name, it.into()));
        let words = command.iter().map(|word| Value::Text(word.clone().into())).collect();
        let of_plugin = |(plugin, given): (_, Vec<(_, Text)>)| {
            (plugin, Value::table(given.into_iter().map(|(name, it)| (name, it.into()))))
        };
        let others = [
            ("chdir", std::env::current_dir().ok().map(Text::from).into()),
            ("type", options.command.name().into()),
            ("argv", Value::List(words)),
            ("spank", Value::table(options.plugin_options().into_iter().map(of_plugin))),
        ];
        let before = Value::table(blanks.clone().chain(others).chain(given().map(|(name, text)| (name, text.into()))));

        let mut session = self.session.borrow_mut();
        session.blank = Value::table(blanks);
        let returned = self.script.call(Call::new(function, [before.clone(), second]), &mut *session);
        let after = match returned.map_err(|it| refused(Some(it)))? {
            returned if returned.is_success() => returned.first_argument,
            _ => return Err(refused(None)),
        };
        let names: BTreeSet<_> = before.fields().chain(after.fields()).map(|(name, _)| name.to_string()).collect();
        let changed = names.into_iter().filter(|name| before.field(name) != after.field(name));
        Ok(changed.map(|name| (name.clone(), setting(parser, name.clone(), after.field(&name)))).collect())
    }
}

fn displaces((name, setting): &(String, Option<Setting>), other: &str) -> bool {
    name == other
        || (setting.is_some() && RIVALS.iter().any(|rivals| rivals.contains(&&**name) && rivals.contains(&other)))
}

/// In the form that Slurm gives it, whatever form was typed.
fn shown(options: &JobOptions, name: &str, typed: Option<Text>) -> Text {
    let plain = typed.as_ref().map(ToString::to_string).unwrap_or_default();
    let usual = match name {
        "time" | "time-min" => plain.parse::<TimeLimit>().ok().map(|limit| limit.padded().to_string()),
        "mem" | "mem-per-cpu" | "mem-per-gpu" | "tmp" => {
            plain.parse::<Megabytes>().ok().map(|size| size.to_string().trim_end_matches('M').into())
        }
        "begin" => options.request.begin.map(|time| TimeFormat::standard().format(time)),
        "verbose" => Some(options.verbosity.to_string()),
        "quiet" => Some("1".into()),
        "exclusive" | "requeue" | "no-requeue" if typed.is_none() => Some(name.into()),
        _ => None,
    };
    usual.map(Text::from).or(typed).unwrap_or_else(|| SET.into())
}

fn setting(parser: &Parser, name: String, value: &Value) -> Option<Setting> {
    let text = if *value == Value::Flag(true) { SET.into() } else { value.text()? };
    let takes = parser.row_named(&name).map_or(Argument::Required(""), |row| row.about.argument);
    match (takes, text.as_bytes()) {
        (Argument::Required(_), _) => Some(Setting(name, Some(text))),
        (_, b"unset") => None,
        (Argument::None, _) | (_, b"set" | b"") => Some(Setting(name, None)),
        _ => Some(Setting(name, Some(text))),
    }
}
