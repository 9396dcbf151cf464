//! `patchbay stats`, and the flags of lists.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn lists_and_statistics_take_a_range_an_order_and_csv() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "priority": -2 })).await;
    app.create_wiring("moss", "irc:a", json!({ "priority": -7 })).await;
    for text in ["=1+1", " @SUM(A1);\"x\"\n=2", "-3"] {
        app.route("irc:a", text, json!({})).await;
    }
    app.complete(&app.claim_single_turn("wren").await, json!([])).await;
    // 2020-01-01T23:30:00Z, which is the next day in Oslo.
    app.db.sql("UPDATE messages SET received_at = 1577921400000 WHERE text = '-3'").await;

    let csv = app.cli("message list --sort created-at --csv").await;
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    assert_eq!(&reader.headers().unwrap()[7], "TEXT");
    let texts = Vec::from_iter(reader.records().map(|record| record.unwrap()[7].to_owned()));
    assert_eq!(texts, ["'=1+1", "' @SUM(A1);\"x\" =2", "-3"]);

    for (command, pointer, expected) in [
        ("wiring list --sort priority", "/priority", json!([-7, -2])),
        ("agent list --sort name:desc --since 1h", "/slug", json!(["wren", "moss"])),
        ("session list --until 2020-01-01", "/id", json!([])),
        ("message list --until 1d --verdict woke", "/text", json!(["-3"])),
        ("stats --by agent,verdict --since 2021-01-01", "/verdict", json!(["OUTRANKED", "WOKE"])),
        ("stats --by day --sort count:desc", "/count", json!([2, 1])),
        ("stats --until 2020-01-02 --time-zone Europe/Oslo", "/count", json!([0])),
        ("stats --turns --by status --agent wren", "/status", json!(["COMPLETED"])),
    ] {
        let values = select_values(&as_array(&app.cli_json(command).await), pointer);
        assert_eq!(json!(values), expected, "{command}");
    }
    let table = app.cli("stats --by day,chat --until 1d --time-zone Europe/Oslo").await;
    assert_contains_all(&table, &["DAY", "2020-01-02", "irc:a"]);

    for (command, expected) in [
        ("agent list --sort priority", "name, created-at, updated-at"),
        ("agent list --since soon", "7d"),
        ("agent list --csv --json", "--json"),
        ("stats --turns --by verdict", "status"),
        ("stats --verdict absent", "ABSENT"),
    ] {
        let output = app.try_cli(command).await;
        assert_eq!(output.exit_code, 2, "{command}: {output:?}");
        assert_contains_all(&output.stderr, &[expected]);
    }
}
