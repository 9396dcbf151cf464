//! The hosts that a sandboxed command may reach.

use std::net::IpAddr;
use std::str::FromStr;

use axum::http::uri::Authority;

const WEB_PORTS: [u16; 2] = [80, 443];

/// `HOST`, `HOST:PORT` or `*.DOMAIN`. Without a port it allows 80 and 443.
#[derive(Clone, Debug, PartialEq)]
pub struct AllowedHost {
    name: String,
    subdomains: bool,
    port: Option<u16>,
}

impl FromStr for AllowedHost {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || "expected HOST, HOST:PORT or *.DOMAIN, with no scheme or path".to_owned();
        let text = text.trim();
        let domain = text.strip_prefix("*.");
        let authority: Authority = domain.unwrap_or(text).parse().map_err(|_| invalid())?;
        let name = canonicalize_host(authority.host());
        let port = authority.port_u16();
        let has_invalid_port = port.is_none() && authority.as_str() != authority.host();
        if name.is_empty() || has_invalid_port || authority.as_str().contains(['*', '@', ',']) {
            return Err(invalid());
        }
        Ok(Self { name, subdomains: domain.is_some(), port })
    }
}

impl AllowedHost {
    /// `host` must come from [`canonicalize_host`].
    pub(super) fn matches(&self, host: &str, port: u16) -> bool {
        let port_matches = self.port.map_or(WEB_PORTS.contains(&port), |own| own == port);
        let name_matches = if self.subdomains {
            host.strip_suffix(&self.name).is_some_and(|rest| rest.ends_with('.'))
        } else {
            host == self.name
        };
        port_matches && name_matches
    }

    /// Anyone may own a name under a wildcard and point it at the operator's network, so only a
    /// host that was named in full may have a private address.
    pub(super) fn allows_address(&self, address: IpAddr) -> bool {
        !self.subdomains || is_public(address)
    }
}

pub(super) fn canonicalize_host(host: &str) -> String {
    host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let is_reserved = matches!(v4.octets(), [0 | 224.., ..] | [100, 64..128, ..]);
            !(is_reserved || v4.is_loopback() || v4.is_private() || v4.is_link_local())
        }
        IpAddr::V6(v6) => (0x2000..0x4000).contains(&v6.segments()[0]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rule_matches_only_whole_names_and_its_ports() {
        for (rule, host, port, expected) in [
            ("API.example.com", "api.example.com.", 443, true),
            ("api.example.com", "api.example.com", 22, false),
            ("api.example.com", "api.example.com.example.net", 443, false),
            ("example.com", "api.example.com", 443, false),
            ("*.example.com", "a.b.example.com", 80, true),
            ("*.example.com", "badexample.com", 443, false),
            ("*.example.com", "example.com", 443, false),
            ("localhost:8000", "localhost", 8000, true),
            ("localhost:8000", "localhost", 443, false),
            ("[::1]:8000", "[::1]", 8000, true),
        ] {
            let allowed: AllowedHost = rule.parse().unwrap();
            assert_eq!(
                allowed.matches(&canonicalize_host(host), port),
                expected,
                "{rule} for {host}:{port}"
            );
        }
    }

    #[test]
    fn invalid_host_is_rejected() {
        for text in [
            "",
            "*",
            "*.",
            "https://example.com",
            "example.com/v1",
            "a@example.com",
            "example.com:99999",
            "a.*.com",
        ] {
            assert!(text.parse::<AllowedHost>().is_err(), "{text}");
        }
    }

    #[test]
    fn wildcard_allows_only_public_addresses() {
        let wildcard: AllowedHost = "*.example.com".parse().unwrap();
        let named: AllowedHost = "models.example.com".parse().unwrap();
        for private in [
            "127.0.0.1",
            "10.1.2.3",
            "169.254.0.7",
            "100.64.0.1",
            "0.0.0.0",
            "::1",
            "fd00::1",
            "::ffff:10.0.0.1",
        ] {
            assert!(!wildcard.allows_address(private.parse().unwrap()), "{private}");
            assert!(named.allows_address(private.parse().unwrap()), "{private}");
        }
        assert!(wildcard.allows_address("203.0.113.9".parse().unwrap()));
    }
}
