//! Decides whether a mail is authenticated for the domain of its `From` address.

use std::net::SocketAddr;
use std::time::Duration;

use entity::Millis;
use mail_auth::dkim::{DkimError, Signature};
use mail_auth::hickory_resolver::config::{NameServerConfig, ResolverConfig, ResolverOpts};
use mail_auth::{AuthenticatedMessage, DkimResult, MessageAuthenticator};
use mail_parser::Message;
use tokio::time::timeout;

use super::address::{compute_token, normalize_address};
use crate::config::Settings;
use crate::error::ConnectorError;
use patchbay_core::routing::{DAY, SECOND};

const DNS_TIMEOUT: Duration = Duration::from_secs(8);
/// Each needs a DNS lookup.
const MAX_VERIFIED_SIGNATURES: usize = 3;
/// A second one could be added to a signed mail, and be read instead of the signed one.
const SINGLE_HEADERS: [&str; 7] =
    ["From", "To", "Cc", "Subject", "Message-ID", "Content-Type", "Content-Transfer-Encoding"];

/// Longer than mail waits in a queue. An older signature may be a replay of a deleted message.
const MAX_SIGNATURE_AGE: Millis = 7 * DAY;

#[derive(Default)]
pub struct Verdict {
    pub unverified_reason: Option<&'static str>,
    /// Identifies the valid signature. A replay with other unsigned headers has the same id.
    pub signature_id: Option<String>,
    /// The ids of all signatures that were checked, valid or not.
    pub candidate_ids: Vec<String>,
}

impl Verdict {
    fn reject(reason: &'static str) -> Self {
        Self { unverified_reason: Some(reason), ..Self::default() }
    }
}

fn compute_signature_id(signature: &Signature) -> String {
    compute_token(&[&hex::encode(&signature.b)])
}

pub struct SenderVerifier {
    authenticator: MessageAuthenticator,
    /// The account's address and its aliases.
    own_addresses: Vec<String>,
    trusted_authserv_id: Option<String>,
}

impl SenderVerifier {
    pub fn new(settings: &Settings, address: &str) -> Result<Self, String> {
        let mut own_addresses = vec![address.to_owned()];
        let aliases = settings.get_text("aliases").unwrap_or_default().split([',', ' ']);
        for alias in aliases.filter(|alias| !alias.is_empty()) {
            let alias =
                normalize_address(alias).ok_or("aliases must be addresses, separated by commas")?;
            own_addresses.push(alias.to_string());
        }
        let authenticator = match settings.get_text("dns_server") {
            None => MessageAuthenticator::new_system_conf(),
            Some(text) => {
                let server =
                    text.parse().or_else(|_| text.parse().map(|ip| SocketAddr::new(ip, 53)));
                let server = server.or(Err("dns_server must be IP or IP:PORT"))?;
                let mut config = NameServerConfig::udp_and_tcp(server.ip());
                config
                    .connections
                    .iter_mut()
                    .for_each(|connection| connection.port = server.port());
                MessageAuthenticator::new(
                    ResolverConfig::from_name_servers(vec![config]),
                    ResolverOpts::default(),
                )
            }
        };
        Ok(Self {
            authenticator: authenticator
                .map_err(|error| format!("cannot create a DNS resolver: {error}"))?,
            own_addresses,
            trusted_authserv_id: settings.get_text("trusted_authserv_id").map(str::to_lowercase),
        })
    }

    /// `message` is parsed from `content`, and `from` is its normalized author. An error is a
    /// failed DNS lookup, after which the verdict is unknown.
    pub async fn verify<'a>(
        &self,
        message: &Message<'a>,
        content: &'a [u8],
        from: Option<&str>,
        stored_at: Millis,
    ) -> Result<Verdict, ConnectorError> {
        let author_count = message.from().map_or(0, |list| list.mailboxes().count());
        let Some((_, domain)) =
            from.and_then(|it| it.rsplit_once('@')).filter(|_| author_count == 1)
        else {
            return Ok(Verdict::reject("From is not one valid address"));
        };
        if SINGLE_HEADERS.iter().any(|name| message.headers().all(*name).count() > 1) {
            return Ok(Verdict::reject("a header is repeated"));
        }
        // Otherwise anyone who has ever received a mail from the sender could replay it here.
        let recipient_headers = self.list_headers_with_own_address(message);
        if recipient_headers.is_empty() {
            return Ok(Verdict::reject("neither To nor Cc has this account's address"));
        }
        if self.has_trusted_dmarc_pass(message, domain) {
            return Ok(Verdict::default());
        }
        let is_usable = |signature: &Signature| {
            let covers = |name: &str| signature.h.iter().any(|it| it.eq_ignore_ascii_case(name));
            let date = message.date().filter(|_| covers("Date")).map(|date| date.to_timestamp());
            let signed_at = i64::try_from(signature.t).ok().filter(|time| *time > 0).or(date);
            signed_at.is_none_or(|time| time >= (stored_at - MAX_SIGNATURE_AGE) / SECOND)
                && is_within_domain(domain, &signature.d.to_ascii_lowercase())
                && covers("From")
                && recipient_headers.iter().any(|name| covers(name))
                && (covers("Subject") || !message.headers().contains("Subject"))
        };
        let mut signed = AuthenticatedMessage::from_parsed(message, content, true);
        let mut candidate_ids = Vec::new();
        signed.retain_dkim_signatures(|signature| {
            let is_kept = candidate_ids.len() < MAX_VERIFIED_SIGNATURES && is_usable(signature);
            candidate_ids.extend(is_kept.then(|| compute_signature_id(signature)));
            is_kept.ok_or(DkimError::AuidMismatch)
        });
        if candidate_ids.is_empty() {
            return Ok(Verdict::reject("no DKIM signature of its domain"));
        }
        let build_dns_error =
            || ConnectorError::transient(format!("cannot look up the DKIM key of {domain}"));
        let outputs = timeout(DNS_TIMEOUT, self.authenticator.verify_dkim(&signed)).await;
        let outputs = outputs.map_err(|_| build_dns_error())?;
        if let Some(output) = outputs.iter().find(|output| *output.result() == DkimResult::Pass) {
            let signature_id = output.signature().map(compute_signature_id);
            Ok(Verdict { unverified_reason: None, signature_id, candidate_ids })
        } else if outputs.iter().any(|output| matches!(output.result(), DkimResult::TempError(_))) {
            Err(build_dns_error())
        } else {
            Ok(Verdict { candidate_ids, ..Verdict::reject("the DKIM signature is invalid") })
        }
    }

    fn list_headers_with_own_address(&self, message: &Message) -> Vec<&'static str> {
        let is_own = |text: &str| {
            normalize_address(text).is_some_and(|address| {
                let untagged_user = address.user().split('+').next().unwrap_or_default();
                let forms = [address.to_string(), format!("{untagged_user}@{}", address.domain())];
                forms.iter().any(|form| self.own_addresses.contains(form))
            })
        };
        let mut names = Vec::new();
        for (name, list) in [("To", message.to()), ("Cc", message.cc())] {
            if list.is_some_and(|list| list.mailboxes().filter_map(|it| it.address()).any(is_own)) {
                names.push(name);
            }
        }
        names
    }

    /// Reads only the topmost `Authentication-Results`, because the sender can write any other.
    fn has_trusted_dmarc_pass(&self, message: &Message, domain: &str) -> bool {
        let header = message.headers().all("Authentication-Results").next();
        let Some((trusted_id, header)) = self.trusted_authserv_id.as_deref().zip(header) else {
            return false;
        };
        let value = remove_comments_and_strings(&String::from_utf8_lossy(header.raw_value()));
        let mut results = value.split(';').map(|result| Vec::from_iter(result.split_whitespace()));
        let from_property = format!("header.from={domain}");
        results.next().is_some_and(|words| words.first() == Some(&trusted_id))
            && results.any(|words| {
                words.first() == Some(&"dmarc=pass") && words.contains(&&*from_property)
            })
    }
}

/// Whether `domain` is `parent` or one of its subdomains.
fn is_within_domain(domain: &str, parent: &str) -> bool {
    let prefix = domain.strip_suffix(parent).filter(|_| parent.contains('.'));
    prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
}

/// Returns `value` in lower case, without the parts that can hold the sender's own text.
fn remove_comments_and_strings(value: &str) -> String {
    let (mut output, mut depth, mut is_quoted) = (String::new(), 0_usize, false);
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' if depth == 0 => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            _ => output.push(character.to_ascii_lowercase()),
        }
    }
    output
}
