//! A private database for one test.

use futures_util::future::BoxFuture;
use patchbay_core::routing::digest;
use patchbay_store::database::Database;
use patchbay_store::database::schema::{self, ACQUIRE_WRITE_LOCK_SQL};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Row, SqliteConnection};
use tempfile::TempDir;
use tokio::sync::OnceCell;

pub struct TestDatabase {
    pub url: String,
    /// The URL of the PostgreSQL server, and this database's name there.
    postgres: Option<(String, String)>,
    _directory: TempDir,
}

pub fn postgres_url() -> Option<String> {
    std::env::var("PATCHBAY_TEST_POSTGRES").ok().filter(|url| !url.is_empty())
}

impl TestDatabase {
    /// Empty, on the backend that this run tests.
    pub async fn new() -> Self {
        let Some(server) = postgres_url() else { return Self::sqlite() };
        Self::on(server).await
    }

    /// Empty, on the server at `PATCHBAY_TEST_POSTGRES`, which must be set.
    pub async fn postgres() -> Self {
        Self::on(postgres_url().expect("set PATCHBAY_TEST_POSTGRES to a PostgreSQL URL")).await
    }

    /// Empty, on the PostgreSQL server at this URL.
    pub async fn on(server: String) -> Self {
        Self::copy_template(server, "template1").await
    }

    async fn copy_template(server: String, template: &str) -> Self {
        let name = format!("patchbay_test_{}", uuid::Uuid::new_v4().simple());
        on_server(&server, format!("CREATE DATABASE {name} TEMPLATE {template}")).await;
        let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0);
        Self { url, postgres: Some((server, name)), _directory: TempDir::new().unwrap() }
    }

    pub fn sqlite() -> Self {
        let directory = TempDir::new().unwrap();
        Self {
            url: format!("sqlite://{}/patchbay.db", directory.path().display()),
            postgres: None,
            _directory: directory,
        }
    }

    /// With the schema, on the backend that this run tests. It is a copy of a database that is
    /// migrated once, because migrating takes longer than most tests.
    pub async fn migrated() -> Self {
        static TEMPLATE: OnceCell<String> = OnceCell::const_new();
        let Some(server) = postgres_url() else { return Self::migrated_sqlite().await };
        let template = TEMPLATE.get_or_init(|| create_postgres_template(&server)).await;
        Self::copy_template(server, template).await
    }

    pub async fn migrated_sqlite() -> Self {
        static TEMPLATE: OnceCell<Vec<u8>> = OnceCell::const_new();
        let get_path = |db: &Self| db.url.strip_prefix("sqlite://").unwrap().to_owned();
        let create_template = async || {
            let template = Self::sqlite();
            schema::up(&template.database()).await.unwrap();
            // Closing the last connection moves the log into the file.
            assert_eq!(template.count("messages").await, 0);
            std::fs::read(get_path(&template)).unwrap()
        };
        let db = Self::sqlite();
        std::fs::write(get_path(&db), TEMPLATE.get_or_init(create_template).await).unwrap();
        db
    }

    /// Refers to an existing database, which the caller removes.
    pub fn at(url: &str) -> Self {
        Self { url: url.to_owned(), postgres: None, _directory: TempDir::new().unwrap() }
    }

    pub fn is_postgres(&self) -> bool {
        self.url.starts_with("postgres")
    }

    pub fn database(&self) -> Database {
        Database::parse(&self.url).unwrap()
    }

    /// Runs direct SQL as an outside client would, on SQLite with foreign keys off. Returns the first
    /// column of each row, which must be text.
    pub async fn try_sql(&self, statements: &str) -> sqlx::Result<Vec<String>> {
        let raw_sql = |statements: &str| sqlx::raw_sql(AssertSqlSafe(statements.to_owned()));
        if self.is_postgres() {
            let rows =
                raw_sql(statements).fetch_all(&mut PgConnection::connect(&self.url).await?).await?;
            return rows.iter().map(|row| row.try_get(0)).collect();
        }
        let mut connection = SqliteConnection::connect(&format!("{}?mode=rwc", self.url)).await?;
        let rows = raw_sql(&format!("PRAGMA foreign_keys = OFF; {statements}"))
            .fetch_all(&mut connection)
            .await;
        connection.close().await?;
        rows?.iter().map(|row| row.try_get(0)).collect()
    }

    pub async fn sql(&self, statements: &str) -> Vec<String> {
        self.try_sql(statements).await.unwrap()
    }

    /// Runs `statement` after each row's `event`, such as `INSERT ON turns`.
    pub async fn add_trigger(&self, name: &str, event: &str, statement: &str) {
        let trigger = format!("CREATE TRIGGER {name} AFTER {event} FOR EACH ROW");
        self.sql(&if self.is_postgres() {
            format!(
                "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql \
                   AS 'BEGIN EXECUTE $s${statement}$s$; RETURN NULL; END'; \
                 {trigger} EXECUTE FUNCTION {name}()"
            )
        } else {
            format!("{trigger} BEGIN {statement}; END")
        })
        .await;
    }

    pub async fn drop_trigger(&self, name: &str, table: &str) {
        let on_table = if self.is_postgres() { format!("ON {table}") } else { String::new() };
        self.sql(&format!("DROP TRIGGER {name} {on_table}")).await;
    }

    /// Keeps every server from writing, until what it gives is awaited.
    pub async fn hold_writes(&self) -> BoxFuture<'static, ()> {
        async fn hold<C: Connection + 'static>(
            mut connection: C,
            lock: String,
        ) -> BoxFuture<'static, ()>
        where
            for<'c> &'c mut C: Executor<'c>,
        {
            connection.execute(AssertSqlSafe(lock)).await.unwrap();
            Box::pin(async { connection.close().await.unwrap() })
        }
        if self.is_postgres() {
            let connection = PgConnection::connect(&self.url).await.unwrap();
            return hold(connection, format!("BEGIN; {ACQUIRE_WRITE_LOCK_SQL}")).await;
        }
        hold(SqliteConnection::connect(&self.url).await.unwrap(), "BEGIN IMMEDIATE".into()).await
    }

    /// The number of rows in `from`, which may have a WHERE clause.
    pub async fn count(&self, from: &str) -> usize {
        self.sql(&format!("SELECT CAST(count(*) AS TEXT) FROM {from}")).await[0].parse().unwrap()
    }
}

/// Returns the template's name, which identifies the migrations. It stays for later runs.
async fn create_postgres_template(server: &str) -> String {
    let script = migration::script(sea_orm::DbBackend::Postgres);
    let name = format!("patchbay_template_{:x}", digest::number(&[&script]));
    // The lock makes a concurrent run wait. It is released with the connection.
    let mut connection = PgConnection::connect(server).await.unwrap();
    connection.execute("SELECT pg_advisory_lock(1)").await.unwrap();
    let select = sqlx::query("SELECT FROM pg_database WHERE datname = $1").bind(&name);
    if select.fetch_optional(&mut connection).await.unwrap().is_none() {
        let db = TestDatabase::on(server.to_owned()).await;
        schema::up(&db.database()).await.unwrap();
        let source = &db.postgres.as_ref().unwrap().1;
        on_server(server, format!("CREATE DATABASE {name} TEMPLATE {source}")).await;
    }
    name
}

async fn on_server(url: &str, statement: String) {
    let mut connection = PgConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap();
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let Some((server, name)) = self.postgres.take() else { return };
        // The test's own runtime is busy dropping us.
        let _ = std::thread::spawn(move || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(on_server(&server, format!("DROP DATABASE {name} WITH (FORCE)")));
        })
        .join();
    }
}
