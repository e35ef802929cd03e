//! Writes `docs/compatibility.md` from the tables of options and keys, and fails when the page has fallen behind.

use std::collections::BTreeMap;
use std::path::Path;

use sluice_config::{COMPANION_KEYS, Key, SECTIONS, Section};
use sluice_model::Support;

use crate::getopt::{About, Listing};
use crate::job_options::{Command, Parser};

const REGENERATE: &str = "UPDATE_DOCS=1 cargo test -p sluice-commands compatibility";
const WIDTH: usize = 120;

const INTRODUCTION: &str = "\
Sluice stands in for Slurm 25.05 in what people and programs see: configuration files, commands, output and
environment. It does not speak Slurm's wire protocol, read its state files or load its C plugins, so a cluster runs
one or the other.

Every option and key is one of these:

| Status | What happens when it is used |
|---|---|
| Acts | It does what Slurm's manual says. |
| No meaning here | It is accepted. The table says why nothing needs doing. |
| Warns | It is not built yet. A command warns; for a key, the daemon's log and `sluice check` do. |
| Refused | It is not built yet, and going on would weaken isolation or a limit, or give a job something else than it needs. |

Put off for now: federation and `-M` to another cluster, external jobs and nodes, `--cpu-freq`, the Slingshot and
IMEX switches, the certificate manager, `rpc_queue.yaml`, `nss_slurm`, `libslurm` and the Perl API.
";

fn listings() -> Vec<Listing> {
    vec![
        crate::sacct::TABLE.listing(),
        crate::sacctmgr::TABLE.listing(),
        crate::sackd::TABLE.listing(),
        Parser::new(Command::Salloc).listing(),
        crate::sattach::TABLE.listing(),
        Parser::new(Command::Sbatch).listing(),
        crate::sbcast::TABLE.listing(),
        crate::scancel::TABLE.listing(),
        crate::scontrol::TABLE.listing(),
        crate::sdiag::TABLE.listing(),
        crate::seff::TABLE.listing(),
        crate::sinfo::TABLE.listing(),
        crate::slurmctld::TABLE.listing(),
        crate::slurmd::TABLE.listing(),
        crate::slurmdbd::TABLE.listing(),
        crate::slurmrestd::TABLE.listing(),
        crate::sprio::TABLE.listing(),
        crate::squeue::TABLE.listing(),
        crate::sreport::TABLE.listing(),
        Parser::new(Command::Srun).listing(),
        crate::sshare::TABLE.listing(),
        crate::sstat::TABLE.listing(),
    ]
}

/// Names by their status, which is in the order of the page. Moot ones are grouped by their reason.
#[derive(Default)]
struct Groups(BTreeMap<(u8, &'static str), Vec<String>>);

impl Groups {
    fn add(&mut self, support: Support, name: String) {
        let status = match support {
            Support::Acts => (0, ""),
            Support::Refused => (1, "Refused"),
            Support::Unbuilt => (2, "Warns"),
            Support::Moot(reason) => (3, reason),
        };
        self.0.entry(status).or_default().push(format!("`{name}`"));
    }

    fn section(mut self, title: &str, noun: &str) -> String {
        let mut text = format!("\n## {title}\n");
        if let Some(names) = self.0.remove(&(0, "")) {
            text += &paragraph(&format!("Acts: {}.", names.join(", ")));
        }
        if !self.0.is_empty() {
            text += &format!("\n| Status | {noun} |\n|---|---|\n");
        }
        for ((rank, status), names) in self.0 {
            let lead = if rank == 3 { "No meaning here: " } else { "" };
            text += &format!("| {lead}{status} | {} |\n", names.join(", "));
        }
        text
    }
}

fn paragraph(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + 1 + word.len() <= WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    format!("\n{}\n", lines.join("\n"))
}

fn command_section(Listing { command, options }: &Listing) -> String {
    let mut groups = Groups::default();
    for option in options {
        groups.add(option.support, option.name().into());
    }
    let acting = options.iter().filter(|option| option.support == Support::Acts);
    let variables = acting.flat_map(|About { variables, .. }| variables.split_ascii_whitespace());
    let variables: Vec<_> = variables.map(|name| format!("`{name}`")).collect();
    let mut text = groups.section(command, "Options");
    if !variables.is_empty() {
        text += &paragraph(&format!("Input variables that act: {}.", variables.join(", ")));
    }
    text
}

fn keys_section(title: &str, keys: &[Key]) -> String {
    let mut groups = Groups::default();
    for key @ Key { name, support, .. } in keys {
        match key.choices() {
            [] => groups.add(*support, (*name).into()),
            choices => {
                choices.iter().for_each(|choice| groups.add(choice.support, format!("{name}={}", choice.name())))
            }
        }
    }
    groups.section(title, "Keys")
}

fn page() -> String {
    let keywords = crate::sacctmgr::keyword_listings()
        .into_iter()
        .chain(crate::scontrol::keyword_listings())
        .chain(crate::sreport::keyword_listings());
    let commands: String =
        listings().into_iter().chain(keywords).collect::<Vec<_>>().iter().map(command_section).collect();
    let title = |section: &Section| {
        section.line_start.map_or("slurm.conf".into(), |start| format!("slurm.conf: {start} lines"))
    };
    let sections = SECTIONS.iter().map(|section| keys_section(&title(section), section.keys));
    let keys: String = sections.chain(COMPANION_KEYS.iter().map(|(file, keys)| keys_section(file, keys))).collect();
    format!("# Compatibility with Slurm\n\n<!-- Generated by `{REGENERATE}`. -->\n\n{INTRODUCTION}{commands}{keys}")
}

#[test]
fn every_command_is_on_the_page() {
    let listed: Vec<_> = listings().iter().map(|listing| listing.command).collect();
    // Only `slurmd` starts the step supervisor.
    let public = crate::COMMANDS.iter().map(|(name, _)| *name).filter(|name| *name != "slurmstepd");
    assert_eq!(listed, public.collect::<Vec<_>>());
}

#[test]
fn the_page_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/compatibility.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, page()).unwrap();
    }
    assert!(std::fs::read_to_string(&path).unwrap() == page(), "docs/compatibility.md is stale. Run: {REGENERATE}");
}
