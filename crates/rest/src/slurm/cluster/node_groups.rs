//! The rows of `sinfo`, as its `--json` prints them. No route serves these.

use sluice_model::message::{NodeView, PartitionView};
use sluice_model::{Name, NodeReason};

use super::node_state::{self, StateWord};
use super::user_name;
use crate::Version::V42;
use crate::shape::{Amount, Stream, Table, object};

#[derive(Default)]
pub struct NodeGroups(pub Stream<NodeGroup>);

/// What its nodes need not agree in is shown as a range, or else as the first one has it.
pub struct NodeGroup {
    pub partition: PartitionView,
    pub nodes: Vec<NodeView>,
    /// Allocated, idle and other, as is the next.
    pub nodes_by_use: [u64; 3],
    pub cpus_by_use: [u64; 3],
    /// These two are listed only where the format has a column for them.
    pub host_names: Vec<Name>,
    pub addresses: Vec<Name>,
}

impl NodeGroup {
    fn first<T>(&self, of: impl Fn(&NodeView) -> T) -> Option<T> {
        self.nodes.first().map(of)
    }

    fn least<N: Ord>(&self, of: impl Fn(&NodeView) -> N) -> Option<N> {
        self.nodes.iter().map(of).min()
    }

    fn most<N: Ord>(&self, of: impl Fn(&NodeView) -> N) -> Option<N> {
        self.nodes.iter().map(of).max()
    }

    fn free_memory(&self) -> impl Iterator<Item = u64> {
        self.nodes.iter().filter_map(|node| Some(node.load?.free_memory.0))
    }

    fn reason(&self) -> Option<&NodeReason> {
        self.nodes.first()?.status.reason.as_ref()
    }
}

object!(shows NodeGroups, "", "", |t: &mut Table<NodeGroups>| {
    t.shows_part("sinfo", "The rows", |it| &it.0);
});

object!(shows NodeGroup, "", "Nodes of one partition that look alike.", |t| {
    members(t);
    sizes(t);
    labels(t);
});

/// Two rows: the least and the most that a node of the group has.
macro_rules! range {
    ($t:ident, $path:literal, $of:expr) => {
        $t.shows(concat!($path, "/minimum"), "The least of any node", |it| it.least($of));
        $t.shows(concat!($path, "/maximum"), "The most of any node", |it| it.most($of));
    };
}

fn members(t: &mut Table<NodeGroup>) {
    t.shows("port", "The port of the daemon", |it| it.first(|node| node.spec.port));
    t.shows("node/state", "The base state, then the flags", |it| {
        it.first(|node| node_state::words_of(node.state())).unwrap_or_else(|| vec![StateWord::UNKNOWN])
    });
    t.shows("nodes/allocated", "How many nodes have jobs", |it| it.nodes_by_use[0]);
    t.shows("nodes/idle", "How many are free", |it| it.nodes_by_use[1]);
    t.shows("nodes/other", "How many are out of service", |it| it.nodes_by_use[2]);
    t.shows("nodes/total", "How many there are", |it| it.nodes.len() as u64);
    t.shows_part("nodes/hostnames", "The names of their hosts", |it| &it.host_names);
    t.shows_part("nodes/addresses", "Their addresses", |it| &it.addresses);
    t.shows("nodes/nodes", "Their names", |it| it.nodes.iter().map(|node| node.spec.name.clone()).collect::<Vec<_>>());
}

fn sizes(t: &mut Table<NodeGroup>) {
    t.shows("cpus/allocated", "How many CPUs jobs hold", |it| it.cpus_by_use[0]);
    t.shows("cpus/idle", "How many are free", |it| it.cpus_by_use[1]);
    t.shows("cpus/other", "How many are out of service", |it| it.cpus_by_use[2]);
    t.shows("cpus/total", "How many there are", |it| it.cpus_by_use.iter().sum::<u64>());
    range!(t, "cpus", |node| node.spec.cpus);
    range!(t, "cpus/load", |node| node.load.map_or(0, |load| load.cpu));
    t.shows("cpus/per_node/max", "MaxCPUsPerNode", |it| Amount::or_infinite(it.partition.partition.max_cpus_per_node));
    range!(t, "sockets", |node| node.spec.sockets);
    range!(t, "cores", |node| node.spec.cores_per_socket);
    range!(t, "threads", |node| node.spec.threads_per_core);
    range!(t, "disk", |node| node.spec.tmp_disk.0);
    range!(t, "memory", |node| node.spec.memory.0);
    t.shows("memory/free/minimum", "The least that a node has free", |it| Amount::from(it.free_memory().min()));
    t.shows("memory/free/maximum", "The most that a node has free", |it| Amount::from(it.free_memory().max()));
    t.shows("memory/allocated", "The most that jobs hold of a node", |it| it.most(|node| node.allocated_memory.0));
    range!(t, "weight", |node| node.spec.weight);
}

fn labels(t: &mut Table<NodeGroup>) {
    t.shows("features/total", "The features that can be active", |it| it.first(|node| node.spec.features.join(",")));
    t.shows("features/active", "The features that count now", |it| it.first(|node| node.active_features.join(",")));
    t.shows("gres/total", "The generic resources", |it| it.first(NodeView::gres_text));
    t.shows("gres/used", "Those that jobs hold", |it| it.first(NodeView::gres_used_text));
    t.shows_blank::<String>("cluster", "Always empty");
    t.shows("comment", "A note", |it| it.first(|node| node.status.comment.clone()));
    t.shows("extra", "Any text", |it| it.first(|node| node.status.extra.clone()));
    t.shows("reason/description", "Why they are out of service", |it| Some(it.reason()?.text.clone()));
    t.shows("reason/time", "Since when", |it| Some(it.reason()?.at.seconds()));
    t.shows("reason/user", "Who gave the reason", |it| Some(user_name(it.reason()?.by)));
    t.shows("reservation", "A reservation that has them now", |it| it.first(|node| node.reservation.clone()));
    t.shows("resource_spec/cpus", "The CPUs kept for the system", |it| it.first(|node| node.spec.specialised_list()))
        .since(V42);
    t.shows("resource_spec/memory", "The memory kept for the system", |it| {
        it.first(|node| node.spec.specialised_memory.0)
    })
    .since(V42);
    t.shows_part("partition", "The partition", |it| &it.partition);
}
