//! `slurmd` and its supervisors as real processes, under a controller that the tests play.

#![allow(clippy::unwrap_used)]

mod rig;
mod scripts;
mod tasks;

use std::process::ExitCode;
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use sluice_daemon::Mode;
use sluice_node::{slurmd, supervisor};

use self::rig::Rig;

/// Only a test that hangs gets this far.
const PATIENCE: Duration = Duration::from_secs(90);

fn trial(name: &str, story: impl AsyncFnOnce(Rig) + Send + 'static) -> Trial {
    Trial::test(name, || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(async { tokio::time::timeout(PATIENCE, async { story(Rig::new().await).await }).await })?)
    })
}

macro_rules! trials {
    ($($story:path,)*) => { vec![$(trial(stringify!($story), $story)),*] };
}

fn main() -> ExitCode {
    let mut args = std::env::args();
    match args.next().as_deref() {
        Some("slurmstepd") => return u8::from(supervisor::run().is_err()).into(),
        Some("slurmd") => {
            let (config_file, node) = (args.next().map(Into::into), Some("n1".into()));
            return slurmd::run(slurmd::Options { mode: Mode::Foreground, config_file, node, ..Default::default() });
        }
        Some("ask") => {
            rig::ask(args.next().unwrap().as_ref());
            return ExitCode::SUCCESS;
        }
        _ => {}
    }
    let mut trials = trials![
        scripts::a_script_starts_clean_and_its_exit_is_kept_until_forgotten,
        scripts::killing_the_daemon_at_any_moment_loses_nothing_and_repeats_nothing,
        scripts::processes_that_detach_or_have_odd_names_end_with_the_script,
        scripts::an_adopted_job_is_told_why_it_ends_and_killed_if_it_stays,
        scripts::a_job_that_hangs_in_opening_its_output_can_be_cancelled,
        scripts::scripts_that_cannot_start_fail_as_in_slurm,
        scripts::a_job_is_suspended_resumed_listed_and_signalled,
        scripts::what_a_killed_supervisor_leaves_is_killed,
        scripts::a_filter_on_the_output_writes_its_last_lines,
        scripts::the_first_cause_of_an_end_is_the_one_told,
        scripts::a_killed_idle_supervisor_is_replaced,
        scripts::the_submitted_variables_are_laid_over_the_login_environment,
        scripts::another_users_job_has_their_rights_and_no_more,
        scripts::a_deposed_controller_is_hung_up_on,
        tasks::traffic_survives_restarts_of_the_daemon_byte_for_byte,
        tasks::a_step_needs_a_true_grant_and_starts_once,
        tasks::only_steps_of_tasks_start_and_an_interactive_one_once,
        tasks::the_largest_launch_fails_its_step_and_not_the_node,
        tasks::a_guest_that_reads_nothing_misses_output_and_stalls_nobody,
        tasks::a_step_whose_client_reads_nothing_can_be_ended,
        tasks::a_client_that_reads_slowly_holds_an_ended_step_for_a_bounded_time,
        tasks::a_flood_of_signals_does_not_put_off_the_end,
        tasks::a_launch_that_would_swell_in_memory_is_refused_or_cut,
    ];
    let as_root = trials![tasks::another_user_cannot_launch_resume_or_join,];
    let lacks_root = !nix::unistd::getuid().is_root();
    trials.extend(as_root.into_iter().map(|trial| trial.with_kind("needs root").with_ignored_flag(lacks_root)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
