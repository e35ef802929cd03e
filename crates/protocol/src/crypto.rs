//! Random keys, content hashes, and the signature that lets a node trust a grant that `srun` brings it.

use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use sluice_model::Nonce;
use sluice_model::message::{Grant, SignedGrant};

use crate::Error;

fn random<const N: usize>() -> [u8; N] {
    ring::rand::generate(&SystemRandom::new()).expect("getrandom(2) does not fail on a valid buffer").expose()
}

pub fn random_nonce() -> Nonce {
    Nonce(random())
}

/// Half a SHA-256 of the value's encoding.
pub(crate) fn short_hash(value: &impl minicbor::Encode<()>) -> Result<[u8; 16], Error> {
    Ok(key_from_text(&minicbor::to_vec(value).map_err(|error| Error::Malformed(error.to_string()))?).0)
}

/// The key that a user's own text stands for, as in an `Idempotency-Key` header.
pub fn key_from_text(text: &[u8]) -> Nonce {
    let hash = digest(&SHA256, text);
    Nonce(std::array::from_fn(|index| hash.as_ref()[index]))
}

/// The controller's Ed25519 key.
pub struct GrantSigner(Ed25519KeyPair);

impl GrantSigner {
    /// A secret to store, so that grants stay good through a restart.
    pub fn random_seed() -> [u8; 32] {
        random()
    }

    pub fn new(seed: &[u8; 32]) -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed"))
    }

    pub fn public_key(&self) -> &[u8] {
        self.0.public_key().as_ref()
    }

    pub fn sign(&self, grant: &Grant) -> Result<SignedGrant, Error> {
        let grant = minicbor::to_vec(grant).map_err(|error| Error::Malformed(error.to_string()))?;
        Ok(SignedGrant { signature: self.0.sign(&grant).as_ref().into(), grant })
    }
}

/// The grant, if the holder of `public_key` signed it. The caller still has to check who presents it.
pub fn check_grant(public_key: &[u8], signed: &SignedGrant) -> Result<Grant, Error> {
    UnparsedPublicKey::new(&ED25519, public_key)
        .verify(&signed.grant, &signed.signature)
        .map_err(|_| Error::Authentication("Invalid job credential".into()))?;
    minicbor::decode(&signed.grant).map_err(|error| Error::Malformed(error.to_string()))
}

#[cfg(test)]
mod tests {
    use sluice_model::{Gid, JobId, RunId, StepId, StepLayout, StepNumber, Uid, User};

    use super::*;

    #[test]
    fn a_grant_holds_only_unchanged_and_under_its_own_key() {
        let user = User { uid: Uid(1), gid: Gid(1), name: "a".into(), group_name: "a".into(), groups: vec![] };
        let grant = Grant {
            step: StepId { run: RunId { job: JobId(1), serial: 1 }, number: StepNumber::Numbered(0) },
            user: user.into(),
            layout: StepLayout { nodes: vec![], cpus_per_task: 1, distribution: Default::default() }.into(),
        };
        let signer = GrantSigner::new(&[1; 32]);
        let mut signed = signer.sign(&grant).unwrap();
        assert_eq!(check_grant(signer.public_key(), &signed).unwrap(), grant);
        assert!(check_grant(GrantSigner::new(&[2; 32]).public_key(), &signed).is_err());
        signed.grant[1] ^= 1;
        assert!(check_grant(signer.public_key(), &signed).is_err());
    }
}
