//! The command line of `sacct`.

use std::ffi::OsString;

use nix::unistd::getuid;
use sluice_model::accounting::{Attachment, Components, JobSearch, SchedulingFlags};
use sluice_model::grammar::{JobRef, TimeLimit, local_zone, parse_moment_of_today};
use sluice_model::{AssociationId, JobState, Name, Support, Text, Timestamp, Uid};
use sluice_rest::slurmdb::history::job_window;

use super::fields::{BRIEF_FORMAT, DEFAULT_FORMAT, FIELDS, LONG_FORMAT};
use super::row::FLAG_NAMES;
use crate::columns::comma_list;
use crate::console::{self, Failure};
use crate::fields::{self, Parting};
use crate::getopt::{Applied, Argument, Opt, Table, Value, answer};
use crate::structured::{self, Structured};
use crate::usage::{Prefix, Units};

/// The others last only while a job is listed, and are not recorded.
const RECORDED_STATES: &[JobState] = {
    use JobState::*;
    &[
        BootFail,
        Cancelled,
        Completed,
        Deadline,
        Failed,
        NodeFail,
        OutOfMemory,
        Pending,
        Preempted,
        Running,
        Requeued,
        Resizing,
        Revoked,
        Suspended,
        Timeout,
    ]
};
const REMOVED_FIELDS: [(&str, &str); 2] = [("AllocGRES", "AllocTRES"), ("ReqGRES", "ReqTRES")];

#[derive(Default)]
pub struct Options {
    pub search: JobSearch,
    pub reads_completions: bool,
    pub completion_file: Option<std::path::PathBuf>,
    pub all_clusters: bool,
    pub expands_arrays: bool,
    pub expands_patterns: bool,
    pub truncates: bool,
    pub uses_local_uid: bool,
    pub no_header: bool,
    pub parting: Parting,
    pub delimiter: String,
    pub units: Units,
    pub verbosity: u32,
    pub structured: Option<Structured>,
    now: Timestamp,
    start: Option<Timestamp>,
    end: Option<Timestamp>,
    all_users: bool,
    only_allocations: bool,
    wants_script: bool,
    wants_environment: bool,
    shortest: Option<TimeLimit>,
    longest: Option<TimeLimit>,
    format: String,
    format_variable: String,
    is_brief: bool,
    is_long: bool,
    lists_fields: bool,
}

#[rustfmt::skip]
pub const TABLE: Table<Options> = Table::new("sacct", "", "Show jobs and their steps, past and present.", &[
    Opt::value("-A --accounts", "LIST", "Only jobs of these accounts", |o, v| add_names(&mut o.search.accounts, &v.to_lowercase())),
    Opt::flag("-L --allclusters", "The jobs of every cluster in the database", |o| o.all_clusters = true),
    Opt::flag("-X --allocations", "Leave out the steps", |o| o.only_allocations = true),
    Opt::flag("-a --allusers", "Everyone's jobs", |o| (o.all_users, o.search.users) = (true, Vec::new())),
    Opt::flag("--array", "Give each waiting task of an array a line", |o| o.expands_arrays = true),
    Opt::value("-x --associations", "LIST", "Only jobs of the associations with these ids", |o, v| {
        add(&mut o.search.associations, v, |id| id.parse().map(AssociationId).map_err(|_| Failure::error(format_args!("Invalid association id: {id}"))))
    }),
    Opt::flag("-B --batch-script", "Print the scripts of the jobs that -j names", |o| o.wants_script = true),
    Opt::flag("-b --brief", "Show JobID, State and ExitCode", |o| o.is_brief = true),
    Opt::value("-M --clusters --cluster", "LIST", "The jobs of these clusters, or of all", |o, v| {
        o.all_clusters = comma_list(v).any(|name| name.eq_ignore_ascii_case("all") || name == "-1");
        add_names(&mut o.search.period.clusters, &v.to_lowercase())
    }),
    Opt::flag("-c --completion", "Read the job completion log", |o| o.reads_completions = true),
    Opt::value("-C --constraints", "LIST", "Only jobs that asked for all of these features", |o, v| add_names(&mut o.search.constraints, v)),
    Opt::value("--delimiter", "TEXT", "What -p and -P put in the place of |", |o, v| {
        o.delimiter = v.to_string();
        Ok(())
    }),
    Opt::flag("-D --duplicates", "Also a job's earlier runs, and earlier jobs with its id", |o| o.search.duplicates = true),
    Opt::value("-E --endtime", "TIME", "The end of the time window", |o, v| o.moment(v).map(|time| o.end = Some(time))),
    Opt::flag("--env-vars", "Print the environments of the jobs that -j names", |o| o.wants_environment = true),
    Opt::flag("--expand-patterns", "Replace the % symbols in StdIn, StdOut and StdErr", |o| o.expands_patterns = true),
    Opt::inert("--federation", Argument::None, "Include the federation's other clusters", Support::Unbuilt).env("SACCT_FEDERATION"),
    Opt::value("-f --file", "FILE", "Read this job completion log", |o, v| {
        (o.reads_completions, o.completion_file) = (true, Some(v.as_os_str().into()));
        Ok(())
    }),
    Opt::value("-F --flags", "LIST", "Only jobs with one of these flags", |o, v| comma_list(v).try_for_each(|name| flag(name).map(|it| o.search.flags |= it))),
    Opt::value("-o --format --fields", "FIELD[%WIDTH],...", "Show these fields", |o: &mut Options, v| {
        o.format += &format!("{v},");
        Ok(())
    }).env("SACCT_FORMAT"),
    Opt::value("-g --gid --group", "LIST", "Only jobs of these groups", |o, v| {
        add(&mut o.search.groups, v, |name| console::find_group(name).ok_or_else(|| Failure::error(format_args!("Invalid group id: {name}"))))
    }),
    Opt::flag("-e --helpformat --help-fields", "List the fields", |o| o.lists_fields = true),
    Opt::value("-j --jobs", "JOB[.STEP],...", "Only these jobs or steps, whoever owns them", |o, v| {
        let jobs = JobRef::parse_list(v).map_err(|_| Failure::fatal(format_args!("Bad job/step specified: {v}")))?;
        o.search.jobs.extend(jobs);
        Ok(())
    }),
    Opt::optional("--json", "VERSION", "Print JSON, as the REST API does", |o, v| structured::json(&mut o.structured, v)),
    Opt::inert("--local", Argument::None, "Only this cluster's jobs", Support::Moot("no federation's jobs are ever shown")).env("SACCT_LOCAL"),
    Opt::flag("-l --long", "Show what the steps have used", |o| o.is_long = true),
    Opt::value("--name", "LIST", "Only jobs with these names", |o, v| {
        o.search.names.extend(v.text().split(|byte| *byte == b',').filter(|name| !name.is_empty()).map(Text::from));
        Ok(())
    }),
    Opt::value("-I --ncpus", "MIN[-MAX]", "Only jobs that ran on so many CPUs", |o, v| range(v, "cpu").map(|it| o.search.cpu_count = Some(it))),
    Opt::value("-i --nnodes", "MIN[-MAX]", "Only jobs that ran on so many nodes", |o, v| range(v, "node").map(|it| o.search.node_count = Some(it))),
    Opt::flag("--noconvert", "Show sizes in the unit in which they are kept", |o| {
        o.units = if o.units == Units::Converted { Units::Unconverted } else { o.units };
    }),
    Opt::value("-N --nodelist", "NODES", "Only jobs that ran on one of these nodes, whoever owns them", |o, v| {
        v.parse().map(|nodes| o.search.nodes = Some(nodes)).map_err(Failure::error)
    }),
    Opt::flag("-n --noheader", "Print no heading", |o| o.no_header = true),
    Opt::flag("-p --parsable", "Put | after each field", |o| o.parting = Parting::BarAfterEach),
    Opt::flag("-P --parsable2", "Put | between the fields", |o| o.parting = Parting::BarBetween),
    Opt::value("-r --partition", "LIST", "Only jobs in these partitions", |o, v| add_names(&mut o.search.partitions, v)),
    Opt::value("-q --qos", "LIST", "Only jobs with one of these QOS", |o, v| add_names(&mut o.search.qos, &v.to_lowercase())),
    Opt::value("-R --reason", "LIST", "Only jobs that last waited for one of these reasons", |o, v| add_names(&mut o.search.reasons, v)),
    Opt::value("-S --starttime", "TIME", "The start of the time window", |o, v| o.moment(v).map(|time| o.start = Some(time))),
    Opt::value("-s --state", "LIST", "Only jobs that were in one of these states within the window", |o, v| add(&mut o.search.states, v, state)),
    Opt::value("-K --timelimit-max", "TIME", "With -k, the longest time limit", |o, v| time_limit(v).map(|it| o.longest = Some(it))),
    Opt::value("-k --timelimit-min", "TIME", "Only jobs with this time limit or, with -K, at least this", |o, v| time_limit(v).map(|it| o.shortest = Some(it))),
    Opt::flag("-T --truncate", "Cut the times to the window", |o| o.truncates = true),
    Opt::value("-u --uid --user", "LIST", "Only these users' jobs", |o, v| {
        o.all_users = &**v == "-1";
        let user = |name: &str| console::find_user(name).ok_or_else(|| Failure::error(format_args!("Invalid user id: {name}")));
        if o.all_users { Ok(()) } else { add(&mut o.search.users, v, user) }
    }),
    Opt::value("--units", "K|M|G|T|P", "Show sizes in this unit", |o, v| unit(v).map(|it| o.units = Units::Fixed(it))),
    Opt::flag("--use-local-uid", "Show the uid that the user's name has on this machine", |o| o.uses_local_uid = true),
    Opt::counter("-v --verbose", "Say which time window is searched", |o| &mut o.verbosity),
    Opt::value("-W --wckeys", "LIST", "Only jobs with these wckeys", |o, v| add_names(&mut o.search.wckeys, v)),
    Opt::optional("--whole-hetjob", "yes|no", "Whether any id in -j stands for all components, or none does", |o, v| {
        components(v).map(|it| o.search.components = it)
    }),
    Opt::optional("--yaml", "VERSION", "Print YAML, as the REST API does", |o, v| structured::yaml(&mut o.structured, v)),
]);

fn add<T>(list: &mut Vec<T>, items: &str, parse: impl Fn(&str) -> Result<T, Failure>) -> Applied {
    comma_list(items).try_for_each(|item| parse(item).map(|item| list.push(item)))
}

fn add_names(list: &mut Vec<Name>, names: &str) -> Applied {
    add(list, names, |name| Ok(name.into()))
}

fn state(word: &str) -> Result<JobState, Failure> {
    match JobState::named(word) {
        Some(state) if RECORDED_STATES.contains(&state) => Ok(state),
        Some(_) => Err(Failure::fatal(format_args!("job state {word} is not supported / accounted"))),
        None => Err(Failure::fatal(format_args!("unrecognized job state value '{word}'"))),
    }
}

fn flag(word: &str) -> Result<SchedulingFlags, Failure> {
    let found = FLAG_NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(word));
    found.map(|(flag, _)| *flag).ok_or_else(|| Failure::error(format_args!("Invalid job flag {word}")))
}

/// `2`, `2-8` or `1k-2k`.
fn range(text: &str, what: &str) -> Result<(u64, u64), Failure> {
    let number = |word: &str| {
        let digits = word.trim_end_matches(['k', 'K', 'm', 'M']);
        let factor = match &word[digits.len()..] {
            "" => 1,
            "k" | "K" => 1 << 10,
            "m" | "M" => 1 << 20,
            _ => return None,
        };
        digits.parse::<u64>().ok()?.checked_mul(factor)
    };
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    let most = if matches!(most, "" | "*") { Some(u64::MAX) } else { number(most) };
    let invalid = || Failure::error(format_args!("Invalid numeric value \"{text}\" for requested {what} range."));
    number(least).zip(most).ok_or_else(invalid)
}

fn time_limit(text: &str) -> Result<TimeLimit, Failure> {
    text.parse().map_err(|_| Failure::fatal("Invalid time limit specification"))
}

fn unit(text: &str) -> Result<Prefix, Failure> {
    text.chars().next().and_then(Prefix::named).ok_or_else(|| {
        Failure::error(format_args!("Invalid unit type '{text}'. Possible options are 'KMGTP'"))
            .then(Failure::fatal("Invalid unit type"))
    })
}

fn components(value: Option<&Value>) -> Result<Components, Failure> {
    match value.map(|word| word.to_lowercase()).as_deref() {
        None | Some("yes" | "y") => Ok(Components::AllOfAny),
        Some("no" | "n") => Ok(Components::OnlyNamed),
        Some(word) => {
            Err(Failure::error(format_args!("Invalid --whole-hetjob value \"{word}\". Valid values: [yes|no].")))
        }
    }
}

impl Options {
    pub fn parse(args: Vec<OsString>, now: Timestamp) -> Result<Self, Failure> {
        let mut options = Self { now, delimiter: "|".into(), ..Self::default() };
        TABLE.apply_environment(&mut options)?;
        options.format_variable = std::mem::take(&mut options.format);
        let operands = TABLE.apply_arguments(&mut options, args)?;
        if options.lists_fields {
            return Err(answer(&fields::names(&FIELDS)));
        }
        if !operands.is_empty() {
            let lines: String = operands.iter().map(|operand| format!("\n {}", operand.display())).collect();
            return Err(Failure::error(format_args!("Unknown arguments:{lines}")));
        }
        options.search.attachment = options.attachment()?;
        options.search.period.window =
            job_window(&options.search, options.start, options.end, now).map_err(Failure::error)?;
        let search = &mut options.search;
        search.time_limit = options.shortest.map(|shortest| (shortest, options.longest.unwrap_or(shortest)));
        if options.all_clusters {
            search.period.clusters.clear();
        }
        let is_anyones = options.all_users || !search.jobs.is_empty() || search.nodes.is_some() || getuid().is_root();
        if search.users.is_empty() && !is_anyones {
            search.users.push(Uid(getuid().as_raw()));
        }
        Ok(options)
    }

    fn moment(&self, text: &str) -> Result<Timestamp, Failure> {
        parse_moment_of_today(text, self.now, local_zone()).map_err(Failure::plain)
    }

    fn attachment(&self) -> Result<Option<Attachment>, Failure> {
        let (attachment, what) = match (self.wants_script, self.wants_environment) {
            (true, true) => return Err(Failure::fatal("Options --batch-script and --env-vars are mutually exclusive")),
            (true, false) if self.structured.is_some() && !self.only_allocations => {
                (Attachment::StepsAndScript, "scripts")
            }
            (false, true) if self.structured.is_some() => {
                return Err(Failure::fatal("JSON and YAML have no field for --env-vars"));
            }
            (true, false) => (Attachment::Script, "scripts"),
            (false, true) => (Attachment::Environment, "environment"),
            (false, false) => return Ok(Some(Attachment::Steps).filter(|_| !self.only_allocations)),
        };
        if self.search.jobs.is_empty() {
            let advice = "you must also request specific jobs with the '-j' option.";
            return Err(Failure::fatal(format_args!("When requesting job {what} {advice}")));
        }
        Ok(Some(attachment))
    }

    /// With `ALL` spelled out.
    pub fn format(&self) -> Result<String, Failure> {
        let format = match (comma_list(&self.format).next().is_some(), self.is_long, self.is_brief) {
            (true, true, _) => {
                let cause = "Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.";
                return Err(Failure::fatal(cause));
            }
            (false, false, false) if comma_list(&self.format_variable).next().is_some() => self.format_variable.clone(),
            (false, false, false) if self.reads_completions => super::completion::DEFAULT_FORMAT.into(),
            (false, false, false) => DEFAULT_FORMAT.into(),
            (_, is_long, is_brief) => {
                [self.format.as_str(), if is_brief { BRIEF_FORMAT } else { "" }, if is_long { LONG_FORMAT } else { "" }]
                    .join(",")
            }
        };
        let spell_out = |item: &str| {
            let (name, width) = item.split_at(item.find('%').unwrap_or(item.len()));
            match REMOVED_FIELDS.iter().find(|(removed, _)| removed.eq_ignore_ascii_case(name)) {
                Some((old, new)) => Err(Failure::fatal(format_args!("{old} has been removed, please use {new}"))),
                None if !name.is_empty() && "all".starts_with(&name.to_lowercase()) => {
                    Ok(FIELDS.iter().map(|field| format!("{}{width},", field.name())).collect())
                }
                None => Ok(format!("{item},")),
            }
        };
        comma_list(&format).map(spell_out).collect()
    }
}
