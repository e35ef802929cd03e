//! `sluice logs`: a job's output file, read from this machine's view of the file system.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nix::unistd::{geteuid, initgroups, setfsgid, setfsuid};
use serde_json::json;
use sluice_config::Settings;
use sluice_model::accounting::Attachment;
use sluice_model::derived::Stream;
use sluice_model::grammar::{HostList, JobRef, PatternValues, expand_file_pattern};
use sluice_model::message::{FeedRequest, JobFilter, JobView, Query, Reply};
use sluice_model::{Cause, Gid, JobId, Name, StepNumber, Text, Uid, describe};
use sluice_protocol::{Client, ClientError};
use sluice_rest::Clients;
use sluice_rest::insight::history_of;
use sluice_rest::slurmdb::history::FoundJob;

use super::ends::Ends;
use super::paint::plain;
use super::{feed, job_named, write_json};
use crate::console::{self, Failure, Output};

/// A shared file system tells nobody of another machine's writes.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A longer line comes as several JSON objects.
const LONGEST_LINE: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// One job, or one task of an array
    #[arg(value_name = "JOB", value_parser = job_named)]
    job: JobRef,
    /// Wait for it to start, and go on until it has ended
    #[arg(short, long)]
    follow: bool,
    /// Its --error file, where that is another
    #[arg(short = 'e', long)]
    stderr: bool,
    /// Print one JSON object for each line
    #[arg(long)]
    json: bool,
}

struct Log {
    path: Text,
    node: String,
    owner: (Uid, Gid, Name),
    has_ended: bool,
}

pub fn logs(arguments: &Arguments, out: &mut Output) -> Result<(), Failure> {
    let settings = console::settings()?;
    let mut clients = Clients::new(&settings);
    let failure = |why: String| Failure::error(format_args!("{}: {}", arguments.job, plain(why)));
    let log = find(&mut clients, &settings, arguments).map_err(failure)?;
    let (sender, ended) = mpsc::channel();
    if arguments.follow && !log.has_ended {
        let jobs = vec![JobRef { component: None, ..arguments.job.clone() }];
        let mut ends = Ends::new(&jobs);
        let mut items = feed(&mut clients.controller, FeedRequest { jobs, ..FeedRequest::default() })?;
        let mut last = move || items.find(|item| item.as_ref().map_or(true, |item| !ends.note(item).is_empty()));
        std::thread::Builder::new().spawn(move || last().map(|item| sender.send(item).ok())).map_err(Failure::error)?;
    } else {
        drop(sender);
    }

    let unreadable = |error: io::Error| {
        failure(format!("cannot read {}: {}; it was written on {}", log.path, describe(&error), log.node))
    };
    let mut reader = Reader { file: None, line: Vec::new(), arguments, log: &log };
    let mut patience = Duration::ZERO;
    loop {
        let is_last = match ended.recv_timeout(patience) {
            Ok(item) => item.map(|_| true)?,
            Err(error) => error == RecvTimeoutError::Disconnected,
        };
        match reader.reopen() {
            Err(error) if error.kind() == ErrorKind::NotFound && (!is_last || reader.file.is_some()) => {}
            opened => opened.map_err(unreadable)?,
        }
        while reader.read().map_err(unreadable)? {
            reader.write(out, !arguments.json)?;
        }
        if is_last {
            return reader.write(out, true);
        }
        out.flush()?;
        patience = POLL_INTERVAL;
    }
}

struct Reader<'a> {
    file: Option<BufReader<File>>,
    /// Read, and not yet written.
    line: Vec<u8>,
    arguments: &'a Arguments,
    log: &'a Log,
}

impl Reader<'_> {
    /// Opening it anew makes NFS look at the server. A job that is requeued can begin its file again.
    fn reopen(&mut self) -> io::Result<()> {
        let mut fresh = open_as_owner(self.log)?;
        let found = fresh.metadata()?;
        if !found.is_file() {
            return Err(io::Error::other("it is no plain file"));
        }
        if let Some(file) = &mut self.file {
            let (position, is_same) = (file.stream_position()?, file.get_ref().metadata()?.ino() == found.ino());
            fresh.seek(SeekFrom::Start(if is_same && position <= found.len() { position } else { 0 }))?;
        }
        self.file = Some(BufReader::new(fresh));
        Ok(())
    }

    /// Returns whether there was more.
    fn read(&mut self) -> io::Result<bool> {
        let Some(file) = &mut self.file else { return Ok(false) };
        Ok(io::Read::take(file, LONGEST_LINE).read_until(b'\n', &mut self.line)? > 0)
    }

    fn write(&mut self, out: &mut Output, takes_a_part: bool) -> Result<(), Failure> {
        let is_due = takes_a_part || self.line.ends_with(b"\n") || self.line.len() as u64 >= LONGEST_LINE;
        if !is_due || self.line.is_empty() {
            return Ok(());
        }
        if self.arguments.json {
            let (job, text) = (self.arguments.job.to_string(), String::from_utf8_lossy(&self.line));
            write_json(out, &json!({ "job": job, "path": self.log.path.to_string(), "text": text }))?;
        } else {
            out.bytes(&self.line)?;
        }
        self.line.clear();
        Ok(())
    }
}

/// The owner has named the path, so root opens it with the owner's rights. A FIFO must not make it wait.
fn open_as_owner(Log { path, owner: (uid, gid, name), .. }: &Log) -> io::Result<File> {
    if geteuid().is_root() && *uid != Uid::ROOT {
        initgroups(&CString::new(name.as_str())?, gid.0.into())?;
        setfsgid(gid.0.into());
        setfsuid(uid.0.into());
        // It has no other way to report a failure.
        if setfsuid(uid.0.into()).as_raw() != uid.0 {
            return Err(ErrorKind::PermissionDenied.into());
        }
    }
    File::options().read(true).custom_flags(nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY).open(path.as_path())
}

fn find(clients: &mut Clients, settings: &Settings, arguments: &Arguments) -> Result<Log, String> {
    // The script of a heterogeneous job is its first component's.
    let named = JobRef { component: None, ..arguments.job.clone() };
    let mut view = listed(&mut clients.controller, &named)?;
    if arguments.follow && view.as_ref().is_some_and(|view| view.job.is_pending()) {
        let request = FeedRequest { jobs: vec![named.clone()], ..Default::default() };
        let mut items = feed(&mut clients.controller, request).map_err(|failure| failure.to_string())?;
        while view.as_ref().is_some_and(|view| view.job.is_pending()) && items.next().is_some() {
            view = listed(&mut clients.controller, &named)?;
        }
    }
    let stream = if arguments.stderr { Stream::Error } else { Stream::Output };
    if let Some(view) = view {
        return of_listed(&view, stream);
    }
    let unknown = |error| format!("{}, and the history cannot say: {error}", Cause::InvalidJobId);
    let mut found = history_of(clients, &settings.cluster_name, &[named], Some(Attachment::Steps)).map_err(unknown)?;
    let first = found.next().transpose().map_err(unknown)?.ok_or(Cause::InvalidJobId.to_string())?;
    if first.job.array.is_some() && (first.job.tasks.len() > 1 || found.next().is_some()) {
        return Err(several_tasks(first.job.family()));
    }
    of_recorded(&first, stream)
}

fn several_tasks(array: JobId) -> String {
    format!("each task of an array has its own output; name one, as in {array}_1")
}

const NO_FILE: &str = "it has no script, so its output went to its srun or salloc";
const NO_RUN: &str = "it has not started, so it has no output";

fn listed(client: &mut Client, named: &JobRef) -> Result<Option<JobView>, String> {
    let filter = JobFilter { jobs: vec![named.clone()], ..JobFilter::default() };
    let mut views = match client.query(Query::Jobs(filter)) {
        Err(ClientError::Refused(refusal)) if refusal.cause == Cause::InvalidJobId => return Ok(None),
        replies => replies.map_err(|error| error.to_string())?,
    };
    let Some(Reply::Job(view)) = views.next().transpose().map_err(|error| error.to_string())? else { return Ok(None) };
    let is_several = view.array.as_ref().is_some_and(|array| array.count > 1 && array.id == named.id)
        && named.tasks.as_ref().is_none_or(|tasks| tasks.len() > 1);
    if is_several { Err(several_tasks(named.id)) } else { Ok(Some(*view)) }
}

/// The symbols as the script's node fills them in.
fn of_script<'a>(node: &'a str, values: PatternValues<'a>) -> PatternValues<'a> {
    PatternValues { step: Some(StepNumber::Batch), host: Some(node), node_index: Some(0), task: Some(0), ..values }
}

fn of_listed(view: &JobView, stream: Stream) -> Result<Log, String> {
    let (job, owner) = (&view.job, view.job.owner());
    let node = view.batch_host().ok_or(if job.is_batch() { NO_RUN } else { NO_FILE })?;
    Ok(Log {
        path: job.stream_path(stream, &of_script(node, job.pattern_values())).ok_or(NO_FILE)?,
        node: node.into(),
        owner: (owner.uid, owner.gid, owner.name.clone()),
        has_ended: job.has_ended(),
    })
}

fn of_recorded(FoundJob { job, steps, .. }: &FoundJob, stream: Stream) -> Result<Log, String> {
    let nodes = job.run.as_ref().ok_or(NO_RUN)?.nodes.to_string().parse::<HostList>();
    let node = nodes.ok().and_then(|nodes| nodes.iter().next()).unwrap_or_default();
    steps.iter().find(|step| step.number == StepNumber::Batch).ok_or(NO_FILE)?;
    let typed = job.streams.stderr.as_ref().filter(|_| stream == Stream::Error).or(job.streams.stdout.as_ref());
    let pattern =
        typed.map_or(if job.array.is_some() { &b"slurm-%A_%a.out"[..] } else { b"slurm-%j.out" }, Text::as_bytes);
    let (array_job, array_task) = (job.array, job.array.and(job.tasks.first()));
    let values =
        PatternValues { job: job.id, array_job, array_task, name: &job.name, user: &job.user, ..Default::default() };
    let path = Text::from(&expand_file_pattern(pattern, &of_script(&node, values))[..]);
    let path = job.work_dir.as_path().join(path.as_path()).into();
    Ok(Log { path, node, owner: (job.uid, job.gid, job.user.clone()), has_ended: true })
}
