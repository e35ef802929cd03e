//! Lists of node names such as `r[1-2]n[01-04],login`.
//!
//! A list keeps its order and its duplicates, and two lists of the same names are equal however they were written.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use minicbor::{Decode, Decoder, Encode, decode};

use super::GrammarError;
use super::tokens::{list_items, number, split_optional, write_joined};
use crate::Name;

pub const MAX_HOSTS: usize = 1 << 20;
/// In bytes, as in the DNS.
pub const MAX_HOST_NAME: usize = 255;
/// A longer number might not fit a `u64`, so it counts as part of the prefix.
const MAX_DIGITS: usize = 18;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode)]
#[cbor(transparent)]
pub struct HostList(#[n(0)] Vec<Run>);

/// Names that differ only in a final number that counts up, or one name that ends in no number.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
struct Run {
    #[n(0)]
    prefix: Name,
    #[n(1)]
    numbers: Option<Numbers>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
struct Numbers {
    #[n(0)]
    first: u64,
    #[n(1)]
    last: u64,
    /// The length of `first` as it is written, zeros included.
    #[n(2)]
    width: usize,
}

impl HostList {
    pub fn len(&self) -> usize {
        self.0.iter().map(Run::len).fold(0, usize::saturating_add)
    }

    /// Sorted, with each host once.
    pub fn distinct(&self) -> Self {
        let mut hosts: Vec<_> = self.sorted().iter().collect();
        hosts.dedup();
        hosts.into_iter().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|Run { prefix, numbers }| {
            let plain = numbers.is_none().then(|| prefix.to_string());
            numbers.iter().flat_map(|numbers| numbers.texts()).map(move |text| format!("{prefix}{text}")).chain(plain)
        })
    }

    /// The same names, duplicates too, in [`host_order`].
    pub fn sorted(&self) -> Self {
        let mut names: Vec<_> = self.iter().collect();
        names.sort_by(|left, right| host_order(left, right));
        names.into_iter().collect()
    }

    fn push_name(&mut self, name: &str) {
        let (prefix, digits) = split_final_number(name);
        self.push(prefix, digits.parse().ok().map(|first| Numbers { first, last: first, width: digits.len() }));
    }

    fn push(&mut self, prefix: &str, numbers: Option<Numbers>) {
        if let Some(Run { prefix: previous_prefix, numbers: Some(previous) }) = self.0.last_mut()
            && let Some(next) = numbers
            && previous_prefix.as_str() == prefix
            && previous.last + 1 == next.first
            && previous.width_of(next.first) == next.width
        {
            previous.last = next.last;
        } else {
            self.0.push(Run { prefix: prefix.into(), numbers });
        }
    }

    fn push_range(&mut self, prefix: &str, numbers: Numbers, suffix: &str) {
        if suffix.is_empty() && !ends_in_digit(prefix) {
            self.push(prefix, Some(numbers));
        } else {
            numbers.texts().for_each(|text| self.push_name(&format!("{prefix}{text}{suffix}")));
        }
    }

    fn push_pattern(&mut self, Pattern { groups, suffix }: &Pattern) {
        let Some((last, leading)) = groups.split_last() else { return self.push_name(suffix) };
        // Slurm's order: the last group varies fastest, then the first, the second and so on.
        let mut prefixes = vec![String::new()];
        for group in leading {
            let texts = group.ranges.iter().flat_map(|numbers| numbers.texts());
            prefixes = texts
                .flat_map(|text| prefixes.iter().map(move |prefix| format!("{prefix}{}{text}", group.before)))
                .collect();
        }
        for prefix in prefixes {
            let prefix = prefix + last.before;
            last.ranges.iter().for_each(|&numbers| self.push_range(&prefix, numbers, suffix));
        }
    }
}

impl Run {
    fn len(&self) -> usize {
        self.numbers.map_or(1, Numbers::len)
    }
}

impl Numbers {
    fn parse(text: &str) -> Result<Self, GrammarError> {
        let (first, last) = split_optional(text, '-');
        let (first, last) = (first.trim(), last.unwrap_or(first).trim());
        let numbers = Self { first: number(first)?, last: number(last)?, width: first.len() };
        if numbers.first > numbers.last {
            return Err(GrammarError::expected("a range that counts up", text));
        }
        if numbers.width_of(numbers.last) > MAX_DIGITS {
            return Err(GrammarError::over_limit("the number of digits in a range", MAX_DIGITS));
        }
        Ok(numbers)
    }

    fn len(self) -> usize {
        usize::try_from(self.last - self.first + 1).unwrap_or(usize::MAX)
    }

    fn width_of(self, number: u64) -> usize {
        self.width.max(number.checked_ilog10().unwrap_or(0) as usize + 1)
    }

    fn texts(self) -> impl Iterator<Item = String> {
        (self.first..=self.last).map(move |number| format!("{number:00$}", self.width))
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { first, last, width } = *self;
        if first == last { write!(f, "{first:0width$}") } else { write!(f, "{first:0width$}-{last:0width$}") }
    }
}

/// One item of a list, before it is expanded.
struct Pattern<'a> {
    groups: Vec<Group<'a>>,
    suffix: &'a str,
}

struct Group<'a> {
    before: &'a str,
    ranges: Vec<Numbers>,
}

impl<'a> Pattern<'a> {
    fn parse(item: &'a str) -> Result<Self, GrammarError> {
        let unpaired = || GrammarError::expected("brackets in pairs", item);
        let mut groups = Vec::new();
        let mut rest = item;
        while let Some((before, opened)) = rest.split_once('[') {
            let (ranges, after) = opened.split_once(']').filter(|_| !before.contains(']')).ok_or_else(unpaired)?;
            groups.push(Group { before, ranges: ranges.split(',').map(Numbers::parse).collect::<Result<_, _>>()? });
            rest = after;
        }
        if rest.contains(']') { Err(unpaired()) } else { Ok(Self { groups, suffix: rest }) }
    }

    fn len(&self) -> usize {
        let choices = |group: &Group| group.ranges.iter().map(|range| range.len()).fold(0, usize::saturating_add);
        self.groups.iter().map(choices).fold(1, usize::saturating_mul)
    }

    fn longest_name(&self) -> usize {
        let widest = |group: &Group| group.ranges.iter().map(|range| range.width_of(range.last)).max().unwrap_or(0);
        self.groups.iter().map(|group| group.before.len() + widest(group)).sum::<usize>() + self.suffix.len()
    }
}

fn check_limits(hosts: usize, longest_name: usize) -> Result<(), GrammarError> {
    if hosts > MAX_HOSTS {
        return Err(GrammarError::over_limit("the number of names in a host list", MAX_HOSTS));
    }
    if longest_name > MAX_HOST_NAME {
        return Err(GrammarError::over_limit("the length of a host name", MAX_HOST_NAME));
    }
    Ok(())
}

impl FromStr for HostList {
    type Err = GrammarError;

    fn from_str(text: &str) -> Result<Self, GrammarError> {
        let patterns: Vec<_> = list_items(text).map(Pattern::parse).collect::<Result<_, _>>()?;
        check_limits(
            patterns.iter().map(Pattern::len).fold(0, usize::saturating_add),
            patterns.iter().map(Pattern::longest_name).max().unwrap_or(0),
        )?;
        let mut list = Self::default();
        patterns.iter().for_each(|pattern| list.push_pattern(pattern));
        Ok(list)
    }
}

impl<S: AsRef<str>> FromIterator<S> for HostList {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut list = Self::default();
        names.into_iter().for_each(|name| list.push_name(name.as_ref()));
        list
    }
}

impl fmt::Display for HostList {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let share_brackets = |a: &Run, b: &Run| a.prefix == b.prefix && a.numbers.is_some() && b.numbers.is_some();
        let items = self.0.chunk_by(share_brackets).map(|runs| {
            fmt::from_fn(move |f| {
                let (open, close) = if matches!(runs, [run] if run.len() == 1) { ("", "") } else { ("[", "]") };
                write!(f, "{}{open}", runs[0].prefix)?;
                write_joined(f, ",", runs.iter().filter_map(|run| run.numbers))?;
                f.write_str(close)
            })
        });
        write_joined(f, ",", items)
    }
}

impl<C> Decode<'_, C> for HostList {
    fn decode(d: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        let mut list = Self::default();
        let mut hosts = 0_usize;
        for run in d.array_iter::<Run>()? {
            let run = run?;
            let digits = run.numbers.map_or(0, |numbers| numbers.width_of(numbers.last));
            let is_malformed = |numbers: Numbers| numbers.first > numbers.last || ends_in_digit(&run.prefix);
            if digits > MAX_DIGITS || run.numbers.is_some_and(is_malformed) {
                return Err(decode::Error::message("malformed range in a host list"));
            }
            hosts = hosts.saturating_add(run.len());
            check_limits(hosts, run.prefix.len() + digits)?;
            match run.numbers {
                Some(numbers) => {
                    list.push(&run.prefix, Some(Numbers { width: numbers.width_of(numbers.first), ..numbers }));
                }
                None => list.push_name(&run.prefix),
            }
        }
        Ok(list)
    }
}

fn ends_in_digit(text: &str) -> bool {
    text.ends_with(|character: char| character.is_ascii_digit())
}

fn split_final_number(name: &str) -> (&str, &str) {
    let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
    name.split_at(name.len() - if digits > MAX_DIGITS { 0 } else { digits })
}

/// The order in which Slurm lists nodes: by prefix, then by final number, so `r2n9`, `r2n10`, `r10n1`.
pub fn host_order(left: &str, right: &str) -> Ordering {
    let (left_prefix, left_digits) = split_final_number(left);
    let (right_prefix, right_digits) = split_final_number(right);
    natural_key(left_prefix)
        .cmp(natural_key(right_prefix))
        .then_with(|| natural_key(left_digits).cmp(natural_key(right_digits)))
}

/// Compares bytes as they are, but a run of digits by its length first, which keeps each padded series together.
fn natural_key(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
    text.as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit())
        .map(|chunk| (if chunk[0].is_ascii_digit() { b'0' } else { chunk[0] }, chunk.len(), chunk))
}
