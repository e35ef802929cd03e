//! Which events a job's owner gets mail about.

use sluice_model::Job;
use sluice_model::grammar::MailTypes;

use crate::{Cluster, Effect, Mail, MailEvent};

/// The event as the job wants to hear of it. To one that asked only for `END`, a failure is an end.
fn wanted(job: &Job, event: MailEvent) -> Option<MailEvent> {
    let asks_for = |mail| job.request().mail_types.is_some_and(|types| types.contains(mail));
    match event {
        MailEvent::Began => asks_for(MailTypes::BEGIN).then_some(event),
        MailEvent::Failed if asks_for(MailTypes::FAIL) => Some(event),
        MailEvent::Failed | MailEvent::Ended => asks_for(MailTypes::END).then_some(MailEvent::Ended),
        MailEvent::Requeued => asks_for(MailTypes::REQUEUE).then_some(event),
        MailEvent::InvalidDependency => asks_for(MailTypes::INVALID_DEPEND).then_some(event),
        MailEvent::StagedOut => asks_for(MailTypes::STAGE_OUT).then_some(event),
        // Its alarm is only set on request.
        MailEvent::TimeUsed(_) => Some(event),
    }
}

fn gets_summaries(job: &Job) -> bool {
    job.array.is_some() && !job.request().mail_types.is_some_and(|types| types.contains(MailTypes::ARRAY_TASKS))
}

impl Cluster {
    pub(crate) fn mail(&mut self, job: &Job, event: MailEvent) {
        let is_left_to_summary =
            matches!(event, MailEvent::Began | MailEvent::Ended | MailEvent::Failed) && gets_summaries(job);
        if let Some(event) = wanted(job, event).filter(|_| !is_left_to_summary) {
            let mail = Mail { event, job: self.job_view(job.clone().into()), is_summary: false };
            self.emit(Effect::Mail(mail.into()));
        }
    }

    /// The job is the first of its array to begin, or the last to end.
    pub(crate) fn mail_summary(&mut self, job: &Job, event: MailEvent) {
        if let Some(event) = wanted(job, event).filter(|_| gets_summaries(job)) {
            let mail = Mail { event, job: self.job_view(job.clone().into()), is_summary: true };
            self.emit(Effect::Mail(mail.into()));
        }
    }
}
