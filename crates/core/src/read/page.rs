//! A page of the queue. It starts from an id, so a late page costs no more than the first.

use sluice_model::message::{JobFilter, JobStage, JobView, PageRequest};
use sluice_model::{Cause, Job, JobId, Phase, Refusal, Shared};
use sluice_scheduler::Roster;

use crate::{Caller, Cluster};

const MOST_JOBS: u16 = 500;
const MOST_WORDS: usize = 8;

fn stage(job: &Job) -> JobStage {
    match job.phase {
        Phase::Pending => JobStage::Pending,
        Phase::Running(_) | Phase::Completing(..) => JobStage::Running,
        Phase::Ended(..) => JobStage::Ended,
    }
}

fn has_word(job: &Job, word: &str, id: Option<JobId>) -> bool {
    let request = job.request();
    let names = [&job.owner().name].into_iter().chain(&request.account).chain(job.partitions());
    let mut texts = [request.name.as_bytes()].into_iter().chain(names.map(|name| name.as_bytes()));
    id.is_some_and(|id| id == job.id || id == job.reference().id)
        || texts.any(|text| text.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes())))
}

impl Cluster {
    pub fn page(&self, caller: &Caller, request: &PageRequest) -> Result<Vec<JobView>, Refusal> {
        if request.words.len() > MOST_WORDS {
            return Err(Cause::InvalidArgument.because(format!("a search can have {MOST_WORDS} words at most")));
        }
        let words = request.words.iter().filter(|word| !word.is_empty());
        let words: Vec<_> = words.map(|word| (word, word.parse().ok().map(JobId))).collect();
        let before = request.before.unwrap_or(JobId(u32::MAX));
        let candidates: Box<dyn Iterator<Item = &Shared<Job>>> = match request.stage {
            Some(JobStage::Running) => {
                let mut holders: Vec<_> = self.jobs.holders(None).filter(|job| job.id < before).collect();
                holders.sort_unstable_by_key(|job| std::cmp::Reverse(job.id));
                Box::new(holders.into_iter())
            }
            _ => Box::new(self.jobs.back_from(before)),
        };
        let everything = JobFilter::default();
        let selector = self.selector(caller, &everything)?;
        let found = candidates.filter(|job| {
            request.stage.is_none_or(|wanted| wanted == stage(job))
                && (!request.only_own || job.owner().uid == caller.uid())
                && words.iter().all(|(word, id)| has_word(job, word, *id))
                && selector.lists(self, job)
        });
        Ok(found.take(request.limit.min(MOST_JOBS).into()).map(|job| self.job_view(job.clone())).collect())
    }
}
