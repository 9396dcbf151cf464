//! Submits mail over SMTP, on one connection for each mail.

use std::sync::Arc;
use std::time::Duration;

use lettre::Message;
use lettre::transport::smtp::authentication::{self, Mechanism};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use secrecy::ExposeSecret;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::credentials::Credentials;
use super::server::{Server, TrustedRoots};
use crate::error::{ConnectorError, Retry};
use crate::platform_client::{REQUEST_TIMEOUT, TRANSFER_TIMEOUT};

/// The limit of Exchange Online.
const MAX_CONNECTIONS: usize = 3;
/// With `REQUEST_TIMEOUT` for the login and `TEXT_TIMEOUT`, it is within the lease of a reply.
const CONNECTION_WAIT: Duration = Duration::from_secs(5);
const TEXT_TIMEOUT: Duration = Duration::from_secs(30);
const QUIT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct SmtpClient {
    server: Server,
    tls: TlsParameters,
    credentials: Arc<Credentials>,
    connection_permits: Semaphore,
}

impl SmtpClient {
    pub fn new(
        server: Server,
        roots: &TrustedRoots,
        credentials: Arc<Credentials>,
    ) -> Result<Self, String> {
        let tls = roots
            .build_smtp_parameters(&server.host)
            .map_err(|error| format!("smtp_server: {error}"))?;
        Ok(Self { server, tls, credentials, connection_permits: Semaphore::new(MAX_CONNECTIONS) })
    }

    pub async fn check_login(&self) -> Result<(), ConnectorError> {
        close_connection(self.open_connection().await?).await;
        Ok(())
    }

    pub async fn send(&self, message: &Message, has_file: bool) -> Result<(), ConnectorError> {
        let permit = timeout(CONNECTION_WAIT, self.connection_permits.acquire()).await;
        let _permit = permit.map_err(|_| {
            ConnectorError::new(
                "all SMTP connections are in use",
                Retry::ChatAfter(CONNECTION_WAIT),
            )
        })?;
        let mut connection = self.open_connection().await?;
        let duration = if has_file { TRANSFER_TIMEOUT } else { TEXT_TIMEOUT };
        let result =
            timeout(duration, connection.send(message.envelope(), &message.formatted())).await;
        result.map_err(|_| self.build_timeout_error(duration))?.map_err(|error| {
            let retry = if error.is_permanent() || error.is_client() {
                Retry::Never
            } else {
                Retry::WithBackoff
            };
            ConnectorError::new(format!("{} did not accept the mail: {error}", self.server), retry)
        })?;
        // The reply is recorded meanwhile, before a bounce can arrive.
        tokio::spawn(close_connection(connection));
        Ok(())
    }

    /// Every error is transient, because the operator can correct the settings while replies wait.
    async fn open_connection(&self) -> Result<AsyncSmtpConnection, ConnectorError> {
        let open = async {
            let (secret, Server { host, port, uses_starttls }) =
                (self.credentials.get_secret().await?, &self.server);
            let to_error = |error: lettre::transport::smtp::Error| {
                let cause = error.to_string().replace(secret.expose_secret(), "[secret]");
                ConnectorError::transient(format!("cannot log in at {}: {cause}", self.server))
            };
            let (hello_name, tls) =
                (ClientId::default(), (!uses_starttls).then(|| self.tls.clone()));
            let connect = AsyncSmtpConnection::connect_tokio1(
                (host.as_str(), *port),
                None,
                &hello_name,
                tls,
                None,
            );
            let mut connection = connect.await.map_err(to_error)?;
            if *uses_starttls {
                connection.starttls(self.tls.clone(), &hello_name).await.map_err(to_error)?;
            }
            let mechanisms: &[Mechanism] = match self.credentials.uses_oauth() {
                true => &[Mechanism::Xoauth2],
                false => &[Mechanism::Plain, Mechanism::Login],
            };
            let username = self.credentials.username.clone();
            let credentials =
                authentication::Credentials::new(username, secret.expose_secret().to_owned());
            if let Err(error) = connection.auth(mechanisms, &credentials).await {
                self.credentials.discard_access_token().await;
                return Err(to_error(error));
            }
            Ok(connection)
        };
        timeout(REQUEST_TIMEOUT, open)
            .await
            .map_err(|_| self.build_timeout_error(REQUEST_TIMEOUT))?
    }

    fn build_timeout_error(&self, duration: Duration) -> ConnectorError {
        ConnectorError::transient(format!("{} did not respond within {duration:?}", self.server))
    }
}

async fn close_connection(mut connection: AsyncSmtpConnection) {
    let _ = timeout(QUIT_TIMEOUT, connection.quit()).await;
}
