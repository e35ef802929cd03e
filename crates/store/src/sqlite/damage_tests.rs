//! Whatever happens to the files, a start either gives what was committed, or fails and changes no byte.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use sluice_model::{BlobId, Record, RecordKey, Timestamp, Write};

use crate::{Error, Fault, OnDamage, Store};

const PAGE: usize = 4096;
const BLOB: BlobId = BlobId([1; 32]);
const SCRIPT: &str = "#!/bin/sh\ntrue";
const STATE: &str = "sluice.db";
const LOG: &str = "sluice.db-wal";

type Files = BTreeMap<String, Vec<u8>>;

fn record(number: usize) -> Record {
    Record::Partition(format!("{number:0100}").into(), None)
}

fn put(number: usize) -> Write {
    Write::Put(RecordKey::Partition(format!("{number:0100}").into()), record(number))
}

fn start(folder: &Path, on_damage: OnDamage) -> Result<(Store, Vec<Record>), Error> {
    super::watch(folder, Duration::ZERO).map_err(|fault| Error { place: String::new(), fault })?;
    let store = Store::open(folder, "lab", [7; 32], Timestamp::from_seconds(1000))?;
    let records = store.load(on_damage)?;
    Ok((store, records))
}

fn files(folder: &Path) -> Files {
    let names = fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    names
        .filter(|name| name.starts_with(STATE))
        .map(|name| (name.clone(), fs::read(folder.join(name)).unwrap()))
        .collect()
}

fn folder_with(files: &Files) -> tempfile::TempDir {
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// After a crash and after a stop. Of 63 records, 60 are in their table and 3 in the log.
fn crashed_and_stopped() -> [Files; 2] {
    let folder = tempfile::tempdir().unwrap();
    let (mut store, _) = start(folder.path(), OnDamage::Refuse).unwrap();
    store.commit(&Vec::from_iter((0..60).map(put).chain([Write::PutBlob(BLOB, SCRIPT.into())]))).unwrap();
    let filler = BlobId([2; 32]);
    store.commit(&[Write::PutBlob(filler, vec![0; super::FOLD_BYTES].into()), Write::DeleteBlob(filler)]).unwrap();
    drop(store);
    // Without the pages that the filler has left free.
    rusqlite::Connection::open(folder.path().join(STATE)).unwrap().execute_batch("VACUUM").unwrap();
    let (mut store, _) = start(folder.path(), OnDamage::Refuse).unwrap();
    (60..63).for_each(|number| store.commit(&[put(number)]).unwrap());
    let crashed = files(folder.path());
    drop(store);
    [crashed, files(folder.path())]
}

/// `None` removes the file.
fn damages(whole: &[u8]) -> Vec<(String, Option<Vec<u8>>)> {
    let mut damages = vec![("removed".into(), None)];
    for at in (0..whole.len()).step_by(PAGE).chain([1, whole.len() / 2, whole.len() - 1]) {
        damages.push((format!("cut at {at}"), Some(whole[..at].to_vec())));
        for filler in [0, b'x'] {
            let mut bytes = whole.to_vec();
            bytes[at..].iter_mut().take(PAGE).for_each(|byte| *byte = filler);
            damages.push((format!("a page of {filler} at {at}"), Some(bytes)));
        }
    }
    let headers = (0..whole.len()).filter(|at| at % PAGE < 14 || *at < 114);
    for at in headers.chain((0..whole.len()).step_by(397)) {
        let mut bytes = whole.to_vec();
        bytes[at] ^= 1 << (at % 3);
        damages.push((format!("a bit at {at}"), Some(bytes)));
    }
    damages
}

#[test]
fn damage_is_reported_and_left_as_it_is_or_loses_nothing() {
    let [crashed, stopped] = crashed_and_stopped();
    for (sound, name) in [(&crashed, STATE), (&crashed, LOG), (&stopped, STATE)] {
        for (damage, bytes) in damages(&sound[name]) {
            let mut damaged = sound.clone();
            damaged.remove(name);
            damaged.extend(bytes.map(|bytes| (name.into(), bytes)));
            let (folder, case) = (folder_with(&damaged), format!("{name} of {} files, {damage}", sound.len()));
            match start(folder.path(), OnDamage::Refuse) {
                Ok((store, records)) => {
                    assert!(records.into_iter().eq((0..63).map(record)), "{case}");
                    assert!(
                        store.blob(BLOB).ok().flatten().is_none_or(|script| *script == *SCRIPT.as_bytes()),
                        "{case}"
                    );
                }
                Err(error) => {
                    assert!(!matches!(error.fault, Fault::Sqlite(_) | Fault::Io(_)), "{case}: {error}");
                    assert!(files(folder.path()) == damaged, "{case}");
                }
            }
        }
    }
}

#[test]
fn lost_commits_are_given_up_once_on_request() {
    let [mut crashed, _] = crashed_and_stopped();
    crashed.remove(LOG);
    let folder = folder_with(&crashed);
    assert!(matches!(start(folder.path(), OnDamage::Refuse), Err(Error { fault: Fault::Behind(3), .. })));
    for on_damage in [OnDamage::Skip, OnDamage::Refuse] {
        assert_eq!(start(folder.path(), on_damage).unwrap().1.len(), 60);
    }
}
