//! `sbatch`: queues a script. It makes one request, starts no thread and looks no user up.

pub mod directives;
mod foreign;
mod script;

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use sluice_config::Settings;
use sluice_model::grammar::{Export, ExportBase};
use sluice_model::message::{Event, Submission, SubmissionKind, Watch};
use sluice_model::{Environment, Exit, JobId, JobRequest, JobState, Text};
use sluice_protocol::{Client, ClientError};

use self::script::Script;
use crate::console::{self, Failure, Output};
use crate::getopt::{Applied, Value};
use crate::job_options::{Command, JobOptions, Parser, Segment, Source, with_status_from};

/// Far above what the kernel lets a program start with.
const MAX_EXPORT_FILE_BYTES: u64 = 64 << 20;

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sbatch", |out| match submit(args, out) {
        Ok(0) => Ok(()),
        Ok(job_status) => Err(Failure::silent(job_status)),
        Err(failure) => Err(with_status_from("SLURM_EXIT_ERROR", failure)),
    })
}

/// Returns the job's exit status if it was waited for, and else 0.
fn submit(args: Vec<OsString>, out: &mut Output) -> Result<u8, Failure> {
    let settings = console::settings();
    let parser = Parser::for_site(Command::Sbatch, settings.as_ref().ok())?;
    let mut segments = parser.segments(args)?;
    let operands = segments.last_mut().map(|last| std::mem::take(&mut last.operands)).unwrap_or_default();
    let first_look = parser.preview(&segments)?;
    let settings = settings?;
    let script = Script::obtain(&first_look, &operands, settings.max_script_size)?;
    let mut components = components(&parser, segments, &script, first_look)?;
    parser.consult_site(components.iter_mut().map(|options| (options, &operands[..])))?;
    let (Some(first), Some(last)) = (components.first(), components.last()) else { return Ok(0) };

    let mut requests = Vec::new();
    for options in &components {
        options.check_clusters(&settings)?;
        let mut request = options.resolve()?;
        options.describe_process(&mut request, &settings)?;
        describe_script(&mut request, &script, &operands);
        if options.name.is_none() {
            request.name = script.job_name.clone();
        }
        let needs_login = |export: &Export| export.base() != ExportBase::Nil && !is_plain_all(export);
        request.launch.login_environment |= options.export.as_ref().is_some_and(needs_login);
        requests.push(request);
    }
    let mut client = Client::new(&settings);
    if last.test_only {
        return last.forecast(&mut client, requests).map(|()| 0);
    }
    let request = requests.remove(0);
    let submission = Submission {
        kind: SubmissionKind::Batch {
            script: script.text,
            environment: environment(first, &request, &settings)?.to_block(),
        },
        request,
        components: requests,
        immediate: false,
        as_user: last.batch.user,
        as_group: last.batch.group,
    };
    let job = last.submit(&mut client, &submission)?;
    announce(job, last, &settings, out)?;
    if last.batch.wait { wait_for(job, &mut client) } else { Ok(0) }
}

/// As many as the command line or the script has, whichever is more.
fn components(
    parser: &Parser,
    segments: Vec<Segment>,
    script: &Script,
    mut first_look: JobOptions,
) -> Result<Vec<JobOptions>, Failure> {
    first_look.batch.ignore_pbs |= std::env::var_os("SBATCH_IGNORE_PBS").is_some_and(|on| Value::from(on).is_on());
    let sections = if first_look.batch.wrap.is_none() { directives::sections(parser, script)? } else { Vec::new() };
    let count = segments.len().max(sections.len());
    let (mut segments, mut sections) = (segments.into_iter(), sections.into_iter());
    let mut components = Vec::new();
    for _ in 0..count {
        let mut options = parser.options_after(components.last())?;
        if let Some(section) = sections.next() {
            directives::apply(parser, &mut options, section)?;
            if components.is_empty() && !options.batch.ignore_pbs && !first_look.batch.ignore_pbs {
                directives::apply_foreign(parser, &mut options, script)?;
            }
        }
        parser.apply_environment(&mut options, |name| std::env::var_os(name))?;
        parser.apply(&mut options, Source::CommandLine, segments.next().unwrap_or_default().options)?;
        components.push(options);
    }
    Ok(components)
}

fn describe_script(request: &mut JobRequest, script: &Script, operands: &[OsString]) {
    let launch = &mut request.launch;
    launch.command = script.path.clone().map(Text::from);
    launch.arguments = operands.iter().skip(1).map(|word| word.as_os_str().into()).collect();
    for stream in [&mut launch.stdin, &mut launch.stdout, &mut launch.stderr].into_iter().flatten() {
        if stream.eq_ignore_ascii_case(b"none") {
            *stream = "/dev/null".into();
        }
    }
}

fn environment(options: &JobOptions, request: &JobRequest, settings: &Settings) -> Result<Environment, Failure> {
    let mut caller = match &options.batch.export_file {
        Some(file) => read_export_file(file)?,
        None => Environment::of_this_process(),
    };
    caller.forget_parent_job();
    let mut environment = options.exported(caller);
    // The job's steps read this as their own `--export`.
    match &options.export {
        Some(export) if is_plain_all(export) => environment.remove("SLURM_EXPORT_ENV"),
        Some(export) => environment.set_text("SLURM_EXPORT_ENV", export.text().clone()),
        None => {}
    }
    environment.set("SLURM_PRIO_PROCESS", request.launch.inherited.niceness.unwrap_or(0));
    if request.launch.login_environment {
        environment.set("SLURM_GET_USER_ENV", 1);
    }
    options.describe_oom_kill_step(&mut environment, settings);
    options.pass_on(&mut environment, settings);
    Ok(environment)
}

fn is_plain_all(export: &Export) -> bool {
    export.base() == ExportBase::All && export.variables().is_empty()
}

fn read_export_file(name: &Value) -> Result<Environment, Failure> {
    let path: PathBuf = match name.parse::<u32>() {
        Ok(descriptor @ 3..) => format!("/dev/fd/{descriptor}").into(),
        _ => name.as_os_str().into(),
    };
    let mut block = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_EXPORT_FILE_BYTES + 1).read_to_end(&mut block)) {
        Ok(size) if size as u64 <= MAX_EXPORT_FILE_BYTES => Ok(Environment::from_block(&block)),
        Ok(_) => Err(Failure::error(format_args!("{name} is larger than {MAX_EXPORT_FILE_BYTES} bytes"))),
        Err(_) => Err(Failure::error(format_args!("Could not open user environment file {name}"))),
    }
}

fn announce(job: JobId, options: &JobOptions, settings: &Settings, out: &mut Output) -> Applied {
    let cluster = options.clusters.as_ref().map(|_| &settings.cluster_name);
    match (options.batch.parsable, cluster) {
        _ if options.quiet => Ok(()),
        (true, None) => writeln!(out, "{job}"),
        (true, Some(cluster)) => writeln!(out, "{job};{cluster}"),
        (false, None) => writeln!(out, "Submitted batch job {job}"),
        (false, Some(cluster)) => writeln!(out, "Submitted batch job {job} on cluster {cluster}"),
    }?;
    out.flush()
}

fn wait_for(job: JobId, client: &mut Client) -> Result<u8, Failure> {
    match client.watch(Watch::End(job)).next() {
        Some(Ok(Event::Ended(_, Some(Exit::Code(code))))) => Ok(code),
        // Slurm gives a job that was cancelled before it ran the exit code 0.
        Some(Ok(Event::Ended(JobState::Completed | JobState::Cancelled, None))) => Ok(0),
        Some(Ok(Event::Ended(..))) => Ok(1),
        other => {
            let error = other.and_then(Result::err).unwrap_or_else(ClientError::unexpected_reply);
            Err(Failure::error(format_args!("Job {job} no longer found and exit code not found: {error}")))
        }
    }
}
