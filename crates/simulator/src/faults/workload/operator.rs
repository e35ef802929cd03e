//! `scontrol` of nodes, partitions, reservations and the daemons.

use std::time::Duration;

use sluice_model::message::{Change, ClaimRequest, NodeEdit, NodeStateEdit, ShutdownScope, Tuning, Visibility};
use sluice_model::{
    AfterReboot, Claim, EditOperator, Length, ListEdit, Name, NodeStatus, PartitionEdit, RebootRequest,
    ReservationFlags, ReservationRequest, SparedList,
};

use crate::faults::{Draw, site};
use crate::{World, caller};

type Invention = fn(&mut Draw, &World) -> Change;

/// Each with its weight.
const CHANGES: &[(u32, Invention)] = &[
    (7, mend_node),
    (5, |draw, _| Change::UpdateNodes(node(draw), set_state(draw))),
    (4, |draw, _| Change::UpdateNodes(node(draw), (0..2).map(|_| draw.pick(NODE_EDITS)(draw)).collect())),
    (3, create_or_delete_partition),
    (2, |draw, _| Change::UpdatePartition(draw.word("side new").into(), vec![partition_edit(draw.word(PARTITION))])),
    (5, |draw, _| Change::CreateReservation(reservation(draw).into())),
    (3, |draw, _| Change::UpdateReservation(amendment(draw).into())),
    (2, |draw, _| Change::DeleteReservation(draw.reservation.clone())),
    (1, |_, _| Change::CreateNodes("NodeName=c1 CPUs=2 RealMemory=500 State=FUTURE".into())),
    (2, |draw, world| {
        Change::DeleteNodes(draw.word(if site::may_remove_nodes(world) { "c1 d1" } else { "c1" }).into())
    }),
    (1, |_, _| Change::ClaimNode(claim().into())),
    (1, |draw, _| Change::TuneNodes(node(draw), Tuning::LogLevel(5))),
    (2, |draw, _| {
        draw.pick(&[Change::TakeJobId, Change::Tune(Tuning::Dampening(2)), Change::Shutdown(ShutdownScope::Controller)])
    }),
];

const NODE_EDITS: &[fn(&mut Draw) -> NodeEdit] = &[
    |draw| NodeEdit::AvailableFeatures(draw.names("big big,new")),
    |draw| NodeEdit::ActiveFeatures(draw.sometimes(2, |draw| draw.names("big")).unwrap_or_default()),
    |draw| NodeEdit::Weight(draw.number(1..=9)),
    |_| NodeEdit::Comment(Some("text".into())),
    |_| NodeEdit::Extra(Some("text".into())),
    |_| NodeEdit::InstanceId(Some("i-1".into())),
    |_| NodeEdit::InstanceType(Some("large".into())),
    |draw| NodeEdit::Addresses(draw.parsed("elsewhere")),
    |draw| NodeEdit::HostNames(draw.parsed("elsewhere")),
    |draw| NodeEdit::Topology(draw.word("default:a default:b").into()),
    |_| NodeEdit::Gres(Vec::new()),
];

const PARTITION: &str =
    "State=DOWN State=DRAIN State=UP MaxTime=2 MaxNodes=2 Nodes=n[1-3] PriorityTier=3 OverSubscribe=FORCE:2";

const EXTENTS: &[fn(&mut ReservationRequest, &mut Draw)] = &[
    |it, draw| it.node_count = Some(draw.number(1..=2)),
    |it, draw| it.nodes = Some(ListEdit::parse_list(EditOperator::Set, draw.word("n1 n[2-3] n4 ALL"))),
    |it, _| (it.core_count, it.node_count) = (Some(3), Some(2)),
    |it, _| it.tres = Some("cpu=1,gres/gpu=1".into()),
    |it, _| it.partition = Some("side".into()),
    |it, _| (it.licences, it.set_flags) = (Some("solver:1".into()), ReservationFlags::ANY_NODES),
];
const FLAGS: &str = "IGNORE_JOBS IGNORE_JOBS IGNORE_JOBS MAINT FLEX OVERLAP MAGNETIC REPLACE REPLACE_DOWN HOURLY \
    PURGE_COMP NO_HOLD_JOBS_AFTER_END";

pub(super) fn invent(draw: &mut Draw, world: &World) -> Change {
    let changes: Vec<_> = CHANGES.iter().flat_map(|(weight, make)| (0..*weight).map(|_| *make)).collect();
    draw.pick(&changes)(draw, world)
}

fn node(draw: &mut Draw) -> Name {
    draw.word("n1 n2 n3 n4 n1 n2 n3 n4 f1").into()
}

fn node_that(draw: &mut Draw, world: &World, suits: fn(&NodeStatus) -> bool) -> Option<Name> {
    let views = world.cluster().list_nodes(&caller(0), None, Visibility::All).into_iter().flatten();
    draw.choose(&views.filter(|view| suits(&view.status)).map(|view| view.spec.name.clone()).collect::<Vec<_>>())
}

/// Without this, faults would soon leave no node in service.
fn mend_node(draw: &mut Draw, world: &World) -> Change {
    let name = node_that(draw, world, |it| it.down.is_some() || it.drain.is_some()).unwrap_or_else(|| node(draw));
    Change::UpdateNodes(name, vec![NodeEdit::State(draw.pick(&[NodeStateEdit::Resume, NodeStateEdit::Idle]))])
}

pub(super) fn of_power(draw: &mut Draw, world: &World) -> Change {
    use NodeStateEdit::{CancelReboot, PowerDown, PowerDownAsap, PowerDownForce, PowerUp};
    let awaiting_reboot = node_that(draw, world, |it| it.reboot.is_some_and(|reboot| reboot.issued.is_none()));
    let (name, state) = match (draw.number(0..=9), awaiting_reboot) {
        (0..5, Some(name)) => (name, CancelReboot),
        (0..4, _) => return Change::RebootNodes(draw.word("n1 n[2-3] ALL").into(), reboot(draw)),
        (4, _) => return spare(draw),
        _ => (node(draw), draw.pick(&[PowerUp, PowerDown, PowerDownAsap, PowerDownForce])),
    };
    Change::UpdateNodes(name, vec![NodeEdit::State(state)])
}

fn create_or_delete_partition(draw: &mut Draw, world: &World) -> Change {
    let partitions = world.cluster().list_partitions(&caller(0), Visibility::All).unwrap_or_default();
    match partitions.iter().any(|view| *view.partition.name == *"new") {
        true => Change::DeletePartition(draw.word("new new new side").into()),
        false => Change::CreatePartition("new".into(), vec![partition_edit(draw.word("Nodes=n[1-3] Nodes=ALL"))]),
    }
}

fn set_state(draw: &mut Draw) -> Vec<NodeEdit> {
    use NodeStateEdit::{Down, Drain, Fail, Future, NotResponding, Undrain};
    let state = draw.pick(&[Down, Down, Drain, Fail, Future, Undrain, NotResponding]);
    let mut edits = vec![NodeEdit::State(state)];
    if matches!(state, Down | Drain | Fail) {
        edits.push(NodeEdit::Reason("test".into()));
        edits.extend(draw.sometimes(2, |draw| NodeEdit::ResumeAfter(Some(draw.seconds(1..=60)))));
    }
    edits
}

fn reboot(draw: &mut Draw) -> RebootRequest {
    let next = draw.pick(&[None, Some(AfterReboot::Resume), Some(AfterReboot::Down)]);
    RebootRequest { is_asap: draw.one_in(2), next, reason: None }
}

fn spare(draw: &mut Draw) -> Change {
    let lists = [(SparedList::Nodes, "n1"), (SparedList::Partitions, "side"), (SparedList::States, "DOWN")];
    let (list, value) = draw.pick(&lists);
    Change::UpdateSpared(list, draw.pick(&[EditOperator::Set, EditOperator::Add, EditOperator::Remove]), value.into())
}

fn partition_edit(word: &str) -> PartitionEdit {
    let (key, value) = word.split_once('=').unwrap_or_default();
    PartitionEdit { key: key.into(), operator: EditOperator::Set, value: value.into() }
}

fn claim() -> ClaimRequest {
    let claim = Claim { by: "machine".into(), host_name: "machine".into(), address: "machine".into() };
    ClaimRequest { claim, cpus: 2, sockets: 1, cores_per_socket: 2, threads_per_core: 1, feature: None }
}

fn users(operator: EditOperator, uids: &[u32]) -> Option<Vec<ListEdit>> {
    Some(uids.iter().map(|uid| ListEdit { operator, name: format!("user{uid}").into(), id: Some(*uid) }).collect())
}

fn reservation(draw: &mut Draw) -> ReservationRequest {
    let mut request = ReservationRequest {
        name: draw.word("r0 r1").into(),
        start: Some(draw.sometimes(2, |draw| draw.in_seconds(1..=100)).unwrap_or(draw.now)),
        length: Some(Length(EditOperator::Set, Duration::from_mins(draw.number(1..=6).into()))),
        users: users(EditOperator::Set, &[1, 2]),
        max_start_delay: draw.sometimes(4, |draw| draw.seconds(60..=60)),
        ..ReservationRequest::default()
    };
    draw.pick(EXTENTS)(&mut request, draw);
    for _ in 0..draw.number(0..=2) {
        request.set_flags |= ReservationFlags::from_name(draw.word(FLAGS)).expect("each word is a flag");
    }
    request
}

fn amendment(draw: &mut Draw) -> ReservationRequest {
    let mut request = ReservationRequest { name: draw.reservation.clone(), ..ReservationRequest::default() };
    let operator = draw.pick(&[EditOperator::Add, EditOperator::Remove]);
    match draw.number(0..=4) {
        0 => request.length = Some(Length(operator, Duration::from_mins(1))),
        1 => request.nodes = Some(ListEdit::parse_list(operator, &node(draw))),
        2 => request.node_count = Some(draw.number(1..=3)),
        3 => request.users = users(operator, &[2]),
        _ => request.skip = true,
    }
    request
}
