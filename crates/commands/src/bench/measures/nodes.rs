//! A large cluster: its start, what its heartbeats cost, and one wide job.

use std::time::{Duration, Instant};

use sluice_model::message::{Query, Reply, Visibility};

use crate::bench::clients::{Pace, Submitters};
use crate::bench::cluster::Cluster;
use crate::bench::figures::{Amount, Figures};
use crate::bench::fleet::{JobLength, Layout};
use crate::bench::jobs::Workload;
use crate::bench::{MAX_CONNECTIONS, MAX_NODES, MAX_SECONDS, Site, expect_count, up_to};
use crate::console::Failure;

pub const NODES: u64 = 100_000;

#[derive(clap::Args)]
pub struct Size {
    #[arg(long, value_name = "N", default_value_t = NODES, value_parser = up_to(MAX_NODES))]
    nodes: u64,
    /// How many connections the nodes share [default: one for each 1000]
    #[arg(long, value_name = "N", value_parser = up_to(MAX_CONNECTIONS))]
    connections: Option<u64>,
    /// For how long the idle controller is watched
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = up_to(MAX_SECONDS))]
    seconds: u64,
    /// The nodes of the wide job [default: a tenth of all]
    #[arg(long, value_name = "N", value_parser = up_to(MAX_NODES))]
    wide: Option<u64>,
}

/// From the controller's start until the last node had its welcome.
pub fn registration_time(cluster: &Cluster) -> Duration {
    cluster.tally().welcomes.last_after(cluster.controller.started)
}

/// Checks that each node has registered once, and can take jobs.
pub async fn expect_nodes(cluster: &Cluster, nodes: u64) -> Result<(), Failure> {
    let mut usable = 0;
    let count = |reply| {
        if let Reply::Node(node) = reply {
            usable += u64::from(node.responding && node.status.down.is_none() && node.status.drain.is_none());
        }
    };
    cluster.dialler.ask(Query::Nodes(None, Visibility::All), count).await.map_err(Failure::error)?;
    expect_count("nodes in service", usable, nodes)?;
    expect_count("registrations", cluster.tally().welcomes.count(), nodes)
}

pub async fn measure(site: &Site, size: &Size) -> Result<Figures, Failure> {
    let width = size.wide.unwrap_or(size.nodes.div_ceil(10));
    if width > size.nodes {
        return Err(Failure::error("--wide must not exceed --nodes"));
    }
    let usual = Layout::new(size.nodes, JobLength::Instant);
    let layout = Layout { connections: size.connections.unwrap_or(usual.connections).min(size.nodes), ..usual };
    let cluster = Cluster::start(site, layout).await?;
    let (tally, mut figures) = (cluster.tally(), Figures::default());
    figures.add("Nodes", Amount::Count(size.nodes));
    figures.add("Connections", Amount::Count(layout.connections));
    figures.add("Start", Amount::Time(cluster.start_time));
    figures.add("All registered", Amount::Time(registration_time(&cluster)));
    figures.add("CPU time until then", Amount::Time(cluster.controller.footprint()?.cpu_time));

    cluster.await_history().await?;
    let (before, heartbeats, began) =
        (cluster.controller.footprint()?, tally.answered_heartbeats.count(), Instant::now());
    cluster.spend("idling", size.seconds, async || Ok(())).await?;
    let (after, idle_time) = (cluster.controller.footprint()?, began.elapsed());
    figures.add("Idle: heartbeats", Amount::rate(tally.answered_heartbeats.count() - heartbeats, idle_time));
    figures.add("Idle: CPU", Amount::Share((after.cpu_time - before.cpu_time).div_duration_f64(idle_time)));
    figures.add("Idle: memory", Amount::Bytes(after.memory));

    let workload = Workload::alike(cluster.settings(), &format!("--nodes={width} --exclusive --time=60"))?;
    cluster.reset_statistics().await?;
    let submitted = Instant::now();
    let mut submitters = Submitters::start(&cluster.dialler, workload.into(), 0..1, Pace::AtOnce);
    cluster.follow("placing a job", width, async || submitters.accepted().map(|_| tally.begun.count())).await?;
    cluster.await_completion(1, &mut submitters).await?;
    let (gone, scheduling) = (submitted.elapsed(), cluster.statistics().await?.passes.time.max);
    expect_count("nodes of the wide job", tally.begun.count(), width)?;
    figures.add("Wide job: nodes", Amount::Count(width));
    figures.add("Wide job: scheduling", Amount::Time(Duration::from_micros(scheduling)));
    figures.add("Wide job: running on all", Amount::Time(tally.begun.last_after(submitted)));
    figures.add("Wide job: completed", Amount::Time(gone));
    expect_nodes(&cluster, size.nodes).await?;
    Ok(figures)
}
