//! Lists of recorded jobs.

use sluice_model::Timestamp;
use sluice_model::accounting::JobSearch;

use super::job::JobView;
use super::query::{JobPath, JobQuery};
use super::{Entry, find_jobs};
use crate::shape::{Stream, Table, object};
use crate::slurmdb::registry::found;
use crate::slurmdb::registry::kinds::Kinds;
use crate::{Call, Problem};

#[derive(Default)]
pub struct Jobs(Stream<JobView>);

object!(shows Jobs, "openapi_slurmdbd_jobs_resp", "Jobs from the history.", fields);

fn fields(t: &mut Table<Jobs>) {
    t.shows_part("jobs", "By cluster, then in order of submission", |it| &it.0).required();
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Times {
    #[default]
    CutToWindow,
    Whole,
}

pub fn list_jobs(call: &mut Call, search: &JobSearch, times: Times) -> Result<Jobs, Problem> {
    let (now, cut_to) = (Timestamp::now(), (times == Times::CutToWindow).then_some(search.period.window));
    let kinds = Kinds::fetch_or_built_in(call)?;
    let jobs = find_jobs(&mut call.clients.accounting, search)?
        .map(move |job| Ok(JobView { entry: Entry::new(job?, now, cut_to), kinds: kinds.clone() }));
    found(call, "jobs", jobs).map(Jobs)
}

pub(super) fn get_all(call: &mut Call, query: JobQuery) -> Result<Jobs, Problem> {
    let times = query.times;
    let search = query.into_search(call.settings)?;
    list_jobs(call, &search, times)
}

pub(super) fn get_one(call: &mut Call, JobPath(query): JobPath) -> Result<Jobs, Problem> {
    let search = JobSearch { duplicates: true, ..query.into_search(call.settings)? };
    list_jobs(call, &search, Times::Whole)
}
