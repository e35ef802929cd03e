//! From `NodeName` and `DownNodes` lines to one `NodeSpec` a node, in host order.

mod specialisation;

use sluice_model::grammar::{HostList, MAX_HOSTS, Megabytes, host_order};
use sluice_model::{InitialNodeState, Name, NodeSpec};

use crate::given::Given;
use crate::keys::{DownNodesKey, KeyName, NodeKey};
use crate::reader::Record;
use crate::report::{Report, excerpt};
use crate::{Config, Place, Settings, syntax};

pub(crate) const MAX_NODES: usize = MAX_HOSTS;
const MAX_CPUS: u64 = u16::MAX as u64;

pub fn define(records: Vec<Record<NodeKey>>, settings: &Settings, report: &mut Report) -> Vec<NodeSpec> {
    let mut defaults = Given::default();
    let mut nodes: Vec<(NodeSpec, Place)> = Vec::new();
    for mut record in records {
        record.given.report_inactive(report);
        record.given.inherit(&defaults);
        if record.is_default() {
            defaults = record.given;
        } else {
            let room = MAX_NODES - nodes.len();
            let defined = expand(&record, room, settings, report).unwrap_or_default();
            nodes.extend(defined.into_iter().map(|node| (node, record.place.clone())));
        }
    }
    nodes.sort_by(|(a, _), (b, _)| host_order(&a.name, &b.name));
    report_duplicates(&nodes, report);
    nodes.dedup_by(|(a, _), (b, _)| a.name == b.name);
    nodes.into_iter().map(|(node, _)| node).collect()
}

fn report_duplicates(nodes: &[(NodeSpec, Place)], report: &mut Report) {
    let repeats: Vec<_> = nodes.array_windows().filter(|[(a, _), (b, _)]| a.name == b.name).collect();
    for same_lines in repeats.chunk_by(|[a, b], [c, d]| (&a.1, &b.1) == (&c.1, &d.1)) {
        if let Some([(_, earlier), (_, place)]) = same_lines.first() {
            let names: HostList = same_lines.iter().map(|[(node, _), _]| &node.name).collect();
            report.fault(place, format!("node {names} is already defined at {earlier}; define each node once"));
        }
    }
}

/// A line with a bad value still defines its nodes, so that the partitions which list them raise no false alarm.
fn expand(record: &Record<NodeKey>, room: usize, settings: &Settings, report: &mut Report) -> Option<Vec<NodeSpec>> {
    let Record { name, place, given } = record;
    let names = match name.parse::<HostList>() {
        Ok(names) if names.is_empty() => Err("name at least one node".into()),
        Ok(names) if names.len() > room => Err(format!("the cluster exceeds the limit of {MAX_NODES} nodes")),
        Ok(names) if names.iter().any(|name| name.eq_ignore_ascii_case("ALL")) => {
            Err("ALL stands for every node; choose another name".into())
        }
        parsed => parsed.map_err(|error| error.to_string()),
    };
    let names = names.map_err(|cause| report.fault(place, format!("NodeName={}: {cause}", excerpt(name)))).ok()?;
    let template = template(record, settings, report);
    let host_names = one_each(given, NodeKey::NodeHostname, names.len(), hosts, report);
    let addresses = one_each(given, NodeKey::NodeAddr, names.len(), hosts, report);
    let ports = one_each(given, NodeKey::Port, names.len(), ports, report);
    let node = |(index, name): (usize, String)| {
        let name = Name::from(name);
        let host_name = nth_or_only(&host_names, index).unwrap_or(&name).clone();
        let address = nth_or_only(&addresses, index).unwrap_or(&host_name).clone();
        let port = nth_or_only(&ports, index).copied().unwrap_or(template.port);
        NodeSpec { name, host_name, address, port, ..template.clone() }
    };
    Some(names.iter().enumerate().map(node).collect())
}

fn nth_or_only<T>(values: &[T], index: usize) -> Option<&T> {
    values.get(index).or(values.first())
}

/// A key's values: one for each of `count` nodes, or one for them all, or none.
fn one_each<T>(
    given: &Given<NodeKey>,
    key: NodeKey,
    count: usize,
    parse: fn(&str, usize) -> Result<Vec<T>, String>,
    report: &mut Report,
) -> Vec<T> {
    let Some(entry) = given.entry(key) else { return Vec::new() };
    let values = parse(&entry.value, count + 1).and_then(|values| match values.len() {
        length if length == 1 || length == count => Ok(values),
        _ => Err(format!("give one for each of the line's {count} nodes, or one for them all")),
    });
    values.map_err(|cause| given.fault(key, cause, report)).unwrap_or_default()
}

fn hosts(text: &str, at_most: usize) -> Result<Vec<Name>, String> {
    let list = text.parse::<HostList>().map_err(|error| error.to_string())?;
    Ok(list.iter().take(at_most).map(Name::from).collect())
}

fn ports(text: &str, at_most: usize) -> Result<Vec<u16>, String> {
    let port = |number| u16::try_from(number).ok().filter(|&port| port > 0);
    syntax::ranges(&text.replace(['[', ']'], ""))
        .and_then(|ranges| ranges.into_iter().flatten().take(at_most).map(port).collect())
        .ok_or_else(|| "expected ports from 1 to 65535, such as 7001 or [7001-7004]".into())
}

/// What the nodes of one line have in common.
fn template(record: &Record<NodeKey>, settings: &Settings, report: &mut Report) -> NodeSpec {
    let given = &record.given;
    let mut node = NodeSpec {
        memory: Megabytes(given.number(NodeKey::RealMemory)),
        tmp_disk: Megabytes(given.number(NodeKey::TmpDisk)),
        weight: given.number(NodeKey::Weight),
        topology: given.get::<String>(NodeKey::Topology).map(Name::from),
        features: syntax::items(given.text(NodeKey::Features)).map(Name::from).collect(),
        gres: settings.gres.of_node(given, report),
        restricted_cores_per_gpu: given.number(NodeKey::RestrictedCoresPerGPU),
        initial_state: initial_state(given.text(NodeKey::State)),
        reason: given.get::<String>(NodeKey::Reason).map(Name::from),
        ..NodeSpec::new(Name::default(), settings.slurmd_port)
    };
    set_processors(&mut node, record, report);
    specialisation::specialise(&mut node, record, settings.specialisation_order, report);
    node
}

/// Slurm's rules: the sockets follow from the CPUs if only those are given, and otherwise the topology has the say.
fn set_processors(node: &mut NodeSpec, record: &Record<NodeKey>, report: &mut Report) {
    let Record { place, given, .. } = record;
    let mut count = |key: NodeKey| {
        let count = given.get::<u64>(key)?;
        if count == 0 {
            report.warn(place, format!("{}=0 is raised to 1", key.key().name));
        }
        Some(count.max(1))
    };
    let [mut boards, cores, threads] =
        [NodeKey::Boards, NodeKey::CoresPerSocket, NodeKey::ThreadsPerCore].map(|key| count(key).unwrap_or(1));
    let [cpus, sockets, per_board] = [NodeKey::CPUs, NodeKey::Sockets, NodeKey::SocketsPerBoard].map(count);
    let per_socket = cores * threads;
    let implied = cpus.filter(|cpus| cpus.is_multiple_of(per_socket)).map(|cpus| cpus / per_socket);
    if sockets.zip(per_board).is_some_and(|(sockets, per_board)| sockets != per_board * boards) {
        report.warn(place, "Sockets is ignored, because SocketsPerBoard is given; keep one of them".into());
    }
    let sockets = per_board.map(|per_board| per_board * boards).or(sockets).or(implied).unwrap_or(boards);
    if sockets < boards {
        report.warn(place, "Boards is lowered to 1, because there are fewer sockets than boards".into());
        boards = 1;
    }
    let all_threads = sockets.saturating_mul(per_socket);
    if all_threads > MAX_CPUS {
        return report.fault(place, format!("sockets, cores and threads multiply to more than {MAX_CPUS} CPUs"));
    }
    let fitting = cpus.filter(|cpus| [sockets, sockets * cores, all_threads].contains(cpus));
    if let Some(cpus) = cpus.filter(|_| fitting.is_none()) {
        let topology = format!("Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads}");
        report.warn(place, format!("CPUs={cpus} does not match {topology}, so it becomes {all_threads}"));
    }
    [node.cpus, node.boards, node.sockets, node.cores_per_socket, node.threads_per_core] =
        [fitting.unwrap_or(all_threads), boards, sockets, cores, threads].map(|count| count as u32);
}

fn initial_state(name: &str) -> InitialNodeState {
    match name {
        "DOWN" => InitialNodeState::Down,
        "DRAIN" => InitialNodeState::Drain,
        "FAIL" => InitialNodeState::Fail,
        "FUTURE" => InitialNodeState::Future,
        "CLOUD" => InitialNodeState::Cloud,
        _ => InitialNodeState::Unknown,
    }
}

pub fn mark_down(config: &mut Config, record: &Record<DownNodesKey>, report: &mut Report) {
    let selection = match config.select(&record.name) {
        Ok(selection) => selection,
        Err(error) => return report.fault(&record.place, format!("DownNodes: {error}")),
    };
    // A retired node often lingers here, and Slurm starts all the same.
    if !selection.undefined.is_empty() {
        report.warn(&record.place, format!("DownNodes lists {}, which no NodeName line defines", selection.undefined));
    }
    let reason = Name::from(record.given.text(DownNodesKey::Reason));
    for index in selection.indexes {
        let node = &mut config.nodes[index];
        node.initial_state = initial_state(record.given.text(DownNodesKey::State));
        node.reason = Some(reason.clone());
    }
}
