//! What an owner could change about a job that waits.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use sluice_model::accounting::{CountLimit, Limit, TresLimit};
use sluice_model::grammar::{Dependencies, Gres, GresList, Megabytes, NodeCount, TimeLimit};
use sluice_model::message::{Adjustment, JobEdit, JobView, Visibility};
use sluice_model::{GresEdit, Job, MemoryRule, Name, Reason, Sharing, TresKind};

use crate::{Caller, Cluster};

/// Of other partitions, QOS, accounts or reservations, so many each are tried.
const MOST_ALTERNATIVES: usize = 12;
const MOST_RUNGS: u64 = 1024;
/// A move gives up nothing that the job asks for, but may cost more.
const LOSS_OF_A_MOVE: f64 = 0.3;
const LOSS_OF_A_WISH: f64 = 0.6;

#[derive(Clone)]
pub(super) struct Tweak {
    pub edits: Vec<JobEdit>,
    /// As in "with --time=2:00:00".
    pub words: String,
    /// For `scontrol update`.
    pub settings: Vec<String>,
    /// How much of the request it gives up, from 0 to 1.
    pub loss: f64,
}

/// Tweaks of one thing, the least loss last. Where one starts the job, those before it are taken to do so too.
pub(super) type Ladder = Vec<Tweak>;

fn with(edit: JobEdit, option: &str, key: &str, value: impl std::fmt::Display, loss: f64) -> Tweak {
    Tweak { edits: vec![edit], words: format!("with {option}={value}"), settings: vec![format!("{key}={value}")], loss }
}

fn without(edit: JobEdit, option: &str, setting: &str, loss: f64) -> Tweak {
    Tweak { edits: vec![edit], words: format!("without {option}"), settings: vec![setting.into()], loss }
}

fn loss(kept: u64, asked: u64) -> f64 {
    1.0 - kept as f64 / asked as f64
}

/// Each count below `asked`, or evenly many of them.
fn fewer(asked: u32) -> impl Iterator<Item = u32> {
    (1..asked).step_by(u64::from(asked).div_ceil(MOST_RUNGS).max(1) as usize)
}

/// Round numbers, which also leave the user a moment before the gap has shrunk.
fn round_minutes() -> impl Iterator<Item = u64> {
    const HOUR: usize = 60;
    let stretches = [(1..10, 1), (10..120, 5), (120..720, 15), (720..10_080, HOUR), (10_080..525_600, 24 * HOUR)];
    stretches.into_iter().flat_map(|(minutes, step)| minutes.step_by(step))
}

fn round_megabytes() -> impl Iterator<Item = u64> {
    let stretches = [(100..1024, 100), (1024..8192, 512), (8192..1 << 18, 1024), (1 << 18..1 << 25, 1 << 15)];
    stretches.into_iter().flat_map(|(sizes, step)| sizes.step_by(step))
}

impl Cluster {
    /// What keeps the job out of the queue has to go in any case. A hold is no edit, and not among them.
    pub(super) fn unblocking_tweaks(&self, view: &JobView) -> Vec<Tweak> {
        let (job, mut tweaks) = (&view.job, Vec::new());
        let parts = || [job].into_iter().chain(self.components_of(job));
        if parts().any(|part| part.awaited.is_some()) {
            tweaks.push(without(JobEdit::Dependencies(Dependencies::default()), "--dependency", "Dependency=", 0.0));
        }
        if parts().any(|part| part.request().begin > Some(self.now)) {
            tweaks.push(with(JobEdit::Begin(self.now), "--begin", "StartTime", "now", 0.0));
        }
        if let Some(array) = view.array.as_ref().filter(|_| view.reason == Reason::JobArrayTaskLimit) {
            let most = u32::try_from(self.jobs.tally(array.id).running + 1).unwrap_or(u32::MAX);
            let tweak = with(JobEdit::ArrayThrottle(NonZeroU32::new(most)), "", "ArrayTaskThrottle", most, 0.0);
            tweaks.push(Tweak { words: format!("with {most} tasks at once"), ..tweak });
        }
        tweaks
    }

    pub(super) fn shorter_times(&self, view: &JobView) -> Ladder {
        let minutes = |limit: TimeLimit| limit.duration().map(|time| time.as_secs() / 60);
        let of_partitions = self.pools_of(&view.job).filter_map(|pool| minutes(pool.partition.max_time));
        let bounds = self.bounds_of(&view.job).into_iter();
        let of_limits = bounds.filter(|it| it.limit == Limit::Count(CountLimit::WallPerJob)).map(|it| it.most);
        let asked = minutes(view.time_limit);
        let least = view.job.request().time_min.and_then(minutes).unwrap_or(1);
        let rungs: BTreeSet<u64> = round_minutes().chain(of_partitions).chain(of_limits).collect();
        let tweak = |rung: u64| {
            let limit = TimeLimit::minutes(rung.try_into().unwrap_or(u32::MAX));
            // A job without a limit has not said how long it needs.
            let loss = asked.map_or(LOSS_OF_A_MOVE / 2.0, |asked| loss(rung, asked));
            let shown = if rung < 60 { format!("0:{rung:02}:00") } else { limit.to_string() };
            with(JobEdit::TimeLimit(Adjustment::Set(limit)), "--time", "TimeLimit", shown, loss)
        };
        rungs.into_iter().filter(|rung| (least..asked.unwrap_or(u64::MAX)).contains(rung)).map(tweak).collect()
    }

    /// All but the time limit. The components of a heterogeneous job differ in too much for one edit to suit them.
    pub(super) fn other_ladders(&self, owner: &Caller, view: &JobView) -> Vec<Ladder> {
        let moves = self.moves(owner, &view.job).into_iter().map(|tweak| vec![tweak]);
        if view.job.component.is_some() {
            return moves.collect();
        }
        let singles = dropped_wishes(&view.job).into_iter().chain(self.larger_sizes(view)).map(|tweak| vec![tweak]);
        smaller_counts(view)
            .into_iter()
            .chain([self.less_memory(view)])
            .chain(fewer_devices(&view.job))
            .chain(moves)
            .chain(singles)
            .collect()
    }

    fn less_memory(&self, view: &JobView) -> Ladder {
        let pools = || self.pools_of(&view.job);
        let (asked, rule, option, key): (_, fn(Megabytes) -> MemoryRule, _, _) = match view.demand.memory {
            Some(MemoryRule::PerCpu(size)) => (size.0, MemoryRule::PerCpu, "--mem-per-cpu", "MinMemoryCPU"),
            Some(MemoryRule::PerNode(size)) if size.0 > 0 => (size.0, MemoryRule::PerNode, "--mem", "MinMemoryNode"),
            _ => (
                pools().map(|pool| pool.largest_node_memory.0).max().unwrap_or(0),
                MemoryRule::PerNode,
                "--mem",
                "MinMemoryNode",
            ),
        };
        let limits = pools().filter_map(|pool| pool.partition.max_memory.or(self.settings().max_memory));
        let limits = limits.map(|(MemoryRule::PerNode(most) | MemoryRule::PerCpu(most))| most.0);
        let rungs: BTreeSet<u64> = round_megabytes().chain(limits).filter(|rung| (1..asked).contains(rung)).collect();
        let tweak = |rung: u64| {
            let shown = if rung.is_multiple_of(1024) { format!("{}G", rung / 1024) } else { format!("{rung}M") };
            with(JobEdit::Memory(rule(Megabytes(rung))), option, key, shown, loss(rung, asked))
        };
        rungs.into_iter().map(tweak).collect()
    }

    /// For a partition's `MinNodes` and a QOS's `MinTRESPerJob`.
    fn larger_sizes(&self, view: &JobView) -> Vec<Tweak> {
        let (demand, bounds) = (view.demand, self.bounds_of(&view.job));
        let least = |kind: TresKind| {
            let limit = Limit::Tres(TresLimit::LeastPerJob, kind);
            bounds.iter().filter(move |it| it.limit == limit).filter_map(|it| u32::try_from(it.most).ok())
        };
        let nodes = self.pools_of(&view.job).map(|pool| pool.partition.min_nodes).chain(least(TresKind::Node));
        let nodes = nodes.filter(|count| *count > demand.min_nodes);
        let nodes = nodes
            .map(|count| with(JobEdit::Nodes(NodeCount::exactly(count)), "--nodes", "NumNodes", count, LOSS_OF_A_WISH));
        let each =
            least(TresKind::Cpu).filter(|cpus| *cpus > demand.cpus).map(|cpus| cpus.div_ceil(demand.tasks.max(1)));
        nodes
            .chain(
                each.map(|cpus| {
                    with(JobEdit::CpusPerTask(cpus), "--cpus-per-task", "CPUsPerTask", cpus, LOSS_OF_A_WISH)
                }),
            )
            .collect()
    }

    fn moves(&self, owner: &Caller, job: &Job) -> Vec<Tweak> {
        let (site, request) = (self.site(), job.request());
        let mut tweaks = Vec::new();
        let mut add = |names: Vec<&Name>, edit: fn(Name) -> JobEdit, option, key| {
            let names = names.into_iter().take(MOST_ALTERNATIVES);
            tweaks.extend(names.map(|name| with(edit(name.clone()), option, key, name, LOSS_OF_A_MOVE)));
        };
        let is_shown = |it: &&_| self.sees_partitions(owner) && self.shows_partition(owner, it, Visibility::Usual);
        let partitions = self.pools.iter().map(|pool| &*pool.partition).filter(is_shown).map(|it| &it.name);
        let partitions = partitions.filter(|name| !job.partitions().contains(name));
        add(partitions.collect(), |name| JobEdit::Partitions(vec![name]), "--partition", "Partition");

        let allowed = site.association_of(request).map(|it| self.registry.allowed_qos(it)).unwrap_or_default();
        let qos = allowed.into_iter().filter(|id| !request.charge.qos.contains(id)).filter_map(|id| site.qos(id));
        add(qos.map(|qos| &qos.name).collect(), |name| JobEdit::Qos(Some(name)), "--qos", "QOS");

        let own = self.registry.associations_of(&site.settings.cluster_name, &job.owner().name).map(|it| &it.account);
        let accounts: BTreeSet<&Name> = own.filter(|name| request.account.as_ref() != Some(name)).collect();
        add(accounts.into_iter().collect(), |name| JobEdit::Account(Some(name)), "--account", "Account");

        let accounts = site.accounts_of(request);
        let open =
            self.calendar.iter().filter(|it| it.is_active(self.now) && it.reservation.admits(job.owner(), &accounts));
        let open = open.map(|it| &it.reservation.name).filter(|name| !request.reservations.contains(name));
        add(open.collect(), |name| JobEdit::Reservations(vec![name]), "--reservation", "ReservationName");
        if !request.reservations.is_empty() {
            tweaks.push(without(
                JobEdit::Reservations(Vec::new()),
                "--reservation",
                "ReservationName=",
                LOSS_OF_A_MOVE,
            ));
        }
        tweaks
    }
}

fn smaller_counts(view: &JobView) -> [Ladder; 3] {
    let (resources, demand) = (&view.job.request().resources, view.demand);
    let asked = resources.nodes.as_ref().map_or(0, |nodes| nodes.max.unwrap_or(nodes.min));
    let nodes = fewer(asked).map(|count| {
        let lost = loss(count.into(), asked.into());
        let mut tweak = with(JobEdit::Nodes(NodeCount::exactly(count)), "--nodes", "NumNodes", count, lost);
        if let Some(tasks) = resources.tasks {
            let tasks = (u64::from(tasks) * u64::from(count)).div_ceil(asked.into()) as u32;
            tweak.edits.push(JobEdit::Tasks(tasks));
            tweak.words += &format!(" --ntasks={tasks}");
            tweak.settings.push(format!("NumTasks={tasks}"));
        }
        tweak
    });
    let tasks = fewer(resources.tasks.unwrap_or(0)).filter(|count| *count >= demand.min_nodes);
    let tasks = tasks.map(|count| {
        with(JobEdit::Tasks(count), "--ntasks", "NumTasks", count, loss(count.into(), demand.tasks.into()))
    });
    let each = resources.cpus_per_task.unwrap_or(0);
    let cpus = fewer(each)
        .map(|it| with(JobEdit::CpusPerTask(it), "--cpus-per-task", "CPUsPerTask", it, loss(it.into(), each.into())));
    [nodes.collect(), tasks.collect(), cpus.collect()]
}

/// Only where the job asks for one kind.
fn fewer_devices(job: &Job) -> Vec<Ladder> {
    let gres = &job.request().resources.gres;
    let ladder = |list: &Option<GresList>, edit: fn(GresList) -> GresEdit, is_per_node: bool| {
        let [asked] = &list.as_ref()?.items[..] else { return None };
        let tweak = |count: u32| {
            let less = Gres { count: count.into(), ..asked.clone() }.to_string();
            let (words, setting) = match is_per_node {
                true => (format!("with --gres={less}"), format!("Gres={less}")),
                false => {
                    (format!("with --gpus={}", less.trim_start_matches("gpu:")), format!("TresPerJob=gres/{less}"))
                }
            };
            let edits = vec![JobEdit::Gres(edit(less.parse().ok()?))];
            Some(Tweak { edits, words, settings: vec![setting], loss: loss(count.into(), asked.count) })
        };
        Some(fewer(asked.count.try_into().ok()?).filter_map(tweak).collect())
    };
    [ladder(&gres.per_node, GresEdit::PerNode, true), ladder(&gres.per_job, GresEdit::PerJob, false)]
        .into_iter()
        .flatten()
        .collect()
}

fn dropped_wishes(job: &Job) -> Vec<Tweak> {
    let resources = &job.request().resources;
    let is_exclusive = resources.sharing.is_some_and(|sharing| sharing != Sharing::Oversubscribe);
    let wishes = [
        (job.request().nice > Some(0), JobEdit::Nice(0), "--nice", "Nice=0"),
        (resources.constraint.is_some(), JobEdit::Constraint(None), "--constraint", "Features="),
        (resources.required_nodes.is_some(), JobEdit::RequiredNodes(None), "--nodelist", "ReqNodeList="),
        (resources.excluded_nodes.is_some(), JobEdit::ExcludedNodes(None), "--exclude", "ExcNodeList="),
        (resources.contiguous, JobEdit::Contiguous(false), "--contiguous", "Contiguous=NO"),
        (resources.switches.is_some(), JobEdit::Switches(0, None), "--switches", "Switches=0"),
        (is_exclusive, JobEdit::Sharing(Sharing::Oversubscribe), "--exclusive", "OverSubscribe=YES"),
        (resources.licences.is_some(), JobEdit::Licences(None), "--licenses", "Licenses="),
    ];
    let asked = wishes.into_iter().filter(|(is_asked, ..)| *is_asked);
    asked.map(|(_, edit, option, setting)| without(edit, option, setting, LOSS_OF_A_WISH)).collect()
}
