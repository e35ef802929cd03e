//! `auth/slurm`: a proof is a uid, a gid and an HMAC by the cluster's shared key.

use std::path::{Path, PathBuf};

use ring::hmac;
use sluice_config::Settings;
use sluice_model::{Gid, Identity, Uid};

use super::{Proof, key_file};
use crate::Error;

const KEY_BYTES: std::ops::RangeInclusive<usize> = 16..=key_file::MAX_BYTES;

#[derive(Clone)]
pub(crate) struct Key(hmac::Key);

impl Key {
    /// The file must belong to root or one of `owners`.
    pub fn load(settings: &Settings, owners: &[Uid]) -> Result<Self, Error> {
        let path = std::env::var_os("SLURM_SACK_KEY").map_or_else(|| settings.beside("slurm.key"), PathBuf::from);
        Self::read(&path, owners).map_err(|cause| {
            let jwks = !path.exists() && settings.beside("slurm.jwks").exists();
            let hint = if jwks { "; slurm.jwks is not supported yet" } else { "" };
            Error::Authentication(format!("auth/slurm cannot use {}: {cause}{hint}", path.display()))
        })
    }

    fn read(path: &Path, owners: &[Uid]) -> Result<Self, Box<dyn std::error::Error>> {
        let secret = key_file::read_secret(path, owners, KEY_BYTES)?;
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &secret)))
    }

    pub fn prove(&self, who: Identity, statement: &[u8]) -> Proof {
        let ids = [who.uid.0.to_be_bytes(), who.gid.0.to_be_bytes()].concat();
        let tag = hmac::sign(&self.0, &[statement, &ids].concat());
        Proof([&ids, tag.as_ref()].concat())
    }

    pub fn verify(&self, statement: &[u8], proof: &Proof) -> Result<Identity, Error> {
        let verified = || {
            let (uid, rest) = proof.0.split_first_chunk()?;
            let (gid, tag) = rest.split_first_chunk()?;
            hmac::verify(&self.0, &[statement, uid, gid].concat(), tag).ok()?;
            Some(Identity { uid: Uid(u32::from_be_bytes(*uid)), gid: Gid(u32::from_be_bytes(*gid)) })
        };
        verified().ok_or_else(|| {
            Error::Authentication("the proof does not match; is slurm.key the same on both machines?".into())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auth::Role;
    use crate::tls::Binding;

    #[test]
    fn a_proof_holds_for_one_key_role_session_and_user() {
        let key = |byte| Key(hmac::Key::new(hmac::HMAC_SHA256, &[byte; 32]));
        let who = Identity { uid: Uid(7), gid: Gid(8) };
        let statement = Role::Client.statement(Binding([1; 32]));
        let mut proof = key(1).prove(who, &statement);
        assert_eq!(key(1).verify(&statement, &proof).unwrap(), who);

        assert!(key(2).verify(&statement, &proof).is_err());
        assert!(key(1).verify(&Role::Server.statement(Binding([1; 32])), &proof).is_err());
        assert!(key(1).verify(&Role::Client.statement(Binding([2; 32])), &proof).is_err());
        assert!(key(1).verify(&statement, &Proof(vec![])).is_err());
        proof.0[3] = 0;
        assert!(key(1).verify(&statement, &proof).is_err());
    }
}
