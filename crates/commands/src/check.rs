//! `sluice check`: judges a site's files by themselves, with no network and no look-up of users or hosts.
//!
//! It fails only on faults. What Sluice will not act on is listed, and the last line counts nodes and partitions.

use std::fs::File;
use std::path::PathBuf;

use sluice_config::{Config, Daemon, DbdConfig, Faults, Notice, Severity, cached_file, local_file, locate};
use sluice_model::prose::counted;

use crate::console::{Failure, Output};

pub fn check(file: Option<PathBuf>, out: &mut Output) -> Result<(), Failure> {
    // A path stays as it was typed, so that the messages are short.
    let file = file.or_else(|| local_file(None)).or_else(cached_file).unwrap_or_else(|| locate(None));
    let file = if file.is_dir() { file.join("slurm.conf") } else { file };
    if file.ends_with(DbdConfig::FILE_NAME) {
        list(&DbdConfig::load(&file).map_err(failure)?.notices, out)?;
        return writeln!(out, "{}", counted(0, "fault"));
    }
    let config = Config::load(&file).map_err(failure)?;
    // Only SlurmUser may read that file, and most machines have none.
    let dbd_file = file.with_file_name(DbdConfig::FILE_NAME);
    let dbd = File::open(&dbd_file).is_ok().then(|| DbdConfig::load(&dbd_file)).transpose().map_err(failure)?;
    list(&[config.notices, dbd.map(|dbd| dbd.notices).unwrap_or_default()].concat(), out)?;
    writeln!(
        out,
        "{}, {}",
        counted(config.nodes.len() as u64, "node"),
        counted(config.partitions.len() as u64, "partition")
    )
}

fn failure(faults: Faults) -> Failure {
    Failure::plain(format_args!("{faults}\n{}", counted(faults.0.len() as u64, "fault")))
}

fn list(notices: &[Notice], out: &mut Output) -> Result<(), Failure> {
    // The gravest come last, where a terminal leaves them in view.
    let sections = [
        (Severity::Note, "Not needed with Sluice:"),
        (Severity::Warning, "Warnings (the daemons will start):"),
        (Severity::Error, "Wrong values (the daemons will start without them):"),
        (Severity::Refusal(Daemon::Slurmdbd), "slurmdbd will not start:"),
        (Severity::Refusal(Daemon::Slurmd), "slurmd will not start:"),
        (Severity::Refusal(Daemon::Slurmctld), "slurmctld will not start:"),
    ];
    for (severity, heading) in sections {
        let mut notices = notices.iter().filter(|notice| notice.severity == severity).peekable();
        if notices.peek().is_some() {
            writeln!(out, "{heading}")?;
            notices.try_for_each(|notice| writeln!(out, "  {notice}"))?;
            writeln!(out)?;
        }
    }
    Ok(())
}
