//! `job_desc_msg`: what a client says of a job. Most fields become the edits of `scontrol update`, which a submission
//! makes to an empty request, so each has one meaning in both.

mod fields;
mod several;
mod spelt;

use std::num::NonZeroU32;
use std::time::Duration;

use serde_json::Value;
use sluice_model::grammar::{CpuBind, MemBind, NodeCount, Signal, WarningSignal, WarningTarget};
use sluice_model::message::JobEdit;
use sluice_model::{Cause, Environment, Gid, JobRequest, Name, Text, Uid};

pub use self::several::Several;
use super::words::KillFlag;
use crate::shape::{Book, Data, Described, Reading, Taken, object, words};
use crate::{Problem, Version};

const DEFAULT_WARNING_LEAD: u16 = 60;

#[derive(Default)]
pub struct Description {
    edits: Vec<JobEdit>,
    /// The parts that no edit sets.
    pub request: JobRequest,
    pub script: Option<Text>,
    pub environment: Option<Environment>,
    pub user: Option<Uid>,
    pub group: Option<Gid>,
    pub hold: Option<bool>,
    pub clusters: Vec<Name>,
    pub immediate: bool,
    pub has_id: bool,
    pub cpus: Option<u32>,
    pub plane_size: Option<NonZeroU32>,
    nodes: Option<NodeCount>,
    fewest_nodes: Option<u32>,
    most_nodes: Option<u32>,
    warning_signal: Option<Signal>,
    warning_lead: Option<u16>,
    warning_flags: Vec<KillFlag>,
    cpu_binding: Binding,
    memory_binding: Binding,
    sampling: Option<String>,
}

object!(takes Description, "job_desc_msg", "A job to submit, or the changes to one. A count of 0 is no count.", fields::all);

impl Description {
    pub fn take_edits(&mut self) -> Result<Vec<JobEdit>, Problem> {
        let range = self.fewest_nodes.or(self.most_nodes.map(|_| 1));
        let nodes = self.nodes.take().or(range.map(|min| NodeCount { min, max: self.most_nodes, sizes: None }));
        if nodes.as_ref().is_some_and(|nodes| nodes.max.is_some_and(|max| max < nodes.min)) {
            return Err(Cause::InvalidNodeCount.because("maximum_nodes is below minimum_nodes").into());
        }
        // The nodes come first, as they would raise a count of tasks.
        Ok(nodes.map(JobEdit::Nodes).into_iter().chain(std::mem::take(&mut self.edits)).collect())
    }

    pub fn required_hosts(&self) -> usize {
        self.edits.iter().map(|edit| if let JobEdit::RequiredNodes(Some(hosts)) = edit { hosts.len() } else { 0 }).sum()
    }

    pub fn has_submission_fields(&self) -> bool {
        self.request != JobRequest::default()
            || self.script.is_some()
            || self.environment.is_some()
            || self.group.is_some()
            || self.plane_size.is_some()
            || self.warning_signal.is_some()
            || !self.clusters.is_empty()
            || self.immediate
            || !(self.cpu_binding.words.is_empty() && self.memory_binding.words.is_empty())
    }

    pub fn warning(&self) -> Option<WarningSignal> {
        let has = |flag| self.warning_flags.contains(&flag);
        Some(WarningSignal {
            signal: self.warning_signal?,
            lead: Duration::from_secs(self.warning_lead.unwrap_or(DEFAULT_WARNING_LEAD).into()),
            target: if has(KillFlag::BATCH_JOB) { WarningTarget::BatchShell } else { WarningTarget::Steps },
            reservation_overlap: has(KillFlag::RESERVATION_JOB),
        })
    }

    /// Those through which options reach the job's steps.
    pub fn variables(&self) -> Result<Environment, Problem> {
        let mut variables = Environment::default();
        variables.set_some("SLURM_ACCTG_FREQ", self.sampling.as_ref());
        variables.set_some("SLURM_CPU_BIND", self.cpu_binding.parse::<CpuBind>()?);
        variables.set_some("SLURM_MEM_BIND", self.memory_binding.parse::<MemBind>()?);
        Ok(variables)
    }
}

/// The words of `--cpu-bind` or `--mem-bind`. One that ends in a colon takes the list.
#[derive(Default)]
struct Binding {
    words: Vec<&'static str>,
    list: String,
}

impl Binding {
    fn parse<T: std::str::FromStr<Err: std::fmt::Display>>(&self) -> Result<Option<T>, Problem> {
        let term = |word: &&str| format!("{word}{}", if word.ends_with(':') { self.list.as_str() } else { "" });
        let text = if self.words.is_empty() {
            self.list.clone()
        } else {
            self.words.iter().map(term).collect::<Vec<_>>().join(",")
        };
        (!text.is_empty()).then(|| text.parse()).transpose().map_err(Problem::invalid_query)
    }
}

words!(CpuBindWord:
    CPU_BIND_TO_THREADS, CPU_BIND_TO_CORES, CPU_BIND_TO_SOCKETS, CPU_BIND_TO_LDOMS, CPU_BIND_NONE, CPU_BIND_RANK,
    CPU_BIND_MAP, CPU_BIND_MASK, CPU_BIND_LDRANK, CPU_BIND_LDMAP, CPU_BIND_LDMASK, VERBOSE, CPU_BIND_ONE_THREAD_PER_CORE,
);

impl CpuBindWord {
    fn option(self) -> Option<&'static str> {
        Some(match self {
            Self::CPU_BIND_TO_THREADS => "threads",
            Self::CPU_BIND_TO_CORES => "cores",
            Self::CPU_BIND_TO_SOCKETS => "sockets",
            Self::CPU_BIND_TO_LDOMS => "ldoms",
            Self::CPU_BIND_NONE => "none",
            Self::CPU_BIND_MAP => "map_cpu:",
            Self::CPU_BIND_MASK => "mask_cpu:",
            Self::CPU_BIND_LDRANK => "rank_ldom",
            Self::CPU_BIND_LDMAP => "map_ldom:",
            Self::CPU_BIND_LDMASK => "mask_ldom:",
            Self::VERBOSE => "verbose",
            Self::CPU_BIND_RANK | Self::CPU_BIND_ONE_THREAD_PER_CORE => return None,
        })
    }
}

words!(MemoryBindWord: NONE, RANK, MAP, MASK, LOCAL, VERBOSE, SORT, PREFER);

impl MemoryBindWord {
    fn option(self) -> &'static str {
        match self {
            Self::NONE => "none",
            Self::RANK => "rank",
            Self::MAP => "map_mem:",
            Self::MASK => "mask_mem:",
            Self::LOCAL => "local",
            Self::VERBOSE => "verbose",
            Self::SORT => "sort",
            Self::PREFER => "prefer",
        }
    }
}

/// A list of `NAME=value`, or the object that older clients send.
struct Variables(Environment);

impl Described for Variables {
    fn schema(book: &mut Book) -> Value {
        Vec::<String>::schema(book)
    }

    fn blank(version: Version) -> Data {
        Vec::<String>::blank(version)
    }
}

impl Taken for Variables {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        let entries = match value {
            Value::Object(fields) => {
                let entry = |(name, value): (&String, &Value)| {
                    let entry = format!("{name}={}", String::take(value, reading)?);
                    String::take(&entry.into(), reading)
                };
                fields.iter().map(entry).collect::<Result<_, _>>()?
            }
            _ => Vec::<String>::take(value, reading)?,
        };
        if entries.iter().any(|entry| !entry.contains('=')) {
            reading.warn("an entry that is not NAME=value is ignored");
        }
        Ok(Self(entries.iter().filter_map(|entry| entry.split_once('=')).collect()))
    }
}
