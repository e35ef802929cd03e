//! Every key of `slurm.conf`, as data: its grammar, its default, and what Sluice does with it.
//!
//! To make a key or one of its choices act, change its word in the table to `acts` and read it in `Settings`,
//! `NodeSpec` or `Partition`.

mod choices;
mod cluster;
mod containment;
mod dbd;
mod extensions;
mod gres;
mod mpi;
mod records;
mod topology;

pub(crate) use cluster::{ClusterKey, LAST_JOB_ID};
pub(crate) use containment::{CgroupKey, ContainerKey};
pub(crate) use dbd::DbdKey;
pub(crate) use extensions::{BufferKey, GatherKey, HelperKey, OciKey};
pub(crate) use gres::GresKey;
pub(crate) use mpi::MpiKey;
pub(crate) use records::{DownNodesKey, FrontendKey, NodeKey, NodeSetKey, PartitionKey};
use sluice_model::Support;
pub(crate) use topology::TopologyKey;

use crate::Daemon;

/// The keys of one kind of line.
#[derive(Clone, Copy, Debug)]
pub struct Section {
    /// The key that such a line starts with. `None` for the cluster-wide keys.
    pub line_start: Option<&'static str>,
    pub keys: &'static [Key],
}

/// The whole table, from which the compatibility page is generated.
pub const SECTIONS: &[Section] = &[
    Section { line_start: None, keys: ClusterKey::TABLE },
    Section { line_start: Some("NodeName"), keys: NodeKey::TABLE },
    Section { line_start: Some("PartitionName"), keys: PartitionKey::TABLE },
    Section { line_start: Some("NodeSet"), keys: NodeSetKey::TABLE },
    Section { line_start: Some("DownNodes"), keys: DownNodesKey::TABLE },
    Section { line_start: Some("FrontendName"), keys: FrontendKey::TABLE },
];

/// The same for the files beside `slurm.conf`, by their names.
pub const COMPANION_KEYS: &[(&str, &[Key])] = &[
    ("acct_gather.conf", GatherKey::TABLE),
    ("burst_buffer.conf", BufferKey::TABLE),
    ("cgroup.conf", CgroupKey::TABLE),
    ("gres.conf", GresKey::TABLE),
    ("helpers.conf", HelperKey::TABLE),
    ("job_container.conf", ContainerKey::TABLE),
    ("mpi.conf", MpiKey::TABLE),
    ("oci.conf", OciKey::TABLE),
    ("slurmdbd.conf", DbdKey::TABLE),
    ("topology.conf", TopologyKey::TABLE),
];

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    /// An earlier spelling.
    pub alias: Option<&'static str>,
    /// In canonical form. Empty: none.
    pub default: &'static str,
    /// Of a key with choices, this covers only the values that are not among them.
    pub support: Support,
    /// What happens in place of an unbuilt value, as the end of a sentence.
    pub instead: &'static str,
    pub(crate) grammar: Grammar,
    pub(crate) shown: Shown,
    /// The one that refuses to start over it.
    pub(crate) daemon: Daemon,
}

/// A plugin, flag or option that a key may name.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// Parted by `|`, the canonical one first.
    spellings: &'static str,
    pub support: Support,
}

impl Choice {
    pub fn name(&self) -> &'static str {
        self.spellings.split('|').next().unwrap_or(self.spellings)
    }

    /// Whether this is its `name`. Each command asks so thousands of times as it starts.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        matches!(self.spellings.as_bytes().get(name.len()), None | Some(b'|')) && self.spellings.starts_with(name)
    }

    /// A plugin may go without its kind: `cgroup` is `task/cgroup`.
    pub(crate) fn is_called(&self, word: &str) -> bool {
        self.spellings.split('|').any(|spelling| {
            spelling.eq_ignore_ascii_case(word)
                || spelling.split_once('/').is_some_and(|(_, short)| short.eq_ignore_ascii_case(word))
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Grammar {
    Text,
    /// `UNLIMITED` is the greatest.
    Number {
        min: u64,
        max: u64,
    },
    /// A number up to `max`, or no limit, which is shown as `word`.
    Limit {
        max: u64,
        word: &'static str,
    },
    Flag,
    Time,
    /// A port or a range of them.
    Ports,
    OneOf(&'static [Choice]),
    SomeOf(&'static [Choice]),
    /// A list of `name` or `name=value`, open to unknown names: each release and site has its own.
    Options(&'static [Choice]),
}

/// How `scontrol show config` prints a key.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shown {
    Never,
    /// With this after a number, or in place of no value.
    Line {
        unit: &'static str,
        unset: &'static str,
    },
    /// The key may be repeated, and each value gets a numbered line.
    Each,
}

impl Key {
    pub fn choices(&self) -> &'static [Choice] {
        match self.grammar {
            Grammar::OneOf(choices) | Grammar::SomeOf(choices) | Grammar::Options(choices) => choices,
            _ => &[],
        }
    }

    pub(crate) fn is_called(&self, word: &str) -> bool {
        self.name.eq_ignore_ascii_case(word) || self.alias.is_some_and(|alias| alias.eq_ignore_ascii_case(word))
    }

    const fn new(grammar: Grammar, support: Support) -> Self {
        let shown = Shown::Line { unit: "", unset: "(null)" };
        Self {
            name: "",
            alias: None,
            default: "",
            support,
            instead: "it is ignored",
            grammar,
            shown,
            daemon: Daemon::Slurmctld,
        }
    }

    const fn or(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    const fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    const fn instead(self, instead: &'static str) -> Self {
        Self { instead, ..self }
    }

    const fn unit(self, unit: &'static str) -> Self {
        Self { shown: Shown::Line { unit, unset: "(null)" }, ..self }
    }

    const fn unset(self, unset: &'static str) -> Self {
        Self { shown: Shown::Line { unit: "", unset }, ..self }
    }

    const fn hidden(self) -> Self {
        Self { shown: Shown::Never, ..self }
    }

    const fn repeats(self) -> Self {
        Self { shown: Shown::Each, ..self }
    }

    const fn of_slurmdbd(self) -> Self {
        Self { daemon: Daemon::Slurmdbd, ..self }
    }

    const fn on_nodes(self) -> Self {
        Self { daemon: Daemon::Slurmd, ..self }
    }
}

const fn acts(grammar: Grammar) -> Key {
    Key::new(grammar, Support::Acts)
}

const fn unbuilt(grammar: Grammar) -> Key {
    Key::new(grammar, Support::Unbuilt)
}

const fn refused(grammar: Grammar) -> Key {
    Key::new(grammar, Support::Refused)
}

const fn moot(grammar: Grammar, why: &'static str) -> Key {
    Key::new(grammar, Support::Moot(why))
}

/// Slurm keeps the two greatest values of each width for "unset" and "unlimited".
const SHORT_MAX: u64 = 65533;
const SHORT: Grammar = Grammar::Number { min: 0, max: u16::MAX as u64 };
const LONG: Grammar = Grammar::Number { min: 0, max: u32::MAX as u64 };
const MEGABYTES: Grammar = Grammar::Limit { max: i64::MAX as u64, word: "UNLIMITED" };
const MINUTES_OVER: Grammar = Grammar::Limit { max: SHORT_MAX, word: "UNLIMITED" };
const POWER_DELAY: Grammar = Grammar::Limit { max: u32::MAX as u64, word: "INFINITE" };

/// The keys of one kind of line, as an enum whose order is the table's.
pub(crate) trait KeyName: Copy + Ord + 'static {
    const ALL: &[Self];
    const TABLE: &[Key];

    fn key(self) -> &'static Key;

    fn find(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|name| name.key().is_called(word))
    }
}

macro_rules! key_table {
    ($table:ident { $($name:ident: $key:expr;)* }) => {
        #[allow(clippy::upper_case_acronyms, non_camel_case_types, reason = "the variants are spelt as the keys are")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum $table { $($name),* }

        impl super::KeyName for $table {
            const ALL: &[Self] = &[$(Self::$name),*];
            const TABLE: &[super::Key] = &[$(super::Key { name: stringify!($name), ..$key }),*];

            fn key(self) -> &'static super::Key {
                &Self::TABLE[self as usize]
            }
        }
    };
}
use key_table;

/// No key is near a word longer than this, and the distance costs time by the product of the lengths.
const LONGEST_TYPO: usize = 64;

/// The candidate that `word` is most likely a slip for, if any is close.
pub(crate) fn nearest(word: &str, candidates: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    if word.len() > LONGEST_TYPO {
        return None;
    }
    let word = word.to_ascii_lowercase();
    let distances = candidates.map(|name| (strsim::osa_distance(&word, &name.to_ascii_lowercase()), name));
    let (distance, name) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= word.len().max(name.len()).div_ceil(3)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_canonical_and_every_name_finds_its_own_entry() {
        for keys in SECTIONS.iter().map(|section| section.keys).chain(COMPANION_KEYS.iter().map(|(_, keys)| *keys)) {
            for key in keys {
                assert_eq!(keys.iter().filter(|other| other.is_called(key.name)).count(), 1, "{}", key.name);
                if !key.default.is_empty() {
                    assert_eq!(key.canonical(key.default).as_deref(), Ok(key.default), "{}", key.name);
                }
                for choice in key.choices() {
                    assert_eq!(key.choice(choice.name()).map(Choice::name), Some(choice.name()), "{}", key.name);
                }
            }
        }
    }
}
