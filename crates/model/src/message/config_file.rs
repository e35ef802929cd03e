//! A file that the controller hands to hosts that have no configuration of their own.

use minicbor::{Decode, Encode};

use crate::{Name, Text};

const OTHERS_READ: u32 = 0o004;

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct ConfigFile {
    #[n(0)]
    pub name: Name,
    #[n(1)]
    pub content: Text,
    /// Its permission bits on the controller.
    #[n(2)]
    pub mode: u32,
}

impl ConfigFile {
    /// Whether the name stays within a folder, and is not hidden there.
    pub fn is_plain_name(name: &str) -> bool {
        !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0'])
    }

    pub fn is_public(&self) -> bool {
        self.mode & OTHERS_READ != 0
    }
}

/// Tells one reading of the controller's files from the next, even if nothing in them has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(transparent)]
pub struct Edition(#[n(0)] pub u64);
