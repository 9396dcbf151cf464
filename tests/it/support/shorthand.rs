//! Operations written out in full, and the steps that most tests begin with.

use serde_json::{Value, json};

use super::{Api, TestApp, as_array, as_string, format_verdicts, select_values};

/// The operation with `id` substituted for `$id`.
fn substitute_id(id: impl Into<Value>, operation: &str) -> String {
    operation.replace("$id", &id.into().to_string())
}

/// The strings at a JSON pointer in each item.
pub fn select_strings(items: &[Value], pointer: &str) -> Vec<String> {
    select_values(items, pointer).iter().map(as_string).collect()
}

/// The texts of a turn's deliveries; context is in brackets.
pub fn delivery_texts(turn: &Value) -> Vec<String> {
    let format_delivery = |delivery: &Value| match as_string(&delivery["message"]["text"]) {
        text if delivery["wake"] == true => text,
        text => format!("({text})"),
    };
    as_array(&turn["deliveries"]).iter().map(format_delivery).collect()
}

/// Each reply's block reason, or else its status.
pub fn reply_statuses(replies: &[Value]) -> Vec<String> {
    let get_status = |reply: &Value| {
        reply["blockReason"].as_str().map_or(as_string(&reply["status"]), Into::into)
    };
    replies.iter().map(get_status).collect()
}

impl TestApp {
    /// With `wren` wired to each of these open chats.
    pub async fn with_wren_in(chats: &[&str], wiring: Value) -> Self {
        let app = Self::new().await;
        for chat in chats {
            app.create_chat(chat, json!({})).await;
            app.create_wiring("wren", chat, wiring.clone()).await;
        }
        app
    }
}

impl Api {
    pub async fn execute(&self, operation: &str) -> Value {
        self.gql(operation, json!({})).await
    }

    pub async fn execute_with_id(&self, id: impl Into<Value>, operation: &str) -> Value {
        self.execute(&substitute_id(id, operation)).await
    }

    pub async fn get_error_code(&self, operation: &str) -> String {
        self.expect_error_code(operation, json!({})).await
    }

    pub async fn get_error_code_with_id(&self, id: impl Into<Value>, operation: &str) -> String {
        self.get_error_code(&substitute_id(id, operation)).await
    }

    /// One field of every node of a connection, such as `sessions(first: 2)`.
    pub async fn query_column(&self, connection: &str, field: &str) -> Vec<String> {
        let page = self.execute(&format!("{{ {connection} {{ nodes {{ {field} }} }} }}")).await;
        select_strings(&as_array(&page["nodes"]), &format!("/{field}"))
    }

    /// Routes a message, and returns its verdicts on one line.
    pub async fn route_and_get_verdicts(&self, chat: &str, text: &str, more: Value) -> String {
        format_verdicts(&self.route(chat, text, more).await).join(", ")
    }

    pub async fn route_batch(&self, messages: Vec<Value>) -> Vec<Value> {
        let fields = super::RESULT;
        let query = format!(
            "mutation($m: [MessageInput!]!) {{ routeMessages(inputs: $m) {{ {fields} }} }}"
        );
        as_array(&self.gql(&query, json!({ "m": messages })).await)
    }

    pub async fn read_metric(&self, name: &str) -> f64 {
        let response = self.client.request(reqwest::Method::GET, "/metrics").send().await.unwrap();
        let metrics = response.text().await.unwrap();
        let value = metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {name} in {metrics}")).parse().unwrap()
    }

    /// Claims the only pending turn of `agent`.
    pub async fn claim_single_turn(&self, agent: &str) -> Value {
        let mut turns = self.claim(agent).await;
        assert_eq!(turns.len(), 1, "{turns:?}");
        turns.remove(0)
    }

    /// Wakes `agent` in `chat`, and completes its turn with these replies.
    pub async fn route_and_complete(&self, agent: &str, chat: &str, replies: Value) -> Vec<Value> {
        self.route(chat, "question", json!({})).await;
        self.complete(&self.claim_single_turn(agent).await, replies).await
    }

    pub async fn update_chat(&self, chat: &str, input: Value) {
        let query = "mutation($c: String!, $i: UpdateMessagingGroupInput!) \
            { updateMessagingGroup(chat: $c, input: $i) { id } }";
        self.gql(query, json!({ "c": chat, "i": input })).await;
    }

    pub async fn update_agent(&self, slug: &str, input: Value) {
        let query = "mutation($s: String!, $i: UpdateAgentGroupInput!) \
            { updateAgentGroup(slug: $s, input: $i) { id } }";
        self.gql(query, json!({ "s": slug, "i": input })).await;
    }

    pub async fn update_wiring(&self, id: &str, input: Value) {
        let query =
            "mutation($w: ID!, $i: UpdateWiringInput!) { updateWiring(id: $w, input: $i) { id } }";
        self.gql(query, json!({ "w": id, "i": input })).await;
    }

    pub async fn link_identities(&self, identities: &[&str]) {
        self.execute_with_id(
            identities,
            "mutation { linkIdentities(identities: $id, merge: true) { id } }",
        )
        .await;
    }

    pub async fn grant_role(&self, identity: &str, role: &str, agent: Option<&str>) {
        let query = "mutation($i: String!, $r: Role!, $a: String) \
            { grantRole(identity: $i, role: $r, agent: $a) { id } }";
        self.gql(query, json!({ "i": identity, "r": role, "a": agent })).await;
    }
}
