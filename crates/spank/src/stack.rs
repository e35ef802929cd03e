//! The plugins of `plugstack.conf`, in its order.

use std::path::Path;

use sluice_model::{Environment, Extras, Text};

use crate::plugin::{Plugin, Registered, set_process_variable};
use crate::scene::scene;
use crate::{Context, Hook, Level};

/// Before an option's variable, so that `--export=NONE` lets it through.
pub const EXPORTED: &str = "SLURM_SPANK_";

#[derive(Clone, Debug)]
pub struct PluginOption {
    /// By which it reaches the nodes.
    pub variable: String,
    pub plugin: String,
    /// Without its dashes.
    pub name: String,
    pub argument: Argument,
    pub placeholder: String,
    pub usage: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    None,
    Required,
    Optional,
}

/// An error is that of a required plugin. Those of the others are only said.
pub struct Stack(Vec<Plugin>);

impl Stack {
    /// `None` if the file lists no plugin. `folders` is `PluginDir`.
    pub fn load(file: &Path, folders: &str, context: Context) -> Result<Option<Self>, String> {
        let lines = sluice_config::read_plugstack(file, folders).map_err(|faults| format!("spank: {faults}"))?;
        if lines.is_empty() {
            return Ok(None);
        }
        scene().context = Some(context);
        let mut plugins: Vec<Plugin> = Vec::new();
        for line in lines {
            let (is_required, path) = (line.is_required, line.path.clone());
            match Plugin::load(line).map_err(|cause| format!("spank: cannot load {}: {cause}", path.display())) {
                Ok(plugin) => plugins.push(plugin),
                Err(failure) if is_required => return Err(failure),
                Err(failure) => scene().say(Level::Verbose, failure),
            }
        }
        let has_tables = matches!(context, Context::Local | Context::Remote);
        let listed = plugins.iter().enumerate().filter(|_| has_tables).flat_map(|(place, it)| it.listed_options(place));
        let mut scene = scene();
        scene.options = listed.collect();
        scene.plugin_names = plugins.iter().map(|plugin| plugin.name.clone()).collect();
        Ok(Some(Self(plugins)))
    }

    pub fn call(&self, hook: Hook) -> Result<(), String> {
        scene().hook = Some(hook);
        for (place, plugin) in self.0.iter().enumerate() {
            let code = plugin.call(place, hook);
            let (file, name) =
                (plugin.line.path.file_name().unwrap_or_default().display(), &hook.symbol()["slurm_spank_".len()..]);
            let failure = |need| format!("spank: {need} plugin {file}: {name}() failed with rc={code}");
            match (code, plugin.line.is_required) {
                (0, _) => {}
                (_, true) => return Err(failure("required")),
                (_, false) => scene().say(Level::Info, failure("optional")),
            }
        }
        Ok(())
    }

    /// After `Hook::Init`.
    pub fn options(&self) -> Vec<PluginOption> {
        let scene = scene();
        let shown = |Registered { plugin, shown, .. }: &Registered| PluginOption {
            variable: scene.variable(*plugin, &shown.name),
            plugin: scene.plugin_names.get(*plugin).cloned().unwrap_or_default(),
            ..shown.clone()
        };
        scene.options.iter().map(shown).collect()
    }

    /// For a prolog's or an epilog's hook, in a process with one thread: makes the programs' variables its own.
    pub fn adopt_variables(&self, variables: &Environment) {
        variables.iter().for_each(|(name, value)| set_process_variable(&name.to_string(), value));
        self.note_options(variables, Extras::CONTROL_PREFIX);
    }

    /// Takes the options from these variables, in which they follow the prefix.
    fn note_options(&self, variables: &Environment, prefix: &str) {
        let option = |(name, value): (&Text, &Text)| {
            let name = name.strip_prefix(prefix.as_bytes()).filter(|name| name.starts_with(b"_SLURM_SPANK_OPTION_"))?;
            Some((Text::from(name).to_string(), value.clone()))
        };
        scene().given.extend(variables.iter().filter_map(option));
    }

    /// After `Hook::Init`: gives the plugins the options that a job's variables hold.
    pub fn inherit_options(&self, variables: &Environment) -> Result<(), String> {
        ["", EXPORTED].into_iter().for_each(|prefix| self.note_options(variables, prefix));
        let options = scene().options.clone();
        options.iter().try_for_each(|option| {
            let given =
                Some(scene()).and_then(|it| it.given.get(&it.variable(option.plugin, &option.shown.name)).cloned());
            given.map_or(Ok(()), |given| self.pass(option, &given))
        })
    }

    /// In a command that has one thread. It does nothing for an option that no plugin has.
    pub fn give_option(&self, name: &str, argument: &Text) -> Result<(), String> {
        let option = scene().options.iter().find(|option| option.shown.name == name).cloned();
        option.map_or(Ok(()), |option| self.pass(&option, argument))
    }

    fn pass(&self, option: &Registered, argument: &Text) -> Result<(), String> {
        let is_remote = scene().context == Some(Context::Remote);
        if !option.accepts(argument, is_remote) {
            return Err(format!("Invalid --{} argument: {argument}", option.shown.name));
        }
        let mut scene = scene();
        let variable = scene.variable(option.plugin, &option.shown.name);
        if !is_remote && !argument.contains(&0) {
            [&variable, &format!("{EXPORTED}{variable}")].into_iter().for_each(|it| set_process_variable(it, argument));
            scene.control_variables.set_text(&variable, argument.clone());
        }
        scene.given.insert(variable, argument.clone());
        Ok(())
    }
}
