//! Reads the value of one option. A bad one gets Slurm's message and exit status.

use std::fmt::Display;
use std::num::IntErrorKind;
use std::str::FromStr;
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::getuid;
pub use sluice_model::grammar::names;
use sluice_model::grammar::without_bom;
use sluice_model::grammar::{
    self, Distribution, GrammarError, JobRef, MailTypes, NodeCount, SamplingIntervals, WarningSignal, WarningTarget,
    local_zone, parse_moment,
};
use sluice_model::{JobId, JobRequest, Name, ProcessLimit, Sharing, Support, SwitchLimit, Text, Timestamp};

use super::{BAD_OPTION, Command, JobOptions};
use crate::console::Failure;
use crate::getopt::{Applied, Value, report_support};

const MAX_TREE_WIDTH: u32 = 65_533;
const DEFAULT_NICE: i32 = 100;
/// What `--priority=TOP` stands for.
const TOP_PRIORITY: u32 = 4_294_967_293;

pub fn bad_option(message: impl Display) -> Failure {
    Failure::error(message).with_status(BAD_OPTION)
}

pub fn invalid(option: &str) -> Failure {
    bad_option(format_args!("Invalid {option} specification"))
}

pub fn parsed<T: FromStr>(value: &str, option: &str) -> Result<T, Failure> {
    value.parse().map_err(|_| invalid(option))
}

pub fn sampling_interval(value: &str) -> Result<Option<u32>, Failure> {
    let invalid = |_| bad_option(format_args!("Invalid --acctg-freq specification: {value}"));
    value.parse().map(|intervals: SamplingIntervals| intervals.task).map_err(invalid)
}

/// An empty value takes back what a weaker source has set.
pub fn given(value: &Value) -> Option<Value> {
    (!value.is_empty()).then(|| value.clone())
}

pub fn text(value: &Value) -> Option<Text> {
    (!value.is_empty()).then(|| value.text())
}

pub fn name(value: &Value) -> Option<Name> {
    (!value.is_empty()).then(|| Name::from(&**value))
}

pub fn keyword<T: Copy>(value: &str, option: &str, words: &[(&str, T)]) -> Result<T, Failure> {
    let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
    found.map(|(_, meaning)| *meaning).ok_or_else(|| invalid(option))
}

fn at_least(least: u32, value: &str, option: &str) -> Result<u32, Failure> {
    match value.trim().parse::<i32>().map(u32::try_from) {
        Ok(Ok(number)) if number >= least => Ok(number),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            Err(Failure::error(format_args!("Numeric argument ({value}) too large for {option}.")))
        }
        _ => Err(Failure::error(format_args!("Invalid numeric value \"{value}\" for {option}."))),
    }
}

pub fn number(value: &str, option: &str) -> Result<u32, Failure> {
    at_least(0, value, option)
}

pub fn count(value: &str, option: &str) -> Result<u32, Failure> {
    at_least(1, value, option)
}

pub fn seconds(value: &str, option: &str) -> Result<Duration, Failure> {
    number(value, option).map(|seconds| Duration::from_secs(seconds.into()))
}

pub fn moment(value: &str, option: &str) -> Result<Timestamp, Failure> {
    parse_moment(value, Timestamp::now(), local_zone()).map_err(|error| match error {
        GrammarError::Moment { .. } if !value.is_empty() => Failure::plain(error).then(invalid(option)),
        _ => invalid(option),
    })
}

pub fn node_count(value: &str) -> Result<NodeCount, Failure> {
    value.parse().map_err(|_| {
        let not_a_count = |word| bad_option(format_args!("\"{word}\" is not a valid node count"));
        let Some((min, max)) = value.split_once('-') else { return not_a_count(value) };
        match (min.parse::<NodeCount>(), max.parse::<NodeCount>()) {
            (Ok(min), Ok(max)) => {
                bad_option(format_args!("Maximum node count {max} is less than minimum node count {min}"))
            }
            (Ok(_), Err(_)) => not_a_count(max),
            (Err(_), _) => not_a_count(min),
        }
    })
}

pub fn nice(value: Option<&Value>) -> Result<i32, Failure> {
    let Some(value) = value else { return Ok(DEFAULT_NICE) };
    let in_range =
        i32::try_from(parsed::<i128>(value, "--nice")?).ok().filter(|nice| nice.unsigned_abs() <= JobRequest::MAX_NICE);
    in_range
        .ok_or_else(|| bad_option(format_args!("Invalid --nice value, out of range (+/- {})", JobRequest::MAX_NICE)))
}

pub fn priority(value: &str) -> Result<u32, Failure> {
    if value.eq_ignore_ascii_case("TOP") {
        return Ok(TOP_PRIORITY);
    }
    let number: i128 = parsed(value, "--priority")?;
    match u32::try_from(number) {
        Ok(priority) if priority <= TOP_PRIORITY => Ok(priority),
        _ if number < 0 => Err(bad_option("Priority must be >= 0")),
        _ => Err(bad_option(format_args!("Priority must be < {}", TOP_PRIORITY + 1))),
    }
}

pub fn limits(value: Option<&Value>) -> Result<Vec<ProcessLimit>, Failure> {
    let list = value.map_or("ALL", |value| value);
    let mut chosen = Vec::new();
    for word in names(list).iter().filter(|word| !word.eq_ignore_ascii_case("NONE")) {
        let upper = word.to_ascii_uppercase();
        let wanted = upper.strip_prefix("RLIMIT_").unwrap_or(&upper);
        let named = ProcessLimit::ALL.iter().filter(|(_, name)| wanted == "ALL" || wanted == *name);
        let before = chosen.len();
        chosen.extend(named.map(|(limit, _)| *limit));
        if chosen.len() == before {
            return Err(Failure::error(format_args!("Bad rlimit name: {word}\n--propagate={list} is not valid.")));
        }
    }
    Ok(chosen)
}

/// The user or group of `--uid` or `--gid`.
pub fn identity<T>(found: Option<T>, option: &str) -> Result<T, Failure> {
    if !getuid().is_root() {
        return Err(bad_option(format_args!("{option} only permitted by root user")));
    }
    found.ok_or_else(|| invalid(option))
}

/// For an option that is not built, but of which some values ask for nothing.
pub fn unless_among(harmless: &[&str], value: &str, option: &str, support: Support) -> Applied {
    let is_harmless = |word: &Name| harmless.iter().any(|known| known.eq_ignore_ascii_case(word));
    if names(value).iter().all(is_harmless) {
        Ok(())
    } else {
        report_support(format_args!("{option}={value}"), support)
    }
}

/// A job, one task of an array, or a component.
pub fn job_reference(value: &str) -> Result<JobRef, Failure> {
    let is_one_job = |job: &JobRef| job.step.is_none() && job.tasks.as_ref().is_none_or(|tasks| tasks.len() == 1);
    value.trim().parse().ok().filter(is_one_job).map_or_else(|| number(value, "--jobid").map(|id| JobId(id).into()), Ok)
}

pub fn kill_signal(value: Option<&Value>) -> Result<Signal, Failure> {
    let Some(value) = value else { return Ok(Signal::SIGTERM) };
    parsed::<grammar::Signal>(value, "--kill-command")?.0.try_into().map_err(|_| invalid("--kill-command"))
}

pub fn descriptor(value: &str) -> Result<u32, Failure> {
    value.parse().map_err(|_| Failure::fatal(format_args!("--pty={value} must be numeric file descriptor")))
}

/// `None` leaves it to slurm.conf.
pub fn tree_width(value: &str) -> Result<Option<u32>, Failure> {
    match value.parse() {
        Ok(width @ 0..=MAX_TREE_WIDTH) => Ok(Some(width).filter(|width| *width > 0)),
        _ if value.eq_ignore_ascii_case("off") => Ok(Some(u32::MAX)),
        _ => Err(bad_option(format_args!("Invalid --treewidth value: {value}"))),
    }
}

/// The options that set more than one field, or that look at what is set already.
impl JobOptions {
    pub(super) fn set_node_shape(&mut self, value: &Value) -> Applied {
        let mut levels = value.splitn(3, ':');
        let mut level = |position| match levels.next().map(|level| level.split_once('-').map_or(level, |(min, _)| min))
        {
            None | Some("" | "*") => Ok(None),
            Some(min) => count(min, &format!("{position} arg of -B")).map(Some),
        };
        self.resources.sockets_per_node = level("first")?;
        self.resources.cores_per_socket = level("second")?;
        self.threads_per_core = level("third")?.and_then(|threads| self.sourced(threads));
        self.node_shape = self.sourced(());
        Ok(())
    }

    pub(super) fn set_tres_per_task(&mut self, value: &Value) -> Applied {
        self.tres_cpus_per_task = None;
        let mut gres = Vec::new();
        for item in names(value) {
            let (kind, rest) = item.split_once(['=', ':', '/']).unwrap_or((&item, ""));
            match kind.to_ascii_lowercase().as_str() {
                "cpu" => {
                    let cpus =
                        count(rest, "").map_err(|_| Failure::fatal(format_args!("Invalid --tres-per-task={item}")));
                    self.tres_cpus_per_task = self.sourced(cpus?);
                }
                "gres" => gres.push(item.clone()),
                "license" => report_support(format_args!("--tres-per-task={item}"), Support::Refused)?,
                _ => return Err(Failure::fatal(format_args!("Invalid TRES for --tres-per-task: {kind}"))),
            }
        }
        self.set_gres_per_task(&gres);
        Ok(())
    }

    pub(super) fn set_distribution(&mut self, value: &Value) -> Applied {
        let distribution: Distribution = if value.eq_ignore_ascii_case("plane") {
            let size = std::env::var("SLURM_DIST_PLANESIZE").unwrap_or_default();
            parsed(&format!("plane={size}"), "--distribution")
                .map_err(|failure| Failure::error("Invalid plane size or size not specified").then(failure))?
        } else {
            parsed(value, "--distribution")?
        };
        self.resources.distribution = Some(distribution);
        Ok(())
    }

    pub(super) fn set_switches(&mut self, value: &Value) -> Applied {
        let (leaves, wait) = value.split_once('@').map_or((&**value, None), |(leaves, wait)| (leaves, Some(wait)));
        self.resources.switches.get_or_insert_default().leaves = number(leaves, "--switches")?;
        wait.map_or(Ok(()), |wait| self.set_switch_wait(wait))
    }

    pub(super) fn set_switch_wait(&mut self, value: &str) -> Applied {
        let wait = grammar::parse_duration(value).map_err(|_| invalid("--switches"))?;
        self.resources.switches.get_or_insert_default().patience = wait.unwrap_or(SwitchLimit::default().patience);
        Ok(())
    }

    pub(super) fn set_profile(&mut self, value: &Value) -> Applied {
        self.request.extras_mut().profile = Some(parsed(value, "--profile")?);
        grammar::Profile::unbuilt_in(value)
            .try_for_each(|kind| report_support(format_args!("--profile={kind}"), Support::Unbuilt))
    }

    pub(super) fn set_container(&mut self, value: &Value) -> Applied {
        // Some runtimes take the URL of an image.
        let is_url = value.contains("://");
        let absolute =
            |it: sluice_model::Text| if is_url { Ok(it) } else { std::path::absolute(it.as_path()).map(Into::into) };
        let bundle = text(value).map(absolute).transpose();
        self.request.extras_mut().container = bundle.map_err(|_| invalid("--container"))?;
        Ok(())
    }

    pub(super) fn set_buffer(&mut self, directives: Option<sluice_model::Text>) -> Applied {
        let request = |directives| sluice_model::BufferRequest { directives, ..Default::default() };
        self.request.extras_mut().burst_buffer = directives.map(request);
        Ok(())
    }

    pub(super) fn set_buffer_from_file(&mut self, path: &Value) -> Applied {
        const MOST_BYTES: u64 = 1 << 20;
        let mut directives = Vec::new();
        let read = std::fs::File::open(path.as_os_str())
            .and_then(|file| std::io::Read::read_to_end(&mut std::io::Read::take(file, MOST_BYTES), &mut directives));
        read.map_err(|error| {
            Failure::error(format_args!("cannot read --bbf={path}: {}", sluice_model::describe(&error)))
        })?;
        self.set_buffer(Some(without_bom(&directives).trim_ascii().into()))
    }

    pub(super) fn set_exclusive(&mut self, value: Option<&Value>) -> Applied {
        let sharing = match value.map(|value| value.to_ascii_lowercase()).as_deref() {
            None | Some("exclusive") => Sharing::Exclusive,
            Some("user") => Sharing::ExclusiveUser,
            Some("oversubscribe") => Sharing::Oversubscribe,
            Some("topo") => Sharing::ExclusiveTopo,
            Some("mcs") => Sharing::ExclusiveMcs,
            Some(_) => return Err(invalid("--exclusive")),
        };
        self.exclusive = self.sourced(sharing);
        Ok(())
    }

    pub(super) fn set_no_kill(&mut self, value: Option<&Value>) -> Applied {
        self.step.no_kill =
            !value.is_some_and(|value| value.eq_ignore_ascii_case("off") || value.eq_ignore_ascii_case("no"));
        self.request.outlives_nodes = self.step.no_kill;
        Ok(())
    }

    /// The types add up over repeated options, until one says `NONE`.
    pub(super) fn add_mail_types(&mut self, value: &Value) -> Applied {
        let types: MailTypes = parsed(value, "--mail-type")?;
        let before = self.request.mail_types.filter(|_| !types.is_empty());
        self.request.mail_types = Some(types | before.unwrap_or(MailTypes::NONE));
        Ok(())
    }

    pub(super) fn set_warning(&mut self, value: &Value) -> Applied {
        let warning: WarningSignal = parsed(value, "--signal")?;
        if warning.target == WarningTarget::BatchShell && self.command != Command::Sbatch {
            return Err(invalid("--signal"));
        }
        self.request.warning = Some(warning);
        Ok(())
    }

    /// Older releases took a time-out and a mode, as in `10L`, and tools still send them.
    pub(super) fn set_login_environment(&mut self, value: Option<&Value>) -> Applied {
        let mode = value.map_or("", |value| value.trim_start_matches(|digit: char| digit.is_ascii_digit()));
        self.request.launch.login_environment =
            keyword(mode, "--get-user-env", &[("", true), ("L", true), ("S", true)])?;
        Ok(())
    }
}
