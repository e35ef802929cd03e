//! Short jobs at full rate for a long time, while the controller's memory, descriptors and disk are sampled.

use std::time::{Duration, Instant};

use super::throughput::SHORT_JOB;
use crate::bench::clients::{Pace, Submitters};
use crate::bench::cluster::Cluster;
use crate::bench::figures::{Amount, Figures};
use crate::bench::fleet::{JobLength, Layout};
use crate::bench::jobs::Workload;
use crate::bench::{MAX_NODES, MAX_SECONDS, Site, up_to};
use crate::console::{self, Failure};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
/// What grows evenly from nothing is half as large again in the last third as in the second.
const LEVEL_GROWTH: f64 = 1.1;
/// The run ends early rather than leave less of the disk.
const LEAST_FREE_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Size {
    #[arg(long, value_name = "N", default_value_t = 3600, value_parser = up_to(MAX_SECONDS))]
    seconds: u64,
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = up_to(MAX_NODES))]
    nodes: u64,
}

type Sample = [(&'static str, Amount); 5];

pub async fn measure(site: &Site, size: &Size) -> Result<Figures, Failure> {
    let cluster = Cluster::start(site, Layout::new(size.nodes, JobLength::Instant)).await?;
    let workload = Workload::alike(cluster.settings(), SHORT_JOB)?;
    let (before, began) = (cluster.controller.footprint()?, Instant::now());
    let pace = Pace::AsJobsEnd(cluster.tally().clone());
    let mut submitters = Submitters::start(&cluster.dialler, workload.into(), 0..u64::MAX, pace);
    let mut samples = Vec::<Sample>::new();
    let seconds_done = async || {
        tokio::time::sleep(SAMPLE_INTERVAL).await;
        submitters.accepted()?;
        cluster.controller.empty_log()?;
        let (footprint, disk) = (cluster.controller.footprint()?, cluster.controller.disk()?);
        let backlog = cluster.statistics().await?.accounting_backlog;
        samples.push([
            ("Memory", Amount::Bytes(footprint.memory)),
            ("Descriptors", Amount::Count(footprint.descriptors)),
            ("State on disk", Amount::Bytes(disk.state)),
            ("History on disk", Amount::Bytes(disk.history)),
            ("Entries waiting for the history", Amount::Count(backlog)),
        ]);
        let obstacle = match disk.free < LEAST_FREE_BYTES {
            true => "the disk is nearly full",
            false if backlog > cluster.settings().history.backlog_limit / 2 => "the history does not keep up",
            false => return Ok(began.elapsed().as_secs()),
        };
        console::warning(format_args!("ending early, as {obstacle}"));
        Ok(size.seconds)
    };
    cluster.follow("running at full rate", size.seconds, seconds_done).await?;
    let jobs = submitters.finish_early();
    cluster.await_completion(jobs, &mut submitters).await?;

    let (time, cpu_time) = (began.elapsed(), cluster.controller.footprint()?.cpu_time - before.cpu_time);
    let mut figures = Figures::default();
    figures.add("Duration", Amount::Time(time));
    figures.add("Jobs", Amount::Count(jobs));
    figures.add("Completed", Amount::rate(jobs, time));
    figures.add("CPU time per job", Amount::Time(cpu_time.div_f64(jobs.max(1) as f64)));
    judge(&samples, &mut figures);
    Ok(figures)
}

/// Compares the peaks of the second and the last third of the run.
fn judge(samples: &[Sample], figures: &mut Figures) {
    let (count, Some(first)) = (samples.len(), samples.first()) else { return };
    for (column, (label, _)) in first.iter().enumerate() {
        let peak =
            |part: &[Sample]| part.iter().map(|it| it[column].1).max_by(|a, b| a.number().total_cmp(&b.number()));
        if let (Some(middle), Some(last)) = (peak(&samples[count / 3..count * 2 / 3]), peak(&samples[count * 2 / 3..]))
        {
            figures.add(format!("{label}: second third"), middle);
            figures.add(format!("{label}: last third"), last);
            figures
                .add(format!("{label}: levels off"), Amount::Answer(last.number() <= middle.number() * LEVEL_GROWTH));
        }
    }
}
