//! `sacctmgr`'s changes to the history: `modify job`, and ending runaway jobs.

use sluice_model::accounting::{Amendment, HistoryEntry, HistoryItem, JobRecord, JobSearch, RecordedEnd, StepRecord};
use sluice_model::{Cause, JobState, Name, Text};

use super::tables::NOT_YET;
use super::{Search, amendments, clusters, lock, send};
use crate::Service;
use crate::database::{Sql, Transaction};
use crate::reports::apply_and_recount;
use crate::service::{Answer, Caller, Failure};

/// The jobs of one amendment are held in memory until it is committed.
const MOST_AMENDED: usize = 100_000;
const LONGEST_TEXT: usize = 16 << 10;
const KEYS_PER_STATEMENT: usize = 256;

fn check(caller: &Caller, amendment: &Amendment) -> Result<(), Failure> {
    let Amendment { comment, extra, admin_comment, system_comment, wckey, .. } = amendment;
    if (admin_comment.is_some() || system_comment.is_some()) && !caller.is_operator() {
        return Err(Cause::AccessDenied.into());
    }
    let sizes = [comment, extra, admin_comment, system_comment].into_iter().flatten().map(|text: &Text| text.len());
    match sizes.chain(wckey.as_ref().map(|name| name.len())).find(|size| *size > LONGEST_TEXT) {
        Some(size) => {
            Err(Cause::PathTooLong.because(format!("A text has {size} bytes, and the limit is {LONGEST_TEXT}")).into())
        }
        None => Ok(()),
    }
}

pub(super) async fn amend(
    service: &Service,
    caller: &Caller,
    search: &JobSearch,
    amendment: &Amendment,
    answer: &mut Answer<'_>,
) -> Result<(), Failure> {
    check(caller, amendment)?;
    // The search holds up the cluster's history, and a refusal would tell of a job that is private.
    let mut search = search.clone();
    if !caller.is_operator() && (search.jobs.is_empty() || service.config().private.jobs) {
        if search.users.iter().any(|uid| *uid != caller.uid) {
            return Err(Cause::AccessDenied.into());
        }
        search.users = vec![caller.uid];
    }
    let (registry, clusters) = (service.registry(), clusters(service, &search.period.clusters).await?);
    let mut transaction = service.database().transaction().await?;
    let mut amended = Vec::new();
    for cluster in clusters {
        lock(&mut transaction, &cluster).await?;
        let mut pages = Search::new(&cluster, &search);
        while let Some(mut jobs) = pages.next_page(&mut transaction).await? {
            let keys: Vec<_> = jobs.iter().map(|job| job.key).collect();
            let mut all = amendments::read(&mut transaction, &cluster, &keys).await?;
            for job in &mut jobs {
                if job.uid != caller.uid && !caller.is_operator() {
                    return Err(Cause::AccessDenied.into());
                }
                let wckey =
                    registry.wckeys_of(&cluster, &job.user).find(|it| Some(&it.name) == amendment.wckey.as_ref());
                let changes = all.entry(job.key).or_default();
                changes.add(amendment, wckey.map_or(0, |wckey| wckey.id));
                changes.make(job);
            }
            amended.extend(jobs.iter().map(|job| HistoryItem::Job(cluster.clone(), job.clone().into())));
            if amended.len() > MOST_AMENDED {
                return Err(Cause::InvalidArgument
                    .because(format!("One change can be to {MOST_AMENDED} jobs at most"))
                    .into());
            }
            amendments::write(&mut transaction, &cluster, all).await?;
            let entries = jobs.into_iter().map(|job| HistoryEntry::Job(job.into())).collect();
            apply_and_recount(&mut transaction, &registry, &cluster, entries).await?;
        }
    }
    commit_and_send(transaction, amended, answer).await
}

/// As in Slurm, each is taken to have completed as soon as it started, so that it counts for no usage.
pub(super) async fn end_runaways(
    service: &Service,
    cluster: &Name,
    keys: &[u64],
    answer: &mut Answer<'_>,
) -> Result<(), Failure> {
    let completed = |at| Some(RecordedEnd { at, state: JobState::Completed, exit: None, cancelled_by: None });
    let mut transaction = service.database().transaction().await?;
    lock(&mut transaction, cluster).await?;
    let mut ended = Vec::new();
    for keys in keys.chunks(KEYS_PER_STATEMENT) {
        let unfinished = |table| {
            let sql = Sql::new("SELECT record FROM ").push(table).push(" WHERE job_key IN ").list(keys);
            sql.push(" AND cluster = ? AND ended + 0 = ?").bind(cluster).bind(NOT_YET)
        };
        let mut entries = Vec::new();
        for row in transaction.all(unfinished("sluice_jobs")).await? {
            let mut job: Box<JobRecord> = row.cbor(0)?;
            job.end = completed(job.run.as_ref().map_or(job.submitted, |run| run.started));
            ended.push(HistoryItem::Job(cluster.clone(), job.clone()));
            entries.push(HistoryEntry::Job(job));
        }
        for row in transaction.all(unfinished("sluice_steps")).await? {
            let mut step: Box<StepRecord> = row.cbor(0)?;
            step.end = completed(step.started);
            entries.push(HistoryEntry::Step(step));
        }
        apply_and_recount(&mut transaction, &service.registry(), cluster, entries).await?;
    }
    commit_and_send(transaction, ended, answer).await
}

async fn commit_and_send(
    transaction: Transaction,
    items: Vec<HistoryItem>,
    answer: &mut Answer<'_>,
) -> Result<(), Failure> {
    transaction.commit().await?;
    for item in items {
        send(answer, item).await?;
    }
    Ok(())
}
