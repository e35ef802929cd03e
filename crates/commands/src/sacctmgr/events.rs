//! `sacctmgr show events` and `show reservations`, which come from the history.

use std::collections::HashSet;
use std::time::Duration;

use sluice_model::accounting::admin::Criterion;
use sluice_model::accounting::{HistoryItem, HistoryRequest, JobSearch, NodeEvent, Period, ReservationRecord, Window};
use sluice_model::grammar::HostList;
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::{JobState, Name, Text, Timestamp, TresKind};

use super::clauses::{Query, is_word, moment};
use super::fields::Line;
use super::session::Session;
use super::{show, values};
use crate::console::{self, Failure};
use crate::getopt::Value;
use crate::history::find_jobs;
use crate::words::abbreviates;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Of this cluster and since the start of yesterday, unless the query says otherwise.
fn period(session: &mut Session, query: &mut Query) -> Result<Period, Failure> {
    let from = query.take_moment("Start")?.unwrap_or(moment("midnight")?.minus(DAY));
    let until = query.take_moment("End")?.unwrap_or_else(Timestamp::now);
    let clusters = match query.selection.values(Criterion::Cluster) {
        [] => vec![session.cluster()?],
        named => named.iter().map(|name| name.to_lowercase().into()).collect(),
    };
    Ok(Period { clusters, window: Window { from, until } })
}

pub fn take_nodes(query: &mut Query) -> Result<Option<HashSet<String>>, Failure> {
    let nodes = query.take("Nodes", 2).map(|list| list.parse::<HostList>()).transpose().map_err(Failure::error)?;
    Ok(nodes.map(|nodes| nodes.iter().collect()))
}

fn host_list(nodes: &Text) -> HostList {
    nodes.to_string().parse().unwrap_or_default()
}

pub fn take_list(query: &mut Query, key: &str, shortest: usize) -> Vec<Name> {
    query.take(key, shortest).map(|list| values::names(&list)).unwrap_or_default()
}

fn take_number(query: &mut Query, key: &str) -> Result<Option<u64>, Failure> {
    let parse =
        |text: String| text.parse().map_err(|_| Failure::error(format_args!("Invalid value for {key} ({text})")));
    query.take(key, 2).map(parse).transpose()
}

fn any_of<T>(wanted: &[T], holds: impl Fn(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(holds)
}

pub fn events(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    let (switches, words): (Vec<_>, Vec<_>) =
        words.iter().cloned().partition(|word| is_word(word, "All_Clusters") || is_word(word, "All_Time"));
    let has_switch = |name| switches.iter().any(|word| is_word(word, name));
    let mut query = Query::parse(&words, &[Criterion::Cluster, Criterion::User])?;
    let (states, kinds) = (take_list(&mut query, "States", 4), take_list(&mut query, "Events", 2));
    let (flags, reasons) = (take_list(&mut query, "CondFlags", 2), take_list(&mut query, "Reason", 1));
    let cpus =
        take_number(&mut query, "MinCPUs")?.unwrap_or(0)..=take_number(&mut query, "MaxCPUs")?.unwrap_or(u64::MAX);
    let has_start = has_switch("All_Time") || query.others.iter().any(|word| abbreviates(&word.key, "Start", 1));
    let (nodes, mut period) = (take_nodes(&mut query)?, period(session, &mut query)?);
    query.require_no_others()?;
    let is_kind = |word: &Name, kind| abbreviates(word, kind, 1);
    let odd_kind = kinds.iter().find(|word| !is_kind(word, "Node") && !is_kind(word, "Cluster"));
    if let Some(word) = odd_kind.or(flags.iter().find(|word| !abbreviates(word, "Open", 1))) {
        return Err(Failure::plain(format_args!(
            " Unknown event type or flag: '{word}'. There are Cluster, Node and Open."
        )));
    }
    if has_switch("All_Time") {
        period.window.from = Timestamp::default();
    }
    if has_switch("All_Clusters") {
        period.clusters.clear();
    }
    let is_only_open = !flags.is_empty() || (!states.is_empty() && !has_start);
    let users: Vec<_> = query.selection.values(Criterion::User).iter().map(|name| console::find_user(name)).collect();
    let admits = |event: &NodeEvent| {
        let state = event.state.to_string();
        event.instance.is_none()
            && any_of(&kinds, |word| is_kind(word, if event.node.is_some() { "Node" } else { "Cluster" }))
            && any_of(&states, |word| abbreviates(word.trim_end_matches('*'), &state, 2))
            && any_of(&reasons, |word| word.as_bytes().eq_ignore_ascii_case(&event.reason))
            && any_of(&users, |uid| uid.is_some() && *uid == event.reason_by)
            && nodes.as_ref().is_none_or(|nodes| event.node.as_ref().is_some_and(|node| nodes.contains(node.as_str())))
            && cpus.contains(&event.tres.get(&TresKind::Cpu).unwrap_or(0))
            && (!is_only_open || (event.ended.is_none() && event.node.is_some()))
    };
    let format = match kinds.as_slice() {
        [kind] if is_kind(kind, "Cluster") => "Cluster,TRES,Start,End,ClusterNodes",
        _ => "Cluster,NodeName,Start,End,State,Reason,User",
    };
    show::print(session, &query, format, &Request::History(HistoryRequest::Events(period)), |reply| match reply {
        Reply::History(HistoryItem::Event(cluster, event)) if admits(&event) => {
            Some(Line { cluster: Some(cluster), event: Some(event), ..Line::default() })
        }
        _ => None,
    })
}

/// Each job uses up its share of the reservation's CPUs, for as long as it ran in it.
fn unused_seconds(session: &mut Session, cluster: &Name, it: &ReservationRecord) -> Result<f64, Failure> {
    let (from, until) = (it.started, it.ended.min(Timestamp::now()));
    let mut unused = until.since(from).as_secs() as f64;
    let Some(cpus) = it.tres.get(&TresKind::Cpu).filter(|cpus| *cpus > 0) else { return Ok(unused) };
    let period = Period { clusters: vec![cluster.clone()], window: Window { from, until } };
    let (states, nodes) = (vec![JobState::Running], Some(host_list(&it.nodes)));
    for found in
        find_jobs(session.parts()?.1, &JobSearch { period, states, nodes, duplicates: true, ..Default::default() })?
    {
        let job = found?.job;
        if let Some(run) = job.run.filter(|run| run.reservation.as_ref().is_some_and(|(id, _)| *id == it.id)) {
            let time = job.end.map_or(until, |end| end.at.min(until)).since(run.started.max(from));
            unused -= time.as_secs() as f64 * run.allocated.get(&TresKind::Cpu).unwrap_or(0) as f64 / cpus as f64;
        }
    }
    Ok(unused.max(0.0))
}

pub fn reservations(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    let mut query = Query::parse(words, &[Criterion::Name, Criterion::Cluster, Criterion::Id])?;
    let (nodes, period) = (take_nodes(&mut query)?, period(session, &mut query)?);
    query.require_no_others()?;
    let sheet = show::sheet(session, &query, "Cluster,Name%15,TRES%30,Start,End,UnusedWall")?;
    let wants_unused = query.format.is_empty() || query.asks_for("UnusedWall");
    let replies = session.replies(&Request::History(HistoryRequest::Reservations(period)))?;
    show::heading(session, &sheet)?;
    for reply in replies {
        if let Reply::History(HistoryItem::Reservation(cluster, it)) = reply
            && any_of(query.selection.values(Criterion::Name), |name| name.eq_ignore_ascii_case(&it.name))
            && any_of(query.selection.values(Criterion::Id), |id| id.parse() == Ok(it.id))
            && nodes.as_ref().is_none_or(|nodes| host_list(&it.nodes).iter().any(|node| nodes.contains(&node)))
        {
            let unused = if wants_unused { unused_seconds(session, &cluster, &it)? } else { 0.0 };
            let line = Line { cluster: Some(cluster), reservation: Some((*it, unused)), ..Line::default() };
            sheet.write_row(&line, session.out)?;
        }
    }
    Ok(())
}
