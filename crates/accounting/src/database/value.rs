//! What is bound to a statement, and what a row gives back.

use std::fmt::Display;

use minicbor::{Decode, Encode};
use sluice_model::{AssociationId, BlobId, Gid, JobId, Name, QosId, Text, Timestamp, Uid, append_encoded};
use sqlx::Row as _;
use sqlx::any::AnyRow;

use super::Error;

/// In bytes. MySQL indexes nothing much longer.
pub(super) const LONGEST_LABEL: usize = 255;

const USUAL_RECORD_BYTES: usize = 512;

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Of 64 bits. A `Timestamp` is its seconds, and a `bool` 0 or 1.
    Integer,
    Real,
    /// Short text that can be indexed, and compares byte by byte: a `Name`, a `str` or a `BlobId`. What is longer than
    /// 255 bytes is cut, so the whole of a user's text belongs in a record too.
    Label,
    /// Of any length, and never indexed: a `Text`, or `Value::cbor`.
    Bytes,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// PostgreSQL wants to know the type even of nothing.
    Null(Kind),
    Integer(i64),
    Real(f64),
    Label(String),
    Bytes(Vec<u8>),
}

impl Value {
    pub fn cbor(record: &impl Encode<()>) -> Self {
        let mut bytes = Vec::with_capacity(USUAL_RECORD_BYTES);
        append_encoded(record, &mut bytes).expect("a vector takes any record");
        Self::Bytes(bytes)
    }

    /// No text makes a database refuse it, as that would hold up all history behind it.
    pub fn label(text: &[u8]) -> Self {
        let mut label = String::from_utf8_lossy(&text[..text.len().min(LONGEST_LABEL)]).replace('\0', "\u{fffd}");
        label.truncate(label.floor_char_boundary(LONGEST_LABEL));
        Self::Label(label)
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Self::Label(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Null(_) | Self::Integer(_) | Self::Real(_) => size_of::<i64>(),
        }
    }
}

/// A row for `Session::upsert`.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::database::ToValue::to_value(&$value)),*] };
}

pub trait ToValue {
    /// That of its `None`.
    const KIND: Kind;

    fn to_value(&self) -> Value;
}

macro_rules! to_value {
    ($($($source:ty),+ => $kind:ident, |$it:ident| $value:expr;)*) => {$($(
        impl ToValue for $source {
            const KIND: Kind = Kind::$kind;

            fn to_value(&self) -> Value {
                let $it = self;
                $value
            }
        }
    )+)*};
}

to_value! {
    bool, u8, u16, u32, i32 => Integer, |it| Value::Integer((*it).into());
    i64 => Integer, |it| Value::Integer(*it);
    u64, usize => Integer, |it| Value::Integer((*it).try_into().unwrap_or(i64::MAX));
    JobId, Uid, Gid, AssociationId, QosId => Integer, |it| it.0.to_value();
    Timestamp => Integer, |it| Value::Integer(it.seconds());
    f64 => Real, |it| Value::Real(*it);
    str, String, Name => Label, |it| Value::label(it.as_bytes());
    BlobId => Label, |it| Value::Label(it.0.iter().map(|byte| format!("{byte:02x}")).collect());
    Text => Bytes, |it| Value::Bytes(it.to_vec());
    Value => Bytes, |it| it.clone();
}

impl<T: ToValue + ?Sized> ToValue for &T {
    const KIND: Kind = T::KIND;

    fn to_value(&self) -> Value {
        T::to_value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    const KIND: Kind = T::KIND;

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null(T::KIND), T::to_value)
    }
}

pub struct Row(pub(super) AnyRow);

impl Row {
    /// Columns count from 0. One that may be `NULL` is read as an `Option`.
    pub fn get<T: FromColumn>(&self, column: usize) -> Result<T, Error> {
        T::read(self, column)
    }

    pub fn cbor<T: for<'b> Decode<'b, ()>>(&self, column: usize) -> Result<T, Error> {
        minicbor::decode(self.bytes(column)?).map_err(damaged)
    }

    /// MySQL gives a label as bytes.
    fn bytes(&self, column: usize) -> Result<&[u8], Error> {
        let as_text = |_| self.0.try_get::<&str, _>(column).map(str::as_bytes);
        Ok(self.0.try_get::<&[u8], _>(column).or_else(as_text)?)
    }
}

fn damaged(cause: impl Display) -> Error {
    Error::Damaged(cause.to_string())
}

pub trait FromColumn: Sized {
    fn read(row: &Row, column: usize) -> Result<Self, Error>;
}

macro_rules! from_column {
    ($($($target:ty),+ => |$row:ident, $column:ident| $value:expr;)*) => {$($(
        impl FromColumn for $target {
            fn read($row: &Row, $column: usize) -> Result<Self, Error> {
                $value
            }
        }
    )+)*};
}

from_column! {
    i64, f64 => |row, column| Ok(row.0.try_get(column)?);
    u8, u16, u32, u64, usize => |row, column| row.get::<i64>(column)?.try_into().map_err(damaged);
    bool => |row, column| row.get::<i64>(column).map(|number| number != 0);
    JobId, Uid, Gid, AssociationId, QosId => |row, column| row.get(column).map(Self);
    Timestamp => |row, column| row.get(column).map(Self::from_seconds);
    String, Name => |row, column| str::from_utf8(row.bytes(column)?).map(Self::from).map_err(damaged);
    Text, Vec<u8> => |row, column| row.bytes(column).map(Self::from);
}

impl<T: FromColumn> FromColumn for Option<T> {
    fn read(row: &Row, column: usize) -> Result<Self, Error> {
        // The `Any` driver's own test for NULL is on the value, whatever the column's type.
        let is_null = sqlx::ValueRef::is_null(&row.0.try_get_raw(column)?);
        if is_null { Ok(None) } else { T::read(row, column).map(Some) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_short_text_whatever_it_was_made_of() {
        assert_eq!(Value::label(b"a\0\xff"), Value::Label("a\u{fffd}\u{fffd}".into()));
        assert_eq!("é".repeat(200).to_value(), Value::Label("é".repeat(127)));
    }
}
