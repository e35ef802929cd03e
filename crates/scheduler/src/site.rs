//! Everything that a decision looks at.

use sluice_config::Settings;
use sluice_model::{Job, JobId, Name, Shared, Timestamp};

use crate::{Calendar, Inventory, Ledger, NodeSet, Pool};

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
    pub inventory: &'a Inventory,
    pub pools: &'a [Pool],
    pub calendar: &'a Calendar,
    pub ledger: &'a Ledger,
    pub registry: &'a sluice_model::accounting::Registry,
    pub accounts: &'a crate::Accounts,
    pub roster: &'a dyn Roster,
    /// The nodes that jobs may wait for.
    pub in_service: &'a NodeSet,
    /// Those of them that can be given a job now.
    pub ready: &'a NodeSet,
    pub power: &'a crate::PowerMap,
}

/// The records of the jobs.
pub trait Roster {
    fn job(&self, id: JobId) -> Option<&Shared<Job>>;

    /// Those that hold an allocation, in this partition or in any.
    fn holders<'a>(&'a self, partition: Option<&'a Name>) -> Box<dyn Iterator<Item = &'a Shared<Job>> + 'a>;
}

impl<'a> Site<'a> {
    pub fn pool(&self, name: &str) -> Option<&'a Pool> {
        self.pools.iter().find(|pool| &*pool.partition.name == name)
    }
}
