//! Why the controller did not do what it was asked. Scripts match these words and numbers, so they are Slurm's.

use std::fmt;

use minicbor::{Decode, Encode};

use crate::Text;

macro_rules! causes {
    ($($number:literal $cause:ident $words:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
        #[cbor(index_only)]
        pub enum Cause {
            $(#[n($number)] $cause,)*
        }

        impl Cause {
            pub const ALL: &[Self] = &[$(Self::$cause,)*];

            /// Slurm's error number. Some commands exit with its low byte.
            pub fn number(self) -> u32 {
                match self { $(Self::$cause => $number,)* }
            }
        }

        impl fmt::Display for Cause {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(match self { $(Self::$cause => $words,)* })
            }
        }
    };
}

causes! {
    3 NoSuchTrigger "No such process";
    11 QueueFull "Resource temporarily unavailable";
    13 PermissionDenied "Permission denied";
    22 InvalidArgument "Invalid argument";
    1007 Authentication "Protocol authentication error";
    1804 RateLimited "Rate limit exceeded, please retry momentarily";
    2000 InvalidPartition "Invalid partition name specified";
    2001 NoDefaultPartition "No partition specified or system default partition";
    2002 AccessDenied "Access/permission denied";
    2003 GroupNotPermitted "User's group not permitted to use this partition";
    2004 NodesNotInPartition "Requested nodes not in this partition";
    2005 TooManyCpus "More processors requested than permitted";
    2006 InvalidNodeCount "Node count specification invalid";
    2009 ScriptMissing "Job script not specified";
    2010 InvalidUser "Invalid user id";
    2012 PathTooLong "Pathname of a file, directory or other parameter too long";
    2014 NodeConfigUnavailable "Requested node configuration is not available";
    2015 PartitionConfigUnavailable "Requested partition configuration not available now";
    2016 NodesBusy "Requested nodes are busy";
    2017 InvalidJobId "Invalid job id specified";
    2018 InvalidNodeName "Invalid node name specified";
    2020 JobChanging "Job can not be altered now, try again later";
    2021 AlreadyDone "Job/step already completing or completed";
    2024 JobPending "Job is pending execution";
    2025 BadTaskCount "Task count specification invalid";
    2028 InvalidNodeState "Invalid node state specified";
    2029 InvalidFeature "Invalid feature specification";
    2031 ActiveFeatureNotAvailable "Active features not subset of available features";
    2036 NotSupported "Requested operation not supported on this system";
    2037 Disabled "Requested operation is presently disabled";
    2038 Dependency "Job dependency problem";
    2039 BatchOnly "Only batch jobs are accepted or processed";
    2042 JobHeld "Job is in held state, pending scheduler release";
    2044 StepMemory "Memory required by task is not available";
    2045 InvalidAccount "Invalid account or account/partition combination specified";
    2048 InvalidLicences "Invalid license specification";
    2050 AccountingPolicy "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
    2057 InvalidWckey "Invalid wckey specification";
    2130 PartitionAssociation "Multiple partition job request not supported when a partition is set in the association";
    2126 ConfiglessDisabled "ConfigLess mode is disabled in slurm configuration.";
    2168 NodeExists "Node already exists in the node table";
    2169 NodeTableFull "Unable to add node, node table is full";
    2170 RelativeQosInUse "Invalid QOS specification, relative QOS can only be used in a single partition per cluster.";
    2051 InvalidTimeLimit "Requested time limit is invalid (missing or exceeds some limit)";
    2052 ReservationDenied "Access denied to requested reservation";
    2053 InvalidReservation "Requested reservation is invalid";
    2054 InvalidTime "Invalid time specified";
    2055 ReservationInUse "Requested reservation is in use";
    2058 ReservationOverlap "Requested reservation overlaps with another reservation";
    2066 InvalidQos "Invalid qos specification";
    2068 NodesUnavailable "Required node not available (down, drained or reserved)";
    2069 InvalidCpuCount "CPU count specification invalid";
    2070 PartitionUnavailable "Required partition not available (inactive or drain)";
    2071 CircularDependency "Circular job dependency";
    2072 InvalidGres "Invalid generic resource (gres) specification";
    2073 NotPending "Job is no longer pending execution";
    2075 PartitionInUse "Partition is in use";
    2076 StepLimit "Step limit reached for this job";
    2077 JobSuspended "Job is current suspended, requested operation disabled";
    2078 CannotStartImmediately "Job can not start immediately";
    2080 ReservationEmpty "Reservation request lacks users, groups or accounts";
    2081 InvalidArray "Invalid job array specification";
    2082 DuplicateReservation "Duplicate reservation name";
    2084 JobFinished "Job has already finished";
    2085 NotRunning "Job is not running";
    2086 NotPendingNorRunning "Job is not pending nor running";
    2087 NotSuspended "Job is not suspended";
    2104 ReservationStarted "Reservation already started";
    2109 CoreReservationFixed "Core-based reservation can not be updated";
    2111 CoreCountInconsistent "Core count for reservation node list is not consistent!";
    2113 InvalidGroup "Invalid group id";
    2128 NotSkippable "Reservation given is not skipable, try deleting instead";
    2129 UsersAndGroups "Reservations can't have users and groups specified, only one or the other";
    2123 InvalidNice "Invalid --nice value";
    2124 InvalidTimeMin "Invalid time-min specification (exceeds job's time or other limits)";
    2101 PartitionDown "Partition in DOWN state";
    2179 PreemptionRequired "Preemption is required but is disabled on this system";
    2132 TooManyThreads "Cannot request more threads per core than the job allocation";
    2110 DuplicateStep "Duplicate job step id";
    2108 LoneComponent "Operation not permitted on individual component of heterogeneous job";
    2115 InvalidTres "Invalid Trackable RESource (TRES) specification";
    2119 MixedGresKinds "Invalid GRES specification (with and without type identification)";
    2134 InsufficientGres "Insufficient GRES available in allocation";
    2133 InvalidPreference "Invalid preferred feature specification";
    2177 MaxPoweredNodes "Max powered up nodes reached";
    2178 TopologyUnavailable "Requested topology configuration is not available";
    2040 LicencesUnavailable "Licenses currently unavailable";
    2089 DuplicateTrigger "Duplicate event trigger";
    2092 BufferPermission "Burst Buffer permission denied";
    2093 BufferLimit "Burst Buffer resource limit exceeded";
    2094 InvalidBuffer "Burst Buffer request invalid";
    2096 CronJobFixed "Cannot modify scrontab jobs through scontrol";
    2098 CronFlagMissing "Cannot cancel scrontab jobs without --cron flag.";
    2099 InvalidMcsLabel "Invalid mcs_label specified";
    2105 SubmissionsDisabled "System submissions disabled";
    2122 UnsupportedGres "Requested GRES option unsupported by configured SelectType plugin";
    8000 MissingTimeLimit "Time limit specification required, but not provided";
    9030 Unspecified "Unspecified error";
    8004 PluginNotLoaded "Required plugin type not loaded or initialized";
    7010 QueryTooWide "Too wide of a date range in query";
    9010 AccountingBehind "Too many records wait for the accounting database";
    7000 DatabaseUnavailable "Unable to connect to database";
    9001 CannotSave "The controller cannot save its state";
    9020 KeyReused "The idempotency key was already used for another request";
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Refusal {
    #[n(0)]
    pub cause: Cause,
    /// Lines that a command prints as errors of their own, before the cause.
    #[n(1)]
    pub detail: Option<Text>,
}

impl Cause {
    pub fn because(self, detail: impl Into<Text>) -> Refusal {
        Refusal { cause: self, detail: Some(detail.into()) }
    }
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self { cause, detail: None }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl std::error::Error for Refusal {}
