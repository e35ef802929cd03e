//! Emulated `burst_buffer.lua`, `JobCompLoc` and programs of triggers.

use std::collections::BTreeMap;

use sluice_core::{BufferOutcome, Cluster};
use sluice_model::{BufferPool, BufferStage, Job, JobId, JobState, Timestamp};

use crate::Script;

#[derive(Default)]
pub struct Extensions {
    /// What the stages do that start from now on.
    pub stage: Script,
    running: BTreeMap<JobId, Stage>,
    /// Those that have run to their end, in order.
    pub stages_done: Vec<(JobId, BufferStage)>,
    /// Each program with its argument.
    pub trigger_calls: Vec<String>,
    pub refuses_completions: bool,
    /// By their serials, so a repetition counts once.
    pub completions: BTreeMap<u64, (JobId, JobState)>,
}

struct Stage {
    kind: BufferStage,
    call: u64,
    until: Timestamp,
    fails: bool,
}

impl Extensions {
    /// The one pool, and its size.
    pub const POOL: (&str, u64) = ("fast", 100);

    /// The scripts of the last one have gone with it.
    pub(crate) fn meet_controller(&mut self, cluster: &mut Cluster) {
        self.running.clear();
        cluster.set_buffer_pools(vec![BufferPool { name: Self::POOL.0.into(), granularity: 1, total: Self::POOL.1 }]);
    }

    pub(crate) fn start_stage(&mut self, job: &Job, now: Timestamp) {
        let (until, fails) = (self.stage.end_from(now), self.stage.exit_code != 0);
        let stage = job.buffer.as_ref().map(|it| Stage { kind: it.stage, call: it.call, until, fails });
        self.running.extend(stage.map(|stage| (job.id, stage)));
    }

    pub(crate) fn next_exit(&self) -> Option<Timestamp> {
        self.running.values().map(|stage| stage.until).min()
    }

    /// Returns whether any has ended.
    pub(crate) fn end_stages(&mut self, cluster: &mut Cluster, now: Timestamp) -> bool {
        let before = self.stages_done.len();
        for (job, Stage { kind, call, fails, .. }) in self.running.extract_if(.., |_, stage| stage.until <= now) {
            self.stages_done.push((job, kind));
            cluster.buffer_script_ended(
                job,
                call,
                if fails { Err("no disk".into()) } else { Ok(BufferOutcome::default()) },
            );
        }
        self.stages_done.len() > before
    }

    /// Only what has been committed may be offered. Returns whether any was taken.
    pub(crate) fn take_completions(&mut self, cluster: &mut Cluster, is_committed: impl Fn(u64) -> bool) -> bool {
        let waiting =
            cluster.completions_after(0).take_while(|it| !self.refuses_completions && is_committed(it.serial));
        let taken: Vec<_> = waiting.map(|it| (it.serial, (it.view.job.id, it.view.job.state()))).collect();
        taken.last().into_iter().for_each(|(serial, _)| cluster.completions_delivered(*serial));
        self.completions.extend(taken.iter().copied());
        !taken.is_empty()
    }
}
