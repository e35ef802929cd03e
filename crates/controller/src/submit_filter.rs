//! `JobSubmitPlugins`. A script that fails has not approved the request.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use sluice_config::{Settings, SubmitFilter};
use sluice_core::Caller;
use sluice_lua::{Call, INFINITE, NO_VAL, NO_VAL16, Value};
use sluice_model::grammar::TimeLimit;
use sluice_model::message::{Adjustment, JobEdit, JobFilter, JobVerb, JobView, Ruling, SubmissionKind};
use sluice_model::{Cause, Environment, JobRequest, Name, Partition, Refusal, Shared, Timestamp, User};

use crate::admission::Applicant;
use crate::context::{Context, lock};
use crate::lua::{Audience, SiteScript, records, request};

const FILE: &str = "job_submit.lua";
/// The script is called for each record that an update names.
const MOST_RULINGS: usize = 10_000;
/// Fields that Slurm has, of what Sluice does not.
const NEVER_SET: [(&str, u32); 7] = [
    ("max_cpus", NO_VAL),
    ("cpu_freq_min", NO_VAL),
    ("cpu_freq_max", NO_VAL),
    ("cpu_freq_gov", NO_VAL),
    ("delay_boot", NO_VAL),
    ("boards_per_node", NO_VAL16),
    ("ntasks_per_board", NO_VAL16),
];

/// With its CPUs, and the table that was made of both.
type ShownPartition = (Shared<Partition>, u64, Value);

pub(crate) struct SubmitScript {
    pub script: SiteScript,
    /// Folding a wide partition's host list takes longer than a call.
    partitions: Mutex<HashMap<Name, ShownPartition>>,
}

impl SubmitScript {
    pub fn new() -> Self {
        Self { script: SiteScript::new(FILE, "slurm_job_submit slurm_job_modify"), partitions: Mutex::default() }
    }

    fn partitions(&self, user: &User, audience: &Audience) -> Value {
        let (open, mut known) = (audience.cluster.partitions_open_to(user), lock(&self.partitions));
        Value::table(open.iter().map(|view| {
            let name = &view.partition.name;
            known.retain(|its, (partition, cpus, _)| {
                its != name || (partition.is(&view.partition) && *cpus == view.cpus)
            });
            let entry = known
                .entry(name.clone())
                .or_insert_with(|| (view.partition.clone(), view.cpus, records::partition(view)));
            (name.as_str(), entry.2.clone())
        }))
    }

    /// Gives the description as the script has left it.
    async fn ask(&self, call: Call, audience: &mut Audience) -> Result<Value, Refusal> {
        let limit = time_limit(audience.cluster.settings());
        let returned = self.script.call(call, limit, audience).await.map_err(fault)?;
        if returned.is_success() {
            return Ok(returned.first_argument);
        }
        // The others would have the command try again, or take its connection for broken.
        let is_usable =
            |cause: &&Cause| (2000..9000).contains(&cause.number()) && i64::from(cause.number()) == returned.code;
        Err(Cause::ALL.iter().find(is_usable).copied().unwrap_or(Cause::Unspecified).into())
    }
}

/// The user has to get the refusal before the command gives up.
fn time_limit(settings: &Settings) -> Duration {
    settings.message_timeout / 2
}

fn fault(cause: impl std::fmt::Display) -> Refusal {
    tracing::error!("{}", cause.to_string().escape_debug());
    Cause::Unspecified.because(cause.to_string())
}

pub(crate) async fn filter(context: &Context, job: &mut Applicant<'_>, audience: &mut Audience) -> Result<(), Refusal> {
    let cluster = audience.cluster.clone();
    for filter in &cluster.settings().hooks.submit_filters {
        match (filter, job.request.time_limit) {
            (SubmitFilter::Lua, _) => run_script(context, job, audience).await?,
            (SubmitFilter::RequireTimeLimit, None) => return Err(Cause::MissingTimeLimit.into()),
            (SubmitFilter::RequireTimeLimit, Some(TimeLimit::Unlimited)) => return Err(Cause::InvalidTimeLimit.into()),
            (SubmitFilter::AllPartitions, _) if job.request.partitions.is_empty() => {
                let open = cluster.partitions_open_to(&job.owner.user).into_iter().map(|view| view.partition);
                let usable = open.filter(|it| it.state.accepts_jobs()).map(|it| it.name.clone());
                job.request.partitions = usable.collect::<Vec<_>>().into();
            }
            _ => {}
        }
    }
    Ok(())
}

fn description(request: &JobRequest, owner: &User, audience: &Audience) -> Vec<(&'static str, Value)> {
    let standing = audience.cluster.standing_of(owner, request);
    let of_association = [
        ("default_account", standing.default_account.into()),
        ("default_qos", standing.default_qos.into()),
        ("assoc_qos", request::joined(&standing.qos)),
        ("assoc_comment", standing.comment.into()),
    ];
    let never_set = NEVER_SET.map(|(name, blank)| (name, blank.into()));
    request::fields(request).chain(records::origin(request, owner)).chain(of_association).chain(never_set).collect()
}

async fn run_script(context: &Context, job: &mut Applicant<'_>, audience: &mut Audience) -> Result<(), Refusal> {
    // Whatever else of this kind the request has afterwards is the script's doing.
    if !std::mem::replace(&mut job.request.is_vouched_for, true) {
        job.owner.keep_to_rights(job.request)?;
        job.request.hold |= job.request.priority.take_if(|priority| *priority == 0).is_some();
    }
    let mut fields = description(job.request, &job.owner.user, audience);
    let offset = job.offset.unwrap_or(NO_VAL);
    fields.extend(
        [("het_job_offset", offset), ("pack_job_offset", offset), ("immediate", job.is_immediate.into())]
            .map(|(name, it)| (name, it.into())),
    );
    if let SubmissionKind::Batch { script, environment } = &*job.kind {
        let variables = Environment::from_block(environment);
        let variables = variables.iter().map(|(name, value)| (name.clone(), value.clone().into()));
        fields.extend([("script", script.clone().into()), ("environment", Value::table(variables))]);
    }
    let (filter, before) = (&context.submit_script, Value::table(fields));
    let arguments = [before.clone(), filter.partitions(&job.owner.user, audience), job.submitter.0.into()];
    let after = filter.ask(Call::new("slurm_job_submit", arguments), audience).await?;

    request::take_changes(job.request, &before, &after).map_err(|cause| fault(format_args!("{FILE}: {cause}")))?;
    report_unheeded(&before, &after);
    if let SubmissionKind::Batch { script, environment } = job.kind {
        *script = after.field("script").text().unwrap_or_default();
        if before.field("environment") != after.field("environment") {
            *environment = request::variables(after.field("environment")).to_block();
        }
    }
    Ok(())
}

fn report_unheeded(before: &Value, after: &Value) {
    for (name, value) in after.fields() {
        let name = name.to_string();
        let is_heeded =
            request::FIELDS.iter().any(|field| field.name == name) || ["script", "environment"].contains(&&*name);
        if !is_heeded && before.field(&name) != value {
            tracing::error!("{FILE} has set {name:?}, which has no effect");
        }
    }
}

/// Puts the script's rulings into an update. It can only refuse a hold or a release.
pub(crate) async fn rule_on(
    context: &Context,
    caller: &Caller,
    filter: &JobFilter,
    verb: &mut JobVerb,
    audience: &mut Audience,
) -> Result<(), Refusal> {
    let cluster = audience.cluster.clone();
    let filters = &cluster.settings().hooks.submit_filters;
    let edits = match verb {
        JobVerb::Update(edits) => edits.clone(),
        JobVerb::Release => vec![JobEdit::Priority(INFINITE)],
        _ => vec![JobEdit::Priority(0)],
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
        match rule(context, caller, job, &edits, audience).await {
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
    audience: &mut Audience,
) -> Result<Ruling, Refusal> {
    let mut edits: Vec<JobEdit> = edits.iter().map(|edit| in_absolute_terms(edit, job)).collect();
    let mut asked = request::of_edits(&edits);
    let mut fields = description(&asked, job.job.owner(), audience);
    fields.retain(|(name, _)| *name != "min_cpus" || asked.resources.tasks.is_some());
    fields.insert(0, ("min_cpus", NO_VAL.into()));
    let as_given = asked.clone();
    let is_cleared = |it: &&request::Field| {
        (it.get)(&as_given).is_nil() && (it.edit)(&as_given).is_some_and(|it| edits.contains(&it))
    };
    fields.extend(request::FIELDS.iter().filter(is_cleared).map(|field| (field.name, "".into())));
    let (filter, before) = (&context.submit_script, Value::table(fields));
    let arguments =
        [before.clone(), records::job(job), filter.partitions(job.job.owner(), audience), caller.uid().0.into()];
    let after = filter.ask(Call::new("slurm_job_modify", arguments), audience).await?;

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

/// Or a script's rule on time limits could be got round with `TimeLimit=+`.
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
