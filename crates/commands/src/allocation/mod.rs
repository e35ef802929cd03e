//! Gets a running job: a new one, which is not left in the queue if the wait is given up, or one that exists.

mod waiting;

use std::time::{Duration, Instant};

use sluice_model::grammar::JobRef;
use sluice_model::message::{
    Change, Event, JobFilter, JobVerb, JobView, Query, Reply, Submission, SubmissionKind, Visibility, Watch,
};
use sluice_model::{Cause, Exit, JobId, JobRequest, JobState, Phase, Reason, Refusal, Run};
use sluice_protocol::{Client, ClientError, Events};
pub use waiting::{ENDING_SIGNALS, Waited, wait};

use crate::console::{self, Failure};
use crate::job_options::{Command, JobOptions, with_status_from};

/// `--immediate` with no more time than this does not queue at all.
pub const AT_ONCE: Duration = Duration::from_secs(1);

pub struct Granted {
    pub id: JobId,
    /// One for each component.
    pub jobs: Vec<JobView>,
    /// An attended job lasts only while this is kept open.
    pub events: Events,
}

/// `requests` has one for each component.
pub fn obtain(
    client: &mut Client,
    requests: Vec<JobRequest>,
    kind: SubmissionKind,
    options: &JobOptions,
) -> Result<Granted, Failure> {
    let deadline = options.immediate.map(|patience| Instant::now() + patience);
    let is_attended = kind == SubmissionKind::Attended;
    let mut requests = requests.into_iter();
    let submission = Submission {
        request: requests.next().unwrap_or_default(),
        components: requests.collect(),
        kind,
        immediate: options.immediate.is_some_and(|patience| patience <= AT_ONCE),
        as_user: None,
        as_group: None,
    };
    let id = options.submit(client, &submission)?;
    let mut events = client.watch(if is_attended { Watch::Attend(id, None) } else { Watch::Start(id) });
    let first = if is_attended { events.next() } else { Some(present_state(client, id)) };
    let (leader, events) = match first {
        Some(Ok(Event::Queued(job))) => wait_in_queue(client, &job, events, deadline, options)?,
        first => (started(first, id, options)?, events),
    };
    let jobs = match leader.job.component {
        Some(_) => find(client, id).map_err(|error| options.not_accepted(&error))?,
        None => vec![leader],
    };
    Ok(Granted { id, jobs, events })
}

impl Granted {
    /// Waits for the nodes to boot, for `PrologSlurmctld`, and for the nodes' prologs if they run at allocation.
    pub fn await_prologs(&mut self, client: &mut Client, options: &JobOptions) -> Result<(), Failure> {
        let prepares =
            |run: &Run| run.is_in_prolog() || (run.awaits_boot() && options.request.wait_all_nodes != Some(false));
        let preparing = self.jobs.iter().filter(|view| view.job.run().is_some_and(prepares));
        let watches: Vec<Events> = preparing.map(|view| client.watch(Watch::Prologs(view.job.id))).collect();
        if watches.is_empty() {
            return Ok(());
        }
        let announce = || {
            if options.command == Command::Salloc {
                options.inform("Waiting for resource configuration");
            }
        };
        let id = self.id;
        match wait(None, (Duration::ZERO, announce), move || watches.into_iter().flatten().next())? {
            Waited::Done(None) => return Ok(()),
            Waited::Done(Some(Ok(_))) => {
                // The controller has said why on the job's own watch.
                for event in self.events.by_ref().map_while(Result::ok) {
                    if let Event::Notice(text) = event {
                        console::info(text);
                    }
                }
                console::error(format_args!("Job allocation {id} has been revoked"));
            }
            Waited::Done(Some(Err(error))) => return Err(options.not_accepted(&error)),
            Waited::TimedOut | Waited::Interrupted(_) => {
                cancel(client, id);
                options.inform(format_args!("Job allocation {id} has been revoked."));
            }
        }
        Err(Failure::silent(1))
    }
}

/// What the watch of an attended job would begin with.
fn present_state(client: &mut Client, id: JobId) -> Result<Event, ClientError> {
    let view = Box::new(find(client, id)?.into_iter().next().ok_or_else(ClientError::unexpected_reply)?);
    Ok(match view.job.phase {
        Phase::Pending => Event::Queued(view),
        Phase::Running(_) => Event::Started(view),
        Phase::Completing(..) | Phase::Ended(..) => Event::Ended(view.job.state(), None),
    })
}

fn wait_in_queue(
    client: &mut Client,
    queued: &JobView,
    mut events: Events,
    deadline: Option<Instant>,
    options: &JobOptions,
) -> Result<(JobView, Events), Failure> {
    let (id, is_salloc) = (queued.job.id, options.command == Command::Salloc);
    let next_change = move || {
        let change = events.find(|event| match event {
            Ok(Event::Notice(text)) => {
                console::info(text);
                false
            }
            Ok(Event::Queued(_)) => false,
            _ => true,
        });
        (change, events)
    };
    let announce = || {
        obstacle(queued).into_iter().for_each(|cause| options.inform(cause));
        if is_salloc {
            options.inform(format_args!("Pending job allocation {id}"));
        }
        options.inform(format_args!("job {id} queued and waiting for resources"));
    };
    match wait(deadline, (Duration::ZERO, announce), next_change)? {
        Waited::Done((change, events)) => {
            let job = started(change, id, options)?;
            options.inform(format_args!("job {id} has been allocated resources"));
            Ok((job, events))
        }
        Waited::TimedOut if is_salloc => {
            cancel(client, id);
            let failure = Failure::error("Unable to allocate resources: Connection timed out");
            Err(with_status_from("SLURM_EXIT_IMMEDIATE", failure))
        }
        Waited::TimedOut => {
            cancel(client, id);
            Err(options.refused(Cause::NodesBusy.into()))
        }
        Waited::Interrupted(_) => {
            cancel(client, id);
            let end = if is_salloc { ".\nJob aborted due to signal" } else { "" };
            options.inform(format_args!("Job allocation {id} has been revoked{end}"));
            Err(Failure::silent(1))
        }
    }
}

/// What stands in a queued job's way, if that is more than other jobs.
fn obstacle(queued: &JobView) -> Option<String> {
    match queued.reason {
        _ if queued.job.hold.is_some() => Some(Cause::JobHeld.to_string()),
        Reason::PartitionDown => Some("Partition in DOWN state".into()),
        Reason::PartitionNodeLimit | Reason::PartitionConfig => Some(Cause::PartitionConfigUnavailable.to_string()),
        Reason::NodesUnavailable
        | Reason::RequiredNodesUnavailable(_)
        | Reason::ReservedForMaintenance
        | Reason::ReservedForOthers => Some(Cause::NodesUnavailable.to_string()),
        _ => None,
    }
}

fn started(event: Option<Result<Event, ClientError>>, id: JobId, options: &JobOptions) -> Result<JobView, Failure> {
    match event {
        Some(Ok(Event::Started(job))) => Ok(*job),
        Some(Ok(Event::Ended(state, _))) => {
            if options.command == Command::Salloc {
                options.inform(format_args!("Job allocation {id} has been revoked."));
            }
            match state {
                JobState::Cancelled => options.inform("Job has been cancelled"),
                _ => options.inform(format_args!("Job has ended as {} before its start", state.name())),
            }
            Err(options.refused(Cause::AlreadyDone.into()))
        }
        other => Err(options.not_accepted(&other.and_then(Result::err).unwrap_or_else(ClientError::unexpected_reply))),
    }
}

fn only(id: JobId) -> JobFilter {
    JobFilter { jobs: vec![id.into()], visibility: Visibility::All, ..JobFilter::default() }
}

/// If this fails, the controller drops the job anyway once its watch has closed.
pub fn cancel(client: &mut Client, id: JobId) {
    let _ = client.change(Change::Control(only(id), JobVerb::Cancel));
}

pub fn finish(client: &mut Client, id: JobId, exit: Exit) {
    match client.change(Change::FinishAllocation(id, exit)) {
        // A refusal means that the job has ended already, by its time limit or by `scancel`.
        Ok(_) | Err(ClientError::Refused(_)) => {}
        Err(error) => console::error(format_args!("Unable to clean up job allocation {id}: {error}")),
    }
}

/// The job of `SLURM_JOB_ID` or `--jobid` if it is running, or all components of the heterogeneous job that it leads.
pub fn look_up(client: &mut Client, job: &JobRef) -> Result<Vec<JobView>, Failure> {
    let id = job.id;
    let found = if job.tasks.is_some() { find_task(client, job) } else { find(client, id) };
    let fault = match found {
        Ok(jobs) => match jobs.first().map(|view| &view.job.phase) {
            _ if jobs.first().and_then(|view| view.job.component).is_some_and(|own| own.leader != id) => {
                format!("Unable to confirm allocation for job {id}: Job not heterogeneous job leader")
            }
            Some(Phase::Running(_)) => return Ok(jobs),
            Some(Phase::Pending) => format!("Unable to confirm allocation for job {id}: {}", Cause::JobPending),
            _ => format!("Slurm job {id} has expired"),
        },
        Err(error @ ClientError::Refused(_)) => format!("Unable to confirm allocation for job {id}: {error}"),
        Err(error) => return Err(Failure::error(format_args!("Unable to confirm allocation for job {id}: {error}"))),
    };
    console::error(fault);
    console::info(format_args!("Check SLURM_JOB_ID environment variable. Expired or invalid job {id}"));
    Err(Failure::silent(1))
}

fn find_task(client: &mut Client, task: &JobRef) -> Result<Vec<JobView>, ClientError> {
    let filter = JobFilter { jobs: vec![task.clone()], ..only(task.id) };
    client.collect(Query::Jobs(filter), |reply| if let Reply::Job(view) = reply { Some(*view) } else { None })
}

/// Never empty. The id of an array also matches its other tasks, which are left out.
fn find(client: &mut Client, id: JobId) -> Result<Vec<JobView>, ClientError> {
    let mut found = Vec::new();
    for reply in client.query(Query::Jobs(only(id)))? {
        match reply? {
            Reply::Job(view) if view.job.id == id || view.job.component.is_some_and(|part| part.leader == id) => {
                found.push(*view);
            }
            _ => {}
        }
    }
    if found.is_empty() { Err(ClientError::Refused(Refusal::from(Cause::InvalidJobId))) } else { Ok(found) }
}
