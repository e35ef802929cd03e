//! `slurmdbd` itself: whether it answers, and what it has been asked.

use std::time::Duration;

use sluice_model::Name;
use sluice_model::message::accounting::{Load, Reply, Request, Statistics};

use super::job::narrow;
use crate::Version::{V40, V41};
use crate::people;
use crate::shape::{Table, object, words};
use crate::{Call, Problem};

fn microseconds(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}

#[derive(Default)]
pub struct Pings(Vec<Ping>);

struct Ping {
    host: Name,
    is_primary: bool,
    latency: Option<Duration>,
}

pub fn ping(call: &mut Call) -> Pings {
    let answers = call.settings.accounting.hosts.iter().zip(call.clients.accounting.ping()).enumerate();
    Pings(
        answers
            .map(|(at, (host, answer))| Ping {
                host: host.to_string().into(),
                is_primary: at == 0,
                latency: answer.ok(),
            })
            .collect(),
    )
}

object!(shows Pings, "openapi_slurmdbd_ping_resp", "Whether each slurmdbd answers.", |t: &mut Table<Pings>| {
    t.shows_part("pings", "The primary first", |it| &it.0).required();
});

object!(shows Ping, "slurmdbd_ping", "Whether one slurmdbd answers.", ping_fields);

fn ping_fields(t: &mut Table<Ping>) {
    t.shows_part("hostname", "Its host", |it| &it.host).required();
    t.shows("responding", "Whether it answered", |it| it.latency.is_some()).required();
    t.shows("latency", "The microseconds that the answer took", |it| it.latency.map(microseconds)).required();
    t.shows("primary", "Whether it is the primary", |it| it.is_primary).required();
}

#[derive(Default)]
pub struct Diagnostics(Option<Statistics>);

pub fn statistics(call: &mut Call) -> Result<Diagnostics, Problem> {
    let pick = |reply: Reply| if let Reply::Statistics(statistics) = reply { Some(statistics) } else { None };
    let mut replies: Vec<_> = call.clients.accounting.collect(&Request::Statistics, pick)?;
    Ok(Diagnostics(replies.pop()))
}

object!(shows Diagnostics, "openapi_slurmdbd_stats_resp", "The statistics of slurmdbd.", |t: &mut Table<Diagnostics>| {
    t.shows_part("statistics", "The figures", |it| &it.0).required();
});

object!(shows Statistics, "stats_rec", "What slurmdbd has been asked.", statistics_fields);

fn statistics_fields(t: &mut Table<Statistics>) {
    t.shows("time_start", "When the counting began", |it| it.since.seconds());
    t.shows_blank::<Vec<Rollups>>("rollups", NO_ROLLUPS).until(V40);
    t.shows("rollups", NO_ROLLUPS, |_| Rollups).since(V41);
    t.shows("RPCs", "By kind of request", |it| {
        it.by_kind.iter().map(|(kind, load)| KindLoad(kind.clone(), *load)).collect::<Vec<_>>()
    });
    t.shows("users", "By user", |it| {
        let name = |uid| people::user_name(uid).unwrap_or_else(|| format!("{uid}").into());
        it.by_user.iter().map(|(uid, load)| UserLoad(name(*uid), *load)).collect::<Vec<_>>()
    });
}

struct Rollups;

const NO_ROLLUPS: &str = "Nothing: reports are worked out when they are asked for";

words!(RollupKind: Internal = "internal", User = "user", Unknown = "unknown");

object!(shows Rollups, "rollup_stats", "Slurm's periodic sums of usage, which Sluice has no need of.", rollup_fields);

fn rollup_fields(t: &mut Table<Rollups>) {
    macro_rules! periods {
        ($($period:literal),*) => {$(
            t.shows_blank::<u32>(concat!($period, "/count"), "").since(V41);
            t.shows_blank::<i64>(concat!($period, "/last_run"), "").since(V41);
            t.shows_blank::<u64>(concat!($period, "/duration/last"), "").since(V41);
            t.shows_blank::<u64>(concat!($period, "/duration/max"), "").since(V41);
            t.shows_blank::<u64>(concat!($period, "/duration/time"), "").since(V41);
        )*};
    }
    periods!("hourly", "daily", "monthly");
    t.declares::<RollupKind>("type", "").until(V40);
    t.declares::<u32>("last run", "").until(V40);
    for path in ["max_cycle", "total_time", "total_cycles", "mean_cycles"] {
        t.declares::<u64>(path, "").until(V40);
    }
}

fn mean_time(load: Load) -> u64 {
    microseconds(load.time).checked_div(load.count).unwrap_or(0)
}

struct KindLoad(Name, Load);

object!(shows KindLoad, "stats_rpc", "The requests of one kind.", kind_fields);

fn kind_fields(t: &mut Table<KindLoad>) {
    t.shows_part("rpc", "The kind", |it| &it.0);
    t.shows("count", "How many there were", |it| narrow(it.1.count));
    t.shows("time/average", "The microseconds that one took", |it| mean_time(it.1));
    t.shows("time/total", "The microseconds that all took", |it| microseconds(it.1.time));
}

struct UserLoad(Name, Load);

object!(shows UserLoad, "stats_user", "The requests of one user.", user_fields);

fn user_fields(t: &mut Table<UserLoad>) {
    t.shows_part("user", "The user", |it| &it.0);
    t.shows("count", "How many there were", |it| narrow(it.1.count));
    t.shows("time/average", "The microseconds that one took", |it| mean_time(it.1));
    t.shows("time/total", "The microseconds that all took", |it| microseconds(it.1.time));
}
