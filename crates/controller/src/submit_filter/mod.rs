//! `JobSubmitPlugins`. A script that fails has not approved the request.

mod rulings;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use sluice_config::{Settings, SubmitFilter};
use sluice_lua::{Call, NO_VAL, NO_VAL16, Value};
use sluice_model::grammar::TimeLimit;
use sluice_model::message::SubmissionKind;
use sluice_model::{Cause, Environment, JobRequest, Name, Partition, Refusal, Shared, User};

pub(crate) use self::rulings::rule_on;
use crate::admission::Applicant;
use crate::context::{Context, lock};
use crate::lua::{ScriptHost, SiteScript, records, request, values};

const FILE: &str = "job_submit.lua";
/// Fields of Slurm's `job_desc` for features that Sluice lacks. They always read as unset.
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

    fn partitions(&self, user: &User, host: &ScriptHost) -> Value {
        let (open, mut known) = (host.cluster.partitions_open_to(user), lock(&self.partitions));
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
    async fn ask(&self, call: Call, host: &mut ScriptHost) -> Result<Value, Refusal> {
        let limit = time_limit(host.cluster.settings());
        let returned = self.script.call(call, limit, host).await.map_err(fault)?;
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

pub(crate) async fn filter(context: &Context, job: &mut Applicant<'_>, host: &mut ScriptHost) -> Result<(), Refusal> {
    let cluster = host.cluster.clone();
    for filter in &cluster.settings().hooks.submit_filters {
        match (filter, job.request.time_limit) {
            (SubmitFilter::Lua, _) => run_script(context, job, host).await?,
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

fn description(request: &JobRequest, owner: &User, host: &ScriptHost) -> Vec<(&'static str, Value)> {
    let standing = host.cluster.standing_of(owner, request);
    let of_association = [
        ("default_account", standing.default_account.into()),
        ("default_qos", standing.default_qos.into()),
        ("assoc_qos", values::joined(&standing.qos)),
        ("assoc_comment", standing.comment.into()),
    ];
    let never_set = NEVER_SET.map(|(name, blank)| (name, blank.into()));
    request::fields(request).chain(records::origin(request, owner)).chain(of_association).chain(never_set).collect()
}

async fn run_script(context: &Context, job: &mut Applicant<'_>, host: &mut ScriptHost) -> Result<(), Refusal> {
    // Whatever else of this kind the request has afterwards is the script's doing.
    if !std::mem::replace(&mut job.request.is_vouched_for, true) {
        job.owner.keep_to_rights(job.request)?;
        job.request.hold |= job.request.priority.take_if(|priority| *priority == 0).is_some();
    }
    let mut fields = description(job.request, &job.owner.user, host);
    let offset = job.offset.unwrap_or(NO_VAL);
    fields.extend(
        [
            ("het_job_offset", offset),
            ("pack_job_offset", offset),
            ("immediate", job.is_immediate.into()),
            ("end_time", 0),
        ]
        .map(|(name, it)| (name, it.into())),
    );
    if let SubmissionKind::Batch { script, environment } = &*job.kind {
        let variables = Environment::from_block(environment);
        let variables = variables.iter().map(|(name, value)| (name.clone(), value.clone().into()));
        fields.extend(job.request.launch.stdin.is_none().then(|| ("std_in", "/dev/null".into())));
        fields.extend([("script", script.clone().into()), ("environment", Value::table(variables))]);
    }
    let (filter, before) = (&context.submit_script, Value::table(fields));
    let arguments = [before.clone(), filter.partitions(&job.owner.user, host), job.submitter.0.into()];
    let after = filter.ask(Call::new("slurm_job_submit", arguments), host).await?;

    request::take_changes(job.request, &before, &after).map_err(|cause| fault(format_args!("{FILE}: {cause}")))?;
    report_unheeded(&before, &after);
    if let SubmissionKind::Batch { script, environment } = job.kind {
        *script = after.field("script").text().unwrap_or_default();
        if before.field("environment") != after.field("environment") {
            *environment = values::variables(after.field("environment")).to_block();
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
