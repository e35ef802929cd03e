//! The options within a script. `#SBATCH` lines count up to the first command, and no shell expands them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use bstr::ByteSlice;

use super::foreign;
use super::script::Script;
use crate::console::{self, Failure};
use crate::getopt::Applied;
use crate::job_options::{JobOptions, Parser, Segment, Source};

/// Other schedulers' directives may follow commands, but not more than so many lines of them.
const MAX_COMMANDS_BEFORE_FOREIGN: usize = 100;

/// The directives of each component. Never empty.
pub fn sections(parser: &Parser, script: &Script) -> Result<Vec<Segment>, Failure> {
    let mut words = Vec::new();
    let mut is_dated = false;
    for (number, line) in lines(&script.text, 0) {
        let dated = line.strip_prefix(b"#SLURM");
        is_dated |= dated.is_some();
        if let Some(rest) = line.strip_prefix(b"#SBATCH").or(dated) {
            words.extend(split(rest, number).map_err(|fault| fault.in_script(script))?);
        }
    }
    if is_dated {
        console::error("Change from #SLURM to #SBATCH in your script and verify the options are valid in sbatch");
    }
    let is_separator = |word: &&OsString| word.eq_ignore_ascii_case("hetjob") || word.eq_ignore_ascii_case("packjob");
    parser.split(words, |operands| operands.first().filter(is_separator).map(|_| 0))
}

pub fn apply(parser: &Parser, options: &mut JobOptions, section: Segment) -> Applied {
    parser.apply(options, Source::Script, section.options)?;
    if let Some(stray) = section.operands.first() {
        let message = format_args!("Invalid directive found in batch script: {}", stray.display());
        return Err(Failure::error(message).with_status(u8::MAX));
    }
    if options.batch.wrap.take().is_some() {
        console::warning("--wrap has no effect within a script");
    }
    Ok(())
}

/// Those of the first other scheduler that the script has any for.
pub fn apply_foreign(parser: &Parser, options: &mut JobOptions, script: &Script) -> Applied {
    for dialect in foreign::DIALECTS {
        let mut words = Vec::new();
        for (number, line) in lines(&script.text, MAX_COMMANDS_BEFORE_FOREIGN) {
            if let Some(rest) = line.strip_prefix(dialect.mark.as_bytes()) {
                words.extend(split(rest, number).map_err(|fault| fault.in_script(script))?);
            }
        }
        if !words.is_empty() {
            return dialect.apply(words, parser, options);
        }
    }
    Ok(())
}

/// The numbered lines of a script, until more than so many of them were commands.
fn lines(script: &[u8], commands_allowed: usize) -> impl Iterator<Item = (usize, &[u8])> {
    let mut commands = 0;
    (1..).zip(script.lines()).take_while(move |(_, line)| {
        commands += usize::from(!matches!(line.trim_ascii_start(), [] | [b'#', ..]));
        commands <= commands_allowed
    })
}

#[derive(Debug, PartialEq)]
struct Unmatched {
    line: usize,
    quote: char,
    text: String,
}

impl Unmatched {
    fn in_script(self, script: &Script) -> Failure {
        let place = script.path.as_ref().map_or("stdin".into(), |path| path.to_string_lossy());
        Failure::fatal(format_args!("{place}: line {}: Unmatched `{}` in [{}]", self.line, self.quote, self.text))
    }
}

/// For `#SCRON` lines.
pub fn words(text: &[u8]) -> Result<Vec<OsString>, Failure> {
    split(text, 0)
        .map_err(|Unmatched { quote, text, .. }| Failure::error(format_args!("Unmatched `{quote}` in [{text}]")))
}

/// Quotes and backslashes keep a word together. An unquoted `#` starts a comment, even within a word.
fn split(text: &[u8], line: usize) -> Result<Vec<OsString>, Unmatched> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (b'#', None) => break,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    match quote {
        Some(open) => Err(Unmatched { line, quote: open.into(), text: text.to_str_lossy().into_owned() }),
        None => Ok(words.into_iter().chain(word).map(OsString::from_vec).collect()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn quotes_and_backslashes_hold_words_together_and_a_hash_ends_the_line() {
        let words = split(br#" -J a\ b --comment='x#"y'\#z ""  $HOME#rest "open"#, 1).unwrap();
        assert_eq!(words, ["-J", "a b", "--comment=x#\"y#z", "", "$HOME"]);
        assert_eq!(split(b" 'a", 4), Err(Unmatched { line: 4, quote: '\'', text: " 'a".into() }));
    }

    #[test]
    fn the_first_command_ends_the_header_but_comments_and_blank_lines_do_not() {
        assert_eq!(lines(b"#!/bin/sh\n\n \t# note\n#SBATCH -H\ntrue\n#SBATCH -N2\n", 0).count(), 4);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn escaped_words_come_back_byte_for_byte(words: Vec<Vec<u8>>) {
            let escaped = |word: &Vec<u8>| word.iter().flat_map(|&byte| [b'\\', byte]).chain(*b"'' ").collect::<Vec<_>>();
            let line: Vec<u8> = words.iter().flat_map(escaped).collect();
            prop_assert_eq!(split(&line, 1).unwrap(), words.into_iter().map(OsString::from_vec).collect::<Vec<_>>());
        }
    }
}
