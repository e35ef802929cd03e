//! What a request offers as proof of its user. Only the daemons can tell whether a token is good.

use http::HeaderMap;
use http::header::AUTHORIZATION;
use nix::unistd::{User, geteuid};
use sluice_model::Uid;
use sluice_protocol::Token;

pub const TOKEN_HEADER: &str = "X-SLURM-USER-TOKEN";
pub const USER_HEADER: &str = "X-SLURM-USER-NAME";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authentication {
    /// The client is the user that the server runs as.
    Local,
    Jwt,
}

pub struct Peer {
    pub source: String,
    /// As the kernel says.
    pub uid: Option<Uid>,
}

/// The token, or `None` for the server's own user. The error is for the log.
pub fn of(headers: &HeaderMap, peer: &Peer, allowed: &[Authentication]) -> Result<Option<Token>, &'static str> {
    let header = |name: &str| {
        let mut values = headers.get_all(name).iter();
        let text = values.next().map(|value| str::from_utf8(value.as_bytes())).transpose();
        let text = text.map_err(|_| "a header of credentials is not UTF-8")?.filter(|text| !text.is_empty());
        values.next().map_or(Ok(text), |_| Err("a header of credentials is given twice"))
    };
    let user = header(USER_HEADER)?;
    let bearer = header(AUTHORIZATION.as_str())?
        .and_then(|value| value.split_once(' '))
        .and_then(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer").then(|| token.trim()));
    match (header(TOKEN_HEADER)?, bearer) {
        (Some(one), Some(other)) if one != other => Err("there are two tokens"),
        (Some(jwt), _) | (_, Some(jwt)) if allowed.contains(&Authentication::Jwt) => {
            Ok(Some(Token { jwt: jwt.into(), user: user.map(Into::into) }))
        }
        (None, None) if allowed.contains(&Authentication::Local) && is_own_user(peer, user) => Ok(None),
        (None, None) => Err("there is no token"),
        _ => Err("rest_auth/jwt is not in use"),
    }
}

fn is_own_user(peer: &Peer, named: Option<&str>) -> bool {
    let is_own_name = |name| User::from_uid(geteuid()).ok().flatten().is_some_and(|own| own.name == name);
    peer.uid == Some(Uid(geteuid().as_raw())) && named.is_none_or(is_own_name)
}
