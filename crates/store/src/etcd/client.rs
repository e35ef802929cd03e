//! Blocking calls to whichever member of etcd answers.

use std::error::Error;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use prost::Message;
use sluice_config::{EtcdLocation, EtcdTls};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinSet;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::metadata::MetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Request, Status};
use tonic_prost::ProstCodec;

use super::api::{self, Compact, Op, Outcome, Txn};
use crate::{Fault, lock};

/// Enough for etcd to hold an election or two.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// How long a try goes unanswered before the next starts beside it. A member that is cut off does not say so, and a
/// request that meets an election may be dropped.
const SLOW: Duration = Duration::from_millis(400);
/// After each member has had its try.
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Client(Arc<Members>);

struct Members {
    all: Vec<Member>,
    /// The one that answered last.
    preferred: AtomicUsize,
    handle: Handle,
    runtime: Option<Runtime>,
}

struct Member {
    name: String,
    endpoint: Endpoint,
    channel: Mutex<Option<Channel>>,
}

impl Drop for Members {
    fn drop(&mut self) {
        // Dropping a runtime would panic inside another.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Client {
    pub fn new(location: &EtcdLocation) -> Result<Self, Fault> {
        let tls = location.tls.as_ref().map(tls_config).transpose()?;
        let all = location.members.iter().map(|name| Member::new(name, tls.clone())).collect::<Result<_, _>>()?;
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("etcd").enable_all().build()?;
        let handle = runtime.handle().clone();
        Ok(Self(Arc::new(Members { all, preferred: AtomicUsize::new(0), handle, runtime: Some(runtime) })))
    }

    pub fn txn(&self, txn: Txn, patience: Duration) -> Result<Outcome, Fault> {
        self.call(api::TXN, txn, patience)
    }

    pub fn read(&self, gets: Vec<Op>, patience: Duration) -> Result<Outcome, Fault> {
        self.txn(Txn { success: gets, ..Txn::default() }, patience)
    }

    pub fn compact(&self, revision: i64) -> Result<(), Fault> {
        self.call(api::COMPACT, Compact { revision }, PATIENCE)
    }

    /// The request may be carried out several times, even after this has returned.
    fn call<Q, A>(&self, path: &'static str, request: Q, patience: Duration) -> Result<A, Fault>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        let Members { all, preferred, handle, .. } = &*self.0;
        let (start, first) = (Instant::now(), preferred.load(Ordering::Relaxed));
        let (answer, answers) = mpsc::channel();
        let mut tries = JoinSet::new();
        let mut faults = vec![None; all.len()];
        let mut unanswered = vec![false; all.len()];
        let mut outcome = None;
        for turn in first.. {
            let index = turn % all.len();
            let (channel, request, answer) = (all[index].channel(handle), request.clone(), answer.clone());
            tries.spawn_on(async move { _ = answer.send((index, send::<Q, A>(channel, path, request).await)) }, handle);
            unanswered[index] = true;
            if let Ok((index, result)) = answers.recv_timeout(SLOW.min(patience.saturating_sub(start.elapsed()))) {
                unanswered[index] = false;
                match result {
                    Ok(answer) => {
                        preferred.store(index, Ordering::Relaxed);
                        outcome = Some(Ok(answer));
                    }
                    // Another try, or somebody else, has compacted that far already.
                    Err(status) if status.code() == Code::OutOfRange && path == api::COMPACT => {
                        outcome = Some(Ok(A::default()));
                    }
                    Err(status) if is_final(&status) => outcome = Some(Err(Fault::Unusable(describe(&status)))),
                    Err(status) => {
                        faults[index] = Some(describe(&status));
                        if (turn + 1 - first) % all.len() == 0 {
                            std::thread::sleep(PAUSE);
                        }
                    }
                }
            }
            if outcome.is_some() || start.elapsed() >= patience {
                break;
            }
        }
        // After a partition, TCP is slower to revive a connection than to make one.
        for (member, _) in all.iter().zip(unanswered).filter(|(_, is_unanswered)| *is_unanswered) {
            *lock(&member.channel) = None;
        }
        outcome.unwrap_or_else(|| {
            let said = all
                .iter()
                .zip(faults)
                .map(|(member, fault)| format!("{}: {}", member.name, fault.as_deref().unwrap_or("no answer in time")));
            Err(Fault::Unavailable(said.collect::<Vec<_>>().join("; ")))
        })
    }
}

impl Member {
    fn new(name: &str, tls: Option<ClientTlsConfig>) -> Result<Self, Fault> {
        let scheme = if tls.is_some() { "https" } else { "http" };
        let endpoint = Endpoint::from_shared(format!("{scheme}://{name}")).and_then(|endpoint| {
            let host = endpoint.uri().host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
            let endpoint = endpoint.connect_timeout(PATIENCE);
            match tls {
                Some(tls) => endpoint.tls_config(tls.domain_name(host)),
                None => Ok(endpoint),
            }
        });
        let endpoint = endpoint.map_err(|error| Fault::Unusable(format!("{name}: {}", root_cause(&error))))?;
        Ok(Self { name: name.into(), endpoint, channel: Mutex::new(None) })
    }

    fn channel(&self, runtime: &Handle) -> Channel {
        let _entered = runtime.enter();
        lock(&self.channel).get_or_insert_with(|| self.endpoint.connect_lazy()).clone()
    }
}

fn tls_config(files: &EtcdTls) -> Result<ClientTlsConfig, Fault> {
    let read = |path: &Path| std::fs::read(path).map_err(|error| Fault::Unreadable(path.into(), error));
    let config = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(&files.authority)?));
    Ok(match &files.certificate_and_key {
        Some((certificate, key)) => config.identity(Identity::from_pem(read(certificate)?, read(key)?)),
        None => config,
    })
}

async fn send<Q, A>(channel: Channel, path: &'static str, message: Q) -> Result<A, Status>
where
    Q: Message + 'static,
    A: Message + Default + 'static,
{
    let mut grpc = Grpc::new(channel);
    grpc.ready().await.map_err(|error| Status::unavailable(root_cause(&error)))?;
    let mut request = Request::new(message);
    // A member that knows of no leader then refuses at once.
    request.metadata_mut().insert("hasleader", MetadataValue::from_static("true"));
    Ok(grpc.unary(request, PathAndQuery::from_static(path), ProstCodec::<Q, A>::default()).await?.into_inner())
}

/// Whether every member would say the same, however often it was asked.
fn is_final(status: &Status) -> bool {
    matches!(status.code(), Code::InvalidArgument | Code::PermissionDenied | Code::Unauthenticated)
}

fn describe(status: &Status) -> String {
    status.source().map_or_else(|| status.message().into(), root_cause)
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
