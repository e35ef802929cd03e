//! The data of the queue and of one job, and what a user can do to a job.

use std::slice::from_ref;

use serde_json::{Value, json};
use sluice_model::accounting::{Attachment, StepRecord};
use sluice_model::grammar::JobRef;
use sluice_model::message::{Change, JobFilter, JobStage, JobVerb, JobView, LiveUsage, PageRequest, Query, Reply};
use sluice_model::{JobId, Measure, Phase, Reason, Timestamp, TresKind, Usage};

use crate::insight::{self, Efficiency};
use crate::own::{Asked, bad_request, not_found};
use crate::server::reply::Rejection;
use crate::{Clients, Problem};

const PAGE: u16 = 50;
const MOST_STEPS: usize = 200;
/// In bytes. Tasks whose list is longer are named by their array.
const LONGEST_REFERENCE: usize = 200;

fn job_view(reply: Reply) -> Option<JobView> {
    if let Reply::Job(view) = reply { Some(*view) } else { None }
}

fn row(view: &JobView) -> Value {
    let (job, now) = (&view.job, Timestamp::now());
    let reference = Some(job.reference().to_string()).filter(|text| text.len() <= LONGEST_REFERENCE);
    json!({
        "job": reference.unwrap_or_else(|| job.reference().id.to_string()),
        "label": view.display_id(Default::default()).to_string(),
        "name": job.request().name.to_string(),
        "user": &*job.owner().name,
        "account": job.request().account.as_deref(),
        "partition": job.partitions().join(","),
        "state": job.state().name(),
        "reason": (job.is_pending() && view.reason != Reason::None).then(|| view.reason.to_string()),
        "nodes": view.node_count(),
        "cpus": view.cpu_count(),
        "memory": job.run().map_or(view.demand.total_memory, |run| run.allocation.total_memory()).0,
        "nodeList": view.node_list().to_string(),
        "submitted": job.submitted.seconds(),
        "start": view.start_time(now).map(Timestamp::seconds),
        "elapsed": view.run_time(now).as_secs(),
        "limit": view.time_limit.duration().map(|limit| limit.as_secs()),
        "isPending": job.is_pending(),
        "isHeld": job.hold.is_some(),
        "hasEnded": job.ending().is_some(),
    })
}

pub(super) fn page(asked: &Asked) -> Result<Value, Rejection> {
    let stage = match asked.parameters("stage").last().as_deref() {
        None => None,
        Some("pending") => Some(JobStage::Pending),
        Some("running") => Some(JobStage::Running),
        Some("ended") => Some(JobStage::Ended),
        Some(_) => return Err(bad_request("stage is pending, running or ended")),
    };
    let request = PageRequest {
        words: asked.parameters("search").last().unwrap_or_default().split_whitespace().map(Into::into).collect(),
        stage,
        only_own: asked.parameter("mine")?.unwrap_or(false),
        before: asked.parameter("before")?.map(JobId),
        limit: PAGE + 1,
    };
    let mut views: Vec<_> = asked.ask(|clients| Ok(clients.controller.collect(Query::Page(request), job_view)?))?;
    let has_more = views.len() > PAGE.into();
    views.truncate(PAGE.into());
    let next = views.last().filter(|_| has_more).map(|view| view.job.id.0);
    Ok(json!({ "jobs": Value::from_iter(views.iter().map(row)), "next": next }))
}

/// CPU time in seconds, and the peak of memory in bytes.
fn figures(usage: &Usage) -> (f64, Option<u64>) {
    (
        usage.user_time.saturating_add(usage.system_time).as_secs_f64(),
        usage.figures.get(&Measure::Memory).map(|it| it.total),
    )
}

fn step(step: &StepRecord, live: Option<&LiveUsage>) -> Value {
    let live = live.and_then(|live| live.steps.iter().find(|(number, _)| *number == step.number));
    let (cpu_seconds, peak) = live.map(|(_, usage)| usage).or(step.usage.as_deref()).map(figures).unzip();
    json!({
        "number": step.number.to_string(), "name": step.name.to_string(), "tasks": step.tasks,
        "state": step.end.map_or("RUNNING", |end| end.state.name()), "nodes": step.nodes.to_string(),
        "start": step.started.seconds(), "end": step.end.map(|end| end.at.seconds()),
        "cpus": step.allocated.amount(&TresKind::Cpu), "memory": step.allocated.amount(&TresKind::Memory),
        "cpuSeconds": cpu_seconds, "peakBytes": peak.flatten(),
    })
}

pub(super) fn one(asked: &Asked, named: &JobRef) -> Result<Value, Rejection> {
    let cluster = &asked.service.settings.cluster_name;
    asked.ask(|clients| {
        let why = insight::why_job(clients, cluster, named)?;
        let view = only_view(clients, named);
        // The rest is worth having where the history or the nodes are out of reach, or closed to this user.
        let is_one = why.iter().map(|it| it.count).sum::<u64>() == 1 && why.iter().all(|it| it.state != "PENDING");
        let found =
            is_one.then(|| insight::history_of(clients, cluster, from_ref(named), Some(Attachment::Steps)).ok());
        let found = found.and_then(|found| found?.last()?.ok());
        let pick = |reply| if let Reply::LiveUsage(usage) = reply { Some(usage) } else { None };
        let running = view.as_ref().filter(|view| matches!(view.job.phase, Phase::Running(_)));
        let live = running.and_then(|view| clients.controller.fetch(Query::LiveUsage(view.job.id), pick).ok());
        let steps = found.as_ref().map_or(&[][..], |found| &found.steps);
        let latest = &steps[steps.len().saturating_sub(MOST_STEPS)..];
        let readings = |live: &LiveUsage| {
            let steps = live
                .steps
                .iter()
                .map(|(number, usage)| json!([number.to_string(), figures(usage).0, figures(usage).1]));
            json!({ "steps": Value::from_iter(steps), "isPartial": live.is_partial })
        };
        Ok(json!({
            "now": Timestamp::now().since(Timestamp::default()).as_secs_f64(),
            "why": why,
            "row": view.as_ref().map(row),
            "steps": Value::from_iter(latest.iter().map(|it| step(it, live.as_ref()))),
            "stepCount": steps.len(),
            "live": live.as_ref().map(readings),
            "efficiency": found.as_ref().and_then(Efficiency::of),
        }))
    })
}

/// `None` if the controller lists no record of it, or several.
fn only_view(clients: &mut Clients, named: &JobRef) -> Option<JobView> {
    let filter = JobFilter { jobs: vec![named.clone()], ..JobFilter::default() };
    let mut views = clients.controller.query(Query::Jobs(filter)).ok()?.flatten().filter_map(job_view);
    views.next().filter(|_| views.next().is_none())
}

pub(super) fn act(asked: &Asked, named: JobRef, action: &str) -> Result<bool, Rejection> {
    let verb = match action {
        "cancel" => JobVerb::Cancel,
        "hold" => JobVerb::UserHold,
        "release" => JobVerb::Release,
        _ => return Err(not_found()),
    };
    let change = Change::Control(JobFilter { jobs: vec![named], ..JobFilter::default() }, verb);
    asked.ask(|clients| match clients.controller.change(change)? {
        Reply::Controlled(refused) => {
            refused.into_iter().next().map_or(Ok(true), |(_, refusal)| Err(Problem::from(refusal)))
        }
        _ => Ok(true),
    })
}
