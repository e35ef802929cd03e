//! The numbers that accounting has given to trackable resources.

use std::collections::BTreeMap;

use sluice_model::accounting::admin::{Listing, Selection};
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::{Tres, TresKind};
use sluice_protocol::AccountingError;

use crate::slurmdb::registry::kinds::count_of;
use crate::slurmdb::tres::TresCount;
use crate::{Call, Problem};

pub struct TresIds(BTreeMap<TresKind, u32>);

impl TresIds {
    /// With no `slurmdbd`, only the built-in ones have numbers.
    pub fn ask(call: &mut Call) -> Result<Self, Problem> {
        let mut ids: BTreeMap<_, _> = TresKind::BUILT_IN.into_iter().zip(1..).collect();
        for reply in call.clients.accounting.ask(&Request::List(Listing::Tres, Selection::default()))? {
            match reply {
                Ok(Reply::Row(row)) => ids.extend(row.tres.map(|(id, kind)| (kind, id))),
                Ok(_) | Err(AccountingError::Refused(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Self(ids))
    }

    pub fn counts(&self, tres: &Tres) -> Vec<TresCount> {
        tres.iter().map(|(kind, amount)| count_of(self.0.get(kind).copied().unwrap_or(0), kind, amount)).collect()
    }
}
