//! `sluice why`. The cause is the reason that the scheduler has given; nothing here judges a job anew.
//!
//! - `waiting`, `limits` and `awaited` put that reason into words, and `running` and `node` the state of their subjects.
//! - `changes` lists what an owner could alter, and `remedies` tries those on a copy of the cluster.

mod awaited;
mod changes;
mod limits;
mod node;
mod remedies;
mod running;
mod waiting;

use sluice_model::grammar::JobRef;
use sluice_model::message::{JobExplanation, Search};
use sluice_model::{Cause, Job, JobId, Phase, Refusal, Shared};

use crate::{Caller, Cluster};

/// Of an array's different states and reasons.
const MOST_EXPLAINED: usize = 8;

impl Cluster {
    /// One for each state and reason among the jobs that are named. Where a search is due, it shows as cut short.
    pub fn explain_job(&self, caller: &Caller, named: &JobRef) -> Result<Vec<JobExplanation>, Refusal> {
        let mut kinds: Vec<(_, Shared<Job>, u64)> = Vec::new();
        for pick in self.pick_named(named).filter(|pick| self.shows(caller, &pick.job)) {
            let job = pick.narrowed();
            let kind = (job.state(), self.reason(&job));
            match kinds.iter().position(|(known, ..)| *known == kind) {
                Some(at) => kinds[at].2 += job.count(),
                None if kinds.len() < MOST_EXPLAINED => kinds.push((kind, job.clone(), job.count())),
                None => {}
            }
        }
        if kinds.is_empty() {
            return Err(Cause::InvalidJobId.into());
        }
        kinds.sort_by_key(|((state, _), ..)| *state);
        Ok(kinds.into_iter().map(|(_, job, alike)| self.explanation(caller, job, alike)).collect())
    }

    /// Makes the searches that are due. It can take seconds.
    pub fn seek_remedies(&self, explanations: &mut [JobExplanation]) {
        let mut slices = remedies::SLICES;
        for explanation in explanations.iter_mut().filter(|it| it.search.is_some()) {
            let (remedies, search) = self.remedies(&explanation.view, &mut slices);
            (explanation.remedies, explanation.search) = (remedies, Some(search));
        }
    }

    fn explanation(&self, caller: &Caller, job: Shared<Job>, alike: u64) -> JobExplanation {
        let (sentences, screenings, places, remedies, search) = Default::default();
        let view = self.job_view(job.clone());
        let mut explanation = JobExplanation { view, alike, sentences, screenings, places, remedies, search };
        match &job.phase {
            Phase::Pending => {
                self.explain_wait(caller, &mut explanation);
                // Remedies would tell others which accounts and reservations the owner has.
                explanation.search = caller.may_control(&job).then_some(Search::CutShort);
            }
            Phase::Running(run) => explanation.sentences = self.words_for_run(run),
            Phase::Completing(run, _) => explanation.sentences = self.words_for_completing(run),
            Phase::Ended(..) => {}
        }
        explanation
    }

    /// `job 7 of ana`, as far as the caller may know.
    fn mention(&self, caller: &Caller, id: JobId) -> String {
        match self.jobs.get(id).filter(|job| self.shows(caller, job)) {
            Some(job) if job.count() > 1 => format!("array {} of {}", job.reference().id, job.owner().name),
            Some(job) => format!("job {} of {}", job.reference(), job.owner().name),
            None => "another user's job".into(),
        }
    }
}
