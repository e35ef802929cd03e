//! Burst buffers. A job's record has its buffer's stage, so a new controller repeats whatever was under way.
//!
//! ```text
//! Unwanted <-> Queued -> StagingIn -> StagedIn -> PreRun -> Running -> StagingOut -> Teardown -> Complete
//! ```
//!
//! Any stage can be cut short by `Teardown`, after which a job that still waits begins again.

use imbl::{OrdMap, OrdSet};
use sluice_model::grammar::TaskSet;
use sluice_model::message::JobView;
use sluice_model::{
    Buffer, BufferPool, BufferStage as Stage, BufferView, BuffersView, Environment, Hold, Job, JobId, Name, Outcome,
    Phase, Reason, Shared, Text, TriggerEvents,
};

use crate::{Caller, Cluster, Effect, MailEvent};

#[derive(Clone, Debug, Default)]
pub(crate) struct Buffers {
    pools: Shared<Vec<BufferPool>>,
    used: OrdMap<Name, u64>,
    existing: OrdSet<JobId>,
    /// By pool, in order of arrival.
    queued: OrdSet<(Option<Name>, u64, JobId)>,
    /// The waiting tasks that have a buffer, by their array.
    staged_tasks: OrdSet<(JobId, JobId)>,
    has_news: bool,
}

/// What the script has made of one stage.
#[derive(Clone, Debug, Default)]
pub struct BufferOutcome {
    pub real_size: Option<u64>,
    pub variables: Environment,
}

fn pool_of(job: &Job) -> Option<&Name> {
    job.request().extras().burst_buffer.as_ref()?.pool.as_ref()
}

/// What keeps a job that is otherwise free from the queue.
pub(crate) fn obstacle(job: &Job) -> Option<Reason> {
    match job.buffer_stage()? {
        Stage::Queued | Stage::Teardown => Some(Reason::BufferResources),
        Stage::StagingIn => Some(Reason::BufferStageIn),
        _ => None,
    }
}

impl Buffers {
    pub fn follow(&mut self, before: Option<&Job>, after: Option<&Job>) {
        for (job, is_entered) in [(before, false), (after, true)] {
            let Some((job, buffer)) = job.and_then(|job| Some((job, job.buffer.as_ref()?))) else { continue };
            self.has_news = true;
            if buffer.stage == Stage::Queued {
                enter(&mut self.queued, (pool_of(job).cloned(), job.arrival, job.id), is_entered);
            }
            if !buffer.exists() {
                continue;
            }
            enter(&mut self.existing, job.id, is_entered);
            if let Some(part) = job.array.as_ref().filter(|_| job.is_pending()) {
                enter(&mut self.staged_tasks, (part.array, job.id), is_entered);
            }
            if let Some(used) = pool_of(job).map(|pool| self.used.entry(pool.clone()).or_default()) {
                *used = if is_entered { used.wrapping_add(buffer.size) } else { used.wrapping_sub(buffer.size) };
            }
        }
    }

    fn used_of(&self, pool: &Name) -> u64 {
        self.used.get(pool).copied().unwrap_or(0)
    }

    fn has_room(&self, pool: Option<&Name>, size: u64) -> bool {
        let fits = |it: &BufferPool| self.used_of(&it.name).saturating_add(size) <= it.total;
        pool.is_none_or(|name| self.pools.iter().any(|it| it.name == *name && fits(it)))
    }
}

fn enter<T: Ord + Clone>(set: &mut OrdSet<T>, item: T, is_entered: bool) {
    _ = if is_entered { set.insert(item) } else { set.remove(&item) };
}

impl Cluster {
    pub fn buffer_pools(&self) -> &[BufferPool] {
        &self.buffers.pools
    }

    pub fn set_buffer_pools(&mut self, pools: Vec<BufferPool>) {
        (self.buffers.pools, self.buffers.has_news) = (pools.into(), true);
    }

    pub fn list_buffers(&self, caller: &Caller) -> Option<BuffersView> {
        let settings = self.config.buffers.as_ref()?;
        let is_shown =
            |job: &&Shared<Job>| self.shows(caller, job) && (!settings.is_private || caller.may_control(job));
        let view = |job: &Shared<Job>| {
            let Buffer { size, stage, created, .. } = **job.buffer.as_ref()?;
            let owner = (job.owner().name.clone(), job.owner().uid);
            Some(BufferView { job: job.id, owner, pool: pool_of(job).cloned(), size, stage, created })
        };
        let jobs = self.buffers.existing.iter().filter_map(|id| self.jobs.get(*id));
        Some(BuffersView {
            pools: self.buffers.pools.iter().map(|pool| (pool.clone(), self.buffers.used_of(&pool.name))).collect(),
            buffers: jobs.filter(is_shown).filter_map(view).collect(),
            settings: settings.shown(),
        })
    }

    /// For a job that is about to be saved: its buffer follows what has become of it. `is_free` is for one that waits.
    pub(crate) fn follow_with_buffer(&mut self, job: &mut Job, is_free: bool) {
        if job.request().extras().burst_buffer.is_none() {
            return;
        }
        let buffer = job.buffer.get_or_insert_default();
        let (is_stuck, is_hurried) = (buffer.is_stuck(), buffer.is_hurried);
        let next = match (&job.phase, buffer.stage) {
            (Phase::Pending, Stage::Unwanted | Stage::Queued | Stage::Complete) if is_free => Stage::Queued,
            (Phase::Pending, Stage::Queued | Stage::Complete) => Stage::Unwanted,
            (Phase::Pending, Stage::StagingIn | Stage::StagingOut) if is_stuck && job.hold.is_none() => Stage::Teardown,
            (Phase::Running(_), Stage::StagedIn) => Stage::PreRun,
            (Phase::Ended(..), Stage::Unwanted | Stage::Queued) => Stage::Complete,
            (Phase::Ended(..), Stage::StagingIn | Stage::StagedIn) | (Phase::Completing(..), Stage::PreRun) => {
                Stage::Teardown
            }
            (Phase::Ended(..) | Phase::Pending, Stage::PreRun | Stage::Running) => Stage::Teardown,
            (Phase::Ended(..) | Phase::Pending, Stage::StagingOut) if is_hurried => Stage::Teardown,
            _ => return,
        };
        if next != buffer.stage {
            self.enter_stage(job, next);
        }
    }

    fn enter_stage(&mut self, job: &mut Job, stage: Stage) {
        let (call, asked) = (self.take_serial(), job.request().extras().burst_buffer.as_ref().map_or(0, |it| it.size));
        let buffer = job.buffer.get_or_insert_default().make_mut();
        match stage {
            Stage::StagingIn => *buffer = Buffer { created: self.now, size: asked, ..Buffer::default() },
            Stage::Teardown => buffer.is_hurried |= buffer.stage != Stage::StagingOut,
            _ => {}
        }
        (buffer.stage, buffer.call) = (stage, call);
        self.call_buffer_script(job);
    }

    /// Also for a job that a new controller has found.
    pub(crate) fn call_buffer_script(&mut self, job: &Job) {
        if job.buffer.as_ref().is_some_and(|buffer| buffer.is_busy()) {
            let view: JobView = self.job_view(job.clone().into());
            self.emit(Effect::StageBuffer(view.into()));
        }
    }

    pub(crate) fn resume_buffers(&mut self) {
        for job in self.buffers.existing.clone().iter().filter_map(|id| self.jobs.copy(*id)).collect::<Vec<_>>() {
            self.call_buffer_script(&job);
        }
    }

    /// For a job whose nodes are clear. It has ended only once its data is out.
    pub(crate) fn awaits_stage_out(&mut self, job: &mut Job) -> bool {
        if job.buffer.as_ref().is_some_and(|buffer| buffer.stage == Stage::Running && !buffer.is_hurried) {
            self.enter_stage(job, Stage::StagingOut);
        }
        job.buffer.as_ref().is_some_and(|it| it.stage == Stage::StagingOut && it.is_busy() && !it.is_hurried)
    }

    /// `scancel --hurry`. Says whether the job had a buffer.
    pub(crate) fn hurry(&mut self, mut job: Job) -> bool {
        let Some(buffer) = job.buffer.as_mut().filter(|buffer| buffer.exists()) else { return false };
        buffer.make_mut().is_hurried = true;
        self.go_on_with(job);
        true
    }

    fn go_on_with(&mut self, mut job: Job) {
        match std::mem::replace(&mut job.phase, Phase::Pending) {
            Phase::Completing(run, ending) => self.complete(job, run, ending),
            phase => self.save(Job { phase, ..job }),
        }
    }

    /// In each pool, in order of arrival, until one does not fit.
    pub(crate) fn stage_in_queued(&mut self) {
        let Some(most_tasks) = self.config.buffers.as_ref().map(|it| it.most_staged_tasks) else { return };
        let mut next = self.buffers.queued.get_min().cloned().filter(|_| self.buffers.has_news);
        while let Some((pool, arrival, id)) = next {
            let Some(mut job) = self.jobs.copy(id) else { break };
            let size = job.request().extras().burst_buffer.as_ref().map_or(0, |it| it.size);
            let staged = |array| self.buffers.staged_tasks.range((array, JobId(0))..=(array, JobId(u32::MAX))).count();
            let go_on_from = if !self.buffers.has_room(pool.as_ref(), size) {
                (pool, u64::MAX, id)
            } else if job.array.as_ref().is_some_and(|part| staged(part.array) >= most_tasks) {
                (pool, arrival, JobId(id.0 + 1))
            } else {
                if let Some(first) = job.tasks().first() {
                    job = self.split_off(job, TaskSet::single(first));
                }
                self.enter_stage(&mut job, Stage::StagingIn);
                self.save(job);
                (pool, arrival, id)
            };
            next = self.buffers.queued.range(go_on_from..).next().cloned();
        }
        self.buffers.has_news = false;
    }

    pub fn buffer_script_ended(&mut self, id: JobId, call: u64, result: Result<BufferOutcome, Text>) {
        let Some(mut job) = self.jobs.copy(id) else { return };
        let Some(buffer) = job.buffer.as_mut().filter(|it| it.call == call && it.is_busy()) else { return };
        let buffer = buffer.make_mut();
        let stage = buffer.stage;
        let next = match (stage, result) {
            (Stage::Teardown, _) => Stage::Complete,
            (_, Err(failure)) => return self.fail_buffer(job, stage, failure),
            (Stage::StagingIn, Ok(outcome)) => {
                buffer.size = buffer.size.max(outcome.real_size.unwrap_or(0));
                Stage::StagedIn
            }
            (Stage::PreRun, Ok(outcome)) => {
                buffer.variables = outcome.variables;
                job.run_mut().and_then(|run| run.prologs.as_mut()).into_iter().for_each(|it| it.awaits_buffer = false);
                self.enter_stage(&mut job, Stage::Running);
                self.save_progress(job);
                return self.proceed(id);
            }
            (_, Ok(_)) => {
                self.mail(&job, MailEvent::StagedOut);
                Stage::Teardown
            }
        };
        self.enter_stage(&mut job, next);
        self.go_on_with(job);
    }

    fn fail_buffer(&mut self, mut job: Job, stage: Stage, failure: Text) {
        self.pull_triggers(TriggerEvents::BURST_BUFFER);
        job.buffer.iter_mut().for_each(|buffer| buffer.make_mut().failure = Some(failure.clone()));
        if stage == Stage::PreRun && !job.is_batch() {
            self.emit(Effect::Tell(crate::Attended::job(job.id), sluice_model::message::Event::Notice(failure)));
            return self.end(job, Outcome::Failed, None);
        }
        job.hold = Some(Hold::Admin);
        if stage == Stage::PreRun {
            return self.end(job, Outcome::Requeued, None);
        }
        if self.config.buffers.as_ref().is_some_and(|settings| settings.tears_down_failures) {
            self.enter_stage(&mut job, Stage::Teardown);
        }
        self.go_on_with(job);
    }
}
