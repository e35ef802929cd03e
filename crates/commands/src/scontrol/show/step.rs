//! `show step`.

use sluice_model::derived::Stream;
use sluice_model::grammar::{HostList, JobRef, TaskSet};
use sluice_model::message::{JobFilter, Query, Reply, StepView};
use sluice_model::{JobState, StepNumber, Tres, TresKind};
use sluice_rest::slurm::jobs::{distribution_name, list_steps};

use super::record::{NULL, Record};
use super::{Style, visibility};
use crate::console::Failure;
use crate::getopt::Value;
use crate::scontrol::session::Session;
use crate::scontrol::words::not_built;

pub fn show(session: &mut Session, id: Option<&Value>) -> Result<(), Failure> {
    let typed = id.map_or("", |id| id);
    if typed.to_ascii_lowercase().starts_with("container") {
        return Err(not_built("choosing a step by its container"));
    }
    let failed = |cause: &dyn std::fmt::Display| {
        Failure::error(format_args!("scontrol_print_step: slurm_get_job_steps({typed}) failed: {cause}"))
    };
    let named: Option<JobRef> = id.map(|id| id.parse()).transpose().map_err(|error| failed(&error))?;
    let jobs = named.iter().map(|job| JobRef { step: None, ..job.clone() }).collect();
    let filter = JobFilter { visibility: visibility(session, id), ..JobFilter::naming(jobs) };
    let (style, number) = (Style::new(&session.options), named.as_ref().and_then(|job| job.step));
    let pick = |reply| if let Reply::Step(view) = reply { Some(view) } else { None };
    let mut views =
        session.collect(Query::Steps(filter), pick)?.map_err(|error| session.unless_quiet(failed(&error)))?;
    views.retain(|view| number.is_none_or(|number| number.names(view.step.id.number)));
    views.sort_by_key(|view| {
        let number = view.step.id.number;
        (view.job.id, number != StepNumber::Extern, number != StepNumber::Batch)
    });
    if let Some(structured) = session.options.structured {
        return session.print(structured, |call| list_steps(call, views.into_iter().map(|view| *view).collect()));
    }
    match named {
        _ if !views.is_empty() => views.iter().try_for_each(|view| record(view, &style).print(session.out)),
        None => session.remark("No job steps in the system"),
        Some(job) => session.not_found("Job step", format_args!("{job}{}", if number.is_some() { "" } else { "." })),
    }
}

fn record(StepView { step, job, allocated }: &StepView, style: &Style) -> Record {
    let id = match job.array.as_ref().zip(job.array_task()) {
        Some((part, task)) => JobRef { tasks: Some(TaskSet::single(task)), ..part.array.into() },
        None => job.id.into(),
    };
    let state = if step.ending.is_some() { JobState::Completing } else { JobState::Running };
    let shares = &step.layout.nodes;
    // The script and the extern step hold nothing against the job's other steps, and no srun started them.
    let from_srun = Some(step).filter(|step| !matches!(step.id.number, StepNumber::Batch | StepNumber::Extern));
    let tres = from_srun.map(|_| allocated);

    let mut record = Record::new(style.layout);
    record.pair("StepId", JobRef { step: Some(step.id.number), ..id }).pair("UserId", job.owner().uid);
    record.pair("StartTime", style.times.format(step.started)).pair("TimeLimit", step.time_limit.padded());
    record.line().pair("State", state.name()).list_or("Partition", job.partitions(), NULL);
    record.pair("NodeList", shares.iter().map(|share| &share.node).collect::<HostList>());
    record.line().pair("Nodes", shares.len()).pair("CPUs", tres.map_or(0, |tres| tres.amount(&TresKind::Cpu)));
    record.pair("Tasks", step.layout.tasks()).text("Name", &step.name).pair("Network", NULL);
    record.line().pair_or("TRES", tres.map(Tres::alphabetical), NULL);
    record.line().pair("ResvPorts", NULL);
    record.line().pair("CPUFreqReq", "Default");
    record.pair_if_set("Dist", from_srun.map(|step| distribution_name(&step.layout)));
    let srun = from_srun.map(|step| format!("{}:{}", step.origin.host, step.origin.pid));
    record.line().pair_or("SrunHost:Pid", srun, "(null):0");
    for (key, stream) in [("StdErr", Stream::Error), ("StdIn", Stream::Input), ("StdOut", Stream::Output)] {
        if let Some(path) = step.stream_path(stream, job) {
            record.line().text(key, &path);
        }
    }
    if let Some(gres) = &step.gres {
        record.line_if_set("CpusPerTres", gres.cpus_per_tres()).line_if_set("MemPerTres", gres.memory_per_tres());
        for (key, value) in gres.lines("TresPerStep", None) {
            record.line_if_set(key, value);
        }
    }
    record
}
