//! Dynamic nodes: those that a `NodeName` line from outside the files defines.

use std::path::Path;

use sluice_model::grammar::host_order;
use sluice_model::{Machine, MoveError, Name, NodeSpec, Partition, move_nodes};

use crate::keys::{KeyName, NodeKey};
use crate::nodes::MAX_NODES;
use crate::report::{Report, excerpt};
use crate::{Config, Notice, nodes, reader, syntax};

/// As long as the longest argument of a command.
const MAX_LINE_BYTES: usize = 128 << 10;

/// The line of `slurmd -Z`: its `--conf`, and from the machine whatever that leaves out.
pub fn dynamic_node_line(name: &str, host: &str, address: &str, machine: &Machine, conf: &str) -> String {
    use NodeKey::*;
    let given: Vec<_> = syntax::pairs(conf).filter_map(|pair| NodeKey::find(pair.ok()?.key)).collect();
    let Machine { cpus, sockets, cores_per_socket: cores, threads_per_core: threads, memory, .. } = machine;
    let parts: [(&[NodeKey], String); 4] = [
        (
            &[CPUs, Boards, Sockets, SocketsPerBoard, CoresPerSocket, ThreadsPerCore],
            format!("CPUs={cpus} Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads} "),
        ),
        (&[RealMemory], format!("RealMemory={} ", memory.0)),
        (&[NodeHostname], format!("NodeHostname={host} ")),
        (&[NodeAddr], format!("NodeAddr={address} ")),
    ];
    let left_out = parts.into_iter().filter(|(keys, _)| !keys.iter().any(|key| given.contains(key)));
    format!("NodeName={name} {}{}", left_out.map(|(_, part)| part).collect::<String>(), conf.trim())
}

impl Config {
    /// The most nodes that the cluster may have.
    pub fn node_limit(&self) -> usize {
        self.settings.max_node_count.min(MAX_NODES).max(self.nodes.len())
    }

    /// The nodes of one line, to which `NodeName=DEFAULT` lines do not apply. It checks them against no other node.
    pub fn define_nodes(&self, line: &str) -> Result<(Vec<NodeSpec>, Vec<Notice>), String> {
        if line.len() > MAX_LINE_BYTES {
            return Err(format!("a node's line is limited to {MAX_LINE_BYTES} bytes"));
        }
        let (mut report, line) = (Report::default(), line.replace(['\r', '\n'], " "));
        let records = reader::read_text(&line, Path::new("dynamic node"), &mut report).nodes;
        let specs = nodes::define(records, &self.settings, &mut report);
        let faults = |faults: crate::Faults| faults.0.into_iter().map(|it| it.message).collect::<Vec<_>>().join("; ");
        let notices = report.finish().map_err(faults)?;
        match self.node_sets.iter().find(|set| specs.binary_search_by(|it| host_order(&it.name, &set.name)).is_ok()) {
            Some(set) => Err(format!("{} is the name of a node set", set.name)),
            None if specs.is_empty() => Err(format!("{:?} defines no node", excerpt(&line))),
            None => Ok((specs, notices)),
        }
    }

    /// With these nodes too, in the node sets and topologies; `refit` puts them in a partition. A name that the files
    /// define keeps their definition. It also returns the nodes whose `Topology=` cannot be followed.
    pub fn with_nodes(&self, dynamic: impl IntoIterator<Item = NodeSpec>) -> (Self, Vec<(Name, MoveError)>) {
        let added: Vec<NodeSpec> = dynamic.into_iter().filter(|spec| self.node(&spec.name).is_none()).collect();
        let mut config = self.clone();
        let mut moves: Vec<_> =
            added.iter().filter_map(|it| Some((it.name.as_str(), it.topology.as_deref()?))).collect();
        let mut misplaced = Vec::new();
        while !moves.is_empty() {
            match move_nodes(&self.topologies, &moves) {
                Ok(topologies) => (config.topologies, moves) = (topologies, Vec::new()),
                Err((at, error)) => misplaced.push((Name::from(moves.remove(at).0), error)),
            }
        }
        config.nodes.extend(added.iter().cloned());
        config.nodes.sort_by(|one, other| host_order(&one.name, &other.name));
        config.refill_node_sets();
        (config, misplaced)
    }

    /// Without the nodes that are gone, and with all that its node sets now have.
    pub fn refit(&self, partition: &Partition) -> Partition {
        let sets: Vec<&str> = partition.node_sets.iter().map(Name::as_str).collect();
        let mut members = self.select(&sets.join(",")).map(|selection| selection.indexes).unwrap_or_default();
        let mut find = self.finder();
        members.extend(partition.nodes.iter().filter_map(|name| find(name)));
        members.sort();
        members.dedup();
        Partition { nodes: self.names(members).into(), ..partition.clone() }
    }
}
