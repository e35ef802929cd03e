//! The components of a heterogeneous job. A few bytes of each can stand for a million hosts, so they are counted as
//! they are read.

use serde_json::Value;
use sluice_model::Cause;
use sluice_model::grammar::MAX_HOSTS;
use sluice_model::message::JobEdit;

use super::Description;
use crate::shape::{Book, Data, Described, Reading, Taken};
use crate::{Problem, Version};

const MAX_COMPONENTS: usize = 128;
/// Hosts, dependencies, node counts and array tasks.
const MAX_NAMED: usize = 4 * MAX_HOSTS;

pub struct Several(pub Vec<Description>);

fn named_by(job: &Description) -> usize {
    let of_edit = |edit: &JobEdit| match edit {
        JobEdit::RequiredNodes(Some(hosts)) | JobEdit::ExcludedNodes(Some(hosts)) => hosts.len(),
        JobEdit::Dependencies(dependencies) => dependencies.terms.len(),
        _ => 0,
    };
    let sizes = job.nodes.iter().filter_map(|count| count.sizes.as_ref());
    let sets = sizes.chain(job.request.array.iter().map(|array| &array.tasks));
    job.edits.iter().map(of_edit).chain(sets.map(|set| set.len() as usize)).sum()
}

impl Described for Several {
    fn schema(book: &mut Book) -> Value {
        Vec::<Description>::schema(book)
    }

    fn blank(version: Version) -> Data {
        Vec::<Description>::blank(version)
    }
}

impl Taken for Several {
    fn take(value: &Value, reading: &mut Reading) -> Result<Self, Problem> {
        let Value::Array(items) = value else { return Vec::take(value, reading).map(Self) };
        let refuse =
            |limit: usize, what| Cause::InvalidArgument.because(format!("A job can have {limit} {what} at most"));
        if items.len() > MAX_COMPONENTS {
            return Err(refuse(MAX_COMPONENTS, "components").into());
        }
        let (mut jobs, mut named) = (Vec::new(), 0);
        for (index, item) in items.iter().enumerate() {
            let job = reading.inside(index, |reading| Description::take(item, reading))?;
            named += named_by(&job);
            if named > MAX_NAMED {
                return Err(refuse(MAX_NAMED, "hosts, dependencies and node counts").into());
            }
            jobs.push(job);
        }
        Ok(Self(jobs))
    }
}
