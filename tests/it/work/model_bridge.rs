//! The bridge of the model test. It shows drafts and replies in a simulated chat, and crashes.

use std::collections::BTreeMap;

use patchbay_core::routing::MINUTE;
use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

pub struct ModelBridge {
    random: StdRng,
    crash_probability: f64,
    /// The texts that the chats show, by external id.
    messages: BTreeMap<String, String>,
    posted_count: usize,
    pub replaced_count: usize,
    pub retracted_count: usize,
}

impl ModelBridge {
    pub fn new(seed: u64) -> Self {
        Self {
            random: StdRng::seed_from_u64(seed),
            crash_probability: 0.1,
            messages: BTreeMap::new(),
            posted_count: 0,
            replaced_count: 0,
            retracted_count: 0,
        }
    }

    /// Acts as the worker of `turn`, whose lease may be lost.
    pub async fn write_draft(&mut self, node: &TestApp, turn: &Value) {
        let text = format!("draft {} <think>secret", self.random.random::<u16>());
        if let Err(error) = node.try_gql(UPDATE_DRAFT, json!({ "t": turn["id"], "x": text })).await
        {
            assert_eq!(error.code(), Some("LEASE_LOST"));
        }
    }

    pub async fn run_step(&mut self, node: &TestApp) {
        for reply in node.claim_outbound_with_features("irc").await {
            if self.apply_change(&reply["replacesExternalId"], &reply["text"]).is_some() {
                self.replaced_count += usize::from(reply["replacesExternalId"].is_string());
                node.ack(&reply).await;
            }
        }
        for draft in node.claim_drafts("irc").await {
            let shown = draft["externalId"].as_str().and_then(|id| self.messages.get(id));
            assert!(shown.is_none_or(|text| text.starts_with("draft")), "{draft} changes a reply");
            assert!(!draft.to_string().contains("secret"), "{draft}");
            if let Some(external_id) = self.apply_change(&draft["externalId"], &draft["text"]) {
                self.retracted_count += usize::from(draft["text"].is_null());
                node.ack_draft(&draft, Some(&external_id)).await;
            }
        }
    }

    /// Posts, edits or deletes a message. Returns its id, or `None` after a crash. There is no crash
    /// between a post and its acknowledgement, which may duplicate the message by design.
    fn apply_change(&mut self, external_id: &Value, text: &Value) -> Option<String> {
        if self.random.random_bool(self.crash_probability) {
            return None;
        }
        let Some(external_id) = external_id.as_str() else {
            self.posted_count += 1;
            self.messages.insert(self.posted_count.to_string(), as_string(text));
            return Some(self.posted_count.to_string());
        };
        match text.as_str() {
            Some(text) => {
                *self.messages.get_mut(external_id).expect("a shown message") = text.to_owned()
            }
            None => drop(self.messages.remove(external_id)),
        }
        (!self.random.random_bool(self.crash_probability)).then(|| external_id.to_owned())
    }

    /// Once every turn has ended, the chats show each reply once, and no draft.
    pub async fn check_chats(&mut self, app: &TestApp, seed: u64) {
        self.crash_probability = 0.0;
        while app.db.count("drafts").await + app.db.count("outbox WHERE status = 'pending'").await
            > 0
        {
            app.clock.advance(2 * MINUTE);
            self.run_step(app).await;
        }
        let mut shown_texts = Vec::from_iter(self.messages.values().cloned());
        shown_texts.sort();
        let expected = app.db.sql("SELECT text FROM outbox WHERE status = 'sent' ORDER BY 1").await;
        assert_eq!(shown_texts, expected, "seed {seed}");
    }
}
