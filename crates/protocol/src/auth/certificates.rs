//! `TLSType=tls/s2n`: daemons show the site's certificates, and clients check them against its authority.
//!
//! That comes on top of the proofs, so as in Slurm a certificate need not name its host. One that does can also stand
//! in for the server's proof, for a client that has only a token.

use std::error::Error as Cause;
use std::path::Path;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{RootCertStore, ServerConfig};
use sluice_config::{Daemon, SiteTls};
use sluice_model::grammar::without_bom;

use super::version_one::VersionOne;
use super::{Authenticator, key_file};
use crate::{Error, tls};

const USUAL_AUTHORITY: &str = "ca_cert.pem";

type Chain<'a> = Option<&'a [CertificateDer<'static>]>;

#[derive(Default)]
pub(super) struct Certificates {
    daemon: OnceLock<Daemon>,
    own: RwLock<Option<Arc<ServerConfig>>>,
    /// Loaded on first use.
    authorities: RwLock<Option<Arc<RootCertStore>>>,
}

impl Authenticator {
    /// Loads the certificate of this daemon, if the site has them. Call it before giving up root.
    pub fn show_certificate_of(&self, daemon: Daemon) -> Result<(), Error> {
        self.0.certificates.daemon.get_or_init(|| daemon);
        self.load_certificates()
    }

    /// After a failure, the ones in use stay.
    pub(super) fn load_certificates(&self) -> Result<(), Error> {
        let (Some(site), certificates) = (&self.settings().site_tls, &self.0.certificates) else { return Ok(()) };
        let authorities = self.read_authorities(site)?;
        if let Some(&daemon) = certificates.daemon.get() {
            let (chain_file, key_file) = site.files_of(daemon, self.settings());
            let chain = read_chain(&chain_file).map_err(unusable(&chain_file))?;
            verify(&chain, &authorities).map_err(unusable(&chain_file))?;
            let config = self.read_key(&key_file, chain).map_err(unusable(&key_file))?;
            *certificates.own.write().unwrap_or_else(PoisonError::into_inner) = Some(config);
        }
        *certificates.authorities.write().unwrap_or_else(PoisonError::into_inner) = Some(authorities);
        Ok(())
    }

    pub(crate) fn own_certificate(&self) -> Option<Arc<ServerConfig>> {
        self.0.certificates.own.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// For the chain of a finished handshake, which has shown that the server holds the first one's key.
    pub(crate) fn check_certificate(&self, chain: Chain) -> Result<(), Error> {
        let Some(site) = &self.settings().site_tls else { return Ok(()) };
        let mut slot = self.0.certificates.authorities.write().unwrap_or_else(PoisonError::into_inner);
        let authorities = slot.clone().map_or_else(|| self.read_authorities(site), Ok)?;
        *slot = Some(Arc::clone(&authorities));
        drop(slot);
        verify(chain.unwrap_or_default(), &authorities)
            .map_err(|cause| Error::Authentication(format!("the server's certificate is refused: {cause}")))
    }

    /// For a chain that `check_certificate` has passed.
    pub(crate) fn is_certificate_of(&self, chain: Chain, host: &str) -> bool {
        let names_host = || {
            let certificate = ParsedCertificate::try_from(chain?.first()?).ok()?;
            verify_server_name(&certificate, &ServerName::try_from(host).ok()?).ok()
        };
        self.settings().site_tls.is_some() && names_host().is_some()
    }

    fn read_authorities(&self, site: &SiteTls) -> Result<Arc<RootCertStore>, Error> {
        let mut authorities = RootCertStore::empty();
        if site.trusts_system {
            authorities.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let file = site.authority.clone().unwrap_or_else(|| self.settings().host_file(USUAL_AUTHORITY));
        if site.authority.is_some() || !site.trusts_system || file.exists() {
            for certificate in read_chain(&file).map_err(unusable(&file))? {
                authorities.add(certificate).map_err(|error| unusable(&file)(error.into()))?;
            }
        }
        Ok(authorities.into())
    }

    fn read_key(&self, file: &Path, chain: Vec<CertificateDer<'static>>) -> Result<Arc<ServerConfig>, Box<dyn Cause>> {
        let text = key_file::read_secret(file, self.daemon_users(), 1..=key_file::MAX_BYTES)?;
        Ok(tls::config_showing(chain, PrivateKeyDer::from_pem_slice(without_bom(&text))?)?)
    }
}

fn read_chain(file: &Path) -> Result<Vec<CertificateDer<'static>>, Box<dyn Cause>> {
    let text = std::fs::read(file)?;
    let chain: Vec<_> = CertificateDer::pem_slice_iter(without_bom(&text)).collect::<Result<_, _>>()?;
    if chain.is_empty() { Err("it holds no certificate in PEM".into()) } else { Ok(chain) }
}

fn verify(chain: &[CertificateDer], authorities: &RootCertStore) -> Result<(), Box<dyn Cause>> {
    let (own, issuers) = chain.split_first().ok_or("there is none")?;
    let algorithms = tls::provider().signature_verification_algorithms.all;
    if let Some(own) = VersionOne::parse(own) {
        return Ok(own.verify(authorities, algorithms)?);
    }
    let own = ParsedCertificate::try_from(own)?;
    Ok(verify_server_cert_signed_by_trust_anchor(&own, authorities, issuers, UnixTime::now(), algorithms)?)
}

fn unusable(file: &Path) -> impl Fn(Box<dyn Cause>) -> Error {
    move |cause| Error::Authentication(format!("TLSType=tls/s2n cannot use {}: {cause}", file.display()))
}
