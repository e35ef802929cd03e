//! The two other ways in which Slurm shows that it has no value.

use serde_json::Value;

use crate::Version;
use crate::shape::{Book, Data, Described, Shown};

/// `null`, or in v0.0.40 an empty object or list.
pub struct Nullable<T>(pub Option<T>);

impl<T: Described> Described for Nullable<T> {
    fn schema(book: &mut Book) -> Value {
        let schema = T::schema(book);
        book.allow_null(schema)
    }

    fn blank(version: Version) -> Data {
        match (version, T::blank(version)) {
            (Version::V40, list @ Data::List(_)) => list,
            (Version::V40, _) => Data::Object(Vec::new()),
            _ => Data::Null,
        }
    }
}

impl<T: Shown> Shown for Nullable<T> {
    fn show(&self, version: Version) -> Data {
        self.0.as_ref().map_or_else(|| Self::blank(version), |value| value.show(version))
    }
}

/// The field is left out.
pub struct Omissible<T>(pub Option<T>);

impl<T: Described> Described for Omissible<T> {
    fn schema(book: &mut Book) -> Value {
        T::schema(book)
    }

    fn blank(_: Version) -> Data {
        Data::Absent
    }
}

impl<T: Shown> Shown for Omissible<T> {
    fn show(&self, version: Version) -> Data {
        self.0.as_ref().map_or(Data::Absent, |value| value.show(version))
    }
}
