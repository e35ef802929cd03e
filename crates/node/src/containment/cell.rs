//! A step's own part of its job's cgroup, and its supervisor's stay in the job's mount namespace.
//!
//! ```text
//! job_7/step_batch                      all of a step with one task on the node
//! job_7/step_0/task_0, task_1, ...      each of several, where memory or devices are told apart
//! job_7/step_0/task_special             their helpers
//! ```

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use minicbor::{Decode, Encode};
use sluice_model::grammar::TaskSet;
use sluice_model::{Shared, Text};

use super::cgroup::{Cgroup, Controller, Device, Limits};
use super::container::Visit;
use super::oom_score::Favour;
use crate::binding;

const HELPERS: &str = "task_special";
const TOLD_APART: [Controller; 3] = [Controller::Memory, Controller::CpuAccounting, Controller::Devices];

/// What `slurmd` has decided for one step. The default fences nothing in.
#[derive(Clone, Debug, Default, Encode, Decode)]
#[cbor(map)]
pub struct Fence {
    #[n(0)]
    pub(super) job: Option<Cgroup>,
    #[n(1)]
    pub(super) limits: Limits,
    /// The file of the job's mount namespace.
    #[n(2)]
    pub(super) namespace: Option<Text>,
    /// Where the daemons are pinned: the CPUs that the step's processes start on in place of theirs.
    #[n(3)]
    pub(super) unpinned: Option<TaskSet>,
    #[n(4)]
    pub(super) supervisors_home: Option<Cgroup>,
    #[n(5)]
    pub(super) spares_children: bool,
    #[n(6)]
    pub(super) constrains_devices: bool,
}

/// Dropping it undoes it all, but for a cgroup that still has processes, which goes with the job's.
pub struct Cell {
    fence: Shared<Fence>,
    cgroup: Option<Cgroup>,
    /// By rank. `None`: the tasks are in the step's cgroup itself.
    tasks: Option<HashMap<u32, Cgroup>>,
    _visit: Option<Visit>,
}

/// The way in for one process.
#[derive(Default)]
pub struct Entrance {
    cgroup: Option<Cgroup>,
    cpus: Option<TaskSet>,
}

impl Fence {
    /// Moves another's process in. It stays until the job's end kills it. Gives the file of the mount namespace.
    pub fn adopt(&self, name: &str, pid: i32) -> io::Result<Option<Text>> {
        let cgroup = self.job.as_ref().ok_or_else(|| io::Error::other("this node has no cgroups"))?.child(name);
        cgroup.create()?;
        cgroup.limit(&self.limits)?;
        cgroup.take_in(pid).map(|()| self.namespace.clone())
    }
}

impl Cell {
    /// The caller has one thread, and one cell at a time.
    pub fn open(fence: &Shared<Fence>, name: &str) -> io::Result<Self> {
        static IS_AT_HOME: AtomicBool = AtomicBool::new(false);
        if let Some(home) = fence.supervisors_home.as_ref().filter(|_| !IS_AT_HOME.swap(true, Ordering::Relaxed)) {
            home.enter()?;
        }
        let mut cell = Self {
            fence: fence.clone(),
            cgroup: fence.job.as_ref().map(|job| job.child(name)),
            tasks: None,
            _visit: None,
        };
        if let Some(cgroup) = &cell.cgroup {
            cgroup.create()?;
            cgroup.limit(&fence.limits)?;
        }
        cell._visit = fence.namespace.as_ref().map(|namespace| Visit::begin(namespace.as_path())).transpose()?;
        Ok(cell)
    }

    pub fn cgroup(&self) -> Option<&Cgroup> {
        self.cgroup.as_ref()
    }

    /// The one that holds this task and no other.
    pub fn cgroup_of(&self, rank: u32) -> Option<&Cgroup> {
        self.tasks.as_ref().map_or(self.cgroup.as_ref(), |tasks| tasks.get(&rank))
    }

    /// Whether signals other than `SIGKILL` go to the script or the tasks, and not to what they started.
    pub fn spares_children(&self) -> bool {
        self.fence.spares_children
    }

    pub fn limits_memory(&self) -> bool {
        self.fence.limits.memory.is_some()
    }

    /// Before any process has entered.
    pub fn make_room_for(&mut self, tasks: u64) -> io::Result<()> {
        let is_needed = |cgroup: &&Cgroup| cgroup.has(Controller::Memory) || self.fence.constrains_devices;
        if let Some(cgroup) = self.cgroup.as_ref().filter(is_needed).filter(|_| tasks > 1) {
            cgroup.delegate()?;
            cgroup.child_for(HELPERS, &TOLD_APART).create()?;
            self.tasks = Some(HashMap::new());
        }
        Ok(())
    }

    /// For a script or a helper.
    pub fn entrance(&self) -> Entrance {
        let place =
            |step: &Cgroup| if self.tasks.is_some() { step.child_for(HELPERS, &TOLD_APART) } else { step.clone() };
        self.entrance_to(self.cgroup.as_ref().map(place))
    }

    /// `denied` are the files of the step's devices that are not this task's.
    pub fn task_entrance(&mut self, rank: u32, denied: &[impl AsRef<Path>]) -> io::Result<Entrance> {
        if let Some((step, tasks)) = self.cgroup.as_ref().zip(self.tasks.as_mut()) {
            let own = step.child_for(&format!("task_{}", tasks.len()), &TOLD_APART);
            own.create()?;
            tasks.insert(rank, own);
        }
        let cgroup = self.cgroup_of(rank);
        if let Some(cgroup) = cgroup.filter(|_| self.fence.constrains_devices) {
            cgroup.deny(&Device::all_at(denied)?)?;
        }
        Ok(self.entrance_to(cgroup.cloned()))
    }

    fn entrance_to(&self, cgroup: Option<Cgroup>) -> Entrance {
        Entrance { cgroup, cpus: self.fence.unpinned.clone() }
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        let _ = self.cgroup.as_ref().map(Cgroup::remove);
    }
}

impl Entrance {
    /// In the new process, while it still has the daemon's rights.
    pub fn pass(&self, favour: Option<Favour>) -> io::Result<()> {
        self.cpus.as_ref().map_or(Ok(()), binding::set_cpus)?;
        favour.into_iter().for_each(Favour::give_up);
        self.cgroup.as_ref().map_or(Ok(()), Cgroup::enter_alone)
    }
}
