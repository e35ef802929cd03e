//! The checked values that a file gives for the keys of one table, over that table's defaults.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::keys::{KeyName, Shown};
use crate::report::{Report, excerpt};
use crate::value::option_name;
use crate::{Place, syntax};

#[derive(Clone, Debug)]
pub struct Entry {
    /// In canonical form.
    pub value: String,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Given<K>(BTreeMap<K, Vec<Entry>>);

impl<K> Default for Given<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: KeyName> Given<K> {
    /// A value that fails its key's grammar is reported and left out.
    pub fn set(&mut self, name: K, value: &str, place: &Place, report: &mut Report) {
        let key = name.key();
        let value = match key.canonical(value) {
            Ok(value) => value,
            Err(cause) => return report.fault(place, format!("{}={}: {cause}", key.name, excerpt(value))),
        };
        let entries = self.0.entry(name).or_default();
        if !matches!(key.shown, Shown::Each) && entries.pop().is_some_and(|earlier| earlier.value != value) {
            report.warn(place, format!("{} is given more than once, and only its last value counts", key.name));
        }
        entries.push(Entry { value, place: place.clone() });
    }

    /// Takes on the values of the keys that this does not give itself.
    pub fn inherit(&mut self, defaults: &Self) {
        for (name, entries) in &defaults.0 {
            self.0.entry(*name).or_insert_with(|| entries.clone());
        }
    }

    /// In the table's order.
    pub fn iter(&self) -> impl Iterator<Item = (K, &Entry)> {
        self.0.iter().flat_map(|(name, entries)| entries.iter().map(|entry| (*name, entry)))
    }

    pub fn report_inactive(&self, report: &mut Report) {
        for (name, entry) in self.iter() {
            name.key().report_inactive(&entry.value, &entry.place, report);
        }
    }

    pub fn all(&self, name: K) -> &[Entry] {
        self.0.get(&name).map_or(&[], Vec::as_slice)
    }

    /// `Key=""` counts as not given.
    pub fn entry(&self, name: K) -> Option<&Entry> {
        self.all(name).last().filter(|entry| !entry.value.is_empty())
    }

    /// The given value or else the default, which may be empty.
    pub fn text(&self, name: K) -> &str {
        self.entry(name).map_or(name.key().default, |entry| &entry.value)
    }

    /// `None` where the key has neither value nor default, or is unlimited.
    pub fn get<T: FromStr>(&self, name: K) -> Option<T> {
        Some(self.text(name)).filter(|text| !text.is_empty())?.parse().ok()
    }

    /// For a key that has a default, and whose grammar keeps it within `T`.
    pub fn number<T: FromStr + Default>(&self, name: K) -> T {
        self.get(name).unwrap_or_default()
    }

    /// What follows the `=` of this option in the key's list: empty if it stands alone.
    pub fn option(&self, name: K, option: &str) -> Option<&str> {
        let list = Some(self.text(name)).filter(|list| !list.is_empty())?;
        let choice = name.key().choices().iter().find(|choice| choice.is_named(option))?;
        let item = syntax::items(list).filter(|item| choice.is_called(option_name(item))).last()?;
        Some(item.split_once('=').map_or("", |(_, value)| value))
    }

    pub fn has(&self, name: K, option: &str) -> bool {
        self.option(name, option).is_some()
    }

    /// Reports a fault of this key's value, on the line that gave it.
    pub fn fault(&self, name: K, cause: impl std::fmt::Display, report: &mut Report) {
        if let Some(entry) = self.entry(name) {
            report.fault(&entry.place, format!("{}={}: {cause}", name.key().name, excerpt(&entry.value)));
        }
    }
}
