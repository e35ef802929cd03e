//! `scrun.lua`: takes a bundle to where the nodes can read it, and back. Without that file, it stays where it is.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::bundle::read_config;
use super::own_command;
use sluice_config::{LogLevel, Settings};
use sluice_lua::{Call, Host, Script, Source, Value};
use sluice_model::{Environment, Gid, Text, Uid};

use super::record::{OCI_VERSION, Record};
use crate::console::{self, Failure};
use crate::getopt::Applied;

pub struct Staging {
    script: Option<Script>,
    pub places: Places,
    pub original_bundle: PathBuf,
    original_root: PathBuf,
    /// For the container.
    pub variables: Vec<(String, String)>,
}

/// The script can move them.
pub struct Places {
    pub bundle: PathBuf,
    root: PathBuf,
}

impl Host for Places {
    fn say(&mut self, level: Option<LogLevel>, text: Text) {
        crate::job_options::say_for_script(level, &text);
    }

    fn answer(&mut self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>, String> {
        let text = arguments.first().and_then(Value::text).ok_or(format!("slurm.{name} needs a text"))?;
        match name {
            "set_bundle_path" => self.bundle = text.as_path().into(),
            "set_root_path" => self.root = text.as_path().into(),
            "remote_command" => {
                let mut srun = own_command("srun").map_err(|failure| failure.to_string())?;
                srun.args(["--quiet", "--overlap", "--ntasks-per-node=1", "/bin/sh"])
                    .env_remove("SLURM_NTASKS")
                    .env_remove("SLURM_NPROCS");
                return output(&mut srun, &text).map_err(|error| error.to_string());
            }
            "allocator_command" => {
                return output(&mut Command::new("/bin/sh"), &text).map_err(|error| error.to_string());
            }
            _ => return Err(format!("there is no slurm.{name}")),
        }
        Ok(Vec::new())
    }
}

/// The shell's status, and all that it has printed.
fn output(shell: &mut Command, script: &Text) -> std::io::Result<Vec<Value>> {
    let ((mut reader, writer), mut printed) = (std::io::pipe()?, Vec::new());
    let mut process = shell
        .arg("-c")
        .arg(script.as_os_str())
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    shell.stdout(Stdio::null()).stderr(Stdio::null());
    reader.read_to_end(&mut printed)?;
    Ok(vec![i64::from(process.wait()?.code().unwrap_or(1)).into(), Text::from(printed).into()])
}

fn path(path: &std::path::Path) -> Value {
    Value::Text(path.into())
}

/// The job's, the user's and the group's.
fn ids(record: &Record) -> [Value; 3] {
    [record.job().map_or(0, |job| job.0), nix::unistd::getuid().as_raw(), nix::unistd::getgid().as_raw()]
        .map(Value::from)
}

impl Staging {
    pub fn begin(record: &Record, settings: &Settings) -> Result<Self, Failure> {
        let bundle = PathBuf::from(record.text("bundle"));
        let root = bundle.join(read_config(&bundle)?["root"]["path"].as_str().unwrap_or_default());
        let mut places = Places { bundle: bundle.clone(), root: root.clone() };
        let file = settings.beside("scrun.lua");
        let load = || {
            let functions = "set_bundle_path set_root_path remote_command allocator_command";
            let source = Source::read(&file, &settings.cluster_name)?;
            Script::load(&source.with("slurm_scrun_stage_in slurm_scrun_stage_out", functions, ""), &mut places)
        };
        let script = file.exists().then(load).transpose().map_err(Failure::error)?;
        let mut staging = Self { script, places, original_bundle: bundle, original_root: root, variables: Vec::new() };
        let variables = Environment::of_this_process().iter().map(|(name, it)| format!("{name}={it}").into()).collect();
        let first =
            [record.text("id").into(), path(&staging.original_bundle), path(&record.folder), staging.config_file()];
        staging.call("slurm_scrun_stage_in", first.into_iter().chain(ids(record)).chain([Value::List(variables)]))?;
        staging.variables = staging.describe(record);
        Ok(staging)
    }

    pub fn end(&mut self, record: &Record) -> Applied {
        let paths =
            [&self.places.bundle, &self.original_bundle, &self.places.root, &self.original_root, &record.folder];
        let first: Vec<_> = [record.text("id").into()].into_iter().chain(paths.map(|it| path(it))).collect();
        self.call("slurm_scrun_stage_out", first.into_iter().chain([self.config_file()]).chain(ids(record)))
    }

    fn config_file(&self) -> Value {
        path(&self.places.bundle.join("config.json"))
    }

    fn call(&mut self, function: &str, arguments: impl Iterator<Item = Value>) -> Applied {
        let Some(script) = &self.script else { return Ok(()) };
        let returned = script.call(Call::new(function, arguments), &mut self.places).map_err(Failure::error)?;
        if returned.is_success() {
            Ok(())
        } else {
            Err(Failure::error(format_args!("{function} returned {}", returned.code)))
        }
    }

    fn describe(&self, record: &Record) -> Vec<(String, String)> {
        let (uid, gid) = (Uid(nix::unistd::getuid().as_raw()), Gid(nix::unistd::getgid().as_raw()));
        let shown = |path: &std::path::Path| path.display().to_string();
        let fixed = [
            ("OCI_VERSION", OCI_VERSION.into()),
            ("CONTAINER_ID", record.text("id").into()),
            ("BUNDLE", shown(&self.places.bundle)),
            ("SUBMISSION_BUNDLE", shown(&self.original_bundle)),
            ("SUBMISSION_CONFIG_FILE", shown(&self.original_bundle.join("config.json"))),
            ("ROOTFS_PATH", shown(&self.places.root)),
            ("SUBMISSION_ROOTFS_PATH", shown(&self.original_root)),
            ("SPOOL_DIR", shown(&record.folder)),
            ("USER", console::user_name(uid).unwrap_or_default().to_string()),
            ("USER_ID", uid.to_string()),
            ("GROUP", console::group_name(gid).unwrap_or_default().to_string()),
            ("GROUP_ID", gid.to_string()),
        ];
        fixed.into_iter().map(|(name, value)| (format!("SCRUN_{name}"), value)).collect()
    }
}
