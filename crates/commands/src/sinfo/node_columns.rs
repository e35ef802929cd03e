//! Every field of `sinfo`. Those of a feature that is not built say what Slurm says when the feature is not in use.

use sluice_model::derived::{BaseState, NodeFlags, NodeState};
use sluice_model::grammar::{HostList, TimeLimit};
use sluice_model::message::NodeView;
use sluice_model::{NodeReason, PartitionState};

use super::rows::Row;
use crate::columns::Splits::{Always, WhenExact};
use crate::columns::{Catalog, Cell, Column, Key, Units, column, field};
use crate::getopt::VERSION;

pub const CATALOG: Catalog<Row> = Catalog {
    columns: COLUMNS,
    all: "%a|%b|%c|%d|%e|%f|%g|%h|%i|%l|%m|%n|%o|%p|%r|%s|%t|%u|%v|%w|%z|\
          %A |%B |%C |%D |%E |%F |%G |%H |%I |%L |%M |%N |%O |%P |%R |%S |%T |%U |%V |%X |%Y |%Z ",
};

/// A number that each node has, which the nodes of one row need not agree in.
macro_rules! amount {
    ($letter:literal, $names:literal, $heading:literal, $spell:ident, $of:expr) => {
        column($letter, $names, $heading, |r: &Row| $spell(r, $of).into())
            .sorted_by(|r| Key::of(range(r, $of).0))
            .splits(WhenExact)
    };
}

#[rustfmt::skip]
const COLUMNS: &[Column<Row>] = &[
    field("AllocMem", "ALLOCMEM", |r: &Row| range(r, |n| n.allocated_memory.0).0.into()).splits(Always),
    column(b'S', "AllocNodes", "ALLOCNODES", alloc_nodes).splits(Always),
    column(b'a', "Available", "AVAIL", availability).splits(Always),
    column(b'V', "Cluster", "CLUSTER", |_| Cell::NOT_APPLICABLE),
    field("Comment", "COMMENT", |r: &Row| r.first().and_then(|n| n.status.comment.as_ref()).into()).splits(Always),
    amount!(b'Y', "Cores", "CORES", least_count, |n| n.spec.cores_per_socket.into()),
    amount!(b'c', "CPUs", "CPUS", least_count, |n| n.spec.cpus.into()),
    amount!(b'O', "CPUsLoad", "CPU_LOAD", load_span, |n| n.load.map_or(0, |load| load.cpu.into())),
    column(b'C', "CPUsState", "CPUS(A/I/O/T)", |r| with_total(cpus_by_use(r))).sorted_by(|r| tally_rank(cpus_by_use(r))),
    column(b'L', "DefaultTime", "DEFAULTTIME", |r: &Row| r.partition.default_time.map_or("n/a".into(), time_limit))
        .sorted_by(|r| Key::of(Cell::Limit(r.partition.default_time.unwrap_or_default()))).splits(Always),
    amount!(b'd', "Disk", "TMP_DISK", least, |n| n.spec.tmp_disk.0),
    field("Extra", "EXTRA", |r: &Row| r.first().and_then(|n| n.status.extra.as_ref()).into()).splits(Always),
    column(b'f', "Features", "AVAIL_FEATURES", |r: &Row| r.first().map(|n| Cell::list(&n.spec.features, "(null)")).into()).splits(Always),
    column(b'b', "features_act", "ACTIVE_FEATURES", |r: &Row| r.first().map(|n| Cell::list(&n.active_features, "(null)")).into()).splits(Always),
    amount!(b'e', "FreeMem", "FREE_MEM", memory_span, |n| n.load.map_or(UNREPORTED, |load| load.free_memory.0)),
    column(b'G', "Gres", "GRES", |r: &Row| r.first().and_then(|n| n.gres_text()).into()).splits(Always),
    field("GresUsed", "GRES_USED", |r: &Row| r.first().and_then(|n| n.gres_used_text()).into()).splits(Always),
    column(b'g', "Groups", "GROUPS", |r: &Row| Cell::list(&r.partition.allow_groups, "all")).splits(Always),
    column(b'B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", |r: &Row| Cell::or(r.partition.max_cpus_per_node, "UNLIMITED"))
        .sorted_by(|r| Key::of(r.partition.max_cpus_per_node.unwrap_or(u32::MAX))).splits(Always),
    amount!(b'm', "Memory", "MEMORY", least, |n| n.spec.memory.0),
    column(b'o', "NodeAddr", "NODE_ADDR", |r| address(r).into()).of_hosts().sorted_by(|r| Key::host(address(r))).splits(Always),
    column(b'A', "NodeAI", "NODES(A/I)", allocated_and_idle).sorted_by(|r| tally_rank(nodes_by_use(r))),
    column(b'F', "NodeAIOT", "NODES(A/I/O/T)", |r| with_total(nodes_by_use(r))).sorted_by(|r| tally_rank(nodes_by_use(r))),
    column(b'n', "NodeHost", "HOSTNAMES", |r| host_name(r).into()).of_hosts().sorted_by(|r| Key::host(host_name(r))).splits(Always),
    column(b'N', "NodeList", "NODELIST", node_list).of_hosts().sorted_by(|r| Key::of(r.first_position().unwrap_or(u64::MAX))),
    column(b'D', "Nodes", "NODES", |r| (r.nodes().len() as u64).into()),
    column(b'h', "OverSubscribe", "OVERSUBSCRIBE", |r: &Row| Cell::shown(r.partition.over_subscribe)).splits(Always),
    column(b'P', "Partition", "PARTITION", partition).sorted_by(|r| Key::of(&r.partition.name)).splits(Always),
    column(b'R', "PartitionName", "PARTITION", |r: &Row| (&r.partition.name).into()).splits(Always),
    // What `--sort=#P` sorts by.
    field("PartitionOrder", "PARTITION_ORDER", |r: &Row| r.place.into()).splits(Always),
    field("Port", "PORT", |r: &Row| r.first().map_or(0, |n| n.spec.port).into()).splits(WhenExact),
    column(b'M', "PreemptMode", "PREEMPT_MODE", |r: &Row| r.partition.preempt_mode.unwrap_or_default().to_string().into()).splits(Always),
    column(b'I', "PriorityJobFactor", "PRIO_JOB_FACTOR", |r: &Row| r.partition.priority_job_factor.into()).splits(Always),
    column(b'p', "PriorityTier Priority", "PRIO_TIER", |r: &Row| r.partition.priority_tier.into()).splits(Always),
    column(b'E', "Reason", "REASON", |r| Cell::or(reason(r).map(|reason| &reason.text), "none"))
        .sorted_by(|r| Key::of(Cell::or(reason(r).map(|reason| &reason.text), ""))).splits(Always),
    column(b'i', "Reservation", "RESERVATION", |r: &Row| Cell::or(r.first().and_then(|n| n.reservation.as_ref()), "")).splits(Always),
    column(b'r', "Root", "ROOT", |r: &Row| if r.partition.root_only { "yes" } else { "no" }.into()).splits(Always),
    column(b's', "Size", "JOB_SIZE", job_size)
        .sorted_by(|r| Key::Numbers(r.partition.max_nodes.unwrap_or(u32::MAX).into(), r.partition.min_nodes.into(), 0)).splits(Always),
    amount!(b'X', "Sockets", "SOCKETS", least_count, |n| n.spec.sockets.into()),
    column(b'z', "SocketCoreThread", "S:C:T", |r| SHAPE.map(|of| least_count(r, of)).join(":").into())
        .sorted_by(|r| tally_rank(SHAPE.map(|of| range(r, of).0))).splits(WhenExact),
    column(b't', "StateCompact", "STATE", |r| state(r, |state| state.short().to_string())).sorted_by(state_rank).splits(Always),
    field("StateComplete", "STATECOMPLETE", |r| state(r, NodeState::complete)).sorted_by(state_rank).splits(Always),
    column(b'T', "StateLong", "STATE", |r| state(r, |state| state.long().to_string())).sorted_by(state_rank).splits(Always),
    amount!(b'Z', "Threads", "THREADS", least_count, |n| n.spec.threads_per_core.into()),
    column(b'l', "Time", "TIMELIMIT", |r: &Row| time_limit(r.partition.max_time)).sorted_by(|r| Key::of(Cell::Limit(r.partition.max_time))).splits(Always),
    column(b'H', "TimeStamp", "TIMESTAMP", |r| Cell::or(reason(r).map(|reason| reason.at), "Unknown")).splits(Always),
    column(b'u', "User", "USER", |r| Cell::or(reason(r).map(|reason| r.user_name(reason.by).to_string()), "Unknown")).splits(Always),
    column(b'U', "UserLong", "USER", user_with_id).splits(Always),
    column(b'v', "Version", "VERSION", version).splits(WhenExact),
    amount!(b'w', "Weight", "WEIGHT", least, |n| n.spec.weight.into()),
];

type Amount = fn(&NodeView) -> u64;

/// Above any amount that a node reports, which is where Slurm puts it in a range.
const UNREPORTED: u64 = u64::MAX;

const SHAPE: [Amount; 3] =
    [|n| n.spec.sockets.into(), |n| n.spec.cores_per_socket.into(), |n| n.spec.threads_per_core.into()];

fn range(row: &Row, of: Amount) -> (u64, u64) {
    let amounts = row.nodes().map(of).map(|amount| (amount, amount));
    amounts.reduce(|(least, most), (amount, _)| (least.min(amount), most.max(amount))).unwrap_or_default()
}

/// `4000`, or `4000+` if some nodes have more.
fn least(row: &Row, of: Amount) -> String {
    at_least(range(row, of), |amount| amount.to_string())
}

fn least_count(row: &Row, of: Amount) -> String {
    at_least(range(row, of), |amount| count(row, amount))
}

fn at_least((least, most): (u64, u64), spell: impl Fn(u64) -> String) -> String {
    spell(least) + if most > least { "+" } else { "" }
}

/// `2K` for 2048, unless `--noconvert` is given.
fn count(row: &Row, count: u64) -> String {
    match (count / 1024, count % 1024, row.units()) {
        (whole @ 1.., 0, Units::Converted) => format!("{whole}K"),
        (whole @ 1.., 512, Units::Converted) => format!("{whole}.50K"),
        _ => count.to_string(),
    }
}

fn span((least, most): (u64, u64), spell: impl Fn(u64) -> String) -> String {
    if least == most { spell(least) } else { format!("{}-{}", spell(least), spell(most)) }
}

fn load_span(row: &Row, of: Amount) -> String {
    span(range(row, of), |hundredths| format!("{}.{:02}", hundredths / 100, hundredths % 100))
}

fn memory_span(row: &Row, of: Amount) -> String {
    span(range(row, of), |size| if size == UNREPORTED { "N/A".into() } else { size.to_string() })
}

/// Allocated, idle and other.
type Tally = [u64; 3];

fn is_out_of_service(state: NodeState) -> bool {
    state.base == BaseState::Down || state.flags.contains(NodeFlags::DRAIN)
}

pub fn cpus_by_use(row: &Row) -> Tally {
    row.nodes().fold([0; 3], |[allocated, idle, other], node| {
        let allocated = allocated + u64::from(node.allocated_cpus);
        let rest = u64::from(node.spec.cpus.saturating_sub(node.allocated_cpus));
        if is_out_of_service(node.state()) { [allocated, idle, other + rest] } else { [allocated, idle + rest, other] }
    })
}

pub fn nodes_by_use(row: &Row) -> Tally {
    row.nodes().map(NodeView::state).fold([0; 3], |[allocated, idle, other], state| match state {
        _ if state.is_busy() => [allocated + 1, idle, other],
        _ if is_out_of_service(state) => [allocated, idle, other + 1],
        _ => [allocated, idle + 1, other],
    })
}

fn with_total([allocated, idle, other]: Tally) -> Cell<'static> {
    format!("{allocated}/{idle}/{other}/{}", allocated + idle + other).into()
}

fn allocated_and_idle(row: &Row) -> Cell<'_> {
    let [allocated, idle, _] = nodes_by_use(row);
    format!("{allocated}/{idle}").into()
}

fn tally_rank(counts: [u64; 3]) -> Key<'static> {
    let [first, second, third] = counts.map(u64::cast_signed);
    Key::Numbers(first, second, third)
}

fn state(row: &Row, spell: fn(NodeState) -> String) -> Cell<'static> {
    Cell::or(row.state().map(spell), "n/a")
}

fn state_rank(row: &Row) -> Key<'_> {
    row.state().map_or(Key::Numbers(-1, 0, 0), |state| Key::Numbers(state.flags.bits().into(), state.base as i64, 0))
}

fn node_list(row: &Row) -> Cell<'_> {
    match row.first() {
        Some(only) if row.nodes().len() == 1 => (&only.spec.name).into(),
        _ => Cell::shown(row.nodes().map(|node| &node.spec.name).collect::<HostList>()),
    }
}

fn address(row: &Row) -> &str {
    row.first().map_or("", |node| &node.spec.address)
}

fn host_name(row: &Row) -> &str {
    row.first().map_or("", |node| &node.spec.host_name)
}

fn reason(row: &Row) -> Option<&NodeReason> {
    row.first()?.status.reason.as_ref()
}

fn user_with_id(row: &Row) -> Cell<'_> {
    Cell::or(reason(row).map(|reason| format!("{}({})", row.user_name(reason.by), reason.by)), "Unknown")
}

fn version(row: &Row) -> Cell<'_> {
    let has_registered = row.first().is_some_and(|node| node.machine.is_some());
    Cell::or(VERSION.strip_prefix("slurm ").filter(|_| has_registered), "N/A")
}

fn partition(row: &Row) -> Cell<'_> {
    let name = &row.partition.name;
    if row.partition.is_default { format!("{name}*").into() } else { name.into() }
}

fn availability(row: &Row) -> Cell<'_> {
    match row.partition.state {
        PartitionState::Up => "up",
        PartitionState::Down => "down",
        PartitionState::Drain => "drain",
        PartitionState::Inactive => "inactive",
    }
    .into()
}

fn alloc_nodes(row: &Row) -> Cell<'_> {
    match row.partition.alloc_nodes.as_slice() {
        [] => "all".into(),
        hosts => Cell::shown(hosts.iter().collect::<HostList>()),
    }
}

fn time_limit(limit: TimeLimit) -> Cell<'static> {
    if limit == TimeLimit::Unlimited { "infinite".into() } else { Cell::shown(limit) }
}

fn job_size(row: &Row) -> Cell<'_> {
    let least = u64::from(row.partition.min_nodes.max(1));
    match row.partition.max_nodes.map(u64::from) {
        None => format!("{}-infinite", count(row, least)),
        Some(most) => span((least.min(most), most), |nodes| count(row, nodes)),
    }
    .into()
}
