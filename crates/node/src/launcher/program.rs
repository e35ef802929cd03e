//! The last steps to a user's program. They run as the user, so the kernel refuses what the user may not have.

use std::convert::Infallible;
use std::ffi::{CString, OsStr};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use nix::errno::Errno;
use nix::sys::resource::{RLIM_INFINITY, getrlimit, setrlimit};
use nix::unistd::{AccessFlags, access, chdir, execve};
use sluice_model::{Environment, ProcessLimit, Text, describe};

use super::ERROR_PREFIX;

const FALLBACK_FOLDER: &str = "/tmp";
/// The kernel reads no more of a `#!` line.
const INTERPRETER_LINE: u64 = 256;

pub struct Program<'a> {
    /// A name without a slash is looked for on the environment's `PATH`, then in the work folder.
    pub file: &'a Path,
    /// From `argv[0]` on.
    pub arguments: &'a [Text],
    pub environment: Environment,
    pub work_dir: &'a Path,
    /// Soft limits. One that is above the hard limit is lowered to it.
    pub limits: &'a [(ProcessLimit, Option<u64>)],
    pub niceness: Option<i32>,
}

impl Program<'_> {
    /// Returns only if the program could not be started: with the error's number, after saying why on standard error.
    pub fn exec(mut self) -> u8 {
        self.settle_in();
        self.exec_where_settled()
    }

    pub fn settle_in(&mut self) {
        self.enter_work_dir();
        self.provide_tmpdir();
        self.environment.set("SLURM_TASK_PID", std::process::id());
    }

    pub fn exec_where_settled(self) -> u8 {
        let file = self.find();
        let Err(error) = self.replace_process(&file);
        match interpreter_of(&file).filter(|_| error == Errno::ENOENT) {
            Some(interpreter) => complain(format_args!("execve(): bad interpreter({interpreter}): {}", error.desc())),
            None => complain(format_args!("execve(): {}: {}", file.display(), error.desc())),
        }
        error as u8
    }

    fn enter_work_dir(&mut self) {
        let mut folder = self.work_dir;
        if let Err(error) = chdir(folder) {
            let (wanted, cause) = (folder.display(), error.desc());
            complain(format_args!("couldn't chdir to `{wanted}': {cause}: going to {FALLBACK_FOLDER} instead"));
            folder = Path::new(FALLBACK_FOLDER);
            let _ = chdir(folder).or_else(|_| chdir("/"));
        }
        // A shell's own `PWD` may lead there through links, and is then the better one.
        let is_same = |known: &Text| {
            known.as_path() == folder || fs::canonicalize(known.as_path()).is_ok_and(|real| real == folder)
        };
        if self.environment.get("PWD").is_some_and(|known| !is_same(known)) {
            self.environment.set_text("PWD", folder.into());
        }
    }

    fn provide_tmpdir(&mut self) {
        if let Some(folder) = self.environment.get("TMPDIR").map(Text::as_path) {
            let writable = || Ok(access(folder, AccessFlags::W_OK | AccessFlags::X_OK)?);
            let Err(error) = writable().or_else(|_: io::Error| fs::create_dir_all(folder).and_then(|()| writable()))
            else {
                return;
            };
            complain(format_args!("Unable to create TMPDIR [{}]: {}", folder.display(), describe(&error)));
            complain(format_args!("Setting TMPDIR to {FALLBACK_FOLDER}"));
        }
        self.environment.set("TMPDIR", FALLBACK_FOLDER);
    }

    fn find(&self) -> PathBuf {
        // A script then knows where it is by its `$0`, even after a `cd`.
        if self.file.starts_with(".") || self.file.starts_with("..") {
            return std::env::current_dir().unwrap_or_default().join(self.file);
        }
        let search_path = self.environment.get("PATH").filter(|_| !self.file.as_os_str().as_bytes().contains(&b'/'));
        let folders = search_path.into_iter().flat_map(|path| path.split(|&byte| byte == b':'));
        folders
            .map(|folder| Path::new(OsStr::from_bytes(folder)).join(self.file))
            .find(|file| access(file, AccessFlags::X_OK).is_ok() && file.is_file())
            .unwrap_or_else(|| self.file.into())
    }

    fn replace_process(&self, file: &Path) -> nix::Result<Infallible> {
        let terminated = |bytes: Vec<u8>| CString::new(bytes).map_err(|_| Errno::EINVAL);
        let file = terminated(file.as_os_str().as_bytes().into())?;
        let arguments = self.arguments.iter().map(|argument| terminated(argument.to_vec()));
        let variables = self.environment.iter().map(|(name, value)| terminated([name, &b"="[..], value].concat()));
        let (arguments, variables) =
            (arguments.collect::<Result<Vec<_>, _>>()?, variables.collect::<Result<Vec<_>, _>>()?);
        // Last, because a low limit on memory or files could keep the steps above from working.
        self.take_on_limits();
        execve(&file, &arguments, &variables)
    }

    pub fn take_on_limits(&self) {
        if let Some(Err(error)) = self.niceness.map(sluice_daemon::set_niceness) {
            complain(error);
        }
        for &(limit, wanted) in self.limits {
            let resource = limit.resource();
            let lower = |(_, hard)| setrlimit(resource, wanted.unwrap_or(RLIM_INFINITY).min(hard), hard);
            if let Err(error) = getrlimit(resource).and_then(lower) {
                complain(format_args!("setrlimit({resource:?}): {}", error.desc()));
            }
        }
    }
}

/// A carriage return stays in the name, escaped, since it is the usual cause of a missing interpreter.
fn interpreter_of(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(INTERPRETER_LINE).read_to_end(&mut start).ok()?;
    let name = start.strip_prefix(b"#!")?.split(|byte| b" \t\n".contains(byte)).find(|word| !word.is_empty())?;
    Some(name.escape_bytes().to_string())
}

/// A line on the standard error of the user's process.
pub fn complain(message: impl Display) {
    let _ = io::stderr().write_all(format!("{ERROR_PREFIX}{message}\n").as_bytes());
}
