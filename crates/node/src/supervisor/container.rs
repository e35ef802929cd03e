//! `--container`: a task as an OCI container. The bundle is read, and the runtime is run, as the user.

use std::error::Error;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use nix::sys::signal::SigSet;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use regex_lite::Regex;
use serde_json::{Value, json};
use sluice_model::grammar::without_bom;
use sluice_model::{Environment, Exit, OciRuntime, OciStart, StepNumber, Text, describe};

use super::step::Step;
use crate::launcher::Program;

const SHELL: &str = "/bin/sh";
const DEFAULT_MOUNT_POINT: &str = "/var/run/slurm/";
/// In a task's folder, as are the next.
const CONFIG: &str = "config.json";
const SCRIPT: &str = "startup";
const VARIABLES: &str = "environment";

type Outcome<T> = Result<T, Box<dyn Error>>;
/// What each letter after a `%` stands for.
type Symbols = Vec<(u8, Text)>;

pub struct Container {
    runtime: OciRuntime,
    bundle: PathBuf,
    /// The user's own, within the supervisor's.
    spool: PathBuf,
    is_script: bool,
    symbols: Symbols,
    /// The step's, for the commands that clean up.
    variables: Environment,
}

impl Container {
    pub fn new(step: &Step, runtime: &OciRuntime, bundle: &Text, variables: &Environment) -> Result<Self, String> {
        let spool = step.folder.join("containers");
        let made =
            DirBuilder::new().mode(0o700).create(&spool).and_then(|()| chown(&spool, Some(step.user.uid.0), None));
        made.map_err(|error| format!("cannot create {}: {error}", spool.display()))?;
        let number = step.id.number.as_in_slurm().to_string();
        let symbols = [
            (b'j', step.id.run.job.to_string()),
            (b's', number),
            (b'n', step.site.node.to_string()),
            (b'u', step.user.name.to_string()),
            (b'U', step.user.uid.to_string()),
        ];
        let symbols = symbols.into_iter().map(|(letter, value)| (letter, value.into())).collect();
        let (is_script, variables) = (step.id.number == StepNumber::Batch, variables.clone());
        Ok(Self { runtime: runtime.clone(), bundle: bundle.as_path().into(), spool, is_script, symbols, variables })
    }

    /// With the task's folder.
    fn symbols_of(&self, rank: u32) -> (Symbols, PathBuf) {
        let mut symbols = self.symbols.clone();
        symbols.extend([
            (b't', rank.to_string().into()),
            (b'm', self.spool.clone().into()),
            (b'b', self.bundle.clone().into()),
        ]);
        let base = self.runtime.folder.as_ref().map(|pattern| expand(pattern, &symbols, <[u8]>::to_vec));
        let base = base.map_or(self.spool.clone(), |base| Path::new("/").join(base.as_path()));
        let folder = base.join(expand("task-%j.%s.%n.%t", &symbols, <[u8]>::to_vec).as_path());
        symbols.extend([(b'm', folder.clone().into()), (b'e', folder.join(VARIABLES).into())]);
        symbols.extend((!self.runtime.ignores_config).then(|| (b'b', folder.clone().into())));
        (symbols, folder)
    }

    /// In the task's own process. Gives its exit code, unless it has become the runtime.
    pub fn run(&self, program: Program, rank: u32) -> Outcome<u8> {
        let (mut symbols, folder) = self.symbols_of(rank);
        let in_file = |path: &Path, error| format!("{}: {}", path.display(), describe(&error));
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(|error| in_file(&folder, error))?;
        let mount_point =
            expand(self.runtime.mount_point.as_deref().unwrap_or(DEFAULT_MOUNT_POINT), &symbols, <[u8]>::to_vec);
        let mut arguments = program.arguments.to_vec();
        // A plugin may have put a wrapper before the script.
        for script in arguments.iter_mut().filter(|it| self.is_script && it.as_path().parent() == self.spool.parent()) {
            fs::copy(script.as_path(), folder.join(SCRIPT))?;
            *script = mount_point.as_path().join(SCRIPT).into();
        }
        let mut variables = without(&self.runtime.excluded_from_container, &program.environment)?;
        let mut root = self.bundle.clone();
        if !self.runtime.ignores_config {
            let path = self.bundle.join(CONFIG);
            let text = fs::read(&path).map_err(|error| in_file(&path, error))?;
            let text = without_bom(&text);
            let mut config = serde_json::from_slice(text).map_err(|error| format!("{}: {error}", path.display()))?;
            let is_mounted = self.is_script || self.runtime.mount_point.is_some();
            root =
                self.rewrite(&mut config, &arguments, &mut variables, is_mounted.then_some((&folder, &mount_point)))?;
            fs::write(folder.join(CONFIG), config.to_string())?;
        }
        if let Some(end) = self.runtime.variable_end {
            let lines = variables.iter().filter(|(_, value)| !value.contains(&end));
            fs::write(
                folder.join(VARIABLES),
                bstr::concat(lines.map(|(name, it)| [name, &b"="[..], it, &[end]].concat())),
            )?;
        }
        symbols.extend([
            (b'r', root.into()),
            (b'@', bstr::join(" ", arguments.iter().map(|it| always_quoted(it))).into()),
        ]);

        let environment = without(&self.runtime.excluded_from_runtime, &program.environment)?;
        match &self.runtime.start {
            OciStart::Run(run) => {
                let arguments = [SHELL.into(), "-c".into(), command_line(run, &symbols)];
                Ok(Program { file: Path::new(SHELL), arguments: &arguments, environment, ..program }
                    .exec_where_settled())
            }
            OciStart::Create { create, query, start } => {
                program.take_on_limits();
                create_and_await([create, query, start].map(|pattern| shell(pattern, &symbols, &environment)))
            }
        }
    }

    /// Makes a bundle's `config.json` that of the task, and gives its root.
    fn rewrite(
        &self,
        config: &mut Value,
        arguments: &[Text],
        variables: &mut Environment,
        mount: Option<(&PathBuf, &Text)>,
    ) -> Outcome<PathBuf> {
        let root = config["root"]["path"].as_str().filter(|_| config["process"].is_object());
        let root = self.bundle.join(root.ok_or("its config.json needs a process, and a root with a path")?);
        let text = |text: &[u8]| {
            text.to_str().map(String::from).map_err(|_| format!("{:?} is not UTF-8, as OCI demands", text.as_bstr()))
        };
        let own =
            config["process"]["env"].as_array().into_iter().flatten().filter_map(|it| it.as_str()?.split_once('='));
        // For `scrun` the bundle is all that counts, and the node's own `PATH` must not replace the image's.
        match variables.get("SCRUN_CONTAINER_ID") {
            Some(_) => variables.extend(own),
            None => own.for_each(|(name, value)| variables.set_default(name, value)),
        }
        let all = variables.iter().filter_map(|(name, value)| text(&[name, &b"="[..], value].concat()).ok());
        config["process"]["env"] = all.collect();
        config["process"]["args"] = arguments.iter().map(|word| text(word)).collect::<Result<_, _>>()?;
        config["process"]["terminal"] =
            (std::io::stdin().is_terminal() && matches!(self.runtime.start, OciStart::Run(_))).into();
        config["root"]["path"] = text(root.as_os_str().as_bytes())?.into();
        if let Some(hooks) = config.get_mut("hooks").and_then(Value::as_object_mut) {
            hooks.retain(|kind, _| !self.runtime.disabled_hooks.iter().any(|it| it.eq_ignore_ascii_case(kind)));
        }
        let mut mounts = config["mounts"].as_array().cloned().unwrap_or_default();
        for mount in mounts.iter_mut().filter(|it| {
            it["type"] == "bind"
                || it["options"].as_array().is_some_and(|it| it.iter().any(|it| it == "bind" || it == "rbind"))
        }) {
            let source = self.bundle.join(mount["source"].as_str().unwrap_or_default());
            mount["source"] = text(source.as_os_str().as_bytes())?.into();
        }
        if let Some((folder, point)) = mount {
            let (source, destination) = (text(folder.as_os_str().as_bytes())?, text(point)?);
            mounts.push(json!({"destination": destination, "source": source, "type": "none", "options": ["bind"]}));
        }
        config["mounts"] = mounts.into();
        Ok(root)
    }

    /// After the task, in a process of the user's.
    pub fn clean_up(&self, rank: u32) {
        let (mut symbols, folder) = self.symbols_of(rank);
        let config = fs::read(folder.join(CONFIG)).ok().and_then(|text| serde_json::from_slice::<Value>(&text).ok());
        let root = config.as_ref().and_then(|config| config["root"]["path"].as_str());
        symbols.push((b'r', root.map_or_else(|| self.bundle.clone().into(), Text::from)));
        let variables = without(&self.runtime.excluded_from_runtime, &self.variables).unwrap_or_default();
        // They fail where the runtime has done it by itself. The process of `%p` is gone, and its pid may be another's.
        for pattern in self.runtime.kill.iter().chain(&self.runtime.delete).filter(|it| !it.contains("%p")) {
            _ = shell(pattern, &symbols, &variables).status();
        }
        if !self.runtime.keeps_files {
            _ = fs::remove_dir_all(folder);
        }
    }
}

/// The container's first process becomes this one's child when the command that has created it ends.
fn create_and_await([mut create, mut query, mut start]: [Command; 3]) -> Outcome<u8> {
    nix::sys::prctl::set_child_subreaper(true)?;
    // The step's signals reach the container by themselves.
    SigSet::all().thread_block()?;
    let demand = |name, status: std::process::ExitStatus| {
        if status.success() { Ok(()) } else { Err(format!("{name} failed: {status}")) }
    };
    demand("RunTimeCreate", create.status()?)?;
    let state = query.stdin(Stdio::null()).stderr(Stdio::inherit()).output()?;
    let pid = serde_json::from_slice::<Value>(&state.stdout).ok().and_then(|state| state["pid"].as_i64());
    let pid = pid.and_then(|pid| i32::try_from(pid).ok()).filter(|pid| *pid > 0).ok_or("RunTimeQuery gave no pid")?;
    demand("RunTimeStart", start.stdin(Stdio::null()).status()?)?;
    Ok(match waitpid(Pid::from_raw(pid), None)? {
        WaitStatus::Signaled(_, signal, _) => Exit::Signal(sluice_model::grammar::Signal(signal as i32)).shell_status(),
        WaitStatus::Exited(_, code) => code as u8,
        _ => 1,
    })
}

fn without(pattern: &Option<String>, variables: &Environment) -> Outcome<Environment> {
    let pattern = pattern.as_deref().map(Regex::new).transpose()?;
    let stays =
        |(name, value): &(&Text, &Text)| pattern.as_ref().is_none_or(|it| !it.is_match(&format!("{name}={value}")));
    Ok(variables.iter().filter(stays).map(|(name, value)| (name.clone(), value.clone())).collect())
}

fn shell(pattern: &str, symbols: &Symbols, variables: &Environment) -> Command {
    let mut command = sluice_daemon::script::command(Path::new(SHELL), variables);
    command.args([OsStr::new("-c"), command_line(pattern, symbols).as_os_str()]);
    command
}

/// A value stays one word, whatever is in it.
fn command_line(pattern: &str, symbols: &Symbols) -> Text {
    let is_plain =
        |value: &[u8]| !value.is_empty() && value.iter().all(|it| it.is_ascii_alphanumeric() || b"/._-+".contains(it));
    expand(pattern, symbols, |value| if is_plain(value) { value.into() } else { always_quoted(value) })
}

fn always_quoted(value: &[u8]) -> Vec<u8> {
    [b"'", &value.replace("'", r"'\''")[..], b"'"].concat()
}

/// A later symbol hides an earlier one. `%@` is quoted already.
fn expand(pattern: &str, symbols: &Symbols, quote: impl Fn(&[u8]) -> Vec<u8>) -> Text {
    let (mut expanded, mut bytes) = (Vec::new(), pattern.bytes());
    while let Some(byte) = bytes.next() {
        let Some(letter) = (byte == b'%').then(|| bytes.next()).flatten() else {
            expanded.push(byte);
            continue;
        };
        match symbols.iter().rfind(|(its, _)| *its == letter) {
            Some((b'@', words)) => expanded.extend(words.as_bytes()),
            Some((_, value)) => expanded.extend(quote(value)),
            None if letter == b'%' => expanded.push(letter),
            None => expanded.extend([byte, letter]),
        }
    }
    expanded.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_word_of_a_command() {
        let symbols = vec![(b'j', "7".into()), (b'b', "/old".into()), (b'b', "/it's; $(here)".into())];
        assert_eq!(command_line("run %j.%%.%q -b %b %", &symbols), r"run 7.%.%q -b '/it'\''s; $(here)' %".into());
    }
}
