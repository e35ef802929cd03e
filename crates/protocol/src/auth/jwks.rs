//! `slurm.jwks`: several keys of `auth/slurm`, so that one can replace another while the cluster runs.

use std::collections::HashSet;
use std::error::Error;

use jsonwebtoken::DecodingKey;
use serde_json::Value;

use super::key::{SHORTEST_KEY, Secret};
use sluice_model::grammar::without_bom;

/// A proof is checked against each.
const MAX_KEYS: usize = 256;

/// The default first, and the others in the file's order. An error quotes no key.
pub(super) fn parse(text: &[u8]) -> Result<Vec<Secret>, Box<dyn Error>> {
    let set: Value = serde_json::from_slice(without_bom(text))?;
    let keys = set["keys"].as_array().filter(|keys| (1..=MAX_KEYS).contains(&keys.len()));
    let keys = keys.ok_or_else(|| format!("it must have a list of 1 to {MAX_KEYS} \"keys\""))?;
    let (mut secrets, mut ids, mut has_default) = (Vec::new(), HashSet::new(), false);
    for (place, key) in keys.iter().enumerate() {
        let fault = |cause: &str| format!("key {} {cause}", place + 1);
        if !key["kid"].as_str().is_some_and(|id| ids.insert(id)) {
            return Err(fault("needs a \"kid\" of its own").into());
        }
        let secret = secret(key).map_err(|cause| fault(&cause))?;
        match key.get("use") {
            None => secrets.push(secret),
            Some(usage) if !is(usage, "default") => return Err(fault("has another \"use\" than \"default\"").into()),
            Some(_) if has_default => return Err(fault("is a second default").into()),
            Some(_) => {
                has_default = true;
                secrets.insert(0, secret);
            }
        }
    }
    Ok(secrets)
}

fn is(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|given| given.eq_ignore_ascii_case(word))
}

fn secret(key: &Value) -> Result<Secret, String> {
    if !is(&key["alg"], "HS256") || !is(&key["kty"], "oct") {
        return Err("needs \"alg\": \"HS256\" and \"kty\": \"oct\"".into());
    }
    let expiry = key.get("exp").map(|time| time.as_i64().ok_or("needs a whole number of seconds as its \"exp\""));
    let bytes = key["k"].as_str().and_then(decode).filter(|bytes| bytes.len() >= SHORTEST_KEY);
    let bytes = bytes.ok_or_else(|| format!("needs a \"k\" of at least {SHORTEST_KEY} bytes in Base64"))?;
    Ok(Secret::new(&bytes, expiry.transpose()?))
}

/// Either alphabet, with or without padding.
fn decode(text: &str) -> Option<Vec<u8>> {
    let mut digits = text.replace('-', "+").replace('_', "/").replace(|c: char| c == '=' || c.is_whitespace(), "");
    digits += &"=".repeat(digits.len().next_multiple_of(4) - digits.len());
    Some(DecodingKey::from_base64_secret(&digits).ok()?.try_get_as_bytes().ok()?.into())
}
