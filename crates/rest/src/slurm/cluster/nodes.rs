//! Nodes, as they are shown.

use http::Method;
use sluice_model::message::{NodeView, Query, Reply, Visibility};
use sluice_model::{Cause, Power, SLURM_VERSION};
use sluice_protocol::ClientError;

use super::node_state;
use super::scope::{Listing, OneNode};
use super::{capped, replies, user_name};
use crate::Version::{V41, V43};
use crate::shape::{Amount, Stream, Table, object, words};
use crate::slurm::freshness::Freshness;
use crate::{Call, NoParameters, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes.add((Method::GET, "nodes/"), "get_nodes", "List the nodes", get_all).paged();
    routes.add((Method::GET, "node/{node_name}"), "get_node", "Show a node", get_one);
}

fn pick(reply: Reply) -> Option<NodeView> {
    if let Reply::Node(view) = reply { Some(*view) } else { None }
}

fn get_all(call: &mut Call, Listing(scope): Listing) -> Result<Nodes, Problem> {
    let freshness = scope.check_news(call, |last| last.nodes)?;
    let nodes = replies(call, Query::Nodes(None, scope.visibility_or(Visibility::All)), pick)?;
    let nodes = nodes.filter(move |node| node.as_ref().map_or(true, |node| scope.admits(node)));
    Ok(Nodes { nodes: call.list(nodes)?, freshness })
}

fn get_one(call: &mut Call, OneNode(scope): OneNode) -> Result<Nodes, Problem> {
    let name = &scope.name;
    let freshness = scope.check_news(call, |last| last.nodes)?;
    let found = match call.clients.controller.collect(Query::Nodes(Some(name.clone()), Visibility::All), pick) {
        Err(ClientError::Refused(refusal)) if refusal.cause == Cause::InvalidNodeName => Vec::new(),
        found => found?,
    };
    let node = found.into_iter().find(|node| node.spec.name == *name && scope.admits(node));
    let node = node.ok_or_else(|| super::absent("node", name))?;
    Ok(Nodes { nodes: call.list([Ok(node)].into_iter())?, freshness })
}

#[derive(Default)]
pub struct Nodes {
    nodes: Stream<NodeView>,
    freshness: Freshness,
}

impl Nodes {
    /// Those that a command has chosen.
    pub fn of(call: &mut Call, nodes: Vec<NodeView>) -> Result<Self, Problem> {
        if nodes.is_empty() {
            call.warn("No nodes to dump");
        }
        Ok(Self { nodes: call.list(nodes.into_iter().map(Ok))?, freshness: Freshness::ask(call)? })
    }
}

object!(shows Nodes, "openapi_nodes_resp", "Nodes.", |t: &mut Table<Nodes>| {
    t.shows_part("nodes", "The nodes, in host order", |it| &it.nodes).required();
    t.shows("last_update", "The time of this answer", |it| it.freshness.last_update()).required();
});

words!(CertificateFlag: TOKEN_SET);

object!(shows NodeView, "node", "A node. Memory and disk are in megabytes.", |t| {
    machine(t);
    shape(t);
    labels(t);
    state(t);
    allocation(t);
    absent(t);
});

fn machine(t: &mut Table<NodeView>) {
    t.shows_part("name", "Its name", |it| &it.spec.name);
    t.shows_part("address", "Where its daemon is reached", |it| &it.spec.address);
    t.shows_part("hostname", "The name of its host", |it| &it.spec.host_name);
    t.shows("port", "The port of its daemon", |it| it.spec.port);
    t.shows("architecture", "The kind of processor", |it| Some(it.machine.as_ref()?.architecture.clone()));
    t.shows("operating_system", "The kernel", |it| Some(it.machine.as_ref()?.operating_system.clone()));
    t.shows("version", "The Slurm release that its daemon matches", |it| it.machine.as_ref().map(|_| SLURM_VERSION));
    t.shows("boot_time", "When it booted", |it| Amount::time(it.machine.as_ref().map(|it| it.booted)));
    t.shows("slurmd_start_time", "When its daemon started", |it| {
        Amount::time(it.machine.as_ref().map(|it| it.daemon_started))
    });
    t.shows("cpu_load", "The load average, in hundredths", |it| it.load.map(|load| load.cpu));
    t.shows("free_mem", "The memory that is not in use", |it| Amount::from(it.load.map(|load| load.free_memory.0)));
    t.shows("energy", "The power that it draws", |it| it.load.and_then(|load| load.power).unwrap_or_default());
}

fn shape(t: &mut Table<NodeView>) {
    t.shows("boards", "Its boards", |it| it.spec.boards);
    t.shows("sockets", "The sockets on all boards", |it| it.spec.sockets);
    t.shows("cores", "The cores in a socket", |it| it.spec.cores_per_socket);
    t.shows("threads", "The threads in a core", |it| it.spec.threads_per_core);
    t.shows("cpus", "Its CPUs", |it| it.spec.cpus);
    t.shows("effective_cpus", "Those that jobs can have", |it| it.spec.effective_cpus());
    t.shows("real_memory", "Its memory", |it| it.spec.memory.0);
    t.shows("temporary_disk", "The size of its TmpFS", |it| capped(it.spec.tmp_disk.0));
    t.shows("specialized_cores", "How many cores are kept for the system", |it| it.spec.specialised_cores());
    t.shows("specialized_cpus", "Their CPUs", |it| it.spec.specialised_list());
    t.shows("specialized_memory", "The memory that is kept for the system", |it| it.spec.specialised_memory.0);
    t.shows("gres", "Its generic resources", NodeView::gres_text);
    t.shows("res_cores_per_gpu", "How many cores are kept for each GPU", |it| it.spec.restricted_cores_per_gpu)
        .since(V41);
    t.shows("gpu_spec", "Which cores those are", |it| it.spec.cores_kept_for_gpus().without_strides()).since(V41);
    t.shows("tres", "Its trackable resources", |it| it.configured_tres.to_string());
}

fn labels(t: &mut Table<NodeView>) {
    t.shows_part("partitions", "The partitions that it is in", |it| &it.partitions);
    t.shows_part("features", "The features that can be active", |it| &it.spec.features);
    t.shows_part("active_features", "The features that count now", |it| &it.active_features);
    t.shows("weight", "Lighter nodes are used first", |it| it.spec.weight);
    t.shows_part("topology", "Its places, if it names them itself", |it| &it.spec.topology).since(V43);
    t.shows_part("comment", "A note", |it| &it.status.comment);
    t.shows_part("extra", "Any text", |it| &it.status.extra);
    t.shows_part("instance_id", "The cloud's name for the machine", |it| &it.status.instance_id);
    t.shows_part("instance_type", "The cloud's kind of machine", |it| &it.status.instance_type);
}

fn state(t: &mut Table<NodeView>) {
    t.shows("state", "Its base state, then its flags", |it| node_state::words_of(it.state()));
    t.shows("reason", "Why it is out of service", |it| Some(it.status.reason.as_ref()?.text.clone()));
    t.shows("reason_changed_at", "Since when", |it| Amount::time(it.status.reason.as_ref().map(|it| it.at)));
    t.shows("reason_set_by_user", "Who gave the reason", |it| Some(user_name(it.status.reason.as_ref()?.by)));
    t.shows("next_state_after_reboot", "INVALID if none", |it| vec![node_state::after_reboot(it.status.reboot)]);
    t.shows("resume_after", "When it goes back in service", |it| Amount::time(it.status.resume_at));
    t.shows_part("reservation", "A reservation that has it now", |it| &it.reservation);
}

fn allocation(t: &mut Table<NodeView>) {
    t.shows("alloc_cpus", "The CPUs that jobs hold", |it| it.allocated_cpus);
    t.shows("alloc_idle_cpus", "The other CPUs", |it| it.spec.cpus.saturating_sub(it.allocated_cpus));
    t.shows("alloc_memory", "The memory that jobs hold", |it| it.allocated_memory.0);
    t.shows("gres_used", "The generic resources that jobs hold", NodeView::gres_used_text);
    t.shows("tres_used", "The trackable resources that jobs hold", |it| it.allocated_tres.to_string());
    t.shows("owner", "The user who has it alone", |it| it.owner.map(user_name));
    t.shows("last_busy", "When it last had a job", |it| Amount::time(it.last_busy));
}

fn absent(t: &mut Table<NodeView>) {
    t.shows("gres_drained", "Always N/A", |_| "N/A");
    t.shows_blank::<f64>("tres_weighted", "Always 0");
    t.shows_blank::<u32>("cpu_binding", "Always 0");
    t.shows("tls_cert_last_renewal", "Always 0", |_| Amount::Is(0_u64)).since(V43);
    t.shows_blank::<Vec<CertificateFlag>>("cert_flags", "Always empty").since(V43);
    t.shows("mcs_label", "The label of the jobs that have it to themselves", |it| it.mcs_label.clone());
    for name in ["burstbuffer_network_address", "cluster_name"] {
        t.shows_blank::<String>(name, "Always empty");
    }
    for name in ["external_sensors", "power"] {
        t.shows_blank::<NoParameters>(name, "Always empty");
    }
}

object!(shows Power, "acct_gather_energy", "The power that a node draws.", |t: &mut Table<Power>| {
    t.shows("average_watts", "The mean since its daemon started", |it| it.average);
    t.shows("current_watts", "The last reading", |it| Amount::Is(it.current));
    for name in ["base_consumed_energy", "consumed_energy", "previous_consumed_energy", "last_collected"] {
        t.shows_blank::<u64>(name, "Always 0");
    }
});
