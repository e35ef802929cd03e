//! `sluice watch`.

use serde_json::json;
use sluice_model::Uid;
use sluice_model::grammar::{JobRef, TimeFormat};
use sluice_model::message::{Cursor, FeedItem, FeedRequest};
use sluice_protocol::Client;
use sluice_rest::insight::Event;

use super::ends::Ends;
use super::paint::{self, FAINT, painted, plain};
use super::{feed, job_named, own_uid, user_named, write_json};
use crate::console::{self, Failure, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these, until they have ended [default: all of yours]
    #[arg(value_name = "JOB", value_parser = job_named)]
    jobs: Vec<JobRef>,
    /// These users' jobs
    #[arg(short, long = "user", value_name = "USER,...", value_delimiter = ',', value_parser = user_named)]
    users: Vec<Uid>,
    /// Everyone's jobs
    #[arg(short, long, conflicts_with_all = ["users", "jobs"])]
    all: bool,
    /// Do not begin with the present states
    #[arg(long, conflicts_with = "jobs")]
    new: bool,
    /// Go on after the event with this id, as --json prints it
    #[arg(long, value_name = "ID", conflicts_with_all = ["new", "jobs"])]
    after: Option<Cursor>,
    /// Print one JSON object for each event
    #[arg(long)]
    json: bool,
}

pub fn watch(Arguments { jobs, mut users, all, new, after, json }: Arguments, out: &mut Output) -> Result<(), Failure> {
    if jobs.is_empty() && users.is_empty() && !all {
        users.push(own_uid());
    }
    let mut ends = (!jobs.is_empty()).then(|| Ends::new(&jobs));
    let request = FeedRequest { jobs, users, after, only_news: new };
    let (times, mut last_said, mut outcome) = (TimeFormat::from_env(), None, Ok(()));
    for item in feed(&mut Client::new(&console::settings()?), request)? {
        let item = item?;
        let is_repeat = item.cursor().is_some() && item.cursor() == last_said;
        last_said = item.cursor();
        match &item {
            _ if is_repeat => {}
            _ if json => write_json(out, &json!(Event::from(&item)))?,
            FeedItem::Job(it, _) => {
                let exit = it.exit.filter(|_| it.has_ended).map(|exit| format!(" {exit}")).unwrap_or_default();
                let (time, state) = (painted(FAINT, times.format(it.at)), paint::state(it.state.name()));
                writeln!(out, "{time} {} {state}{exit} {} {}", it.job, plain(&it.user), plain(&it.name))?;
            }
            FeedItem::Reset => console::info("some changes were missed, so the present states follow"),
            FeedItem::Synced(_) => {}
        }
        if item.cursor().is_some() {
            out.flush()?;
        }
        let Some(ends) = &mut ends else { continue };
        for (named, _) in ends.note(&item).into_iter().filter(|(_, seen)| seen.is_none()) {
            console::error(format_args!("{named}: the controller lists no such job"));
            outcome = Err(Failure::silent(1));
        }
        if ends.are_all_told() {
            break;
        }
    }
    outcome
}
