//! `squeue --steps`.

use std::collections::HashSet;
use std::rc::Rc;

use sluice_model::grammar::JobRef;
use sluice_model::message::StepView;
use sluice_model::{Job, JobId, Shared, Step};
use sluice_protocol::Client;
use sluice_rest::slurm::jobs::list_steps;

use super::step_columns::CATALOG;
use super::{Context, Options, arrangement, fetch};
use crate::console::{self, Failure, Output};

pub struct StepRow {
    pub step: Shared<Step>,
    pub job: Shared<Job>,
    pub context: Rc<Context>,
}

impl StepRow {
    pub fn array_id(&self) -> Option<JobId> {
        self.job.array.as_ref().map(|part| part.array)
    }
}

fn is_named(StepView { step, job, .. }: &StepView, wanted: &JobRef) -> bool {
    let is_its_array = job.array.as_ref().is_some_and(|part| part.array == wanted.id);
    let is_its_job = match &wanted.tasks {
        None => wanted.id == job.id || is_its_array,
        Some(tasks) => is_its_array && job.array_task().is_some_and(|task| tasks.contains(task)),
    };
    is_its_job && wanted.step.is_some_and(|number| number.names(step.id.number))
}

pub fn list(options: Options, out: &mut Output) -> Result<(), Failure> {
    let (layout, order) = arrangement(&options, &CATALOG, "job step")?;
    let mut filter = options.filter();
    let settings = console::settings()?;
    let mut client = Client::new(&settings);
    let mut fetch = || {
        let mut views = filter.as_mut().map_or(Ok(Vec::new()), |filter| fetch::steps(&mut client, filter))?;
        let nodes: Option<HashSet<_>> =
            filter.as_ref().and_then(|filter| Some(filter.nodes.as_ref()?.iter().collect()));
        views.retain(|view| {
            let is_on =
                |nodes: &HashSet<String>| view.step.layout.nodes.iter().any(|share| nodes.contains(&*share.node));
            Some(view.job.owner().uid) != options.excluded_user
                && options.steps.as_ref().is_none_or(|steps| steps.iter().any(|step| is_named(view, step)))
                && nodes.as_ref().is_none_or(is_on)
        });
        Ok::<_, Failure>(views)
    };
    if let Some(structured) = options.structured {
        return options.report.repeat(&settings, out, |_, out| {
            let views = fetch()?;
            structured.print(&settings, out, |call| list_steps(call, views))
        });
    }
    options.report.repeat(&settings, out, |style, out| {
        let context = Rc::new(Context::new(&options, &settings.cluster_name));
        let row = |StepView { step, job, .. }| StepRow { step, job, context: Rc::clone(&context) };
        options.report.print_table(&layout, &order.sort(fetch()?.into_iter().map(row).collect()), style, out)
    })
}
