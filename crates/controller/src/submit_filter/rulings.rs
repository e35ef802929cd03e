//! `slurm_job_modify`: what the script makes of an update, a hold or a release.

use super::{FILE, description, fault, report_unheeded, time_limit};
use crate::context::Context;
use crate::lua::{ScriptHost, records, request, values};
use sluice_config::SubmitFilter;
use sluice_core::Caller;
use sluice_lua::{Call, INFINITE, NO_VAL, NO_VAL16, Value};
use sluice_model::grammar::TimeLimit;
use sluice_model::message::{Adjustment, JobEdit, JobFilter, JobVerb, JobView, Ruling};
use sluice_model::{Cause, JobRequest, Refusal, Timestamp};
use std::collections::BTreeMap;

/// The script is called for each record that an update names.
const MOST_RULINGS: usize = 10_000;

/// Puts the script's rulings into an update. It can only refuse a hold or a release.
pub(crate) async fn rule_on(
    context: &Context,
    caller: &Caller,
    filter: &JobFilter,
    verb: &mut JobVerb,
    host: &mut ScriptHost,
) -> Result<(), Refusal> {
    let cluster = host.cluster.clone();
    let filters = &cluster.settings().hooks.submit_filters;
    let edits = match verb {
        JobVerb::Update(edits) => edits.clone(),
        JobVerb::Release => vec![JobEdit::Priority(INFINITE)],
        JobVerb::Hold | JobVerb::UserHold => vec![JobEdit::Priority(0)],
        _ => return Ok(()),
    };
    let lifts_limit = edits.contains(&JobEdit::TimeLimit(Adjustment::Set(TimeLimit::Unlimited)));
    if lifts_limit && filters.contains(&SubmitFilter::RequireTimeLimit) {
        return Err(Cause::InvalidTimeLimit.into());
    } else if !filters.contains(&SubmitFilter::Lua) {
        return Ok(());
    }
    let jobs = tokio::task::block_in_place(|| cluster.jobs_to_change(caller, filter, MOST_RULINGS + 1))?;
    if jobs.len() > MOST_RULINGS {
        return Err(
            Cause::InvalidArgument.because(format!("With {FILE}, one request can change {MOST_RULINGS} jobs at most"))
        );
    }
    let (mut rulings, is_update) = (BTreeMap::new(), matches!(verb, JobVerb::Update(_)));
    let deadline = Timestamp::now() + time_limit(cluster.settings());
    for job in &jobs {
        if Timestamp::now() > deadline {
            return Err(fault(format_args!("{FILE} is too slow for so many jobs in one request")));
        }
        match rule(context, caller, job, &edits, host).await {
            Err(refusal) if !is_update => return Err(refusal),
            Ok(ruling) if *verb == JobVerb::Release && ruling.privileged.contains(&JobEdit::Priority(0)) => {
                return Err(Cause::JobHeld.into());
            }
            ruling => rulings.insert(job.job.id, ruling),
        };
    }
    if is_update {
        *verb = JobVerb::RuledUpdate(edits, rulings);
    }
    Ok(())
}

async fn rule(
    context: &Context,
    caller: &Caller,
    job: &JobView,
    edits: &[JobEdit],
    host: &mut ScriptHost,
) -> Result<Ruling, Refusal> {
    let mut edits: Vec<JobEdit> = edits.iter().map(|edit| in_absolute_terms(edit, job)).collect();
    let mut asked = request::of_edits(&edits);
    let mut fields = description(&asked, job.job.owner(), host);
    let end = edits.iter().find_map(|edit| if let JobEdit::EndTime(end) = edit { Some(*end) } else { None });
    // Later fields win. These have other values when they are not given than in a new job.
    let blanks = [
        ("min_cpus", asked.resources.tasks.is_none().then_some(NO_VAL)),
        ("mail_type", asked.mail_types.is_none().then_some(NO_VAL16)),
        ("contiguous", (!edits.iter().any(|edit| matches!(edit, JobEdit::Contiguous(_)))).then_some(NO_VAL16)),
        ("het_job_offset", Some(0)),
        ("immediate", Some(0)),
    ];
    fields.extend(blanks.into_iter().filter_map(|(name, blank)| Some((name, blank?.into()))));
    fields.push(("end_time", values::seconds(end)));
    let as_given = asked.clone();
    let is_cleared = |it: &&request::Field| {
        (it.get)(&as_given).is_nil() && (it.edit)(&as_given).is_some_and(|it| edits.contains(&it))
    };
    fields.extend(request::FIELDS.iter().filter(is_cleared).map(|field| (field.name, "".into())));
    let (filter, before) = (&context.submit_script, Value::table(fields));
    let arguments =
        [before.clone(), records::job(job), filter.partitions(job.job.owner(), host), caller.uid().0.into()];
    let after = filter.ask(Call::new("slurm_job_modify", arguments), host).await?;

    let changed =
        request::take_changes(&mut asked, &before, &after).map_err(|cause| fault(format_args!("{FILE}: {cause}")))?;
    report_unheeded(&before, &after);
    let (blank, mut privileged) = (JobRequest::default(), Vec::new());
    for field in changed {
        edits.retain(|edit| (field.get)(&request::of_edits([edit])) == (field.get)(&blank));
        edits.retain(|edit| Some(edit) != (field.edit)(&as_given).as_ref());
        match (field.edit)(&asked).filter(|_| !after.field(field.name).is_nil()) {
            Some(
                edit @ (JobEdit::AdminComment(_) | JobEdit::SiteFactor(_) | JobEdit::Nice(_) | JobEdit::Priority(0)),
            ) => privileged.push(edit),
            edit => edits.extend(edit),
        }
    }
    Ok(Ruling { edits, privileged })
}

/// Turns `TimeLimit=+N` into the resulting limit, so that a script's rule sees it.
fn in_absolute_terms(edit: &JobEdit, job: &JobView) -> JobEdit {
    let minutes = match (edit, job.time_limit) {
        (JobEdit::TimeLimit(Adjustment::AddMinutes(more)), TimeLimit::Minutes(limit)) => limit.get().checked_add(*more),
        (JobEdit::TimeLimit(Adjustment::SubtractMinutes(less)), TimeLimit::Minutes(limit)) => {
            limit.get().checked_sub(*less)
        }
        _ => None,
    };
    let limit = minutes.filter(|minutes| *minutes > 0).map(TimeLimit::minutes);
    limit.map_or_else(|| edit.clone(), |limit| JobEdit::TimeLimit(Adjustment::Set(limit)))
}
