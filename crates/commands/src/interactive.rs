//! Commands from the input, one to a line. A command that fails does not end the session, but sets its status.

use std::ffi::OsString;
use std::io::{self, BufRead, IsTerminal, Read};
use std::os::unix::ffi::OsStringExt;

use crate::console::{Failure, Output};
use crate::getopt::Value;
use sluice_model::grammar::without_bom;

/// More than the kernel lets a command line have.
const MAX_LINE_BYTES: usize = 4 << 20;

/// A command that has commands of its own.
pub trait Shell {
    const NAME: &'static str;

    fn out(&mut self) -> &mut Output;
    fn has_quit(&self) -> bool;
    fn run(&mut self, words: &[Value]) -> Result<(), Failure>;
}

pub fn run<S: Shell>(session: &mut S) -> Result<(), Failure> {
    let mut last = Vec::new();
    let mut outcome = Ok(());
    while !session.has_quit() {
        write!(session.out(), "{}: ", S::NAME)?;
        session.out().flush()?;
        let line = read_line()?;
        // Where no terminal shows what was typed, the echo keeps the prompt off the first line of the answer.
        if line.is_none() || !io::stdin().is_terminal() {
            session.out().bytes(line.as_deref().unwrap_or_default())?;
            writeln!(session.out())?;
        }
        match line {
            None => break,
            Some(line) if line.trim_ascii().is_empty() => continue,
            Some(line) if line.trim_ascii() == b"!!" => {}
            Some(line) => last = line,
        }
        if let Err(failure) = split(&last).and_then(|words| session.run(&words)) {
            session.out().flush()?;
            failure.print();
            outcome = Err(Failure::silent(failure.status()));
        }
    }
    outcome
}

pub fn read_line() -> Result<Option<Vec<u8>>, Failure> {
    let mut line = Vec::new();
    let read = io::stdin().lock().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line);
    match read.map_err(|error| Failure::error(format_args!("read error: {}", sluice_model::describe(&error))))? {
        0 => Ok(None),
        1..=MAX_LINE_BYTES => Ok(Some(without_bom(&line).trim_ascii_end().into())),
        _ => Err(Failure::error(format_args!("a line is over the limit of {MAX_LINE_BYTES} bytes"))),
    }
}

/// White space ends a word, except between single or double quotes, which are dropped.
pub fn split(line: &[u8]) -> Result<Vec<Value>, Failure> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut open_quote = None;
    for &byte in line {
        match open_quote {
            Some(quote) if byte == quote => open_quote = None,
            None if byte.is_ascii_whitespace() => words.extend(word.take()),
            None if matches!(byte, b'"' | b'\'') => {
                open_quote = Some(byte);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if let Some(quote) = open_quote {
        return Err(Failure::error(format_args!("the line has no closing {}", char::from(quote))));
    }
    Ok(words.into_iter().chain(word).map(|word| OsString::from_vec(word).into()).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn quotes_keep_words_together() {
        let words = split(br#"  update Reason="it's  hot" x='' "#).expect("the quotes are closed");
        assert_eq!(words.iter().map(|word| &**word).collect::<Vec<_>>(), ["update", "Reason=it's  hot", "x="]);
        assert!(split(b"update Reason='hot").is_err());
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn quoted_words_come_back_byte_for_byte(mut words in any::<Vec<Vec<u8>>>()) {
            words.iter_mut().for_each(|word| word.retain(|&byte| byte != b'"'));
            let line: Vec<u8> = words.iter().flat_map(|word| [b"\"", &word[..], b"\" "].concat()).collect();
            let found = split(&line).expect("the quotes are closed");
            prop_assert_eq!(found.iter().map(|word| word.text().to_vec()).collect::<Vec<_>>(), words);
        }
    }
}
