//! What has been shown, ready to be written in either format.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Book, Described, Shown};
use crate::{Problem, Version};

type Items<T> = Box<dyn Iterator<Item = Result<T, Problem>>>;

pub enum Data {
    /// Left out of its list or object.
    Absent,
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Text(Cow<'static, str>),
    List(Vec<Self>),
    Object(Vec<(&'static str, Self)>),
    Stream(RefCell<Items<Self>>),
}

impl Data {
    pub(super) fn is_present(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    /// As `+complex` shows it.
    pub(crate) fn into_complex(self) -> Self {
        match self {
            Self::Text(text) if text.is_empty() => Self::Null,
            Self::List(items) => Self::List(items.into_iter().map(Self::into_complex).collect()),
            Self::Object(mut fields) => match fields.as_mut_slice() {
                [("set", _), ("infinite", Self::Bool(true)), ("number", _)] => Self::Text("Infinity".into()),
                [("set", Self::Bool(false)), ("infinite", _), ("number", _)] => Self::Null,
                [("set", _), ("infinite", _), ("number", number)] => std::mem::replace(number, Self::Null),
                _ => Self::Object(fields.into_iter().map(|(name, data)| (name, data.into_complex())).collect()),
            },
            Self::Stream(items) => {
                Self::Stream(RefCell::new(Box::new(items.into_inner().map(|item| item.map(Self::into_complex)))))
            }
            other => other,
        }
    }

    /// One object with the fields of both.
    pub(crate) fn followed_by(self, next: Self) -> Self {
        match (self, next) {
            (Self::Object(first), Self::Object(next)) => Self::Object(first.into_iter().chain(next).collect()),
            (_, next) => next,
        }
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent | Self::Null => out.serialize_unit(),
            Self::Bool(value) => out.serialize_bool(*value),
            Self::Signed(value) => out.serialize_i64(*value),
            Self::Unsigned(value) => out.serialize_u64(*value),
            Self::Float(value) => out.serialize_f64(*value),
            Self::Text(value) => out.serialize_str(value),
            Self::List(items) => out.collect_seq(items),
            Self::Object(fields) => out.collect_map(fields.iter().map(|(name, value)| (name, value))),
            Self::Stream(items) => {
                let mut list = out.serialize_seq(None)?;
                for item in &mut *items.borrow_mut() {
                    list.serialize_element(&item.map_err(S::Error::custom)?)?;
                }
                list.end()
            }
        }
    }
}

/// A list whose items are fetched and shown one at a time, as it is written. It is shown once.
pub struct Stream<T>(Cell<Option<Items<T>>>);

impl<T: 'static> Stream<T> {
    /// Fetches the first item now, while a refusal can still decide the status.
    pub fn new(mut items: impl Iterator<Item = Result<T, Problem>> + 'static) -> Result<Self, Problem> {
        let Some(first) = items.next().transpose()? else { return Ok(Self::default()) };
        Ok(Self(Cell::new(Some(Box::new(std::iter::once(Ok(first)).chain(items))))))
    }
}

impl<T> Default for Stream<T> {
    fn default() -> Self {
        Self(Cell::new(None))
    }
}

impl<T: Described> Described for Stream<T> {
    fn schema(book: &mut Book) -> Value {
        Vec::<T>::schema(book)
    }

    fn blank(_: Version) -> Data {
        Data::List(Vec::new())
    }
}

impl<T: Shown + 'static> Shown for Stream<T> {
    fn show(&self, version: Version) -> Data {
        let Some(items) = self.0.take() else { return Self::blank(version) };
        Data::Stream(RefCell::new(Box::new(items.map(move |item| Ok(item?.show(version))))))
    }
}
