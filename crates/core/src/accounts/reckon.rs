//! When the associations are ranked anew, and when their usage is reset.

use std::time::Duration;

use jiff::ToSpan;
use jiff::tz::TimeZone;
use sluice_config::UsageReset;
use sluice_model::accounting::{Meter, PastUsage, Registry, RegistryKey, Scope};
use sluice_model::{RecordKey, Timestamp};
use sluice_scheduler::Ranking;

use super::Chore;
use crate::Cluster;
use crate::cluster::site;
use crate::state::Timer;

/// A ranking goes through every association and class. The next waits this long for each of them, so that ranking takes
/// a small and fixed part of the time.
const PAUSE_FOR_EACH: Duration = Duration::from_millis(10);
/// Up to so many, an edit of the registry is ranked before `sacctmgr` returns.
const RANKED_AT_ONCE: usize = 2000;
/// Under `priority/basic`.
const USUAL_PERIOD: Duration = Duration::from_mins(5);

fn next_reset(rule: UsageReset, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let day = zone.to_datetime(jiff::Timestamp::from_second(after.seconds()).ok()?).date();
    let next = match rule {
        UsageReset::AtStart => return None,
        UsageReset::Daily => day.tomorrow(),
        UsageReset::Weekly => day.nth_weekday(1, jiff::civil::Weekday::Sunday),
        UsageReset::Months(months) => day.first_of_month().checked_add((months - (day.month() - 1) % months).months()),
    };
    Some(Timestamp::from_seconds(zone.to_timestamp(next.ok()?.into()).ok()?.as_second()))
}

impl Cluster {
    fn period(&self) -> Duration {
        self.settings().multifactor.as_ref().map_or(USUAL_PERIOD, |weights| weights.period)
    }

    pub(super) fn period_began(&self) -> Timestamp {
        self.timers.due(Timer::Accounts(Chore::Period)).map_or(self.now, |next| next.minus(self.period()))
    }

    fn work_of_ranking(&self) -> usize {
        self.accounts.ranking.size() + self.queue.class_count()
    }

    pub(crate) fn rank(&mut self) {
        self.upkeep.last_ranked = self.now;
        self.plan_chore(Chore::Ranking, None);
        let ranking = Ranking::new(&self.site());
        if ranking != *self.accounts.ranking {
            self.accounts.ranking = ranking.into();
            self.queue.rate_anew(&site!(self));
        }
    }

    pub(super) fn rank_soon(&mut self) {
        if self.timers.due(Timer::Accounts(Chore::Ranking)).is_none() {
            let pause = PAUSE_FOR_EACH.saturating_mul(self.work_of_ranking().try_into().unwrap_or(u32::MAX));
            self.plan_chore(Chore::Ranking, Some(self.upkeep.last_ranked.min(self.now) + pause.min(self.period())));
        }
    }

    pub(super) fn rank_after_edit(&mut self) {
        if self.work_of_ranking() <= RANKED_AT_ONCE { self.rank() } else { self.rank_soon() }
    }

    pub(super) fn begin_period(&mut self) {
        self.rank();
        self.queue.wake_limited();
        self.plan_chore(Chore::Period, Some(self.now + self.period()));
    }

    pub(super) fn begin_usage_resets(&mut self) {
        let rule = self.settings().fair_share.reset.filter(|_| self.settings().multifactor.is_some());
        if rule == Some(UsageReset::AtStart) {
            self.reset_all_usage();
        }
        self.note_reset(rule.map(|_| self.counters.usage_reset.unwrap_or(self.now)));
    }

    pub(super) fn reset_usage_on_time(&mut self) {
        self.reset_all_usage();
        self.note_reset(Some(self.now));
        self.begin_period();
    }

    fn note_reset(&mut self, last: Option<Timestamp>) {
        if std::mem::replace(&mut self.counters.usage_reset, last) != last {
            self.changed(RecordKey::Counters);
        }
        let next = self
            .settings()
            .fair_share
            .reset
            .zip(last)
            .and_then(|(rule, last)| next_reset(rule, last, &self.config.zone));
        self.plan_chore(Chore::UsageReset, next);
    }

    fn reset_all_usage(&mut self) {
        let scopes = self.accounts.past.keys().copied().filter(|scope| !self.site().never_decays(*scope));
        for scope in scopes.collect::<Vec<_>>() {
            self.keep_usage(scope, PastUsage { at: self.now, ..PastUsage::default() });
        }
    }

    /// `RawUsage=` in `sacctmgr`. An account's reset is that of all beneath it.
    pub(super) fn obey_usage_resets(&mut self, changed: &[RegistryKey], earlier: &Registry) {
        let (mut associations, now) = (Vec::new(), self.now);
        for key in changed {
            match *key {
                RegistryKey::Association(id) => {
                    let both = earlier.association(id).zip(self.registry.association(id));
                    associations
                        .extend(both.filter(|(before, after)| before.usage_resets != after.usage_resets).map(|_| id));
                }
                RegistryKey::Qos(id) => {
                    let reset = self.registry.qos(id).and_then(|it| it.usage_reset);
                    if let Some((_, raw)) = reset.filter(|_| earlier.qos(id).is_some_and(|it| it.usage_reset != reset))
                    {
                        let seconds = [(Meter::Raw, raw)].into();
                        self.keep_usage(Scope::Qos(id), PastUsage { at: now, seconds });
                    }
                }
                _ => {}
            }
        }
        if associations.is_empty() {
            return;
        }
        while let Some(id) = associations.pop() {
            self.keep_usage(Scope::Association(id), PastUsage { at: now, ..PastUsage::default() });
            associations.extend(self.registry.children(id).map(|child| child.id));
        }
        self.sum_usage_of_accounts();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usage_is_reset_at_the_start_of_the_next_period() {
        let at = |text: &str| Timestamp::from_seconds(text.parse::<jiff::Timestamp>().unwrap().as_second());
        let sunday = at("2025-05-04T00:00:00Z");
        for (rule, next) in [
            (UsageReset::Daily, "2025-05-05"),
            (UsageReset::Weekly, "2025-05-11"),
            (UsageReset::Months(1), "2025-06-01"),
            (UsageReset::Months(3), "2025-07-01"),
            (UsageReset::Months(12), "2026-01-01"),
        ] {
            assert_eq!(next_reset(rule, sunday, &TimeZone::UTC), Some(at(&format!("{next}T00:00:00Z"))));
        }
    }
}
