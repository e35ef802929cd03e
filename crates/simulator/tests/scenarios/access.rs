//! Each request as each kind of caller, and requests that would cost far more than their size.

use sluice_core::{Attended, Caller, Role};
use sluice_model::accounting::{Account, AdminLevel, Member, RegistryEntry};
use sluice_model::derived::Stream;
use sluice_model::grammar::{JobRef, Licences, Signal};
use sluice_model::message::{
    Adjustment, Change, ClaimRequest, JobEdit, JobFilter, JobVerb, Query, Reply, Request, RequeueScope, ShutdownScope,
    SignalTarget, Submission, Succession, Tuning,
};
use sluice_model::{
    Cause, Claim, EditOperator, Exit, Gid, JobId, JobRequest, Nonce, ReceiptId, SparedList, StepNumber, StepRequest,
    StepRole, Uid,
};
use sluice_simulator::caller;

use crate::scenario::{Scenario, resources};

/// The owner, a stranger, a coordinator, `SlurmdUser`, an operator, an administrator and root.
const CALLERS: [(char, u32); 7] = [('o', 1), ('s', 2), ('c', 3), ('n', 4), ('p', 5), ('a', 6), ('r', 0)];
const RUNNING: JobId = JobId(1);
const WAITING: JobId = JobId(2);
const ALLOCATION: JobId = JobId(3);

fn site(settings: &str) -> Scenario {
    let mut cluster = Scenario::enforcing("associations", 1, settings);
    cluster.account("art", "");
    CALLERS.iter().for_each(|(_, uid)| _ = cluster.user(*uid, "art", ""));
    let coordinated = Account { name: "art".into(), coordinators: ["user3".into()].into(), ..Account::default() };
    cluster.put(RegistryEntry::Account(coordinated.into()));
    for (name, admin_level) in [("user5", AdminLevel::Operator), ("user6", AdminLevel::Administrator)] {
        cluster.put(RegistryEntry::Member(Member { name: name.into(), admin_level }.into()));
    }
    cluster.acting_as(1);
    let jobs = ["time=10", "begin=3600 name=secret", "attended"].map(|words| cluster.submit(words));
    assert_eq!(jobs, [RUNNING, WAITING, ALLOCATION]);
    cluster
}

/// The letters of those who succeed, each on a cluster of their own.
fn allowed(settings: &str, attempt: impl Fn(&mut Scenario) -> bool) -> String {
    let succeeds = |&(letter, uid): &(char, u32)| {
        let mut cluster = site(settings);
        let known = if letter == 'n' { Caller { role: Role::Node, ..caller(uid) } } else { caller(uid) };
        cluster.caller = cluster.world.cluster().promoted(known);
        attempt(&mut cluster).then_some(letter)
    };
    CALLERS.iter().filter_map(succeeds).collect()
}

fn control(job: JobId, verb: JobVerb) -> Change {
    Change::Control(JobFilter { jobs: vec![job.into()], ..JobFilter::default() }, verb)
}

fn update(job: JobId, edit: JobEdit) -> Change {
    control(job, JobVerb::Update(vec![edit]))
}

#[test]
fn who_may_change_a_job() {
    let submission = |edit: fn(&mut Submission)| {
        let mut submission = site("").submission("");
        edit(&mut submission);
        Change::Submit(submission.into())
    };
    for (who, change) in [
        ("oscnpar", submission(|_| {})),
        ("par", submission(|it| it.request.nice = Some(-1))),
        ("ar", submission(|it| it.request.admin_comment = Some("x".into()))),
        // The controller then lets only root itself through.
        ("ar", submission(|it| it.as_user = Some(Uid(9)))),
        ("ar", submission(|it| it.as_group = Some(Gid(9)))),
        ("ocpar", control(RUNNING, JobVerb::Cancel)),
        ("ocpar", control(RUNNING, JobVerb::Signal(Signal::TERM, SignalTarget::Full))),
        ("ocpar", control(RUNNING, JobVerb::Requeue(RequeueScope::Any, None))),
        ("ocpar", control(WAITING, JobVerb::Hold)),
        ("ocpar", control(WAITING, JobVerb::UserHold)),
        ("ocpar", control(WAITING, JobVerb::Release)),
        ("cpar", control(RUNNING, JobVerb::Suspend)),
        ("opar", control(RUNNING, JobVerb::Notify("x".into()))),
        ("ocpar", update(WAITING, JobEdit::Name("x".into()))),
        ("ocpar", update(RUNNING, JobEdit::TimeLimit(Adjustment::SubtractMinutes(1)))),
        ("par", update(RUNNING, JobEdit::TimeLimit(Adjustment::AddMinutes(1)))),
        ("par", update(RUNNING, JobEdit::Reservations(Vec::new()))),
        ("par", update(RUNNING, JobEdit::Licences(None))),
        ("par", update(WAITING, JobEdit::Nice(-1))),
        ("par", update(WAITING, JobEdit::SiteFactor(1))),
        ("par", update(WAITING, JobEdit::Priority(u32::MAX))),
        ("ar", update(WAITING, JobEdit::AdminComment(None))),
        ("oar", update(WAITING, JobEdit::WorkDir("/tmp".into()))),
        ("oar", update(WAITING, JobEdit::Stdin(Some("x".into())))),
        ("oar", update(WAITING, JobEdit::Stdout(Some("x".into())))),
        ("oar", update(WAITING, JobEdit::Stderr(Some("x".into())))),
        ("oar", update(RUNNING, JobEdit::Name("../x".into()))),
        ("par", Change::Top(vec![WAITING.into()])),
        ("opar", Change::FinishAllocation(ALLOCATION, Exit::SUCCESS)),
        ("o", Change::CreateStep(RUNNING, Default::default())),
    ] {
        assert_eq!(allowed("", |cluster| cluster.change(change.clone()).is_ok()), who, "{change:?}");
    }
}

#[test]
fn who_may_manage_the_cluster() {
    let change = |change| Request::Change(Nonce([0; 16]), change);
    let (name, tuning) = (|| "x".into(), Tuning::LogLevel(3));
    let claim = Claim { by: name(), host_name: name(), address: name() };
    let claim = ClaimRequest { claim, cpus: 1, sockets: 1, cores_per_socket: 1, threads_per_core: 1, feature: None };
    for (who, request) in [
        ("par", change(Change::CreateReservation(Default::default()))),
        ("par", change(Change::UpdateReservation(Default::default()))),
        ("par", Request::Query(Query::ResetStatistics)),
        ("ar", change(Change::UpdateNodes(name(), Vec::new()))),
        ("ar", change(Change::RebootNodes(name(), Default::default()))),
        ("ar", change(Change::CreateNodes(name()))),
        ("ar", change(Change::DeleteNodes(name()))),
        ("ar", change(Change::UpdateSpared(SparedList::Nodes, EditOperator::Set, name()))),
        ("ar", change(Change::CreatePartition(name(), Vec::new()))),
        ("ar", change(Change::UpdatePartition(name(), Vec::new()))),
        ("ar", change(Change::DeletePartition(name()))),
        ("ar", change(Change::Tune(tuning.clone()))),
        ("ar", change(Change::TuneNodes(name(), tuning))),
        ("ar", change(Change::Shutdown(ShutdownScope::Cluster))),
        ("ar", Request::Query(Query::Reconfigure)),
        ("ar", Request::Succession(Succession::TakeOver)),
        ("ar", Request::Succession(Succession::Dismiss)),
        ("nr", Request::Relay),
        ("nr", change(Change::ClaimNode(claim.into()))),
    ] {
        assert_eq!(allowed("", |cluster| cluster.caller.may_send(&request).is_ok()), who, "{request:?}");
    }
}

#[test]
fn who_may_read_what_is_private() {
    type Reading = fn(&sluice_core::Cluster, &Caller) -> bool;
    let readings: [(&str, Reading); 9] = [
        ("ocpar", |it, caller| it.list_jobs(caller, &JobFilter::default()).unwrap().next().is_some()),
        ("ocpar", |it, caller| it.list_steps(caller, &JobFilter::default()).unwrap().next().is_some()),
        ("ocpar", |it, caller| it.progress(caller, RUNNING).is_ok()),
        ("ocpar", |it, caller| it.ending(caller, RUNNING).is_ok()),
        ("opar", |it, caller| it.script_of(caller, &RUNNING.into()).is_ok()),
        ("opar", |it, caller| it.may_attend(caller, Attended::job(ALLOCATION)).is_ok()),
        ("or", |it, caller| it.grant(caller, RUNNING, StepNumber::Extern).is_ok()),
        ("par", |it, caller| it.list_nodes(caller, None, Default::default()).is_ok()),
        ("par", |it, caller| it.list_partitions(caller, Default::default()).is_ok()),
    ];
    for (row, (who, read)) in readings.into_iter().enumerate() {
        let found = allowed("PrivateData=jobs,nodes,partitions", |it| read(it.world.cluster(), &it.caller));
        assert_eq!(found, who, "row {row}");
    }
}

#[test]
fn a_refusal_does_not_confirm_a_guess_about_a_private_job() {
    let mut cluster = site("PrivateData=jobs");
    for guess in ["secret", "other"] {
        let filter = JobFilter { jobs: vec![WAITING.into()], names: vec![guess.into()], ..JobFilter::default() };
        assert_eq!(cluster.acting_as(2).change(Change::Control(filter, JobVerb::Cancel)), Err(Cause::AccessDenied));
    }
}

#[test]
fn a_priority_that_its_owner_sets_is_only_a_ceiling() {
    let priority_after_moving = |uid| {
        let partitions = "PriorityWeightPartition=1000\nPartitionName=fast Nodes=ALL PriorityJobFactor=10";
        let mut cluster = Scenario::with_nodes_and(1, partitions);
        let job = cluster.acting_as(1).submit("begin=3600 partition=fast");
        cluster.acting_as(uid).update(job, &[JobEdit::Priority(900)]).unwrap();
        assert_eq!(cluster.job(job).priority, 900);
        cluster.acting_as(1).update(job, &[JobEdit::Partitions(vec!["main".into()])]).unwrap();
        cluster.job(job).priority
    };
    assert_eq!([1, 0].map(priority_after_moving), [100, 900]);
}

#[test]
fn a_forecast_names_no_private_victim() {
    let settings = "PrivateData=jobs\nPreemptType=preempt/partition_prio\nPreemptMode=CANCEL";
    let mut cluster = Scenario::with_nodes_and(1, &format!("{settings}\nPartitionName=top Nodes=ALL PriorityTier=2"));
    let low = cluster.acting_as(1).submit("exclusive");
    let victims = |uid| cluster.world.cluster().forecast(&caller(uid), cluster.submission("partition=top").request);
    assert_eq!([1, 2].map(|uid| victims(uid).unwrap().victims), [vec![low], vec![]]);
}

#[test]
fn a_request_is_not_believed_to_have_come_through_our_parsers() {
    let mut cluster = Scenario::with_nodes_and(1, "Licenses=cad:1");
    let mut submit = |edit: fn(&mut JobRequest)| {
        let mut submission = cluster.acting_as(1).submission("hold licences=cad");
        edit(&mut submission.request);
        cluster.change(Change::Submit(submission.into()))
    };
    fn licences(request: &mut JobRequest) -> &mut Licences {
        request.resources.make_mut().licences.as_mut().unwrap()
    }
    assert_eq!(submit(|it| licences(it).items.push(("cad".into(), 1))), Err(Cause::InvalidLicences));
    assert_eq!(submit(|it| licences(it).typed = Some("$(true)".into())), Err(Cause::InvalidLicences));
    let long = submit(|it| it.resources.make_mut().gres.gpus_per_node = Some("1".repeat(20_000).into()));
    let sizes = submit(|it| it.resources.make_mut().nodes = "1-99999:2,1-99999:3".parse().ok());
    assert_eq!([long, sizes], [Err(Cause::PathTooLong), Err(Cause::PathTooLong)]);
    submit(|it| (it.priority, it.site_factor, it.lost_reservation) = (Some(9), Some(9), Some("x".into()))).unwrap();
    let job = cluster.job(1).job;
    assert_eq!(
        (job.request().priority, job.request().site_factor, &job.request().lost_reservation),
        (None, None, &None)
    );
}

#[test]
fn a_few_bytes_cannot_stand_for_boundless_work() {
    let mut cluster = Scenario::with_nodes(1);
    let (array, job) = (cluster.acting_as(1).submit("hold array=0-999"), cluster.submit(""));
    let strides = format!("{array}_[0-3999999:2],{array}_[0-3999999:3]");
    assert_eq!(cluster.control(strides, JobVerb::Cancel), Err(Cause::InvalidArgument));
    let steps: Vec<_> = (0..1002).map(|step| format!("{array}.{step}")).collect();
    assert_eq!(cluster.control(steps.join(","), JobVerb::Cancel), Err(Cause::InvalidArgument));

    let hosts = [JobEdit::ExcludedNodes("n[1-1000000]".parse().ok())];
    assert_eq!(cluster.update(format!("{array}_[0-99]"), &hosts), Err(Cause::InvalidArgument));
    assert_eq!(cluster.update(job, &vec![JobEdit::Nice(1); 257]), Err(Cause::InvalidArgument));

    let excluding = StepRequest { resources: resources("exclude=x[1-1000000]"), ..StepRequest::default() };
    assert_eq!(cluster.change(Change::CreateStep(job, excluding.into())), Err(Cause::InvalidNodeName));
    let part = |role| Change::CreateStep(job, StepRequest { role, overlap: true, ..StepRequest::default() }.into());
    cluster.change(part(StepRole::FirstPart)).unwrap();
    assert_eq!(cluster.change(part(StepRole::LaterPart(0, 128))), Err(Cause::StepLimit));
}

#[test]
fn tasks_with_very_many_dependencies_keep_one_copy_of_them() {
    let mut cluster = Scenario::with_nodes(1);
    let first = cluster.submit("hold array=0-999");
    let second = cluster.submit(&format!("array=0-999 after=afterany:{first}_[0-999],afterok:{first}_[0-999]"));
    cluster.control(format!("{second}_[1-999]"), JobVerb::Hold).unwrap();
    assert_eq!(cluster.jobs(second).len(), 2);
}

#[test]
fn a_path_that_repeats_a_long_name_is_cut_off() {
    let mut cluster = Scenario::with_nodes(1);
    let id = cluster.submit(&format!("hold name={}", "x".repeat(16_000)));
    cluster.update(id, &[JobEdit::Stdout(Some("%x".repeat(8000).into()))]).unwrap();
    let job = cluster.job(id).job;
    assert!(job.stream_path(Stream::Output, &job.pattern_values()).unwrap().len() < 64_000);
}

#[test]
fn a_receipt_holds_only_the_first_refusals() {
    let mut cluster = Scenario::with_nodes(1).world.cluster().clone();
    let jobs = (1..=100).map(|id| JobRef::from(JobId(id))).collect();
    let change = Change::Control(JobFilter { jobs, ..JobFilter::default() }, JobVerb::Cancel);
    let refusals =
        [(); 2].map(|()| match cluster.change(ReceiptId(Uid(1), Nonce([1; 16])), &caller(1), change.clone()) {
            Reply::Controlled(refused) => refused.len(),
            reply => panic!("{reply:?}"),
        });
    assert_eq!(refusals, [100, 16]);
}
