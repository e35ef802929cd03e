//! How much of one thing is in use over time.

use std::ops::Range;
use std::time::Duration;

use sluice_model::Timestamp;

use crate::ledger::Entry;

/// Each level holds from its time to the next one's. It starts and ends at zero, and neighbours differ.
#[derive(Clone, Debug, Default)]
pub(super) struct Profile(Vec<(Timestamp, u64)>);

/// Like `partition_point`, but quicker the nearer it is to the end, where a plan grows.
pub(super) fn point_from_end<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let (mut end, mut stride) = (items.len(), 4);
    while end > stride && !is_before(&items[end - stride]) {
        (end, stride) = (end - stride, stride * 2);
    }
    let start = end.saturating_sub(stride);
    start + items[start..end].partition_point(is_before)
}

impl Profile {
    pub fn enter(&mut self, window: &Range<Timestamp>, amount: u64, entry: Entry) {
        if window.is_empty() || amount == 0 {
            return;
        }
        let (first, end) = (self.split_at(window.start), self.split_at(window.end));
        for (_, level) in &mut self.0[first..end] {
            *level = if entry == Entry::Claim { level.saturating_add(amount) } else { level.saturating_sub(amount) };
        }
        for at in [end, first] {
            if self.0[at].1 == self.level_before(at) {
                self.0.remove(at);
            }
        }
    }

    pub fn peak(&self, window: &Range<Timestamp>) -> u64 {
        let next = self.next_after(window.start);
        let later = self.0[next..].iter().take_while(|(time, _)| *time < window.end);
        later.fold(self.level_before(next), |peak, (_, level)| peak.max(*level))
    }

    pub fn next_fall(&self, after: Timestamp) -> Option<Timestamp> {
        (self.next_after(after)..self.0.len()).find(|at| self.0[*at].1 < self.level_before(*at)).map(|at| self.0[at].0)
    }

    /// The first time from then on at which anything is in use.
    pub fn next_use(&self, from: Timestamp) -> Option<Timestamp> {
        let next = self.next_after(from);
        if self.level_before(next) > 0 { Some(from) } else { self.0.get(next).map(|(time, _)| *time) }
    }

    pub fn last_change(&self, until: Timestamp) -> Option<Timestamp> {
        self.0[..self.next_after(until)].last().map(|(time, _)| *time)
    }

    /// The first time from then on after which no more than `most` is in use for that long.
    pub fn first_fit(&self, from: Timestamp, length: Duration, most: u64) -> Timestamp {
        let next = self.next_after(from);
        let mut start = Some(from).filter(|_| self.level_before(next) <= most);
        for &(time, level) in &self.0[next..] {
            match start {
                Some(start) if start + length <= time => break,
                _ if level > most => start = None,
                _ => start = start.or(Some(time)),
            }
        }
        start.unwrap_or(from)
    }

    fn next_after(&self, time: Timestamp) -> usize {
        point_from_end(&self.0, |(start, _)| *start <= time)
    }

    fn level_before(&self, at: usize) -> u64 {
        at.checked_sub(1).map_or(0, |before| self.0[before].1)
    }

    fn split_at(&mut self, time: Timestamp) -> usize {
        let at = point_from_end(&self.0, |(start, _)| *start < time);
        if self.0.get(at).is_none_or(|(start, _)| *start != time) {
            self.0.insert(at, (time, self.level_before(at)));
        }
        at
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn window(start: i64, length: i64) -> Range<Timestamp> {
        Timestamp::from_seconds(start)..Timestamp::from_seconds(start + length)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_agrees_with_a_count_for_each_second(
            uses in prop::collection::vec((0..40i64, 1..20i64, 1..4u64, any::<bool>()), 0..12),
            (from, length, most) in (0..60i64, 1..20i64, 0..5u64),
        ) {
            let (mut profile, mut levels) = (Profile::default(), [0; 100]);
            uses.iter().for_each(|&(start, length, amount, _)| profile.enter(&window(start, length), amount, Entry::Claim));
            for &(start, length, amount, stays) in &uses {
                match stays {
                    true => levels[start as usize..][..length as usize].iter_mut().for_each(|level| *level += amount),
                    false => profile.enter(&window(start, length), amount, Entry::Release),
                }
            }
            let peak = |start: i64| levels[start as usize..][..length as usize].iter().copied().max().unwrap_or(0);
            prop_assert_eq!(profile.peak(&window(from, length)), peak(from));
            let fit = profile.first_fit(Timestamp::from_seconds(from), Duration::from_secs(length as u64), most);
            prop_assert_eq!(Some(fit.seconds()), (from..80).find(|start| peak(*start) <= most));
            prop_assert!(profile.0.windows(2).all(|pair| pair[0].1 != pair[1].1));
        }
    }
}
