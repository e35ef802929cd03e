//! `sluice efficiency`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use sluice_model::accounting::{Attachment, JobSearch, Period, Window};
use sluice_model::grammar::{JobRef, local_zone, parse_moment_of_today};
use sluice_model::prose::{size, span};
use sluice_model::{Timestamp, Uid};
use sluice_protocol::AccountingClient;
use sluice_rest::insight::{Efficiency, Group, Use, Uses};

use super::paint::{BAD, BOLD, FAIR, GOOD, painted};
use super::{job_named, own_uid, user_named, write_json};
use crate::console::{self, Failure, Output};
use crate::history::find_jobs;

const USUAL_PERIOD: Duration = Duration::from_hours(7 * 24);
const HOUR: f64 = 3600.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// These jobs, whenever they ran
    #[arg(value_name = "JOB", value_parser = job_named)]
    jobs: Vec<JobRef>,
    /// What a row stands for
    #[arg(long, value_name = "WHAT", default_value = "job")]
    by: By,
    /// These users' jobs [default: yours by job, and otherwise everyone's]
    #[arg(short, long = "user", value_name = "USER,...", value_delimiter = ',', value_parser = user_named)]
    users: Vec<Uid>,
    /// These accounts' jobs
    #[arg(short = 'A', long = "account", value_name = "ACCOUNT,...", value_delimiter = ',')]
    accounts: Vec<String>,
    /// Everyone's jobs
    #[arg(short, long, conflicts_with = "users")]
    all: bool,
    /// Jobs that ended since then, such as 2027-01-31 or now-30days [default: now-7days]
    #[arg(short = 'S', long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Jobs that ended until then
    #[arg(short = 'E', long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum By {
    Job,
    User,
    Account,
}

fn moment(text: &str) -> Result<Timestamp, String> {
    parse_moment_of_today(text, Timestamp::now(), local_zone()).map_err(|error| error.to_string())
}

pub fn efficiency(arguments: Arguments, out: &mut Output) -> Result<(), Failure> {
    let Arguments { jobs, by, mut users, accounts, all, since, until, json } = arguments;
    let settings = console::settings()?;
    if by == By::Job && jobs.is_empty() && users.is_empty() && accounts.is_empty() && !all {
        users.push(own_uid());
    }
    let usual_start = jobs.is_empty().then(|| until.unwrap_or_else(Timestamp::now).minus(USUAL_PERIOD));
    let window =
        Window { from: since.or(usual_start).unwrap_or_default(), until: until.unwrap_or(Window::default().until) };
    let search = JobSearch {
        period: Period { clusters: vec![settings.cluster_name.clone()], window },
        jobs,
        users,
        accounts: accounts.iter().map(|name| name.to_lowercase().into()).collect(),
        attachment: Some(Attachment::Steps),
        ..JobSearch::default()
    };
    let (mut rows, mut groups) = (Vec::new(), BTreeMap::<String, Group>::new());
    for found in find_jobs(&mut AccountingClient::new(&settings), &search)? {
        let found = Some(found?).filter(|found| found.job.end.is_some_and(|end| window.meets(end.at, Some(end.at))));
        let Some(job) = found.as_ref().and_then(Efficiency::of) else { continue };
        match by {
            By::Job => rows.push(job),
            By::User => groups.entry(job.user.clone()).or_default().add(&job),
            By::Account => groups.entry(job.account.clone().unwrap_or_default()).or_default().add(&job),
        }
    }
    let groups: Vec<Group> = groups.into_iter().map(|(name, group)| group.named(name)).collect();
    match by {
        By::Job if json => write_json(out, &json!({ "jobs": rows })),
        By::User if json => write_json(out, &json!({ "users": groups })),
        By::Account if json => write_json(out, &json!({ "accounts": groups })),
        _ if rows.is_empty() && groups.is_empty() => writeln!(out, "No such job has both run and ended."),
        By::Job => write_table(["JOB", "STATE"], rows.iter().map(row_of_job).collect(), out),
        By::User => write_table(["USER", "JOBS"], groups.iter().map(row_of_group).collect(), out),
        By::Account => write_table(["ACCOUNT", "JOBS"], groups.iter().map(row_of_group).collect(), out),
    }
}

/// Each cell with the part that was used, if it shows one.
type Row = [(String, Option<f64>); 7];

fn cell(figures: Use, words: &dyn Fn(f64) -> String) -> (String, Option<f64>) {
    let text = match (figures.ratio(), figures.requested, figures.used) {
        (Some(ratio), Some(requested), _) => format!("{:3.0}% of {}", ratio * 100.0, words(requested)),
        (_, Some(requested), _) => format!("   ? of {}", words(requested)),
        (_, None, Some(used)) => words(used),
        _ => "-".into(),
    };
    (text, figures.ratio())
}

fn row(labels: [String; 2], uses: Uses, words: [&dyn Fn(f64) -> String; 3], options: &str) -> Row {
    let ([first, second], time) = (labels, |seconds: f64| span(Duration::from_secs(seconds as u64)));
    let [cpus, memory, gpus] =
        [(uses.cpus, words[0]), (uses.memory, words[1]), (uses.gpus, words[2])].map(|(it, words)| cell(it, words));
    [(first, None), (second, None), cpus, memory, gpus, cell(uses.time, &time), (options.into(), None)]
}

fn row_of_job(job: &Efficiency) -> Row {
    let count = |count: f64| count.to_string();
    row([job.job.clone(), job.state.into()], job.uses, [&count, &|bytes| size(bytes as u64), &count], &job.options)
}

fn row_of_group(group: &Group) -> Row {
    let hours = |seconds: f64| format!("{:.1} h", seconds / HOUR);
    let name = if group.name.is_empty() { "(none)" } else { &group.name };
    row(
        [name.into(), group.jobs.to_string()],
        group.uses,
        [&hours, &|it| format!("{} h", size((it / HOUR) as u64)), &hours],
        &group.options,
    )
}

fn write_table(labels: [&str; 2], rows: Vec<Row>, out: &mut Output) -> Result<(), Failure> {
    let heading =
        [labels[0], labels[1], "CPUS", "MEMORY", "GPUS", "TIME", "SUGGESTED"].map(|label| (label.to_owned(), None));
    let widths: [usize; 6] =
        std::array::from_fn(|at| rows.iter().chain([&heading]).map(|row| row[at].0.chars().count()).max().unwrap_or(0));
    for (number, row) in [&heading].into_iter().chain(&rows).enumerate() {
        let shown = if row[6].0.is_empty() { 6 } else { 7 };
        for (at, (text, ratio)) in row[..shown].iter().enumerate() {
            let style = match ratio {
                None if number == 0 => BOLD,
                None => Default::default(),
                Some(..0.2) => BAD,
                Some(..0.5) => FAIR,
                Some(_) => GOOD,
            };
            let width = if at + 1 < shown { widths[at] + 2 } else { 0 };
            write!(out, "{:width$}", painted(style, text))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
