use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use sluice_config::StateLocation;
use sluice_model::{BlobId, Record, Write};
use sluice_store::{Leadership, Place};

use crate::rig::*;

pub fn a_standby_waits_for_the_lock() {
    let folder = tempfile::tempdir().unwrap();
    let location = StateLocation::Folder(folder.path().into());
    let (mut first, mut standby) = (lead(&mut candidate(&location, "a")), candidate(&location, "b"));
    assert_eq!(standby.watch(Duration::ZERO).unwrap(), Leadership::Held { by: "a".into() });
    first.commit(&[set_last_job(1)]).unwrap();
    assert!(first.tenure().is_held());
    first.resign();
    assert_eq!(last_job(&lead(&mut standby)), 1);
}

pub fn backups_under_commits_are_whole() {
    const SIZE: usize = 100_000;
    let folder = tempfile::tempdir().unwrap();
    let location = StateLocation::Folder(folder.path().into());
    let mut store = lead(&mut candidate(&location, "a"));
    store.commit(&[set_last_job(0), blob(0, SIZE)]).unwrap();
    let is_done = AtomicBool::new(false);
    let backups = std::thread::scope(|scope| {
        scope.spawn(|| {
            for job in (1..=u8::MAX).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let earlier = Write::DeleteBlob(BlobId([job - 1; 32]));
                store.commit(&[set_last_job(job.into()), blob(job, SIZE), earlier]).unwrap();
            }
        });
        let backups: Vec<_> = (0..10).map(|_| Place::of(&location).read()).collect();
        is_done.store(true, Ordering::Relaxed);
        backups
    });
    for backup in backups.into_iter().map(Result::unwrap) {
        let Some(Ok(Record::Counters(counters))) = backup.records().next() else { panic!("no counters") };
        let job = u8::try_from(counters.last_job.0).unwrap();
        assert!(backup.blobs().eq([(BlobId([job; 32]), &[job; SIZE][..])]), "at job {job}");
    }
}
