//! Finding one cluster's jobs, in order and a page at a time.
//!
//! Most searches have few candidates: the narrowest index finds them all, and they are sorted here. Where there are
//! too many for that, the index of the order is walked instead. `+ 0` keeps a database from using a column's index.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use sluice_model::accounting::{Components, JobRecord, JobSearch};
use sluice_model::{JobId, Name};

use super::filter::{Filter, lasts};
use super::tables::NOT_YET;
use crate::database::{Error, Session, Sql, ToValue};

const CANDIDATES_PER_ROUND: usize = 20_000;
const JOBS_PER_PAGE: usize = 256;
/// Of a longer list, only the first and the last go to the database.
const LONGEST_LIST: usize = 10_000;

/// Ordered as jobs are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    submitted: i64,
    family: JobId,
    task: i64,
    key: u64,
    id: JobId,
}

enum Progress {
    Fresh,
    /// Through the seconds of submission from `first` to `last`.
    Walking {
        first: i64,
        last: i64,
        after: Option<Candidate>,
    },
    Done,
}

/// Which column's index a statement may use.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Index {
    Ids,
    Ends,
    Order,
}

pub struct Search<'a> {
    cluster: &'a Name,
    search: &'a JobSearch,
    filter: Filter<'a>,
    /// Those that were named, and with `--whole-hetjob` their leaders.
    ids: BTreeSet<JobId>,
    candidates: VecDeque<Candidate>,
    progress: Progress,
}

fn among<T: ToValue + Ord>(values: &BTreeSet<T>) -> Sql {
    if values.len() <= LONGEST_LIST {
        Sql::new(" IN ").list(values)
    } else {
        Sql::new(" BETWEEN ? AND ?").bind(values.first()).bind(values.last())
    }
}

impl<'a> Search<'a> {
    pub fn new(cluster: &'a Name, search: &'a JobSearch) -> Self {
        let filter = Filter::new(search);
        let ids = filter.named.ids().collect();
        Self { cluster, search, filter, ids, candidates: VecDeque::new(), progress: Progress::Fresh }
    }

    /// `None` after the last. A page can be empty.
    pub async fn next_page(&mut self, session: &mut Session) -> Result<Option<Vec<JobRecord>>, Error> {
        while self.candidates.is_empty() {
            match self.progress {
                Progress::Fresh => self.begin(session).await?,
                Progress::Walking { first, last, after } => self.walk(session, first, last, after).await?,
                Progress::Done => return Ok(None),
            }
        }
        let page: Vec<_> = self.candidates.drain(..self.candidates.len().min(JOBS_PER_PAGE)).collect();
        let ids: BTreeSet<_> = page.iter().map(|candidate| candidate.id).collect();
        let sql = Sql::new("SELECT record FROM sluice_jobs WHERE cluster = ? AND id").bind(self.cluster);
        let mut by_id: BTreeMap<JobId, Vec<JobRecord>> = BTreeMap::new();
        for row in session.all(sql.append(among(&ids))).await? {
            let job: JobRecord = row.cbor(0)?;
            if self.filter.admits(&job) {
                by_id.entry(job.id).or_default().push(job);
            }
        }
        let found = page.iter().filter_map(|candidate| {
            let namesakes = by_id.get(&candidate.id)?;
            let job = namesakes.iter().find(|job| job.key == candidate.key)?;
            (!namesakes.iter().any(|other| self.filter.replaces(other, job))).then(|| job.clone())
        });
        Ok(Some(found.collect()))
    }

    async fn begin(&mut self, session: &mut Session) -> Result<(), Error> {
        if self.search.components == Components::AllOfAny && !self.ids.is_empty() {
            let sql = Sql::new("SELECT family FROM sluice_jobs WHERE cluster = ? AND id").bind(self.cluster);
            for row in session.all(sql.append(among(&self.ids))).await? {
                self.ids.insert(row.get(0)?);
            }
        }
        let conditions = self.conditions(if self.ids.is_empty() { Index::Ends } else { Index::Ids });
        let mut candidates = read_candidates(session, conditions.clone()).await?;
        self.progress = Progress::Done;
        if candidates.len() < CANDIDATES_PER_ROUND {
            candidates.sort_unstable();
            self.candidates = candidates.into();
            return Ok(());
        }
        let sql = Sql::new("SELECT MIN(submitted + 0), MAX(submitted + 0)").append(conditions);
        if let Some(row) = session.optional(sql).await?
            && let (Some(first), Some(last)) = (row.get(0)?, row.get(1)?)
        {
            self.progress = Progress::Walking { first, last, after: None };
        }
        Ok(())
    }

    async fn walk(
        &mut self,
        session: &mut Session,
        first: i64,
        last: i64,
        after: Option<Candidate>,
    ) -> Result<(), Error> {
        let mut sql = self.conditions(Index::Order).push(" AND submitted BETWEEN ? AND ?").bind(first).bind(last);
        if let Some(Candidate { submitted, family, task, key, .. }) = after {
            sql = sql.push(" AND (submitted + 0, family, task, job_key) > (?, ?, ?, ?)");
            sql = sql.bind(submitted).bind(family).bind(task).bind(key);
        }
        let candidates = read_candidates(session, sql.push(" ORDER BY submitted, family, task, job_key")).await?;
        self.progress = match candidates.get(CANDIDATES_PER_ROUND - 1) {
            Some(after) => Progress::Walking { first: after.submitted, last, after: Some(*after) },
            None => Progress::Done,
        };
        self.candidates = candidates.into();
        Ok(())
    }

    /// From `FROM` on. Every record that the filter admits meets them.
    fn conditions(&self, index: Index) -> Sql {
        let JobSearch { period, states, users, accounts, only_unfinished, by_submission, .. } = self.search;
        let column = |name, of: Index| Sql::new(name).push(if of == index { "" } else { " + 0" });
        let mut sql = Sql::new(" FROM sluice_jobs WHERE cluster = ?").bind(self.cluster);
        sql = sql.append(column(" AND ended", Index::Ends)).push(" >= ?");
        sql = sql.bind(if *only_unfinished { NOT_YET } else { period.window.from });
        if !only_unfinished {
            sql = sql.push(" AND submitted + 0 <= ?").bind(period.window.until);
        }
        if !only_unfinished && !by_submission && !states.is_empty() && !states.iter().any(|state| lasts(*state)) {
            sql = sql.append(column(" AND ended", Index::Ends)).push(" <= ?").bind(period.window.until);
            sql = sql.push(" AND state").append(among(&states.iter().map(|state| state.code()).collect()));
        }
        if *only_unfinished && !states.is_empty() {
            sql = sql.push(" AND state").append(among(&states.iter().map(|state| state.code()).collect()));
        }
        if !self.ids.is_empty() {
            sql = sql.append(column(" AND (id", Index::Ids)).append(among(&self.ids));
            sql = sql.append(column(" OR family", Index::Ids)).append(among(&self.ids)).push(")");
        }
        if !users.is_empty() {
            sql = sql.append(column(" AND uid", Index::Ends)).append(among(&users.iter().collect()));
        }
        if (1..LONGEST_LIST / 10).contains(&accounts.len()) {
            sql = sql.push(" AND account IN ").list(accounts.iter().map(|account| account.to_lowercase()));
        }
        sql
    }
}

async fn read_candidates(session: &mut Session, conditions: Sql) -> Result<Vec<Candidate>, Error> {
    let sql = Sql::new("SELECT submitted, family, task, job_key, id").append(conditions);
    let rows = session.all(sql.push(" LIMIT ?").bind(CANDIDATES_PER_ROUND)).await?;
    let candidates = rows.iter().map(|row| {
        Ok(Candidate {
            submitted: row.get(0)?,
            family: row.get(1)?,
            task: row.get(2)?,
            key: row.get(3)?,
            id: row.get(4)?,
        })
    });
    candidates.collect()
}
