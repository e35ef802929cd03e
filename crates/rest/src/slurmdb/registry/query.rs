//! What the parameters of a path and a query select.

use sluice_model::accounting::admin::{Criterion, Scope, Selection};
use sluice_model::{Name, Timestamp};

use crate::Call;
use crate::shape::{Csv, Table};
use crate::slurmdb::history::moment;

#[derive(Clone, Default)]
pub struct Query {
    pub(super) selection: Selection,
    pub(super) with_wckeys: bool,
    pub(super) without_defaults: bool,
    pub(super) with_usage: bool,
    pub(super) usage_from: Option<Timestamp>,
    pub(super) usage_until: Option<Timestamp>,
}

impl From<Selection> for Query {
    fn from(selection: Selection) -> Self {
        Self { selection, ..Self::default() }
    }
}

impl Query {
    /// As in `sacctmgr`, an empty value stands for no user or no partition, and never for all.
    pub(super) fn select(&mut self, criterion: Criterion, Csv(values): Csv<Name>) {
        let names = self.selection.criteria.entry(criterion).or_default();
        names.extend(values.iter().map(|value| Name::from(value.trim_matches('"'))));
        names.extend(names.is_empty().then(Name::default));
    }

    pub(super) fn select_one(&mut self, criterion: Criterion, value: impl Into<Name>) {
        self.selection.criteria.insert(criterion, vec![value.into()]);
    }

    /// Text may have commas of its own.
    pub(super) fn select_text(&mut self, criterion: Criterion, text: String) {
        self.select(criterion, Csv(text.split(',').chain([text.as_str()]).map(Name::from).collect()));
    }

    pub(super) fn warn_if_selective(&self, call: &mut Call) {
        if !self.selection.criteria.is_empty() {
            call.warn("the query has no effect: the body says what is posted");
        }
    }

    pub(super) fn widen(&mut self, scope: Scope, is_wanted: bool) {
        self.selection.scope.set(scope, is_wanted);
    }
}

/// Declares the parameters of a route, which fill in a `Query`.
macro_rules! parameters {
    ($name:ident, $fields:expr) => {
        #[derive(Default)]
        struct $name($crate::slurmdb::registry::Query);

        impl AsMut<$crate::slurmdb::registry::Query> for $name {
            fn as_mut(&mut self) -> &mut $crate::slurmdb::registry::Query {
                &mut self.0
            }
        }

        $crate::shape::object!(takes $name, "", "", $fields);
    };
}
pub(super) use parameters;

pub(super) fn usage_period<P: AsMut<Query> + 'static>(t: &mut Table<(), P>) {
    t.parses("usage_start", "When the usage starts: by default, a day before its end", |it, v: String| {
        moment(&v).map(|at| it.as_mut().usage_from = Some(at))
    });
    t.parses("usage_end", "When the usage ends: by default, now", |it, v: String| {
        moment(&v).map(|at| it.as_mut().usage_until = Some(at))
    });
}

pub(super) fn unused_format<P: 'static>(t: &mut Table<(), P>) {
    t.declares::<String>("format", "Has no effect: an answer always has all fields");
}
