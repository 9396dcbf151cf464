//! The server under test, as a process of its own, with its database.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::connection::{Connection, Endpoint};
use super::load::repeat;
use super::workload::Shape;
use super::{Options, Report};
use patchbay_client::Client;
use patchbay_core::routing::digest;
use patchbay_service::tokens;
use patchbay_store::database::Database;
use patchbay_store::database::schema;
use patchbay_store::scratch::Scratch;
use patchbay_workspace::data_dir::DataDir;

pub struct BenchServer {
    pub shape: Shape,
    pub duration: Duration,
    pub database: Scratch,
    pub admin: Endpoint,
    pub report: Report,
    pub progress: ProgressBar,
    directory: DataDir,
    url: String,
    server: Option<Child>,
    /// Unset when the data is kept.
    temporary: Option<TempDir>,
    /// The PostgreSQL server, and the temporary database's name there.
    postgres: Option<(Scratch, String)>,
}

impl BenchServer {
    pub async fn new(options: &Options) -> Result<Self> {
        // Not in the system's temporary directory, which is often in memory, where a sync costs nothing.
        let temporary = || tempfile::Builder::new().prefix("patchbay-bench-").tempdir_in(".");
        let temporary = options
            .keep
            .is_none()
            .then(temporary)
            .transpose()
            .context("cannot make a temporary directory here")?;
        let parent = options.keep.as_deref().or(temporary.as_ref().map(TempDir::path));
        // A directory of its own, so that `--keep` can never name a real installation.
        let directory = DataDir::locate(parent.map(|parent| parent.join("bench")))?;
        directory.create().with_context(|| format!("cannot use {}", directory.path().display()))?;

        let parse =
            |url: &str| Database::parse(url).map_err(anyhow::Error::msg).context("--postgres");
        let (url, postgres) = match &options.postgres {
            None => (format!("sqlite://{}", directory.database().display()), None),
            Some(url) => {
                let server @ Database::Postgres(_) = parse(url)? else {
                    bail!("--postgres needs a postgres:// URL")
                };
                let name = format!(
                    "patchbay_bench_{:x}",
                    digest::number(&[&directory.path().to_string_lossy()])
                );
                let admin_connection = Scratch::connect(&server);
                admin_connection
                    .create_database(&name)
                    .await
                    .with_context(|| format!("cannot make a database in {server}"))?;
                let mut url = url::Url::parse(url)?;
                url.query_pairs_mut().append_pair("dbname", &name);
                (url.into(), Some((admin_connection, name)))
            }
        };
        let database = parse(&url)?;
        schema::up(&database).await?;

        let progress = ProgressBar::new(0)
            .with_style(ProgressStyle::with_template("{elapsed:>4} {bar:30} {msg}")?);
        progress.enable_steady_tick(Duration::from_millis(500));
        let report = Report {
            database: if postgres.is_some() { "PostgreSQL" } else { "SQLite" },
            processors: std::thread::available_parallelism()?.get(),
            ..Report::default()
        };
        Ok(Self {
            shape: options.size.shape(),
            duration: options.duration,
            database: Scratch::connect(&database),
            admin: Endpoint { token: tokens::new_secret(), ..Endpoint::default() },
            report,
            progress,
            directory,
            url,
            server: None,
            temporary,
            postgres,
        })
    }

    /// Restarts the server, and returns how long it took to be ready.
    pub async fn start(&mut self) -> Result<Duration> {
        self.stop().await?;
        let _ = std::fs::remove_file(self.directory.server_url());
        let mut command = Command::new(std::env::current_exe()?);
        for (name, _) in std::env::vars_os()
            .filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PATCHBAY_"))
        {
            command.env_remove(name);
        }
        command.args(["serve", "--listen", "127.0.0.1:0", "--data-dir"]).arg(self.directory.path());
        command
            .env("PATCHBAY_DATABASE_URL", &self.url)
            .env("PATCHBAY_ADMIN_TOKEN", &self.admin.token);
        command
            .env("PATCHBAY_LOG_LEVEL", "warn")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .kill_on_drop(true);
        let (started, server) = (Instant::now(), self.server.insert(command.spawn()?));
        let url = loop {
            if let Ok(url) = std::fs::read_to_string(self.directory.server_url()) {
                break url;
            }
            if let Some(status) = server.try_wait()? {
                bail!("the server did not start ({status})");
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        };
        let client = Client::new(url.trim(), &self.admin.token)?;
        client.request(reqwest::Method::GET, "/readyz").send().await?.error_for_status()?;
        self.admin.address = client.url().trim_start_matches("http://").to_owned();
        Ok(started.elapsed())
    }

    pub async fn stop(&mut self) -> Result<()> {
        if let Some(mut server) = self.server.take() {
            server.kill().await?;
        }
        Ok(())
    }

    pub async fn tear_down(mut self) -> Result<Report> {
        self.progress.finish_and_clear();
        self.stop().await?;
        if let (Some((server, name)), Some(_)) = (&self.postgres, &self.temporary) {
            server
                .drop_database(name)
                .await
                .with_context(|| format!("cannot drop the database {name}"))?;
        }
        Ok(self.report)
    }

    /// The endpoint with a new token. `scope` is the rest of a `CreateTokenInput`.
    pub async fn token(&self, scope: &str) -> Result<Endpoint> {
        let name = uuid::Uuid::new_v4();
        let create = format!(
            r#"mutation {{ createToken(input: {{name: "{name}", {scope}}}) {{ id: secret }} }}"#
        );
        let token = self.admin.connect().await?.ids(&create, "").await?.concat();
        Ok(Endpoint { token, ..self.admin.clone() })
    }

    pub fn start_progress(&self, task: &str, length: usize) {
        self.progress.set_message(task.to_owned());
        self.progress.set_position(0);
        self.progress.set_length(length as u64);
    }

    /// Warms up for a fifth of the time, then measures.
    pub async fn measure(
        &mut self,
        name: &str,
        endpoint: &Endpoint,
        connections: usize,
        step: impl AsyncFn(&mut Connection) -> Result<usize>,
    ) -> Result<()> {
        self.start_progress(name, 6);
        let timings = async {
            repeat(endpoint, connections, self.duration / 5, &step).await?;
            repeat(endpoint, connections, self.duration, &step).await
        };
        let show = async {
            loop {
                tokio::time::sleep(self.duration / 5).await;
                self.progress.inc(1);
            }
        };
        let timings = tokio::select! { timings = timings => timings, never = show => never };
        self.report.record_timings(name, timings.with_context(|| name.to_owned())?);
        Ok(())
    }

    /// The server's resident memory.
    pub async fn read_resident_megabytes(&self) -> Result<f64> {
        let pid = self.server.as_ref().and_then(Child::id).context("the server has stopped")?;
        let ps = Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output();
        let kib: f64 =
            String::from_utf8(ps.await.context("cannot run ps")?.stdout)?.trim().parse()?;
        Ok(kib * 1024.0 / 1e6)
    }

    /// The size of SQLite's write-ahead log.
    pub fn read_wal_megabytes(&self) -> Option<f64> {
        let log: PathBuf = self.directory.database().with_extension("db-wal");
        Some(log.metadata().ok()?.len() as f64 / 1e6)
    }
}
