//! A recorded step.

use sluice_model::grammar::HostList;
use sluice_model::{Figure, Measure, StepNumber, Tres, TresKind, Usage};

use super::job::{narrow, total_time};
use super::{Entry, IN, OUT, TresNames, requested_frequency};
use crate::Version::V43;
use crate::shape::{Amount, Table, object};
use crate::slurmdb::registry::kinds::Kinds;
use crate::slurmdb::tres::TresCount;

pub struct StepView {
    pub entry: Entry,
    pub kinds: Kinds,
}

impl StepView {
    fn number(&self) -> Option<StepNumber> {
        self.entry.step().map(|step| step.number)
    }

    fn usage(&self) -> Option<&Usage> {
        self.entry.step()?.usage.as_deref()
    }

    fn figure(&self, measure: Measure) -> Option<&Figure> {
        self.usage()?.figures.get(&measure)
    }

    /// Slurm lists energy even where nothing measures it.
    fn measured(&self, names: TresNames, statistic: fn(&Figure) -> u64) -> Vec<TresCount> {
        let amount = |&(name, measure): &(&str, Measure)| {
            let kind = TresKind::named(name)?;
            let unmeasured = (kind == TresKind::Energy && self.usage().is_some()).then_some(0);
            Some((kind, self.figure(measure).map(statistic).or(unmeasured)?))
        };
        self.kinds.counts(&names.iter().filter_map(amount).collect::<Tres>())
    }

    fn requested_frequency(&self) -> Amount<u32> {
        (self.number() == Some(StepNumber::Batch)).then_some(0).into()
    }
}

object!(shows StepView, "step", "A step of a job.", fields);

#[rustfmt::skip]
fn fields(t: &mut Table<StepView>) {
    t.shows("time/elapsed", "The seconds that it has run", |it| narrow(it.entry.seconds_elapsed()));
    t.shows("time/end", "When it ended, or 0", |it| Amount::time(it.entry.span().1));
    t.shows("time/start", "When it started", |it| Amount::time(it.entry.span().0));
    t.shows("time/suspended", "The seconds that it was suspended", |it| narrow(it.entry.seconds_suspended()));
    t.shows("time/system/seconds", "Its CPU time in the kernel", |it| it.entry.cpu_time(|it| it.system_time).as_secs());
    t.shows("time/system/microseconds", "The rest of that", |it| it.entry.cpu_time(|it| it.system_time).subsec_micros());
    t.shows("time/limit", "Its own limit, in minutes", |it| it.entry.limit_in_minutes().unwrap_or(Amount::Infinite)).since(V43);
    t.shows("time/total/seconds", "All of its CPU time", |it| it.entry.cpu_time(total_time).as_secs());
    t.shows("time/total/microseconds", "The rest of that", |it| it.entry.cpu_time(total_time).subsec_micros());
    t.shows("time/user/seconds", "Its CPU time outside the kernel", |it| it.entry.cpu_time(|it| it.user_time).as_secs());
    t.shows("time/user/microseconds", "The rest of that", |it| it.entry.cpu_time(|it| it.user_time).subsec_micros());
    t.shows("exit_code", "How it ended", |it| it.entry.exit_view());
    t.shows("nodes/count", "How many nodes it has", |it| narrow(it.entry.node_count()));
    t.shows("nodes/range", "Its nodes, as a host list", |it| it.entry.nodes().cloned());
    t.shows("nodes/list", "Its nodes, one by one", |it| {
        let nodes = it.entry.nodes().and_then(|nodes| nodes.to_string().parse::<HostList>().ok());
        nodes.map(|nodes| nodes.iter().collect::<Vec<String>>())
    });
    t.shows("tasks/count", "How many tasks it has", |it| it.entry.step().map(|step| narrow(step.tasks)));
    t.shows_blank::<String>("pid", "Always empty");
    t.shows("CPU/requested_frequency/min", "No step can ask for a frequency", StepView::requested_frequency);
    t.shows("CPU/requested_frequency/max", "No step can ask for a frequency", StepView::requested_frequency);
    t.shows("CPU/governor", "No step can ask for a governor", |it| requested_frequency(it.number()));
    t.shows("kill_request_user", "Who cancelled it", |it| it.entry.canceller());
    t.shows("state", "Its state", |it| it.entry.state_words());
    t.shows("statistics/CPU/actual_frequency", "The mean over its tasks, in kHz", |it| it.figure(Measure::CpuFrequency).map(Figure::mean));
    t.shows("statistics/energy/consumed", "The joules that its nodes used", |it| Amount::Is(it.figure(Measure::Energy).map_or(0, |it| it.total)));
    t.shows("step/id", "Its id, as in 7.0 or 7.batch", |it| it.number().map(|number| format!("{}.{number}", it.entry.job().id)));
    t.shows("step/name", "Its name", |it| it.entry.step().map(|step| step.name.clone()));
    t.shows("step/stderr", "The pattern for its errors", |it| it.entry.stream(|it| &it.stderr).cloned()).since(V43);
    t.shows("step/stdin", "The pattern for its input", |it| it.entry.stream(|it| &it.stdin).cloned()).since(V43);
    t.shows("step/stdout", "The pattern for its output", |it| it.entry.stream(|it| &it.stdout).cloned()).since(V43);
    t.shows("step/stderr_expanded", "The file of its first task's errors", |it| it.entry.expanded_stream(|it| &it.stderr)).since(V43);
    t.shows("step/stdin_expanded", "The file of its first task's input", |it| it.entry.expanded_stream(|it| &it.stdin)).since(V43);
    t.shows("step/stdout_expanded", "The file of its first task's output", |it| it.entry.expanded_stream(|it| &it.stdout)).since(V43);
    t.shows("task/distribution", "How its tasks are laid out", |it| it.entry.layout());
    t.shows("tres/requested/max", "sacct's TRESUsageInMax, in milliseconds, bytes and joules", |it| it.measured(IN, |it| it.most.value));
    t.shows("tres/requested/min", "sacct's TRESUsageInMin", |it| it.measured(IN, |it| it.least.value));
    t.shows("tres/requested/average", "sacct's TRESUsageInAve", |it| it.measured(IN, Figure::mean));
    t.shows("tres/requested/total", "sacct's TRESUsageInTot", |it| it.measured(IN, |it| it.total));
    t.shows("tres/consumed/max", "sacct's TRESUsageOutMax, in watts and bytes", |it| it.measured(OUT, |it| it.most.value));
    t.shows("tres/consumed/min", "sacct's TRESUsageOutMin", |it| it.measured(OUT, |it| it.least.value));
    t.shows("tres/consumed/average", "sacct's TRESUsageOutAve", |it| it.measured(OUT, Figure::mean));
    t.shows("tres/consumed/total", "sacct's TRESUsageOutTot", |it| it.measured(OUT, |it| it.total));
    t.shows("tres/allocated", "What it was given", |it| it.entry.allocation().map(|tres| it.kinds.counts(tres)));
}
