//! `seff`: how much of its CPUs and memory a job has used.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use sluice_model::accounting::{Attachment, Components, JobSearch, Period, Window};
use sluice_model::grammar::{JobRef, Padded};
use sluice_model::{Exit, JobState, MemoryRule};
use sluice_protocol::AccountingClient;
use sluice_rest::insight::Footprint;

use crate::console::{self, Failure, Output};
use crate::getopt::{Opt, Table};
use crate::history::{FoundJob, find_jobs};

const NOT_FOUND_STATUS: u8 = 2;
const MEGABYTE: f64 = (1 << 20) as f64;

#[derive(Default)]
pub struct Options {
    shows_raw_figures: bool,
}

pub const TABLE: Table<Options> = Table::new(
    "seff",
    "JOB",
    "Show how much of its CPUs and memory a job has used.",
    &[Opt::flag("-d", "First print the figures from which the report is made", |o| o.shows_raw_figures = true)],
);

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("seff", |out| {
        let (options, operands): (Options, _) = TABLE.parse(args)?;
        let [operand] = &operands[..] else { return Err(Failure::plain(TABLE.help().trim_end())) };
        let not_found = || Failure::plain("Job not found.").with_status(NOT_FOUND_STATUS);
        let named: JobRef = operand.to_string_lossy().parse().map_err(|_| not_found())?;
        let settings = console::settings()?;
        let search = JobSearch {
            period: Period { clusters: vec![settings.cluster_name.clone()], window: Window::default() },
            jobs: vec![named.clone()],
            components: Components::OnlyNamed,
            attachment: Some(Attachment::Steps),
            ..JobSearch::default()
        };
        // An array's id alone names all of its tasks, but here it is the one task that has that id.
        let is_meant =
            |found: &FoundJob| named.tasks.is_some() || named.component.is_some() || found.job.id == named.id;
        let mut client = AccountingClient::new(&settings);
        let latest = find_jobs(&mut client, &search)?
            .try_fold(None, |latest, found| found.map(|found| Some(found).filter(is_meant).or(latest)))?;
        report(&latest.ok_or_else(not_found)?, &options, out)
    })
}

fn report(found: &FoundJob, options: &Options, out: &mut Output) -> Result<(), Failure> {
    let (job, cluster, state) = (&found.job, &found.cluster, found.job.state());
    let Footprint { cpus, nodes, megabytes, wall_seconds, cpu_time, peak_bytes, tasks, .. } = Footprint::of(found);
    let cpu_seconds = cpu_time.unwrap_or_default().saturating_add(Duration::from_millis(500)).as_secs();
    let array_id = job.array.map(|array| format!("{array}_{}", job.tasks));
    let is_per_cpu = matches!(job.memory, Some(MemoryRule::PerCpu(_)));
    let code = match job.end.and_then(|end| end.exit) {
        Some(Exit::Code(code)) => code,
        Some(Exit::Signal(_)) | None => 0,
    };
    if options.shows_raw_figures {
        let names = "User Group State Clustername Ncpus Nnodes Ntasks Reqmem PerNode Cput Walltime Mem ExitStatus";
        writeln!(out, "Slurm data: JobID ArrayJobID {names}")?;
        let (array_id, user, group) = (array_id.as_deref().unwrap_or(""), &job.user, &job.group);
        write!(
            out,
            "Slurm data: {} {array_id} {user} {group} {} {cluster} {cpus} {nodes} {tasks} ",
            job.id,
            state.name()
        )?;
        let (kilobytes, per_node) = (megabytes.saturating_mul(1024), u8::from(!is_per_cpu));
        writeln!(out, "{kilobytes} {per_node} {cpu_seconds} {wall_seconds} {} {code}\n", peak_bytes / 1024)?;
    }
    writeln!(out, "Job ID: {}", job.id)?;
    array_id.iter().try_for_each(|id| writeln!(out, "Array Job ID: {id}"))?;
    writeln!(out, "Cluster: {cluster}\nUser/Group: {}/{}", job.user, job.group)?;
    match job.end {
        Some(_) => writeln!(out, "State: {} (exit code {code})", state.name())?,
        None => writeln!(out, "State: {}", state.name())?,
    }
    match cpus {
        1 => writeln!(out, "Cores: 1")?,
        _ => writeln!(out, "Nodes: {nodes}\nCores per node: {}", cpus / nodes)?,
    }
    if state == JobState::Pending {
        return writeln!(out, "Efficiency not available for jobs in the PENDING state.");
    }
    let clock = |seconds| Padded(Duration::from_secs(seconds));
    let (core_seconds, given) = (wall_seconds.saturating_mul(cpus), megabytes as f64 * MEGABYTE);
    let (parts, part) = if is_per_cpu { (cpus, "core") } else { (nodes, "node") };
    writeln!(out, "CPU Utilized: {}", clock(cpu_seconds))?;
    let share = per_cent(cpu_seconds as f64, core_seconds as f64);
    writeln!(out, "CPU Efficiency: {share:.2}% of {} core-walltime", clock(core_seconds))?;
    writeln!(out, "Job Wall-clock time: {}\nMemory Utilized: {}", clock(wall_seconds), size(peak_bytes as f64))?;
    let share = per_cent(peak_bytes as f64, given);
    writeln!(out, "Memory Efficiency: {share:.2}% of {} ({}/{part})", size(given), size(given / parts as f64))?;
    if job.end.is_none() {
        let cause = "as seff tool is based on the accounting database data.";
        writeln!(out, "WARNING: Efficiency statistics can only be obtained after the job has ended {cause}")?;
    }
    Ok(())
}

fn per_cent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { 100.0 * part / whole } else { 0.0 }
}

fn size(bytes: f64) -> String {
    let sizes = (1..).zip(["KB", "MB", "GB", "TB", "PB"]).map(|(power, unit)| (bytes / 1024_f64.powi(power), unit));
    let (amount, unit) = sizes.filter(|(amount, _)| *amount >= 1.0).last().unwrap_or((0.0, "MB"));
    format!("{amount:.2} {unit}")
}
