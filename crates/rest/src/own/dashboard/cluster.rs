//! The data of the pages about the whole cluster. `dashboard/types.d.ts` has their shapes.

use std::time::Duration;

use serde_json::{Value, json};
use sluice_model::accounting::{Shares, TresLimit};
use sluice_model::message::{
    BarKind, Capacity, NodeLoad, Query, Reply, Sample, Standing, StandingFilter, StandingKind,
};
use sluice_model::{Timestamp, TresKind};

use crate::own::Asked;
use crate::server::reply::Rejection;

fn amounts(Capacity { cpus, memory, gpus }: Capacity) -> [u64; 3] {
    [cpus, memory, gpus]
}

fn sample(sample: &Sample) -> Value {
    json!({
        "time": sample.at.seconds(), "allocated": amounts(sample.allocated), "configured": amounts(sample.configured),
        "pending": sample.pending_jobs, "running": sample.running_jobs,
    })
}

pub(super) fn overview(asked: &Asked) -> Result<Value, Rejection> {
    let pick = |reply| if let Reply::Overview(overview) = reply { Some(overview) } else { None };
    let overview = asked.ask(|clients| Ok(clients.controller.fetch(Query::Overview, pick)?))?;
    let partitions = overview.partitions.iter().map(|it| {
        json!({
            "name": &*it.name, "state": it.state.to_string(), "nodes": it.nodes, "allocated": amounts(it.allocated),
            "configured": amounts(it.configured), "pending": it.pending_jobs, "running": it.running_jobs,
        })
    });
    let node = |it: &NodeLoad| json!([&*it.name, it.condition.word(), amounts(it.allocated), amounts(it.configured)]);
    Ok(json!({
        "present": sample(&overview.present),
        "past": Value::from_iter(overview.past.iter().map(sample)),
        "partitions": Value::from_iter(partitions),
        "nodes": Value::from_iter(overview.nodes.iter().map(node)),
    }))
}

pub(super) fn plan(asked: &Asked) -> Result<Value, Rejection> {
    let length = Duration::from_hours(asked.parameter::<u16>("hours")?.unwrap_or(24).into());
    let pick = |reply| if let Reply::Timeline(timeline) = reply { Some(timeline) } else { None };
    let timeline = asked.ask(|clients| Ok(clients.controller.fetch(Query::Timeline(length), pick)?))?;
    let bars = timeline.bars.iter().map(|bar| {
        let kind = match bar.kind {
            BarKind::Running => "running",
            BarKind::Booked => "booked",
            BarKind::Reserved => "reserved",
        };
        json!({
            "kind": kind, "job": bar.job.as_ref().map(ToString::to_string), "name": bar.name.to_string(),
            "user": bar.user.as_deref(), "start": bar.start.seconds(), "end": bar.end.seconds(), "rows": bar.rows,
            "share": bar.share,
        })
    });
    Ok(json!({
        "now": Timestamp::now().seconds(),
        "nodes": Value::from_iter(timeline.nodes.iter().map(|name| name.as_str())),
        "bars": Value::from_iter(bars),
        "leftOut": timeline.left_out,
    }))
}

pub(super) fn accounts(asked: &Asked) -> Result<Value, Rejection> {
    let filter = StandingFilter { kinds: vec![StandingKind::Associations], ..StandingFilter::default() };
    let row = |reply| {
        let Reply::Standing(Standing::Association(view)) = reply else { return None };
        let (association, share, used) = (&view.association, view.share, &view.consumption);
        Some(json!({
            "account": &*association.account, "user": association.user.as_deref(),
            "partition": association.partition.as_deref(), "depth": view.ancestors.len(),
            "shares": if let Shares::Own(shares) = association.shares { Some(shares) } else { None },
            "sharesOfLevel": share.shares_of_level, "usage": share.normalised_usage, "factor": share.factor,
            "running": used.running, "pending": used.submitted.saturating_sub(used.running),
            "cpus": used.held.amount(&TresKind::Cpu),
            "cpuLimit": view.limits.tres.get(&TresLimit::Group).and_then(|limit| limit.get(&TresKind::Cpu)),
        }))
    };
    asked.ask(|clients| Ok(clients.controller.collect(Query::Standings(filter), row)?))
}
