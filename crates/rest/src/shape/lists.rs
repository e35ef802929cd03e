//! Lists.

use serde_json::{Value, json};

use super::{Book, Data, Described, Reading, Shown, Taken};
use crate::{Problem, Version};

impl<T: Described> Described for Vec<T> {
    fn schema(book: &mut Book) -> Value {
        json!({"type": "array", "items": T::schema(book)})
    }

    fn blank(_: Version) -> Data {
        Data::List(Vec::new())
    }
}

impl<T: Shown> Shown for Vec<T> {
    fn show(&self, version: Version) -> Data {
        Data::List(self.iter().map(|item| item.show(version)).filter(Data::is_present).collect())
    }
}

impl<T: Taken> Taken for Vec<T> {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        let Value::Array(items) = value else { return Ok(vec![T::take(value, reading)?]) };
        items.iter().enumerate().map(|(index, item)| reading.inside(index, |reading| T::take(item, reading))).collect()
    }
}

/// A list that may also be given as one string with commas.
#[derive(Clone, Debug, PartialEq)]
pub struct Csv<T>(pub Vec<T>);

impl<T: Described> Described for Csv<T> {
    fn schema(book: &mut Book) -> Value {
        Vec::<T>::schema(book)
    }

    fn blank(version: Version) -> Data {
        Vec::<T>::blank(version)
    }
}

impl<T: Taken> Taken for Csv<T> {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        let Value::String(text) = value else { return Vec::take(value, reading).map(Self) };
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        items.map(|item| T::take(&item.into(), reading)).collect::<Result<_, _>>().map(Self)
    }
}
