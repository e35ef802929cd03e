//! What the plugins of this process can see and change.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use sluice_model::grammar::{Megabytes, TaskSet};
use sluice_model::{Environment, Gid, JobId, StepNumber, Text, Uid};

use crate::plugin::Registered;
use crate::{Context, Hook, Level};

/// Lines that nobody has taken yet. Later ones are dropped.
const MOST_SAID: usize = 1000;

#[derive(Default)]
pub struct Scene {
    pub job: Option<Job>,
    /// The one that the hook is about.
    pub task: Option<Task>,
    /// The tasks', on a node.
    pub environment: Environment,
    /// For the prologs and the epilogs, in a command.
    pub control_variables: Environment,
    /// What is to come before the task's command.
    pub wrapper: Vec<Text>,
    /// Without one, what the plugins say is kept in `said`.
    pub listener: Option<fn(Level, &str)>,
    pub said: Vec<(Level, String)>,
    pub(crate) context: Option<Context>,
    pub(crate) hook: Option<Hook>,
    /// A plugin's handle is its place here, counted from 1.
    pub(crate) plugin_names: Vec<String>,
    pub(crate) options: Vec<Registered>,
    /// The arguments of the options that the user has given, by their variables.
    pub(crate) given: BTreeMap<String, Text>,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub id: JobId,
    pub step: Option<StepNumber>,
    pub owner: Option<(Uid, Gid)>,
    pub groups: Vec<Gid>,
    pub array_task: Option<(JobId, u32)>,
    pub restarts: u32,
    pub arguments: Vec<Text>,
    /// Of the step, as is the next.
    pub nodes: u32,
    pub tasks: u32,
    pub cpus_per_task: u32,
    /// The rest is of this node.
    pub node: u32,
    /// In the order of their local ids.
    pub local_tasks: Vec<Task>,
    pub job_share: (TaskSet, Megabytes),
    pub step_share: (TaskSet, Megabytes),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Task {
    pub local_id: u32,
    pub rank: u32,
    pub pid: Option<i32>,
    /// As `waitpid` gives it.
    pub status: Option<i32>,
}

/// It must not be held while a hook runs.
pub fn scene() -> MutexGuard<'static, Scene> {
    static SCENE: LazyLock<Mutex<Scene>> = LazyLock::new(Mutex::default);
    SCENE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Scene {
    pub fn say(&mut self, level: Level, text: String) {
        match self.listener {
            Some(listener) => listener(level, &text),
            None if self.said.len() < MOST_SAID && level <= Level::Info => self.said.push((level, text)),
            None => {}
        }
    }

    /// By which an option reaches the nodes and the job's later steps.
    pub(crate) fn variable(&self, plugin: usize, option: &str) -> String {
        let plugin = self.plugin_names.get(plugin).map_or("", String::as_str);
        format!("_SLURM_SPANK_OPTION_{plugin}_{option}").replace(|it: char| !it.is_ascii_alphanumeric(), "_")
    }
}
