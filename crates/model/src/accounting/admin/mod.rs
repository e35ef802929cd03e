//! What `sacctmgr` asks of `slurmdbd`, and what it is told.

pub mod announce;
mod edit;
mod outcome;
mod row;
mod selection;
mod setting;
mod wording;

pub use edit::{Cleaning, Commitment, Edit, Entity, Outline, OutlineLine, Place, Put};
pub use outcome::{Action, Change, Denial, Effect, Subject, Transaction};
pub use row::{AccountView, AssociationView, LicenceView, Listing, Problem, QosView, Row, UserView};
pub use selection::{Criterion, Scope, Selection};
pub use setting::{Holder, QosPreemption, Setting};
pub use wording::{QOS_FLAG_NAMES, SHARES_OF_PARENT, alphabetical};

/// The account at the top of every cluster's tree, and the user who is in it from the start.
pub const ROOT: &str = "root";
