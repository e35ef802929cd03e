//! Where in a body the reading has got to, and what was odd on the way.

use std::fmt::{Display, Write};

use crate::{Problem, Version};

pub struct Reading {
    pub version: Version,
    /// As in `job/environment/3`.
    place: String,
    warnings: Vec<String>,
}

impl Reading {
    pub fn new(version: Version) -> Self {
        Self { version, place: String::new(), warnings: Vec::new() }
    }

    /// Reads a field or an item. A problem inside names it.
    pub fn inside<T>(
        &mut self,
        step: impl Display,
        read: impl FnOnce(&mut Self) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let outer = self.place.len();
        _ = write!(self.place, "{}{step}", if outer == 0 { "" } else { "/" });
        let taken = read(self).map_err(|problem| problem.at(&self.place));
        self.place.truncate(outer);
        taken
    }

    /// Whether a field of this name is one that every answer ends with, and that comes along when one is posted back.
    pub(super) fn is_envelope(&self, name: &str) -> bool {
        self.place.is_empty() && ["meta", "errors", "warnings"].contains(&name)
    }

    /// About the field that is being read.
    pub fn warn(&mut self, oddity: impl Display) {
        self.warnings.push(format!("{}: {oddity}", self.place));
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings
    }
}
