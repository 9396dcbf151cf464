//! A GraphQL client for Patchbay's own API.

#[macro_use]
mod operation;
pub mod api;
mod error;

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub use self::error::{ApiError, ClientError, ErrorExtensions};
pub use self::operation::{ListOperation, Operation, Page};

/// The default address of a server.
pub const DEFAULT_LISTEN: &str = "127.0.0.1:55765";
const UPLOAD_TIMEOUT: Duration = Duration::from_mins(3);

/// An HTTP client builder that names Patchbay as its user agent.
pub fn http_builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder().user_agent(concat!("patchbay/", env!("CARGO_PKG_VERSION")))
}

/// As [`http_builder`], for a client that connects to `url`.
pub fn http_builder_for(url: &str) -> reqwest::ClientBuilder {
    match url.starts_with("https:") {
        true => http_builder(),
        // Reading the system's certificates takes longer than the rest of a typical command.
        false => http_builder().tls_certs_only([]).no_proxy(),
    }
}

#[derive(Deserialize)]
struct GraphqlResponse {
    data: Option<Map<String, Value>>,
    #[serde(default)]
    errors: Vec<ApiError>,
}

impl GraphqlResponse {
    fn parse(body: &[u8]) -> Result<Map<String, Value>, ClientError> {
        let response: Self = serde_json::from_slice(body)?;
        match response.errors.into_iter().next() {
            Some(error) => Err(ClientError::Api(error.into())),
            None => Ok(response.data.unwrap_or_default()),
        }
    }
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    token: String,
}

impl Client {
    /// `url` is the server's base, such as `http://127.0.0.1:55765`.
    pub fn new(url: &str, token: &str) -> Result<Self, ClientError> {
        let url = url.trim_end_matches('/').to_owned();
        Ok(Self { http: http_builder_for(&url).build()?, url, token: token.to_owned() })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// An authenticated request to any path of the server.
    pub fn request(&self, method: reqwest::Method, path: &str) -> reqwest::RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    /// Runs a typed operation. An input field that is `None` is omitted, so an update keeps its value.
    pub async fn execute<O: Operation>(&self, operation: O) -> Result<O::Output, ClientError> {
        let (document, mut variables) = operation.into_request()?;
        remove_null_members(&mut variables);
        Ok(O::parse_data(self.data(&document, variables).await?.into())?)
    }

    /// Runs an untyped operation, and returns its whole `data`.
    pub async fn data(
        &self,
        query: &str,
        variables: Value,
    ) -> Result<Map<String, Value>, ClientError> {
        let request = self.request(reqwest::Method::POST, "/graphql");
        let response =
            request.json(&json!({ "query": query, "variables": variables })).send().await?;
        GraphqlResponse::parse(&response.bytes().await?)
    }

    /// Returns the response body of `GET path`.
    pub async fn download(&self, path: &str, timeout: Duration) -> Result<Vec<u8>, ClientError> {
        Self::fetch_body(self.request(reqwest::Method::GET, path).timeout(timeout)).await
    }

    /// Uploads a file for the replies of `turn_id`, or without it for an operator's. Returns its id.
    pub async fn upload_file(
        &self,
        turn_id: Option<&str>,
        name: &str,
        content: Vec<u8>,
    ) -> Result<String, ClientError> {
        #[derive(Deserialize)]
        struct UploadedFile {
            id: String,
        }
        let request = self.request(reqwest::Method::POST, "/files").timeout(UPLOAD_TIMEOUT);
        let request = request.query(&[("turnId", turn_id), ("name", Some(name))]).body(content);
        Ok(serde_json::from_slice::<UploadedFile>(&Self::fetch_body(request).await?)?.id)
    }

    async fn fetch_body(request: reqwest::RequestBuilder) -> Result<Vec<u8>, ClientError> {
        let response = request.send().await?;
        let status = response.error_for_status_ref().map(drop);
        let body = response.bytes().await?;
        if let Err(error) = status {
            // Patchbay's errors have a JSON body; a proxy's have only a status.
            return Err(GraphqlResponse::parse(&body)
                .err()
                .filter(|error| error.code().is_some())
                .unwrap_or(error.into()));
        }
        Ok(body.into())
    }

    /// Runs an untyped operation with one top-level field, and returns that field's value.
    pub async fn call<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
    ) -> Result<T, ClientError> {
        let value = self.data(query, variables).await?.into_values().next();
        Ok(serde_json::from_value(value.unwrap_or_default())?)
    }
}

fn remove_null_members(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(remove_null_members);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_null_members),
        _ => {}
    }
}
