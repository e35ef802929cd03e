//! `/metrics`, as OpenMetrics for those who ask for that, and otherwise in Prometheus's older text format.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet, prometheus_text, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::registry::Registry;
use sluice_model::PartitionState;
use sluice_model::message::{Capacity, Condition, Histogram, Overview, Query, Reply, Statistics};

use super::Asked;
use crate::server::reply::{self, Rejection, Response};
use crate::{Clients, Problem, Status};

const PROMETHEUS: &str = "text/plain; version=0.0.4; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Strangers cause no more work than one scrape in this time.
const PUBLIC_AGE: Duration = Duration::from_secs(1);

/// Each resource's part of a metric's name, its description, and its amount in the metric's unit.
type Resource = (&'static str, &'static str, fn(Capacity) -> f64);

const RESOURCES: [Resource; 3] = [
    ("cpus", "CPUs", |it| it.cpus as f64),
    ("memory_bytes", "Memory", |it| it.memory as f64 * 1_048_576.0),
    ("gpus", "GPUs", |it| it.gpus as f64),
];

#[derive(Default)]
pub(super) struct Cache(Mutex<Option<(Instant, Fetched)>>);

type Fetched = Result<Arc<Scrape>, Rejection>;

pub(super) fn scrape(asked: &Asked) -> Result<Response, Rejection> {
    let scrape = if asked.credentials.is_err() && asked.service.has_public_metrics {
        let mut cached = asked.service.own.public_metrics.0.lock().unwrap_or_else(PoisonError::into_inner);
        cached.take_if(|(since, _)| since.elapsed() > PUBLIC_AGE);
        let away = |_| Rejection::new(Status::BAD_GATEWAY, "no controller answers");
        cached.get_or_insert_with(|| (Instant::now(), asked.ask_with(None, fetch).map_err(away))).1.clone()?
    } else {
        asked.ask(fetch)?
    };
    let (mut registry, mut body) = (Registry::with_prefix("sluice"), String::new());
    registry.register_collector(Box::new(scrape));
    let (media_type, encoded) = match asked.header("Accept") {
        Some(types) if types.contains("application/openmetrics-text") => {
            (OPEN_METRICS, text::encode(&mut body, &registry))
        }
        _ => (PROMETHEUS, prometheus_text::encode(&mut body, &registry)),
    };
    encoded.map_err(|error| Rejection::new(Status::INTERNAL_SERVER_ERROR, error))?;
    Ok(reply::whole(Status::OK, media_type, body))
}

fn fetch(clients: &mut Clients) -> Result<Arc<Scrape>, Problem> {
    let client = &mut clients.controller;
    // A query would wait for a controller for longer than Prometheus waits for us.
    client.whoami()?;
    let overview = client.fetch(Query::Overview, |it| if let Reply::Overview(it) = it { Some(*it) } else { None })?;
    let statistics =
        client.fetch(Query::Statistics, |it| if let Reply::Statistics(it) = it { Some(*it) } else { None })?;
    Ok(Scrape { overview, statistics }.into())
}

#[derive(Debug)]
struct Scrape {
    overview: Overview,
    statistics: Statistics,
}

type Labels<'a> = Vec<(&'static str, &'a str)>;

struct Sheet<'a>(DescriptorEncoder<'a>);

impl Sheet<'_> {
    fn gauges<'l>(&mut self, name: &str, help: &str, rows: impl IntoIterator<Item = (Labels<'l>, f64)>) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        rows.into_iter().try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
    }

    fn gauge(&mut self, name: &str, help: &str, value: f64) -> fmt::Result {
        self.0.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value)
    }

    fn counter(&mut self, name: &str, help: &str, count: u64) -> fmt::Result {
        ConstCounter::new(count).encode(self.0.encode_descriptor(name, help, None, MetricType::Counter)?)
    }

    fn histogram(&mut self, name: &str, help: &str, Histogram { counts, sum }: &Histogram) -> fmt::Result {
        let buckets: Vec<_> = Histogram::BOUNDS.into_iter().chain([f64::INFINITY]).zip(*counts).collect();
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Histogram)?;
        family.encode_histogram::<NoLabelSet>(sum.as_secs_f64(), counts.iter().sum(), &buckets, None)
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let sheet = &mut Sheet(encoder);
        self.jobs(sheet)?;
        self.nodes(sheet)?;
        self.partitions(sheet)?;
        self.controller(sheet)
    }
}

impl Scrape {
    fn jobs(&self, sheet: &mut Sheet) -> fmt::Result {
        let (present, counts) = (self.overview.present, self.statistics.lifetime_jobs);
        let states = [("pending", present.pending_jobs), ("running", present.running_jobs)];
        sheet.gauges(
            "jobs",
            "Unfinished jobs and array tasks.",
            states.map(|(state, count)| (vec![("state", state)], count as f64)),
        )?;
        sheet.counter("jobs_submitted", "Jobs that were submitted.", counts.submitted)?;
        sheet.counter("jobs_started", "Jobs that were started.", counts.started)?;
        sheet.counter("jobs_backfilled", "Jobs that were started ahead of their turn.", counts.backfilled)?;
        sheet.counter("jobs_completed", "Jobs that came to their own end, with any exit status.", counts.completed)?;
        sheet.counter("jobs_cancelled", "Jobs that were cancelled.", counts.cancelled)?;
        sheet.counter("jobs_node_failed", "Jobs that ended through the fault of a node.", counts.failed)
    }

    /// `PrivateData` can hide them, and zero would then be untrue.
    fn nodes(&self, sheet: &mut Sheet) -> fmt::Result {
        let Overview { present, nodes, .. } = &self.overview;
        if nodes.is_empty() {
            return Ok(());
        }
        let count = |condition| nodes.iter().filter(|node| node.condition == condition).count() as f64;
        sheet.gauges("nodes", "Nodes.", Condition::ALL.map(|it| (vec![("state", it.word())], count(it))))?;
        RESOURCES.into_iter().try_for_each(|(name, what, amount)| {
            sheet.gauge(&format!("configured_{name}"), &format!("{what} of all nodes."), amount(present.configured))?;
            sheet.gauge(&format!("allocated_{name}"), &format!("{what} that jobs hold."), amount(present.allocated))
        })
    }

    fn partitions(&self, sheet: &mut Sheet) -> fmt::Result {
        let each = || self.overview.partitions.iter().map(|it| (vec![("partition", it.name.as_str())], it));
        let is_up = each().map(|(labels, it)| (labels, f64::from(it.state == PartitionState::Up)));
        sheet.gauges("partition_up", "Whether the partition takes and starts jobs.", is_up)?;
        sheet.gauges(
            "partition_nodes",
            "Nodes of the partition.",
            each().map(|(labels, it)| (labels, it.nodes as f64)),
        )?;
        let jobs = each().flat_map(|(labels, it)| {
            let states = [("pending", it.pending_jobs), ("running", it.running_jobs)];
            states.map(|(state, count)| ([&labels[..], &[("state", state)]].concat(), count as f64))
        });
        sheet.gauges("partition_jobs", "Unfinished jobs. One that waits counts in each of its partitions.", jobs)?;
        RESOURCES.into_iter().filter(|_| !self.overview.nodes.is_empty()).try_for_each(|(name, what, amount)| {
            let configured = each().map(|(labels, it)| (labels, amount(it.configured)));
            sheet.gauges(
                &format!("partition_configured_{name}"),
                &format!("{what} of the partition's nodes."),
                configured,
            )?;
            let allocated = each().map(|(labels, it)| (labels, amount(it.allocated)));
            sheet.gauges(
                &format!("partition_allocated_{name}"),
                &format!("{what} that any jobs hold on them."),
                allocated,
            )
        })
    }

    fn controller(&self, sheet: &mut Sheet) -> fmt::Result {
        let (latencies, statistics) = (&self.overview.latencies, &self.statistics);
        sheet.histogram("commit_duration_seconds", "Time to make a batch of changes durable.", &latencies.commits)?;
        sheet.histogram(
            "scheduler_pass_duration_seconds",
            "Time of a pass in order of priority.",
            &latencies.passes,
        )?;
        sheet.histogram(
            "backfill_round_duration_seconds",
            "Time of all slices of a round of backfill.",
            &latencies.rounds,
        )?;
        sheet.gauge(
            "requests_in_progress",
            "Requests that the controller is serving.",
            statistics.requests_in_hand as f64,
        )?;
        sheet.gauge(
            "accounting_backlog",
            "Records that accounting has yet to take.",
            statistics.accounting_backlog as f64,
        )
    }
}
