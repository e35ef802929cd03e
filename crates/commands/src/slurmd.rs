//! `slurmd`: the node daemon's command line.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use sluice_config::{Merged, dynamic_node_line};
use sluice_daemon::Mode;
use sluice_model::Support::Moot;
use sluice_model::{Device, NodeSpec, Vendor, is_gpu_share};
use sluice_node::gres::detect::{detect_any, summary};
use sluice_node::slurmd::{self, Boot, Dynamic};
use sluice_node::{gres, hardware, inspect};
use sluice_protocol::configless::Source;

use crate::console::{self, Failure, Output};
use crate::getopt::Argument::{self, Required};
use crate::getopt::{Opt, Table};

#[derive(Default)]
pub struct Options {
    daemon: slurmd::Options,
    describes_machine: bool,
    describes_gres: bool,
    conf: Option<String>,
}

pub const TABLE: Table<Options> = Table::new(
    "slurmd",
    "",
    "Run jobs on this node for the controller.",
    &[
        Opt::value("--authinfo", "INFO", "AuthInfo for fetching the configuration", |o, info| {
            o.daemon.fetching.auth_info = Some(info.to_string());
            Ok(())
        }),
        Opt::flag("-b", "Tell the controller that the machine has rebooted", |o| o.daemon.boot = Boot::Pretended),
        Opt::value(
            "--ca-cert-file",
            "FILE",
            "Fetch only from a controller that this authority has certified",
            |o, file| {
                o.daemon.fetching.authority = Some(file.as_os_str().into());
                Ok(())
            },
        ),
        Opt::inert("-c", Argument::None, "Clear stale locks", Moot("every lock ends with the process that holds it")),
        Opt::flag("-C", "Print this machine as a line for slurm.conf, and exit", |o| o.describes_machine = true),
        Opt::value(
            "--conf-server",
            "HOST[:PORT],...",
            "Fetch the configuration from the first that answers",
            |o, list| {
                o.daemon.fetching.servers = Some(list.to_string());
                Ok(())
            },
        ),
        Opt::value("--conf", "SETTINGS", "With -Z: the keys of the node's NodeName line", |o, keys| {
            o.conf = Some(keys.to_string());
            Ok(())
        }),
        Opt::inert("-d", Required("FILE"), "The step supervisor's program", Moot("slurmd is its own supervisor")),
        Opt::flag("-D", "Stay in the foreground, and log to stderr too", |o| o.daemon.mode = Mode::Foreground),
        Opt::value("--extra", "TEXT", "Set the node's Extra field", |o, value| {
            o.daemon.introduction.extra = Some(value.text());
            Ok(())
        }),
        Opt::value("-f", "FILE", "Read this slurm.conf", |o, file| {
            o.daemon.config_file = Some(file.as_os_str().into());
            Ok(())
        }),
        Opt::optional("-F", "FEATURE", "Take the place of a FUTURE node", |o, feature| {
            o.daemon.dynamic = Some(Dynamic::Future(feature.map(|name| name.to_string().into())));
            Ok(())
        }),
        Opt::flag("-G", "Print the node's generic resources, and exit", |o| o.describes_gres = true),
        Opt::value("--instance-id", "ID", "Set the node's cloud instance id", |o, value| {
            o.daemon.introduction.instance_id = Some(value.text());
            Ok(())
        }),
        Opt::value("--instance-type", "TYPE", "Set the node's cloud instance type", |o, value| {
            o.daemon.introduction.instance_type = Some(value.text());
            Ok(())
        }),
        Opt::value("-L", "FILE", "Log to this file", |o, file| {
            o.daemon.log_file = Some(file.as_os_str().into());
            Ok(())
        }),
        Opt::flag("-M", "Keep the daemon's memory from being paged out", |o| o.daemon.lock_memory = true),
        Opt::value("-n", "VALUE", "Run with this nice value", |o, value| {
            let invalid = |_| Failure::error(format_args!("Invalid option for -n option (nice value): {value}"));
            o.daemon.niceness = Some(value.parse().map_err(invalid)?);
            Ok(())
        }),
        Opt::value("-N", "NAME", "Be this node, whatever the host is called", |o, name| {
            o.daemon.node = Some(name.to_string());
            Ok(())
        }),
        Opt::flag("-s", "Work in the folder of the log file", |o| o.daemon.change_folder = true),
        Opt::flag("--systemd", "Stay in the foreground, as a service", |o| o.daemon.mode = Mode::Foreground),
        Opt::flag("-v", "Log more; may be repeated", |o| o.daemon.verbosity += 1),
        Opt::flag("-Z", "Join the cluster as a dynamic node", |o| {
            o.daemon.dynamic = Some(Dynamic::Normal(String::new()))
        }),
    ],
);

pub fn main(args: Vec<OsString>) -> ExitCode {
    crate::daemon::main("slurmd", &TABLE, args, settle, slurmd::run)
}

fn settle(mut options: Options, out: &mut Output) -> Result<Option<slurmd::Options>, Failure> {
    match (&mut options.daemon.dynamic, options.conf) {
        (Some(Dynamic::Normal(conf)), Some(given)) => *conf = given,
        (_, Some(_)) => return Err(Failure::error("--conf describes a dynamic node, so it needs -Z")),
        (_, None) => {}
    }
    if options.describes_machine {
        describe_machine(out).map(|()| None)
    } else if options.describes_gres {
        describe_gres(&options.daemon).map(|()| None)
    } else {
        Ok(Some(options.daemon))
    }
}

/// On standard error, where Slurm's log has it.
fn describe_gres(options: &slurmd::Options) -> Result<(), Failure> {
    let config =
        Source::for_daemon(options.config_file.as_deref(), &options.fetching).config().map_err(Failure::error)?;
    let dynamic = match &options.dynamic {
        Some(Dynamic::Normal(conf)) => {
            let (host, machine) = (hardware::short_host_name(), hardware::machine(Path::new("/tmp")));
            let line = dynamic_node_line(options.node.as_deref().unwrap_or(&host), &host, &host, &machine, conf);
            config.define_nodes(&line).map_err(Failure::error)?.0
        }
        _ => Vec::new(),
    };
    let configured = || inspect::find_node(&config, options.node.as_deref()).map_err(Failure::error);
    let spec = dynamic.first().map_or_else(configured, Ok)?;
    let Merged { devices, warnings, .. } = gres::survey(&config.gres, spec, Duration::ZERO);
    warnings.iter().for_each(console::warning);
    devices.iter().for_each(|device| console::info(describe_device(device, spec)));
    Ok(())
}

fn describe_device(Device { unit, files, vendors, unique_id, .. }: &Device, spec: &NodeSpec) -> String {
    let mut line =
        format!("Gres Name={} Type={} Count={}", unit.name, unit.kind.as_deref().unwrap_or("(null)"), unit.count);
    if let Some(index) = unit.index {
        line += &format!(" Index={index} File={}", files.join(","));
    }
    if !unit.cores.is_empty() {
        line += &format!(" Cores={} CoreCnt={}", unit.cores, spec.cores());
    }
    let link = |(at, count): (u32, &u32)| if Some(at) == unit.index { "-1".into() } else { count.to_string() };
    let links: Vec<String> = (0..).zip(&unit.links).map(link).collect();
    let flags = [
        (files.is_empty(), "CountOnly"),
        (!files.is_empty(), "HAS_FILE"),
        (unit.kind.is_some(), "HAS_TYPE"),
        (vendors.contains(&Vendor::Nvidia), "ENV_NVML"),
        (vendors.contains(&Vendor::Amd), "ENV_RSMI"),
        (vendors.contains(&Vendor::Intel), "ENV_ONEAPI"),
        (vendors.contains(&Vendor::OpenCl), "ENV_OPENCL"),
        (is_gpu_share(&unit.name), "SHARED"),
        (unit.is_one_sharing, "ONE_SHARING"),
        (unit.is_explicit, "EXPLICIT"),
    ];
    let flags: Vec<_> = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).collect();
    let links = if links.is_empty() { "(null)".into() } else { links.join(",") };
    let id = unique_id.as_ref().map(|id| format!(" UniqueId={id}")).unwrap_or_default();
    format!("{line} Links={links} Flags={}{id}", flags.join(","))
}

fn describe_machine(out: &mut Output) -> Result<(), Failure> {
    let machine = hardware::machine(Path::new("/tmp"));
    let gpus = detect_any().map(|(way, gpus)| (way, summary(&gpus)));
    writeln!(
        out,
        "NodeName={} CPUs={} Boards=1 SocketsPerBoard={} CoresPerSocket={} ThreadsPerCore={} RealMemory={}{}",
        hardware::short_host_name(),
        machine.cpus,
        machine.sockets,
        machine.cores_per_socket,
        machine.threads_per_core,
        machine.memory.0,
        gpus.as_ref().map(|(_, gres)| format!(" Gres={gres}")).unwrap_or_default(),
    )?;
    if let Some((way, gres)) = gpus {
        writeln!(out, "Found {gres} with Autodetect={way} (Substring of gpu name may be used instead)")?;
    }
    let up = machine.daemon_started.since(machine.booted).as_secs();
    writeln!(out, "UpTime={}-{:02}:{:02}:{:02}", up / 86_400, up / 3600 % 24, up / 60 % 60, up % 60)
}
