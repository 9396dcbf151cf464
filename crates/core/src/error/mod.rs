//! The errors that the API returns.

mod cause;
mod database;

use std::fmt::Display;
use std::panic::Location;

pub use cause::Cause;
pub use database::{OUTAGE, ROW_LOCKED};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The `Display` text of every variant is safe to send to a client. Its `source` is not.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{field}: {message}")]
    BadInput { field: &'static str, message: String },
    #[error("{message}")]
    NotFound { resource_type: &'static str, id: String, message: String },
    #[error("{message}")]
    Conflict { reason: Option<ConflictReason>, message: String },
    #[error("{message}")]
    PolicyViolation { policy: String, message: String },
    #[error("a valid token is needed, as `Authorization: Bearer TOKEN`")]
    Unauthenticated,
    #[error("{0}")]
    Forbidden(String),
    #[error("the lease expired or belongs to another worker; discard the result")]
    LeaseLost,
    /// `value` is `None` if the input was rejected before it was measured in full.
    #[error("{message}")]
    LimitExceeded { field: String, value: Option<usize>, limit: usize, message: String },
    #[error("{message}; try again")]
    Unavailable { message: &'static str, source: Option<Cause> },
    #[error("internal error; the server's log has the cause")]
    Internal { source: Cause },
}

/// The conflicts that a client can resolve without reading the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConflictReason {
    AlreadyExists {
        resource_type: &'static str,
    },
    /// Other rows depend on the row; `cascade` deletes them too.
    InUse,
    /// The row's version differs from `expectedVersion`.
    StaleVersion,
    /// The identities to link belong to different people; `merge` allows that.
    DifferentPeople,
}

impl ConflictReason {
    /// The value of `extensions.reason`.
    pub fn code(self) -> &'static str {
        match self {
            Self::AlreadyExists { .. } => "ALREADY_EXISTS",
            Self::InUse => "IN_USE",
            Self::StaleVersion => "STALE_VERSION",
            Self::DifferentPeople => "DIFFERENT_PEOPLE",
        }
    }

    pub fn into_error(self, message: impl Into<String>) -> Error {
        Error::Conflict { reason: Some(self), message: message.into() }
    }
}

impl Error {
    pub fn bad_input(field: &'static str, message: impl Into<String>) -> Self {
        Self::BadInput { field, message: message.into() }
    }

    /// For example `Error::not_found("agent", "wren")`.
    pub fn not_found(resource_type: &'static str, id: impl Display) -> Self {
        let message = format!("there is no {resource_type} `{id}`");
        Self::NotFound { resource_type, id: id.to_string(), message }
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::Conflict { reason: None, message: message.into() }
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::Forbidden(message.into())
    }

    /// For example `Error::limit_exceeded("text", 300_000, 262_144, "bytes")`. `value` may be
    /// `None`, and `unit` may be empty.
    pub fn limit_exceeded(
        field: impl Into<String>,
        value: impl Into<Option<usize>>,
        limit: usize,
        unit: &str,
    ) -> Self {
        let (field, value) = (field.into(), value.into());
        let unit = if unit.is_empty() { String::new() } else { format!(" {unit}") };
        let message = match value {
            Some(value) => format!("{field}: {value}{unit}, but the limit is {limit}"),
            None => format!("{field}: exceeds the limit of {limit}{unit}"),
        };
        Self::LimitExceeded { field, value, limit, message }
    }

    pub const fn unavailable(message: &'static str) -> Self {
        Self::Unavailable { message, source: None }
    }

    /// Logs `cause`, an error or a message, with the caller's location. Because it logs, call it
    /// only on the failure path: `ok_or_else`, not `ok_or`.
    #[track_caller]
    pub fn internal(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let source = Cause::new(cause);
        let error: &dyn std::error::Error = &source;
        tracing::error!(error, location = %Location::caller(), "internal error");
        Self::Internal { source }
    }

    /// The value of `extensions.code`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::BadInput { .. } => "BAD_INPUT",
            Self::NotFound { .. } => "NOT_FOUND",
            Self::Conflict { .. } => "CONFLICT",
            Self::PolicyViolation { .. } => "POLICY_VIOLATION",
            Self::Unauthenticated => "UNAUTHENTICATED",
            Self::Forbidden(_) => "FORBIDDEN",
            Self::LeaseLost => "LEASE_LOST",
            Self::LimitExceeded { .. } => "LIMIT_EXCEEDED",
            Self::Unavailable { .. } => "UNAVAILABLE",
            Self::Internal { .. } => "INTERNAL",
        }
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn internal_error_keeps_its_cause_out_of_its_message() {
        let error = Error::internal(std::io::Error::other("relation \"secrets\" is corrupt"));
        assert_eq!(error.to_string(), "internal error; the server's log has the cause");
        assert_eq!(error.source().unwrap().to_string(), "relation \"secrets\" is corrupt");
    }

    #[test]
    fn database_outage_is_unavailable_and_keeps_its_source() {
        let error = Error::from(sqlx::Error::PoolTimedOut);
        assert_eq!(error.code(), "UNAVAILABLE");
        assert!(error.source().unwrap().to_string().contains("pool timed out"));
    }
}
