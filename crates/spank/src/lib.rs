//! Internal to Sluice: SPANK plugins.
//!
//! A process has one [`Stack`]. What its plugins can ask for and change is the process's [`Scene`], which the caller sets
//! before a hook and reads after it. The program exports the functions of `spank.h`, so plugins link to nothing.

mod interface;
mod items;
mod plugin;
mod scene;
mod stack;

pub use scene::{Job, Scene, Task, scene};
pub use stack::{Argument, EXPORTED, PluginOption, Stack};

pub const HEADER: &str = include_str!("../include/slurm/spank.h");

/// By their numbers in `spank.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Local = 1,
    Remote,
    Allocator,
    Slurmd,
    JobScript,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    Init,
    InitPostOpt,
    LocalUserInit,
    UserInit,
    TaskInitPrivileged,
    TaskInit,
    TaskPostFork,
    TaskExit,
    Exit,
    JobProlog,
    JobEpilog,
    SlurmdExit,
}

impl Hook {
    /// In the order of the variants.
    const SYMBOLS: [&str; 12] = [
        "slurm_spank_init",
        "slurm_spank_init_post_opt",
        "slurm_spank_local_user_init",
        "slurm_spank_user_init",
        "slurm_spank_task_init_privileged",
        "slurm_spank_task_init",
        "slurm_spank_task_post_fork",
        "slurm_spank_task_exit",
        "slurm_spank_exit",
        "slurm_spank_job_prolog",
        "slurm_spank_job_epilog",
        "slurm_spank_slurmd_exit",
    ];

    fn symbol(self) -> &'static str {
        Self::SYMBOLS[self as usize]
    }
}

/// Of what a plugin says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    /// For the user, and no error.
    Notice,
    Info,
    Verbose,
    Debug,
}
