//! One round of backfill from nothing. The jobs gather in a partition that is down, and then it opens.

use std::time::{Duration, Instant};

use crate::bench::cluster::{Cluster, run};
use crate::bench::figures::{Amount, Figures};
use crate::bench::fleet::{JobLength, Layout};
use crate::bench::jobs::Workload;
use crate::bench::{MAX_JOBS, MAX_NODES, Site, expect_count, up_to};
use crate::console::Failure;

#[derive(clap::Args)]
pub struct Size {
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = up_to(MAX_JOBS))]
    jobs: u64,
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = up_to(MAX_NODES))]
    nodes: u64,
}

pub async fn measure(site: &Site, size: &Size) -> Result<Figures, Failure> {
    let cluster = Cluster::start(site, Layout::new(size.nodes, JobLength::Endless)).await?;
    if cluster.settings().backfill.is_none() {
        return Err(Failure::error("the settings turn backfill off"));
    }
    let numbers = cluster.occupy_before(size.jobs).await?;
    set_partition(&cluster, "State=DOWN").await?;
    cluster.submit(Workload::mixed(cluster.settings(), size.jobs, size.nodes)?.into(), numbers).await?;
    cluster.await_history().await?;
    cluster.reset_statistics().await?;
    let (before, opened) = (cluster.controller.footprint()?, Instant::now());
    set_partition(&cluster, "State=UP").await?;
    let has_planned = async || Ok(cluster.statistics().await?.backfill.bookings.max);
    cluster.follow("planning", 1, has_planned).await?;
    let (wall_time, after) = (opened.elapsed(), cluster.controller.footprint()?);

    let rounds = cluster.statistics().await?.backfill;
    expect_count("jobs that the round looked at", rounds.tried.max.min(size.jobs), size.jobs)?;
    cluster.expect_queue(size.nodes, size.jobs).await?;
    let mut figures = Figures::default();
    figures.add("Busy nodes", Amount::Count(size.nodes));
    figures.add("Pending jobs", Amount::Count(size.jobs));
    figures.add("Bookings", Amount::Count(rounds.bookings.max));
    figures.add("Round", Amount::Time(Duration::from_micros(rounds.time.max)));
    figures.add("Until the plan was there", Amount::Time(wall_time));
    figures.add("CPU time until then", Amount::Time(after.cpu_time - before.cpu_time));
    figures.add("Memory of the plan", Amount::Bytes(after.memory.saturating_sub(before.memory)));
    Ok(figures)
}

async fn set_partition(cluster: &Cluster, setting: &str) -> Result<(), Failure> {
    let mut scontrol = cluster.controller.command("scontrol")?;
    scontrol.args(["update", "PartitionName=main", setting]);
    run(scontrol).await.map(drop)
}
