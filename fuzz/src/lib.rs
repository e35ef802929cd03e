//! Every fuzz target, in one program. `SLUICE_FUZZ` names the one to run.

mod cluster;
mod commands;
mod config;
mod findings;
mod grammars;
mod jail;
mod messages;
mod mutate;
mod node;
mod protocol;
mod rest;

use std::sync::LazyLock;

use self::mutate::Form::{self, Bytes, Cbor, Text};

struct Target(&'static str, Form, fn(&[u8]));

const TARGETS: &[Target] = &[
    Target("grammars", Text, grammars::all),
    Target("config", Text, config::files),
    Target("commands", Text, commands::lines),
    Target("crontabs", Text, |table| commands::with_file("scrontab /tmp/file\nscrontab -l", table)),
    Target("completions", Text, |lines| commands::with_file("sacct -a -S 2000-01-01 -f /tmp/file -o ALL", lines)),
    Target("scripts", Text, |script| commands::with_file("sbatch /tmp/file", script)),
    Target("multi-prog", Text, |file| commands::with_file("srun --jobid=1 --overlap --multi-prog /tmp/file", file)),
    Target("dumps", Text, |file| commands::with_file("sacctmgr load /tmp/file", file)),
    Target("archives", Cbor, commands::archive),
    Target("traces", Text, config::trace),
    Target("rest", Text, rest::request),
    Target("requests", Cbor, messages::to_core),
    Target("messages", Cbor, messages::round_trips),
    Target("keys", Text, protocol::keys_and_tokens),
    Target("handshake", Bytes, protocol::handshake),
    Target("configless", Bytes, protocol::configless),
    Target("pmi", Text, node::pmi),
    Target("node", Bytes, node::formats),
];

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("SLUICE_FUZZ").expect("SLUICE_FUZZ names a target");
    TARGETS.iter().find(|target| target.0 == name).expect("SLUICE_FUZZ names a known target")
});

pub fn start() {
    findings::collect_panics();
    jail::enter();
}

pub fn run(input: &[u8]) {
    findings::watch(input, TARGET.2);
}

/// `None` leaves it to libFuzzer.
pub fn mutate(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    mutate::mutate(TARGET.1, input, seed)
}
