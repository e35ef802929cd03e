use sluice_model::message::{Change, JobVerb, NodeEdit, NodeStateEdit};
use sluice_model::{AfterReboot, Cause, EditOperator, RebootRequest, SparedList};

use crate::scenario::{Scenario, minutes, seconds};

const PROGRAMS: &str = "SuspendProgram=/down\nResumeProgram=/up\nResumeFailProgram=/failed\nSuspendTime=600";

fn cloud(settings: &str) -> Scenario {
    Scenario::new(&format!(
        "{PROGRAMS}\nResumeTimeout=300\n{settings}\nNodeName=c[1-4] CPUs=2 RealMemory=999 State=CLOUD"
    ))
}

fn on_site(settings: &str) -> Scenario {
    Scenario::with_nodes_and(4, &format!("{PROGRAMS}\n{settings}"))
}

impl Scenario {
    /// Since the last time.
    fn calls(&mut self) -> String {
        std::mem::take(&mut self.world.power_calls).join("; ")
    }

    fn shown(&self, nodes: &str) -> String {
        let nodes = self.world.cluster().list_nodes(&self.caller, Some(nodes), Default::default()).unwrap();
        nodes.map(|node| node.state().short().to_string()).collect::<Vec<_>>().join(" ")
    }

    fn switch(&mut self, nodes: &str, state: NodeStateEdit) -> Result<(), Cause> {
        self.change(Change::UpdateNodes(nodes.into(), vec![NodeEdit::State(state)])).map(drop)
    }
}

#[test]
fn a_job_starts_when_its_node_registers_and_its_time_counts_from_then() {
    let mut cluster = cloud("");
    let job = cluster.submit("time=2");
    assert_eq!(
        [cluster.calls(), cluster.state(job), cluster.shown("c[1-2]")],
        ["Resume c1", "CONFIGURING", "mix# idle~"]
    );
    cluster.pass(minutes(4));
    cluster.restart();
    cluster.world.boot("c1");
    assert_eq!(
        [cluster.calls(), cluster.state(job), cluster.node("c1").spec.address.to_string()],
        ["", "RUNNING", "10.0.0.1"]
    );
    cluster.pass(seconds(119));
    assert_eq!(cluster.state(job), "RUNNING");
    cluster.pass(seconds(1));
    assert_eq!(cluster.state(job), "TIMEOUT");

    cluster.pass(minutes(9));
    cluster.restart();
    cluster.pass(minutes(1));
    assert_eq!([cluster.calls(), cluster.shown("c1")], ["Suspend c1", "idle%"]);
    let next = cluster.submit("on=c1");
    assert_eq!(cluster.state(next), "Resources");
    cluster.pass(seconds(30));
    assert_eq!([cluster.calls(), cluster.node("c1").spec.address.to_string()], ["Resume c1", "c1"]);
}

#[test]
fn a_script_waits_for_its_own_node_unless_told_to_wait_for_all() {
    let mut cluster = cloud("Prolog=/prolog\nPrologFlags=Alloc");
    let jobs = [cluster.submit("nodes=2 on=c[1-2]"), cluster.submit("nodes=2 on=c[1-2] wait-all-nodes")];
    cluster.world.boot("c1");
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "CONFIGURING"]);
    cluster.world.boot("c2");
    assert!(jobs.iter().all(|job| cluster.job(job).job.run().unwrap().prologs.is_none()));

    let mixed = cluster.submit("on=c3 runs=1 : on=c4");
    cluster.world.boot("c3");
    cluster.pass(seconds(5));
    assert_eq!(cluster.state(mixed), "RUNNING");
    cluster.world.boot("c4");
    cluster.pass(seconds(5));
    assert_eq!(cluster.state(mixed), "COMPLETED");
}

#[test]
fn a_node_that_does_not_come_up_goes_down_and_its_jobs_move_on() {
    for (settings, fate) in [("", "NODE_FAIL"), ("SchedulerParameters=requeue_on_resume_failure", "CONFIGURING")] {
        let mut cluster = cloud(&format!("Epilog=/epilog\n{settings}"));
        let jobs = [cluster.submit(""), cluster.submit("no-requeue")];
        cluster.pass(minutes(5));
        assert_eq!([cluster.calls(), cluster.shown("c1")], ["Resume c1; ResumeFail c1; Resume c2", "down~"]);
        assert_eq!(jobs.map(|job| cluster.state(job)), ["CONFIGURING", fate]);
        cluster.control(jobs[0], JobVerb::Cancel).unwrap();
        assert_eq!(cluster.state(jobs[0]), "CANCELLED");
    }
}

#[test]
fn jobs_wake_as_few_nodes_as_they_can_and_no_more_than_the_limit() {
    let mut cluster = cloud("SlurmctldParameters=max_powered_nodes=3");
    cluster.world.boot("c4");
    cluster.switch("c3", NodeStateEdit::PowerUp).unwrap();
    let jobs = ["", "nodes=3", "on=c2", "exclusive"].map(|words| cluster.submit(words));
    assert_eq!([cluster.shares(jobs[0]), cluster.shares(jobs[1])], ["c4:1:1", "c1:1:1 c3:1:1 c4:1:1"]);
    assert_eq!([cluster.calls(), cluster.state(jobs[2])], ["Resume c3; Resume c1", "MaxPoweredUpNodes"]);
    assert_eq!(cluster.switch("c2", NodeStateEdit::PowerUp), Err(Cause::MaxPoweredNodes));
    cluster.control(jobs[3], JobVerb::Cancel).unwrap();
    cluster.control(jobs[1], JobVerb::Cancel).unwrap();
    cluster.switch("c1", NodeStateEdit::PowerDown).unwrap();
    assert_eq!(cluster.calls(), "Suspend c1; Resume c2");
}

#[test]
fn rates_and_the_least_interval_space_the_calls_even_over_a_restart() {
    let mut cluster = on_site("SuspendRate=3\nSlurmctldParameters=power_save_min_interval=20");
    cluster.pass(minutes(10));
    cluster.restart();
    cluster.pass(seconds(59));
    assert_eq!(cluster.calls(), "Suspend n[2-4]");
    cluster.pass(seconds(1));
    assert_eq!(cluster.calls(), "Suspend n1");
    ["on=n2", "on=n3", "on=n4"].into_iter().for_each(|words| _ = cluster.submit(words));
    cluster.pass(seconds(19));
    assert_eq!(cluster.calls(), "Resume n2");
    cluster.pass(seconds(1));
    assert_eq!(cluster.calls(), "Resume n[3-4]");
}

#[test]
fn the_lists_spare_nodes_and_can_be_edited() {
    let lists = "SuspendExcNodes=n[1-2]:1\nSuspendExcParts=kept\nSuspendExcStates=drain,maint";
    let mut cluster =
        on_site(&format!("{lists}\nPartitionName=kept Nodes=n3\nSlurmctldParameters=idle_on_node_suspend"));
    cluster.set_nodes("n4", NodeStateEdit::Drain).unwrap();
    cluster.pass(minutes(20));
    assert_eq!(cluster.calls(), "Suspend n2");
    let mut remove = |list, value: &str| cluster.change(Change::UpdateSpared(list, EditOperator::Remove, value.into()));
    assert_eq!(remove(SparedList::Nodes, "n1"), Err(Cause::InvalidNodeName));
    assert_eq!(remove(SparedList::States, "sleepy"), Err(Cause::InvalidNodeState));
    remove(SparedList::Partitions, "kept").unwrap();
    remove(SparedList::States, "DRAIN").unwrap();
    assert_eq!([cluster.calls(), cluster.shown("n[1-4]")], ["Suspend n3; Suspend n4", "idle idle~ idle% idle%"]);
}

#[test]
fn partitions_have_their_own_times() {
    let mut cluster = on_site(
        "PartitionName=short Nodes=n[1-2] SuspendTime=60\nPartitionName=never Nodes=n2 SuspendTime=INFINITE\n\
         PartitionName=once Nodes=n3 PowerDownOnIdle=YES SuspendTimeout=500",
    );
    cluster.submit("partition=once runs=10");
    let next = cluster.submit("partition=once exclusive");
    cluster.pass(minutes(2));
    assert_eq!([cluster.calls(), cluster.shown("n[1-4]")], ["Suspend n3; Suspend n1", "idle~ idle idle% idle"]);
    assert_eq!(cluster.state(next), "Resources");
}

#[test]
fn an_operator_powers_busy_nodes_down_in_three_ways() {
    let mut cluster = on_site("");
    let jobs = ["on=n1", "on=n2", "on=n3 no-requeue"].map(|words| cluster.submit(&format!("{words} runs=60")));
    cluster.switch("n1", NodeStateEdit::PowerDown).unwrap();
    cluster.switch("n2", NodeStateEdit::PowerDownAsap).unwrap();
    cluster.switch("n3", NodeStateEdit::PowerDownForce).unwrap();
    assert_eq!([cluster.shown("n[1-3]"), cluster.state(jobs[2])], ["mix! drng! idle%", "NODE_FAIL"]);
    cluster.restart();
    cluster.pass(minutes(2));
    assert_eq!([cluster.shown("n[1-3]"), cluster.state(jobs[1])], ["idle~ idle~ idle~", "COMPLETED"]);
    assert_eq!(Scenario::with_nodes(1).switch("n1", NodeStateEdit::PowerDown), Err(Cause::Disabled));
}

#[test]
fn a_reboot_comes_before_the_next_job_and_ends_in_the_next_state() {
    let mut cluster = Scenario::with_nodes_and(3, "RebootProgram=/reboot\nResumeTimeout=600\nReturnToService=0");
    cluster.submit("on=n1 exclusive runs=60");
    let next = cluster.submit("on=n1");
    cluster.change(Change::RebootNodes("n[1-2]".into(), RebootRequest::default())).unwrap();
    let then_down = RebootRequest { next: Some(AfterReboot::Down), ..RebootRequest::default() };
    cluster.change(Change::RebootNodes("ALL".into(), then_down)).unwrap();
    cluster.pass(minutes(1));
    assert_eq!([cluster.calls(), cluster.shown("ALL")], ["Order n2; Order n3; Order n1", "boot^ boot^ boot^"]);
    cluster.restart();
    assert_eq!(cluster.shown("ALL"), "boot^ boot^ boot^");
    cluster.world.boot("n1");
    cluster.world.boot("n3");
    cluster.pass(minutes(9));
    assert_eq!([cluster.state(next), cluster.shown("ALL")], ["RUNNING", "mix down down"]);
    assert_eq!(
        ["n2", "n3"].map(|node| cluster.node(node).status.reason.clone().unwrap().text.to_string()),
        ["reboot requested : reboot issued : reboot timed out", "reboot requested : reboot issued : reboot complete"]
    );
}

#[test]
fn a_reboot_that_nothing_could_carry_out_is_refused() {
    assert_eq!(Scenario::with_nodes(1).acting_as(0).try_submit("reboot"), Err(Cause::Disabled));
}

#[test]
fn a_cloud_node_that_comes_back_from_the_future_is_off() {
    let mut cluster = cloud("");
    cluster.acting_as(0).switch("c1", NodeStateEdit::Future).unwrap();
    cluster.switch("c1", NodeStateEdit::Resume).unwrap();
    assert_eq!(cluster.shown("c1"), "idle~");
    cluster.submit("on=c1");
    assert_eq!(cluster.calls(), "Resume c1");
}

#[test]
fn a_job_of_an_administrator_has_its_nodes_rebooted_first() {
    let mut cluster = Scenario::with_nodes_and(1, "RebootProgram=/reboot\nSlurmctldParameters=reboot_from_controller");
    assert_eq!(cluster.acting_as(1).try_submit("reboot"), Err(Cause::AccessDenied));
    let job = cluster.acting_as(0).submit("reboot");
    cluster.restart();
    assert_eq!([cluster.calls(), cluster.state(job), cluster.shown("n1")], ["Reboot n1", "CONFIGURING", "alloc#"]);
    cluster.world.boot("n1");
    assert_eq!([cluster.state(job), cluster.shown("n1")], ["RUNNING", "alloc"]);
}

#[test]
fn no_check_comes_later_than_the_periodic_check_interval() {
    for interval in [1, 7, 30] {
        let settings = format!("SlurmctldParameters=periodic_check_interval={interval}\nSlurmdTimeout=100");
        let mut cluster = Scenario::with_nodes_and(3, &settings);
        let limited = cluster.submit("on=n1 time=1");
        cluster.try_reserve("soon", "nodes=n2 start=1 for=1").unwrap();
        cluster.world.disconnect("n3");
        let began = cluster.world.now();
        let mut pass_until = |moment: u64| {
            cluster.pass((began + seconds(moment)).since(cluster.world.now()));
            format!("{} {}", cluster.state(limited), cluster.shown("n[2-3]"))
        };
        assert_eq!(pass_until(59), "RUNNING idle idle*");
        assert_eq!(pass_until(60 + interval), "TIMEOUT resv idle*");
        assert_eq!(pass_until(99), "TIMEOUT resv idle*");
        assert!(pass_until(100 + interval).ends_with("down*"));
        assert_eq!(pass_until(120 + interval), "TIMEOUT idle down*");
    }
}

#[test]
fn a_wrong_periodic_check_interval_is_an_error_that_gives_the_default() {
    for (given, interval, errors) in
        [("5", 5, 0), ("0", 30, 1), ("INFINITE", 30, 1), ("-3", 30, 1), ("5s", 30, 1), ("", 30, 1)]
    {
        let cluster = Scenario::with_nodes_and(1, &format!("SlurmctldParameters=periodic_check_interval={given}"));
        let config = cluster.world.cluster().config();
        let found = config.notices.iter().filter(|notice| notice.severity == sluice_config::Severity::Error).count();
        assert_eq!((config.settings.periodic_check_interval, found), (seconds(interval), errors), "{given}");
    }
}

#[test]
fn a_job_that_reboots_its_node_does_not_share_it() {
    let mut cluster = Scenario::with_nodes_and(1, "RebootProgram=/reboot\nPartitionName=DEFAULT OverSubscribe=FORCE:2");
    let jobs = [cluster.submit(""), cluster.submit("reboot")];
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "Resources"]);
}

#[test]
fn an_invalid_node_can_be_resumed_once_it_is_off() {
    let node = "GresTypes=fpga\nNodeName=n1 CPUs=2 RealMemory=999 Gres=fpga:1";
    let mut cluster =
        Scenario::with_files(&format!("{PROGRAMS}\n{node}"), &[("gres.conf", "Name=fpga File=/dev/fpga0")]);
    cluster.world.gres_of("n1").clear();
    cluster.world.boot("n1");
    assert_eq!(cluster.switch("n1", NodeStateEdit::Resume), Err(Cause::InvalidNodeState));
    cluster.pass(minutes(15));
    assert_eq!(cluster.shown("n1"), "drain~");
    assert_eq!(cluster.switch("n1", NodeStateEdit::Resume), Ok(()));
}
