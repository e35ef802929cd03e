//! Runs the site's own programs: prologs, epilogs and the like. They get the given variables and no others.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use sluice_config::Programs;
use sluice_model::{Environment, describe};

/// For the programs that get a `PATH`.
pub const SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// How much of the end of a failed program's output goes to the log.
const KEPT_OUTPUT: usize = 1024;
/// Between looks at a program that has closed its output, or shares it with one that it started. It doubles each time.
const FIRST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
#[error("{} {cause}{}", program.display(), last_words(output))]
pub struct Failure {
    program: PathBuf,
    cause: Cause,
    output: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("cannot be run: {}", describe(.0))]
    Unrunnable(#[from] io::Error),
    #[error("exited with code {0}")]
    Code(i32),
    #[error("was killed by signal {0}")]
    Signal(i32),
    #[error("timed out after {} seconds", .0.as_secs())]
    TimedOut(Duration),
    #[error("was stopped")]
    Stopped,
}

fn last_words(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output.trim_ascii());
    if output.is_empty() { String::new() } else { format!("; its output ends with {output:?}") }
}

/// One after the other, until one fails or `stop` is set. What a program leaves in its process group ends with it.
pub fn run(programs: &Programs, variables: &Environment, stop: &AtomicBool) -> Result<(), Failure> {
    for pattern in &programs.patterns {
        let failure = |cause| Failure { program: pattern.clone(), cause, output: Vec::new() };
        for program in expand(pattern).map_err(|error| failure(error.into()))? {
            run_command(command(&program, variables), programs.time_limit, stop)?;
        }
    }
    Ok(())
}

pub fn command(program: &Path, variables: &Environment) -> Command {
    // A name without a folder must not be looked for on a search path.
    let mut command = Command::new(Path::new(".").join(program));
    command.env_clear().envs(variables.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str())));
    command
}

/// Gives the end of its output.
pub fn run_command(command: Command, time_limit: Option<Duration>, stop: &AtomicBool) -> Result<Vec<u8>, Failure> {
    let (program, mut output) = (command.get_program().into(), Vec::new());
    match run_one(command, time_limit, stop, &mut output) {
        Ok(()) => Ok(output),
        Err(cause) => Err(Failure { program, cause, output }),
    }
}

impl Failure {
    pub fn never_ran(&self) -> bool {
        matches!(self.cause, Cause::Unrunnable(_))
    }
}

/// In reverse order of their bytes. A pattern that matches nothing fails, as its folder may just not be mounted.
fn expand(pattern: &Path) -> io::Result<Vec<PathBuf>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let pattern_text = pattern.to_str().filter(|text| text.contains(['*', '?', '[']));
    let Some(Ok(matches)) = pattern_text.map(|text| glob::glob_with(text, options)) else {
        return Ok(vec![pattern.into()]);
    };
    let mut found = matches.collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
    if found.is_empty() {
        return Err(io::Error::other("no file matches it"));
    }
    found.sort_unstable_by(|one, other| other.as_os_str().cmp(one.as_os_str()));
    Ok(found)
}

fn run_one(
    mut command: Command,
    time_limit: Option<Duration>,
    stop: &AtomicBool,
    output: &mut Vec<u8>,
) -> Result<(), Cause> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0).spawn()?;
    // It holds this process's ends of the pipe.
    drop(command);
    let watched = watch(&child, reader, time_limit, stop, output);
    // Until the child is reaped, no other group can have its number.
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    if watched.is_err() {
        // One that hangs in the kernel must not hold back the verdict.
        let _ = std::thread::Builder::new().spawn(move || child.wait());
        return watched;
    }
    let status = child.wait()?;
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(()),
        (Some(code), _) => Err(Cause::Code(code)),
        (None, signal) => Err(Cause::Signal(signal.unwrap_or_default())),
    }
}

/// Returns once the child has exited, and leaves it unreaped.
fn watch(
    child: &Child,
    reader: PipeReader,
    time_limit: Option<Duration>,
    stop: &AtomicBool,
    output: &mut Vec<u8>,
) -> Result<(), Cause> {
    let (started, mut reader, mut pause) = (Instant::now(), Some(reader), LONGEST_PAUSE);
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    loop {
        let has_exited = waitid(WaitId::Pid(Pid::from_child(child)), peek).map_err(io::Error::from)?.is_some();
        match &mut reader {
            Some(open) => {
                if !read_some(open, if has_exited { Duration::ZERO } else { pause }, output) {
                    (reader, pause) = (None, FIRST_PAUSE);
                }
            }
            None if has_exited => {}
            None => {
                std::thread::sleep(pause);
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        }
        match time_limit {
            _ if has_exited => return Ok(()),
            _ if stop.load(Ordering::Relaxed) => return Err(Cause::Stopped),
            Some(limit) if started.elapsed() > limit => return Err(Cause::TimedOut(limit)),
            _ => {}
        }
    }
}

/// Says whether more can come.
fn read_some(reader: &mut PipeReader, patience: Duration, output: &mut Vec<u8>) -> bool {
    let timeout = PollTimeout::try_from(patience).unwrap_or(PollTimeout::MAX);
    if poll(&mut [PollFd::new(reader.as_fd(), PollFlags::POLLIN)], timeout) != Ok(1) {
        return true;
    }
    let mut piece = [0; 64 << 10];
    let count = reader.read(&mut piece).unwrap_or(0);
    output.extend_from_slice(&piece[..count]);
    output.drain(..output.len().saturating_sub(KEPT_OUTPUT));
    count > 0
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Each script is a link to the shell, which reads `$BASH_ENV` and so needs no file that was just written to be run.
    fn run_in(folder: &Path, patterns: &[&str], commands: &str, time_limit: Option<Duration>) -> Result<(), String> {
        fs::write(folder.join(".commands"), format!("cd {}; {commands}", folder.display())).unwrap();
        let programs = Programs { patterns: patterns.iter().map(|name| folder.join(name)).collect(), time_limit };
        let variables = [("BASH_ENV", folder.join(".commands"))].into_iter().collect();
        run(&programs, &variables, &AtomicBool::new(false)).map_err(|failure| failure.to_string())
    }

    fn folder_with(names: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        names.iter().for_each(|name| std::os::unix::fs::symlink("/bin/bash", folder.path().join(name)).unwrap());
        folder
    }

    #[test]
    fn a_pattern_runs_backwards_until_a_program_fails() {
        let folder = folder_with(&["p1", "pA", "pa", "pb", "q", ".hidden"]);
        let commands = "printf '%s ' ${0##*/} >> .log; [ ${0##*/} != pA ] || { echo no disk; exit 3; }";
        let failure = run_in(folder.path(), &["q", "*"], commands, None).unwrap_err();
        assert!(failure.ends_with("pA exited with code 3; its output ends with \"no disk\""), "{failure}");
        assert_eq!(fs::read_to_string(folder.path().join(".log")).unwrap(), "q q pb pa pA ");
    }

    #[test]
    fn a_missing_program_and_a_slow_one_fail() {
        let folder = folder_with(&["slow"]);
        let failure = |name| run_in(folder.path(), &[name], "/bin/sleep 600", Some(Duration::ZERO)).unwrap_err();
        assert!(failure("gone").ends_with("gone cannot be run: No such file or directory"));
        assert!(failure("gone*").ends_with("gone* cannot be run: no file matches it"));
        assert!(failure("slow").ends_with("slow timed out after 0 seconds"));
    }

    #[test]
    fn neither_much_output_nor_a_child_that_keeps_it_open_holds_a_program_back() {
        let folder = folder_with(&["p"]);
        assert_eq!(run_in(folder.path(), &["p"], "printf %999999s; /bin/sleep 600 &", None), Ok(()));
    }
}
