//! The cluster that stays until `sluice down`. Its queue lasts beyond that, and its jobs run on.

use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use sluice_config::{Config, locate, private_cluster_folder};
use sluice_model::prose::counted;

use super::cluster::{Cluster, count_active_jobs};
use super::conf::node_names;
use super::{Accounting, cannot};
use crate::console::{self, Failure, Output};

const ONLY_THE_OWNER: u32 = 0o700;

/// Without `nodes` the cluster has as many as last time, or one. Its accounting too stays as it was.
pub fn up(nodes: Option<u32>, accounting: Option<Accounting>, out: &mut Output) -> Result<(), Failure> {
    let cluster = own_cluster()?;
    let folder = &cluster.folder;
    (DirBuilder::new().recursive(true).mode(ONLY_THE_OWNER).create(folder))
        .and_then(|()| fs::set_permissions(folder, Permissions::from_mode(ONLY_THE_OWNER)))
        .map_err(cannot("create", folder))?;
    let _turn = wait_for_turn(folder)?;

    let count_file = folder.join("nodes");
    let before: Option<u32> = fs::read_to_string(&count_file).ok().and_then(|count| count.trim().parse().ok());
    let nodes = nodes.or(before).unwrap_or(1);
    let was_running = !cluster.running_daemons().is_empty();
    if let Some(before) = before.filter(|&before| before != nodes) {
        if was_running {
            let count = counted(before.into(), "node");
            return Err(Failure::error(format_args!("the cluster is running with {count}; run `sluice down` first")));
        }
        check_resize(&cluster, before, nodes)?;
    }
    let accounting = accounting.unwrap_or(cluster.accounting());
    if was_running && accounting != cluster.accounting() {
        let word = cluster.accounting().word();
        return Err(Failure::error(format_args!(
            "the cluster is running with --accounting={word}; run `sluice down` first"
        )));
    }
    if !was_running {
        cluster.configure(nodes, accounting)?;
        fs::write(&count_file, format!("{nodes}\n")).map_err(cannot("write", &count_file))?;
    }
    let config = cluster.start().inspect_err(|_| {
        if !was_running {
            let _ = cluster.stop();
        }
    })?;
    explain(&cluster, &config, out)
}

pub fn down(out: &mut Output) -> Result<(), Failure> {
    let cluster = own_cluster()?;
    let _turn = cluster.folder.exists().then(|| wait_for_turn(&cluster.folder)).transpose()?;
    if cluster.running_daemons().is_empty() {
        return writeln!(out, "No private cluster is running.");
    }
    let active = cluster.client().map_or(0, |mut client| count_active_jobs(&mut client));
    cluster.stop()?;
    writeln!(out, "The cluster is down. Its queue is kept for the next `sluice up`.")?;
    if active > 0 {
        let jobs = counted(active as u64, "running job");
        writeln!(out, "{jobs} will go on. After `sluice up` they can be seen and cancelled again.")?;
    }
    Ok(())
}

fn own_cluster() -> Result<Cluster, Failure> {
    private_cluster_folder().map(|folder| Cluster { folder }).ok_or_else(|| {
        Failure::error("found no folder of this user's for the cluster; set XDG_STATE_HOME or HOME to one")
    })
}

/// Only one `up` or `down` works on the folder at a time.
fn wait_for_turn(folder: &Path) -> Result<File, Failure> {
    let path = folder.join("lock");
    File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(cannot("lock", &path))
}

/// A node cannot go while jobs may run on it: nothing would ever end them.
fn check_resize(cluster: &Cluster, before: u32, after: u32) -> Result<(), Failure> {
    let keeps_every_name = before > 1 && after > before;
    if keeps_every_name {
        return Ok(());
    }
    let (old, new) = (node_names(before), node_names(after));
    if cluster.has_running_steps() {
        return Err(Failure::error(format_args!(
            "jobs still run on {old}; run `sluice up` without --nodes, and cancel them or let them end"
        )));
    }
    console::info(format_args!(
        "the nodes change from {old} to {new}; a job that was running on a node that is gone counts as lost with it"
    ));
    Ok(())
}

fn explain(cluster: &Cluster, config: &Config, out: &mut Output) -> Result<(), Failure> {
    let size = config
        .nodes
        .first()
        .map_or_else(String::new, |node| format!(" of {} and {} MB", counted(node.cpus.into(), "CPU"), node.memory.0));
    writeln!(out, "The cluster is up, with {}{size}. To use it:\n", counted(config.nodes.len() as u64, "node"))?;
    writeln!(out, "  export PATH={}:\"$PATH\"", quoted(&cluster.bin()))?;
    if locate(None) != cluster.conf() {
        writeln!(out, "  export SLURM_CONF={}", quoted(&cluster.conf()))?;
    }
    writeln!(out, "  srun hostname")?;
    if let Some(url) = cluster.rest_url() {
        // Through a pipe, since other users can read a command's arguments.
        let header = "scontrol token | sed 's/^SLURM_JWT=/Authorization: Bearer /'";
        writeln!(out, "  {header} | curl -H @- {url}/slurm/{}/nodes", sluice_rest::Version::DEFAULT)?;
    }
    writeln!(out)?;
    if let Some((url, mut client)) = cluster.rest_url().zip(cluster.client())
        && let Ok(link) = crate::insight::dashboard::link(&mut client, &url)
    {
        writeln!(
            out,
            "Its dashboard is at this link, which works once. `sluice dashboard` prints another.\n\n  {link}\n"
        )?;
    }
    writeln!(out, "Its settings and logs are in {}. `sluice down` stops it.", cluster.folder.display())
}

/// As one word for a shell.
fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
