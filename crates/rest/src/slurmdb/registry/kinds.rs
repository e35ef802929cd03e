//! The kinds of trackable resource that accounting knows.

use std::rc::Rc;

use http::Method;
use sluice_model::accounting::admin::{Listing, Selection};
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::{Cause, Tres, TresKind};
use sluice_protocol::AccountingError;

use super::Query;
use super::edits::Done;
use super::listings::{all_rows, found, listing};
use crate::slurmdb::tres::{GivenTres, TresCount};
use crate::{Call, NoParameters, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes.add((Method::GET, "tres/"), "get_tres", "List the kinds of trackable resource", |call, _: NoParameters| {
        list(call, Query::default())
    });
    routes.add_with_body(
        (Method::POST, "tres/"),
        "post_tres",
        "Check that these kinds exist. Only AccountingStorageTRES adds one.",
        |call, _: NoParameters, body: GivenKinds| require_known(call, &body.items()?).map(|()| Done),
    );
}

listing!(KindList(TresCount), GivenKinds(GivenTres), "openapi_tres_resp", "TRES", "Kinds of trackable resource");

/// Each kind with its id, in that order.
#[derive(Clone)]
pub(crate) struct Kinds(Rc<[(u32, TresKind)]>);

fn count_of(id: u32, kind: &TresKind, amount: u64) -> TresCount {
    let (class, name) = kind.class_and_name();
    TresCount { kind: class.into(), name: name.into(), id, count: amount.try_into().unwrap_or(i64::MAX) }
}

impl Kinds {
    pub fn fetch(call: &mut Call) -> Result<Self, Problem> {
        Self::selected(call, Selection::default())
    }

    /// With no `slurmdbd` there is no listing, and only the built-in kinds have ids.
    pub fn fetch_or_built_in(call: &mut Call) -> Result<Self, Problem> {
        let pick = |reply| if let Reply::Row(row) = reply { row.tres } else { None };
        match call.clients.accounting.collect::<_, Vec<_>>(&Request::List(Listing::Tres, Selection::default()), pick) {
            Err(AccountingError::Refused(_)) => Ok(Self((1..).zip(TresKind::BUILT_IN).collect())),
            kinds => Ok(Self(kinds?.into())),
        }
    }

    fn selected(call: &mut Call, selection: Selection) -> Result<Self, Problem> {
        Ok(Self(all_rows(call, Listing::Tres, selection)?.into_iter().filter_map(|row| row.tres).collect()))
    }

    /// A kind that accounting does not know comes last, with the id 0.
    pub fn counts(&self, tres: &Tres) -> Vec<TresCount> {
        let known = self.0.iter().filter_map(|(id, kind)| Some(count_of(*id, kind, tres.get(kind)?)));
        let others = tres.iter().filter(|(kind, _)| self.0.iter().all(|(_, known)| known != *kind));
        known.chain(others.map(|(kind, amount)| count_of(0, kind, amount))).collect()
    }

    /// With 0 for the kinds that `tres` lacks.
    pub fn all_counts(&self, tres: &Tres) -> Vec<TresCount> {
        self.0.iter().map(|(id, kind)| count_of(*id, kind, tres.amount(kind))).collect()
    }
}

/// Only the built-in kinds have the same id everywhere, so the others need their names.
pub(super) fn kind_of(given: &GivenTres) -> Result<TresKind, Problem> {
    let name = if given.name.is_empty() { given.kind.to_string() } else { format!("{}/{}", given.kind, given.name) };
    let by_id = || (1..).zip(TresKind::BUILT_IN).find(|(id, _)| given.id == Some(*id)).map(|(_, kind)| kind);
    let kind = if name.is_empty() { by_id() } else { TresKind::named(&name) };
    kind.ok_or_else(|| Cause::InvalidTres.because(format!("'{name}' names no kind of resource")).into())
}

pub fn list(call: &mut Call, query: Query) -> Result<KindList, Problem> {
    let counts = Kinds::selected(call, query.selection)?.all_counts(&Tres::default());
    found(call, "TRES", counts.into_iter().map(Ok)).map(KindList)
}

pub(super) fn require_known(call: &mut Call, given: &[GivenTres]) -> Result<(), Problem> {
    let known = Kinds::fetch(call)?;
    // Slurm lists the place where its ids go on.
    for given in given.iter().filter(|it| &*it.kind != "dynamic_offset") {
        let kind = kind_of(given)?;
        if known.0.iter().all(|(_, it)| *it != kind) {
            return Err(Cause::NotSupported.because(format!("add {} to AccountingStorageTRES", kind.name())).into());
        }
    }
    Ok(())
}
