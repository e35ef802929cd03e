//! `auth/slurm`: a proof is a uid, a gid and an HMAC by one of the cluster's shared keys.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use ring::hmac;
use sluice_config::Settings;
use sluice_model::{Gid, Identity, Timestamp, Uid};

use super::{Proof, jwks, key_file};
use crate::Error;

pub(super) const SHORTEST_KEY: usize = 16;

pub(super) struct Secret {
    key: hmac::Key,
    /// In seconds since 1970.
    expiry: Option<i64>,
}

impl Secret {
    pub fn new(bytes: &[u8], expiry: Option<i64>) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, bytes), expiry }
    }

    fn is_current(&self) -> bool {
        self.expiry.is_none_or(|expiry| Timestamp::now().seconds() < expiry)
    }
}

#[derive(Clone, Default)]
struct Origin {
    single: PathBuf,
    /// It comes first, if it can be opened.
    set: Option<PathBuf>,
    /// Only a set that nobody named may be missing.
    is_set_named: bool,
    owners: Vec<Uid>,
}

impl Origin {
    fn new(settings: &Settings, owners: &[Uid]) -> Self {
        let named = |given: &Option<PathBuf>, variable| given.clone().or(std::env::var_os(variable).map(PathBuf::from));
        let single = named(&settings.key_files.single, "SLURM_SACK_KEY");
        let usual_set = single.is_none().then(|| settings.host_file("slurm.jwks"));
        let named_set = named(&settings.key_files.set, "SLURM_SACK_JWKS");
        Self {
            is_set_named: named_set.is_some(),
            single: single.unwrap_or_else(|| settings.host_file("slurm.key")),
            set: named_set.or(usual_set),
            owners: owners.into(),
        }
    }

    fn read(&self) -> Result<Vec<Secret>, Error> {
        // With neither to be had, the complaint is about the one that the site uses.
        let set = self
            .set
            .as_ref()
            .filter(|set| self.is_set_named || File::open(set).is_ok() || (set.exists() && !self.single.exists()));
        let path = set.unwrap_or(&self.single);
        let read = || -> Result<_, Box<dyn std::error::Error>> {
            let bytes = key_file::read_secret(path, &self.owners, SHORTEST_KEY..=key_file::MAX_BYTES)?;
            let secrets = if set.is_some() { jwks::parse(&bytes)? } else { vec![Secret::new(&bytes, None)] };
            if secrets.iter().any(Secret::is_current) {
                Ok(secrets)
            } else {
                Err("all of its keys have expired".into())
            }
        };
        read().map_err(|cause| Error::Authentication(format!("auth/slurm cannot use {}: {cause}", path.display())))
    }
}

/// Clones share the keys.
#[derive(Clone)]
pub(crate) struct Key {
    /// The first that has not expired makes proofs.
    secrets: Arc<RwLock<Vec<Secret>>>,
    origin: Arc<Origin>,
}

impl Key {
    /// The file must belong to root or one of `owners`.
    pub fn load(settings: &Settings, owners: &[Uid]) -> Result<Self, Error> {
        let origin = Origin::new(settings, owners);
        Ok(Self::holding(origin.read()?, origin))
    }

    fn holding(secrets: Vec<Secret>, origin: Origin) -> Self {
        Self { secrets: Arc::new(RwLock::new(secrets)), origin: origin.into() }
    }

    /// After a failure, the keys in use stay.
    pub fn reload(&self) -> Result<(), Error> {
        // A daemon that read the set while it was root must not go back to the key that the set replaced.
        if let Some(set) = &self.origin.set
            && set.exists()
            && let Err(cause) = File::open(set)
        {
            return Err(Error::Authentication(format!("auth/slurm cannot use {}: {cause}", set.display())));
        }
        let secrets = self.origin.read()?;
        *self.secrets.write().unwrap_or_else(PoisonError::into_inner) = secrets;
        Ok(())
    }

    pub fn prove(&self, who: Identity, statement: &[u8]) -> Result<Proof, Error> {
        let secrets = self.secrets.read().unwrap_or_else(PoisonError::into_inner);
        let secret = secrets.iter().find(|secret| secret.is_current());
        let secret = secret.ok_or_else(|| Error::Authentication("all keys of slurm.jwks have expired".into()))?;
        let ids = [who.uid.0.to_be_bytes(), who.gid.0.to_be_bytes()].concat();
        let tag = hmac::sign(&secret.key, &[statement, &ids].concat());
        Ok(Proof([&ids, tag.as_ref()].concat()))
    }

    pub fn verify(&self, statement: &[u8], proof: &Proof) -> Result<Identity, Error> {
        let secrets = self.secrets.read().unwrap_or_else(PoisonError::into_inner);
        let verified = || {
            let (uid, rest) = proof.0.split_first_chunk()?;
            let (gid, tag) = rest.split_first_chunk()?;
            let message = [statement, uid, gid].concat();
            secrets.iter().find(|secret| secret.is_current() && hmac::verify(&secret.key, &message, tag).is_ok())?;
            Some(Identity { uid: Uid(u32::from_be_bytes(*uid)), gid: Gid(u32::from_be_bytes(*gid)) })
        };
        verified().ok_or_else(|| {
            let cause = "the proof does not match, or its key has expired; is slurm.key the same on both machines?";
            Error::Authentication(cause.into())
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
        let key = |byte| Key::holding(vec![Secret::new(&[byte; 32], None)], Origin::default());
        let who = Identity { uid: Uid(7), gid: Gid(8) };
        let statement = Role::Client.statement(Binding([1; 32]));
        let mut proof = key(1).prove(who, &statement).unwrap();
        assert_eq!(key(1).verify(&statement, &proof).unwrap(), who);

        assert!(key(2).verify(&statement, &proof).is_err());
        assert!(key(1).verify(&Role::Server.statement(Binding([1; 32])), &proof).is_err());
        assert!(key(1).verify(&Role::Client.statement(Binding([2; 32])), &proof).is_err());
        assert!(key(1).verify(&statement, &Proof(vec![])).is_err());
        proof.0[3] = 0;
        assert!(key(1).verify(&statement, &proof).is_err());
    }
}
