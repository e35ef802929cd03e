use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sluice_model::{Counters, JobId, Timestamp};

use super::*;
use crate::{Error, Store, WriteVersion};

fn open(folder: &Path) -> Result<Store, Error> {
    Store::open(folder, "lab", [7; 32], Timestamp::from_seconds(1000))
}

fn counters(last_job: u32) -> Record {
    Record::Counters(Counters { last_job: JobId(last_job), last_serial: 1, ..Counters::default() })
}

fn stored(folder: &Path) -> PathBuf {
    let mut store = open(folder).unwrap();
    store.commit(&[Write::Put(RecordKey::Counters, counters(1))]).unwrap();
    state_file(folder)
}

#[test]
fn the_last_commit_is_there_after_reopening_in_a_later_epoch() {
    let folder = tempfile::tempdir().unwrap();
    let (kept, dropped) = (BlobId([1; 32]), BlobId([2; 32]));
    let mut store = open(folder.path()).unwrap();
    let first_epoch = store.epoch();
    store.commit(&[Write::Put(RecordKey::Counters, counters(1)), Write::PutBlob(dropped, "old".into())]).unwrap();
    store.commit(&[Write::Put(RecordKey::Counters, counters(2)), Write::PutBlob(kept, "new".into())]).unwrap();
    store.commit(&[Write::DeleteBlob(dropped)]).unwrap();
    store.probe().unwrap();
    drop(store);

    let store = Store::open(folder.path(), "lab", [8; 32], Timestamp::default()).unwrap();
    assert_eq!(store.load(OnDamage::Refuse).unwrap(), [counters(2)]);
    assert_eq!((store.blob(kept).unwrap(), store.blob(dropped).unwrap()), (Some("new".into()), None));
    assert!(store.epoch() > first_epoch);
    assert_eq!(store.secret(), &[7; 32]);
}

#[test]
fn clearing_keeps_only_the_counters() {
    let folder = tempfile::tempdir().unwrap();
    stored(folder.path());
    let mut store = open(folder.path()).unwrap();
    store.commit(&[Write::Put(RecordKey::Partition("p".into()), Record::Partition("p".into(), None))]).unwrap();
    store.clear().unwrap();
    assert_eq!(store.load(OnDamage::Refuse).unwrap(), [counters(1)]);
}

#[test]
fn only_the_owner_can_read_the_files() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path()).unwrap();
    store.load(OnDamage::Refuse).unwrap();
    let modes = fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().metadata().unwrap().permissions().mode());
    assert_eq!(modes.map(|mode| mode & 0o777).collect::<Vec<_>>(), [0o600; 4]);
}

#[test]
fn a_second_controller_is_kept_out() {
    let folder = tempfile::tempdir().unwrap();
    let _first = open(folder.path()).unwrap();
    assert!(matches!(open(folder.path()), Err(Error { fault: Fault::InUse, .. })));
}

#[test]
fn a_damaged_file_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = stored(folder.path());
    let whole = fs::read(&path).unwrap();
    for damaged in [&whole[..0], &whole[..100], &whole[..whole.len() / 2], &[b'x'; 20_000]] {
        fs::write(&path, damaged).unwrap();
        assert!(matches!(open(folder.path()), Err(Error { fault: Fault::NotState, .. })), "{} bytes", damaged.len());
        assert_eq!(fs::read(&path).unwrap(), damaged);
    }
}

#[test]
fn a_newer_write_version_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = stored(folder.path());
    Connection::open(&path).unwrap().pragma_update(None, "user_version", WriteVersion::LATEST.0 + 1).unwrap();
    let before = fs::read(&path).unwrap();
    assert!(matches!(open(folder.path()), Err(Error { fault: Fault::Newer(_), .. })));
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn another_clusters_state_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    stored(folder.path());
    let error = Store::open(folder.path(), "other", [0; 32], Timestamp::default()).err().unwrap();
    assert!(error.to_string().contains("it is the state of cluster lab"), "{error}");
}

#[test]
fn a_damaged_record_is_skipped_only_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let path = stored(folder.path());
    Connection::open(path).unwrap().execute("INSERT INTO records VALUES (x'ff', 0, x'ff')", []).unwrap();
    let store = open(folder.path()).unwrap();
    assert!(matches!(store.load(OnDamage::Refuse), Err(Error { fault: Fault::Damaged(_), .. })));
    assert_eq!(store.load(OnDamage::Skip).unwrap(), [counters(1)]);
}

#[test]
fn the_state_is_the_same_wherever_the_log_was_last_folded() {
    let folder = tempfile::tempdir().unwrap();
    let (mut store, mut expected) = (open(folder.path()).unwrap(), std::collections::BTreeMap::new());
    for turn in 0..60_u8 {
        let name = sluice_model::Name::from(format!("p{}", turn % 7));
        let (key, record) = (RecordKey::Partition(name.clone()), Record::Partition(name, None));
        let write = if turn % 3 == 0 { Write::Delete(key.clone()) } else { Write::Put(key.clone(), record.clone()) };
        expected.insert(key, (turn % 3 != 0).then_some(record));
        let content = Text::from(vec![turn; FOLD_BYTES / 8]);
        store.commit(&[write, Write::PutBlob(BlobId([turn; 32]), content.clone())]).unwrap();
        assert_eq!(store.load(OnDamage::Refuse).unwrap(), Vec::from_iter(expected.values().flatten().cloned()));
        assert_eq!(store.blob(BlobId([turn; 32])).unwrap(), Some(content));
    }
}
