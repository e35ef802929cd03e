//! `burst_buffer.lua`.

mod admission;
mod directives;
mod pools;
mod stages;

use sluice_core::Caller;
use sluice_lua::{Call, Returned, Value};
use sluice_model::{Cause, Refusal, Text};

pub(crate) use self::admission::{check_components_fit_pools, find_directives, validate};
pub(crate) use self::pools::keep_reading_pools;
pub(crate) use self::stages::Stages;
use crate::context::Context;
use crate::lua::{ScriptHost, SiteScript};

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

/// `scontrol show bbstat`
pub(crate) async fn status(context: &Context, caller: &Caller, words: &[Text]) -> Result<Text, Refusal> {
    let mut host = ScriptHost::new(context.snapshot());
    let limit = host.cluster.config().buffers.as_ref().map(|settings| settings.validation_limit);
    let limit = limit.ok_or_else(|| Cause::NotSupported.because("this cluster has no BurstBufferType"))?;
    if words.iter().map(|word| word.len() + 1).sum::<usize>() > MOST_STATUS_BYTES {
        return Err(Cause::PathTooLong.into());
    }
    let ids = [caller.uid().to_string(), caller.user.gid.to_string()].map(Value::from);
    let call = Call::new("slurm_bb_get_status", ids.into_iter().chain(words.iter().cloned().map(Value::from)));
    verdict(context.buffer_script.call(call, limit, &mut host).await)
        .map_err(|it| Cause::Unspecified.because(complaint(it)))
}
