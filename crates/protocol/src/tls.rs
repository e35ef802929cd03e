//! TLS 1.3 with a throw-away certificate.
//!
//! The certificate proves nothing. Each end proves who it is over the session's [`Binding`], and a party in the
//! middle has two sessions with different bindings, so it can pass on neither proof.
//!
//! A client that has only a token can check no such proof. For it, the certificate has a lasting [`ServerKey`].
//! A site's own certificates are checked after the handshake, in `auth::certificates`.

use std::io;
use std::sync::Arc;

use minicbor::{Decode, Encode};
use ring::digest::{Digest, SHA256, digest};
use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::TLS13;
use rustls::{ClientConfig, ConnectionCommon, DigitallySignedStruct, ServerConfig, SignatureScheme};

use crate::Error;
use crate::auth::version_one::VersionOne;

/// A value that only the two ends of one TLS session share (RFC 9266).
#[derive(Clone, Copy, Encode, Decode)]
#[cbor(transparent)]
pub(crate) struct Binding(#[cbor(n(0), with = "minicbor::bytes")] pub [u8; 32]);

impl Binding {
    pub fn of<Side>(session: &ConnectionCommon<Side>) -> Result<Self, Error> {
        Ok(Self(session.export_keying_material([0; 32], b"EXPORTER-Channel-Binding", None)?))
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds with only a C compiler")]
pub(crate) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The seed of an Ed25519 key.
pub(crate) struct ServerKey(Digest);

impl ServerKey {
    /// What comes before the seed in PKCS #8 (RFC 8410).
    const PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

    pub fn from_secret(secret: &[u8]) -> Self {
        Self(digest(&SHA256, &[&b"sluice server key"[..], secret].concat()))
    }

    pub fn throw_away() -> Self {
        Self::from_secret(&crate::GrantSigner::random_seed())
    }

    pub fn pin(&self) -> Result<String, Error> {
        pin_of(&self.certify()?.0)
    }

    fn certify(&self) -> Result<(CertificateDer<'static>, PrivatePkcs8KeyDer<'static>), Error> {
        let private = PrivatePkcs8KeyDer::from([Self::PKCS8_PREFIX, self.0.as_ref()].concat());
        let certificate = rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&private, &rcgen::PKCS_ED25519)
            .and_then(|key| rcgen::CertificateParams::default().self_signed(&key))
            .map_err(io::Error::other)?;
        Ok((certificate.der().clone(), private))
    }
}

/// The SHA-256 of the certificate's public key, which the handshake proves that the server holds.
pub(crate) fn pin_of(certificate: &CertificateDer) -> Result<String, Error> {
    let public_key = ParsedCertificate::try_from(certificate)?.subject_public_key_info();
    Ok(digest(&SHA256, public_key.as_ref()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}

pub(crate) fn server_config(key: &ServerKey) -> Result<Arc<ServerConfig>, Error> {
    let (certificate, private) = key.certify()?;
    config_showing(vec![certificate], private.into())
}

pub(crate) fn config_showing(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<Arc<ServerConfig>, Error> {
    let provider = provider();
    let certified = CertifiedKey::new(chain, provider.key_provider.load_private_key(key)?);
    match VersionOne::parse(certified.end_entity_cert()?) {
        Some(own) if certified.key.public_key().is_some_and(|key| *key == *own.public_key) => {}
        Some(_) => return Err(rustls::Error::from(rustls::InconsistentKeys::KeyMismatch).into()),
        None => certified.keys_match()?,
    }
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[&TLS13])?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(certified)));
    config.send_tls13_tickets = 0;
    Ok(config.into())
}

pub(crate) fn client_config() -> Result<Arc<ClientConfig>, Error> {
    let provider = provider();
    let verifier = Arc::new(AnyCertificate(provider.signature_verification_algorithms));
    let mut config = ClientConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[&TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    config.resumption = Resumption::disabled();
    Ok(config.into())
}

#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(rustls::PeerIncompatible::Tls12NotOffered.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match VersionOne::parse(certificate) {
            Some(own) => verify_tls13_signature_with_raw_key(message, &own.public_key.into(), signature, &self.0),
            None => verify_tls13_signature(message, certificate, signature, &self.0),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
