//! Who ran what: the tables, how a controller's entries get into them, and the answers to `sacct` and `sacctmgr`.

mod amend;
pub(crate) mod amendments;
mod apply;
mod events;
mod filter;
mod jobs;
mod search;
pub(crate) mod tables;

use std::collections::BTreeSet;

use sluice_model::accounting::{HistoryItem, HistoryRequest};
use sluice_model::message::accounting::Reply;
use sluice_model::{Cause, Name};

pub use self::apply::{apply, last_job};
pub use self::search::Search;
pub use self::tables::{AMENDMENTS, BLOBS, EVENTS, JOBS, RESERVATIONS, STEPS};
use crate::Service;
use crate::database::{Error, Session, Sql};
use crate::service::{Answer, Caller, Failure};

pub(crate) async fn answer(
    service: &Service,
    caller: &Caller,
    request: HistoryRequest,
    answer: &mut Answer<'_>,
) -> Result<(), Failure> {
    let private = service.config().private;
    match request {
        HistoryRequest::Events(_) if private.events && !caller.is_operator() => Err(Cause::AccessDenied.into()),
        HistoryRequest::Reservations(_) if private.reservations && !caller.is_operator() => {
            Err(Cause::AccessDenied.into())
        }
        HistoryRequest::Jobs(search) => jobs::list(service, caller, *search, answer).await,
        HistoryRequest::Events(period) => events::list(service, &period, events::NODE_EVENTS, answer).await,
        HistoryRequest::Reservations(period) => events::list(service, &period, events::OCCURRENCES, answer).await,
        HistoryRequest::Amend(search, amendment) => amend::amend(service, caller, &search, &amendment, answer).await,
        HistoryRequest::EndRunaways(cluster, keys) => amend::end_runaways(service, &cluster, &keys, answer).await,
    }
}

/// Those that are named or, if none is, all that have been known.
pub(crate) async fn clusters(service: &Service, named: &[Name]) -> Result<BTreeSet<Name>, Failure> {
    if !named.is_empty() {
        return Ok(named.iter().cloned().collect());
    }
    let rows = service.database().session().await?.all("SELECT cluster FROM sluice_watermarks").await?;
    let mut clusters = rows.iter().map(|row| row.get(0)).collect::<Result<BTreeSet<Name>, _>>()?;
    clusters.extend(service.registry().clusters().map(|cluster| cluster.name.clone()));
    Ok(clusters)
}

/// Keeps all others from writing the cluster's history until the transaction ends.
pub(crate) async fn lock(transaction: &mut Session, cluster: &Name) -> Result<(), Error> {
    let sql = Sql::new("UPDATE sluice_watermarks SET applied = applied WHERE cluster = ?").bind(cluster);
    transaction.execute(sql).await.map(drop)
}

async fn send(answer: &mut Answer<'_>, item: HistoryItem) -> Result<(), Failure> {
    answer.send(Reply::History(item)).await
}
