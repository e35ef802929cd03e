//! A new job's request for a buffer.

use super::directives::{self, DirectiveFiles};
use super::pools::read_pools;
use super::{complaint, verdict};
use crate::admission::Applicant;
use crate::context::Context;
use crate::lua::{ScriptHost, records, request};
use sluice_core::Cluster;
use sluice_lua::{Call, Value};
use sluice_model::message::{Submission, SubmissionKind};
use sluice_model::{BufferPool, BufferRequest, Cause, Refusal};

const MOST_DIRECTIVE_BYTES: usize = 16 << 20;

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

pub(crate) async fn validate(context: &Context, job: &mut Applicant<'_>, host: &mut ScriptHost) -> Result<(), Refusal> {
    let (cluster, asked) = (host.cluster.clone(), job.request.extras().burst_buffer.clone());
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
    // `--bb` may leave the mark out.
    let mark = if directives.starts_with(b"#") { String::new() } else { format!("{} ", settings.directive) };
    let directives = directives::settle(&[mark.as_bytes(), &directives].concat(), job.request, owner);
    let (pool, size) = directives::space(&directives, &settings.directive).map_err(invalid)?;
    let size = match &pool {
        Some(name) => {
            let find = |pools: &[BufferPool]| pools.iter().find(|pool| pool.name == *name).cloned();
            let known = match find(cluster.buffer_pools()) {
                None => find(&read_pools(context, host).await.map_err(invalid)?),
                known => known,
            };
            let known = known.ok_or_else(|| invalid(format!("there is no pool {name:.80}")))?;
            size.checked_next_multiple_of(known.granularity)
                .filter(|size| *size <= known.total)
                .ok_or(Cause::BufferLimit)?
        }
        None => size,
    };
    let script = DirectiveFiles::write(&directives, None).map_err(invalid)?;
    let info = Value::table(request::fields(job.request).chain(records::origin(job.request, owner)));
    let call = Call::new(
        "slurm_bb_job_process",
        [script.path(), owner.uid.to_string().into(), owner.gid.to_string().into(), info],
    );
    if let Err(cause) = verdict(context.buffer_script.call(call, settings.validation_limit, host).await) {
        _ = context.inputs.send(crate::engine::Input::SkipJobId).await;
        return Err(invalid(cause));
    }
    job.request.extras_mut().burst_buffer = Some(BufferRequest { directives, pool, size });
    Ok(())
}

/// Components start together, so they could wait for each other's room for ever.
pub(crate) fn check_components_fit_pools(context: &Context, job: &Submission) -> Result<(), Refusal> {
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
