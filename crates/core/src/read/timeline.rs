//! The backfill plan as bars: the runs up to their limits, the bookings, and the reservations.

use std::time::Duration;

use sluice_model::message::{Bar, BarKind, Timeline};
use sluice_model::{Cause, Job, Refusal, Run, Timestamp};
use sluice_scheduler::{NodeIndex, Roster};

use crate::{Caller, Cluster};

const MOST_BARS: usize = 4000;

/// Takes the nodes in order.
fn stretches(nodes: impl Iterator<Item = NodeIndex>) -> Vec<(u32, u32)> {
    let mut rows: Vec<(u32, u32)> = Vec::new();
    for node in nodes.map(|node| node as u32) {
        match rows.last_mut() {
            Some((_, last)) if *last + 1 == node => *last = node,
            _ => rows.push((node, node)),
        }
    }
    rows
}

impl Cluster {
    pub fn timeline(&self, caller: &Caller, length: Duration) -> Result<Timeline, Refusal> {
        if !self.sees_nodes(caller) {
            return Err(Cause::AccessDenied.into());
        }
        let (end, inventory) = (self.now + length, &self.nodes.inventory);
        let running = self.jobs.holders(None).filter_map(|job| Some((job, job.run()?.allocation.nodes.len(), None)));
        let booked = self.queue.estimates().filter(|(_, estimate)| estimate.start < end);
        let booked = booked
            .filter_map(|(id, it)| Some((self.jobs.get(id).filter(|job| job.is_pending())?, it.nodes.len(), Some(it))));
        let mut jobs: Vec<_> = running.chain(booked).filter(|(job, ..)| self.shows(caller, job)).collect();
        jobs.sort_by_key(|(_, nodes, estimate)| (std::cmp::Reverse(*nodes), estimate.map(|it| it.start)));
        let left_out = jobs.len().saturating_sub(MOST_BARS) as u64;

        let jobs = jobs.into_iter().take(MOST_BARS).filter_map(|(job, _, estimate)| match estimate {
            None => Some(self.bar_of_run(job, job.run()?)),
            Some(estimate) => {
                let view = self.job_view(job.clone());
                let end = estimate.start + view.time_limit.duration().unwrap_or(Run::UNLIMITED);
                let cpus = if view.over_subscribe() == "NO" { u64::MAX } else { view.demand.cpus.into() };
                Some(self.bar(BarKind::Booked, job, estimate.start..end, &estimate.nodes, cpus))
            }
        });
        let reserved = self.reservations_before(caller, end).filter_map(|it| {
            let time = it.occurrence(self.now, self.now)?;
            let (name, rows) = (it.reservation.name.as_str().into(), stretches(it.nodes.ones()));
            Some(Bar {
                kind: BarKind::Reserved,
                job: None,
                name,
                user: None,
                start: time.start,
                end: time.end,
                rows,
                share: 1.0,
            })
        });
        let nodes = inventory.specs().iter().map(|spec| spec.name.clone()).collect();
        Ok(Timeline { nodes, bars: reserved.chain(jobs).collect(), left_out })
    }

    fn bar_of_run(&self, job: &Job, run: &Run) -> Bar {
        let nodes: Vec<_> = run.held().filter_map(|(_, share)| self.nodes.inventory.find(&share.node)).collect();
        self.bar(BarKind::Running, job, run.started..run.planned_end().max(self.now), &nodes, run.allocation.cpus())
    }

    fn bar(&self, kind: BarKind, job: &Job, time: std::ops::Range<Timestamp>, nodes: &[NodeIndex], cpus: u64) -> Bar {
        let all: u64 = nodes.iter().map(|node| u64::from(self.nodes.inventory.specs()[*node].effective_cpus())).sum();
        let mut reference = job.reference();
        reference.tasks.take_if(|tasks| tasks.len() > 1);
        Bar {
            kind,
            job: Some(reference),
            name: job.request().name.clone(),
            user: Some(job.owner().name.clone()),
            start: time.start,
            end: time.end,
            rows: stretches(nodes.iter().copied()),
            share: (cpus as f32 / all.max(1) as f32).min(1.0),
        }
    }
}
