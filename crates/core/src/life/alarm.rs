//! The moments that matter to a job: its begin time, deadline, warnings and time limit, and its leaving the list.

use std::time::Duration;

use sluice_model::grammar::{MailTypes, TimeLimit, WarningTarget};
use sluice_model::message::{Order, SignalTarget};
use sluice_model::{Job, JobId, Outcome, OverTimeLimit, Phase, Run, Timestamp};

use crate::state::Timer;
use crate::{Cluster, MailEvent};

/// After it has registered, a node reports the scripts that ended while it was away.
const TIME_TO_REPORT: Duration = Duration::from_millis(500);

const TIME_MAILS: [(MailTypes, u32); 4] = [
    (MailTypes::TIME_LIMIT_50, 50),
    (MailTypes::TIME_LIMIT_80, 80),
    (MailTypes::TIME_LIMIT_90, 90),
    (MailTypes::TIME_LIMIT, 100),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Alarm {
    Begin,
    Deadline,
    Warning,
    /// A position in `TIME_MAILS`.
    Mail(usize),
    TimeLimit,
    GraceOver,
    Purge,
}

/// The last moment at which the job can start and still meet its deadline.
pub(crate) fn last_start(request: &sluice_model::JobRequest) -> Option<Timestamp> {
    let needed = request.time_min.or(request.time_limit).and_then(TimeLimit::duration);
    Some(request.deadline?.minus(needed.unwrap_or_default()))
}

impl Cluster {
    pub(crate) fn next_alarm(&self, job: &Job) -> Option<Timestamp> {
        self.first_alarm(job).map(|(due, _)| due)
    }

    fn first_alarm(&self, job: &Job) -> Option<(Timestamp, Alarm)> {
        match &job.phase {
            Phase::Pending => {
                let is_all_that_it_awaits = crate::read::own_reason(job) == Some(sluice_model::Reason::BeginTime);
                let begin = job.request().begin.filter(|_| is_all_that_it_awaits).map(|due| (due, Alarm::Begin));
                begin.into_iter().chain(last_start(job.request()).map(|due| (due, Alarm::Deadline))).min()
            }
            Phase::Running(run) => {
                let grace = run.preemption.filter(|_| job.leads()).map(|it| (it.until, Alarm::GraceOver));
                self.first_alarm_of_run(job, run)
                    .into_iter()
                    .chain(self.end_of_own_minutes(job, run).map(|due| (due, Alarm::TimeLimit)))
                    .filter(|_| run.suspended_since.is_none() && !run.awaits_boot())
                    .chain(grace)
                    .min()
            }
            Phase::Completing(..) => None,
            Phase::Ended(..) if job.buffer.as_ref().is_some_and(|buffer| buffer.exists()) => None,
            Phase::Ended(_, ending) => Some((ending.at + self.settings().min_job_age?, Alarm::Purge)),
        }
    }

    fn first_alarm_of_run(&self, job: &Job, run: &Run) -> Option<(Timestamp, Alarm)> {
        let (limit, time_is_up) = (run.time_limit.duration()?, run.time_is_up()?);
        let warning = job.request().warning.filter(|_| !run.warned);
        let warning = warning.map(|warning| (time_is_up.minus(warning.lead), Alarm::Warning));

        let unsent = job.request().mail_types.unwrap_or_default().difference(run.mailed.unwrap_or_default());
        let mail = TIME_MAILS.iter().position(|(mail, _)| unsent.contains(*mail));
        let mail = mail.map(|at| (time_is_up.minus(limit / 100 * (100 - TIME_MAILS[at].1)), Alarm::Mail(at)));

        let in_partition = self.site().pool(&run.partition).and_then(|pool| pool.partition.over_time_limit);
        let end = match in_partition.unwrap_or(self.settings().over_time_limit) {
            OverTimeLimit::Minutes(grace) => Some((time_is_up + Duration::from_mins(grace.into()), Alarm::TimeLimit)),
            OverTimeLimit::Unlimited => None,
        };
        [warning, mail, end].into_iter().flatten().min()
    }

    pub(crate) fn ring_alarm(&mut self, id: JobId) {
        let Some(mut job) = self.jobs.copy(id) else { return };
        let Some((due, alarm)) = self.first_alarm(&job) else { return };
        match (alarm, &mut job.phase) {
            _ if due > self.now => self.timers.set(Timer::Job(id), Some(due)),
            // The node could not be told, and the job may well have finished in time. Its return brings the next look.
            (Alarm::TimeLimit | Alarm::Warning | Alarm::Mail(_), Phase::Running(run))
                if run.held().next().is_some_and(|(_, first)| !self.nodes.is_connected(&first.node)) =>
            {
                self.timers.set(Timer::Job(id), Some(self.now + self.settings().periodic_check_interval));
            }
            (Alarm::Deadline, _) => self.end(job, Outcome::Deadline, None),
            (Alarm::TimeLimit, _) => self.end(job, Outcome::TimeLimit, None),
            (Alarm::GraceOver, _) => self.evict(job),
            (Alarm::Purge, _) => self.delete(id),
            (Alarm::Warning, _) => self.warn(job),
            (Alarm::Mail(at), Phase::Running(run)) => {
                let (mail, percent) = TIME_MAILS[at];
                run.mailed = Some(run.mailed.unwrap_or_default() | mail);
                self.mail(&job, MailEvent::TimeUsed(percent));
                self.save(job);
            }
            (Alarm::Begin | Alarm::Mail(_), _) => self.save(job),
        }
    }

    pub(super) fn warn(&mut self, mut job: Job) {
        let (Some(warning), Phase::Running(run)) = (job.spec.request.warning, &mut job.phase) else { return };
        let target = match warning.target {
            WarningTarget::Steps => SignalTarget::Steps,
            WarningTarget::BatchShell => SignalTarget::BatchShell,
        };
        run.warned = true;
        self.order_nodes(run, &Order::Signal(run.id, warning.signal, target));
        self.save(job);
    }

    pub(crate) fn reset_alarm_on_return(&mut self, job: &Job) {
        self.timers.set(Timer::Job(job.id), self.next_alarm(job).map(|due| due.max(self.now + TIME_TO_REPORT)));
    }

    pub(crate) fn reset_alarms_of_runs(&mut self) {
        for id in self.nodes.tenants() {
            self.timers.set(Timer::Job(id), self.jobs.get(id).and_then(|job| self.next_alarm(job)));
        }
    }
}
