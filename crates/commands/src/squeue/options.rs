//! The options of `squeue`, and the filter, format and order that they come to.

use std::ffi::OsString;
use std::mem;

use bstr::ByteSlice;
use nix::unistd::getuid;
use sluice_model::grammar::{HostList, JobRef};
use sluice_model::message::{JobFilter, Visibility};
use sluice_model::{JobState, Name, Support, Text, Uid};

use crate::columns::{Format, Report, Units, comma_list};
use crate::console::{self, Failure};
use crate::getopt::{Applied, Argument, Opt, Table, Value};
use crate::structured::{self, Structured};

const DEFAULT_FORMAT: &str = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
const LONG_FORMAT: &str = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
const START_FORMAT: &str = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
const STATE_FORMAT: &str = "%.18i %.2t";
const STEP_FORMAT: &str = "%.15i %.8j %.9P %.8u %.9M %N";

/// A list that is `None` was not given. One that is empty matches no job.
#[derive(Default)]
pub struct Options {
    pub report: Report,
    pub subject: Subject,
    pub help: Option<Help>,
    pub expands_arrays: bool,
    pub expands_patterns: bool,
    pub splits_partitions: bool,
    pub excluded_user: Option<Uid>,
    pub steps: Option<Vec<JobRef>>,
    jobs: Option<Vec<JobRef>>,
    users: Option<Vec<String>>,
    names: Option<Vec<Text>>,
    states: Option<Vec<JobState>>,
    partitions: Option<Vec<Name>>,
    accounts: Option<Vec<Name>>,
    qos: Option<Vec<Name>>,
    reservations: Option<Vec<Name>>,
    licences: Option<Vec<Name>>,
    nodes: Option<HostList>,
    visibility: Visibility,
    /// `-j` and `-s` may have their list in a word of its own.
    awaits_list: Option<Subject>,
    shows_start: bool,
    pub only_state: bool,
    pub structured: Option<Structured>,
    formats: Vec<Format>,
    inherited_format: Option<Format>,
    sort: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    #[default]
    Jobs,
    Steps,
}

#[derive(Clone, Copy, Debug)]
pub enum Help {
    Letters,
    Names,
    States,
}

#[rustfmt::skip]
pub const TABLE: Table<Options> = Table::new("squeue", "", "Show the jobs in the queue, or their steps.", &[
    Opt::value("-A --account --accounts", "LIST", "Only jobs of these accounts", |o: &mut Options, v| set(&mut o.accounts, names(v))).env("SQUEUE_ACCOUNT"),
    Opt::flag("-a --all", "Include hidden partitions and those closed to you", |o: &mut Options| o.visibility = Visibility::All).env("SQUEUE_ALL"),
    Opt::flag("-r --array", "One line for each task of an array", |o: &mut Options| o.expands_arrays = true).env("SQUEUE_ARRAY"),
    Opt::value("-M --clusters --cluster", "LIST", "The cluster to ask, which has to be this one", |o: &mut Options, v| set(&mut o.report.clusters, Name::from(&**v))).env("SLURM_CLUSTERS"),
    Opt::flag("--expand-patterns", "Replace the % symbols in StdIn, StdOut and StdErr", |o| o.expands_patterns = true),
    Opt::inert("--federation", Argument::None, "Include the federation's other clusters", Support::Unbuilt).env("SQUEUE_FEDERATION"),
    Opt::value("-O --Format", "FIELDS", "Columns by name: NAME[:[.][SIZE][SUFFIX]],...", |o: &mut Options, v| o.add_format(Format::Names(v.text()))).env("SQUEUE_FORMAT2"),
    Opt::value("-o --format", "FORMAT", "Columns by letter: %[[.]SIZE]LETTER", |o: &mut Options, v| o.add_format(Format::Letters(v.text()))).env("SQUEUE_FORMAT"),
    Opt::flag("--helpformat", "List the letters of --format", |o| o.help = Some(Help::Letters)),
    Opt::flag("--helpFormat", "List the names of --Format", |o| o.help = Some(Help::Names)),
    Opt::flag("--helpstate", "List the states of --states", |o| o.help = Some(Help::States)),
    Opt::flag("--hide", "Leave out hidden partitions and those closed to you", |o| o.visibility = Visibility::Usual),
    Opt::value("-i --iterate", "SECONDS", "Print the list again at this interval", |o, v| {
        set(&mut o.report.interval_seconds, v.parse().map_err(|_| Failure::error(format_args!("--iterate={v}")))?)
    }),
    Opt::optional("-j --jobs --job", "LIST", "Only these jobs", |o, v| o.add_list(Subject::Jobs, v)),
    Opt::optional("--json", "PARSER", "Print JSON", |o, v| structured::json(&mut o.structured, v)),
    Opt::value("-L --licenses --license", "LIST", "Only jobs that ask for one of these licences", |o: &mut Options, v| set(&mut o.licences, names(v))).env("SQUEUE_LICENSES"),
    Opt::inert("--local", Argument::None, "Only this cluster's jobs", Support::Moot("no other cluster's jobs are ever shown")).env("SQUEUE_LOCAL"),
    Opt::flag("-l --long", "Add the time limit, and spell the state out", |o| o.report.is_long = true),
    Opt::flag("--me", "Only your own jobs", |o| (o.users, o.excluded_user) = (Some(vec![getuid().to_string()]), None)),
    Opt::value("-n --name", "LIST", "Only jobs with these names", |o: &mut Options, v| {
        set(&mut o.names, v.text().split_str(",").filter(|name| !name.is_empty()).map(Text::from).collect())
    }).env("SQUEUE_NAMES"),
    Opt::flag("--noconvert", "Keep sizes in megabytes", |o| o.report.units = Units::Original),
    Opt::value("-w --nodelist --nodes --node", "HOSTS", "Only jobs that run on these nodes", |o, v| {
        set(&mut o.nodes, v.parse().map_err(|_| Failure::error(format_args!("'{v}' invalid entry for --nodelist")))?)
    }),
    Opt::flag("-h --noheader", "Print no heading", |o| o.report.omits_heading = true),
    Opt::flag("--notme", "Only the jobs of other users", |o| o.excluded_user = Some(Uid(getuid().as_raw()))),
    Opt::flag("--only-job-state", "Print only each job's id and state", |o| o.only_state = true),
    Opt::value("-p --partition --partitions", "LIST", "Only jobs in these partitions", |o: &mut Options, v| set(&mut o.partitions, names(v))).env("SQUEUE_PARTITION"),
    Opt::flag("-P --priority", "List a waiting job in each of its partitions, and sort by their tiers", |o: &mut Options| o.splits_partitions = true).env("SQUEUE_PRIORITY"),
    Opt::value("-q --qos", "LIST", "Only jobs with one of these QOS", |o: &mut Options, v| set(&mut o.qos, names(v))).env("SQUEUE_QOS"),
    Opt::value("-R --reservation", "LIST", "Only jobs in these reservations", |o, v| set(&mut o.reservations, names(v))),
    Opt::inert("--sibling", Argument::None, "Include a federated job's siblings", Support::Unbuilt).env("SQUEUE_SIBLING"),
    Opt::value("-S --sort", "FIELDS", "Sort by these letters of --format; - turns one around", |o: &mut Options, v| set(&mut o.sort, v.to_string())).env("SQUEUE_SORT"),
    Opt::flag("--start", "Show when the waiting jobs are expected to start", |o| o.shows_start = true),
    Opt::value("-t --states", "LIST", "Only jobs in these states, or in all", |o: &mut Options, v| set(&mut o.states, states(v)?)).env("SQUEUE_STATES"),
    Opt::optional("-s --steps --step", "LIST", "Show steps: all of them, or these", |o, v| o.add_list(Subject::Steps, v)),
    Opt::value("-u --user --users", "LIST", "Only the jobs of these users", |o: &mut Options, v| set(&mut o.users, comma_list(v).map(str::to_owned).collect())).env("SQUEUE_USERS"),
    Opt::flag("-v --verbose", "Tell the format and the order in use", |o| o.report.is_verbose = true),
    Opt::optional("--yaml", "PARSER", "Print YAML", |o, v| structured::yaml(&mut o.structured, v)),
]);

fn set<T>(option: &mut Option<T>, value: T) -> Applied {
    *option = Some(value);
    Ok(())
}

fn names(list: &str) -> Vec<Name> {
    comma_list(list).map(Name::from).collect()
}

pub fn state_names(separator: &str) -> String {
    JobState::ALL.iter().map(|state| state.name().to_ascii_lowercase()).collect::<Vec<_>>().join(separator)
}

fn states(list: &str) -> Result<Vec<JobState>, Failure> {
    if list.eq_ignore_ascii_case("all") {
        return Ok(JobState::ALL.to_vec());
    }
    let invalid = |word| {
        let valid = state_names(",");
        Failure::error(format_args!("Invalid job state specified: {word}\nValid job states include: {valid}"))
    };
    comma_list(list).map(|word| JobState::named(word).ok_or_else(|| invalid(word))).collect()
}

fn unfinished_states() -> Vec<JobState> {
    use JobState::*;
    let is_final = |state: &JobState| {
        matches!(
            state,
            Completed
                | Cancelled
                | Failed
                | Timeout
                | NodeFail
                | Preempted
                | BootFail
                | Deadline
                | OutOfMemory
                | Revoked
        )
    };
    JobState::ALL.iter().copied().filter(|state| !is_final(state)).collect()
}

fn references(subject: Subject, list: &str) -> Result<Vec<JobRef>, Failure> {
    let noun = if subject == Subject::Jobs { "job" } else { "job_step" };
    let references = JobRef::parse_list(list).map_err(|_| {
        let culprit = comma_list(list).find(|item| item.parse::<JobRef>().is_err()).unwrap_or(list);
        Failure::error(format_args!("Invalid {noun} id: {culprit}"))
    })?;
    match references.iter().find(|reference| subject == Subject::Steps && reference.step.is_none()) {
        Some(job) => Err(Failure::error(format_args!("Invalid job_step id: {job}.??"))),
        None => Ok(references),
    }
}

/// Someone who does not exist is reported, and has no jobs.
fn find_user(name: &str) -> Option<Uid> {
    let uid = console::find_user(name);
    if uid.is_none() {
        console::error(format_args!("Invalid user: {name}"));
    }
    uid
}

/// `None` for a list that no job can match.
fn criterion<T: Clone>(list: &Option<Vec<T>>) -> Option<Vec<T>> {
    match list {
        Some(list) if list.is_empty() => None,
        list => Some(list.clone().unwrap_or_default()),
    }
}

impl Options {
    pub fn parse(args: Vec<OsString>) -> Result<Self, Failure> {
        let mut options = Self::default();
        TABLE.apply_environment(&mut options)?;
        options.inherited_format = mem::take(&mut options.formats).pop();
        for operand in TABLE.apply_arguments(&mut options, args)? {
            let Some(subject) = options.awaits_list.take() else {
                let message = Failure::error(format_args!("Unrecognized option: {}", operand.display()));
                return Err(message.then(Failure::plain(TABLE.usage().trim_end())));
            };
            options.add_list(subject, Some(&operand.into()))?;
        }
        options.check()?;
        options.report.omits_heading |= options.structured.is_some();
        Ok(options)
    }

    fn add_format(&mut self, format: Format) -> Applied {
        self.formats.push(format);
        Ok(())
    }

    fn add_list(&mut self, subject: Subject, list: Option<&Value>) -> Applied {
        if subject == Subject::Steps {
            self.subject = subject;
        }
        match (list, subject) {
            (None, Subject::Steps) if self.awaits_list.is_some() => Ok(()),
            (None, _) => set(&mut self.awaits_list, subject),
            (Some(list), Subject::Jobs) => set(&mut self.jobs, references(subject, list)?),
            (Some(list), Subject::Steps) => set(&mut self.steps, references(subject, list)?),
        }
    }

    fn check(&self) -> Applied {
        for pair in self.formats.windows(2) {
            return Err(Failure::error(match pair {
                [Format::Letters(_), Format::Names(_)] => "-O (--Format) is incompatible with -o (--format)",
                [Format::Names(_), Format::Letters(_)] => "-o (--format) is incompatible with -O (--Format)",
                _ => continue,
            }));
        }
        if self.only_state && self.subject == Subject::Steps {
            return Err(Failure::fatal("--only-job-state cannot be used with --steps"));
        }
        self.report.check_format(self.formats.last().filter(|format| matches!(format, Format::Letters(_))))
    }

    pub fn format(&self) -> Format {
        self.formats.last().cloned().unwrap_or_else(|| match self.subject {
            Subject::Steps => Format::letters(STEP_FORMAT),
            Subject::Jobs if self.shows_start => Format::letters(START_FORMAT),
            Subject::Jobs if self.only_state => Format::letters(STATE_FORMAT),
            Subject::Jobs if self.report.is_long => Format::letters(LONG_FORMAT),
            Subject::Jobs => self.inherited_format.clone().unwrap_or_else(|| Format::letters(DEFAULT_FORMAT)),
        })
    }

    /// Tasks that are named one by one get a line each.
    pub fn unfolds_arrays(&self) -> bool {
        self.expands_arrays || self.names_tasks()
    }

    pub fn names_tasks(&self) -> bool {
        self.jobs.iter().flatten().any(|job| job.tasks.is_some() && !job.names_every_task())
    }

    pub fn sort(&self) -> &str {
        self.sort.as_deref().unwrap_or(match self.subject {
            Subject::Steps => "P,i",
            Subject::Jobs if self.shows_start => "S",
            Subject::Jobs => "P,t,-p",
        })
    }

    /// `None` if no job can match. Steps have no account, licence or reservation, and go by no name or state.
    pub fn filter(&self) -> Option<JobFilter> {
        if self.nodes.as_ref().is_some_and(HostList::is_empty) {
            return None;
        }
        let users = self.users.as_ref().map(|users| users.iter().filter_map(|name| find_user(name)).collect());
        let jobs = criterion(&self.jobs.clone().or_else(|| self.steps.clone()))?;
        let is_by_name = !jobs.is_empty() || self.partitions.is_some();
        let filter = JobFilter {
            jobs: jobs.into_iter().map(|job| JobRef { step: None, ..job }).collect(),
            users: criterion(&users)?,
            partitions: criterion(&self.partitions)?,
            qos: criterion(&self.qos)?,
            nodes: self.nodes.clone(),
            visibility: if is_by_name { Visibility::All } else { self.visibility },
            ..JobFilter::default()
        };
        if self.subject == Subject::Steps {
            return Some(filter);
        }
        let usual_states = if self.shows_start { vec![JobState::Pending] } else { unfinished_states() };
        Some(JobFilter {
            names: criterion(&self.names)?,
            states: criterion(&self.states.clone().or(Some(usual_states)))?,
            accounts: criterion(&self.accounts)?,
            reservations: criterion(&self.reservations)?,
            licences: criterion(&self.licences)?,
            ..filter
        })
    }
}
