//! Builds `pam_slurm_adopt.so`, which the program carries within it for `sluice link`.

use std::path::PathBuf;
use std::process::Command;

const SOURCE: &str = "src/adoption/pam_slurm_adopt.c";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let module = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("no OUT_DIR")?).join("pam_slurm_adopt.so");
    let mut compiler = Command::new(cc::Build::new().try_get_compiler()?.path());
    let status = compiler.args(["-shared", "-fPIC", "-O2", "-s", SOURCE, "-o"]).arg(module).status()?;
    if status.success() { Ok(()) } else { Err(format!("cannot compile {SOURCE}").into()) }
}
