use sluice_model::accounting::{HistoryEntry, JobRecord, StepRecord};
use sluice_model::grammar::NodeCount;
use sluice_model::message::{Change, JobEdit, JobVerb, NodeStateEdit, Reply, Report, RequeueScope, StepOutcome};
use sluice_model::{Cause, Exit, JobId, Measure, Reading, StepId, StepNumber, StepRequest, TresKind, Usage};

use crate::scenario::{Scenario, minutes, resources, seconds};

/// Each record with its tasks and nodes, followed by its steps.
fn story(cluster: &Scenario, job: JobId) -> Vec<String> {
    let history = &cluster.world.history;
    let tell = |job: &JobRecord| {
        let nodes = job.run.as_ref().map(|run| run.nodes.to_string()).unwrap_or_default();
        let step = |step: &StepRecord| format!("{}={}", step.number, step.end.map_or("R", |end| end.state.code()));
        let words = [job.tasks.to_string(), job.state().name().into(), nodes].into_iter();
        words.chain(history.steps_of(job).map(step)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    history.family(job).map(tell).collect()
}

fn steps(cluster: &Scenario) -> impl Iterator<Item = &StepRecord> {
    cluster.world.history.steps.values()
}

fn ended(step: StepId, node: &str, rank: u32, memory: u64) -> Report {
    let mut usage = Usage { tasks: 1, ..Usage::default() };
    usage.note(Measure::Memory, Reading { value: memory, task: Some(rank), node: node.into() });
    Report::StepEnded(step, StepOutcome::Exited(Exit::SUCCESS), Some(usage.into()))
}

#[test]
fn a_job_that_starts_at_once_costs_two_entries_at_its_start_and_two_at_its_end() {
    let mut cluster = Scenario::with_nodes(1);
    let before = cluster.world.history.entries_applied;
    let job = cluster.submit("runs=5 exit=3");
    assert_eq!(story(&cluster, job), ["RUNNING n1 batch=R"]);
    cluster.pass(minutes(20));
    assert_eq!(story(&cluster, job), ["FAILED n1 batch=F"]);
    assert_eq!(cluster.world.history.entries_applied - before, 4);
}

#[test]
fn each_nodes_usage_counts_once() {
    let mut cluster = Scenario::with_nodes(2);
    let job = cluster.submit("nodes=2");
    let request = StepRequest { resources: resources("nodes=2"), ..StepRequest::default() };
    let Ok(Reply::StepCreated(step)) = cluster.change(Change::CreateStep(job, request.into())) else { panic!() };
    let script = StepId { number: StepNumber::Batch, ..step };
    for (id, node, rank, memory) in [(step, "n1", 0, 10), (step, "n2", 1, 30), (script, "n1", 0, 5)] {
        cluster.world.report(node, ended(id, node, rank, memory));
        cluster.restart();
        cluster.world.report(node, ended(id, node, rank, memory));
    }
    let recorded = steps(&cluster).map(|step| {
        let memory = &step.usage.as_ref().unwrap().figures[&Measure::Memory];
        format!("{} {} {} {}", step.number, memory.total, memory.most.value, memory.most.node)
    });
    assert_eq!(recorded.collect::<Vec<_>>(), ["0 40 30 n2", "batch 5 5 n1"]);
}

#[test]
fn steps_keep_the_time_that_they_were_suspended() {
    let mut cluster = Scenario::with_nodes_and(1, "PrologFlags=Contain");
    let job = cluster.submit("");
    let suspend_for = |cluster: &mut Scenario, time| {
        cluster.control(job, JobVerb::Suspend).unwrap();
        cluster.pass(time);
        cluster.control(job, JobVerb::Resume).unwrap();
    };
    (0..20).for_each(|_| suspend_for(&mut cluster, seconds(1)));
    cluster.change(Change::CreateStep(job, StepRequest::default().into())).unwrap();
    suspend_for(&mut cluster, seconds(2));
    cluster.pass(seconds(1));
    cluster.control(job, JobVerb::Cancel).unwrap();
    assert_eq!(story(&cluster, job), ["CANCELLED n1 0=CA batch=CA extern=CD"]);
    assert_eq!(steps(&cluster).map(|step| step.time_suspended.as_secs()).collect::<Vec<_>>(), [2, 22, 22]);
    let run = cluster.world.history.family(job).find_map(|job| job.run.as_ref()).unwrap();
    assert_eq!(run.time_suspended(run.started, cluster.world.now()), seconds(22));
}

#[test]
fn each_run_has_a_record_that_says_why_it_ended() {
    let mut cluster = Scenario::with_nodes(2);
    let job = cluster.submit("");
    cluster.control(job, JobVerb::Requeue(RequeueScope::Incomplete, None)).unwrap();
    cluster.set_nodes("n1", NodeStateEdit::Down).unwrap();
    assert_eq!(story(&cluster, job), ["REQUEUED n1 batch=CA", "NODE_FAIL n1 batch=CA", "RUNNING n2 batch=R"]);
}

#[test]
fn a_job_that_shrinks_goes_on_in_a_new_record() {
    let mut cluster = Scenario::with_nodes(2);
    let job = cluster.submit("nodes=2 runs=20");
    cluster.pass(seconds(5));
    cluster.update(job, &[JobEdit::Nodes(NodeCount::exactly(1))]).unwrap();
    cluster.pass(minutes(1));
    assert_eq!(story(&cluster, job), ["RESIZING n[1-2] batch=RS", "COMPLETED n1 batch=CD"]);
    let lasted = |job: &JobRecord| job.end.unwrap().at.since(job.run.as_ref().unwrap().started);
    assert_eq!(cluster.world.history.family(job).map(lasted).collect::<Vec<_>>(), [seconds(5), seconds(15)]);
}

#[test]
fn a_job_with_other_licences_goes_on_in_a_new_record_with_another_bill() {
    let settings = "Licenses=seat:3\nAccountingStorageTRES=license/seat\n\
        PartitionName=paid Nodes=ALL TRESBillingWeights=CPU=1,license/seat=10";
    let mut cluster = Scenario::with_nodes_and(1, settings);
    let job = cluster.submit("partition=paid licences=seat:3 runs=20");
    cluster.pass(seconds(5));
    cluster.update(job, &[JobEdit::Licences(Some("seat".parse().unwrap()))]).unwrap();
    cluster.pass(minutes(1));
    let billing = |job: &JobRecord| job.run.as_ref().unwrap().allocated.amount(&TresKind::Billing);
    assert_eq!(cluster.world.history.family(job).map(billing).collect::<Vec<_>>(), [31, 11]);
}

#[test]
fn waiting_tasks_share_a_record_and_so_do_those_cancelled_together() {
    let mut cluster = Scenario::with_nodes(1);
    let array = cluster.submit("array=1-9%1");
    cluster.control(format!("{array}_[4-6]"), JobVerb::Cancel).unwrap();
    assert_eq!(story(&cluster, array), ["2-3,7-9 PENDING", "1 RUNNING n1 batch=R", "4-6 CANCELLED"]);
}

#[test]
fn a_job_keeps_the_last_reason_that_was_not_its_turn_or_room() {
    let mut cluster = Scenario::with_nodes_and(1, "Licenses=solver:1");
    let first = cluster.submit("licences=solver runs=5");
    let waiting = ["licences=solver runs=5", &format!("after=afterany:{first} runs=5"), "exclusive runs=5"];
    let waiting = waiting.map(|words| cluster.submit(words));
    cluster.pass(minutes(1));
    let reason = |job| Some(cluster.world.history.family(job).next()?.reason.as_ref()?.to_string());
    assert_eq!(waiting.map(reason), [Some("Licenses".into()), Some("Dependency".into()), None]);
}

#[test]
fn the_settings_say_what_is_left_out() {
    let recorded = |settings| {
        let mut cluster = Scenario::with_nodes_and(1, settings);
        cluster.submit("");
        let history = &cluster.world.history;
        let blobs = history.rest.iter().filter(|entry| matches!(entry, HistoryEntry::Blob(..))).count();
        (history.jobs.len(), history.steps.len(), blobs, history.rest.len() > blobs)
    };
    assert_eq!(recorded("AccountingStoreFlags=job_script,job_env"), (1, 1, 2, true));
    assert_eq!(recorded("AccountingStorageType=accounting_storage/none"), (0, 0, 0, false));
}

#[test]
fn a_nodes_outage_is_an_event() {
    let mut cluster = Scenario::with_nodes(2);
    cluster.set_nodes("n1", NodeStateEdit::Drain).unwrap();
    cluster.restart();
    cluster.set_nodes("n1", NodeStateEdit::Idle).unwrap();
    let told = cluster.world.history.rest.iter().map(|entry| match entry {
        HistoryEntry::Census(_, events) => format!("{} with {} out", events[0].cluster_nodes, events.len() - 1),
        HistoryEntry::Node(event) => format!("{} {}", event.state, event.reason),
        HistoryEntry::NodeBack(node, _) => format!("{node} back"),
        other => panic!("{other:?}"),
    });
    assert_eq!(told.collect::<Vec<_>>(), ["n[1-2] with 0 out", "DRAIN test", "n[1-2] with 1 out", "n1 back"]);
}

#[test]
fn with_a_full_outbox_jobs_run_on_and_submissions_are_refused() {
    let mut cluster = Scenario::with_nodes_and(1, "MaxDBDMsgs=10000");
    let array = cluster.submit("array=1-2%1 runs=5");
    cluster.world.set_history_backlog(10_000);
    assert_eq!(cluster.try_submit(""), Err(Cause::AccountingBehind));
    cluster.pass(minutes(1));
    assert_eq!(story(&cluster, array), ["2 COMPLETED n1 batch=CD", "1 COMPLETED n1 batch=CD"]);
    cluster.world.set_history_backlog(9_999);
    cluster.submit("");
}
