//! Listing jobs, whole or by their states alone.

use std::rc::Rc;

use sluice_model::Cause;
use sluice_model::derived::TaskListLength;
use sluice_model::grammar::JobRef;
use sluice_model::message::{JobFilter, JobView, Query, Reply, Visibility};
use sluice_model::{ArrayPart, ArrayTasks, Uid};
use sluice_protocol::ClientError;

use super::info::{JobInfo, Site};
use super::job_reference;
use super::words::ShowFlag;
use crate::outcome::StateWord;
use crate::shape::{Csv, Stream, Table, object};
use crate::slurm::freshness::Freshness;
use crate::{Call, Problem};

/// A list that is shorter is read whole, which leaves the connection for the next request.
const READ_AHEAD: usize = 64;

#[derive(Default)]
pub struct Jobs {
    jobs: Stream<JobInfo>,
    freshness: Freshness,
}

impl Jobs {
    fn of(
        call: &mut Call,
        jobs: impl Iterator<Item = Result<JobInfo, Problem>> + 'static,
        freshness: Freshness,
    ) -> Result<Self, Problem> {
        let mut jobs = jobs.peekable();
        if jobs.peek().is_none() {
            call.warn("Zero jobs to dump");
        }
        Ok(Self { jobs: call.list(jobs)?, freshness })
    }
}

object!(shows Jobs, "openapi_job_info_resp", "The jobs that were asked for.", |t: &mut Table<Jobs>| {
    t.shows_part("jobs", "In order of id", |it| &it.jobs).required();
    t.shows("last_backfill", "When backfill last ended a round", |it| it.freshness.last_backfill()).required();
    t.shows("last_update", "The update_time for the next request", |it| it.freshness.last_update()).required();
});

#[derive(Default)]
pub struct Listing {
    update_time: Option<u64>,
    flags: Vec<ShowFlag>,
}

fn listing_fields<D: AsMut<Listing> + 'static>(t: &mut Table<(), D>) {
    t.declares::<String>("update_time", "List nothing unless a job has changed since this time, in seconds since 1970")
        .and_takes(|it, time: u64| it.as_mut().update_time = Some(time));
    t.declares::<ShowFlag>("flags", "Flags that lack ALL leave hidden partitions out")
        .and_takes(|it, flags: Csv<ShowFlag>| it.as_mut().flags = flags.0);
}

impl AsMut<Self> for Listing {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

object!(takes Listing, "", "", listing_fields::<Listing>);

/// As in Slurm, a job that is named is shown whatever the time and the flags.
#[derive(Default)]
pub struct OneJob(Option<JobRef>, Listing);

impl AsMut<Listing> for OneJob {
    fn as_mut(&mut self) -> &mut Listing {
        &mut self.1
    }
}

object!(takes OneJob, "", "", |t: &mut Table<(), OneJob>| {
    t.parses("job_id", "As 7, 7_3 or 7+1", |it, id: String| job_reference(&id).map(|id| it.0 = Some(id))).required();
    listing_fields(t);
});

pub(super) fn get_jobs(call: &mut Call, Listing { update_time, flags }: Listing) -> Result<Jobs, Problem> {
    let freshness = Freshness::ask(call)?;
    if !freshness.has_news(|last| last.jobs, update_time) {
        call.warn("No job changes since update_time");
        return Ok(Jobs { freshness, ..Jobs::default() });
    }
    let visibility =
        if flags.is_empty() || flags.contains(&ShowFlag::ALL) { Visibility::All } else { Visibility::Usual };
    let replies = replies(call, Query::DetailedJobs(JobFilter { visibility, ..JobFilter::default() }))?;
    let jobs = details(call, replies);
    Jobs::of(call, jobs, freshness)
}

pub(super) fn get_job(call: &mut Call, OneJob(job, _): OneJob) -> Result<Jobs, Problem> {
    let freshness = Freshness::ask(call)?;
    let job = JobRef { step: None, ..job.ok_or(Cause::InvalidJobId)? };
    let replies = replies(call, Query::DetailedJobs(JobFilter::naming(vec![job])))?;
    let jobs = details(call, replies);
    Jobs::of(call, jobs, freshness)
}

/// For the commands. No job matches a filter that is `None`, or one that names an unknown job.
pub fn list_jobs(call: &mut Call, filter: Option<JobFilter>, excluded_user: Option<Uid>) -> Result<Jobs, Problem> {
    let freshness = Freshness::ask(call)?;
    let Some(replies) = matches(call, filter.map(Query::DetailedJobs))? else { return Ok(Jobs::default()) };
    let is_excluded = move |info: &JobInfo| Some(info.job.owner().uid) == excluded_user;
    let jobs = details(call, replies).filter(move |info| !info.as_ref().is_ok_and(is_excluded));
    Jobs::of(call, jobs, freshness)
}

type Replies = Box<dyn Iterator<Item = Result<Reply, ClientError>>>;

fn replies(call: &mut Call, query: Query) -> Result<Replies, ClientError> {
    let mut replies = call.clients.controller.query(query)?;
    let first: Vec<_> = replies.by_ref().take(READ_AHEAD).collect();
    Ok(Box::new(first.into_iter().chain(replies.detach())))
}

fn matches(call: &mut Call, query: Option<Query>) -> Result<Option<Replies>, ClientError> {
    match query.map(|query| replies(call, query)).transpose() {
        Err(ClientError::Refused(refusal)) if refusal.cause == Cause::InvalidJobId => Ok(None),
        replies => replies,
    }
}

fn details(call: &Call, replies: Replies) -> impl Iterator<Item = Result<JobInfo, Problem>> + use<> {
    let site = Rc::new(Site::new(call.settings));
    replies.map(move |reply| match reply? {
        Reply::DetailedJob(job) => Ok(JobInfo::new(*job, Rc::clone(&site))),
        _ => Err(ClientError::unexpected_reply().into()),
    })
}

#[derive(Default)]
pub struct States(Stream<State>);

object!(shows States, "openapi_job_state_resp", "The states of jobs.", |t: &mut Table<States>| {
    t.shows_part("jobs", "Each task of an array is listed by itself", |it| &it.0).required();
});

struct State(String, Vec<StateWord>);

object!(shows State, "job_state_resp_job", "A job and its state.", |t: &mut Table<State>| {
    t.shows_part("job_id", "As 7, 7_3 or 7+1", |it| &it.0).required();
    t.shows_part("state", "The state, and then its flags", |it| &it.1).required();
});

#[derive(Default)]
pub struct SomeJobs(Vec<JobRef>);

object!(takes SomeJobs, "", "", |t: &mut Table<(), SomeJobs>| {
    t.parses("job_id", "Only these jobs, with commas between them", |it, list: String| {
        JobRef::parse_list(&list).map(|jobs| it.0 = jobs).map_err(Problem::invalid_query)
    });
});

pub(super) fn get_states(call: &mut Call, SomeJobs(jobs): SomeJobs) -> Result<States, Problem> {
    list_states(call, Some(JobFilter::naming(jobs)))
}

pub fn list_states(call: &mut Call, filter: Option<JobFilter>) -> Result<States, Problem> {
    let Some(replies) = matches(call, filter.map(Query::Jobs))? else { return Ok(States::default()) };
    let states = replies.flat_map(|reply| -> Box<dyn Iterator<Item = Result<State, Problem>>> {
        match reply {
            Ok(Reply::Job(view)) => Box::new(unfolded(*view).map(Ok)),
            other => Box::new(std::iter::once(Err(other.err().unwrap_or_else(ClientError::unexpected_reply).into()))),
        }
    });
    call.list(states).map(States)
}

fn unfolded(view: JobView) -> impl Iterator<Item = State> {
    let (array, mut tasks) = (view.job.array.as_ref().map(|part| part.array), view.job.tasks());
    (0..view.job.count()).map(move |_| {
        let part = array.zip(tasks.pop_first()).map(|(array, task)| ArrayPart { array, tasks: ArrayTasks::One(task) });
        State(view.display_id_of(part.as_ref(), TaskListLength::Unlimited).to_string(), StateWord::of_job(&view.job))
    })
}
