//! `scrontab`: a user's table of recurring jobs.

mod table;

use std::ffi::OsString;
use std::io::{IsTerminal, Read, stdin};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bstr::ByteSlice;
use nix::unistd::{User, getuid};
use sluice_config::Settings;
use sluice_model::message::{Change, NewCrontab, Query, Reply, Submission, SubmissionKind};
use sluice_model::{Crontab, Environment, Text, Uid, describe};
use sluice_protocol::Client;

use self::table::Entry;
use crate::console::{self, Failure};
use crate::getopt::{Applied, Opt, Table};
use crate::job_options::{Command, Parser, Source};
use crate::sbatch::directives;

const EXAMPLE: &str = "\
# Each entry is one job that runs again and again. #SCRON lines give it the options of sbatch.
#
# #SCRON --time=10
# MINUTE HOUR DAY MONTH WEEKDAY COMMAND
# 30     4    *   *     mon-fri ./report.sh
";

const NOT_FOR_ENTRIES: &str = "begin export-file gid parsable test-only uid wait wrap";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Edit,
    List,
    Remove,
}

#[derive(Default)]
pub struct Options {
    action: Option<Action>,
    user: Option<Uid>,
}

pub const TABLE: Table<Options> = Table::new(
    "scrontab",
    "[FILE|-]",
    "Keep a table of recurring jobs.",
    &[
        Opt::flag("-e", "Edit the table, with $VISUAL or $EDITOR", |o| o.action = Some(Action::Edit)),
        Opt::flag("-l", "Print the table", |o| o.action = Some(Action::List)),
        Opt::flag("-r", "Remove the table, and cancel its waiting jobs", |o| o.action = Some(Action::Remove)),
        Opt::value("-u", "USER", "This user's table", |o, v| {
            o.user =
                Some(console::find_user(v).ok_or_else(|| Failure::fatal(format_args!("Could not find user {v}")))?);
            Ok(())
        }),
    ],
);

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("scrontab", |out| {
        let (options, operands) = TABLE.parse(args)?;
        let settings = console::settings()?;
        if !settings.hooks.allows_cron {
            return Err(Failure::fatal("scrontab is disabled on this cluster"));
        }
        let owner = options.user.unwrap_or(Uid(getuid().as_raw()));
        let mut table = Editor { client: Client::new(&settings), owner, settings: &settings, parser: None };
        match (options.action, &operands[..]) {
            (Some(Action::List), []) => {
                let name = || console::user_name(owner).unwrap_or_else(|| owner.to_string().into());
                let none = || Failure::plain(format_args!("no crontab for {}", name()));
                out.bytes(&table.fetch()?.ok_or_else(none)?)
            }
            (Some(Action::Remove), []) => table.send(None, &[], Vec::new()),
            (None, []) if !stdin().is_terminal() => table.install(read(Path::new("-"))?),
            (_, []) => table.edit(),
            (None, [file]) => table.install(read(Path::new(file))?),
            _ => Err(Failure::error("give either one file, or one of -e, -l and -r")),
        }
    })
}

/// One byte too many is enough for the controller to refuse it.
fn read(path: &Path) -> Result<Text, Failure> {
    let source: std::io::Result<Box<dyn Read>> =
        if path == "-" { Ok(Box::new(stdin())) } else { std::fs::File::open(path).map(|it| Box::new(it) as _) };
    let mut text = Vec::new();
    let read = source.and_then(|source| source.take(Crontab::MAX_BYTES as u64 + 1).read_to_end(&mut text));
    read.map(|_| text.into())
        .map_err(|error| Failure::fatal(format_args!("cannot read {}: {}", path.display(), describe(&error))))
}

struct Editor<'a> {
    client: Client,
    owner: Uid,
    settings: &'a Settings,
    parser: Option<Parser>,
}

impl Editor<'_> {
    fn fetch(&mut self) -> Result<Option<Text>, Failure> {
        let found = self
            .client
            .collect(Query::Crontab(self.owner), |it| if let Reply::Script(text) = it { Some(text) } else { None });
        found
            .map(|mut texts: Vec<_>| texts.pop())
            .map_err(|it| Failure::fatal(format_args!("slurm_request_crontab failed: {it}")))
    }

    /// What was typed is not lost if it cannot be installed.
    fn edit(&mut self) -> Applied {
        let failed = |error| Failure::fatal(format_args!("cannot edit the table: {}", describe(&error)));
        let file = tempfile::Builder::new().prefix("scrontab-").tempfile().map_err(failed)?.into_temp_path();
        std::fs::write(&file, &*self.fetch()?.unwrap_or_else(|| EXAMPLE.into())).map_err(failed)?;
        let mut editor = ["VISUAL", "EDITOR"].iter().find_map(std::env::var_os).unwrap_or_else(|| "vi".into());
        editor.push(" \"$0\"");
        loop {
            if !std::process::Command::new("/bin/sh")
                .arg("-c")
                .arg(&editor)
                .arg(&file)
                .status()
                .map_err(failed)?
                .success()
            {
                return Err(Failure::fatal("the editor has failed, so the table stays as it was"));
            }
            let Err(failure) = self.install(read(&file)?) else { return Ok(()) };
            failure.print();
            console::plain("Do you want to retry the edit? (y/n)");
            if !stdin().lines().next().and_then(Result::ok).is_some_and(|answer| answer.trim().starts_with(['y', 'Y']))
            {
                let kept = file.keep().map_err(|error| failed(error.error))?;
                return Err(Failure::plain(format_args!(
                    "The table stays as it was. Your text is in {}",
                    kept.display()
                )));
            }
        }
    }

    fn install(&mut self, text: Text) -> Applied {
        let errors = || Failure::plain("There are errors in your crontab.");
        let entries = table::entries(&text)
            .map_err(|(line, cause)| errors().then(Failure::error(format_args!("line {}: {cause}", line + 1))))?;
        let home = User::from_uid(self.owner.0.into()).ok().flatten().map_or(PathBuf::from("/"), |user| user.dir);
        let parser = self.parser.take().map_or_else(|| Parser::for_site(Command::Sbatch, Some(self.settings)), Ok)?;
        let parser = self.parser.insert(parser);
        let job = |entry: &Entry| {
            job(entry, parser, &home, self.settings)
                .map_err(|failure| errors().then(issue(entry)).then(failure).with_status(1))
        };
        let jobs = entries.iter().map(job).collect::<Result<_, _>>()?;
        self.send(Some(text), &entries, jobs)
    }

    fn send(&mut self, text: Option<Text>, entries: &[Entry], jobs: Vec<Submission>) -> Applied {
        let answer = self.client.change(Change::SetCrontab(NewCrontab { owner: self.owner, text, jobs }.into()));
        console::pass_on_remarks(&self.client, matches!(answer, Ok(Reply::Done)));
        let (start, refusal) = match answer {
            Ok(Reply::EntryRefused(place, refusal)) => {
                (entries.get(place as usize).map_or(Failure::silent(1), issue), refusal)
            }
            Err(sluice_protocol::ClientError::Refused(refusal)) => (Failure::silent(1), refusal),
            other => {
                return other.map(drop).map_err(|it| Failure::fatal(format_args!("slurm_update_crontab failed: {it}")));
            }
        };
        let detail =
            refusal.detail.iter().map(|detail| Failure::plain(format_args!("The error message was: {detail}")));
        Err(detail
            .fold(start.then(Failure::plain(format_args!("The error code return was: {refusal}"))), Failure::then))
    }
}

fn issue(Entry { cron, .. }: &Entry) -> Failure {
    let (first, last) = (cron.lines.start() + 1, cron.lines.end() + 1);
    Failure::plain(format_args!("There was an issue with the job submission on lines {first}-{last}"))
}

/// It runs in the user's login environment and home, and takes nothing from this process.
fn job(entry: &Entry, parser: &Parser, home: &Path, settings: &Settings) -> Result<Submission, Failure> {
    let mut options = parser.options_after(None)?;
    for line in &entry.options {
        if let Some(stray) = parser.apply(&mut options, Source::Script, directives::words(line)?)?.first() {
            return Err(Failure::error(format_args!("Invalid directive: {}", stray.display())));
        }
    }
    if let Some(name) = NOT_FOR_ENTRIES.split(' ').find(|name| options.has(name)) {
        return Err(Failure::error(format_args!("an entry cannot have --{name}")));
    }
    parser.consult_site([(&mut options, &[][..])])?;
    let mut request = options.resolve()?;
    options.describe_process(&mut request, settings)?;
    request.launch.work_dir = options.directory.as_ref().map_or(home.into(), |it| home.join(it.as_path())).into();
    (request.launch.inherited, request.launch.login_environment) = (Default::default(), true);
    request.extras_mut().cron = Some(entry.cron.clone());
    if options.name.is_none() {
        request.name = entry.command.fields_with(char::is_whitespace).next().unwrap_or_default().into();
    }
    let mut environment = Environment::from_iter([("SLURM_GET_USER_ENV", "1")]);
    let given = options.export.iter().flat_map(|export| export.variables());
    environment.extend(given.filter_map(|(name, value)| Some((name.clone(), value.clone()?))));
    options.pass_on(&mut environment, settings);
    let script = [&b"#!/bin/sh\n"[..], &entry.command, b"\n"].concat().into();
    let kind = SubmissionKind::Batch { script, environment: environment.to_block() };
    Ok(Submission { request, kind, immediate: false, as_user: None, as_group: None, components: Vec::new() })
}
