//! JSON and YAML, written.

use std::io::{self, Write};

use serde::Serialize;

use crate::shape::Data;
use crate::yaml;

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
    pub fn write(self, style: Style, data: &Data, mut out: impl Write) -> io::Result<()> {
        if self == Self::Json {
            return style.write_json(data, out);
        }
        out.write_all(b"%YAML 1.1\n---")?;
        match style {
            Style::Pretty => yaml::write(data, 0, &mut out).and_then(|()| out.write_all(b"\n"))?,
            // JSON is YAML's flow style.
            Style::Compact => out.write_all(b" ").and_then(|()| style.write_json(data, &mut out))?,
        }
        out.write_all(b"...\n")
    }
}

impl Style {
    pub fn write_json(self, value: &impl Serialize, mut out: impl Write) -> io::Result<()> {
        match self {
            Self::Pretty => serde_json::to_writer_pretty(&mut out, value)?,
            Self::Compact => serde_json::to_writer(&mut out, value)?,
        }
        out.write_all(b"\n")
    }
}
