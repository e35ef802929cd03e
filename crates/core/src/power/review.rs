//! What one node is due for, and when to look at it again.

use sluice_config::DebugFlag;
use sluice_model::{DownCause, NodeReason, PowerRequest, PowerState, Timestamp, Uid};
use sluice_scheduler::NodeIndex;

use super::spared::Sparing;
use crate::Cluster;
use crate::state::{Presence, Timer};

impl Cluster {
    pub(crate) fn review_power(&mut self) {
        while let Some(node) = self.nodes.to_review.get_min().copied() {
            self.review_node(node);
            self.nodes.to_review.remove(&node);
            self.switchboard.is_stale = true;
        }
    }

    fn review_node(&mut self, node: NodeIndex) {
        // Power saving was turned off while its jobs waited for their turn at `ResumeProgram`.
        if !self.nodes.saves_power && self.nodes.state(node).status.power.state == PowerState::Off {
            self.lose_jobs_to_failed_boot(node);
        }
        self.end_overdue_wait(node);
        self.issue_reboot_if_due(node);
        self.bring_up_to_date(node);
        let status = self.nodes.state(node).status.clone();
        let (power, may_switch) = (status.power, self.nodes.saves_power && !status.future);
        let is_vacant = !self.nodes.has_jobs(node);

        let idle_until = self.suspend_time_is_up(node);
        let has_idled = idle_until.is_some_and(|due| due <= self.now) && !self.is_awaited(node);
        let sparing = has_idled.then(|| self.sparing(node));
        let is_asked_down = match power.request {
            Some(PowerRequest::DownForce) => is_vacant,
            _ => power.is_asked_down() && self.is_idle(node),
        };
        self.switchboard.suspends.set(node, may_switch && (is_asked_down || sparing == Some(Sparing::No)));

        let is_asked_up = power.request == Some(PowerRequest::Up);
        let is_wanted = match power.state {
            PowerState::Off => is_asked_up || !is_vacant,
            PowerState::On => is_asked_up && !self.is_awaited(node),
            PowerState::GoingDown | PowerState::GoingUp => false,
        };
        self.switchboard.resumes.set(node, may_switch && is_wanted);

        let second_look = (sparing == Some(Sparing::ForNow)).then(|| self.now + self.settings().power.interval);
        let moments = [self.wait_is_over(node), idle_until, second_look].into_iter().flatten();
        let next = moments.filter(|due| *due > self.now).min();
        self.timers.set(Timer::Power(node), next);
        let (name, state, request) = (&status.name, power.state, power.request);
        self.trace(DebugFlag::Power, format_args!("node {name} is {state:?}, with the request {request:?}"));
    }

    /// The controller has just started, and its own absence is not held against the node.
    fn is_awaited(&self, node: NodeIndex) -> bool {
        self.nodes.state(node).presence == Presence::Awaited
    }

    /// It has no job, and runs no epilog.
    pub(super) fn is_idle(&self, node: NodeIndex) -> bool {
        let state = self.nodes.state(node);
        let is_at_work = state.presence == Presence::Connected && state.status.is_up();
        let runs_epilog = is_at_work && self.nodes.epilogs_owed_by(node).next().is_some();
        !self.nodes.has_jobs(node) && !runs_epilog
    }

    /// Starts or stops the count towards `SuspendTime`, and drops a request to come up that is met already.
    fn bring_up_to_date(&mut self, node: NodeIndex) {
        let state = self.nodes.state(node);
        let mut power = state.status.power;
        let counts = self.nodes.saves_power && state.status.is_up() && !state.status.future && self.is_idle(node);
        power.idle_since = counts.then(|| power.idle_since.unwrap_or(self.now));
        let is_alive = power.state == PowerState::On && (state.presence == Presence::Connected || !self.is_idle(node));
        let is_met = is_alive || power.state == PowerState::GoingUp;
        power.request.take_if(|request| *request == PowerRequest::Up && is_met);
        self.change_node(node, |state| {
            if state.status.power != power {
                state.status.make_mut().power = power;
            }
            // Only a registration could end that, and it would never be powered up for one. It stays drained.
            if state.status.invalid && power.state == PowerState::Off {
                state.status.make_mut().invalid = false;
            }
        });
    }

    fn suspend_time_is_up(&self, node: NodeIndex) -> Option<Timestamp> {
        let since = self.nodes.state(node).status.power.idle_since?;
        Some(since + self.delay_of(node, |partition| partition.suspend_time, self.settings().power.suspend_time)?)
    }

    /// The end of `SuspendTimeout` or `ResumeTimeout`.
    fn wait_is_over(&self, node: NodeIndex) -> Option<Timestamp> {
        let (status, settings) = (&self.nodes.state(node).status, &self.settings().power);
        let to_boot = || match self.nodes.state(node).status.switch {
            Some(_) => Some(self.config.helpers.boot_time),
            None => self.delay_of(node, |partition| partition.resume_timeout, settings.resume_timeout),
        };
        let to_halt = || self.delay_of(node, |partition| partition.suspend_timeout, settings.suspend_timeout);
        Some(match status.power.state {
            PowerState::GoingDown => status.power.switched? + to_halt()?,
            PowerState::GoingUp => status.power.switched? + to_boot()?,
            PowerState::On | PowerState::Off => status.reboot_issued()? + to_boot()?,
        })
    }

    fn end_overdue_wait(&mut self, node: NodeIndex) {
        if self.wait_is_over(node).is_none_or(|due| due > self.now) {
            return;
        }
        match self.nodes.state(node).status.power.state {
            PowerState::GoingDown => {
                self.change_node(node, |state| state.status.make_mut().finish_powering_down());
                self.nodes.heartbeats[node].load = None;
            }
            _ if self.is_awaited(node) => {}
            PowerState::GoingUp => self.fail_resume(node),
            PowerState::On | PowerState::Off => self.fail_reboot(node),
        }
    }

    fn fail_resume(&mut self, node: NodeIndex) {
        let reason = NodeReason { text: "ResumeTimeout reached".into(), by: Uid::ROOT, at: self.now };
        // While the node is not up, it comes to owe no epilog.
        self.lose_jobs_to_failed_boot(node);
        let saves_power = self.nodes.saves_power;
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            status.down.get_or_insert(DownCause::BootFailed);
            (status.reason, status.power.request, status.switch) = (Some(reason), None, None);
            status.withdraw_reboot();
            status.power.state = if saves_power { PowerState::Off } else { PowerState::On };
        });
        self.switchboard.failed.push(node);
    }
}
