use sluice_model::grammar::Megabytes;
use sluice_model::{
    DownCause, Drain, NodeReason, NodeSpec, NodeStatus, Nonce, Partition, Shared, Text, Timestamp, Uid,
};

use super::*;

fn node(name: &str, partitions: &[&str], change: impl FnOnce(&mut NodeView)) -> NodeView {
    let mut node = NodeView {
        mcs_label: None,
        is_planned: false,
        is_blocked: false,
        gres_held: Vec::new(),
        configured_tres: Default::default(),
        allocated_tres: Default::default(),
        reservation: None,
        is_in_maintenance: false,
        spec: NodeSpec { cpus: 4, memory: Megabytes(4000), ..NodeSpec::new(name.into(), 6818) }.into(),
        status: NodeStatus { name: name.into(), incarnation: Some(Nonce::default()), ..NodeStatus::default() }.into(),
        active_features: Vec::new(),
        machine: None,
        load: None,
        responding: true,
        allocated_cpus: 0,
        allocated_memory: Megabytes(0),
        jobs: 0,
        completing_jobs: 0,
        owner: None,
        last_busy: None,
        partitions: partitions.iter().map(|&name| name.into()).collect(),
    };
    change(&mut node);
    node
}

fn sinfo(args: &[&str]) -> String {
    let reason = |text: &str| Some(NodeReason { text: text.into(), by: Uid::ROOT, at: Timestamp::default() });
    let nodes = vec![
        node("big1", &["large-memory"], |node| node.spec.make_mut().cpus = 1024),
        node("n1", &["main"], |node| (node.jobs, node.allocated_cpus) = (1, 4)),
        node("n2", &["main"], |node| (node.jobs, node.allocated_cpus) = (1, 1)),
        node("n3", &["main"], |node| {
            let status = node.status.make_mut();
            (status.drain, status.reason) = (Some(Drain::Drain), reason("fan"));
        }),
        node("n4", &["main", "large-memory"], |_| {}),
        node("n5", &["main"], |node| {
            node.responding = false;
            let status = node.status.make_mut();
            (status.down, status.reason) = (Some(DownCause::NotResponding), reason("Not responding"));
        }),
        node("n6", &["main"], |node| node.status.make_mut().future = true),
    ];
    let partitions =
        [Partition { is_default: true, ..Partition::new("main".into()) }, Partition::new("large-memory".into())];
    let options = Options::parse(args.iter().map(OsString::from).collect()).expect("valid options");
    let (mut layout, order) = arrangement(&options).expect("a valid format");
    let rows = order.sort(rows::group(partitions.map(Shared::from).into(), nodes, &options, &layout));
    fit(&mut layout, &rows, &options, &Style::default());
    let line = |row| {
        let mut line = Vec::new();
        layout.write_row(row, &Style::default(), &mut line);
        Text::from(line).to_string()
    };
    rows.iter().map(line).collect()
}

#[test]
fn rows_go_by_partition_and_then_by_falling_state() {
    let expected = "\
main*           up   infinite      1  down* n5
main*           up   infinite      1  drain n3
main*           up   infinite      1    mix n2
main*           up   infinite      1  alloc n1
main*           up   infinite      1   idle n4
large-memory    up   infinite      2   idle big1,n4
";
    assert_eq!(sinfo(&[]), expected);
}

#[test]
fn a_node_of_two_partitions_counts_once_in_a_row_that_spans_them() {
    assert_eq!(sinfo(&["-o%D %F %C"]), "6 2/2/2/6 5/1031/8/1044\n");
    assert_eq!(sinfo(&["-N", "-tidle+~drain", "-o%N %R"]), "big1 large-memory\nn4 main\nn4 large-memory\n");
}

#[test]
fn numbers_that_differ_share_a_row_unless_it_has_to_be_exact() {
    assert_eq!(sinfo(&["-o%N %c"]), "big1,n[1-5] 4+\n");
    assert_eq!(sinfo(&["-e", "-S-c", "-o%N %c"]), "big1 1K\nn[1-5] 4\n");
}

#[test]
fn a_partition_stays_listed_when_none_of_its_nodes_match() {
    assert_eq!(sinfo(&["--dead", "-o%R %D %t [%N]"]), "main 1 down* [n5]\nlarge-memory 0 n/a []\n");
    assert_eq!(sinfo(&["-R", "-o%N %E %u"]), "n5 Not responding root\nn3 fan root\n");
}

#[test]
fn states_are_alternatives_unless_a_plus_joins_them() {
    for (states, nodes) in [
        ("alloc", "n[1-2]"),
        ("MIX,down", "n[2,5]"),
        ("idle", "big1,n[3-4]"),
        ("idle&drain", "n3"),
        ("~idle+~down", "n[1-2,6]"),
        ("futr", "n6"),
        ("all", "big1,n[1-6]"),
    ] {
        assert_eq!(sinfo(&["--future", "-t", states, "-o%N"]).trim_end(), nodes, "{states}");
    }
    let failure = Options::parse(vec!["-tidle,~".into()]).err();
    assert!(failure.is_some_and(|failure| failure.to_string().contains("Bad state string: \"~")));
}

#[test]
fn every_column_can_show_a_row_without_nodes() {
    let expected = "up|(null)|0|0|0|(null)|all|NO||infinite|0|||1|no|1-infinite|n/a|Unknown|N/A|0|0:0:0|0/0 |UNLIMITED |\
        0/0/0/0 |0 |none |0/0/0/0 |(null) |Unknown |1 |n/a |OFF | |0.00 |main* |main |all |n/a |Unknown |N/A |0 |0 |0 \n";
    assert_eq!(sinfo(&["-pmain", "-tmaint", "-o%all"]), expected);
}
