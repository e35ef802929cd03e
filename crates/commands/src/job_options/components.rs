//! The components of a heterogeneous job or step: where each one's words end, and what it takes from the one before.

use std::ffi::OsString;

use sluice_model::Support;
use sluice_model::grammar::TaskSet;

use super::{Command, JobOptions, Parser, Source};
use crate::console::Failure;
use crate::getopt::{Applied, Opt, Value};

/// As many as Slurm takes.
const MAX_COMPONENTS: usize = 128;

/// The options that hold for later components too, until one of those gives them anew.
pub(super) const CARRIED_OVER: &str = "account bcast bcast-exclude begin bell chdir clusters comment compress deadline \
    dependency disable-status error exclude export export-file extra get-user-env gid hold ignore-pbs immediate input \
    job-name jobid kill-command kill-on-bad-exit kill-on-invalid-dep label mem mpi msg-timeout nice no-bell \
    no-requeue no-shell open-mode output parsable preserve-env priority propagate pty qos quiet quit-on-interrupt \
    requeue reservation send-libs signal stepmgr test-only time time-min treewidth uid unbuffered verbose wait wckey x11";

/// An option as it was given.
#[derive(Clone, Debug)]
pub(super) struct Given {
    pub name: &'static str,
    source: Source,
    pub value: Option<Value>,
}

/// One component's part of a command line.
#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub options: Vec<OsString>,
    pub operands: Vec<OsString>,
}

/// The value of `--het-group`.
pub(super) fn parse_groups(value: &str) -> Result<Vec<usize>, Failure> {
    let list = value.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(value);
    let groups =
        list.parse::<TaskSet>().ok().filter(|set| set.last().is_some_and(|last| (last as usize) < MAX_COMPONENTS));
    let groups = groups.ok_or_else(|| Failure::error(format_args!("Invalid --het-group value: {value}")))?;
    Ok(groups.iter().map(|offset| offset as usize).collect())
}

impl Parser {
    /// Never empty. Only `srun` gives each component a program: for the others, the first operand ends the search.
    pub fn segments(&self, words: Vec<OsString>) -> Result<Vec<Segment>, Failure> {
        self.split(words, |operands| match self.command {
            Command::Srun => operands.iter().position(|word| word == ":"),
            _ => operands.first().filter(|word| *word == ":").map(|_| 0),
        })
    }

    /// `separator` finds, among a segment's operands, the word after which the next segment starts.
    pub fn split(
        &self,
        mut words: Vec<OsString>,
        separator: impl Fn(&[OsString]) -> Option<usize>,
    ) -> Result<Vec<Segment>, Failure> {
        let mut segments = Vec::new();
        while segments.len() < MAX_COMPONENTS {
            let mut operands = self.table().scan(words.clone(), |_, _| Ok(()))?;
            words.truncate(words.len().saturating_sub(operands.len()));
            let rest = separator(&operands).map(|at| operands.drain(at..).skip(1).collect());
            segments.push(Segment { options: words, operands });
            match rest {
                Some(rest) => words = rest,
                None => return Ok(segments),
            }
        }
        Err(Failure::error(format_args!("a heterogeneous job has at most {MAX_COMPONENTS} components")))
    }

    /// `--het-group`, or the component that `--jobid` names. It decides which variables the other options start from.
    pub fn groups(&self, segment: &Segment) -> Result<Option<Vec<usize>>, Failure> {
        let mut options = self.no_options();
        self.table().scan(segment.options.clone(), |row, value| match bare_name(row) {
            "het-group" | "jobid" => row.apply(&mut options, value.as_ref()),
            _ => Ok(()),
        })?;
        Ok(options.step.groups.or(options.step.job.and_then(|job| Some(vec![job.component? as usize]))))
    }

    /// What a component starts from. The first has no `previous`.
    pub fn options_after(&self, previous: Option<&JobOptions>) -> Result<JobOptions, Failure> {
        let mut options = self.no_options();
        // As if from the environment, so that they give way to a rival that is typed.
        self.hooks.defaults.iter().try_for_each(|it| self.apply_setting(&mut options, Source::Environment, it))?;
        // Each component reads the environment for itself.
        let is_carried =
            |it: &&Given| it.source != Source::Environment && CARRIED_OVER.split(' ').any(|name| name == it.name);
        self.repeat(&mut options, previous.into_iter().flat_map(|previous| &previous.history).filter(is_carried))?;
        Ok(options)
    }

    /// The same options without some.
    pub(super) fn replay(&self, earlier: &JobOptions, stays: impl Fn(&&Given) -> bool) -> Result<JobOptions, Failure> {
        let mut options = self.no_options();
        self.repeat(&mut options, earlier.history.iter().filter(stays))?;
        options.batch.umask = earlier.batch.umask;
        options.batch.wrap.take_if(|_| earlier.batch.wrap.is_none());
        Ok(options)
    }

    fn repeat<'a>(&self, options: &mut JobOptions, history: impl Iterator<Item = &'a Given>) -> Applied {
        for Given { name, source, value } in history {
            let Some(row) = self.rows.iter().find(|row| bare_name(row) == *name) else { continue };
            options.source = *source;
            match (source, value) {
                (Source::Environment, Some(value)) => row.apply_variable(options, value)?,
                _ => row.apply(options, value.as_ref())?,
            }
            options.note(row, value.clone());
        }
        Ok(())
    }
}

pub(super) fn bare_name(row: &Opt<JobOptions>) -> &'static str {
    row.about.name().trim_start_matches('-')
}

impl JobOptions {
    pub(super) fn note(&mut self, row: &Opt<Self>, value: Option<Value>) {
        let name = bare_name(row);
        if row.about.support == Support::Acts {
            self.history.push(Given { name, source: self.source, value: value.clone() });
        }
        self.given.insert(name, value);
    }
}
