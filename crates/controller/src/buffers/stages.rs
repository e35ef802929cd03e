//! The stages of the jobs' buffers. Each has a worker to itself, so a slow one delays only its own job.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;
use sluice_config::BufferSettings;
use sluice_core::BufferOutcome;
use sluice_lua::{Call, Value, Worker};
use sluice_model::message::JobView;
use sluice_model::{Buffer, BufferStage, JobId, Text};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::directives::DirectiveFiles;
use super::{complaint, verdict};
use crate::context::Context;
use crate::engine::Input;
use crate::lua::{ScriptHost, records};

/// Of each stage, so that long transfers do not keep jobs from starting.
const MOST_AT_ONCE: usize = 128;
const TEARDOWN_ATTEMPTS: u32 = 3;
const TEARDOWN_PAUSE: Duration = Duration::from_secs(1);
const MOST_FAILURE_BYTES: usize = 1024;
const MOST_PATHS_BYTES: u64 = 64 << 10;

pub(crate) struct Stages {
    runtime: Handle,
    running: HashMap<JobId, (u64, JoinHandle<()>)>,
    /// With so many entries, those that have ended are dropped.
    tidy_at: usize,
    turns: Arc<[Semaphore; BufferStage::Complete as usize]>,
}

impl Stages {
    pub fn new(runtime: Handle) -> Self {
        let turns = Arc::new(std::array::from_fn(|_| Semaphore::new(MOST_AT_ONCE)));
        Self { runtime, running: HashMap::new(), tidy_at: 0, turns }
    }

    /// Not if it runs already, as it may when the state was loaded anew.
    pub fn start(&mut self, context: &Arc<Context>, view: Box<JobView>) {
        let Some(buffer) = view.job.buffer.clone() else { return };
        let (id, call) = (view.job.id, buffer.call);
        if self.running.get(&id).is_some_and(|(its, task)| *its == call && !task.is_finished()) {
            return;
        }
        if self.running.len() >= self.tidy_at {
            self.running.retain(|_, (_, task)| !task.is_finished());
            self.tidy_at = self.running.len() * 2;
        }
        let (earlier, context, turns) = (self.running.remove(&id), context.clone(), self.turns.clone());
        let task = self.runtime.spawn(async move {
            if let Some((_, earlier)) = earlier {
                earlier.abort();
                _ = earlier.await;
            }
            let Some(turns) = turns.get(buffer.stage as usize) else { return };
            let _turn = turns.acquire().await;
            let result = attempts(&context, &view, &buffer).await.map_err(|cause| {
                let failure = format!("{:.MOST_FAILURE_BYTES$}", complaint(cause).replace(char::is_control, " "));
                tracing::error!("JobId={id} {failure}");
                Text::from(failure)
            });
            _ = context.inputs.send(Input::BufferStaged(id, call, result)).await;
        });
        self.running.insert(id, (call, task));
    }
}

async fn attempts(context: &Context, view: &JobView, buffer: &Buffer) -> Result<BufferOutcome, String> {
    let mut left = if buffer.stage == BufferStage::Teardown { TEARDOWN_ATTEMPTS } else { 1 };
    loop {
        left -= 1;
        match attempt(context, view, buffer).await {
            Err(_) if left > 0 => sleep(TEARDOWN_PAUSE).await,
            result => return result,
        }
    }
}

async fn attempt(context: &Context, view: &JobView, buffer: &Buffer) -> Result<BufferOutcome, String> {
    let mut host = ScriptHost::new(context.snapshot());
    let settings = host.cluster.config().buffers.clone().ok_or("BurstBufferType is no longer set")?;
    let directives = view.job.request().extras().burst_buffer.as_ref().map(|it| &it.directives[..]).unwrap_or_default();
    let script = DirectiveFiles::write(directives, Some(&view.job))?;
    let worker = context.buffer_script.own_worker(&mut host).await.map_err(|error| error.0)?;
    Stage { view, settings, script, worker, host }.run(buffer).await
}

struct Stage<'a> {
    view: &'a JobView,
    settings: BufferSettings,
    script: DirectiveFiles,
    worker: Worker,
    host: ScriptHost,
}

impl Stage<'_> {
    /// As in Slurm, every argument but the job's table is a text.
    async fn run(mut self, buffer: &Buffer) -> Result<BufferOutcome, String> {
        let (job, other) = (&self.view.job, self.settings.other_limit);
        let [id, uid, gid] = [job.id.0, job.owner().uid.0, job.owner().gid.0].map(|it| Value::from(it.to_string()));
        let (script, info) = (self.script.path(), records::job(self.view));
        let usual = [&id, &script, &uid, &gid, &info];
        let mut outcome = BufferOutcome::default();
        match buffer.stage {
            BufferStage::StagingIn => {
                let pool =
                    job.request().extras().burst_buffer.as_ref().and_then(|it| it.pool.clone()).unwrap_or_default();
                let (pool, size) = (pool.into(), buffer.size.to_string().into());
                self.call("setup", &[&id, &uid, &gid, &pool, &size, &script, &info], other).await?;
                self.transfer("data_in", &usual, self.settings.stage_in_limit).await?;
                let size = self.call("real_size", &[&id, &uid, &gid, &info], other).await?;
                outcome.real_size = size.to_string().trim().parse().ok();
            }
            BufferStage::PreRun => {
                let file = Value::Text(self.script.paths_file().into());
                self.call("paths", &[&id, &script, &file, &uid, &gid, &info], other).await?;
                outcome.variables = self.variables().map_err(|error| format!("slurm_bb_paths: {error}"))?;
                self.call("pre_run", &usual, other).await?;
            }
            BufferStage::StagingOut => {
                self.call("post_run", &usual, other).await?;
                self.transfer("data_out", &usual, self.settings.stage_out_limit).await?;
            }
            BufferStage::Unwanted
            | BufferStage::Queued
            | BufferStage::StagedIn
            | BufferStage::Running
            | BufferStage::Complete => {}
            BufferStage::Teardown => {
                _ = self
                    .call("job_teardown", &[&id, &script, &buffer.is_hurried.to_string().into(), &uid, &gid], other)
                    .await?
            }
        }
        Ok(outcome)
    }

    async fn call(&mut self, name: &str, arguments: &[&Value], limit: Duration) -> Result<Text, String> {
        let call = Call::new(&format!("slurm_bb_{name}"), arguments.iter().copied().cloned());
        let answer = timeout(limit, self.worker.call(call, &mut self.host)).await;
        answer.map_or_else(|_| Err("timed out".into()), verdict).map_err(|cause| format!("slurm_bb_{name}: {cause}"))
    }

    async fn transfer(&mut self, name: &str, arguments: &[&Value], limit: Duration) -> Result<(), String> {
        let work = async {
            self.call(name, arguments, limit).await?;
            while self.call(&format!("test_{name}"), arguments, limit).await?.as_bytes() == b"BUSY" {
                sleep(self.settings.poll_interval).await;
            }
            Ok(())
        };
        timeout(limit, work).await.unwrap_or_else(|_| Err(format!("slurm_bb_{name}: timed out")))
    }

    fn variables(&self) -> std::io::Result<sluice_model::Environment> {
        if std::fs::metadata(self.script.paths_file())?.len() > MOST_PATHS_BYTES {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        let text = std::fs::read(self.script.paths_file())?;
        let pairs = text.lines().filter(|line| !line.contains(&0)).filter_map(|line| line.split_once_str("="));
        Ok(pairs.filter(|(name, _)| !name.is_empty()).collect())
    }
}
