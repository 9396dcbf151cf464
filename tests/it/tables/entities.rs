//! The entities and Rust's defaults agree with the migrated tables.

use std::collections::BTreeSet;

use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::topology::{Configuration, Row, defaults};
use sea_orm::{
    ColumnTrait, ColumnType, EntityTrait, IdenStatic, Iterable, RelationDef, RelationTrait,
};

use crate::support::*;

const TABLES_WITHOUT_ENTITY: [&str; 5] =
    ["seaql_migrations", "schema_comments", "sqlite_sequence", "sqlite_stat1", "message_search_"];

/// Returns each column as `table.column type nullable`.
fn describe_columns<E: EntityTrait>() -> Vec<String> {
    let is_postgres = postgres_url().is_some();
    let describe = |column: E::Column| {
        let definition = column.def();
        let data_type = match (definition.get_column_type(), is_postgres) {
            (ColumnType::Boolean, true) => "boolean",
            (ColumnType::BigInteger, true) => "bigint",
            (ColumnType::JsonBinary, true) => "jsonb",
            (ColumnType::Blob, true) => "bytea",
            (ColumnType::Blob, false) => "blob",
            (ColumnType::Boolean | ColumnType::BigInteger | ColumnType::Integer, _) => "integer",
            _ => "text",
        };
        let nullable = if definition.is_null() { "yes" } else { "no" };
        format!("{}.{} {data_type} {nullable}", E::default().table_name(), column.as_str())
    };
    E::Column::iter().map(describe).collect()
}

/// Returns each foreign key as `table.column referenced_table`.
fn describe_foreign_keys<E: EntityTrait>() -> Vec<String> {
    let describe = |relation: RelationDef| {
        let column = relation.from_col.iter().next().unwrap().to_string();
        let referenced_table = relation.to_tbl.sea_orm_table().to_string();
        format!("{}.{column} {referenced_table}", E::default().table_name())
    };
    let relations = E::Relation::iter().map(|relation| relation.def());
    relations.filter(|relation| !relation.is_owner && !relation.skip_fk).map(describe).collect()
}

/// Asserts that `query` returns the lines of `declared`, apart from tables without an entity.
async fn assert_catalog_matches(app: &TestApp, query: &str, declared: Vec<String>) {
    let has_entity = |line: &String| !TABLES_WITHOUT_ENTITY.iter().any(|it| line.starts_with(it));
    let migrated: BTreeSet<_> = app.db.sql(query).await.into_iter().filter(has_entity).collect();
    let declared = BTreeSet::from_iter(declared);
    assert!(!declared.is_empty());
    assert_eq!(declared.symmetric_difference(&migrated).collect::<Vec<_>>(), [""; 0]);
}

#[tokio::test]
async fn every_table_has_an_entity_with_the_same_columns() {
    let app = TestApp::empty().await;
    let query = if app.db.is_postgres() {
        "SELECT lower(concat(table_name, '.', column_name, ' ', data_type, ' ', is_nullable))
         FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
         WHERE table_schema = 'public' AND table_type = 'BASE TABLE' AND table_name <> 'staged_audit_entries'"
    } else {
        "SELECT lower(t.name || '.' || c.name || ' ' || c.type || iif(c.\"notnull\", ' no', ' yes'))
         FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    };
    assert_catalog_matches(&app, query, entity::map_entities!(describe_columns).concat()).await;
}

#[tokio::test]
async fn every_foreign_key_is_a_relation_of_its_entity() {
    let app = TestApp::empty().await;
    let query = if app.db.is_postgres() {
        "SELECT concat(conrelid::regclass, '.', attname, ' ', confrelid::regclass) FROM pg_constraint
         JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1] WHERE contype = 'f'"
    } else {
        "SELECT t.name || '.' || k.\"from\" || ' ' || k.\"table\"
         FROM sqlite_schema t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table'"
    };
    let declared = entity::map_entities!(describe_foreign_keys).concat();
    assert_catalog_matches(&app, query, declared).await;
}

/// Compares the only row of a table with `expected`, except for its id and times. Returns its id.
async fn assert_row_equals<M: Configuration>(app: &TestApp, mut expected: M) -> String {
    let table = Into::<Row>::into(expected.clone()).table();
    let logged = format!("SELECT new_row FROM audit_log WHERE table_name = '{}'", table.as_str());
    let mut stored: M = serde_json::from_str(&app.db.sql(&logged).await[0]).unwrap();
    let id = stored.id().to_owned();
    assert_eq!(
        (uuid::Uuid::parse_str(&id).unwrap().to_string(), stored.version()),
        (id.clone(), 1)
    );
    stored.stamp(String::new(), Default::default());
    expected.stamp(String::new(), Default::default());
    assert_eq!(stored, expected);
    id
}

#[tokio::test]
async fn a_row_made_by_sql_has_the_defaults_of_one_made_by_rust() {
    let app = TestApp::empty().await;
    let rows = "INSERT INTO settings DEFAULT VALUES;
        INSERT INTO agent_groups (slug) VALUES ('ash');
        INSERT INTO messaging_groups (channel_type, platform_id) VALUES ('irc', 'a');
        INSERT INTO routing_rules (agent_group_id) SELECT id FROM agent_groups;
        INSERT INTO messaging_group_agents (agent_group_id, messaging_group_id)
          SELECT a.id, m.id FROM agent_groups a, messaging_groups m";
    app.db.sql(rows).await;
    assert_row_equals(&app, defaults::settings()).await;
    let agent = assert_row_equals(&app, defaults::agent("ash")).await;
    let chat =
        assert_row_equals(&app, defaults::chat(&ChatAddress::new("irc", "default", "a"))).await;
    assert_row_equals(&app, defaults::rule(&agent)).await;
    assert_row_equals(&app, defaults::wiring(&agent, &chat)).await;
}
