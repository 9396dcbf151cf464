//! Detects a token that signs in but cannot write a comment.

use reqwest::Method;
use serde_json::Value;

use super::GitHub;
use crate::error::ConnectorError;

const FINE_GRAINED_TOKEN_PREFIX: &str = "github_pat_";
const WRITE_SCOPES: [&str; 2] = ["repo", "public_repo"];
const REMEDY: &str = "so every reply would fail; create a classic token with the scope repo";

impl GitHub {
    pub(super) async fn find_token_problem(&self) -> Result<Option<String>, ConnectorError> {
        let response = self.send_request(self.client.build_request(Method::GET, &["user"])).await?;
        // Only a classic or an OAuth token has scopes.
        if let Some(scopes) = response.get_header("x-oauth-scopes") {
            let can_write = scopes.split(',').any(|scope| WRITE_SCOPES.contains(&scope.trim()));
            return Ok((!can_write).then(|| format!("the token lacks the scope repo, {REMEDY}")));
        }
        if !self.client.expose_token().starts_with(FINE_GRAINED_TOKEN_PREFIX) {
            return Ok(None);
        }
        let query = [("affiliation", "owner,organization_member"), ("per_page", "1")];
        let request = self.client.build_request(Method::GET, &["user", "repos"]).query(&query);
        Ok(self.call::<Vec<Value>>(request).await?.is_empty().then(|| {
            format!(
                "the token is fine-grained, which cannot act as a collaborator, and its account \
                 has no repository as an owner or organization member, {REMEDY}"
            )
        }))
    }
}
