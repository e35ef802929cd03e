//! One node's use over time, and the openings that follow from it.

use std::ops::Range;

use sluice_config::Settings;
use sluice_model::{GPU, NodeSpec, Timestamp};

use super::{GLANCES_PER_LOOK, NEVER, Opening, Place, Shelves};
use crate::backfill::WHOLE;
use crate::backfill::profile::point_from_end;
use crate::ledger::Entry;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Amounts {
    /// In parts of `WHOLE`.
    pub cpus: u64,
    pub memory: u64,
    pub gpus: u64,
}

#[derive(Debug)]
pub(super) struct Skyline {
    /// That of an opening at the beginning of time.
    origin: Place,
    capacity: Amounts,
    /// What is in use from each time to the next. The first is at the beginning of time.
    steps: Vec<(Timestamp, Amounts)>,
    /// In order of their starts.
    openings: Vec<Opening>,
    /// Spans all that was entered since they were renewed. Both ends are steps, unless it is all of time.
    changed: Option<Range<Timestamp>>,
}

impl Amounts {
    /// What a node has for jobs. Memory that is not counted is none.
    pub fn of(spec: &NodeSpec, settings: &Settings) -> Self {
        let gpus = spec.gres.iter().filter(|unit| &*unit.name == GPU);
        let memory = spec.memory.0.saturating_sub(spec.specialised_memory.0);
        Self {
            cpus: u64::from(spec.cpus).saturating_sub(spec.specialised_cpus.len()).max(1) * WHOLE,
            memory: if settings.memory_is_consumed { memory } else { 0 },
            gpus: gpus.fold(0, |sum, unit| unit.count.saturating_add(sum)),
        }
    }

    pub fn with(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            cpus: join(self.cpus, other.cpus),
            memory: join(self.memory, other.memory),
            gpus: join(self.gpus, other.gpus),
        }
    }

    pub fn covers(self, other: Self) -> bool {
        self.cpus >= other.cpus && self.memory >= other.memory && self.gpus >= other.gpus
    }
}

impl Skyline {
    pub fn new(node: u32, spec: &NodeSpec, settings: &Settings) -> Self {
        Self::with_capacity(Place { node, weight: spec.weight, ..Place::default() }, Amounts::of(spec, settings))
    }

    fn with_capacity(origin: Place, capacity: Amounts) -> Self {
        let steps = vec![(origin.start, Amounts::default())];
        Self { origin, capacity, steps, openings: Vec::new(), changed: Some(origin.start..NEVER) }
    }

    pub fn has_changed(&self) -> bool {
        self.changed.is_some()
    }

    pub fn openings_within(&self, places: Range<Place>) -> &[Opening] {
        let end = point_from_end(&self.openings, |it| it.place < places.end);
        &self.openings[point_from_end(&self.openings[..end], |it| it.place < places.start)..end]
    }

    pub fn enter(&mut self, window: Range<Timestamp>, amounts: Amounts, entry: Entry) {
        let (first, end) = (self.split_at(window.start), self.split_at(window.end));
        for (_, used) in self.steps.get_mut(first..end).unwrap_or_default() {
            *used = match entry {
                Entry::Claim => used.with(amounts, u64::saturating_add),
                Entry::Release => used.with(amounts, u64::saturating_sub),
            };
        }
        let earlier = self.changed.take().unwrap_or(window.clone());
        self.changed = Some(earlier.start.min(window.start)..earlier.end.max(window.end));
    }

    /// Renews those that start in the time that has changed, or reach it. Returns the work that it took.
    pub fn renew_openings(&mut self, shelves: &mut Shelves) -> u64 {
        let Some(changed) = self.changed.take() else { return 0 };
        let first = point_from_end(&self.steps, |(time, _)| *time < changed.start);
        let end = point_from_end(&self.steps, |(time, _)| *time <= changed.end);
        let mut fresh = Vec::new();
        let mut work: u64 = (first..end).map(|at| self.renew_at(at, shelves, &mut fresh)).sum();
        let (mut room, mut glances) = (self.capacity, 0);
        for at in (0..first).rev() {
            room = room.with(self.free(at), u64::min);
            if room.cpus == 0 {
                break;
            }
            if self.begins_at(at, room) {
                work += self.renew_at(at, shelves, &mut fresh);
            }
            glances += 1;
        }
        work + glances / GLANCES_PER_LOOK
    }

    fn renew_at(&mut self, at: usize, shelves: &mut Shelves, fresh: &mut Vec<Opening>) -> u64 {
        let place = Place { start: self.steps[at].0, ..self.origin };
        let (mut room, mut next) = (self.free(at), at + 1);
        fresh.clear();
        while self.begins_at(at, room) {
            let (end, free) = self.steps.get(next).map_or((NEVER, Amounts::default()), |it| (it.0, self.free(next)));
            if !free.covers(room) {
                fresh.push(Opening { place, end, room });
            }
            (room, next) = (room.with(free, u64::min), next + 1);
        }
        let first = point_from_end(&self.openings, |it| it.place.start < place.start);
        let own = first..first + self.openings[first..].iter().take_while(|it| it.place == place).count();
        let old = &self.openings[own.clone()];
        let mut work = (next - at) as u64 / GLANCES_PER_LOOK;
        if old != &fresh[..] {
            for gone in old.iter().filter(|it| !fresh.contains(it)) {
                work += u64::from(shelves.for_room(gone.room, self.capacity).remove(gone));
            }
            for new in fresh.iter().filter(|it| !old.contains(it)) {
                work += u64::from(shelves.for_room(new.room, self.capacity).insert(*new));
            }
            self.openings.splice(own, fresh.iter().copied());
        }
        work
    }

    /// Whether this room is of any use, and was not there in the step before.
    fn begins_at(&self, at: usize, room: Amounts) -> bool {
        room.cpus > 0 && (at == 0 || !self.free(at - 1).covers(room))
    }

    fn free(&self, at: usize) -> Amounts {
        self.capacity.with(self.steps[at].1, u64::saturating_sub)
    }

    fn split_at(&mut self, time: Timestamp) -> usize {
        let next = point_from_end(&self.steps, |(start, _)| *start <= time).max(1);
        let (start, used) = self.steps[next - 1];
        if start >= time {
            return next - 1;
        }
        self.steps.insert(next, (time, used));
        next
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CAPACITY: Amounts = Amounts { cpus: 6, memory: 6, gpus: 0 };

    fn window(start: i64, length: i64) -> Range<Timestamp> {
        Timestamp::from_seconds(start)..Timestamp::from_seconds(start + length)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_openings_hold_just_what_a_count_for_each_second_has_room_for(
            uses in prop::collection::vec((0..30i64, 1..12i64, 0..4u64, 0..4u64, any::<bool>()), 0..12),
            (length, cpus, memory) in (1..12i64, 1..7u64, 0..7u64),
        ) {
            let (mut skyline, mut shelves) = (Skyline::with_capacity(Place::default(), CAPACITY), Shelves::default());
            let mut free = [CAPACITY; 60];
            for &(start, length, cpus, memory, _) in &uses {
                skyline.enter(window(start, length), Amounts { cpus, memory, gpus: 0 }, Entry::Claim);
                skyline.renew_openings(&mut shelves);
            }
            for &(start, length, cpus, memory, stays) in &uses {
                let amounts = Amounts { cpus, memory, gpus: 0 };
                match stays {
                    true => free[start as usize..][..length as usize]
                        .iter_mut()
                        .for_each(|free| *free = free.with(amounts, u64::saturating_sub)),
                    false => skyline.enter(window(start, length), amounts, Entry::Release),
                }
            }
            skyline.renew_openings(&mut shelves);
            let wanted = Amounts { cpus, memory, gpus: 0 };
            for start in 0..45 {
                let time = window(start, length);
                let holds = |it: &Opening| it.place.start <= time.start && time.end <= it.end && it.room.covers(wanted);
                let has_room = free[start as usize..][..length as usize].iter().all(|free| free.covers(wanted));
                prop_assert_eq!(shelves.whole.iter().chain(&shelves.partial).any(holds), has_room);
            }
        }
    }
}
