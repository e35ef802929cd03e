//! Writes a cluster's files, and has `bin/enter-cluster` start it and run a case in it.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::cgroups::Cgroups;
use crate::database::{Database, postgresql_programs};
use crate::machine::{Machine, SYSTEM_PATH, has_tool};
use crate::transcript::Transcript;
use crate::{Result, entries, guest, here};

/// Where the case's commands are, inside the cluster. Bash names it in its messages.
const SCRIPT: &str = "/srv/case.sh";
const ACCOUNTING_KEYS: [&str; 3] = [
    "AccountingStorageType=accounting_storage/slurmdbd",
    "AccountingStorageHost=localhost",
    "JobAcctGatherType=jobacct_gather/linux",
];
const TOKEN_KEYS: [&str; 2] = ["AuthAltTypes=auth/jwt", "AuthAltParameters=jwt_key=/srv/etc/jwt.key"];
const LOG_LINES_SHOWN: usize = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Venue {
    Here,
    /// Here, in cgroups of its own.
    CgroupsV1,
    Guest(guest::System),
}

pub struct Run {
    /// Standard output and error together.
    pub output: String,
    pub log_tails: String,
}

pub fn run(transcript: &Transcript, machine: Machine, venue: Venue, database: Option<Database>) -> Result<Run> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let root = folder.path();
    for name in ["bin", "etc", "log"] {
        fs::create_dir(root.join(name))?;
    }
    for helper in entries(&here().join("bin"))? {
        write(&root.join("bin").join(helper.file_name().unwrap_or_default()), &fs::read_to_string(&helper)?)?;
    }
    write(&root.join("case.sh"), &transcript.script())?;

    let mut files = transcript.setup.clone();
    let start = files.remove("start").map_or_else(|| "all".into(), |lines| lines.join(" "));
    let has_rest = transcript.is_with("rest");
    add_usual_keys(&mut files, venue, database, if has_rest { &TOKEN_KEYS } else { &[] });
    files.retain(|name, _| !matches!(name.as_str(), "cgroups" | "databases" | "with"));
    files.entry("cgroup.conf".into()).or_insert_with(|| vec!["CgroupPlugin=disabled".into()]);
    for (name, lines) in files {
        let path = root.join("etc").join(name);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        write(&path, &(lines.join("\n") + "\n"))?;
    }

    fs::copy(here().join("../../packaging/prometheus/alerts.yml"), root.join("etc/alerts.yml"))?;

    let program = std::env::var_os("SLUICE_PROGRAM").unwrap_or_else(|| env!("CARGO_BIN_EXE_sluice").into());
    if let Venue::Guest(system) = venue {
        guest::run(root, program.as_ref(), &start, system)?;
    } else {
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let cgroups = (venue == Venue::CgroupsV1).then(|| Cgroups::create(&name)).transpose()?;
        let output = File::create(root.join("output"))?;
        (machine.isolated().arg("bash").arg(root.join("bin/enter-cluster")).arg(root).arg(program))
            .args(start.split_whitespace())
            .env("PATH", format!("/srv/bin:{SYSTEM_PATH}"))
            .env("FIXTURES", here().join("../fixtures"))
            .envs(cgroups.iter().map(|cgroups| ("CGROUPS", cgroups.list())))
            .envs(database.map(|database| ("DATABASE", database.name())))
            .envs(has_rest.then_some(("WITH_REST", "1")))
            .envs(postgresql_programs().map(|folder| ("POSTGRESQL_PROGRAMS", folder)))
            .stdout(output.try_clone()?)
            .stderr(output)
            .status()?;
    }
    Ok(Run { output: read(&root.join("output"))?.replace(SCRIPT, "bash"), log_tails: log_tails(&root.join("log"))? })
}

/// The usual lines, less those whose key the case sets or drops with `-KEY`, and then the case's.
fn overlay<'a>(usual: impl Iterator<Item = &'a str>, own: Option<Vec<String>>) -> Vec<String> {
    let own = own.unwrap_or_default();
    let key = |line: &str| line.trim_start_matches('-').split('=').next().unwrap_or_default().trim().to_lowercase();
    let kept = usual.filter(|line| own.iter().all(|own| key(own) != key(line))).map(String::from);
    kept.chain(own.iter().filter(|line| !line.starts_with('-')).cloned()).collect()
}

fn add_usual_keys(
    files: &mut BTreeMap<String, Vec<String>>,
    venue: Venue,
    database: Option<Database>,
    tokens: &[&'static str],
) {
    let has_munge = has_tool("munged") && !matches!(venue, Venue::Guest(_));
    let auth = if has_munge { "AuthType=auth/munge" } else { "AuthType=auth/slurm" };
    let auth = || tokens.iter().copied().chain([auth]);
    let accounting = database.iter().flat_map(|_| ACCOUNTING_KEYS);
    let lines = overlay(include_str!("slurm.conf").lines().chain(auth()).chain(accounting), files.remove("slurm.conf"));
    files.insert("slurm.conf".into(), lines);
    if let Some(database) = database {
        let usual = include_str!("slurmdbd.conf").lines().chain(auth()).chain(database.storage_keys());
        let lines = overlay(usual, files.remove("slurmdbd.conf"));
        files.insert("slurmdbd.conf".into(), lines);
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(if text.starts_with("#!") { 0o755 } else { 0o644 }))?)
}

fn read(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into())
}

fn log_tails(folder: &Path) -> Result<String> {
    let tail = |path: &Path| {
        let text = read(path).unwrap_or_else(|error| error.to_string());
        let lines: Vec<_> = text.lines().collect();
        let name = path.file_name().unwrap_or_default().display();
        format!("==> {name} <==\n{}\n", lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n"))
    };
    Ok(entries(folder)?.iter().map(|path| tail(path)).collect())
}
