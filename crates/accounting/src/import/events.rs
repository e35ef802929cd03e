//! Slurm's node events and reservations.

use sluice_model::accounting::{NodeEvent, ReservationRecord};
use sluice_model::{Timestamp, Uid};

use super::source::Line;
use super::{Error, Transfer, codes};
use crate::database::Sql;
use crate::history::tables::{self, EVENTS, RESERVATIONS};

const ROWS_PER_PAGE: usize = 2000;

impl Transfer<'_> {
    pub(super) async fn events(&mut self) -> Result<(), Error> {
        let (mut pages, mut open) = (self.begin("events", "event", "time_start", ROWS_PER_PAGE).await?, Vec::new());
        let mut latest = Timestamp::default();
        while let Some(lines) = pages.next(self.source).await? {
            let mut rows = Vec::new();
            for event in lines.iter().filter(|line| !line.is_deleted()).map(|line| self.event(line)) {
                if event.node.is_none() {
                    latest = latest.max(event.started);
                }
                if event.ended.is_some() {
                    rows.push(tables::event_row(self.cluster, &event))
                } else {
                    open.push(event)
                }
            }
            self.write(&EVENTS, rows, lines.len()).await?;
        }
        self.keep_open(open, latest).await?;
        self.progress.end();
        Ok(())
    }

    /// Those that Slurm has not ended last until Sluice's controller first tells how things stand.
    async fn keep_open(&self, events: Vec<NodeEvent>, latest: Timestamp) -> Result<(), Error> {
        let mut transaction = self.target.transaction().await?;
        let sql = Sql::new("SELECT MIN(started) FROM sluice_events WHERE started > ? AND node = ? AND cluster = ?");
        let row = transaction.optional(sql.bind(latest).bind("").bind(self.cluster)).await?;
        let takeover: Option<Timestamp> = row.map_or(Ok(None), |row| row.get(0))?;
        for event in events {
            let row = tables::event_row(
                self.cluster,
                &NodeEvent { ended: takeover.map(|it| it.max(event.started)), ..event },
            );
            if !transaction.has_key_of(&EVENTS, &row).await? {
                transaction.upsert(&EVENTS, vec![row]).await?;
            }
        }
        Ok(transaction.commit().await?)
    }

    fn event(&self, line: &Line) -> NodeEvent {
        let node = line.name("node_name");
        NodeEvent {
            state: node.as_ref().map(|_| codes::node_state(line.number("state"))).unwrap_or_default(),
            node,
            started: line.time("time_start").unwrap_or_default(),
            ended: line.time("time_end"),
            tres: self.ids.tres(line, "tres"),
            reason: line.text("reason").unwrap_or_default(),
            reason_by: line.count("reason_uid").map(Uid),
            cluster_nodes: line.text("cluster_nodes").unwrap_or_default(),
            instance: None,
        }
    }

    pub(super) async fn reservations(&mut self) -> Result<(), Error> {
        let mut pages = self.begin("reservations", "resv", "id_resv", ROWS_PER_PAGE).await?;
        while let Some(lines) = pages.next(self.source).await? {
            let records = lines.iter().filter_map(|line| self.reservation(line)).filter(|it| it.started < it.ended);
            let rows = records.map(|record| tables::reservation_row(self.cluster, &record)).collect();
            self.write(&RESERVATIONS, rows, lines.len()).await?;
        }
        self.progress.end();
        Ok(())
    }

    fn reservation(&self, line: &Line) -> Option<ReservationRecord> {
        Some(ReservationRecord {
            id: line.number("id_resv"),
            name: line.name("resv_name").unwrap_or_default(),
            started: line.time("time_start")?,
            ended: line.time("time_end")?,
            nodes: line.text("nodelist").unwrap_or_default(),
            tres: self.ids.tres(line, "tres"),
            flags: codes::reservation_flags(line.number("flags")),
            associations: line
                .list("assoclist")
                .into_iter()
                .filter_map(|id| self.ids.association(self.cluster, id))
                .collect(),
            comment: line.text("comment"),
        })
    }
}
