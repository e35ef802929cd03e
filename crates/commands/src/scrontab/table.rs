//! The lines of a user's table, as entries.

use std::collections::HashMap;

use bstr::ByteSlice;
use sluice_model::grammar::without_bom;
use sluice_model::{CronEntry, Text, TimeZone, Timestamp};

const NICKNAMES: [(&str, &str); 10] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
    ("@elevenses", "0 11 * * *"),
    ("@fika", "0 15 * * *"),
    ("@teatime", "0 16 * * *"),
];
const MARK: &[u8] = b"#SCRON";

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub cron: CronEntry,
    /// What follows `#SCRON` on each of its lines.
    pub options: Vec<Text>,
    /// With the table's variables replaced.
    pub command: Text,
}

/// The error has the line, counted from 0.
pub fn entries(text: &[u8]) -> Result<Vec<Entry>, (u32, String)> {
    let (mut entries, mut variables) = (Vec::new(), HashMap::new());
    let (mut options, mut first) = (Vec::new(), None);
    for (number, line) in (0..).zip(without_bom(text).lines().map(<[u8]>::trim_ascii)) {
        if let Some(rest) = line.strip_prefix(MARK) {
            options.push(Text::from(rest));
            first.get_or_insert(number);
        } else if let Some((name, value)) = assignment(line) {
            variables.insert(name, value);
        } else if !matches!(line, [] | [b'#', ..]) {
            let (schedule, command) = split(line).map_err(|cause| (number, cause.to_owned()))?;
            let cron = CronEntry { schedule: schedule.into(), lines: first.take().unwrap_or(number)..=number };
            cron.next_after(Timestamp::default(), &TimeZone::UTC).map_err(|cause| (number, cause))?;
            let command = expand(command, &variables).ok_or((number, "its variables make it too long".into()))?;
            entries.push(Entry { cron, options: std::mem::take(&mut options), command });
        }
    }
    Ok(entries)
}

fn name_length(text: &[u8]) -> usize {
    let is_name = text.first().is_some_and(|first| !first.is_ascii_digit());
    text.iter().take_while(|byte| is_name && (byte.is_ascii_alphanumeric() || **byte == b'_')).count()
}

fn assignment(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (name, rest) = line.split_at(name_length(line));
    match rest.trim_ascii_start().strip_prefix(b"=").filter(|_| !name.is_empty())?.trim_ascii_start() {
        [b'"', value @ .., b'"'] | [b'\'', value @ .., b'\''] | value => Some((name, value)),
    }
}

fn split(line: &[u8]) -> Result<(String, &[u8]), &'static str> {
    let (mut fields, mut rest) = (Vec::new(), line);
    for _ in 0..if line.starts_with(b"@") { 1 } else { 5 } {
        let (field, after) =
            rest.split_at(rest.iter().position(u8::is_ascii_whitespace).ok_or("expected five times and a command")?);
        fields.push(field.to_str_lossy());
        rest = after.trim_ascii_start();
    }
    let schedule = fields.join(" ");
    let nicknamed = NICKNAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(&schedule));
    Ok((nicknamed.map_or(schedule, |(_, fields)| (*fields).into()), rest))
}

/// Others are left to the shell.
fn expand(command: &[u8], variables: &HashMap<&[u8], &[u8]>) -> Option<Text> {
    let mut parts = command.split_str("$");
    let mut expanded = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let (name, rest) = part.split_at(name_length(part));
        expanded.extend(variables.get(name).map_or_else(|| [b"$", part].concat(), |value| [value, rest].concat()));
        (expanded.len() <= sluice_model::Crontab::MAX_BYTES).then_some(())?;
    }
    Some(expanded.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn options_and_variables_reach_the_next_entry_however_the_file_was_saved() {
        let clean = entries(b"DIR='/a b'\n#SCRON -t 5\n\n1-5,30 8-17/2 * * wed ls $DIR $DIRS\n@fika true\n").unwrap();
        assert_eq!((&clean[0].cron.lines, &clean[0].command), (&(1..=3), &"ls /a b $DIRS".into()));
        assert_eq!((clean[1].cron.schedule.as_str(), clean[1].options.len()), ("0 15 * * *", 0));
        let saved = "\u{feff}DIR = '/a b'\r\n #SCRON -t 5\r\n\r\n1-5,30\t8-17/2  * * wed ls $DIR $DIRS \r\n@FIKA true";
        assert_eq!(entries(saved.as_bytes()).unwrap(), clean);
    }

    #[test]
    fn a_fault_has_its_line() {
        for line in ["61 * * * * true", "* * * * *", "0 0 30 2 * true", "@reboot true"] {
            assert_eq!(entries(format!("# first\n{line}").as_bytes()).unwrap_err().0, 1, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn whatever_is_accepted_has_five_fields(text in "(([0-9*,/-]{1,4} ){5}|[@a=$#é\n ]){0,9}") {
            prop_assert!(entries(text.as_bytes()).into_iter().flatten().all(|entry| entry.cron.schedule.len() >= 9));
        }
    }
}
