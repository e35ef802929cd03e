//! JSON Web Tokens, as they travel.

use std::fmt;

use minicbor::{Decode, Encode};

use crate::Name;

/// Only a daemon can tell whether it is good.
#[derive(Clone, PartialEq, Eq, Encode, Decode)]
#[cbor(map)]
pub struct Token {
    #[n(0)]
    pub jwt: String,
    /// The user to act for. Only a token of root or `SlurmUser` may name another than its own.
    #[n(1)]
    pub user: Option<Name>,
}

/// It is a password, so no log may show it.
impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Token").field("user", &self.user).finish_non_exhaustive()
    }
}

/// `scontrol token`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(map)]
pub struct TokenRequest {
    /// `None`: the one who asks.
    #[n(0)]
    pub user: Option<Name>,
    /// In seconds. `None`: the cluster's default.
    #[n(1)]
    pub lifespan: Option<u32>,
}
