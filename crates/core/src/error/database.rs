//! Classifies database errors. The database's own message is logged, and never sent to a client.

use sea_orm::{DbErr, RuntimeErr};
use sqlx::error::{DatabaseError, ErrorKind};
use sqlx::postgres::PgDatabaseError;

use super::{Cause, Error};

const OUTAGE_MESSAGE: &str = "the database is not responding";
pub const OUTAGE: Error = Error::unavailable(OUTAGE_MESSAGE);
pub const ROW_LOCKED: Error =
    Error::unavailable("a row that this write needs is locked by an open SQL transaction");

enum FailureKind {
    RowLocked,
    Outage,
    DiskFull,
    Conflict,
    Other,
}

impl From<DbErr> for Error {
    #[track_caller]
    fn from(error: DbErr) -> Self {
        let kind = match &error {
            DbErr::ConnectionAcquire(_) | DbErr::Conn(_) => FailureKind::Outage,
            DbErr::Exec(RuntimeErr::SqlxError(cause))
            | DbErr::Query(RuntimeErr::SqlxError(cause)) => classify_driver_error(cause),
            _ => FailureKind::Other,
        };
        kind.into_error(error)
    }
}

impl From<sqlx::Error> for Error {
    #[track_caller]
    fn from(error: sqlx::Error) -> Self {
        classify_driver_error(&error).into_error(error)
    }
}

impl FailureKind {
    #[track_caller]
    fn into_error(self, error: impl std::error::Error + Send + Sync + 'static) -> Error {
        let message = match self {
            Self::Other => return Error::internal(error),
            Self::RowLocked => {
                tracing::warn!(%error, "statement timed out waiting for a lock");
                return ROW_LOCKED;
            }
            Self::Conflict => {
                tracing::warn!(%error, "statement conflicts with a concurrent change");
                return Error::conflict("a concurrent change conflicts with this one; try again");
            }
            Self::Outage => OUTAGE_MESSAGE,
            Self::DiskFull => "the database's disk is full",
        };
        tracing::warn!(%error, "database unavailable");
        Error::Unavailable { message, source: Some(Cause::new(error)) }
    }
}

fn classify_driver_error(error: &sqlx::Error) -> FailureKind {
    match error {
        sqlx::Error::Database(error) => classify_database_error(error.as_ref()),
        sqlx::Error::Io(_)
        | sqlx::Error::Tls(_)
        | sqlx::Error::Protocol(_)
        | sqlx::Error::PoolTimedOut
        | sqlx::Error::PoolClosed
        | sqlx::Error::WorkerCrashed => FailureKind::Outage,
        _ => FailureKind::Other,
    }
}

fn classify_database_error(error: &dyn DatabaseError) -> FailureKind {
    let code = error.code().unwrap_or_default();
    let (is_outage, is_deadlock) = if error.try_downcast_ref::<PgDatabaseError>().is_some() {
        // Connection, transaction state, resources, locks, operator action and system errors.
        (
            ["08", "25", "53", "55", "57", "58"].iter().any(|class| code.starts_with(class)),
            code.starts_with("40"),
        )
    } else {
        // BUSY, LOCKED, NOMEM, READONLY, IOERR, FULL, CANTOPEN and PROTOCOL.
        (code.parse::<i32>().is_ok_and(|code| matches!(code & 0xff, 5..=8 | 10 | 13..=15)), false)
    };
    // SQLITE_FULL, and PostgreSQL's disk_full.
    if ["13", "53100"].contains(&&*code) {
        FailureKind::DiskFull
    } else if code == "55P03" {
        FailureKind::RowLocked
    } else if is_outage {
        FailureKind::Outage
    } else if is_deadlock
        || matches!(error.kind(), ErrorKind::UniqueViolation | ErrorKind::ForeignKeyViolation)
    {
        FailureKind::Conflict
    } else {
        FailureKind::Other
    }
}
