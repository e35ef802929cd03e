//! `slurmdbd.conf`, which may be on a machine that has no `slurm.conf`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sluice_model::accounting::{Age, RecordKind, Retention};
use sluice_model::grammar::parse_duration;
use sluice_model::{Name, SLURM_VERSION};

use crate::beside::Beside;
use crate::given::Given;
use crate::keys::DbdKey::{self, *};
use crate::keys::{ClusterKey, KeyName, Shown};
use crate::report::Report;
use crate::{AccountingPrivacy, Controller, Faults, LogLevel, Notice, Place, Settings, effective, reader, resolve};

/// Beside the controller's state.
const EMBEDDED_FILE: &str = "history.db";

#[derive(Clone)]
pub struct DbdConfig {
    /// The keys that it shares with `slurm.conf`: those of authentication, `SlurmUser` and `LogTimeFormat`.
    pub common: Settings,
    /// The primary first.
    pub hosts: Vec<Controller>,
    pub port: u16,
    pub pid_file: PathBuf,
    /// `None`: syslog.
    pub log_file: Option<PathBuf>,
    pub log_level: LogLevel,
    pub syslog_level: Option<LogLevel>,
    pub audits_requests: bool,
    pub storage: Storage,

    pub private: AccountingPrivacy,
    /// The longest span that an ordinary user may ask about.
    pub max_query_range: Option<Duration>,
    pub allows_no_default_account: bool,
    pub all_licences_are_absolute: bool,
    /// The QOS of a new cluster, as a list.
    pub default_qos: Option<Name>,
    pub ignores_coordinators: bool,
    pub preserves_user_case: bool,
    pub tracks_wckeys: bool,
    pub retention: Retention,
    /// How many records one transaction purges, and one archive holds.
    pub purge_limit: usize,

    pub notices: Vec<Notice>,
    keys: Given<DbdKey>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageKind {
    Sqlite,
    /// MariaDB too.
    Mysql,
    Postgresql,
}

#[derive(Clone)]
pub struct Storage {
    pub kind: StorageKind,
    /// The primary first. One that starts with `/` is MySQL's socket, or the folder of PostgreSQL's.
    pub hosts: Vec<Name>,
    pub port: u16,
    /// The database's name, or SQLite's file.
    pub location: String,
    pub user: String,
    pub password: Option<String>,
    pub ssl_ca: Option<String>,
    pub ssl_cert: Option<String>,
    pub ssl_key: Option<String>,
}

impl Storage {
    pub const MYSQL_PORT: u16 = 3306;
    const POSTGRESQL_PORT: u16 = 5432;

    fn new(keys: &Given<DbdKey>) -> Self {
        let (kind, port) = match keys.text(StorageType) {
            "accounting_storage/mysql" => (StorageKind::Mysql, Self::MYSQL_PORT),
            "accounting_storage/postgresql" => (StorageKind::Postgresql, Self::POSTGRESQL_PORT),
            _ => (StorageKind::Sqlite, 0),
        };
        let file = |option| keys.option(StorageParameters, option).map(String::from);
        Self {
            kind,
            hosts: [StorageHost, StorageBackupHost].into_iter().filter_map(|key| name(keys, key)).collect(),
            port: keys.get(StoragePort).filter(|&port| port != 0).unwrap_or(port),
            location: keys.text(StorageLoc).into(),
            user: keys.get(StorageUser).unwrap_or_else(|| keys.text(SlurmUser).into()),
            password: keys.get(StoragePass),
            ssl_ca: file("SSL_CA"),
            ssl_cert: file("SSL_CERT"),
            ssl_key: file("SSL_KEY"),
        }
    }
}

fn name(keys: &Given<DbdKey>, key: DbdKey) -> Option<Name> {
    keys.get::<String>(key).map(Name::from)
}

const RETENTION_KEYS: [(RecordKind, DbdKey, DbdKey); 6] = [
    (RecordKind::Events, PurgeEventAfter, ArchiveEvents),
    (RecordKind::Jobs, PurgeJobAfter, ArchiveJobs),
    (RecordKind::Reservations, PurgeResvAfter, ArchiveResvs),
    (RecordKind::Steps, PurgeStepAfter, ArchiveSteps),
    (RecordKind::Transactions, PurgeTXNAfter, ArchiveTXN),
    (RecordKind::Usage, PurgeUsageAfter, ArchiveUsage),
];

fn age(keys: &Given<DbdKey>, key: DbdKey) -> Option<Result<Age, String>> {
    Some(keys.text(key)).filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case("none")).map(str::parse)
}

fn retention(keys: &Given<DbdKey>) -> Retention {
    let kinds = || RETENTION_KEYS.into_iter();
    Retention {
        purged_after: kinds().filter_map(|(kind, key, _)| Some((kind, age(keys, key)?.ok()?))).collect(),
        archived: kinds().filter(|(.., key)| keys.text(*key) == "yes").map(|(kind, ..)| kind).collect(),
        folder: Some(keys.text(ArchiveDir).into()),
        script: keys.get::<String>(ArchiveScript).map(Into::into),
    }
}

impl DbdConfig {
    pub const FILE_NAME: &str = "slurmdbd.conf";

    /// Looks up no user or host, so it can judge another site's file.
    pub fn load(path: &Path) -> Result<Self, Faults> {
        let mut report = Report::default();
        match reader::settings_file(path, &mut report) {
            Some(keys) => Self::check(path, keys, report),
            None => Err(report.into_faults()),
        }
    }

    /// With no I/O, for tests.
    pub fn parse(text: &str) -> Result<Self, Faults> {
        let mut report = Report::default();
        let keys = reader::companion_settings(Beside::Texts(&[(Self::FILE_NAME, text)]), Self::FILE_NAME, &mut report);
        Self::check(Path::new(Self::FILE_NAME), keys, report)
    }

    /// For a controller that keeps its own history.
    pub fn embedded(settings: &Settings) -> Self {
        let mut config = Self::new(settings.clone(), Given::default());
        config.storage.location = settings.local_state_folder().join(EMBEDDED_FILE).to_string_lossy().into();
        config
    }

    fn check(path: &Path, keys: Given<DbdKey>, mut report: Report) -> Result<Self, Faults> {
        // After another fault, the line is more likely misspelt than missing.
        if !report.has_faults() {
            for key in [DbdHost, StorageType].into_iter().filter(|&key| keys.entry(key).is_none()) {
                report.fault(&Place::whole(path), format!("{} must be given", key.key().name));
            }
        }
        for (_, key, _) in RETENTION_KEYS {
            if let Some(Err(cause)) = age(&keys, key) {
                keys.fault(key, cause, &mut report);
            }
        }
        keys.report_inactive(&mut report);
        let mut config = Self::new(common_settings(path, &keys), keys);
        if config.storage.kind == StorageKind::Sqlite && !config.storage.location.starts_with('/') {
            config.keys.fault(StorageType, "StorageLoc must be the absolute path of its file", &mut report);
        }
        config.notices = report.finish()?;
        Ok(config)
    }

    fn new(common: Settings, keys: Given<DbdKey>) -> Self {
        let is_on = |key| keys.text(key) == "yes";
        let primary = name(&keys, DbdHost).map(|host| Controller { host, address: name(&keys, DbdAddr) });
        let backup = name(&keys, DbdBackupHost).map(|host| Controller { host, address: None });
        Self {
            private: common.accounting.private,
            hosts: primary.into_iter().chain(backup).collect(),
            port: keys.number(DbdPort),
            pid_file: keys.text(PidFile).into(),
            log_file: keys.get(LogFile),
            log_level: resolve::log_level(keys.text(DebugLevel)).unwrap_or(LogLevel::Info),
            syslog_level: resolve::log_level(keys.text(DebugLevelSyslog)),
            audits_requests: keys.has(DebugFlags, "AuditRPCs"),
            storage: Storage::new(&keys),
            max_query_range: parse_duration(keys.text(MaxQueryTimeRange)).ok().flatten(),
            allows_no_default_account: is_on(AllowNoDefAcct),
            all_licences_are_absolute: is_on(AllResourcesAbsolute),
            default_qos: name(&keys, DefaultQOS),
            ignores_coordinators: is_on(DisableCoordDBD),
            preserves_user_case: keys.has(Parameters, "PreserveCaseUser"),
            tracks_wckeys: is_on(TrackWCKey),
            retention: retention(&keys),
            purge_limit: keys.number::<usize>(MaxPurgeLimit).max(1),
            notices: Vec::new(),
            common,
            keys,
        }
    }

    pub fn changes_that_need_a_restart(&self, earlier: &Self) -> Vec<&'static str> {
        let is_fixed = |key: DbdKey| {
            matches!(key, AuthInfo | AuthType | DbdAddr | DbdHost | DbdPort | PidFile)
                || (SlurmUser..=StorageUser).contains(&key)
                || matches!(key, CommunicationParameters | TLSParameters | TLSType)
        };
        let changed = DbdKey::ALL.iter().filter(|&&key| is_fixed(key) && self.keys.text(key) != earlier.keys.text(key));
        let has_other_server_key = self.common.tokens.server_key != earlier.common.tokens.server_key;
        changed.map(|key| key.key().name).chain(has_other_server_key.then_some("server_key")).collect()
    }

    /// The lines of `sacctmgr show config`. It looks up `SlurmUser`.
    pub fn effective(&self, boot_time: String) -> Vec<(String, String)> {
        let mut lines = Vec::new();
        for &name in DbdKey::ALL {
            if name == CommitDelay {
                lines.push(("BOOT_TIME".into(), boot_time.clone()));
            } else if name == SlurmUser {
                lines.push(("SLURMDBD_CONF".into(), self.common.path.display().to_string()));
                lines.push(("SLURMDBD_VERSION".into(), SLURM_VERSION.into()));
            }
            let Shown::Line { unit, unset } = name.key().shown else { continue };
            let value = match (name, self.keys.text(name)) {
                (DbdAddr, "") => self.keys.text(DbdHost).into(),
                (SlurmUser, _) => effective::with_uid(&self.common.slurm_user, self.common.slurm_uid()),
                (StoragePort, _) => self.storage.port.to_string(),
                (
                    PurgeEventAfter | PurgeJobAfter | PurgeResvAfter | PurgeStepAfter | PurgeTXNAfter | PurgeUsageAfter,
                    _,
                ) => age(&self.keys, name).and_then(Result::ok).map_or(unset.into(), |age| age.to_string()),
                (_, "") => unset.into(),
                (_, text) => format!("{text} {unit}").trim_end().into(),
            };
            lines.push((name.key().name.into(), value));
        }
        lines
    }
}

fn common_settings(path: &Path, keys: &Given<DbdKey>) -> Settings {
    let (mut shared, mut unheard) = (Given::default(), Report::default());
    let pairs = [
        (AuthAltTypes, ClusterKey::AuthAltTypes),
        (AuthAltParameters, ClusterKey::AuthAltParameters),
        (AuthInfo, ClusterKey::AuthInfo),
        (AuthType, ClusterKey::AuthType),
        (CommunicationParameters, ClusterKey::CommunicationParameters),
        (LogTimeFormat, ClusterKey::LogTimeFormat),
        (PrivateData, ClusterKey::PrivateData),
        (SlurmUser, ClusterKey::SlurmUser),
        (TLSParameters, ClusterKey::TLSParameters),
        (TLSType, ClusterKey::TLSType),
    ];
    for (own, common) in pairs {
        if let Some(entry) = keys.entry(own) {
            shared.set(common, &entry.value, &entry.place, &mut unheard);
        }
    }
    let mut settings = resolve::settings(path.into(), &shared, &mut unheard);
    // There is no `StateSaveLocation` for a default key to be in.
    settings.tokens.secret_key.take_if(|_| !keys.has(AuthAltParameters, "jwt_key"));
    settings
}
