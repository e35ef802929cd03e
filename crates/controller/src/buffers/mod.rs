//! `burst_buffer.lua`: a new job's directives, the pools, and the status. `stages` has the rest.

mod directives;
mod stages;

use std::sync::Arc;
use std::time::Duration;

use sluice_core::{Caller, Cluster};
use sluice_lua::{Call, Returned, Value};
use sluice_model::message::{Submission, SubmissionKind};
use sluice_model::{BufferPool, BufferRequest, Cause, Refusal, Text};

use self::directives::Script;
pub(crate) use self::stages::Stages;
use crate::admission::Applicant;
use crate::context::Context;
use crate::engine::Input;
use crate::lua::{Audience, SiteScript, records, request};

const POOLS_INTERVAL: Duration = Duration::from_secs(30);
const MOST_DIRECTIVE_BYTES: usize = 16 << 20;
const MOST_STATUS_BYTES: usize = 64 << 10;

pub(crate) fn script() -> SiteScript {
    SiteScript::new("burst_buffer.lua", "slurm_bb_job_process slurm_bb_setup slurm_bb_job_teardown")
}

fn complaint(cause: impl std::fmt::Display) -> String {
    format!("burst_buffer/lua: {}", cause.to_string().trim_end())
}

/// The second value of a function that has succeeded, or else what is to be said of it.
fn verdict(outcome: Result<Returned, sluice_lua::Error>) -> Result<Text, String> {
    let returned = outcome.map_err(|error| error.0)?;
    match returned.text.clone() {
        text if returned.is_success() => Ok(text.unwrap_or_default()),
        text => Err(text.map_or_else(|| format!("it returned {}", returned.code), |text| text.to_string())),
    }
}

/// Adds those of the batch script to those of `--bb`.
pub(crate) fn find_directives(cluster: &Cluster, job: &mut Applicant) {
    let (Some(settings), SubmissionKind::Batch { script, .. }) = (&cluster.config().buffers, &*job.kind) else {
        return;
    };
    let given = job.request.extras().burst_buffer.as_ref().map(|request| request.directives.clone());
    let found = directives::of_script(script, &settings.directive, job.offset.unwrap_or(0));
    let lines: Vec<&[u8]> = found.chain(given.as_deref()).collect();
    if !lines.is_empty() {
        let directives = lines.join(&b'\n').into();
        job.request.extras_mut().burst_buffer = Some(BufferRequest { directives, ..BufferRequest::default() });
    }
}

pub(crate) async fn validate(
    context: &Context,
    job: &mut Applicant<'_>,
    audience: &mut Audience,
) -> Result<(), Refusal> {
    let (cluster, asked) = (audience.cluster.clone(), job.request.extras().burst_buffer.clone());
    let (Some(settings), Some(BufferRequest { directives, .. })) = (&cluster.config().buffers, asked) else {
        return Ok(());
    };
    let (owner, invalid) = (&job.owner.user, |cause: String| Cause::InvalidBuffer.because(complaint(cause)));
    if !settings.admits(owner) {
        return Err(Cause::BufferPermission.because(format!("User {} can not allocate burst buffers", owner.name)));
    }
    // Before the symbols multiply it.
    if directives.len()
        + directives.iter().filter(|it| **it == b'%').count()
            * job.request.name.len().max(job.request.launch.work_dir.len())
        > MOST_DIRECTIVE_BYTES
    {
        return Err(invalid(format!("the directives can have {MOST_DIRECTIVE_BYTES} bytes at most")));
    }
    let directives = directives::settle(&directives, job.request, owner);
    let (pool, size) = directives::space(&directives, &settings.directive).map_err(invalid)?;
    let size = match &pool {
        Some(name) => {
            let find = |pools: &[BufferPool]| pools.iter().find(|pool| pool.name == *name).cloned();
            let known = match find(cluster.buffer_pools()) {
                None => find(&read_pools(context, audience).await.map_err(invalid)?),
                known => known,
            };
            let known = known.ok_or_else(|| invalid(format!("there is no pool {name:.80}")))?;
            size.checked_next_multiple_of(known.granularity)
                .filter(|size| *size <= known.total)
                .ok_or(Cause::BufferLimit)?
        }
        None => size,
    };
    let script = Script::write(&directives, None).map_err(invalid)?;
    let info = Value::table(request::fields(job.request).chain(records::origin(job.request, owner)));
    let call = Call::new(
        "slurm_bb_job_process",
        [script.path(), owner.uid.to_string().into(), owner.gid.to_string().into(), info],
    );
    verdict(context.buffer_script.call(call, settings.validation_limit, audience).await).map_err(invalid)?;
    job.request.extras_mut().burst_buffer = Some(BufferRequest { directives, pool, size });
    Ok(())
}

/// Components start together, so they could wait for each other's room for ever.
pub(crate) fn check_sum(context: &Context, job: &Submission) -> Result<(), Refusal> {
    let asked = || job.components.iter().chain([&job.request]).filter_map(|it| it.extras().burst_buffer.as_ref());
    let is_too_small = |pool: &BufferPool| {
        let sizes = asked().filter(|it| it.pool.as_ref() == Some(&pool.name)).map(|it| it.size);
        sizes.fold(0, u64::saturating_add) > pool.total
    };
    match !job.components.is_empty() && context.snapshot().buffer_pools().iter().any(is_too_small) {
        true => Err(Cause::BufferLimit.into()),
        false => Ok(()),
    }
}

/// The core is told too.
async fn read_pools(context: &Context, audience: &mut Audience) -> Result<Vec<BufferPool>, String> {
    let Some(limit) = audience.cluster.config().buffers.as_ref().map(|it| it.other_limit) else {
        return Ok(Vec::new());
    };
    let answer = context.buffer_script.call(Call::new("slurm_bb_pools", []), limit, audience).await;
    let pools =
        verdict(answer).and_then(|json| parse_pools(&json)).map_err(|cause| format!("slurm_bb_pools: {cause}"))?;
    if pools != context.snapshot().buffer_pools() {
        _ = context.inputs.send(Input::BufferPools(pools.clone())).await;
    }
    Ok(pools)
}

fn parse_pools(json: &[u8]) -> Result<Vec<BufferPool>, String> {
    if json.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let answer: serde_json::Value = serde_json::from_slice(json).map_err(|error| error.to_string())?;
    let pool = |it: &serde_json::Value| {
        let granularity = it["granularity"].as_u64().unwrap_or(1).max(1);
        let total = it["quantity"].as_u64()?.saturating_mul(granularity);
        Some(BufferPool { name: it["id"].as_str()?.into(), granularity, total })
    };
    let pools = answer["pools"].as_array().and_then(|pools| pools.iter().map(pool).collect());
    pools.ok_or_else(|| "expected a list of pools, each with an id and a quantity".into())
}

pub(crate) async fn keep_reading_pools(context: Arc<Context>) {
    loop {
        if let Err(cause) = read_pools(&context, &mut Audience::new(context.snapshot())).await {
            tracing::error!("{}", complaint(cause));
        }
        tokio::time::sleep(POOLS_INTERVAL).await;
    }
}

/// `scontrol show bbstat`
pub(crate) async fn status(context: &Context, caller: &Caller, words: &[Text]) -> Result<Text, Refusal> {
    let mut audience = Audience::new(context.snapshot());
    let limit = audience.cluster.config().buffers.as_ref().map(|settings| settings.validation_limit);
    let limit = limit.ok_or_else(|| Cause::NotSupported.because("this cluster has no BurstBufferType"))?;
    if words.iter().map(|word| word.len() + 1).sum::<usize>() > MOST_STATUS_BYTES {
        return Err(Cause::PathTooLong.into());
    }
    let ids = [caller.uid().to_string(), caller.user.gid.to_string()].map(Value::from);
    let call = Call::new("slurm_bb_get_status", ids.into_iter().chain(words.iter().cloned().map(Value::from)));
    verdict(context.buffer_script.call(call, limit, &mut audience).await)
        .map_err(|it| Cause::Unspecified.because(complaint(it)))
}
