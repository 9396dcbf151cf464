//! Shows an account as failing while its platform reports a setup with which messages or replies
//! cannot arrive. The account keeps running meanwhile.

use entity::{ConnectorState, Millis};

use crate::Account;
use patchbay_core::routing::MINUTE;

const INTERVAL_WHILE_FAILING: Millis = MINUTE;
const INTERVAL_WHILE_VALID: Millis = 60 * MINUTE;

/// Returns whether the setup has a problem, and records it.
pub async fn check_setup(Account { connector, inbox }: &Account) -> bool {
    let problem = match connector.find_setup_problem().await {
        Err(error) if !error.is_permanent() => return inbox.has_setup_problem(),
        // After a permanent error, the platform does not disclose the setup to this token.
        result => result.unwrap_or_default(),
    };
    if let Some(problem) = &problem {
        inbox.record_error(problem).await;
    }
    inbox.set_has_setup_problem(problem.is_some());
    problem.is_some()
}

/// Repeats [`check_setup`], whose last result is `has_problem`, and updates the account's state.
pub async fn monitor_setup<T>(account: &Account, mut has_problem: bool) -> T {
    let inbox = &account.inbox;
    loop {
        let interval = if has_problem { INTERVAL_WHILE_FAILING } else { INTERVAL_WHILE_VALID };
        inbox.sleep_until(inbox.service.now() + interval).await;
        let had_problem = std::mem::replace(&mut has_problem, check_setup(account).await);
        match (had_problem, has_problem) {
            (false, true) => inbox.set_state(ConnectorState::Failing).await,
            (true, false) => inbox.set_state(ConnectorState::Connected).await,
            _ => {}
        }
    }
}
