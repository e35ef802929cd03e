//! Calling the site's programs, as fast as `SuspendRate`, `ResumeRate` and `power_save_min_interval` allow.

use std::collections::BTreeSet;
use std::mem::take;
use std::time::Duration;

use imbl::{OrdSet, Vector};
use sluice_model::grammar::HostList;
use sluice_model::message::JobView;
use sluice_model::{JobId, Name, PowerRequest, PowerState, RecordKey, Timestamp};
use sluice_scheduler::NodeIndex;

use super::requests::ASAP_REASON;
use crate::state::Timer;
use crate::{Cluster, Effect};

const RATE_WINDOW: Duration = Duration::from_mins(1);
/// So that the list fits in one argument.
const MOST_NODES_IN_A_CALL: usize = 2000;

#[derive(Clone, Debug)]
pub struct PowerCall {
    pub program: PowerProgram,
    pub nodes: HostList,
    /// For `ResumeProgram`: the jobs that wait for these nodes, each with those that it has among them.
    pub jobs: Vec<(JobView, HostList)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PowerProgram {
    Suspend,
    Resume,
    ResumeFail,
    Reboot,
}

/// The nodes that wait for one program.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    waiting: OrdSet<NodeIndex>,
    /// The calls of the last minute, each with its number of nodes.
    recent: Vector<(Timestamp, usize)>,
    recent_nodes: usize,
    last_call: Option<Timestamp>,
}

impl Line {
    pub fn set(&mut self, node: NodeIndex, waits: bool) {
        match waits {
            true => self.waiting.insert(node),
            false => self.waiting.remove(&node),
        };
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }

    pub fn note_call(&mut self, at: Timestamp, nodes: usize) {
        self.recent.push_back((at, nodes));
        self.recent_nodes += nodes;
        self.last_call = Some(at);
    }

    /// How many nodes a call may have now, or else when to ask again.
    fn allowance(&mut self, now: Timestamp, rate: Option<usize>, pause: Duration) -> Result<usize, Timestamp> {
        while let Some(&(_, nodes)) = self.recent.front().filter(|(at, _)| *at + RATE_WINDOW <= now) {
            self.recent_nodes -= nodes;
            self.recent.pop_front();
        }
        // A clock that was set back must not stop the calls.
        if let Some(last) = self.last_call.filter(|last| *last <= now && now < *last + pause) {
            return Err(last + pause);
        }
        match (rate.map_or(usize::MAX, |rate| rate.saturating_sub(self.recent_nodes)), self.recent.front()) {
            (0, Some(&(oldest, _))) => Err(oldest + RATE_WINDOW),
            (room, _) => Ok(room),
        }
    }
}

impl Cluster {
    pub(crate) fn look_at_power_lines(&mut self) {
        self.switchboard.is_stale = true;
    }

    /// It comes after scheduling, so that no node goes down that a job could have had.
    pub(crate) fn call_power_programs(&mut self) {
        self.review_power();
        if !take(&mut self.switchboard.is_stale) {
            return;
        }
        let (failed, reboots) = (take(&mut self.switchboard.failed), take(&mut self.switchboard.reboots));
        self.call(PowerProgram::ResumeFail, failed);
        self.call(PowerProgram::Reboot, reboots);
        // A call leaves its nodes to be reviewed, which brings the next look at what is still in line.
        let later = [self.call_suspend().err(), self.call_resume().err()];
        self.timers.set(Timer::PowerLines, later.into_iter().flatten().min());
    }

    fn call_suspend(&mut self) -> Result<(), Timestamp> {
        let (settings, line) = (&self.config.settings.power, &mut self.switchboard.suspends);
        if line.waiting.is_empty() {
            return Ok(());
        }
        let room = line.allowance(self.now, settings.suspend_rate, settings.pause)?;
        let mut quotas = self.quotas();
        // The first nodes are the first to be given jobs, so they are the last to go.
        let waiting = self.switchboard.suspends.waiting.iter().rev().copied();
        let is_asked = |node| self.nodes.state(node).status.power.is_asked_down();
        let nodes: Vec<_> = waiting.filter(|node| is_asked(*node) || quotas.let_go(*node)).take(room).collect();
        if !nodes.is_empty() {
            self.switchboard.suspends.note_call(self.now, nodes.len());
            nodes.iter().for_each(|node| self.begin_powering_down(*node));
            self.call(PowerProgram::Suspend, nodes);
        }
        Ok(())
    }

    fn call_resume(&mut self) -> Result<(), Timestamp> {
        let (settings, line) = (&self.config.settings.power, &mut self.switchboard.resumes);
        if line.waiting.is_empty() {
            return Ok(());
        }
        let room = line.allowance(self.now, settings.resume_rate, settings.pause)?;
        let nodes: Vec<_> = line.waiting.iter().copied().take(room).collect();
        line.note_call(self.now, nodes.len());
        nodes.iter().for_each(|node| self.begin_powering_up(*node));
        self.call(PowerProgram::Resume, nodes);
        Ok(())
    }

    /// Nothing of those jobs outlasts this boot, and the node gets its next job before it could run them.
    fn forgive_epilogs(&mut self, node: NodeIndex) {
        for run in self.nodes.epilogs_owed_by(node).collect::<Vec<_>>() {
            self.nodes.owed_epilogs.remove(&(node, run));
            self.changed(RecordKey::OwedEpilog(self.nodes.name(node), run));
        }
    }

    fn begin_powering_down(&mut self, node: NodeIndex) {
        let (now, clears_faults) = (self.now, self.settings().power.idle_on_suspend);
        self.forgive_epilogs(node);
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            status.withdraw_reboot();
            if status.power.request.take() == Some(PowerRequest::DownAsap) {
                status.drain = None;
                status.reason.take_if(|reason| reason.text.as_bytes() == ASAP_REASON.as_bytes());
            }
            if clears_faults && (status.down.is_some() || status.drain.is_some()) {
                (status.down, status.drain, status.reason, status.resume_at) = (None, None, None, None);
            }
            (status.power.state, status.power.switched, status.invalid) = (PowerState::GoingDown, Some(now), false);
        });
    }

    pub(crate) fn begin_powering_up(&mut self, node: NodeIndex) {
        let now = self.now;
        self.forgive_epilogs(node);
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            (status.power.state, status.power.switched) = (PowerState::GoingUp, Some(now));
            status.reason.take_if(|_| status.down.is_none() && status.drain.is_none());
        });
    }

    pub(super) fn call(&mut self, program: PowerProgram, mut nodes: Vec<NodeIndex>) {
        nodes.sort_unstable();
        for nodes in nodes.chunks(MOST_NODES_IN_A_CALL) {
            let names: Vec<Name> = nodes.iter().map(|node| self.nodes.name(*node)).collect();
            let jobs = if program == PowerProgram::Resume { self.jobs_waiting_for(nodes) } else { Vec::new() };
            self.emit(Effect::Power(PowerCall { program, nodes: names.iter().collect(), jobs }.into()));
        }
    }

    /// `nodes` are sorted.
    fn jobs_waiting_for(&self, nodes: &[NodeIndex]) -> Vec<(JobView, HostList)> {
        let ids: BTreeSet<JobId> = nodes.iter().flat_map(|node| self.nodes.jobs_on(*node)).collect();
        let is_called =
            |name: &&Name| self.nodes.inventory.find(name).is_some_and(|node| nodes.binary_search(&node).is_ok());
        let jobs = ids.into_iter().filter_map(|id| self.jobs.get(id));
        jobs.filter_map(|job| {
            let own: HostList = job.run()?.held().map(|(_, share)| &share.node).filter(is_called).collect();
            Some((self.job_view(job.clone()), own))
        })
        .collect()
    }
}
