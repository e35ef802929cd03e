//! `enable_configless`: the files that the controller hands out, as they were when it read its configuration.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use bstr::ByteSlice;
use sluice_model::message::{ConfigFile, Edition};

use crate::report::Report;
use crate::{Place, Settings, beside, syntax};

/// Besides `slurm.conf`.
const COMPANIONS: &[&str] = &[
    "acct_gather.conf",
    "cgroup.conf",
    "cli_filter.lua",
    "gres.conf",
    "helpers.conf",
    "job_container.conf",
    "mpi.conf",
    "oci.conf",
    "plugstack.conf",
    "resources.yaml",
    "scrun.lua",
    "topology.conf",
    "topology.yaml",
];
/// No file whose name ends so is sent, whatever names it.
const SECRETS: [&str; 4] = [".key", ".jwks", "key.pem", "slurmdbd.conf"];
const OTHERS_ENTER: u32 = 0o001;

#[derive(Clone, Debug)]
pub struct Shipment {
    pub edition: Edition,
    pub files: Vec<ConfigFile>,
}

impl Shipment {
    /// What the main file is called on other hosts, whatever the controller calls it.
    pub const MAIN_FILE: &str = "slurm.conf";

    pub(crate) fn gather(settings: &Settings, report: &mut Report) -> Self {
        let folder = settings.path.parent().unwrap_or(Path::new(""));
        let mut packer = Packer { folder, cluster: &settings.cluster_name, files: BTreeMap::new(), report };
        packer.add_with_includes(Self::MAIN_FILE, &settings.path);
        if packer.files.get(Self::MAIN_FILE).is_some_and(|file| !file.is_public()) {
            let message = "users cannot read it here, so enable_configless keeps it from them on other hosts too";
            packer.report.warn(&Place::whole(&settings.path), message.to_owned());
        }
        for name in COMPANIONS {
            packer.add_with_includes(name, &folder.join(name));
        }
        let scripts = settings.scripts.prolog.patterns.iter().chain(&settings.scripts.epilog.patterns);
        for path in scripts {
            if let Some(name) = path.strip_prefix(folder).ok().and_then(Path::to_str) {
                packer.add(name, path);
            }
        }
        let nanoseconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        Self { edition: Edition(nanoseconds as u64), files: packer.files.into_values().collect() }
    }
}

struct Packer<'a> {
    folder: &'a Path,
    cluster: &'a str,
    files: BTreeMap<String, ConfigFile>,
    report: &'a mut Report,
}

impl Packer<'_> {
    fn add_with_includes(&mut self, name: &str, path: &Path) {
        let mut waiting = vec![(name.to_owned(), path.to_owned())];
        while let Some((name, path)) = waiting.pop() {
            let Some(file) = self.add(&name, &path) else { continue };
            if name.ends_with(".lua") || name.ends_with(".yaml") {
                continue;
            }
            let text = file.content.as_bytes().to_str_lossy();
            for (_, statement) in syntax::statements(&text) {
                let names = syntax::included(&statement).map(|pattern| self.names_matching(pattern));
                waiting.extend(names.into_iter().flatten().map(|name| (name.clone(), self.folder.join(name))));
            }
        }
    }

    fn names_matching(&self, pattern: &str) -> Vec<String> {
        let pattern = pattern.replace("%c", self.cluster);
        if !pattern.contains(['*', '?', '[']) || self.folder.join(&pattern).exists() {
            return vec![pattern];
        }
        let Ok(pattern) = glob::Pattern::new(&pattern) else { return Vec::new() };
        let entries = fs::read_dir(self.folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| pattern.matches(name)).collect()
    }

    /// The file, if it is new and is to be sent.
    fn add(&mut self, name: &str, path: &Path) -> Option<ConfigFile> {
        if !ConfigFile::is_plain_name(name) || self.files.contains_key(name) {
            return None;
        }
        let file = read(name, path).map_err(|error| {
            if error.kind() != ErrorKind::NotFound {
                self.report.warn(&Place::whole(path), format!("enable_configless does not send it: {error}"));
            }
        });
        Some(self.files.entry(name.into()).or_insert(file.ok()?).clone())
    }
}

fn read(name: &str, path: &Path) -> io::Result<ConfigFile> {
    let real_path = fs::canonicalize(path)?;
    if SECRETS.iter().any(|end| name.ends_with(end) || real_path.to_string_lossy().ends_with(end)) {
        return Err(io::Error::other("its name is that of a secret"));
    }
    let is_open = |folder: &Path| fs::metadata(folder).is_ok_and(|found| found.mode() & OTHERS_ENTER != 0);
    // A file in a closed folder is private, whatever its own mode says.
    let kept_bits = if real_path.ancestors().skip(1).all(is_open) { 0o777 } else { 0o700 };
    let mode = fs::metadata(&real_path)?.mode() & kept_bits;
    Ok(ConfigFile { name: name.into(), content: beside::read(&real_path)?.into(), mode })
}
