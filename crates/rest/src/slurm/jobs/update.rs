//! Changing a job, as `scontrol update`, `hold` and `release` do.

use sluice_model::grammar::JobRef;
use sluice_model::message::{JobEdit, JobFilter, JobVerb, Query, Reply};
use sluice_model::{Cause, Refusal, Uid};

use super::description::Description;
use super::optional::Nullable;
use super::{control, job_reference};
use crate::shape::{Table, object};
use crate::{Call, Problem, Version};

#[derive(Default)]
pub struct Named(Option<JobRef>);

object!(takes Named, "", "", |t: &mut Table<(), Named>| {
    t.parses("job_id", "As 7, 7_3 or 7+1", |it, id: String| job_reference(&id).map(|id| it.0 = Some(id))).required();
});

#[derive(Default)]
pub struct Updated(Vec<Refused>);

object!(shows Updated, "openapi_job_post_response", "What became of a change.", |t: &mut Table<Updated>| {
    t.shows("results", "The tasks of an array that refused it", |it| Nullable((!it.0.is_empty()).then(|| it.0.clone())));
    for name in ["job_id", "step_id", "job_submit_user_msg"] {
        t.shows_blank::<String>(name, "Always empty").until(Version::V41);
    }
});

#[derive(Clone)]
struct Refused(JobRef, Refusal);

object!(shows Refused, "job_array_response_msg_entry", "Tasks that refused a change.", |t: &mut Table<Refused>| {
    t.shows("job_id", "Their array", |it| it.0.id.0);
    t.shows("step_id", "The tasks, as 7_3", |it| it.0.to_string());
    t.shows("error", "Slurm's words for the error", |it| it.1.to_string());
    t.shows("error_code", "Slurm's number for the error", |it| it.1.cause.number());
    t.shows("why", "More about it", |it| it.1.detail.clone());
});

pub(super) fn update(call: &mut Call, Named(job): Named, mut given: Description) -> Result<Updated, Problem> {
    if given.has_submission_fields() {
        call.warn("fields that only a submission can give, such as script and environment, are ignored");
    }
    let filter = JobFilter::naming(vec![job.ok_or(Cause::InvalidJobId)?]);
    given.user.map_or(Ok(()), |user| check_owner(call, &filter, user))?;
    let mut edits = given.take_edits()?;
    edits.extend(given.cpus.map(JobEdit::Cpus));
    // The hold goes with the edits and the release follows them, so that the job cannot start in between.
    edits.extend((given.hold == Some(true)).then_some(JobEdit::Priority(0)));
    let release = (given.hold == Some(false)).then_some(JobVerb::Release);
    let priority =
        release.as_ref().and_then(|_| edits.extract_if(.., |edit| matches!(edit, JobEdit::Priority(_))).last());
    for verb in
        [JobVerb::Update(edits)].into_iter().chain(release).chain(priority.map(|edit| JobVerb::Update(vec![edit])))
    {
        let refused = control(call, filter.clone(), verb)?;
        if let Some((_, first)) = refused.first() {
            call.fail(first.clone());
            let of_tasks = refused.into_iter().filter(|(job, _)| job.tasks.is_some());
            return Ok(Updated(of_tasks.map(|(job, refusal)| Refused(job, refusal)).collect()));
        }
    }
    Ok(Updated::default())
}

fn check_owner(call: &mut Call, filter: &JobFilter, user: Uid) -> Result<(), Problem> {
    let owner = |reply| if let Reply::Job(view) = reply { Some(view.job.owner().uid) } else { None };
    let owners: Vec<_> = call.clients.controller.collect(Query::Jobs(filter.clone()), owner)?;
    if owners.iter().any(|owner| *owner != user) {
        return Err(Cause::InvalidUser.because("user_id is not the job's owner, and a job cannot get another").into());
    }
    Ok(())
}
