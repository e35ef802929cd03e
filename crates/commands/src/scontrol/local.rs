//! The commands that ask this machine's `slurmd` what it runs.

use std::collections::BTreeSet;
use std::fmt::Display;

use sluice_model::grammar::{JobRef, TimeFormat};
use sluice_model::message::JobFilter;
use sluice_model::message::launch::{NodeReport, RunningStep};
use sluice_model::{Run, SLURM_VERSION, StepNumber, Timestamp};
use sluice_node::inspect;
use sluice_rest::slurm::cluster::local::{LocalJob, LocalJobs, LocalStep, LocalSteps, Process, Processes};

use super::session::Session;
use crate::console::{self, Failure};
use crate::getopt::Value;

const NO_STEPS: &str = "No job steps exist on this node.";
const NO_JOB: &str = "Failed to locate job for requested pid";

/// The steps are in order of job, each batch script first.
fn report(session: &mut Session, node: Option<&Value>) -> Result<NodeReport, Failure> {
    let mut report = inspect::ask(&session.config()?, node.map(|name| &**name)).map_err(Failure::error)?;
    report.steps.sort_by_key(|step| (step.id.run.job, step.id.number != StepNumber::Batch, step.id.number));
    Ok(report)
}

pub fn pids(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let parse = |word: &Value| {
        let job = word.parse().ok().filter(|job: &JobRef| job.tasks.is_none());
        job.ok_or_else(|| Failure::plain(format_args!("\"{word}\" does not look like a jobid")))
    };
    let wanted = args.first().filter(|word| &***word != "*").map(parse).transpose()?;
    let NodeReport { node, mut steps, .. } =
        report(session, args.get(1)).map_err(|failure| failure.then(Failure::plain(NO_STEPS)))?;
    steps.retain(|RunningStep { id, .. }| {
        wanted.as_ref().is_none_or(|job| job.id == id.run.job && job.step.is_none_or(|step| step == id.number))
    });
    if steps.is_empty() {
        return Err(Failure::plain(match wanted {
            None => NO_STEPS.into(),
            Some(job) if job.step.is_some() => format!("StepId={job} does not exist on node {node}."),
            Some(job) => format!("There are no steps for job {job} on node {node}."),
        }));
    }
    if let Some(structured) = session.options.structured {
        let processes = steps.iter().flat_map(|step| {
            inspect::processes_of(step).into_iter().map(|it| Process { step: step.id, pid: it.pid, task: it.task })
        });
        return session.print(structured, |_| Ok(Processes(processes.collect())));
    }
    writeln!(session.out, "PID      JOBID    STEPID   LOCALID GLOBALID")?;
    for step in &steps {
        for process in inspect::processes_of(step) {
            let (local, global): (&dyn Display, &dyn Display) = match &process.task {
                Some((local, global)) => (local, global),
                None => (&"-", &"-"),
            };
            writeln!(
                session.out,
                "{:<8} {:<8} {:<8} {local:<7} {global:<9}",
                process.pid, step.id.run.job, step.id.number
            )?;
        }
    }
    Ok(())
}

fn list(session: &mut Session, heading: &str, lines: Vec<String>) -> Result<(), Failure> {
    if lines.is_empty() {
        console::plain("No slurmstepd's found on this node");
        return Ok(());
    }
    writeln!(session.out, "{heading}\n{}", lines.join("\n"))
}

pub fn jobs(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let jobs: BTreeSet<_> = report(session, args.first())?.steps.iter().map(|step| step.id.run.job).collect();
    match session.options.structured {
        Some(structured) => session.print(structured, |_| Ok(LocalJobs(jobs.into_iter().map(LocalJob).collect()))),
        None => list(session, "JOBID", jobs.iter().map(|job| format!("{job:<8}")).collect()),
    }
}

pub fn steps(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let ids = report(session, args.first())?.steps.into_iter().map(|step| step.id);
    match session.options.structured {
        Some(structured) => session.print(structured, |_| Ok(LocalSteps(ids.map(LocalStep).collect()))),
        None => {
            list(session, "JOBID    STEPID  ", ids.map(|id| format!("{:<8} {:<8}", id.run.job, id.number)).collect())
        }
    }
}

pub fn pid_info(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let report = report(session, None).map_err(|failure| failure.then(Failure::plain(NO_JOB)))?;
    let step = args.first().and_then(|pid| inspect::step_of(&report, pid.parse().ok()?));
    let job = step.ok_or_else(|| session.unless_quiet(Failure::plain(NO_JOB)))?.id.run.job;
    let views = session
        .jobs(JobFilter::naming(vec![job.into()]))?
        .map_err(|error| session.failed("slurm_get_end_time", &error))?;
    let now = Timestamp::now();
    views.iter().filter(|view| view.job.id == job).try_for_each(|view| {
        let end = view.end_time(now).unwrap_or_else(|| view.start_time(now).unwrap_or(now) + Run::UNLIMITED);
        writeln!(session.out, "Slurm JobId={job} ends at {}", TimeFormat::new("%a %b %e %T %Y", now).format(end))?;
        writeln!(session.out, "Job remaining time is {} seconds", end.since(now).as_secs())
    })
}

/// `show slurmd`.
pub fn daemon(session: &mut Session, node: Option<&Value>) -> Result<(), Failure> {
    let report = report(session, node)?;
    let (machine, times) = (&report.machine, TimeFormat::from_env());
    let active = report.steps.iter().map(|step| match step.id.number {
        StepNumber::Batch => step.id.run.job.to_string(),
        _ => step.id.to_string(),
    });
    let active = Some(active.collect::<Vec<_>>().join(", ")).filter(|steps| !steps.is_empty());
    let rows: [(&str, &dyn Display); _] = [
        ("Active Steps", &active.as_deref().unwrap_or("NONE")),
        ("Actual CPUs", &machine.cpus),
        ("Actual Boards", &1),
        ("Actual sockets", &machine.sockets),
        ("Actual cores", &machine.cores_per_socket),
        ("Actual threads per core", &machine.threads_per_core),
        ("Actual real memory", &format!("{} MB", machine.memory.0)),
        ("Actual temp disk space", &format!("{} MB", machine.tmp_disk.0)),
        ("Boot time", &times.format(machine.daemon_started)),
        ("Hostname", &report.node),
        ("Last slurmctld msg time", &report.last_order.map_or("NONE".into(), |time| times.format(time))),
        ("Slurmd PID", &report.pid),
        ("Slurmd Debug", &report.log_level),
        ("Slurmd Logfile", &report.log_file.clone().unwrap_or("(null)".into())),
        ("Version", &SLURM_VERSION),
    ];
    rows.iter().try_for_each(|(label, value)| writeln!(session.out, "{label:24} = {value}"))
}
