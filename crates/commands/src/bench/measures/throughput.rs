//! Short jobs, from the first submission until the end of the last is committed.

use std::time::Instant;

use crate::bench::clients::{Pace, Submitters};
use crate::bench::cluster::Cluster;
use crate::bench::figures::{Amount, Figures};
use crate::bench::fleet::{JobLength, Layout};
use crate::bench::jobs::Workload;
use crate::bench::{MAX_JOBS, MAX_NODES, Site, up_to};
use crate::console::Failure;

pub const SHORT_JOB: &str = "--time=10";
const TASKS_PER_ARRAY: u64 = 1000;

#[derive(clap::Args)]
pub struct Size {
    #[arg(long, value_name = "N", default_value_t = 200_000, value_parser = up_to(MAX_JOBS))]
    jobs: u64,
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = up_to(MAX_NODES))]
    nodes: u64,
    /// Submit the jobs only in this form
    #[arg(long, value_name = "FORM")]
    only: Option<Form>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    Separate,
    Arrays,
}

pub async fn measure(site: &Site, size: &Size) -> Result<Figures, Failure> {
    let mut figures = Figures::default();
    for form in [Form::Separate, Form::Arrays].into_iter().filter(|form| size.only.is_none_or(|only| only == *form)) {
        let cluster = Cluster::start(site, Layout::new(size.nodes, JobLength::Instant)).await?;
        let (label, workload) = match form {
            Form::Separate => ("Separate", Workload::alike(cluster.settings(), SHORT_JOB)?),
            Form::Arrays => {
                ("Arrays", Workload::arrays(cluster.settings(), SHORT_JOB, size.jobs.min(TASKS_PER_ARRAY))?)
            }
        };
        let jobs = size.jobs.next_multiple_of(workload.tasks_each);
        let (before, began) = (cluster.controller.footprint()?, Instant::now());
        let pace = Pace::AsJobsEnd(cluster.tally().clone());
        let mut submitters = Submitters::start(&cluster.dialler, workload.into(), 0..jobs, pace);
        cluster.await_completion(jobs, &mut submitters).await?;
        figures.add(format!("{label}: jobs"), Amount::Count(jobs));
        figures.add(format!("{label}: completed"), Amount::rate(jobs, began.elapsed()));
        cluster.await_history().await?;
        figures.add(format!("{label}: completed and in the history"), Amount::rate(jobs, began.elapsed()));
        let cpu_time = cluster.controller.footprint()?.cpu_time - before.cpu_time;
        figures.add(format!("{label}: CPU time per job"), Amount::Time(cpu_time.div_f64(jobs as f64)));
    }
    Ok(figures)
}
