//! Runs a step's tasks on this node.

use std::io::{self, BufRead, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use nix::pty::openpty;
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use sluice_model::grammar::{PatternScope, PatternValues, TaskSet, file_pattern_scope};
use sluice_model::message::launch::{Route, Stream, TaskEnd, TaskLaunch, WindowSize};
use sluice_model::message::{Grant, StepOutcome};
use sluice_model::{Environment, Exit, StepNumber, StepShare, Text};

use super::helpers;
use super::oom::OomWatch;
use super::script::file_in;
use super::step::{Remarks, Step};
use super::task_scripts::Scripts;
use super::traffic::{Buffering, Traffic, task_end};
use crate::binding::{Binder, Plan, describe_request};
use crate::gres;
use crate::launcher::{Gate, Guest, Launch, Program, Sink, Source, complain};
use crate::relay::{MAX_PIECE, label_lines, label_of};
use crate::system;

struct Tasks<'a> {
    launch: &'a TaskLaunch,
    position: u32,
    environment: Environment,
    traffic: Traffic,
    scripts: Scripts,
    tuning: gres::Tuning,
}

enum Binding<'a> {
    None,
    /// `salloc`'s shell is only kept to these CPUs, like a script.
    Shell(&'a Binder, &'a TaskSet),
    Tasks(Plan<'a>),
}

impl Binding<'_> {
    fn cpus_of(&self, local_id: usize) -> Option<TaskSet> {
        if let Self::Tasks(plan) = self { plan.cpus_of(local_id) } else { None }
    }
}

pub fn run(step: &mut Step, grant: &Grant, position: u32, launch: &TaskLaunch) -> StepOutcome {
    let Some(share) = grant.layout.nodes.get(position as usize) else {
        return StepOutcome::NodeFault("the step has no tasks on this node".into());
    };
    let buffering = if launch.unbuffered || launch.terminal.is_some() { Buffering::None } else { Buffering::Lines };
    let traffic = Traffic::new(buffering, step.site.kill_patience);
    let environment = environment(step, share, position, launch);
    let scripts = Scripts {
        site: step.site.task_scripts.clone(),
        own: launch.scripts.clone(),
        work_dir: launch.work_dir.clone(),
        limits: launch.inherited.limit_variables(),
    };
    let clocks = launch.binding.gpu_clocks.as_deref().or(step.site.default_gpu_clocks.as_ref());
    let tuning = clocks.map(|clocks| step.site.devices.tune(&share.gres, clocks)).unwrap_or_default();
    let mut tasks = Tasks { scripts, launch, position, environment, traffic, tuning };
    step.family.life = launch.life;
    step.oom = OomWatch::new(step.cell, launch.oom_kill_step);
    // One node says why the step ends.
    let chosen = launch.environment.get("SLURM_STEP_KILLED_MSG_NODE_ID").and_then(|id| id.to_string().parse().ok());
    step.owes_explanation = position == chosen.unwrap_or(0);
    step.remarks = match (&launch.stderr, share.tasks.first()) {
        (Route::Nowhere, _) | (_, None) => Remarks::Nowhere,
        (Route::Files(pattern), Some(rank)) => Remarks::File(tasks.file(step, pattern, rank)),
        (Route::Client | Route::ClientForTask(_), Some(_)) => Remarks::Client,
    };
    let is_shared =
        |route: &Route| matches!(route, Route::Files(pattern) if file_pattern_scope(pattern) != PatternScope::Task);
    let gate = |is_needed: bool| {
        (is_needed || is_shared(&launch.stdout) || is_shared(&launch.stderr)).then(Gate::new).transpose()
    };
    let not_launched = |error| TaskEnd::NotLaunched(sluice_model::describe(&error).into());
    let site = step.site;
    let prepared = binding(step, grant, share, launch).and_then(|binding| {
        step.cell.make_room_for(share.tasks.len()).map_err(not_launched)?;
        helpers::start(step, launch, position, &mut tasks.traffic, &mut tasks.environment).map_err(not_launched)?;
        let seen = || seen_by_plugins(grant, share, position, launch);
        step.extend(seen, &mut tasks.environment, launch.container.as_ref(), launch.work_dir.as_path())
            .map_err(|it| TaskEnd::NotLaunched(it.into()))?;
        let cpus_of = |local_id| binding.cpus_of(local_id).unwrap_or_else(|| share.cpus.clone());
        let devices = site.devices.plan(&launch.binding, &share.gres, (0..share.tasks.len() as usize).map(cpus_of));
        Ok((binding, devices, gate(step.extensions.has_plugins()).map_err(not_launched)?))
    });

    let (mut pids, mut ends) = (Vec::new(), Vec::new());
    for (local_id, rank) in share.tasks.iter().enumerate() {
        let started = prepared.as_ref().map_err(TaskEnd::clone).and_then(|(binding, devices, gate)| {
            tasks.start(step, local_id, rank, (binding, devices), gate.as_ref()).map_err(not_launched)
        });
        match started {
            Ok(pid) => pids.push((rank, pid)),
            Err(end) => {
                let end = Ok(end);
                tasks.traffic.note_end(rank, &end);
                ends.push(end);
            }
        }
    }
    drop(prepared);
    step.epilogs = tasks.scripts.epilogs(&tasks.environment, launch.placement.ranks_before);
    step.note_launched(pids);
    step.traffic = Some(tasks.traffic);
    ends.extend(step.watch(None));
    StepOutcome::Exited(ends.iter().map(|end| task_end(end).exit()).max().unwrap_or(Exit::SUCCESS))
}

/// A supervisor is not told of the job's own share, so the step's stands in for it.
fn seen_by_plugins(grant: &Grant, share: &StepShare, position: u32, launch: &TaskLaunch) -> sluice_spank::Job {
    let task =
        |(local_id, rank)| sluice_spank::Task { local_id, rank: launch.placement.rank(rank), ..Default::default() };
    sluice_spank::Job {
        id: grant.step.run.job,
        step: Some(grant.step.number),
        owner: Some((grant.user.uid, grant.user.gid)),
        groups: grant.user.groups.iter().map(|(group, _)| *group).collect(),
        array_task: launch.array_task,
        restarts: launch.environment.get("SLURM_RESTART_COUNT").and_then(|it| it.to_string().parse().ok()).unwrap_or(0),
        arguments: launch.programs.of(share.tasks.first().unwrap_or(0)).to_vec(),
        nodes: launch.placement.all_nodes,
        tasks: launch.placement.all_tasks.try_into().unwrap_or(u32::MAX),
        cpus_per_task: grant.layout.cpus_per_task,
        node: launch.placement.node(position),
        local_tasks: (0..).zip(share.tasks.iter()).map(task).collect(),
        job_share: (share.cpus.clone(), share.memory),
        step_share: (share.cpus.clone(), share.memory),
    }
}

fn binding<'a>(
    step: &Step<'a>,
    grant: &'a Grant,
    share: &'a StepShare,
    launch: &'a TaskLaunch,
) -> Result<Binding<'a>, TaskEnd> {
    match &step.site.binder {
        None => Ok(Binding::None),
        Some(binder) if step.id.number == StepNumber::Interactive => Ok(Binding::Shell(binder, &share.cpus)),
        Some(binder) => {
            let plan = binder.plan(&launch.binding, &grant.layout, share);
            plan.map(Binding::Tasks).map_err(|cause| TaskEnd::Unbindable(cause.into()))
        }
    }
}

fn environment(step: &Step, share: &StepShare, position: u32, launch: &TaskLaunch) -> Environment {
    let mut environment = launch.environment.clone();
    step.describe_node(&mut environment, &launch.inherited);
    environment.set("SLURM_JOB_USER", &step.user.name);
    environment.set("SLURM_JOB_UID", step.user.uid);
    environment.set("SLURM_JOB_GROUP", &step.user.group_name);
    environment.set("SLURM_JOB_GID", step.user.gid);
    environment.set("SLURM_NODEID", launch.placement.node(position));
    environment.set("SLURM_CPUS_ON_NODE", share.cpus.len());
    let ranks: Vec<_> = share.tasks.iter().map(|rank| launch.placement.rank(rank).to_string()).collect();
    environment.set("SLURM_GTIDS", ranks.join(","));
    step.site.devices.describe_step(step.id.number, &share.gres, &mut environment);
    if step.site.binder.is_none() {
        describe_request(&launch.binding, &mut environment);
    }
    if let Some(umask) = launch.inherited.umask {
        environment.set("SLURM_UMASK", format_args!("{umask:04o}"));
    }
    environment
}

impl Tasks<'_> {
    fn start(
        &mut self,
        step: &mut Step,
        local_id: usize,
        rank: u32,
        (binding, devices): (&Binding, &gres::Plan),
        gate: Option<&Gate>,
    ) -> io::Result<i32> {
        let launch = self.launch;
        let (stdin, stdout, stderr) = match launch.terminal.filter(|_| rank == 0) {
            Some(size) => self.terminal(rank, size)?,
            None => self.streams(step, rank)?,
        };
        let (umask, open_mode) = (launch.inherited.umask, launch.open_mode);
        let niceness = step.niceness(&launch.inherited);
        let lent = step.helpers.mpi.as_ref().map(sluice_mpi::Server::door);
        let entrance = step.cell.task_entrance(rank, &devices.denied(local_id))?;
        let extensions = &step.extensions;
        let visit = || extensions.while_privileged(local_id);
        let guest = extensions.has_plugins().then_some(Guest { visit: &visit, descriptors: &extensions.descriptors });
        let launched = Launch { user: step.user, umask, stdin, stdout, stderr, open_mode, gate, lent, entrance, guest }
            .start(|| {
                let mut environment = std::mem::take(&mut self.environment);
                if let Err(code) = extensions.as_user(&mut environment) {
                    return code;
                }
                environment.set("SLURM_PROCID", launch.placement.rank(rank));
                environment.set("SLURM_LOCALID", local_id);
                if local_id == 0 {
                    let _ = io::stderr().write_all(self.tuning.remarks.as_bytes());
                }
                let _ = io::stderr().write_all(devices.describe(local_id, &mut environment).as_bytes());
                match binding {
                    Binding::Tasks(plan) if !plan.apply(local_id, launch.placement.rank(rank), &mut environment) => {
                        return 1;
                    }
                    Binding::Shell(binder, cpus) => binder.confine(cpus),
                    _ => {}
                }
                let mut arguments = launch.programs.of(rank).to_vec();
                if let Some((program, delivery)) = arguments.first_mut().zip(launch.delivery.as_ref()) {
                    *program = delivery.program(step.id, &step.site.node, &mut environment);
                }
                if let Some(Err(error)) =
                    step.helpers.mpi.as_ref().map(|server| server.join(local_id, &mut environment))
                {
                    complain(error);
                    return 1;
                }
                if let Err(code) = self.scripts.run_prologs(&mut environment) {
                    return code;
                }
                let program = Program {
                    file: arguments.first().map_or(Path::new(""), Text::as_path),
                    arguments: &arguments,
                    environment,
                    work_dir: launch.work_dir.as_path(),
                    limits: &launch.inherited.limits,
                    niceness,
                };
                extensions.exec(program, rank)
            })?;
        let pid = launched.pid;
        step.family.add_leader(rank, launched);
        step.note_fork(local_id, pid);
        Ok(pid)
    }

    fn terminal(&mut self, rank: u32, size: WindowSize) -> io::Result<(Source, Sink, Sink)> {
        let pair = openpty(None, None)?;
        system::set_window_size(&pair.master, size)?;
        self.traffic.add_terminal(rank, pair.master)?;
        Ok((Source::Terminal(pair.slave.try_clone()?), Sink::Pipe(pair.slave), Sink::Stdout))
    }

    fn streams(&mut self, step: &mut Step, rank: u32) -> io::Result<(Source, Sink, Sink)> {
        let launch = self.launch;
        let stdin = match &launch.stdin {
            Route::Files(pattern) => Source::File(self.file(step, pattern, rank)),
            route if route.reaches_client(rank) => {
                let (reader, writer) = io::pipe()?;
                self.traffic.add_input(rank, writer.into())?;
                Source::Pipe(reader.into())
            }
            _ => Source::Null,
        };
        let stdout = self.sink(step, &launch.stdout, rank, Stream::Out)?;
        let stderr = match &launch.stderr {
            Route::Files(_) if launch.stderr == launch.stdout => Sink::Stdout,
            route => self.sink(step, route, rank, Stream::Error)?,
        };
        Ok((stdin, stdout, stderr))
    }

    fn sink(&mut self, step: &mut Step, route: &Route, rank: u32, stream: Stream) -> io::Result<Sink> {
        Ok(match route {
            Route::Files(pattern) if self.launch.label => {
                let (path, (reader, writer)) = (self.file(step, pattern, rank), io::pipe()?);
                let (stdin, stdout) = (Source::Pipe(reader.into()), Sink::File(path.clone()));
                let scribe = Launch { umask: self.launch.inherited.umask, stdin, stdout, ..step.launch() };
                let label = label_of(self.launch.placement.rank(rank), self.launch.placement.all_tasks);
                step.family.add_scribe(&scribe.start(|| copy_labelled(&label).is_err().into())?);
                Sink::Filtered(path, writer.into())
            }
            Route::Files(pattern) => Sink::File(self.file(step, pattern, rank)),
            route if route.reaches_client(rank) => {
                let (reader, writer) = match self.launch.unbuffered && stream == Stream::Out {
                    true => unbuffered_pipe()?,
                    false => io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?,
                };
                self.traffic.add_output(rank, stream, reader)?;
                Sink::Pipe(writer)
            }
            _ => Sink::Null,
        })
    }

    fn file(&self, step: &Step, pattern: &Text, rank: u32) -> PathBuf {
        let values = PatternValues {
            job: step.id.run.job,
            array_job: self.launch.array_task.map(|(array, _)| array),
            array_task: self.launch.array_task.map(|(_, index)| index),
            step: Some(step.id.number),
            name: &self.launch.job_name,
            user: &step.user.name,
            host: Some(&step.site.host),
            node_index: Some(self.launch.placement.node(self.position)),
            task: Some(self.launch.placement.rank(rank)),
        };
        file_in(&self.launch.work_dir, pattern, &values)
    }
}

/// A pipe that the C library takes for a terminal, and so does not buffer. It passes bytes unchanged.
fn unbuffered_pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let pair = openpty(None, None)?;
    let mut mode = tcgetattr(&pair.slave)?;
    cfmakeraw(&mut mode);
    tcsetattr(&pair.slave, SetArg::TCSANOW, &mode)?;
    Ok((pair.master, pair.slave))
}

fn copy_labelled(label: &str) -> io::Result<()> {
    let (mut input, mut line, mut labelled) = (io::stdin().lock(), Vec::new(), Vec::new());
    while input.by_ref().take(MAX_PIECE as u64).read_until(b'\n', &mut line)? > 0 {
        label_lines(label, &line, &mut labelled);
        io::stdout().write_all(&labelled)?;
        line.clear();
        labelled.clear();
    }
    Ok(())
}
