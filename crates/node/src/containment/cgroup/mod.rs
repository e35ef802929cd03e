//! A cgroup of either version: one folder under v2, and one in each controller's hierarchy under v1.

mod counters;
mod device_filter;
mod devices;
mod limits;
mod mounts;
mod root;
mod scope;

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use minicbor::{Decode, Encode};
use sluice_model::Text;
use sluice_model::grammar::Signal;

pub use self::devices::Device;
pub use self::limits::{Limits, MemoryLimit};
pub use self::mounts::own_memory_limit;
pub use self::root::Root;
use super::{at, unless_missing};
use crate::processes::{self, ProcessId};
use crate::system;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Controller {
    #[n(0)]
    Cpuset,
    #[n(1)]
    Memory,
    #[n(2)]
    Devices,
    #[n(3)]
    Freezer,
    #[n(4)]
    CpuAccounting,
}

impl Controller {
    fn name(self) -> &'static str {
        match self {
            Self::Cpuset => "cpuset",
            Self::Memory => "memory",
            Self::Devices => "devices",
            Self::Freezer => "freezer",
            Self::CpuAccounting => "cpuacct",
        }
    }

    /// Every cgroup of v2 can do its work without being told.
    fn is_built_into_v2(self) -> bool {
        !matches!(self, Self::Cpuset | Self::Memory)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
enum Version {
    #[n(0)]
    V1,
    /// With what a parent writes to `cgroup.subtree_control`.
    #[n(1)]
    V2(#[n(0)] String),
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct Cgroup {
    #[n(0)]
    version: Version,
    /// Each with the controllers that are used in it.
    #[n(1)]
    folders: Vec<(Text, Vec<Controller>)>,
}

impl Cgroup {
    pub fn child(&self, name: &str) -> Self {
        let within = |(folder, used): &(Text, Vec<Controller>)| (folder.as_path().join(name).into(), used.clone());
        Self { version: self.version.clone(), folders: self.folders.iter().map(within).collect() }
    }

    /// A child only in the hierarchies of these controllers. In the others it is this cgroup itself.
    pub fn child_for(&self, name: &str, controllers: &[Controller]) -> Self {
        let mut child = self.child(name);
        for (own, childs) in self.folders.iter().zip(&mut child.folders) {
            if !own.1.iter().any(|used| controllers.contains(used)) {
                childs.clone_from(own);
            }
        }
        child
    }

    pub fn has(&self, controller: Controller) -> bool {
        self.folder(controller).is_some()
    }

    pub fn is_v1(&self) -> bool {
        self.version == Version::V1
    }

    /// It may exist already.
    pub fn create(&self) -> io::Result<()> {
        self.paths().try_for_each(|folder| match make_folder(folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            made => made,
        })
    }

    /// Lets its children have limits and counters. From then on, no process can be in this cgroup itself.
    pub fn delegate(&self) -> io::Result<()> {
        match &self.version {
            Version::V2(enabled) if !enabled.is_empty() => {
                self.paths().try_for_each(|folder| write(&folder.join("cgroup.subtree_control"), enabled))
            }
            _ => Ok(()),
        }
    }

    /// Moves the calling process here, with all of its threads.
    pub fn enter(&self) -> io::Result<()> {
        self.take_in(0)
    }

    pub fn take_in(&self, pid: i32) -> io::Result<()> {
        self.paths().try_for_each(|folder| write(&folder.join("cgroup.procs"), &pid.to_string()))
    }

    /// The same for a process with one thread. Under v1, that spares the kernel a lock which takes milliseconds to get.
    pub fn enter_alone(&self) -> io::Result<()> {
        match self.version {
            Version::V1 => self.paths().try_for_each(|folder| write(&folder.join("tasks"), "0")),
            Version::V2(_) => self.enter(),
        }
    }

    /// Of the processes in it and below it.
    pub fn pids(&self) -> Vec<i32> {
        let lists =
            self.paths().flat_map(tree).filter_map(|folder| fs::read_to_string(folder.join("cgroup.procs")).ok());
        let mut pids: Vec<i32> = lists.collect::<String>().lines().filter_map(|pid| pid.parse().ok()).collect();
        // Zero stands for a process that this pid namespace does not show.
        pids.retain(|&pid| pid > 0);
        pids.sort_unstable();
        pids.dedup();
        pids
    }

    /// Says whether the kernel does it. No process can tell, or undo it with a signal.
    pub fn freeze(&self) -> bool {
        self.set(Controller::Freezer, ("freezer.state", "FROZEN"), ("cgroup.freeze", "1")).is_ok()
    }

    pub fn thaw(&self) {
        let _ = self.set(Controller::Freezer, ("freezer.state", "THAWED"), ("cgroup.freeze", "0"));
    }

    /// Kills all that is in it and below it, however fast that forks.
    pub fn kill(&self) {
        // Linux has this file since 5.14.
        if !self.is_v1() && self.paths().all(|folder| write(&folder.join("cgroup.kill"), "1").is_ok()) {
            return;
        }
        self.freeze();
        // A pid that is listed both before and after its process is looked up cannot be an outsider's by then.
        let found: Vec<ProcessId> =
            self.pids().into_iter().filter_map(|pid| Some((&processes::stat(pid)?).into())).collect();
        let listed = self.pids();
        for process in found.into_iter().filter(|process| listed.binary_search(&process.pid).is_ok()) {
            system::signal_process(process, Signal::KILL);
        }
        // Under v1, a frozen process does not die.
        for folder in self.folder(Controller::Freezer).filter(|_| self.is_v1()).into_iter().flat_map(tree) {
            let _ = write(&folder.join("freezer.state"), "THAWED");
        }
        self.thaw();
    }

    /// With all that is below it. It fails while a process is left.
    pub fn remove(&self) -> io::Result<()> {
        self.paths().map(remove_tree).fold(Ok(()), Result::and)
    }

    /// Does nothing if it has a process or a child.
    pub fn remove_if_unused(&self) {
        self.paths().for_each(|folder| drop(fs::remove_dir(folder)));
    }

    /// The names of its children, once for each hierarchy.
    pub fn children(&self) -> impl Iterator<Item = String> {
        self.paths().flat_map(subfolders).filter_map(|child| Some(child.file_name()?.to_str()?.to_owned()))
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(|(folder, _)| folder.as_path())
    }

    fn folder(&self, controller: Controller) -> Option<&Path> {
        self.folders.iter().find(|(_, used)| used.contains(&controller)).map(|(folder, _)| folder.as_path())
    }

    /// Takes the file's name under each version.
    fn file(&self, controller: Controller, v1: &str, v2: &str) -> io::Result<PathBuf> {
        let missing = || io::Error::other(format!("the {} controller is not available", controller.name()));
        Ok(self.folder(controller).ok_or_else(missing)?.join(if self.is_v1() { v1 } else { v2 }))
    }

    fn get(&self, controller: Controller, v1: &str, v2: &str) -> Option<String> {
        fs::read_to_string(self.file(controller, v1, v2).ok()?).ok()
    }

    /// Takes the file and its value under each version.
    fn set(&self, controller: Controller, v1: (&str, &str), v2: (&str, &str)) -> io::Result<()> {
        write(&self.file(controller, v1.0, v2.0)?, if self.is_v1() { v1.1 } else { v2.1 })
    }
}

/// Users may read their limits, whatever the daemon's umask is.
fn make_folder(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let made = DirBuilder::new().mode(0o755).create(folder);
    made.and_then(|()| fs::set_permissions(folder, fs::Permissions::from_mode(0o755))).map_err(at(folder))
}

/// It creates no file, so a folder that is not a cgroup cannot pass for one.
fn write(file: &Path, value: &str) -> io::Result<()> {
    File::options().write(true).open(file).and_then(|mut file| file.write_all(value.as_bytes())).map_err(at(file))
}

fn read(file: &Path) -> io::Result<String> {
    fs::read_to_string(file).map_err(at(file))
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// Parents first.
fn tree(folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut visited) = (vec![folder.to_owned()], 0);
    while let Some(parent) = found.get(visited) {
        found.extend(subfolders(parent));
        visited += 1;
    }
    found
}

fn remove_tree(folder: &Path) -> io::Result<()> {
    let remove = |folder: &Path| unless_missing(fs::remove_dir(folder)).map_err(at(folder));
    remove(folder).or_else(|_| tree(folder).iter().rev().map(|folder| remove(folder)).fold(Ok(()), Result::and))
}
