//! Cross-origin requests from the pages of listed origins.

use std::str::FromStr;
use std::time::Duration;

use axum::http::header::{HeaderName, RETRY_AFTER};
use axum::http::{HeaderValue, Method};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use url::Url;

const PREFLIGHT_MAX_AGE: Duration = Duration::from_mins(10);

/// An origin in the form in which a browser sends it.
#[derive(Clone, Debug)]
struct Origin(HeaderValue);

/// A list that is separated by commas, and may be empty.
#[derive(Clone, Debug, Default)]
pub struct AllowedOrigins(Vec<Origin>);

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let to_header = |url: Url| {
            let origin = url.origin().ascii_serialization();
            let is_only_origin = url.as_str().strip_suffix('/') == Some(&origin);
            origin.parse().ok().filter(|_| is_only_origin && !origin.contains('*'))
        };
        Url::parse(text).ok().and_then(to_header).map(Self).ok_or_else(|| {
            format!(
                "{text:?} is not an origin such as https://admin.example, without a path or `*`"
            )
        })
    }
}

impl FromStr for AllowedOrigins {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let origins = list.split(',').map(str::trim).filter(|origin| !origin.is_empty());
        origins.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl AllowedOrigins {
    /// Returns `None` if the list is empty. A token is a header, so cookies stay disallowed.
    pub(super) fn into_layer(self) -> Option<CorsLayer> {
        (!self.0.is_empty()).then(|| {
            CorsLayer::new()
                .allow_origin(AllowOrigin::list(self.0.into_iter().map(|origin| origin.0)))
                .allow_methods([Method::GET, Method::POST, Method::PUT])
                .allow_headers(AllowHeaders::mirror_request())
                .expose_headers([RETRY_AFTER, HeaderName::from_static("x-request-id")])
                .max_age(PREFLIGHT_MAX_AGE)
        })
    }
}
