//! Identifiers.

use std::fmt;

use minicbor::{Decode, Encode};

macro_rules! numeric_id {
    ($($(#[$doc:meta])* $name:ident($number:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
        #[cbor(transparent)]
        pub struct $name(#[n(0)] pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                fmt::Display::fmt(&self.0, f)
            }
        }
    )*};
}

numeric_id! {
    JobId(u32);
    Uid(u32);
    Gid(u32);
    /// Counts the controller's starts. A node takes no order from an epoch older than one it has seen.
    Epoch(u64);
    /// Names a stored `JobSpec`.
    SpecId(u64);
    AssociationId(u32);
    QosId(u32);
}

impl Uid {
    pub const ROOT: Self = Self(0);
}

/// One run of a job. Each requeue starts a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct RunId {
    #[n(0)]
    pub job: JobId,
    /// Unique among all runs of the cluster, so that it also tells jobs apart once their ids have wrapped.
    #[n(1)]
    pub serial: u64,
}

impl RunId {
    /// None of the job's runs orders before this.
    pub fn first_of(job: JobId) -> Self {
        Self { job, serial: 0 }
    }
}

/// A step within its job. The order is the one in which the commands list steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub enum StepNumber {
    #[n(0)]
    Numbered(#[n(0)] u32),
    /// Of a step whose components share one job: its number, and the component's offset.
    #[n(6)]
    Part(#[n(0)] u32, #[n(1)] u32),
    #[n(1)]
    Interactive,
    #[n(2)]
    Batch,
    #[n(3)]
    Extern,
    /// A node holds its `Prolog` and its `Epilog` as steps of the run. No command lists them.
    #[n(4)]
    Prolog,
    #[n(5)]
    Epilog,
}

impl StepNumber {
    pub fn as_in_slurm(self) -> u32 {
        match self {
            Self::Interactive => 0xffff_fffa,
            Self::Batch => 0xffff_fffb,
            step => step.whole().numbered().unwrap_or(0xffff_fffc),
        }
    }

    pub fn numbered(self) -> Option<u32> {
        match self {
            Self::Numbered(number) | Self::Part(number, _) => Some(number),
            Self::Interactive | Self::Batch | Self::Extern | Self::Prolog | Self::Epilog => None,
        }
    }

    /// The step that this is a part of, or else itself.
    pub fn whole(self) -> Self {
        self.numbered().map_or(self, Self::Numbered)
    }

    /// A number alone names all parts of its step.
    pub fn names(self, step: Self) -> bool {
        self == step || self == step.whole()
    }

    pub fn is_site_script(self) -> bool {
        matches!(self, Self::Prolog | Self::Epilog)
    }
}

impl fmt::Display for StepNumber {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Numbered(number) => fmt::Display::fmt(number, f),
            Self::Part(number, offset) => f.pad(&format!("{number}+{offset}")),
            Self::Interactive => f.pad("interactive"),
            Self::Batch => f.pad("batch"),
            Self::Extern => f.pad("extern"),
            Self::Prolog => f.pad("prolog"),
            Self::Epilog => f.pad("epilog"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct StepId {
    #[n(0)]
    pub run: RunId,
    #[n(1)]
    pub number: StepNumber,
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.run.job, self.number)
    }
}

/// Who is at the other end of a connection, as its authentication proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Identity {
    #[n(0)]
    pub uid: Uid,
    #[n(1)]
    pub gid: Gid,
}

/// Sixteen random bytes: a request's key, or the mark of a node's incarnation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct Nonce(#[cbor(n(0), with = "minicbor::bytes")] pub [u8; 16]);

/// The SHA-256 of a script or an environment, under which the store keeps it once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct BlobId(#[cbor(n(0), with = "minicbor::bytes")] pub [u8; 32]);
