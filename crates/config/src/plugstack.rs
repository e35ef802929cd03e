//! `plugstack.conf`: the SPANK plugins. Each command and each launch reads it anew.

use std::path::{Path, PathBuf};

use crate::Faults;
use crate::reader::{self, Scope};
use crate::report::Report;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PluginLine {
    pub is_required: bool,
    pub path: PathBuf,
    pub arguments: Vec<String>,
}

/// Empty if there is no such file. `folders` is `PluginDir`.
pub fn read_plugstack(file: &Path, folders: &str) -> Result<Vec<PluginLine>, Faults> {
    if matches!(file.try_exists(), Ok(false)) {
        return Ok(Vec::new());
    }
    let (mut lines, mut report) = (Vec::new(), Report::default());
    let contents = reader::read_file(file, Scope::Companion, &mut report);
    for (place, statement) in contents.into_iter().flat_map(|contents| contents.statements) {
        let mut words = statement.split_whitespace();
        match (words.next().map(str::to_ascii_lowercase).as_deref(), words.next()) {
            (Some(need @ ("required" | "optional")), Some(name)) => lines.push(PluginLine {
                is_required: need == "required",
                path: find(name, folders),
                arguments: words.map(String::from).collect(),
            }),
            _ => report.fault(&place, "expected required or optional, a plugin, and its arguments"),
        }
    }
    report.finish().map(|_| lines)
}

/// Never a relative path, which would be looked for wherever a command or a job happens to be.
fn find(name: &str, folders: &str) -> PathBuf {
    let mut places = folders.split(':').map(|folder| Path::new("/").join(folder).join(name)).peekable();
    let first = places.peek().cloned().unwrap_or_default();
    places.find(|path| path.exists()).unwrap_or(first)
}
