//! From job records to lines. An array's waiting tasks share a line, and `--array` unfolds them only as it prints.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Deref;
use std::rc::Rc;
use std::slice;

use sluice_model::grammar::TaskSet;
use sluice_model::message::JobView;
use sluice_model::{ArrayPart, ArrayTasks, JobId, JobRequest, Name, Reason, ResourceRequest};
use sluice_protocol::Client;
use sluice_rest::slurm::jobs::{list_jobs, list_states};

use super::job_columns::CATALOG;
use super::{Context, Options, arrangement, fetch};
use crate::columns::Order;
use crate::console::{self, Failure, Output};

#[derive(Clone)]
pub struct JobRow {
    view: Box<JobView>,
    pub context: Rc<Context>,
    /// The tasks that this line stands for, in place of the record's own.
    pub part: Option<ArrayPart>,
    /// Those of the records that were folded into this one, where they differ from its own.
    pub other_reasons: Vec<Reason>,
    /// With `--priority`: which of the job's partitions this line is about, and that partition's tier.
    pub place: Option<(Name, u16)>,
}

impl Deref for JobRow {
    type Target = JobView;

    fn deref(&self) -> &JobView {
        &self.view
    }
}

impl JobRow {
    pub fn request(&self) -> &JobRequest {
        self.job.request()
    }

    pub fn resources(&self) -> &ResourceRequest {
        &self.request().resources
    }

    pub fn partitions(&self) -> &[Name] {
        self.place.as_ref().map_or(self.job.partitions(), |(name, _)| slice::from_ref(name))
    }

    pub fn array_id(&self) -> JobId {
        self.part.as_ref().map_or(self.job.id, |part| part.array)
    }

    pub fn task(&self) -> Option<u32> {
        match self.part.as_ref()?.tasks {
            ArrayTasks::One(index) => Some(index),
            ArrayTasks::Many(_) => None,
        }
    }

    /// Visits the line once for each of its tasks.
    pub fn unfold<E>(&self, mut visit: impl FnMut(&Self) -> Result<(), E>) -> Result<(), E> {
        let Some(ArrayPart { array, tasks: ArrayTasks::Many(tasks) }) = self.part.clone() else { return visit(self) };
        let mut row = self.clone();
        tasks.iter().try_for_each(|index| {
            row.part = Some(ArrayPart { array, tasks: ArrayTasks::One(index) });
            visit(&row)
        })
    }
}

pub fn list(options: Options, out: &mut Output) -> Result<(), Failure> {
    let (layout, order) = arrangement(&options, &CATALOG, "job")?;
    let mut filter = options.filter();
    let settings = console::settings()?;
    let mut client = Client::new(&settings);
    if let Some(structured) = options.structured {
        // Only asked for what it refuses or mends: an unknown job, and the names of hosts.
        if let Some(filter) = filter.as_mut().filter(|filter| filter.jobs.len() == 1 || filter.nodes.is_some()) {
            fetch::jobs(&mut client, filter)?;
        }
        return options.report.repeat(&settings, out, |_, out| match options.only_state {
            true => structured.print(&settings, out, |call| list_states(call, filter.clone())),
            false => structured.print(&settings, out, |call| list_jobs(call, filter.clone(), options.excluded_user)),
        });
    }
    options.report.repeat(&settings, out, |style, out| {
        let mut lines = Vec::new();
        if let Some(filter) = &mut filter {
            let views = fetch::jobs(&mut client, filter)?;
            lines = rows(views, &options, Context::new(&options, &settings.cluster_name));
            if options.splits_partitions {
                lines = split_by_partition(lines, &filter.partitions, &fetch::tiers(&mut client)?);
            }
        }
        options.report.print_heading(&layout, out)?;
        let mut line = Vec::new();
        let mut print = |row: &JobRow| {
            layout.write_row(row, style, &mut line);
            out.bytes(&line)
        };
        let mut in_order = sorted(&lines, &order).into_iter();
        in_order.try_for_each(|row| if options.unfolds_arrays() { row.unfold(&mut print) } else { print(row) })?;
        if options.report.interval_seconds.is_none() {
            // Freeing a long listing piece by piece is slow, and the command is about to exit.
            std::mem::forget(lines);
        }
        Ok(())
    })
}

pub fn rows(views: fetch::Views, options: &Options, context: Context) -> Vec<JobRow> {
    let (context, count) = (Rc::new(context), views.len());
    let views = views.into_iter().filter(|view| Some(view.job.owner().uid) != options.excluded_user);
    let names_tasks = options.names_tasks();
    let rows = views.map(|mut view| {
        // A selection of tasks is shown without the throttle.
        view.array.take_if(|_| names_tasks);
        let part = view.job.array.clone();
        JobRow { view, context: Rc::clone(&context), part, other_reasons: Vec::new(), place: None }
    });
    if options.unfolds_arrays() { rows.collect() } else { fold(rows, count) }
}

/// Puts the pending records of an array on one line if they have the same name and partitions, and have never run.
fn fold(rows: impl Iterator<Item = JobRow>, count: usize) -> Vec<JobRow> {
    let mut lines = Vec::with_capacity(count);
    let mut folds: HashMap<_, (usize, Vec<JobRow>)> = HashMap::new();
    for row in rows {
        if row.part.is_none() || !row.job.is_pending() || row.job.restarts > 0 {
            lines.push(row);
            continue;
        }
        match folds.entry((row.array_id(), row.request().name.clone(), row.partitions().to_vec())) {
            Entry::Vacant(fold) => {
                fold.insert((lines.len(), Vec::new()));
                lines.push(row);
            }
            Entry::Occupied(mut fold) => fold.get_mut().1.push(row),
        }
    }
    for (place, others) in folds.into_values().filter(|(_, others)| !others.is_empty()) {
        merge(&mut lines[place], others);
    }
    lines
}

fn merge(first: &mut JobRow, others: Vec<JobRow>) {
    let parts = || others.iter().chain([&*first]).filter_map(|row| row.part.as_ref());
    let singles: TaskSet = others.iter().chain([&*first]).filter_map(JobRow::task).collect();
    let tasks = parts().fold(singles, |all, part| match &part.tasks {
        ArrayTasks::Many(tasks) => all.union(tasks),
        ArrayTasks::One(_) => all,
    });
    first.part = Some(ArrayPart { array: first.array_id(), tasks: ArrayTasks::Many(tasks) });
    // Slurm shows no throttle on such a line.
    first.view.array = None;
    for other in others {
        if other.reason != first.reason && !first.other_reasons.contains(&other.reason) {
            first.other_reasons.push(other.view.reason);
        }
    }
}

pub fn split_by_partition(rows: Vec<JobRow>, wanted: &[Name], tiers: &HashMap<Name, u16>) -> Vec<JobRow> {
    let split = |row: &JobRow| -> Vec<_> {
        let names = row.partitions().iter().filter(|name| wanted.is_empty() || wanted.contains(name));
        let line = |name: &Name| JobRow {
            view: JobView {
                priority: row.priorities.get(name).copied().unwrap_or(row.priority),
                ..JobView::clone(row)
            }
            .into(),
            context: Rc::clone(&row.context),
            part: row.part.clone(),
            other_reasons: row.other_reasons.clone(),
            place: Some((name.clone(), tiers.get(name).copied().unwrap_or(0))),
        };
        names.map(line).collect()
    };
    rows.iter().flat_map(split).collect()
}

/// Where the keys tie, Slurm has the latest start first, and then the jobs without a start, the newest first.
pub fn sorted<'a>(rows: &'a [JobRow], order: &Order<JobRow>) -> Vec<&'a JobRow> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_cached_key(|row| match row.start_time(row.context.now) {
        Some(start) => (start.seconds().saturating_neg(), i64::from(row.job.id.0)),
        None => (i64::MAX, -i64::from(row.job.id.0)),
    });
    order.sort(rows)
}
