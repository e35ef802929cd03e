//! One parser and one printer for each of Slurm's grammars.
//!
//! Decoding upholds the same limits as parsing, because clients send these values already parsed.

mod array;
mod binding;
mod capacity;
mod constraint;
mod counts;
mod dependency;
mod distribution;
mod duration;
mod error;
mod export;
mod file_pattern;
mod gpu_clocks;
mod gres;
mod gres_bind;
mod hostlist;
mod job_ref;
mod licence;
mod mail;
mod memory;
mod moment;
mod node_count;
mod plain;
mod profile;
mod sampling;
mod signal;
mod signal_words;
mod task_set;
mod time_format;
mod tokens;

pub use array::ArraySpec;
pub use binding::{
    BindError, BindForm, BindList, BindUnit, CpuBind, CpuBindKind, MAX_BIND_LIST, MAX_BIND_PLACES, MemBind,
    MemBindKind, mask_digits,
};
pub use capacity::Capacity;
pub use constraint::{Constraint, FeatureExpr, MAX_CONSTRAINT_DEPTH, MAX_CONSTRAINT_LENGTH};
pub use counts::RepeatedCounts;
pub use dependency::{Dependencies, Dependency, DependencyKind, Join, MAX_DEPENDENCIES};
pub use distribution::{CpuDistribution, Distribution, NodeDistribution, Packing};
pub use duration::{Compact, Padded, TimeLimit, parse_duration};
pub use error::GrammarError;
pub use export::{Export, ExportBase};
pub use file_pattern::{PatternScope, PatternValues, expand_file_pattern, file_pattern_scope};
pub use gpu_clocks::{ClockSpeed, GpuClocks};
pub use gres::{Gres, GresList};
pub use gres_bind::{GresBind, GresBindKind, TresBind};
pub use hostlist::{HostList, MAX_HOST_NAME, MAX_HOSTS, host_order};
pub use job_ref::JobRef;
pub use licence::Licences;
pub use mail::MailTypes;
pub use memory::Megabytes;
pub use moment::{parse_moment, parse_moment_of_today};
pub use node_count::NodeCount;
pub use plain::{items, names, without_bom};
pub use profile::Profile;
pub use sampling::SamplingIntervals;
pub use signal::{Signal, WarningSignal, WarningTarget};
pub use task_set::{MAX_TASK_INDEX, TaskSet};
pub use time_format::{TimeFormat, local_zone};
pub use tokens::scaled_number;
