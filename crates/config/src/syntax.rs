//! The syntax that all of Slurm's `.conf` files share: comments, continued lines, escapes and `Key=value` pairs.

use std::borrow::Cow;
use std::iter;

use crate::report::excerpt;
pub use sluice_model::grammar::items;

/// The lines that say something, each with the number of the line it starts on.
///
/// As in Slurm, `#` starts a comment even within quotes, and a backslash makes the next character plain.
pub fn statements(text: &str) -> impl Iterator<Item = (u32, Cow<'_, str>)> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut lines = (1..=u32::MAX).zip(text.lines().flat_map(|line| line.split('\r')));
    let joined = iter::from_fn(move || {
        let (number, line) = lines.next()?;
        if !line.contains('\\') {
            return Some((number, Cow::from(line.split_once('#').map_or(line, |(before, _)| before))));
        }
        let mut statement = String::new();
        let mut next = Some(line);
        while let Some(line) = next {
            next = append_unescaped(&mut statement, line).then(|| lines.next()).flatten().map(|(_, line)| line);
        }
        Some((number, statement.into()))
    });
    joined.filter(|(_, statement)| !statement.trim().is_empty())
}

/// Returns whether the line asks to be continued.
fn append_unescaped(statement: &mut String, line: &str) -> bool {
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '#' => break,
            '\\' => {
                let rest = characters.as_str();
                if rest.trim_start().is_empty() || (rest.trim_start().starts_with('#') && !rest.starts_with('#')) {
                    return true;
                }
                statement.extend(characters.next());
            }
            _ => statement.push(character),
        }
    }
    false
}

/// The file that an `Include` line names.
pub fn included(statement: &str) -> Option<&str> {
    let statement = statement.trim();
    let (word, rest) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
    word.eq_ignore_ascii_case("include").then(|| rest.trim_start().trim_matches('"'))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair<'a> {
    pub key: &'a str,
    pub value: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    #[error("expected Key=value, found {0:?}; a value with spaces needs double quotes")]
    NotAPair(String),
    #[error("{0} has no value; give it one, or remove it")]
    NoValue(String),
    #[error("the value of {0} has no closing quote; a # within it must be written \\#")]
    OpenQuote(String),
}

/// Ends after the first error.
pub fn pairs(statement: &str) -> impl Iterator<Item = Result<Pair<'_>, SyntaxError>> {
    let mut rest = statement.trim();
    iter::from_fn(move || {
        let text = std::mem::take(&mut rest);
        (!text.is_empty()).then(|| {
            let (pair, after) = first_pair(text)?;
            rest = after.trim_start();
            Ok(pair)
        })
    })
}

fn first_pair(text: &str) -> Result<(Pair<'_>, &str), SyntaxError> {
    let (key, after_key) = split_where(text, |character| character == '=' || character.is_whitespace());
    let not_a_pair = || SyntaxError::NotAPair(excerpt(split_where(text, char::is_whitespace).0));
    let start = after_key.trim_start().strip_prefix('=').filter(|_| !key.is_empty()).ok_or_else(not_a_pair)?;
    let start = start.trim_start();
    if let Some(inside) = start.strip_prefix('"') {
        let (value, after) = inside.split_once('"').ok_or_else(|| SyntaxError::OpenQuote(excerpt(key)))?;
        // Quotes count only around a whole value.
        if after.chars().next().is_none_or(char::is_whitespace) {
            return Ok((Pair { key, value }, after));
        }
    }
    match split_where(start, char::is_whitespace) {
        ("", _) => Err(SyntaxError::NoValue(excerpt(key))),
        (value, after) => Ok((Pair { key, value }, after)),
    }
}

fn split_where(text: &str, is_end: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

/// `1,5-9` as ranges.
pub fn ranges(list: &str) -> Option<Vec<std::ops::RangeInclusive<u32>>> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
    };
    items(list).map(range).collect()
}

pub(crate) fn with_scheme(address: &str) -> String {
    if address.contains("://") { address.into() } else { format!("http://{address}") }
}
