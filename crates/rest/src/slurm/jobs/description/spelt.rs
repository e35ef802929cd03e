//! Numbers that may also be given as `sbatch` takes them, as `"2G"` or `"now+1hour"`.

use serde_json::Value;
use sluice_model::Timestamp;
use sluice_model::grammar::{GrammarError, Megabytes, local_zone, parse_moment};

use crate::shape::{Amount, Book, Data, Described, Reading, Taken};
use crate::{Problem, Version};

/// In megabytes.
pub struct Size(pub Amount<u64>);

/// 0 is none.
pub struct Moment(pub Option<Timestamp>);

/// A moment that the schema has as a bare number.
pub struct BareMoment(pub Option<Timestamp>);

macro_rules! described_as {
    ($($type:ty: $number:ty),*) => {$(
        impl Described for $type {
            fn schema(book: &mut Book) -> Value {
                <$number>::schema(book)
            }

            fn blank(version: Version) -> Data {
                <$number>::blank(version)
            }
        }
    )*};
}

described_as!(Size: Amount<u64>, Moment: Amount<u64>, BareMoment: u64);

fn number_or_text(
    value: &Value,
    reading: &mut Reading,
    parse: fn(&str) -> Result<u64, GrammarError>,
) -> Result<Amount<u64>, Problem> {
    Amount::take(value, reading).or_else(|problem| match value.as_str() {
        Some(text) => parse(text).map(Amount::Is).map_err(Problem::unreadable),
        None => Err(problem),
    })
}

impl Taken for Size {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        number_or_text(value, reading, |text| text.parse().map(|Megabytes(size)| size)).map(Self)
    }
}

impl Taken for Moment {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        let seconds = number_or_text(value, reading, |text| {
            parse_moment(text, Timestamp::now(), local_zone()).map(|at| at.seconds().try_into().unwrap_or(0))
        })?;
        let seconds = seconds.number().filter(|seconds| *seconds > 0);
        Ok(Self(seconds.map(|seconds| Timestamp::from_seconds(seconds.try_into().unwrap_or(i64::MAX)))))
    }
}

impl Taken for BareMoment {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        Moment::take(value, reading).map(|Moment(at)| Self(at))
    }
}
