//! A long queue of separate jobs behind busy nodes.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use sluice_model::JobId;
use sluice_model::message::{JobFilter, Query, Visibility};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval_at};

use crate::bench::cluster::{Cluster, run};
use crate::bench::figures::{Amount, Figures};
use crate::bench::fleet::{JobLength, Layout};
use crate::bench::jobs::Workload;
use crate::bench::wire::Dialler;
use crate::bench::{MAX_CONNECTIONS, MAX_JOBS, MAX_NODES, MAX_SECONDS, Site, expect_count, up_to};
use crate::console::Failure;

pub const JOBS: u64 = 2_000_000;
pub const NODES: u64 = 1000;
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How many jobs a workflow manager asks after at once.
const JOBS_OF_A_WORKFLOW: usize = 100;

#[derive(clap::Args)]
pub struct Size {
    #[arg(long, value_name = "N", default_value_t = JOBS, value_parser = up_to(MAX_JOBS))]
    jobs: u64,
    #[arg(long, value_name = "N", default_value_t = NODES, value_parser = up_to(MAX_NODES))]
    nodes: u64,
    /// How many clients poll, each once a second
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = up_to(MAX_CONNECTIONS))]
    clients: u64,
    /// For how long commands are timed
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = up_to(MAX_SECONDS))]
    seconds: u64,
}

pub struct Loaded {
    pub cluster: Cluster,
    workload: Rc<Workload>,
    numbers: Range<u64>,
    pub load_time: Duration,
    /// The controller's, before and after.
    empty_memory: u64,
    pub memory: u64,
}

pub async fn load(site: &Site, jobs: u64, nodes: u64) -> Result<Loaded, Failure> {
    let cluster = Cluster::start(site, Layout::new(nodes, JobLength::Endless)).await?;
    let numbers = cluster.occupy_before(jobs).await?;
    let workload = Rc::new(Workload::mixed(cluster.settings(), jobs, nodes)?);
    let (empty_memory, began) = (cluster.controller.footprint()?.memory, Instant::now());
    cluster.submit(workload.clone(), numbers.clone()).await?;
    let load_time = began.elapsed();
    cluster.await_history().await?;
    cluster.expect_queue(nodes, jobs).await?;
    Ok(Loaded { memory: cluster.controller.footprint()?.memory, cluster, workload, numbers, load_time, empty_memory })
}

pub async fn measure(site: &Site, size: &Size) -> Result<Figures, Failure> {
    let Loaded { mut cluster, workload, numbers, load_time, empty_memory, memory } =
        load(site, size.jobs, size.nodes).await?;
    let per_job = |memory: u64| Amount::Bytes(memory.saturating_sub(empty_memory) / size.jobs);
    let mut figures = Figures::default();
    figures.add("Pending jobs", Amount::Count(size.jobs));
    figures.add("Users", Amount::Count(workload.owner_count()));
    figures.add("Submitted", Amount::rate(size.jobs, load_time));
    figures.add("Memory", Amount::Bytes(memory));
    figures.add("Memory per job", per_job(memory));
    figures.add("State on disk", Amount::Bytes(cluster.controller.disk()?.state));

    figures.add("Stop", Amount::Time(cluster.restart().await?));
    figures.add("Restart", Amount::Time(cluster.start_time));
    figures.add("First sbatch after it", Amount::Time(submit_and_look_up(&cluster).await?.0));
    let footprint = cluster.controller.footprint()?;
    figures.add("Memory per job after it", per_job(footprint.memory));
    figures.add("Peak memory per job in it", per_job(footprint.peak_memory));

    let first_id = cluster.settings().first_job_id.0;
    let queue = Queue { workload, numbers, first_id };
    let (answered, began, mut pollers) = (Rc::new(Cell::new(0)), Instant::now(), JoinSet::new());
    for client in 0..size.clients {
        let delay = POLL_INTERVAL.mul_f64(client as f64 / size.clients as f64);
        pollers.spawn_local(poll(cluster.dialler.clone(), queue.clone(), client, delay, answered.clone()));
    }
    let (mut sbatch_times, mut squeue_times) = (Vec::new(), Vec::new());
    let time_commands = async || {
        if let Some(ended) = pollers.try_join_next() {
            return Err(ended.unwrap_or_else(Failure::error));
        }
        let (sbatch_time, squeue_time) = submit_and_look_up(&cluster).await?;
        sbatch_times.push(sbatch_time);
        squeue_times.push(squeue_time);
        Ok(())
    };
    cluster.spend("timing commands", size.seconds, time_commands).await?;
    figures.add("Polls answered", Amount::rate(answered.get(), began.elapsed()));
    cluster.expect_queue(size.nodes, size.jobs + 1 + sbatch_times.len() as u64).await?;
    figures.add("Runs of each command", Amount::Count(sbatch_times.len() as u64));
    for (command, mut times) in [("sbatch", sbatch_times), ("squeue -j", squeue_times)] {
        times.sort();
        for (label, percent) in [("median", 50), ("p99", 99), ("longest", 100)] {
            let time = times.get(times.len() * percent / 100).or(times.last()).copied().unwrap_or_default();
            figures.add(format!("{command}: {label}"), Amount::Time(time));
        }
    }
    Ok(figures)
}

/// Returns the wall times of `sbatch`, and of `squeue -j` for its job.
async fn submit_and_look_up(cluster: &Cluster) -> Result<(Duration, Duration), Failure> {
    let mut sbatch = cluster.controller.command("sbatch")?;
    sbatch.args(["--parsable", "--time=10", "--wrap=true"]);
    let (sbatch_time, id) = run(sbatch).await?;
    let mut squeue = cluster.controller.command("squeue")?;
    squeue.args(["--noheader", "-j", id.trim()]);
    let (squeue_time, listed) = run(squeue).await?;
    expect_count("lines of squeue for a new job", listed.lines().count() as u64, 1)?;
    Ok((sbatch_time, squeue_time))
}

/// The jobs that clients ask after.
#[derive(Clone)]
struct Queue {
    workload: Rc<Workload>,
    numbers: Range<u64>,
    first_id: u32,
}

impl Queue {
    /// Of ten clients, six follow one job, two a workflow, one a user's jobs and one the nodes.
    fn queries_of(&self, client: u64) -> Vec<Query> {
        let any_number = || fastrand::u64(self.numbers.clone());
        let jobs = |count| {
            let jobs = (0..count).map(|_| JobId(self.first_id.saturating_add(any_number() as u32)).into()).collect();
            vec![Query::Jobs(JobFilter { jobs, ..JobFilter::default() })]
        };
        match (client % 10, self.workload.any_other_owner()) {
            (0, _) => vec![Query::Partitions(Visibility::Usual), Query::Nodes(None, Visibility::Usual)],
            (1, Some(user)) => vec![Query::Jobs(JobFilter { users: vec![user], ..JobFilter::default() })],
            (1..=3, _) => jobs(JOBS_OF_A_WORKFLOW),
            _ => jobs(1),
        }
    }
}

/// Returns only if a query fails.
async fn poll(dialler: Dialler, queue: Queue, client: u64, delay: Duration, answered: Rc<Cell<u64>>) -> Failure {
    let mut ticks = interval_at(tokio::time::Instant::now() + delay, POLL_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        for query in queue.queries_of(client) {
            match dialler.ask(query, drop).await {
                Ok(0) => return Failure::error("the work was not done: a poll got an empty answer"),
                Ok(_) => {}
                Err(error) => return Failure::error(format_args!("a poll failed: {error}")),
            }
        }
        answered.set(answered.get() + 1);
    }
}
