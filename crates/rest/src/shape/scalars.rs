//! Strings, numbers and truth values.

use serde_json::{Value, json};
use sluice_model::{Name, Text};

use super::{Book, Data, Described, Reading, Shown, Taken};
use crate::{Problem, Version};

macro_rules! shown {
    ($($type:ty: $schema:tt, $blank:expr, $value:ident => $data:expr;)*) => {$(
        impl Described for $type {
            fn schema(_: &mut Book) -> Value {
                json!($schema)
            }

            fn blank(_: Version) -> Data {
                $blank
            }
        }

        impl Shown for $type {
            fn show(&self, _: Version) -> Data {
                let $value = self;
                $data
            }
        }
    )*};
}

const NO_TEXT: Data = Data::Text(std::borrow::Cow::Borrowed(""));

shown! {
    &'static str: {"type": "string"}, NO_TEXT, it => Data::Text((*it).into());
    String: {"type": "string"}, NO_TEXT, it => Data::Text(it.clone().into());
    Name: {"type": "string"}, NO_TEXT, it => Data::Text(it.as_str().to_owned().into());
    // JSON cannot hold what is not UTF-8.
    Text: {"type": "string"}, NO_TEXT, it => Data::Text(String::from_utf8_lossy(it).into_owned().into());
    bool: {"type": "boolean"}, Data::Bool(false), it => Data::Bool(*it);
    u16: {"type": "integer", "format": "int32"}, Data::Unsigned(0), it => Data::Unsigned((*it).into());
    u32: {"type": "integer", "format": "int32"}, Data::Unsigned(0), it => Data::Unsigned((*it).into());
    i32: {"type": "integer", "format": "int32"}, Data::Signed(0), it => Data::Signed((*it).into());
    u64: {"type": "integer", "format": "int64"}, Data::Unsigned(0), it => Data::Unsigned(*it);
    i64: {"type": "integer", "format": "int64"}, Data::Signed(0), it => Data::Signed(*it);
    f64: {"type": "number", "format": "double"}, Data::Float(0.0), it => Data::Float(*it);
}

/// Names the kind of value, and never repeats it: it may be huge.
pub(super) fn expected(what: &str, found: &Value) -> Problem {
    let found = match found {
        Value::Null => "null",
        Value::Bool(_) => "a truth value",
        Value::Number(_) => "this number",
        Value::String(_) => "this string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    };
    Problem::unreadable(format_args!("expected {what}, not {found}"))
}

impl Taken for String {
    fn take(value: &Value, _: &mut Reading) -> Result<Self, Problem> {
        match value {
            Value::String(text) if text.contains('\0') => Err(Problem::unreadable("it holds a zero byte")),
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(expected("a string", value)),
        }
    }
}

impl Taken for Name {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        String::take(value, reading).map(Self::from)
    }
}

impl Taken for Text {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        String::take(value, reading).map(Self::from)
    }
}

impl Taken for bool {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        // A query's parameter with no value is on.
        match String::take(value, reading).map(|word| word.to_ascii_lowercase()).as_deref() {
            Ok("" | "true" | "t" | "yes" | "y" | "on" | "1") => Ok(true),
            Ok("false" | "f" | "no" | "n" | "off" | "0") => Ok(false),
            _ => Err(expected("true or false", value)),
        }
    }
}

impl Taken for f64 {
    fn take(value: &Value, _: &mut Reading) -> Result<Self, Problem> {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        number.filter(|number| number.is_finite()).ok_or_else(|| expected("a number", value))
    }
}

fn whole_number(value: &Value) -> Option<i128> {
    match value {
        Value::Number(number) => {
            number.as_i128().or_else(|| number.as_f64().filter(|it| it.fract() == 0.0).map(|it| it as i128))
        }
        _ => value.as_str()?.trim().parse().ok(),
    }
}

macro_rules! whole_numbers {
    ($($type:ty),*) => {$(
        impl Taken for $type {
            fn take(value: &Value, _: &mut Reading) -> Result<Self, Problem> {
                let number = whole_number(value).and_then(|number| number.try_into().ok());
                number.ok_or_else(|| expected(&format!("a whole number from {} to {}", Self::MIN, Self::MAX), value))
            }
        }
    )*};
}

whole_numbers!(u16, u32, i32, u64, i64);

impl<T: Described> Described for Option<T> {
    fn schema(book: &mut Book) -> Value {
        T::schema(book)
    }

    fn blank(version: Version) -> Data {
        T::blank(version)
    }
}

impl<T: Shown> Shown for Option<T> {
    fn show(&self, version: Version) -> Data {
        self.as_ref().map_or_else(|| T::blank(version), |value| value.show(version))
    }
}
