//! An etcd on loopback, a relay to it that can fail, and things to commit.

use std::io::{Read, Write as _};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use sluice_config::StateLocation;
use sluice_model::accounting::HistoryEntry;
use sluice_model::{BlobId, Counters, JobId, Record, RecordKey, Timestamp, Write};
use sluice_store::{Candidate, Error, Fault, Leadership, OnDamage, Store};
use tempfile::TempDir;

pub const CLUSTER: &str = "lab";
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn has_etcd() -> bool {
    Command::new("etcd").arg("--version").output().is_ok() && Command::new("etcdctl").output().is_ok()
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// A member that takes connections and never answers.
pub fn mute_member() -> (TcpListener, u16) {
    listener()
}

pub fn location(ports: &[u16]) -> StateLocation {
    let members: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
    format!("etcd://{}/{CLUSTER}", members.join(",")).parse().unwrap()
}

pub struct Etcd {
    pub port: u16,
    process: Child,
    _folder: TempDir,
}

impl Etcd {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [port, peer_port] = [listener(), listener()].map(|(_, port)| port);
        let [clients, peers] = [port, peer_port].map(|port| format!("http://127.0.0.1:{port}"));
        let process = Command::new("etcd")
            .args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients])
            .args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers])
            .args(["--initial-cluster", &format!("default={peers}"), "--data-dir"])
            .arg(folder.path())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let etcd = Self { port, process, _folder: folder };
        wait_until("etcd answers", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok() && etcd.ctl(&["get", "x"]).is_some()
        });
        etcd
    }

    pub fn location(&self) -> StateLocation {
        location(&[self.port])
    }

    pub fn ctl(&self, arguments: &[&str]) -> Option<String> {
        let mut command = Command::new("etcdctl");
        command.arg(format!("--endpoints=127.0.0.1:{}", self.port)).args(arguments).stdin(Stdio::null());
        let output = command.output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
    }

    pub fn count_keys(&self, prefix: &str) -> usize {
        let keys = self.ctl(&["get", "--keys-only", "--prefix", &format!("/sluice/{CLUSTER}/{prefix}")]).unwrap();
        keys.split_whitespace().count()
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub struct Relay {
    pub port: u16,
    pub drops_requests: Arc<AtomicBool>,
    pub drops_answers: Arc<AtomicBool>,
}

impl Relay {
    pub fn to(etcd: &Etcd) -> Self {
        let ((listener, port), target) = (listener(), etcd.port);
        let relay = Self { port, drops_requests: Arc::default(), drops_answers: Arc::default() };
        let (requests, answers) = (relay.drops_requests.clone(), relay.drops_answers.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", target)) else { return };
                pass(client.try_clone().unwrap(), server.try_clone().unwrap(), requests.clone());
                pass(server, client, answers.clone());
            }
        });
        relay
    }
}

/// A connection that has lost something passes nothing more.
fn pass(mut from: TcpStream, mut to: TcpStream, drops: Arc<AtomicBool>) {
    thread::spawn(move || {
        let (mut buffer, mut has_lost) = ([0; 1 << 16], false);
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            has_lost |= drops.load(Ordering::Relaxed);
            if !has_lost && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        _ = to.shutdown(Shutdown::Both);
    });
}

pub fn candidate(location: &StateLocation, name: &str) -> Candidate {
    Candidate::at(location, CLUSTER, name).unwrap()
}

pub fn lead(candidate: &mut Candidate) -> Store {
    assert_eq!(candidate.watch(PATIENCE).unwrap(), Leadership::Vacant);
    candidate.take_over([7; 32], Timestamp::now()).unwrap()
}

pub fn fault<T>(outcome: Result<T, Error>) -> Fault {
    outcome.err().unwrap().fault
}

pub fn set_last_job(last_job: u32) -> Write {
    Write::Put(RecordKey::Counters, Record::Counters(Counters { last_job: JobId(last_job), ..Counters::default() }))
}

pub fn last_job(store: &Store) -> u32 {
    match &store.load(OnDamage::Refuse).unwrap()[..] {
        [Record::Counters(counters)] => counters.last_job.0,
        other => panic!("{other:?}"),
    }
}

pub fn blob(id: u8, size: usize) -> Write {
    Write::PutBlob(BlobId([id; 32]), vec![id; size].into())
}

pub fn has_blob(store: &Store, id: u8, size: usize) -> bool {
    store.blob(BlobId([id; 32])).unwrap() == Some(vec![id; size].into())
}

pub fn entry(content: &str) -> HistoryEntry {
    HistoryEntry::Blob(BlobId::default(), content.into())
}

pub fn outbox(store: &Store) -> Vec<HistoryEntry> {
    store.oldest_entries(usize::MAX).unwrap().iter().map(|entry| entry.decode().unwrap()).collect()
}
