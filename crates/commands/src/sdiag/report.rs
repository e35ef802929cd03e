//! The statistics in Slurm's layout. Its lines for limits and queues that Sluice does not have show 0.

use std::cmp::Reverse;

use sluice_model::grammar::TimeFormat;
use sluice_model::message::{Calls, Rpc, Statistics};
use sluice_model::{Timestamp, Uid};

use crate::console::{self, Failure, Output};

const RULE: &str = "*******************************************************";

/// The order of the lists of calls.
#[derive(Clone, Copy, Default)]
pub enum Ranking {
    #[default]
    Count,
    Id,
    TotalTime,
    MeanTime,
}

type Written = Result<(), Failure>;

pub fn write(statistics: &Statistics, ranking: Ranking, out: &mut Output) -> Written {
    write_totals(statistics, out)?;
    write_passes(statistics, out)?;
    write_backfill(statistics, out)?;
    writeln!(out, "\nLatency for 1000 calls to gettimeofday(): {} microseconds", statistics.clock_latency)?;
    write_calls(statistics, ranking, out)?;
    write_waiting_orders(statistics, out)
}

fn moment(time: Timestamp) -> String {
    format!("{} ({})", TimeFormat::new("%a %b %d %T %Y", time).format(time), time.seconds())
}

fn write_lines(lines: impl IntoIterator<Item = Option<(&'static str, u64)>>, out: &mut Output) -> Written {
    lines.into_iter().flatten().try_for_each(|(label, figure)| writeln!(out, "\t{label} {figure}"))
}

fn write_exits(heading: &str, exits: [(&str, u64); 6], out: &mut Output) -> Written {
    writeln!(out, "\n{heading}")?;
    exits.iter().try_for_each(|(cause, count)| writeln!(out, "\t{cause}:{count:2}"))
}

fn write_totals(statistics: &Statistics, out: &mut Output) -> Written {
    let (now, jobs) = (moment(statistics.taken), statistics.jobs);
    writeln!(out, "{RULE}\nsdiag output at {now}\nData since      {}\n{RULE}", moment(statistics.since))?;
    writeln!(out, "Server thread count:  {}", statistics.requests_in_hand)?;
    writeln!(out, "RPC queue enabled:    0")?;
    writeln!(out, "Agent queue size:     {}", statistics.waiting_orders.iter().map(|(_, count)| count).sum::<u64>())?;
    writeln!(out, "Agent count:          0\nAgent thread count:   0")?;
    writeln!(out, "DBD Agent queue size: {}\n", statistics.accounting_backlog)?;
    writeln!(out, "Jobs submitted: {}", jobs.submitted)?;
    writeln!(out, "Jobs started:   {}", jobs.started)?;
    writeln!(out, "Jobs completed: {}", jobs.completed)?;
    writeln!(out, "Jobs canceled:  {}", jobs.cancelled)?;
    writeln!(out, "Jobs failed:    {}\n", jobs.failed)?;
    writeln!(out, "Job states ts:  {now}")?;
    writeln!(out, "Jobs pending:   {}", statistics.pending_jobs)?;
    writeln!(out, "Jobs running:   {}", statistics.running_jobs)
}

fn write_passes(statistics: &Statistics, out: &mut Output) -> Written {
    let (passes, cycles) = (statistics.passes, statistics.passes.time.count);
    let minutes = statistics.taken.since(statistics.since).as_secs() / 60;
    writeln!(out, "\nMain schedule statistics (microseconds):")?;
    let lines = [
        Some(("Last cycle:  ", passes.time.last)),
        Some(("Max cycle:   ", passes.time.max)),
        Some(("Total cycles:", cycles)),
        (cycles > 0).then_some(("Mean cycle:  ", passes.time.mean())),
        (cycles > 0).then_some(("Mean depth cycle: ", passes.depth.mean())),
        cycles.checked_div(minutes).map(|rate| ("Cycles per minute:", rate)),
        Some(("Last queue length:", passes.queue_length.last)),
    ];
    write_lines(lines, out)?;
    let exits = [
        ("End of job queue", cycles),
        ("Hit default_queue_depth", 0),
        ("Hit sched_max_job_start", 0),
        ("Blocked on licenses", 0),
        ("Hit max_rpc_cnt", 0),
        ("Timeout (max_sched_time)", 0),
    ];
    write_exits("Main scheduler exit:", exits, out)
}

fn write_backfill(statistics: &Statistics, out: &mut Output) -> Written {
    let (rounds, cycles) = (statistics.backfill, statistics.backfill.time.count);
    writeln!(out, "\nBackfilling stats")?;
    let totals = [
        ("Total backfilled jobs (since last slurm start):", statistics.lifetime_jobs.backfilled),
        ("Total backfilled jobs (since last stats cycle start):", statistics.jobs.backfilled),
        ("Total backfilled heterogeneous job components:", statistics.lifetime_jobs.backfilled_components),
        ("Total cycles:", cycles),
    ];
    write_lines(totals.map(Some), out)?;
    writeln!(out, "\tLast cycle when: {}", rounds.last_finished.map_or("N/A".into(), moment))?;
    let mean = |label, figure| (cycles > 0).then_some((label, figure));
    let lines = [
        Some(("Last cycle:", rounds.time.last)),
        Some(("Max cycle: ", rounds.time.max)),
        mean("Mean cycle:", rounds.time.mean()),
        Some(("Last depth cycle:", rounds.depth.last)),
        Some(("Last depth cycle (try sched):", rounds.tried.last)),
        mean("Depth Mean:", rounds.depth.mean()),
        mean("Depth Mean (try depth):", rounds.tried.mean()),
        Some(("Last queue length:", rounds.queue_length.last)),
        mean("Queue length mean:", rounds.queue_length.mean()),
        Some(("Last table size:", rounds.bookings.last)),
        mean("Mean table size:", rounds.bookings.mean()),
    ];
    write_lines(lines, out)?;
    let exits = [
        ("End of job queue", cycles.saturating_sub(rounds.rounds_cut_short)),
        ("Hit bf_max_job_start", 0),
        ("Hit bf_max_job_test", rounds.rounds_cut_short),
        ("System state changed", rounds.rounds_abandoned),
        ("Hit table size limit (bf_node_space_size)", 0),
        ("Timeout (bf_max_time)", 0),
    ];
    write_exits("Backfill exit", exits, out)
}

fn type_label(Rpc(number, name): &Rpc) -> String {
    format!("{:40}({number:5})", name.as_str())
}

/// They come in order of id.
fn write_ranked<T>(calls: &[(T, Calls)], ranking: Ranking, label: fn(&T) -> String, out: &mut Output) -> Written {
    let mut calls: Vec<_> = calls.iter().collect();
    calls.sort_by_key(|(_, calls)| {
        Reverse(match ranking {
            Ranking::Count => calls.count,
            Ranking::Id => 0,
            Ranking::TotalTime => calls.total_time,
            Ranking::MeanTime => calls.mean_time(),
        })
    });
    calls.into_iter().try_for_each(|(of, calls)| {
        let (count, mean, total) = (calls.count, calls.mean_time(), calls.total_time);
        writeln!(out, "\t{} count:{count:<6} ave_time:{mean:<6} total_time:{total}", label(of))
    })
}

fn write_calls(statistics: &Statistics, ranking: Ranking, out: &mut Output) -> Written {
    writeln!(out, "\nRemote Procedure Call statistics by message type")?;
    write_ranked(&statistics.calls_by_type, ranking, type_label, out)?;
    writeln!(out, "\nRemote Procedure Call statistics by user")?;
    let user_label = |uid: &Uid| {
        format!("{:16}({:8})", console::user_name(*uid).map_or(uid.0.to_string(), |it| it.to_string()), uid.0)
    };
    write_ranked(&statistics.calls_by_user, ranking, user_label, out)
}

fn write_waiting_orders(statistics: &Statistics, out: &mut Output) -> Written {
    writeln!(out, "\nPending RPC statistics")?;
    if statistics.waiting_orders.is_empty() {
        return writeln!(out, "\tNo pending RPCs");
    }
    for (rpc, count) in &statistics.waiting_orders {
        writeln!(out, "\t{} count:{count:<6}", type_label(rpc))?;
    }
    writeln!(out, "\nPending RPCs")?;
    let mut orders = (1..).zip(&statistics.first_waiting_orders);
    orders.try_for_each(|(number, (Rpc(_, name), node))| writeln!(out, "\t{number:2}: {:36} {node}", name.as_str()))
}
