//! The keys of `acct_gather.conf`, `burst_buffer.conf`, `helpers.conf` and `oci.conf`.

use super::Grammar::{Flag, OneOf, SomeOf, Text};
use super::{Choice, Key, LONG, acts, choices, key_table, moot, unbuilt};

const FOR_DATAWARP: &str = "it is for burst_buffer/datawarp";
const ONE_LOG: Key = moot(Text, "what a runtime says goes to the task's standard error");

const BUFFER_FLAGS: &[Choice] = &[
    choices::moot("DisablePersistent", FOR_DATAWARP),
    choices::moot("EmulateCray", FOR_DATAWARP),
    choices::moot("EnablePersistent", FOR_DATAWARP),
    choices::acts("PrivateData"),
    choices::acts("TeardownFailure"),
];
const HELPER_FLAGS: &[Choice] = &[choices::acts("rebootless")];
const ENVIRONMENT_FILES: &[Choice] =
    &[choices::acts("disabled|false|no|0"), choices::acts("null|true|yes|1"), choices::acts("newline")];

key_table!(BufferKey {
    AllowUsers: acts(Text);
    DefaultPool: moot(Text, FOR_DATAWARP);
    DenyUsers: acts(Text);
    Directive: acts(Text).or("BB_LUA");
    Flags: acts(SomeOf(BUFFER_FLAGS)).or("DisablePersistent");
    GetSysState: moot(Text, FOR_DATAWARP);
    GetSysStatus: moot(Text, FOR_DATAWARP);
    Granularity: moot(Text, "each pool has its own");
    OtherTimeout: acts(LONG).or("300");
    PollInterval: acts(LONG).or("15");
    PrivateData: acts(Flag).or("no");
    StageInTimeout: acts(LONG).or("86400");
    StageOutTimeout: acts(LONG).or("86400");
    ValidateTimeout: acts(LONG).or("5");
});

key_table!(GatherKey {
    EnergyIPMIAuthenticationType: unbuilt(Text);
    EnergyIPMICalcAdjustment: unbuilt(Text);
    EnergyIPMICipherSuiteId: unbuilt(Text);
    EnergyIPMIDisableAutoProbe: unbuilt(Text);
    EnergyIPMIDriverAddress: unbuilt(Text);
    EnergyIPMIDriverDevice: unbuilt(Text);
    EnergyIPMIDriverType: unbuilt(Text);
    EnergyIPMIFrequency: unbuilt(Text);
    EnergyIPMIPassword: unbuilt(Text);
    EnergyIPMIPowerSensors: unbuilt(Text);
    EnergyIPMIPrivilegeLevel: unbuilt(Text);
    EnergyIPMIProtocolVersion: unbuilt(Text);
    EnergyIPMIRegisterSpacing: unbuilt(Text);
    EnergyIPMIRetransmissionTimeout: unbuilt(Text);
    EnergyIPMISessionTimeout: unbuilt(Text);
    EnergyIPMITimeout: unbuilt(Text);
    EnergyIPMIUsername: unbuilt(Text);
    EnergyIPMIVariable: unbuilt(Text);
    EnergyIPMIWorkaroundFlags: unbuilt(Text);
    EnergyXCCFake: unbuilt(Text);
    InfinibandOFEDPort: unbuilt(Text).alias("InterconnectOFEDPort");
    ProfileHDF5Default: unbuilt(Text);
    ProfileHDF5Dir: unbuilt(Text);
    ProfileInfluxDBDatabase: acts(Text);
    ProfileInfluxDBDefault: acts(Text).or("None");
    ProfileInfluxDBFrequency: moot(LONG, "samples are sent as they are taken");
    ProfileInfluxDBHost: acts(Text);
    ProfileInfluxDBPass: acts(Text);
    ProfileInfluxDBRTPolicy: acts(Text);
    ProfileInfluxDBTimeout: acts(LONG).or("10");
    ProfileInfluxDBUser: acts(Text);
    SysfsInterfaces: unbuilt(Text);
});

key_table!(HelperKey {
    AllowUserBoot: acts(Text);
    BootTime: acts(LONG).or("300");
    ExecTime: acts(LONG).or("10");
    Feature: acts(Text);
    Flags: acts(SomeOf(HELPER_FLAGS));
    Helper: acts(Text);
    MutuallyExclusive: acts(Text);
    NodeName: acts(Text);
});

key_table!(OciKey {
    ContainerPath: acts(Text);
    CreateEnvFile: acts(OneOf(ENVIRONMENT_FILES)).or("disabled");
    DebugFlags: ONE_LOG;
    DisableCleanup: acts(Flag).or("no");
    DisableHooks: acts(Text);
    EnvExclude: acts(Text);
    FileDebug: ONE_LOG;
    IgnoreFileConfigJson: acts(Flag).or("no");
    MountSpoolDir: acts(Text);
    RunTimeCreate: acts(Text);
    RunTimeDelete: acts(Text);
    RunTimeEnvExclude: acts(Text);
    RunTimeKill: acts(Text);
    RunTimeQuery: acts(Text);
    RunTimeRun: acts(Text);
    RunTimeStart: acts(Text);
    SrunArgs: acts(Text).repeats();
    SrunPath: acts(Text);
    StdIODebug: ONE_LOG;
    SyslogDebug: ONE_LOG;
});
