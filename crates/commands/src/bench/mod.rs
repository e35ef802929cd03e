//! `sluice bench`: a real controller with its store and protocol, driven by emulated nodes and clients.
//!
//! All of the load comes from one thread, so it takes at most one core from the controller.

mod clients;
mod cluster;
mod controller;
mod figures;
mod fleet;
mod jobs;
mod measures;
mod wire;

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use sluice_model::describe;
use tokio::signal::unix::{SignalKind, signal};

use self::measures::{backfill, nodes, queue, scaling, soak, throughput};
use crate::console::{Failure, Output};

const MAX_JOBS: u64 = 50_000_000;
const MAX_NODES: u64 = 1 << 20;
const MAX_CONNECTIONS: u64 = 1 << 20;
const MAX_SECONDS: u64 = 7 * 24 * 3600;
/// What a shell reports after Ctrl-C.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    measure: Measure,
    #[command(flatten)]
    site: Site,
    /// Print the figures as JSON
    #[arg(long, global = true)]
    json: bool,
}

/// What holds for every cluster of a run.
#[derive(clap::Args)]
pub struct Site {
    /// Keep the state in a new folder within this one, to test its disk [default: TMPDIR]
    #[arg(long, global = true, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Put this in slurm.conf; may be repeated
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

#[derive(clap::Subcommand)]
enum Measure {
    /// Jobs submitted, scheduled and completed in a second, separately and in arrays
    Throughput(throughput::Size),
    /// A long queue: its memory, a restart, and how fast commands are among polling clients
    Queue(queue::Size),
    /// Many nodes: their registration, their cost when idle, and a wide job among them
    Nodes(nodes::Size),
    /// One full round of backfill, for mixed jobs on busy nodes
    Backfill(backfill::Size),
    /// How time and memory grow with ten times the jobs, and ten times the nodes
    Scaling(scaling::Size),
    /// Whether memory, descriptors and disk level off at full rate
    Soak(soak::Size),
}

fn up_to(most: u64) -> RangedU64ValueParser<u64> {
    (1..=most).into()
}

pub fn bench(Arguments { measure, site, json }: &Arguments, out: &mut Output) -> Result<(), Failure> {
    let measuring = async {
        match measure {
            Measure::Throughput(size) => throughput::measure(site, size).await,
            Measure::Queue(size) => queue::measure(site, size).await,
            Measure::Nodes(size) => nodes::measure(site, size).await,
            Measure::Backfill(size) => backfill::measure(site, size).await,
            Measure::Scaling(size) => scaling::measure(site, size).await,
            Measure::Soak(size) => soak::measure(site, size).await,
        }
    };
    sluice_daemon::raise_file_limit();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(system_failure)?;
    let figures = tokio::task::LocalSet::new().block_on(&runtime, until_interrupted(measuring))?;
    write!(out, "{}", if *json { figures.json() } else { figures.table() })
}

/// Dropping the work ends its controller and removes its folder.
async fn until_interrupted<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let listen = |kind| signal(kind).map_err(system_failure);
    let mut interrupt = listen(SignalKind::interrupt())?;
    let (mut terminate, mut hangup) = (listen(SignalKind::terminate())?, listen(SignalKind::hangup())?);
    tokio::select! {
        biased;
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
        outcome = work => return outcome,
    }
    Err(Failure::silent(INTERRUPTED))
}

fn system_failure(error: std::io::Error) -> Failure {
    Failure::error(describe(&error))
}

fn expect_count(what: &str, found: u64, expected: u64) -> Result<(), Failure> {
    match found == expected {
        true => Ok(()),
        false => Err(Failure::error(format_args!("the work was not done: {what}: {found}, not {expected}"))),
    }
}
