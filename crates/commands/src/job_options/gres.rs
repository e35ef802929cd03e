//! The options that ask for generic resources, and which of them yields to another.

use sluice_config::Settings;
use sluice_model::grammar::{GpuClocks, Gres, GresBind, GresBindKind, GresList, Megabytes, TresBind};
use sluice_model::{Cause, CoreBinding, GPU, GresRequest, Name, Refusal, ResourceRequest, is_gpu_share};

use super::resolve::{Clash, is_typed, stronger, value};
use super::values::{bad_option, given, names};
use super::{Command, JobOptions, Source, Sourced};
use crate::console::{self, Failure};
use crate::getopt::{Applied, Value, answer};

type Text = Option<Sourced<String>>;

#[derive(Debug, Default)]
pub struct GresOptions {
    per_node: Text,
    pub gpus: Text,
    pub gpus_per_node: Text,
    pub gpus_per_socket: Text,
    pub gpus_per_task: Text,
    /// The generic resources of `--tres-per-task`.
    per_task: Text,
    pub cpus_per_gpu: Option<Sourced<u32>>,
    pub memory_per_gpu: Option<Sourced<Megabytes>>,
    pub tasks_per_gpu: Option<Sourced<u32>>,
    pub tres_bind: Text,
    /// Spelt as `--tres-bind` would have it.
    gpu_bind: Text,
    /// The binding that the environment's counts imply, and that is void without them.
    implied_by_variables: Option<String>,
    clocks: Option<GpuClocks>,
    core_binding: Option<CoreBinding>,
    one_task_per_sharing: Option<bool>,
    pub shares_devices: bool,
}

/// `--gres=help`, also for `scontrol`.
pub fn gres_help() -> Failure {
    let lines =
        |settings: Settings| settings.gres.types.iter().map(|name| format!("{name}[[:type]:count]\n")).collect();
    match console::settings().map(lines) {
        Ok::<String, _>(lines) if lines.is_empty() => answer("No gres help is available\n"),
        Ok(lines) => answer(&format!("Valid gres options are:\n{lines}")),
        Err(failure) => failure,
    }
}

/// A command refuses these by itself, in the controller's words.
fn refused(refusal: impl Into<Refusal>) -> Failure {
    let Refusal { cause, detail } = refusal.into();
    detail.map_or(Failure::silent(1), Failure::error).then(Failure::error(cause))
}

/// `a100:2,1` as `gpu:a100:2,gpu:1`, with `joint` before each count.
fn of_gpus(list: &str, joint: char) -> String {
    let item = |item: &str| match item.rsplit_once(':') {
        Some((kind, count)) => format!("{GPU}:{kind}{joint}{count}"),
        None if format!("{GPU}={item}").parse::<Gres>().is_ok() => format!("{GPU}{joint}{item}"),
        None => format!("{GPU}:{item}"),
    };
    list.split(',').map(item).collect::<Vec<_>>().join(",")
}

fn joined(parts: impl IntoIterator<Item = Option<String>>, joint: &str) -> Option<String> {
    parts.into_iter().flatten().reduce(|all, next| all + joint + &next)
}

fn list(text: Option<String>) -> Result<Option<GresList>, Failure> {
    text.map(|text| text.parse().map_err(|_| refused(Cause::InvalidTres))).transpose()
}

impl JobOptions {
    /// An empty value takes back what a weaker source has set.
    pub(super) fn sourced_text(&self, value: &Value) -> Text {
        given(value).and_then(|value| self.sourced(value.to_string()))
    }

    pub(super) fn set_gres(&mut self, value: &Value) -> Applied {
        if value.eq_ignore_ascii_case("help") || value.eq_ignore_ascii_case("list") {
            return Err(gres_help());
        }
        self.gres.per_node = self.sourced_text(value);
        Ok(())
    }

    pub(super) fn set_gres_per_task(&mut self, items: &[Name]) {
        let text = (!items.is_empty()).then(|| items.join(","));
        if self.source == Source::Environment {
            self.gres.implied_by_variables = list(text.clone()).ok().flatten().and_then(|list| list.implied_binding());
        }
        self.gres.per_task = text.and_then(|text| self.sourced(text));
    }

    pub(super) fn set_gpu_bind(&mut self, value: &Value) -> Applied {
        if !value.is_empty() && value.parse::<GresBind>().is_err() {
            return Err(bad_option(format_args!("Invalid --gpu-bind argument: {value}")));
        }
        self.gres.gpu_bind = self.sourced_text(value).map(|how| how.map(|how| format!("gres/{GPU}:{how}")));
        Ok(())
    }

    pub(super) fn set_gpu_clocks(&mut self, value: &Value) -> Applied {
        let invalid = |_| bad_option(format_args!("Invalid --gpu-freq argument: {GPU}:{value}"));
        self.gres.clocks = Some(value.parse().map_err(invalid)?);
        Ok(())
    }

    pub(super) fn set_accel_bind(&mut self, value: &Value) -> Applied {
        if value.contains(|letter| !"gnv".contains(letter)) {
            return Err(bad_option("Invalid --accel-bind specification"));
        }
        let verbose = if value.contains('v') { "verbose," } else { "" };
        let item = |(letter, name)| value.contains(letter).then(|| format!("gres/{name}:{verbose}closest"));
        self.gres.gpu_bind = joined([('g', GPU), ('n', "nic")].map(item), "+").and_then(|text| self.sourced(text));
        Ok(())
    }

    pub(super) fn set_gres_flags(&mut self, value: &Value) -> Applied {
        let mut words: Vec<_> = names(value).iter().map(|word| word.to_ascii_lowercase()).collect();
        let mut has = |flag: &str| words.extract_if(.., |word| word == flag).count() > 0;
        let shares_devices = has("allow-task-sharing");
        let mut either = |first: &str, second: &str| match (has(first), has(second)) {
            (true, true) => Err(bad_option(format_args!(
                "Invalid --gres-flags combo: {first} and {second} are mutually exclusive."
            ))),
            (is_first, is_second) => Ok((is_first || is_second).then_some(is_first)),
        };
        let is_disabled = either("disable-binding", "enforce-binding")?;
        self.gres.one_task_per_sharing = either("one-task-per-sharing", "multiple-tasks-per-sharing")?;
        self.gres.core_binding = is_disabled.map(|is| if is { CoreBinding::Disabled } else { CoreBinding::Enforced });
        self.gres.shares_devices = shares_devices;
        match words.first() {
            Some(word) => Err(bad_option(format_args!("Invalid --gres-flags specification: {word}"))),
            None if shares_devices && self.command != Command::Srun => {
                Err(bad_option("--gres-flags=allow-task-sharing is only used with srun."))
            }
            None => Ok(()),
        }
    }

    /// A step that counts GPUs in any way itself takes no count of them from its job's variables.
    fn heeded<T: Clone>(&self, option: &Option<Sourced<T>>) -> Option<T> {
        let GresOptions { per_node, gpus, gpus_per_node, gpus_per_socket, gpus_per_task, per_task, .. } = &self.gres;
        let is_counted =
            [per_node, gpus, gpus_per_node, gpus_per_socket, gpus_per_task, per_task].into_iter().any(is_typed)
                || (is_typed(&self.gres.tasks_per_gpu) && is_typed(&self.tasks));
        value(option).filter(|_| is_typed(option) || !is_counted || self.step.job.is_none())
    }

    /// `resources` has the request's other parts, of which the counts of tasks and nodes may follow from these.
    pub(super) fn settle_gres(&self, resources: &mut ResourceRequest) -> Applied {
        let options = &self.gres;
        let per_node = self.heeded(&options.per_node);
        let is_none = per_node.as_ref().is_some_and(|text| text.eq_ignore_ascii_case("none"));
        let text =
            |option: &Text| self.heeded(option).filter(|_| !is_none || is_typed(option) || self.step.job.is_none());
        let gpus = |option: &Text| text(option).map(|list| of_gpus(&list, ':'));
        let gpus_per_node = gpus(&options.gpus_per_node);
        let per_node = per_node.filter(|_| !is_none || gpus_per_node.is_none());
        let per_task = self.gres_per_task(text(&options.gpus_per_task), text(&options.per_task))?;
        let tasks_per_gpu = self.tasks_per_gpu(per_task.as_ref(), resources)?;
        resources.gres = GresRequest {
            per_job: list(gpus(&options.gpus))?,
            gpus_per_node: text(&options.gpus_per_node).map(Name::from),
            per_node: list(joined([gpus_per_node, per_node], ","))?,
            per_socket: list(gpus(&options.gpus_per_socket))?,
            binding: self.gres_binding(per_task.as_ref(), tasks_per_gpu)?.map(Into::into),
            per_task,
            cpus_per_gpu: self.cpus_per_gpu(resources)?,
            memory_per_gpu: self.memory_per_gpu(resources)?,
            tasks_per_gpu,
            clocks: options.clocks.clone().map(Into::into),
            core_binding: options.core_binding,
            one_task_per_sharing: options.one_task_per_sharing,
        };
        if self.step.job.is_none() {
            resources.imply_counts();
        }
        Ok(())
    }

    fn gres_per_task(&self, gpus: Option<String>, tres: Option<String>) -> Result<Option<GresList>, Failure> {
        let (of_gpu, others): (Vec<_>, Vec<_>) = (tres.iter().flat_map(|list| list.split(',')))
            .map(|item| Some(item.to_owned()))
            .partition(|item| item.iter().flat_map(|item| item.parse()).any(|gres: Gres| gres.name.as_str() == GPU));
        let sourced = |option: &Text, text: Option<String>| Some(option.clone()?.map(|_| ())).zip(text);
        let rivals = [
            sourced(&self.gres.gpus_per_task, gpus.map(|list| of_gpus(&list, '='))),
            sourced(&self.gres.per_task, joined(of_gpu, ",")),
        ];
        let [own, among_tres] = rivals.map(|rival| rival.map(|(source, text)| source.map(|()| text)));
        let gpus = match own {
            // A job sets the second variable, so it is the first that a script has changed.
            Some(own) if !own.is_typed() && !is_typed(&among_tres) => Some(own.value),
            own => stronger(own, among_tres).map_err(|Clash| {
                Failure::fatal(
                    "You can not have --tres-per-task=gres/gpu= and --gpus-per-task please use one or the other",
                )
            })?,
        };
        list(joined([gpus].into_iter().chain(others), ","))
    }

    fn tasks_per_gpu(
        &self,
        per_task: Option<&GresList>,
        resources: &mut ResourceRequest,
    ) -> Result<Option<u32>, Failure> {
        let options = &self.gres;
        let Some(given) = options.tasks_per_gpu else { return Ok(None) };
        let is_per_task = per_task.is_some_and(|list| list.count_of(GPU) > 0);
        let rivals = [
            ("--gpus-per-task", is_per_task && (is_typed(&options.gpus_per_task) || is_typed(&options.per_task))),
            ("--gpus-per-socket", is_typed(&options.gpus_per_socket)),
            ("--ntasks-per-node", is_typed(&self.tasks_per_node)),
        ];
        match rivals.into_iter().find(|(_, is_typed)| *is_typed) {
            Some((rival, _)) if given.is_typed() => Err(Failure::fatal(format_args!(
                "{rival} is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU"
            ))),
            Some(_) => Ok(None),
            None => {
                resources.tasks_per_node = None;
                Ok(Some(given.value))
            }
        }
    }

    fn cpus_per_gpu(&self, resources: &mut ResourceRequest) -> Result<Option<u32>, Failure> {
        let Some(given) = self.gres.cpus_per_gpu else { return Ok(None) };
        match (given.is_typed(), is_typed(&self.cpus_per_task) || is_typed(&self.tres_cpus_per_task)) {
            (true, true) => {
                Err(Failure::fatal("--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive"))
            }
            (false, _) if resources.cpus_per_task.is_some() => Ok(None),
            _ => {
                resources.cpus_per_task = None;
                Ok(Some(given.value))
            }
        }
    }

    fn memory_per_gpu(&self, resources: &mut ResourceRequest) -> Result<Option<Megabytes>, Failure> {
        let Some(given) = self.gres.memory_per_gpu else { return Ok(None) };
        match (given.is_typed(), is_typed(&self.memory_per_node) || is_typed(&self.memory_per_cpu)) {
            (true, true) => Err(Failure::fatal("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.")),
            (false, _) if resources.memory.is_some() => Ok(None),
            _ => {
                resources.memory = None;
                Ok(Some(given.value))
            }
        }
    }

    /// For each name, what was typed beats what was inherited, and that beats what the counts imply.
    fn gres_binding(
        &self,
        per_task: Option<&GresList>,
        tasks_per_gpu: Option<u32>,
    ) -> Result<Option<TresBind>, Failure> {
        let GresOptions { tres_bind, gpu_bind, implied_by_variables, .. } = &self.gres;
        let is_implied =
            |given: &&Sourced<String>| !given.is_typed() && Some(&given.value) == implied_by_variables.as_ref();
        let mut given: Vec<_> = tres_bind.iter().filter(|given| !is_implied(given)).chain(gpu_bind).collect();
        given.sort_by_key(|given| !given.is_typed());
        let single = tasks_per_gpu.filter(|_| self.command == Command::Srun);
        let implied =
            [per_task.and_then(GresList::implied_binding), single.map(|tasks| format!("gres/{GPU}:single:{tasks}"))];
        let mut items: Vec<&str> = Vec::new();
        for item in
            given.iter().map(|given| &given.value).chain(implied.iter().flatten()).flat_map(|text| text.split('+'))
        {
            let is_new = !items.iter().any(|earlier| earlier.split(':').next() == item.split(':').next());
            items.extend(is_new.then_some(item));
        }
        let is_possible = |(name, binding): &(Name, GresBind)| {
            !is_gpu_share(name) || matches!(binding.kind, GresBindKind::None | GresBindKind::PerTask(_))
        };
        let binding =
            || items.join("+").parse().ok().filter(|binding: &TresBind| binding.items().iter().all(is_possible));
        (!items.is_empty()).then(|| binding().ok_or_else(|| self.refused(Cause::InvalidTres.into()))).transpose()
    }

    pub(super) fn check_gres(&self, resources: &ResourceRequest, settings: &Settings) -> Applied {
        if resources.gres.one_task_per_sharing == Some(true) && !settings.gres.shares_span_gpus {
            return Err(bad_option(
                "In order to use --gres-flags=one-task-per-sharing you must also have \
                 SelectTypeParameters=MULTIPLE_SHARING_GRES_PJ in your slurm.conf",
            ));
        }
        if self.step.job.is_some() {
            return Ok(());
        }
        resources.gres.check_names(|name| settings.gres.knows(name)).map_err(refused)?;
        resources.check_gres_counts().map_err(refused)
    }

    /// Completes a step's request: one that counts no generic resources takes what its job asked for.
    pub fn inherit_gres(&self, step: &mut ResourceRequest, job: &ResourceRequest) {
        if self.step.interactive {
            return;
        }
        let (own, jobs) = (&mut step.gres, &job.gres);
        if own.lists().next().is_none() && (own.tasks_per_gpu.is_none() || !is_typed(&self.tasks)) {
            let GresRequest { per_job, per_node, per_socket, per_task, .. } = jobs.clone();
            (own.per_job, own.per_node, own.per_socket, own.per_task) = (per_job, per_node, per_socket, per_task);
        }
        if own.per_socket.is_some() {
            step.sockets_per_node = step.sockets_per_node.or(job.sockets_per_node);
        }
        if !is_typed(&self.tasks) && !self.step.external_launcher {
            step.tasks = step.implied_tasks().or(step.tasks);
        }
    }
}
