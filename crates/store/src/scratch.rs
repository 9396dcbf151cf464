//! A throwaway database for benchmarks, filled by direct SQL where the API would take too long.

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement, Value};

use crate::batch_sql::Parameters;
use crate::database::Database;
use patchbay_core::error::Result;

/// A wiring, and with it its agent and its chat.
pub struct Wire {
    pub agent: String,
    pub platform: &'static str,
    pub chat: String,
    pub mode: &'static str,
    pub trigger: String,
}

pub struct Scratch(DatabaseConnection);

impl Scratch {
    pub fn connect(database: &Database) -> Self {
        Self(database.connect_for_maintenance())
    }

    /// Makes a database on this PostgreSQL server, unless it has one of that name.
    pub async fn create_database(&self, name: &str) -> Result<()> {
        let sql = "SELECT 1 FROM pg_database WHERE datname = $1";
        let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, [name.into()]);
        if self.0.query_one_raw(statement).await?.is_none() {
            self.execute(format!("CREATE DATABASE {name}")).await?;
        }
        Ok(())
    }

    pub async fn drop_database(&self, name: &str) -> Result<()> {
        self.execute(format!("DROP DATABASE {name} WITH (FORCE)")).await
    }

    pub async fn count(&self, table: &'static str) -> Result<usize> {
        self.read_number(format!("SELECT count(*) FROM {table}")).await
    }

    /// Deletes `count` wirings in one statement, as a faulty `DELETE` in direct SQL would.
    pub async fn delete_wirings(&self, count: u64) -> Result<()> {
        use entity::messaging_group_agent::{Column, Entity};
        use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
        let ids = Entity::find().select_only().column(Column::Id).limit(count).into_query();
        Entity::delete_many().filter(Column::Id.in_subquery(ids)).exec(&self.0).await?;
        Ok(())
    }

    /// The size of a table with its indexes.
    pub async fn bytes(&self, table: &'static str) -> Result<usize> {
        self.read_number(match self.0.get_database_backend() {
            DbBackend::Postgres => format!("SELECT pg_total_relation_size('{table}')"),
            _ => format!(
                "SELECT sum((SELECT pgsize FROM dbstat WHERE name = s.name AND aggregate = TRUE)) \
                 FROM sqlite_schema s WHERE tbl_name = '{table}' AND rootpage > 0"
            ),
        })
        .await
    }

    /// Adds those of these wirings, agents and public chats that are missing.
    pub async fn wire(&self, wires: &[Wire]) -> Result<()> {
        let row = |wire: &Wire| {
            [&*wire.agent, wire.platform, &wire.chat, wire.mode, &wire.trigger]
                .map(Value::from)
                .to_vec()
        };
        for insert in [
            "agent_groups (slug) SELECT DISTINCT agent FROM {batch} WHERE TRUE",
            "messaging_groups (channel_type, platform_id, sender_policy) \
             SELECT DISTINCT platform, chat, 'public' FROM {batch} WHERE TRUE",
            "messaging_group_agents (agent_group_id, messaging_group_id, session_mode, trigger_rules) \
             SELECT a.id, m.id, batch.mode, CAST(batch.rules AS {json}) FROM {batch} CROSS JOIN agent_groups a CROSS JOIN messaging_groups m \
             WHERE a.slug = batch.agent AND m.channel_type = batch.platform AND m.account = 'default' AND m.platform_id = batch.chat",
        ] {
            // In steps, because the triggers update one row, which PostgreSQL does ever more slowly
            // within a transaction.
            for wires in wires.chunks(1000) {
                let mut parameters = Parameters::new(self.0.get_database_backend());
                let json = if parameters.backend == DbBackend::Postgres { "JSONB" } else { "TEXT" };
                let columns = ["agent", "platform", "chat", "mode", "rules"];
                let batch =
                    parameters.bind_rows(&columns, wires.iter().map(row)).unwrap_or_default();
                let insert = insert.replace("{batch}", &batch).replace("{json}", json);
                let sql = format!("INSERT INTO {insert} ON CONFLICT DO NOTHING");
                self.0.execute_raw(parameters.into_statement(sql)).await?;
            }
        }
        Ok(())
    }

    /// Inserts finished sessions for an agent, each with its turn. No server may be writing.
    pub async fn finish_sessions(&self, agent: &str, count: usize) -> Result<()> {
        let numbers = format!(
            "WITH RECURSIVE n (i) AS (SELECT last_id + 1 FROM id_counter UNION ALL \
             SELECT i + 1 FROM n WHERE i < (SELECT last_id FROM id_counter) + {count})"
        );
        let sessions = format!(
            "{numbers} INSERT INTO sessions (id, agent_group_id, session_key, mode, status, taint, has_untrusted_sender, \
               last_seq, last_wake_seq, done_seq, failures, created_at, last_message_at) \
             SELECT i, a.id, 'per-thread::' || i, 'per-thread', 'active', 'public', FALSE, 1, 1, 1, 0, 0, 0 \
             FROM agent_groups a CROSS JOIN n WHERE a.slug = $1"
        );
        let backend = self.0.get_database_backend();
        self.0
            .execute_raw(Statement::from_sql_and_values(backend, sessions, [agent.into()]))
            .await?;
        self.execute(format!(
            "{numbers} INSERT INTO turns (id, session_id, first_seq, context_seq, last_seq, message_id, attempt, \
               status, claimed_at, lease_until, finished_at) \
             SELECT i + {count}, i, 1, 1, 1, 0, 1, 'completed', 0, 0, 0 FROM n"
        ))
        .await?;
        self.execute(format!("UPDATE id_counter SET last_id = last_id + 2 * {count}")).await
    }

    /// Returns the `received_at` of the message that has `newer_count` messages after it.
    pub async fn find_received_at(&self, newer_count: usize) -> Result<usize> {
        let query = "SELECT received_at FROM messages ORDER BY id DESC LIMIT 1 OFFSET";
        self.read_number(format!("{query} {newer_count}")).await
    }

    /// Runs the maintenance that a database which grew slowly would have had.
    pub async fn settle(&self) -> Result<()> {
        self.execute(match self.0.get_database_backend() {
            DbBackend::Postgres => "VACUUM ANALYZE".to_owned(),
            _ => "PRAGMA wal_checkpoint(TRUNCATE)".to_owned(),
        })
        .await
    }

    async fn execute(&self, statement: String) -> Result<()> {
        Ok(self.0.execute_unprepared(&statement).await.map(drop)?)
    }

    async fn read_number(&self, query: String) -> Result<usize> {
        let row =
            self.0.query_one_raw(Statement::from_string(self.0.get_database_backend(), query));
        Ok(row.await?.map_or(Ok(0), |row| row.try_get_by_index::<i64>(0))? as usize)
    }
}
