//! The controller's statistics. The counts for limits and queues that Sluice does not have are 0.

use sluice_model::message::{BackfillStatistics, Calls, Query, Reply, Rpc, Statistics};
use sluice_model::{Name, Uid};

use super::{capped, user_name};
use crate::Version::{V40, V41};
use crate::shape::{Amount, Table, object};
use crate::{Call, Problem};

#[derive(Default)]
pub struct Diag(Statistics);

pub fn ask(call: &mut Call) -> Result<Diag, Problem> {
    let pick = |reply| if let Reply::Statistics(statistics) = reply { Some(*statistics) } else { None };
    let mut all: Vec<_> = call.clients.controller.collect(Query::Statistics, pick)?;
    Ok(Diag(all.pop().unwrap_or_default()))
}

object!(shows Diag, "openapi_diag_resp", "The controller's statistics.", |t: &mut Table<Diag>| {
    t.shows_part("statistics", "The figures", |it| &it.0).required();
});

object!(shows Statistics, "stats_msg", "What the controller has done. Durations are in microseconds.", |t| {
    totals(t);
    passes(t);
    jobs(t);
    backfill(t);
    calls(t);
});

fn totals(t: &mut Table<Statistics>) {
    t.shows("parts_packed", "1: the figures are all there", |_| 1_u32);
    t.shows("req_time", "When the figures were taken", |it| Amount::time(it.taken));
    t.shows("req_time_start", "When the counting began", |it| Amount::time(it.since));
    t.shows("server_thread_count", "The requests that are being served", |it| capped(it.requests_in_hand));
    t.shows("agent_queue_size", "The orders that wait to be sent to nodes", |it| {
        capped(it.waiting_orders.iter().map(|(_, count)| count).sum::<u64>())
    });
    t.shows_blank::<u32>("agent_count", "Always 0");
    t.shows_blank::<u32>("agent_thread_count", "Always 0");
    t.shows("dbd_agent_queue_size", "The records that wait for accounting", |it| capped(it.accounting_backlog));
    t.shows("gettimeofday_latency", "The time for 1000 readings of the clock", |it| capped(it.clock_latency));
}

fn passes(t: &mut Table<Statistics>) {
    t.shows("schedule_cycle_max", "The longest pass of the scheduler", |it| capped(it.passes.time.max));
    t.shows("schedule_cycle_last", "The length of the last pass", |it| capped(it.passes.time.last));
    t.shows("schedule_cycle_sum", "The length of all passes", |it| capped(it.passes.time.sum)).since(V41);
    t.shows("schedule_cycle_total", "The number of passes", |it| capped(it.passes.time.count));
    t.shows("schedule_cycle_mean", "The mean length of a pass", |it| it.passes.time.mean());
    t.shows("schedule_cycle_mean_depth", "The mean number of jobs in a pass", |it| it.passes.depth.mean());
    t.shows("schedule_cycle_per_minute", "The passes in a minute", |it| {
        it.passes.time.count.checked_div(it.taken.since(it.since).as_secs() / 60)
    });
    t.shows("schedule_cycle_depth", "The jobs in all passes", |it| capped(it.passes.depth.sum)).since(V41);
    t.shows("schedule_exit", "Why the passes ended", |it| PassEnds(it.passes.time.count));
    t.shows("schedule_queue_length", "The length of the queue at the last pass", |it| {
        capped(it.passes.queue_length.last)
    });
}

fn jobs(t: &mut Table<Statistics>) {
    t.shows("jobs_submitted", "The jobs that were submitted", |it| capped(it.jobs.submitted));
    t.shows("jobs_started", "The jobs that started", |it| capped(it.jobs.started));
    t.shows("jobs_completed", "The jobs that came to their own end", |it| capped(it.jobs.completed));
    t.shows("jobs_canceled", "The jobs that were cancelled", |it| capped(it.jobs.cancelled));
    t.shows("jobs_failed", "The jobs that failed through a node's fault", |it| capped(it.jobs.failed));
    t.shows("jobs_pending", "The jobs that wait now", |it| capped(it.pending_jobs));
    t.shows("jobs_running", "The jobs that run now", |it| capped(it.running_jobs));
    t.shows("job_states_ts", "When those two were counted", |it| Amount::time(it.taken));
}

#[rustfmt::skip]
fn backfill(t: &mut Table<Statistics>) {
    t.shows("bf_backfilled_jobs", "The jobs backfilled since the controller's start", |it| capped(it.lifetime_jobs.backfilled));
    t.shows("bf_last_backfilled_jobs", "The jobs backfilled since the counting began", |it| capped(it.jobs.backfilled));
    t.shows("bf_backfilled_het_jobs", "The components of heterogeneous jobs among the first", |it| capped(it.lifetime_jobs.backfilled_components));
    t.shows("bf_cycle_counter", "The number of backfill's rounds", |it| capped(it.backfill.time.count));
    t.shows("bf_cycle_mean", "The mean length of a round", |it| it.backfill.time.mean());
    t.shows("bf_depth_mean", "The mean number of jobs that a round looked at", |it| it.backfill.depth.mean());
    t.shows("bf_depth_mean_try", "The mean number for which it sought room", |it| it.backfill.tried.mean());
    t.shows("bf_cycle_sum", "The length of all rounds", |it| it.backfill.time.sum);
    t.shows("bf_cycle_last", "The length of the last round", |it| capped(it.backfill.time.last));
    t.shows("bf_cycle_max", "The longest round", |it| capped(it.backfill.time.max)).since(V41);
    t.shows_part("bf_exit", "Why the rounds ended", |it| &it.backfill);
    t.shows("bf_last_depth", "The jobs that the last round looked at", |it| capped(it.backfill.depth.last));
    t.shows("bf_last_depth_try", "Those for which it sought room", |it| capped(it.backfill.tried.last));
    t.shows("bf_depth_sum", "The jobs that all rounds looked at", |it| capped(it.backfill.depth.sum));
    t.shows("bf_depth_try_sum", "Those for which they sought room", |it| capped(it.backfill.tried.sum));
    t.shows("bf_queue_len", "The length of the queue at the last round", |it| capped(it.backfill.queue_length.last));
    t.shows("bf_queue_len_mean", "Its mean length", |it| it.backfill.queue_length.mean());
    t.shows("bf_queue_len_sum", "Its lengths at all rounds together", |it| capped(it.backfill.queue_length.sum));
    t.shows("bf_table_size", "The bookings of the last round", |it| capped(it.backfill.bookings.last));
    t.shows("bf_table_size_sum", "The bookings of all rounds", |it| capped(it.backfill.bookings.sum)).since(V41);
    t.shows("bf_table_size_mean", "The mean number of bookings", |it| it.backfill.bookings.mean());
    t.shows("bf_when_last_cycle", "When the last round ended", |it| Amount::time(it.backfill.last_finished));
    t.shows_blank::<bool>("bf_active", "Always false: backfill works in slices, which hold nothing up");
}

fn calls(t: &mut Table<Statistics>) {
    t.shows("rpcs_by_message_type", "The requests of each type", |it| each(&it.calls_by_type, OfType));
    t.shows("rpcs_by_user", "The requests of each user", |it| each(&it.calls_by_user, OfUser));
    t.shows("pending_rpcs", "The orders that wait to be sent, by type", |it| each(&it.waiting_orders, Waiting))
        .since(V41);
    t.shows("pending_rpcs_by_hostlist", "The first few of them", |it| each(&it.first_waiting_orders, WaitingFor))
        .since(V41);
}

fn each<A: Clone, B: Clone, T>(pairs: &[(A, B)], view: fn(A, B) -> T) -> Vec<T> {
    pairs.iter().cloned().map(|(one, other)| view(one, other)).collect()
}

/// Every pass runs to the end of the queue.
struct PassEnds(u64);

object!(shows PassEnds, "schedule_exit_fields", "How many passes ended for each cause.", |t: &mut Table<PassEnds>| {
    t.shows("end_job_queue", "At the end of the queue, as all do", |it| capped(it.0));
    for limit in ["default_queue_depth", "max_job_start", "max_rpc_cnt", "max_sched_time", "licenses"] {
        t.shows_blank::<u32>(limit, "Always 0");
    }
});

object!(shows BackfillStatistics, "bf_exit_fields", "How many rounds ended for each cause.", round_ends);

fn round_ends(t: &mut Table<BackfillStatistics>) {
    t.shows("end_job_queue", "At the end of the queue", |it| capped(it.time.count.saturating_sub(it.rounds_cut_short)));
    t.shows_blank::<u32>("bf_max_job_start", "Always 0");
    t.shows("bf_max_job_test", "At that limit", |it| capped(it.rounds_cut_short));
    t.shows_blank::<u32>("bf_max_time", "Always 0");
    t.shows_blank::<u32>("bf_node_space_size", "Always 0");
    t.shows("state_changed", "Because the cluster changed", |it| capped(it.rounds_abandoned));
}

const TYPE_ID: &str = "The number of Slurm's message for the same purpose";
const TYPE_NAME: &str = "The name of that message";

struct OfType(Rpc, Calls);

object!(shows OfType, "stats_msg_rpc_type", "The requests of one type.", type_fields);

fn type_fields(t: &mut Table<OfType>) {
    t.shows("type_id", TYPE_ID, |OfType(rpc, _)| rpc.0).required();
    t.shows("message_type", TYPE_NAME, |OfType(rpc, _)| rpc.1.clone()).required();
    t.shows("count", "How many", |it| it.1.count).until(V40);
    t.shows("count", "How many", |it| capped(it.1.count)).since(V41).required();
    t.shows_blank::<u32>("queued", "Always 0").since(V41).required();
    t.shows_blank::<u64>("dropped", "Always 0").since(V41).required();
    t.shows_blank::<u32>("cycle_last", "Always 0").since(V41).required();
    t.shows_blank::<u32>("cycle_max", "Always 0").since(V41).required();
    t.shows("total_time", "The time that they took", |it| it.1.total_time).required();
    t.shows("average_time", "The mean time", |it| it.1.mean_time()).until(V40);
    t.shows("average_time", "The mean time", |it| Amount::Is(it.1.mean_time())).since(V41).required();
}

struct OfUser(Uid, Calls);

object!(shows OfUser, "stats_msg_rpc_user", "The requests of one user.", user_fields);

fn user_fields(t: &mut Table<OfUser>) {
    t.shows("user_id", "The user's id", |OfUser(uid, _)| uid.0).required();
    t.shows("user", "The user's name", |it| user_name(it.0)).required();
    t.shows("count", "How many", |it| it.1.count).until(V40);
    t.shows("count", "How many", |it| capped(it.1.count)).since(V41).required();
    t.shows("total_time", "The time that they took", |it| it.1.total_time).required();
    t.shows("average_time", "The mean time", |it| it.1.mean_time()).until(V40);
    t.shows("average_time", "The mean time", |it| Amount::Is(it.1.mean_time())).since(V41).required();
}

struct Waiting(Rpc, u64);

object!(shows Waiting, "stats_msg_rpc_queue", "The orders of one type that wait.", |t: &mut Table<Waiting>| {
    t.shows("type_id", TYPE_ID, |Waiting(rpc, _)| rpc.0).required();
    t.shows("message_type", TYPE_NAME, |Waiting(rpc, _)| rpc.1.clone()).required();
    t.shows("count", "How many", |it| capped(it.1)).required();
});

struct WaitingFor(Rpc, Name);

object!(shows WaitingFor, "stats_msg_rpc_dump", "An order that waits.", |t: &mut Table<WaitingFor>| {
    t.shows("type_id", TYPE_ID, |WaitingFor(rpc, _)| rpc.0).required();
    t.shows("message_type", TYPE_NAME, |WaitingFor(rpc, _)| rpc.1.clone()).required();
    t.shows("count", "The node that it is for", |it| vec![it.1.clone()]).required();
});
