//! What `srun` is asked to run: one part for each component, complete before the controller is asked anything.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use nix::unistd::{AccessFlags, access};
use sluice_config::Settings;
use sluice_model::message::broadcast::Delivery;
use sluice_model::message::launch::Programs;
use sluice_model::{Cause, JobRequest, Text, component_variable, describes_job};

use super::multi_prog::MultiProg;
use super::step::Granted;
use crate::console::Failure;
use crate::job_options::{Command, Destination, JobOptions, Parser, Segment, Source, StepOptions};
use crate::sbcast;

/// A component's options and command, as they were given.
pub struct Asked {
    /// The component's place in its job.
    offset: usize,
    pub options: JobOptions,
    operands: Vec<OsString>,
}

pub struct Part {
    pub offset: usize,
    pub options: JobOptions,
    pub request: JobRequest,
    /// The program first, or else the file of `multi_prog`.
    pub arguments: Vec<Text>,
    multi_prog: Option<MultiProg>,
}

/// In order of offset, and never empty.
pub fn parse(args: Vec<OsString>, settings: Option<&Settings>) -> Result<Vec<Asked>, Failure> {
    let parser = Parser::for_site(Command::Srun, settings)?;
    let mut segments = parser.segments(args)?;
    share_commands(&mut segments);
    let count = segments.len();
    let mut parts = BTreeMap::<usize, Asked>::new();
    let (mut previous, mut groups) = (None, None);
    for (position, segment) in segments.into_iter().enumerate() {
        groups = parser.groups(&segment)?.or(groups);
        let before = previous.take();
        for offset in groups.clone().unwrap_or_else(|| vec![position]) {
            let mut options =
                parser.options_after(before.and_then(|offset| parts.get(&offset)).map(|part| &part.options))?;
            parser.apply_environment(&mut options, variables_of(offset, count))?;
            parser.apply(&mut options, Source::CommandLine, segment.options.clone())?;
            if parts.insert(offset, Asked { offset, options, operands: segment.operands.clone() }).is_some() {
                return Err(Failure::fatal("Duplicate het groups in single srun not supported"));
            }
            previous = Some(offset);
        }
    }
    parser.consult_site(parts.values_mut().map(|part| (&mut part.options, &part.operands[..])))?;
    Ok(parts.into_values().collect())
}

/// A component without a command runs the next one's.
fn share_commands(segments: &mut [Segment]) {
    let mut next: &[OsString] = &[];
    for segment in segments.iter_mut().rev() {
        if segment.operands.is_empty() {
            segment.operands = next.to_vec();
        }
        next = &segment.operands;
    }
}

/// In a heterogeneous job a component has its own copies, and the plain names that describe a job are not about it.
/// Several `parts` of a step in a plain job divide its nodes, so none of them is to have them all.
fn variables_of(offset: usize, parts: usize) -> impl Fn(&str) -> Option<OsString> {
    let is_heterogeneous = std::env::var_os(component_variable("SLURM_JOB_ID", offset)).is_some();
    move |name| {
        if !is_heterogeneous && parts > 1 && matches!(name, "SLURM_NNODES" | "SLURM_JOB_NUM_NODES") {
            return None;
        }
        if !is_heterogeneous || matches!(name, "SLURM_JOB_ID" | "SLURM_JOBID") {
            return std::env::var_os(name);
        }
        let is_shared = !describes_job(name.as_bytes()) || SET_BY_SCRIPTS.contains(&name);
        std::env::var_os(component_variable(name, offset)).or_else(|| std::env::var_os(name).filter(|_| is_shared))
    }
}

/// No heterogeneous job sets these under their plain names, so they are the user's.
const SET_BY_SCRIPTS: [&str; 7] = [
    "SLURM_CPU_BIND",
    "SLURM_CPUS_PER_TASK",
    "SLURM_DISTRIBUTION",
    "SLURM_LABELIO",
    "SLURM_MEM_BIND",
    "SLURM_OPEN_MODE",
    "SLURM_UNBUFFEREDIO",
];

impl Asked {
    pub fn check(&self) -> Result<(), Failure> {
        if self.operands.is_empty() && !self.options.test_only {
            return Err(Failure::fatal("No command given to execute."));
        }
        if self.options.step.job.is_none() && self.options.step.relative.is_some() {
            return Err(Failure::fatal("--relative option invalid for job allocation request"));
        }
        if self.options.step.multi_prog && self.options.step.broadcast.is_some() {
            return Err(Failure::error("--bcast copies one program, so it cannot be used with --multi-prog"));
        }
        Ok(())
    }

    pub fn prepare(self, settings: &Settings) -> Result<Part, Failure> {
        let Self { offset, mut options, operands } = self;
        options.check_clusters(settings)?;
        let program = operands.first().map_or(OsStr::new("srun"), OsString::as_os_str);
        let multi_prog = options.step.multi_prog.then(|| MultiProg::read(Path::new(program))).transpose()?;
        if let Some(file) = &multi_prog {
            let tasks = options.tasks_for_ranks(file.tasks());
            file.commands(tasks, &[])?;
        }
        let mut request = options.resolve()?;
        if options.step.job.is_none() && request.resources.nodes.as_ref().is_some_and(|nodes| nodes.max == Some(0)) {
            return Err(options.refused(Cause::InvalidNodeCount.into()));
        }
        options.describe_process(&mut request, settings)?;
        let is_tested = settings.launching.test_exec || std::env::var_os("SLURM_TEST_EXEC").is_some();
        if is_tested && multi_prog.is_none() && !can_execute(program, request.launch.work_dir.as_path()) {
            return Err(Failure::fatal(format_args!("Can not execute {}", program.display())));
        }
        // Within a job, SLURM_JOB_NAME is the job's name and not the step's.
        let is_named = options.name.as_ref().is_some_and(|name| name.is_typed() || options.step.job.is_none());
        if !is_named || request.name.is_empty() {
            request.name = Path::new(program).file_name().unwrap_or(program).into();
        }
        request.launch.command = Some(program.into());
        Ok(Part { offset, options, request, arguments: operands.into_iter().map(Text::from).collect(), multi_prog })
    }
}

impl Part {
    /// `--bcast`: copies the program to the step's nodes.
    pub fn deliver(&self, step: &Granted, settings: &Settings) -> Result<Option<Delivery>, Failure> {
        let StepOptions { broadcast: Some(Destination(place)), wishes, .. } = &self.options.step else {
            return Ok(None);
        };
        let copy = |program| {
            let work_dir = &self.request.launch.work_dir;
            sbcast::deliver(settings, wishes, program, place.as_ref(), work_dir, &step.grant, &step.addresses)
        };
        self.arguments.first().map(copy).transpose()
    }

    pub fn programs(&self, tasks: u32) -> Result<Programs, Failure> {
        match &self.multi_prog {
            Some(file) => file.commands(tasks, self.arguments.get(1..).unwrap_or_default()).map(Programs::ByRank),
            None => Ok(Programs::Same(self.arguments.clone())),
        }
    }
}

fn can_execute(program: &OsStr, work_dir: &Path) -> bool {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&search).chain([work_dir.to_owned()]).map(|folder| folder.join(program));
    places.any(|path| path.is_file() && access(&path, AccessFlags::X_OK).is_ok())
}
