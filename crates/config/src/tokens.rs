//! `AuthAltTypes` and `AuthAltParameters`.

use std::path::{Path, PathBuf};

use crate::given::Given;
use crate::keys::ClusterKey::{self, AuthAltParameters, AuthAltTypes};
use crate::report::Report;
use crate::resolve::option_number;

const DEFAULT_KEY: &str = "jwt_hs256.key";
/// A SHA-256 in hexadecimal.
const PIN_DIGITS: usize = 64;

#[derive(Clone, Debug)]
pub struct TokenSettings {
    /// Whether the daemons take tokens.
    pub are_accepted: bool,
    /// For HS256.
    pub secret_key: Option<PathBuf>,
    /// A JWKS file, for RS256.
    pub public_keys: Option<PathBuf>,
    /// The claim that names the user, before `sun` and `username`.
    pub user_claim: Option<String>,
    pub users_may_create: bool,
    /// In seconds.
    pub max_lifespan: Option<u32>,
    /// The secret by which the daemons are known to clients that have only a token.
    pub server_key: Option<PathBuf>,
    /// What such a client knows them by, in lower case. Any one of them will do.
    pub server_pins: Vec<String>,
}

impl TokenSettings {
    pub(crate) fn new(keys: &Given<ClusterKey>, state_folder: &Path, report: &mut Report) -> Self {
        let text = |option| keys.option(AuthAltParameters, option).filter(|value| !value.is_empty());
        let path = |option| text(option).map(PathBuf::from);
        let default_key = || text("jwks").is_none().then(|| state_folder.join(DEFAULT_KEY));
        let server_pins: Vec<_> =
            text("server_pin").into_iter().flat_map(|pins| pins.split(':')).map(str::to_ascii_lowercase).collect();
        if !server_pins.iter().all(|pin| pin.len() == PIN_DIGITS && pin.bytes().all(|digit| digit.is_ascii_hexdigit()))
        {
            keys.fault(AuthAltParameters, "for server_pin, expected what `sluice pin` prints", report);
        }
        Self {
            are_accepted: keys.has(AuthAltTypes, "auth/jwt"),
            secret_key: path("jwt_key").or_else(default_key),
            public_keys: path("jwks"),
            user_claim: text("userclaimfield").map(String::from),
            users_may_create: !keys.has(AuthAltParameters, "disable_token_creation"),
            max_lifespan: option_number(keys, AuthAltParameters, "max_token_lifespan", u32::MAX, report)
                .filter(|&seconds| seconds > 0),
            server_key: path("server_key"),
            server_pins,
        }
    }
}
