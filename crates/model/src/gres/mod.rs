//! Generic resources: what a node has, what a job asks for, and what it holds.

mod check;
mod device;
mod edit;
mod implied;
mod reported;
mod shown;

pub use device::{Device, Vendor};
pub use edit::GresEdit;
use minicbor::{Decode, Encode};

use crate::grammar::{GpuClocks, GrammarError, Gres, GresList, Megabytes, TaskSet, TresBind};
use crate::{Name, Shared};

/// One device, the shares that one device is cut into, or a plain count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(map)]
pub struct GresUnit {
    #[n(0)]
    pub name: Name,
    #[n(1)]
    pub kind: Option<Name>,
    /// 1 for a device.
    #[n(2)]
    pub count: u64,
    /// A device's place among the node's devices of this name; for shares, that of their GPU. A plain count has none.
    #[n(3)]
    pub index: Option<u32>,
    /// The cores that are near it, numbered socket by socket. Empty if all are.
    #[n(4)]
    pub cores: TaskSet,
    /// How many connections it has to each device of its name, by index. Empty if unknown.
    #[n(5)]
    pub links: Vec<u32>,
    /// `no_consume`: any number of jobs can hold it at once.
    #[n(6)]
    pub is_inexhaustible: bool,
    /// `Flags=explicit`: a job that takes the whole node gets it only by asking.
    #[n(7)]
    pub is_explicit: bool,
    /// `one_sharing`: shares of only one of the node's GPUs are in use at a time.
    #[n(8)]
    pub is_one_sharing: bool,
}

impl GresUnit {
    /// A node's `Gres=`: `name[:kind][:no_consume][:count]`, between commas. Repeats of a name and kind add up.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, GrammarError> {
        const INEXHAUSTIBLE: &str = ":no_consume";
        let mut units: Vec<Self> = Vec::new();
        for Gres { name, kind, count } in text.replace(INEXHAUSTIBLE, "").parse::<GresList>()?.items {
            match units.iter_mut().find(|unit| (&unit.name, &unit.kind) == (&name, &kind)) {
                Some(unit) => unit.count = unit.count.saturating_add(count),
                None => units.push(Self { name, kind, count, ..Self::default() }),
            }
        }
        // The word holds for every kind of its name.
        for item in text.split(',').filter(|item| item.contains(INEXHAUSTIBLE)) {
            let name = item.trim().split(':').next();
            units.iter_mut().for_each(|unit| unit.is_inexhaustible |= Some(unit.name.as_str()) == name);
        }
        Ok(units)
    }

    /// A device is known by its index alone, so that it stays held if the node comes back with another kind for it.
    pub fn held_in(&self, holds: &[GresHold]) -> u64 {
        let is_it = |hold: &&GresHold| {
            hold.name == self.name && hold.index == self.index && (self.index.is_some() || hold.kind == self.kind)
        };
        holds.iter().filter(is_it).fold(0, |sum, hold| hold.count.saturating_add(sum))
    }

    /// Whether it is of this name, and of this kind if one is asked for.
    pub fn provides(&self, name: &str, kind: Option<&Name>) -> bool {
        self.name.as_str() == name && kind.is_none_or(|kind| self.kind.as_ref() == Some(kind))
    }
}

/// So much of the `GresUnit` with this name, kind and index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[cbor(map)]
pub struct GresHold {
    #[n(0)]
    pub name: Name,
    #[n(1)]
    pub kind: Option<Name>,
    #[n(2)]
    pub index: Option<u32>,
    #[n(3)]
    pub count: u64,
}

impl GresHold {
    pub fn of(unit: &GresUnit, count: u64) -> Self {
        Self { name: unit.name.clone(), kind: unit.kind.clone(), index: unit.index, count }
    }

    pub fn is_of(&self, unit: &GresUnit) -> bool {
        (&self.name, &self.kind, self.index) == (&unit.name, &unit.kind, unit.index)
    }

    /// Whether it is of this name, and of this kind if one is asked for.
    pub fn provides(&self, name: &str, kind: Option<&Name>) -> bool {
        self.name.as_str() == name && kind.is_none_or(|kind| self.kind.as_ref() == Some(kind))
    }
}

/// A list is `None` if the user did not give it, and empty for `none`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct GresRequest {
    /// `--gpus`. For a step, its own total.
    #[n(0)]
    pub per_job: Option<GresList>,
    /// `--gres` and `--gpus-per-node`.
    #[n(1)]
    pub per_node: Option<GresList>,
    #[n(2)]
    pub per_socket: Option<GresList>,
    #[n(3)]
    pub per_task: Option<GresList>,
    #[n(4)]
    pub cpus_per_gpu: Option<u32>,
    #[n(5)]
    pub memory_per_gpu: Option<Megabytes>,
    #[n(6)]
    pub tasks_per_gpu: Option<u32>,
    #[n(7)]
    pub core_binding: Option<CoreBinding>,
    /// `one-task-per-sharing`, or with `false`, `multiple-tasks-per-sharing`.
    #[n(8)]
    pub one_task_per_sharing: Option<bool>,
    /// `--tres-bind` and `--gpu-bind`, with what the other options imply. It has no bearing on placement.
    #[n(9)]
    pub binding: Option<Shared<TresBind>>,
    /// `--gpus-per-node` as it was typed, for its variable. `per_node` has the counts.
    #[n(10)]
    pub gpus_per_node: Option<Name>,
    /// `--gpu-freq`.
    #[n(11)]
    pub clocks: Option<Shared<GpuClocks>>,
}

impl GresRequest {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The lists that were given, from the widest to the narrowest.
    pub fn lists(&self) -> impl Iterator<Item = &GresList> {
        [&self.per_job, &self.per_node, &self.per_socket, &self.per_task].into_iter().flatten()
    }

    /// The items of all lists, but for those that ask for nothing.
    pub fn wanted(&self) -> impl Iterator<Item = &Gres> {
        self.lists().flat_map(|list| &list.items).filter(|gres| gres.count > 0)
    }
}

/// `--gres-flags`: whether a job's cores have to be near its devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(index_only)]
pub enum CoreBinding {
    #[n(0)]
    Enforced,
    #[n(1)]
    Disabled,
}

pub const GPU: &str = "gpu";

/// Whether resources of this name are cut from GPUs.
pub fn is_gpu_share(name: &str) -> bool {
    matches!(name, "shard" | "mps")
}
