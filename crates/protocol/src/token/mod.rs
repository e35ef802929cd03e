//! `auth/jwt`: the controller and `slurmdbd` check tokens themselves, so whoever passes one on needs no key.

mod asker;
mod keyring;
mod names;
mod provider;

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use sluice_config::{Settings, TokenSettings};
use sluice_model::message::{Token, TokenRequest};
use sluice_model::{Cause, Identity, Refusal, Timestamp, Uid, User};

pub use self::asker::Asker;
use self::keyring::Keyring;
use self::names::Names;
use crate::Error;
use crate::auth::key_file;
use crate::tls::ServerKey;

/// Of a token and its user name together, in bytes.
pub(crate) const MAX_TOKEN: usize = 32 << 10;
/// In seconds.
const DEFAULT_LIFESPAN: u32 = 1800;
/// As long as the hash, which RFC 7518 asks for. Slurm takes shorter ones, so they only earn a warning.
const SOUND_SECRET_BYTES: usize = 32;
/// How far an issuer's clock may be ahead.
const CLOCK_SKEW: Duration = Duration::from_secs(60);
/// A token with this claim is good only for what the dashboard asks.
const DASHBOARD_CLAIM: &str = "sluice_dashboard";

/// `SLURM_JWT`. Even an empty one counts, so that a script that failed to get a token does not go on as its own user.
pub(crate) fn from_environment() -> Option<Token> {
    std::env::var_os("SLURM_JWT").map(|jwt| Token { jwt: jwt.to_string_lossy().trim().into(), user: None })
}

pub(crate) fn check_size(token: &Token) -> Result<(), String> {
    let size = token.jwt.len() + token.user.as_ref().map_or(0, |name| name.len());
    if size <= MAX_TOKEN { Ok(()) } else { Err(format!("the token is longer than {MAX_TOKEN} bytes")) }
}

/// What a daemon needs to check tokens and to make them.
pub struct Tokens {
    settings: TokenSettings,
    slurm_uid: Uid,
    keyring: Keyring,
    names: Names,
    pub(crate) server_key: Option<ServerKey>,
}

/// What a good token stands for.
#[derive(Clone, Copy)]
struct Bearer {
    identity: Identity,
    expiry: Timestamp,
    is_for_dashboard: bool,
}

impl Bearer {
    fn identity_now(self) -> Result<Identity, String> {
        if Timestamp::now() < self.expiry { Ok(self.identity) } else { Err("the token has expired".into()) }
    }
}

impl Tokens {
    /// Reads the keys, if the site has `auth/jwt`.
    pub fn configured(settings: &Settings) -> Result<Option<Self>, Error> {
        settings.tokens.are_accepted.then(|| Self::load(settings)).transpose()
    }

    pub(crate) fn load(settings: &Settings) -> Result<Self, Error> {
        let slurm_uid = settings.slurm_uid().map_err(|error| Error::Authentication(error.to_string()))?;
        let (settings, owners, mut keyring) = (settings.tokens.clone(), [slurm_uid], Keyring::new());
        if let Some(path) = &settings.secret_key {
            let secret = key_file::read_secret(path, &owners, 1..=key_file::MAX_BYTES).map_err(unusable(path))?;
            if secret.len() < SOUND_SECRET_BYTES {
                tracing::warn!("{} can be guessed: give it {SOUND_SECRET_BYTES} random bytes", path.display());
            }
            keyring.set_secret(&secret).map_err(unusable(path))?;
        }
        if let Some(path) = &settings.public_keys {
            key_file::read_public(path, &owners).and_then(|jwks| keyring.set_public(&jwks)).map_err(unusable(path))?;
        } else if settings.secret_key.is_none() {
            return Err(Error::Authentication("auth/jwt needs jwt_key or jwks in AuthAltParameters".into()));
        }
        let server_key = settings.server_key.as_deref().map(|path| load_server_key(path, slurm_uid)).transpose()?;
        Ok(Self { settings, slurm_uid, keyring, names: Names::default(), server_key })
    }

    /// `scontrol token`. The user need not exist yet.
    pub async fn issue(&self, asker: &User, request: &TokenRequest) -> Result<Token, Refusal> {
        self.issue_with(asker, request, json!({})).await
    }

    pub async fn issue_for_dashboard(&self, asker: &User, lifespan: u32) -> Result<Token, Refusal> {
        let request = TokenRequest { user: None, lifespan: Some(lifespan) };
        self.issue_with(asker, &request, json!({ DASHBOARD_CLAIM: true })).await
    }

    async fn issue_with(&self, asker: &User, request: &TokenRequest, mut claims: Value) -> Result<Token, Refusal> {
        let (user, most) =
            (request.user.as_ref().unwrap_or(&asker.name), self.settings.max_lifespan.unwrap_or(u32::MAX));
        let lifespan = request.lifespan.unwrap_or(DEFAULT_LIFESPAN.min(most));
        if !self.acts_for_others(asker.uid) {
            if !self.settings.users_may_create {
                return Err(Cause::AccessDenied.into());
            } else if *user != asker.name || !self.is_name_of(user, asker.uid).await {
                return Err(Cause::InvalidUser.into());
            } else if lifespan > most {
                return Err(Cause::InvalidTimeLimit.into());
            }
        }
        let now = Timestamp::now().seconds();
        claims["exp"] = json!(now + i64::from(lifespan));
        claims["iat"] = json!(now);
        claims["sun"] = json!(user.as_str());
        let jwt = self.keyring.sign(&claims).ok_or_else(|| {
            Cause::NotSupported.because("with jwks, tokens are made only if AuthAltParameters also names a jwt_key")
        })?;
        Ok(Token { jwt, user: None })
    }

    async fn verify(&self, token: &Token) -> Result<Bearer, String> {
        check_size(token)?;
        let claims = self.keyring.verify(&token.jwt)?;
        let expiry = time_claim(&claims, "exp")?.ok_or("the token has no exp claim")?;
        if time_claim(&claims, "nbf")?.is_some_and(|start| start > Timestamp::now() + CLOCK_SKEW) {
            return Err("the token is not valid yet".into());
        }
        let mut fields = self.settings.user_claim.as_deref().into_iter().chain(["sun", "username"]);
        let holder = fields.find_map(|field| claims.get(field)).and_then(Value::as_str);
        let holder = holder.ok_or("the token names no user in sun, username or the userclaimfield")?;
        let is_for_dashboard = claims.get(DASHBOARD_CLAIM).is_some();
        let own = Bearer { identity: self.names.identity_of(holder).await?, expiry, is_for_dashboard };
        // An expired token may not find out which users exist.
        let uid = own.identity_now()?.uid;
        match token.user.as_ref().map(|name| name.as_str()).filter(|name| *name != holder) {
            None => Ok(own),
            Some(name) if self.acts_for_others(uid) && !is_for_dashboard => {
                Ok(Bearer { identity: self.names.identity_of(name).await?, ..own })
            }
            Some(_) => Err("only a token of root or SlurmUser may act for another user".into()),
        }
    }

    /// A user who has no name goes by a number, which may be the name of another.
    async fn is_name_of(&self, name: &str, uid: Uid) -> bool {
        self.names.identity_of(name).await.is_ok_and(|named| named.uid == uid)
    }

    fn acts_for_others(&self, uid: Uid) -> bool {
        uid == Uid::ROOT || uid == self.slurm_uid
    }
}

/// What clients that have only a token know the holder of this `server_key` by.
pub fn server_pin(path: &Path) -> Result<String, Error> {
    let owner = std::fs::metadata(path).map_or(Uid::ROOT, |file| Uid(std::os::unix::fs::MetadataExt::uid(&file)));
    load_server_key(path, owner)?.pin()
}

fn load_server_key(path: &Path, owner: Uid) -> Result<ServerKey, Error> {
    let secret = key_file::read_secret(path, &[owner], SOUND_SECRET_BYTES..=key_file::MAX_BYTES);
    Ok(ServerKey::from_secret(&secret.map_err(unusable(path))?))
}

fn unusable(path: &Path) -> impl Fn(Box<dyn std::error::Error>) -> Error {
    move |cause| Error::Authentication(format!("auth/jwt cannot use {}: {cause}", path.display()))
}

fn time_claim(claims: &Value, name: &str) -> Result<Option<Timestamp>, String> {
    let seconds = |claim: &Value| claim.as_f64().ok_or_else(|| format!("the token's {name} claim is not a number"));
    claims.get(name).map(|claim| Ok(Timestamp::from_seconds(seconds(claim)? as i64))).transpose()
}
