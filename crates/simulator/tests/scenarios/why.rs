//! `sluice why`: each pending reason is put into words, and each change that it suggests does start the job.

use std::collections::BTreeSet;

use sluice_model::accounting::{QosFlags, RegistryEntry};
use sluice_model::message::{Change, Filter, JobExplanation, JobVerb, NodeStateEdit, RequeueScope, Search};
use sluice_model::{Cause, EditOperator, Hold, JobId, PartitionEdit, Reason};

use crate::scenario::{Scenario, minutes};

/// With a second partition `other`, that has a node of its own.
const OTHER: &str = "NodeName=o1 CPUs=4 RealMemory=4000\nPartitionName=other Nodes=o1";

impl Scenario {
    fn why(&self, job: impl ToString) -> JobExplanation {
        let mut all = self.world.cluster().explain_job(&self.caller, &job.to_string().parse().unwrap()).unwrap();
        self.world.cluster().seek_remedies(&mut all);
        all.remove(0)
    }

    fn edit_main(&mut self, key: &str, value: &str) -> &mut Self {
        let edit = PartitionEdit { key: key.into(), operator: EditOperator::Set, value: value.into() };
        self.acting_as(0).change(Change::UpdatePartition("main".into(), vec![edit])).unwrap();
        self
    }

    /// User 1 submits them all, and the last is the one to ask about.
    fn with_jobs(mut self, jobs: &[&str]) -> (Self, JobId) {
        let last = jobs.iter().map(|words| self.acting_as(1).submit(words)).last().unwrap();
        (self, last)
    }
}

fn plain(jobs: &[&str]) -> (Scenario, JobId) {
    Scenario::with_nodes_and(2, "Licenses=solver:1").with_jobs(jobs)
}

/// The job was submitted while `main` was busy, and then that was changed.
fn after_edit(key: &str, value: &str, job: &str) -> (Scenario, JobId) {
    let mut cluster = Scenario::with_nodes_and(2, OTHER);
    cluster.edit_main("Nodes", "n[1-2]");
    let (mut cluster, job) = cluster.with_jobs(&[&format!("hold {job}")]);
    cluster.edit_main(key, value).acting_as(1).control(job, JobVerb::Release).unwrap();
    (cluster, job)
}

/// User 1 has the accounts `lab`, with these limits, and `spare`, and the QOS `normal` and `low`.
fn lab(limits: &str) -> Scenario {
    let mut cluster = Scenario::enforcing("limits,qos", 2, OTHER);
    cluster.qos("low", "").account("lab", limits).account("spare", "");
    cluster.user(1, "lab", "qos=normal,low").user(1, "spare", "").user(2, "lab", "");
    cluster
}

fn held_lab_job(change: impl Fn(&mut Scenario)) -> (Scenario, JobId) {
    let (mut cluster, job) = lab("").with_jobs(&["hold qos=normal"]);
    change(cluster.acting_as(0));
    cluster.acting_as(1).control(job, JobVerb::Release).unwrap();
    (cluster, job)
}

fn reserved(words: &str, job: &str) -> (Scenario, JobId) {
    let mut cluster = Scenario::with_nodes(2);
    cluster.try_reserve("r", words).unwrap();
    cluster.with_jobs(&[job])
}

fn with_drained(nodes: &str, job: &str) -> (Scenario, JobId) {
    let mut cluster = Scenario::with_nodes(2);
    cluster.set_nodes(nodes, NodeStateEdit::Drain).unwrap();
    cluster.with_jobs(&[job])
}

fn requeued(hold: Hold) -> (Scenario, JobId) {
    let (mut cluster, job) = plain(&[""]);
    cluster.control(job, JobVerb::Requeue(RequeueScope::Any, Some(hold))).unwrap();
    (cluster, job)
}

/// How the job comes to wait, a part of what is said of it, and the first change, if there is any.
type Case = (fn() -> (Scenario, JobId), &'static str, &'static str);

const CASES: &[Case] = &[
    (
        || plain(&["exclusive time=120", "nodes=2 exclusive", "time=300"]),
        "First in line in main is job 2 of user1",
        "with --time=2:00:00",
    ),
    (|| plain(&["exclusive", "nodes=2 exclusive"]), "it needs 2 nodes, 2 CPUs", "with --nodes=1"),
    (|| plain(&["nodes=2 mem=3000", "mem=2000"]), "2000M of memory", "with --mem=1000M"),
    (|| plain(&["nodes=2 tasks=6", "cpus-per-task=3"]), "3 CPUs", "with --cpus-per-task=2"),
    (|| plain(&["hold"]), "until its owner releases it", "once released"),
    (|| requeued(Hold::Requeued), "requeued and held", "once released"),
    (|| plain(&["", "after=afterok:1"]), "it needs job 1 to succeed, and it is RUNNING", "without --dependency"),
    (
        || plain(&["", "after=singleton hold begin=60"]),
        "job 1 of user1",
        "once released and without --dependency and with --begin=now",
    ),
    (
        || {
            let (mut cluster, job) = plain(&["runs=1 exit=1", "after=afterok:1"]);
            cluster.pass(minutes(1));
            (cluster, job)
        },
        "it needs job 1 to succeed, and it is FAILED",
        "without --dependency",
    ),
    (|| plain(&["begin=7200"]), "for another 2 h", "with --begin=now"),
    (|| plain(&["array=1-5%2"]), "may run 2 tasks at once", "with 3 tasks at once"),
    (|| plain(&["licences=solver", "licences=solver"]), "1 of 1 in use", "without --licenses"),
    (|| after_edit("State", "DOWN", ""), "Partition main is down", "with --partition=other"),
    (|| after_edit("State", "INACTIVE", ""), "Partition main is inactive", "with --partition=other"),
    (|| after_edit("MaxTime", "97", "time=100"), "main has MaxTime=1:37:00", "with --time=1:37:00"),
    (|| after_edit("MaxNodes", "1", "nodes=2"), "MaxNodes=1", "with --nodes=1"),
    (|| after_edit("MinNodes", "2", "nodes=1"), "MinNodes=2", "with --partition=other"),
    (|| after_edit("Nodes", "n1", "tasks=5"), "main has 4 CPUs in all", "with --ntasks=4"),
    (|| after_edit("State", "UP", "mem=5000"), "could not serve it even if they were idle", "with --mem=3584M"),
    (|| after_edit("MaxMemPerNode", "1234", "mem=1300"), "MaxMemPerNode=1234M", "with --mem=1234M"),
    (|| after_edit("AllowGroups", "group2", ""), "only for group2", "with --partition=other"),
    (|| with_drained("n1", "on=n1"), "n1: test", "without --nodelist"),
    (|| with_drained("n1", "nodes=2"), "n1: test", "with --nodes=1"),
    (|| reserved("nodes=n1 start=90", "reservation=r"), "reservation r begins in 1 h 30 min", "without --reservation"),
    (
        || reserved("nodes=ALL users=2 start=60 flags=MAINT", "time=90"),
        "Reservation r has n[1-2], and begins in 1 h",
        "with --time=1:00:00",
    ),
    (|| reserved("nodes=n1 users=2", "nodes=2"), "reserved for others", "with --nodes=1"),
    (
        || {
            let (mut cluster, job) = reserved("nodes=n1 for=10", "reservation=r begin=900");
            cluster.pass(minutes(20));
            (cluster, job)
        },
        "reservation r was deleted",
        "once released",
    ),
    (
        || {
            let power =
                "SuspendProgram=/down\nResumeProgram=/up\nSuspendTime=600\nSlurmctldParameters=max_powered_nodes=1";
            Scenario::new(&format!("{power}\nNodeName=c[1-2] CPUs=2 RealMemory=999 State=CLOUD"))
                .with_jobs(&["nodes=2"])
        },
        "no more than 1 on",
        "with --nodes=1",
    ),
    (
        || lab("GrpTRES=cpu=7").with_jobs(&["tasks=4", "tasks=4"]),
        "account lab: GrpTRES=cpu=7. It asks for cpu=4. In use: cpu=4 by 1 running job. Of those, user1 has cpu=4.",
        "with --ntasks=3",
    ),
    (|| lab("MaxJobs=1").with_jobs(&["", ""]), "user1 in account lab: MaxJobs=1", "with --account=spare"),
    (|| lab("MaxWall=97").with_jobs(&["time=100"]), "MaxWallDurationPerJob=1:37:00", "with --time=1:37:00"),
    (
        || lab("GrpTRESRunMins=cpu=100").with_jobs(&["time=45", "time=60"]),
        "45 cpu-minutes still ahead",
        "with --time=0:55:00",
    ),
    (|| held_lab_job(|it| _ = it.qos("normal", "MinTRES=cpu=2")), "QOS normal: MinTRESPerJob=cpu=2", "with --qos=low"),
    (|| held_lab_job(|it| _ = it.user(1, "lab", "qos=low")), "may not use QOS normal", "with --qos=low"),
    (|| held_lab_job(|it| _ = it.edit_main("DenyQos", "normal")), "closed to QOS normal", "with --partition=other"),
    (|| held_lab_job(|it| it.world.set_registry(Default::default())), "no longer has an association with lab", ""),
    (
        || {
            held_lab_job(|it| {
                let mut qos = it.registry().qos_named("normal").unwrap().clone();
                (qos.make_mut().flags, qos.make_mut().usage_threshold) = (QosFlags::ENFORCE_USAGE_THRESHOLD, Some(2.0));
                it.put(RegistryEntry::Qos(qos));
            })
        },
        "UsageThreshold",
        "with --qos=low",
    ),
    (|| plain(&["on=n1 : on=n2 begin=60"]), "1+1 cannot start yet", "with --begin=now"),
    (|| Scenario::buffering(0, "").with_jobs(&["bb=60", "bb=60"]), "room, in the burst buffer's pool fast", ""),
    (|| Scenario::buffering(60, "").with_jobs(&["bb=60"]), "being staged into its burst buffer", ""),
    (
        || {
            let mut cluster = Scenario::buffering(0, "");
            cluster.world.extensions.stage.exit_code = 1;
            cluster.with_jobs(&["bb=60"])
        },
        "so it is held: no disk",
        "",
    ),
];

/// A new reason does not compile until it has a number here, and then needs a case.
fn number(reason: &Reason) -> u32 {
    use Reason::*;
    match reason {
        None => 0,
        Priority => 1,
        Resources => 2,
        Held(_) => 3,
        Dependency => 4,
        DependencyNeverSatisfied => 5,
        BeginTime => 6,
        JobArrayTaskLimit => 7,
        Licences => 8,
        PartitionDown => 9,
        PartitionInactive => 10,
        PartitionTimeLimit => 11,
        PartitionNodeLimit => 12,
        PartitionConfig => 13,
        BadConstraints => 14,
        RequiredNodesUnavailable(_) => 15,
        NodesUnavailable => 16,
        MaxMemPerLimit => 17,
        NotInGroup(..) => 18,
        Reservation => 19,
        ReservedForMaintenance => 20,
        ReservedForOthers => 21,
        MaxPoweredUpNodes => 22,
        ReservationDeleted(_) => 23,
        Limit(_) => 24,
        InvalidAccount => 25,
        InvalidQos => 26,
        QosNotAllowed(..) => 27,
        UsageThreshold => 28,
        BufferResources => 29,
        BufferStageIn => 30,
        BufferFailed(_) => 31,
        Prolog | NonZeroExitCode | RaisedSignal(_) | TimeLimit | Deadline | OutOfMemory | NodeDown => {
            panic!("no job waits for {reason}")
        }
    }
}

#[test]
fn every_reason_is_explained_and_every_suggested_change_starts_the_job() {
    let (mut reasons, mut faults) = (BTreeSet::new(), Vec::new());
    for (story, words, first_change) in CASES {
        let (mut cluster, job) = story();
        let why = cluster.acting_as(1).why(job);
        reasons.insert(number(&why.view.reason));
        let (said, first) = (why.sentences.join(" "), why.remedies.first().map(|it| &*it.words));
        if !said.contains(words) || first.unwrap_or_default() != *first_change || why.search != Some(Search::Complete) {
            faults.push(format!("{}: {said} {first:?}, and not {words:?} and {first_change:?}", why.view.reason));
        }
        for remedy in why.remedies {
            let (mut cluster, _) = story();
            let started = |cluster: &Scenario| cluster.jobs(job).iter().filter(|view| !view.job.is_pending()).count();
            let before = started(&cluster);
            remedy.verbs.into_iter().for_each(|verb| cluster.acting_as(1).control(&remedy.target, verb).unwrap());
            assert!(started(&cluster) > before, "{}: it does not start {}", why.view.reason, remedy.words);
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert_eq!(reasons, (0..=31).collect());
}

#[test]
fn each_node_counts_under_the_first_filter_that_rejects_it() {
    let nodes = "NodeName=n[1-6] CPUs=4 RealMemory=4000 Features=fast\nNodeName=s1 CPUs=4 RealMemory=500 Features=fast\n\
                 NodeName=t[1-2] CPUs=4 RealMemory=4000";
    let mut cluster = Scenario::new(nodes);
    cluster.set_nodes("n1", NodeStateEdit::Drain).unwrap();
    cluster.try_reserve("r", "nodes=n2 users=2").unwrap();
    let (cluster, job) =
        cluster.with_jobs(&["on=n3 exclusive", "on=n4 mem=4000", "nodes=3 mem=1000 constraint=fast exclude=n6"]);
    let screening = cluster.why(job).screenings.remove(0);
    use Filter::*;
    let expected =
        [(Excluded, 1), (Features, 2), (Memory, 1), (OutOfService, 1), (Reserved, 1), (CpusInUse, 1), (MemoryInUse, 1)];
    assert_eq!(
        (screening.nodes, &screening.rejected[..], screening.passed(), screening.needed),
        (9, &expected[..], 1, 3)
    );
}

#[test]
fn a_job_behind_others_has_its_place_and_is_told_which_nodes_they_have_booked() {
    let (cluster, job) =
        plain(&["exclusive time=120", "nodes=2 exclusive time=60", "time=300", "time=300", "time=300"]);
    let why = cluster.why(JobId(job.0 - 1));
    assert_eq!((why.places[0].position, why.places[0].of), (3, 4));
    assert_eq!(why.screenings[0].rejected, [(Filter::CpusInUse, 1), (Filter::Booked, 1)]);
    assert_eq!(why.view.expected_start, Some(cluster.world.now() + minutes(180)));
    let node = cluster.world.cluster().explain_node(&cluster.caller, "n2").unwrap();
    assert!(node.sentences[1].starts_with("It is booked for job 2 of user1 in 2 h."), "{:?}", node.sentences);
}

#[test]
fn two_changes_are_suggested_only_where_no_one_will_do() {
    let (cluster, job) = plain(&["exclusive time=120", "nodes=2 exclusive", "nodes=2 time=300"]);
    let words: Vec<_> =
        cluster.why(job).remedies.into_iter().map(|it| (it.words, it.commands.concat().join(" "))).collect();
    assert_eq!(
        words,
        [("with --nodes=1 and with --time=2:00:00".into(), "update JobId=3 NumNodes=1 TimeLimit=2:00:00".into())]
    );
}

#[test]
fn nothing_is_suggested_that_the_owner_may_not_do_or_that_would_not_help() {
    let (mut cluster, full) = plain(&["nodes=2 exclusive", ""]);
    assert_eq!(cluster.why(full).remedies, []);
    cluster.control(1, JobVerb::Cancel).unwrap();
    let held = cluster.submit("hold");
    cluster.acting_as(0).control(held, JobVerb::Hold).unwrap();
    assert_eq!((cluster.why(held).remedies, cluster.why(held).search), (Vec::new(), Some(Search::Complete)));
}

#[test]
fn private_data_stays_private() {
    let mut cluster = Scenario::enforcing("limits", 2, "PrivateData=jobs,usage,nodes,reservations");
    cluster.account("lab", "GrpTRES=cpu=5").user(1, "lab", "").user(2, "lab", "");
    let other = cluster.acting_as(2).submit("tasks=4 name=secret");
    let (limited, dependent) =
        (cluster.acting_as(1).submit("tasks=2"), cluster.submit(&format!("after=afterok:{other}")));
    let core = cluster.world.cluster();
    assert_eq!(core.explain_job(&cluster.caller, &other.into()).unwrap_err().cause, Cause::InvalidJobId);
    assert_eq!(core.explain_node(&cluster.caller, "n1").unwrap_err().cause, Cause::AccessDenied);
    assert_eq!(
        cluster.why(limited).sentences,
        ["It is over a limit of account lab: GrpTRES=cpu=5.", "It asks for cpu=2."]
    );
    assert_eq!(cluster.why(limited).screenings, []);
    assert_eq!(cluster.why(dependent).sentences[1], "afterok:1: it needs job 1 to succeed.");
    assert_eq!(cluster.acting_as(0).why(limited).sentences.last().unwrap(), "Of those, user2 has cpu=4.");
}

#[test]
fn a_private_reservation_is_described_only_to_those_whom_it_admits() {
    let mut cluster = Scenario::with_nodes_and(2, "PrivateData=reservations");
    cluster.try_reserve("r", "nodes=n1 users=1 start=90").unwrap();
    let (mut cluster, job) = cluster.with_jobs(&["reservation=r"]);
    assert_eq!(cluster.why(job).sentences, ["Its reservation r begins in 1 h 30 min."]);
    let why = cluster.acting_as(2).why(job);
    assert_eq!(
        (why.sentences, why.screenings, why.search),
        (vec!["It waits for its reservation.".into()], vec![], None)
    );
}
