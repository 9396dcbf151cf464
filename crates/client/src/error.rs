//! The ways in which a request fails.

use serde::Deserialize;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(transparent)]
    Api(Box<ApiError>),
    #[error("the request to the server timed out")]
    Timeout,
    #[error("cannot reach the server")]
    Transport(#[from] reqwest::Error),
    #[error("the server's response does not match Patchbay's API")]
    Unexpected(#[from] serde_json::Error),
}

impl ClientError {
    /// The error's `extensions.code`, if the server returned it.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Api(error) => Some(&error.extensions.code),
            _ => None,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        self.code().is_none_or(|code| code == "UNAVAILABLE")
    }
}

/// The first error of a GraphQL response.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub message: String,
    pub extensions: ErrorExtensions,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ErrorExtensions {
    pub code: String,
    pub field: Option<String>,
    pub resource_type: Option<String>,
    pub reason: Option<String>,
}
