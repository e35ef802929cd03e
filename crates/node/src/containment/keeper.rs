//! `slurmd`'s side, under one configuration: what the node can enforce, and the limits of each job and step.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use sluice_config::{CgroupSettings, Containment, DaemonPlace};
use sluice_model::grammar::{Megabytes, TaskSet};
use sluice_model::message::binding::BindPolicy;
use sluice_model::{JobId, NodeSpec, RunId, Shared, Text, Uid, User};

use super::cgroup::{Cgroup, Device, Limits, MemoryLimit, Root};
use super::container::Containers;
use super::{Fence, reserve};
use crate::binding::Binder;

const JOB_PREFIX: &str = "job_";
/// The file in the spool that names the node's cgroup.
const RECORD: &str = "cgroups";

/// What the daemon knows at its start, and again after each change of the configuration.
pub struct Premises<'a> {
    pub settings: &'a Containment,
    pub spec: &'a NodeSpec,
    pub memory_is_consumed: bool,
    pub spool: &'a Path,
    pub config_file: &'a Text,
    pub slurm_user: Option<Uid>,
}

/// What a job or a step has of this node.
pub struct Part<'a> {
    pub cpus: &'a TaskSet,
    pub memory: Megabytes,
    /// The files of the devices that it does not have.
    pub denied: Vec<Text>,
}

pub struct Keeper {
    spec: NodeSpec,
    memory_is_consumed: bool,
    cpus: Binder,
    is_pinned: bool,
    /// Whether the daemons are kept to `MemSpecLimit`.
    is_restrained: bool,
    cgroups: Option<(Root, CgroupSettings)>,
    containers: Option<Containers>,
}

impl Keeper {
    /// Fails if the node cannot enforce what the configuration asks for. Containers change only with a restart.
    pub fn establish(premises: &Premises, earlier: Option<&Self>) -> io::Result<Self> {
        let Premises { settings, spec, spool, .. } = *premises;
        let containers = match (earlier, settings.containers.for_node(spec)) {
            (Some(earlier), _) => earlier.containers.clone(),
            (None, wanted) => (wanted.map(|it| Containers::establish(it, premises)).transpose())
                .map_err(|error| io::Error::other(format!("job_container/tmpfs: {error}")))?,
        };
        let mut keeper = Self {
            spec: spec.clone(),
            memory_is_consumed: premises.memory_is_consumed,
            cpus: reserve::binder(BindPolicy::default(), spec, settings),
            is_pinned: false,
            is_restrained: false,
            cgroups: None,
            containers,
        };
        match settings.cgroups.as_ref().map(|wanted| (wanted, keeper.adopt_cgroups(wanted, &spool.join(RECORD)))) {
            Some((_, Ok(()))) => {}
            Some((wanted, Err(error))) if wanted.enforces() => {
                return Err(io::Error::other(format!("cannot enforce the limits of cgroup.conf: {error}")));
            }
            Some((_, Err(error))) => tracing::warn!("processes are tracked by descent, without cgroups: {error}"),
            None if earlier.is_none() => Root::clear_recorded(&spool.join(RECORD)),
            None => {}
        }
        keeper.pin_daemon(settings.daemon_place, earlier)?;
        keeper
            .restrain_daemon(settings.daemon_place, earlier)
            .map_err(|error| io::Error::other(format!("MemSpecLimit: {error}")))?;
        Ok(keeper)
    }

    fn adopt_cgroups(&mut self, settings: &CgroupSettings, record: &Path) -> io::Result<()> {
        let root = Root::establish(settings, &self.spec.name, record)?;
        let probe = root.cgroup.child("probe");
        self.cgroups = Some((root, settings.clone()));
        // The kernel shows what it lacks or forbids only to one who tries.
        let cpus = reserve::ordinary_cpus(&self.spec);
        let tried =
            self.limits(&Part { cpus: &cpus, memory: self.spec.memory, denied: Vec::new() }).and_then(|limits| {
                probe.remove_if_unused();
                probe.create()?;
                probe.limit(&limits)?;
                probe.deny(
                    settings.constrains_devices.then_some(Device { is_block: true, major: 4095, minor: 0 }).as_slice(),
                )
            });
        probe.remove_if_unused();
        tried.inspect_err(|_| self.cgroups = None)
    }

    fn pin_daemon(&mut self, place: DaemonPlace, earlier: Option<&Self>) -> io::Result<()> {
        let was_pinned = earlier.is_some_and(|earlier| earlier.is_pinned);
        let cpus = reserve::daemon_cpus(&self.spec, place);
        self.is_pinned = cpus.is_some();
        if let Some(cpus) = cpus.or_else(|| was_pinned.then(|| (0..self.spec.cpus).collect())) {
            reserve::pin(&self.cpus.kernel_cpus(&cpus))
                .map_err(|error| io::Error::other(format!("cannot bind the daemon to the CPUs {cpus}: {error}")))?;
        }
        Ok(())
    }

    fn restrain_daemon(&mut self, place: DaemonPlace, earlier: Option<&Self>) -> io::Result<()> {
        let reserved = self.spec.specialised_memory.0.saturating_mul(1 << 20);
        let constrains_ram = |settings: &CgroupSettings| settings.memory.is_some_and(|memory| memory.constrains_ram);
        match &self.cgroups {
            Some((root, settings)) if constrains_ram(settings) && reserved > 0 && place != DaemonPlace::AsStarted => {
                self.is_restrained = true;
                root.restrain_daemons(reserved)
            }
            _ => {
                self.cgroups.iter().for_each(|(root, _)| root.free_supervisors());
                let restrained = earlier.filter(|earlier| earlier.is_restrained).and_then(|it| it.cgroups.as_ref());
                restrained.into_iter().for_each(|(root, _)| root.free_daemons());
                Ok(())
            }
        }
    }

    /// Whether steps need no fence.
    pub fn is_idle(&self) -> bool {
        self.cgroups.is_none() && self.containers.is_none() && !self.is_pinned
    }

    /// The jobs that an earlier daemon built something for.
    pub fn jobs_found(&self) -> BTreeSet<JobId> {
        let cgroups = self.cgroups.iter().flat_map(|(root, _)| root.cgroup.children());
        let in_cgroups = cgroups.filter_map(|name| name.strip_prefix(JOB_PREFIX)?.parse().ok().map(JobId));
        in_cgroups.chain(self.containers.iter().flat_map(Containers::jobs)).collect()
    }

    /// Makes what the job's steps share, or takes it over. It blocks.
    pub fn build(&self, run: RunId, user: &Shared<User>, job: &Part) -> io::Result<()> {
        if let Some(cgroup) = self.cgroup_of(run.job) {
            cgroup.remove_if_unused();
            cgroup.create()?;
            // Devices are denied to each step, since every process is in one, and a filter cannot be attached twice.
            let Limits { cpus, memory, .. } = self.limits(job)?;
            // A job that runs keeps the limit that it started under.
            let memory = memory.filter(|_| !cgroup.has_memory_limit());
            cgroup.limit(&Limits { cpus, memory, denied: Vec::new() })?;
            cgroup.delegate()?;
        }
        self.containers.iter().try_for_each(|containers| containers.build(run, user))
    }

    pub fn fence(&self, job: JobId, job_cpus: &TaskSet, step: &Part) -> io::Result<Fence> {
        let is_set = |has: fn(&CgroupSettings) -> bool| self.cgroups.as_ref().is_some_and(|(_, it)| has(it));
        let unpinned = || self.cpus.kernel_cpus(&reserve::ordinary_cpus(&self.spec).union(job_cpus));
        Ok(Fence {
            job: self.cgroup_of(job),
            limits: self.limits(step)?,
            namespace: self.containers.as_ref().map(|containers| containers.namespace(job).into()),
            unpinned: self.is_pinned.then(unpinned),
            supervisors_home: self.cgroups.as_ref().and_then(|(root, _)| root.home_of_supervisors()),
            spares_children: is_set(|settings| settings.tracks && !settings.signals_children),
            constrains_devices: is_set(|settings| settings.constrains_devices),
        })
    }

    /// Kills what is left in the job's cgroup, and fails until that is gone. It blocks.
    pub fn remove_cgroup(&self, job: JobId) -> io::Result<()> {
        self.cgroup_of(job).map_or(Ok(()), |cgroup| cgroup.remove().inspect_err(|_| cgroup.kill()))
    }

    /// It blocks.
    pub fn remove_container(&self, job: JobId) -> io::Result<()> {
        self.containers.iter().try_for_each(|containers| containers.dismantle(job))
    }

    pub fn has_containers(&self) -> bool {
        self.containers.is_some()
    }

    /// At the daemon's end.
    pub fn retire(&self) {
        self.cgroups.iter().for_each(|(root, _)| root.abandon());
    }

    pub fn cgroup_of(&self, job: JobId) -> Option<Cgroup> {
        self.cgroups.as_ref().map(|(root, _)| root.cgroup.child(&format!("{JOB_PREFIX}{job}")))
    }

    fn limits(&self, part: &Part) -> io::Result<Limits> {
        let Some((_, settings)) = &self.cgroups else { return Ok(Limits::default()) };
        let allocated = if self.memory_is_consumed { part.memory } else { Megabytes(0) };
        let denied = part.denied.iter().filter(|_| settings.constrains_devices).map(Text::as_path);
        Ok(Limits {
            cpus: settings.constrains_cores.then(|| self.cpus.kernel_cpus(part.cpus)),
            memory: settings.memory.map(|policy| {
                let sluice_config::MemoryLimits { ram, soft, swap } = policy.limits(allocated, self.spec.memory);
                MemoryLimit { ram, soft, swap, swappiness: policy.swappiness }
            }),
            denied: Device::all_at(denied)?,
        })
    }
}
