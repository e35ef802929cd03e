//! Batch scripts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use nix::sys::signal::{SIGKILL, kill};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, getuid, mkfifo};
use sluice_model::grammar::Signal;
use sluice_model::message::{Order, Report, SignalTarget, StepOutcome};
use sluice_model::{EndCause, Epoch, Exit, Gid, Inherited, ProcessLimit, Uid, User};
use sluice_node::inspect;

use crate::rig::{Rig, batch, own_user, run_id, until};

/// The letter that `ps` shows, unless the process is gone.
fn state(pid: &str) -> Option<char> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.chars().next().filter(|&state| state != 'Z')
}

pub async fn a_script_starts_clean_and_its_exit_is_kept_until_forgotten(mut rig: Rig) {
    let script = "#!/bin/sh\necho $1 $COLOUR $SLURM_JOB_ID $(umask) $(ulimit -Sn) $(ls /proc/self/fd)\n\
                  grep -E 'Sig(Blk|Ign)' /proc/self/status | tr -d '0\\t' >&2; exit 3";
    let inherited = Inherited { umask: Some(0o027), niceness: None, limits: vec![(ProcessLimit::OpenFiles, Some(99))] };
    rig.launch_as(1, own_user(), script, |launch| {
        (launch.stdout, launch.arguments) = (Some("made/%j.log".into()), vec!["word".into()].into());
        launch.inherited = inherited.into();
    })
    .await;
    assert_eq!(rig.exit_of(batch(1)).await, Exit::Code(3));
    assert_eq!(rig.read("made/1.log"), "word red 1 0027 99 0 1 2 3\nSigBlk:\nSigIgn:\n");

    assert_eq!(rig.restart().await.steps, [batch(1)]);
    assert_eq!(rig.exit_of(batch(1)).await, Exit::Code(3));
    rig.order(Order::Forget(batch(1))).await;
    rig.order(Order::EndRun(run_id(1), EndCause::Finished)).await;
    assert_eq!(rig.report().await, Some(Report::Cleared(run_id(1))));
    assert_eq!(rig.restart().await.steps, []);
}

pub async fn killing_the_daemon_at_any_moment_loses_nothing_and_repeats_nothing(mut rig: Rig) {
    const JOBS: u32 = 240;
    let (mut exits, mut held) = (BTreeMap::new(), BTreeSet::new());
    for round in 1..=JOBS / 12 + 1 {
        let launched = JOBS.min(round * 12);
        for job in (1..=launched).filter(|&job| !held.contains(&batch(job)) && !exits.contains_key(&job)) {
            rig.launch(job, &format!("echo $SLURM_JOB_ID >> ran; exit {job}")).await;
        }
        let wanted = if round * 12 > JOBS { JOBS } else { launched - round * 5 % 13 };
        while exits.len() < wanted as usize {
            let Some(Report::StepEnded(step, outcome, _)) = rig.report().await else { panic!("{}", rig.read("log")) };
            exits.insert(step.run.job.0, outcome);
            rig.order(Order::Forget(step)).await;
        }
        held = rig.restart().await.steps.into_iter().collect();
    }
    assert_eq!(exits, (1..=JOBS).map(|job| (job, StepOutcome::Exited(Exit::Code(job as u8)))).collect());
    let mut ran: Vec<u32> = rig.read("ran").lines().map(|line| line.parse().unwrap()).collect();
    ran.sort_unstable();
    assert_eq!(ran, (1..=JOBS).collect::<Vec<_>>());
}

pub async fn processes_that_detach_or_have_odd_names_end_with_the_script(mut rig: Rig) {
    let script = r#"odd=$(printf './a) \377'); ln -s /bin/sh "$odd"
        (setsid "$odd" -c 'echo $$ > stray; while :; do sleep 60; done' &)
        until [ -s stray ]; do sleep 0.01; done"#;
    rig.launch(1, script).await;
    assert_eq!(rig.exit_of(batch(1)).await, Exit::SUCCESS);
    assert_eq!(state(&rig.line("stray").await), None);
}

pub async fn an_adopted_job_is_told_why_it_ends_and_killed_if_it_stays(mut rig: Rig) {
    rig.launch(1, "trap 'echo > warned' TERM; echo > up; while :; do sleep 60 & wait; done").await;
    rig.line("up").await;
    rig.restart().await;
    rig.order(Order::Notify(run_id(1), "last call".into())).await;
    rig.order(Order::EndRun(run_id(1), EndCause::TimeLimit)).await;
    assert_eq!(rig.exit_of(batch(1)).await, Exit::Signal(Signal::KILL));
    assert_eq!(rig.report().await, Some(Report::Cleared(run_id(1))));
    let output = rig.read("slurm-1.out");
    assert!(
        output.starts_with("slurmstepd: error: last call\nslurmstepd: error: *** JOB 1 ON n1 CANCELLED AT "),
        "{output}"
    );
    assert!(output.contains(" DUE TO TIME LIMIT ***\n") && rig.path("warned").exists(), "{output}");
}

pub async fn a_job_that_hangs_in_opening_its_output_can_be_cancelled(mut rig: Rig) {
    mkfifo(&rig.path("slurm-1.out"), Mode::S_IRWXU).unwrap();
    rig.launch(1, "touch ran").await;
    rig.order(Order::EndRun(run_id(1), EndCause::Cancelled)).await;
    assert_eq!(rig.exit_of(batch(1)).await, Exit::Signal(Signal::TERM));
    assert!(!rig.path("ran").exists());
}

pub async fn scripts_that_cannot_start_fail_as_in_slurm(mut rig: Rig) {
    rig.launch_as(1, own_user(), "#!/bin/sh\n", |launch| launch.stdin = Some("missing".into())).await;
    assert_eq!(rig.exit_of(batch(1)).await, Exit::Signal(Signal(53)));
    rig.launch_as(2, own_user(), "#!./missing\n", |_| {}).await;
    assert_eq!(rig.exit_of(batch(2)).await, Exit::Code(2));
    assert!(rig.read("slurm-2.out").contains("bad interpreter(./missing): No such file or directory"));
    let (missing, output) = (rig.path("missing"), rig.path("out"));
    rig.launch_as(3, own_user(), "#!/bin/sh\npwd", |launch| {
        (launch.work_dir, launch.stdout) = (missing.into(), Some(output.into()));
    })
    .await;
    assert_eq!(rig.exit_of(batch(3)).await, Exit::SUCCESS);
    assert!(rig.read("out").ends_with("going to /tmp instead\n/tmp\n"));
}

pub async fn a_job_is_suspended_resumed_listed_and_signalled(mut rig: Rig) {
    rig.launch(1, "sleep 60 & echo $! > child; wait").await;
    let child = rig.line("child").await;
    let report = inspect::ask(&rig.config, Some("n1")).unwrap();
    let step = inspect::step_of(&report, child.parse().unwrap()).unwrap();
    let tasks: Vec<_> = inspect::processes_of(step).iter().map(|process| process.task).collect();
    assert_eq!((step.id, tasks), (batch(1), vec![Some((0, 0)), None]));
    assert!(fs::read_to_string(format!("/proc/{}/cmdline", step.supervisor)).unwrap().contains("[1.batch]"));

    rig.order(Order::Suspend(run_id(1))).await;
    until(|| state(&child) == Some('T')).await;
    rig.order(Order::Resume(run_id(1))).await;
    until(|| state(&child) == Some('S')).await;
    rig.order(Order::Signal(run_id(1), Signal::TERM, SignalTarget::Steps)).await;
    rig.order(Order::Signal(run_id(1), Signal(40), SignalTarget::BatchShell)).await;
    assert_eq!(rig.exit_of(batch(1)).await, Exit::Signal(Signal(40)));
}

pub async fn what_a_killed_supervisor_leaves_is_killed(mut rig: Rig) {
    rig.launch(
        1,
        r#"odd=$(printf '\377'); ln -s /bin/bash $odd; mkfifo pipe; setsid sleep 60 & echo $! > child
        (setsid ./$odd -c 'echo $$ > orphan; read -t 60 <> pipe' &); echo $PPID > supervisor; wait"#,
    )
    .await;
    let orphan = rig.line("orphan").await;
    kill(Pid::from_raw(rig.line("supervisor").await.parse().unwrap()), SIGKILL).unwrap();
    assert_eq!(rig.exit_of(batch(1)).await, Exit::Signal(Signal::KILL));
    assert_eq!(state(&rig.line("child").await), None);
    assert_eq!(state(&orphan), None);
}

pub async fn a_filter_on_the_output_writes_its_last_lines(mut rig: Rig) {
    rig.launch(1, "mkfifo pipe; (cat > held; sleep 0.05; cat held) < pipe & exec > pipe; echo why").await;
    rig.exit_of(batch(1)).await;
    assert_eq!(rig.read("slurm-1.out"), "why\n");
}

pub async fn the_first_cause_of_an_end_is_the_one_told(mut rig: Rig) {
    rig.launch(1, "trap '' TERM; echo > ready; sleep 60").await;
    rig.line("ready").await;
    rig.order(Order::EndRun(run_id(1), EndCause::TimeLimit)).await;
    rig.order(Order::EndRun(run_id(1), EndCause::Killed)).await;
    rig.exit_of(batch(1)).await;
    let told = rig.read("slurm-1.out");
    assert!(told.ends_with("DUE TO TIME LIMIT ***\n") && told.lines().count() == 1, "{told}");
}

pub async fn a_killed_idle_supervisor_is_replaced(mut rig: Rig) {
    rig.launch(1, "echo $PPID > supervisor").await;
    rig.exit_of(batch(1)).await;
    let _ = kill(Pid::from_raw(rig.line("supervisor").await.parse().unwrap()), SIGKILL);
    rig.launch(2, "exit 4").await;
    assert_eq!(rig.exit_of(batch(2)).await, Exit::Code(4));
}

pub async fn the_submitted_variables_are_laid_over_the_login_environment(mut rig: Rig) {
    let script = "#!/bin/sh\necho $HOME $COLOUR $PATH";
    rig.launch_as(1, own_user(), script, |launch| launch.login_environment = true).await;
    assert_eq!(rig.exit_of(batch(1)).await, Exit::SUCCESS);
    let home = nix::unistd::User::from_uid(getuid()).unwrap().unwrap().dir;
    assert_eq!(
        rig.read("slurm-1.out"),
        format!("{} red {}:/usr/bin:/bin\n", home.display(), rig.path("bin").display())
    );
}

pub async fn another_users_job_has_their_rights_and_no_more(mut rig: Rig) {
    let groups = vec![(Gid(40_002), "lab".into())];
    let user = User { uid: Uid(40_000), gid: Gid(40_001), groups, ..own_user() };
    let script = "#!/bin/sh\nid -u; id -G; stat -c %a $0; ls ${0%/*} ${0%/*}/../steps 2> /dev/null";
    rig.launch_as(1, user.clone(), script, |_| {}).await;
    if !getuid().is_root() {
        return assert!(matches!(rig.report().await, Some(Report::StepEnded(_, StepOutcome::NodeFault(_), _))));
    }
    rig.exit_of(batch(1)).await;
    assert_eq!(rig.read("slurm-1.out"), "40000\n40001 40002\n700\n");
    rig.launch_as(2, user.clone(), script, |launch| launch.stdout = Some("spool/out".into())).await;
    assert_eq!(rig.exit_of(batch(2)).await, Exit::Signal(Signal(53)));
    assert!(!Path::exists(&rig.path("spool/out")));
    rig.launch_as(3, user, "#!/bin/sh\necho $HOME $SHELL", |launch| launch.login_environment = true).await;
    rig.exit_of(batch(3)).await;
    assert_eq!(rig.read("slurm-3.out"), "/ /bin/sh\n");
}

pub async fn a_deposed_controller_is_hung_up_on(mut rig: Rig) {
    rig.accept(Epoch(4)).await;
    assert_eq!(rig.report().await, None);
}
