//! Detects an app that is not subscribed to the business account of its phone number.

use reqwest::Method;
use serde_json::Value;

use super::WhatsApp;
use crate::decode::{format_scalar, get_elements};
use crate::error::ConnectorError;

impl WhatsApp {
    pub(super) async fn find_missing_subscription(&self) -> Result<Option<String>, ConnectorError> {
        // The health status names the number's business account and the token's app.
        let request = self.client.build_request(Method::GET, &[&self.phone_number_id]);
        let number: Value = self.call(request.query(&[("fields", "health_status")])).await?;
        let find_id = |entity_type: &str| {
            let mut entities = get_elements(&number["health_status"]["entities"]).iter();
            format_scalar(&entities.find(|entity| entity["entity_type"] == entity_type)?["id"])
        };
        let (Some(account_id), app_id) = (find_id("WABA"), find_id("APP")) else { return Ok(None) };
        let request = self.client.build_request(Method::GET, &[&account_id, "subscribed_apps"]);
        let subscriptions: Value = self.call(request).await?;
        let is_own_app = |subscription: &Value| {
            app_id.is_none()
                || format_scalar(&subscription["whatsapp_business_api_data"]["id"]) == app_id
        };
        let is_missing =
            subscriptions["data"].as_array().is_some_and(|it| !it.iter().any(is_own_app));
        Ok(is_missing.then(|| {
            format!(
                "the app is not subscribed to the business account {account_id}, so no message \
                 arrives; send POST /{account_id}/subscribed_apps to the Graph API with the token"
            )
        }))
    }
}
