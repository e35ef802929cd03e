//! `scrun create`: returns once the container has its job and is staged.

use std::fs::{self, DirBuilder};
use std::io::{IoSlice, IsTerminal, stdin};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use serde_json::json;

use super::bundle::{options_for, read_config};
use super::own_command;
use super::record::{Record, Status};
use super::{Options, anchor, failed};
use crate::console::Failure;
use crate::getopt::Applied;
use crate::job_options::{self};

/// The operation that becomes the `salloc`.
pub const DETACH: &str = "detach";
const PAUSE: Duration = Duration::from_millis(10);

pub fn create(options: &Options, id: &str, folder: PathBuf) -> Applied {
    let bundle = options.bundle.clone().map_or_else(std::env::current_dir, Ok).map_err(failed)?;
    let annotations =
        read_config(&bundle)?.get("annotations").filter(|it| it.is_object()).cloned().unwrap_or(json!({}));
    let bundle = bundle.to_str().ok_or_else(|| Failure::error("the bundle's path is not UTF-8, as OCI demands"))?;
    let root = folder.parent().unwrap_or(&folder).to_owned();
    let made = DirBuilder::new()
        .mode(0o700)
        .recursive(true)
        .create(&root)
        .and_then(|()| DirBuilder::new().mode(0o700).create(&folder));
    made.map_err(|error| {
        Failure::error(format_args!("cannot create {}: {}", folder.display(), sluice_model::describe(&error)))
    })?;
    let record = Record { folder, state: json!({"id": id, "bundle": bundle, "annotations": annotations}) };
    record.write().and_then(|()| launch(options, &record, &root)).inspect_err(|_| _ = record.remove())
}

fn launch(options: &Options, record: &Record, root: &Path) -> Applied {
    let mut command = own_command("scrun")?;
    command.arg("--root").arg(root).args([DETACH, record.text("id")]);
    command.envs(options.config_file.iter().map(|file| ("SLURM_CONF", file)));
    if let Some(socket) = &options.console_socket {
        let connect = |terminal: OwnedFd| {
            Ok(_ = command.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal))
        };
        send_terminal(socket).and_then(connect).map_err(failed)?;
    }
    let mut process = command.spawn().map_err(failed)?;
    while Record::read(record.folder.clone())?.status() == Status::Creating {
        if process.try_wait().map_err(failed)?.is_some() {
            return Err(Failure::error("the container has got no job, or could not be staged"));
        }
        std::thread::sleep(PAUSE);
    }
    options.pid_file.iter().try_for_each(|file| fs::write(file, process.id().to_string())).map_err(failed)
}

/// Gives the container's end of it.
fn send_terminal(socket: &Path) -> std::io::Result<OwnedFd> {
    let (pair, socket) = (nix::pty::openpty(None, None)?, UnixStream::connect(socket)?);
    fcntl(&pair.slave, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    let (name, master) = ([IoSlice::new(b"/dev/ptmx")], [pair.master.as_raw_fd()]);
    sendmsg::<()>(socket.as_raw_fd(), &name, &[ControlMessage::ScmRights(&master)], MsgFlags::empty(), None)?;
    Ok(pair.slave)
}

pub fn detach(record: &Record) -> Applied {
    nix::unistd::setsid().map_err(|errno| failed(errno.into()))?;
    if stdin().is_terminal() {
        // It fails for a terminal that another session has, which `salloc` then leaves alone.
        _ = rustix::process::ioctl_tiocsctty(stdin());
    }
    let (id, root) = (record.text("id"), record.folder.parent().unwrap_or(&record.folder));
    let mut salloc = own_command("salloc")?;
    salloc.args(["--quiet", "--no-bell", "--kill-command=TERM", "--job-name=scrun", "--container-id", id]);
    salloc.args(options_for(job_options::Command::Salloc, &read_config(Path::new(record.text("bundle")))?));
    salloc.arg(std::env::current_exe().map_err(failed)?);
    salloc
        .args(["scrun", "--root"])
        .arg(root)
        .args([anchor::OPERATION, id])
        .env("SCRUN_PID", std::process::id().to_string());
    Err(failed(salloc.exec()))
}
