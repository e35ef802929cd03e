//! The messages that open a connection.
//!
//! On TCP both ends at once send a [`Greeting`] with a proof. On a Unix socket the kernel tells each end who the
//! other is, so only the client greets, and with no proof. The server then sends its [`Verdict`]. A client that
//! knows who the server is need not wait for that before it sends its first request.
//!
//! A client that knows the server by its pinned key sends no proof, and a token in the next message.

use minicbor::{Decode, Encode};

use crate::Error;
use crate::auth::Proof;

/// Raised when a release can no longer talk to the one before. New fields and variants do not raise it.
const VERSION: u32 = 1;
/// The largest message that is read from someone who has not been let in.
pub(crate) const MAX_GREETING: usize = 2048;

#[derive(Encode, Decode)]
#[cbor(map)]
pub(crate) struct Greeting {
    #[n(0)]
    pub version: u32,
    #[n(1)]
    proof: Option<Proof>,
    #[cbor(n(2), default)]
    pub token_follows: bool,
}

impl Greeting {
    pub fn new(proof: Option<Proof>) -> Self {
        Self { version: VERSION, proof, token_follows: false }
    }

    pub fn before_token() -> Self {
        Self { token_follows: true, ..Self::new(None) }
    }

    pub fn into_proof(self) -> Result<Proof, Error> {
        self.proof.ok_or_else(|| Error::Authentication("the other end sent no proof of who it is".into()))
    }

    pub fn check_version(&self) -> Result<(), Error> {
        match self.version {
            VERSION => Ok(()),
            client => Err(Error::Version { client, server: VERSION }),
        }
    }
}

#[derive(Encode, Decode)]
pub(crate) enum Verdict {
    #[n(0)]
    Welcome,
    #[n(1)]
    OtherVersion(#[n(0)] u32),
    #[n(2)]
    Denied(#[n(0)] String),
    #[n(3)]
    OverUserLimit,
}

impl Verdict {
    /// What to tell a client whose handshake failed. Garbage gets no answer.
    pub fn for_error(error: &Error) -> Option<Self> {
        match error {
            Error::Version { server, .. } => Some(Self::OtherVersion(*server)),
            Error::Authentication(cause) => Some(Self::Denied(cause.clone())),
            Error::OverUserLimit => Some(Self::OverUserLimit),
            _ => None,
        }
    }

    pub fn into_result(self) -> Result<(), Error> {
        match self {
            Self::Welcome => Ok(()),
            Self::OtherVersion(server) => Err(Error::Version { client: VERSION, server }),
            Self::Denied(cause) => Err(Error::Authentication(format!("the daemon refused the connection: {cause}"))),
            Self::OverUserLimit => Err(Error::OverUserLimit),
        }
    }
}
