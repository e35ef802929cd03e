//! When each kind of view last changed. A change is noted after its snapshot is published and before anyone is
//! answered, so its time is never earlier than that of a reading which missed it.

use std::sync::Mutex;

use sluice_core::Effect;
use sluice_model::message::LastUpdate;
use sluice_model::{RecordKey, Timestamp, Write};

use crate::committer::Batch;
use crate::context::lock;

/// What a batch may have changed. Views are worked out from several kinds of record, so it errs towards too much.
#[derive(Clone, Copy, Default)]
pub(crate) struct Touched {
    /// Nodes, reservations and licences show what jobs hold, and a job's reason follows from them all.
    everything_else: bool,
    partitions: bool,
    nodes: bool,
    bookings: bool,
}

impl Touched {
    pub const ALL: Self = Self { everything_else: true, partitions: true, nodes: true, bookings: false };

    pub fn by(batch: &Batch) -> Self {
        let mut touched =
            Self { nodes: batch.output.has_changed_nodes, bookings: batch.has_finished_round, ..Self::default() };
        for write in &batch.output.writes {
            match write {
                Write::Put(key, _) | Write::Delete(key) => match key {
                    RecordKey::Receipt(_) | RecordKey::Counters => {}
                    RecordKey::Partition(_) | RecordKey::Node(_) | RecordKey::Registry(_) => {
                        (touched.partitions, touched.everything_else) = (true, true);
                    }
                    _ => touched.everything_else = true,
                },
                _ => {}
            }
        }
        // A reservation that begins or ends, or a node that registers, need not be written.
        touched.everything_else |=
            batch.output.effects.iter().any(|it| matches!(it, Effect::Log(_) | Effect::Welcome(_)));
        touched.partitions |= !batch.new_links.is_empty();
        touched.partitions |= batch.output.effects.iter().any(|it| matches!(it, Effect::SettingsChanged(_)));
        touched
    }
}

pub(crate) struct Freshness(Mutex<LastUpdate>);

impl Freshness {
    /// A new controller counts everything as changed.
    pub fn new() -> Self {
        let freshness = Self(Mutex::default());
        freshness.note(Touched::ALL);
        freshness
    }

    pub fn note(&self, Touched { everything_else, partitions, nodes, bookings }: Touched) {
        let last = &mut *lock(&self.0);
        let now = tick(last);
        let kinds = [
            (&mut last.jobs, everything_else || bookings),
            (&mut last.nodes, everything_else || bookings || nodes),
            (&mut last.partitions, partitions),
            (&mut last.reservations, everything_else),
            (&mut last.licences, everything_else),
        ];
        kinds.into_iter().filter(|(_, has_changed)| *has_changed).for_each(|(time, _)| *time = now);
        last.backfill = bookings.then_some(now).or(last.backfill);
    }

    pub fn read(&self) -> LastUpdate {
        let last = &mut *lock(&self.0);
        tick(last);
        *last
    }
}

/// It stands still while the clock is set back.
fn tick(last: &mut LastUpdate) -> Timestamp {
    last.taken = last.taken.max(Timestamp::now());
    last.taken
}
