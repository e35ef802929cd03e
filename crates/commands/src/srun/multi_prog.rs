//! `--multi-prog`: a file whose lines give ranks and the command that they run.
//!
//! ```text
//! 0       ./leader 'one word'
//! 1-3,7   ./worker --rank=%t --nth=%o
//! *       ./idle
//! ```

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sluice_model::Text;
use sluice_model::grammar::without_bom;

use crate::console::Failure;

/// Of the file, as in Slurm.
const MAX_BYTES: usize = 512 << 20;
/// Of all ranks' commands together, which travel in one message with the environment.
const MAX_COMMAND_BYTES: usize = 48 << 20;
/// Far above the tasks of any step.
const MAX_RANKS: u32 = 1 << 24;

#[derive(Debug)]
pub struct MultiProg {
    path: PathBuf,
    lines: Vec<Line>,
}

#[derive(Debug)]
struct Line {
    number: usize,
    /// In the order in which `%o` counts them. `None` is `*`.
    ranks: Option<Vec<RangeInclusive<u32>>>,
    command: Vec<u8>,
}

impl MultiProg {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let fault = |what| Failure::error(format_args!("{what} multi_prog config file {}", path.display()));
        let file = File::open(path).map_err(|_| fault("Could not open"))?;
        let mut text = Vec::new();
        if file.take(MAX_BYTES as u64 + 1).read_to_end(&mut text).map_err(|_| fault("Error reading"))? > MAX_BYTES {
            return Err(Failure::error(format_args!("Multi_prog config file {} is too large", path.display())));
        }
        Self::parse(path, &text)
    }

    fn parse(path: &Path, text: &[u8]) -> Result<Self, Failure> {
        let mut file = Self { path: path.into(), lines: Vec::new() };
        let mut lines = (1..).zip(without_bom(text).lines());
        while let Some((number, line)) = lines.next() {
            let mut line = line.trim_ascii_start().to_vec();
            if matches!(line[..], [] | [b'#', ..]) {
                continue;
            }
            // The backslashes that end the earlier pieces are in pairs, and are not counted again.
            let mut last_piece = 0;
            while line[last_piece..].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1 {
                line.pop();
                let Some((_, more)) = lines.next() else { break };
                last_piece = line.len();
                line.extend(more);
            }
            if file.lines.last().is_some_and(|last| last.ranks.is_none()) {
                return Err(file.bad_line(number, "Task range specification with asterisk must be last"));
            }
            let (ranks, command) = line.split_at(line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len()));
            if command.trim_ascii().is_empty() {
                return Err(file.bad_line(number, ""));
            }
            let ranks = parse_ranks(&ranks.to_str_lossy()).map_err(|cause| file.bad_line(number, cause))?;
            expand(command, 0, 0).ok_or_else(|| file.bad_line(number, "A quote is not closed"))?;
            file.lines.push(Line { number, ranks, command: command.into() });
        }
        Ok(file)
    }

    fn bad_line(&self, number: usize, cause: impl Display) -> Failure {
        let line = format_args!("Line {number} of configuration file {} invalid", self.path.display());
        Failure::error(cause).then(Failure::error(line))
    }

    /// As many as it takes to reach the highest rank that is named.
    pub fn tasks(&self) -> u32 {
        let ranges = self.lines.iter().flat_map(|line| line.ranks.iter().flatten());
        ranges.map(|range| range.end().saturating_add(1)).max().unwrap_or(0)
    }

    /// Each rank's command, which ends with `extra`.
    pub fn commands(&self, tasks: u32, extra: &[Text]) -> Result<Vec<Vec<Text>>, Failure> {
        let too_large = || {
            let (path, limit) = (self.path.display(), MAX_COMMAND_BYTES >> 20);
            Failure::error(format_args!("the commands of {path} are too large: all ranks' may have {limit} MiB"))
        };
        if tasks > MAX_RANKS {
            return Err(too_large());
        }
        let mut chosen: Vec<Option<(&Line, u32)>> = vec![None; tasks as usize];
        for line in &self.lines {
            let Some(ranges) = &line.ranks else {
                (0..).zip(&mut chosen).for_each(|(rank, slot)| *slot = slot.or(Some((line, rank))));
                break;
            };
            if let Some(last) = ranges.iter().map(RangeInclusive::end).find(|last| **last >= tasks) {
                return Err(self.bad_line(line.number, format_args!("Invalid task id, {last} >= ntasks")));
            }
            for (offset, rank) in (0..).zip(ranges.iter().cloned().flatten()) {
                if chosen[rank as usize].replace((line, offset)).is_some() {
                    return Err(self.bad_line(line.number, format_args!("Duplicate record for task {rank}")));
                }
            }
        }
        if let Some(rank) = chosen.iter().position(Option::is_none) {
            let path = self.path.display();
            return Err(Failure::error(format_args!(
                "Configuration file {path} invalid, no record for task id {rank}"
            )));
        }
        let extra_bytes: usize = extra.iter().map(|word| word.len() + 1).sum();
        let sizes = chosen.iter().flatten().map(|(line, _)| line.command.len() + extra_bytes);
        if sizes.fold(0, usize::saturating_add) > MAX_COMMAND_BYTES {
            return Err(too_large());
        }
        let words = |(rank, (line, offset)): (u32, (&Line, u32))| {
            expand(&line.command, rank, offset).into_iter().flatten().chain(extra.iter().cloned()).collect()
        };
        Ok((0..).zip(chosen.into_iter().flatten()).map(words).collect())
    }
}

fn parse_ranks(text: &str) -> Result<Option<Vec<RangeInclusive<u32>>>, String> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        match (first.parse::<u32>(), last.parse::<u32>()) {
            (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
            (Ok(_), Ok(_)) => Err(format!("Invalid task range, {item}")),
            (Ok(_), Err(_)) => Err("Invalid task range specification".into()),
            (Err(_), _) => Err(format!("Invalid task range specification ({item})")),
        }
    };
    if text == "*" {
        Ok(None)
    } else {
        text.split(',').filter(|item| !item.is_empty()).map(range).collect::<Result<_, _>>().map(Some)
    }
}

/// Single quotes and backslashes keep text as it is. `None` if a quote is not closed.
fn expand(command: &[u8], rank: u32, offset: u32) -> Option<Vec<Text>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut rest = command;
    loop {
        let number;
        let (piece, after) = match rest {
            [] => return Some(words.into_iter().chain(word).map(Text::from).collect()),
            [space, after @ ..] if space.is_ascii_whitespace() => {
                words.extend(word.take());
                rest = after;
                continue;
            }
            [b'\'', after @ ..] => after.split_once_str("'")?,
            [b'%', kind @ (b't' | b'o'), after @ ..] => {
                number = if *kind == b't' { rank } else { offset }.to_string();
                (number.as_bytes(), after)
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (std::slice::from_ref(byte), after),
        };
        word.get_or_insert_default().extend(piece);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn commands(text: &[u8], tasks: u32) -> Result<Vec<String>, Failure> {
        let commands = MultiProg::parse(Path::new("f"), text)?.commands(tasks, &[])?;
        Ok(commands
            .iter()
            .map(|words| bstr::join("|", words.iter().map(|word| &word[..])).as_bstr().to_string())
            .collect())
    }

    #[test]
    fn offsets_follow_the_order_of_the_list_and_quotes_hold_text_back() {
        let text = b"2,0 a %t:%o\n* b '%t x' y\\ z +%s '' \\\n more\n";
        assert_eq!(commands(text, 3).unwrap(), ["a|0:1", "b|%t x|y z|+%s||more", "a|2:0"]);
    }

    #[test]
    fn a_file_from_another_system_reads_the_same() {
        assert_eq!(commands("\u{feff}0\ta \\\r\nb\r\n\r\n  # note\\\r\n 1 c".as_bytes(), 2).unwrap(), ["a|b", "c"]);
    }

    #[test]
    fn a_long_run_of_continued_backslashes_is_read_once() {
        let text = [&b"0 "[..], &b"\\\\\\\n".repeat(200_000), b"a"].concat();
        assert_eq!(commands(&text, 1).unwrap(), ["\\".repeat(200_000) + "a"]);
    }

    #[test]
    fn a_vast_range_is_refused_at_once() {
        assert!(commands(b"0-4294967295 a", 4).unwrap_err().to_string().contains("4294967295 >= ntasks"));
        assert!(commands(b"0-4294967294 a", u32::MAX).unwrap_err().to_string().contains("too large"));
        assert!(commands(&[&b"* "[..], &[b'a'; 1000]].concat(), 60_000).unwrap_err().to_string().contains("48 MiB"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_file_gives_each_rank_a_command_or_is_refused(text in "([0-3*,-]{1,3} [a'%to\\\\ ]{0,6}\r?\n){0,3}", tasks in 1..5_u32) {
            prop_assert!(commands(text.as_bytes(), tasks).ok().is_none_or(|all| all.len() == tasks as usize));
        }
    }
}
