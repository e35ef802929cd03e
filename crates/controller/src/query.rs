//! Queries. Each is answered from one snapshot, and streamed, so that a long list takes little memory.

use std::sync::Arc;

use sluice_core::{Caller, Cluster};
use sluice_model::grammar::TimeFormat;
use sluice_model::message::{Change, Forecast, Query, Reply};
use sluice_model::{Cause, JobId, ReceiptId, Refusal, SparedList};
use sluice_protocol::{Error, Sender, random_nonce};
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use crate::blobs;
use crate::changes::{self, grant};
use crate::connection::{flush, send};
use crate::context::Context;
use crate::engine::Input;
use crate::lua::ScriptHost;

const CHUNK_BYTES: usize = 64 << 10;
/// It takes about ten milliseconds to search.
const LONG_QUEUE: u64 = 100_000;

type Replies<'a> = Box<dyn Iterator<Item = Reply> + Send + 'a>;

pub(crate) async fn answer(
    context: &Arc<Context>,
    caller: &Caller,
    mut query: Query,
    sender: &mut Sender,
) -> Result<(), Error> {
    let cluster = context.snapshot();
    if let Query::Forecast(request) = &mut query {
        let mut host = ScriptHost::new(cluster.clone());
        let admitted = crate::admission::admit_forecast(context, caller, request, &mut host).await;
        host.remarks.into_iter().try_for_each(|remark| sender.queue(&Reply::Remark(remark)))?;
        if let Err(refusal) = admitted {
            return send(sender, &Reply::Refused(refusal)).await;
        }
    }
    let is_long = may_search_long(&cluster, &query);
    let mut replies = match replies(context, &cluster, caller, &query).await {
        Ok(replies) => replies,
        Err(refusal) => return send(sender, &Reply::Refused(refusal)).await,
    };
    loop {
        let mut fill = || queue_chunk(&mut replies, sender);
        let has_more = if is_long { aside(&context.long_reads, fill).await? } else { fill()? };
        if !has_more {
            return send(sender, &Reply::End).await;
        }
        flush(sender).await?;
        tokio::task::yield_now().await;
    }
}

/// For work that would keep the thread's other connections waiting.
async fn aside<T>(turns: &Semaphore, work: impl FnOnce() -> T) -> T {
    let _turn = turns.acquire().await;
    block_in_place(work)
}

/// Returns whether there may be more.
fn queue_chunk(replies: &mut Replies, sender: &mut Sender) -> Result<bool, Error> {
    for reply in replies {
        sender.queue(&reply)?;
        if sender.queued_bytes() > CHUNK_BYTES {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A filter that no index serves can pass over the whole queue between two replies. Other connections must not wait.
fn may_search_long(cluster: &Cluster, query: &Query) -> bool {
    let (Query::Jobs(filter)
    | Query::AbridgedJobs(filter)
    | Query::DetailedJobs(filter)
    | Query::Steps(filter)
    | Query::Priorities(filter)) = query
    else {
        return false;
    };
    filter.jobs.is_empty() && cluster.pending_jobs() + cluster.running_jobs() > LONG_QUEUE
}

async fn replies<'a>(
    context: &Arc<Context>,
    cluster: &'a Cluster,
    caller: &'a Caller,
    query: &'a Query,
) -> Result<Replies<'a>, Refusal> {
    let one = |reply| Box::new(std::iter::once(reply));
    Ok(match query {
        Query::Ping => Box::new(std::iter::empty()),
        Query::Accounted => {
            context.accounting.catch_up(sluice_protocol::CATCH_UP_PATIENCE).await;
            Box::new(std::iter::empty())
        }
        Query::Jobs(filter) => Box::new(cluster.list_jobs(caller, filter)?.map(|job| Reply::Job(job.into()))),
        Query::AbridgedJobs(filter) => Box::new(cluster.list_jobs_abridged(caller, filter)?),
        Query::DetailedJobs(filter) => {
            Box::new(cluster.list_jobs(caller, filter)?.map(|job| Reply::DetailedJob(cluster.in_detail(job).into())))
        }
        Query::LastUpdate => one(Reply::LastUpdate(context.freshness.read())),
        Query::Steps(filter) => Box::new(cluster.list_steps(caller, filter)?.map(|step| Reply::Step(step.into()))),
        Query::Nodes(named, visibility) => {
            Box::new(cluster.list_nodes(caller, named.as_deref(), *visibility)?.map(|node| Reply::Node(node.into())))
        }
        Query::Partitions(visibility) => {
            Box::new(cluster.list_partitions(caller, *visibility)?.into_iter().map(Reply::Partition))
        }
        Query::Standings(filter) => Box::new(cluster.list_standings(caller, filter).map(Reply::Standing)),
        Query::Licences => Box::new(cluster.list_licences().map(Reply::Licence)),
        Query::Topologies => Box::new(cluster.topologies().iter().map(|it| Reply::Topology(it.clone().into()))),
        Query::Reservations => Box::new(cluster.list_reservations(caller).map(|view| Reply::Reservation(view.into()))),
        Query::Priorities(filter) => {
            Box::new(cluster.list_priorities(caller, filter)?.map(|view| Reply::Priority(view.into())))
        }
        Query::Statistics => {
            one(Reply::Statistics(context.statistics.read(cluster, context.accounting.backlog()).into()))
        }
        Query::ResetStatistics => {
            context.statistics.reset();
            Box::new(std::iter::empty())
        }
        Query::ConfigFiles => Box::new(crate::configless::files(cluster, caller)?.into_iter()),
        Query::Edition => one(crate::configless::edition(cluster)?),
        Query::Reconfigure => {
            crate::reconfigure::run(context).await?;
            Box::new(std::iter::empty())
        }
        Query::WhyJob(job) => {
            let mut explanations = aside(&context.long_reads, || cluster.explain_job(caller, job)).await?;
            if explanations.iter().any(|it| it.search.is_some()) {
                context.trials.in_turn(caller.uid(), || cluster.seek_remedies(&mut explanations)).await;
            }
            Box::new(explanations.into_iter().map(|it| Reply::JobExplanation(it.into())))
        }
        Query::WhyNode(node) => {
            one(Reply::NodeExplanation(aside(&context.long_reads, || cluster.explain_node(caller, node)).await?.into()))
        }
        Query::Overview => {
            one(Reply::Overview(aside(&context.long_reads, || context.vitals.overview(cluster, caller)).await.into()))
        }
        Query::Page(request) => {
            let jobs = aside(&context.long_reads, || cluster.page(caller, request)).await?;
            Box::new(jobs.into_iter().map(|job| Reply::Job(job.into())))
        }
        Query::Timeline(length) => {
            one(Reply::Timeline(aside(&context.long_reads, || cluster.timeline(caller, *length)).await?))
        }
        Query::LiveUsage(job) => one(Reply::LiveUsage(crate::measure::live_usage(context, caller, *job).await?)),
        Query::Health => {
            context.vitals.health()?;
            Box::new(std::iter::empty())
        }
        Query::Ticket => one(Reply::Ticket(crate::tickets::issue(context, caller).await?)),
        Query::Redeem(ticket) => one(Reply::Token(context.tickets.redeem(*ticket)?)),
        Query::Triggers => Box::new(cluster.list_triggers(caller).map(Reply::Trigger)),
        Query::Crontab(owner) => Box::new(cluster.crontab_of(*owner).into_iter().map(Reply::Script)),
        Query::Buffers => Box::new(cluster.list_buffers(caller).into_iter().map(|view| Reply::Buffers(view.into()))),
        Query::BufferStatus(words) => one(Reply::Script(crate::buffers::status(context, caller, words).await?)),
        Query::Caller => one(Reply::Caller(caller.user.clone())),
        Query::Token(request) => {
            let tokens = context.authenticator.tokens().ok_or(Cause::PluginNotLoaded)?;
            one(Reply::Token(tokens.issue(&caller.user, request).await?))
        }
        Query::Config => Box::new(settings(context, cluster).into_iter()),
        Query::BatchScript(job) => {
            let script = blobs::fetch(context, cluster.script_of(caller, job)?).await;
            one(Reply::Script(script.map_err(|_| Cause::InvalidJobId)?))
        }
        Query::Grant(job, step) => one(grant(context, caller, *job, *step).await?),
        Query::Forecast(request) => {
            let forecast = cluster.forecast(caller, (**request).clone());
            let is_numbered =
                forecast.as_ref().err().is_none_or(|refusal| refusal.cause == Cause::NodeConfigUnavailable);
            let job = if is_numbered { take_job_id(context, caller).await } else { None };
            one(Reply::Forecast(forecast.map(|forecast| Forecast { job: job.unwrap_or(forecast.job), ..forecast })?))
        }
    })
}

/// As in Slurm, the id that a forecast names is not given to a job afterwards.
async fn take_job_id(context: &Context, caller: &Caller) -> Option<JobId> {
    let receipt = ReceiptId(caller.uid(), random_nonce());
    let reply =
        changes::begin(context, receipt, None, caller.clone(), Change::TakeJobId).await.ok()?.reply(context).await;
    _ = context.inputs.send(Input::Received(receipt)).await;
    if let Ok(Reply::Submitted(id)) = reply { Some(id) } else { None }
}

fn settings(context: &Context, cluster: &Cluster) -> Vec<Reply> {
    let line = |(key, value): (String, String)| {
        let value = match key.as_str() {
            "BOOT_TIME" => TimeFormat::standard().format(context.started),
            "NEXT_JOB_ID" => cluster.next_job_id().to_string(),
            _ if let Some(list) = SparedList::ALL.into_iter().find(|list| list.key() == key) => {
                Some(cluster.spared(list).as_str()).filter(|list| !list.is_empty()).unwrap_or("(null)").into()
            }
            _ => value,
        };
        Reply::Setting(key, value)
    };
    cluster.config().effective().into_iter().map(line).collect()
}
