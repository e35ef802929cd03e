//! What `scrun` reads of a bundle's `config.json`.

use crate::console::Failure;
use crate::job_options::{self, Parser};
use serde_json::Value;
use sluice_model::grammar::without_bom;
use std::ffi::OsString;
use std::fs::{self};
use std::path::Path;

pub fn read_config(bundle: &Path) -> Result<Value, Failure> {
    let path = bundle.join("config.json");
    let faulty = |cause: &dyn std::fmt::Display| Failure::error(format_args!("{}: {cause}", path.display()));
    let text = fs::read(&path).map_err(|error| faulty(&sluice_model::describe(&error)))?;
    serde_json::from_slice(without_bom(&text)).map_err(|error| faulty(&error))
}

/// The command's options, from the `SCRUN_` variables of the bundle and of this process.
pub fn options_for(command: job_options::Command, bundle: &Value) -> Vec<OsString> {
    let own =
        || bundle["process"]["env"].as_array().into_iter().flatten().filter_map(|it| it.as_str()?.split_once('='));
    Parser::new(command).words_for_variables(|variable| {
        let name = variable.strip_prefix("SLURM_").or_else(|| variable.strip_prefix("SRUN_"))?;
        let name = (!name.starts_with("CONTAINER") && name != "DEBUG").then(|| format!("SCRUN_{name}"))?;
        own().rfind(|(its, _)| *its == name).map(|(_, value)| value.into()).or_else(|| std::env::var_os(name))
    })
}
