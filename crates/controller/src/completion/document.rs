//! A job's start or end as JSON, for Elasticsearch and Kafka. The names are those that Slurm's dashboards read.

use serde_json::{Value, json};
use sluice_model::derived::Stream;
use sluice_model::grammar::TimeFormat;
use sluice_model::message::JobView;
use sluice_model::{TimeZone, Timestamp};

use super::span;

pub(super) fn of(view: &JobView, cluster: &str) -> Value {
    let (job, request, owner, run) = (&view.job, view.job.request(), view.job.owner(), view.job.run());
    let time = |time: Timestamp| TimeFormat::standard().format_in(time, &TimeZone::UTC);
    let text = |text: Option<&sluice_model::Text>| text.map(ToString::to_string);
    let stream = |stream| text(job.stream_path(stream, &job.pattern_values()).as_ref());
    let ((start, end), cpus) = (span(view), view.allocated_cpus());
    let elapsed = job.ending().map(|_| view.run_time(end).as_secs());
    let fields = [
        ("jobid", json!(job.id.0)),
        ("job_name", json!(request.name.to_string())),
        ("state", json!(job.state().name())),
        ("state_reason", json!(view.reason.to_string())),
        ("cluster", json!(cluster)),
        ("username", json!(*owner.name)),
        ("user_id", json!(owner.uid.0)),
        ("groupname", json!(*owner.group_name)),
        ("group_id", json!(owner.gid.0)),
        ("account", json!(request.account.as_deref())),
        ("qos", json!(job.qos().map(|qos| &**qos))),
        ("wc_key", json!(request.wckey.as_deref())),
        ("partition", json!(job.partitions().join(","))),
        ("reservation_name", json!(job.reservations().first().map(|name| &**name))),
        ("@submit", json!(time(job.submitted))),
        ("@eligible", json!(view.eligible_time().map(time))),
        ("@start", json!(time(start))),
        ("@end", json!(job.ending().map(|_| time(end)))),
        ("@queue_wait", json!(view.eligible_time().map(|eligible| start.since(eligible).as_secs()))),
        ("elapsed", json!(elapsed)),
        ("cpu_hours", json!(elapsed.map(|seconds| seconds as f64 * cpus as f64 / 3600.0))),
        ("time_limit", json!(view.time_limit.duration().map(|limit| limit.as_secs()))),
        ("exit_code", json!(job.ending().map(|_| view.exit_code().to_string()))),
        ("derived_ec", json!(job.ending().map(|_| view.derived_exit_code().to_string()))),
        ("failed_node", json!(run.and_then(|run| run.trail.failed_node.as_deref()))),
        ("alloc_node", json!(*request.origin.host)),
        ("nodes", json!(run.map(|_| view.node_list().to_string()))),
        ("excluded_nodes", json!(request.resources.excluded_nodes.as_ref().map(ToString::to_string))),
        ("total_nodes", json!(view.allocated_nodes())),
        ("total_cpus", json!(cpus)),
        ("ntasks", json!(view.task_count())),
        ("ntasks_per_node", json!(request.resources.tasks_per_node)),
        ("cpus_per_task", json!(view.demand.cpus_per_task)),
        ("tres_req", json!(view.requested_tres.to_string())),
        ("tres_alloc", json!(run.map(|run| run.bill.tres.to_string()))),
        ("array_job_id", json!(job.array.as_ref().map(|part| part.array.0))),
        ("array_task_id", json!(job.array_task())),
        ("het_job_id", json!(job.component.map(|component| component.leader.0))),
        ("het_job_offset", json!(job.component.map(|component| component.offset))),
        ("container", json!(text(request.extras().container.as_ref()))),
        ("work_dir", json!(request.launch.work_dir.to_string())),
        ("std_in", json!(stream(Stream::Input))),
        ("std_out", json!(stream(Stream::Output))),
        ("std_err", json!(stream(Stream::Error))),
    ];
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}
