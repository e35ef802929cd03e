//! One list of a filter. It is sorted, so that its length does not multiply the cost of each record.

use std::cmp::Ordering;

use sluice_model::{Name, Text};

pub(crate) struct Wanted<'a>(Vec<&'a [u8]>);

fn in_any_case(one: &[u8], other: &[u8]) -> Ordering {
    one.iter().map(u8::to_ascii_lowercase).cmp(other.iter().map(u8::to_ascii_lowercase))
}

fn exactly(one: &[u8], other: &[u8]) -> Ordering {
    in_any_case(one, other).then_with(|| one.cmp(other))
}

impl<'a> Wanted<'a> {
    pub fn names(names: &'a [Name]) -> Self {
        Self::sorted(names.iter().map(|name| name.as_bytes()).collect())
    }

    pub fn texts(texts: &'a [Text]) -> Self {
        Self::sorted(texts.iter().map(Text::as_bytes).collect())
    }

    fn sorted(mut items: Vec<&'a [u8]>) -> Self {
        items.sort_by(|one, other| exactly(one, other));
        Self(items)
    }

    /// Whether any of the values is wanted. An empty list wants anything, even with no values.
    pub fn admits<'v>(&self, values: impl IntoIterator<Item = &'v [u8]>) -> bool {
        self.admits_by(exactly, values)
    }

    pub fn admits_any_case<'v>(&self, values: impl IntoIterator<Item = &'v [u8]>) -> bool {
        self.admits_by(in_any_case, values)
    }

    fn admits_by<'v>(&self, order: fn(&[u8], &[u8]) -> Ordering, values: impl IntoIterator<Item = &'v [u8]>) -> bool {
        self.0.is_empty() || values.into_iter().any(|value| self.0.binary_search_by(|it| order(it, value)).is_ok())
    }
}
