//! Users, associations and QOS with what they have used, as far as `PrivateData` lets the caller see them.

use sluice_model::accounting::{Association, CountLimit, Limits, Meter, PastUsage, Qos, Scope, TresLimit};
use sluice_model::message::{AssociationView, Consumption, QosView, Standing, StandingFilter, StandingKind};
use sluice_model::{AssociationId, Name, Shared, Tres, Uid};
use sluice_scheduler::Site;

use crate::read::Wanted;
use crate::{Caller, Cluster};

const INHERITED_COUNTS: [CountLimit; 5] = {
    use CountLimit::*;
    [JobsPerUser, AccruingPerUser, SubmittedPerUser, WallPerJob, PriorityToReserve]
};
const INHERITED_AMOUNTS: [TresLimit; 3] = [TresLimit::PerJob, TresLimit::PerNode, TresLimit::MinutesPerJob];

fn passes(list: &Wanted, name: &Name) -> bool {
    list.admits_any_case([name.as_bytes()])
}

impl Cluster {
    pub fn list_standings<'a>(
        &'a self,
        caller: &'a Caller,
        filter: &'a StandingFilter,
    ) -> impl Iterator<Item = Standing> + Send + 'a {
        let wants = |kind| filter.kinds.is_empty() || filter.kinds.contains(&kind);
        let [users, accounts, named_qos] = [&filter.users, &filter.accounts, &filter.qos].map(|it| Wanted::names(it));
        let members = wants(StandingKind::Members).then(|| self.list_members(caller, &users));
        let associations =
            wants(StandingKind::Associations).then(|| self.associations_in_order()).into_iter().flatten();
        let associations = associations.filter(move |it| {
            passes(&accounts, &it.account)
                && it.user.as_ref().is_none_or(|user| passes(&users, user))
                && self.shows_usage_of(caller, it)
        });
        let qos = wants(StandingKind::Qos).then(|| self.registry.all_qos()).into_iter().flatten();
        let qos = qos.filter(move |qos| passes(&named_qos, &qos.name));
        (members.into_iter().flatten())
            .chain(associations.map(move |it| Standing::Association(self.association_view(it).into())))
            .chain(qos.map(move |it| Standing::Qos(self.qos_view(caller, it).into())))
    }

    fn list_members(&self, caller: &Caller, users: &Wanted) -> Vec<Standing> {
        let (cluster, sees_all) =
            (&self.settings().cluster_name, caller.is_operator() || !self.settings().private_data.users);
        let shown =
            self.registry.members().filter(|it| passes(users, &it.name) && (sees_all || it.name == caller.user.name));
        let standings = shown.map(|member| {
            let account = self.registry.associations_of(cluster, &member.name).find(|it| it.is_default);
            let wckey = self.registry.wckeys_of(cluster, &member.name).find(|it| it.is_default);
            Standing::Member(member.clone(), account.map(|it| it.account.clone()), wckey.map(|it| it.name.clone()))
        });
        standings.collect()
    }

    fn associations_in_order(&self) -> impl Iterator<Item = &Shared<Association>> {
        let mut next = Vec::from_iter(self.registry.find(&self.settings().cluster_name, &"root".into(), None, None));
        std::iter::from_fn(move || {
            let association = next.pop()?;
            let mut children: Vec<_> = self.registry.children(association.id).collect();
            children.sort_by_cached_key(|it| {
                (it.user.is_none(), it.user.clone(), it.account.clone(), it.partition.clone())
            });
            next.extend(children.into_iter().rev());
            Some(association)
        })
    }

    pub(crate) fn shows_usage_of(&self, caller: &Caller, association: &Association) -> bool {
        !self.settings().private_data.usage
            || caller.is_operator()
            || association.user.as_ref() == Some(&caller.user.name)
            || self.registry.coordinates(&caller.user.name, association)
    }

    fn association_view(&self, association: &Shared<Association>) -> AssociationView {
        let registry = &self.registry;
        let mut limits: Limits = association.limits.clone();
        limits.counts.extend(
            INHERITED_COUNTS.into_iter().filter_map(|it| Some((it, registry.inherited_count(association, it)?))),
        );
        let amounts = INHERITED_AMOUNTS.map(|limit| (limit, registry.inherited_tres(association, limit)));
        limits.tres.extend(amounts.into_iter().filter(|(_, tres)| !tres.is_empty()));
        AssociationView {
            association: association.clone(),
            ancestors: registry.lineage(association).skip(1).map(|it| (it.id, it.account.clone())).collect(),
            limits,
            priority: registry.inherited(association, |it| it.priority).unwrap_or(0),
            share: self.accounts.ranking.share_of(association.id),
            consumption: self.consumption(Scope::Association(association.id)),
        }
    }

    fn qos_view(&self, caller: &Caller, qos: &Shared<Qos>) -> QosView {
        let tallies = &self.accounts.tallies;
        let accounts =
            tallies.scopes_from(Scope::QosOfAccount(qos.id, AssociationId(0))).map_while(|scope| match scope {
                Scope::QosOfAccount(its, account) if its == qos.id => {
                    Some((self.registry.association(account)?, scope))
                }
                _ => None,
            });
        let users = tallies.scopes_from(Scope::QosOfUser(qos.id, Uid(0))).map_while(|scope| match scope {
            Scope::QosOfUser(its, user) if its == qos.id => Some((user, scope)),
            _ => None,
        });
        let sees_all = caller.is_operator() || !self.settings().private_data.usage;
        let accounts = accounts.filter(|(account, _)| self.shows_usage_of(caller, account));
        let users = users.filter(|(user, _)| sees_all || *user == caller.uid());
        QosView {
            qos: qos.clone(),
            consumption: self.consumption(Scope::Qos(qos.id)),
            accounts: accounts.map(|(it, scope)| (it.account.clone(), self.consumption(scope))).collect(),
            users: users.map(|(user, scope)| (user, self.consumption(scope))).collect(),
        }
    }

    /// As in Slurm, a run adds to it at each `PriorityCalcPeriod` and at its end.
    fn shown_usage(&self, scope: Scope) -> PastUsage {
        let is_growing = !self.accounts.tallies.of(scope).runs.is_empty();
        let stored = self.accounts.past.get(&scope).filter(|_| is_growing);
        let now = stored.map_or(self.now, |stored| stored.at.max(self.period_began()));
        Site { now, ..self.site() }.usage_until_now(scope)
    }

    fn consumption(&self, scope: Scope) -> Consumption {
        let (tally, used) = (self.accounts.tallies.of(scope), self.shown_usage(scope));
        let each_kind = |amount: &dyn Fn(&Meter, &sluice_model::TresKind) -> u64| {
            Tres::of_present(used.seconds.keys().filter_map(|meter| match meter {
                Meter::Tres(kind) => Some((kind.clone(), amount(meter, kind))),
                Meter::Raw | Meter::Wall => None,
            }))
        };
        Consumption {
            running: tally.runs.len() as u64,
            accruing: tally.accruing,
            submitted: tally.submitted,
            held: each_kind(&|_, kind| tally.held(kind)),
            minutes_ahead: each_kind(&|meter, _| tally.minutes_ahead(meter, self.now).round() as u64),
            minutes_used: each_kind(&|meter, _| (used.of(meter) / 60.0) as u64),
            raw_seconds: used.of(&Meter::Raw),
            wall_minutes: used.of(&Meter::Wall) / 60.0,
        }
    }
}
