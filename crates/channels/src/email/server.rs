//! The address of an IMAP or SMTP server, and the certificates that are trusted for it.

use std::fmt;
use std::sync::Arc;

use lettre::transport::smtp::client::{Certificate, CertificateStore, TlsParameters};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};
use url::Url;

use crate::config::Settings;

pub struct Protocol {
    /// The URL scheme for STARTTLS. With `s` appended, TLS starts with the connection.
    scheme: &'static str,
    tls_port: u16,
    /// The first is the default.
    starttls_ports: &'static [u16],
}

pub const IMAP: Protocol = Protocol { scheme: "imap", tls_port: 993, starttls_ports: &[143] };
pub const SMTP: Protocol = Protocol { scheme: "smtp", tls_port: 465, starttls_ports: &[587, 25] };

/// Every connection has TLS.
pub struct Server {
    pub host: String,
    pub port: u16,
    pub uses_starttls: bool,
}

impl Server {
    /// Parses the setting `key`, which is `[SCHEME://]HOST[:PORT]`.
    pub fn parse(settings: &Settings, key: &str, protocol: &Protocol) -> Result<Self, String> {
        let Protocol { scheme, tls_port, starttls_ports } = *protocol;
        let format_error = || {
            format!("{key} must be HOST or HOST:PORT, optionally after {scheme}s:// or {scheme}://")
        };
        let text = settings.require_text(key)?;
        let (written_scheme, authority) = text.split_once("://").unwrap_or(("", text));
        let url = Url::parse(&format!("{scheme}://{authority}")).ok();
        let url = url.filter(|url| url.username().is_empty() && matches!(url.path(), "" | "/"));
        let url = url.ok_or_else(format_error)?;
        let uses_starttls = match written_scheme.to_ascii_lowercase().strip_prefix(scheme) {
            Some("") => true,
            Some("s") => false,
            _ if !written_scheme.is_empty() => return Err(format_error()),
            _ => url.port().is_some_and(|port| starttls_ports.contains(&port)),
        };
        Ok(Self {
            host: url.host_str().ok_or_else(format_error)?.trim_matches(['[', ']']).to_owned(),
            port: url.port().unwrap_or(if uses_starttls { starttls_ports[0] } else { tls_port }),
            uses_starttls,
        })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// The certificates of `ca_file`, or else those of the operating system.
pub struct TrustedRoots {
    certificates: Option<Vec<CertificateDer<'static>>>,
    pub imap_connector: TlsConnector,
}

impl TrustedRoots {
    pub fn read(settings: &Settings) -> Result<Self, String> {
        let read_file = |path| {
            let path = settings.resolve_path(path);
            let certificates = CertificateDer::pem_file_iter(&path).and_then(Iterator::collect);
            let certificates: Vec<_> = certificates
                .map_err(|error| format!("ca_file: cannot read {}: {error}", path.display()))?;
            Some(certificates)
                .filter(|it| !it.is_empty())
                .ok_or_else(|| format!("ca_file: {} has no PEM certificate", path.display()))
        };
        let certificates = settings.get_text("ca_file").map(read_file).transpose()?;
        let config = build_client_config(certificates.as_deref())
            .map_err(|error| format!("cannot load the trusted certificates: {error}"))?;
        Ok(Self { certificates, imap_connector: Arc::new(config).into() })
    }

    pub fn build_smtp_parameters(
        &self,
        host: &str,
    ) -> Result<TlsParameters, lettre::transport::smtp::Error> {
        let mut builder = TlsParameters::builder(host.to_owned());
        for certificate in self.certificates.iter().flatten() {
            builder = (builder.certificate_store(CertificateStore::None))
                .add_root_certificate(Certificate::from_der(certificate.to_vec())?);
        }
        builder.build()
    }
}

fn build_client_config(
    certificates: Option<&[CertificateDer<'static>]>,
) -> Result<ClientConfig, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match certificates {
        Some(certificates) => {
            let mut roots = RootCertStore::empty();
            certificates.iter().try_for_each(|certificate| roots.add(certificate.clone()))?;
            builder.with_root_certificates(roots)
        }
        None => builder.with_platform_verifier()?,
    };
    Ok(builder.with_no_client_auth())
}
