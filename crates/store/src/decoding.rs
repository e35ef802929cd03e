//! Decoding a whole state, which is most of a restart. Several threads share the work.

use std::num::NonZero;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use sluice_model::{Commons, Record};

use crate::{Fault, OnDamage};

const BUNDLE_BYTES: usize = 256 << 10;
const MOST_THREADS: usize = 8;

/// Encoded records, and where each ends.
#[derive(Default)]
struct Bundle {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

pub type Take<'a> = dyn FnMut(&[u8]) -> Result<(), Fault> + 'a;

/// The records that `read` hands over, in that order.
pub fn decode_all(
    on_damage: OnDamage,
    read: impl FnOnce(&mut Take) -> Result<(), Fault>,
) -> Result<Vec<Record>, Fault> {
    let count = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
    thread::scope(|scope| {
        let (mut queues, mut threads) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let (queue, bundles) = sync_channel(4);
            queues.push(queue);
            threads.push(thread::Builder::new().spawn_scoped(scope, move || decode(bundles, on_damage))?);
        }
        let (mut bundle, mut dealt) = (Bundle::default(), 0);
        // A thread that has stopped has a fault to tell.
        let mut deal = |bundle| {
            _ = queues[dealt % count].send(bundle);
            dealt += 1;
        };
        read(&mut |record| {
            bundle.bytes.extend_from_slice(record);
            bundle.ends.push(bundle.bytes.len());
            if bundle.bytes.len() >= BUNDLE_BYTES {
                deal(std::mem::take(&mut bundle));
            }
            Ok(())
        })?;
        deal(bundle);
        drop(queues);

        let mut shares = Vec::new();
        for thread in threads {
            shares.push(thread.join().unwrap_or(Err(Fault::NotState))?.into_iter());
        }
        let mut records = Vec::with_capacity(shares.iter().flat_map(|it| it.as_slice()).map(Vec::len).sum());
        (0..dealt).for_each(|turn| records.extend(shares[turn % count].next().unwrap_or_default()));
        Ok(records)
    })
}

fn decode(bundles: Receiver<Bundle>, on_damage: OnDamage) -> Result<Vec<Vec<Record>>, Fault> {
    let mut commons = Commons::default();
    let decode_bundle = |Bundle { bytes, ends }| {
        let (mut records, mut start) = (Vec::with_capacity(ends.len()), 0);
        for end in ends {
            let mut record = on_damage.decode(&bytes[std::mem::replace(&mut start, end)..end])?;
            if let Some(Record::Spec(_, spec)) = &mut record {
                commons.share(spec.make_mut());
            }
            records.extend(record);
        }
        Ok(records)
    };
    bundles.into_iter().map(decode_bundle).collect()
}
