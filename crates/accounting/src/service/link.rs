//! One controller's connection: its history comes in, and its part of the registry goes out.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use sluice_model::accounting::{HistoryEntry, Registry, RegistryChange};
use sluice_model::message::accounting::{Hello, Push, Reply, Shipment};
use sluice_model::{Cause, JobId, Name, Nonce, Text};
use sluice_protocol::{Receiver, Sender};
use tokio::sync::watch;
use tokio::time::timeout_at;

use super::registry::Version;
use super::{Caller, Failure, Service, enrol, lock};
use crate::database::{Error, Session, Sql, WATERMARKS, values};
use crate::history;

/// How long an edit waits for the controllers.
const ACKNOWLEDGEMENT_PATIENCE: Duration = Duration::from_secs(10);
const CHANGES_PER_MESSAGE: usize = 1000;

/// By cluster. A link ends when its place is taken.
#[derive(Default)]
pub(super) struct Links(Mutex<HashMap<Name, Place>>);

struct Place {
    state: Nonce,
    /// The serial of the registry that the controller has committed. It closes with the link.
    committed: watch::Receiver<u64>,
}

impl Links {
    /// A controller that has restarted replaces itself, but two that share a name would mix their histories.
    fn take_place(&self, hello: &Hello) -> Result<watch::Sender<u64>, Failure> {
        let mut places = lock(&self.0);
        if places.get(&hello.cluster).is_some_and(|it| it.state != hello.state && it.committed.has_changed().is_ok()) {
            let cause =
                format!("another controller is connected as cluster {}; give each its own ClusterName", hello.cluster);
            return Err(Cause::AccessDenied.because(cause).into());
        }
        let (commits, committed) = watch::channel(0);
        places.insert(hello.cluster.clone(), Place { state: hello.state, committed });
        Ok(commits)
    }

    pub async fn await_acknowledgements(&self, serial: u64) {
        let deadline = tokio::time::Instant::now() + ACKNOWLEDGEMENT_PATIENCE;
        let links: Vec<_> = lock(&self.0).iter().map(|(cluster, it)| (cluster.clone(), it.committed.clone())).collect();
        for (cluster, mut committed) in links {
            if timeout_at(deadline, committed.wait_for(|&it| it >= serial)).await.is_err() {
                tracing::warn!("the controller of cluster {cluster} has yet to take up a change");
            }
        }
    }
}

/// An error is one from before the link was accepted.
pub(super) async fn serve(
    service: &Service,
    caller: &Caller,
    hello: Hello,
    receiver: &mut Receiver,
    sender: &mut Sender,
) -> Result<(), Failure> {
    let started = Instant::now();
    let committed = service.links.take_place(&hello)?;
    enrol::enrol(service, caller, &hello).await?;
    let linked = {
        let mut session = service.database.session().await?;
        let applied = resume(&mut session, &hello).await?;
        Reply::Linked { applied, last_job: history::last_job(&mut session, &hello.cluster, hello.max_job_id).await? }
    };
    sender.queue(&linked)?;
    lock(&service.statistics).count("DBD_REGISTER_CTLD", caller.uid, started.elapsed());
    tracing::debug!("the controller of cluster {} has connected", hello.cluster);
    let link = Link { service, caller, cluster: &hello.cluster, max_job_id: hello.max_job_id, committed: &committed };
    tokio::select! {
        Err(failure) = link.run(receiver, sender) => match failure {
            Failure::Connection(error) => tracing::debug!("lost the controller of cluster {}: {error}", hello.cluster),
            failure => tracing::error!("cannot record the history of cluster {}: {failure}", hello.cluster),
        },
        () = committed.closed() => {}
    }
    Ok(())
}

/// The number after which the controller is to go on.
async fn resume(session: &mut Session, hello: &Hello) -> Result<u64, Error> {
    match watermark(session, &hello.cluster).await? {
        Some(applied) if applied <= hello.last_number => return Ok(applied),
        Some(_) => tracing::warn!(
            "the state of cluster {} is older than its history, and its clock was set back",
            hello.cluster
        ),
        None => {}
    }
    session.upsert(&WATERMARKS, vec![values![hello.cluster, 0]]).await.map(|()| 0)
}

async fn watermark(session: &mut Session, cluster: &Name) -> Result<Option<u64>, Error> {
    let sql = Sql::new("SELECT applied FROM sluice_watermarks WHERE cluster = ?").bind(cluster);
    session.optional(sql).await?.map(|row| row.get(0)).transpose()
}

struct Link<'a> {
    service: &'a Service,
    caller: &'a Caller,
    cluster: &'a Name,
    max_job_id: JobId,
    committed: &'a watch::Sender<u64>,
}

impl Link<'_> {
    /// Ends only in a failure, after which the controller connects again.
    async fn run(&self, receiver: &mut Receiver, sender: &mut Sender) -> Result<(), Failure> {
        let mut versions = self.service.registry.current.subscribe();
        let mut sent = versions.borrow_and_update().clone();
        self.push(&Registry::default(), &sent, sender).await?;
        loop {
            tokio::select! {
                shipment = receiver.receive::<Shipment>() => match shipment?.ok_or(sluice_protocol::Error::Closed)? {
                    Shipment::Committed(serial) => _ = self.committed.send_replace(serial),
                    Shipment::History { entries, through } => {
                        self.apply(entries, through).await?;
                        sender.send(&Push::Applied(through)).await?;
                    }
                },
                _ = versions.changed() => {
                    let later = versions.borrow_and_update().clone();
                    if later.readings != sent.readings {
                        self.follow_other_writer(&later.registry, sender).await?;
                    }
                    self.push(&sent.registry, &later, sender).await?;
                    sent = later;
                }
            }
        }
    }

    /// The database may have been imported into, or emptied. Then the cluster has to register again.
    async fn follow_other_writer(&self, registry: &Registry, sender: &mut Sender) -> Result<(), Failure> {
        registry.cluster(self.cluster.clone()).ok_or(sluice_protocol::Error::Closed)?;
        let mut session = self.service.database.session().await?;
        if let Some(id) = history::last_job(&mut session, self.cluster, self.max_job_id).await? {
            sender.queue(&Push::LastJob(id))?;
        }
        Ok(())
    }

    async fn push(&self, earlier: &Registry, later: &Version, sender: &mut Sender) -> Result<(), Failure> {
        let changes = changes_for(self.cluster, earlier, &later.registry);
        for part in changes.chunks(CHANGES_PER_MESSAGE) {
            sender.send(&Push::Changes(part.to_vec())).await?;
        }
        Ok(sender.send(&Push::Commit(later.serial)).await?)
    }

    /// The entries and the watermark are one transaction, so each entry is applied once.
    async fn apply(&self, entries: Vec<(u64, Text)>, through: u64) -> Result<(), Error> {
        let started = Instant::now();
        let mut transaction = self.service.database.transaction().await?;
        // This waits out a commit that an earlier connection has under way.
        history::lock(&mut transaction, self.cluster).await?;
        let applied = watermark(&mut transaction, self.cluster).await?.unwrap_or(0);
        let entries = entries.iter().filter(|(number, _)| *number > applied).filter_map(|(_, it)| decode(it));
        let entries = entries.collect::<Result<_, _>>()?;
        crate::reports::apply_and_recount(&mut transaction, &self.service.registry(), self.cluster, entries).await?;
        transaction.upsert(&WATERMARKS, vec![values![self.cluster, through.max(applied)]]).await?;
        transaction.commit().await?;
        lock(&self.service.statistics).count("DBD_SEND_MULT_MSG", self.caller.uid, started.elapsed());
        Ok(())
    }
}

/// An entry is empty where the outbox was damaged, which must not hold up those behind it. Any other that cannot be read
/// may be of a later release, and has to stay in the outbox.
fn decode(entry: &[u8]) -> Option<Result<HistoryEntry, Error>> {
    if entry.is_empty() {
        tracing::error!("the history lacks a commit, which was damaged in the controller's state");
        return None;
    }
    Some(minicbor::decode(entry).map_err(|error| Error::Damaged(error.to_string())))
}

/// An entry that no longer concerns the cluster is removed from it. Removals come first.
fn changes_for(cluster: &str, earlier: &Registry, later: &Registry) -> Vec<RegistryChange> {
    let for_cluster = |change| {
        let key = match change {
            RegistryChange::Put(entry) if entry.concerns(cluster) => return Some(RegistryChange::Put(entry)),
            RegistryChange::Put(entry) => entry.key(),
            RegistryChange::Remove(key) => key,
        };
        earlier.entry(&key)?.concerns(cluster).then_some(RegistryChange::Remove(key))
    };
    let mut changes: Vec<_> = earlier.changes_to(later).into_iter().filter_map(for_cluster).collect();
    changes.sort_by_key(|change| matches!(change, RegistryChange::Put(_)));
    changes
}
