//! `update_time` and `last_update`: a client that hands back the one as the other is sent a list only if it changed.

use sluice_model::Timestamp;
use sluice_model::message::{LastUpdate, Query, Reply};
use sluice_protocol::ClientError;

use crate::shape::Amount;
use crate::{Call, Problem};

/// It has to be asked for before the list that it is about.
#[derive(Clone, Copy, Default)]
pub struct Freshness(LastUpdate);

impl Freshness {
    pub fn ask(call: &mut Call) -> Result<Self, Problem> {
        let pick = |reply| if let Reply::LastUpdate(last) = reply { Some(last) } else { None };
        let answers: Vec<_> = call.clients.controller.collect(Query::LastUpdate, pick)?;
        Ok(Self(*answers.first().ok_or_else(ClientError::unexpected_reply)?))
    }

    /// Whether the list is wanted. A change within the very second of `update_time` counts.
    pub fn has_news(&self, kind: fn(&LastUpdate) -> Timestamp, update_time: Option<u64>) -> bool {
        update_time.is_none_or(|since| i128::from(kind(&self.0).seconds()) >= i128::from(since))
    }

    /// As in Slurm, it is the time of the answer.
    pub fn last_update(&self) -> Amount<u64> {
        Amount::time(self.0.taken)
    }

    pub fn last_backfill(&self) -> Amount<u64> {
        Amount::time(self.0.backfill)
    }
}
