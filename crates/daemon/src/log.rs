//! The log, in Slurm's format. Each event is one line, whatever users' text it holds.

use std::fmt::{self, Display, Write as _};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard};

use crate::lock;
use jiff::ZonedDateTime;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use sluice_config::{LogLevel, LogTimeFormat, Settings};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::Mode;
use crate::user::open_own;

const SYSLOG_SOCKET: &str = "/dev/log";
const SYSLOG_DAEMON_FACILITY: u8 = 3 << 3;
/// Graver severities have lower numbers.
const SYSLOG_ERROR: u8 = 3;

#[derive(Clone, Debug)]
pub struct LogOptions {
    /// `None`: syslog.
    pub file: Option<PathBuf>,
    pub level: LogLevel,
    /// How many `-v`s were given. Each raises the level by one.
    pub verbosity: usize,
    pub syslog_level: Option<LogLevel>,
    pub time_format: LogTimeFormat,
}

impl LogOptions {
    pub fn for_controller(settings: &Settings) -> Self {
        Self {
            file: settings.slurmctld_log_file.clone(),
            level: settings.slurmctld_debug,
            verbosity: 0,
            syslog_level: settings.slurmctld_syslog_debug,
            time_format: settings.log_time_format,
        }
    }

    pub fn for_node(settings: &Settings, node_name: &str, host_name: &str) -> Self {
        Self {
            file: settings.slurmd_log_file.as_ref().map(|path| path.for_node(node_name, host_name)),
            level: settings.slurmd_debug,
            verbosity: 0,
            syslog_level: settings.slurmd_syslog_debug,
            time_format: settings.log_time_format,
        }
    }

    fn raised_level(&self) -> LogLevel {
        LogLevel::ALL.into_iter().filter(|&level| level >= self.level).nth(self.verbosity).unwrap_or(LogLevel::Debug5)
    }
}

#[derive(Clone, Copy)]
struct Kind {
    shown_from: LogLevel,
    prefix: &'static str,
    syslog_severity: u8,
}

impl Kind {
    const FATAL: Self = Self { shown_from: LogLevel::Fatal, prefix: "fatal: ", syslog_severity: 2 };

    fn of(metadata: &Metadata) -> Self {
        let (shown_from, prefix, syslog_severity) = match *metadata.level() {
            Level::ERROR => (LogLevel::Error, "error: ", SYSLOG_ERROR),
            Level::WARN => (LogLevel::Error, "warning: ", 4),
            Level::INFO => (LogLevel::Info, "", 6),
            Level::DEBUG => (LogLevel::Verbose, "debug:  ", 7),
            Level::TRACE => (LogLevel::Debug2, "debug2: ", 7),
        };
        Self { shown_from, prefix, syslog_severity }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Terminal {
    Everything,
    /// For the person who waits for a daemon to go into the background.
    Errors,
    Nothing,
}

struct Log {
    program: &'static str,
    terminal: Terminal,
    file: Option<File>,
    level: LogLevel,
    syslog_level: LogLevel,
    time_format: LogTimeFormat,
}

static LOG: Mutex<Option<Log>> = Mutex::new(None);
/// Those in force. It is held while the log changes, and taken before `LOG`.
static OPTIONS: Mutex<Option<LogOptions>> = Mutex::new(None);
static SCHEDULER_LOG: Mutex<Option<(PathBuf, Option<File>)>> = Mutex::new(None);

fn log() -> MutexGuard<'static, Option<Log>> {
    lock(&LOG)
}

pub(crate) fn start(program: &'static str, mode: Mode, options: &LogOptions) {
    let terminal = if mode == Mode::Foreground { Terminal::Everything } else { Terminal::Errors };
    let (level, time_format) = (options.level, options.time_format);
    *log() = Some(Log { program, terminal, file: None, level, syslog_level: LogLevel::Fatal, time_format });
    let _ = tracing::subscriber::set_global_default(Events);
    configure(options);
}

pub(crate) fn configure(options: &LogOptions) {
    apply(lock(&OPTIONS).insert(options.clone()));
}

/// Changes some of the options in force, and opens the files anew.
pub fn adjust_log(change: impl FnOnce(&mut LogOptions)) {
    if let Some(options) = lock(&OPTIONS).as_mut() {
        change(options);
        apply(options);
    }
    if let Some((path, file)) = lock(&SCHEDULER_LOG).as_mut() {
        *file = open_scheduler_log(path).or(file.take());
    }
}

/// `SlurmSchedLogFile`. `None` turns it off.
pub fn set_scheduler_log(path: Option<PathBuf>) {
    *lock(&SCHEDULER_LOG) = path.map(|path| (path.clone(), open_scheduler_log(&path)));
}

pub fn log_scheduling(event: impl Display) {
    if let Some((_, Some(file))) = lock(&SCHEDULER_LOG).as_ref() {
        let format = log().as_ref().map_or(LogTimeFormat::Iso8601Ms, |log| log.time_format);
        let mut text = OneLine::default();
        let _ = write!(text, "{event}");
        write_line(file, format!("[{}] sched: {}\n", time_stamp(format, &ZonedDateTime::now()), text.0));
    }
}

fn open_scheduler_log(path: &Path) -> Option<File> {
    open(path).map_err(|(path, error)| tracing::error!("Unable to open logfile `{}': {error}", path.display())).ok()
}

fn open(path: &Path) -> Result<File, (&Path, std::io::Error)> {
    open_own(File::options().append(true).create(true).mode(0o600), path).map_err(|error| (path, error))
}

/// If the file cannot be opened, the one in use stays.
fn apply(options: &LogOptions) {
    let mut failure = None;
    if let Some(log) = log().as_mut() {
        match options.file.as_deref().map(open).transpose() {
            Ok(file) => log.file = file,
            Err(error) => failure = Some(error),
        }
        log.level = options.raised_level();
        log.time_format = options.time_format;
        let only_outlet = log.file.is_none() && log.terminal != Terminal::Everything;
        log.syslog_level = options.syslog_level.unwrap_or(if only_outlet { log.level } else { LogLevel::Fatal });
    }
    tracing::callsite::rebuild_interest_cache();
    if let Some((path, error)) = failure {
        tracing::error!("Unable to open logfile `{}': {error}", path.display());
    }
}

pub(crate) fn leave_terminal() {
    if let Some(log) = log().as_mut() {
        log.terminal = Terminal::Nothing;
    }
}

/// For an error that the daemon outlives, before the log has started.
pub fn complain_early(program: &str, cause: impl Display) {
    let mut text = OneLine::default();
    let _ = write!(text, "{cause}");
    write_line(std::io::stderr(), format!("{program}: error: {}\n", text.0));
}

/// Reports why the daemon ends, also before the log has started. Each line of `cause` is a line of the log.
pub fn fatal(program: &str, cause: impl Display) -> ExitCode {
    for line in cause.to_string().lines() {
        let mut text = OneLine::default();
        let _ = text.write_str(line);
        match log().as_ref() {
            Some(log) => log.write(Kind::FATAL, &text.0),
            None => write_line(std::io::stderr(), format!("{program}: fatal: {}\n", text.0)),
        }
    }
    if std::env::var_os("ABORT_ON_FATAL").is_some() {
        std::process::abort();
    }
    ExitCode::FAILURE
}

/// One write for the whole line, so that processes that share the file do not interleave. A log has nowhere to
/// report its own failure.
fn write_line(mut outlet: impl Write, line: impl AsRef<[u8]>) {
    let _ = outlet.write_all(line.as_ref());
}

impl Log {
    fn shows(&self, kind: Kind) -> bool {
        kind.shown_from <= self.level.max(self.syslog_level).max(LogLevel::Error)
    }

    fn write(&self, kind: Kind, text: &str) {
        let Self { program, .. } = self;
        let Kind { shown_from, prefix, syslog_severity } = kind;
        if shown_from <= self.level.max(LogLevel::Fatal) {
            let line = format!("[{}] {prefix}{text}\n", time_stamp(self.time_format, &ZonedDateTime::now()));
            if let Some(file) = &self.file {
                write_line(file, &line);
            }
            if self.terminal == Terminal::Everything {
                write_line(std::io::stderr(), &line);
            }
        }
        if self.terminal == Terminal::Errors && syslog_severity <= SYSLOG_ERROR {
            write_line(std::io::stderr(), format!("{program}: {prefix}{text}\n"));
        }
        if shown_from <= self.syslog_level {
            let (priority, pid) = (SYSLOG_DAEMON_FACILITY | syslog_severity, std::process::id());
            let _ = to_syslog(&format!("<{priority}>{program}[{pid}]: {prefix}{text}"));
        }
    }
}

/// A syslog that has stopped reading loses lines, and does not stop the daemon.
fn to_syslog(line: &str) -> std::io::Result<usize> {
    let socket = UnixDatagram::unbound()?;
    socket.set_nonblocking(true)?;
    socket.send_to(line.as_bytes(), SYSLOG_SOCKET)
}

fn time_stamp(format: LogTimeFormat, now: &ZonedDateTime) -> String {
    let pattern = match format {
        LogTimeFormat::Iso8601 => "%FT%T",
        LogTimeFormat::Iso8601Ms => "%FT%T%.3f",
        LogTimeFormat::Rfc5424 | LogTimeFormat::Rfc3339 => "%FT%T%:z",
        LogTimeFormat::Rfc5424Ms => "%FT%T%.3f%:z",
        LogTimeFormat::Short => "%b %d %T",
        LogTimeFormat::ThreadId => {
            let (pid, thread, tid) = (std::process::id(), std::thread::current(), nix::unistd::gettid());
            return format!("{} {pid} {} {tid}", now.strftime("%b %d %T%.6f"), thread.name().unwrap_or("-"));
        }
        LogTimeFormat::Clock => {
            let used = getrusage(UsageWho::RUSAGE_SELF).map(|usage| usage.user_time() + usage.system_time());
            return used.map_or(0, |time| time.num_microseconds()).to_string();
        }
    };
    now.strftime(pattern).to_string()
}

/// Text with its control characters escaped, so that a job's name can neither forge a line nor drive a terminal.
#[derive(Default)]
struct OneLine(String);

impl fmt::Write for OneLine {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            match character.is_control() {
                true => self.0.extend(character.escape_default()),
                false => self.0.push(character),
            }
        }
        Ok(())
    }
}

impl Visit for OneLine {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self, "{value:?}"),
            name => write!(self, " {name}={value:?}"),
        };
    }
}

/// Slurm's format has no place for spans, so only events are enabled.
struct Events;

impl Subscriber for Events {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && log().as_ref().is_some_and(|log| log.shows(Kind::of(metadata)))
    }

    fn event(&self, event: &Event) {
        let mut text = OneLine::default();
        event.record(&mut text);
        if let Some(log) = log().as_ref() {
            log.write(Kind::of(event.metadata()), &text.0);
        }
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_escapes_text_filters_by_level_and_follows_a_rotation() {
        let folder = tempfile::tempdir().unwrap();
        let (path, rotated) = (folder.path().join("log"), folder.path().join("log.1"));
        let mut options = LogOptions {
            file: Some(path.clone()),
            level: LogLevel::Info,
            verbosity: 0,
            syslog_level: Some(LogLevel::Quiet),
            time_format: LogTimeFormat::Iso8601Ms,
        };
        let speak = || {
            tracing::error!("job {}", "a\nb\x1b[2J");
            tracing::debug!("detail");
        };
        let lines = |path| -> Vec<String> {
            std::fs::read_to_string(path).unwrap().lines().map(|line| line.split_once("] ").unwrap().1.into()).collect()
        };
        start("daemon", Mode::Background, &options);
        leave_terminal();
        speak();
        std::fs::rename(&path, &rotated).unwrap();
        options.verbosity = 1;
        configure(&options);
        speak();
        assert_eq!(lines(&rotated), [r"error: job a\nb\u{1b}[2J"]);
        assert_eq!(lines(&path), [r"error: job a\nb\u{1b}[2J", "debug:  detail"]);
    }

    #[test]
    fn time_stamps_have_slurms_shapes() {
        let now: ZonedDateTime = "2025-03-04T05:06:07.089+01:00[+01:00]".parse().unwrap();
        assert_eq!(time_stamp(LogTimeFormat::Iso8601Ms, &now), "2025-03-04T05:06:07.089");
        assert_eq!(time_stamp(LogTimeFormat::Rfc5424, &now), "2025-03-04T05:06:07+01:00");
        assert_eq!(time_stamp(LogTimeFormat::Short, &now), "Mar 04 05:06:07");
    }
}
