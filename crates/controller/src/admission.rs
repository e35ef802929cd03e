//! What a change needs of the outside world before it reaches the core: its user, and the verdict of the site's scripts.

use sluice_core::{Caller, Role};
use sluice_model::message::{Change, Submission, SubmissionKind};
use sluice_model::{Cause, Gid, JobRequest, Refusal, Uid};

use crate::context::Context;
use crate::lua::ScriptHost;
use crate::{buffers, reservations, submit_filter};

/// Gives the caller as whom the change is made.
pub(crate) async fn admit(
    context: &Context,
    caller: Caller,
    change: &mut Change,
    host: &mut ScriptHost,
) -> Result<Caller, Refusal> {
    match change {
        Change::CreateReservation(request) | Change::UpdateReservation(request) => reservations::look_up(request).await,
        Change::Submit(job) if job.is_for_another_than(&caller.user) => {
            // SlurmUser administers the cluster, but that does not make it everyone.
            if caller.uid() != Uid::ROOT {
                return Err(job.refusal_of(&caller.user).into());
            }
            let owner = stand_in(context, &caller, job.as_user.unwrap_or(Uid::ROOT), job.as_group).await?;
            return admit_job(context, &owner, caller.uid(), job, host).await.map(|()| owner);
        }
        Change::Submit(job) => admit_job(context, &caller, caller.uid(), job, host).await?,
        Change::SetCrontab(table) => {
            let mut owner = caller.clone();
            if table.owner != caller.uid() {
                // As above, though Slurm lets SlurmUser do it. It may still remove a table.
                if caller.uid() != Uid::ROOT && !table.jobs.is_empty() {
                    return Err(Cause::InvalidUser.into());
                }
                owner = Caller { role: Role::User, ..stand_in(context, &caller, table.owner, None).await? };
            }
            for job in table.jobs.iter_mut().take(sluice_model::Crontab::MAX_ENTRIES) {
                admit_job(context, &owner, caller.uid(), job, host).await?;
            }
            return Ok(owner);
        }
        Change::Control(filter, verb) => {
            submit_filter::rule_on(context, &caller, filter, verb, host).await?;
        }
        _ => {}
    }
    Ok(caller)
}

async fn stand_in(context: &Context, caller: &Caller, uid: Uid, gid: Option<Gid>) -> Result<Caller, Refusal> {
    Ok(Caller { user: context.directory.user(uid, gid).await.ok_or(Cause::InvalidUser)?, role: caller.role })
}

async fn admit_job(
    context: &Context,
    owner: &Caller,
    submitter: Uid,
    job: &mut Submission,
    host: &mut ScriptHost,
) -> Result<(), Refusal> {
    let Submission { request, components, kind, immediate, .. } = job;
    let is_heterogeneous = !components.is_empty();
    for (offset, request) in (0..sluice_core::MAX_COMPONENTS as u32).zip([request].into_iter().chain(components)) {
        let offset = is_heterogeneous.then_some(offset);
        let mut applicant = Applicant { owner, submitter, request, kind, offset, is_immediate: *immediate };
        buffers::find_directives(&host.cluster, &mut applicant);
        submit_filter::filter(context, &mut applicant, host).await?;
        buffers::validate(context, &mut applicant, host).await?;
    }
    buffers::check_components_fit_pools(context, job)
}

/// `--test-only`. The filters see no script.
pub(crate) async fn admit_forecast(
    context: &Context,
    caller: &Caller,
    request: &mut JobRequest,
    host: &mut ScriptHost,
) -> Result<(), Refusal> {
    let (submitter, kind) = (caller.uid(), &mut SubmissionKind::Attended);
    let mut applicant = Applicant { owner: caller, submitter, request, kind, offset: None, is_immediate: false };
    submit_filter::filter(context, &mut applicant, host).await
}

/// A new job, or one component of it.
pub(crate) struct Applicant<'a> {
    pub owner: &'a Caller,
    pub submitter: Uid,
    pub request: &'a mut JobRequest,
    pub kind: &'a mut SubmissionKind,
    pub offset: Option<u32>,
    pub is_immediate: bool,
}
