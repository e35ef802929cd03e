//! `scrontab`: a user's table, and the entry that a job is there for.

use std::ops::RangeInclusive;

use bstr::ByteSlice;
use croner::parser::{CronParser, Seconds, Year};
use minicbor::{Decode, Encode};

use crate::{JobId, Name, Text, TimeZone, Timestamp, Uid};

const LONGEST_SCHEDULE: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct CronEntry {
    /// The five fields.
    #[n(0)]
    pub schedule: Name,
    /// From its first `#SCRON` line to its own, counted from 0.
    #[n(1)]
    pub lines: RangeInclusive<u32>,
}

impl CronEntry {
    /// The error says what is wrong with the schedule.
    pub fn next_after(&self, time: Timestamp, zone: &TimeZone) -> Result<Timestamp, String> {
        if self.schedule.len() > LONGEST_SCHEDULE {
            return Err(format!("a schedule can have {LONGEST_SCHEDULE} bytes at most"));
        }
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
        let cron = parser.build().parse(&self.schedule).map_err(|error| error.to_string())?;
        let time = jiff::Timestamp::from_second(time.seconds()).map_err(|error| error.to_string())?;
        let next =
            cron.find_next_occurrence(&time.to_zoned_datetime(zone.clone()), false).or(Err("that day never comes"))?;
        Ok(Timestamp::from_seconds(next.timestamp().as_second()))
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Crontab {
    #[n(0)]
    pub owner: Uid,
    #[n(1)]
    pub text: Text,
    /// Those that recur.
    #[n(2)]
    pub jobs: Vec<JobId>,
}

impl Crontab {
    pub const MAX_BYTES: usize = 1 << 20;
    pub const MAX_ENTRIES: usize = 1000;

    /// Comments the entry of a cancelled job out.
    pub fn disable(&mut self, job: JobId, entry: &CronEntry) {
        self.jobs.retain(|recurring| *recurring != job);
        let is_own = |number, line: &[u8]| {
            number == *entry.lines.end() || (entry.lines.contains(&number) && line.trim_ascii().starts_with(b"#SCRON"))
        };
        let mark = |(number, line)| [if is_own(number, line) { &b"#DISABLED: "[..] } else { b"" }, line];
        self.text = bstr::concat((0..).zip(self.text.lines_with_terminator()).flat_map(mark)).into();
    }
}
