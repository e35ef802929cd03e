//! `scontrol setdebug` and `setdebugflags` for a node.

use std::fmt::Display;

use sluice_config::{DebugFlag, LogLevel};
use sluice_model::message::Tuning;

use super::node::Node;

impl Node {
    pub(super) fn tune(&self, tuning: &Tuning) {
        match tuning {
            Tuning::LogLevel(number) => sluice_daemon::adjust_log(|log| log.level = LogLevel::numbered(*number)),
            Tuning::DebugFlags { added, removed } => self.debug_flags.borrow_mut().change(added, removed),
            Tuning::SchedulerLog { .. } | Tuning::Dampening(_) => {}
        }
    }

    /// Without the flag, the line is one for the `debug` level.
    pub(super) fn trace(&self, flag: DebugFlag, line: impl Display) {
        if self.debug_flags.borrow().has(flag) {
            tracing::info!("{}: {line}", flag.label());
        } else {
            tracing::debug!("{line}");
        }
    }
}
