//! No caller can exhaust the server's memory, or hold its write lock or its readers for long.

mod clock_steps;
mod deletions;
mod reads;
mod responses;
mod unused_chats;
mod writes;

use serde_json::{Value, json};

use crate::support::*;

const MAX_TEXT_BYTES: usize = 256 << 10;

/// Routes `count` copies of `message`, and returns no decisions.
async fn route_copies(api: &Api, message: Value, count: usize) {
    let query = "mutation($m: [MessageInput!]!) { routeMessages(inputs: $m) { outcome } }";
    let batch_size = (8 << 20) / message.to_string().len();
    for messages in vec![message; count].chunks(batch_size.min(1000)) {
        let results = as_array(&api.gql(query, json!({ "m": messages })).await);
        assert_eq!(select_strings(&results, "/outcome"), vec!["DELIVERED"; messages.len()]);
    }
}

/// Records each row of `event` with the time of the last commit, which identifies its transaction.
async fn start_counting_rows(db: &TestDatabase, event: &str) {
    db.sql("CREATE TABLE written_rows (last_commit_at BIGINT, last_id BIGINT)").await;
    let insert = "INSERT INTO written_rows SELECT last_commit_at, last_id FROM id_counter";
    db.add_trigger("count_rows", event, insert).await;
}

/// Returns the total since [`start_counting_rows`], and the most in one transaction.
async fn get_row_counts(db: &TestDatabase) -> (usize, usize) {
    let query = "SELECT CAST(count(*) AS TEXT) FROM written_rows GROUP BY last_commit_at, last_id";
    let counts = Vec::from_iter(db.sql(query).await.iter().map(|it| it.parse::<usize>().unwrap()));
    (counts.iter().sum(), counts.into_iter().max().unwrap())
}
