//! How users name a job or a part of one: `7`, `7_3`, `7_[1-4,9]`, `7_*`, `7+1`, `7.0`, `7.0+1`, `7_3.batch`.

use std::fmt;
use std::str::FromStr;

use minicbor::{Decode, Encode};

use super::tokens::{keyword, list_items, number, split_optional};
use super::{ArraySpec, GrammarError, MAX_TASK_INDEX, TaskSet};
use crate::{JobId, StepNumber};

const MAX_LISTED_TASKS: u64 = 4 * MAX_TASK_INDEX as u64;
const NAMED_STEPS: [(&str, StepNumber); 3] =
    [("batch", StepNumber::Batch), ("extern", StepNumber::Extern), ("interactive", StepNumber::Interactive)];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct JobRef {
    #[n(0)]
    pub id: JobId,
    /// For `_*`, every index that an array can have.
    #[n(1)]
    pub tasks: Option<TaskSet>,
    /// The offset within a heterogeneous job.
    #[n(2)]
    pub component: Option<u32>,
    #[n(3)]
    pub step: Option<StepNumber>,
}

impl JobRef {
    /// References between commas or white space.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, GrammarError> {
        let mut tasks = 0;
        let parse = |item: &str| {
            let named: Self = item.parse()?;
            // Several ranges may have been merged task by task.
            tasks += named.tasks.as_ref().filter(|_| item.contains(',')).map_or(0, TaskSet::len);
            if tasks > MAX_LISTED_TASKS {
                return Err(GrammarError::over_limit("the number of tasks in a list of jobs", MAX_LISTED_TASKS));
            }
            Ok(named)
        };
        list_items(text).map(parse).collect()
    }

    /// Whether it was written `7_*`.
    pub fn names_every_task(&self) -> bool {
        self.tasks.as_ref().is_some_and(|tasks| tasks.len() > u64::from(MAX_TASK_INDEX))
    }
}

impl From<JobId> for JobRef {
    fn from(id: JobId) -> Self {
        Self { id, tasks: None, component: None, step: None }
    }
}

fn parse_tasks(text: &str) -> Result<TaskSet, GrammarError> {
    match text {
        "*" => Ok(TaskSet::from(0..=MAX_TASK_INDEX)),
        // A throttle is let through, so that what `squeue` prints can be pasted.
        _ => text.parse().map(|array: ArraySpec| array.tasks),
    }
}

impl FromStr for StepNumber {
    type Err = GrammarError;

    fn from_str(text: &str) -> Result<Self, GrammarError> {
        match (keyword(&NAMED_STEPS, text), split_optional(text, '+')) {
            (Some(named), _) => Ok(named),
            (None, (step, None)) => number(step).map(Self::Numbered),
            (None, (step, Some(offset))) => Ok(Self::Part(number(step)?, number(offset)?)),
        }
    }
}

impl FromStr for JobRef {
    type Err = GrammarError;

    fn from_str(text: &str) -> Result<Self, GrammarError> {
        let (job, step) = split_optional(text.trim(), '.');
        let (job, component) = split_optional(job, '+');
        let (id, tasks) = split_optional(job, '_');
        let id = number(id).ok().filter(|&id| id > 0 && (tasks.is_none() || component.is_none()));
        Ok(Self {
            id: JobId(id.ok_or_else(|| GrammarError::expected("a job id", text))?),
            tasks: tasks.map(parse_tasks).transpose()?,
            component: component.map(number).transpose()?,
            step: step.map(str::parse).transpose()?,
        })
    }
}

impl fmt::Display for JobRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.id)?;
        match &self.tasks {
            None => {}
            Some(_) if self.names_every_task() => f.write_str("_*")?,
            Some(tasks) if tasks.len() == 1 => write!(f, "_{tasks}")?,
            Some(tasks) => write!(f, "_[{}]", tasks.strided())?,
        }
        self.component.map_or(Ok(()), |component| write!(f, "+{component}"))?;
        self.step.map_or(Ok(()), |step| write!(f, ".{step}"))
    }
}
