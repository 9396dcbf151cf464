//! The API as one token sees it. An argument `overrides` is a JSON object of further input fields.

use patchbay_client::{Client, ClientError};
use serde_json::{Value, json};

pub const RESULT: &str = "outcome reason error messageId decisions { agent verdict stored sessionId sessionCreated explanation }";
pub const TURN: &str = "id attempt prompt session { id taint agentGroup { slug } } deliveries { seq wake message { id kind text } }";
pub const OUTBOUND: &str = "id chat account threadId text status blockReason attempts";

#[derive(Clone)]
pub struct Api {
    pub client: Client,
}

/// `base` with the members of `overrides` laid over it.
pub fn merge_json(mut base: Value, overrides: Value) -> Value {
    base.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    base
}

pub fn as_string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

pub fn as_array(value: &Value) -> Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}")).clone()
}

/// The value at a JSON pointer in each item.
pub fn select_values(items: &[Value], pointer: &str) -> Vec<Value> {
    items
        .iter()
        .map(|item| {
            item.pointer(pointer).unwrap_or_else(|| panic!("no {pointer} in {item}")).clone()
        })
        .collect()
}

/// A route result's decisions, each as `agent VERDICT`.
pub fn format_verdicts(result: &Value) -> Vec<String> {
    as_array(&result["decisions"])
        .iter()
        .map(|decision| {
            format!("{} {}", as_string(&decision["agent"]), as_string(&decision["verdict"]))
        })
        .collect()
}

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        Self { client: Client::new(url, token).unwrap() }
    }

    /// The value of the operation's single field.
    pub async fn try_gql(&self, query: &str, variables: Value) -> Result<Value, ClientError> {
        self.client.call(query, variables).await
    }

    pub async fn gql(&self, query: &str, variables: Value) -> Value {
        self.try_gql(query, variables).await.unwrap_or_else(|error| panic!("{query}\n{error:?}"))
    }

    /// The code of the error that the operation must return.
    pub async fn expect_error_code(&self, query: &str, variables: Value) -> String {
        self.try_gql(query, variables)
            .await
            .expect_err(query)
            .code()
            .expect("an API error")
            .to_owned()
    }

    /// Calls `create{kind}`, and returns the id.
    pub async fn create(&self, kind: &str, input: Value) -> String {
        let query =
            format!("mutation($i: Create{kind}Input!) {{ create{kind}(input: $i) {{ id }} }}");
        as_string(&self.gql(&query, json!({ "i": input })).await["id"])
    }

    pub async fn create_agent(&self, slug: &str, overrides: Value) -> String {
        self.create("AgentGroup", merge_json(json!({ "slug": slug }), overrides)).await
    }

    /// A chat that is open to anyone.
    pub async fn create_chat(&self, chat: &str, overrides: Value) -> String {
        self.create(
            "MessagingGroup",
            merge_json(json!({ "chat": chat, "senderPolicy": "PUBLIC" }), overrides),
        )
        .await
    }

    /// A wiring that wakes on every message.
    pub async fn create_wiring(&self, agent: &str, chat: &str, overrides: Value) -> String {
        let always =
            json!({ "agent": agent, "chat": chat, "triggerRules": { "engage": "ALWAYS" } });
        self.create("Wiring", merge_json(always, overrides)).await
    }

    /// A rule that wakes on every message from anyone.
    pub async fn create_rule(&self, agent: &str, overrides: Value) -> String {
        let always = json!({ "agent": agent, "senderPolicy": "PUBLIC", "triggerRules": { "engage": "ALWAYS" } });
        self.create("RoutingRule", merge_json(always, overrides)).await
    }

    /// The API as a new token with this role sees it.
    pub async fn create_token(&self, role: &str, overrides: Value) -> Self {
        let query = "mutation($i: CreateTokenInput!) { createToken(input: $i) { secret } }";
        let issued = self
            .gql(
                query,
                json!({ "i": merge_json(json!({ "name": role, "role": role }), overrides) }),
            )
            .await;
        Self::new(self.client.url(), &as_string(&issued["secret"]))
    }

    pub async fn route(&self, chat: &str, text: &str, overrides: Value) -> Value {
        let query =
            format!("mutation($m: MessageInput!) {{ routeMessage(input: $m) {{ {RESULT} }} }}");
        self.gql(
            &query,
            json!({ "m": merge_json(json!({ "chat": chat, "text": text, "sender": "u1" }), overrides) }),
        )
        .await
    }

    /// Routes a message that exactly one agent stores, and returns that session's id.
    pub async fn route_and_get_session_id(&self, chat: &str, overrides: Value) -> String {
        let result = self.route(chat, "hello", overrides).await;
        let stored: Vec<_> = as_array(&result["decisions"])
            .into_iter()
            .filter(|decision| decision["stored"] == true)
            .collect();
        assert_eq!(stored.len(), 1, "{result}");
        as_string(&stored[0]["sessionId"])
    }

    pub async fn claim(&self, agent: &str) -> Vec<Value> {
        let query =
            format!("mutation($a: String) {{ claimTurns(agent: $a, limit: 10) {{ {TURN} }} }}");
        as_array(&self.gql(&query, json!({ "a": agent })).await)
    }

    /// `replies` is a list of `ReplyInput`.
    pub async fn complete(&self, turn: &Value, replies: Value) -> Vec<Value> {
        let query = format!(
            "mutation($t: ID!, $r: [ReplyInput!]) {{ completeTurn(id: $t, replies: $r) {{ {OUTBOUND} }} }}"
        );
        as_array(&self.gql(&query, json!({ "t": turn["id"], "r": replies })).await)
    }

    pub async fn claim_outbound(&self, platform: &str) -> Vec<Value> {
        let query =
            format!("mutation($p: String!) {{ claimOutbound(channelType: $p) {{ {OUTBOUND} }} }}");
        as_array(&self.gql(&query, json!({ "p": platform })).await)
    }

    pub async fn ack(&self, reply: &Value) {
        self.gql("mutation($i: ID!) { ackOutbound(id: $i) { id } }", json!({ "i": reply["id"] }))
            .await;
    }

    /// The `totalCount` of a top-level connection, such as `sessions`.
    pub async fn get_total_count(&self, connection: &str) -> u64 {
        self.gql(&format!("{{ {connection} {{ totalCount }} }}"), json!({})).await["totalCount"]
            .as_u64()
            .unwrap()
    }
}
