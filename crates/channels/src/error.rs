//! The errors of a connector. No message contains a secret.

use std::error::Error as StdError;
use std::time::Duration;

use patchbay_core::error::Error;

/// A failure to receive from or send to a platform.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ConnectorError {
    pub message: String,
    pub retry: Retry,
    source: Option<Box<dyn StdError + Send + Sync>>,
}

/// When the failed operation may be repeated.
#[derive(Clone, Debug, PartialEq)]
pub enum Retry {
    WithBackoff,
    /// After a rate limit on one chat.
    ChatAfter(Duration),
    /// After a rate limit on the whole account.
    AccountAfter(Duration),
    /// Immediately, with this new id of the chat.
    AtNewId(String),
    Never,
}

impl Retry {
    /// Returns the delay that the platform requested.
    pub fn get_delay(&self) -> Option<Duration> {
        match self {
            Self::ChatAfter(delay) | Self::AccountAfter(delay) => Some(*delay),
            _ => None,
        }
    }
}

impl ConnectorError {
    pub fn new(message: impl Into<String>, retry: Retry) -> Self {
        Self { message: message.into(), retry, source: None }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(message, Retry::WithBackoff)
    }

    pub fn permanent(message: impl Into<String>) -> Self {
        Self::new(message, Retry::Never)
    }

    /// Attaches `source`. Its root cause is appended to the message, which is all that the
    /// database stores of an error.
    pub fn with_source(self, source: impl StdError + Send + Sync + 'static) -> Self {
        let mut root: &dyn StdError = &source;
        while let Some(next) = root.source() {
            root = next;
        }
        let message = format!("{}: {root}", self.message);
        Self { message, retry: self.retry, source: Some(Box::new(source)) }
    }

    /// Prefixes the message with `context`.
    pub fn with_context(self, context: &str) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    pub fn with_retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    pub fn is_permanent(&self) -> bool {
        self.retry == Retry::Never
    }
}

impl From<Error> for ConnectorError {
    fn from(error: Error) -> Self {
        let is_transient = matches!(error, Error::Unavailable { .. } | Error::Internal { .. });
        let retry = if is_transient { Retry::WithBackoff } else { Retry::Never };
        Self { message: error.to_string(), retry, source: Some(Box::new(error)) }
    }
}

impl From<reqwest::Error> for ConnectorError {
    fn from(error: reqwest::Error) -> Self {
        // Telegram's URLs contain the token.
        Self::transient("cannot reach the platform").with_source(error.without_url())
    }
}

/// Replaces a permanent error with the default value, for a resource that only supplements a
/// message and may be deleted or hidden from the bot.
pub(crate) fn default_if_permanent<T: Default>(
    result: Result<T, ConnectorError>,
) -> Result<T, ConnectorError> {
    match result {
        Err(error) if error.is_permanent() => {
            tracing::warn!(%error, "an optional platform lookup failed");
            Ok(T::default())
        }
        result => result,
    }
}

/// The reason that a webhook request was not acknowledged.
#[derive(Debug, thiserror::Error)]
pub enum WebhookError {
    #[error("there is no such webhook")]
    NoEndpoint,
    #[error("the signature is missing, invalid or expired")]
    InvalidSignature,
    #[error(transparent)]
    NotStored(#[from] ConnectorError),
}

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("this node has no connector for the message's account")]
    NoConnector,
    #[error("the file is larger than the limit of {0} bytes")]
    TooLarge(u64),
    #[error(transparent)]
    Platform(#[from] ConnectorError),
}
