//! A registry that is being edited, with what has been done to it.

use std::collections::BTreeSet;

use sluice_model::accounting::admin::{Action, Change, Denial, Effect, Holder, Scope, Setting, Subject};
use sluice_model::accounting::{Association, Registry, RegistryChange, RegistryEntry, RegistryKey};
use sluice_model::{Name, Timestamp};

use super::{DbdConfig, Edited, settings, views};

const MAX_NAME_BYTES: usize = 255;
/// Lists of names multiply, so a short request could otherwise fill the memory.
pub const MAX_EFFECTS: usize = 1_000_000;

pub struct Draft<'a> {
    pub before: &'a Registry,
    pub config: &'a DbdConfig,
    pub now: Timestamp,
    pub registry: Registry,
    /// Whether or not they ended up different.
    pub touched: BTreeSet<RegistryKey>,
    pub most_effects: usize,
    effects: Vec<Effect>,
}

/// For what is about to be added. These characters would break a list, a parsable line or a dump.
pub fn check_name(name: &Name) -> Result<(), Denial> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES {
        return Err(Denial::invalid(format_args!("a name needs 1 to {MAX_NAME_BYTES} bytes, not {}", name.len())));
    }
    match name.chars().find(|letter| letter.is_control() || ",|".contains(*letter)) {
        Some(letter) => Err(Denial::invalid(format_args!("the name {name:?} may not have {letter:?} in it"))),
        None => Ok(()),
    }
}

pub fn changes(holder: Holder, before: &[Setting], after: &[Setting]) -> Vec<Change> {
    let value = |settings: &[Setting], key| settings.iter().find(|it| it.key(holder) == key).map(Setting::value);
    let cleared = before.iter().filter(|it| value(after, it.key(holder)).is_none());
    let change = |key: &'static str| Change { key: key.into(), from: value(before, key), to: value(after, key) };
    after.iter().chain(cleared).map(|it| change(it.key(holder))).filter(|it| it.from != it.to).collect()
}

impl<'a> Draft<'a> {
    pub fn new(before: &'a Registry, config: &'a DbdConfig, now: Timestamp) -> Self {
        let (touched, effects) = Default::default();
        Self { before, config, now, registry: before.clone(), touched, most_effects: MAX_EFFECTS, effects }
    }

    pub fn finish(self) -> Edited {
        Edited { registry: self.registry, effects: self.effects }
    }

    /// Fails if this many more effects would be too many.
    pub fn make_room(&self, factors: &[usize]) -> Result<(), Denial> {
        let more = factors.iter().fold(1_usize, |product, factor| product.saturating_mul(*factor));
        if more.saturating_add(self.effects.len()) > self.most_effects {
            return Err(Denial::invalid(format_args!("one request may add at most {} entries", self.most_effects)));
        }
        Ok(())
    }

    pub fn note(&mut self, action: Action, subject: Subject, changes: Vec<Change>) {
        self.effects.push(Effect { action, subject, changes });
    }

    pub fn note_association(&mut self, action: Action, association: &Association) {
        let subject = self.subject_of(association);
        self.note(action, subject, Vec::new());
    }

    /// For what follows from another effect, and is not told.
    pub fn put_quietly(&mut self, entry: RegistryEntry) {
        let key = entry.key();
        self.registry.apply(RegistryChange::Remove(RegistryKey::Deleted(key.clone().into())));
        self.registry.apply(RegistryChange::Put(entry));
        self.touched.insert(key);
    }

    /// Adds the entry, or replaces the one with its key.
    pub fn put(&mut self, entry: RegistryEntry) {
        let earlier = self.registry.entry(&entry.key());
        let action = if earlier.is_some() { Action::Modified } else { Action::Added };
        let before = earlier.map(|it| settings::of(&self.registry, it).1).unwrap_or_default();
        let (holder, after) = settings::of(&self.registry, &entry);
        let subject = self.subject(earlier.filter(|_| holder == Holder::Association).unwrap_or(&entry));
        self.note(action, subject, changes(holder, &before, &after));
        self.put_quietly(entry);
    }

    pub fn put_if_changed(&mut self, entry: RegistryEntry) {
        if self.registry.entry(&entry.key()) != Some(&entry) {
            self.put(entry);
        }
    }

    pub fn remove_quietly(&mut self, key: RegistryKey) {
        if let Some(entry) = self.registry.entry(&key).cloned() {
            self.registry.apply(RegistryChange::Put(RegistryEntry::Deleted(entry.into())));
            self.registry.apply(RegistryChange::Remove(key.clone()));
            self.touched.insert(key);
        }
    }

    pub fn remove(&mut self, key: RegistryKey) {
        if let Some(subject) = self.registry.entry(&key).map(|entry| self.subject(entry)) {
            self.note(Action::Removed, subject, Vec::new());
            self.remove_quietly(key);
        }
    }

    fn subject(&self, entry: &RegistryEntry) -> Subject {
        match entry {
            RegistryEntry::Cluster(it) => Subject::Cluster(it.name.clone()),
            RegistryEntry::Account(it) => Subject::Account(views::without_coordinators(it)),
            RegistryEntry::Member(it) => Subject::User(it.name.clone()),
            RegistryEntry::Association(it) => self.subject_of(it),
            RegistryEntry::Qos(it) => Subject::Qos(it.name.clone()),
            RegistryEntry::Wckey(it) => Subject::Wckey(it.clone()),
            RegistryEntry::Licence(it) => Subject::Licence(it.clone()),
            RegistryEntry::Tres(_, kind) => Subject::Tres(kind.name().into()),
            RegistryEntry::Deleted(entry) => self.subject(entry),
        }
    }

    fn subject_of(&self, association: &Association) -> Subject {
        Subject::Association(views::association(&self.registry, association, Scope::OWN_VALUES | Scope::RAW_QOS))
    }
}
