//! The fields of limits, which associations and QOS share.

use sluice_model::accounting::admin::{SHARES_OF_PARENT, Setting};
use sluice_model::accounting::{CountLimit, Limits, Shares, TresLimit};
use sluice_model::{EditOperator, Name};

use super::kinds::{Kinds, kind_of};
use crate::Problem;
use crate::shape::{Amount, Csv};
use crate::slurmdb::tres::{GivenTres, TresCount};

pub fn shown_count(limits: &Limits, limit: CountLimit) -> Amount<u32> {
    Amount::or_infinite(limits.counts.get(&limit).and_then(|count| u32::try_from(*count).ok()))
}

pub fn shown_tres(limits: &Limits, limit: TresLimit, kinds: &Kinds) -> Vec<TresCount> {
    limits.tres.get(&limit).map(|tres| kinds.counts(tres)).unwrap_or_default()
}

/// Infinity clears the value, and an unset amount leaves it as it is.
pub fn clearable<N>(amount: Amount<N>, setting: impl FnOnce(Option<N>) -> Setting) -> Option<Setting> {
    (!matches!(amount, Amount::Unset)).then(|| setting(amount.number()))
}

pub fn given_count(limit: CountLimit, amount: Amount<u32>) -> Option<Setting> {
    clearable(amount, |count| Setting::Count(limit, count.filter(|count| *count != u32::MAX).map(u64::from)))
}

/// A count of -1 clears its kind.
pub fn given_tres(limit: TresLimit, given: &[GivenTres]) -> Result<Setting, Problem> {
    let amount = |it: &GivenTres| {
        let count = it.count.ok_or_else(|| super::edits::missing("count"))?;
        Ok((kind_of(it)?, u64::try_from(count).ok()))
    };
    Ok(Setting::Tres(limit, given.iter().map(amount).collect::<Result<_, Problem>>()?))
}

pub fn given_shares(shares: u32) -> Setting {
    Setting::Shares(if shares == SHARES_OF_PARENT { Shares::Parent } else { Shares::Own(shares) })
}

/// Names of QOS, each of which may have a `+` or a `-` in front.
pub fn signed(Csv(names): Csv<Name>) -> Vec<(EditOperator, Name)> {
    let signed = |name: &Name| match (name.strip_prefix('+'), name.strip_prefix('-')) {
        (Some(name), _) => (EditOperator::Add, name.into()),
        (_, Some(name)) => (EditOperator::Remove, name.into()),
        _ => (EditOperator::Set, name.clone()),
    };
    names.iter().filter(|name| !name.is_empty()).map(signed).collect()
}

/// An empty list leaves an association's QOS as they are. One empty name goes back to the parent's.
pub fn given_qos(names: Csv<Name>) -> Option<Setting> {
    (!names.0.is_empty()).then(|| Setting::Qos(signed(names)))
}

/// A row for one `CountLimit`. The source has `limits()`, and the draft `settings`.
macro_rules! count {
    ($table:ident takes $path:literal, $limit:ident, $about:literal) => {
        $table.takes($path, $about, |it, v| {
            it.settings.extend($crate::slurmdb::registry::limits::given_count(CountLimit::$limit, v))
        })
    };
    ($table:ident, $path:literal, $limit:ident, $about:literal) => {
        $table
            .shows($path, $about, |it| $crate::slurmdb::registry::limits::shown_count(it.limits(), CountLimit::$limit))
            .and_takes(|it, v| {
                it.settings.extend($crate::slurmdb::registry::limits::given_count(CountLimit::$limit, v))
            })
    };
}
pub(super) use count;

/// The same for a `TresLimit`, where the source has `kinds` too.
macro_rules! tres {
    ($table:ident takes $path:literal, $limit:ident, $about:literal) => {
        $table.parses($path, $about, |it, v: Vec<_>| {
            $crate::slurmdb::registry::limits::given_tres(TresLimit::$limit, &v).map(|tres| it.settings.push(tres))
        })
    };
    ($table:ident, $path:literal, $limit:ident, $about:literal) => {
        $table
            .shows($path, $about, |it| {
                $crate::slurmdb::registry::limits::shown_tres(it.limits(), TresLimit::$limit, &it.kinds)
            })
            .and_parses(|it, v: Vec<_>| {
                $crate::slurmdb::registry::limits::given_tres(TresLimit::$limit, &v).map(|tres| it.settings.push(tres))
            })
    };
}
pub(super) use tres;
