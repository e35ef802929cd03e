//! How hosts reach each other: `CommunicationParameters`, the site's certificates, and the limit on each user's requests.

use std::path::PathBuf;
use std::time::Duration;

use crate::given::Given;
use crate::keys::ClusterKey::{self, CommunicationParameters, SlurmctldParameters, TLSParameters, TLSType};
use crate::report::Report;
use crate::resolve::option_number;
use crate::{Daemon, Settings};

type Keys = Given<ClusterKey>;

/// The kernel's bounds.
const MAX_KEEP_ALIVE_SECONDS: u32 = 32_767;
const MAX_KEEP_ALIVE_PROBES: u32 = 127;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Communication {
    pub families: IpFamilies,
    pub keep_alive: KeepAlive,
    /// `NoInAddrAny`, which is not for the controller.
    pub listens_at_own_address: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IpFamilies {
    /// IPv6 is for the daemons whose address is an IPv6 one.
    PreferV4,
    Both,
    OnlyV6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeepAlive {
    pub idle_seconds: u32,
    pub interval_seconds: u32,
    pub probes: u32,
}

impl Communication {
    pub(crate) fn new(keys: &Keys, report: &mut Report) -> Self {
        let has = |option| keys.has(CommunicationParameters, option);
        let families = match (has("EnableIPv6"), has("DisableIPv4")) {
            (false, false) => IpFamilies::PreferV4,
            (true, false) => IpFamilies::Both,
            (true, true) => IpFamilies::OnlyV6,
            (false, true) => {
                keys.fault(CommunicationParameters, "DisableIPv4 needs EnableIPv6", report);
                IpFamilies::PreferV4
            }
        };
        let mut number = |option, default, max| {
            let given = option_number(keys, CommunicationParameters, option, u32::MAX, report);
            given.filter(|&number| number > 0).map_or(default, |number| number.min(max))
        };
        // By default a peer that vanishes is noticed after a minute.
        let keep_alive = KeepAlive {
            idle_seconds: number("keepalivetime", 30, MAX_KEEP_ALIVE_SECONDS),
            interval_seconds: number("keepaliveinterval", 10, MAX_KEEP_ALIVE_SECONDS),
            probes: number("keepaliveprobes", 3, MAX_KEEP_ALIVE_PROBES),
        };
        Self { families, keep_alive, listens_at_own_address: has("NoInAddrAny") }
    }
}

/// `TLSType=tls/s2n`. A file that is not named has its usual name, among the host's own files.
#[derive(Clone, Debug, Default)]
pub struct SiteTls {
    pub authority: Option<PathBuf>,
    pub trusts_system: bool,
    controller: CertificateFiles,
    node: CertificateFiles,
    slurmdbd: CertificateFiles,
}

#[derive(Clone, Debug, Default)]
struct CertificateFiles {
    chain: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl SiteTls {
    pub(crate) fn new(keys: &Keys) -> Option<Self> {
        let path = |option: &str| keys.option(TLSParameters, option).filter(|it| !it.is_empty()).map(PathBuf::from);
        let files = |stem: &str| CertificateFiles {
            chain: path(&format!("{stem}_cert_file")),
            key: path(&format!("{stem}_cert_key_file")),
        };
        (keys.text(TLSType) == "tls/s2n").then(|| Self {
            authority: path("ca_cert_file"),
            trusts_system: keys.has(TLSParameters, "load_system_certificates"),
            controller: files("ctld"),
            node: files("slurmd"),
            slurmdbd: files("dbd"),
        })
    }

    pub fn trusting(authority: PathBuf) -> Self {
        Self { authority: Some(authority), ..Self::default() }
    }

    /// The files of a daemon's certificate and of its key.
    pub fn files_of(&self, daemon: Daemon, settings: &Settings) -> (PathBuf, PathBuf) {
        let (files, stem) = match daemon {
            Daemon::Slurmctld => (&self.controller, "ctld"),
            Daemon::Slurmd => (&self.node, "slurmd"),
            Daemon::Slurmdbd => (&self.slurmdbd, "dbd"),
        };
        let or_usual =
            |given: &Option<PathBuf>, name: String| given.clone().unwrap_or_else(|| settings.host_file(&name));
        (or_usual(&files.chain, format!("{stem}_cert.pem")), or_usual(&files.key, format!("{stem}_cert_key.pem")))
    }
}

/// Where the keys of `auth/slurm` are, if a command line says so.
#[derive(Clone, Debug, Default)]
pub struct KeyFiles {
    pub single: Option<PathBuf>,
    pub set: Option<PathBuf>,
}

/// `rl_enable`: each user has a bucket of tokens, and a request takes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    pub bucket_size: u32,
    pub refill_rate: u32,
    /// Never zero.
    pub refill_period: Duration,
    /// How many users are counted at one time.
    pub table_size: usize,
    /// The least time between two lines of the log about one user. `None`: there are none.
    pub log_interval: Option<Duration>,
}

impl RateLimit {
    pub(crate) fn new(keys: &Keys, report: &mut Report) -> Option<Self> {
        if !keys.has(SlurmctldParameters, "rl_enable") {
            return None;
        }
        let mut number = |option, least, default| {
            let number = option_number(keys, SlurmctldParameters, option, u32::MAX, report).unwrap_or(default);
            if number < least {
                keys.fault(SlurmctldParameters, format!("{option} must be at least {least}"), report);
            }
            number.max(least)
        };
        let seconds = |number: u32| Duration::from_secs(number.into());
        let is_quiet = keys.option(SlurmctldParameters, "rl_log_freq") == Some("-1");
        Some(Self {
            bucket_size: number("rl_bucket_size", 1, 30),
            refill_rate: number("rl_refill_rate", 1, 2),
            refill_period: seconds(number("rl_refill_period", 1, 1)),
            table_size: number("rl_table_size", 1, 8192) as usize,
            log_interval: (!is_quiet).then(|| seconds(number("rl_log_freq", 0, 0))),
        })
    }
}
