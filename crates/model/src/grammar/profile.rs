//! `--profile`: which time series are recorded.

use std::fmt;
use std::str::FromStr;

use minicbor::{Decode, Encode};

use super::GrammarError;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(index_only)]
pub enum Profile {
    #[default]
    #[n(0)]
    None,
    #[n(1)]
    Task,
    /// All that can be recorded.
    #[n(2)]
    All,
}

impl Profile {
    /// Slurm's other series, which Sluice does not record.
    const UNBUILT: [&str; 4] = ["energy", "filesystem", "lustre", "network"];

    pub fn unbuilt_in(list: &str) -> impl Iterator<Item = &str> {
        list.split(',').filter(|word| Self::UNBUILT.iter().any(|kind| kind.eq_ignore_ascii_case(word.trim())))
    }
}

impl FromStr for Profile {
    type Err = GrammarError;

    fn from_str(list: &str) -> Result<Self, GrammarError> {
        list.to_ascii_lowercase().split(',').try_fold(Self::None, |earlier, word| match word.trim() {
            "all" => Ok(Self::All),
            "task" => Ok(if earlier == Self::All { earlier } else { Self::Task }),
            word if word == "none" || Self::UNBUILT.contains(&word) => Ok(earlier),
            _ => Err(GrammarError::expected("all, none, or a list of energy, task, lustre and network", list)),
        })
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::None => "None",
            Self::Task => "Task",
            Self::All => "All",
        })
    }
}
