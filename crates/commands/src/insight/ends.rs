//! Which of some named jobs have ended, as the feed tells it.

use std::collections::BTreeMap;

use sluice_model::grammar::{JobRef, TaskSet};
use sluice_model::message::{FeedItem, Transition};
use sluice_model::{Exit, JobId, JobState};

/// How a job ended or, of several, the first that did not complete.
pub type End = (JobState, Option<Exit>);

#[derive(Clone, Copy)]
pub struct Seen {
    pub end: End,
    /// Then some of its tasks may have left the list unseen.
    pub is_array: bool,
}

#[derive(Default)]
struct Progress {
    is_known: bool,
    is_array: bool,
    unfinished: TaskSet,
    /// By task, as one that is requeued by hand has another go.
    failures: BTreeMap<u32, End>,
    is_told: bool,
}

pub struct Ends {
    jobs: Vec<(JobRef, Progress)>,
    /// With the task, where just one is named.
    by_id: BTreeMap<(JobId, Option<u32>), Vec<usize>>,
    /// Until then, a job that is over may be one task of many.
    is_synced: bool,
    untold: usize,
}

impl Progress {
    fn note(&mut self, change: &Transition, parts: &TaskSet) {
        let Some(first) = parts.first() else { return };
        (self.is_known, self.is_array) = (true, change.job.tasks.is_some());
        self.failures.remove(&first);
        match (parts.len(), change.has_ended) {
            (1, true) => _ = self.unfinished.remove(first),
            (1, false) => _ = self.unfinished.insert(first),
            (_, true) => self.unfinished = self.unfinished.difference(parts),
            (_, false) => self.unfinished = self.unfinished.union(parts),
        }
        if change.has_ended && change.state != JobState::Completed {
            self.failures.insert(first, (change.state, change.exit));
        }
    }
}

impl Ends {
    pub fn new(named: &[JobRef]) -> Self {
        let mut by_id = BTreeMap::<_, Vec<_>>::new();
        for (at, job) in named.iter().enumerate() {
            let task = job.tasks.as_ref().filter(|tasks| tasks.len() == 1).and_then(TaskSet::first);
            by_id.entry((job.id, task)).or_default().push(at);
        }
        let jobs = named.iter().map(|job| (job.clone(), Progress::default())).collect();
        Self { jobs, by_id, is_synced: false, untold: named.len() }
    }

    pub fn are_all_told(&self) -> bool {
        self.untold == 0
    }

    /// The jobs that are over with this item, each once. One that the controller does not list has no end.
    pub fn note(&mut self, item: &FeedItem) -> Vec<(JobRef, Option<Seen>)> {
        let mut moved = Vec::<usize>::new();
        match item {
            FeedItem::Job(change, cursor) => {
                self.is_synced &= cursor.is_some();
                moved.extend([change.id, change.job.id].iter().filter_map(|id| self.by_id.get(&(*id, None))).flatten());
                if let Some(tasks) = change.job.tasks.as_ref().filter(|tasks| !tasks.is_empty()) {
                    let span = (change.job.id, tasks.first())..=(change.job.id, tasks.last());
                    moved.extend(self.by_id.range(span).flat_map(|(_, places)| places));
                }
                for &at in &moved {
                    let (named, progress) = &mut self.jobs[at];
                    progress.note(change, &change.parts_named_by(named));
                }
            }
            FeedItem::Synced(_) if self.is_synced => {}
            FeedItem::Synced(_) => (self.is_synced, moved) = (true, (0..self.jobs.len()).collect()),
            FeedItem::Reset => {
                self.is_synced = false;
                self.jobs.iter_mut().for_each(|(_, it)| *it = Progress { is_told: it.is_told, ..Progress::default() });
            }
        }
        moved.into_iter().filter_map(|at| self.tell(at)).collect()
    }

    fn tell(&mut self, at: usize) -> Option<(JobRef, Option<Seen>)> {
        let (named, progress) = &mut self.jobs[at];
        if !self.is_synced || !progress.unfinished.is_empty() || std::mem::replace(&mut progress.is_told, true) {
            return None;
        }
        self.untold -= 1;
        let end = progress.failures.values().next().copied().unwrap_or((JobState::Completed, Some(Exit::SUCCESS)));
        Some((named.clone(), progress.is_known.then_some(Seen { end, is_array: progress.is_array })))
    }
}
