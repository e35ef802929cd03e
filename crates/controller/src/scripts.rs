//! `PrologSlurmctld` and `EpilogSlurmctld`. Each has a thread to itself, so a slow one delays only its own job.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use sluice_config::{Programs, Settings};
use sluice_core::ControllerScript;
use sluice_model::derived::ScriptKind;
use sluice_model::{Environment, Exit};
use tokio::sync::mpsc;

use crate::engine::Input;

const STACK_BYTES: usize = 256 << 10;
const FAILURE: Exit = Exit::Code(1);

/// Dropping it kills the scripts. The next controller runs them again.
pub(crate) struct Scripts {
    prolog: Programs,
    epilog: Programs,
    inputs: mpsc::Sender<Input>,
    runtime: tokio::runtime::Handle,
    running: HashMap<ControllerScript, Running>,
    /// With so many entries, those that have ended are dropped.
    tidy_at: usize,
}

struct Running {
    stop: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Scripts {
    /// Call it inside the runtime.
    pub fn new(settings: &Settings, inputs: mpsc::Sender<Input>) -> Self {
        let (prolog, epilog) = (settings.scripts.controller_prolog.clone(), settings.scripts.controller_epilog.clone());
        let runtime = tokio::runtime::Handle::current();
        Self { prolog, epilog, inputs, runtime, running: HashMap::new(), tidy_at: 0 }
    }

    pub fn reconfigure(&mut self, settings: &Settings) {
        self.prolog.clone_from(&settings.scripts.controller_prolog);
        self.epilog.clone_from(&settings.scripts.controller_epilog);
    }

    /// Not if it runs already, as it may when the state was loaded anew.
    pub fn start(&mut self, script: ControllerScript, variables: Environment) {
        if self.running.get(&script).is_some_and(|running| !running.thread.is_finished()) {
            return;
        }
        if self.running.len() >= self.tidy_at {
            self.running.retain(|_, running| !running.thread.is_finished());
            self.tidy_at = self.running.len() * 2;
        }
        let (key, programs) = match script.kind {
            ScriptKind::Prolog => ("PrologSlurmctld", self.prolog.clone()),
            ScriptKind::Epilog => ("EpilogSlurmctld", self.epilog.clone()),
        };
        let complain = move |cause: &dyn std::fmt::Display| tracing::error!("JobId={} {key}: {cause}", script.run.job);
        // The committer must not wait for the engine, and neither may a thread that it joins.
        let (inputs, runtime) = (self.inputs.clone(), self.runtime.clone());
        let report =
            move |exit| drop(runtime.spawn(async move { inputs.send(Input::ScriptEnded(script, exit)).await }));
        let prolog = self.running.remove(&ControllerScript { kind: ScriptKind::Prolog, ..script });
        let stop = Arc::new(AtomicBool::new(false));
        let (is_stopped, report_from_thread) = (stop.clone(), report.clone());
        let started = thread::Builder::new().name("script".into()).stack_size(STACK_BYTES).spawn(move || {
            prolog.into_iter().for_each(Running::kill);
            match sluice_daemon::script::run(&programs, &variables, &is_stopped) {
                Ok(()) => report_from_thread(Exit::SUCCESS),
                Err(_) if is_stopped.load(Ordering::Relaxed) => {}
                Err(failure) => {
                    complain(&failure);
                    report_from_thread(FAILURE);
                }
            }
        });
        match started {
            Ok(thread) => _ = self.running.insert(script, Running { stop, thread }),
            Err(error) => {
                complain(&error);
                report(FAILURE);
            }
        }
    }

    pub fn stop(&self, script: ControllerScript) {
        self.running.get(&script).into_iter().for_each(Running::stop);
    }
}

impl Running {
    fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    fn kill(self) {
        self.stop();
        _ = self.thread.join();
    }
}

impl Drop for Scripts {
    fn drop(&mut self) {
        self.running.values().for_each(Running::stop);
        self.running.drain().for_each(|(_, running)| running.kill());
    }
}
