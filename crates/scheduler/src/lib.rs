//! Internal to Sluice: the ledger, and pure decisions over it.
//!
//! A request becomes a [`Shape`] in its partition. Named filters leave the nodes that could ever serve it; each of
//! those makes an offer from what an outlook leaves free; `choose` takes enough offers, and `spread` deals the tasks
//! over them. The [`Queue`] decides whose turn it is: `pass` in order of priority, and `backfill` out of it.

mod access;
mod accounts;
mod backfill;
mod bid;
mod billing;
mod calendar;
mod choose;
mod confine;
mod filter;
mod gres;
mod insight;
mod inventory;
mod ledger;
mod licences;
mod limits;
mod network;
mod offer;
mod outlook;
mod party;
mod pass;
mod place;
mod power;
mod precedence;
mod preempt;
mod preference;
mod priority;
mod queue;
mod shape;
mod site;
mod spread;
mod step;
mod tenancy;
mod usage;

pub use accounts::{Accounts, Ask, Bound, Ranking, Sight, Stake, Tallies, Tally, Terms};
pub use backfill::{Estimate, SLICE};
pub use calendar::{Calendar, Reserved};
pub use inventory::{Inventory, NodeIndex, NodeSet, Pool};
pub use ledger::{Holding, Ledger};
pub use limits::{partition_limit, time_limit};
pub use party::Company;
pub use pass::Decision;
pub use place::Misfit;
pub use power::{PowerMap, Wakefulness};
pub use priority::{Factors, age_factor, age_of, shown_priority};
pub use queue::{Queue, Wake};
pub use shape::Shape;
pub use site::{Roster, Site};
pub use step::lay_out_step;
pub use usage::Usage;
