//! Sets of array indices, task ids or CPU ids.
//!
//! A set is a list of strided runs, so `0-999999:2` takes a few bytes in memory and in the store. Clones share
//! that list, and taking the first member only moves a cursor over it.

use std::hash::{Hash, Hasher};
use std::iter;
use std::ops::RangeInclusive;

use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};

use super::GrammarError;
use crate::Shared;

/// The largest member that parsing and decoding accept.
pub const MAX_TASK_INDEX: u32 = 4_000_000;
/// Ranges that overlap are merged member by member, so their sizes may add up to no more than this.
const MAX_OVERLAPPING: u64 = 4 * MAX_TASK_INDEX as u64;

#[derive(Clone, Debug, Default)]
pub struct TaskSet {
    /// Each ends before the next begins.
    runs: Shared<Vec<Run>>,
    /// Members of `runs` below this have been taken out.
    floor: u32,
    len: u64,
}

/// `first`, `first + step` and so on, up to and including `last`. A single member has step 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub(super) struct Run {
    #[n(0)]
    first: u32,
    #[n(1)]
    last: u32,
    #[n(2)]
    step: u32,
}

impl Run {
    /// `None` if it would be empty or `step` is zero.
    pub(super) fn new(first: u32, bound: u32, step: u32) -> Option<Self> {
        let last = bound - bound.checked_sub(first)?.checked_rem(step)?;
        Some(Self { first, last, step: if first == last { 1 } else { step } })
    }

    fn single(member: u32) -> Self {
        Self { first: member, last: member, step: 1 }
    }

    fn len(self) -> u64 {
        u64::from((self.last - self.first) / self.step) + 1
    }

    fn members(self) -> impl Iterator<Item = u32> {
        (self.first..=self.last).step_by(self.step as usize)
    }

    fn below(self, bound: u32) -> Option<Self> {
        Self::new(self.first, self.last.min(bound.checked_sub(1)?), self.step)
    }

    fn at_least(self, bound: u32) -> Option<Self> {
        let skipped = bound.saturating_sub(self.first).checked_next_multiple_of(self.step)?;
        Self::new(self.first.checked_add(skipped)?, self.last, self.step)
    }

    fn above(self, bound: u32) -> Option<Self> {
        self.at_least(bound.checked_add(1)?)
    }

    /// This run and a later one as one, if they keep the same step.
    fn joined(self, next: Self) -> Option<Self> {
        let step = next.first - self.last;
        let fits = |run: Self| run.first == run.last || run.step == step;
        (fits(self) && fits(next)).then_some(Self { first: self.first, last: next.last, step })
    }
}

fn join_runs(ascending: impl IntoIterator<Item = Run>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for next in ascending {
        match runs.last_mut().and_then(|last| Some((last.joined(next)?, last))) {
            Some((joined, last)) => *last = joined,
            None => runs.push(next),
        }
    }
    runs
}

impl TaskSet {
    pub fn single(member: u32) -> Self {
        Self::from(member..=member)
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn first(&self) -> Option<u32> {
        self.runs().next().map(|run| run.first)
    }

    pub fn last(&self) -> Option<u32> {
        self.runs.last().map(|run| run.last)
    }

    pub fn pop_first(&mut self) -> Option<u32> {
        let first = self.first()?;
        if self.len == 1 {
            *self = Self::default();
        } else {
            self.floor = first + 1;
            self.len -= 1;
        }
        Some(first)
    }

    pub fn contains(&self, member: u32) -> bool {
        let run = self.runs.get(self.index_of(member)).and_then(|run| run.at_least(member));
        member >= self.floor && run.is_some_and(|run| run.first == member)
    }

    /// Whether the member is new.
    pub fn insert(&mut self, member: u32) -> bool {
        let is_new = !self.contains(member);
        if is_new {
            self.replace(member, Some(Run::single(member)));
            self.len += 1;
        }
        is_new
    }

    /// Whether the member was there.
    pub fn remove(&mut self, member: u32) -> bool {
        let was_there = self.contains(member);
        if self.first() == Some(member) {
            self.pop_first();
        } else if was_there {
            self.replace(member, None);
            self.len -= 1;
        }
        was_there
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.runs().flat_map(Run::members)
    }

    /// The longest stretches of consecutive members, in ascending order.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        let stretches = |run: Run| {
            let (starts, length) =
                if run.step == 1 { (Run::single(run.first), run.last - run.first) } else { (run, 0) };
            starts.members().map(move |start| (start, start + length))
        };
        let mut stretches = self.runs().flat_map(stretches).peekable();
        iter::from_fn(move || {
            let (start, mut end) = stretches.next()?;
            while let Some((_, further)) = stretches.next_if(|&(next, _)| next - 1 == end) {
                end = further;
            }
            Some(start..=end)
        })
    }

    /// The distance between neighbours, if there are any and it is always the same.
    pub fn stride(&self) -> Option<u32> {
        let mut runs = self.runs();
        let whole = runs.next().and_then(|first| runs.try_fold(first, Run::joined))?;
        (self.len > 1).then_some(whole.step)
    }

    /// `0-2,4,6`, as CPUs and cores are listed.
    pub fn without_strides(&self) -> String {
        let spell = |range: RangeInclusive<u32>| match range.into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        self.ranges().map(spell).collect::<Vec<_>>().join(",")
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self::combine(self.runs(), other.runs(), |ours, theirs| ours && theirs)
    }

    /// It is quick for two sets that differ in one place, as do the nodes that a wide job gives back one by one.
    pub fn difference(&self, other: &Self) -> Self {
        let keep = |ours: bool, theirs: bool| ours && !theirs;
        if self.floor > 0 || other.floor > 0 {
            return Self::combine(self.runs(), other.runs(), keep);
        }
        let head = iter::zip(&*self.runs, &*other.runs).take_while(|(a, b)| a == b).count();
        let (ours, theirs) = (&self.runs[head..], &other.runs[head..]);
        let tail = iter::zip(ours.iter().rev(), theirs.iter().rev()).take_while(|(a, b)| a == b).count();
        let [ours, theirs] = [ours, theirs].map(|runs| runs[..runs.len() - tail].iter().copied());
        Self::combine(ours, theirs, keep)
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::combine(self.runs(), other.runs(), |ours, theirs| ours || theirs)
    }

    /// The union of runs in any order, within the limits.
    pub(super) fn from_untrusted(mut runs: Vec<Run>) -> Result<Self, GrammarError> {
        let last = runs.iter().map(|run| run.last).max().unwrap_or(0);
        if last > MAX_TASK_INDEX {
            return Err(GrammarError::over_limit("an index", MAX_TASK_INDEX));
        }
        runs.sort_by_key(|run| run.first);
        if runs.is_sorted_by(|earlier, later| earlier.last < later.first) {
            return Ok(Self::from_ascending(runs));
        }
        if runs.iter().map(|run| run.len()).sum::<u64>() > MAX_OVERLAPPING {
            return Err(GrammarError::over_limit("the total size of overlapping ranges", MAX_OVERLAPPING));
        }
        Ok(runs.into_iter().flat_map(Run::members).collect())
    }

    fn from_ascending(runs: impl IntoIterator<Item = Run>) -> Self {
        let runs = join_runs(runs);
        Self { len: runs.iter().map(|run| run.len()).sum(), runs: runs.into(), floor: 0 }
    }

    /// Of the first run that does not end before `member`.
    fn index_of(&self, member: u32) -> usize {
        self.runs.partition_point(|run| run.last < member)
    }

    fn runs(&self) -> impl Iterator<Item = Run> {
        self.runs[self.index_of(self.floor)..].iter().filter_map(|run| run.at_least(self.floor))
    }

    /// Cuts the runs at `member` and puts `replacement` in its place.
    fn replace(&mut self, member: u32, replacement: Option<Run>) {
        if self.floor > 0 {
            *self = Self::from_ascending(self.runs());
        }
        let index = self.index_of(member);
        let runs = self.runs.make_mut();
        let nearby = index.saturating_sub(1)..runs.len().min(index + 2);
        let before = runs[nearby.clone()].iter().filter_map(|run| run.below(member));
        let after = runs[nearby.clone()].iter().filter_map(|run| run.above(member));
        let joined = join_runs(before.chain(replacement).chain(after));
        runs.splice(nearby, joined);
    }

    /// Walks both sets in pieces that lie wholly in one or in both, and keeps those that `keep` accepts.
    fn combine(
        mut our_runs: impl Iterator<Item = Run>,
        mut their_runs: impl Iterator<Item = Run>,
        keep: fn(bool, bool) -> bool,
    ) -> Self {
        let (mut ours, mut theirs) = (our_runs.next(), their_runs.next());
        let pieces = iter::from_fn(|| {
            let piece = match (ours, theirs) {
                (Some(a), Some(b)) if a.first < b.first => a.below(b.first)?,
                (Some(a), Some(b)) if b.first < a.first => b.below(a.first)?,
                (Some(a), Some(b)) if a.step == b.step => Run::new(a.first, a.last.min(b.last), a.step)?,
                (Some(a), Some(_)) => Run::single(a.first),
                (a, b) => a.or(b)?,
            };
            let starts_piece = |run: Option<Run>| run.is_some_and(|run| run.first == piece.first);
            let is_kept = keep(starts_piece(ours), starts_piece(theirs));
            ours = ours.and_then(|run| run.above(piece.last)).or_else(|| our_runs.next());
            theirs = theirs.and_then(|run| run.above(piece.last)).or_else(|| their_runs.next());
            Some(is_kept.then_some(piece))
        });
        Self::from_ascending(pieces.flatten())
    }
}

impl From<RangeInclusive<u32>> for TaskSet {
    fn from(range: RangeInclusive<u32>) -> Self {
        Self::from_ascending(Run::new(*range.start(), *range.end(), 1))
    }
}

impl FromIterator<u32> for TaskSet {
    fn from_iter<I: IntoIterator<Item = u32>>(members: I) -> Self {
        let mut members = Vec::from_iter(members);
        members.sort();
        members.dedup();
        Self::from_ascending(members.into_iter().map(Run::single))
    }
}

impl PartialEq for TaskSet {
    /// The same members can be cut into runs in several ways.
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && (self.runs().eq(other.runs()) || self.ranges().eq(other.ranges()))
    }
}

impl Eq for TaskSet {}

impl Hash for TaskSet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.len, self.first(), self.last()).hash(state);
    }
}

impl<C> Encode<C> for TaskSet {
    fn encode<W: encode::Write>(&self, e: &mut Encoder<W>, _: &mut C) -> Result<(), encode::Error<W::Error>> {
        e.encode(Vec::from_iter(self.runs()))?.ok()
    }
}

impl<C> Decode<'_, C> for TaskSet {
    fn decode(d: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        let runs: Vec<Run> = d.decode()?;
        let is_well_formed = |&run: &Run| Run::new(run.first, run.last, run.step) == Some(run);
        if !runs.iter().all(is_well_formed) || !runs.is_sorted_by(|earlier, later| earlier.last < later.first) {
            return Err(decode::Error::message("malformed range in a set of indices"));
        }
        Ok(Self::from_untrusted(runs)?)
    }
}
