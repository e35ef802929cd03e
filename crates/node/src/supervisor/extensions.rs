//! What a site adds to a step: its PAM session, its SPANK plugins and its container.
//!
//! Whatever goes wrong in them is told by the tasks' own processes, as only those have the user's standard error.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use nix::sys::signal::{SigSet, SigmaskHow, Signal, raise};
use sluice_model::{Environment, Exit, Text};
use sluice_spank::{Context, Hook, Job, Level, Stack, Task, scene};

use super::container::Container;
use super::pam::Session;
use super::step::Step;
use crate::launcher::{ERROR_PREFIX, Program, complain, share_new_keyring, with_effective_rights};
use crate::system;

const NOTICE_PREFIX: &str = "slurmstepd: ";

#[derive(Default)]
pub struct Extensions {
    plugins: Option<Stack>,
    /// Those that the plugins have opened.
    pub descriptors: Vec<i32>,
    session: Option<Session>,
    pub container: Option<Container>,
    /// Why no task is to run.
    failure: OnceLock<String>,
    /// For the user, once a task has ended.
    late_notices: String,
    /// A PAM session, a plugin or a container is in use, so the supervisor ends with the step.
    pub are_in_use: bool,
}

fn open_descriptors() -> Vec<i32> {
    let names: Vec<_> = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten().map(|it| it.path()).collect();
    // One of them was the folder's own.
    names
        .iter()
        .filter(|path| path.read_link().is_ok())
        .filter_map(|path| path.file_name()?.to_str()?.parse().ok())
        .collect()
}

/// Gives those that the hooks have opened. Later hooks can use them, and the user's programs cannot.
fn sealing_descriptors<T>(hooks: impl FnOnce() -> T) -> (T, Vec<i32>) {
    let (before, outcome) = (open_descriptors(), hooks());
    let opened: Vec<_> = open_descriptors().into_iter().filter(|it| !before.contains(it)).collect();
    opened.iter().copied().for_each(system::close_on_exec);
    (outcome, opened)
}

/// Or no signal would reach the processes that the hooks start.
fn with_signals<T>(hooks: impl FnOnce() -> T) -> T {
    let usual = SigSet::from(Signal::SIGPIPE).thread_swap_mask(SigmaskHow::SIG_SETMASK);
    let outcome = hooks();
    // A task may have ended unnoticed meanwhile.
    _ = usual.and_then(|mask| mask.thread_set_mask()).and_then(|()| raise(Signal::SIGCHLD));
    outcome
}

/// The lines for the user.
fn notices(said: &[(Level, String)]) -> String {
    let prefix = |level| if level == Level::Error { ERROR_PREFIX } else { NOTICE_PREFIX };
    said.iter()
        .filter(|(level, _)| *level <= Level::Notice)
        .map(|(level, line)| format!("{}{line}\n", prefix(*level)))
        .collect()
}

impl Step<'_> {
    /// Before the first task is started. The error is the node's fault.
    pub(super) fn extend(
        &mut self,
        job: impl FnOnce() -> Job,
        environment: &mut Environment,
        bundle: Option<&Text>,
        work_dir: &Path,
    ) -> Result<(), String> {
        let (site, mut failure) = (self.site, None);
        let loaded = site.plugstack.load(Context::Remote);
        if site.uses_pam || !matches!(loaded, Ok(None)) {
            self.extensions.are_in_use = true;
            share_new_keyring();
        }
        if site.uses_pam {
            self.extensions.session =
                Session::open(&self.user.name).map_err(|it| failure = Some(format!("UsePAM: {it}"))).ok();
        }
        if let Some(bundle) = bundle {
            self.extensions.are_in_use = true;
            environment.set_text("SLURM_CONTAINER", bundle.clone());
            match &site.oci {
                Some(runtime) => self.extensions.container = Some(Container::new(self, runtime, bundle, environment)?),
                None => {
                    scene().say(Level::Notice, "this node has no oci.conf, so --container starts no container".into())
                }
            }
        }
        if let Some(plugins) = loaded?.filter(|_| failure.is_none()) {
            scene().job = Some(job());
            scene().environment = environment.clone();
            let (begun, opened) = sealing_descriptors(|| with_signals(|| self.begin(&plugins, environment, work_dir)));
            (failure, *environment) = (begun.err(), scene().environment.clone());
            self.extensions.descriptors = opened;
            self.extensions.plugins = Some(plugins);
        }
        if let Some(failure) = failure {
            self.uplink.complain(&failure);
            _ = self.extensions.failure.set(failure);
        }
        Ok(())
    }

    fn begin(&self, plugins: &Stack, environment: &Environment, work_dir: &Path) -> Result<(), String> {
        plugins.call(Hook::Init)?;
        plugins.inherit_options(environment)?;
        plugins.call(Hook::InitPostOpt)?;
        let called = with_effective_rights(self.user, || {
            // The tasks say so, if it cannot be entered.
            _ = std::env::set_current_dir(work_dir);
            plugins.call(Hook::UserInit)
        });
        std::env::set_current_dir(self.folder)
            .and(called)
            .map_err(|error| format!("cannot act as the user: {error}"))?
    }

    /// The new process waits at its gate meanwhile, and tells what was said before its start.
    pub(super) fn note_fork(&mut self, local_id: usize, pid: i32) {
        if self.extensions.are_in_use {
            self.log_for_plugins();
            scene()
                .job
                .iter_mut()
                .filter_map(|job| job.local_tasks.get_mut(local_id))
                .for_each(|task| task.pid = Some(pid));
            if !self.call_plugins(Hook::TaskPostFork, Some((local_id, None))) {
                system::signal_child(pid, sluice_model::grammar::Signal::KILL);
            }
        }
    }

    pub(super) fn note_task_exit(&mut self, local_id: usize, exit: Exit) {
        self.call_plugins(Hook::TaskExit, Some((local_id, Some(exit.wait_status()))));
        std::mem::take(&mut self.extensions.late_notices).lines().for_each(|line| {
            self.remark(line.trim_start_matches(ERROR_PREFIX).trim_start_matches(NOTICE_PREFIX).as_bytes())
        });
    }

    pub(super) fn end_extensions(&mut self) {
        self.call_plugins(Hook::Exit, None);
        self.extensions.session = None;
    }

    /// With the task's local id and its status. Says whether the required plugins have succeeded.
    fn call_plugins(&mut self, hook: Hook, task: Option<(usize, Option<i32>)>) -> bool {
        let Some(plugins) = &self.extensions.plugins else { return true };
        let task = task.and_then(|(local_id, status)| Some(Task { status, ..local_task(local_id)? }));
        scene().task = task;
        let called = with_signals(|| plugins.call(hook)).map_err(|failure| scene().say(Level::Error, failure));
        let notices = self.log_for_plugins();
        self.extensions.late_notices += &notices;
        called.is_ok()
    }

    fn log_for_plugins(&mut self) -> String {
        let said = std::mem::take(&mut scene().said);
        said.iter().for_each(|(_, line)| self.uplink.complain(line));
        notices(&said)
    }
}

fn local_task(local_id: usize) -> Option<Task> {
    scene().job.as_ref()?.local_tasks.get(local_id).copied()
}

/// These run in a task's own process, in this order.
impl Extensions {
    pub fn has_plugins(&self) -> bool {
        self.plugins.is_some()
    }

    pub fn while_privileged(&self, local_id: usize) {
        let Some((plugins, task)) = self.plugins.as_ref().zip(local_task(local_id)) else { return };
        let mut seen = scene();
        seen.task = Some(Task { pid: Some(std::process::id().cast_signed()), ..task });
        seen.environment.extend([("SLURM_PROCID", task.rank.to_string()), ("SLURM_LOCALID", local_id.to_string())]);
        drop(seen);
        if self.failure.get().is_none() {
            _ = sealing_descriptors(|| plugins.call(Hook::TaskInitPrivileged))
                .0
                .map_err(|failure| self.failure.set(failure));
        }
    }

    /// Takes up what the plugins have set. The error is the code to exit with.
    pub fn as_user(&self, environment: &mut Environment) -> Result<(), u8> {
        if self.has_plugins() {
            *environment = scene().environment.clone();
        }
        self.tell(self.failure.get().cloned().map_or(Ok(()), Err))
    }

    fn tell(&self, outcome: Result<(), String>) -> Result<(), u8> {
        if self.are_in_use {
            _ = io::stderr().write_all(notices(&std::mem::take(&mut scene().said)).as_bytes());
        }
        outcome.map_err(complain).or(Err(1))
    }

    pub fn exec(&self, mut program: Program, rank: u32) -> u8 {
        program.settle_in();
        let mut arguments = Vec::new();
        if let Some(plugins) = &self.plugins {
            scene().environment = std::mem::take(&mut program.environment);
            if let Err(code) = self.tell(plugins.call(Hook::TaskInit)) {
                return code;
            }
            program.environment = std::mem::take(&mut scene().environment);
            arguments = std::mem::take(&mut scene().wrapper);
        }
        arguments.extend_from_slice(program.arguments);
        let program =
            Program { file: arguments.first().map_or(program.file, Text::as_path), arguments: &arguments, ..program };
        match &self.container {
            Some(container) => container.run(program, rank).unwrap_or_else(|cause| {
                complain(format_args!("cannot start the container: {cause}"));
                1
            }),
            None => program.exec_where_settled(),
        }
    }
}
