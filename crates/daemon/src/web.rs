//! Sends records to a site's own servers, over HTTP or HTTPS.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// Of the body of a refusal.
const KEPT_BYTES: u64 = 1024;

/// It keeps its connections, and trusts the system's certificates.
static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds with only a C compiler")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&roots))
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder().tls_config(tls.build()).http_status_as_error(false).max_redirects(0).build().into()
});

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreachable(#[from] ureq::Error),
    #[error("the server answered {0}: {1:?}")]
    Refused(u16, String),
}

impl Error {
    /// Whether the fault is that of what was sent, so that sending it again will not help.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Refused(400 | 413 | 422, _))
    }
}

pub struct Post<'a> {
    /// It may hold a user and a password.
    pub url: &'a str,
    pub query: &'a [(&'static str, String)],
    pub login: Option<&'a (String, String)>,
    pub media_type: &'a str,
    pub time_limit: Duration,
}

impl Post<'_> {
    /// It blocks.
    pub fn send(&self, body: &[u8]) -> Result<(), Error> {
        let mut request = AGENT.post(self.url).content_type(self.media_type);
        if let Some((user, password)) = self.login {
            request =
                request.header("Authorization", format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))));
        }
        let request = request.query_pairs(self.query.iter().map(|(name, value)| (*name, value)));
        let mut response = request.config().timeout_global(Some(self.time_limit)).build().send(body)?;
        let mut answer = Vec::new();
        _ = std::io::copy(&mut std::io::Read::take(response.body_mut().as_reader(), KEPT_BYTES), &mut answer);
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(Error::Refused(status.as_u16(), String::from_utf8_lossy(answer.trim_ascii()).into())),
        }
    }
}
