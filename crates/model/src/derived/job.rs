//! A job's sizes and times: what it asks for while it waits, and what it got once it has started.

use std::fmt;
use std::time::Duration;

use crate::grammar::{Compact, Constraint, HostList};
use crate::message::JobView;
use crate::{Exit, MemoryRule, NodeShare, OverSubscribe, Phase, Sharing, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeLeft {
    Overdue,
    Left(Duration),
    Unlimited,
}

impl fmt::Display for TimeLeft {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Overdue => f.pad("INVALID"),
            Self::Left(time) => Compact(time).fmt(f),
            Self::Unlimited => f.pad("UNLIMITED"),
        }
    }
}

impl JobView {
    /// The nodes that the job still holds or, once it has ended, all that it had.
    pub fn shares(&self) -> impl Iterator<Item = &NodeShare> {
        let has_ended = matches!(self.job.phase, Phase::Ended(..));
        self.job.run().into_iter().flat_map(move |run| {
            let is_shown = move |(position, _): &(u32, _)| has_ended || !run.released.contains(*position);
            (0..).zip(&run.allocation.nodes).filter(is_shown).map(|(_, share)| share)
        })
    }

    /// Empty for a job that has not started.
    pub fn node_list(&self) -> HostList {
        self.shares().map(|share| &share.node).collect()
    }

    /// Where the script runs or, without one, where the allocation was asked for. `None` before the start.
    pub fn batch_host(&self) -> Option<&str> {
        let first = self.job.run()?.allocation.nodes.first()?;
        Some(if self.job.is_batch() { &first.node } else { &self.job.request().origin.host })
    }

    pub fn node_count(&self) -> u64 {
        self.job.run().map_or(self.demand.nodes.into(), |_| self.shares().count() as u64)
    }

    pub fn cpu_count(&self) -> u64 {
        self.job.run().map_or(self.demand.cpus.into(), |_| self.shares().map(|share| share.held_cpus().len()).sum())
    }

    pub fn task_count(&self) -> u64 {
        self.job.run().map_or(self.demand.tasks.into(), |run| run.allocation.tasks())
    }

    /// The job's own request, or the default that stands in for it.
    pub fn memory_rule(&self) -> Option<MemoryRule> {
        self.job.run().map_or(self.demand.memory, |run| run.allocation.memory)
    }

    /// The constraint, or the preference that was met in its place.
    pub fn features(&self) -> Option<&Constraint> {
        let resources = &self.job.request().resources;
        let is_preferred = self.job.run().is_some_and(|run| run.allocation.is_preferred);
        if is_preferred { resources.prefer.as_ref() } else { resources.constraint.as_ref() }
    }

    /// In whole seconds, without the time spent suspended.
    pub fn run_time(&self, now: Timestamp) -> Duration {
        let until = self.job.ending().map_or(now, |ending| ending.at);
        Duration::from_secs(self.job.run().map_or(0, |run| run.time_used(until).as_secs()))
    }

    pub fn time_left(&self, now: Timestamp) -> TimeLeft {
        match self.time_limit.duration() {
            Some(limit) => limit.checked_sub(self.run_time(now)).map_or(TimeLeft::Overdue, TimeLeft::Left),
            None => TimeLeft::Unlimited,
        }
    }

    /// Actual or expected. A job that ended without a run started when it ended.
    pub fn start_time(&self, now: Timestamp) -> Option<Timestamp> {
        match (self.job.run(), self.job.ending()) {
            (Some(run), _) => Some(run.started),
            (None, Some(ending)) => Some(ending.at),
            (None, None) => {
                let begin = self.job.request().begin.filter(|&begin| begin > now);
                self.expected_start.map(|start| start.max(now)).max(begin)
            }
        }
    }

    /// Actual or expected. `None` without a start or without a limit.
    pub fn end_time(&self, now: Timestamp) -> Option<Timestamp> {
        match (self.job.ending(), self.job.run()) {
            (Some(ending), _) => Some(ending.at),
            (None, Some(run)) => run.expected_end(),
            (None, None) => Some(self.start_time(now)? + self.time_limit.duration()?),
        }
    }

    /// From when the job's age counts.
    pub fn accrue_time(&self) -> Option<Timestamp> {
        if self.job.accrual.is_some() { self.job.accrues_since() } else { self.eligible_time() }
    }

    pub fn eligible_time(&self) -> Option<Timestamp> {
        self.job.eligible.max(self.job.request().begin)
    }

    pub fn exit_code(&self) -> Exit {
        let earlier = self.job.last_exit.filter(|_| self.job.is_pending());
        self.job.ending().and_then(|ending| ending.exit).or(earlier).unwrap_or(Exit::SUCCESS)
    }

    /// The highest exit of the job's steps.
    pub fn derived_exit_code(&self) -> Exit {
        self.job.run().and_then(|run| run.worst_step_exit).unwrap_or(Exit::SUCCESS)
    }

    /// `OK`, `YES`, `NO`, `USER`, `MCS` or `TOPO`.
    pub fn over_subscribe(&self) -> &'static str {
        match (self.job.request().resources.sharing, self.partition_sharing) {
            _ if self.job.request().resources.set_aside.is_some() => "NO",
            (Some(Sharing::Exclusive), _) | (_, Some(OverSubscribe::Exclusive)) => "NO",
            (Some(Sharing::ExclusiveUser), _) => "USER",
            (Some(Sharing::ExclusiveMcs), _) => "MCS",
            (Some(Sharing::ExclusiveTopo), _) => "TOPO",
            _ if self.job.run().is_some_and(|run| !run.allocation.blockade.is_empty()) => "TOPO",
            (Some(Sharing::Oversubscribe), _) | (None, Some(OverSubscribe::Force(_))) => "YES",
            (None, _) => "OK",
        }
    }

    /// 0 for a job that has not run, as is the next.
    pub fn allocated_nodes(&self) -> u64 {
        self.job.run().map_or(0, |run| run.allocation.nodes.len() as u64)
    }

    pub fn allocated_cpus(&self) -> u64 {
        self.job.run().map_or(0, |run| run.allocation.cpus())
    }

    /// What the controller has to say of the job.
    pub fn system_comment(&self) -> Option<&crate::Text> {
        self.job.buffer.as_ref()?.failure.as_ref()
    }

    /// `TresPerTask`: `cpu=2,gres/gpu=1`, of the options that were given.
    pub fn tres_per_task(&self) -> Option<String> {
        let resources = &self.job.request().resources;
        resources.gres.tres_per_task(resources.cpus_per_task)
    }

    /// `LicensesAlloc`: `matlab:2,mesher:1`, while the job holds any.
    pub fn allocated_licences(&self) -> Option<String> {
        let run = self.job.run().filter(|_| !matches!(self.job.phase, Phase::Ended(..)))?;
        let items: Vec<_> = run.allocation.licences.iter().map(|(name, count)| format!("{name}:{count}")).collect();
        (!items.is_empty()).then(|| items.join(","))
    }
}
