//! A number that may be unset or infinite: `{"set": true, "infinite": false, "number": 5}`.

use serde_json::{Value, json};
use sluice_model::Timestamp;

use super::{Book, Data, Described, Reading, Shown, Taken};
use crate::{Problem, Version};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Amount<N> {
    #[default]
    Unset,
    Infinite,
    Is(N),
}

impl<N> From<Option<N>> for Amount<N> {
    fn from(number: Option<N>) -> Self {
        number.map_or(Self::Unset, Self::Is)
    }
}

impl<N> Amount<N> {
    /// A limit, where `None` is no limit.
    pub fn or_infinite(number: Option<N>) -> Self {
        number.map_or(Self::Infinite, Self::Is)
    }

    pub fn number(self) -> Option<N> {
        if let Self::Is(number) = self { Some(number) } else { None }
    }
}

impl Amount<u64> {
    /// Seconds since 1970. Slurm shows a time that has not come as 0, and set.
    pub fn time(moment: impl Into<Option<Timestamp>>) -> Self {
        Self::Is(moment.into().map_or(0, |moment| moment.seconds().try_into().unwrap_or(0)))
    }
}

pub trait Number: Shown + Taken {
    const NAME: &str;
}

macro_rules! numbers {
    ($($type:ty: $name:literal),*) => {$(
        impl Number for $type {
            const NAME: &str = $name;
        }
    )*};
}

numbers!(u16: "uint16", u32: "uint32", u64: "uint64", f64: "float64");

impl<N: Number> Described for Amount<N> {
    fn schema(book: &mut Book) -> Value {
        let ending = if book.version == Version::V40 { "no_val" } else { "no_val_struct" };
        book.refer(&format!("{}_{ending}", N::NAME), |book| {
            let mut number = N::schema(book);
            if book.version == Version::V40 && number["type"] == "integer" {
                number["format"] = "int64".into();
            }
            json!({
                "type": "object",
                "description": "A number that may be unset or infinite. A request may give the bare number instead.",
                "properties": {
                    "set": {"type": "boolean", "description": "Whether the number counts"},
                    "infinite": {"type": "boolean", "description": "Whether it is infinite"},
                    "number": number,
                },
            })
        })
    }

    fn blank(version: Version) -> Data {
        Self::Unset.show(version)
    }
}

impl<N: Number> Shown for Amount<N> {
    fn show(&self, version: Version) -> Data {
        Data::Object(vec![
            ("set", Data::Bool(matches!(self, Self::Is(_)))),
            ("infinite", Data::Bool(matches!(self, Self::Infinite))),
            ("number", if let Self::Is(number) = self { number.show(version) } else { N::blank(version) }),
        ])
    }
}

impl<N: Number> Taken for Amount<N> {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        let is_infinity = |word: &str| ["inf", "infinity", "infinite", "unlimited"].contains(&&*word.to_lowercase());
        let fields = match value {
            Value::Object(fields) => fields,
            Value::String(word) if is_infinity(word) => return Ok(Self::Infinite),
            _ => return N::take(value, reading).map(Self::Is),
        };
        let given = |name| fields.get(name).filter(|value| !value.is_null());
        let mut flag = |name| given(name).map(|it| reading.inside(name, |reading| bool::take(it, reading))).transpose();
        match (flag("infinite")?, flag("set")?, given("number")) {
            (Some(true), ..) => Ok(Self::Infinite),
            (_, Some(false), _) | (_, None, None) => Ok(Self::Unset),
            (.., Some(number)) => reading.inside("number", |reading| N::take(number, reading)).map(Self::Is),
            (_, Some(true), None) => Err(Problem::unreadable("it is set, but has no number")),
        }
    }
}
