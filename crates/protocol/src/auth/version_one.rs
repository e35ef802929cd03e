//! X.509 certificates of version 1. `rustls` does not read them, but they are what the commands in Slurm's guide make
//! with OpenSSL 3.0. One has no extensions, so it names no host, and it counts only if an authority signed it directly.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use rustls::RootCertStore;
use rustls::pki_types::{SignatureVerificationAlgorithm, TrustAnchor};

const INTEGER: u8 = 0x02;
const BIT_STRING: u8 = 0x03;
const UTC_TIME: u8 = 0x17;
const GENERALIZED_TIME: u8 = 0x18;
const SEQUENCE: u8 = 0x30;

pub(crate) struct VersionOne<'a> {
    signed_part: &'a [u8],
    algorithm: &'a [u8],
    signature: &'a [u8],
    issuer: &'a [u8],
    not_before: Timestamp,
    not_after: Timestamp,
    /// A whole `SubjectPublicKeyInfo`.
    pub public_key: &'a [u8],
}

impl<'a> VersionOne<'a> {
    /// `None` for anything else, such as a certificate of a later version.
    pub fn parse(der: &'a [u8]) -> Option<Self> {
        let mut outer = Der(Der(der).content(SEQUENCE)?);
        let (signed_part, fields) = outer.next(SEQUENCE)?;
        let (algorithm, signature) = (outer.content(SEQUENCE)?, outer.bits()?);
        let mut fields = Der(fields);
        let _serial = fields.content(INTEGER)?;
        let (signed_algorithm, issuer) = (fields.content(SEQUENCE)?, fields.content(SEQUENCE)?);
        let mut validity = Der(fields.content(SEQUENCE)?);
        let (not_before, not_after) = (validity.time()?, validity.time()?);
        let _subject = fields.content(SEQUENCE)?;
        let (public_key, _) = fields.next(SEQUENCE)?;
        let this = Self { signed_part, algorithm, signature, issuer, not_before, not_after, public_key };
        (fields.0.is_empty() && signed_algorithm == algorithm).then_some(this)
    }

    pub(super) fn verify(
        &self,
        authorities: &RootCertStore,
        algorithms: &[&dyn SignatureVerificationAlgorithm],
    ) -> Result<(), String> {
        if !(self.not_before..=self.not_after).contains(&Timestamp::now()) {
            return Err(format!("it is valid only from {} to {}", self.not_before, self.not_after));
        }
        if authorities.roots.iter().any(|authority| self.check_signature(authority, algorithms).is_some()) {
            return Ok(());
        }
        Err("it is of X.509 version 1, and no trusted authority has signed it directly".into())
    }

    fn check_signature(&self, by: &TrustAnchor, algorithms: &[&dyn SignatureVerificationAlgorithm]) -> Option<()> {
        if *by.subject != *self.issuer || by.name_constraints.is_some() {
            return None;
        }
        let mut key = Der(&by.subject_public_key_info);
        let (kind, key) = (key.content(SEQUENCE)?, key.bits()?);
        let mut fitting = algorithms
            .iter()
            .filter(|it| *it.public_key_alg_id() == *kind && *it.signature_alg_id() == *self.algorithm);
        fitting.find_map(|it| it.verify_signature(key, self.signed_part, self.signature).ok())
    }
}

/// The elements that are still to be read.
struct Der<'a>(&'a [u8]);

impl<'a> Der<'a> {
    /// The whole element, and its content. None is longer than 65,535 bytes.
    fn next(&mut self, tag: u8) -> Option<(&'a [u8], &'a [u8])> {
        let (header, length) = match *self.0.strip_prefix(&[tag])? {
            [length @ 0..=0x7f, ..] => (2, usize::from(length)),
            [0x81, length, ..] => (3, usize::from(length)),
            [0x82, high, low, ..] => (4, usize::from(u16::from_be_bytes([high, low]))),
            _ => return None,
        };
        let (whole, rest) = self.0.split_at_checked(header + length)?;
        self.0 = rest;
        Some((whole, whole.get(header..)?))
    }

    fn content(&mut self, tag: u8) -> Option<&'a [u8]> {
        Some(self.next(tag)?.1)
    }

    /// Whole bytes only.
    fn bits(&mut self) -> Option<&'a [u8]> {
        self.content(BIT_STRING)?.strip_prefix(&[0])
    }

    fn time(&mut self) -> Option<Timestamp> {
        let digits = match self.content(UTC_TIME) {
            // RFC 5280 puts a year of two digits between 1950 and 2049.
            Some(short) => [if *short.first()? < b'5' { &b"20"[..] } else { &b"19"[..] }, short].concat(),
            None => self.content(GENERALIZED_TIME)?.into(),
        };
        Offset::UTC.to_timestamp(DateTime::strptime("%Y%m%d%H%M%SZ", digits).ok()?).ok()
    }
}
