use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use sluice_config::StateLocation;
use sluice_model::{BlobId, Timestamp, Write};
use sluice_store::{Candidate, Existing, Fault, Leadership, Place, WriteVersion};

use crate::rig::*;

/// More than etcd takes in one request.
const LARGE: usize = 3 << 20;

pub fn the_lead_passes_on_with_all_that_was_committed() {
    let (etcd, (_mute, mute_port)) = (Etcd::start(), mute_member());
    let location = location(&[mute_port, etcd.port]);
    let (mut a, mut b, mut c) = (candidate(&location, "a"), candidate(&location, "b"), candidate(&location, "c"));
    let mut first = lead(&mut a);
    let many = (1..=200).map(set_last_job).chain([blob(1, LARGE), blob(2, 1)]);
    first.commit_with_history(&many.collect::<Vec<_>>(), &["x", "y"].map(entry)).unwrap();
    first.shipped(first.oldest_entries(1).unwrap()[0].number).unwrap();
    first.commit(&[Write::DeleteBlob(BlobId([2; 32]))]).unwrap();
    assert_eq!(b.watch(Duration::ZERO).unwrap(), Leadership::Held { by: "a".into() });
    assert!(matches!(fault(b.take_over([0; 32], Timestamp::now())), Fault::InUse));

    let (epoch, tenure, numbers) = (first.epoch(), first.tenure(), first.outbox());
    wait_until("a heartbeat is confirmed", || tenure.is_held());
    first.resign();
    assert!(!tenure.is_held());
    assert_eq!([b.watch(PATIENCE).unwrap(), c.watch(PATIENCE).unwrap()], [Leadership::Vacant, Leadership::Vacant]);
    let mut second = b.take_over([8; 32], Timestamp::default()).unwrap();
    assert!(matches!(fault(c.take_over([0; 32], Timestamp::default())), Fault::InUse));
    assert!(second.epoch() > epoch && has_blob(&second, 1, LARGE) && !has_blob(&second, 2, 1));
    assert_eq!((last_job(&second), outbox(&second), second.outbox()), (200, vec![entry("y")], numbers));
    assert_eq!(second.secret(), &[7; 32]);

    second.clear().unwrap();
    drop(second);
    let third = lead(&mut a);
    assert_eq!((last_job(&third), third.outbox().length, has_blob(&third, 1, LARGE)), (200, 1, false));
    let stranger = Candidate::at(&location, "other", "d").unwrap().watch(PATIENCE);
    assert!(matches!(fault(stranger), Fault::OtherCluster(name) if name == CLUSTER));
}

pub fn a_commit_with_no_answer_lands_once_and_a_leader_that_is_cut_off_is_fenced() {
    let etcd = Etcd::start();
    let relay = Relay::to(&etcd);
    let mut first = lead(&mut candidate(&location(&[relay.port]), "a"));
    let tenure = first.tenure();
    first.commit(&[set_last_job(1)]).unwrap();
    let pieces = etcd.count_keys("log/");

    relay.drops_answers.store(true, Relaxed);
    assert!(matches!(fault(first.commit_with_history(&[set_last_job(2)], &[entry("x")])), Fault::Unavailable(_)));
    assert_eq!((last_job(&first), tenure.is_held(), etcd.count_keys("log/")), (1, false, pieces + 1));
    relay.drops_answers.store(false, Relaxed);
    assert!(matches!(fault(first.commit(&[set_last_job(3)])), Fault::InDoubt));
    first.probe().unwrap();
    assert_eq!((last_job(&first), outbox(&first), etcd.count_keys("log/")), (2, vec![entry("x")], pieces + 1));
    wait_until("the leader is sure again", || tenure.is_held());

    relay.drops_requests.store(true, Relaxed);
    let second = lead(&mut candidate(&etcd.location(), "b"));
    assert!(!tenure.is_held() && !tenure.is_lost());
    relay.drops_requests.store(false, Relaxed);
    assert!(matches!(fault(first.commit(&[set_last_job(4)])), Fault::Deposed));
    assert!(tenure.is_lost());
    first.resign();
    assert_eq!(Place::of(&etcd.location()).leadership().unwrap(), Leadership::Held { by: "b".into() });
    assert_eq!((last_job(&second), outbox(&second), etcd.count_keys("log/")), (2, vec![entry("x")], pieces + 1));
}

pub fn the_log_is_folded_and_collected() {
    let etcd = Etcd::start();
    let (mut store, mut behind) = (lead(&mut candidate(&etcd.location(), "a")), candidate(&etcd.location(), "b"));
    behind.watch(Duration::ZERO).unwrap();
    store.commit_with_history(&[blob(9, LARGE)], &[entry("x")]).unwrap();
    for round in 1..=2 {
        store.commit(&[set_last_job(round), blob(1, 3 * LARGE), Write::DeleteBlob(BlobId([1; 32]))]).unwrap();
        wait_until("the log is gone", || etcd.count_keys("log/") == 0);
    }
    wait_until("one checkpoint is left", || etcd.count_keys("checkpoint/") == 8);
    wait_until("etcd is compacted", || etcd.ctl(&["get", "--rev=2", "x"]).is_none());
    store.commit(&[set_last_job(3)]).unwrap();
    store.resign();
    let store = lead(&mut behind);
    assert_eq!((last_job(&store), has_blob(&store, 9, LARGE), outbox(&store)), (3, true, vec![entry("x")]));

    store.resign();
    etcd.ctl(&["del", "--prefix", "/sluice/lab/log/"]).unwrap();
    assert!(matches!(fault(candidate(&etcd.location(), "c").watch(PATIENCE)), Fault::NotState));
}

pub fn a_state_moves_between_the_kinds_and_overwrites_nothing_unasked() {
    let (etcd, folder) = (Etcd::start(), tempfile::tempdir().unwrap());
    let on_disk = StateLocation::Folder(folder.path().into());
    let (file, remote) = (Place::of(&on_disk), Place::of(&etcd.location()));
    assert!(matches!(fault(remote.read()), Fault::Missing));
    let mut store = lead(&mut candidate(&on_disk, "a"));
    store.commit_with_history(&[set_last_job(1), blob(1, LARGE)], &[entry("x")]).unwrap();
    let (state, epoch) = (file.read().unwrap(), store.epoch());
    assert!(matches!(fault(file.write(&state, Existing::Replace)), Fault::InUse));
    drop(store);

    remote.write(&state, Existing::Keep).unwrap();
    assert!(remote.read().unwrap().has_same_content(&state));
    assert!(matches!(fault(remote.write(&state, Existing::Keep)), Fault::Exists));
    let mut store = candidate(&etcd.location(), "a").take_over([0; 32], Timestamp::default()).unwrap();
    assert!(store.epoch() > epoch && store.secret() == &[7; 32]);
    store.commit(&[set_last_job(2)]).unwrap();
    assert!(matches!(fault(remote.write(&state, Existing::Replace)), Fault::InUse));
    let later = remote.read().unwrap();
    store.resign();
    assert!(matches!(fault(file.write(&later, Existing::Keep)), Fault::Exists));
    file.write(&later, Existing::Replace).unwrap();
    assert_eq!(last_job(&lead(&mut candidate(&on_disk, "a"))), 2);
    remote.write(&state, Existing::Replace).unwrap();
    assert!(remote.read().unwrap().has_same_content(&state));

    etcd.ctl(&["put", "/sluice/lab/version", "0"]).unwrap();
    assert!(remote.raise_version().unwrap() < WriteVersion::LATEST);
    assert_eq!(remote.read().unwrap().version, WriteVersion::LATEST);
    etcd.ctl(&["put", "/sluice/lab/version", "999"]).unwrap();
    let keys = || etcd.ctl(&["get", "--prefix", "/sluice/"]).unwrap();
    let before = keys();
    assert!(matches!(fault(candidate(&etcd.location(), "a").take_over([0; 32], Timestamp::now())), Fault::Newer(999)));
    assert!(matches!(fault(remote.write(&state, Existing::Replace)), Fault::Newer(999)));
    assert!(keys() == before);
}
