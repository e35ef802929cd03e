//! The options of `sbatch`, `salloc` and `srun`: one table, and one resolver that turns them into a request.
//!
//! A command applies its sources from the weakest to the strongest: script, environment, command line. The later
//! value of an option wins; what concerns several options is settled afterwards, by [`JobOptions::resolve`].

mod binding;
mod components;
mod export;
mod filter;
mod gres;
mod hooks;
mod host_file;
mod process;
mod resolve;
mod step;
mod submit;
mod table;
#[cfg(test)]
mod tests;
mod user_defaults;
mod values;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::rc::Rc;
use std::time::Duration;

use components::Given;
pub use components::Segment;
use gres::GresOptions;
pub use gres::gres_help;
use hooks::Hooks;
pub use hooks::say_for_script;
use nix::sys::signal::Signal;
pub use resolve::{distinct_hosts, is_arbitrary};
use sluice_model::grammar::{CpuBind, Export, JobRef, Megabytes, MemBind, NodeCount};
use sluice_model::message::binding::BindHint;
use sluice_model::message::launch::TaskScripts;
use sluice_model::message::x11::X11Nodes;
use sluice_model::{Gid, JobRequest, ProcessLimit, ResourceRequest, SetAside, Sharing, Support, Text, Uid};
pub use submit::with_status_from;

use crate::console::{self, Failure};
use crate::getopt::{Applied, Opt, Table, Value};
use crate::sbcast::Wishes;
use crate::tasks::{Interrupt, Terminal};

/// The exit status for an option that is unknown, or whose value is not in its grammar.
const BAD_OPTION: u8 = 255;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Command {
    #[default]
    Sbatch,
    Salloc,
    Srun,
}

impl Command {
    pub fn name(self) -> &'static str {
        ["sbatch", "salloc", "srun"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    Script,
    Environment,
    #[default]
    CommandLine,
}

/// A value whose source matters, because what a user typed outranks what a job left in the environment.
#[derive(Clone, Copy, Debug)]
pub struct Sourced<T> {
    pub value: T,
    source: Source,
}

impl<T> Sourced<T> {
    pub fn is_typed(&self) -> bool {
        self.source != Source::Environment
    }

    fn map<U>(self, change: impl FnOnce(T) -> U) -> Sourced<U> {
        Sourced { value: change(self.value), source: self.source }
    }
}

/// Values that Slurm's controller judges, so that a bad one fails the submission rather than the option.
#[derive(Debug, Default)]
struct Unparsed {
    array: Option<Value>,
    dependencies: Option<Value>,
    constraint: Option<Value>,
    prefer: Option<Value>,
    licences: Option<Value>,
    node_list: Option<Value>,
    node_file: Option<Value>,
    exclude: Option<Value>,
}

/// Everything that the options of the three commands can say.
#[derive(Debug, Default)]
pub struct JobOptions {
    pub command: Command,
    /// Of the option that is being applied.
    source: Source,
    /// For `-v`, by name.
    given: BTreeMap<&'static str, Option<Value>>,
    /// In order.
    history: Vec<Given>,
    pub hooks: Rc<Hooks>,
    /// The variables of the plugins' options that only some components have, or that they differ in.
    plugin_variables: Vec<(String, Option<Text>)>,

    /// The parts that one option decides alone.
    pub request: JobRequest,
    resources: ResourceRequest,
    unparsed: Unparsed,
    pub name: Option<Sourced<Text>>,
    pub nodes: Option<Sourced<NodeCount>>,
    tasks: Option<Sourced<u32>>,
    tasks_per_node: Option<Sourced<u32>>,
    pub cpus_per_task: Option<Sourced<u32>>,
    tres_cpus_per_task: Option<Sourced<u32>>,
    tasks_per_core: Option<Sourced<u32>>,
    threads_per_core: Option<Sourced<u32>>,
    /// `-B`
    node_shape: Option<Sourced<()>>,
    hint: Option<Sourced<BindHint>>,
    cpu_bind: Option<Sourced<CpuBind>>,
    memory_bind: Option<MemBind>,
    memory_per_node: Option<Sourced<Megabytes>>,
    memory_per_cpu: Option<Sourced<Megabytes>>,
    gres: GresOptions,
    exclusive: Option<Sourced<Sharing>>,
    oversubscribe: Option<Sourced<Sharing>>,
    core_spec: Option<Sourced<SetAside>>,
    thread_spec: Option<Sourced<SetAside>>,

    pub directory: Option<Text>,
    pub export: Option<Export>,
    propagate: Option<Vec<ProcessLimit>>,
    pub clusters: Option<Value>,
    pub test_only: bool,
    pub quiet: bool,
    pub verbosity: u32,
    pub immediate: Option<Duration>,
    pub x11: Option<X11Nodes>,
    pub batch: BatchOptions,
    pub allocation: AllocationOptions,
    pub step: StepOptions,
}

/// What only `salloc` takes.
#[derive(Debug, Default)]
pub struct AllocationOptions {
    pub no_shell: bool,
    pub bell: Bell,
    /// For the command, when the allocation is revoked.
    pub kill_signal: Option<Signal>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bell {
    #[default]
    AfterLongWait,
    Always,
    Never,
}

/// What only `sbatch` takes.
#[derive(Debug, Default)]
pub struct BatchOptions {
    pub wrap: Option<Text>,
    pub export_file: Option<Value>,
    pub ignore_pbs: bool,
    pub parsable: bool,
    pub wait: bool,
    pub user: Option<Uid>,
    pub group: Option<Gid>,
    /// From `#PBS -W umask=`.
    pub umask: Option<u32>,
}

/// What only `srun` takes.
#[derive(Debug, Default)]
pub struct StepOptions {
    pub job: Option<JobRef>,
    exact: bool,
    whole: bool,
    overlap: Option<Sourced<()>>,
    pub relative: Option<u32>,
    pub label: bool,
    pub unbuffered: bool,
    pub preserve_env: bool,
    pub kill_on_bad_exit: Option<bool>,
    /// Zero waits for ever.
    pub wait: Option<Duration>,
    pub message_timeout: Option<Duration>,
    pub interrupt: Interrupt,
    /// `--het-group`, in ascending order.
    pub groups: Option<Vec<usize>>,
    pub multi_prog: bool,
    pub terminal: Option<Terminal>,
    pub interactive: bool,
    pub external_launcher: bool,
    pub wait_for_children: bool,
    pub prolog: Option<Text>,
    pub epilog: Option<Text>,
    pub task_scripts: TaskScripts,
    pub mpi: Option<Value>,
    pub tree_width: Option<u32>,
    pub no_kill: bool,
    pub broadcast: Option<Destination>,
    pub wishes: Wishes,
}

/// Where `--bcast` puts the program, if it says.
#[derive(Debug)]
pub struct Destination(pub Option<Text>);

/// The rows of the table that one command takes.
pub struct Parser {
    command: Command,
    rows: Vec<Opt<JobOptions>>,
    hooks: Rc<Hooks>,
}

impl Parser {
    pub fn new(command: Command) -> Self {
        Self { command, rows: table::rows(command), hooks: Rc::default() }
    }

    fn table(&self) -> Table<'_, JobOptions> {
        let (operands, summary) = match self.command {
            Command::Sbatch => ("[SCRIPT [ARGUMENT...]]", "Queue a script, from a file or standard input."),
            Command::Salloc => ("[COMMAND [ARGUMENT...]]", "Get nodes, and run a command or a shell."),
            Command::Srun => ("PROGRAM [ARGUMENT...]", "Run a program as tasks, in this job or a new one."),
        };
        Table::new(self.command.name(), operands, summary, &self.rows).stop_at_operand().syntax_status(BAD_OPTION)
    }

    pub fn listing(&self) -> crate::getopt::Listing {
        self.table().listing()
    }

    pub fn no_options(&self) -> JobOptions {
        JobOptions { command: self.command, hooks: self.hooks.clone(), ..JobOptions::default() }
    }

    fn row_named(&self, name: &str) -> Option<&Opt<JobOptions>> {
        self.rows.iter().find(|row| row.about.long_names().any(|its| its == name))
    }

    /// For each of `srun`'s variables that is set and that this command has an option for, that option.
    pub fn words_for_variables(&self, lookup: impl Fn(&str) -> Option<OsString>) -> Vec<OsString> {
        let word = |row: Opt<JobOptions>| {
            let value = Value::from(row.about.variables.split_ascii_whitespace().filter_map(&lookup).next_back()?);
            let mut word = OsString::from(self.row_named(components::bare_name(&row))?.about.name());
            match row.about.argument {
                crate::getopt::Argument::None if !value.is_on() => return None,
                crate::getopt::Argument::Required(_) | crate::getopt::Argument::Optional(_) if !value.is_empty() => {
                    word.extend(["=".as_ref(), value.as_os_str()]);
                }
                _ => {}
            }
            Some(word)
        };
        table::rows(Command::Srun).into_iter().filter_map(word).collect()
    }

    pub fn apply_environment(&self, options: &mut JobOptions, lookup: impl Fn(&str) -> Option<OsString>) -> Applied {
        options.source = Source::Environment;
        for row in &self.rows {
            for name in row.about.variables.split_ascii_whitespace() {
                let Some(value) = lookup(name).map(Value::from) else { continue };
                // The one variable that stands for only a part of its option's value.
                if name.ends_with("_WAIT4SWITCH") {
                    options.set_switch_wait(&value)?;
                    continue;
                }
                row.apply_variable(options, &value)?;
                options.note(row, Some(value));
            }
        }
        Ok(())
    }

    /// Returns the first operand and all that follows it.
    pub fn apply(
        &self,
        options: &mut JobOptions,
        source: Source,
        words: Vec<OsString>,
    ) -> Result<Vec<OsString>, Failure> {
        options.source = source;
        self.table().scan(words, |row, value| {
            row.apply(options, value.as_ref())?;
            options.note(row, value);
            Ok(())
        })
    }

    /// A first look at a command line that will be applied again, so it warns of nothing.
    pub fn preview(&self, segments: &[Segment]) -> Result<JobOptions, Failure> {
        let mut options = self.no_options();
        for segment in segments {
            self.table().scan(segment.options.clone(), |row, value| match row.about.support {
                Support::Unbuilt => Ok(()),
                _ => row.apply(&mut options, value.as_ref()),
            })?;
        }
        Ok(options)
    }
}

impl JobOptions {
    fn sourced<T>(&self, value: T) -> Option<Sourced<T>> {
        Some(Sourced { value, source: self.source })
    }

    /// By its long name.
    pub fn has(&self, option: &str) -> bool {
        self.given.contains_key(option)
    }

    /// A message that `--quiet` holds back.
    pub fn inform(&self, message: impl std::fmt::Display) {
        if !self.quiet {
            console::info(message);
        }
    }

    fn explain_options(&self) {
        const RULE: &str = "-------------------- --------------------";
        let line = |(name, value): (&&str, &Option<Value>)| match (*name, value) {
            ("verbose", _) => format!("{name:20}: {}\n", self.verbosity),
            (_, Some(value)) => format!("{name:20}: {value}\n"),
            (_, None) => format!("{name:20}: set\n"),
        };
        if self.verbosity > 0 {
            let lines: String = self.given.iter().map(line).collect();
            console::info(format_args!("defined options\n{RULE}\n{lines}{RULE}\nend of defined options"));
        }
    }
}
