//! What has to be looked at again, and when. Nothing is polled.

use imbl::{OrdMap, OrdSet};
use sluice_model::{JobId, StepId, Timestamp};
use sluice_scheduler::NodeIndex;

use crate::Attended;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// The next moment that matters to the job; see `next_alarm`.
    Job(JobId),
    DependencyDelay(JobId),
    StepLimit(StepId),
    Unattended(Attended),
    NodeSilent(NodeIndex),
    NodeResume(NodeIndex),
    /// The nodes have had their time to find a controller that has just started.
    NodesOverdue,
    /// A completing job no longer keeps others from starting.
    CompleteWait,
    /// The end of the node's `SuspendTime`, `SuspendTimeout` or `ResumeTimeout`.
    Power(NodeIndex),
    /// The rates allow another call of `SuspendProgram` or `ResumeProgram`.
    PowerLines,
    /// Jobs that share CPUs change places.
    TimeSlice,
    /// The next moment that matters to any of them.
    Reservations,
    Trigger(u32),
    Accounts(crate::accounts::Chore),
}

/// Every kind that has a node's index.
const OF_NODES: &[fn(NodeIndex) -> Timer] = &[Timer::NodeSilent, Timer::NodeResume, Timer::Power];

#[derive(Clone, Debug, Default)]
pub(crate) struct Timers {
    by_time: OrdSet<(Timestamp, Timer)>,
    by_timer: OrdMap<Timer, Timestamp>,
}

impl Timers {
    /// Replaces the timer's earlier setting. `None` stops it.
    pub fn set(&mut self, timer: Timer, due: Option<Timestamp>) {
        let before = self.due(timer);
        if before == due {
            return;
        }
        if let Some(before) = before {
            self.by_time.remove(&(before, timer));
            self.by_timer.remove(&timer);
        }
        if let Some(due) = due {
            self.by_time.insert((due, timer));
            self.by_timer.insert(timer, due);
        }
    }

    /// Takes each node's new index, or `None` for one that is gone.
    pub fn renumber(&mut self, places: &[Option<NodeIndex>]) {
        for timer in OF_NODES {
            let moves = || places.iter().enumerate().filter(|(node, place)| **place != Some(*node));
            let dues: Vec<_> =
                moves().filter_map(|(node, place)| Some((timer((*place)?), self.due(timer(node))))).collect();
            moves().for_each(|(node, _)| self.set(timer(node), None));
            dues.into_iter().for_each(|(timer, due)| self.set(timer, due));
        }
    }

    pub fn due(&self, timer: Timer) -> Option<Timestamp> {
        self.by_timer.get(&timer).copied()
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.by_time.get_min().map(|(due, _)| *due)
    }

    pub fn pop_due(&mut self, now: Timestamp) -> Option<Timer> {
        let &(_, timer) = self.by_time.get_min().filter(|(due, _)| *due <= now)?;
        self.set(timer, None);
        Some(timer)
    }
}
