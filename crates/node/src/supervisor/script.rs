//! Runs a batch script.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use sluice_model::grammar::{PatternValues, Signal, expand_file_pattern};
use sluice_model::message::{BatchLaunch, BatchProgram, StepOutcome};
use sluice_model::{Environment, Exit, Job, OpenMode, StepNumber, Text, User};

use super::family::Family;
use super::login;
use super::oom::OomWatch;
use super::step::{Remarks, Step};
use super::task_scripts::Scripts;
use crate::launcher::{Failure, Gate, Guest, Launch, Program, Sink, Source};

/// Scripts and tools tell by this name that they run as a job.
const SCRIPT_NAME: &str = "slurm_script";
/// Slurm's exit for a job whose files cannot be opened, which users search for as `0:53`.
const FILE_FAILURE: Exit = Exit::Signal(Signal(53));

pub fn run(step: &mut Step, launch: &BatchLaunch, program: &BatchProgram) -> StepOutcome {
    let mut environment = Environment::from_block(&program.environment);
    environment.forget_parent_job();
    if launch.job.request().launch.login_environment {
        let found = login::environment(step);
        if step.is_ending {
            return StepOutcome::Exited(Exit::Signal(Signal::TERM));
        }
        let submitted = match found {
            Ok(found) => std::mem::replace(&mut environment, found),
            Err(error) => {
                step.uplink.complain(format_args!("no login environment for {}: {error}", step.user.name));
                return StepOutcome::NoLoginEnvironment;
            }
        };
        environment.extend(submitted.iter().map(|(name, value)| (name.clone(), value.clone())));
        step.family = Family::new(step.cell);
    }
    describe(step, launch, &mut environment);

    let script = step.folder.join(SCRIPT_NAME);
    let started = write_script(step, &script, &program.script)
        .map_err(|error| format!("cannot write {}: {error}", script.display()))
        .and_then(|()| {
            let seen = seen_by_plugins(&launch.job, step.user, &script);
            let request = launch.job.request();
            step.extend(seen, &mut environment, request.extras().container.as_ref(), request.launch.work_dir.as_path())
        })
        .and_then(|()| {
            start(step, &launch.job, &script, environment).map_err(|error| format!("cannot start the script: {error}"))
        });
    let end = started.map_err(Failure::Node).and_then(|()| {
        step.watch(None).pop().unwrap_or_else(|| Err(Failure::Node("the script's exit status was lost".into())))
    });
    let _ = fs::remove_file(&script);
    match end {
        Ok(end) => StepOutcome::Exited(end.exit()),
        Err(Failure::Node(cause)) => StepOutcome::NodeFault(cause.into()),
        Err(Failure::File(cause)) => {
            step.uplink.complain(cause);
            StepOutcome::Exited(FILE_FAILURE)
        }
    }
}

fn describe(step: &Step, BatchLaunch { job, array, components }: &BatchLaunch, environment: &mut Environment) {
    environment.describe_job(job, array.as_ref(), &step.site.cluster);
    environment.describe_components(components);
    step.describe_node(environment, &job.request().launch.inherited);
    environment.set("ENVIRONMENT", "BATCH");
    environment.set("HOSTNAME", &step.site.node_host);
    environment.extend(["SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS"].map(|name| (name, "0")));
    if let Some(share) = job.run().and_then(|run| run.allocation.nodes.first()) {
        environment.set("SLURM_CPUS_ON_NODE", share.usable_cpus);
        step.site.devices.describe_step(StepNumber::Batch, &share.gres, environment);
    }
}

fn seen_by_plugins(job: &Job, user: &User, script: &Path) -> impl FnOnce() -> sluice_spank::Job {
    move || {
        let allocation = job.run().map(|run| &run.allocation);
        let share =
            allocation.and_then(|it| it.nodes.first()).map(|it| (it.cpus.clone(), it.memory)).unwrap_or_default();
        sluice_spank::Job {
            id: job.id,
            step: Some(StepNumber::Batch),
            owner: Some((user.uid, user.gid)),
            groups: user.groups.iter().map(|(group, _)| *group).collect(),
            array_task: job.array.as_ref().map(|part| part.array).zip(job.array_task()),
            restarts: job.restarts,
            arguments: [script.into()].into_iter().chain(job.request().launch.arguments.iter().cloned()).collect(),
            nodes: allocation.map_or(1, |it| it.nodes.len() as u32),
            tasks: 1,
            cpus_per_task: allocation.map_or(1, |it| it.cpus_per_task),
            node: 0,
            local_tasks: vec![Default::default()],
            job_share: share.clone(),
            step_share: share,
        }
    }
}

fn write_script(step: &Step, path: &Path, script: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(0o700).open(path)?;
    file.write_all(script)?;
    fchown(&file, Some(step.user.uid.0), None)
}

fn start(step: &mut Step, job: &Job, script: &Path, environment: Environment) -> io::Result<()> {
    let request = &job.request().launch;
    let values = PatternValues {
        job: job.id,
        array_job: job.array.as_ref().map(|part| part.array),
        array_task: job.array_task(),
        step: Some(StepNumber::Batch),
        name: &job.request().name,
        user: &step.user.name,
        host: Some(&step.site.host),
        node_index: Some(0),
        task: Some(0),
    };
    let file = |pattern: &Text| match pattern.eq_ignore_ascii_case(b"none") {
        true => "/dev/null".into(),
        false => file_in(&request.work_dir, pattern, &values),
    };
    let default_output = if job.array.is_some() { "slurm-%A_%a.out" } else { "slurm-%j.out" }.into();
    let stdout = file(request.stdout.as_ref().unwrap_or(&default_output));
    let stderr = request.stderr.as_ref().map(file).filter(|stderr| *stderr != stdout);
    step.remarks = Remarks::File(stderr.as_ref().unwrap_or(&stdout).clone());
    step.oom = OomWatch::new(step.cell, request.oom_kill_step.unwrap_or(step.site.oom_kill_step));
    let extensions = &step.extensions;
    let (gate, visit) = (extensions.has_plugins().then(Gate::new).transpose()?, || extensions.while_privileged(0));
    let launch = Launch {
        gate: gate.as_ref(),
        guest: gate.as_ref().map(|_| Guest { visit: &visit, descriptors: &extensions.descriptors }),
        umask: request.inherited.umask,
        stdin: request.stdin.as_ref().map(file).map_or(Source::Null, Source::File),
        stdout: Sink::File(stdout),
        stderr: stderr.map_or(Sink::Stdout, Sink::File),
        open_mode: request.open_mode.unwrap_or(if step.site.append { OpenMode::Append } else { OpenMode::Truncate }),
        ..step.launch()
    };
    let arguments: Vec<_> = [script.into()].into_iter().chain(request.arguments.iter().cloned()).collect();
    let scripts = Scripts {
        site: step.site.task_scripts.clone(),
        own: Default::default(),
        work_dir: request.work_dir.clone(),
        limits: request.inherited.limit_variables(),
    };
    step.epilogs = scripts.epilogs(&environment, 0);
    let mut program = Program {
        file: script,
        arguments: &arguments,
        environment,
        work_dir: request.work_dir.as_path(),
        limits: &request.inherited.limits,
        niceness: step.niceness(&request.inherited),
    };
    let share = job.run().and_then(|run| run.allocation.nodes.first());
    let launched = launch.start(|| {
        if let Some((binder, share)) = step.site.binder.as_ref().zip(share) {
            binder.confine(&share.cpus);
        }
        let prepared =
            extensions.as_user(&mut program.environment).and_then(|()| scripts.run_prologs(&mut program.environment));
        prepared.map_or_else(|code| code, |()| extensions.exec(program, 0))
    })?;
    step.note_fork(0, launched.pid);
    step.note_launched(vec![(0, launched.pid)]);
    step.family.add_leader(0, launched);
    Ok(())
}

pub fn file_in(work_dir: &Text, pattern: &Text, values: &PatternValues) -> PathBuf {
    work_dir.as_path().join(Text::from(expand_file_pattern(pattern, values)).as_path())
}
