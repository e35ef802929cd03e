//! What can go wrong on a connection, and whether trying again can help.

use std::io::{self, ErrorKind};

use sluice_model::{Cause, Refusal};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was sent.
    #[error("cannot reach {place}: {cause}")]
    Unreachable { place: String, cause: io::Error },
    #[error("cannot listen on {place}: {cause}")]
    Listen { place: String, cause: io::Error },
    #[error("Socket timed out on send/recv operation")]
    TimedOut,
    #[error("the other end closed the connection")]
    Closed,
    #[error(transparent)]
    Io(io::Error),
    #[error("a message of {size} bytes is over the limit of {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("unreadable message: {0}")]
    Malformed(String),
    #[error("Protocol authentication error: {0}")]
    Authentication(String),
    #[error("Incompatible versions of client and server code: protocol {client} against {server}")]
    Version { client: u32, server: u32 },
    #[error("this user has too many connections to the daemon, or too much unfinished data on them")]
    OverUserLimit,
    #[error("{}", Cause::RateLimited)]
    RateLimited,
}

impl Error {
    /// A refused token is a fault of the connection, and any other refusal is of the request.
    pub(crate) fn for_refused_token(refusal: &Refusal) -> Option<Self> {
        let detail = || refusal.detail.as_ref().map(ToString::to_string).unwrap_or_default();
        (refusal.cause == Cause::Authentication).then(|| Self::Authentication(detail()))
    }

    /// Whether the same attempt can succeed later, as it does after a daemon's restart.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Unreachable { .. }
                | Self::TimedOut
                | Self::Closed
                | Self::Io(_)
                | Self::OverUserLimit
                | Self::RateLimited
        )
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // A blocking socket reports its time-out as `WouldBlock`.
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Self::TimedOut,
            ErrorKind::BrokenPipe | ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof => Self::Closed,
            _ => Self::Io(error),
        }
    }
}

impl From<rustls::Error> for Error {
    fn from(error: rustls::Error) -> Self {
        Self::Io(io::Error::other(error))
    }
}
