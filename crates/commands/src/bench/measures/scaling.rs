//! The queue and the cluster, each at a tenth of its size and in full.

use super::{nodes, queue};
use crate::bench::cluster::Cluster;
use crate::bench::figures::{Amount, Figures};
use crate::bench::fleet::{JobLength, Layout};
use crate::bench::{MAX_JOBS, MAX_NODES, Site, up_to};
use crate::console::Failure;

const FACTOR: u64 = 10;

#[derive(clap::Args)]
pub struct Size {
    #[arg(long, value_name = "N", default_value_t = queue::JOBS, value_parser = up_to(MAX_JOBS))]
    jobs: u64,
    #[arg(long, value_name = "N", default_value_t = nodes::NODES, value_parser = up_to(MAX_NODES))]
    nodes: u64,
}

type Costs = Vec<(&'static str, Amount)>;

pub async fn measure(site: &Site, size: &Size) -> Result<Figures, Failure> {
    let mut figures = Figures::default();
    let behind = size.nodes.min(queue::NODES);
    let tenth = costs_of_jobs(site, size.jobs.div_ceil(FACTOR), behind).await?;
    compare("Jobs", tenth, costs_of_jobs(site, size.jobs, behind).await?, &mut figures);
    let tenth = costs_of_nodes(site, size.nodes.div_ceil(FACTOR)).await?;
    compare("Nodes", tenth, costs_of_nodes(site, size.nodes).await?, &mut figures);
    Ok(figures)
}

async fn costs_of_jobs(site: &Site, jobs: u64, nodes: u64) -> Result<Costs, Failure> {
    let queue::Loaded { mut cluster, load_time, memory, .. } = queue::load(site, jobs, nodes).await?;
    cluster.restart().await?;
    cluster.expect_queue(nodes, jobs).await?;
    let (load_time, restart_time) = (Amount::Time(load_time), Amount::Time(cluster.start_time));
    Ok(vec![("submitting", load_time), ("restart", restart_time), ("memory", Amount::Bytes(memory))])
}

async fn costs_of_nodes(site: &Site, count: u64) -> Result<Costs, Failure> {
    let cluster = Cluster::start(site, Layout::new(count, JobLength::Instant)).await?;
    let footprint = cluster.controller.footprint()?;
    nodes::expect_nodes(&cluster, count).await?;
    Ok(vec![
        ("registering", Amount::Time(nodes::registration_time(&cluster))),
        ("CPU time", Amount::Time(footprint.cpu_time)),
        ("memory", Amount::Bytes(footprint.memory)),
    ])
}

fn compare(subject: &str, tenth: Costs, full: Costs, figures: &mut Figures) {
    for ((cost, tenth), (_, full)) in tenth.into_iter().zip(full) {
        figures.add(format!("{subject}: {cost}, a tenth"), tenth);
        figures.add(format!("{subject}: {cost}, all"), full);
        figures.add(format!("{subject}: {cost}"), Amount::Ratio(full.number() / tenth.number()));
    }
}
