//! The site's Lua scripts, as the controller runs them: in workers, on a snapshot, and never on the engine's thread.

mod flags;
pub(crate) mod records;
pub(crate) mod request;
pub(crate) mod values;

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use sluice_config::LogLevel;
use sluice_core::Cluster;
use sluice_lua::{Call, Error, Host, Returned, Source, Value, Worker};
use sluice_model::Text;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::context::lock;

/// Calls go to one worker in turn, so that a script's globals count them all. One that has waited so long gets another.
const TURN_PATIENCE: Duration = Duration::from_millis(250);
const MOST_WORKERS: usize = 16;
const LOAD_LIMIT: Duration = Duration::from_secs(5);
/// Of all that one request's user is told.
const MOST_REMARK_BYTES: usize = 64 << 10;

/// One of the files beside `slurm.conf`. It is read again when it has changed, and the last that loaded stays in force.
pub(crate) struct SiteScript {
    file_name: &'static str,
    /// The functions that it has to define, parted by blanks.
    required: &'static str,
    loaded: tokio::sync::Mutex<Loaded>,
    idle: Mutex<Vec<(Arc<Source>, Worker)>>,
    turn: tokio::sync::Mutex<()>,
    workers: Semaphore,
}

#[derive(Default)]
struct Loaded {
    source: Option<Arc<Source>>,
    /// Of the file as it was last tried.
    stamp: Option<(SystemTime, u64)>,
    fault: Option<Error>,
}

/// The host of the calls for one request.
pub(crate) struct ScriptHost {
    pub cluster: Arc<Cluster>,
    pub remarks: Vec<Text>,
    remark_bytes: usize,
}

impl ScriptHost {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self { cluster, remarks: Vec::new(), remark_bytes: 0 }
    }
}

impl Host for ScriptHost {
    fn say(&mut self, level: Option<LogLevel>, text: Text) {
        let line = || text.to_string().replace(char::is_control, " ");
        match level {
            None => {
                self.remark_bytes = self.remark_bytes.saturating_add(text.len() + 1);
                self.remarks.extend((self.remark_bytes <= MOST_REMARK_BYTES).then_some(text));
            }
            Some(LogLevel::Error) => tracing::error!("lua: {}", line()),
            Some(LogLevel::Info) => tracing::info!("lua: {}", line()),
            Some(LogLevel::Verbose | LogLevel::Debug) => tracing::debug!("lua: {}", line()),
            Some(_) => tracing::trace!("lua: {}", line()),
        }
    }

    fn answer(&mut self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>, String> {
        let first = arguments.first().and_then(Value::text).unwrap_or_default().to_string();
        Ok(vec![match name {
            "jobs" => tokio::task::block_in_place(|| records::jobs(&self.cluster))?,
            "reservations" => records::reservations(&self.cluster),
            "get_qos_priority" => self.cluster.qos_priority(&first).into(),
            _ => return Err(format!("there is no slurm.{name}")),
        }])
    }
}

impl SiteScript {
    pub fn new(file_name: &'static str, required: &'static str) -> Self {
        let (loaded, idle, turn) = Default::default();
        Self { file_name, required, loaded, idle, turn, workers: Semaphore::new(MOST_WORKERS) }
    }

    pub async fn source(&self, host: &mut ScriptHost) -> Result<Arc<Source>, Error> {
        let settings = host.cluster.settings();
        let (path, cluster) = (settings.beside(self.file_name), settings.cluster_name.clone());
        let mut loaded = self.loaded.lock().await;
        let known = loaded.stamp.filter(|_| loaded.source.is_some());
        let read = tokio::task::spawn_blocking(move || {
            let stamp = std::fs::metadata(&path).and_then(|file| Ok((file.modified()?, file.len()))).ok();
            (stamp.is_none() || stamp != known).then(|| (stamp, Source::read(&path, &cluster)))
        });
        if let Ok(Ok(Some((stamp, source)))) = timeout(LOAD_LIMIT, read).await {
            let started = match source
                .map(|source| Arc::new(source.with(self.required, "get_qos_priority", "jobs reservations")))
            {
                Ok(source) => self.within(LOAD_LIMIT, Worker::start(&source, host)).await.map(|it| (source, it)),
                Err(fault) => Err(fault),
            };
            match started {
                Ok((source, worker)) => {
                    *lock(&self.idle) = vec![(source.clone(), worker)];
                    loaded.source = Some(source);
                }
                Err(fault) if loaded.source.is_some() && loaded.stamp != stamp => {
                    tracing::error!("the earlier {} stays in force: {fault}", self.file_name);
                }
                Err(fault) => loaded.fault = Some(fault),
            }
            loaded.stamp = stamp;
        }
        let unread = || Error(format!("{} cannot be read", self.file_name));
        loaded.source.clone().ok_or_else(|| loaded.fault.clone().unwrap_or_else(unread))
    }

    /// For a call that is over at once.
    pub async fn call(&self, call: Call, limit: Duration, host: &mut ScriptHost) -> Result<Returned, Error> {
        let source = self.source(host).await?;
        let _turn = timeout(TURN_PATIENCE, self.turn.lock()).await;
        let _room = self.workers.acquire().await;
        let idle = lock(&self.idle).pop().filter(|(its, _)| Arc::ptr_eq(its, &source));
        let mut worker = match idle {
            Some((_, worker)) => worker,
            None => self.within(LOAD_LIMIT, Worker::start(&source, host)).await?,
        };
        let returned = self.within(limit, worker.call(call, host)).await;
        lock(&self.idle).extend(worker.is_usable().then_some((source, worker)));
        returned
    }

    /// For calls that take their time.
    pub async fn own_worker(&self, host: &mut ScriptHost) -> Result<Worker, Error> {
        let source = self.source(host).await?;
        self.within(LOAD_LIMIT, Worker::start(&source, host)).await
    }

    async fn within<T>(&self, limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let late = || Error(format!("{} was stopped after {} seconds", self.file_name, limit.as_secs_f32()));
        timeout(limit, work).await.unwrap_or_else(|_| Err(late()))
    }
}
