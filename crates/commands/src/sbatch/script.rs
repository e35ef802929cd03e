//! Finds and reads the script, and refuses what no node could run.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use sluice_model::{Cause, Text, describe, runnable_script};

use crate::console::Failure;
use crate::job_options::JobOptions;

pub struct Script {
    pub text: Text,
    /// `None` for standard input and `--wrap`.
    pub path: Option<PathBuf>,
    /// Unless an option gives one.
    pub job_name: Text,
}

impl Script {
    pub fn obtain(options: &JobOptions, operands: &[OsString], max_size: usize) -> Result<Self, Failure> {
        let (bytes, path) = match (&options.batch.wrap, operands.first()) {
            (Some(_), Some(_)) => return Err(Failure::error("Script arguments not permitted with --wrap option")),
            (Some(command), None) => {
                let text = [b"#!/bin/sh\n# This script was created by sbatch --wrap.\n\n", &**command, b"\n"].concat();
                return Ok(Self { text: text.into(), path: None, job_name: "wrap".into() });
            }
            (None, Some(name)) => {
                let (file, path) = open(name, options.directory.as_ref())
                    .ok_or_else(|| Failure::error(format_args!("Unable to open file {}", name.display())))?;
                (read(file, max_size), Some(path))
            }
            (None, None) => (read(io::stdin(), max_size), None),
        };
        let bytes =
            bytes.map_err(|error| Failure::error(format_args!("Unable to read the script: {}", describe(&error))))?;
        if bytes.len() > max_size {
            let detail = format!("the script is larger than max_script_size, which is {max_size} bytes");
            return Err(options.refused(Cause::PathTooLong.because(detail)));
        }
        let text = runnable_script(&bytes).map_err(Failure::error)?;
        let job_name = path.as_deref().and_then(Path::file_name).map_or("sbatch".into(), Text::from);
        Ok(Self { text: text.into(), path, job_name })
    }
}

/// Looks in the job's directory, in the caller's, and then along `PATH`. A name that starts with a dot is shown as it
/// was typed.
fn open(name: &OsStr, job_directory: Option<&Text>) -> Option<(File, PathBuf)> {
    let is_explicit = name.as_bytes().starts_with(b".");
    let search = std::env::var_os("PATH").filter(|_| !is_explicit);
    let nearby = job_directory.map(|directory| directory.as_path().to_owned()).into_iter().chain([".".into()]);
    nearby.chain(search.iter().flat_map(std::env::split_paths)).find_map(|directory| {
        let path = path::absolute(directory.join(name)).ok()?;
        Some((File::open(&path).ok()?, if is_explicit { name.into() } else { path }))
    })
}

/// Stops one byte past the limit.
fn read(source: impl Read, max_size: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take((max_size as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}
