//! A job's records: one from its submission, and another from each requeue and each resizing.

use sluice_model::accounting::{JobRecord, RecordedEnd, RecordedRun, SchedulingFlags};
use sluice_model::derived::Stream;
use sluice_model::grammar::TaskSet;
use sluice_model::{
    ArrayPart, ArrayTasks, Ending, Exit, Job, JobKind, JobRequest, JobState, JobTrail, Name, Outcome, Phase, QosId,
    Reason, Run, Shared, StepStreams, Text, Timestamp, Uid,
};

use super::reservations::recorded_id;
use crate::Cluster;
use crate::read::own_reason;

#[derive(Clone, Debug)]
pub(super) struct NotedJob {
    job: Shared<Job>,
    /// The record ends here, and the job goes on in another.
    resized: Option<Timestamp>,
}

/// What Slurm records for a job without a name.
const NAMELESS: &str = "allocation";

impl Cluster {
    /// Gives a job that is about to be saved the key of its record, which is a new one if the old one is over.
    pub(crate) fn follow_trail(&mut self, before: Option<&Shared<Job>>, job: &mut Job) {
        match before {
            Some(before) if before.restarts != job.restarts => {
                job.trail = JobTrail { key: self.take_serial(), last_block: None };
            }
            Some(before) if is_resized(before, job) => self.begin_resized_record(before, job),
            Some(before) => job.trail = before.trail.clone(),
            None => job.trail.key = self.take_serial(),
        }
        if let Phase::Running(run) = &mut job.phase {
            let reserved = run.reservation.as_ref().and_then(|name| self.calendar.get(name));
            run.trail.reservation = reserved.map(|it| recorded_id(&it.reservation)).or(run.trail.reservation);
        }
        let has_waited = before.map_or(job.array.is_some(), |before| before.is_pending());
        let own = own_reason(job).filter(|_| job.is_pending());
        let reason = own.as_ref().or_else(|| self.queue.last_obstacle(job).filter(|_| has_waited));
        if let Some(reason) = reason.filter(|reason| job.trail.last_block.as_deref() != Some(*reason)) {
            job.trail.last_block = Some(reason.clone().into());
        }
    }

    fn begin_resized_record(&mut self, before: &Shared<Job>, job: &mut Job) {
        self.note(NotedJob { job: before.clone(), resized: Some(self.now) });
        job.trail.key = self.take_serial();
        if let Phase::Running(run) = &mut job.phase {
            run.trail.resized = Some(self.now);
        }
        self.note_steps_resized(before, job);
    }

    pub(crate) fn note_job(&mut self, before: Option<&Job>, after: &Shared<Job>) {
        if after.is_pending() || before.is_none_or(|before| recorded_part(before) != recorded_part(after)) {
            self.note(NotedJob { job: after.clone(), resized: None });
        }
    }

    /// Waiting tasks that are cancelled get no job record, but they do get one in the history.
    pub(crate) fn note_dropped_tasks(&mut self, job: &Job, tasks: &TaskSet, by: Uid) {
        let tasks = job.tasks().intersection(tasks);
        let (Some(part), Some(first)) = (&job.array, tasks.first()) else { return };
        let tasks = if tasks.len() == 1 { ArrayTasks::One(first) } else { ArrayTasks::Many(tasks) };
        let dropped = Job {
            array: Some(ArrayPart { array: part.array, tasks }),
            phase: Phase::Ended(None, Ending { outcome: Outcome::Cancelled(by), at: self.now, exit: None }),
            trail: JobTrail { key: self.take_serial(), ..job.trail.clone() },
            ..job.clone()
        };
        self.note_job(None, &dropped.into());
    }

    fn note(&mut self, noted: NotedJob) {
        if self.settings().history.has_jobs {
            self.journal.history.jobs.insert(noted.job.trail.key, noted);
        }
    }

    pub(super) fn job_record(&self, NotedJob { job, resized }: NotedJob) -> JobRecord {
        let (view, settings) = (self.job_view(job.clone()), self.settings().history);
        let (request, owner, run) = (job.request(), job.owner(), job.run());
        let began = run.and_then(|run| run.trail.resized);
        let begin = request.begin.filter(|_| job.hold.is_none() && job.awaited.is_none());
        let (script, environment) = match *job.spec.kind {
            JobKind::Batch { script, environment } => (Some(script), Some(environment)),
            JobKind::Attended | JobKind::Unattended => (None, None),
        };
        let association = request.charge.association.and_then(|id| self.registry.association(id));
        let pattern = |stream| job.stream_pattern(stream).filter(|_| settings.has_streams);
        let resizing = |at| RecordedEnd { at, state: JobState::Resizing, exit: None, cancelled_by: None };
        JobRecord {
            key: job.trail.key,
            id: job.id,
            array: job.array.as_ref().map(|part| part.array),
            tasks: job.tasks(),
            is_range: job.array.is_some() && job.array_task().is_none(),
            throttle: view.array.as_ref().and_then(|array| array.throttle).map(Into::into),
            component: job.component,
            uid: owner.uid,
            user: owner.name.clone(),
            gid: owner.gid,
            group: owner.group_name.clone(),
            account: request.account.clone(),
            association: request.charge.association,
            association_partition: association.and_then(|it| it.partition.clone()),
            qos: run.and_then(|run| run.bill.qos.clone()).or_else(|| self.first_qos(request)),
            requested_qos: request.qos.clone().filter(|_| !request.charge.is_default_qos),
            wckey: request.wckey.clone().map(|name| (request.charge.wckey.unwrap_or(0), name)),
            name: if request.name.is_empty() { NAMELESS.into() } else { request.name.clone() },
            partitions: job.partitions().into(),
            requested_reservations: request.reservations.to_vec(),
            priority: view.priority,
            submitted: began.unwrap_or(job.submitted),
            eligible: began.or(job.eligible).or(begin),
            time_limit: run.map(|run| run.time_limit).or(request.time_limit),
            restarts: job.restarts,
            requested: view.requested_tres.clone(),
            memory: view.memory_rule(),
            constraint: view.features().map(|features| features.to_string().into()),
            licences: request.resources.licences.as_ref().map(|licences| licences.to_string().into()),
            segment_size: request.resources.segment.map(Into::into),
            reason: last_reason(&job, &view.reason),
            work_dir: request.launch.work_dir.clone(),
            submit_line: request.origin.command_line.clone(),
            streams: StepStreams {
                stdin: pattern(Stream::Input),
                stdout: pattern(Stream::Output),
                stderr: pattern(Stream::Error),
            },
            script: script.filter(|_| settings.has_scripts),
            environment: environment.filter(|_| settings.has_environments),
            comment: request.comment.clone().filter(|_| settings.has_comments),
            admin_comment: request.admin_comment.clone(),
            system_comment: view.system_comment().cloned(),
            extra: request.extra.clone().filter(|_| settings.has_extras),
            container: request.extras().container.clone(),
            mcs_label: request.resources.mcs_label.as_deref().map(Text::from),
            derived_exit: run.and_then(|run| run.worst_step_exit),
            run: run.map(|run| recorded_run(&job, run)),
            end: resized.map(resizing).or_else(|| Some(recorded_end(job.ending()?, run))),
        }
    }

    /// Without a registry it is only a label, and has no id.
    fn first_qos(&self, request: &JobRequest) -> Option<(QosId, Name)> {
        let known = request.charge.qos.first().and_then(|id| self.registry.qos(*id));
        known.map(|qos| (qos.id, qos.name.clone())).or_else(|| Some((QosId::default(), request.qos.clone()?)))
    }
}

fn recorded_run(job: &Job, run: &Run) -> RecordedRun {
    let started = run.trail.resized.unwrap_or(run.started);
    let over = run.trail.suspensions.iter().filter(|(_, end)| *end > started).map(|(start, end)| (*start, Some(*end)));
    let scheduler = match run.is_backfilled {
        true => SchedulingFlags::BY_BACKFILL,
        false if !job.is_batch() && run.started.since(job.submitted).as_secs() == 0 => SchedulingFlags::AT_SUBMISSION,
        false => SchedulingFlags::IN_ORDER,
    };
    RecordedRun {
        started,
        nodes: run.allocation.host_list().to_string().into(),
        allocated: run.bill.tres.clone(),
        reservation: run.trail.reservation.zip(run.reservation.clone()),
        flags: scheduler | SchedulingFlags::START_RECEIVED,
        suspensions: over.chain(run.suspended_since.map(|since| (since, None))).collect(),
        failed_node: run.trail.failed_node.clone(),
    }
}

/// A record has one bill for all of its time.
fn is_resized(before: &Job, after: &Job) -> bool {
    let (Phase::Running(before), Phase::Running(after)) = (&before.phase, &after.phase) else { return false };
    after.allocation.nodes.len() < before.allocation.nodes.len()
        || (after.allocation.licences != before.allocation.licences && after.bill.tres != before.bill.tres)
}

/// Of a job that has started or ended. Most of what else changes, such as the count of its steps, is not recorded.
fn recorded_part(job: &Job) -> impl PartialEq {
    let of_run = |run: &Run| {
        (
            run.started,
            run.time_limit,
            run.suspended_since,
            run.trail.reservation,
            run.worst_step_exit.unwrap_or(Exit::SUCCESS),
        )
    };
    (job.trail.key, &job.spec, &job.array, job.ending(), job.run().map(of_run))
}

fn last_reason(job: &Job, present: &Reason) -> Option<Text> {
    let is_final = matches!(present, Reason::DependencyNeverSatisfied | Reason::Deadline) && job.run().is_none();
    let reason = if is_final { present } else { job.trail.last_block.as_deref()? };
    Some(reason.to_string().into())
}

/// A requeued run shows why it was requeued. A job that was ended from outside has no exit code of its own.
fn recorded_end(ending: &Ending, run: Option<&Run>) -> RecordedEnd {
    let state = match (ending.outcome, run) {
        (Outcome::Requeued, Some(run)) if run.trail.failed_node.is_some() => JobState::NodeFail,
        (Outcome::Requeued, Some(run)) if run.preemption.is_some() => JobState::Preempted,
        (outcome, _) => outcome.state(),
    };
    let exit = match state {
        JobState::Completed | JobState::Failed | JobState::OutOfMemory => ending.exit,
        JobState::Requeued => ending.exit.filter(|exit| matches!(exit, Exit::Code(_))),
        JobState::NodeFail => Some(Exit::Code(1)),
        _ => None,
    };
    let cancelled_by = if let Outcome::Cancelled(by) = ending.outcome { Some(by) } else { None };
    RecordedEnd { at: ending.at, state, exit, cancelled_by }
}
