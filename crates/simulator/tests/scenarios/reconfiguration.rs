use sluice_config::Config;
use sluice_model::message::{Change, NodeStateEdit};
use sluice_model::{Cause, EditOperator, PartitionEdit};

use crate::scenario::{Scenario, minutes, seconds};

const NODES: &str = "NodeName=n[1-2] CPUs=4 RealMemory=4000";

fn reconfigure(cluster: &mut Scenario, lines: &str) -> Result<(), Cause> {
    let text = format!("DefMemPerCPU=100\n{lines}\nPartitionName=main Nodes=ALL Default=YES");
    let outcome = cluster.world.reconfigure(Config::parse(&text).unwrap()).map_err(|refusal| refusal.cause);
    cluster.world.quiesce();
    cluster.world.cluster().audit().unwrap();
    outcome
}

fn partitions(cluster: &Scenario) -> Vec<String> {
    let views = cluster.world.cluster().list_partitions(&cluster.caller, Default::default()).unwrap();
    let shown = views.iter().map(|view| &view.partition);
    shown.map(|it| format!("{} {:?} {} {}", it.name, it.state, it.priority_tier, it.nodes.len())).collect()
}

#[test]
fn jobs_and_clocks_stay_with_their_nodes_when_the_indices_shift() {
    let mut cluster = Scenario::new(NODES);
    let running = cluster.submit("on=n2 exclusive time=60");
    let waiting = cluster.submit("nodes=2 time=60");
    cluster.world.disconnect("n1");
    cluster.pass(minutes(4));
    reconfigure(&mut cluster, &format!("{NODES}\nNodeName=a[1-2] CPUs=4 RealMemory=4000")).unwrap();
    assert_eq!((cluster.node("n2").jobs, cluster.node("a2").jobs), (1, 0));
    cluster.pass(seconds(61));
    assert!(cluster.node("n1").status.down.is_some() && cluster.node("a1").status.down.is_none());
    cluster.world.connect_all();
    assert_eq!([cluster.state(running), cluster.state(waiting)], ["RUNNING", "RUNNING"]);
    assert_eq!(cluster.shares(waiting), "a1:1:1 a2:1:1");
}

#[test]
fn nothing_is_taken_from_a_running_job_but_a_waiting_one_ends_with_its_partition() {
    let mut cluster = Scenario::new(&format!("{NODES}\nPartitionName=old Nodes=n2"));
    let running = cluster.submit("partition=old exclusive runs=60");
    let [lone, both] = ["partition=old hold", "partition=old,main hold"].map(|words| cluster.submit(words));
    assert_eq!(reconfigure(&mut cluster, NODES), Err(Cause::PartitionInUse));
    for nodes in ["NodeName=n1", "NodeName=n[1-2] CPUs=2"] {
        assert_eq!(reconfigure(&mut cluster, &format!("{nodes}\nPartitionName=old")), Err(Cause::NodesBusy));
    }
    assert_eq!(reconfigure(&mut cluster, &format!("{NODES}\nSlurmctldPort=1")), Err(Cause::NotSupported));
    cluster.pass(minutes(2));
    reconfigure(&mut cluster, "NodeName=n1 CPUs=4 RealMemory=5000").unwrap();
    assert_eq!([running, lone, both].map(|job| cluster.state(job)), ["COMPLETED", "NODE_FAIL", "JobHeldUser"]);
    assert!(cluster.node("n1").status.invalid);
}

#[test]
fn reconfig_flags_keep_what_scontrol_did_to_partitions() {
    for (flags, expected) in [
        ("", &["main Up 1 3"][..]),
        ("ReconfigFlags=KeepPartState", &["main Down 1 3", "made Up 1 0"]),
        ("ReconfigFlags=KeepPartInfo", &["main Down 7 3", "made Up 1 0"]),
    ] {
        let mut cluster = Scenario::new(NODES);
        let edit = |(key, value): (&str, &str)| PartitionEdit {
            key: key.into(),
            operator: EditOperator::Set,
            value: value.into(),
        };
        cluster
            .change(Change::UpdatePartition("main".into(), [("State", "DOWN"), ("PriorityTier", "7")].map(edit).into()))
            .unwrap();
        cluster.change(Change::CreatePartition("made".into(), Vec::new())).unwrap();
        for _ in 0..2 {
            reconfigure(&mut cluster, &format!("{NODES}\nNodeName=n3\n{flags}")).unwrap();
            assert_eq!(partitions(&cluster), expected);
        }
    }
}

#[test]
fn a_dynamic_node_outlasts_restarts_and_reconfigurations_until_it_is_deleted() {
    let lines = format!("{NODES}\nMaxNodeCount=3\nNodeSet=fast Feature=fast\nPartitionName=quick Nodes=fast");
    let mut cluster = Scenario::new(&lines);
    cluster.world.add_dynamic_node("NodeName=d1 CPUs=2 RealMemory=500 Feature=fast");
    cluster.world.add_dynamic_node("NodeName=d2 CPUs=2 RealMemory=500 Feature=fast");
    cluster.world.connect_all();
    let job = cluster.submit("partition=quick runs=60");
    cluster.set_nodes("d1", NodeStateEdit::Drain).unwrap();
    cluster.restart();
    reconfigure(&mut cluster, &lines).unwrap();
    assert_eq!(partitions(&cluster), ["quick Up 1 1", "main Up 1 3"]);
    assert_eq!(cluster.node("d1").state().to_string(), "MIXED+DRAIN+DYNAMIC_NORM");
    assert_eq!(cluster.change(Change::DeleteNodes("d1".into())), Err(Cause::NodesBusy));
    cluster.pass(minutes(2));
    assert_eq!(cluster.state(job), "COMPLETED");
    cluster.change(Change::DeleteNodes("d1".into())).unwrap();
    assert_eq!(partitions(&cluster), ["quick Up 1 0", "main Up 1 2"]);
}
