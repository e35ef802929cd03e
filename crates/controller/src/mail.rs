//! Mail through `MailProg`. A slow or broken program delays nothing but mail.

use std::ffi::OsString;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use sluice_config::Settings;
use sluice_core::{Mail, MailEvent};
use sluice_model::derived::Stream;
use sluice_model::grammar::Padded;
use sluice_model::message::JobView;
use sluice_model::{Exit, JobState, Timestamp};
use tokio::process::Command;
use tokio::sync::mpsc;

/// Each lane runs one program at a time, so that a job's or an array's mails arrive in order.
const LANES: usize = 16;
const MOST_WAITING: usize = 100_000;
const TIME_LIMIT: Duration = Duration::from_mins(5);

pub(crate) struct Postbox {
    lanes: [mpsc::Sender<(Box<Mail>, Arc<Settings>)>; LANES],
    settings: Arc<Settings>,
}

impl Postbox {
    /// Call it inside the runtime.
    pub fn new(settings: Settings) -> Self {
        let lanes = std::array::from_fn(|_| {
            let (lane, mut waiting) = mpsc::channel::<(Box<Mail>, Arc<Settings>)>(MOST_WAITING / LANES);
            tokio::spawn(async move {
                while let Some((mail, settings)) = waiting.recv().await {
                    run(command(&mail, &settings, Timestamp::now())).await;
                }
            });
            lane
        });
        Self { lanes, settings: settings.into() }
    }

    pub fn reconfigure(&mut self, settings: &Settings) {
        self.settings = settings.clone().into();
    }

    pub fn post(&self, mail: Box<Mail>) {
        let job = mail.job.array.as_ref().map_or(mail.job.job.id, |array| array.id);
        if self.lanes[job.0 as usize % LANES].try_send((mail, self.settings.clone())).is_err() {
            tracing::error!("no mail about job {job}: too many are waiting for MailProg already");
        }
    }
}

async fn run(mut command: Command) {
    let program = command.as_std().get_program().to_owned();
    let fault = match tokio::time::timeout(TIME_LIMIT, command.status()).await {
        Ok(Ok(status)) if status.success() => return,
        Ok(Ok(status)) => status.to_string(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("killed after {} seconds", TIME_LIMIT.as_secs()),
    };
    tracing::error!("MailProg {}: {fault}", program.display());
}

fn command(mail: &Mail, settings: &Settings, now: Timestamp) -> Command {
    let mut command = Command::new(&settings.mail_prog);
    command.arg("-s").arg(subject(mail, now)).arg(recipients(&mail.job, settings));
    command.env_clear().envs(variables(mail, settings, now));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    command
}

fn recipients(view: &JobView, settings: &Settings) -> String {
    let asked = view.job.request().mail_user.as_ref().filter(|addresses| !addresses.is_empty());
    let addresses = one_line(&asked.map_or_else(|| view.job.owner().name.to_string(), ToString::to_string));
    // Wherever they stand, as in `<|command>`, some programs take these for a pipe or a file.
    let addresses = addresses.replace(['|', '/'], "_");
    let complete = |address: &str| match &settings.mail_domain {
        Some(domain) if !address.contains('@') => format!("{address}@{domain}"),
        _ => address.to_owned(),
    };
    addresses.split(',').map(complete).collect::<Vec<_>>().join(",")
}

/// A user's text must not begin a header of its own.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, "_")
}

fn what_happened(event: MailEvent) -> String {
    match event {
        MailEvent::Began => "Began".into(),
        MailEvent::Ended => "Ended".into(),
        MailEvent::Failed => "Failed".into(),
        MailEvent::Requeued => "Requeued".into(),
        MailEvent::InvalidDependency => "Invalid dependency".into(),
        MailEvent::StagedOut => "Staged Out".into(),
        MailEvent::TimeUsed(100) => "Reached time limit".into(),
        MailEvent::TimeUsed(percent) => format!("Reached {percent}% of time limit"),
    }
}

fn queued_time(view: &JobView) -> Padded {
    Padded(view.job.run().map(|run| run.started.since(view.job.submitted)).unwrap_or_default())
}

fn subject(mail: &Mail, now: Timestamp) -> String {
    let (view, job) = (&mail.job, &mail.job.job);
    let which = match (&view.array, job.array_task()) {
        (Some(array), _) if mail.is_summary => format!("Array Summary Job_id={0}_* ({0})", array.id),
        (Some(array), Some(task)) => format!("Array Task Job_id={}_{task} ({})", array.id, job.id),
        _ => format!("Job_id={}", job.id),
    };
    let run_time = Padded(view.run_time(now));
    let detail = match (mail.event, view.exit_code()) {
        (MailEvent::Ended | MailEvent::Failed, _) if mail.is_summary => summary(view),
        (MailEvent::Began, _) if !mail.is_summary => format!(", Queued time {}", queued_time(view)),
        (MailEvent::Began | MailEvent::InvalidDependency | MailEvent::StagedOut, _) => String::new(),
        (MailEvent::Requeued | MailEvent::TimeUsed(_), _) => format!(", Run time {run_time}"),
        (_, Exit::Signal(_)) if job.state() == JobState::Failed => format!(", Run time {run_time}, FAILED"),
        (_, exit) => format!(", Run time {run_time}, {}, ExitCode {}", job.state().name(), code(exit)),
    };
    let name = one_line(&job.request().name.to_string());
    format!("Slurm {which} Name={name} {}{detail}", what_happened(mail.event))
}

fn summary(view: &JobView) -> String {
    let exits = view.array.as_ref().and_then(|array| array.exits);
    let (lowest, highest) = exits.unwrap_or((Exit::SUCCESS, Exit::SUCCESS));
    let state = if (lowest == Exit::SUCCESS) == (highest == Exit::SUCCESS) { view.job.state().name() } else { "Mixed" };
    match highest {
        Exit::Code(highest) => format!(", {state}, ExitCode [{}-{highest}]", code(lowest)),
        Exit::Signal(signal) => format!(", {state}, MaxSignal [{}]", signal.0),
    }
}

fn code(exit: Exit) -> u8 {
    match exit {
        Exit::Code(code) => code,
        Exit::Signal(_) => 0,
    }
}

fn variables(mail: &Mail, settings: &Settings, now: Timestamp) -> Vec<(&'static str, OsString)> {
    let (view, job) = (&mail.job, &mail.job.job);
    let (request, owner, exit) = (job.request(), job.owner(), view.exit_code());
    let (has_ended, array) = (job.ending().is_some(), view.array.as_ref());
    let exits = array.and_then(|array| array.exits).filter(|_| mail.is_summary).unwrap_or((exit, exit));
    let shown = |value: &dyn std::fmt::Display| Some(OsString::from(value.to_string()));
    let text = |text: Option<&sluice_model::Text>| text.map(|text| text.as_os_str().to_owned());
    let stream = |stream| text(job.stream_path(stream, &job.pattern_values()).as_ref());
    let variables = [
        ("PATH", shown(&"/usr/local/bin:/usr/bin:/bin")),
        ("SLURM_CONF", Some(settings.path.clone().into())),
        ("SLURM_CLUSTER_NAME", shown(&settings.cluster_name)),
        ("SLURM_JOB_MAIL_TYPE", shown(&what_happened(mail.event))),
        ("SLURM_JOB_ID", shown(&job.id)),
        ("SLURM_JOBID", shown(&job.id)),
        ("SLURM_JOB_NAME", text(Some(&request.name))),
        ("SLURM_JOB_STATE", shown(&job.state().name())),
        ("SLURM_JOB_USER", shown(&owner.name)),
        ("SLURM_JOB_UID", shown(&owner.uid)),
        ("SLURM_JOB_GROUP", shown(&owner.group_name)),
        ("SLURM_JOB_GID", shown(&owner.gid)),
        ("SLURM_JOB_ACCOUNT", request.account.as_ref().and_then(|account| shown(account))),
        ("SLURM_JOB_QOS", job.qos().and_then(|qos| shown(qos))),
        ("SLURM_JOB_COMMENT", text(request.comment.as_ref())),
        ("SLURM_JOB_EXTRA", text(request.extra.as_ref())),
        ("SLURM_JOB_CONSTRAINTS", request.resources.constraint.as_ref().and_then(|features| shown(features))),
        ("SLURM_JOB_LICENSES", request.resources.licences.as_ref().and_then(|licences| shown(licences))),
        ("SLURM_JOB_PARTITION", shown(&job.partitions().join(","))),
        ("SLURM_JOB_NODELIST", shown(&view.node_list())),
        ("SLURM_JOB_NUM_NODES", shown(&view.node_count())),
        ("SLURM_JOB_OVERSUBSCRIBE", shown(&view.over_subscribe())),
        ("SLURM_JOB_RESTART_COUNT", shown(&job.restarts)),
        ("SLURM_JOB_WORK_DIR", text(Some(&request.launch.work_dir))),
        ("SLURM_JOB_STDIN", stream(Stream::Input)),
        ("SLURM_JOB_STDOUT", stream(Stream::Output)),
        ("SLURM_JOB_STDERR", stream(Stream::Error)),
        ("SLURM_JOB_START_TIME", view.start_time(now).and_then(|start| shown(&start.seconds()))),
        ("SLURM_JOB_END_TIME", view.end_time(now).and_then(|end| shown(&end.seconds()))),
        ("SLURM_JOB_QUEUED_TIME", shown(&queued_time(view)).filter(|_| mail.event == MailEvent::Began)),
        ("SLURM_JOB_RUN_TIME", shown(&Padded(view.run_time(now))).filter(|_| mail.event != MailEvent::Began)),
        ("SLURM_JOB_EXIT_CODE", shown(&exit.wait_status()).filter(|_| has_ended)),
        ("SLURM_JOB_EXIT_CODE2", shown(&exit).filter(|_| has_ended)),
        ("SLURM_JOB_DERIVED_EC", shown(&view.derived_exit_code().wait_status()).filter(|_| has_ended)),
        ("SLURM_JOB_EXIT_CODE_MIN", shown(&code(exits.0)).filter(|_| has_ended && mail.is_summary)),
        ("SLURM_JOB_EXIT_CODE_MAX", shown(&code(exits.1)).filter(|_| has_ended)),
        ("SLURM_JOB_TERM_SIGNAL_MAX", shown(&exits.1.wait_status()).filter(|_| matches!(exits.1, Exit::Signal(_)))),
        ("SLURM_ARRAY_JOB_ID", array.and_then(|array| shown(&array.id))),
        ("SLURM_ARRAY_TASK_ID", job.array_task().and_then(|task| shown(&task))),
        ("SLURM_ARRAY_TASK_COUNT", array.and_then(|array| shown(&array.count))),
        ("SLURM_ARRAY_TASK_MIN", array.and_then(|array| shown(&array.first))),
        ("SLURM_ARRAY_TASK_MAX", array.and_then(|array| shown(&array.last))),
        ("SLURM_ARRAY_TASK_STEP", array.and_then(|array| shown(&array.stride))),
    ];
    variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
