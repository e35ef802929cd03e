//! For `fuzz/`: the parsers that nothing else reaches without a peer on the network.

use std::path::Path;

use sluice_model::Identity;
use sluice_model::message::{ConfigFile, Edition};

use crate::auth::Role;
use crate::auth::version_one::VersionOne;
use crate::configless::{Bundle, dns, servers};
use crate::greeting::Greeting;
use crate::tls::Binding;
use crate::{Authenticator, Error};

/// Whom a client's first message proves it to be.
pub fn greeting(authenticator: &Authenticator, bytes: &[u8]) -> Option<Identity> {
    let proof = minicbor::decode::<Greeting>(bytes).ok()?.into_proof().ok()?;
    authenticator.verify(Role::Client, Binding([0; 32]), &proof).ok()
}

pub fn certificate(der: &[u8]) {
    VersionOne::parse(der);
}

/// As a DNS answer with the id 0, as `resolv.conf`, and as `--conf-server`.
pub fn servers(bytes: &[u8]) {
    _ = dns::servers_in(bytes, 0);
    dns::Resolver::new("host.domain", bytes);
    servers::parse(&String::from_utf8_lossy(bytes));
}

pub fn bundle(files: impl IntoIterator<Item = ConfigFile>) -> Result<Bundle, Error> {
    let mut bundle = Bundle::new(Edition(1), Path::new("/etc/slurm/slurm.conf"));
    files.into_iter().try_for_each(|file| bundle.add(file)).map(|()| bundle)
}
