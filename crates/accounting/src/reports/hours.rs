//! The stored hours. Up to a cluster's mark its usage is read from them, and from the mark on from its history.

use std::collections::BTreeMap;

use minicbor::{Decode, Encode};
use sluice_model::accounting::{Payer, Totals};
use sluice_model::grammar::local_zone;
use sluice_model::{Name, Tres, TresKind};

use super::Names;
use super::ledger::{Grain, Ledger, Span, add};
use crate::database::Kind::{Bytes, Integer, Label};
use crate::database::{COUNTERS, Database, Error, Session, Sql, Table, Value, values};
use crate::history;

pub(super) const HOUR: i64 = 3600;
/// How many are in memory at once.
const HOURS_PER_ROUND: i64 = 31 * 24;
const HOURS_PER_PAGE: i64 = 200;

pub(crate) const USAGE: Table = Table {
    name: "sluice_usage",
    key: &[("started", Integer), ("cluster", Label)],
    rest: &[("record", Bytes)],
    indexes: &[],
};

/// The usage of one hour, or the sum of several.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub(crate) struct Hour {
    #[n(0)]
    pub totals: BTreeMap<TresKind, Totals>,
    #[n(1)]
    pub charges: BTreeMap<Payer, Tres>,
    /// By wckey and user.
    #[n(2)]
    pub wckeys: BTreeMap<(Name, Name), Tres>,
}

impl Hour {
    fn add(&mut self, other: Self) {
        other.totals.into_iter().for_each(|(kind, totals)| self.totals.entry(kind).or_default().add(&totals));
        other.charges.into_iter().for_each(|(payer, used)| add(self.charges.entry(payer).or_default(), &used));
        other.wckeys.into_iter().for_each(|(payer, used)| add(self.wckeys.entry(payer).or_default(), &used));
    }
}

/// Its start. Some time zones are off by half an hour.
pub(crate) fn hour_of(seconds: i64) -> i64 {
    static OFFSET: std::sync::LazyLock<i64> =
        std::sync::LazyLock::new(|| local_zone().to_offset(jiff::Timestamp::now()).seconds().into());
    seconds.saturating_sub(seconds.saturating_add(*OFFSET).rem_euclid(HOUR))
}

pub(crate) fn hour_row(cluster: &Name, started: i64, hour: &Hour) -> Vec<Value> {
    values![started, cluster, Value::cbor(hour)]
}

fn mark_name(cluster: &Name) -> String {
    format!("usage {cluster}")
}

/// Of the counter that says up to when hours are being summed.
fn summing_name(cluster: &Name) -> String {
    format!("summing {cluster}")
}

async fn counter(session: &mut Session, name: String) -> Result<i64, Error> {
    let sql = Sql::new("SELECT amount FROM sluice_counters WHERE name = ?").bind(name);
    session.optional(sql).await?.map_or(Ok(0), |row| row.get(0))
}

pub(super) async fn mark(session: &mut Session, cluster: &Name) -> Result<i64, Error> {
    counter(session, mark_name(cluster)).await
}

/// The hours before it are stored, or about to be.
pub(super) async fn horizon(session: &mut Session, cluster: &Name) -> Result<i64, Error> {
    let sql = Sql::new("SELECT MAX(amount) FROM sluice_counters WHERE name IN (?, ?)");
    let row = session.optional(sql.bind(mark_name(cluster)).bind(summing_name(cluster))).await?;
    let latest: Option<i64> = row.map_or(Ok(None), |row| row.get(0))?;
    Ok(latest.unwrap_or(0))
}

/// Any other value than the one that a `roll_up` has set makes it read its hours again.
pub(super) async fn set_summing(session: &mut Session, cluster: &Name, until: i64) -> Result<(), Error> {
    session.upsert(&COUNTERS, vec![values![summing_name(cluster), until]]).await
}

/// Has the stored hours count up to the one that starts at `last`.
pub(crate) async fn extend_stored(session: &mut Session, cluster: &Name, last: i64) -> Result<(), Error> {
    let until = mark(session, cluster).await?.max(last.saturating_add(HOUR));
    session.upsert(&COUNTERS, vec![values![mark_name(cluster), until]]).await
}

pub(super) async fn usage(database: &Database, names: &Names<'_>, span: Span) -> Result<Hour, Error> {
    let stored_until = mark(&mut database.session().await?, names.cluster).await?;
    let (mut sum, mut from) = (Hour::default(), span.from);
    loop {
        let sql =
            Sql::new("SELECT started, record FROM sluice_usage WHERE started >= ? AND started < ? AND cluster = ?");
        let sql = sql.bind(from).bind(span.until.min(stored_until)).bind(names.cluster);
        let rows = database.session().await?.all(sql.push(" ORDER BY started LIMIT ?").bind(HOURS_PER_PAGE)).await?;
        let Some(last) = rows.last() else { break };
        from = last.get::<i64>(0)? + 1;
        for row in &rows {
            sum.add(row.cbor(1)?);
        }
    }
    let rest = Span { from: span.from.max(stored_until), ..span };
    if rest.from < rest.until {
        Ledger::read(database, names, rest, Grain::Whole).await?.close().into_values().for_each(|hour| sum.add(hour));
    }
    Ok(sum)
}

/// Stores the hours before `until`, after which the records that ended by then can go.
pub(crate) async fn roll_up(database: &Database, names: &Names<'_>, until: i64) -> Result<(), Error> {
    let (cluster, until) = (names.cluster, hour_of(until.saturating_add(HOUR - 1)));
    loop {
        let mut session = database.session().await?;
        let marked = mark(&mut session, cluster).await?;
        if marked >= until {
            return Ok(());
        }
        let from = if marked == 0 { hour_of(first_record(&mut session, cluster).await?.min(until)) } else { marked };
        drop(session);
        let span = Span { from, until: until.min(from + HOURS_PER_ROUND * HOUR) };
        let mut transaction = database.transaction().await?;
        history::lock(&mut transaction, cluster).await?;
        set_summing(&mut transaction, cluster, span.until).await?;
        transaction.commit().await?;
        let hours = Ledger::read(database, names, span, Grain::Hourly).await?.close();
        let mut transaction = database.transaction().await?;
        transaction.execute("UPDATE sluice_counters SET amount = amount WHERE name = 'version'").await?;
        history::lock(&mut transaction, cluster).await?;
        let is_current = counter(&mut transaction, summing_name(cluster)).await? == span.until;
        // If the mark has moved, another daemon was first, and may have purged records while these were read.
        if is_current && mark(&mut transaction, cluster).await? == marked {
            let rows = hours.iter().map(|(started, hour)| hour_row(cluster, *started, hour)).collect();
            transaction.upsert(&USAGE, rows).await?;
            extend_stored(&mut transaction, cluster, span.until - HOUR).await?;
        }
        transaction.commit().await?;
    }
}

async fn first_record(session: &mut Session, cluster: &Name) -> Result<i64, Error> {
    let mut first = i64::MAX;
    for start in [
        "SELECT MIN(submitted) FROM sluice_jobs",
        "SELECT MIN(started) FROM sluice_events",
        "SELECT MIN(started) FROM sluice_reservations",
    ] {
        let row = session.optional(Sql::new(start).push(" WHERE cluster = ?").bind(cluster)).await?;
        first = first.min(row.map_or(Ok(None), |row| row.get(0))?.unwrap_or(i64::MAX));
    }
    Ok(first.max(HOUR))
}
