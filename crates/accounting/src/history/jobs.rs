//! The answer to `sacct`: the jobs that the caller may see, each with its steps, its script or its environment.

use std::collections::BTreeMap;

use sluice_model::accounting::{Attachment, HistoryItem, JobRecord, JobSearch, Registry, StepRecord, Window};
use sluice_model::{BlobId, Cause, Name};

use super::tables::step_place;
use super::{Search, clusters, send};
use crate::Service;
use crate::database::{Error, Session, Sql};
use crate::service::{Answer, Caller, Failure};

const STEPS_PER_PAGE: usize = 5000;

/// What `PrivateData=jobs` leaves to an ordinary user: their own jobs, and those of the accounts that they coordinate.
fn is_theirs(
    caller: &Caller,
    coordinator: Option<&Name>,
    registry: &Registry,
    cluster: &Name,
    job: &JobRecord,
) -> bool {
    let account = job.account.as_ref().and_then(|account| registry.find(cluster, account, None, None));
    job.uid == caller.uid || coordinator.zip(account).is_some_and(|(user, account)| registry.coordinates(user, account))
}

/// By name, or as a user of an account with `UsersAreCoords`.
fn coordinates_any(registry: &Registry, user: &Name) -> bool {
    let mut own = registry.clusters().flat_map(|cluster| registry.associations_of(&cluster.name, user));
    registry.coordinated_by(user).next().is_some() || own.any(|it| registry.coordinates(user, it))
}

fn check_qos(registry: &Registry, search: &JobSearch) -> Result<(), Failure> {
    let known: Vec<_> = registry.all_qos().map(|qos| qos.name.as_str()).collect();
    match search.qos.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => {
            let detail = format!("You gave a bad qos '{name}'. Valid QOS's are {}", known.join(","));
            Err(Cause::InvalidQos.because(detail).into())
        }
        None => Ok(()),
    }
}

/// Jobs that are named are found by their ids, whatever the window.
fn check_width(service: &Service, caller: &Caller, search: &JobSearch) -> Result<(), Cause> {
    let Window { from, until } = search.period.window;
    let is_too_wide = service.config().max_query_range.is_some_and(|most| until.since(from).as_secs() > most.as_secs());
    let is_exempt = caller.is_operator() || !search.jobs.is_empty() || search.only_unfinished;
    if is_too_wide && !is_exempt { Err(Cause::QueryTooWide) } else { Ok(()) }
}

pub(super) async fn list(
    service: &Service,
    caller: &Caller,
    mut search: JobSearch,
    answer: &mut Answer<'_>,
) -> Result<(), Failure> {
    check_width(service, caller, &search)?;
    let registry = service.registry();
    if service.has_associations() {
        check_qos(&registry, &search)?;
    }
    let is_limited = service.config().private.jobs && !caller.is_operator();
    // A script or an environment can hold secrets, whatever `PrivateData` says.
    let wants_text = search.attachment.is_some_and(|it| it != Attachment::Steps);
    let coordinator = service.as_coordinator(caller).filter(|user| coordinates_any(&registry, user));
    if (is_limited && coordinator.is_none()) || (wants_text && !caller.is_operator()) {
        if !search.users.is_empty() && !search.users.contains(&caller.uid) {
            return Ok(());
        }
        search.users = vec![caller.uid];
    }
    for cluster in clusters(service, &search.period.clusters).await? {
        let mut pages = Search::new(&cluster, &search);
        loop {
            let mut session = service.database().session().await?;
            let Some(mut jobs) = pages.next_page(&mut session).await? else { break };
            jobs.retain(|job| !is_limited || is_theirs(caller, coordinator, &registry, &cluster, job));
            let mut steps = match search.attachment {
                Some(Attachment::Steps | Attachment::StepsAndScript) => {
                    steps_of_all(&mut session, &cluster, &jobs).await?
                }
                _ => Some(BTreeMap::new()),
            };
            drop(session);
            for job in jobs {
                let (key, script, environment) = (job.key, job.script, job.environment);
                send(answer, HistoryItem::Job(cluster.clone(), job.into())).await?;
                let text = match search.attachment {
                    Some(Attachment::Script | Attachment::StepsAndScript) => script,
                    Some(Attachment::Environment) => environment,
                    Some(Attachment::Steps) | None => None,
                };
                send_text(service, &cluster, text, answer).await?;
                match &mut steps {
                    Some(steps) => send_steps(steps.remove(&key).unwrap_or_default(), answer).await?,
                    None => send_many_steps(service, &cluster, key, answer).await?,
                }
            }
        }
    }
    Ok(())
}

async fn read_steps(session: &mut Session, cluster: &Name, keys: &[u64], after: i64) -> Result<Vec<StepRecord>, Error> {
    let sql = Sql::new("SELECT record FROM sluice_steps WHERE job_key IN ").list(keys);
    let sql = sql.push(" AND cluster = ? AND place > ? ORDER BY job_key, cluster, place LIMIT ?");
    let rows = session.all(sql.bind(cluster).bind(after).bind(STEPS_PER_PAGE)).await?;
    rows.iter().map(|row| row.cbor(0)).collect()
}

/// By the jobs' keys. `None` if they are too many to hold at once.
async fn steps_of_all(
    session: &mut Session,
    cluster: &Name,
    jobs: &[JobRecord],
) -> Result<Option<BTreeMap<u64, Vec<StepRecord>>>, Error> {
    let keys: Vec<_> = jobs.iter().map(|job| job.key).collect();
    let steps = read_steps(session, cluster, &keys, i64::MIN).await?;
    Ok((steps.len() < STEPS_PER_PAGE).then(|| {
        let mut by_job: BTreeMap<_, Vec<_>> = BTreeMap::new();
        steps.into_iter().for_each(|step| by_job.entry(step.job_key).or_default().push(step));
        by_job
    }))
}

async fn send_steps(steps: Vec<StepRecord>, answer: &mut Answer<'_>) -> Result<(), Failure> {
    for step in steps {
        send(answer, HistoryItem::Step(step.into())).await?;
    }
    Ok(())
}

async fn send_many_steps(service: &Service, cluster: &Name, key: u64, answer: &mut Answer<'_>) -> Result<(), Failure> {
    let mut after = Some(i64::MIN);
    while let Some(place) = after {
        let steps = read_steps(&mut service.database().session().await?, cluster, &[key], place).await?;
        after = steps.get(STEPS_PER_PAGE - 1).map(|last| step_place(last.number));
        send_steps(steps, answer).await?;
    }
    Ok(())
}

async fn send_text(
    service: &Service,
    cluster: &Name,
    id: Option<BlobId>,
    answer: &mut Answer<'_>,
) -> Result<(), Failure> {
    let Some(id) = id else { return Ok(()) };
    for part in 0_u32.. {
        let sql = Sql::new("SELECT content FROM sluice_blobs WHERE digest = ? AND cluster = ? AND part = ?");
        let row = service.database().session().await?.optional(sql.bind(id).bind(cluster).bind(part)).await?;
        let Some(content) = row.map(|row| row.get(0)).transpose()? else { break };
        send(answer, HistoryItem::Text(content)).await?;
    }
    Ok(())
}
