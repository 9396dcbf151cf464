//! Searches, with and without the message index.

use patchbay_core::search::{IndexField, list_term_keys};
use rand::prelude::*;
use serde_json::json;

use super::{fetch_all, index_all_messages};
use crate::support::*;

async fn search_texts(api: &Api, search: &str) -> Vec<String> {
    let arguments =
        format!("filter: {{search: {}}}, orderBy: {{field: CREATED_AT}}", json!(search));
    let texts = select_strings(&fetch_all(api, "messages", &arguments, "text", 100).await, "/text");
    assert_eq!(api.get_total_count(&format!("messages({arguments})")).await as usize, texts.len());
    texts
}

#[tokio::test]
async fn message_search_finds_the_same_before_and_after_indexing() {
    let app = TestApp::with_wren_in(&["tg:-100"], json!({})).await;
    let long_text = "filler ".repeat(3000) + "ending";
    let texts = [
        "Élodie sent the (invoice) for ORD-20270110",
        "내일 회의를 시작합니다",
        "请检查订单的状态ok",
        "ПРИВЕТ, мир! ΟΔΟΣ İstanbul Diyarbakır",
        "100% [done]* a_b \\d 👍",
        &long_text,
    ];
    for text in texts {
        app.route("tg:-100", text, json!({ "senderName": "Åsa" })).await;
        app.db.sql("UPDATE id_counter SET last_id = last_id + 64").await;
    }
    let all = &[0, 1, 2, 3, 4, 5][..];
    let cases = [
        ("élodie", &[0][..]),
        ("INVOICE ÉLO", &[0]),
        ("\"sent the\" ord-2027", &[0]),
        ("\"the sent\"", &[]),
        ("voice", &[]),
        ("회의", &[1]),
        ("합니다", &[1]),
        ("订单", &[2]),
        ("单", &[2]),
        ("单订", &[]),
        ("OK", &[2]),
        ("привет οδος", &[3]),
        ("istanbul DIYARBAKIR", &[3]),
        ("100% [DONE]* \\d", &[4]),
        ("👍", &[4]),
        ("_", &[4]),
        ("a?b", &[]),
        ("invoice OR 회의", &[]),
        ("ending", &[5]),
        ("åsa tg:-100 tg:u1", all),
    ];
    for is_indexed in [false, true] {
        if is_indexed {
            index_all_messages(&app).await;
        }
        for (search, indexes) in cases {
            let expected = Vec::from_iter(indexes.iter().map(|index| texts[*index]));
            assert_eq!(
                search_texts(&app, search).await,
                expected,
                "{search}, indexed: {is_indexed}"
            );
        }
    }
    let too_many =
        format!("{{ messages(filter: {{search: {:?}}}) {{ totalCount }} }}", "a ".repeat(17));
    assert_eq!(app.get_error_code(&too_many).await, "LIMIT_EXCEEDED");

    let viewer = app.create_token("VIEWER", json!({})).await;
    for (search, expected) in [("invoice", 0), ("åsa", 6)] {
        let filter = format!("(filter: {{search: {search:?}}})");
        assert_eq!(viewer.get_total_count(&format!("messages{filter}")).await, expected);
        let statistics =
            viewer.execute(&format!("{{ messageStats{filter} {{ nodes {{ count }} }} }}")).await;
        assert_eq!(statistics["nodes"], json!([{ "count": expected }]));
    }
}

#[tokio::test]
async fn seeded_searches_equal_a_direct_comparison_across_indexed_stale_and_new_messages() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let mut random = StdRng::seed_from_u64(19);
    let mut texts = Vec::new();
    for round in 0..2 {
        let mut build_word =
            || format!("{}{}", ["Wörd", "wÖrd"][round], random.random_range(0..400));
        let new_texts =
            Vec::from_iter((0..900).map(|_| format!("{}-{}", build_word(), build_word())));
        app.route_batch(
            new_texts.iter().map(|text| json!({ "chat": "irc:a", "text": text })).collect(),
        )
        .await;
        texts.extend(new_texts);
        if round == 0 {
            index_all_messages(&app).await;
        }
    }
    app.db
        .sql("UPDATE messages SET text = 'changed' WHERE id = (SELECT min(id) FROM messages)")
        .await;
    texts[0] = "changed".to_owned();
    let words = (0..12).map(|_| format!("wörd{}", random.random_range(0..400)));
    for word in words.chain(["changed", "wörd1"].map(str::to_owned)) {
        let has_word =
            |text: &&String| text.to_lowercase().split('-').any(|it| it.starts_with(&word));
        let mut expected = Vec::from_iter(texts.iter().filter(has_word).cloned());
        assert_eq!(search_texts(&app, &word).await, expected, "{word}");
        let newest_first =
            fetch_all(&app, "messages", &format!("filter: {{search: {word:?}}}"), "text", 60).await;
        expected.reverse();
        assert_eq!(select_strings(&newest_first, "/text"), expected, "{word}");
    }
}

#[tokio::test]
async fn erasure_removes_the_keys_of_a_text_from_the_index_storage() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "zanzibar", json!({})).await;
    app.route("irc:a", "unrelated", json!({ "sender": "u2" })).await;
    index_all_messages(&app).await;
    let key = list_term_keys(&[IndexField::Text], "zanzibar")[0][0];
    let documents = format!("message_search_terms WHERE CAST(terms AS TEXT) LIKE '%{key}%'");
    assert_eq!(app.db.count(&documents).await, 1);

    app.execute(r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#).await;
    assert_eq!(app.db.count(&documents).await, 0);
    assert_eq!(search_texts(&app, "zanzibar").await, [""; 0]);
    assert_eq!(search_texts(&app, "unrelated").await, ["unrelated"]);
    if !app.db.is_postgres() {
        // FTS5 omits the prefix that a term shares with the one before it.
        let suffix = &key.to_string()[1..];
        let pages =
            format!("message_search_terms_data WHERE instr(block, CAST('{suffix}' AS BLOB))");
        assert_eq!(app.db.count(&pages).await, 0);
    }
}

#[tokio::test]
async fn forwarded_text_is_found_until_its_author_is_erased() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let forward = json!({ "kind": "FORWARD", "sender": "author", "text": "line\nzanzibar" });
    app.route("irc:a", "", json!({ "quotations": [forward] })).await;
    index_all_messages(&app).await;
    assert_eq!(search_texts(&app, "zanzibar").await.len(), 1);
    let documents = format!(
        "message_search_terms WHERE CAST(terms AS TEXT) LIKE '%{}%'",
        list_term_keys(&[IndexField::Text], "zanzibar")[0][0]
    );
    app.execute(r#"mutation { erasePerson(identity: "irc:author") { messageCount } }"#).await;
    assert_eq!(
        (search_texts(&app, "zanzibar").await.len(), app.db.count(&documents).await),
        (0, 0)
    );
}

#[tokio::test]
async fn stored_lists_are_found_by_what_their_rows_show_in_any_letter_case() {
    let app = TestApp::with_wren_in(&["tg:7", "irc:other"], json!({})).await;
    app.update_chat("tg:7", json!({ "name": "Équipe" })).await;
    let wiring_id = app.create_wiring("moss", "tg:7", json!({})).await;
    app.route("tg:7", "x", json!({})).await;
    app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "Merci, Élodie [1]*" }]))
        .await;
    app.update_chat("irc:other", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    app.route("irc:other", "x", json!({ "senderName": "Élodie" })).await;
    for (list, filter, expected) in [
        ("sessions", r#"search: "équipe""#, 2),
        ("sessions", r#"search: "TG:7""#, 2),
        ("sessions", r#"search: "MOSS""#, 1),
        ("approvals", r#"search: "élodie""#, 1),
        ("approvals", r#"search: "àlodie""#, 0),
        ("outboundMessages", r#"search: "éLODIE [1]*""#, 1),
        ("auditLog", r#"search: "équipe", table: "messaging_group_agents""#, 2),
        ("auditLog", r#"search: "moss""#, 2),
        ("auditLog", r#"search: "ADMIN", table: "agent_groups""#, 2),
        ("auditLog", r#"chat: "tg:7""#, 4),
        ("auditLog", r#"chat: "tg:7", agent: "moss""#, 1),
    ] {
        assert_eq!(
            app.get_total_count(&format!("{list}(filter: {{{filter}}})")).await,
            expected,
            "{list} {filter}"
        );
    }

    let moss = app.create_token("AGENT", json!({ "agent": "moss" })).await;
    let by_chat_name = r#"sessions(filter: {search: "équipe"})"#;
    assert_eq!(moss.get_total_count(by_chat_name).await, 1);
    app.execute_with_id(wiring_id, "mutation { deleteWiring(id: $id) }").await;
    assert_eq!(moss.get_total_count(by_chat_name).await, 0, "the chat is no longer visible to it");
}
