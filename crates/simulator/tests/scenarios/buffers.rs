//! Burst buffers.

use sluice_model::BufferStage::{self, *};
use sluice_model::JobId;
use sluice_model::message::{CancelOptions, JobEdit, JobVerb, RequeueScope};

use crate::scenario::{Scenario, minutes, seconds};

const HURRY: JobVerb = JobVerb::CancelWith(CancelOptions { is_for_cron: false, is_hurried: true });

impl Scenario {
    /// Each stage takes so long. The pool has 100 units.
    pub fn buffering(seconds: u32, conf: &str) -> Self {
        let lines = "BurstBufferType=burst_buffer/lua\nSchedulerParameters=bb_array_stage_cnt=2\n\
            NodeName=n[1-2] CPUs=4 RealMemory=4000";
        let mut cluster = Self::with_files(lines, &[("burst_buffer.conf", conf)]);
        cluster.world.extensions.stage.seconds = seconds;
        cluster
    }

    fn stages(&self, job: JobId) -> Vec<BufferStage> {
        self.world.extensions.stages_done.iter().filter(|(its, _)| *its == job).map(|(_, stage)| *stage).collect()
    }
}

#[test]
fn a_job_runs_between_its_stages_and_the_next_gets_the_room_after_the_teardown() {
    let mut cluster = Scenario::buffering(10, "");
    let (first, second) = (cluster.submit("bb=60 runs=10"), cluster.submit("bb=60"));
    let after = cluster.submit(&format!("after=afterburstbuffer:{first}"));
    for states in [
        ["BurstBufferStageIn", "BurstBufferResources", "Dependency"],
        ["CONFIGURING", "BurstBufferResources", "Dependency"],
        ["RUNNING", "BurstBufferResources", "Dependency"],
        ["STAGE_OUT", "BurstBufferResources", "Dependency"],
        ["COMPLETED", "BurstBufferResources", "RUNNING"],
        ["COMPLETED", "BurstBufferStageIn", "RUNNING"],
    ] {
        assert_eq!([first, second, after].map(|job| cluster.state(job)), states);
        cluster.pass(seconds(10));
    }
    assert_eq!(cluster.stages(first), [StagingIn, PreRun, StagingOut, Teardown]);
}

#[test]
fn a_new_controller_repeats_the_stage_that_was_under_way() {
    let mut cluster = Scenario::buffering(10, "");
    let job = cluster.submit("bb=1 runs=1");
    for _ in 0..4 {
        cluster.pass(seconds(5));
        cluster.restart();
        cluster.pass(seconds(11));
    }
    assert_eq!(
        (&*cluster.state(job), cluster.stages(job)),
        ("COMPLETED", vec![StagingIn, PreRun, StagingOut, Teardown])
    );
}

#[test]
fn a_failed_stage_in_holds_the_job_and_a_release_begins_anew() {
    for (conf, stages) in [("", vec![StagingIn]), ("Flags=TeardownFailure", vec![StagingIn, Teardown])] {
        let mut cluster = Scenario::buffering(0, conf);
        cluster.world.extensions.stage.exit_code = 1;
        let job = cluster.submit("bb=1");
        assert_eq!((&*cluster.state(job), cluster.stages(job)), ("no disk", stages));
        cluster.world.extensions.stage.exit_code = 0;
        cluster.control(job, JobVerb::Release).unwrap();
        assert_eq!(
            (&*cluster.state(job), cluster.stages(job)),
            ("RUNNING", vec![StagingIn, Teardown, StagingIn, PreRun])
        );
    }
}

#[test]
fn a_failed_job_that_is_released_before_its_begin_time_starts_at_that() {
    let mut cluster = Scenario::buffering(0, "");
    cluster.world.extensions.stage.exit_code = 1;
    let job = cluster.submit("bb=1");
    cluster.world.extensions.stage.exit_code = 0;
    cluster.update(job, &[JobEdit::Begin(cluster.world.now() + minutes(5))]).unwrap();
    cluster.control(job, JobVerb::Release).unwrap();
    cluster.pass(minutes(5));
    assert_eq!(cluster.state(job), "RUNNING");
}

#[test]
fn data_that_could_not_be_staged_out_is_kept_until_someone_hurries_it() {
    let mut cluster = Scenario::buffering(0, "");
    let job = cluster.submit("bb=100 runs=10");
    cluster.world.extensions.stage.exit_code = 1;
    let next = cluster.submit("bb=1");
    cluster.pass(minutes(60));
    assert_eq!([job, next].map(|job| cluster.state(job)), ["COMPLETED", "BurstBufferResources"]);
    cluster.world.extensions.stage.exit_code = 0;
    cluster.control(job, HURRY).unwrap();
    assert_eq!(cluster.state(next), "RUNNING");
}

#[test]
fn a_cancelled_or_requeued_job_is_staged_out_unless_it_is_hurried() {
    let mut cluster = Scenario::buffering(0, "");
    let jobs = [(); 3].map(|()| cluster.submit("bb=1"));
    for (job, verb) in jobs.into_iter().zip([JobVerb::Cancel, HURRY, JobVerb::Requeue(RequeueScope::Any, None)]) {
        cluster.control(job, verb).unwrap();
    }
    assert_eq!(cluster.stages(jobs[0])[2..], [StagingOut, Teardown]);
    assert_eq!(cluster.stages(jobs[1])[2..], [Teardown]);
    assert_eq!(cluster.stages(jobs[2])[2..], [StagingOut, Teardown, StagingIn, PreRun]);
}

#[test]
fn a_buffer_is_a_tres_in_megabytes() {
    let lines = "BurstBufferType=burst_buffer/lua\nAccountingStorageTRES=bb/lua\nNodeName=n1 CPUs=4 RealMemory=4000";
    let mut cluster = Scenario::new(lines);
    let job = cluster.submit("bb=60");
    let view = cluster.job(job);
    for tres in [&view.requested_tres, &view.job.run().unwrap().bill.tres] {
        assert_eq!(tres.to_string(), "cpu=1,mem=100M,node=1,billing=1,bb/lua=1");
    }
}

#[test]
fn only_a_few_waiting_tasks_of_an_array_have_buffers() {
    let mut cluster = Scenario::buffering(0, "");
    let array = cluster.submit("bb=1 array=0-9 nodes=2 exclusive");
    let expected = ["0 RUNNING", "1 Resources", "2 Resources", "3-9 BurstBufferResources"];
    assert_eq!(cluster.tasks(array).iter().map(|it| it.replace("Priority", "Resources")).collect::<Vec<_>>(), expected);
}
