//! `sacct --completion`: the jobs in the file of `jobcomp/filetxt`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use sluice_config::{CompletionTarget, Settings};
use sluice_model::accounting::JobSearch;
use sluice_model::grammar::{Padded, TimeLimit, local_zone, parse_moment};
use sluice_model::{JobState, Timestamp, describe};

use super::options::Options;
use crate::console::{Failure, Output};
use crate::fields::{Field, Sheet, field};

pub const DEFAULT_FORMAT: &str = "jobid,uid,jobname,partition,nnodes,nodelist,state,end";

struct Line(HashMap<String, String>);

impl Line {
    /// A word without an `=` belongs to the value before it.
    fn parse(text: &str) -> Self {
        let mut pairs: Vec<(String, String)> = Vec::new();
        for word in text.trim().trim_start_matches('\u{feff}').split(' ') {
            match (word.split_once('='), pairs.last_mut()) {
                (Some((key, value)), _) => pairs.push((key.into(), value.into())),
                (None, last) => last.into_iter().for_each(|(_, value)| value.extend([" ", word])),
            }
        }
        Self(pairs.into_iter().collect())
    }

    fn get(&self, key: &str) -> String {
        self.0.get(key).cloned().unwrap_or_default()
    }

    /// Of `NAME(ID)`.
    fn named(&self, key: &str) -> (String, String) {
        let text = self.get(key);
        text.trim_end_matches(')').rsplit_once('(').map(|(name, id)| (name.into(), id.into())).unwrap_or_default()
    }

    fn time(&self, key: &str) -> Timestamp {
        parse_moment(&self.get(key), Timestamp::default(), local_zone()).unwrap_or_default()
    }

    fn passes(&self, search: &JobSearch) -> bool {
        fn among<T: ToString>(wanted: impl IntoIterator<Item = T>, values: &[String]) -> bool {
            let mut wanted = wanted.into_iter().peekable();
            wanted.peek().is_none() || wanted.any(|it| values.contains(&it.to_string()))
        }
        among(search.jobs.iter().map(|job| job.id), &["JobId", "ArrayJobId", "HetJobId"].map(|key| self.get(key)))
            && among(&search.users, &[self.named("UserId").1])
            && among(&search.groups, &[self.named("GroupId").1])
            && among(&search.names, &[self.get("Name")])
            && among(&search.partitions, &[self.get("Partition")])
            && among(&search.accounts, &[self.get("Account")])
            && among(&search.qos, &[self.get("QOS")])
            && among(&search.wckeys, &[self.get("WcKey")])
            && among(search.states.iter().copied().map(JobState::name), &[self.get("JobState")])
            && search.period.window.meets(self.time("StartTime"), Some(self.time("EndTime")))
    }
}

static FIELDS: [Field<Line>; 26] = [
    field("Account", 10, |it| it.get("Account")),
    field("Cluster", 10, |it| it.get("Cluster")),
    field("DerivedExitCode", 15, |it| it.get("DerivedExitCode")),
    field("Elapsed", 10, |it| Padded(it.time("EndTime").since(it.time("StartTime"))).to_string()),
    field("Eligible", 19, |it| it.get("EligibleTime")),
    field("End", 19, |it| it.get("EndTime")),
    field("ExitCode", 8, |it| it.get("ExitCode")),
    field("GID", 6, |it| it.named("GroupId").1),
    field("Group", 9, |it| it.named("GroupId").0),
    field("JobID", -12, |it| it.get("JobId")),
    field("JobName", 10, |it| it.get("Name")),
    field("NCPUS", 10, |it| it.get("ProcCnt")),
    field("NNodes", 8, |it| it.get("NodeCnt")),
    field("NodeList", 15, |it| it.get("NodeList")),
    field("Partition", 10, |it| it.get("Partition")),
    field("QOS", 10, |it| it.get("QOS")),
    field("ReqTRES", 10, |it| it.get("Tres")),
    field("Reservation", 20, |it| it.get("ReservationName")),
    field("Start", 19, |it| it.get("StartTime")),
    field("State", 10, |it| it.get("JobState")),
    field("Submit", 19, |it| it.get("SubmitTime")),
    field("Timelimit", 10, |it| {
        it.get("TimeLimit").parse::<TimeLimit>().map(|it| it.padded().to_string()).unwrap_or_default()
    }),
    field("UID", 6, |it| it.named("UserId").1),
    field("User", 9, |it| it.named("UserId").0),
    field("WCKey", 10, |it| it.get("WcKey")),
    field("WorkDir", 20, |it| it.get("WorkDir")),
];

pub fn list(options: &Options, settings: &Settings, out: &mut Output) -> Result<(), Failure> {
    let sheet = Sheet::parse(&options.format()?, &FIELDS, options.parting)?.delimited_by(&options.delimiter);
    let path: &Path = match (&options.completion_file, &settings.completion) {
        (Some(path), _) | (None, Some(CompletionTarget::File(path))) => path,
        _ => return Err(Failure::error("--completion needs JobCompType=jobcomp/filetxt, or a --file")),
    };
    let unreadable = |error| Failure::error(format_args!("{}: {}", path.display(), describe(&error)));
    let lines = BufReader::new(File::open(path).map_err(unreadable)?).split(b'\n');
    if !options.no_header {
        sheet.write_heading(out)?;
    }
    for line in lines {
        let line = Line::parse(&String::from_utf8_lossy(&line.map_err(unreadable)?));
        if line.0.contains_key("JobId") && line.passes(&options.search) {
            sheet.write_row(&line, out)?;
        }
    }
    Ok(())
}
