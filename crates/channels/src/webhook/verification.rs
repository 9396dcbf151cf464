//! How the requests of a generic webhook are authenticated.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use reqwest::header::HeaderName;
use secrecy::{ExposeSecret, SecretSlice, SecretString};

use crate::config::Settings;
use crate::connector::WebhookRequest;
use crate::error::WebhookError;
use crate::signature::{is_equal_secret, verify_body_signature, verify_standard_signature};

pub enum Scheme {
    Standard { key: SecretSlice<u8> },
    Hmac { header: HeaderName, secret: SecretString },
    Bearer { header: HeaderName, secret: SecretString },
}

impl Scheme {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let secret = settings.require("secret")?;
        let header = settings.get_text("header").map(str::parse::<HeaderName>).transpose();
        let header = header.or(Err("header must be the name of an HTTP header"))?;
        match (settings.get_text("scheme").unwrap_or("standard"), header) {
            ("standard", None) => Ok(Self::Standard { key: decode_key("secret", &secret)? }),
            ("standard", Some(_)) => Err(r#"header needs scheme = "hmac" or "bearer""#.into()),
            ("hmac", Some(header)) => Ok(Self::Hmac { header, secret }),
            ("hmac", None) => Err(r#"scheme = "hmac" needs the setting header"#.into()),
            ("bearer", header) => Ok(Self::Bearer {
                header: header.unwrap_or(reqwest::header::AUTHORIZATION),
                secret,
            }),
            _ => Err(r#"scheme must be "standard", "hmac" or "bearer""#.into()),
        }
    }

    pub fn verify(&self, request: &WebhookRequest) -> Result<(), WebhookError> {
        match self {
            Self::Standard { key } => verify_standard_signature(
                request,
                key.expose_secret(),
                chrono::Utc::now().timestamp(),
            ),
            Self::Hmac { header, secret } => {
                verify_body_signature(request, header.as_str(), secret)
            }
            Self::Bearer { header, secret } => {
                let value = request.get_header(header.as_str());
                let token =
                    value.split_once(' ').filter(|(word, _)| word.eq_ignore_ascii_case("bearer"));
                let token = token.map_or(value, |(_, token)| token.trim_start());
                is_equal_secret(token, secret.expose_secret()).ok_or(WebhookError::InvalidSignature)
            }
        }
    }
}

/// Decodes the Standard Webhooks secret in the setting `setting_key`.
pub fn decode_key(setting_key: &str, secret: &SecretString) -> Result<SecretSlice<u8>, String> {
    let encoded = secret.expose_secret().trim_start_matches("whsec_").trim_end_matches('=');
    let key = BASE64_STANDARD_NO_PAD.decode(encoded).ok().filter(|key| !key.is_empty());
    key.map(SecretSlice::from).ok_or_else(|| {
        format!("{setting_key} must be a Standard Webhooks secret: whsec_ and a key in Base64")
    })
}
