//! Whose requests a connection carries: those of the user that it proved, or of the token that it presented last.

use std::fmt;
use std::sync::Arc;

use sluice_model::message::Token;
use sluice_model::{Cause, Identity, Refusal};

use super::{Bearer, Tokens};
use crate::Authenticator;
use crate::auth::own_identity;

const NO_TOKENS: &str = "the daemon takes no tokens, as it has no AuthAltTypes=auth/jwt";

/// A token that was good when it was presented.
struct Accepted {
    jwt: String,
    bearer: Bearer,
    by: Arc<Tokens>,
}

pub struct Asker {
    authenticator: Authenticator,
    /// `None` for a connection that only a token let in.
    own: Option<Identity>,
    token: Option<Result<Accepted, String>>,
}

impl Asker {
    pub(crate) fn new(authenticator: &Authenticator, own: Option<Identity>) -> Self {
        Self { authenticator: authenticator.clone(), own, token: None }
    }

    /// For a connection within a daemon.
    pub fn this_process(authenticator: &Authenticator) -> Self {
        Self::new(authenticator, Some(own_identity()))
    }

    /// A bad token stays in force, so that no request that was meant for its user is made as another.
    pub async fn present(&mut self, token: Option<Token>) {
        self.token = match (token, self.authenticator.tokens()) {
            (None, _) => None,
            (Some(token), Some(tokens)) => {
                Some(tokens.verify(&token).await.map(|bearer| Accepted { jwt: token.jwt, bearer, by: tokens }))
            }
            (Some(_), None) => Some(Err(NO_TOKENS.into())),
        };
    }

    /// Call it for each request, as a token can have expired since the last, or its key have been withdrawn.
    pub fn identity(&self) -> Result<Identity, Refusal> {
        if matches!(&self.token, Some(Ok(accepted)) if accepted.bearer.is_for_dashboard) {
            return Err(Cause::Authentication.because("the token is only for the dashboard"));
        }
        self.identity_for_dashboard()
    }

    /// The same for a request of a kind that the dashboard makes.
    pub fn identity_for_dashboard(&self) -> Result<Identity, Refusal> {
        self.identity_or_cause().map_err(|cause| Cause::Authentication.because(cause))
    }

    /// For the link of a node or a controller. That would outlast any token, so none counts.
    pub fn identity_without_token(&self) -> Result<Identity, Refusal> {
        self.proved().ok_or_else(|| Cause::Authentication.because("a token cannot stand for a daemon"))
    }

    pub(crate) fn proved(&self) -> Option<Identity> {
        self.own
    }

    pub(crate) fn identity_or_cause(&self) -> Result<Identity, String> {
        let Some(token) = &self.token else { return self.own.ok_or_else(|| "this connection needs a token".into()) };
        let Accepted { jwt, bearer, by } = token.as_ref().map_err(String::clone)?;
        let tokens = self.authenticator.tokens().ok_or(NO_TOKENS)?;
        if !Arc::ptr_eq(&tokens, by) {
            tokens.keyring.verify(jwt)?;
        }
        bearer.identity_now()
    }
}

impl fmt::Display for Asker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.own {
            Some(own) => write!(f, "uid {}", own.uid),
            None => f.write_str("a token's bearer"),
        }
    }
}
