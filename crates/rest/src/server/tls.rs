//! HTTPS, with the site's certificate.

use std::path::Path;

use rustls::ServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sluice_config::Settings;
use tokio_rustls::TlsAcceptor;

use super::Fatal;

const DEFAULT_CERTIFICATE: &str = "restd_cert.pem";
const DEFAULT_KEY: &str = "restd_cert_key.pem";

/// `None` if the site has no certificate.
pub fn acceptor(settings: &Settings) -> Result<Option<TlsAcceptor>, Fatal> {
    let beside = Some(settings.host_file(DEFAULT_CERTIFICATE)).filter(|file| file.exists());
    let Some(certificate) = settings.restd_certificate.clone().or(beside) else { return Ok(None) };
    let key = settings.restd_key.clone().unwrap_or_else(|| settings.host_file(DEFAULT_KEY));
    let unreadable = |file: &Path, error: pem::Error| format!("cannot read {}: {error}", file.display());
    let chain = CertificateDer::pem_file_iter(&certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|error| unreadable(&certificate, error))?;
    let secret = PrivateKeyDer::from_pem_file(&key).map_err(|error| unreadable(&key, error))?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds with only a C compiler")]
    let provider = rustls::crypto::ring::default_provider();
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, secret)
        .map_err(|error| format!("cannot use {} with {}: {error}", certificate.display(), key.display()))?;
    Ok(Some(std::sync::Arc::new(config).into()))
}
