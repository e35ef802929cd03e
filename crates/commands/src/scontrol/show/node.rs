//! `show node`. Nodes that are named come in the order of their naming.

use std::collections::HashMap;

use sluice_model::grammar::HostList;
use sluice_model::message::NodeView;
use sluice_model::{Cause, SLURM_VERSION, Uid};
use sluice_rest::slurm::cluster::nodes::Nodes;

use super::record::{NULL, Record};
use super::{Style, visibility};
use crate::console::{self, Failure};
use crate::getopt::Value;
use crate::scontrol::session::{Session, is_refusal};

pub fn show(session: &mut Session, names: Option<&Value>) -> Result<(), Failure> {
    let unparsable = |names| Failure::plain(format_args!("unable to parse node list {names}"));
    let listed = names.filter(|names| !names.contains('{'));
    let listed = listed.map(|names| names.parse::<HostList>().map_err(|_| unparsable(names))).transpose()?;
    let visibility = visibility(session, names);
    let mut answer = session.nodes(names.map(|names| &**names), visibility)?;
    let lacks_some = listed.is_some() && answer.as_ref().is_err_and(|error| is_refusal(error, Cause::InvalidNodeName));
    if lacks_some {
        answer = session.nodes(None, visibility)?;
    }
    let nodes = answer.map_err(|error| session.failed("slurm_load_node error", &error))?;
    let by_name: HashMap<_, _> = nodes.iter().map(|node| (node.spec.name.as_str(), node)).collect();
    // Where the controller took a name that is no node's, it was a node set's.
    let is_nodes =
        |list: &HostList| lacks_some || nodes.is_empty() || list.iter().all(|name| by_name.contains_key(&*name));

    let (style, usual_port) = (Style::new(&session.options), session.cluster()?.0.slurmd_port);
    let shows_future = session.options.future;
    let is_shown = |node: &&NodeView| shows_future || !node.status.future;
    let listed = listed.filter(is_nodes);
    if let Some(structured) = session.options.structured {
        let named = |list: &HostList| list.iter().filter_map(|name| by_name.get(&*name).copied()).collect();
        let wanted: Vec<_> = listed.as_ref().map_or_else(|| nodes.iter().collect(), named);
        let shown = wanted.into_iter().filter(is_shown).cloned().collect();
        return session.print(structured, |call| Nodes::of(call, shown));
    }
    let Some(listed) = listed else {
        if !nodes.iter().any(|node| is_shown(&node)) {
            return session.remark("No nodes in the system");
        }
        return nodes.iter().filter(is_shown).try_for_each(|node| record(node, &style, usual_port).print(session.out));
    };
    let mut outcome = Ok(());
    for name in listed.iter() {
        match by_name.get(&*name).copied().filter(is_shown) {
            Some(node) => record(node, &style, usual_port).print(session.out)?,
            None => outcome = session.not_found("Node", name),
        }
    }
    outcome
}

fn user(uid: Uid) -> String {
    console::user_name(uid).map_or_else(|| uid.to_string(), |name| name.to_string())
}

fn record(node: &NodeView, style: &Style, usual_port: u16) -> Record {
    let mut record = Record::new(style.layout);
    hardware(&mut record, node, style, usual_port);
    state(&mut record, node, style);
    notes(&mut record, node, style);
    record.line_if_set("ReservationName", node.reservation.as_ref());
    record
}

fn hardware(record: &mut Record, node: &NodeView, style: &Style, usual_port: u16) {
    let (spec, machine) = (&node.spec, node.machine.as_deref());
    record.pair("NodeName", &spec.name).pair_if_set("Arch", machine.map(|machine| &machine.architecture));
    record.pair("CoresPerSocket", spec.cores_per_socket).blank();
    record
        .line()
        .pair("CPUAlloc", node.allocated_cpus)
        .pair("CPUEfctv", spec.effective_cpus())
        .pair("CPUTot", spec.cpus);
    let load = node.load.map_or(0, |load| load.cpu);
    record.pair("CPULoad", format_args!("{}.{:02}", load / 100, load % 100));
    record.line().list_or("AvailableFeatures", &spec.features, NULL);
    record.line().list_or("ActiveFeatures", &node.active_features, NULL);
    record.line().pair_or("Gres", node.gres_text(), NULL).line_if_set("GresDrain", style.details.then_some("N/A"));
    record.line_if_set("GresUsed", node.gres_used_text().filter(|_| style.details));
    record.line().pair("NodeAddr", &spec.address).pair("NodeHostName", &spec.host_name);
    record.pair_if_set("Port", Some(spec.port).filter(|&port| port != usual_port));
    if let Some(machine) = machine {
        record.pair("Version", SLURM_VERSION).line().pair("OS", &machine.operating_system);
    }
    record.blank().line().pair("RealMemory", spec.memory.0).pair("AllocMem", node.allocated_memory.0);
    record.pair_or("FreeMem", node.load.map(|load| load.free_memory.0), "N/A");
    record.pair("Sockets", spec.sockets).pair("Boards", spec.boards);
    let (has_cores, memory) = (!spec.specialised_cpus.is_empty(), spec.specialised_memory.0);
    if has_cores || memory > 0 {
        record.line();
        if has_cores {
            record.pair("CoreSpecCount", spec.specialised_cores()).pair("CPUSpecList", spec.specialised_list());
        }
        if memory > 0 {
            record.pair("MemSpecLimit", memory)
        } else {
            record.blank()
        };
    }
}

fn state(record: &mut Record, node: &NodeView, style: &Style) {
    let (spec, machine) = (&node.spec, node.machine.as_deref());
    record.line().pair("State", node.state()).pair("ThreadsPerCore", spec.threads_per_core);
    record.pair("TmpDisk", spec.tmp_disk.0).pair("Weight", spec.weight);
    record.pair_or("Owner", node.owner.map(|uid| format!("{}({uid})", user(uid))), "N/A").pair_or(
        "MCS_label",
        node.mcs_label.as_ref(),
        "N/A",
    );
    record.line_if_set("NextState", node.status.reboot.and_then(|reboot| reboot.next_state()));
    if !node.partitions.is_empty() {
        record.line().pair("Partitions", node.partitions.join(",")).blank();
    }
    record.line().pair("BootTime", style.time(machine.map(|machine| machine.booted), "None"));
    record.pair("SlurmdStartTime", style.time(machine.map(|machine| machine.daemon_started), "None"));
    record.line().pair("LastBusyTime", style.time(node.last_busy, "Unknown"));
    record.pair("ResumeAfterTime", style.time(node.status.resume_at, "None"));
    record.line().pair("CfgTRES", &node.configured_tres);
    record.line().pair("AllocTRES", &node.allocated_tres);
    let power = node.load.and_then(|load| load.power).unwrap_or_default();
    record.line().pair("CurrentWatts", power.current).pair("AveWatts", power.average);
    record.line_if_set("Topology", spec.topology.as_ref());
}

fn notes(record: &mut Record, node: &NodeView, style: &Style) {
    let status = &node.status;
    if let Some(reason) = &status.reason {
        let stamp = format!(" [{}@{}]", user(reason.by), style.times.format(reason.at));
        record.line().text("Reason", &[&reason.text, stamp.as_bytes()].concat());
    }
    let lines: [&[_]; _] = [
        &[("Comment", &status.comment)],
        &[("Extra", &status.extra)],
        &[("InstanceId", &status.instance_id), ("InstanceType", &status.instance_type)],
    ];
    for pairs in lines.into_iter().filter(|pairs| pairs.iter().any(|(_, text)| text.is_some())) {
        record.line();
        for (key, text) in pairs.iter().filter_map(|(key, text)| Some((key, text.as_ref()?))) {
            record.text(key, text);
        }
    }
}
