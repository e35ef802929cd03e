//! What associations and wckeys have used, from the figures that `sreport` gets.

use std::collections::HashMap;

use sluice_model::accounting::{Association, Period, ReportItem, ReportRequest, Wckey, Window};
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::{Name, Timestamp, Tres};

use super::Query;
use super::kinds::Kinds;
use crate::Version::V42;
use crate::shape::{Table, object};
use crate::slurmdb::tres::TresCount;
use crate::{Call, Problem};

const DAY_SECONDS: i64 = 24 * 60 * 60;

pub struct Spent {
    owner: u32,
    start: Timestamp,
    /// Its count is the seconds.
    tres: TresCount,
}

object!(shows Spent, "accounting", "The use of one resource in the whole period.", fields);

fn fields(t: &mut Table<Spent>) {
    t.shows("allocated/seconds", "The amount that was held, times the seconds", |it| it.tres.count);
    t.shows("id", "The association or wckey", |it| it.owner);
    t.shows_blank::<u32>("id_alt", "Always 0, as the figure covers every QOS").since(V42);
    t.shows("start", "The start of the period", |it| it.start.seconds());
    t.shows("TRES", "The resource", |it| TresCount { count: 0, ..it.tres.clone() });
}

#[derive(Default)]
pub struct Usage {
    /// `None` where no usage was asked for.
    asked: Option<(Timestamp, Kinds)>,
    /// By cluster, account, user and partition. An account's own association has all that is beneath it.
    associations: HashMap<[Name; 4], Tres>,
    /// By cluster, user and name.
    wckeys: HashMap<[Name; 3], Tres>,
}

fn add(sum: &mut Tres, more: &Tres) {
    more.iter().for_each(|(kind, amount)| sum.set(kind.clone(), Some(sum.amount(kind).saturating_add(amount))));
}

impl Usage {
    pub fn fetch(call: &mut Call, query: &Query) -> Result<Self, Problem> {
        if !query.with_usage {
            return Ok(Self::default());
        }
        let until = query.usage_until.unwrap_or_else(Timestamp::now);
        let from = query.usage_from.unwrap_or(Timestamp::from_seconds(until.seconds().saturating_sub(DAY_SECONDS)));
        let mut usage = Self { asked: Some((from, Kinds::fetch(call)?)), ..Self::default() };
        let period = Period { clusters: Vec::new(), window: Window { from, until } };
        let mut cluster = Name::default();
        for reply in call.clients.accounting.ask(&Request::Report(ReportRequest::Charges(period)))? {
            match reply? {
                Reply::Report(ReportItem::Cluster(name)) => cluster = name,
                Reply::Report(ReportItem::Charge(accounts, payer, used)) => {
                    let above = accounts.into_iter().map(|it| [cluster.clone(), it, Name::default(), Name::default()]);
                    let own = [cluster.clone(), payer.account, payer.user, payer.partition];
                    for place in above.chain(Some(own).filter(|[_, _, user, _]| !user.is_empty())) {
                        add(usage.associations.entry(place).or_default(), &used);
                    }
                }
                Reply::Report(ReportItem::WckeyCharge(name, user, used)) => {
                    add(usage.wckeys.entry([cluster.clone(), user, name]).or_default(), &used);
                }
                _ => {}
            }
        }
        Ok(usage)
    }

    fn spent(&self, owner: u32, used: Option<&Tres>) -> Vec<Spent> {
        let Some(((start, kinds), used)) = self.asked.as_ref().zip(used) else { return Vec::new() };
        kinds.counts(used).into_iter().map(|tres| Spent { owner, start: *start, tres }).collect()
    }

    pub fn of_association(&self, it: &Association) -> Vec<Spent> {
        let [user, partition] = [&it.user, &it.partition].map(|name| name.clone().unwrap_or_default());
        self.spent(it.id.0, self.associations.get(&[it.cluster.clone(), it.account.clone(), user, partition]))
    }

    pub fn of_wckey(&self, it: &Wckey) -> Vec<Spent> {
        self.spent(it.id, self.wckeys.get(&[it.cluster.clone(), it.user.clone(), it.name.clone()]))
    }
}
