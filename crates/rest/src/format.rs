//! JSON and YAML, written.

use std::io::{self, Write};

use crate::shape::Data;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    /// A list that breaks off leaves the document unfinished, so that no reader takes it for whole.
    pub fn write(self, data: &Data, mut out: impl Write) -> io::Result<()> {
        match self {
            Self::Json => {
                serde_json::to_writer_pretty(&mut out, data)?;
                out.write_all(b"\n")
            }
            Self::Yaml => {
                out.write_all(b"%YAML 1.1\n---\n")?;
                serde_saphyr::to_io_writer(&mut out, data).map_err(io::Error::other)?;
                out.write_all(b"...\n")
            }
        }
    }
}
