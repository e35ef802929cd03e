//! `scontrol token`.

use std::num::IntErrorKind;

use sluice_model::message::{Query, Reply, TokenRequest};
use sluice_protocol::ClientError;

use super::session::Session;
use crate::console::Failure;
use crate::getopt::Value;

/// 68 years, in seconds.
const INFINITE: u32 = i32::MAX as u32 - 1;

pub fn run(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let mut request = TokenRequest::default();
    for word in args {
        match word.split_once('=') {
            Some((key, value)) if key.eq_ignore_ascii_case("lifespan") => request.lifespan = Some(lifespan(value)?),
            Some((key, value)) if key.eq_ignore_ascii_case("username") => request.user = Some(value.into()),
            _ => return Err(Failure::plain(format_args!("Invalid option: `{word}`"))),
        }
    }
    let pick = |reply| if let Reply::Token(token) = reply { Some(token) } else { None };
    let tokens = session.collect(Query::Token(request), pick)?.map_err(|error| {
        let detail = if let ClientError::Refused(refusal) = &error { refusal.detail.as_ref() } else { None };
        let cause = Failure::error(format_args!("slurm_fetch_token: error with request: {error}"));
        detail.map_or(Failure::silent(1), Failure::error).then(cause)
    })?;
    tokens.iter().try_for_each(|token| writeln!(session.out, "SLURM_JWT={}", token.jwt))
}

fn lifespan(value: &str) -> Result<u32, Failure> {
    if ["infinite", "unlimited"].iter().any(|word| word.eq_ignore_ascii_case(value)) {
        return Ok(INFINITE);
    }
    match value.parse::<i32>() {
        Ok(seconds @ 1..) => Ok(seconds.unsigned_abs()),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            Err(Failure::error(format_args!("Numeric argument ({value}) too large for lifespan.")))
        }
        _ => Err(Failure::error(format_args!("Invalid numeric value \"{value}\" for lifespan."))),
    }
}
