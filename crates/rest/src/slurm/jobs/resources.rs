//! `job_resources`: the cores and memory that a job has on each node.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};
use sluice_config::{AllocationUnit, Settings};
use sluice_model::grammar::{HostList, TaskSet};
use sluice_model::message::NodeGeometry;
use sluice_model::{Name, NodeShare};

use super::info::{JobInfo, small};
use crate::Version::{self, V40, V41};
use crate::shape::{Amount, Book, Data, Described, Shown, Table, object, words};

words!(pub SelectType: CPU, SOCKET, CORE, BOARD, MEMORY, ONE_TASK_PER_CORE, PACK_NODES, CORE_DEFAULT_DIST_BLOCK, LLN, LINEAR);
words!(NodeUse: AVAILABLE, ONE_ROW, RESERVED);
words!(CoreStatus: INVALID, UNALLOCATED, ALLOCATED, IN_USE);

/// Slurm's own list leaves `MEMORY` out wherever there is a unit.
pub fn select_types(settings: &Settings) -> Vec<SelectType> {
    let unit = match settings.allocation_unit {
        _ if settings.only_memory_is_consumed => SelectType::MEMORY,
        AllocationUnit::Cpu => SelectType::CPU,
        AllocationUnit::Core => SelectType::CORE,
        AllocationUnit::Socket => SelectType::SOCKET,
        AllocationUnit::Node => SelectType::LINEAR,
    };
    let types = [
        (true, unit),
        (settings.one_task_per_core, SelectType::ONE_TASK_PER_CORE),
        (settings.packs_nodes, SelectType::PACK_NODES),
        (settings.fills_sockets, SelectType::CORE_DEFAULT_DIST_BLOCK),
        (settings.lln, SelectType::LLN),
    ];
    types.into_iter().filter_map(|(is_on, word)| is_on.then_some(word)).collect()
}

pub struct Resources {
    select_types: Vec<SelectType>,
    nodes: Vec<NodePart>,
    cpus: u32,
    threads_per_core: Option<u32>,
    is_whole: bool,
    is_shared: bool,
}

impl Resources {
    pub fn of(info: &JobInfo) -> Option<Self> {
        let run = info.job.run()?;
        let parts = (0..).zip(info.shares().zip(&info.geometries));
        Some(Self {
            select_types: info.site.select_types.clone(),
            nodes: parts.map(|(index, (share, geometry))| NodePart::new(index, share, *geometry)).collect(),
            cpus: info.cpu_count().try_into().unwrap_or(u32::MAX),
            threads_per_core: info.job.request().resources.threads_per_core,
            is_whole: info.over_subscribe() == "NO",
            is_shared: run.allocation.sharers.is_some(),
        })
    }

    fn list(&self) -> String {
        self.nodes.iter().map(|node| &node.name).collect::<HostList>().to_string()
    }
}

object!(shows Resources, "job_res", "What a job was given.", fields);

fn fields(t: &mut Table<Resources>) {
    t.shows("nodes", "The nodes, as a host list", Resources::list).until(V40);
    t.shows("allocated_cores", "CPUs on all nodes", |it| it.cpus).until(V40);
    t.shows_blank::<u32>("allocated_cpus", "Always 0").until(V40);
    t.shows("allocated_hosts", "The number of nodes", |it| it.nodes.len() as u32).until(V40);
    t.shows_part("allocated_nodes", "The job's part of each node", |it| &it.nodes).until(V40);

    t.shows_part("select_type", "How resources are handed out", |it| &it.select_types).since(V41).required();
    t.shows("nodes/count", "The number of nodes", |it| it.nodes.len() as u32).since(V41);
    t.shows("nodes/select_type", "Whether other jobs may have the same CPUs", |it| {
        vec![if it.is_shared { NodeUse::AVAILABLE } else { NodeUse::ONE_ROW }]
    })
    .since(V41);
    t.shows("nodes/list", "The nodes, as a host list", Resources::list).since(V41);
    t.shows("nodes/whole", "Whether the job has them to itself", |it| it.is_whole).since(V41);
    t.shows_part("nodes/allocation", "The job's part of each node", |it| &it.nodes).since(V41);
    t.shows("cpus", "CPUs on all nodes", |it| it.cpus).since(V41).required();
    t.shows("threads_per_core", "The threads that it uses of a core", |it| {
        Amount::from(it.threads_per_core.map(small))
    })
    .since(V41)
    .required();
}

struct NodePart {
    index: u32,
    name: Name,
    cpus: u32,
    memory: u64,
    geometry: NodeGeometry,
    /// Numbered socket by socket.
    cores: TaskSet,
}

impl NodePart {
    fn new(index: u32, share: &NodeShare, geometry: NodeGeometry) -> Self {
        let all_cores = u64::from(geometry.sockets) * u64::from(geometry.cores_per_socket);
        // A CPU is a thread, a core or a whole socket.
        let first_core = |cpu: u32| (u64::from(cpu) * all_cores / u64::from(geometry.cpus.max(1))) as u32;
        let cores_of =
            |cpu: u32| first_core(cpu)..first_core(cpu.saturating_add(1)).max(first_core(cpu).saturating_add(1));
        Self {
            index,
            name: share.node.clone(),
            cpus: share.held_cpus().len().try_into().unwrap_or(u32::MAX),
            memory: share.memory.0,
            geometry,
            cores: share.cpus.iter().flat_map(cores_of).collect(),
        }
    }

    fn sockets(&self) -> Vec<Socket> {
        let size = self.geometry.cores_per_socket;
        let core =
            |socket: u32, index| Core(index, self.cores.contains(socket.saturating_mul(size).saturating_add(index)));
        (0..self.geometry.sockets)
            .map(|socket| Socket(socket, (0..size).map(|index| core(socket, index)).collect()))
            .collect()
    }
}

object!(shows NodePart, "job_res_node", "A job's part of one node.", node_fields);

fn node_fields(t: &mut Table<NodePart>) {
    t.shows("sockets", "The job's cores, by socket", |it| CoresBySocket(it.sockets())).until(V40);
    t.shows_part("nodename", "The node", |it| &it.name).until(V40);
    t.shows_blank::<u32>("cpus_used", "Always 0").until(V40);
    t.shows_blank::<u64>("memory_used", "Always 0").until(V40);
    t.shows("memory_allocated", "In megabytes", |it| it.memory).until(V40);

    t.shows("index", "The node's place in the job", |it| it.index).since(V41).required();
    t.shows_part("name", "The node", |it| &it.name).since(V41).required();
    t.shows("cpus/count", "The job's CPUs", |it| it.cpus).since(V41);
    t.shows_blank::<u32>("cpus/used", "Always 0").since(V41);
    t.shows_blank::<u64>("memory/used", "Always 0").since(V41);
    t.shows("memory/allocated", "In megabytes", |it| it.memory).since(V41);
    t.shows("sockets", "All of the node's sockets", NodePart::sockets).since(V41).required();
}

struct Socket(u32, Vec<Core>);

object!(shows Socket, "job_res_socket", "A socket of a job's node.", |t: &mut Table<Socket>| {
    t.shows("index", "Its place on the node", |it| it.0).required();
    t.shows_part("cores", "All of its cores", |it| &it.1).required();
});

/// Its index, and whether the job has it.
struct Core(u32, bool);

object!(shows Core, "job_res_core", "A core of a job's node.", |t: &mut Table<Core>| {
    t.shows("index", "Its place in the socket", |it| it.0).required();
    t.shows("status", "Whether the job has it", |it| vec![if it.1 { CoreStatus::ALLOCATED } else { CoreStatus::UNALLOCATED }])
        .required();
});

/// `{"0": {"cores": {"1": "allocated"}}}`
struct CoresBySocket(Vec<Socket>);

impl Described for CoresBySocket {
    fn schema(_: &mut Book) -> Value {
        json!({"type": "object", "additionalProperties": true})
    }

    fn blank(_: Version) -> Data {
        Data::Object(Vec::new())
    }
}

impl Shown for CoresBySocket {
    fn show(&self, _: Version) -> Data {
        /// A field's name has to be static. No machine has as many sockets, or cores in one.
        static NUMERALS: LazyLock<BTreeMap<u32, String>> =
            LazyLock::new(|| (0..4096).map(|index| (index, index.to_string())).collect());
        let numeral = |index: u32| NUMERALS.get(&index).map(String::as_str);
        let core = |core: &Core| Some((numeral(core.0).filter(|_| core.1)?, Data::Text("allocated".into())));
        let socket = |socket: &Socket| {
            let cores: Vec<_> = socket.1.iter().filter_map(core).collect();
            let name = numeral(socket.0).filter(|_| !cores.is_empty())?;
            Some((name, Data::Object(vec![("cores", Data::Object(cores))])))
        };
        Data::Object(self.0.iter().filter_map(socket).collect())
    }
}
