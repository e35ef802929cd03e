//! The manual pages and the shell's completion, made from the tables of options and keywords.

pub mod completion;
pub mod pages;

use crate::getopt::Listing;
use crate::job_options::{Command, Parser};

/// The options of each command, in the order of `COMMANDS`.
pub fn listings() -> Vec<Listing> {
    vec![
        crate::sacct::TABLE.listing(),
        crate::sacctmgr::TABLE.listing(),
        crate::sackd::TABLE.listing(),
        Parser::new(Command::Salloc).listing(),
        crate::sattach::TABLE.listing(),
        Parser::new(Command::Sbatch).listing(),
        crate::sbcast::TABLE.listing(),
        crate::scancel::TABLE.listing(),
        crate::scontrol::TABLE.listing(),
        crate::scrontab::TABLE.listing(),
        crate::scrun::TABLE.listing(),
        crate::sdiag::TABLE.listing(),
        crate::seff::TABLE.listing(),
        crate::sinfo::TABLE.listing(),
        crate::slurmctld::TABLE.listing(),
        crate::slurmd::TABLE.listing(),
        crate::slurmdbd::TABLE.listing(),
        crate::slurmrestd::TABLE.listing(),
        crate::sprio::TABLE.listing(),
        crate::squeue::TABLE.listing(),
        crate::sreport::TABLE.listing(),
        Parser::new(Command::Srun).listing(),
        crate::sshare::TABLE.listing(),
        crate::sstat::TABLE.listing(),
        crate::strigger::TABLE.listing(),
    ]
}

/// Each is named by the words that lead to it, such as `scontrol show`.
pub fn keyword_listings() -> Vec<Listing> {
    let each =
        [crate::sacctmgr::keyword_listings(), crate::scontrol::keyword_listings(), crate::sreport::keyword_listings()];
    each.into_iter().flatten().collect()
}
