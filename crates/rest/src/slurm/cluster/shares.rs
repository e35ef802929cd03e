//! Each association's shares, usage and fair-share factor.

use std::rc::Rc;

use http::Method;
use sluice_model::accounting::{Shares, TresLimit};
use sluice_model::message::{AssociationView, Query, Reply, Standing, StandingFilter, StandingKind};
use sluice_model::{Name, TresKind};

use super::replies;
use crate::Version::{V41, V42};
use crate::shape::{Amount, Csv, Stream, Table, object, words};
use crate::{Call, Problem, Routes};

/// Slurm's number for `Fairshare=parent`.
const PARENTS_SHARES: u32 = 0x7fff_ffff;
/// Slurm's numbers for the two, where a field is a bare number.
const UNSET_LEVEL: f64 = 0xffff_fffe_u32 as f64;
const INFINITE_LEVEL: f64 = u64::MAX as f64;

pub(super) fn add_routes(routes: &mut Routes) {
    routes.add((Method::GET, "shares"), "get_shares", "List the associations' shares and usage", get).paged();
}

#[derive(Default)]
struct Wanted(StandingFilter);

object!(takes Wanted, "", "", |t: &mut Table<(), Wanted>| {
    t.declares::<String>("accounts", "Only these accounts, parted by commas").and_takes(|it, Csv(names)| it.0.accounts = names);
    t.declares::<String>("users", "Of the users, only these, parted by commas").and_takes(|it, Csv(names)| it.0.users = names);
});

fn get(call: &mut Call, Wanted(filter): Wanted) -> Result<ShareList, Problem> {
    list(call, StandingFilter { kinds: vec![StandingKind::Associations], ..filter }, |_| true)
}

#[derive(Default)]
pub struct ShareList(Listing);

#[derive(Default)]
struct Listing(Stream<Share>);

pub fn list(
    call: &mut Call,
    filter: StandingFilter,
    is_wanted: impl Fn(&AssociationView) -> bool + 'static,
) -> Result<ShareList, Problem> {
    let pick = |reply| if let Reply::Standing(Standing::Association(view)) = reply { Some(*view) } else { None };
    let kinds: Rc<[TresKind]> = call.settings.tres.all_kinds().into();
    let views = replies(call, Query::Standings(filter), pick)?.filter(move |it| it.as_ref().map_or(true, &is_wanted));
    Ok(ShareList(Listing(call.list(views.map(move |view| Ok(Share { view: view?, kinds: kinds.clone() })))?)))
}

object!(shows ShareList, "openapi_shares_resp", "The associations' shares.", |t: &mut Table<ShareList>| {
    t.shows_part("shares", "The listing", |it| &it.0).required();
});

object!(shows Listing, "shares_resp_msg", "A listing of shares.", |t: &mut Table<Listing>| {
    t.shows_part("shares", "The associations, each account before what is in it", |it| &it.0);
    t.shows_blank::<u64>("total_shares", "Always 0");
});

struct Share {
    view: AssociationView,
    kinds: Rc<[TresKind]>,
}

impl Share {
    fn is_root(&self) -> bool {
        self.view.association.parent.is_none()
    }

    fn level(&self) -> Amount<f64> {
        match self.view.share.level {
            _ if self.is_root() => Amount::Unset,
            Some(level) if level.is_infinite() => Amount::Infinite,
            level => Amount::Is(level.unwrap_or_default()),
        }
    }

    fn every_kind<V>(&self, value: impl Fn(&TresKind) -> V) -> Vec<OfKind<V>> {
        self.kinds.iter().map(|kind| OfKind(kind.name().into(), value(kind))).collect()
    }
}

words!(Holder: USER, ASSOCIATION);

object!(shows Share, "assoc_shares_obj_wrap", "An association's shares and usage.", |t| {
    identity(t);
    usage(t);
    t.shows("type", "Whether it is a user's or an account's own", |it: &Share| {
        vec![if it.view.association.user.is_some() { Holder::USER } else { Holder::ASSOCIATION }]
    });
});

fn identity(t: &mut Table<Share>) {
    t.shows("id", "Its number", |it| it.view.association.id.0);
    t.shows_part("cluster", "Its cluster", |it| &it.view.association.cluster);
    t.shows_part("name", "Its user, or else its account", |it| {
        it.view.association.user.as_ref().unwrap_or(&it.view.association.account)
    });
    t.shows("parent", "The account above it", |Share { view, .. }| match view.association.user {
        Some(_) => Some(view.association.account.clone()),
        None => view.ancestors.first().map(|(_, account)| account.clone()),
    });
    t.shows_part("partition", "The partition that it is for", |it| &it.view.association.partition);
    t.shows("shares_normalized", "Its shares as a fraction", |it| Amount::Is(it.view.share.normalised_shares));
    t.shows("shares", "Its shares", |it| match it.view.association.shares {
        _ if it.is_root() => Amount::Unset,
        Shares::Own(shares) => Amount::Is(shares),
        Shares::Parent => Amount::Is(PARENTS_SHARES),
    });
}

fn usage(t: &mut Table<Share>) {
    t.shows("tres/run_seconds", "What its running jobs have left until their time limits", |it| {
        it.every_kind(|kind| Amount::Is(it.view.consumption.minutes_ahead.amount(kind).saturating_mul(60)))
    });
    t.shows("tres/group_minutes", "GrpTRESMins", |it| {
        let limits = it.view.limits.tres.get(&TresLimit::GroupMinutes);
        it.every_kind(|kind| Amount::or_infinite(limits.and_then(|limits| limits.get(kind))))
    });
    t.shows("tres/usage", "The seconds that it has used, decayed", |it| {
        it.every_kind(|kind| it.view.consumption.minutes_used.amount(kind) as f64 * 60.0)
    });
    let (effective, factor, level) = ("The usage that counts", "Its fair-share factor", "Its shares over its usage");
    t.shows("effective_usage", effective, |it| it.view.share.effective_usage).until(V41);
    t.shows("effective_usage", effective, |it| Amount::Is(it.view.share.effective_usage)).since(V42);
    t.shows("usage_normalized", "Its part of the cluster's usage", |it| {
        if it.is_root() { Amount::Unset } else { Amount::Is(it.view.share.normalised_usage) }
    });
    t.shows("usage", "The billed seconds that it has used, decayed", |it| it.view.consumption.raw_seconds as u64);
    t.shows("fairshare/factor", factor, |it| it.view.share.factor).until(V41);
    t.shows("fairshare/factor", factor, |it| Amount::Is(it.view.share.factor.unwrap_or_default())).since(V42);
    t.shows("fairshare/level", level, |it| match it.level() {
        Amount::Unset => UNSET_LEVEL,
        Amount::Infinite => INFINITE_LEVEL,
        Amount::Is(level) => level,
    })
    .until(V41);
    t.shows("fairshare/level", level, Share::level).since(V42);
}

struct OfKind<V>(Name, V);

object!(shows OfKind<Amount<u64>>, "shares_uint64_tres", "A count for one resource.", kind_fields);
object!(shows OfKind<f64>, "shares_float128_tres", "The usage of one resource.", kind_fields);

fn kind_fields<V: crate::shape::Shown + 'static>(t: &mut Table<OfKind<V>>) {
    t.shows_part("name", "The resource", |it| &it.0);
    t.shows_part("value", "How much", |it| &it.1);
}
