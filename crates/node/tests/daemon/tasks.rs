//! The tasks of steps.

use std::time::Duration;

use sluice_model::grammar::Signal;
use sluice_model::message::launch::{FromTasks, Inlet, NodeRequest, Route, Tagged, TaskEvent, ToGuest, ToTasks};
use sluice_model::message::{Order, Report};
use sluice_model::{EndCause, Exit, StepId, StepNumber};
use sluice_node::relay::Duplex;
use sluice_protocol::GrantSigner;
use sluice_protocol::frame::MAX_FRAME;

use crate::rig::{Rig, run_id, step};

async fn hear(client: &mut Duplex) -> FromTasks {
    client.receive::<Tagged<FromTasks>>().await.unwrap().1
}

pub async fn traffic_survives_restarts_of_the_daemon_byte_for_byte(mut rig: Rig) {
    let request = rig.task_request(&rig.signer, step(1, 0), "cat; seq 300000");
    let mut client = rig.client(&request).await;
    rig.begin(1).await;
    let input = [ToTasks::Input(Inlet::Tasks, 0, "0\n".into()), ToTasks::Input(Inlet::Tasks, 1, "".into())]
        .map(|piece| Tagged(0, piece));
    let (mut received, mut output) = (0, Vec::new());
    input.iter().for_each(|piece| client.queue(piece).unwrap());
    loop {
        let FromTasks::Event(number, event) = hear(&mut client).await else { continue };
        assert_eq!(number, received);
        received += 1;
        client.queue(&Tagged(0, ToTasks::Acknowledge(received))).unwrap();
        match event {
            TaskEvent::Output(_, _, bytes) => output.extend_from_slice(&bytes),
            TaskEvent::Finished => break client.flush().await.unwrap(),
            _ => continue,
        }
        if received.is_power_of_two() {
            rig.restart().await;
            client = rig.client(&NodeRequest::Resume { step: Tagged(0, step(1, 0)), received }).await;
            input.iter().for_each(|piece| client.queue(piece).unwrap());
            client.queue(&Tagged(0, ToTasks::Acknowledge(received))).unwrap();
        }
    }
    assert!(output == (0..=300_000).flat_map(|number| format!("{number}\n").into_bytes()).collect::<Vec<_>>());
    assert_eq!(rig.exit_of(step(1, 0)).await, Exit::SUCCESS);
}

pub async fn a_step_needs_a_true_grant_and_starts_once(mut rig: Rig) {
    rig.begin(1).await;
    let forged = rig.task_request(&GrantSigner::new(&[8; 32]), step(1, 0), "touch ran");
    assert_eq!(hear(&mut rig.client(&forged).await).await, FromTasks::Refused("Invalid job credential".into()));

    let late = rig.task_request(&rig.signer, step(1, 0), "touch ran");
    rig.order(Order::EndStep(step(1, 0), EndCause::Cancelled)).await;
    rig.exit_of(step(1, 0)).await;
    assert!(matches!(hear(&mut rig.client(&late).await).await, FromTasks::Refused(_)));
    rig.order(Order::Forget(step(1, 0))).await;
    rig.order(Order::EndRun(run_id(2), EndCause::Finished)).await;
    assert_eq!(rig.report().await, Some(Report::Cleared(run_id(2))));
    assert!(matches!(hear(&mut rig.client(&late).await).await, FromTasks::Refused(_)));
    assert!(!rig.path("ran").exists());
}

/// Acknowledges every event, and says how many bytes of output came.
async fn hear_out(client: &mut Duplex) -> usize {
    let mut total = 0;
    loop {
        match hear(client).await {
            FromTasks::Event(number, event) => {
                client.queue(&Tagged(0, ToTasks::Acknowledge(number + 1))).unwrap();
                total += if let TaskEvent::Output(_, _, bytes) = event { bytes.len() } else { 0 };
            }
            FromTasks::Refused(_) => return total,
            _ => {}
        }
    }
}

pub async fn only_steps_of_tasks_start_and_an_interactive_one_once(mut rig: Rig) {
    rig.begin(1).await;
    let request = |rig: &Rig, number| rig.task_request(&rig.signer, StepId { run: run_id(1), number }, "echo >> ran");
    for number in [StepNumber::Extern, StepNumber::Batch] {
        let answer = hear(&mut rig.client(&request(&rig, number)).await).await;
        assert_eq!(answer, FromTasks::Refused("this grant starts no tasks".into()));
    }
    let shell = StepId { run: run_id(1), number: StepNumber::Interactive };
    hear_out(&mut rig.client(&request(&rig, shell.number)).await).await;
    rig.exit_of(shell).await;
    rig.order(Order::Forget(shell)).await;
    rig.order(Order::EndRun(run_id(2), EndCause::Finished)).await;
    rig.report().await;
    assert!(matches!(hear(&mut rig.client(&request(&rig, shell.number)).await).await, FromTasks::Refused(_)));

    rig.restart().await;
    rig.begin(1).await;
    rig.exit_of(shell).await;
    assert!(matches!(hear(&mut rig.client(&request(&rig, shell.number)).await).await, FromTasks::Refused(_)));
    assert_eq!(rig.read("ran"), "\n");
    rig.order(Order::EndRun(run_id(1), EndCause::Finished)).await;
    rig.exit_of(shell).await;
}

pub async fn the_largest_launch_fails_its_step_and_not_the_node(mut rig: Rig) {
    rig.begin(1).await;
    let request = |length| rig.task_request(&rig.signer, step(1, 0), &"x".repeat(length));
    let rest = minicbor::to_vec(request(1 << 16)).unwrap().len() - (1 << 16);
    let _client = rig.client(&request(MAX_FRAME - rest)).await;
    assert_eq!(rig.exit_of(step(1, 0)).await, Exit::Code(1));
}

pub async fn another_user_cannot_launch_resume_or_join(mut rig: Rig) {
    rig.begin(1).await;
    let (launch, denied) = (rig.task_request(&rig.signer, step(1, 0), "echo > ran; cat"), "Access/permission denied");
    let refusal = Tagged(0, FromTasks::Refused(denied.into()));
    assert_eq!(rig.answer_to_other_user::<Tagged<FromTasks>>(&launch), refusal);
    assert!(!rig.path("ran").exists());

    let mut owner = rig.client(&launch).await;
    rig.line("ran").await;
    for request in [launch, NodeRequest::Resume { step: Tagged(0, step(1, 0)), received: 0 }] {
        assert_eq!(rig.answer_to_other_user::<Tagged<FromTasks>>(&request), refusal);
    }
    assert_eq!(rig.answer_to_other_user::<ToGuest>(&NodeRequest::Join(step(1, 0))), ToGuest::Refused(denied.into()));
    owner.queue(&Tagged(0, ToTasks::Input(Inlet::Tasks, 0, "".into()))).unwrap();
    assert_eq!(hear_out(&mut owner).await, 0);
}

pub async fn a_guest_that_reads_nothing_misses_output_and_stalls_nobody(mut rig: Rig) {
    const SIZE: usize = 16 << 20;
    rig.begin(1).await;
    let command = format!("echo; echo > ready; cat; head -c {SIZE} /dev/zero");
    let mut client = rig.client(&rig.task_request(&rig.signer, step(1, 0), &command)).await;
    rig.line("ready").await;
    let mut guest = rig.client(&NodeRequest::Join(step(1, 0))).await;
    assert!(matches!(guest.receive().await.unwrap(), ToGuest::Event(_, TaskEvent::Output(..))));
    client.queue(&Tagged(0, ToTasks::Input(Inlet::Tasks, 0, "".into()))).unwrap();
    assert_eq!(hear_out(&mut client).await, SIZE + 1);

    let (mut shown, mut skipped) = (0, 0);
    loop {
        match guest.receive().await.unwrap() {
            ToGuest::Event(_, TaskEvent::Output(_, _, bytes)) => shown += bytes.len(),
            ToGuest::Skipped(bytes) => skipped += bytes as usize,
            ToGuest::Event(_, TaskEvent::Finished) => break,
            _ => {}
        }
    }
    assert!(skipped > 0 && shown + skipped == SIZE);
}

pub async fn a_step_whose_client_reads_nothing_can_be_ended(mut rig: Rig) {
    rig.begin(1).await;
    let mut client = rig.client(&rig.task_request(&rig.signer, step(1, 0), "exec yes")).await;
    hear(&mut client).await;
    rig.order(Order::EndRun(run_id(1), EndCause::Cancelled)).await;
    assert_eq!(rig.exit_of(step(1, 0)).await, Exit::Signal(Signal::TERM));
    assert_eq!(rig.report().await, Some(Report::Cleared(run_id(1))));
}

pub async fn a_client_that_reads_slowly_holds_an_ended_step_for_a_bounded_time(mut rig: Rig) {
    std::fs::write(rig.path("slurm.conf"), rig.read("slurm.conf") + "UnkillableStepTimeout=3\n").unwrap();
    rig.restart().await;
    rig.begin(1).await;
    let request = rig.task_request(&rig.signer, step(1, 0), "while :; do echo; sleep 0.001; done");
    let mut client = rig.client(&request).await;
    // More than it will acknowledge within the test's patience.
    for _ in 0..100 {
        hear(&mut client).await;
    }
    rig.order(Order::EndRun(run_id(1), EndCause::TimeLimit)).await;
    let dawdle = async {
        for count in 1.. {
            client.queue(&Tagged(0, ToTasks::Acknowledge(count))).unwrap();
            let _ = client.flush().await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    tokio::select! {
        exit = rig.exit_of(step(1, 0)) => assert_eq!(exit, Exit::Signal(Signal::TERM)),
        () = dawdle => {}
    }
}

pub async fn a_flood_of_signals_does_not_put_off_the_end(mut rig: Rig) {
    rig.begin(1).await;
    let mut client = rig.client(&rig.task_request(&rig.signer, step(1, 0), "echo; exec sleep 600")).await;
    hear(&mut client).await;
    (0..100_000).for_each(|_| client.queue(&Tagged(0, ToTasks::Signal(Signal::CONT))).unwrap());
    client.flush().await.unwrap();
    drop(client);
    rig.order(Order::EndRun(run_id(1), EndCause::TimeLimit)).await;
    assert_eq!(rig.exit_of(step(1, 0)).await, Exit::Signal(Signal::TERM));
}

pub async fn a_launch_that_would_swell_in_memory_is_refused_or_cut(mut rig: Rig) {
    rig.begin(1).await;
    let mut request = rig.task_request(&rig.signer, step(1, 0), "true");
    let NodeRequest::Launch { tasks, .. } = &mut request else { return };
    (tasks.make_mut().job_name, tasks.make_mut().stdin) =
        (vec![b'x'; 1 << 20].into(), Route::Files("%x".repeat(1 << 20).into()));
    let mut crowded = request.clone();
    let NodeRequest::Launch { tasks, .. } = &mut crowded else { return };
    tasks.make_mut().mpi = Some(",".repeat(5 << 20).into());
    let answer = hear(&mut rig.client(&crowded).await).await;
    assert!(matches!(answer, FromTasks::Refused(reason) if reason.starts_with(b"the step has over")));
    hear_out(&mut rig.client(&request).await).await;
    assert_eq!(rig.exit_of(step(1, 0)).await, Exit::Code(1));
}
