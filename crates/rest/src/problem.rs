//! Why a call failed: an entry of `errors`, and the HTTP status that goes with it.

use std::fmt::{self, Display};

pub use http::StatusCode as Status;
use sluice_model::{Cause, Refusal};
use sluice_protocol::{AccountingError, ClientError, Error};

use crate::shape::{Table, object};

const WRONG_TYPE: i32 = 9202;
const UNKNOWN_WORD: i32 = 9207;
const NOT_AN_OBJECT: i32 = 9209;

#[derive(Clone, Debug)]
pub struct Problem {
    pub status: Status,
    /// Slurm's number and words, which clients match.
    number: i32,
    error: String,
    description: String,
    source: String,
}

object!(shows Problem, "openapi_error", "Why the request failed.", fields);

fn fields(t: &mut Table<Problem>) {
    t.shows("description", "What went wrong, in full", |it| it.description.clone());
    t.shows("error_number", "Slurm's number for the error", |it| it.number);
    t.shows("error", "Slurm's words for the error", |it| it.error.clone());
    t.shows("source", "The field that is at fault, if one is", |it| it.source.clone());
}

impl Problem {
    pub fn new(status: Status, number: i32, error: impl Display, description: impl Display) -> Self {
        Self { status, number, error: error.to_string(), description: description.to_string(), source: String::new() }
    }

    /// A request that is well formed, but cannot be carried out as it stands.
    pub fn invalid_query(description: impl Display) -> Self {
        Self::new(Status::UNPROCESSABLE_ENTITY, 9000, "Query empty or not RFC7320 compliant", description)
    }

    /// A value of the wrong type, or out of range.
    pub fn unreadable(description: impl Display) -> Self {
        Self::new(Status::INTERNAL_SERVER_ERROR, WRONG_TYPE, "Unable to convert Data type", description)
    }

    pub(crate) fn unknown_word(description: impl Display) -> Self {
        Self::new(Status::INTERNAL_SERVER_ERROR, UNKNOWN_WORD, "Data parser unable to parse invalid flag", description)
    }

    pub(crate) fn not_an_object(description: impl Display) -> Self {
        let error = "Data parser expected a dictionary or object";
        Self::new(Status::INTERNAL_SERVER_ERROR, NOT_AN_OBJECT, error, description)
    }

    pub fn is(&self, cause: Cause) -> bool {
        self.number == cause.number().cast_signed()
    }

    pub(crate) fn is_unreadable(&self) -> bool {
        [WRONG_TYPE, UNKNOWN_WORD, NOT_AN_OBJECT].contains(&self.number)
    }

    /// Puts the context before the description.
    pub fn within(self, context: impl Display) -> Self {
        Self { description: format!("{context}: {}", self.description), ..self }
    }

    /// To Slurm, a parameter that it cannot read makes the query invalid.
    pub(crate) fn in_parameter(self) -> Self {
        if self.is_unreadable() { Self { source: self.source, ..Self::invalid_query(self.description) } } else { self }
    }

    /// Names the field at fault, unless one inside it has been named.
    pub(crate) fn at(self, field: &str) -> Self {
        if self.source.is_empty() { Self { source: field.into(), ..self.within(field) } } else { self }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl From<Refusal> for Problem {
    fn from(Refusal { cause, detail }: Refusal) -> Self {
        let status = match cause {
            Cause::InvalidJobId => Status::NOT_FOUND,
            Cause::KeyReused => Status::UNPROCESSABLE_ENTITY,
            Cause::DatabaseUnavailable => Status::BAD_GATEWAY,
            _ => Status::INTERNAL_SERVER_ERROR,
        };
        let description = detail.map_or_else(|| cause.to_string(), |detail| format!("{cause}: {detail}"));
        Self::new(status, cause.number().cast_signed(), cause, description)
    }
}

impl From<Cause> for Problem {
    fn from(cause: Cause) -> Self {
        Refusal::from(cause).into()
    }
}

impl From<ClientError> for Problem {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::Refused(refusal) => refusal.into(),
            ClientError::Connection(Error::Authentication(why)) => unauthenticated(why),
            ClientError::Connection(why) => {
                Self::new(Status::BAD_GATEWAY, 1800, "Unable to contact slurm controller (connect failure)", why)
            }
        }
    }
}

impl From<AccountingError> for Problem {
    fn from(error: AccountingError) -> Self {
        match error {
            AccountingError::Refused(refusal) => refusal.into(),
            AccountingError::Connection(Error::Authentication(why)) => unauthenticated(why),
            why => Cause::DatabaseUnavailable.because(why.to_string()).into(),
        }
    }
}

fn unauthenticated(why: String) -> Problem {
    Problem::new(Status::NETWORK_AUTHENTICATION_REQUIRED, 1007, "Protocol authentication error", why)
}
