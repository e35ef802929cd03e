//! Whole commands, from their arguments to their output.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use bstr::ByteSlice;
use minicbor::Decoder;

use crate::{cluster, jail};

#[rustfmt::skip]
const CLIENTS: &[&str] = &[
    "sacct", "sacctmgr", "salloc", "sattach", "sbatch", "sbcast", "scancel", "scontrol", "sdiag", "seff", "sinfo",
    "sprio", "squeue", "sreport", "srun", "sshare", "sstat", "scrontab", "strigger",
];

/// A command on each line, after any `NAME=VALUE`. A tab stands for a space within a word.
pub fn lines(input: &[u8]) {
    cluster::afresh(|| run(input));
}

pub fn with_file(line: &str, content: &[u8]) {
    fs::write("/tmp/file", content).unwrap();
    lines(line.as_bytes());
}

/// The input is the entries, without their lengths.
pub fn archive(input: &[u8]) {
    let (mut file, mut decoder, mut start) = (b"Sluice archive 1\n".to_vec(), Decoder::new(input), 0);
    while decoder.skip().is_ok() {
        let entry = &input[std::mem::replace(&mut start, decoder.position())..start];
        file.extend([&(entry.len() as u32).to_be_bytes(), entry].concat());
    }
    let commands = "sacctmgr -i archive load /tmp/file
        sacct -a -D -L -S 2000-01-01 -o ALL
        sreport cluster utilization start=2026-12-01
        sacctmgr -i archive dump PurgeJobAfter=1hour PurgeStepAfter=1hour PurgeEventAfter=1hour PurgeUsageAfter=1hour";
    with_file(commands, &[&file, &input[start..]].concat());
}

pub fn run(input: &[u8]) {
    jail::quietly(|| input.lines().filter(|line| !line.contains(&0)).for_each(run_line));
}

fn run_line(line: &[u8]) {
    let words: Vec<_> = line.trim_ascii().split_str(" ").map(|word| word.replace("\t", " ")).collect();
    let variables: Vec<_> = words.iter().map_while(|word| word.split_once_str("=")).collect();
    let Some((name, arguments)) = words[variables.len()..].split_first() else { return };
    let Some(name) = CLIENTS.iter().find(|client| client.as_bytes() == name) else { return };
    // Without a file it would start an editor, or read standard input.
    if *name == "scrontab" && !matches!(arguments, [only] if only == b"/tmp/file" || only == b"-l") {
        return;
    }
    if ["squeue", "sinfo"].contains(name) && arguments.iter().any(|word| may_iterate(word)) {
        return;
    }
    let is_free = |name: &[u8]| !name.is_empty() && !name.starts_with(b"SLURM_CONF") && !name.starts_with(b"SLUICE_F");
    let _set: Vec<_> = variables.iter().filter(|it| is_free(it.0)).map(|it| Variable::set(it.0, it.1)).collect();
    sluice_commands::find(name.as_ref()).unwrap()(arguments.iter().cloned().map(OsString::from_vec).collect());
    // `salloc --chdir`.
    std::env::set_current_dir("/").unwrap();
}

fn may_iterate(word: &[u8]) -> bool {
    match word {
        [b'-', b'-', rest @ ..] => rest.starts_with(b"i"),
        [b'-', letters @ ..] => letters.iter().take_while(|letter| **letter != b'%').any(|letter| *letter == b'i'),
        _ => false,
    }
}

struct Variable(OsString);

impl Variable {
    fn set(name: &[u8], value: &[u8]) -> Self {
        let name = OsString::from_vec(name.into());
        // SAFETY: the other threads only answer commands, and none is running.
        unsafe { std::env::set_var(&name, OsString::from_vec(value.into())) };
        Self(name)
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { std::env::remove_var(&self.0) };
    }
}
