//! The keys of `slurmdbd.conf`, in the order of `sacctmgr show config`.

use super::Grammar::{Flag, Number, OneOf, Options, SomeOf, Text, Time};
use super::choices::{
    self, AUTH, AUTH_ALT, AUTH_INFO, COMMUNICATION, LOG_LEVEL, LOG_TIME_FORMAT, NO_PLUGINS, OWN_PROTOCOL, REMOVED, TLS,
};
use super::{Choice, Key, LONG, SHORT, acts, key_table, moot, unbuilt};

const ARCHIVE: Key = acts(Flag).or("no");
const PURGE: Key = acts(Text).unset("NONE");
const WITH_JOBS: &str = "suspensions are kept and purged with their jobs";
const DROPPED: Key = moot(Text, REMOVED).hidden();

#[rustfmt::skip]
const AUTH_ALT_PARAMETERS: &[Choice] = {
    use choices::{acts, moot};
    const MAKES_NONE: &str = "only the controller makes tokens";
    &[
        moot("disable_token_creation", MAKES_NONE), acts("jwks"), acts("jwt_key"), moot("max_token_lifespan", MAKES_NONE),
        acts("server_key"), moot("server_pin", "slurmdbd calls nobody"), acts("userclaimfield"),
    ]
};
#[rustfmt::skip]
const DEBUG_FLAGS: &[Choice] = {
    use choices::{acts, unbuilt};
    &[
        acts("AuditRPCs"), unbuilt("AuditTLS"), unbuilt("DB_ARCHIVE"), unbuilt("DB_ASSOC"), unbuilt("DB_EVENT"),
        unbuilt("DB_JOB"), unbuilt("DB_QOS"), unbuilt("DB_QUERY"), unbuilt("DB_RESERVATION"), unbuilt("DB_RESOURCE"),
        unbuilt("DB_STEP"), unbuilt("DB_TRES"), unbuilt("DB_USAGE"), unbuilt("DB_WCKEY"), unbuilt("FEDERATION"),
        unbuilt("Network"), unbuilt("NetworkRaw"), unbuilt("TLS"),
    ]
};
#[rustfmt::skip]
const PARAMETERS: &[Choice] = {
    use choices::{acts, moot};
    &[
        acts("PreserveCaseUser"), moot("conmgr_connect_timeout", OWN_PROTOCOL), moot("conmgr_max_connections", OWN_PROTOCOL),
        moot("conmgr_quiesce_timeout", OWN_PROTOCOL), moot("conmgr_read_timeout", OWN_PROTOCOL),
        moot("conmgr_threads", OWN_PROTOCOL), moot("conmgr_use_poll", OWN_PROTOCOL),
        moot("conmgr_wait_write_delay", OWN_PROTOCOL), moot("conmgr_write_timeout", OWN_PROTOCOL),
    ]
};
#[rustfmt::skip]
const PRIVATE_DATA: &[Choice] = {
    use choices::acts;
    &[
        acts("none"), acts("all"), acts("accounts|account"), acts("events|event"), acts("jobs|job"),
        choices::moot("nodes|node", "the controller shows those"), choices::moot("partitions|partition", "the controller shows those"),
        acts("reservations|reservation"), acts("usage"), acts("users|user"),
    ]
};
#[rustfmt::skip]
const STORAGE: &[Choice] = &[
    choices::acts("accounting_storage/mysql"), choices::acts("accounting_storage/postgresql"),
    choices::acts("accounting_storage/sqlite"),
];
#[rustfmt::skip]
const STORAGE_PARAMETERS: &[Choice] = {
    use choices::{acts, refused};
    &[acts("SSL_CA"), refused("SSL_CAPATH"), acts("SSL_CERT"), choices::unbuilt("SSL_CIPHER"), acts("SSL_KEY")]
};

key_table!(DbdKey {
    AllowNoDefAcct: acts(Flag).or("no");
    AllResourcesAbsolute: acts(Flag).or("no").hidden();
    ArchiveDir: acts(Text).or("/tmp");
    ArchiveEvents: ARCHIVE;
    ArchiveJobs: ARCHIVE;
    ArchiveResvs: ARCHIVE;
    ArchiveScript: acts(Text);
    ArchiveSteps: ARCHIVE;
    ArchiveSuspend: moot(Flag, WITH_JOBS).or("no");
    ArchiveTXN: ARCHIVE;
    ArchiveUsage: ARCHIVE;
    AuthAltTypes: unbuilt(Options(AUTH_ALT));
    AuthAltParameters: unbuilt(Options(AUTH_ALT_PARAMETERS));
    AuthInfo: unbuilt(Options(AUTH_INFO));
    AuthType: acts(OneOf(AUTH)).or("auth/munge");
    CommitDelay: moot(SHORT, "records arrive in batches, and none is forgotten before its commit").unset("no");
    CommunicationParameters: unbuilt(Options(COMMUNICATION));
    DbdAddr: acts(Text);
    DbdBackupHost: acts(Text);
    DbdHost: acts(Text);
    DbdPort: acts(SHORT).or("6819");
    DebugFlags: unbuilt(Options(DEBUG_FLAGS));
    DebugLevel: acts(OneOf(LOG_LEVEL)).or("info");
    DebugLevelSyslog: acts(OneOf(LOG_LEVEL));
    DefaultQOS: acts(Text);
    DisableArchiveCommands: unbuilt(Flag).or("no").hidden();
    DisableCoordDBD: acts(Flag).or("no");
    HashPlugin: moot(Text, OWN_PROTOCOL).or("hash/k12");
    LogFile: acts(Text);
    LogTimeFormat: acts(SomeOf(LOG_TIME_FORMAT)).or("iso8601_ms").hidden();
    MaxPurgeLimit: acts(LONG).or("50000");
    MaxQueryTimeRange: acts(Time).or("UNLIMITED");
    MessageTimeout: moot(Number { min: 1, max: u16::MAX as u64 }, "slurmdbd calls nobody").or("10").unit("secs");
    Parameters: unbuilt(Options(PARAMETERS));
    PidFile: acts(Text).or("/var/run/slurmdbd.pid");
    PluginDir: moot(Text, NO_PLUGINS).or("/usr/lib/slurm");
    PrivateData: acts(SomeOf(PRIVATE_DATA)).or("none");
    PurgeEventAfter: PURGE;
    PurgeJobAfter: PURGE;
    PurgeResvAfter: PURGE;
    PurgeStepAfter: PURGE;
    PurgeSuspendAfter: moot(Text, WITH_JOBS).unset("NONE");
    PurgeTXNAfter: PURGE;
    PurgeUsageAfter: PURGE;
    SlurmUser: acts(Text).or("root");
    StorageBackupHost: acts(Text);
    StorageHost: acts(Text).or("localhost");
    StorageLoc: acts(Text).or("slurm_acct_db");
    StorageParameters: unbuilt(Options(STORAGE_PARAMETERS)).of_slurmdbd();
    StoragePass: acts(Text).hidden();
    StoragePassScript: unbuilt(Text).hidden();
    StoragePort: acts(SHORT);
    StorageType: acts(OneOf(STORAGE));
    StorageUser: acts(Text);
    TCPTimeout: moot(SHORT, "slurmdbd calls nobody").or("2").unit("secs");
    TLSParameters: acts(Options(choices::TLS_PARAMETERS));
    TLSType: acts(OneOf(TLS)).or("tls/none");
    TrackWCKey: acts(Flag).or("no");
    TrackSlurmctldDown: unbuilt(Flag).or("no");

    ArchiveAge: DROPPED;
    JobPurge: DROPPED;
    PurgeEventMonths: DROPPED;
    PurgeJobMonths: DROPPED;
    PurgeStepMonths: DROPPED;
    PurgeSuspendMonths: DROPPED;
    PurgeTXNMonths: DROPPED;
    PurgeUsageMonths: DROPPED;
    StepPurge: DROPPED;
});
