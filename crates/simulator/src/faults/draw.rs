//! The one source of chance.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use fastrand::Rng;
use sluice_model::{JobId, Name, Timestamp};

pub(super) struct Draw {
    pub rng: Rng,
    /// The options that this seed has in every other job, so that their rare cases meet.
    pub favourites: Vec<&'static str>,
    /// This and the next two are what a request may refer to.
    pub now: Timestamp,
    pub other_job: JobId,
    pub reservation: Name,
}

impl Draw {
    pub fn new(seed: u64) -> Self {
        let (favourites, now, other_job, reservation) = Default::default();
        Self { rng: Rng::with_seed(seed), favourites, now, other_job, reservation }
    }

    pub fn number(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.rng.u32(range)
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.number(1..=count) == 1
    }

    pub fn wants(&mut self, option: &str, one_in: u32) -> bool {
        self.one_in(if self.favourites.contains(&option) { 2 } else { one_in })
    }

    pub fn sometimes<T>(&mut self, one_in: u32, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(one_in).then(|| make(self))
    }

    pub fn choose<T: Clone>(&mut self, all: &[T]) -> Option<T> {
        let last = all.len().checked_sub(1)?;
        all.get(self.number(0..=last as u32) as usize).cloned()
    }

    pub fn pick<T: Clone>(&mut self, table: &[T]) -> T {
        self.choose(table).expect("no table is empty")
    }

    /// One of the words, as a command would read it.
    pub fn parsed<T: FromStr>(&mut self, words: &str) -> T {
        let word = self.word(words);
        word.parse().unwrap_or_else(|_| panic!("{word} cannot be read"))
    }

    pub fn word<'a>(&mut self, words: &'a str) -> &'a str {
        self.pick(&words.split(' ').collect::<Vec<_>>())
    }

    /// Each word is a list with commas.
    pub fn names(&mut self, words: &str) -> Vec<Name> {
        self.word(words).split(',').map(Name::from).collect()
    }

    pub fn seconds(&mut self, range: RangeInclusive<u32>) -> Duration {
        Duration::from_secs(self.number(range).into())
    }

    pub fn in_seconds(&mut self, range: RangeInclusive<u32>) -> Timestamp {
        self.now + self.seconds(range)
    }
}
