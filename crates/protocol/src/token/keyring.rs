//! The keys that tokens are signed with. Each serves one algorithm, whatever a token's header says.

use std::error::Error;
use std::ops::RangeInclusive;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, DecodingKeyKind, EncodingKey, Header, Validation};
use serde_json::Value;

use super::provider;
use sluice_model::grammar::without_bom;

/// 2,048 to 8,192 bits.
const MODULUS_BYTES: RangeInclusive<usize> = 256..=1024;

pub(super) struct Keyring {
    secret: Option<(EncodingKey, DecodingKey)>,
    /// With their `kid`.
    public: Vec<(Option<String>, DecodingKey)>,
}

impl Keyring {
    pub fn new() -> Self {
        provider::install();
        Self { secret: None, public: Vec::new() }
    }

    pub fn set_secret(&mut self, secret: &[u8]) -> Result<(), Box<dyn Error>> {
        self.secret = Some((EncodingKey::from_secret(secret)?, DecodingKey::from_secret(secret)?));
        Ok(())
    }

    /// Takes the keys of a JWKS that sign with RS256, and passes over the others.
    pub fn set_public(&mut self, jwks: &[u8]) -> Result<(), Box<dyn Error>> {
        let set: Value = serde_json::from_slice(without_bom(jwks))?;
        for (place, key) in set["keys"].as_array().ok_or("it has no list of \"keys\"")?.iter().enumerate() {
            let is_or_lacks = |field, value: &str| key.get(field).is_none_or(|given: &Value| given == value);
            if key["kty"] != "RSA" || !is_or_lacks("alg", "RS256") || !is_or_lacks("use", "sig") {
                continue;
            }
            match rsa_key(key) {
                Some(public) => self.public.push((key["kid"].as_str().map(String::from), public)),
                None => tracing::warn!("key {} of the jwks file has no n and e of 2048 to 8192 bits", place + 1),
            }
        }
        if self.public.is_empty() { Err("it has no RS256 key of 2048 to 8192 bits".into()) } else { Ok(()) }
    }

    /// `None` without a secret key.
    pub fn sign(&self, claims: &Value) -> Option<String> {
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &self.secret.as_ref()?.0).ok()
    }

    /// The claims of a token that one of the keys has signed. The error quotes nothing of the token.
    pub fn verify(&self, jwt: &str) -> Result<Value, &'static str> {
        const UNREADABLE: &str = "the token is not a JWT signed with HS256 or RS256";
        let header = jsonwebtoken::decode_header(jwt).map_err(|_| UNREADABLE)?;
        let key = match header.alg {
            Algorithm::HS256 => self.secret.as_ref().map(|(_, key)| key).ok_or("there is no jwt_key for HS256 tokens"),
            Algorithm::RS256 => (self.public.iter().find(|(id, _)| *id == header.kid).map(|(_, key)| key))
                .ok_or("no RS256 key in a jwks file has the token's kid"),
            _ => Err(UNREADABLE),
        };
        let mut only_signature = Validation::new(header.alg);
        only_signature.required_spec_claims.clear();
        (only_signature.validate_exp, only_signature.validate_aud) = (false, false);
        match jsonwebtoken::decode(jwt, key?, &only_signature) {
            Ok(token) => Ok(token.claims),
            Err(error) if matches!(error.kind(), ErrorKind::InvalidSignature) => Err("the token's signature is wrong"),
            Err(_) => Err(UNREADABLE),
        }
    }
}

fn rsa_key(jwk: &Value) -> Option<DecodingKey> {
    let number = |field: &str| jwk[field].as_str().map(|digits| digits.trim_end_matches('='));
    let key = DecodingKey::from_rsa_components(number("n")?, number("e")?).ok()?;
    let DecodingKeyKind::RsaModulusExponent { n, .. } = key.kind() else { return None };
    MODULUS_BYTES.contains(&provider::significant(n).len()).then_some(key)
}
