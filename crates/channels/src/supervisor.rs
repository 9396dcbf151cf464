//! Acquires an account's lease and, while it holds the lease, runs the account's tasks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use entity::{ConnectorState, Millis};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::error::ConnectorError;
use crate::rate_limiter::RateLimiter;
use crate::{Account, catch_up, drafts, outbox, setup_check, typing};
use patchbay_core::error::Result;
use patchbay_service::Service;
use patchbay_service::connectors::{AccountKey, NO_HOLDER};

/// With jitter the longest delay is 60 to 120 seconds, which is within Discord's limit of 1,000
/// sessions per day.
const RECONNECT_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(Duration::from_mins(1))
    .with_jitter()
    .without_max_times();
/// Only a permanent error, such as a missing permission, causes a longer delay.
const MAX_TRANSIENT_DELAY: Duration = Duration::from_secs(30);
/// A connection that lasts this long resets the back-off.
const BACKOFF_RESET_AFTER: Duration = Duration::from_secs(30);
const STANDBY_POLL_INTERVAL: Duration = Duration::from_secs(1);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn run(account: Account, lease_duration: Duration, stop: CancellationToken) {
    let inbox = &account.inbox;
    let limiter = Arc::new(RateLimiter::new(account.connector.get_limits(), Instant::now()));
    while !stop.is_cancelled() {
        if acquire_lease(&account, lease_duration).await.unwrap_or(false) {
            let lease_end = stop.child_token();
            let authenticated_tasks = async {
                // Replies wait for a valid token, so that they do not exhaust their attempts.
                if lease_end.run_until_cancelled(inbox.verified_bot.wait()).await.is_some() {
                    let history = account.connector.as_history();
                    tokio::join!(
                        outbox::run(&account, &limiter, &lease_end),
                        drafts::run(&account, &limiter, &lease_end),
                        lease_end.run_until_cancelled(typing::run(&account, &limiter)),
                        lease_end.run_until_cancelled(async {
                            if let Some(history) = history {
                                catch_up::run(history, inbox).await;
                            }
                        }),
                    );
                }
            };
            let lease_renewal = async {
                lease_end.run_until_cancelled(renew_lease(&account, lease_duration)).await;
                lease_end.cancel();
            };
            let connection = lease_end.run_until_cancelled(maintain_connection(&account));
            // Sends in flight outlast the lease, because a send that is not recorded is repeated.
            tokio::join!(connection, authenticated_tasks, lease_renewal);
        }
        stop.run_until_cancelled(sleep(STANDBY_POLL_INTERVAL)).await;
    }
    // If the release fails, the lease expires.
    let release = inbox.service.release_connector_lease(&inbox.key, &inbox.holder);
    let _ = timeout(RELEASE_TIMEOUT, release).await;
}

/// Shows `error` as the account's state for as long as no other node runs the account.
pub async fn report_invalid_account(
    service: Service,
    key: AccountKey,
    error: String,
    lease_duration: Duration,
    stop: CancellationToken,
) {
    let AccountKey { platform, account } = &key;
    tracing::error!(platform, account, error, "an account cannot start");
    while !stop.is_cancelled() {
        let _ =
            service.report_invalid_account(&key, error.clone(), to_millis(lease_duration)).await;
        stop.run_until_cancelled(sleep(lease_duration / 3)).await;
    }
    let _ = timeout(RELEASE_TIMEOUT, service.release_connector_lease(&key, NO_HOLDER)).await;
}

pub fn to_millis(duration: Duration) -> Millis {
    duration.as_millis() as Millis
}

async fn acquire_lease(Account { inbox, .. }: &Account, duration: Duration) -> Result<bool> {
    let (duration, state) = (to_millis(duration), inbox.get_state());
    inbox.service.acquire_connector_lease(&inbox.key, &inbox.holder, duration, state).await
}

/// Returns when another node holds the lease, or may hold it.
async fn renew_lease(account: &Account, duration: Duration) {
    let mut expires_at = Instant::now() + duration;
    loop {
        sleep(duration / 4).await;
        let requested_at = Instant::now();
        let remaining = expires_at.saturating_duration_since(requested_at);
        match timeout(remaining, acquire_lease(account, duration)).await {
            Ok(Ok(true)) => expires_at = requested_at + duration,
            Ok(Err(_)) if Instant::now() + duration / 4 < expires_at => {}
            _ => return,
        }
    }
}

async fn maintain_connection(account: &Account) {
    let inbox = &account.inbox;
    inbox.set_state(ConnectorState::Connecting).await;
    let mut backoff = RECONNECT_BACKOFF.build();
    loop {
        let started_at = Instant::now();
        let error = connect_and_listen(account).await.err();
        if started_at.elapsed() >= BACKOFF_RESET_AFTER {
            backoff = RECONNECT_BACKOFF.build();
        }
        let mut delay = backoff.next().expect("the back-off has no attempt limit");
        if !error.as_ref().is_some_and(ConnectorError::is_permanent) {
            delay = delay.min(MAX_TRANSIENT_DELAY);
        }
        if let Some(error) = error {
            inbox.record_error(&error.message).await;
            inbox.set_state(ConnectorState::Failing).await;
            delay = delay.max(error.retry.get_delay().unwrap_or_default());
        }
        sleep(delay).await;
    }
}

async fn connect_and_listen(account: &Account) -> Result<(), ConnectorError> {
    let Account { connector, inbox } = account;
    let bot = inbox.identify().await?;
    if connector.as_history().is_some() {
        catch_up::initialize_checkpoint(inbox, &bot).await?;
    }
    let has_problem = setup_check::check_setup(account).await;
    tokio::select! {
        result = connector.listen(inbox) => result,
        result = setup_check::monitor_setup(account, has_problem) => result,
    }
}
