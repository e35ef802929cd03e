//! `srun`: runs a program as a step, of the job that it is called in or of one that it makes and ends itself.

mod environment;
mod fit;
mod multi_prog;
mod part;
mod scripts;
mod step;

use std::ffi::OsString;
use std::process::ExitCode;

use sluice_config::Settings;
use sluice_model::grammar::{JobRef, RepeatedCounts};
use sluice_model::message::broadcast::Delivery;
use sluice_model::message::{JobView, SubmissionKind, Watch};
use sluice_model::{Exit, Job, Name, Run, StepRequest, StepRole};
use sluice_mpi::Protocol;
use sluice_protocol::{Client, Events};

use self::part::Part;
use crate::allocation;
use crate::console::{self, Failure};
use crate::getopt::Applied;
use crate::job_options::{JobOptions, with_status_from};
use crate::tasks::{Component, StepOptions, StepPlan, TaskOptions};
use crate::x11::Forwarding;

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("srun", |_| match run(args) {
        Ok(Exit::SUCCESS) => Ok(()),
        Ok(exit) => Err(Failure::silent(exit.shell_status())),
        Err(failure) => Err(with_status_from("SLURM_EXIT_ERROR", failure)),
    })
}

fn run(args: Vec<OsString>) -> Result<Exit, Failure> {
    let settings = console::settings();
    let asked = part::parse(args, settings.as_ref().ok())?;
    asked.iter().try_for_each(part::Asked::check)?;
    let mut settings = settings?;
    let parts = asked.into_iter().map(|asked| asked.prepare(&settings)).collect::<Result<Vec<_>, _>>()?;
    let Some(Part { options, .. }) = parts.last() else { return Ok(Exit::SUCCESS) };
    settings.message_timeout = options.step.message_timeout.unwrap_or(settings.message_timeout);
    let mut client = Client::new(&settings);
    if options.test_only {
        options.forecast(&mut client, parts.iter().map(|part| part.request.clone()).collect())?;
        return Ok(Exit::SUCCESS);
    }
    if options.step.job.is_some() {
        // A job inherits `SLURM_JWT`, and may well outlast it.
        client.present(None);
    }
    let steps = parts.iter().map(|part| part.options.step_request(&part.request)).collect::<Result<_, _>>()?;
    let step_options = step_options(options, &settings)?;
    let launch = Launch { parts: &parts, options, step_options, settings, client };
    match &options.step.job {
        Some(id) => launch.within_job(id, steps),
        None => launch.in_new_job(steps),
    }
}

/// All that is known before the controller is asked.
struct Launch<'a> {
    parts: &'a [Part],
    /// The last part's, which has all that was carried over.
    options: &'a JobOptions,
    step_options: StepOptions,
    settings: Settings,
    client: Client,
}

impl Launch<'_> {
    fn in_new_job(mut self, steps: Vec<StepRequest>) -> Result<Exit, Failure> {
        if self.parts.iter().enumerate().any(|(position, part)| part.offset != position) {
            return Err(Failure::fatal("--het-group expected to be used within an HetJob allocation"));
        }
        let requests = self.parts.iter().map(|part| part.request.clone()).collect();
        let mut granted = allocation::obtain(&mut self.client, requests, SubmissionKind::Attended, self.options)?;
        granted.await_prologs(&mut self.client, self.options)?;
        let ended = self.run(&granted.jobs, steps, Some(granted.events));
        allocation::finish(&mut self.client, granted.id, *ended.as_ref().unwrap_or(&Exit::Code(1)));
        ended
    }

    fn within_job(mut self, id: &JobRef, steps: Vec<StepRequest>) -> Result<Exit, Failure> {
        let jobs = allocation::look_up(&mut self.client, id)?;
        self.check_offsets(&jobs)?;
        self.run(&jobs, steps, None)
    }

    /// Parts that name no component may share a plain job.
    fn check_offsets(&self, jobs: &[JobView]) -> Applied {
        let component = jobs.first().and_then(|view| view.job.component);
        if component.is_none() && self.parts.iter().all(|part| part.options.step.groups.is_none()) {
            return Ok(());
        }
        let highest = component.map_or(0, |component| component.count.saturating_sub(1)) as usize;
        match (self.parts.first(), self.parts.last()) {
            (Some(Part { offset, .. }), _) if *offset > highest => Err(Failure::error(format_args!(
                "Requested het-group offset exceeds highest hetjob index ({offset} > {highest})"
            ))),
            (_, Some(Part { offset, .. })) if *offset > highest => Err(Failure::error(format_args!(
                "Attempt to run a job step with het group value of {offset}, but the job allocation has maximum value \
                 of {highest}"
            ))),
            _ if self.parts.len() > 1 && !self.settings.launching.het_steps => Err(Failure::fatal(
                "Steps that span multiple components of a heterogeneous job are not currently supported",
            )),
            _ => Ok(()),
        }
    }

    fn job_of<'j>(part: &Part, jobs: &'j [JobView]) -> Result<&'j JobView, Failure> {
        let is_its = |view: &&JobView| view.job.component.is_none_or(|own| own.offset as usize == part.offset);
        let gone = || Failure::error(format_args!("component {} of the job has ended", part.offset));
        jobs.iter().find(is_its).ok_or_else(gone)
    }

    /// `attendance` is that of a job that was made for this step.
    fn run(&mut self, jobs: &[JobView], steps: Vec<StepRequest>, attendance: Option<Events>) -> Result<Exit, Failure> {
        let views = self.parts.iter().map(|part| Self::job_of(part, jobs)).collect::<Result<Vec<_>, _>>()?;
        if self.options.verbosity > 0 {
            views.iter().for_each(|view| describe_job(&view.job));
        }
        let shares_job = self.parts.len() > 1 && jobs.len() == 1;
        let (mut components, mut watches) = (Vec::new(), Vec::new());
        let (mut number, mut taken) = (None, Vec::<Name>::new());
        let mut seen = sluice_spank::Job { arguments: self.parts[0].arguments.clone(), ..Default::default() };
        for (position, ((part, view), mut step)) in self.parts.iter().zip(&views).zip(steps).enumerate() {
            if shares_job {
                fit::keep_apart(&mut step, &view.job, &taken, &self.parts[position + 1..], &part.options)?;
            }
            let fit = if attendance.is_some() { fit::whole_job } else { fit::within_job };
            let job = fit::as_step_sees(&view.job, &step, &mut self.client, &part.options)?;
            let mut step = fit(step, &job, &part.options)?;
            step.role = match (number, shares_job) {
                (None, false) => step.role,
                (Some(number), false) => StepRole::Joining(number),
                (None, true) => StepRole::FirstPart,
                (Some(number), true) => StepRole::LaterPart(number, position as u32),
            };
            let programs = part.programs(step.resources.tasks.unwrap_or(1))?;
            let mut environment = environment::of_tasks(part, view, jobs, &self.settings);
            if let Some(protocol) = self.step_options.mpi {
                environment.set("SLURM_MPI_TYPE", protocol);
            }
            if jobs.len() > 1 {
                environment.set("SLURM_JOB_CPUS_PER_NODE", environment::cpus_per_node(views.iter().copied()));
            }
            let granted = step::create(&mut self.client, view.job.id, step, &part.options)?;
            number = granted.id.number.numbered();
            self.options.hooks.submitted(part.offset as u32, view.job.id, Some(granted.id.number));
            add_part(&mut seen, &view.job, &granted);
            // The step lasts while a later part waits for room, and ends at once if this process is killed.
            if attendance.is_none() || self.parts.len() > 1 {
                watches.push(self.client.watch(Watch::Attend(view.job.id, Some(granted.id.number))));
            }
            if shares_job {
                taken.extend(granted.layout.nodes.iter().map(|share| share.node.clone()));
            }
            let delivery = part.deliver(&granted, &self.settings)?;
            components.push(Component {
                grant: granted.grant,
                addresses: granted.addresses,
                programs,
                environment,
                work_dir: part.request.launch.work_dir.clone(),
                inherited: (*part.request.launch.inherited).clone(),
                job_name: view.job.request().name.clone(),
                array_task: view.array.as_ref().map(|array| array.id).zip(view.job.array_task()),
                options: task_options(part, &view.job, delivery),
            });
        }
        let tasks =
            self.parts.iter().map(|part| &part.options).zip(components.iter_mut().map(|it| &mut it.environment));
        self.options.hooks.before_launch(|| seen, tasks)?;
        let options = std::mem::take(&mut self.step_options);
        scripts::run_step(StepPlan { settings: self.settings.clone(), components, options }, attendance, &self.parts[0])
    }
}

/// To the step as SPANK plugins see it.
fn add_part(seen: &mut sluice_spank::Job, job: &Job, granted: &step::Granted) {
    if seen.step.replace(granted.id.number).is_none() {
        (seen.id, seen.owner) = (job.id, Some((job.owner().uid, job.owner().gid)));
        seen.array_task = job.array.as_ref().map(|part| part.array).zip(job.array_task());
    }
    seen.nodes += granted.layout.nodes.len() as u32;
    seen.tasks += granted.layout.nodes.iter().map(|share| share.tasks.len() as u32).sum::<u32>();
}

fn describe_job(job: &Job) {
    if let Some(Run { allocation, .. }) = job.run() {
        let cpus = RepeatedCounts(allocation.nodes.iter().map(|share| share.usable_cpus).collect());
        let (id, count, nodes) = (job.id, allocation.nodes.len(), allocation.host_list());
        console::info(format_args!("jobid {id}: nodes({count}):`{nodes}', cpu counts: {cpus}"));
    }
}

fn task_options(Part { options, request, .. }: &Part, job: &Job, delivery: Option<Delivery>) -> TaskOptions {
    let (step, launch) = (&options.step, &request.launch);
    TaskOptions {
        input: launch.stdin.clone(),
        output: launch.stdout.clone(),
        error: launch.stderr.clone(),
        open_mode: launch.open_mode,
        label: step.label,
        unbuffered: step.unbuffered,
        preserve_env: step.preserve_env,
        wait_for_children: step.wait_for_children,
        binding: options.binding(&request.resources),
        delivery,
        scripts: step.task_scripts.clone(),
        sampling_interval: launch.sampling_interval,
        container: request
            .extras()
            .container
            .clone()
            .or_else(|| job.request().extras().container.clone().filter(|_| step.interactive)),
        profile: request.extras().profile.or(job.request().extras().profile),
    }
}

fn step_options(options: &JobOptions, settings: &Settings) -> Result<StepOptions, Failure> {
    let step = &options.step;
    let default =
        if step.external_launcher || step.interactive { "none" } else { settings.launching.mpi_default.name() };
    let mpi = Protocol::named(step.mpi.as_deref().unwrap_or(default)).map_err(Failure::error)?;
    let x11 = match options.x11 {
        Some(nodes) => Some(Forwarding::prepare(settings, nodes)?),
        None => step.job.as_ref().and_then(|_| Forwarding::inherited(settings)),
    };
    Ok(StepOptions {
        kill_on_bad_exit: step.kill_on_bad_exit,
        oom_kill_step: options.oom_kill_step(),
        wait: step.wait,
        quiet: options.quiet,
        verbose: options.verbosity > 0,
        interrupt: step.interrupt,
        terminal: step.terminal,
        tree_width: step.tree_width,
        no_kill: step.no_kill,
        mpi,
        x11,
    })
}
