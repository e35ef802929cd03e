//! Asking the history for jobs.

use std::collections::HashSet;
use std::iter::Peekable;

use sluice_model::Name;
use sluice_model::accounting::{HistoryItem, HistoryRequest, JobRecord, JobSearch, NamedJobs, StepRecord};
use sluice_model::grammar::{HostList, TaskSet};
use sluice_model::message::accounting::{Reply, Request};
use sluice_protocol::{AccountingClient, AccountingError};

#[derive(Clone, Default)]
pub struct FoundJob {
    pub cluster: Name,
    pub job: JobRecord,
    pub steps: Vec<StepRecord>,
    /// Its script or its environment, if that was asked for and stored.
    pub text: Vec<u8>,
    /// The search names some of its steps, and not the job.
    pub is_named_by_step: bool,
}

/// Each job has only the tasks and steps that the search asks for. One job is in memory at a time. It fails at once if
/// the request is refused.
pub fn find_jobs(
    client: &mut AccountingClient,
    search: &JobSearch,
) -> Result<impl Iterator<Item = Result<FoundJob, AccountingError>> + use<>, AccountingError> {
    let request = Request::History(HistoryRequest::Jobs(search.clone().into()));
    let mut replies = client.ask(&request)?.detach().peekable();
    if let Some(Err(error)) = replies.next_if(Result::is_err) {
        return Err(error);
    }
    let named = NamedJobs::new(search);
    let nodes: Option<HashSet<_>> = search.nodes.as_ref().map(|nodes| nodes.iter().collect());
    let has_attachment = search.attachment.is_some();
    let narrow = move |mut found: FoundJob| {
        keep_named_tasks(&mut found.job, &named);
        if has_attachment {
            keep_named_steps(&mut found, &named);
        }
        if let Some(nodes) = &nodes {
            found.steps.retain(|step| ran_on_any(step, nodes));
        }
        found
    };
    Ok(std::iter::from_fn(move || Some(gather(replies.next()?, &mut replies).map(&narrow))))
}

fn ran_on_any(step: &StepRecord, nodes: &HashSet<String>) -> bool {
    step.nodes.to_string().parse::<HostList>().is_ok_and(|own| own.iter().any(|node| nodes.contains(&node)))
}

/// Of tasks that share a record, `7_3` finds only that one.
fn keep_named_tasks(job: &mut JobRecord, named: &NamedJobs) {
    if job.is_range {
        let tasks = named.naming(job).try_fold(TaskSet::default(), |all, it| Some(all.union(it.tasks.as_ref()?)));
        if let Some(tasks) = tasks.filter(|tasks| !tasks.is_empty()) {
            job.tasks = job.tasks.intersection(&tasks);
            job.is_range = job.tasks.len() > 1;
        }
    }
}

fn keep_named_steps(found: &mut FoundJob, named: &NamedJobs) {
    let only: Option<Vec<_>> = named.naming(&found.job).map(|it| it.step).collect();
    if let Some(only) = only.filter(|steps| !steps.is_empty()) {
        found.steps.retain(|step| only.iter().any(|named| named.names(step.number)));
        found.is_named_by_step = true;
    }
}

type Replied = Result<Reply, AccountingError>;

fn gather(first: Replied, rest: &mut Peekable<impl Iterator<Item = Replied>>) -> Result<FoundJob, AccountingError> {
    let Reply::History(HistoryItem::Job(cluster, job)) = first? else {
        return Err(AccountingError::unexpected_reply());
    };
    let mut found = FoundJob { cluster, job: *job, ..FoundJob::default() };
    while let Some(reply) = rest.next_if(|reply| !matches!(reply, Ok(Reply::History(HistoryItem::Job(..))))) {
        match reply? {
            Reply::History(HistoryItem::Step(step)) => found.steps.push(*step),
            Reply::History(HistoryItem::Text(part)) => found.text.extend_from_slice(&part),
            _ => return Err(AccountingError::unexpected_reply()),
        }
    }
    Ok(found)
}
