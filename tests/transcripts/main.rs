//! Replays each `*/*.t` file here on a cluster of its own. README.md describes the format.

mod cgroups;
mod cluster;
mod database;
mod guest;
mod machine;
mod transcript;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use self::cgroups::Cgroups;
use self::cluster::Venue;
use self::database::Database;
use self::guest::System;
use self::machine::Machine;
use self::transcript::Transcript;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Cases spend most of their time waiting.
const CASES_PER_CORE: usize = 2;

fn here() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts")
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// One for each version of cgroups or each database that the case names, or else one.
fn trials_of(path: &Path, machine: Machine) -> Result<Vec<Trial>> {
    let name = path.strip_prefix(here())?.with_extension("").display().to_string();
    let text = fs::read_to_string(path)?;
    let transcript = Transcript::parse(&text);
    let usual_database = transcript.is_with("accounting").then(Database::usual);
    let mut setup = transcript.setup;
    let trial_on = |name: String, venue, database: Option<Database>, lack: Option<&str>| {
        let text = text.clone();
        let trial = Trial::test(name, move || Ok(replay(&Transcript::parse(&text), machine, venue, database)?));
        match lack.or_else(|| database?.lack(machine)) {
            Some(lack) => trial.with_kind(format!("needs {lack}")).with_ignored_flag(true),
            None => trial,
        }
    };
    let trial = |name: String, venue, lack: Option<&str>| trial_on(name, venue, usual_database, lack);
    if let Some(databases) = setup.remove("databases") {
        let on = |word: &str| -> Result<Trial> {
            let database = Database::named(word).ok_or("databases are sqlite, mariadb or postgresql")?;
            Ok(trial_on(format!("{name}-{word}"), Venue::Here, Some(database), machine.lack_for(&text)))
        };
        return databases.join(" ").split_whitespace().map(on).collect();
    }
    let Some(versions) = setup.remove("cgroups") else {
        return Ok(vec![trial(name, Venue::Here, machine.lack_for(&text))]);
    };
    let in_guest = |name, system| Ok(trial(name, Venue::Guest(system), guest::lack(system)));
    let under = |version| match version {
        "v1" => Ok(trial(format!("{name}-v1"), Venue::CgroupsV1, machine.lack_for(&text).or_else(Cgroups::lack))),
        "v1-guest" => in_guest(format!("{name}-v1"), System::V1),
        "v2" => in_guest(format!("{name}-v2"), System::V2),
        "systemd" => in_guest(name.clone(), System::Systemd),
        _ => Err(format!("{name}: cgroups are v1, v1-guest, v2 or systemd").into()),
    };
    versions.join(" ").split_whitespace().map(under).collect()
}

fn replay(transcript: &Transcript, machine: Machine, venue: Venue, database: Option<Database>) -> Result<()> {
    let run = cluster::run(transcript, machine, venue, database)?;
    match transcript.differences(&run.output)? {
        differences if differences.is_empty() => Ok(()),
        differences => Err(format!("{differences}\n{}", run.log_tails).into()),
    }
}

fn main() -> Result<ExitCode> {
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(std::thread::available_parallelism()?.get() * CASES_PER_CORE);
    let machine = Machine::probe();
    let mut trials = Vec::new();
    for folder in entries(&here())?.iter().filter(|path| path.is_dir()) {
        for case in entries(folder)?.iter().filter(|path| path.extension().is_some_and(|end| end == "t")) {
            trials.extend(trials_of(case, machine)?);
        }
    }
    Ok(libtest_mimic::run(&arguments, trials).exit_code())
}
