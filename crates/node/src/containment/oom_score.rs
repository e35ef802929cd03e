//! How willing the kernel is to kill a process when memory runs out. Daemons can be spared, and jobs never are.

use std::fs;

/// The range of the kernel's older scale, which sites' settings may still be in.
const OLD_SCALE: std::ops::RangeInclusive<i32> = -17..=15;
const OWN_SCORE: &str = "/proc/self/oom_score_adj";

pub fn adjust_daemon() {
    adjust("SLURMD_OOM_ADJ", std::process::id());
}

pub fn adjust_supervisor(pid: u32) {
    adjust("SLURMSTEPD_OOM_ADJ", pid);
}

fn adjust(variable: &str, pid: u32) {
    let Some(value) = std::env::var_os(variable) else { return };
    let Ok(score) = value.to_string_lossy().trim().parse::<i32>() else {
        return tracing::error!("{variable} is not a number");
    };
    let file = if OLD_SCALE.contains(&score) { "oom_adj" } else { "oom_score_adj" };
    if let Err(error) = fs::write(format!("/proc/{pid}/{file}"), score.to_string()) {
        tracing::error!("{variable}={score}: {error}");
    }
}

/// A job that inherited the daemon's favour would hang at its limit, or have the node's services killed in its place.
pub struct Favour(());

impl Favour {
    /// Asked before a fork, it spares the kernel making the child's folder in `/proc`.
    pub fn of_this_process() -> Option<Self> {
        fs::read(OWN_SCORE).is_ok_and(|score| score.starts_with(b"-")).then_some(Self(()))
    }

    pub fn give_up(self) {
        let _ = fs::write(OWN_SCORE, "0");
    }
}
