//! The versions of the API. None is ever dropped.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V40 = 40,
    V41,
    V42,
    V43,
}

impl Version {
    /// The oldest first.
    pub const ALL: &[Self] = &[Self::V40, Self::V41, Self::V42, Self::V43];
    /// What `--json` prints unless it names another.
    pub const DEFAULT: Self = Self::V43;

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|version| version.to_string().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v0.0.{}", *self as u8)
    }
}

/// The versions that have a field, a word or a route.
#[derive(Clone, Copy, Debug)]
pub struct Versions {
    first: Version,
    last: Option<Version>,
}

impl Versions {
    pub const ALL: Self = Self { first: Version::V40, last: None };

    pub const fn since(self, first: Version) -> Self {
        Self { first, ..self }
    }

    /// `last` still has it.
    pub const fn until(self, last: Version) -> Self {
        Self { last: Some(last), ..self }
    }

    pub fn contains(self, version: Version) -> bool {
        version >= self.first && self.last.is_none_or(|last| version <= last)
    }
}
