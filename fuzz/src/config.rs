//! What an administrator's files turn into, and what the core then makes of it.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use sluice_config::{Config, DbdConfig, KafkaProperties};
use sluice_simulator::{Figures, Report, Trace, one_core_nodes, replay};

use crate::cluster;

/// A larger cluster would take up the time.
const MOST_NODES: usize = 16;
const MOST_JOBS: usize = 8;

/// `slurm.conf`, and further files that each start with a line `>>> NAME`.
pub fn files(input: &[u8]) {
    let folder = Path::new("/tmp/site");
    _ = fs::remove_dir_all(folder);
    fs::create_dir(folder).unwrap();
    for file in [b"slurm.conf\n", input].concat().split_str("\n>>> ") {
        if let Some((name, text)) = file.split_once_str("\n").filter(|(name, _)| !name.contains(&b'/')) {
            _ = fs::write(folder.join(name.to_os_str_lossy()), text);
        }
    }
    _ = DbdConfig::load(&folder.join(DbdConfig::FILE_NAME)).map(|config| config.effective(String::new()));
    _ = KafkaProperties::load(&folder.join("kafka.conf"));
    let Ok(config) = Config::load(&folder.join("slurm.conf")).map_err(|faults| faults.to_string()) else { return };
    config.effective();
    if config.nodes.len() <= MOST_NODES {
        config.nodes.iter().for_each(|node| _ = config.containment.containers.for_node(node));
        cluster::go_on(&mut cluster::with_jobs(config));
    }
}

pub fn trace(input: &[u8]) {
    if let Some(trace) = Trace::read(input).ok().filter(|trace| trace.job_count() <= MOST_JOBS) {
        let figures = Figures::new(&trace, &replay(&trace, one_core_nodes(4).unwrap(), || ()));
        let report = Report { trace: String::new(), replays: vec![(String::new(), figures)] };
        _ = (report.text(), report.json(), report.html());
    }
}
