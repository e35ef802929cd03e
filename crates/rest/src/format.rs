//! JSON and YAML, written.

use std::io::{self, Write};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Pretty,
    Compact,
}

impl Format {
    /// A list that breaks off leaves the document unfinished, so that no reader takes it for whole.
    pub fn write(self, style: Style, data: &impl Serialize, mut out: impl Write) -> io::Result<()> {
        if self == Self::Yaml {
            out.write_all(b"%YAML 1.1\n---\n")?;
        }
        match (self, style) {
            // JSON is YAML's flow style.
            (_, Style::Compact) => serde_json::to_writer(&mut out, data)?,
            (Self::Json, Style::Pretty) => serde_json::to_writer_pretty(&mut out, data)?,
            (Self::Yaml, Style::Pretty) => {
                let options = serde_saphyr::ser_options! { compact_list_indent: true, prefer_block_scalars: false };
                serde_saphyr::to_io_writer_with_options(&mut out, data, options).map_err(io::Error::other)?;
                return out.write_all(b"...\n");
            }
        }
        out.write_all(b"\n")
    }
}
