//! The stores as their users see them, with a real etcd where one is installed.

#![allow(clippy::unwrap_used)]

mod etcd;
mod folder;
mod rig;

use libtest_mimic::{Arguments, Trial};

macro_rules! trials {
    ($($test:path),* $(,)?) => {
        [$(Trial::test(stringify!($test).replace(' ', ""), || {
            $test();
            Ok(())
        })),*]
    };
}

fn main() {
    let anywhere = trials![folder::a_standby_waits_for_the_lock, folder::backups_under_commits_are_whole];
    let with_etcd = trials![
        etcd::the_lead_passes_on_with_all_that_was_committed,
        etcd::a_commit_with_no_answer_lands_once_and_a_leader_that_is_cut_off_is_fenced,
        etcd::the_log_is_folded_and_collected,
        etcd::a_state_moves_between_the_kinds_and_overwrites_nothing_unasked,
    ];
    let lacks_etcd = !rig::has_etcd();
    let with_etcd = with_etcd.map(|trial| trial.with_kind("needs etcd").with_ignored_flag(lacks_etcd));
    libtest_mimic::run(&Arguments::from_args(), anywhere.into_iter().chain(with_etcd).collect()).exit();
}
