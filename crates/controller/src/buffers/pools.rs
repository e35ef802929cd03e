//! The pools, as `slurm_bb_pools` gives them.

use super::{complaint, verdict};
use crate::context::Context;
use crate::engine::Input;
use crate::lua::ScriptHost;
use sluice_lua::Call;
use sluice_model::BufferPool;
use std::sync::Arc;
use std::time::Duration;

const POOLS_INTERVAL: Duration = Duration::from_secs(30);

/// The core is told too.
pub(super) async fn read_pools(context: &Context, host: &mut ScriptHost) -> Result<Vec<BufferPool>, String> {
    let Some(limit) = host.cluster.config().buffers.as_ref().map(|it| it.other_limit) else {
        return Ok(Vec::new());
    };
    let answer = context.buffer_script.call(Call::new("slurm_bb_pools", []), limit, host).await;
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
        if let Err(cause) = read_pools(&context, &mut ScriptHost::new(context.snapshot())).await {
            tracing::error!("{}", complaint(cause));
        }
        tokio::time::sleep(POOLS_INTERVAL).await;
    }
}
