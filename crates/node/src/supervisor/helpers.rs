//! The processes that serve a step's tasks on this node: the MPI server and the display. Each runs as the user and
//! has one stream of bytes to `srun`, of which the supervisor reads nothing.

use std::io;
use std::path::Path;

use sluice_model::message::launch::TaskLaunch;
use sluice_model::{Environment, User};
use sluice_mpi::Server;

use super::step::Step;
use super::traffic::Traffic;
use crate::exposure;
use crate::launcher::{Launch, Sink, Source, with_file_rights};
use crate::x11::Display;

/// Dropping it removes their files.
#[derive(Default)]
pub struct Helpers {
    pub mpi: Option<Server>,
    display: Option<Display>,
}

impl Helpers {
    /// Lets them exit, once no task is left.
    pub fn finish(&self) {
        self.mpi.iter().for_each(Server::finish);
        self.display.iter().for_each(Display::finish);
    }
}

/// Starts those that the launch asks for, and names the display in the tasks' environment.
pub fn start(
    step: &mut Step,
    launch: &TaskLaunch,
    position: u32,
    traffic: &mut Traffic,
    environment: &mut Environment,
) -> io::Result<()> {
    if let Some(protocol) = &launch.mpi {
        let make = || Server::new(protocol, step.id, step.user, &step.site.mpi);
        let (server, ends) = make_in(step.site.mpi.temporary_files.as_path(), step.user, make)?;
        traffic.add_mpi_helper(ends.link)?;
        let (stdin, stdout) = (Source::Pipe(ends.helper_stdin), Sink::Pipe(ends.helper_stdout));
        let helper = Launch { stdin, stdout, ..step.launch() };
        step.family.add_scribe(&helper.start(|| server.exec_helper(&launch.environment))?);
        step.helpers.mpi = Some(server);
    }
    let placement = launch.placement;
    if launch.x11.is_some_and(|nodes| nodes.includes(placement.node(position), placement.all_nodes as usize)) {
        let folder = step.site.tmp_fs.as_path();
        let (display, ends) = make_in(folder, step.user, || Display::open(folder, step.user))?;
        traffic.add_display(ends.link)?;
        let (stdin, stdout) = (Source::Pipe(ends.helper_stdin), Sink::Pipe(ends.helper_stdout));
        let helper = Launch { stdin, stdout, lent: Some(display.listener()), ..step.launch() };
        step.family.add_scribe(&helper.start(|| display.serve())?);
        display.describe(environment);
        step.helpers.display = Some(display);
    }
    Ok(())
}

/// Root gives nothing away in a folder that the user could have redirected, as they can within a container's `/tmp`.
fn make_in<T>(folder: &Path, user: &User, make: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    if exposure::is_fixed(folder) { make() } else { with_file_rights(user, make)? }
}
