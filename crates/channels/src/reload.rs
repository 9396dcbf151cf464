//! Keeps the running accounts consistent with `patchbay.toml` and the secrets that it refers to.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::future::join_all;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::config::{AccountConfig, Config, Settings};
use crate::connector::Connector;
use crate::inbox::Inbox;
use crate::{Account, AccountRegistry, Channels, MAX_CONCURRENT_DOWNLOADS, supervisor};
use patchbay_service::connectors::AccountKey;
use patchbay_service::{Access, Authenticator};

const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

/// An account's task, with the configuration that it was started with.
struct AccountTask {
    settings: Result<Settings, String>,
    lease_duration: Duration,
    /// `None` if the settings are invalid.
    account: Option<Account>,
    stop: CancellationToken,
    handle: JoinHandle<()>,
}

type AccountTasks = BTreeMap<AccountKey, AccountTask>;

impl Channels {
    /// Starts the accounts of `patchbay.toml` in `data_directory`. The returned future reloads the
    /// file, and completes when the accounts have shut down after `stop`.
    pub fn start(
        authenticator: Authenticator,
        data_directory: &Path,
        stop: CancellationToken,
    ) -> Result<(Arc<Self>, impl Future<Output = ()> + use<>), String> {
        let config = Config::load(data_directory)?;
        let channels = Arc::new(Self {
            authenticator,
            data_directory: data_directory.to_owned(),
            registry: ArcSwap::default(),
            download_permits: Semaphore::new(MAX_CONCURRENT_DOWNLOADS),
        });
        let mut tasks = AccountTasks::new();
        channels.start_missing_accounts(&config, &mut tasks, &stop);
        Ok((channels.clone(), async move {
            let retries = stop.run_until_cancelled(channels.run_failed_event_retries());
            tokio::join!(channels.watch_config(tasks, &stop), retries);
        }))
    }

    async fn watch_config(&self, mut tasks: AccountTasks, stop: &CancellationToken) {
        let mut last_error = None;
        self.delete_removed_connectors(&tasks).await;
        while stop.run_until_cancelled(tokio::time::sleep(RELOAD_INTERVAL)).await.is_some() {
            let result = Config::load(&self.data_directory);
            match &result {
                Ok(config) => self.apply_config(config, &mut tasks, stop).await,
                Err(error) if last_error.as_ref() == Some(error) => {}
                Err(error) => tracing::error!("{error}; the accounts are unchanged"),
            }
            last_error = result.err();
        }
        join_all(tasks.into_values().map(|task| task.handle)).await;
    }

    async fn apply_config(
        &self,
        config: &Config,
        tasks: &mut AccountTasks,
        stop: &CancellationToken,
    ) {
        let configured: BTreeMap<_, _> =
            config.accounts.iter().map(|account| (build_key(account), account)).collect();
        let outdated_tasks = tasks.extract_if(.., |key, task| {
            task.lease_duration != config.lease_duration
                || configured.get(key).is_none_or(|account| task.settings != account.settings)
        });
        let handles: Vec<_> = outdated_tasks.map(|(_, task)| task.shut_down()).collect();
        let stopped_count = join_all(handles).await.len();
        self.start_missing_accounts(config, tasks, stop);
        if stopped_count > 0 {
            self.delete_removed_connectors(tasks).await;
        }
    }

    fn start_missing_accounts(
        &self,
        config: &Config,
        tasks: &mut AccountTasks,
        stop: &CancellationToken,
    ) {
        for account in &config.accounts {
            tasks.entry(build_key(account)).or_insert_with(|| {
                self.start_account(account, config.lease_duration, stop.child_token())
            });
        }
        let accounts =
            tasks.iter().filter_map(|(key, task)| Some((key.clone(), task.account.clone()?)));
        let invalid_tasks = tasks.iter().filter(|(_, task)| task.account.is_none());
        self.registry.store(Arc::new(AccountRegistry {
            accounts: accounts.collect(),
            invalid_accounts: invalid_tasks.map(|(key, _)| key.clone()).collect(),
            max_attachment_bytes: config.max_attachment_bytes,
        }));
    }

    fn start_account(
        &self,
        config: &AccountConfig,
        lease_duration: Duration,
        stop: CancellationToken,
    ) -> AccountTask {
        let key = build_key(config);
        let actor = format!("connector:{}", key.platform);
        let service = self
            .authenticator
            .create_internal_service(&actor, Access::Channel(key.platform.clone()));
        let settings = config.settings.clone();
        let connector = settings.clone().and_then(|settings| (config.platform.connect)(&settings));
        let task_stop = stop.clone();
        let (account, handle) = match connector.map(Arc::<dyn Connector>::from) {
            Ok(connector) => {
                let inbox = Arc::new(Inbox::new(service, key, connector.clone()));
                let account = Account { connector, inbox };
                let task = supervisor::run(account.clone(), lease_duration, task_stop);
                (Some(account), tokio::spawn(task))
            }
            Err(error) => {
                let task = supervisor::report_invalid_account(
                    service,
                    key,
                    error,
                    lease_duration,
                    task_stop,
                );
                (None, tokio::spawn(task))
            }
        };
        AccountTask { settings, lease_duration, account, stop, handle }
    }

    async fn delete_removed_connectors(&self, tasks: &AccountTasks) {
        let service = self.authenticator.create_internal_service("connectors", Access::Admin);
        if let Err(error) = service.delete_stopped_connectors(tasks.keys().cloned().collect()).await
        {
            tracing::warn!(%error, "cannot delete the connectors of removed accounts");
        }
    }
}

fn build_key(account: &AccountConfig) -> AccountKey {
    AccountKey::new(account.platform.name, &account.name)
}

impl AccountTask {
    fn shut_down(self) -> JoinHandle<()> {
        self.stop.cancel();
        self.handle
    }
}
