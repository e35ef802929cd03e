//! How a Rust value appears in the API: its schema, how it is shown, and how it is read.

mod amount;
mod data;
mod lists;
mod reading;
mod scalars;
mod table;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use self::amount::Amount;
pub use self::data::{Data, Stream};
pub use self::lists::Csv;
pub use self::reading::Reading;
pub(crate) use self::table::object;
pub use self::table::{Field, Table};
pub(crate) use self::words::words;
pub use self::words::{Vocabulary, show_word, take_word, word_schema};
use crate::{Problem, Version};

pub trait Described {
    fn schema(book: &mut Book) -> Value;

    /// What `None` is shown as.
    fn blank(version: Version) -> Data;
}

pub trait Shown: Described {
    fn show(&self, version: Version) -> Data;
}

pub trait Taken: Described + Sized {
    /// As lenient as Slurm: a number may come as a string, and a list of one as its item.
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem>;
}

const SCHEMAS: &str = "#/components/schemas/";

/// The named schemas of one version.
pub struct Book {
    pub version: Version,
    pub schemas: BTreeMap<String, Value>,
}

impl Book {
    pub fn new(version: Version) -> Self {
        Self { version, schemas: BTreeMap::new() }
    }

    /// A reference to the schema of this name. One without a name stands where it is used.
    pub fn refer(&mut self, name: &str, describe: impl FnOnce(&mut Self) -> Value) -> Value {
        if name.is_empty() {
            return describe(self);
        }
        let name = format!("{}_{name}", self.version);
        let reference = json!({"$ref": format!("{SCHEMAS}{name}")});
        if !self.schemas.contains_key(&name) {
            let schema = describe(self);
            self.schemas.insert(name, schema);
        }
        reference
    }

    /// A reference can have no keyword beside it, so it is the schema behind it that allows `null`.
    pub fn allow_null(&mut self, mut schema: Value) -> Value {
        let name = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix(SCHEMAS));
        let named = name.and_then(|name| self.schemas.get_mut(name));
        named.unwrap_or(&mut schema)["nullable"] = true.into();
        schema
    }
}
