//! Where the companions of `slurm.conf` come from: its folder or, for tests and simulation, memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::Place;
use crate::report::Report;

const MAX_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Beside<'a> {
    /// The path of `slurm.conf`.
    File(&'a Path),
    /// Each companion's name and text.
    Texts(&'a [(&'a str, &'a str)]),
}

impl<'a> Beside<'a> {
    pub fn path(self, name: &str) -> PathBuf {
        match self {
            Self::File(main) => main.with_file_name(name),
            Self::Texts(_) => name.into(),
        }
    }

    pub fn has(self, name: &str) -> bool {
        match self {
            Self::File(_) => self.path(name).exists(),
            Self::Texts(texts) => texts.iter().any(|(known, _)| *known == name),
        }
    }

    /// `None` if there is no such file, or with a fault if it cannot be read.
    pub fn bytes(self, name: &str, report: &mut Report) -> Option<Cow<'a, [u8]>> {
        let Self::Texts(texts) = self else {
            let path = self.path(name);
            let complain = |error: io::Error| {
                if error.kind() != io::ErrorKind::NotFound {
                    report.fault(&Place::whole(&path), format!("cannot read it: {error}"));
                }
            };
            return read(&path).map_err(complain).ok().map(Cow::from);
        };
        texts.iter().find(|(known, _)| *known == name).map(|(_, text)| text.as_bytes().into())
    }
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it exceeds the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}
