//! The jobs that are submitted: what `sbatch` makes of a command line, each with a name and an argument of its own.

use std::ffi::OsString;

use nix::unistd::getuid;
use sluice_config::Settings;
use sluice_model::message::{Submission, SubmissionKind};
use sluice_model::{Gid, Job, Text, Uid};

use crate::console::Failure;
use crate::job_options::{Command, Parser, Source};

const NAME_PREFIX: &str = "sample-";
const SCRIPT: &str = "#!/bin/bash\nset -eu\nmodule load analysis\nanalyse --input \"$1\" --output \"$1.result\"\n";
/// They make about 2 KiB, as a login does.
const VARIABLES: usize = 40;

/// A mixed queue has so many different requests.
const CLASSES: u64 = 5000;
/// Under root, so many other users share the requests. They have no account on this machine.
const USERS: u64 = 1000;
const FIRST_USER: u32 = 2_000_000;
const WIDTHS: [u64; 8] = [1, 1, 1, 1, 2, 4, 16, 64];
const CPUS_PER_NODE: [u64; 5] = [1, 4, 16, 32, 64];
const MEGABYTES_PER_CPU: [u64; 3] = [500, 2000, 4000];
/// A prime, which scatters the classes over the queue.
const STRIDE: u64 = 7919;

/// Jobs take their turns among the requests. Each job, and each task of an array, has a number.
pub struct Workload {
    requests: Vec<(String, Submission)>,
    pub tasks_each: u64,
    other_owners: u64,
}

impl Workload {
    pub fn alike(settings: &Settings, options: &str) -> Result<Self, Failure> {
        Self::new(settings, [options.to_owned()])
    }

    pub fn arrays(settings: &Settings, options: &str, tasks_each: u64) -> Result<Self, Failure> {
        Ok(Self { tasks_each, ..Self::alike(settings, &format!("{options} --array=0-{}", tasks_each - 1))? })
    }

    /// Each holds one whole node, for one to two days.
    pub fn blockers(settings: &Settings, count: u64) -> Result<Self, Failure> {
        const DAY: u64 = 24 * 60;
        let options = |number| format!("--exclusive --mem=0 --time={}", DAY + number);
        Self::new(settings, (0..count.min(DAY)).map(options))
    }

    pub fn mixed(settings: &Settings, count: u64, nodes: u64) -> Result<Self, Failure> {
        let pick = |choices: &[u64], index: u64| choices[index as usize % choices.len()];
        let options = |class: u64| {
            let (width, cpus) = (pick(&WIDTHS, class).min(nodes), pick(&CPUS_PER_NODE, class));
            let (memory, minutes) = (pick(&MEGABYTES_PER_CPU, class), 10 + class * 2 / 7);
            format!("--nodes={width} --cpus-per-task={cpus} --mem-per-cpu={memory} --time={minutes}")
        };
        let classes = count.min(CLASSES);
        let other_owners = if getuid().is_root() { classes.min(USERS) } else { 0 };
        Ok(Self { other_owners, ..Self::new(settings, (0..classes).map(options))? })
    }

    fn new(settings: &Settings, lines: impl IntoIterator<Item = String>) -> Result<Self, Failure> {
        let variable = |number| format!("SITE_VARIABLE_{number}=/opt/software/package-{number}/1.0/bin\0");
        let environment = Text::from((0..VARIABLES).map(variable).collect::<String>());
        let (parser, kind) =
            (Parser::new(Command::Sbatch), SubmissionKind::Batch { script: SCRIPT.into(), environment });
        let request = |line: String| -> Result<(String, Submission), Failure> {
            let mut options = parser.no_options();
            parser.apply(&mut options, Source::CommandLine, line.split(' ').map(OsString::from).collect())?;
            let mut request = options.resolve()?;
            options.describe_process(&mut request, settings)?;
            request.launch.command = Some(request.launch.work_dir.as_path().join("job.sh").into());
            let (kind, components) = (kind.clone(), Vec::new());
            Ok((line, Submission { request, kind, components, immediate: false, as_user: None, as_group: None }))
        };
        Ok(Self { requests: lines.into_iter().map(request).collect::<Result<_, _>>()?, tasks_each: 1, other_owners: 0 })
    }

    pub fn owner_count(&self) -> u64 {
        self.other_owners.max(1)
    }

    /// `None` if all jobs are this process's.
    pub fn any_other_owner(&self) -> Option<Uid> {
        self.other_owner(fastrand::u64(..self.other_owners.max(1)))
    }

    fn other_owner(&self, index: u64) -> Option<Uid> {
        (index < self.other_owners).then(|| Uid(FIRST_USER + index as u32))
    }

    fn class_of(&self, number: u64) -> u64 {
        number * STRIDE % self.requests.len() as u64
    }

    /// For an array, the number is that of its first task.
    pub fn submission(&self, number: u64) -> Box<Submission> {
        let (options, template) = &self.requests[self.class_of(number) as usize];
        let (mut submission, name) = (Box::new(template.clone()), format!("{NAME_PREFIX}{number}"));
        submission.as_user = self.other_owner(self.class_of(number) % USERS);
        submission.as_group = submission.as_user.map(|uid| Gid(uid.0));
        let request = &mut submission.request;
        request.origin.pid = request.origin.pid.wrapping_add(number as u32);
        request.origin.command_line = Some(format!("sbatch -J {name} {options} job.sh {name}").into());
        request.name = name.into();
        request.launch.arguments = vec![request.name.clone()].into();
        submission
    }
}

pub fn number_of(job: &Job) -> Option<u64> {
    let first: u64 = str::from_utf8(&job.request().name).ok()?.strip_prefix(NAME_PREFIX)?.parse().ok()?;
    Some(first + u64::from(job.array_task().unwrap_or(0)))
}
