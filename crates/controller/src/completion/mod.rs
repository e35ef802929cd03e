//! `JobCompType`: delivers the core's completions in order, each until it has been taken.
//!
//! A controller that is killed between a delivery and the next commit delivers that record again.

mod document;
mod kafka;
mod text;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use sluice_config::CompletionTarget;
use sluice_daemon::script;
use sluice_daemon::web::Post;
use sluice_lua::Call;
use sluice_model::Timestamp;
use sluice_model::message::JobView;
use sluice_model::{Completion, Shared};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use self::kafka::Producer;
use crate::context::Context;
use crate::engine::Input;
use crate::lua::{ScriptHost, SiteScript, records};

/// For a file and for Kafka. The others take one at a time.
const BATCH: usize = 500;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// For one script, or one call of a server.
const TIME_LIMIT: Duration = Duration::from_mins(1);

/// Why records were not taken. They are offered again.
type Outage = Box<dyn std::error::Error + Send + Sync>;

pub(crate) async fn keep_delivering(context: Arc<Context>) {
    let mut courier = Courier {
        script: SiteScript::new("jobcomp.lua", "slurm_jobcomp_log_record"),
        kafka: None,
        taken: BTreeSet::new(),
    };
    let (mut last, mut pause, mut complaint) = (0, FIRST_PAUSE, None);
    loop {
        let cluster = context.snapshot();
        let target = cluster.settings().completion.clone();
        let most =
            if matches!(target, Some(CompletionTarget::File(_) | CompletionTarget::Kafka(_))) { BATCH } else { 1 };
        let batch: Vec<_> = cluster.completions_after(last).take(most).cloned().collect();
        let (Some(target), Some(newest)) = (target, batch.last().map(|it| it.serial)) else {
            drop(cluster);
            context.has_completions.notified().await;
            continue;
        };
        context.term.be_sure().await;
        match courier.deliver(target, batch, ScriptHost::new(cluster)).await.map_err(|outage| outage.to_string()) {
            Ok(()) => {
                (last, pause, complaint) = (newest, FIRST_PAUSE, None);
                _ = context.inputs.send(Input::CompletionsDelivered(last)).await;
            }
            Err(outage) => {
                if complaint.as_ref() != Some(&outage) {
                    tracing::error!("JobCompLoc takes no records, so they wait here: {outage}");
                }
                complaint = Some(outage);
                sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        }
    }
}

struct Courier {
    script: SiteScript,
    kafka: Option<Producer>,
    /// Of a batch that Kafka has taken only in part.
    taken: BTreeSet<u64>,
}

impl Courier {
    async fn deliver(
        &mut self,
        target: CompletionTarget,
        mut jobs: Vec<Shared<Completion>>,
        mut host: ScriptHost,
    ) -> Result<(), Outage> {
        let cluster = host.cluster.settings().cluster_name.clone();
        jobs.retain(|it| it.view.job.has_ended() || target.takes_starts());
        let Some(first) = jobs.first().map(|it| it.view.clone()) else { return Ok(()) };
        // A script that fails, or a server that finds fault with the record, would do so again.
        let rejection = match target {
            CompletionTarget::File(path) => {
                let lines: String = jobs.iter().map(|it| text::line(&it.view, &cluster)).collect();
                return spawn_blocking(move || {
                    append(&path, &lines).map_err(|it| format!("{}: {it}", path.display()).into())
                })
                .await?;
            }
            CompletionTarget::Kafka(target) => {
                let earlier = self.kafka.take().filter(|producer| producer.target == target);
                let mut producer = earlier.map_or_else(|| Producer::new(target), Ok)?;
                tokio::time::timeout(TIME_LIMIT, producer.send(&jobs, &cluster, &mut self.taken))
                    .await
                    .or(Err("Kafka does not answer"))??;
                (self.kafka, self.taken) = (Some(producer), BTreeSet::new());
                return Ok(());
            }
            CompletionTarget::Script(program) => {
                let mut command = script::command(&program, &text::variables(&first, &cluster));
                command.current_dir("/tmp");
                match spawn_blocking(|| script::run_command(command, Some(TIME_LIMIT), &AtomicBool::new(false))).await?
                {
                    Err(failure) if failure.never_ran() => return Err(failure.into()),
                    ran => ran.err().map(|failure| failure.to_string()),
                }
            }
            CompletionTarget::Elasticsearch(url) => {
                let body = document::of(&first, &cluster).to_string();
                let post = move || {
                    Post { url: &url, query: &[], login: None, media_type: "application/json", time_limit: TIME_LIMIT }
                        .send(body.as_bytes())
                };
                match spawn_blocking(post).await? {
                    Err(error) if !error.is_final() => return Err(error.into()),
                    sent => sent.err().map(|error| error.to_string()),
                }
            }
            CompletionTarget::Lua => {
                self.script.source(&mut host).await?;
                let call = Call::new("slurm_jobcomp_log_record", [records::job(&first)]);
                match self.script.call(call, TIME_LIMIT, &mut host).await {
                    Ok(returned) => (!returned.is_success()).then(|| format!("jobcomp.lua returned {}", returned.code)),
                    Err(error) => Some(error.0),
                }
            }
        };
        if let Some(cause) = rejection {
            tracing::error!(
                "JobCompLoc has failed on this record: {cause}: {}",
                text::line(&first, &cluster).trim_end()
            );
        }
        Ok(())
    }
}

/// The file is opened each time, so it can be rotated. A write that fails halfway is taken back.
fn append(path: &Path, lines: &str) -> std::io::Result<()> {
    let mut file = File::options().append(true).create(true).mode(0o644).open(path)?;
    let before = file.metadata()?;
    file.write_all(lines.as_bytes()).inspect_err(|_| _ = file.set_len(before.len()))?;
    if before.is_file() { file.sync_data() } else { Ok(()) }
}

/// Its start and its end. One that never ran started as it ended.
fn span(view: &JobView) -> (Timestamp, Timestamp) {
    let end = view.job.ending().map(|ending| ending.at);
    let start = view.job.run().map(|run| run.started).or(end).unwrap_or(view.job.submitted);
    (start, end.unwrap_or(start))
}
