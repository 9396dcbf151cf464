//! With debounce, cancellation, drafts, restarts, and workers and bridges that crash, stall and
//! fail, two nodes lose nothing and do nothing twice.

use std::collections::{BTreeMap, BTreeSet};

use patchbay_core::routing::{MINUTE, SECOND};
use rand::prelude::*;
use serde_json::{Value, json};

use super::model_bridge::ModelBridge;
use crate::support::*;

const COMPLETE: &str =
    "mutation($t: ID!, $r: String!) { completeTurn(id: $t, replies: [{ text: $r }]) { text } }";
const STEP_COUNT: usize = 40;

/// What the clients have seen. Every message has a text of its own, and wakes if that ends in `!`.
#[derive(Default)]
struct Model {
    waking_texts_by_session: BTreeMap<String, Vec<String>>,
    waking_texts_by_chat: BTreeMap<String, Vec<String>>,
    claimed_turns: Vec<Value>,
    /// The messages of completed turns.
    answered_texts: BTreeSet<String>,
    /// The messages that no later turn may hold or answer.
    cancelled_texts: BTreeSet<String>,
}

fn list_waking_texts(turn: &Value) -> Vec<String> {
    delivery_texts(turn).into_iter().filter(|text| text.ends_with('!')).collect()
}

impl Model {
    async fn route_messages(&mut self, node: &TestApp, step: usize, random: &mut StdRng) {
        let build_message = |index| {
            let text = format!("{step}.{index}{}", ["", "!", "!"].choose(random).unwrap());
            let chat = format!("irc:{}", random.random_range(0..4));
            json!({ "chat": chat, "sender": "u1", "text": text })
        };
        let messages: Vec<_> = (0..3).map(build_message).collect();
        for (message, result) in messages.iter().zip(node.route_batch(messages.clone()).await) {
            let (decision, text) = (&result["decisions"][0], as_string(&message["text"]));
            if decision["verdict"] == "WOKE" {
                let (session_id, chat) =
                    (as_string(&decision["sessionId"]), as_string(&message["chat"]));
                self.waking_texts_by_session.entry(session_id).or_default().push(text.clone());
                self.waking_texts_by_chat.entry(chat).or_default().push(text);
            }
        }
    }

    fn record_claim(&mut self, turn: &Value) {
        let is_cancelled =
            list_waking_texts(turn).iter().any(|it| self.cancelled_texts.contains(it));
        assert!(!is_cancelled, "a cancelled message was claimed: {turn}");
        self.claimed_turns.push(turn.clone());
    }

    /// Completes `turn` unless its lease is lost. The reply is the turn's id.
    async fn complete_turn(&mut self, node: &TestApp, turn: &Value) {
        match node.try_gql(COMPLETE, json!({ "t": turn["id"], "r": turn["id"] })).await {
            Ok(replies) => {
                assert_eq!(replies, json!([{ "text": turn["id"] }]));
                self.answered_texts.extend(list_waking_texts(turn));
            }
            Err(error) => assert_eq!(error.code(), Some("LEASE_LOST")),
        }
    }

    async fn cancel_turn(&mut self, node: &TestApp, turn: &Value) {
        let mutation = "mutation($t: ID!) { cancelTurn(id: $t) { id } }";
        match node.try_gql(mutation, json!({ "t": turn["id"] })).await {
            Ok(_) => self.cancelled_texts.extend(list_waking_texts(turn)),
            Err(error) => assert_eq!(error.code(), Some("CONFLICT")),
        }
    }

    async fn stop_chat(&mut self, node: &TestApp, chat: String) {
        node.route(&chat, "/stop", json!({})).await;
        let texts = self.waking_texts_by_chat.entry(chat).or_default().iter();
        self.cancelled_texts.extend(texts.filter(|it| !self.answered_texts.contains(*it)).cloned());
    }

    async fn run_step(
        &mut self,
        nodes: &[TestApp; 2],
        bridge: &mut ModelBridge,
        step: usize,
        random: &mut StdRng,
    ) {
        let node = nodes.choose(random).unwrap();
        self.route_messages(node, step, random).await;
        let (first, second) = tokio::join!(nodes[0].claim("wren"), nodes[1].claim("wren"));
        let mut turns = [first, second].concat();
        turns.sort_by_key(|turn| delivery_texts(turn).pop());
        for turn in &turns {
            bridge.write_draft(node, turn).await;
        }
        bridge.run_step(node).await;
        for turn in turns {
            self.record_claim(&turn);
            let fail_turn = "mutation { failTurn(id: $id) { id } }";
            match random.random_range(0..6) {
                0 | 1 => self.complete_turn(node, &turn).await,
                2 => drop(node.execute_with_id(turn["id"].clone(), fail_turn).await),
                _ => {}
            }
        }
        // A worker that stalled, or missed a response, returns. Or an operator cancels its turn.
        if let Some(turn) = self.claimed_turns.iter().rev().take(6).choose(random).cloned() {
            bridge.write_draft(node, &turn).await;
            match random.random_bool(0.15) {
                true => self.cancel_turn(node, &turn).await,
                false => self.complete_turn(node, &turn).await,
            }
        }
        if random.random_bool(0.1) {
            self.stop_chat(node, format!("irc:{}", random.random_range(0..4))).await;
        }
        node.clock.advance(if random.random_bool(0.7) { 2 * MINUTE } else { 15 * SECOND });
    }

    /// Every waking message is in exactly one completed or dead turn, in order, or was cancelled.
    async fn check_outcomes(&self, app: &TestApp, seed: u64) {
        let select_ids = |status| {
            format!("SELECT CAST(id AS TEXT) FROM turns WHERE status = '{status}' ORDER BY 1")
        };
        let completed_ids = app.db.sql(&select_ids("completed")).await;
        let ended_ids = [completed_ids.clone(), app.db.sql(&select_ids("dead")).await].concat();
        for (session_id, waking_texts) in &self.waking_texts_by_session {
            let turns = self.claimed_turns.iter().filter(|turn| {
                turn["session"]["id"] == **session_id && ended_ids.contains(&as_string(&turn["id"]))
            });
            let is_kept = |text: &String| !self.cancelled_texts.contains(text);
            let ended_texts: Vec<_> = turns.flat_map(list_waking_texts).filter(is_kept).collect();
            let expected: Vec<_> = waking_texts.iter().filter(|it| is_kept(it)).cloned().collect();
            assert_eq!(ended_texts, expected, "seed {seed}");
        }
        assert!(self.answered_texts.is_disjoint(&self.cancelled_texts), "seed {seed}");
        let replies =
            app.db.sql("SELECT text FROM outbox WHERE notice_kind IS NULL ORDER BY 1").await;
        assert_eq!(replies, completed_ids, "seed {seed}");
    }
}

/// The leased turns that started within the debounce of their last message, and within five
/// debounces of their first.
const PREMATURE_TURNS: &str = "turns t JOIN messages m ON m.id = t.message_id \
    WHERE t.lease_until > t.claimed_at AND t.claimed_at < m.received_at + 20000 \
    AND t.claimed_at < 100000 + (SELECT min(f.received_at) FROM deliveries d \
      JOIN messages f ON f.id = d.message_id \
      WHERE d.session_id = t.session_id AND d.wake AND d.seq BETWEEN t.first_seq AND t.last_seq)";

#[tokio::test]
async fn every_waking_message_ends_in_one_completed_dead_or_cancelled_turn_in_order() {
    let (mut seen_statuses, mut replaced_count, mut retracted_count) = (BTreeSet::new(), 0, 0);
    for seed in 0..3 {
        let app = TestApp::new().await;
        let rules = json!({ "pattern": "!", "whenIgnored": "ACCUMULATE", "debounceMs": 20_000 });
        app.create_rule("wren", json!({ "triggerRules": rules })).await;
        for chat in ["irc:0", "irc:1"] {
            app.create_chat(chat, json!({})).await;
            let wiring = json!({ "sessionMode": "AGENT_SHARED", "triggerRules": rules });
            app.create_wiring("wren", chat, wiring).await;
        }
        let mut nodes = [app.start_second_node().await, app];
        let (mut model, mut random) = (Model::default(), StdRng::seed_from_u64(seed));
        let mut bridge = ModelBridge::new(seed);
        for step in 0..STEP_COUNT {
            model.run_step(&nodes, &mut bridge, step, &mut random).await;
            if step % 15 == 14 {
                let [first, second] = nodes;
                nodes = [second, first.restart().await];
            }
        }
        let app = &nodes[0];
        while app.get_total_count("sessions(filter: { waiting: true })").await > 0 {
            app.clock.advance(2 * MINUTE);
            for turn in app.claim("wren").await {
                model.record_claim(&turn);
                model.complete_turn(app, &turn).await;
            }
        }
        model.check_outcomes(app, seed).await;
        bridge.check_chats(app, seed).await;
        replaced_count += bridge.replaced_count;
        retracted_count += bridge.retracted_count;
        assert_eq!(app.db.count(PREMATURE_TURNS).await, 0, "seed {seed}");
        seen_statuses.extend(app.db.sql("SELECT DISTINCT status FROM turns").await);
    }
    assert_eq!(Vec::from_iter(seen_statuses), ["cancelled", "completed", "dead", "failed"]);
    assert!(replaced_count > 0 && retracted_count > 0, "{replaced_count}, {retracted_count}");
}
