//! Reporting and integration, through GraphQL, SQL and the command line.

mod command_line;
mod cors;
mod inbound_rows;
mod ordering;
mod resuming;
mod search;
mod sql_interface;
mod statistics;
mod upserts;

use serde_json::{Value, json};

use crate::support::*;

/// Returns the nodes of all pages. `arguments` are those of the connection, other than its paging.
async fn fetch_all(
    api: &Api,
    name: &str,
    arguments: &str,
    fields: &str,
    page_size: usize,
) -> Vec<Value> {
    let query = format!(
        "query($after: String) {{ {name}(first: {page_size}, after: $after, {arguments}) {{
           nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }} }}"
    );
    let (mut nodes, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let page = api.gql(&query, json!({ "after": cursor })).await;
        nodes.extend(as_array(&page["nodes"]));
        if page["pageInfo"]["hasNextPage"] == false {
            return nodes;
        }
        cursor = page["pageInfo"]["endCursor"].clone();
    }
}

/// Completes the last block of ids, and indexes every message.
async fn index_all_messages(app: &TestApp) {
    app.db.sql("UPDATE id_counter SET last_id = last_id + 64").await;
    let service =
        app.server.authenticator.create_internal_service("test", patchbay_service::Access::Admin);
    service.update_search_index().await.unwrap();
    let unindexed = "messages WHERE kind = 'chat' AND id / 64 NOT IN \
                     (SELECT block FROM message_search_blocks WHERE indexed_version = version)";
    assert_eq!(app.db.count(unindexed).await, 0);
}
