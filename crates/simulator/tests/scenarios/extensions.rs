//! Triggers, recurring jobs, MCS labels, switched features and job completion.

use sluice_model::message::{Change, JobVerb, NewCrontab, NodeStateEdit, Reply};
use sluice_model::{Cause, CronEntry, JobId, JobState, TriggerEvents as Events, TriggerRequest};

use crate::scenario::{Scenario, minutes, seconds};

impl Scenario {
    fn set_trigger(
        &mut self,
        events: Events,
        job: Option<JobId>,
        offset: i16,
        is_permanent: bool,
    ) -> Result<Reply, Cause> {
        let request = TriggerRequest { events, job, nodes: None, offset, program: "/run".into(), is_permanent };
        self.change(Change::SetTrigger(request.into()))
    }

    /// Each entry recurs every ten minutes.
    fn set_crontab(&mut self, entries: &[&str]) -> Reply {
        let job = |(line, words): (u32, &&str)| {
            let mut job = self.submission(words);
            job.request.extras_mut().cron = Some(CronEntry { schedule: "*/10 * * * *".into(), lines: line..=line });
            job
        };
        let (owner, text, jobs) =
            (self.caller.uid(), Some(entries.join("\n").into()), (0..).zip(entries).map(job).collect());
        self.change(Change::SetCrontab(NewCrontab { owner, text, jobs }.into())).unwrap()
    }

    fn with_helpers(conf: &str) -> Self {
        let lines = "NodeFeaturesPlugins=node_features/helpers\nNodeName=n[1-2] CPUs=4 RealMemory=4000";
        Self::with_files(
            lines,
            &[("helpers.conf", &format!("Feature=hot,cold Helper=/helper\nMutuallyExclusive=hot,cold\n{conf}"))],
        )
    }
}

#[test]
fn a_trigger_gathers_nodes_during_its_offset_and_outlasts_a_restart() {
    let mut cluster = Scenario::with_nodes(3);
    cluster.set_trigger(Events::DOWN, None, 30, true).unwrap();
    assert_eq!(cluster.set_trigger(Events::DOWN, None, 30, true), Err(Cause::DuplicateTrigger));
    cluster.set_nodes("n1", NodeStateEdit::Down).unwrap();
    cluster.pass(seconds(20));
    cluster.restart();
    cluster.set_nodes("n2", NodeStateEdit::Down).unwrap();
    cluster.pass(seconds(10));
    cluster.set_nodes("n3", NodeStateEdit::Down).unwrap();
    cluster.pass(minutes(5));
    assert_eq!(cluster.world.extensions.trigger_calls, ["/run n[1-2]", "/run n3"]);
}

#[test]
fn a_jobs_triggers_fire_before_its_limit_and_at_its_end() {
    let mut cluster = Scenario::with_nodes(1);
    let job = cluster.submit("time=5");
    cluster.set_trigger(Events::TIME, Some(job), -60, false).unwrap();
    cluster.set_trigger(Events::FINI, Some(job), 0, true).unwrap();
    for (wait, calls) in [(239, 0), (1, 1), (59, 1), (600, 2)] {
        cluster.pass(seconds(wait));
        assert_eq!(cluster.world.extensions.trigger_calls.len(), calls);
    }
    assert_eq!(cluster.world.cluster().list_triggers(&cluster.caller).count(), 0);
    assert_eq!(cluster.acting_as(1).set_trigger(Events::UP, None, 0, false), Err(Cause::AccessDenied));
}

#[test]
fn a_new_idle_trigger_waits_so_that_one_which_sets_itself_again_cannot_spin() {
    let mut cluster = Scenario::with_nodes(2);
    cluster.set_trigger(Events::IDLE, None, 0, true).unwrap();
    assert_eq!(cluster.world.extensions.trigger_calls, [""; 0]);
    cluster.pass(minutes(5));
    assert_eq!(cluster.world.extensions.trigger_calls, ["/run n[1-2]"]);
}

#[test]
fn a_node_is_drained_when_its_last_job_has_left() {
    let mut cluster = Scenario::with_nodes(1);
    cluster.submit("runs=60");
    cluster.set_trigger(Events::DRAINED, None, 0, false).unwrap();
    cluster.set_nodes("n1", NodeStateEdit::Drain).unwrap();
    assert_eq!(cluster.world.extensions.trigger_calls, [""; 0]);
    cluster.pass(minutes(2));
    assert_eq!(cluster.world.extensions.trigger_calls, ["/run n1"]);
}

#[test]
fn an_entry_recurs_under_one_id_until_it_is_cancelled() {
    let mut cluster = Scenario::with_nodes_and(1, "ScronParameters=enable");
    assert_eq!(cluster.acting_as(1).set_crontab(&["runs=5", "runs=5 exit=1"]), Reply::Done);
    cluster.pass(minutes(20));
    cluster.restart();
    cluster.control(2, JobVerb::Cancel).unwrap();
    cluster.pass(minutes(10));
    assert_eq!(cluster.job(1).job.restarts, 3);
    assert_eq!(
        cluster.world.cluster().crontab_of(cluster.caller.uid()),
        Some("runs=5\n#DISABLED: runs=5 exit=1".into())
    );

    assert!(matches!(cluster.set_crontab(&["", "partition=none"]), Reply::EntryRefused(1, _)));
    assert_eq!(cluster.state(1), "BeginTime");
    cluster.set_crontab(&[]);
    assert_eq!(cluster.state(1), "CANCELLED");
}

#[test]
fn a_label_keeps_its_nodes_from_other_labels_and_from_none() {
    let mut cluster = Scenario::with_nodes_and(1, "MCSPlugin=mcs/label");
    let jobs = ["label=red exclusive=mcs runs=60", "label=red runs=90", "label=blue", ""].map(|it| cluster.submit(it));
    let is_pending = |cluster: &Scenario| jobs.map(|job| cluster.job(job).job.is_pending());
    assert_eq!((is_pending(&cluster), cluster.node("n1").mcs_label), ([false, false, true, true], Some("red".into())));
    cluster.pass(seconds(61));
    assert_eq!((is_pending(&cluster), cluster.node("n1").mcs_label), ([false; 4], None));
}

#[test]
fn a_job_waits_for_the_reboot_that_gives_its_node_a_feature() {
    let mut cluster = Scenario::with_helpers("");
    assert_eq!(cluster.try_submit("constraint=hot&cold"), Err(Cause::InvalidFeature));
    let job = cluster.submit("constraint=hot runs=10");
    assert_eq!((&*cluster.state(job), &cluster.world.power_calls[..]), ("CONFIGURING", &["Switch n1 hot".into()][..]));
    cluster.world.boot("n1");
    assert_eq!((&*cluster.state(job), cluster.node("n1").active_features), ("RUNNING", vec!["hot".into()]));
    cluster.pass(minutes(1));
    let next = cluster.submit("constraint=cold|hot");
    assert_eq!((&*cluster.state(next), cluster.world.power_calls.len()), ("RUNNING", 1));
}

#[test]
fn a_node_that_does_not_come_back_from_a_switch_loses_its_job_and_the_order() {
    let mut cluster = Scenario::with_helpers("BootTime=60");
    let job = cluster.submit("constraint=hot");
    cluster.pass(seconds(61));
    assert!(cluster.node("n1").status.down.is_some() && cluster.node("n1").status.switch.is_none());
    assert_eq!((cluster.job(job).job.restarts, &*cluster.world.power_calls[1]), (1, "Switch n2 hot"));
}

#[test]
fn only_the_listed_users_have_features_switched() {
    let mut cluster = Scenario::with_helpers("AllowUserBoot=user1");
    let _ = cluster.acting_as(2).try_submit("constraint=hot");
    assert_eq!(cluster.world.power_calls, [""; 0]);
    cluster.acting_as(1).submit("constraint=hot");
    assert_eq!(cluster.world.power_calls, ["Switch n1 hot"]);
}

#[test]
fn completions_outlast_an_outage_a_restart_and_their_jobs() {
    let mut cluster = Scenario::with_nodes_and(1, "JobCompType=jobcomp/lua\nMinJobAge=10");
    cluster.world.extensions.refuses_completions = true;
    let jobs = ["runs=2 exit=1", "runs=1"].map(|it| cluster.submit(it));
    cluster.pass(minutes(10));
    cluster.world.extensions.refuses_completions = false;
    cluster.restart();
    let told: Vec<_> = cluster.world.extensions.completions.values().copied().collect();
    assert_eq!(told, [(jobs[1], JobState::Completed), (jobs[0], JobState::Failed)]);
    assert_eq!(cluster.world.cluster().completions_after(0).count(), 0);
}
