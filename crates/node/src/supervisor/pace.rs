//! Signals and notices cost the supervisor far more than their sender. If it obeyed a flood of them, the order to end
//! the step would wait behind that, and a user could outstay any time limit.

use std::time::{Duration, Instant};

use sluice_model::grammar::Signal;
use sluice_model::message::launch::ToTasks;

use crate::channel::Command;

/// For how long they may take all of the supervisor's time. After that they get half of it.
const BURST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Pace {
    /// When it will have rested for as long as it has worked on them.
    rested_at: Option<Instant>,
    has_dropped: bool,
}

impl Pace {
    pub fn governs(command: &Command) -> bool {
        match command {
            Command::SignalAll(signal) => *signal != Signal::KILL,
            Command::FromClient(ToTasks::Signal(_)) | Command::Notify(_) => true,
            _ => false,
        }
    }

    pub fn has_time(&self, now: Instant) -> bool {
        self.rested_at.is_none_or(|at| at <= now + BURST)
    }

    pub fn note_work_since(&mut self, start: Instant) {
        self.rested_at = Some(self.rested_at.unwrap_or(start).max(start) + start.elapsed() * 2);
    }

    /// Says whether it is the first.
    pub fn note_drop(&mut self) -> bool {
        !std::mem::replace(&mut self.has_dropped, true)
    }
}
