//! The cluster's write version, which lets releases mix and roll back until an administrator raises it.

use std::fmt;

use crate::Fault;

/// What may be written to the state. A release that adds what an earlier one could not read takes the next number, and
/// writes the addition only to a state that has been raised to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriteVersion(pub(crate) u32);

impl WriteVersion {
    /// That of a new state.
    pub const LATEST: Self = Self(1);

    pub(crate) fn readable(number: u32) -> Result<Self, Fault> {
        if number > Self::LATEST.0 { Err(Fault::Newer(number)) } else { Ok(Self(number)) }
    }
}

impl fmt::Display for WriteVersion {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.0)
    }
}
