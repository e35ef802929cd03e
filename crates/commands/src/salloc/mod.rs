//! `salloc`: gets an allocation, runs a command on this host with the job's variables, and gives the allocation back.

mod command;
mod terminal;

use std::ffi::OsString;
use std::io::{IsTerminal, stdout};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use nix::unistd::{User, getuid};
use sluice_config::Settings;
use sluice_model::message::{JobView, SubmissionKind};
use sluice_model::{Environment, JobRequest, describe};
use sluice_protocol::Client;

use crate::console::{self, Failure, Output};
use crate::getopt::Applied;
use crate::job_options::{Bell, Command, JobOptions, Parser, Source, with_status_from};
use crate::{allocation, x11};

/// After a wait this long, the user has probably looked away.
const BELL_AFTER: Duration = Duration::from_secs(10);

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("salloc", |out| match run(args, out) {
        Ok(0) => Ok(()),
        Ok(status) => Err(Failure::silent(status)),
        Err(failure) => Err(with_status_from("SLURM_EXIT_ERROR", failure)),
    })
}

fn run(args: Vec<OsString>, out: &mut Output) -> Result<u8, Failure> {
    let settings = console::settings();
    let (components, operands) = parse(args, settings.as_ref().ok())?;
    let Some(options) = components.last() else { return Ok(0) };
    let settings = settings?;
    options.check_clusters(&settings)?;
    let mut environment = Environment::of_this_process();
    environment.forget_parent_job();
    if let Some(nodes) = options.x11 {
        // Each step forwards the display for itself, so this only finds out early whether that can work.
        x11::Forwarding::prepare(&settings, nodes)?;
        environment.set(x11::VARIABLE, nodes);
    }
    let words = if operands.is_empty() { default_command(&settings, &mut environment) } else { operands };

    let mut requests = Vec::new();
    for component in &components {
        let mut request = component.resolve()?;
        component.describe_process(&mut request, &settings)?;
        describe_command(&mut request, component, &words);
        requests.push(request);
    }
    if let Some(directory) = &options.directory {
        std::env::set_current_dir(directory.as_path())
            .map_err(|error| Failure::error(format_args!("chdir({directory}): {}", describe(&error))))?;
    }

    let mut client = Client::new(&settings);
    let asked = Instant::now();
    let kind = if options.allocation.no_shell { SubmissionKind::Unattended } else { SubmissionKind::Attended };
    let mut granted = allocation::obtain(&mut client, requests, kind, options)?;
    options.inform(format_args!("Granted job allocation {}", granted.id));
    granted.await_prologs(&mut client, options)?;
    for run in granted.jobs.iter().filter_map(|view| view.job.run()) {
        options.inform(format_args!("Nodes {} are ready for job", run.allocation.host_list()));
    }
    ring(options.allocation.bell, asked.elapsed(), out)?;
    if options.allocation.no_shell {
        return Ok(0);
    }
    describe_allocation(&mut environment, &granted.jobs, &settings);
    components.iter().for_each(|component| component.pass_on(&mut environment, &settings));
    command::run(&words, &environment, granted, &mut client, options)
}

/// The options of each component, and the command.
fn parse(args: Vec<OsString>, settings: Option<&Settings>) -> Result<(Vec<JobOptions>, Vec<OsString>), Failure> {
    let parser = Parser::for_site(Command::Salloc, settings)?;
    let (mut components, mut operands) = (Vec::new(), Vec::new());
    for segment in parser.segments(args)? {
        let mut options = parser.options_after(components.last())?;
        parser.apply_environment(&mut options, |name| std::env::var_os(name))?;
        parser.apply(&mut options, Source::CommandLine, segment.options)?;
        components.push(options);
        operands = segment.operands;
    }
    parser.consult_site(components.iter_mut().map(|options| (options, &operands[..])))?;
    Ok((components, operands))
}

/// The user's shell, here or in an interactive step.
fn default_command(settings: &Settings, environment: &mut Environment) -> Vec<OsString> {
    let registered = User::from_uid(getuid()).ok().flatten().map(|user| user.shell.into_os_string());
    let shell = registered
        .or_else(|| std::env::var_os("SHELL"))
        .filter(|shell| !shell.is_empty())
        .unwrap_or_else(|| "/bin/sh".into());
    match (&settings.launching.interactive_step, std::env::current_exe()) {
        (Some(options), Ok(program)) => {
            environment.set_default("SHELL", shell);
            vec!["/bin/sh".into(), "-c".into(), format!("exec \"$0\" srun {options}").into(), program.into()]
        }
        _ => vec![shell],
    }
}

fn describe_command(request: &mut JobRequest, options: &JobOptions, words: &[OsString]) {
    if options.name.is_none() {
        request.name = if options.allocation.no_shell { "no-shell" } else { "interactive" }.into();
    }
    request.launch.command = words.first().filter(|_| !options.allocation.no_shell).map(|word| word.as_os_str().into());
    request.launch.work_dir = request.origin.directory.clone();
}

fn describe_allocation(environment: &mut Environment, views: &[JobView], settings: &Settings) {
    let jobs: Vec<_> = views.iter().map(|view| view.job.clone()).collect();
    environment.describe_allocation(&jobs, &settings.cluster_name);
}

fn ring(bell: Bell, waited: Duration, out: &mut Output) -> Applied {
    let is_due = bell == Bell::Always || (bell == Bell::AfterLongWait && waited > BELL_AFTER);
    if is_due && stdout().is_terminal() {
        out.bytes(b"\x07")?;
    }
    out.flush()
}
