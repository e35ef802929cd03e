//! How a node runs OCI containers: `oci.conf`, as a supervisor gets it. Commands and folders are patterns.

use minicbor::{Decode, Encode};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct OciRuntime {
    #[n(0)]
    pub start: OciStart,
    #[n(1)]
    pub kill: Option<String>,
    #[n(2)]
    pub delete: Option<String>,
    /// `ContainerPath`
    #[n(3)]
    pub folder: Option<String>,
    /// `MountSpoolDir`
    #[n(4)]
    pub mount_point: Option<String>,
    /// What ends each variable in the environment file, if one is written.
    #[n(5)]
    pub variable_end: Option<u8>,
    #[n(6)]
    pub excluded_from_container: Option<String>,
    #[n(7)]
    pub excluded_from_runtime: Option<String>,
    #[n(8)]
    pub disabled_hooks: Vec<String>,
    #[n(9)]
    pub keeps_files: bool,
    #[n(10)]
    pub ignores_config: bool,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum OciStart {
    #[n(0)]
    Run(#[n(0)] String),
    #[n(1)]
    Create {
        #[n(0)]
        create: String,
        #[n(1)]
        query: String,
        #[n(2)]
        start: String,
    },
}
