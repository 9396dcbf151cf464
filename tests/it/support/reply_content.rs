//! The operations on drafts and files.

use serde_json::{Value, json};

use super::{Api, OUTBOUND, as_array};

pub const UPDATE_DRAFT: &str =
    "mutation($t: ID!, $x: String!) { updateDraft(turnId: $t, text: $x) }";
pub const ACK_DRAFT: &str = "mutation($i: ID!, $a: Int!, $e: String) \
    { ackDraft(id: $i, attempt: $a, externalId: $e) }";

impl Api {
    /// Returns whether the chat takes drafts.
    pub async fn update_draft(&self, turn: &Value, text: &str) -> bool {
        self.gql(UPDATE_DRAFT, json!({ "t": turn["id"], "x": text })).await == true
    }

    pub async fn claim_drafts(&self, platform: &str) -> Vec<Value> {
        let query = "mutation($p: String!) \
            { claimDrafts(channelType: $p, limit: 100) { id attempt chat threadId text externalId } }";
        as_array(&self.gql(query, json!({ "p": platform })).await)
    }

    pub async fn ack_draft(&self, draft: &Value, external_id: Option<&str>) {
        self.gql(ACK_DRAFT, json!({ "i": draft["id"], "a": draft["attempt"], "e": external_id }))
            .await;
    }

    /// Claims as a bridge that handles files and drafts.
    pub async fn claim_outbound_with_features(&self, platform: &str) -> Vec<Value> {
        let query = format!(
            "mutation($p: String!) {{ claimOutbound(channelType: $p, acceptsFiles: true, replacesDrafts: true) \
             {{ {OUTBOUND} replacesExternalId file {{ name mimeType byteCount path }} }} }}"
        );
        as_array(&self.gql(&query, json!({ "p": platform })).await)
    }

    /// Returns the file's id.
    pub async fn upload_file(&self, turn: &Value, name: &str, content: &[u8]) -> String {
        self.client.upload_file(turn["id"].as_str(), name, content.to_vec()).await.unwrap()
    }

    pub async fn erase_person(&self, identity: &str) {
        self.execute_with_id(identity, "mutation { erasePerson(identity: $id) { messageCount } }")
            .await;
    }
}
