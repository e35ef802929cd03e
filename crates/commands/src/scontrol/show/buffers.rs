//! `show burstbuffer` and `show bbstat`.

use std::collections::BTreeMap;

use sluice_model::grammar::{Capacity, TimeFormat};
use sluice_model::message::{Query, Reply};
use sluice_model::{BufferStage, BufferView, BuffersView};

use crate::console::Failure;
use crate::getopt::Value;
use crate::scontrol::session::Session;

pub fn show(session: &mut Session, _: Option<&Value>) -> Result<(), Failure> {
    let found =
        session.collect(Query::Buffers, |reply| if let Reply::Buffers(view) = reply { Some(view) } else { None })?;
    let found = found.map_err(|error| session.failed("slurm_load_burst_buffer_info error", &error))?;
    found.iter().flat_map(|view| lines(view)).try_for_each(|line| writeln!(session.out, "{line}"))
}

fn lines(BuffersView { pools, buffers, settings }: &BuffersView) -> Vec<String> {
    let mut lines = vec!["Name=lua DefaultPool=(null) Granularity=1 TotalSpace=0 FreeSpace=0 UsedSpace=0".to_owned()];
    for (place, (pool, used)) in pools.iter().enumerate() {
        let [unit, total, free, used] =
            [pool.granularity, pool.total, pool.total.saturating_sub(*used), *used].map(Capacity);
        let name = &pool.name;
        lines.push(format!(
            "  PoolName[{place}]={name} Granularity={unit} TotalSpace={total} FreeSpace={free} UsedSpace={used}"
        ));
    }
    lines.extend(
        settings
            .iter()
            .map(|line| line.iter().fold(" ".into(), |text: String, (key, it)| format!("{text} {key}={it}"))),
    );
    if buffers.is_empty() {
        return lines;
    }
    let mut by_user = BTreeMap::<_, u64>::new();
    lines.push("  Allocated Buffers:".into());
    for BufferView { job, owner: (name, uid), pool, size, stage, created } in buffers {
        let (user, created, pool) = (
            format!("UserID={name}({uid})"),
            TimeFormat::from_env().format(*created),
            pool.as_deref().unwrap_or("(null)"),
        );
        let is_in_use = matches!(stage, BufferStage::StagedIn | BufferStage::PreRun | BufferStage::Running);
        let state = if is_in_use { "allocated".into() } else { stage.to_string() };
        lines.push(format!(
            "    JobID={job} CreateTime={created} Pool={pool} Size={} State={state} {user}",
            Capacity(*size)
        ));
        by_user.entry(user).and_modify(|used| *used = used.saturating_add(*size)).or_insert(*size);
    }
    lines.push("  Per User Buffer Use:".into());
    lines.extend(by_user.iter().map(|(user, used)| format!("    {user} Used={}", Capacity(*used))));
    lines
}

pub fn status<'a>(session: &mut Session, words: impl IntoIterator<Item = &'a Value>) -> Result<(), Failure> {
    let query = Query::BufferStatus(words.into_iter().map(Value::text).collect());
    let found = session.collect(query, |reply| if let Reply::Script(text) = reply { Some(text) } else { None })?;
    let found = found.map_err(|error| session.failed("slurm_load_burst_buffer_stat error", &error))?;
    found.iter().try_for_each(|text| session.out.bytes(text))
}
