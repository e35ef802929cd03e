//! The history that accounting has yet to commit.
//!
//! An entry's number is above that of every earlier one. Each opening goes on from the clock, so that this holds even
//! for a state that was lost, or restored from a backup.

use sluice_model::Timestamp;
use sluice_model::accounting::HistoryEntry;

use crate::image::Bytes;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outbox {
    pub length: u64,
    /// No entry has had a higher number.
    pub last_number: u64,
}

/// An entry as it is stored. Decoding it need not keep the store from its commits.
pub struct StoredEntry {
    pub number: u64,
    pub(crate) bytes: Bytes,
}

impl StoredEntry {
    pub fn encoded(&self) -> &[u8] {
        &self.bytes
    }

    pub fn decode(&self) -> Result<HistoryEntry, minicbor::decode::Error> {
        minicbor::decode(&self.bytes)
    }
}

impl Outbox {
    /// That of a new leader.
    pub(crate) fn taken_over(self, now: Timestamp) -> Self {
        let clock: i64 = now.since(Timestamp::default()).as_micros().try_into().unwrap_or(0);
        Self { last_number: self.last_number.max(clock.unsigned_abs()), ..self }
    }

    pub(crate) fn numbered(self, entries: &[HistoryEntry]) -> impl Iterator<Item = (u64, &HistoryEntry)> {
        (self.last_number + 1..).zip(entries)
    }
}

/// The first entries, up to the one that reaches `most_bytes`.
pub(crate) fn oldest<E>(
    mut entries: impl Iterator<Item = Result<StoredEntry, E>>,
    most_bytes: usize,
) -> Result<Vec<StoredEntry>, E> {
    let (mut taken, mut size) = (Vec::new(), 0);
    while size < most_bytes
        && let Some(entry) = entries.next().transpose()?
    {
        size += entry.bytes.len();
        taken.push(entry);
    }
    Ok(taken)
}

#[cfg(test)]
mod tests {
    use sluice_model::BlobId;

    use super::*;
    use crate::Store;

    fn entry(content: &str) -> HistoryEntry {
        HistoryEntry::Blob(BlobId::default(), content.into())
    }

    fn open(folder: &tempfile::TempDir, seconds: i64) -> Store {
        Store::open(folder.path(), "test", [0; 32], Timestamp::from_seconds(seconds)).unwrap()
    }

    #[test]
    fn entries_stay_in_order_until_they_are_shipped() {
        let folder = tempfile::tempdir().unwrap();
        open(&folder, 1).commit_with_history(&[], &["a", "b", "c"].map(entry)).unwrap();
        let mut store = open(&folder, 2);
        store.clear().unwrap();
        let first = store.oldest_entries(1).unwrap();
        assert_eq!((first.len(), first[0].decode().unwrap()), (1, entry("a")));
        store.shipped(first[0].number).unwrap();
        let rest: Vec<_> = store.oldest_entries(usize::MAX).unwrap().iter().map(|it| it.decode().unwrap()).collect();
        assert_eq!((rest, store.outbox().length), (vec![entry("b"), entry("c")], 2));
    }

    #[test]
    fn no_number_is_used_again_after_the_clock_is_set_back_or_the_state_is_lost() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = open(&folder, 1000);
        store.commit_with_history(&[], &[entry("a")]).unwrap();
        let used = store.outbox().last_number;
        store.shipped(used).unwrap();
        drop(store);
        assert_eq!(open(&folder, 1).outbox(), Outbox { length: 0, last_number: used });
        assert!(open(&tempfile::tempdir().unwrap(), 1001).outbox().last_number > used);
    }
}
