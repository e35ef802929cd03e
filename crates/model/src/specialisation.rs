//! The cores and memory that a node keeps for its own system.

use minicbor::{Decode, Encode};

use crate::grammar::{Megabytes, TaskSet};
use crate::{GPU, Machine, NodeSpec};

/// What a node finds out of its reach under `SlurmdSpecOverride`. It takes the place of what `slurm.conf` says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(map)]
pub struct Specialised {
    #[n(0)]
    pub cpus: TaskSet,
    #[n(1)]
    pub memory: Megabytes,
}

/// Which cores a count of them stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoreOrder {
    LastFirst,
    /// `spec_cores_first`.
    FirstFirst,
}

/// `--core-spec` or `--thread-spec`: what a job leaves to the system on each node, in place of the node's own amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub enum SetAside {
    #[n(0)]
    Cores(#[n(0)] u32),
    #[n(1)]
    Threads(#[n(0)] u32),
}

impl SetAside {
    pub fn cpus_on(self, spec: &NodeSpec) -> u32 {
        let per_core = (spec.cpus / spec.cores().max(1)).max(1);
        match self {
            Self::Cores(cores) => cores.saturating_mul(per_core),
            // Where a CPU is a whole core, one thread takes all of it.
            Self::Threads(threads) => threads.div_ceil((spec.threads_per_core / per_core).max(1)),
        }
    }

    /// The CPUs that are left to the job. The node's own specialised ones are the first to be set aside.
    pub fn rest_of(self, spec: &NodeSpec, order: CoreOrder) -> TaskSet {
        let wanted = u64::from(self.cpus_on(spec));
        let mut aside: TaskSet = spec.specialised_cpus.iter().take(wanted as usize).collect();
        for cores in 1..=spec.cores() {
            let missing = wanted.saturating_sub(aside.len()) as usize;
            if missing == 0 {
                break;
            }
            let more: Vec<u32> = spec.cpus_to_specialise(cores, order).difference(&aside).iter().collect();
            aside = aside.union(&more.into_iter().rev().take(missing).collect());
        }
        TaskSet::from(0..=spec.cpus.saturating_sub(1)).difference(&aside)
    }
}

impl NodeSpec {
    /// Those that jobs can have.
    pub fn effective_cpus(&self) -> u32 {
        self.cpus.saturating_sub(self.specialised_cpus.len() as u32)
    }

    /// As `CpuSpecList` takes it.
    pub fn specialised_list(&self) -> String {
        self.specialised_cpus.without_strides()
    }

    /// `RestrictedCoresPerGPU`: the last cores beside each GPU.
    pub fn cores_kept_for_gpus(&self) -> TaskSet {
        self.gres.iter().filter(|unit| &*unit.name == GPU).fold(TaskSet::default(), |kept, gpu| {
            let near: Vec<u32> = gpu.cores.difference(&kept).iter().collect();
            kept.union(&near.into_iter().rev().take(self.restricted_cores_per_gpu as usize).collect())
        })
    }

    pub fn specialised_cores(&self) -> u32 {
        (self.specialised_cpus.len() * u64::from(self.cores()) / u64::from(self.cpus.max(1))) as u32
    }

    /// The CPUs of so many cores, taken from each socket in turn.
    pub fn cpus_to_specialise(&self, cores: u32, order: CoreOrder) -> TaskSet {
        let all = self.cores();
        let first_cpus = (0..cores.min(all)).map(|turn| {
            let core = turn % self.sockets * self.cores_per_socket + turn / self.sockets;
            let core = if order == CoreOrder::LastFirst { all - 1 - core } else { core };
            (u64::from(core) * u64::from(self.cpus) / u64::from(all)) as u32
        });
        self.whole_cores(&first_cpus.collect())
    }

    /// These CPUs, and the others on their cores.
    pub fn whole_cores(&self, cpus: &TaskSet) -> TaskSet {
        let per_core = (self.cpus / self.cores().max(1)).max(1);
        cpus.iter().flat_map(|cpu| (0..per_core).map(move |thread| cpu - cpu % per_core + thread)).collect()
    }

    /// `None` if the machine has said nothing that overrides this.
    pub fn overridden_by(&self, machine: &Machine) -> Option<Self> {
        let Specialised { cpus, memory } = machine.specialised.as_ref()?;
        let specialised_cpus = cpus.intersection(&(0..=self.cpus.saturating_sub(1)).into());
        Some(Self { specialised_cpus, specialised_memory: self.memory.min(*memory), ..self.clone() })
    }
}
