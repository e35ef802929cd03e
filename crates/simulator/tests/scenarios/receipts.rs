//! Receipts under a key that the user chose. Each change here takes a job id, so a repeated one would show.

use std::time::Duration;

use sluice_config::Config;
use sluice_core::{Cluster, Recovery};
use sluice_model::message::{Change, Reply};
use sluice_model::{Cause, Fingerprint, JobId, Nonce, ReceiptId, Record, Timestamp, Uid, Write};
use sluice_simulator::caller;

fn after(hours: u64) -> Timestamp {
    Timestamp::from_seconds(1_700_000_000) + Duration::from_hours(hours)
}

fn start(records: Vec<Record>, now: Timestamp) -> Cluster {
    let config = Config::parse("SlurmctldHost=head\nNodeName=n1\nPartitionName=main Nodes=n1\n").unwrap();
    Cluster::recover(config.into(), records, Recovery::Jobs, now)
}

fn receipt(uid: u32, key: u128) -> ReceiptId {
    ReceiptId(Uid(uid), Nonce(key.to_be_bytes()))
}

fn ask(cluster: &mut Cluster, receipt: ReceiptId, change: u8) -> Reply {
    cluster.change_and_keep(receipt, Some(Fingerprint([change; 16])), &caller(receipt.0.0), Change::TakeJobId)
}

#[test]
fn a_key_stands_for_one_change_of_one_user_for_a_day_across_restarts() {
    let mut cluster = start(Vec::new(), after(0));
    assert_eq!(ask(&mut cluster, receipt(1, 1), 1), Reply::Submitted(JobId(1)));
    cluster.discard_receipt(receipt(1, 1));
    assert_eq!(ask(&mut cluster, receipt(1, 1), 2), Reply::Refused(Cause::KeyReused.into()));
    assert_eq!(ask(&mut cluster, receipt(2, 1), 1), Reply::Submitted(JobId(2)));

    let stored = |write| if let Write::Put(_, record) = write { Some(record) } else { None };
    let mut cluster = start(cluster.take_output().writes.into_iter().filter_map(stored).collect(), after(12));
    cluster.advance(after(23));
    assert_eq!(ask(&mut cluster, receipt(1, 1), 1), Reply::Submitted(JobId(1)));
    cluster.advance(after(24));
    assert_eq!(ask(&mut cluster, receipt(1, 1), 2), Reply::Submitted(JobId(3)));
}

#[test]
fn too_many_keys_end_only_that_users_oldest() {
    let mut cluster = start(Vec::new(), after(0));
    let (others, oldest) = (ask(&mut cluster, receipt(2, 0), 1), ask(&mut cluster, receipt(1, 0), 1));
    cluster.advance(after(1));
    (1..100_000).for_each(|key| drop(ask(&mut cluster, receipt(1, key), 1)));
    assert_eq!(ask(&mut cluster, receipt(1, 0), 1), oldest);
    ask(&mut cluster, receipt(1, 100_000), 1);
    assert_ne!(ask(&mut cluster, receipt(1, 0), 1), oldest);
    assert_eq!(ask(&mut cluster, receipt(2, 0), 1), others);
}
