//! `slurmstepd`: the process that runs a step, and keeps its outcome, whatever becomes of `slurmd`.
//!
//! It has one thread and one step at a time. Starting it costs as much as a short job does, so after a step, when no
//! process of that is left, it takes the next one from the `slurmd` that started it. It exits when that has let go.

mod container;
mod extensions;
mod family;
mod feed;
mod guests;
mod helpers;
mod login;
mod metering;
mod oom;
mod pace;
mod pam;
mod script;
mod step;
mod task_scripts;
mod tasks;
mod traffic;
mod uplink;

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{chdir, setsid};
use sluice_model::Exit;
use sluice_model::message::StepOutcome;

use self::step::Step;
use self::uplink::Uplink;
use crate::channel::{Aftermath, Assignment, Command, TITLE_WIDTH, Word, Work};
use crate::containment::{Cell, Entrance, UNCONTAINED, step_name};
use crate::journal::{Entry, Journal};
use crate::processes::{self, ProcessId};
use crate::scripts::SiteScripts;
use crate::system;

/// Users may reach their script in it, and nothing else.
const FOLDER_MODE: u32 = 0o711;

struct Supervisor {
    id: ProcessId,
    folder: PathBuf,
    uplink: Uplink,
    /// Readable when a child has ended.
    children: SignalFd,
    /// This process's memory, and where in it the last argument is.
    title: Option<(File, u64)>,
}

/// Serves the `slurmd` at the other end of standard input.
pub fn run() -> io::Result<()> {
    let mut uplink = Uplink::from_stdin()?;
    let Some(Command::Settle(folder)) = uplink.wait_for_command() else {
        return Err(io::Error::other("only slurmd can start this program"));
    };
    let folder = folder.as_path().to_owned();
    let result = match settle(&folder, &mut uplink) {
        Ok((id, children, title)) => Supervisor { id, folder: folder.clone(), uplink, children, title }.serve(),
        Err(error) => {
            uplink.complain(format_args!("cannot set up a supervisor in {}: {error}", folder.display()));
            uplink.flush_all();
            Err(error)
        }
    };
    let _ = fs::remove_dir_all(&folder);
    result
}

type Settled = (ProcessId, SignalFd, Option<(File, u64)>);

fn settle(folder: &Path, uplink: &mut Uplink) -> io::Result<Settled> {
    // No signal is meant for the supervisor, and blocking them, unlike ignoring them, is undone in one call.
    SigSet::all().thread_set_mask()?;
    system::reset_signal_dispositions();
    let children = SignalFd::with_flags(&Signal::SIGCHLD.into(), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
    setsid()?;
    prctl::set_child_subreaper(true)?;
    prctl::set_name(c"slurmstepd")?;
    umask(Mode::S_IRWXG | Mode::S_IRWXO);
    DirBuilder::new().mode(FOLDER_MODE).create(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE))?;
    chdir(folder)?;
    uplink.listen()?;
    let own =
        processes::stat(std::process::id().cast_signed()).ok_or_else(|| io::Error::other("/proc is not mounted"))?;
    let title_start = own.arg_end.and_then(|end| end.checked_sub(TITLE_WIDTH as u64 + 1));
    let has_room = std::env::args_os().next_back().is_some_and(|last| last.len() == TITLE_WIDTH);
    let title = File::options().write(true).open("/proc/self/mem").ok().zip(title_start).filter(|_| has_room);
    Ok(((&own).into(), children, title))
}

fn run_site_scripts(scripts: &SiteScripts, entrance: Entrance, uplink: &mut Uplink) -> StepOutcome {
    let ran = scripts.run(entrance).inspect_err(|cause| uplink.complain(cause));
    ran.iter().filter(|_| scripts.arguments.is_some()).for_each(|output| uplink.send(&Word::Printed(output.clone())));
    StepOutcome::Exited(Exit::Code(ran.is_err().into()))
}

impl Supervisor {
    fn serve(mut self) -> io::Result<()> {
        while let Some(command) = self.uplink.wait_for_command() {
            let mut aftermath = Aftermath::default();
            let outcome = match command {
                Command::Assign(assignment) => {
                    self.show(&format!("[{}]", assignment.step));
                    self.take(&assignment, &mut aftermath).unwrap_or_else(|error| StepOutcome::NodeFault(error.into()))
                }
                Command::Run(scripts) => run_site_scripts(&scripts, Entrance::default(), &mut self.uplink),
                _ => continue,
            };
            let is_free = aftermath.leaves_supervisor_free();
            self.uplink.send(&Word::Ended(outcome, aftermath));
            self.uplink.flush_all();
            if !is_free {
                break;
            }
            self.show("[idle]");
        }
        Ok(())
    }

    fn take(&mut self, assignment: &Assignment, aftermath: &mut Aftermath) -> Result<StepOutcome, String> {
        let path = &assignment.journal;
        let unwritable = |error| format!("cannot write {path}: {error}");
        let mut journal = Journal::start(path.as_path(), self.id).map_err(unwritable)?;
        let mut cell = Cell::open(&assignment.fence, &step_name(assignment.step));
        let outcome = match &mut cell {
            Ok(cell) => {
                let mut step =
                    Step::new(assignment, cell, &mut self.uplink, &self.children, &mut journal, &self.folder);
                let outcome = match &*assignment.work {
                    Work::Script(launch, program) => script::run(&mut step, launch, program),
                    Work::Tasks(grant, position, launch) => tasks::run(&mut step, grant, *position, launch),
                    Work::SiteScripts(scripts) => run_site_scripts(scripts, step.cell.entrance(), step.uplink),
                };
                step.end_extensions();
                let has_marked_supervisor = step.extensions.are_in_use;
                *aftermath =
                    Aftermath { usage: step.final_usage(), unkillable: step.unkillable, has_marked_supervisor };
                outcome
            }
            // The job pays for its steps' cgroups, so one that is at its limit must not drain the node.
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => StepOutcome::Exited(Exit::OUT_OF_MEMORY),
            Err(error) => StepOutcome::NodeFault(format!("{UNCONTAINED}: {error}").into()),
        };
        if let Err(error) = journal.note(&Entry::Ended(outcome.clone(), aftermath.clone())) {
            self.uplink.complain(unwritable(error));
        }
        drop(cell);
        Ok(outcome)
    }

    /// Makes `ps` show the text as the last argument.
    fn show(&self, text: &str) {
        if let Some((memory, address)) = &self.title {
            let _ = memory.write_all_at(format!("{text:TITLE_WIDTH$.TITLE_WIDTH$}").as_bytes(), *address);
        }
    }
}
