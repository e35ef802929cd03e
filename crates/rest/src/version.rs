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

    fn named(name: &str) -> Option<Self> {
        let number: u8 = name.strip_prefix("v0.0.")?.parse().ok()?;
        Self::ALL.iter().copied().find(|version| *version as u8 == number)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v0.0.{}", *self as u8)
    }
}

/// A version with its flags, as in `v0.0.43+complex`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub version: Version,
    /// An amount is a bare number, `null` or `"Infinity"`, and an empty string is `null`.
    pub is_complex: bool,
    /// A request's oddities earn no warnings.
    pub is_fast: bool,
}

impl From<Version> for Dialect {
    fn from(version: Version) -> Self {
        Self { version, is_complex: false, is_fast: false }
    }
}

impl Dialect {
    pub fn named(name: &str) -> Result<Self, String> {
        let name = name.to_ascii_lowercase();
        let mut words = name.strip_prefix("data_parser/").unwrap_or(&name).split('+');
        let mut dialect = Self::from(match words.next().unwrap_or_default() {
            "latest" => Version::DEFAULT,
            other => Version::named(other).ok_or_else(|| format!("unable to find plugin: data_parser/{other}"))?,
        });
        for flag in words {
            match flag {
                "complex" => dialect.is_complex = true,
                "fast" => dialect.is_fast = true,
                // They only choose where Slurm's OpenAPI document spells a schema out.
                "prefer_refs" | "minimize_refs" | "inline_enums" => {}
                _ => return Err(format!("data_parser/{} has no flag +{flag}", dialect.version)),
            }
        }
        Ok(dialect)
    }

    pub(crate) fn with_flags_of(self, other: Self) -> Self {
        Self { is_complex: self.is_complex || other.is_complex, is_fast: self.is_fast || other.is_fast, ..self }
    }

    pub(crate) fn flags(self) -> impl Iterator<Item = &'static str> {
        [self.is_complex.then_some("complex"), self.is_fast.then_some("fast")].into_iter().flatten()
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "data_parser/{}", self.version)?;
        self.flags().try_for_each(|flag| write!(f, "+{flag}"))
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
