//! The controller's explanation of a job that is listed, and the history's of one that has ended.

use serde::Serialize;
use sluice_model::accounting::Attachment;
use sluice_model::grammar::JobRef;
use sluice_model::message::{JobExplanation, JobView, Query, Reply, Screening, Search};
use sluice_model::{Cause, Name, Reason, Timestamp};
use sluice_protocol::ClientError;

use super::ended::Facts;
use super::{history_of, reference};
use crate::slurmdb::history::FoundJob;
use crate::{Clients, Problem};

/// Of the different ways in which an array's tasks have ended.
const MOST_ENDS: usize = 8;

#[derive(Default, Serialize)]
pub struct JobWhy {
    pub job: String,
    pub name: String,
    pub user: String,
    pub state: &'static str,
    /// As `squeue` shows it, for a job that waits.
    pub reason: Option<String>,
    /// How many of the named jobs or tasks are alike.
    pub count: u64,
    pub summary: String,
    pub details: Vec<String>,
    pub places: Vec<Place>,
    pub expected_start: Option<i64>,
    pub expected_nodes: Option<String>,
    pub nodes: Vec<Nodes>,
    pub changes: Vec<Change>,
    /// `complete`, `cut_short` or `needless`, if changes were sought.
    pub search: Option<&'static str>,
    pub end: Option<End>,
}

#[derive(Serialize)]
pub struct Place {
    pub partition: String,
    pub position: u64,
    pub of: u64,
}

#[derive(Serialize)]
pub struct Nodes {
    pub partition: String,
    pub component: Option<u32>,
    pub total: u64,
    pub rejected: Vec<Rejected>,
    pub passed: u64,
    pub needed: u64,
}

#[derive(Serialize)]
pub struct Rejected {
    pub filter: &'static str,
    pub description: &'static str,
    pub count: u64,
}

#[derive(Serialize)]
pub struct Change {
    pub description: String,
    /// Each is a program and its arguments.
    pub commands: Vec<Vec<String>>,
}

#[derive(Serialize)]
pub struct End {
    pub time: i64,
    pub exit_code: Option<u8>,
    pub signal: Option<i32>,
    pub cancelled_by: Option<String>,
    pub failed_node: Option<String>,
    /// On one node, as is the next.
    pub memory_limit_bytes: Option<u64>,
    pub memory_peak_bytes: Option<u64>,
}

#[derive(Serialize)]
pub struct NodeWhy {
    pub node: String,
    pub state: String,
    pub summary: String,
    pub details: Vec<String>,
}

fn summary_and_details(sentences: Vec<String>) -> (String, Vec<String>) {
    let mut sentences = sentences.into_iter();
    (sentences.next().unwrap_or_default(), sentences.collect())
}

impl From<&Screening> for Nodes {
    fn from(screening: &Screening) -> Self {
        let rejected = screening.rejected.iter().map(|(it, count)| Rejected {
            filter: it.key(),
            description: it.words(),
            count: *count,
        });
        Self {
            partition: screening.partition.to_string(),
            component: screening.component,
            total: screening.nodes,
            rejected: rejected.collect(),
            passed: screening.passed(),
            needed: screening.needed,
        }
    }
}

impl JobWhy {
    fn of_listed(
        JobExplanation { view, alike, mut sentences, screenings, places, remedies, search }: JobExplanation,
    ) -> Self {
        let (job, facts) = (&view.job, Facts::of_view(&view));
        sentences.extend(facts.iter().flat_map(Facts::sentences));
        let (summary, details) = summary_and_details(sentences);
        let call = |arguments: Vec<String>| ["scontrol".into()].into_iter().chain(arguments).collect();
        let changes = remedies
            .into_iter()
            .map(|it| Change { description: it.words, commands: it.commands.into_iter().map(call).collect() });
        Self {
            job: view.display_id(Default::default()).to_string(),
            name: job.request().name.to_string(),
            user: job.owner().name.to_string(),
            state: job.state().name(),
            reason: (job.is_pending() && view.reason != Reason::None).then(|| view.reason.to_string()),
            count: alike,
            summary,
            details,
            places: places
                .into_iter()
                .map(|it| Place { partition: it.partition.to_string(), position: it.position, of: it.of })
                .collect(),
            expected_start: view.start_time(Timestamp::now()).filter(|_| job.is_pending()).map(Timestamp::seconds),
            expected_nodes: view.expected_nodes.as_ref().map(ToString::to_string),
            nodes: screenings.iter().map(Nodes::from).collect(),
            changes: changes.collect(),
            search: search.map(|search| match search {
                Search::Complete => "complete",
                Search::CutShort => "cut_short",
                Search::Needless => "needless",
            }),
            end: facts.map(|facts| facts.end()),
        }
    }

    fn of_ended(found: &FoundJob, count: u64, listed: &[&JobView]) -> Option<Self> {
        let (job, mut facts) = (&found.job, Facts::of_record(found)?);
        let ending = listed.iter().find(|view| view.job.id == job.id).and_then(|view| view.job.ending());
        facts.outcome = ending.map(|ending| ending.outcome).or(facts.outcome);
        let (summary, details) = summary_and_details(facts.sentences());
        let (name, user, state) = (job.name.to_string(), job.user.to_string(), job.state().name());
        let job = reference(job).to_string();
        Some(Self { job, name, user, state, count, summary, details, end: Some(facts.end()), ..Self::default() })
    }
}

/// The first of each state and exit with its steps, and how many are like it.
fn ends_of(clients: &mut Clients, cluster: &Name, named: &JobRef) -> Result<Vec<(FoundJob, u64)>, Problem> {
    let kind = |found: &FoundJob| found.job.end.map(|end| (end.state, end.exit));
    let mut ends: Vec<(FoundJob, u64)> = Vec::new();
    for found in history_of(clients, cluster, std::slice::from_ref(named), None)? {
        let found = found?;
        let count = found.job.tasks.len().max(1);
        match ends.iter().position(|(first, _)| kind(first) == kind(&found)) {
            Some(at) => ends[at].1 += count,
            None if kind(&found).is_some() && ends.len() < MOST_ENDS => ends.push((found, count)),
            None => {}
        }
    }
    let ran: Vec<_> = ends.iter().filter(|(it, _)| it.job.run.is_some()).map(|(it, _)| reference(&it.job)).collect();
    if !ran.is_empty() {
        for found in history_of(clients, cluster, &ran, Some(Attachment::Steps))? {
            let found = found?;
            if let Some((first, _)) = ends.iter_mut().find(|(first, _)| first.job.key == found.job.key) {
                first.steps = found.steps;
            }
        }
    }
    Ok(ends)
}

/// One for each state and cause among the jobs that are named.
pub fn why_job(clients: &mut Clients, cluster: &Name, named: &JobRef) -> Result<Vec<JobWhy>, Problem> {
    let pick = |reply| if let Reply::JobExplanation(it) = reply { Some(*it) } else { None };
    let listed: Vec<_> = match clients.controller.collect(Query::WhyJob(named.clone()), pick) {
        Err(ClientError::Refused(refusal)) if refusal.cause == Cause::InvalidJobId => Vec::new(),
        listed => listed?,
    };
    let may_have_ends = listed.is_empty() || listed.iter().any(|it| it.view.job.has_ended() || it.view.array.is_some());
    // The controller's word does for a job that it lists.
    let ends = match may_have_ends.then(|| ends_of(clients, cluster, named)) {
        Some(Err(problem)) if listed.is_empty() => return Err(Problem::from(Cause::InvalidJobId).within(problem)),
        ends => ends.and_then(Result::ok).unwrap_or_default(),
    };
    let views: Vec<_> = listed.iter().map(|it| &it.view).collect();
    let ended: Vec<_> = ends.iter().filter_map(|(found, count)| JobWhy::of_ended(found, *count, &views)).collect();
    let others = listed.into_iter().filter(|it| ended.is_empty() || !it.view.job.has_ended());
    let mut all: Vec<_> = others.map(JobWhy::of_listed).collect();
    all.extend(ended);
    if all.is_empty() { Err(Cause::InvalidJobId.into()) } else { Ok(all) }
}

pub fn why_node(clients: &mut Clients, name: &str) -> Result<NodeWhy, Problem> {
    let pick = |reply| if let Reply::NodeExplanation(it) = reply { Some(it) } else { None };
    let explanation = clients.controller.fetch(Query::WhyNode(name.into()), pick)?;
    let (summary, details) = summary_and_details(explanation.sentences);
    Ok(NodeWhy { node: name.into(), state: explanation.view.state().to_string(), summary, details })
}
