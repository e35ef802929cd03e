//! The `%` symbols in the names of a job's input and output files.
//!
//! A symbol that is unknown, or whose value is not known yet, stays as it was typed, which is how `scontrol` shows it.

use std::iter;

use crate::{JobId, StepNumber};

const MAX_WIDTH: usize = 10;
/// Longer than any path that can be opened. A pattern is cut off there, or `%x%x...` would multiply a long name.
const MAX_LENGTH: usize = 16 << 10;
/// What `%a` gives outside an array. Scripts have come to expect Slurm's number.
const NO_ARRAY_TASK: u32 = 4_294_967_294;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PatternValues<'a> {
    pub job: JobId,
    pub array_job: Option<JobId>,
    pub array_task: Option<u32>,
    pub step: Option<StepNumber>,
    pub name: &'a [u8],
    pub user: &'a str,
    pub host: Option<&'a str>,
    pub node_index: Option<u32>,
    pub task: Option<u32>,
}

/// Who shares one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PatternScope {
    #[default]
    Step,
    Node,
    Task,
}

struct Piece<'a> {
    typed: &'a [u8],
    /// The letter and the width, unless the piece is plain text.
    symbol: Option<(u8, usize)>,
}

fn pieces(mut rest: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    iter::from_fn(move || {
        let (length, symbol) = match rest {
            [] => return None,
            [b'%', after @ ..] => {
                let (digits, after) = after.split_at(after.iter().take_while(|byte| byte.is_ascii_digit()).count());
                let width = digits.iter().fold(0, |width, digit| MAX_WIDTH.min(width * 10 + usize::from(digit - b'0')));
                (rest.len().min(digits.len() + 2), after.first().map(|&letter| (letter, width)))
            }
            _ => (rest.iter().take_while(|&&byte| byte != b'%').count(), None),
        };
        let typed = rest.split_off(..length)?;
        Some(Piece { typed, symbol })
    })
}

/// One backslash anywhere turns every symbol off.
fn is_escaped(pattern: &[u8]) -> bool {
    pattern.contains(&b'\\')
}

fn unescape(pattern: &[u8]) -> Vec<u8> {
    let mut bytes = pattern.iter().copied();
    iter::from_fn(|| bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) })).collect()
}

impl PatternValues<'_> {
    fn value(&self, letter: u8, width: usize) -> Option<Vec<u8>> {
        let padded = |number: u32| format!("{number:0width$}");
        let array_task = self.array_task.unwrap_or(NO_ARRAY_TASK);
        let text = match letter {
            b'%' => "%".into(),
            b'A' => padded(self.array_job.unwrap_or(self.job).0),
            b'a' => padded(array_task),
            b'b' => padded(array_task % 10),
            b'J' => match self.step?.whole() {
                StepNumber::Batch => padded(self.job.0),
                step => format!("{}.{step}", padded(self.job.0)),
            },
            b'j' => padded(self.job.0),
            b'N' => self.host?.split('.').next()?.into(),
            b'n' => padded(self.node_index?),
            b's' => match self.step?.whole() {
                StepNumber::Numbered(number) => padded(number),
                step => step.to_string(),
            },
            b't' => padded(self.task?),
            b'u' => self.user.into(),
            b'x' => return Some(self.name.into()),
            _ => return None,
        };
        Some(text.into_bytes())
    }
}

pub fn expand_file_pattern(pattern: &[u8], values: &PatternValues) -> Vec<u8> {
    if is_escaped(pattern) {
        return unescape(pattern);
    }
    let mut path = Vec::with_capacity(pattern.len());
    for Piece { typed, symbol } in pieces(pattern) {
        let value = symbol.and_then(|(letter, width)| values.value(letter, width));
        path.extend_from_slice(value.as_deref().unwrap_or(typed));
        if path.len() > MAX_LENGTH {
            path.truncate(MAX_LENGTH);
            break;
        }
    }
    path
}

pub fn file_pattern_scope(pattern: &[u8]) -> PatternScope {
    let scopes = pieces(pattern).map(|piece| match piece.symbol {
        Some((b't', _)) => PatternScope::Task,
        Some((b'n' | b'N', _)) => PatternScope::Node,
        _ => PatternScope::Step,
    });
    scopes.max().filter(|_| !is_escaped(pattern)).unwrap_or_default()
}
