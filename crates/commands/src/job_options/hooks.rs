//! The site's own code within `sbatch`, `salloc`, `srun` and `scrontab`: SPANK plugins and `CliFilterPlugins`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

use sluice_config::{CommandFilter, LogLevel, Settings};
use sluice_model::{Environment, JobId, StepNumber, Text};
use sluice_spank::{Argument, Context, EXPORTED, Hook, Level, PluginOption, Stack, scene};

use super::filter::Filter;
use super::user_defaults::user_defaults;
use super::{BAD_OPTION, Command, JobOptions, Parser, Source};
use crate::console::{self, Failure};
use crate::getopt::{Applied, Opt};

/// Scripts and plugins speak at the command's level.
static VERBOSITY: AtomicU32 = AtomicU32::new(0);

/// Dropping it calls the plugins' last hook.
#[derive(Default)]
pub struct Hooks {
    plugins: Option<Stack>,
    filter: Option<Filter>,
    /// What each component starts from.
    pub(super) defaults: Vec<Setting>,
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Hooks").finish_non_exhaustive()
    }
}

/// An option's long name, and its argument.
#[derive(Clone)]
pub(super) struct Setting(pub String, pub Option<Text>);

/// For any script that a command runs.
pub fn say_for_script(level: Option<LogLevel>, text: &Text) {
    match level {
        Some(LogLevel::Error) => console::error(format_args!("lua: {text}")),
        None => console::info(text),
        Some(level) if level as u32 <= LogLevel::Info as u32 + VERBOSITY.load(Ordering::Relaxed) => {
            console::info(format_args!("lua: {text}"));
        }
        Some(_) => {}
    }
}

fn say_for_plugin(level: Level, line: &str) {
    match level {
        Level::Error => console::error(line),
        level if level as u32 <= Level::Info as u32 + VERBOSITY.load(Ordering::Relaxed) => console::info(line),
        _ => {}
    }
}

/// The plugin hears of it once all options are read.
fn row(PluginOption { name, argument, placeholder, usage, .. }: PluginOption) -> Opt<JobOptions> {
    let (name, placeholder, usage) = (format!("--{name}").leak(), placeholder.leak(), usage.leak());
    match argument {
        Argument::None => Opt::flag(name, usage, |_| {}),
        Argument::Required => Opt::value(name, placeholder, usage, |_, _| Ok(())),
        Argument::Optional => Opt::optional(name, placeholder, usage, |_, _| Ok(())),
    }
}

impl Parser {
    /// Without settings there are no hooks, and `--help` still works. A step within a job takes no defaults.
    pub fn for_site(command: Command, settings: Option<&Settings>) -> Result<Self, Failure> {
        let (mut parser, mut hooks) = (Self::new(command), Hooks::default());
        let Some(settings) = settings else { return Ok(parser) };
        let context = if command == Command::Srun { Context::Local } else { Context::Allocator };
        scene().listener = Some(say_for_plugin);
        let plugins = Stack::load(&settings.hooks.plugstack, &settings.hooks.plugin_folders, context);
        if let Some(plugins) = plugins.map_err(Failure::error)? {
            plugins.call(Hook::Init).map_err(Failure::error)?;
            for option in plugins.options() {
                match parser.row_named(&option.name) {
                    Some(_) => {
                        console::error(format_args!("spank: --{} is taken, so the plugin does not get it", option.name))
                    }
                    None => parser.rows.push(row(option)),
                }
            }
            hooks.plugins = Some(plugins);
        }
        let takes_defaults = command != Command::Srun || std::env::var_os("SLURM_JOB_ID").is_none();
        for filter in &settings.hooks.command_filters {
            if *filter == CommandFilter::Lua {
                hooks.filter = Some(Filter::load(settings)?);
            }
            match (filter, &hooks.filter) {
                _ if !takes_defaults => {}
                (CommandFilter::Lua, Some(filter)) => hooks.defaults.extend(filter.defaults(&parser)?),
                _ => hooks.defaults.extend(user_defaults(command, &settings.cluster_name)),
            }
        }
        parser.hooks = hooks.into();
        Ok(parser)
    }

    /// Once the options of all components are read. Each comes with its command.
    pub fn consult_site<'a>(
        &self,
        components: impl IntoIterator<Item = (&'a mut JobOptions, &'a [OsString])>,
    ) -> Applied {
        let (mut components, commands): (Vec<_>, Vec<_>) = components.into_iter().unzip();
        VERBOSITY.store(components.last().map_or(0, |options| options.verbosity), Ordering::Relaxed);
        if let Some(filter) = &self.hooks.filter {
            for (offset, (options, command)) in (0..).zip(components.iter_mut().zip(commands)) {
                filter.review(self, options, command, offset)?;
            }
        }
        let Some(plugins) = &self.hooks.plugins else { return Ok(()) };
        let refused = |failure| Failure::error(failure).with_status(BAD_OPTION);
        let inherited = Environment::of_this_process();
        plugins.inherit_options(&inherited).map_err(refused)?;
        for given in components.iter().flat_map(|options| &options.history) {
            let argument = given.value.as_ref().map(|value| value.text()).unwrap_or_default();
            plugins.give_option(given.name, &argument).map_err(refused)?;
        }
        plugins.call(Hook::InitPostOpt).map_err(Failure::error)?;
        let variables = scene().control_variables.clone();
        let mut known = plugins.options();
        known.retain(|option| components.len() > 1 && components.iter().any(|it| it.argument_of(option).is_some()));
        for options in components.into_iter().filter(|_| variables != Environment::default()) {
            let own = |it: &PluginOption| {
                (it.variable.clone(), options.argument_of(it).or(inherited.get(&it.variable).cloned()))
            };
            options.plugin_variables = known.iter().map(own).collect();
            let mut variables = variables.clone();
            options.keep_to_own_plugin_options(&mut variables, "");
            options.request.extras_mut().control_variables = variables;
        }
        Ok(())
    }

    /// An option that only another command has is passed over.
    pub(super) fn apply_setting(
        &self,
        options: &mut JobOptions,
        source: Source,
        Setting(name, value): &Setting,
    ) -> Applied {
        let Some(row) = self.row_named(name) else {
            if [Command::Sbatch, Command::Salloc, Command::Srun]
                .iter()
                .all(|it| Self::new(*it).row_named(name).is_none())
            {
                console::error(format_args!("cli_filter: there is no option --{name}"));
            }
            return Ok(());
        };
        let value = value.as_ref().map(|value: &Text| value.as_os_str().to_owned().into());
        options.source = source;
        row.apply(options, value.as_ref())?;
        options.note(row, value);
        Ok(())
    }
}

impl JobOptions {
    fn argument_of(&self, option: &PluginOption) -> Option<Text> {
        self.given.get(&*option.name).map(|value| value.as_ref().map(|it| it.text()).unwrap_or_default())
    }

    fn keep_to_own_plugin_options(&self, variables: &mut Environment, prefix: &str) {
        for (name, value) in &self.plugin_variables {
            let name = format!("{prefix}{name}");
            variables.remove(&name);
            value.iter().for_each(|value| variables.set_text(&name, value.clone()));
        }
    }

    /// As `cli_filter.lua` sees them: by plugin, and then by name.
    pub(super) fn plugin_options(&self) -> BTreeMap<String, Vec<(String, Text)>> {
        let mut given = BTreeMap::<_, Vec<_>>::new();
        for option in self.hooks.plugins.iter().flat_map(Stack::options) {
            given
                .entry(option.plugin.clone())
                .or_default()
                .extend(self.argument_of(&option).map(|it| (option.name, it)));
        }
        given
    }
}

impl Hooks {
    pub fn submitted(&self, offset: u32, job: JobId, step: Option<StepNumber>) {
        self.filter.iter().for_each(|filter| filter.submitted(offset, job, step));
    }

    /// For `srun`, once it has its step. What the plugins do to its variables is done to the tasks' too.
    pub fn before_launch<'a>(
        &self,
        job: impl FnOnce() -> sluice_spank::Job,
        tasks: impl Iterator<Item = (&'a JobOptions, &'a mut Environment)>,
    ) -> Applied {
        let Some(plugins) = &self.plugins else { return Ok(()) };
        let before = Environment::of_this_process();
        scene().job = Some(job());
        scene().environment = before.clone();
        plugins.call(Hook::LocalUserInit).map_err(Failure::error)?;
        let after = Environment::of_this_process();
        let changed = || after.iter().filter(|(name, value)| before.get(&name.to_string()) != Some(value));
        for (options, variables) in tasks {
            let names = before.iter().map(|(name, _)| name.to_string());
            names.filter(|name| after.get(name).is_none()).for_each(|name| variables.remove(&name));
            variables.extend(changed().map(|(name, value)| (name.clone(), value.clone())));
            ["", EXPORTED].into_iter().for_each(|prefix| options.keep_to_own_plugin_options(variables, prefix));
        }
        Ok(())
    }
}

impl Drop for Hooks {
    fn drop(&mut self) {
        self.plugins.iter().for_each(|plugins| plugins.call(Hook::Exit).unwrap_or_else(console::error));
    }
}
