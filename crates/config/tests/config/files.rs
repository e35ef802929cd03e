use std::fs::{self, File};
use std::path::PathBuf;

use sluice_config::{Config, Settings};
use tempfile::TempDir;

/// A folder with these files, and the path of its `slurm.conf`.
fn site(files: &[(&str, &[u8])]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let main = folder.path().join("slurm.conf");
    (folder, main)
}

fn complaint(files: &[(&str, &[u8])]) -> String {
    let (folder, main) = site(files);
    Config::load(&main).unwrap_err().to_string().replace(&format!("{}/", folder.path().display()), "")
}

#[test]
fn includes_start_from_the_main_folder_and_expand_globs_and_the_cluster_name() {
    let (_folder, main) = site(&[
        ("slurm.conf", b"SlurmctldHost=head\nClusterName=Lab\nInclude conf.d/*\ninclude %c.conf\nInclude none.d/*"),
        ("conf.d/20", b"PartitionName=second\nInclude nodes"),
        ("conf.d/10", b"PartitionName=first"),
        ("conf.d/.10.swp", b"\0"),
        ("nodes", b"NodeName=n[1-3]"),
        ("lab.conf", b"PartitionName=third"),
    ]);
    let config = Config::load(&main).unwrap();
    let names: Vec<_> = config.partitions.iter().map(|partition| partition.name.as_str()).collect();
    assert_eq!((config.nodes.len(), names), (3, vec!["first", "second", "third"]));
}

#[test]
fn a_file_saved_on_another_system_reads_the_same() {
    let (_folder, main) =
        site(&[("slurm.conf", b"\xef\xbb\xbfSlurmctldHost=head\r\n# caf\xe9\r\nNodeName=n1 \\\r\n CPUs=2\r\n")]);
    assert_eq!(Config::load(&main).unwrap().nodes[0].cpus, 2);
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_line_that_wanted_it() {
    assert_eq!(
        complaint(&[("slurm.conf", b"SlurmctldHost=h\nInclude a"), ("a", b"\nInclude slurm.conf")]),
        "a:2: cannot include slurm.conf: it includes itself; remove one Include of the circle"
    );
    assert!(complaint(&[("slurm.conf", b"SlurmctldHost=h\nInclude etc/a"), ("a", b"")]).ends_with("did you mean a?"));
    assert!(complaint(&[("slurm.conf", b"\xff\xfeS\0l\0")]).ends_with("save it as UTF-8 text"));
    assert!(complaint(&[]).starts_with("slurm.conf: cannot read it: No such file"));
    assert_eq!(complaint(&[("slurm.conf", b"")]), "slurm.conf: no controller is named; add a line SlurmctldHost=HOST");
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let (_folder, main) = site(&[]);
    File::create(&main).unwrap().set_len(1 << 40).unwrap();
    assert!(Settings::load(&main).unwrap_err().to_string().contains("exceed the limit"));
}

#[test]
fn the_quick_reading_checks_the_keys_of_nodes_but_does_not_expand_them() {
    let (_folder, main) = site(&[("slurm.conf", b"SlurmctldHost=head\nNodeName=n[1-99999999999] CPUs=2")]);
    assert_eq!(Settings::load(&main).unwrap().path, main);
    fs::write(&main, "SlurmctldHost=head\nNodeName=n1 NoSuchKey=2").unwrap();
    assert!(Settings::load(&main).unwrap_err().to_string().contains("NoSuchKey"));
}

#[test]
fn the_quick_reading_finds_settings_after_many_nodes() {
    let nodes: String = (0..2000).map(|number| format!("NodeName=n{number} CPUs=2\n")).collect();
    let (_folder, main) = site(&[("slurm.conf", format!("{nodes}SlurmctldHost=head\nSlurmdPort=7").as_bytes())]);
    assert_eq!(Settings::load(&main).unwrap().slurmd_port, 7);
}

#[test]
fn companion_files_are_listed_as_unread() {
    let (_folder, main) = site(&[("slurm.conf", b"SlurmctldHost=head\nClusterName=c"), ("rpc_queue.yaml", b"")]);
    assert_eq!(Config::load(&main).unwrap().notices[0].message, "rpc_queue.yaml beside it is not read yet");
}
