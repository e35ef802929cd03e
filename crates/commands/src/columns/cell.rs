//! What a column says of a row: a value that can be printed, and one that can be compared.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use bstr::ByteVec;
use sluice_model::grammar::{Compact, Megabytes, TimeFormat, TimeLimit, host_order};
use sluice_model::{Name, Text, Timestamp};

pub enum Cell<'a> {
    Bytes(Cow<'a, [u8]>),
    /// A host list in `squeue`.
    Hosts(String),
    Number(i64),
    /// `N/A` for `None`.
    Time(Option<Timestamp>),
    Span(Duration),
    Limit(TimeLimit),
    Memory(Megabytes),
}

/// How times and sizes are spelt.
#[derive(Clone, Debug, Default)]
pub struct Style {
    pub time: TimeFormat,
    pub units: Units,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Units {
    #[default]
    Converted,
    /// `--noconvert`.
    Original,
}

impl<'a> Cell<'a> {
    pub const NULL: Self = Self::Bytes(Cow::Borrowed(b"(null)"));
    pub const NOT_APPLICABLE: Self = Self::Bytes(Cow::Borrowed(b"N/A"));

    pub fn shown(value: impl Display) -> Self {
        value.to_string().into()
    }

    /// The value, or this word in its absence.
    pub fn or(value: Option<impl Into<Self>>, word: &'static str) -> Self {
        value.map_or(word.into(), Into::into)
    }

    /// The names between commas, or this word if there are none.
    pub fn list(names: &'a [Name], word: &'static str) -> Self {
        match names {
            [] => word.into(),
            [name] => name.into(),
            _ => names.join(",").into(),
        }
    }

    /// Whether it overflows a field that is padded on the left, as it does in Slurm, instead of being cut.
    pub fn overflows(&self) -> bool {
        matches!(self, Self::Hosts(_) | Self::Span(_) | Self::Limit(TimeLimit::Minutes(_)))
    }

    pub fn write(&self, style: &Style, line: &mut Vec<u8>) {
        match *self {
            Self::Bytes(ref bytes) => line.push_str(bytes),
            Self::Hosts(ref hosts) => line.push_str(hosts),
            Self::Number(number) => _ = write!(line, "{number}"),
            Self::Time(Some(time)) => line.push_str(style.time.format(time)),
            Self::Time(None) => Self::NOT_APPLICABLE.write(style, line),
            Self::Span(span) => _ = write!(line, "{}", Compact(span)),
            Self::Limit(limit) => line.push_str(limit.to_string()),
            Self::Memory(size) if style.units == Units::Original => line.push_str(size.unconverted().to_string()),
            Self::Memory(size) => line.push_str(size.to_string()),
        }
    }
}

macro_rules! cell_from {
    ($($source:ty: $value:ident => $cell:expr;)*) => {$(
        impl<'a> From<$source> for Cell<'a> {
            fn from($value: $source) -> Self {
                $cell
            }
        }
    )*};
}

cell_from! {
    &'a str: text => Self::Bytes(text.as_bytes().into());
    &'a Name: name => name.as_str().into();
    &'a Text: text => Self::Bytes(text.as_bytes().into());
    Text: text => Self::Bytes(text.to_vec().into());
    String: text => Self::Bytes(text.into_bytes().into());
    bool: flag => Self::Number(flag.into());
    u16: number => Self::Number(number.into());
    u32: number => Self::Number(number.into());
    i32: number => Self::Number(number.into());
    u64: number => Self::Number(number.try_into().unwrap_or(i64::MAX));
    Timestamp: time => Self::Time(Some(time));
}

/// `(null)` for `None`.
impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}

/// Keys of different kinds order as they are declared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Bytes(Cow<'a, [u8]>),
    Host(Host<'a>),
    Numbers(i64, i64, i64),
    /// After every other key and in rising order, whichever way the column is sorted.
    Last(u32),
}

impl<'a> Key<'a> {
    pub fn of(value: impl Into<Cell<'a>>) -> Self {
        value.into().into()
    }

    pub fn host(name: &'a str) -> Self {
        Self::Host(Host(name))
    }
}

impl<'a> From<Cell<'a>> for Key<'a> {
    fn from(cell: Cell<'a>) -> Self {
        match cell {
            Cell::Bytes(bytes) => Self::Bytes(bytes),
            Cell::Hosts(hosts) => Self::of(hosts),
            Cell::Number(number) => Self::Numbers(number, 0, 0),
            Cell::Time(time) => Self::Numbers(time.map_or(0, Timestamp::seconds), 0, 0),
            Cell::Span(span) => Self::of(span.as_secs()),
            Cell::Limit(limit) => Self::of(limit.duration().map_or(u64::MAX, |span| span.as_secs())),
            Cell::Memory(size) => Self::of(size.0),
        }
    }
}

#[derive(PartialEq, Eq)]
pub struct Host<'a>(&'a str);

impl Ord for Host<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        host_order(self.0, other.0)
    }
}

impl PartialOrd for Host<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
