//! Asks for a listing, and declares the objects that carry one.

use std::iter;

use sluice_model::Name;
use sluice_model::accounting::admin::{Listing, Row, Selection};
use sluice_model::message::accounting::{Reply, Request};
use sluice_protocol::AccountingError;

use super::edits::denied;
use crate::shape::Stream;
use crate::{Call, Problem, Status};

pub fn home(call: &Call) -> Name {
    call.settings.cluster_name.to_lowercase().into()
}

pub fn rows(
    call: &mut Call,
    listing: Listing,
    selection: Selection,
) -> Result<impl Iterator<Item = Result<Row, Problem>> + use<>, Problem> {
    let request = Request::List(listing, Selection { home: home(call), ..selection });
    Ok(call.clients.accounting.ask(&request)?.detach().map(|reply| match reply? {
        Reply::Row(row) => Ok(*row),
        Reply::Denied(denial) => Err(denied(&denial)),
        _ => Err(AccountingError::unexpected_reply().into()),
    }))
}

/// For a short list, or one that is needed whole. It leaves the connection free for the next request.
pub fn all_rows(call: &mut Call, listing: Listing, selection: Selection) -> Result<Vec<Row>, Problem> {
    let request = Request::List(listing, Selection { home: home(call), ..selection });
    let row = |reply| if let Reply::Row(row) = reply { Some(*row) } else { None };
    Ok(call.clients.accounting.collect(&request, row)?)
}

/// A listing has a row for each association of an account or a user. This gathers those of each owner.
pub fn by_owner(
    rows: impl Iterator<Item = Result<Row, Problem>>,
    owner: fn(&Row) -> Option<&Name>,
) -> impl Iterator<Item = Result<Vec<Row>, Problem>> {
    let mut rows = rows.peekable();
    iter::from_fn(move || {
        Some(rows.next()?.map(|first| {
            let name = owner(&first).cloned();
            let is_theirs = |next: &Result<Row, Problem>| next.as_ref().is_ok_and(|row| owner(row) == name.as_ref());
            iter::once(first).chain(iter::from_fn(|| rows.next_if(is_theirs)?.ok())).collect()
        }))
    })
}

/// Finding nothing is no error, but earns a warning.
pub fn found<T: 'static>(
    call: &mut Call,
    noun: &str,
    items: impl Iterator<Item = Result<T, Problem>> + 'static,
) -> Result<Stream<T>, Problem> {
    let mut items = items.peekable();
    if items.peek().is_none() {
        call.warn(format_args!("the search for {noun} found nothing"));
    }
    call.list(items)
}

pub fn ambiguous(noun: &str) -> Problem {
    let error =
        "Request matched more than one object to query. Request is limited to query of a single matching object.";
    Problem::new(Status::INTERNAL_SERVER_ERROR, 9211, error, format_args!("more than one {noun} matches"))
}

/// Declares the object around a list, which a `GET` answers with and a `POST` takes.
macro_rules! listing {
    ($shown:ident($item:ty), $given:ident($draft:ty), $name:literal, $key:literal, $about:literal) => {
        #[derive(Default)]
        pub struct $shown(pub(super) $crate::shape::Stream<$item>);

        #[derive(Default)]
        struct $given(Option<Vec<$draft>>);

        impl $given {
            fn items(self) -> Result<Vec<$draft>, $crate::Problem> {
                self.0.ok_or_else(|| $crate::slurmdb::registry::edits::missing($key))
            }
        }

        $crate::shape::object!(shows $shown, takes $given, $name, $about, |t| {
            t.shows_part($key, $about, |it| &it.0).required().and_takes(|it, v| it.0 = Some(v));
        });
    };
}
pub(super) use listing;

/// Declares the answer to a `DELETE`.
macro_rules! removal {
    ($shown:ident, $name:literal, $key:literal, $about:literal) => {
        #[derive(Default)]
        struct $shown(Vec<String>);

        $crate::shape::object!(shows $shown, $name, $about, |t| {
            t.shows_part($key, $about, |it| &it.0).required();
        });
    };
}
pub(super) use removal;
