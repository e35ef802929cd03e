//! A controller with its emulated nodes, and the steps that measures share.

use std::ops::Range;
use std::process::Command;
use std::rc::Rc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sluice_config::Settings;
use sluice_model::message::{Query, Reply, Statistics};
use sluice_protocol::ClientError;
use tokio::time::{sleep, timeout};

use super::clients::{Pace, Submitters};
use super::controller::Controller;
use super::fleet::{Fleet, Layout, Tally};
use super::jobs::Workload;
use super::wire::Dialler;
use super::{Site, expect_count, system_failure};
use crate::console::Failure;

/// A stage that makes no progress for so long has failed.
const PATIENCE: Duration = Duration::from_secs(600);
const CHECK_INTERVAL: Duration = Duration::from_millis(20);
const PROGRESS: &str = "{msg} {wide_bar} {human_pos}/{human_len}";

pub struct Cluster {
    fleet: Fleet,
    pub controller: Controller,
    pub dialler: Dialler,
    layout: Layout,
    /// From the controller's start until it answered.
    pub start_time: Duration,
}

impl Cluster {
    /// Returns once all nodes have registered.
    pub async fn start(site: &Site, layout: Layout) -> Result<Self, Failure> {
        let controller = Controller::start(site, layout.nodes)?;
        let dialler = Dialler::new(&controller.settings);
        let start_time = await_answer(&controller, &dialler).await?;
        let fleet = Fleet::start(&dialler, layout, &controller);
        let this = Self { fleet, controller, dialler, layout, start_time };
        this.await_nodes_after(0).await?;
        Ok(this)
    }

    /// Returns how long the stop took, once all nodes are back.
    pub async fn restart(&mut self) -> Result<Duration, Failure> {
        let welcomes = self.tally().welcomes.count();
        let stop_time = self.controller.restart().await?;
        self.start_time = await_answer(&self.controller, &self.dialler).await?;
        self.await_nodes_after(welcomes).await?;
        Ok(stop_time)
    }

    async fn await_nodes_after(&self, earlier_welcomes: u64) -> Result<(), Failure> {
        let registered = async || match self.tally().complaint.take() {
            Some(why) => Err(Failure::error(format_args!("the controller refused a node: {why}"))),
            None => Ok(self.tally().welcomes.count() - earlier_welcomes),
        };
        self.follow("registering nodes", self.layout.nodes, registered).await
    }

    pub fn settings(&self) -> &Settings {
        &self.controller.settings
    }

    pub fn tally(&self) -> &Rc<Tally> {
        &self.fleet.tally
    }

    pub async fn follow(
        &self,
        stage: &'static str,
        total: u64,
        done: impl AsyncFnMut() -> Result<u64, Failure>,
    ) -> Result<(), Failure> {
        follow(&self.controller, stage, total, done).await
    }

    /// Calls `check` until the time is up.
    pub async fn spend(
        &self,
        stage: &'static str,
        seconds: u64,
        mut check: impl AsyncFnMut() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let began = Instant::now();
        self.follow(stage, seconds, async || check().await.map(|()| began.elapsed().as_secs())).await
    }

    pub async fn statistics(&self) -> Result<Box<Statistics>, Failure> {
        let mut found = None;
        let take = |reply| {
            if let Reply::Statistics(statistics) = reply {
                found = Some(statistics);
            }
        };
        self.dialler.ask(Query::Statistics, take).await.map_err(Failure::error)?;
        found.ok_or_else(|| Failure::error(ClientError::unexpected_reply()))
    }

    pub async fn reset_statistics(&self) -> Result<(), Failure> {
        self.dialler.ask(Query::ResetStatistics, drop).await.map(drop).map_err(Failure::error)
    }

    /// Returns once the controller has acknowledged them all.
    pub async fn submit(&self, workload: Rc<Workload>, numbers: Range<u64>) -> Result<(), Failure> {
        let count = numbers.end - numbers.start;
        let mut submitters = Submitters::start(&self.dialler, workload, numbers, Pace::AtOnce);
        self.follow("submitting jobs", count, async || submitters.accepted()).await
    }

    /// Gives each node a job that keeps all others from it. Returns the numbers of so many further jobs.
    pub async fn occupy_before(&self, jobs: u64) -> Result<Range<u64>, Failure> {
        let nodes = self.layout.nodes;
        self.submit(Workload::blockers(self.settings(), nodes)?.into(), 0..nodes).await?;
        self.follow("occupying nodes", nodes, async || Ok(self.tally().launched.count())).await?;
        Ok(nodes..nodes + jobs)
    }

    /// Waits until all of so many jobs have ended, and checks that each ran exactly once.
    pub async fn await_completion(&self, jobs: u64, submitters: &mut Submitters) -> Result<(), Failure> {
        let ended = async || {
            submitters.accepted()?;
            let statistics = self.statistics().await?;
            // The first count is ahead of the commit, and the others are not.
            let unfinished = statistics.pending_jobs + statistics.running_jobs;
            let ended = statistics.lifetime_jobs.completed.min(self.tally().launched.count());
            Ok(ended.min(jobs.saturating_sub(unfinished)))
        };
        self.follow("running jobs", jobs, ended).await?;
        let counts = self.statistics().await?.lifetime_jobs;
        expect_count("jobs accepted", counts.submitted, jobs)?;
        expect_count("jobs started", counts.started, jobs)?;
        expect_count("jobs completed", counts.completed, jobs)?;
        expect_count("jobs that reached a node", self.tally().launched.count(), jobs)?;
        expect_count("jobs that ran twice", self.tally().launched_again.count(), 0)
    }

    pub async fn expect_queue(&self, running: u64, pending: u64) -> Result<(), Failure> {
        let statistics = self.statistics().await?;
        expect_count("jobs running", statistics.running_jobs, running)?;
        expect_count("jobs pending", statistics.pending_jobs, pending)?;
        expect_count("jobs that ran twice", self.tally().launched_again.count(), 0)
    }

    /// Waits until the history has all that has happened.
    pub async fn await_history(&self) -> Result<(), Failure> {
        let entries = self.statistics().await?.accounting_backlog;
        let written = async || Ok(entries.saturating_sub(self.statistics().await?.accounting_backlog));
        self.follow("writing the history", entries, written).await
    }
}

/// Runs a command from a thread of its own. Returns its wall time and its output.
pub async fn run(mut command: Command) -> Result<(Duration, String), Failure> {
    let timed = tokio::task::spawn_blocking(move || {
        let began = Instant::now();
        command.output().map(|output| (began.elapsed(), output))
    });
    let (time, output) = timed.await.map_err(Failure::error)?.map_err(system_failure)?;
    match output.status.success() {
        true => Ok((time, String::from_utf8_lossy(&output.stdout).into())),
        false => Err(Failure::error(format_args!("a command failed: {}", String::from_utf8_lossy(&output.stderr)))),
    }
}

async fn await_answer(controller: &Controller, dialler: &Dialler) -> Result<Duration, Failure> {
    let answers = async || Ok(u64::from(dialler.ask(Query::Ping, drop).await.is_ok()));
    follow(controller, "starting the controller", 1, answers).await?;
    Ok(controller.started.elapsed())
}

/// Asks how much of a stage is done, until all is. The bar shows only on a terminal.
async fn follow(
    controller: &Controller,
    stage: &'static str,
    total: u64,
    mut done: impl AsyncFnMut() -> Result<u64, Failure>,
) -> Result<(), Failure> {
    let style = ProgressStyle::with_template(PROGRESS).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(total).with_style(style).with_message(stage).with_finish(ProgressFinish::AndClear);
    let stuck = |count| Failure::error(format_args!("no progress in {stage}, after {count} of {total}"));
    let (mut best, mut moved) = (0, Instant::now());
    loop {
        let count = timeout(PATIENCE, done()).await.map_err(|_| stuck(best))?;
        controller.check_running()?;
        let count = count?;
        if count >= total {
            return Ok(());
        } else if count > best {
            (best, moved) = (count, Instant::now());
        } else if moved.elapsed() > PATIENCE {
            return Err(stuck(best));
        }
        bar.set_position(count);
        sleep(CHECK_INTERVAL).await;
    }
}
