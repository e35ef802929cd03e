//! What a command says and how it ends. Nothing here panics, whatever has become of stdout or stderr.
//!
//! ```text
//! pub fn main(args: Vec<OsString>) -> ExitCode {
//!     console::run("squeue", |out| {
//!         let (options, operands) = TABLE.parse(args)?;
//!         writeln!(out, "{}", ...)
//!     })
//! }
//! ```

use std::fmt::{self, Display};
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use sluice_config::Settings;
use sluice_model::describe;
pub use sluice_rest::people::{find_group, find_user, group_name, user_name};

/// What a shell reports for a process that `SIGPIPE` ended, as it ends Slurm's commands.
const CLOSED_PIPE_STATUS: u8 = 141;

/// A pipe's capacity.
const BUFFER_BYTES: usize = 64 << 10;

static PROGRAM: OnceLock<&'static str> = OnceLock::new();

fn program() -> &'static str {
    PROGRAM.get().copied().unwrap_or("sluice")
}

/// Runs a command's body under this name, flushes its output and reports how it ended.
pub fn run(name: &'static str, body: impl FnOnce(&mut Output) -> Result<(), Failure>) -> ExitCode {
    PROGRAM.get_or_init(|| name);
    let mut out = Output::new();
    let ended = body(&mut out);
    let flushed = out.flush();
    match ended.and(flushed) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            failure.print();
            failure.status.into()
        }
    }
}

/// Why a command ends early: the lines for stderr, and the exit status. The status is 1 unless it is set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    lines: String,
    status: u8,
}

impl Failure {
    /// Ends with this status and no message.
    pub const fn silent(status: u8) -> Self {
        Self { lines: String::new(), status }
    }

    /// The message as it is.
    pub fn plain(message: impl Display) -> Self {
        Self { lines: format!("{message}\n"), status: 1 }
    }

    /// `NAME: error: MESSAGE`, for each line of the message.
    pub fn error(message: impl Display) -> Self {
        Self { lines: labelled("error: ", message), status: 1 }
    }

    /// `NAME: fatal: MESSAGE`, for each line of the message.
    pub fn fatal(message: impl Display) -> Self {
        Self { lines: labelled("fatal: ", message), status: 1 }
    }

    pub fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    /// This failure's lines, then those of the next, whose status counts.
    pub fn then(self, next: Self) -> Self {
        Self { lines: self.lines + &next.lines, status: next.status }
    }

    pub fn status(&self) -> u8 {
        self.status
    }

    /// For a command that goes on after a failure.
    pub fn print(&self) {
        to_stderr(&self.lines);
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.lines.trim_end())
    }
}

fn labelled(label: &str, message: impl Display) -> String {
    message.to_string().lines().map(|line| format!("{}: {label}{line}\n", program())).collect()
}

/// One write, so that the lines of processes that share stderr do not mix. Its failure has nowhere to be reported.
fn to_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// `NAME: error: MESSAGE` on stderr.
pub fn error(message: impl Display) {
    to_stderr(&labelled("error: ", message));
}

/// `NAME: warning: MESSAGE` on stderr.
pub fn warning(message: impl Display) {
    to_stderr(&labelled("warning: ", message));
}

/// `NAME: MESSAGE` on stderr.
pub fn info(message: impl Display) {
    to_stderr(&labelled("", message));
}

/// What the site's scripts have said of the last request. Of one that was refused, that is an error.
pub fn pass_on_remarks(client: &sluice_protocol::Client, was_accepted: bool) {
    client.remarks().iter().for_each(if was_accepted { info } else { error });
}

/// The message as it is, on stderr.
pub fn plain(message: impl Display) {
    to_stderr(&format!("{message}\n"));
}

/// Buffered stdout. `write!` and `writeln!` work on it, and `?` ends the command: quietly if the reader has gone.
pub struct Output(BufWriter<Stdout>);

impl Output {
    pub(crate) fn new() -> Self {
        Self(BufWriter::with_capacity(BUFFER_BYTES, io::stdout()))
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.0.write_all(bytes).map_err(write_failure)
    }

    pub fn write_fmt(&mut self, text: fmt::Arguments) -> Result<(), Failure> {
        self.0.write_fmt(text).map_err(write_failure)
    }

    pub fn with_writer(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        write(&mut self.0).map_err(write_failure)
    }

    pub fn flush(&mut self) -> Result<(), Failure> {
        self.0.flush().map_err(write_failure)
    }
}

fn write_failure(error: io::Error) -> Failure {
    match error.kind() {
        ErrorKind::BrokenPipe => Failure::silent(CLOSED_PIPE_STATUS),
        _ => Failure::error(format_args!("write error: {}", describe(&error))),
    }
}

/// The settings of the cluster that this command belongs to.
pub fn settings() -> Result<Settings, Failure> {
    sluice_protocol::configless::settings(None)
        .map_err(|faults| Failure::error(faults).then(Failure::fatal("Unable to process configuration file")))
}

/// For `--clusters`, which can name no other cluster yet.
pub fn require_this_cluster(settings: &Settings, name: &str) -> Result<(), Failure> {
    let is_here = name.eq_ignore_ascii_case(&settings.cluster_name) || name.eq_ignore_ascii_case("all");
    if is_here { Ok(()) } else { Err(Failure::error(format_args!("asking another cluster ({name}) is not built yet"))) }
}
