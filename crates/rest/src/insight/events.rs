//! An item of the event stream.

use serde::Serialize;
use sluice_model::message::FeedItem;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Job {
        /// None where it tells the present state rather than a change.
        id: Option<String>,
        time: i64,
        job: String,
        job_id: u32,
        name: String,
        user: String,
        state: &'static str,
        ended: bool,
        exit_code: Option<u8>,
        signal: Option<i32>,
        restarts: u32,
    },
    Synced {
        id: String,
    },
    Reset,
}

impl From<&FeedItem> for Event {
    fn from(item: &FeedItem) -> Self {
        match item {
            FeedItem::Job(change, cursor) => {
                let (exit_code, signal) = super::code_and_signal(change.exit);
                Self::Job {
                    id: cursor.map(|cursor| cursor.to_string()),
                    time: change.at.seconds(),
                    job: change.job.to_string(),
                    job_id: change.id.0,
                    name: change.name.to_string(),
                    user: change.user.to_string(),
                    state: change.state.name(),
                    ended: change.has_ended,
                    exit_code,
                    signal,
                    restarts: change.restarts,
                }
            }
            FeedItem::Synced(cursor) => Self::Synced { id: cursor.to_string() },
            FeedItem::Reset => Self::Reset,
        }
    }
}
