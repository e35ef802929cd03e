//! `scontrol update` of a waiting job's generic resources.

use minicbor::{Decode, Encode};

use crate::grammar::{GpuClocks, GresBindKind, GresList, Megabytes, TresBind};
use crate::{Cause, GPU, ResourceRequest};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum GresEdit {
    #[n(0)]
    PerJob(#[n(0)] GresList),
    #[n(1)]
    PerNode(#[n(0)] GresList),
    #[n(2)]
    PerSocket(#[n(0)] GresList),
    #[n(3)]
    PerTask(#[n(0)] GresList),
    #[n(4)]
    CpusPerGpu(#[n(0)] Option<u32>),
    #[n(5)]
    MemoryPerGpu(#[n(0)] Option<Megabytes>),
    #[n(6)]
    Binding(#[n(0)] Option<TresBind>),
    #[n(7)]
    Clocks(#[n(0)] Option<GpuClocks>),
}

impl GresEdit {
    /// `gres/gpu:AMOUNT`, or nothing.
    pub fn parse_per_gpu<T: std::str::FromStr>(text: &str) -> Result<Option<T>, Cause> {
        let amount = text.trim_start_matches("gres/").strip_prefix(GPU).and_then(|rest| rest.strip_prefix([':', '=']));
        let parsed = amount.and_then(|amount| amount.parse().ok());
        if parsed.is_some() || text.is_empty() { Ok(parsed) } else { Err(Cause::InvalidTres) }
    }

    /// `gpu:SPEED`, or nothing.
    pub fn parse_clocks(text: &str) -> Result<Self, Cause> {
        let clocks = || text.strip_prefix("gpu:")?.parse().ok();
        (!text.is_empty()).then(|| clocks().ok_or(Cause::InvalidTres)).transpose().map(Self::Clocks)
    }

    /// What the new value excludes or outdates goes.
    pub fn apply(self, resources: &mut ResourceRequest) {
        let gres = &mut resources.gres;
        let unless_empty = |list: GresList| (!list.items.is_empty()).then_some(list);
        match self {
            Self::PerJob(list) => gres.per_job = unless_empty(list),
            Self::PerNode(list) => (gres.per_node, gres.gpus_per_node) = (unless_empty(list), None),
            Self::PerSocket(list) => gres.per_socket = unless_empty(list),
            Self::PerTask(list) => {
                let is_by_count =
                    |all: &TresBind| all.items().iter().all(|(_, how)| matches!(how.kind, GresBindKind::PerTask(_)));
                gres.binding.take_if(|binding| is_by_count(binding));
                gres.per_task = unless_empty(list);
            }
            Self::Binding(binding) => gres.binding = binding.map(Into::into),
            Self::Clocks(clocks) => gres.clocks = clocks.map(Into::into),
            Self::CpusPerGpu(cpus) => {
                gres.cpus_per_gpu = cpus;
                resources.cpus_per_task.take_if(|_| cpus.is_some());
            }
            Self::MemoryPerGpu(size) => {
                gres.memory_per_gpu = size;
                resources.memory.take_if(|_| size.is_some());
            }
        }
    }
}
